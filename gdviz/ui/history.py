"""Undo and redo."""

from dataclasses import dataclass, replace

from gdviz.study.experiment import Document, Experiment

MOST_UNDONE = 200


@dataclass(frozen=True)
class Place:
    """A document, and which of its scenes is open."""

    document: Document
    index: int = 0
    entered: Experiment | None = None
    """That scene as it was before the edits made since it was opened."""

    @property
    def experiment(self) -> Experiment:
        return self.document.scenes[self.index]

    def holding(self, experiment: Experiment) -> "Place":
        return Place(self.document.with_scene(self.index, experiment), self.index, self.entered or self.experiment)


@dataclass(frozen=True)
class History:
    """Frozen, so that a failed edit can be taken back whole. `gesture` names the edit that is still being made."""

    now: Place
    past: tuple[Place, ...] = ()
    future: tuple[Place, ...] = ()
    gesture: str = ""

    def edited(self, place: Place, gesture: str = "", ends: bool = False) -> "History":
        """Edits in a row with the same `gesture` undo as one."""
        past = self.past if gesture and gesture == self.gesture else (*self.past[-MOST_UNDONE:], self.now)
        return History(place, past, (), "" if ends else gesture)

    def looking(self, place: Place) -> "History":
        """A change that is not worth undoing, such as of the camera."""
        return replace(self, now=place)

    def undone(self) -> "History":
        return History(self.past[-1], self.past[:-1], (self.now, *self.future)) if self.past else self

    def redone(self) -> "History":
        return History(self.future[0], (*self.past, self.now), self.future[1:]) if self.future else self
