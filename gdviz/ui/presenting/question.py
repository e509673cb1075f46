"""Whether the user has yet to ask for the outcome of a scene that has a question."""

from PySide6.QtCore import QObject, Signal

from gdviz.scene.building import before_the_answer
from gdviz.scene.scene import Scene
from gdviz.ui.state.history import Place
from gdviz.ui.state.playback import Playback


class OpenQuestion(QObject):
    """A question is open on each visit to its page, until the user plays, steps or asks in another way."""

    changed = Signal()
    """`is_open` has."""

    def __init__(self, playback: Playback) -> None:
        super().__init__(playback)
        self.is_open = False
        self._playback = playback
        self._words: object = None
        self._asked = False

    def disclose(self) -> None:
        self._asked = True
        self._playback.request_frame()

    def shown(self, scene: Scene, place: Place) -> Scene:
        """As much of a frame's scene as is to be shown. `place` is the window's."""
        experiment = scene.race.experiment
        if experiment.words != self._words:
            self._words, self._asked = experiment.words, False
        has_moved = self._playback.playing or self._playback.wanted > 0 or scene.stage is not None
        written = place.written[place.index]
        is_new_map = scene.view.sweep not in ((), written.view.sweep) or (scene.view.basins and not written.view.basins)
        self._asked |= has_moved or (is_new_map and experiment.words == written.words) or experiment.goal is not None
        if not self._asked:
            scene = before_the_answer(scene)
        if scene.withheld != self.is_open:
            self.is_open = scene.withheld
            self.changed.emit()
        return scene
