"""Which sweep or map of basins is meant: by the options of a command, or by what an experiment shows."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from gdviz.analysis.basins import Basins, basins
from gdviz.analysis.landscape import Landscape, home
from gdviz.analysis.problem_settings import problem_settings, swept_constants
from gdviz.analysis.survey import survey
from gdviz.analysis.sweep import Sweep, default_span, sweep, sweep_problems, variables
from gdviz.analysis.sweep_axes import axis_values, parse_vary
from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.settings import Setting
from gdviz.engine.batch import quick_steps
from gdviz.engine.plan import Status
from gdviz.experiment.changes import with_problem
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.options import Options
from gdviz.experiment.race import Race, prepare
from gdviz.problems.slices import Plane

CURVE_STARTS = 4
"""A map along a curve is cheap, and has this many times the starts of one side of a square map."""

_TELLING_STEPS = 500
"""Most runs have settled after so many steps. If a finer first map can take them quickly, the coarsest is left out."""

_FIRST_SIDE, _DRAGGED_SIDE = 40, 28
"""Starts along a side of the first map that is worth looking at. In a drag it has half the cells."""

_SCOUTED_SIDE = 16
"""Values of each setting in the quick look that chooses the rates of a map of outcomes."""
_TELLING_SHARE = 0.25
"""A rate is too slow to be mapped if it converges less than this share as often as the best does."""

_PROBLEM_VALUES = 19, 13
"""The most values that the window tries of each setting, for one and for two, where the problem varies."""
_PENALTY_VALUES = 31
"""A path of coefficients bends where each reaches zero, so it needs more."""
_OF_THE_RATE = re.compile(r"\s*lr\s*[=＝]", re.IGNORECASE)
_FEWEST_DOUBLINGS = 3
"""A whole setting that is spaced by ratio doubles from value to value, unless its span is narrower than this."""


def sweep_of(options: Options, vary: Sequence[str | tuple[str, Array]], before: Race | None = None) -> Sweep:
    """The sweep that a command or a call asks for.

    Args:
        vary: each axis, as the text of a `--vary` or as a name and its values.
        before: as for `prepare`.
    """
    axes = _axes([each for each in vary if not isinstance(each, str) or _OF_THE_RATE.match(each)], ())
    if len(axes.get("lr", ())) and options.lr is None:  # Rates given here count as given, so data stay unscaled.
        options = options.but(lr=float(axes["lr"][0]))
    race = _one_racer(options, before)
    if options.lr is not None or options.optimizers:  # A rate that is given now beats what a file says of rates.
        race = replace(race, experiment=race.experiment.with_view(sweep_chooses_rate=False))
    index = race.experiment.chosen
    return sweep(race, index, _axes(vary, swept_constants(race, index)))


def _axes(vary: Sequence[str | tuple[str, Array]], constants: Collection[str]) -> dict[str, Array]:
    axes = dict(parse_vary(each, constants) if isinstance(each, str) else each for each in vary)
    if len(axes) < len(vary):
        raise InputError(_("Each --vary needs a different setting."), "vary")
    return axes


def basins_of(options: Options, size: int | str, before: Race | None = None) -> Basins:
    """The map that a command or a call asks for. `before` is as for `prepare`."""
    side = int(Setting("size", 256, low=1, whole=True).check(size))
    race = _one_racer(options, before)
    given, count = race.experiment.view.range, len(race.start)
    if given and count <= 2:  # Nothing is left for a survey to decide.
        plane, box = Plane.through(race.start, range(count)), given
    else:
        plane, box = home(race, survey(race))
    return basins(race, race.experiment.chosen, plane, given or box, side)


def shown_basins(
    race: Race, landscape: Landscape, known: Basins | None, drafts: bool, dragged: bool = False
) -> Iterator[Basins]:
    """The chosen racer's basins on a landscape. With `drafts`, coarser maps come first."""
    index, finest, sides = race.experiment.chosen, race.experiment.view.starts, len(landscape.grid)
    coarse = [16, _DRAGGED_SIDE if dragged else _FIRST_SIDE, 128]
    if quick_steps(race.f, race.plans[index], coarse[1] ** 2) >= min(race.plans[index].max_steps, _TELLING_STEPS):
        del coarse[0]
    if sides == 1:
        finest, coarse = CURVE_STARTS * finest, [64]
    sizes = [size for size in coarse if drafts and size < finest] + [finest]
    for stage, size in enumerate(sizes):
        most_steps = None
        if stage == 0 and size < finest:
            most_steps = quick_steps(race.f, race.plans[index], size**sides)
        known = basins(race, index, landscape.plane, landscape.box, size, known, most_steps)
        yield known


def shown_sweep(race: Race, drafts: bool) -> Iterator[Sweep]:
    """The chosen racer's outcomes, by default over its rate. With `drafts`, coarser or partial sweeps come first."""
    index, view = race.experiment.chosen, race.experiment.view
    names = view.sweep or ("lr",)
    spans = {name: default_span(race, index, name) for name in names}
    if view.sweep_range and len(view.sweep_range) == 2 * len(names):
        for name, low, high in zip(names, view.sweep_range[::2], view.sweep_range[1::2], strict=True):
            setting, (least, most) = variables(race, index)[name], spans[name]
            # Zooming out stops at the setting's own limits.
            if low > setting.low:
                least = low
            if high < setting.high:
                most = high
            spans[name] = least, most
    if not problem_settings(race, index).keys().isdisjoint(names):
        count = _PENALTY_VALUES if names == ("l1",) else _PROBLEM_VALUES[len(names) - 1]
        axes = {name: _values(race, index, name, *spans[name], count) for name in names}
        yield from sweep_problems(race, index, axes, drafts)
        return
    if len(names) == 2 and "lr" in names and not view.sweep_range:
        spans["lr"] = _telling_rates(race, index, spans)
    *coarse, finest = [40, 240] if len(names) == 1 else [16, 40, 110]
    for stage, count in enumerate([*coarse * drafts, finest]):
        most_steps = None
        if drafts and stage == 0:
            most_steps = quick_steps(race.f, race.plans[index], count ** len(names))
        axes = {name: _values(race, index, name, *spans[name], count) for name in names}
        yield sweep(race, index, axes, most_steps)


def _telling_rates(race: Race, index: int, spans: dict[str, tuple[float, float]]) -> tuple[float, float]:
    """The part of the rates' span in which a quick look finds runs that converge, with a margin.

    The rest is all too slow or all diverged, and would take most of a map. The racer's own rate stays inside.
    """
    axes = {name: _values(race, index, name, *span, _SCOUTED_SIDE) for name, span in spans.items()}
    plan = race.plans[index]
    most_steps = min(quick_steps(race.f, plan, _SCOUTED_SIDE**2), plan.max_steps)
    converged = (sweep(race, index, axes, most_steps).status == Status.CONVERGED).sum(axis=1 - list(axes).index("lr"))
    if not converged.any():
        return spans["lr"]
    rates = axes["lr"]
    first, last = int(np.argmax(converged >= _TELLING_SHARE * converged.max())), int(np.flatnonzero(converged)[-1])
    low = max(rates[max(first - 1, 0)] * most_steps / plan.max_steps, rates[0])  # More steps let slower rates arrive.
    high = rates[min(last + 2, len(rates) - 1)]
    return min(float(low), plan.lr / 2), max(float(high), plan.lr * 2)


def _values(race: Race, index: int, name: str, low: float, high: float, count: int) -> Array:
    """About `count` values, evenly spaced. Those of a whole setting are whole, and at least two."""
    setting = variables(race, index)[name]
    if not setting.whole:
        return axis_values(name, low, high, count, swept_constants(race, index))
    first = min(math.ceil(low), setting.high - 1)
    last = max(math.floor(high), first + 1)
    if setting.log and first > 0:
        doublings = max(round(math.log2(last / first)), _FEWEST_DOUBLINGS)
        return np.unique(np.geomspace(first, last, min(count, doublings + 1)).round())
    return np.arange(first, last + 1, math.ceil((last - first + 1) / count), dtype=float)


def showing(found: Sweep | Basins) -> Experiment:
    """The experiment that shows this map, over the same span."""
    experiment = found.race.experiment
    if isinstance(found, Basins):
        starts = len(found.xs)
        if len(found.box) == 2:
            starts //= CURVE_STARTS
        return experiment.with_view(basins=True, starts=min(max(starts, 16), 1024), range=found.box)
    ends = tuple(float(end) for values in found.axes.values() for end in (values.min(), values.max()))
    experiment = experiment.with_view(sweep=tuple(found.axes), sweep_chooses_rate=found.rate_chosen)
    return experiment.with_view(sweep_range=ends if min(found.loss.shape) > 1 else None)


def with_cell(experiment: Experiment, index: int, cell: Experiment) -> Experiment:
    """With the racer at `index` set to run as in a map's `replay`. The map may be older than the other racers."""
    own, view = cell.racers[cell.chosen], experiment.view
    if cell.problem != experiment.problem:
        experiment = with_problem(experiment, cell.problem).with_view(sweep_range=view.sweep_range)
    chooses = view.sweep_chooses_rate or cell.view.sweep_chooses_rate
    taken = {name: getattr(own, name) for name in ("lr", "settings", "noise", "clip", "batch_size")}
    return experiment.but(start=cell.start).with_racer(index, **taken).with_view(sweep_chooses_rate=chooses)


def _one_racer(options: Options, before: Race | None) -> Race:
    """A map shows the only racer, or the one that a file or lesson has chosen."""
    if len(options.optimizers or ()) > 1:
        raise InputError(_("A map shows one optimizer. Give only one."), "optimizer")
    return prepare(options.experiment(), before)
