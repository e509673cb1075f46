"""The part of the window that the menus act on: the stage and its bars, the layout, and opening dialogs."""

import math
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtWidgets import QLayout, QMainWindow

from gdviz.ui.bars import LessonBar, Notice
from gdviz.ui.dialogs.base import present
from gdviz.ui.docks.panel import Dock
from gdviz.ui.docks.problem import ProblemPanel
from gdviz.ui.homework.strip import GoalStrip
from gdviz.ui.presenting.library import Library
from gdviz.ui.sources import Sources
from gdviz.ui.stage import BaseStage, Stage
from gdviz.ui.state.context import Context
from gdviz.ui.transport import Transport
from gdviz.ui.widgets import boxed, column, row

if TYPE_CHECKING:
    from gdviz.ui.presenting.side_panel import SidePanel

PRESENTER_SCALE = 1.55
"""Type and lines this much larger can be read from the back of a lecture room."""

_SMALL_PROJECTOR, _LARGEST_SCALE = 768, 2.2
"""On a screen with more lines than this, the scale grows with their square root, up to this."""


class BaseWindow(QMainWindow):
    """`MainWindow` adds the menus and the docks."""

    preference_changed = Signal(str)

    docks: dict[str, Dock]
    problem: ProblemPanel

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context = context
        self._before_presenting: tuple[QByteArray, QByteArray] | None = None
        self.side: SidePanel | None = None
        """Presenter mode's. It is made on first use."""
        self.sources, self.stage, self.transport = Sources(self, context), Stage(context), Transport(context.controller)
        self.lesson, self.notice, self.caption = LessonBar(context), Notice("notice"), Notice("lesson")
        self.goal = GoalStrip(context)
        race = column(self.lesson, self.goal, self.stage, spacing=0)
        race.setStretch(2, 1)
        self.race_page = boxed(race)
        self.front: BaseStage = self.stage
        """The stage on show. While a program is watched, that mode's stands in, as do its `docks` and `transport`."""
        self.race_layout: QByteArray | None = None
        """That of the race's docks, while they are put away."""
        self.middle = column(self.notice, self.race_page, self.caption, spacing=0)
        self.middle.setStretch(1, 1)
        self._beside = row(self.middle, spacing=0)
        self._middle = boxed(self._beside)
        self.library = Library(self, context, self.sources.once_safe)
        self.lesson.lead_on_with(self.library)
        self.setCentralWidget(self._middle)
        self.lesson.refresh()
        self.goal.refresh()
        self.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.transport)

    def reset_layout(self) -> None:
        self.present(False)
        self.stage.show_alone(None)
        docks, left, right = self.docks, Qt.DockWidgetArea.LeftDockWidgetArea, Qt.DockWidgetArea.RightDockWidgetArea
        for name, dock in docks.items():
            dock.setFloating(False)
            self.addDockWidget(left if name in ("problem", "racers", "run") else right, dock)
            dock.show()
        for front, behind in (("racers", "run"), ("step", "iterations"), ("step", "explore")):
            self.tabifyDockWidget(docks[front], docks[behind])
            docks[front].raise_()
        unit = self.fontMetrics().horizontalAdvance("n" * 10) / 10
        widths = [max(round(n * unit), self.width() // share) for n, share in ((33, 6), (44, 5))]
        self.resizeDocks([docks["problem"], docks["result"]], widths, Qt.Orientation.Horizontal)
        tops = [docks[name] for name in ("problem", "racers", "result", "step")]
        self.resizeDocks(tops, [self.height() * share // 100 for share in (42, 48, 56, 34)], Qt.Orientation.Vertical)

    @property
    def presenting(self) -> bool:
        return self._before_presenting is not None

    def present(self, on: bool) -> None:
        """Full screen, with large type, thick lines and no docks."""
        if on == self.presenting:
            return
        before, self._before_presenting = self._before_presenting, None
        if on:
            self._before_presenting = self.saveGeometry(), self.saveState()
            for dock in self.docks.values():
                dock.hide()
            self.showFullScreen()
        controller, scale = self.context.controller, 1.0
        if on:
            lines = max(self.screen().size().height(), _SMALL_PROJECTOR)
            scale = min(PRESENTER_SCALE * math.sqrt(lines / _SMALL_PROJECTOR), _LARGEST_SCALE)
        self.menuBar().setVisible(not on)
        self._middle.setStyleSheet(f"* {{ font-size: {self.font().pointSizeF() * scale:.1f}pt; }}" * on)
        self.transport.magnify(scale)
        controller.theme = controller.theme.scaled(scale)
        self.show_side(on)
        if before:
            self._return_to(*before)
        self.context.playback.request_frame()
        self.front.setFocus()

    def _return_to(self, geometry: QByteArray, layout: QByteArray) -> None:
        """The middle must first be laid out in small type again, or its least width would squeeze the docks."""
        for inner in reversed(self._middle.findChildren(QLayout)):
            inner.activate()
        self.showNormal()
        self.restoreGeometry(geometry)
        self.restoreState(layout)

    @property
    def shows_side(self) -> bool:
        return self.side is not None and not self.side.isHidden()

    def show_side(self, on: bool) -> None:
        """Only a race that is presented has the side panel."""
        on = on and self.presenting and self.front is self.stage
        if on and self.side is None:
            from gdviz.ui.presenting.side_panel import SidePanel

            self.side = SidePanel(self.context, self.choose_sliders)
            self.side.step.captioned.connect(self.caption.say)
            self._beside.addWidget(self.side)
            self._beside.setStretch(0, 1)
        if self.side:
            self.front.setFocus()
            self.side.setVisible(on)

    def show_step(self) -> None:
        """Bring This step to the front. In presenter mode, asking again puts it away."""
        if not self.presenting:
            self.docks["step"].show()
            self.docks["step"].raise_()
            return
        was_shown = self.shows_side
        self.show_side(True)
        if self.side:
            self.side.show_step(not (was_shown and self.side.shows_step))

    def choose_sliders(self) -> None:
        from gdviz.ui.presenting.sliders import SlidersDialog

        controller = self.context.controller
        if controller.started and controller.settled:
            present(SlidersDialog(self, self.context, controller.started.race))

    def pick_lesson(self) -> None:
        from gdviz.ui.presenting.browser import LessonBrowser

        present(LessonBrowser(self, self.context, self.library))

    def show_watch(self) -> None:
        """Show the watched program or the open recording in the race's place."""
        raise NotImplementedError

    def type_formula(self) -> None:
        self.docks["problem"].show()
        self.docks["problem"].raise_()
        self.problem.formula_button.click()

    def export(self, view: str | None = None) -> None:
        from gdviz.ui.dialogs.exporting import ExportDialog

        if self.context.controller.started:
            present(ExportDialog(self, self.context, [view] if view else list(self.stage.views), bool(view)))

    def export_handout(self) -> None:
        from gdviz.ui.dialogs.handout import HandoutDialog

        present(HandoutDialog(self, self.context))

    def copy_picture(self, view: str | None = None) -> None:
        from gdviz.ui.exporter import copy_picture

        if self.context.controller.started:
            copy_picture(self.context, [view] if view else list(self.stage.views))

    def choose_slice(self) -> None:
        from gdviz.ui.dialogs.slicing import SliceDialog

        present(SliceDialog(self, self.context))

    def write_page(self, adding: bool) -> None:
        from gdviz.ui.dialogs.page_words import PageDialog

        present(PageDialog(self, self.context, adding))

    def remember(self) -> None:
        geometry, layout = self._before_presenting or (self.saveGeometry(), self.saveState())
        self.context.settings.setValue("geometry", geometry)
        self.context.settings.setValue("layout", self.race_layout or layout)
