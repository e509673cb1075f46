"""The model in the window: edits go in, and Qt signals, frames and the playhead's limits come out."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal
from shiboken6 import isValid

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.experiment.experiment import Document, Experiment
from gdviz.experiment.race import Race
from gdviz.homework.freedom import admitted, is_free
from gdviz.scene.derivations import SCENE_FIELDS
from gdviz.scene.scene import Scene
from gdviz.ui.presenting.question import OpenQuestion
from gdviz.ui.state.history import History, Place
from gdviz.ui.state.insights import DOCK_VALUES
from gdviz.ui.state.jobs import Started
from gdviz.ui.state.listener import Report
from gdviz.ui.state.model import WindowModel
from gdviz.ui.state.playback import Playback, usual_speed
from gdviz.ui.state.workers import Workers

_LULL_MS = 40
"""In a drag, a small value waits so long for the next race's frame before it gets one of its own."""


class Controller(WindowModel, QObject):
    """It is its model's `Listener`."""

    edited = Signal()
    """The experiment changed, or what was chosen for it."""
    raced = Signal()
    """There are other runs than before, or one has ended."""
    examined = Signal()
    """The stable limit, the diagnosis or the fix has arrived."""
    drawn = Signal(object)
    """The `Scene` of a frame."""

    def __init__(self, document: Document, index: int = 0, prepared: Race | None = None) -> None:
        QObject.__init__(self)
        self.workers, self.playback = Workers(self), Playback(self)
        WindowModel.__init__(self, Place(document, index), self.workers.add, self, prepared)
        self.question = OpenQuestion(self.playback)
        self.question.changed.connect(self.examined)
        self.lull = QTimer(self, singleShot=True, interval=_LULL_MS, timerType=Qt.TimerType.PreciseTimer)
        self.lull.timeout.connect(self._lulled)
        self.playback.frame.connect(self.draw_frame)
        self.playback.toggled.connect(self._toggled)
        self.workers.broke.connect(self._broke)
        self.restart()

    @property
    def resting(self) -> bool:
        """Whether every edit has had its answer."""
        return not self.race.waiting and not self.workers.edit.busy

    def edit(
        self, experiment: Experiment, dragging: bool = False, gesture: str = "", report: Report | None = None
    ) -> None:
        """`dragging` is True during a drag. If the edit proves bad, it is taken back and reported."""
        let_in = self.let_in(experiment, report)
        if let_in is None:
            if not dragging:
                self.let_go()
            return
        experiment, part_of_drag = let_in, dragging or self.dragging
        if experiment == self.experiment and not part_of_drag:
            self.answer(report, None)
            return
        if part_of_drag:
            gesture = "drag"
        self.dragging = dragging
        place = self.history.now.holding(experiment)
        self.go(self.history.edited(place, gesture, ends=part_of_drag and not dragging), report)

    def allows(self, *names: str) -> bool:
        """Whether the page's goal, if it has one, leaves any of these free. With no names, whether it has none."""
        goal = self.experiment.goal
        return goal is None or any(is_free(goal.free, name) for name in names)

    def let_in(self, experiment: Experiment, report: Report | None) -> Experiment | None:
        """An edit as the page's goal lets it in. None if the goal locks what it changes, which is then reported."""
        place = self.history.now
        is_restored = experiment == place.written[place.index] and experiment.goal == self.experiment.goal
        if self.experiment.goal is None or is_restored:
            return experiment
        try:
            return admitted(self.experiment, experiment, self.pinned)
        except InputError as error:
            self.answer(report, error)
            self.edited.emit()  # Controls go back to what is so.
            return None

    def let_go(self) -> None:
        """End a drag where it stands."""
        if self.dragging:
            self.edit(self.experiment)

    def before(self, gesture: str) -> Experiment:
        """The experiment as it was when this gesture began. If another edit has come since, it is the present one."""
        history = self.history
        return history.past[-1].experiment if history.gesture == gesture else self.experiment

    def end_gesture(self) -> None:
        """What is typed next is undone by itself."""
        if not self.dragging:
            self.history = replace(self.history, gesture="")

    def undo(self) -> None:
        self.dragging = False
        self.go(self.history.undone())

    def redo(self) -> None:
        self.dragging = False
        self.go(self.history.redone())

    def look(self, **changes: Any) -> None:
        """Change a view option that undo need not know of."""
        if "chosen" in changes:  # The slider that is being dragged may go with its racer.
            self.let_go()
        self.show(self.history.with_view(**changes))

    def set_speed(self, speed: float) -> None:
        self.look(speed=speed)

    def keep(self) -> None:
        """The pages as they stand become those that can be restored."""
        self.show(self.history.looking(replace(self.history.now, kept=None)))

    def open(self, place: Place, then: Callable[[], None]) -> None:
        """Show another document from its start. `then` is called once it has proved good."""

        def opened() -> None:
            self.playback.seek(0)
            then()

        self._leave_for(History(place), opened)

    def turn_to(self, index: int) -> None:
        """Show another page of the document from its start."""
        history = self.history.looking(replace(self.history.now, index=index))
        if self.opening:  # What waits for that rewinds too, and may have a document's name to give.
            self._leave_for(history, None)
        else:
            self._leave_for(history, lambda: self.playback.seek(0))

    def _leave_for(self, history: History, then: Callable[[], None] | None) -> None:
        self.workers.edit.cancel()
        self.dragging = False
        self.go(history, then=then)

    def act_out(self, stage: int | None) -> None:
        self.stage = stage
        self.playback.request_frame()

    def restart(self) -> None:
        self.workers.cancel_for_window()
        super().restart()

    def cancel(self) -> None:
        self.workers.cancel_for_user()
        super().cancel()
        if self.cancelled:
            self.playback.play(False)
            self.workers.told.emit(_("Cancelled before the picture was complete. Play or any edit takes it up again."))

    def close(self) -> None:
        self.playback.timer.stop()
        self.lull.stop()
        self.playback.blockSignals(True)
        self.workers.close()
        self.race.give_up()

    def scene(self) -> Scene | None:
        return self.scene_at(self.playback.at, self.playback.too_fast_to_read)

    def _followed_scene(self) -> Scene | None:
        """That of a frame, for which the missing values are asked. Nothing is drawn."""
        with np.errstate(all="ignore"):
            return self.frame(self.playback.at, self.playback.too_fast_to_read)

    def draw_frame(self) -> None:
        self.lull.stop()
        with np.errstate(all="ignore"):  # A diverging run overflows whatever is worked out from it.
            scene = self._followed_scene()
            if scene:
                self.drawn.emit(self.question.shown(scene, self.history.now))

    def _lulled(self) -> None:
        if not self.race.waiting:
            self.playback.request_frame()

    def _toggled(self, playing: bool) -> None:
        if playing and self.cancelled:
            self.resume()

    def _broke(self) -> None:
        if not self.race.worker.busy:
            self.take_back()

    # What follows is the `Listener`.

    def wanted_step(self) -> float:
        return self.playback.wanted

    def answer(self, report: Report | None, error: InputError | None) -> None:
        """Answer an edit at its field. If it had none, or the field has gone since, the window shows the error."""
        if report and isValid(getattr(report, "__self__", None)):
            report(error)
        elif error:
            self.workers.failed.emit(error)

    def on_edit(self) -> None:
        self.edited.emit()

    def on_accept(self, started: Started) -> None:
        self.playback.speed = started.race.experiment.view.speed or usual_speed(started.traces)
        self.playback.request_frame()

    def on_steps(self, started: Started) -> None:
        self.playback.extend(started.known_steps, started.complete)

    def on_race(self) -> None:
        self.raced.emit()
        if self.dragging:  # Its maps begin now, so that the next race waits for them.
            self._followed_scene()

    def on_new_problem(self) -> None:
        self.playback.seek(0)

    def on_insight(self, name: str) -> None:
        if name in DOCK_VALUES:
            self.examined.emit()
        is_map = name in SCENE_FIELDS and SCENE_FIELDS[name].follows_drags
        if not self.dragging or (is_map and not self.race.waiting):
            self.playback.request_frame()
        elif is_map:  # The next race's frame will show it. Meanwhile it can catch up.
            self._followed_scene()
        elif not self.lull.isActive():
            self.lull.start()

    def on_news(self, news: str) -> None:
        self.workers.told.emit(news)

    def on_resume(self) -> None:
        self.workers.told.emit("")
        self.playback.request_frame()

    def on_change(self) -> None:
        self.playback.request_frame()
