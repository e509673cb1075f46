"""What an experiment file holds for a document, as nested dicts and lists."""

import base64
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from gdviz.core.work import tick
from gdviz.experiment.experiment import Document, Experiment
from gdviz.experiment.files.stored_problem import StoredProblem
from gdviz.problems.kinds import FitProblem, Problem
from gdviz.tables import Column, Table

VERSION = 1
MOST_LISTED_ROWS = 5000


class Inherited(dict[str, Any]):
    """A problem or table that a scene shares with the one before, and so need not write out."""


def tables_of(document: Document) -> list[Table]:
    """Those for training, and those for validation."""
    tables = (table for fit in _fits(document) for table in (fit.data, fit.validation_data))
    return list(dict.fromkeys(table for table in tables if table is not None))


def _fits(document: Document) -> list[FitProblem]:
    return [scene.problem.fit for scene in document.scenes if scene.problem.fit]


def without_unused_columns(document: Document, before: Document | None) -> Document:
    """Columns that no scene uses may not be meant for passing on. They stay only if the file `before` had them."""
    trimmed: dict[Table | None, Table | None] = {None: None}
    for table in tables_of(document):
        users = [fit for fit in _fits(document) if table in (fit.data, fit.validation_data)]
        kept = {name for problem in users for name in (problem.target, *problem.features)}
        if any(scene.problem.fit in users and _frees_columns(scene) for scene in document.scenes):
            kept = set(table.names)
        if before:
            kept |= {name for old in tables_of(before) if old.name == table.name for name in old.names}
        trimmed[table] = replace(
            table,
            columns=tuple(column for column in table.columns if column.name in kept),
            titles={name: title for name, title in table.titles.items() if name in kept or name not in table.names},
        )
    return with_tables(document, trimmed.get)


def _frees_columns(scene: Experiment) -> bool:
    """Whether its goal lets a student fit other columns."""
    fit = scene.problem.fit
    if not (fit and scene.goal):
        return False
    return ("model" if fit.model.names_columns else "features") in scene.goal.free


def with_tables(document: Document, instead: Callable[[Table | None], Table | None]) -> Document:
    """With each table exchanged for what `instead` gives."""
    scenes = []
    for scene in document.scenes:
        fit = scene.problem.fit
        if fit:
            scenes.append(scene.with_problem(data=instead(fit.data), validation_data=instead(fit.validation_data)))
        else:
            scenes.append(scene)
    return document.but(scenes=tuple(scenes))


def contents(document: Document) -> dict[str, Any]:
    """Defaults are left out. What is `Inherited` is in, and a `Column` stands for its cells: see `written`."""
    problems = [None, *(scene.problem for scene in document.scenes)]
    first, *rest = map(_scene, document.scenes, problems)
    about = msgspec.to_builtins(document.about)
    whole: dict[str, Any] = {"version": VERSION}
    if about:
        whole["lesson"] = about
    whole |= first
    if rest:
        whole["scenes"] = rest
    return whole


def written(value: Any) -> Any:
    """A part of `contents` as a new file has it."""
    if isinstance(value, Column):
        return _cells(value)
    if isinstance(value, dict):
        return {key: written(each) for key, each in value.items() if not isinstance(each, Inherited)}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return [written(each) for each in value]
    return value


def _scene(scene: Experiment, before: Problem | None) -> dict[str, Any]:
    problem = scene.problem
    raw: dict[str, Any] = msgspec.to_builtins(scene.but(problem=StoredProblem.of(problem)))
    if "racers" in raw:
        raw["racers"] = [{"optimizer": "gd"} | racer for racer in raw["racers"]]
    if problem.fit:
        raw["problem"] |= _tables(problem.fit, before.fit if before else None)
    if problem == before:
        raw["problem"] = Inherited(raw["problem"])
    return raw


def _tables(fit: FitProblem, before: FitProblem | None) -> dict[str, Any]:
    """A scene that inherits its table inherits the validation table with it, unless it says otherwise."""
    tables: dict[str, Any] = {"data": _table(fit.data)}
    if fit.validation_data is not None:
        tables["validation_data"] = _table(fit.validation_data)
    if before is None or before.data is not fit.data:
        return tables
    tables["data"] = Inherited(tables["data"])
    if before.validation_data is not None:
        if fit.validation_data is before.validation_data:
            tables["validation_data"] = Inherited(tables["validation_data"])
        elif not fit.validates:
            tables["validation_data"] = False
    return tables


def _table(table: Table) -> dict[str, Any]:
    data = {"name": table.name, "columns": {column.name: column for column in table.columns}}
    if table.titles:
        data["titles"] = dict(table.titles)
    return data


def _cells(column: Column) -> Any:
    tick()
    if len(column.values) <= MOST_LISTED_ROWS or column.strays:
        return column.cells()
    packed = base64.b64encode(column.values.astype("<f8").tobytes())
    if column.labels:
        return {"labels": column.labels, "float64": packed}
    return {"float64": packed}
