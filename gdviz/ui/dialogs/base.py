"""What all dialogs share: their layout, and opening them without stopping the event loop."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from gdviz.core.files import user_path
from gdviz.core.i18n import _
from gdviz.ui.desktop.folders import remember_folder, starting_folder
from gdviz.ui.widgets import Part, boxed, button, column, row


def present(dialog: QDialog) -> Any:
    """Open a dialog without stopping the event loop, and free it when it closes."""
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.open()
    return dialog


def ask(parent: QWidget, question: str, answers: dict[str, Callable[[], object] | None]) -> QMessageBox:
    """The first answer is the default, and the last is the one that Escape gives."""
    box = QMessageBox(QMessageBox.Icon.Question, "gdviz", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    role = QMessageBox.ButtonRole
    roles = [role.AcceptRole, *[role.DestructiveRole] * (len(answers) - 2), role.RejectRole]
    buttons = {box.addButton(words, each): act for (words, act), each in zip(answers.items(), roles, strict=True)}
    box.setDefaultButton(next(iter(buttons)))
    box.finished.connect(lambda: (buttons.get(box.clickedButton()) or (lambda: None))())  # type: ignore[call-overload]
    present(box)
    return box


def choose_file(
    parent: QWidget,
    settings: QSettings,
    title: str,
    kinds: str,
    then: Callable[[Path], object],
    save_as: Path | None = None,
) -> None:
    """`save_as` is the name to suggest. Unless it is a whole path, the dialog opens in the folder last used."""
    start = starting_folder(settings, save_as.parent if save_as else None)
    dialog = _file_dialog(parent, settings, title, start / save_as.name if save_as else start, kinds, then)
    dialog.setFileMode(QFileDialog.FileMode.AnyFile if save_as else QFileDialog.FileMode.ExistingFile)
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.suffix)
    present(dialog)


def choose_folder(parent: QWidget, settings: QSettings, title: str, then: Callable[[Path], object]) -> None:
    dialog = _file_dialog(parent, settings, title, starting_folder(settings), "", then)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    present(dialog)


def _file_dialog(
    parent: QWidget, settings: QSettings, title: str, start: Path, kinds: str, then: Callable[[Path], object]
) -> QFileDialog:
    def chosen(name: str) -> None:
        path = user_path(name)
        remember_folder(settings, path)
        then(path)

    dialog = QFileDialog(parent, title, str(start), kinds)
    dialog.setLabelText(QFileDialog.DialogLabel.LookIn, _("Look in:"))  # Qt's own Chinese lacks these two.
    dialog.setLabelText(QFileDialog.DialogLabel.FileType, _("Kind of file:"))
    dialog.fileSelected.connect(chosen)
    return dialog


def fill(dialog: QDialog, title: str, *parts: Part, buttons: Iterable[QWidget] = (), closing: str = "") -> QDialog:
    """Lay a dialog out, with its buttons and a closing one at the bottom."""
    dialog.setWindowTitle(title)
    bottom = row(None, *buttons, button(closing or _("Close"), dialog.reject))
    boxed(column(*parts, bottom, spacing=8), (14, 12, 14, 12), dialog)
    return dialog
