"""Starting as a program of its own: under gdviz's name and icon, and not Python's."""

import ctypes
import sys
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from gdviz.core import RESOURCES
from gdviz.ui.desktop.finder import DesktopApplication
from gdviz.views.display import qt_application

APP_USER_MODEL_ID = "gdviz.gdviz"
"""Windows's taskbar groups windows by this. With none it goes by the executable, and shows Python's icon."""


def program_icon() -> QIcon:
    return QIcon(str(RESOURCES / "icons" / "gdviz.svg"))


def start_desktop() -> QApplication:
    """A program that started Qt before gdviz did keeps its own icon, and the files that the system sends it."""
    is_ours = QApplication.instance() is None
    # The installer's launcher is an executable of its own, which the taskbar matches to its Start-menu entry.
    if is_ours and sys.platform == "win32" and not Path(sys.orig_argv[0]).name.lower().startswith("gdviz"):
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(APP_USER_MODEL_ID)
    app = qt_application(needs_display=True, kind=DesktopApplication)
    if is_ours:
        app.setWindowIcon(program_icon())  # This is also the icon in macOS's Dock.
    return app


def tell_failure(message: str, details: str = "") -> None:
    """Say why gdviz ends, and wait until that has been read."""
    start_desktop()
    box = QMessageBox(QMessageBox.Icon.Critical, "gdviz", message)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    box.setDetailedText(details)
    box.exec()
