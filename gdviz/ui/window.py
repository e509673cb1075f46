"""The main window: its docks and menus, its keys, and closing it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QTabBar,
    QTabWidget,
    QWidget,
)

from gdviz.core.i18n import _
from gdviz.ui.base_window import BaseWindow
from gdviz.ui.desktop.editing import TextField
from gdviz.ui.dialogs.base import present
from gdviz.ui.dialogs.replacing import ask_before_replacing
from gdviz.ui.docks.explore import ExplorePanel
from gdviz.ui.docks.iterations import IterationsPanel
from gdviz.ui.docks.panel import Dock
from gdviz.ui.docks.problem import ProblemPanel
from gdviz.ui.docks.racers import RacersPanel
from gdviz.ui.docks.result import ResultPanel
from gdviz.ui.docks.run import RunPanel
from gdviz.ui.docks.step import StepPanel
from gdviz.ui.menus import Menus
from gdviz.ui.state.context import Context
from gdviz.ui.state.session import Conflict

if TYPE_CHECKING:
    from gdviz.ui.watch.mode import WatchMode


class MainWindow(BaseWindow):
    closed = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.may_close = False
        self.mode: WatchMode | None = None
        self.menus = Menus(self)
        self.problem = ProblemPanel(context, self.sources, self.menus.data)
        self.racers = RacersPanel(context, self.sources.pick_plugin)
        self.run, self.result, self.step = RunPanel(context), ResultPanel(context), StepPanel(context)
        self.iterations, self.explore = IterationsPanel(context), ExplorePanel(context, self.sources.check_work)
        titles = {
            "problem": _("Problem"),
            "racers": _("Optimizers"),
            "run": _("Run"),
            "result": _("Result"),
            "step": _("This step"),
            "iterations": _("Iterations"),
            "explore": _("Explore"),
        }
        self.docks = {name: Dock(name, title, getattr(self, name)) for name, title in titles.items()}
        self.menus.list_panels([dock.toggleViewAction() for dock in self.docks.values()])
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self.setAcceptDrops(True)
        room, wanted = self.screen().availableSize(), QSize(1720, 980)
        self.resize(room.boundedTo(wanted))
        self.reset_layout()
        context.session.conflicted.connect(self._ask_before_replacing)
        geometry = context.settings.value("geometry")
        if isinstance(geometry, QByteArray):
            self.restoreGeometry(geometry)
        elif self.size() != wanted:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        layout = context.settings.value("layout")
        if isinstance(layout, QByteArray):
            self.restoreState(layout)
        self.stage.menu_wanted.connect(self.menus.pop_up)
        self.step.captioned.connect(self.caption.say)
        context.workers.failed.connect(self.notice.say)
        context.workers.told.connect(self.caption.mention)
        context.controller.raced.connect(self.notice.expire)
        context.session.changed.connect(self._retitle)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._focus_changed)
        self.sources.script_offered.connect(self._ask_to_watch)
        self.sources.recording_offered.connect(self._open_recording)
        self.sources.in_experiment = self._in_experiment
        self._retitle()
        self.front.setFocus()
        if context.watch and context.watch.on_show:
            self.show_watch()

    def show_watch(self) -> None:
        from gdviz.ui.watch.mode import WatchMode

        if self.mode is None:
            self.mode = WatchMode(self, self.menus)
            self.mode.left.connect(self._mode_left)
            self.mode.session.changed.connect(self._retitle)
            self._retitle()

    def _mode_left(self) -> None:
        assert self.mode is not None
        self.mode.session.changed.disconnect(self._retitle)
        self.mode = None
        self._retitle()

    def _ask_to_watch(self, script: Path | None) -> None:
        from gdviz.ui.watch.dialogs import WatchDialog

        present(WatchDialog(self, script))

    def _open_recording(self, path: Path) -> None:
        self.context.watching().load(path, self._once_free, self.show_watch)

    def _once_free(self, then: Callable[[], object]) -> None:
        if self.context.watch is None:
            then()
            return
        from gdviz.ui.watch.questions import once_free

        once_free(self, then)

    def _in_experiment(self, then: Callable[[], object]) -> None:
        if self.mode:
            self.mode.ask_to_leave(then)
        else:
            then()

    def _ask_before_replacing(self, conflict: Conflict) -> None:
        ask_before_replacing(self, conflict, self.sources.save_as)

    def _retitle(self) -> None:
        session = self.context.session
        name = self.mode.session.name if self.mode else session.name
        self.setWindowTitle(name.replace("[*]", "") + "[*] — gdviz")
        modified = session.modified and not self.mode
        if modified != self.isWindowModified():  # Qt would send the title to the window manager at every edit.
            self.setWindowModified(modified)

    def _focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        """Buttons, sliders and lists get the focus only from Tab, and then Space and the arrows are theirs."""
        if old:
            old.removeEventFilter(self)
        if new is None and self.focusWidget() is None:  # Else Qt gives it to the first button after the next dialog.
            self.front.setFocus()
        if isinstance(new, QAbstractButton | QAbstractSlider | QComboBox | QAbstractItemView | QTabBar | TextField):
            new.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            key, has_arrows = Qt.Key, isinstance(watched, QAbstractSlider | QTabBar | TextField)
            tables = watched in (self.iterations.table, self.result.standings)
            if has_arrows:  # With any modifier: on macOS, Qt would not leave a field its ⌘← and ⌘→.
                its_own = event.key() in (key.Key_Left, key.Key_Right)
            else:
                its_own = event.key() == key.Key_Space and not tables
            if its_own:
                event.accept()
                return True
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.present(False)
            self.notice.hide()
            self.front.setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(event.mimeData().hasUrls() or event.mimeData().hasText())

    def dropEvent(self, event: QDropEvent) -> None:
        self.sources.take(event.mimeData())

    def closeEvent(self, event: QCloseEvent) -> None:
        unsaved, watch = self.context.session.modified or self.context.session.saving, self.context.watch
        if self.may_close or not (unsaved or (watch and (watch.live or watch.unsaved))):
            self.remember()
            self.closed.emit()
            return
        event.ignore()
        self.sources.once_safe(lambda: self._once_free(self._close_anyway))

    def _close_anyway(self) -> None:
        self.may_close = True
        self.close()
