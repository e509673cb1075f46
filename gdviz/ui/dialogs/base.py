"""What all dialogs share: their layout, and opening them without stopping the event loop."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from gdviz.core.i18n import _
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
    parent: QWidget, title: str, kinds: str, then: Callable[[Path], object], save_as: Path | None = None
) -> None:
    dialog = QFileDialog(parent, title, str(save_as or ""), kinds)
    dialog.setFileMode(QFileDialog.FileMode.AnyFile if save_as else QFileDialog.FileMode.ExistingFile)
    dialog.setLabelText(QFileDialog.DialogLabel.LookIn, _("Look in:"))  # Qt's own Chinese lacks these two.
    dialog.setLabelText(QFileDialog.DialogLabel.FileType, _("Kind of file:"))
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.suffix)
    dialog.fileSelected.connect(lambda name: then(Path(name)))
    present(dialog)


def fill(dialog: QDialog, title: str, *parts: Part, buttons: Iterable[QWidget] = (), closing: str = "") -> QDialog:
    """Lay a dialog out, with its buttons and a closing one at the bottom."""
    dialog.setWindowTitle(title)
    bottom = row(None, *buttons, button(closing or _("Close"), dialog.reject))
    boxed(column(*parts, bottom, spacing=8), (14, 12, 14, 12), dialog)
    return dialog
