"""Cut, Copy, Paste and Select All, for whatever has the focus."""

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QPlainTextEdit, QTextEdit, QWidget

TextField = QLineEdit | QPlainTextEdit | QTextEdit | QAbstractSpinBox

EDITS = {
    "cut-text": ("Cut", QKeySequence.StandardKey.Cut),
    "copy-text": ("Copy", QKeySequence.StandardKey.Copy),
    "paste-text": ("Paste", QKeySequence.StandardKey.Paste),
    "select-all": ("Select All", QKeySequence.StandardKey.SelectAll),
}


def title_of(name: str) -> str:
    """In Qt's own words, with no mnemonic. Only by those does Qt on macOS give an item its role.

    Without the role, the item's key does nothing in the system's file dialogs.
    """
    return QCoreApplication.translate("QCocoaMenuItem", EDITS[name][0])


def is_editable(widget: QWidget | None) -> bool:
    return isinstance(widget, TextField) and not widget.isReadOnly()


def edit_focused(name: str) -> None:
    """The widget is handed the key itself. An event that Qt delivered would come back as the menu's shortcut."""
    widget, key = QApplication.focusWidget(), QKeySequence(EDITS[name][1])[0]  # type: ignore[index]
    if widget:
        widget.event(QKeyEvent(QEvent.Type.KeyPress, key.key(), key.keyboardModifiers()))
