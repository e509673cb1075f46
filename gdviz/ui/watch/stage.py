"""The middle of the window while a program is watched."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame

from gdviz.core.i18n import _
from gdviz.scene.watch.scene import WatchScene
from gdviz.ui.stage import BaseStage
from gdviz.ui.watch.session import WatchSession
from gdviz.views.watch.catalog import WATCH_NEEDS, WATCH_VIEWS, watch_views

_POINTING_MS = 2500


class WatchStage(BaseStage):
    def __init__(self, session: WatchSession) -> None:
        super().__init__(session.intents, session.playback)
        self._pointed_at = ""
        self.pointer = QFrame(self)
        self.pointer.setProperty("role", "evidence")
        self.pointer.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.pointer.hide()
        self._pointing = QTimer(self, singleShot=True, interval=_POINTING_MS)
        self._pointing.timeout.connect(self.pointer.hide)
        session.drawn.connect(self.show_scene)

    def title_of(self, name: str) -> str:
        return _(WATCH_VIEWS[name].title)

    def show_scene(self, scene: WatchScene) -> None:
        names = watch_views(scene)
        if self.alone in names:
            names = [self.alone]
        self.place(
            {name: WATCH_VIEWS[name] for name in names}, [WATCH_NEEDS[name] for name in names], scene.theme.scale
        )
        self.show_views(scene)
        view = self.views.get(self._pointed_at)
        self.pointer.setVisible(view is not None and self._pointing.isActive())
        if view:
            self.pointer.setGeometry(view.rect().translated(view.mapTo(self, view.rect().topLeft())))
            self.pointer.raise_()

    def point_at(self, name: str) -> None:
        """Frame a view for a moment."""
        self._pointed_at, self.alone = name, self.alone and name
        self._pointing.start()
        self._playback.request_frame()
