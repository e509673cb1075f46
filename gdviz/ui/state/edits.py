"""What the user's gestures do to the experiment."""

from collections.abc import Mapping
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject

from gdviz.analysis.landscape import Box, including
from gdviz.analysis.mapping import with_cell
from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import listed
from gdviz.experiment.adjusting import carried_over, without_inapplicable
from gdviz.experiment.changes import (
    catalogue_race,
    needs_another_target,
    with_columns,
    with_model,
    with_problem,
    with_validation_table,
)
from gdviz.experiment.default_start import usable
from gdviz.experiment.experiment import Camera, Document, Experiment, Racer
from gdviz.experiment.race import Race
from gdviz.homework.wording import refusal
from gdviz.problems.catalogue import functions
from gdviz.problems.kinds import FormulaProblem, Problem
from gdviz.problems.models.specs import model_from
from gdviz.problems.objective import Objective
from gdviz.scene.scene import Scene
from gdviz.scene.units import from_units
from gdviz.tables import Table, read_table
from gdviz.ui.boundary import move_boundary
from gdviz.ui.state.controller import Controller
from gdviz.ui.state.history import Place
from gdviz.ui.state.jobs import objective_only
from gdviz.ui.state.listener import Report
from gdviz.views.intents import Intents

FIRST_FORMULA = FormulaProblem("x^2 + 3y^2")

_SAME_FORMULA = 0.7
"""A formula whose text is at least this much like the last is taken for an adjustment of it."""

_COMPARED_LETTERS = 500
"""Comparing takes quadratic time, so only the beginnings of two formulas are compared."""


class Edits(QObject):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.controller = controller
        self.intents = intents = Intents(self)
        self._typed_rates: set[float] = set()
        self._drawn: object = None
        controller.drawn.connect(self._follow)
        intents.start_moved.connect(self.move_start)
        intents.boundary_moved.connect(partial(move_boundary, controller))
        intents.range_moved.connect(self.move_range)
        intents.camera_moved.connect(self.move_camera)
        intents.point_moved.connect(self.move_point)
        intents.jumped.connect(self.jump)
        intents.replayed.connect(self.replay)

    def _follow(self, scene: Scene) -> None:
        self._drawn = scene.race.experiment.problem.subject

    def _outdated(self, dragging: bool = False) -> bool:
        """Whether the views still show an earlier problem, so that a gesture in them means nothing for this one."""
        outdated = self._drawn != self.controller.experiment.problem.subject
        if outdated and not dragging:
            self.controller.let_go()
        return outdated

    @property
    def _in_built_in_lesson(self) -> bool:
        return bool(self.controller.history.now.document.about.order)

    def set_rate(self, rate: float | None, dragging: bool, report: Report) -> None:
        controller = self.controller
        if rate is None and controller.experiment.goal and controller.allows("lr"):
            controller.answer(report, InputError(_("The goal asks you to choose the learning rate yourself.")))
            return
        if rate is not None and not dragging:
            self._typed_rates.add(rate)
        controller.edit(controller.experiment.with_racer(controller.chosen, lr=rate), dragging, report=report)

    def replace_problem(self, experiment: Experiment, gesture: str = "", report: Report | None = None) -> None:
        """Another problem altogether. It leaves a built-in lesson. In the user's own, the page keeps its words."""
        controller, now = self.controller, self.controller.history.now
        if now.experiment.goal:
            controller.answer(report, InputError(refusal(now.experiment.goal, ["problem"])))
            return
        leaves = self._in_built_in_lesson and experiment.words != now.experiment.words
        if leaves:
            place = Place(Document((experiment,)))
        else:
            place = now.holding(experiment.but(**now.experiment.words))
        controller.go(controller.history.edited(place, gesture), report)

    def with_free_rates(self, experiment: Experiment) -> Experiment:
        """Rates that came with one problem would not suit another, so only those that the user set are kept."""
        free = (racer if racer.lr in self._typed_rates else racer.but(lr=None) for racer in experiment.racers)
        return experiment.but(racers=tuple(free))

    def held_still(self) -> Experiment:
        """With the rates, the start and the range written in, so that a change of the problem moves nothing else."""
        controller, landscape = self.controller, self.controller.landscape
        experiment = controller.pinned.but(start=controller.experiment.start or controller.pinned.start)
        if controller.settled and landscape and landscape.plane.parameters and experiment.view.range is None:
            return experiment.with_view(range=landscape.box)
        return experiment

    def fresh(self, problem: Problem) -> Experiment:
        """The same racers on a new problem."""
        old = self.controller.experiment
        racers = self.with_free_rates(old).racers
        if problem.fit and _is_stock(old):  # A table is first fitted as a plain program would fit it.
            racers = next(((racer.but(color=None),) for racer in racers if racer.optimizer == "gd"), (Racer(),))
        elif self._in_built_in_lesson:  # Its racers may differ in their rates alone.
            plain = {"name": "", "max_steps": None, "batch_size": None, "color": None}
            racers = tuple({racer.optimizer: racer.but(**plain) for racer in racers}.values())
        if not problem.fit:
            racers = tuple(racer.but(batch_size=None) for racer in racers)
        limits = {}
        if not (old.title or old.problem.entry):
            limits = {k: getattr(old, k) for k in ("max_steps", "stop", "tol", "seed")}
        return Experiment(problem=problem, racers=racers, **limits)

    def open_function(self, name: str) -> None:
        """With its own race, unless the user has put one together."""
        race, old = catalogue_race(name), self.controller.experiment
        own = not _is_stock(old) and not self._in_built_in_lesson
        self.replace_problem(race.but(racers=self.fresh(race.problem).racers) if own else race)
        self.controller.playback.seek(0)

    def type_formula(self, text: str, report: Report, defined: dict[str, float] | None = None) -> None:
        """`defined` are new constants. What a half-typed formula has cost comes back, once it applies again."""
        controller, old, origin = self.controller, self.controller.experiment, self.controller.before("formula")
        if text == old.problem.typed:
            controller.workers.edit.cancel()
            report(None)
            return
        plain, shown = self.fresh(FormulaProblem(text, constants=defined or {})), controller.started
        if not origin.problem.fit and {r.optimizer for r in origin.racers} != {r.optimizer for r in old.racers}:
            plain = plain.but(racers=self.with_free_rates(origin).racers)
        last = origin.problem
        if last.typed:  # Constants may have been defined on the way.
            last = last.but(constants=last.constants | old.problem.constants)

        def work_out() -> tuple[Experiment, Race]:
            fresh = plain.but(problem=carried_over(last, plain.problem))
            prepared = objective_only(fresh)
            if old.problem.fit or not old.start:
                return fresh, prepared
            if shown and shown.race.experiment.problem == old.problem:
                before = shown.race.f
            else:
                before = old.problem.objective()
            return _adjusted(old, before, fresh, prepared.f), prepared

        def finish(result: tuple[Experiment, Race]) -> None:
            experiment, controller.prepared = result
            if last.subject_to != old.problem.subject_to or len(origin.racers) != len(old.racers):
                controller.on_news("")  # What it told of may be back.
            self.replace_problem(experiment, "formula", report)
            self._tell_of_dropped(last, experiment.problem)

        controller.workers.edit.call(work_out, finish, partial(controller.answer, report), _("Preparing the problem"))

    def change_model(self, model: str, report: Report) -> None:
        """What no longer suits the new model is chosen again. If the experiment changes meanwhile, it starts over."""
        controller, base = self.controller, self.controller.experiment

        def work_out() -> tuple[Experiment, Race | None]:
            old = base.problem.fit
            if old is None:  # Another problem has been opened.
                return base, None
            spec = model_from(model)
            problem = with_model(old, spec)
            if needs_another_target(old, spec):
                problem = with_columns(problem, None, None)
            else:
                problem = with_columns(problem, problem.target, problem.features or None)
            changed = with_problem(self.with_free_rates(base), without_inapplicable(problem))
            return changed, objective_only(changed)

        def finish(result: tuple[Experiment, Race | None]) -> None:
            if controller.experiment.but(view=base.view) != base:
                self.change_model(model, report)
                return
            experiment, prepared = result
            if experiment.problem != base.problem:
                controller.prepared = prepared
            controller.edit(experiment, report=report)
            self._tell_of_dropped(base.problem, experiment.problem)

        controller.workers.edit.call(work_out, finish, partial(controller.answer, report), _("Preparing the problem"))

    def _tell_of_dropped(self, old: Problem, new: Problem) -> None:
        dropped = [line for line in old.subject_to if line not in new.subject_to]
        if dropped:
            words = _("Removed the constraints that no longer apply: {constraints}.")
            self.controller.on_news(words.format(constraints=listed(dropped, 3)))

    def validate_on(self, path: Path, report: Report) -> None:
        """Read a second table, and score the fit on it."""
        controller = self.controller

        def finish(table: Table) -> None:
            experiment = controller.experiment
            if experiment.problem.fit:
                try:
                    problem = with_validation_table(experiment.problem.fit, table)
                except InputError as error:
                    controller.answer(report, error)
                else:
                    controller.edit(with_problem(experiment, problem), report=report)

        refuse = partial(controller.answer, report)
        controller.workers.edit.call(partial(read_table, path), finish, refuse, _("Reading the table"))

    def set_start(self, start: tuple[float, ...] | None, report: Report | None = None) -> None:
        controller = self.controller
        if start:
            experiment = controller.pinned.but(start=start)
        else:
            experiment = controller.experiment.but(start=None)
        box, landscape = experiment.view.range, controller.landscape
        if box and start and landscape and len(start) == len(landscape.plane.origin):
            point = landscape.plane.project(landscape.f.from_user(np.array(start)))
            if len(box) == 2 * len(point):
                experiment = experiment.with_view(range=including(box, point))
        controller.edit(experiment, report=report)

    def move_start(self, point: Array, dragging: bool) -> None:
        """The rates and the range stay as they are, so that only one thing changes during the drag."""
        controller, landscape = self.controller, self.controller.landscape
        if (
            self._outdated(dragging)
            or not controller.started
            or not landscape
            or len(point) != len(landscape.grid)
            or controller.experiment.problem != controller.started.race.experiment.problem
        ):
            return
        race, plane = controller.started.race, landscape.plane
        digits = 3 - np.floor(np.log10(np.diff(landscape.box)[::2])).astype(int)
        point = np.array([round(float(value), int(count)) for value, count in zip(point, digits, strict=True)])
        if plane.is_slice:
            start = race.start + plane.axes @ (point - plane.project(race.start))
        else:
            start = point
        experiment = controller.pinned.but(start=tuple(race.f.to_user(start).tolist()))
        if plane.parameters and experiment.view.range is None:
            experiment = experiment.with_view(range=landscape.box)
        controller.edit(experiment, dragging)

    def random_start(self) -> None:
        landscape = self.controller.landscape
        if landscape and not self._outdated():
            units = np.random.default_rng().uniform(0.06, 0.94, (len(landscape.grid), 50))
            cells = tuple((units * (len(landscape.grid[0]) - 1)).astype(int))
            self.move_start(from_units(units[:, np.isfinite(landscape.loss[cells]).argmax()], landscape.box), False)

    def move_range(self, box: Box | None, dragging: bool) -> None:
        if not self._outdated(dragging):
            self.controller.edit(self.controller.experiment.with_view(range=box), dragging, "range")

    def reset_view(self) -> None:
        self.controller.edit(self.controller.experiment.with_view(range=None, camera=Camera()))

    def move_camera(self, camera: Camera, _dragging: bool) -> None:
        self.controller.move_camera(camera)

    def move_point(self, row: int | None, cells: Mapping[str, float] | None, dragging: bool) -> None:
        experiment, landscape = self.controller.pinned, self.controller.landscape
        if self._outdated(dragging) or (table := experiment.problem.table) is None or (row or 0) >= len(table):
            return
        if cells is None:
            table = table.without_row(row or 0)
        else:
            table = table.with_row(cells, row)
        if landscape and landscape.plane.parameters and experiment.view.range is None:
            experiment = experiment.with_view(range=landscape.box)
        start = self.controller.experiment.start
        self.controller.edit(experiment.with_table(table).but(start=start), dragging)

    def jump(self, runner: int, step: int) -> None:
        if runner < len(self.controller.experiment.racers):
            self.controller.look(chosen=runner)
        if step != int(self.controller.playback.at):
            self.controller.playback.seek(step)

    def replay(self, cell: Experiment) -> None:
        """Run a cell of an outcome map. The map may be older than the other racers, so only its own is taken."""
        if self._outdated():
            return
        controller, index = self.controller, self.controller.chosen
        same, landscape = cell.problem == controller.experiment.problem, controller.landscape
        experiment = with_cell(controller.pinned if same else controller.experiment, index, cell)
        if same and landscape and landscape.plane.parameters:
            experiment = experiment.with_view(range=landscape.box)
        controller.edit(experiment, report=self._play_cell)

    def _play_cell(self, error: InputError | None) -> None:
        """Only once the cell's race has begun, since a new model pauses the playhead."""
        if error:
            self.controller.answer(None, error)
            return
        self.controller.playback.seek(0)
        self.controller.playback.play()


def _adjusted(old: Experiment, before: Objective, fresh: Experiment, f: Objective) -> Experiment:
    """A formula that is being adjusted keeps its start while that is a good one, and in a lesson all else.

    `before` is the objective of `old`, and `f` that of `fresh`.
    """
    if not (before.understood and before.names == f.names and old.start):
        return fresh
    if len(old.start) != len(f.names) or not usable(f, np.array(old.start)[:, None])[0]:
        return fresh
    texts = before.understood[:_COMPARED_LETTERS], f.understood[:_COMPARED_LETTERS]
    if old.title and SequenceMatcher(None, *texts).ratio() > _SAME_FORMULA:
        return old.but(problem=fresh.problem)
    if old.problem.typed:
        return fresh.but(start=old.start)
    return fresh


def _is_stock(experiment: Experiment) -> bool:
    """Whether the racers are plain gradient descent alone, or those that a function of the catalogue comes with."""

    def rules(racers: tuple[Racer, ...]) -> list[Racer]:
        return [racer.rule.but(lr=None) for racer in racers]

    stock = (catalogue_race(name).racers for name in functions())
    return any(rules(experiment.racers) == rules(racers) for racers in ((Racer(),), *stock))
