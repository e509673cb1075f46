"""Marking: the teacher's scenes are run again, with only the free values taken from each submission."""

import os
from collections.abc import Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.files import user_path
from gdviz.core.i18n import _, localized, sentences
from gdviz.core.work import tick, watched
from gdviz.engine.effort import Meter, OverBudget, run_work
from gdviz.experiment.experiment import Document, Experiment
from gdviz.experiment.files import storage
from gdviz.experiment.files.contents import tables_of
from gdviz.experiment.files.stored_problem import StoredProblem
from gdviz.experiment.race import Race, prepare
from gdviz.homework.assignment import unsolved
from gdviz.homework.freedom import locked_changes, with_free_values
from gdviz.homework.judging import Judgement, judge
from gdviz.homework.submissions import paired, shown_name
from gdviz.homework.wording import phrases

_LEAST_WORK = 5e9
"""What any scene of a submission may take, in the units of `engine.effort`: about five seconds."""

_WORK_FACTOR = 10
"""It may also take so many times the work of the teacher's runs, if those went on to their last step."""

_LEAST_BYTES, _BYTES_A_CELL = 5_000_000, 60
"""A submission's size: room for words and recorded paths, and twice what the lesson's tables take when written."""


@dataclass(frozen=True)
class SceneMark:
    """`scene` is its number in the lesson, from 1."""

    scene: int
    title: str
    met: bool
    why: str


@dataclass(frozen=True)
class Mark:
    """One submission, with one of `scenes` for each that has a goal. With an `error`, the teacher should look."""

    file: str
    error: str | None
    scenes: list[SceneMark]

    @property
    def score(self) -> int:
        """How many goals it meets."""
        return sum(scene.met for scene in self.scenes)

    @property
    def remarks(self) -> list[str]:
        """The error, or else the reasons: of several scenes, only for the goals that are missed."""
        if self.error:
            return [self.error]
        if len(self.scenes) == 1:
            return [self.scenes[0].why]
        words = _("Scene {number}: {why}")
        return [words.format(number=each.scene, why=each.why) for each in self.scenes if not each.met]


def lesson_named(name: str | os.PathLike[str]) -> Document:
    """A file, or a built-in lesson."""
    path = user_path(name)
    if path.suffix or len(path.parts) != 1:
        return storage.load(path)
    return storage.lesson(path.name)


class Marker:
    """It runs the lesson's scenes that have a goal. `notes` are for the teacher."""

    def __init__(self, lesson: Document) -> None:
        self._lesson = lesson
        self.notes: list[str] = []
        self._tasks: dict[int, _Task] = {}
        for index, scene in enumerate(lesson.scenes):
            if scene.goal:
                race, note = unsolved(scene, index + 1)
                self._tasks[index] = _Task(race)
                if note:
                    self.notes.append(note)
        if not self._tasks:
            raise InputError(_("The lesson has no scene with a goal, so there is nothing to mark."), "lesson")
        cells = sum(len(table) * len(table.columns) for table in tables_of(lesson))
        self._most_bytes = _LEAST_BYTES + _BYTES_A_CELL * cells

    def marks(self, files: Sequence[Path]) -> Iterator[Mark]:
        outside = copy_context()
        for count, path in enumerate(files):
            tick(count / len(files))
            with watched(lambda _done: outside.run(tick)):  # One run's progress is not that of the marking.
                mark = self._mark(path)
            yield mark

    def _mark(self, path: Path) -> Mark:
        name, judgements, errors = shown_name(path), {}, []
        try:
            scenes = paired(self._lesson.scenes, self._read(path).scenes)
        except Exception as error:  # No one file may stop the marking.
            errors.append(_("Cannot open {path}: {why}").format(path=name, why=error))
            judgements = dict.fromkeys(self._tasks, Judgement(False, _("Not marked.")))
        else:
            for index, task in self._tasks.items():
                try:
                    judgements[index] = task.judged(scenes.get(index))
                except Exception as error:
                    judgements[index] = Judgement(False, _("Not marked."))
                    message = _("Scene {number} of {path} was not marked: {why}")
                    errors.append(message.format(number=index + 1, path=name, why=error))
        marks = [
            SceneMark(index + 1, localized(self._lesson.scenes[index].title), each.met, each.why)
            for index, each in judgements.items()
        ]
        return Mark(name, sentences(*errors) or None, marks)

    def _read(self, path: Path) -> Document:
        """Unchecked, since to check an optimizer's name may import its library."""
        if path.suffix.lower() == ".zip":
            raise InputError(_("It is an archive. Unpack it, and mark the folder."))
        if path.exists() and not path.is_file():
            raise InputError(_("It is not a plain file."))
        return storage.loads(storage.read(path, self._most_bytes)[0], checked=False)


class _Task:
    """One scene with a goal. Submissions with the same free values share one run."""

    def __init__(self, race: Race) -> None:
        self._race = race
        work = sum(run_work(race.f, plan, plan.max_steps, plan.max_steps) for plan in race.plans)
        self._most_work = _LEAST_WORK + _WORK_FACTOR * work
        self._outcomes: dict[str, tuple[Judgement, Experiment] | None] = {}

    def judged(self, submitted: Experiment | None) -> Judgement:
        """Raises `InputError` if it takes too much work."""
        if submitted is None:
            return Judgement(False, _("The file does not have this scene."))
        scene = with_free_values(self._race.experiment, submitted)
        key = repr(scene.but(problem=StoredProblem.of(scene.problem), paths=()))
        if key not in self._outcomes:
            self._outcomes[key] = self._outcome(scene)
        outcome = self._outcomes[key]
        if outcome is None:
            raise InputError(_("It takes far more work than the lesson's own scene."))
        judgement, chosen = outcome
        ignored = locked_changes(scene, submitted, chosen)
        if not ignored:
            return judgement
        note = _("Changes to {locked} were ignored.").format(locked=phrases(ignored))
        return Judgement(judgement.met, sentences(judgement.why, note))

    def _outcome(self, scene: Experiment) -> tuple[Judgement, Experiment] | None:
        """With the scene as it ran, its start and rates written in. None if it takes too much work."""
        try:
            with Meter().counting(self._most_work):
                race = prepare(scene, self._race)
                traces = [race.run(index).finish(deferred=True) for index in range(len(race.plans))]
                return judge(scene, traces), race.pinned
        except InputError as error:
            return Judgement(False, str(error)), scene
        except OverBudget:
            return None
