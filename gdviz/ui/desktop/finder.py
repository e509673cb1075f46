"""Files from macOS's Finder and Dock, which come as events and not as arguments."""

import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from gdviz.core.files import same_file

_LAUNCH_MS = 2000
"""For so long after the event loop has begun, a file on the command line is taken for an echo of it."""

_RETRY_MS = 200


class DesktopApplication(QApplication):
    """It keeps the files until a window takes them. An event filter would run Python for every widget's events."""

    offered = Signal()

    def __init__(self, arguments: list[str]) -> None:
        self.files: list[Path] = []
        self._command_line = sys.orig_argv  # Cocoa offers each of these at launch, even the script that is running.
        super().__init__(arguments)
        QTimer.singleShot(0, self, lambda: QTimer.singleShot(_LAUNCH_MS, self, self._launched))

    def _launched(self) -> None:
        self._command_line = []

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QFileOpenEvent):
            return super().event(event)
        path = Path(event.file())
        if event.file() and not any(same_file(word, path) for word in self._command_line):
            self.files.append(path)
            self.offered.emit()
        return True


class FileReceiver(QObject):
    """Passes on the files that came together, once no dialog waits for an answer."""

    def __init__(self, parent: QObject, app: DesktopApplication, take: Callable[[list[Path]], object]) -> None:
        super().__init__(parent)
        self._app, self._take = app, take
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._pass_on)
        app.offered.connect(self._expect)
        self._expect()

    def _expect(self) -> None:
        self._timer.start(0)

    def _pass_on(self) -> None:
        if not self._app.files:
            return
        if QApplication.activeModalWidget():
            self._timer.start(_RETRY_MS)
            return
        files, self._app.files = self._app.files, []
        self._take(files)
