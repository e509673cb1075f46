"""Opening the window, and what belongs to the whole program: theme, language and unexpected errors."""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop, QLibraryInfo, QLocale, QObject, QSettings, Qt, QTimer, QTranslator, Signal
from PySide6.QtGui import QGuiApplication

from gdviz.core.errors import InputError
from gdviz.core.i18n import language, set_language, system_language
from gdviz.experiment.changes import catalogue_race
from gdviz.experiment.experiment import Document
from gdviz.experiment.files import storage
from gdviz.experiment.race import Race
from gdviz.scene.theme import DARK, LIGHT
from gdviz.ui.bars import Hint
from gdviz.ui.desktop.finder import DesktopApplication, FileReceiver
from gdviz.ui.desktop.identity import program_icon, start_desktop
from gdviz.ui.dialogs.base import present
from gdviz.ui.dialogs.help import ErrorDialog
from gdviz.ui.state.context import Context
from gdviz.ui.state.garbage import collected_between_events
from gdviz.ui.state.session import last_page, last_work
from gdviz.ui.style import apply_theme
from gdviz.ui.window import MainWindow

if TYPE_CHECKING:
    from gdviz.recording.program import Program
    from gdviz.recording.recording import Recording
    from gdviz.recording.storage import Stored

FIRST_RACE = "hills"

_QUICK_FILE_BYTES = 100_000
"""The last work is read before the window opens if it is smaller than this, and else on a worker."""

SWITCH_INTERVAL = 0.0005
"""How long a worker may keep the GUI thread waiting for the GIL."""


def user_settings() -> QSettings:
    """XDG_CONFIG_HOME moves them, and the crash copies beside them, on Windows as elsewhere."""
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    if Path(folder).is_absolute():
        return QSettings(os.fspath(Path(folder, "gdviz", "gdviz.ini")), QSettings.Format.IniFormat)
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "gdviz", "gdviz")


class Application(QObject):
    """One window and its state. With no document, it opens on the last work, or on a first race."""

    finished = Signal()

    def __init__(
        self,
        settings: QSettings,
        document: Document | None = None,
        index: int = 0,
        path: Path | None = None,
        spoken: str | None = None,
        prepared: Race | None = None,
    ) -> None:
        super().__init__(QGuiApplication.instance())
        self.settings, self._translator = settings, QTranslator(self)
        self._speak(spoken or str(settings.value("language", "")) or _system_language())
        last = None
        if document is None:
            last = last_work(settings)
        if last and last.stat().st_size < _QUICK_FILE_BYTES:
            with suppress(InputError):
                document, path, last = storage.load(last), last, None
                index = min(last_page(settings), len(document.scenes) - 1)
        first = document is None
        self.context = Context(document or Document((catalogue_race(FIRST_RACE),)), index, settings, prepared)
        self.context.controller.setParent(self)
        self._restyle()
        self.window = self._build()
        if path:
            self.context.session.adopt(self.context.session.saved, path)
        if last:
            self.context.session.open(last, last_page(settings))
        elif first:
            Hint(self.context, self.window.caption)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._restyle)
        QTimer.singleShot(0, self.window, self.window.sources.offer_recovery)

    def watch(
        self, watched: "Program | Recording | Stored", save_to: Path | None = None, path: Path | None = None
    ) -> None:
        """Start a program and watch it, or show a recording, which came from `path`."""
        self.context.watching().begin(watched, save_to, path)
        self.window.show_watch()

    def open_files(self, paths: list[Path]) -> None:
        """Those that the system has sent."""
        self.window.setWindowState(self.window.windowState() & ~Qt.WindowState.WindowMinimized)
        self.window.raise_()
        self.window.sources.open_first(paths)

    def _build(self) -> MainWindow:
        window = MainWindow(self.context)
        window.setWindowIcon(program_icon())
        window.preference_changed.connect(self._prefer, Qt.ConnectionType.QueuedConnection)
        window.closed.connect(self.close)
        window.show()
        window.activateWindow()
        return window

    def _speak(self, code: str) -> None:
        set_language(code)
        QGuiApplication.removeTranslator(self._translator)
        folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        if language() == "zh" and self._translator.load("qtbase_zh_CN", folder):
            QGuiApplication.installTranslator(self._translator)
            # A first call takes the GIL to look for a Python override. A file dialog's thread must not be the one.
            QGuiApplication.translate("QFileDialog", "Open")

    def _restyle(self) -> None:
        if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark:
            system = "dark"
        else:
            system = "light"
        if (self.settings.value("theme", "") or system) == "dark":
            theme = DARK
        else:
            theme = LIGHT
        controller = self.context.controller
        controller.theme = theme.scaled(controller.theme.scale)
        apply_theme(theme)
        controller.edited.emit()
        controller.playback.request_frame()

    def _prefer(self, name: str) -> None:
        if name == "theme":
            self._restyle()
            return
        self._speak(str(self.settings.value("language", "")) or _system_language())
        old = self.window
        old.present(False)
        old.remember()
        self.window = self._build()
        old.hide()
        old.deleteLater()
        self.context.controller.restart()

    def report(self, kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        """An unexpected error: keep the work safe, and show one report to copy."""
        sys.__excepthook__(kind, error, trace)
        self.context.session.keep_safe()
        if not self.window.findChild(ErrorDialog):
            present(ErrorDialog(self.window, error))

    def close(self) -> None:
        self.window.hide()
        self.context.close()
        self.settings.sync()
        self.finished.emit()
        self.window.deleteLater()
        self.deleteLater()


def _system_language() -> str:
    if "zh" in (system_language(), QLocale.system().name()[:2]):
        return "zh"
    return "en"


def launch(
    document: Document | None = None,
    index: int = 0,
    path: Path | None = None,
    play: bool = False,
    language: str | None = None,
    block: bool = True,
    table: Path | None = None,
    prepared: Race | None = None,
    watch: "Program | Recording | Stored | None" = None,
    save_to: Path | None = None,
    warning: str = "",
) -> Application:
    """Open the window and, with `block`, wait until it is closed. Else something else must run Qt's event loop.

    `table` is opened in the data dialog, which asks for its target. `prepared` is the race of the page that opens, if
    the caller has it already, so that a large fit is not built twice.

    `watch` is a program that has not been started, or a recording that was read from `path`. A program's recording
    goes to `save_to` when it ends, or when the window closes. `warning` stands above the views until the user moves on.
    """
    app = start_desktop()
    application = Application(user_settings(), document, index, None if watch else path, language, prepared)
    if isinstance(app, DesktopApplication):
        FileReceiver(application, app, application.open_files)
    if watch:
        application.watch(watch, save_to, path)
    if warning:
        application.window.notice.say(warning)
    if table:
        application.window.sources.open_path(table)
    if play:
        application.context.playback.play()
    if not block:
        return application
    loop, hook, interval = QEventLoop(), sys.excepthook, sys.getswitchinterval()
    application.finished.connect(loop.quit)
    sys.excepthook = application.report
    sys.setswitchinterval(SWITCH_INTERVAL)
    interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with collected_between_events():
            loop.exec()
    finally:
        sys.excepthook = hook
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, interrupt)
    return application
