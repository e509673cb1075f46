"""Changing the problem of an experiment, so that the rest still suits it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.experiment.experiment import Experiment, Racer
from gdviz.formula import heading_column, parse
from gdviz.problems.catalogue import function_named
from gdviz.problems.kinds import CatalogueProblem, FitProblem, Problem
from gdviz.problems.models.specs import ModelSpec, model_from
from gdviz.tables import (
    ColumnChoice,
    Table,
    check_columns,
    choose_columns,
    class_count,
    find_column,
    is_two_valued,
    named_like,
    names_classes,
    numbers_classes,
)

_IN_USER_UNITS = "fit", "loss", "gap", "parameters"
"""The plots whose axes mean the same however the features are scaled."""


def with_columns(problem: FitProblem, target: str | None, features: Sequence[str] | None) -> FitProblem:
    """With the columns' exact names written in. None picks the default, and the table then remembers why.

    Raises `UnclearTarget` where the user must be asked.
    """
    table = problem.data
    if problem.model.names_columns:
        choice = _formula_columns(problem, target)
    else:
        choice = choose_columns(table, target, features, problem.predicts)
    if (choice.target, choice.features) != (problem.target, problem.features):  # A saved file may fit only a mean.
        check_columns(table, choice.target, choice.features)
    if choice.remarks:
        table = replace(table, choice=choice)
    chosen = problem.but(data=table, target=choice.target, features=choice.features)
    return chosen if problem.task or choice.target == problem.target else _with_guessed_task(chosen)


def _with_guessed_task(problem: FitProblem) -> FitProblem:
    """A network takes a few whole numbers under a name such as `label` as classes. That is written in, to last."""
    if problem.model.predicts == "either" and problem.target and numbers_classes(problem.data.column(problem.target)):
        return problem.but(task="classify")
    return problem


def _formula_columns(problem: FitProblem, target: str | None) -> ColumnChoice:
    """The heading names the target, and the columns that the formula uses are the features."""
    table, model = problem.data, problem.model
    heading = heading_column(model.text, table.names)
    if target is not None:
        target = find_column(table, target, "target")
        if heading and target not in (heading, problem.target):
            message = _("The model predicts “{heading}”, but the target is “{target}”. Change one of them.")
            raise InputError(message.format(heading=heading, target=target), "target")
    target = target or heading
    if target is not None:
        return ColumnChoice(target, problem.but(target=target).columns_used)
    used = parse(model.text, table.names, problem.constants).columns
    if len(used) >= len(table.names):  # No column would be left for the target.
        used = ()
    choice = choose_columns(table, None, used)
    return replace(choice, features=problem.but(target=choice.target).columns_used)


def with_model(problem: FitProblem, model: ModelSpec) -> FitProblem:
    """With another model. If its heading names a column, that becomes the target."""
    if problem.target and model.names_columns:
        problem = problem.but(target=heading_column(model.text, problem.data.names) or problem.target)
    formula = model.names_columns or problem.model.names_columns
    if formula and model != problem.model and problem.scale == "standard":  # It leaves a formula model unscaled.
        problem = problem.but(scale="auto")
    if model.names_columns:  # It has no scaled weights.
        problem = problem.but(penalize="raw")
    if model.kind == problem.model.kind:
        return problem.but(model=model)
    if (
        model.predicts == "either"
        and problem.target
        and problem.classifies
        and not is_two_valued(problem.data.column(problem.target))
    ):
        return problem.but(model=model, task="classify")  # What were classes stay classes.
    return _with_guessed_task(problem.but(model=model, task=None))


def with_validation_table(problem: FitProblem, table: Table) -> FitProblem:
    """Scored on a second table, in place of any share of its own rows. Its columns must have been chosen."""
    named = named_like(table, problem.data, problem.target, problem.features)
    return problem.but(validation=None, validation_data=named)


def needs_another_target(problem: FitProblem, model: ModelSpec) -> bool:
    """Whether a change to this model calls for a new guess: the target is an amount, and classes may be meant.

    A network can fit an amount, so it looks again only if the target was itself a guess.
    """
    table = problem.data
    if model.kind == problem.model.kind or class_count(table.column(problem.target)):
        return False
    guessed = table.choice is not None and table.choice.guessed and table.choice.target == problem.target
    return model.predicts == "classes" or (model.predicts == "either" and guessed)


def with_suitable_model(table: Table, target: str | None, features: Sequence[str] | None) -> FitProblem:
    """A first fit of a table: logistic where the target holds classes, and else linear."""
    choice = _first_choice(table, target, features)
    goal = table.column(choice.target)
    model = model_from("logistic" if goal.labels or is_two_valued(goal) or numbers_classes(goal) else "linear")
    return FitProblem(replace(table, choice=choice), model, choice.target, choice.features)


def _first_choice(table: Table, target: str | None, features: Sequence[str] | None) -> ColumnChoice:
    """With no model yet, classes are the target where they clearly are one. Else an amount is."""
    with suppress(InputError):
        choice = choose_columns(table, target, features, "either")
        target_column = table.column(choice.target)
        if choice.target == table.names[-1] or is_two_valued(target_column) or names_classes(target_column):
            return choice
    return choose_columns(table, target, features, "amounts")


def with_problem(experiment: Experiment, problem: Problem) -> Experiment:
    """With a changed problem, less what only suited the old one's parameters or coordinates."""
    old, new = experiment.problem.fit, problem.fit
    if old is None or new is None:
        return experiment.but(problem=problem)
    if old.validates and not new.validates:
        experiment = experiment.but(early_stop=None)
    if experiment.view.plot == "layers" and not new.model.has_layers:
        experiment = experiment.with_view(plot="loss")
    unzoomed = {"range": None, "sweep_range": None}
    # A typed file may leave its columns to the defaults. Writing them in changes nothing.
    before = old.model, old.target or new.target, old.features or new.features
    if (new.model, new.target, new.features) != before or (old.target and new.classifies != old.classifies):
        same_axes = (new.target, new.features) == before[1:] and (not old.target or new.classifies == old.classifies)
        experiment = _annotated_only_on(experiment, ["fit"] * same_axes)
        return experiment.but(problem=new.but(truth=None), start=None, paths=()).with_view(axes=None, **unzoomed)
    if new.scale != old.scale:
        experiment = _annotated_only_on(experiment, _IN_USER_UNITS)
    view_changes = unzoomed if new.scale != old.scale else {}
    if (new.activation, new.init) != (old.activation, old.init):
        return experiment.but(problem=new, start=None).with_view(**unzoomed)
    return experiment.but(problem=new).with_view(**view_changes)


def _annotated_only_on(experiment: Experiment, plots: Sequence[str]) -> Experiment:
    return experiment.with_view(annotations=tuple(each for each in experiment.view.annotations if each.on in plots))


def with_suitable_racer(experiment: Experiment) -> Experiment:
    """Plain descent gives way to the augmented Lagrangian, if the set has no projection. It builds the objective."""
    constraints = experiment.problem.objective(experiment.seed).constraints
    if constraints and not constraints.region:
        return experiment.with_racer(0, optimizer="lagrangian")
    return experiment


def catalogue_race(name: str) -> Experiment:
    """A function of the catalogue, with the race that it comes with."""
    function = function_named(name)
    racers = tuple(map(Racer.parse, function.race))
    return Experiment(problem=CatalogueProblem(name), racers=racers, max_steps=function.max_steps)
