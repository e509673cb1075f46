"""Setting a scene's goal, setting it aside, and taking it up again. Each is one edit, which undo takes back."""

from gdviz.experiment.experiment import Document, Experiment
from gdviz.experiment.goal import Goal
from gdviz.homework.freedom import with_free_values, with_looks
from gdviz.ui.state.controller import Controller
from gdviz.ui.state.history import Place


class Goals:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller

    @property
    def _now(self) -> Place:
        return self.controller.history.now

    @property
    def set_aside(self) -> Experiment | None:
        """The scene as it was written, if that has a goal and the present one is unlocked."""
        written = self._now.written[self._now.index]
        if written.goal and not self._now.experiment.goal:
            return written
        return None

    @property
    def lesson(self) -> Document:
        """The open document, with each goal's free values as they were written, and not as they have been tried."""
        scenes = []
        for written, scene in zip(self._now.written, self._now.document.scenes, strict=True):
            if scene.goal is None or scene.goal != written.goal:
                scenes.append(scene)
            elif scene.problem.subject == written.problem.subject:
                scenes.append(with_looks(written, scene))
            else:  # Its view would not suit the model that was written.
                scenes.append(written)
        return self._now.document.but(scenes=tuple(scenes))

    def write(self, goal: Goal | None) -> None:
        """The set-up as it stands is the one that students get, with the start and the rates that were chosen."""
        scene = self.controller.pinned if goal else self.controller.experiment
        self._go(self._now.rewritten(scene.but(goal=goal)))

    def unlock(self) -> None:
        if self._now.experiment.goal:
            self._go(self._now.holding(self._now.experiment.but(goal=None)))

    def lock_again(self) -> None:
        written, scene = self.set_aside, self._now.experiment
        if written is None:
            return
        if written.problem.subject == scene.problem.subject and len(written.racers) == len(scene.racers):
            scene = with_looks(with_free_values(written, scene), scene)
        else:
            scene = with_free_values(written, scene.but(start=None))
        self._go(self._now.holding(scene))

    def _go(self, place: Place) -> None:
        self.controller.let_go()
        self.controller.go(self.controller.history.edited(place))
