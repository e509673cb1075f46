"""The set-up options that a command or a call was given, and the experiment that they describe."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError, unknown
from gdviz.core.files import user_path
from gdviz.core.i18n import _
from gdviz.core.settings import Setting, checked, number, split_spec
from gdviz.experiment.annotations.reading import with_annotations
from gdviz.experiment.changes import with_columns, with_model, with_problem, with_suitable_racer, with_validation_table
from gdviz.experiment.experiment import Document, Experiment, Racer
from gdviz.experiment.files import storage
from gdviz.experiment.plugins import check_distinct, racer_of
from gdviz.experiment.setup import OPTIONS, Part
from gdviz.optimizers import optimizer_class
from gdviz.problems.catalogue import function_named
from gdviz.problems.constants import constants_from
from gdviz.problems.functions import PythonFunction
from gdviz.problems.kinds import VALIDATION, CatalogueProblem, FitProblem, FormulaProblem, Problem, PythonProblem
from gdviz.problems.models.specs import model_from
from gdviz.tables import Reading, Table, find_column


@dataclass(frozen=True, init=False)
class Options:
    """Each name of `Setup` is a keyword and an attribute, None if not given. Numbers and lists may be text, as typed.

    Attributes:
        path: an experiment file or a table.
        base: in Python, an experiment to start from, as one starts from a file.
        plugins: the files that the command has loaded optimizers from, to be repeated in `arguments`.
        given: the options that have a value, in the order of `Setup`. Keywords override it.
    """

    path: str | PathLike[str] | None
    base: Experiment | None
    plugins: Sequence[str] | None = field(compare=False)
    given: Mapping[str, Any]

    def __init__(
        self,
        path: str | PathLike[str] | None = None,
        base: Experiment | None = None,
        plugins: Sequence[str] | None = None,
        given: Mapping[str, Any] | None = None,
        **setup: Any,
    ) -> None:
        vars(self).update(path=path, base=base, plugins=plugins, given=_in_order({**(given or {}), **setup}))

    def __getattr__(self, name: str) -> Any:
        if name not in OPTIONS:
            raise AttributeError(name)
        return self.given.get(name)

    def but(self, **changes: Any) -> "Options":
        return replace(self, **changes)

    def experiment(self) -> Experiment:
        document, index = self.document()
        return document.scenes[index]

    def document(self) -> tuple[Document, int]:
        """The whole file or lesson, and the index of the scene that the options picked and changed."""
        check_distinct(self.optimizers or ())
        asked = [racer_of(spec) for spec in self.optimizers or ()]  # First, since a file may name one of these.
        document = self._source()
        index = 0
        if self.scene is not None:
            index = int(Setting("scene", 1, low=1, high=len(document.scenes), whole=True).check(self.scene)) - 1
        scene = document.scenes[index]
        racers = self._racers(scene.racers, asked)
        changes = self._fields_of("experiment")
        problem = scene.problem.but(**self._fields_of("problem"))
        if self.set:
            problem = problem.but(constants=problem.constants | constants_from(map(str, self.set)))
        problem = self._problem(problem, racers)
        if problem != scene.problem:
            scene = with_problem(scene, problem)
        scene = scene.but(racers=racers, **changes)
        view = self._fields_of("view")
        if view:  # A copy of the default view would be saved as an empty table.
            scene = scene.with_theory(**view)
        if self.annotations:
            scene = with_annotations(scene, self._read("annotations"))
        scene.check()
        if problem.constraint_texts and not self.optimizers and document.scenes[index].racers == (Racer(),):
            scene = with_suitable_racer(scene)
        return document.with_scene(index, scene), index

    def arguments(self) -> list[str]:
        """The same as words for a command."""
        words = []
        if self.path is not None:
            words.append(str(self.path))
        for name, value in self.given.items():
            words += OPTIONS[name].words(value)
        for file in self.plugins or ():
            words += ["--plugin", str(file)]
        return words

    @property
    def stored(self) -> Path | None:
        """The experiment file, if the problem comes from one."""
        if self.path is not None and Path(self.path).suffix.lower() == ".toml":
            return user_path(self.path)
        return None

    def _read(self, name: str) -> Any:
        return OPTIONS[name].read(self.given[name], name)

    def _fields_of(self, part: Part) -> dict[str, Any]:
        """The checked values of the given options that set a field of `part`."""
        return {name: self._read(name) for name in self.given if OPTIONS[name].sets == part}

    def _source(self) -> Document:
        sources = self.path, self.base, self.lesson, self.function, self.formula, self.data
        if sum(each is not None for each in sources) != 1:
            raise InputError(_("Give exactly one problem: a file, --lesson, --function, --formula or --data."))
        if (self.gradient or self.parameters is not None) and not callable(self.function):
            raise InputError(_("gradient and parameters go with your own Python function."), "gradient")
        if self.base:
            return Document((self.base,))
        if self.stored:
            return storage.load(self.stored)
        if self.lesson is not None:
            return storage.lesson(self.lesson)
        return Document((Experiment(problem=self._new_problem()),))

    def _new_problem(self) -> Problem:
        if self.formula is not None:
            return FormulaProblem(self.formula or " ")
        if callable(self.function):
            return PythonProblem(PythonFunction(self.function, self.gradient, self._parameter_names()))
        if self.function is not None:
            name, constants = split_spec(self.function)
            return CatalogueProblem(name, constants=checked(function_named(name).settings(), constants))
        return FitProblem(self._table(self.given.get("data", self.path)))

    def _parameter_names(self) -> tuple[str, ...]:
        """Those of the user's own function: one for each number of the start."""
        if self.start is None:
            raise InputError(_("Your own function needs a start."), "start")
        count = len(self._read("start"))
        names = self.parameters or _default_names(count)
        if len(names) != count:
            message = _("The start has {count} numbers, but {given} parameters are named.")
            raise InputError(message.format(count=count, given=len(names)), "parameters")
        return tuple(names)

    def _table(self, data: Any, name: str = "data") -> Table:
        if isinstance(data, Table):
            return data
        if isinstance(data, str | PathLike):
            from gdviz.tables import read_table

            return read_table(Path(data), Reading(**self._fields_of("reading")))
        return Table.of(name, data)

    def _racers(self, stored: tuple[Racer, ...], asked: list[Racer]) -> tuple[Racer, ...]:
        """A racer's own keys beat the options, which beat what a file says."""
        shared = self._fields_of("racer")
        for name in self.given.keys() & {"max_steps", "batch_size"}:
            shared[name] = None  # The experiment's then holds for all.
        if not self.optimizers:
            return tuple(racer.but(**_applying(shared, racer, stored)) for racer in stored)
        return tuple(
            Racer(**_applying(_inherited(stored, racer.optimizer) | shared, racer, asked) | _stated(racer))
            for racer in asked
        )

    def _problem(self, stored: Problem, racers: tuple[Racer, ...]) -> Problem:
        problem = stored.fit
        if problem is None:
            self._refuse_data_options()
            return stored
        is_new = not problem.target
        if self.model:
            problem = with_model(problem, model_from(self.model))
        problem = problem.but(loss=self.loss or problem.loss, **self._fields_of("fit"))
        for name in "activation", "init":
            if name in self.given and not problem.model.has_layers:
                raise InputError(_("--{option} needs a network, such as --model mlp:8.").format(option=name), name)
        if self.task is not None:
            problem = problem.but(task=self._read("task"))
        elif (
            self.target is not None
            and problem.target
            and find_column(problem.data, str(self.target), "target") != problem.target
        ):
            problem = problem.but(task=None)
        if self.scale is not None:
            problem = problem.with_scale(self.scale)
        elif is_new and any(racer.lr is not None for racer in racers):
            problem = problem.but(scale="none")  # A rate that the user gives is meant for the data as they are.
        problem = self._with_columns(problem)
        if self.validation is not None:
            return self._with_validation(problem)
        return problem

    def _with_validation(self, problem: FitProblem) -> FitProblem:
        """Text is a share if it is a number, and no file has that name."""
        given = self.validation
        if isinstance(given, str) and not os.path.exists(user_path(given)):  # noqa: PTH110 (Path's can raise)
            with suppress(InputError):
                given = number(given.removesuffix("%"), "validation") / (100 if given.endswith("%") else 1)
        if isinstance(given, Real):
            return problem.but(validation=VALIDATION.check(float(given)), validation_data=None)
        return with_validation_table(problem, self._table(given, "validation"))

    def _refuse_data_options(self) -> None:
        given = {name: value for name, value in self.given.items() if OPTIONS[name].needs_data}
        if given and given != {"scale": "none"}:
            raise InputError(_("--{option} needs data.").format(option=next(iter(given)).replace("_", "-")))

    def _with_columns(self, problem: FitProblem) -> FitProblem:
        target = problem.target or None
        if self.target is not None:
            target = str(self.target)
        if self.features is not None:
            return with_columns(problem, target, _column_names(self.features))
        if target == problem.target:
            return with_columns(problem, target, problem.features)
        return with_columns(problem, target, None)


def _in_order(setup: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are None. One value of an option that repeats becomes a list."""
    for name in setup:
        if name not in OPTIONS:
            raise unknown(_("option"), name, OPTIONS, name)
    given = {name: setup[name] for name in OPTIONS if setup.get(name) is not None}
    for name, value in given.items():
        if name == "optimizers":
            given[name] = _optimizers(value)
        elif OPTIONS[name].repeats and isinstance(value, Mapping):
            given[name] = [f"{key}={each}" for key, each in value.items()]
        elif OPTIONS[name].repeats and (isinstance(value, str) or not isinstance(value, Iterable)):
            given[name] = [value]
    return given


def _optimizers(given: Any) -> list[Any]:
    """An Optax transformation is a named tuple, and one optimizer. What is of the wrong type is refused later."""
    is_one = isinstance(given, str | bytes | Mapping) or hasattr(given, "_fields") or getattr(given, "shape", 1) == ()
    if is_one or not isinstance(given, Iterable):
        return [given]
    return list(given)


def _default_names(count: int) -> list[str]:
    if count <= 2:
        return ["x", "y"][:count]
    return [f"x{index + 1}" for index in range(count)]


def _column_names(given: str | Sequence[str | int]) -> list[str]:
    if isinstance(given, str):
        given = given.replace("，", ",").split(",")
    return [str(name).strip() for name in given if str(name).strip()]


def _applying(shared: dict[str, Any], racer: Racer, racers: Sequence[Racer]) -> dict[str, Any]:
    """A shared rate and schedule are meant for the racers that have a rate. If none has, they stay, to be refused."""
    rated = [each for each in racers if optimizer_class(each.optimizer).traits.has_rate]
    if racer in rated or not rated:
        return shared
    return {name: value for name, value in shared.items() if name not in ("lr", "schedule")}


def _inherited(stored: tuple[Racer, ...], optimizer: str) -> dict[str, Any]:
    """What a new racer takes from those of a file: all that they agree on, and the rate of the one with its rule."""
    names = [name for name, option in OPTIONS.items() if option.sets == "racer" and name != "lr"]
    values = {name: getattr(stored[0], name) for name in names if len({getattr(each, name) for each in stored}) == 1}
    alike = [racer for racer in stored if racer.optimizer == optimizer]
    if len(alike) == 1:
        values["lr"] = alike[0].lr
    return values


def _stated(racer: Racer) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    default = Racer()
    return {key: getattr(racer, key) for key in racer.__struct_fields__ if getattr(racer, key) != getattr(default, key)}
