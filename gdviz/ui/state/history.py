"""Undo and redo."""

from dataclasses import dataclass, replace
from typing import Any

from gdviz.experiment.experiment import Document, Experiment

MOST_UNDONE = 200


@dataclass(frozen=True)
class Place:
    """A document, and which of its pages is open."""

    document: Document
    index: int = 0
    kept: tuple[Experiment, ...] | None = None
    """The pages as they were when last opened, saved or written, if they have been edited since."""

    @property
    def experiment(self) -> Experiment:
        return self.document.scenes[self.index]

    @property
    def written(self) -> tuple[Experiment, ...]:
        return self.kept or self.document.scenes

    @property
    def strayed(self) -> bool:
        """Whether this page's runs are no longer those that its words were written for."""
        return self.written[self.index].runs != self.experiment.runs

    @property
    def strays(self) -> list[int]:
        """The pages with words, of a lesson, that have strayed. Work towards a goal is meant to last."""
        pairs = enumerate(zip(self.written, self.document.scenes, strict=True))
        changed = [at for at, (old, new) in pairs if old.runs != new.runs and any(old.words.values()) and not new.goal]
        if len(self.written) > 1:
            return changed
        return []

    def rearranged(self, order: list[int], index: int) -> "Place":
        """With the pages that have these indexes, in this order."""
        scenes, written = (tuple(each[at] for at in order) for each in (self.document.scenes, self.written))
        return Place(self.document.but(scenes=scenes), index, written)

    def rewritten(self, experiment: Experiment) -> "Place":
        kept = (*self.written[: self.index], experiment, *self.written[self.index + 1 :])
        return Place(self.document.with_scene(self.index, experiment), self.index, kept)

    def holding(self, experiment: Experiment) -> "Place":
        return Place(self.document.with_scene(self.index, experiment), self.index, self.written)


@dataclass(frozen=True)
class History:
    """Frozen, so that a failed edit can be taken back whole. `gesture` names the edit that is still being made."""

    now: Place
    past: tuple[Place, ...] = ()
    future: tuple[Place, ...] = ()
    gesture: str = ""

    def edited(self, place: Place, gesture: str = "", ends: bool = False) -> "History":
        """Edits in a row with the same `gesture` undo as one."""
        if gesture and gesture == self.gesture:
            past = self.past
        else:
            past = (*self.past[-MOST_UNDONE:], self.now)
        return History(place, past, (), "" if ends else gesture)

    def looking(self, place: Place) -> "History":
        """A change that is not worth undoing, such as of the camera."""
        return replace(self, now=place)

    def with_view(self, **changes: Any) -> "History":
        """With other view options, which undo does not count."""
        return self.looking(self.now.holding(self.now.experiment.with_view(**changes)))

    def as_written(self, index: int) -> Experiment:
        """A page without the changes to its runs. Annotations and sliders that were made before those are kept."""
        written = self.now.written[index]
        for place in (self.now, *reversed(self.past)):
            for page, its_written in zip(place.document.scenes, place.written, strict=True):
                if its_written is written and page.runs == written.runs:
                    return written.with_view(annotations=page.view.annotations, sliders=page.view.sliders)
        return written

    def without_strays(self) -> Document:
        """The document, with each page whose runs have strayed from its words put back."""
        document = self.now.document
        for index in self.now.strays:
            document = document.with_scene(index, self.as_written(index))
        return document

    def undone(self) -> "History":
        if self.past:
            return History(self.past[-1], self.past[:-1], (self.now, *self.future))
        return self

    def redone(self) -> "History":
        if self.future:
            return History(self.future[0], (*self.past, self.now), self.future[1:])
        return self
