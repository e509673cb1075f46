"""A lesson as it is handed out: no answers, and no scene that already meets its goal."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.files import protect_inputs
from gdviz.core.i18n import _
from gdviz.experiment.experiment import Document, Experiment, Racer
from gdviz.experiment.files import saving, storage
from gdviz.experiment.options import Options
from gdviz.experiment.race import Race, prepare
from gdviz.homework.freedom import with_free_values
from gdviz.homework.judging import run_and_judge
from gdviz.homework.wording import phrases
from gdviz.problems.kinds import FitProblem
from gdviz.problems.models.specs import model_from

_PLAIN_RATES = 1e-3, 1e-6, 1e3
"""Tried in turn. They are the same for every scene, and so say nothing of its solution."""


def unsolved(scene: Experiment, number: int) -> tuple[Race, str]:
    """The race that a student starts from, and a note for the teacher unless that is the scene as written.

    Marking starts from it too, so that a value left out of a submission is never the teacher's solution.

    Args:
        scene: it has a goal.
        number: its place in the lesson, from 1.
    """
    assert scene.goal is not None
    race = prepare(Options(base=scene).experiment())
    if not run_and_judge(race).met:
        return race, ""
    for candidate in _plain_scenes(race.experiment):
        with suppress(InputError):
            plain = prepare(candidate, race)
            if not run_and_judge(plain).met:
                note = _("Scene {number} meets its goal as it stands, so students start from plain values of {free}.")
                return plain, note.format(number=number, free=phrases(scene.goal.free))
    note = _("Scene {number} meets its goal with no work by the student. Give it values that miss the goal.")
    return race, note.format(number=number)


def write_student_copy(
    document: Document, path: Path, inputs: Iterable[object] = (), overwrite: bool = False
) -> list[str]:
    """Write the lesson anew, and so without its file's comments. Returns notes for the teacher.

    Args:
        inputs: files that must not be replaced, besides the one that the lesson came from.
        overwrite: as for `saving.save`.
    """
    path, origin = saving.checked_path(path, inputs), storage.origin_of(document)
    protect_inputs(path, [origin and origin.path])
    scenes, notes = [], []
    for number, written in enumerate(document.scenes, 1):
        scene = written
        if written.goal:
            race, note = unsolved(written, number)
            scene = race.experiment
            notes.append(note)
        scenes.append(scene.but(answer=""))
    saving.save(Document(tuple(scenes), document.about.but(order=0)), path, overwrite=overwrite)
    return list(filter(None, notes))


def _plain_scenes(scene: Experiment) -> Iterator[Experiment]:
    """With every free value at a default. A racer's name may state its rate, and a path may be the solution's."""
    assert scene.goal is not None
    problem, fit = scene.problem.but(l1=0.0), scene.problem.fit
    problem = problem.but(constants={} if problem.entry else dict.fromkeys(problem.constants, 1.0))
    if fit:
        model = "logistic" if fit.classifies else "linear"
        if fit.model.has_layers:
            model = "mlp:" + ",".join("1" * (1 + fit.model.detail.count(",")))
        features = tuple(name for name in fit.data.names if name != fit.target)[:1]
        problem = FitProblem(
            fit.data, model_from(model), fit.target, features, scale="none", constants=problem.constants
        )
    unnamed = scene.but(racers=tuple(racer.but(name="") for racer in scene.racers), paths=())
    if "start" in scene.goal.free:
        unnamed = unnamed.but(start=None)
    for rate in _PLAIN_RATES:
        rules = ["gd" if "optimizer" in scene.goal.free else racer.optimizer for racer in scene.racers]
        racers = tuple(Racer(rule, lr=rate) for rule in rules)
        yield with_free_values(unnamed, Experiment(problem=problem, racers=racers, start=unnamed.start))
