"""Changing the problem of an experiment, so that the rest still suits it."""

from collections.abc import Sequence
from typing import Any

from gdviz.problems.catalogue import function_named
from gdviz.problems.fitting import model_kind, typed_model
from gdviz.study.experiment import (
    Experiment,
    Problem,
    Racer,
)
from gdviz.tables import choose_columns


def with_columns(problem: Problem, target: str | None, features: Sequence[str] | None) -> Problem:
    """With the columns' exact names written in. None picks the default."""
    assert problem.data is not None
    kind = model_kind(problem.model)[0]
    if kind == "formula":
        target = choose_columns(problem.data, target, ())[0]
        return problem.but(
            target=target, features=typed_model(problem.model, problem.data, target).columns, scale="none"
        )
    target, features = choose_columns(problem.data, target, features, kind in ("logistic", "mlp"), kind == "logistic")
    return problem.but(target=target, features=features)


def with_problem(experiment: Experiment, problem: Problem) -> Experiment:
    """With a changed problem, less what only suited the old one's parameters or coordinates."""
    old, unzoomed = experiment.problem, {"range": None, "sweep_range": None}
    if (problem.model, problem.target, problem.features) != (old.model, old.target, old.features):
        return experiment.but(problem=problem.but(truth=None), start=None, paths=()).with_view(axes=None, **unzoomed)
    return experiment.but(problem=problem).with_view(**(unzoomed if problem.scale != old.scale else {}))


def catalogue_race(name: str) -> Experiment:
    """A function of the catalogue, with the race that it comes with."""
    function = function_named(name)
    racers = tuple(map(Racer.parse, function.race))
    return Experiment(problem=Problem(function=name), racers=racers, max_steps=function.max_steps)


def subject(experiment: Experiment) -> tuple[Any, ...]:
    """What makes a problem a new one, rather than the same one adjusted."""
    problem = experiment.problem
    table = problem.data and problem.data.name
    return problem.formula, problem.function, problem.python, table, problem.model, problem.target, problem.features
