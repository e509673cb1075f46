"""What the workers compute for the controller. Nothing here touches Qt."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gdviz.analysis.landscape import Landscape, filled, home, landscapes
from gdviz.analysis.survey import Survey, survey
from gdviz.core.i18n import language
from gdviz.engine.plan import Plan
from gdviz.engine.single import Run
from gdviz.engine.trace import Chunk, Trace
from gdviz.experiment.adjusting import offering_constants
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.race import Race, prepare
from gdviz.experiment.suiting import stand_in, unsuited_rules
from gdviz.optimizers import optimizer_class

_OPENING_SECONDS = 0.05
"""How long a race may run before it first shows. A longer wait would be felt in a drag."""

_DRAGGING_SECONDS = 0.08
"""The same while the problem is dragged, where a frame of half-drawn paths costs more than it shows."""

_SLICE_SECONDS = 0.004
"""How long it runs between two later deliveries: a small part of a frame."""


@dataclass(frozen=True, eq=False)
class Started:
    """A race under way. `traces` has one for each racer, then one for each recorded path."""

    race: Race
    survey: Survey
    runs: list[Run]
    traces: list[Trace]
    landscape: Landscape | None = None
    """A first one, where the problem is new."""
    language: str = field(default_factory=language)
    """Of the words in it."""

    @property
    def _unfinished(self) -> list[Trace]:
        return [trace for trace in self.traces[: len(self.runs)] if trace.status is None]

    @property
    def complete(self) -> bool:
        return not self._unfinished

    @property
    def known_steps(self) -> int:
        """The last step that every racer has reached, or stopped before."""
        if self.complete:
            return max(trace.steps for trace in self.traces)
        return min(trace.steps for trace in self._unfinished)

    @property
    def framed_by_runs(self) -> bool:
        """Whether the landscape's place depends on the runs: a slice's does, and a feasible set's with no goal."""
        return len(self.race.start) > 2 or (self.race.f.constraints is not None and self.survey.goal is None)


Chunks = list[tuple[int, Chunk]]


@dataclass(frozen=True, eq=False)
class Unsuited:
    """Some racers do not suit the problem. `reasons` has every rule that does not, and `prepared` the objective."""

    reasons: dict[str, str]
    prepared: Race


def objective_only(experiment: Experiment) -> Race:
    """A race with no racers, which holds the problem's objective for `prepare` to use again."""
    with offering_constants(experiment.problem):
        f = experiment.problem.objective(experiment.seed)
    return Race(experiment.but(racers=()), f, np.empty(0), (), ())


def changed_problem_job(
    experiment: Experiment,
    before: Started,
    wanted_steps: float,
    prepared: Race | None,
    dragging: bool,
    map_shape: float | None = None,
) -> Iterator[Started | Chunks | Unsuited]:
    """As `race_job`, but only an `Unsuited` if racers do not suit the problem, and another rule would."""
    experiment.check()
    same = prepared and (prepared.experiment.problem, prepared.experiment.seed) == (experiment.problem, experiment.seed)
    if prepared is None or not same:
        prepared = objective_only(experiment)
    if any(optimizer_class(racer.optimizer).of({}).unsuited(prepared.f) for racer in experiment.racers):
        reasons = unsuited_rules(prepared.f)
        if stand_in(reasons):
            yield Unsuited(reasons, prepared)
            return
    yield from race_job(experiment, before, wanted_steps, prepared, dragging, map_shape)


def race_job(
    experiment: Experiment,
    before: Started | None,
    wanted_steps: float,
    prepared: Race | None = None,
    dragging: bool = False,
    map_shape: float | None = None,
) -> Iterator[Started | Chunks]:
    """First a `Started` whose traces reach `wanted_steps` if that is quick, then every later iterate, in chunks.

    Args:
        before: the race on show. What has not changed is taken from it: the objective, and finished traces.
        prepared: where to look for the objective, if `before` has another problem.
        dragging: whether a drag is changing the problem. Its first landscape is then a coarse one.
        map_shape: as in a `Scene`.
    """
    if before and before.race.experiment.problem == experiment.problem:
        prepared = before.race
    race = prepare(experiment, prepared)
    finished: dict[Plan, tuple[Run, Trace]] = {}
    if before:
        finished = {
            run.plan: (run, trace)
            for run, trace in zip(before.runs, before.traces, strict=False)
            if trace.status is not None
        }
    fresh = [race.run(index) for index in range(len(race.plans))]
    pairs = [finished.get(run.plan) or (run, run.new_trace()) for run in fresh]
    runs, traces = [run for run, _trace in pairs], [trace for _run, trace in pairs]
    going = {index: run.chunks() for index, run in enumerate(runs) if run.plan not in finished}
    reached = dict.fromkeys(going, -1)

    def advance(seconds: float, steps: float) -> Chunks:
        """The racer that is furthest behind goes next."""
        chunks: Chunks = []
        deadline = time.perf_counter() + seconds
        while reached:
            index = min(reached, key=reached.__getitem__)
            if reached[index] >= steps or (reached[index] >= 0 and chunks and time.perf_counter() > deadline):
                break
            chunk = next(going[index])
            chunks.append((index, chunk))
            reached[index] = chunk.first + len(chunk.rows) - 1
            if chunk.status is not None:
                del reached[index]
        return chunks

    for index, chunk in advance(_DRAGGING_SECONDS if dragging else _OPENING_SECONDS, wanted_steps):
        traces[index].append(chunk)
    traces += [race.recorded(index) for index in range(len(experiment.paths))]
    if before and before.race.f is race.f:
        same = np.array_equal(race.start, before.race.start) or experiment.view.range is not None
        yield Started(race, before.survey if same else survey(race), runs, traces)
    else:
        started = Started(race, survey(race, deferred=dragging), runs, traces)
        yield Started(race, started.survey, runs, traces, next(landscape_job(started, None, dragging, map_shape)))
    while reached:
        yield advance(_SLICE_SECONDS, np.inf)


def landscape_job(
    started: Started, shown: Landscape | None, hurried: bool = False, map_shape: float | None = None
) -> Iterator[Landscape]:
    """The landscape that the experiment calls for, coarse to fine. Nothing, if `shown` is that already."""
    race, view = started.race, started.race.experiment.view
    plane, box = home(race, started.survey, started.traces)
    same = False
    if shown and shown.f is race.f and shown.kind == view.height and shown.box == box:
        same = np.array_equal(shown.plane.origin, plane.origin) and np.array_equal(shown.plane.axes, plane.axes)
    if not (same and shown and shown.final):
        yield from (filled(each, map_shape) for each in landscapes(race.f, plane, box, view.height, hurried))
        return
    refilled = filled(shown, map_shape)
    if refilled is not shown:
        yield refilled
