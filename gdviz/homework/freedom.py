"""What a student may change. The window's lock and the marking both go by `with_free_values`, and so agree."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from gdviz.core.errors import InputError
from gdviz.experiment.experiment import Experiment, Racer
from gdviz.experiment.goal import free_constants
from gdviz.homework.wording import refusal
from gdviz.optimizers import is_built_in, optimizer_class
from gdviz.problems.kinds import FitProblem, Problem
from gdviz.problems.models.specs import ModelSpec
from gdviz.tables import Table

_OF_RACER = "lr", "schedule", "clip", "noise", "max_steps", "batch_size"
_OF_SCENE = "max_steps", "seed", "batch_size", "shuffle", "early_stop"
_OF_FIT = "scale", "l2", "penalize", "activation", "init", "features"
_RESHAPING = "model", "features", "activation", "init"
"""A change of these makes other parameters, or other first weights."""

_Start = tuple[float, ...] | None


def is_free(goal_free: Collection[str], name: str) -> bool:
    """Whether the names of a goal's `free` let this one change. The optimizer brings its rate with it."""
    return name in goal_free or (name == "lr" and "optimizer" in goal_free)


def with_free_values(teacher: Experiment, student: Experiment) -> Experiment:
    """The teacher's scene, with the student's value for all that its goal leaves free. Racers pair up in order.

    The result can stand in for `teacher` in the next call, as a student's saved file does. `student` may be unchecked,
    and so the result may be out of range.
    """
    assert teacher.goal is not None
    free = teacher.goal.free
    theirs = (*student.racers, *teacher.racers[len(student.racers) :])
    racers = tuple(_racer(ours, each, free) for ours, each in zip(teacher.racers, theirs, strict=False))
    problem = _problem(teacher, student.problem, free)
    scene = teacher.but(problem=problem, racers=racers, **_taken(student, _OF_SCENE, free))
    return scene.but(start=_start(teacher, student, problem, free))


def with_looks(scene: Experiment, student: Experiment) -> Experiment:
    """With all of the student's that changes no racer's run: the words, the view, names, colours and recorded paths."""
    pairs = zip(scene.racers, student.racers, strict=True)
    racers = tuple(ours.but(name=each.name, color=each.color, hidden=each.hidden) for ours, each in pairs)
    return scene.but(racers=racers, paths=student.paths, view=student.view, **student.words)


def locked_changes(allowed: Experiment, student: Experiment, chosen: Experiment | None = None) -> list[str]:
    """The names of what the student has changed, and `with_free_values` has not taken.

    A start or a rate that the student leaves open is no change.

    Args:
        allowed: what `with_free_values` gave.
        chosen: a scene with the start and the rates that were chosen automatically. To write those in is no change.
    """
    chosen = chosen or allowed
    names = _problem_changes(allowed.problem, student.problem)
    if "problem" in names:
        return names
    if student.start not in (None, allowed.start) and (allowed.start is not None or student.start != chosen.start):
        names.append("start")
    names += _differing(allowed, student, ("stop", "tol", *_OF_SCENE))
    if len(allowed.racers) != len(student.racers):
        return [*names, "racers"]
    for ours, theirs, automatic in zip(allowed.racers, student.racers, chosen.racers, strict=True):
        names += _racer_changes(ours, theirs, ours.lr or automatic.lr)
    return list(dict.fromkeys(names))


def admitted(scene: Experiment, edited: Experiment, chosen: Experiment) -> Experiment:
    """An edit of a scene that has a goal, as the goal lets it in. Raises `InputError` if it changes what is locked.

    Args:
        chosen: as for `locked_changes`.
    """
    assert scene.goal is not None
    allowed = with_free_values(scene, edited)
    locked = locked_changes(allowed, edited, chosen)
    if locked:
        raise InputError(refusal(scene.goal, locked))
    return with_looks(allowed, edited)


def _taken(student: object, names: tuple[str, ...], free: Collection[str]) -> dict[str, Any]:
    return {name: getattr(student, name) for name in names if is_free(free, name)}


def _differing(one: object, other: object, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if getattr(one, name) != getattr(other, name)]


def _racer(teacher: Racer, student: Racer, free: Collection[str]) -> Racer:
    """Only gdviz's own rules can be chosen, so that a submission loads no library and runs nobody's code."""
    racer = teacher.but(**_taken(student, _OF_RACER, free))
    is_same_rule = student.optimizer == teacher.optimizer
    if "optimizer" in free:
        if is_same_rule or is_built_in(student.optimizer):
            racer = racer.but(optimizer=student.optimizer, settings=student.settings)
    else:
        names = optimizer_class(teacher.optimizer).settings().keys() & free
        settings = {key: value for key, value in teacher.settings.items() if key not in names or not is_same_rule}
        racer = racer.but(settings=settings | {key: value for key, value in student.settings.items() if key in names})
    if racer.lr is None and (teacher.lr is not None or racer.optimizer != teacher.optimizer):
        # Left open, it would be found by trial, which is the student's task.
        return racer.but(lr=optimizer_class(racer.optimizer).default_lr or teacher.lr)
    return racer


def _problem(teacher: Experiment, student: Problem, free: Collection[str]) -> Problem:
    problem = teacher.problem
    optimizers = [] if "optimizer" in free else [racer.optimizer for racer in teacher.racers]
    names = [name for name in free_constants(problem, optimizers) if name in free]
    constants = {name: student.constants[name] for name in names if name in student.constants}
    if problem.entry and problem.subject == student.subject:  # A file leaves out those that have their default.
        problem = problem.but(constants={key: value for key, value in problem.constants.items() if key not in names})
    problem = problem.but(constants=problem.constants | constants, **_taken(student, ("l1",), free))
    if problem.fit and student.fit:
        return _fit(problem.fit, student.fit, free)
    return problem


def _fit(teacher: FitProblem, student: FitProblem, free: Collection[str]) -> FitProblem:
    fit = teacher.but(**_taken(student, _OF_FIT, free))
    if fit.target in fit.features:
        fit = fit.but(features=teacher.features)
    if student.model != teacher.model and _may_choose(teacher, student.model, free):
        fit = fit.but(model=student.model, task=None)
        if fit.classifies != teacher.classifies:
            fit = fit.but(task="classify" if teacher.classifies else "regress")
        if student.model.names_columns:
            fit = fit.but(features=student.features)
    if (fit.model, fit.features) != (teacher.model, teacher.features):
        return fit.but(truth=None)
    return fit


def _may_choose(teacher: FitProblem, model: ModelSpec, free: Collection[str]) -> bool:
    """The task stays, and so the loss. A formula can take the place only of a formula."""
    given = teacher.model
    if model.predicts not in ("either", "classes" if teacher.classifies else "amounts"):
        return False
    if model.names_columns or given.names_columns:
        return "model" in free and model.names_columns and given.names_columns
    if "degree" in free and not (model.has_layers or given.has_layers):
        return True
    if "width" in free and model.has_layers and given.has_layers and _depth(model) == _depth(given):
        return True
    return "model" in free


def _depth(network: ModelSpec) -> int:
    return len(re.split("[,，x×]", network.detail))


def _start(teacher: Experiment, student: Experiment, problem: Problem, free: Collection[str]) -> _Start:
    """Each model has a start of its own, which None stands for."""
    if "start" in free and student.start is not None:
        return student.start
    old, new = teacher.problem.fit, problem.fit
    may_reshape = any(name in free for name in (*_RESHAPING, "degree", "width"))
    if old and new and may_reshape and (student.start is None or _differing(old, new, _RESHAPING)):
        return None
    return teacher.start


def _racer_changes(allowed: Racer, student: Racer, rate: float | None) -> list[str]:
    if allowed.optimizer != student.optimizer:
        return ["optimizer"]
    names = _differing(allowed, student.but(lr=allowed.lr), _OF_RACER)
    if student.lr not in (None, rate):
        names.append("lr")
    defaults = {name: each.default for name, each in optimizer_class(allowed.optimizer).settings().items()}
    ours, theirs = defaults | allowed.settings, defaults | student.settings
    return names + [name for name in defaults if ours[name] != theirs[name]]


def _problem_changes(allowed: Problem, student: Problem) -> list[str]:
    ours, theirs = allowed.fit, student.fit
    if ours and theirs:
        is_same = _is_same_data(ours, theirs)
    else:
        is_same = allowed.subject == student.subject
    if not is_same or allowed.constraint_texts != student.constraint_texts:
        return ["problem"]
    values, their_values = allowed.constant_values, student.constant_values
    if values.keys() != their_values.keys():
        return ["problem"]
    names = [name for name in values if values[name] != their_values[name]] + _differing(allowed, student, ("l1",))
    if ours and theirs:
        if not theirs.target:  # A typed file may leave its columns to the defaults.
            return names
        names += _differing(ours, theirs, ("model", *_OF_FIT))
        if "model" not in names and ours.classifies != theirs.but(data=ours.data).classifies:
            return ["problem"]
    return names


def _is_same_data(allowed: FitProblem, student: FitProblem) -> bool:
    if student.target not in ("", allowed.target) or _differing(allowed, student, ("loss", "validation")):
        return False
    return _agree(allowed.data, student.data) and _agree(allowed.validation_data, student.validation_data)


def _agree(one: Table | None, other: Table | None) -> bool:
    """In the columns that both have."""
    if one is None or other is None or one is other:
        return one is other
    pairs = [(column, other.column(column.name)) for column in one.columns if column.name in other.names]
    return bool(pairs) and all(
        ours.labels == theirs.labels and np.array_equal(ours.values, theirs.values, equal_nan=True)
        for ours, theirs in pairs
    )
