"""What the API's functions return: the lower layers' results, which here also show themselves in a notebook."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

from gdviz import checking
from gdviz.analysis import basins, sweep
from gdviz.analysis.tune import Tuning
from gdviz.api.arrays.fits import FitArrays, fit_arrays
from gdviz.api.arrays.landscapes import LandscapeArrays, landscape_arrays
from gdviz.api.arrays.scenes import Scenes
from gdviz.api.arrays.series import SeriesArrays, series_arrays
from gdviz.api.displayed import Displayed
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.patience import within
from gdviz.core.types import check_arguments
from gdviz.diagnosis import results
from gdviz.engine.trace import Trace
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.plots import Against, Plot
from gdviz.experiment.race import Race, prepare
from gdviz.export.notebook.drawing import Subject
from gdviz.export.runs import Finished
from gdviz.export.summaries.blocks import Block, Verdict
from gdviz.export.summaries.checks import described_check
from gdviz.export.summaries.maps import described_basins, described_sweep
from gdviz.export.summaries.runs import described, described_tuning, verdict_of
from gdviz.homework.judging import Judgement, judge_attempt

T = TypeVar("T")

_PATIENCE = 3.0
"""Seconds for a diagnosis that only a display has asked for."""


def displayed_as(kind: type[T], result: Any, **more: Any) -> T:
    """The same fields, as the subclass `kind`."""
    return kind(**{each.name: getattr(result, each.name) for each in fields(result)} | more)


class RunResult(Displayed, results.RunResult):
    def fit(self, *, step: int | None = None, size: int = 200) -> FitArrays:
        """The data, and the model's curve or field over them.

        Args:
            step: whose parameters are used. By default the last.
            size: the grid's points along each side.
        """
        check_arguments(RunResult.fit, step=step, size=size)
        return fit_arrays(*self._model_at(step), size)

    def _alone(self) -> results.Result:
        """The race with no other racer. It keeps its name and its colour."""
        race, index, trace = self._run
        experiment = race.experiment
        racer = experiment.racers[index].but(name=self.name, color=experiment.colors()[index], hidden=False)
        alone = replace(race, experiment=experiment.but(racers=(racer,)), plans=(race.plans[index],))
        return results.Result(race.f.names, race.given_start, [self], alone, [trace])

    def _blocks(self) -> Iterator[Block]:
        yield from described(self._alone())
        yield _verdict(self)

    def _subject(self) -> Subject:
        alone = self._alone()
        return _subject_of(alone.race, alone.traces)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Displayed, results.Result):
    """A race that has been run: the names of the `parameters`, the `start`, and one of `runs` for each racer."""

    assigned: Experiment | None = field(default=None, kw_only=True)
    """The scene with a goal that it was made from, as its file has it."""

    @property
    def goal(self) -> Judgement | None:
        """Whether the scene's goal is `met`, and `why`. None without a goal."""
        return judge_attempt(self.assigned, self.race, self.traces) if self.assigned else None

    def to_json(self) -> dict[str, Any]:
        goal = self.goal
        return super().to_json() | {"goal": None if goal is None else vars(goal)}

    @classmethod
    def of(cls, result: results.Result, **more: Any) -> Self:
        return displayed_as(cls, result, runs=[displayed_as(RunResult, run) for run in result.runs], **more)

    def landscape(
        self,
        *,
        size: int | None = None,
        range: Sequence[float] | None = None,
        axes: Sequence[str | int] | Literal["principal"] | None = None,
    ) -> LandscapeArrays:
        """The loss on the grid of the map or the curve, and the paths across it.

        Args:
            size: the grid's points along each side. With one, all rows of the data are used. Without, it is the
                picture's own grid, which for a large table comes from a sample of the rows, with a warning.
            range: the low and high of each axis. By default the picture's.
            axes: with more than two parameters, the slice: two of them, by name or counted from 0, or "principal".
        """
        check_arguments(Result.landscape, size=size, range=range, axes=axes)
        return landscape_arrays(self._scenes, size, range, axes)

    def series(
        self, plot: Plot | None = None, *, against: Against | None = None, bounds: bool | None = None
    ) -> SeriesArrays:
        """The lines of the Loss view, for every racer and at every step. Each argument is by default the set-up's.

        Args:
            plot: "loss", "gap", "distance", "modes", "gradient", "layers", "step", "rate", "sharpness" or "parameters".
            against: "steps", "evaluations" or "epochs".
            bounds: whether the `guides` of a gap or a distance include the textbook bounds that hold.
        """
        check_arguments(Result.series, plot=plot, against=against, bounds=bounds)
        return series_arrays(self._scenes, plot, against, bounds)

    @cached_property
    def _scenes(self) -> Scenes:
        return Scenes(_finished(self.race, self.traces))

    def _blocks(self) -> Iterator[Block]:
        yield from described(self)
        goal = self.goal
        if goal is not None:
            yield from goal.lines(self.race.experiment)
        yield from map(_verdict, self.runs)

    def _subject(self) -> Subject:
        return _subject_of(self.race, self.traces)


@dataclass(frozen=True, eq=False, repr=False)
class TunedResult(Result):
    """Each racer's run at its best rate. `tuning` says how the rates were found, each judged over so many `seeds`."""

    tuning: Tuning = field(repr=False)
    seeds: int = 1

    def _blocks(self) -> Iterator[Block]:
        yield from super()._blocks()
        yield from described_tuning(self.tuning, self.seeds)


class Sweep(Displayed, sweep.Sweep):
    def _blocks(self) -> Iterator[Block]:
        return described_sweep(self)

    def _subject(self) -> Subject:
        """An axis with one value has no extent, so then the racer's own run is drawn."""
        has_extent = all(len(set(values.tolist())) > 1 for values in self.axes.values())
        return Subject(Finished.of(self.race), self if has_extent else None)


class Basins(Displayed, basins.Basins):
    def _blocks(self) -> Iterator[Block]:
        return described_basins(self)

    def _subject(self) -> Subject:
        return Subject(Finished.of(self.race), self)


class Check(Displayed, checking.Check):
    def _blocks(self) -> Iterator[Block]:
        return described_check(self)

    def _subject(self) -> Subject | None:
        """Right steps are drawn only as far as the user's go."""
        if self.shown is None:
            return None
        shown = self.shown
        lengths = [path.steps[-1] if path.steps else len(path.points) - 1 for path in shown.paths]
        if any(lengths):
            shown = shown.with_racer(0, max_steps=max(lengths))
        return Subject(Finished.of(prepare(shown)))


def _subject_of(race: Race, traces: list[Trace]) -> Subject:
    return Subject(_finished(race, traces))


def _finished(race: Race, traces: list[Trace]) -> Finished:
    return Finished.of(race, [race.run(index) for index in range(len(traces))], traces)


def _verdict(run: results.RunResult) -> Verdict:
    """With why there is none, if the diagnosis is slow or the user's code has changed since the run."""
    try:
        verdict = within(_PATIENCE, lambda: verdict_of(run))
    except InputError as error:
        return Verdict(run.name, str(error), "warn")
    slow = _("This run takes a while to diagnose. Read its verdict or findings to wait for that.")
    return verdict or Verdict(run.name, slow, "warn")
