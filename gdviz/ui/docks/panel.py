"""What every dock's content is."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDockWidget, QScrollArea, QWidget

from gdviz.experiment.experiment import Camera
from gdviz.scene.scene import Scene
from gdviz.ui.docks.parts.free_fields import FreeFieldScroller
from gdviz.ui.state.context import Context

_READING_SECONDS = 0.1
"""Numbers that change more often cannot be read, so in play and in a drag they do not."""


class Panel(QWidget):
    """`refresh` follows edits and `follow` the playhead. Neither runs while the panel cannot be seen."""

    has_settings = False
    """Whether a goal locks some of its fields, and may leave others free."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.controller = context, context.controller
        self._followed = 0.0
        self._look: tuple[Camera, object] | None = None
        self.later = QTimer(self, singleShot=True, interval=round(1000 * _READING_SECONDS))
        self.later.timeout.connect(self._make_up)
        self.controller.edited.connect(self.catch_up)
        self.controller.drawn.connect(self._drawn)

    def refresh(self) -> None:
        pass

    def follow(self, scene: Scene) -> None:
        pass

    def catch_up(self) -> None:
        if not self.isVisible():
            return
        if self.controller.dragging:
            self._put_off()
        else:
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()
        self.context.playback.request_frame()

    def _drawn(self, scene: Scene) -> None:
        if not self.isVisible():
            return
        now, before = time.perf_counter(), self._look
        self._look = camera, rest = scene.view.camera, (scene.runners, scene.at)
        if self.controller.dragging or (before and before[0] != camera and before[1] == rest):
            self._put_off()
        elif not self.context.playback.playing or now - self._followed > _READING_SECONDS:
            self._followed = now
            self.follow(scene)

    def _put_off(self) -> None:
        if not self.later.isActive():
            self.later.start()

    @np.errstate(all="ignore")
    def _make_up(self) -> None:
        if self.isVisible():
            self.refresh()
            scene, is_frame_due = self.controller.scene(), self.context.playback.timer.isActive()
            if scene and (self.controller.dragging or not is_frame_due):
                self.follow(self.controller.question.shown(scene, self.controller.history.now))


class Dock(QDockWidget):
    def __init__(self, name: str, title: str, panel: QWidget) -> None:
        super().__init__(title)
        self.setObjectName(name)
        self.panel, self._scroll = panel, QScrollArea(widgetResizable=True)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setMinimumSize(QSize(200, 70))
        self._scroll.setWidget(panel)
        self.setWidget(self._scroll)
        self.visibilityChanged.connect(self._seen)
        if isinstance(panel, Panel) and panel.has_settings:
            FreeFieldScroller(self._scroll, panel.controller)

    def _seen(self, on: bool) -> None:
        self.panel.setVisible(on)  # Behind another tab, a dock is only moved out of sight.


class WholeDock(Dock):
    """It is never so low that some of its panel is out of sight."""

    def __init__(self, name: str, title: str, panel: QWidget) -> None:
        super().__init__(name, title, panel)
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize):
            self._scroll.setMinimumHeight(self.panel.heightForWidth(self.panel.width()) + 2 * self._scroll.frameWidth())
        return False
