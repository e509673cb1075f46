"""The loss sampled over the part of parameter space that the views show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdviz.analysis.feasible import Feasibility
from gdviz.analysis.landmarks import landmarks
from gdviz.analysis.survey import SAMPLE_ROWS, Survey
from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.trace import Trace
from gdviz.experiment.race import Race
from gdviz.problems.objective import Objective
from gdviz.problems.slices import Plane

Box = tuple[float, ...]
"""Low and high for each axis of a plane."""

LEVELS = 18
CONTOUR_HEIGHTS = (np.arange(LEVELS) + 0.5) / LEVELS
FINEST = 241
_DEAR_WIDER = 101
_MOST_WORK, _QUICK_WORK, _WORK_PER_TICK = 4e9, 3e7, 3e6
"""In units of an objective's `cost`: for the finest grid, for one that needs no draft, and between two ticks."""
_MOST_SAMPLED_WORK = 2e10
"""For the finest grid of a model so large that even `_FEWEST_ROWS` are dear. Its grid is coarser instead."""
_FEWEST_ROWS = 500
_VISITED_NUMBERS = 300_000
"""Of one path, for the principal directions. A large model gives fewer iterates, so that they are found quickly."""
_FAR = 1e140
"""Beyond this, nothing can be drawn."""
_HUGE_LOSS = 1e300
"""Differences of larger losses overflow."""
_QUADRATIC = 1e-7
"""A quadratic's third differences are rounding: under this share of its range."""
_LEAST_BULK = 1e-3
"""If the middle of the values spans less than this share of nearly all of them, it is a plateau and not a pole."""
_STEEP_CURVE, _STEEP_SURFACE = 0.01, 0.15
"""With the median loss in this lowest share of the range, linear heights would show little but the walls."""
_LEAST_SOFT = 1e-12
"""Logarithmic heights span at most twelve decades. Below that there is only rounding."""
_NARROWEST = 1e-9
"""A box that is narrower than this share of its position has too few digits left for a grid."""
_MAX_TRUE_ASPECT = 3.0
"""A longer box is stretched to fill a map, since at equal scales it would be a thin strip."""
_LEAST_INNER_SHARE = 0.3
"""Of the heights of a widened map, for the range that was asked for. With less, it would have few contours."""
_INNER_SOFT = 0.2
"""Logarithmic heights of a widened map are about linear over this share of the losses in the range asked for."""
_WORTH_WIDENING = 1.04
"""A box that is within this factor of its room's shape leaves too little blank to be sampled twice."""


@dataclass(frozen=True)
class Heights:
    """Loss as a height from 0 at `low` to 1 at `high`. With `soft`, it is logarithmic above `low + soft`."""

    low: float
    high: float
    soft: float | None = None
    clipped: bool = False

    @classmethod
    def of(cls, z: Array, kind: str) -> "Heights":
        """A parabola or a bowl keeps its true shape, and so does any other curve unless it is extremely steep."""
        is_curve, coarse = z.ndim == 1, z[(slice(None, None, max(len(z) // 10, 1)),) * z.ndim]
        bends = (np.abs(np.diff(coarse, 3, axis)).max(initial=0) for axis in range(z.ndim))
        quadratic = all(bend < _QUADRATIC * np.ptp(coarse) for bend in bends)
        z = z[np.abs(z) < _HUGE_LOSS]
        if not z.size or z.min() == z.max():
            middle = float(z[0]) if z.size else 0.0
            return cls(middle - max(1.0, abs(middle)), middle + max(1.0, abs(middle)))
        low, near_low, lowish, median, highish, near_high, high = np.percentile(z, [0, 3, 12, 50, 88, 97, 100]).tolist()
        # A pole runs off both ways, and would flatten all the rest. A narrow well is left whole.
        clipped = min(near_low - low, high - near_high) > 2 * (highish - lowish) > _LEAST_BULK * (near_high - near_low)
        if clipped:
            low, high = near_low, near_high
        steep = not quadratic and median - low < (_STEEP_CURVE if is_curve else _STEEP_SURFACE) * (high - low)
        soft = None
        if kind == "log" or (kind == "auto" and steep):
            soft = max((lowish - low) / 2, _LEAST_SOFT * (high - low))
        return cls(low, high, soft, clipped)

    def __call__(self, loss: Array) -> Array:
        above = loss - self.low
        if self.soft is None:
            return np.asarray(above / (self.high - self.low))
        return np.asarray(np.sign(above) * np.log1p(np.abs(above) / self.soft) / self._log_span)

    def loss_at(self, height: Array) -> Array:
        """The inverse."""
        if self.soft is None:
            return np.asarray(self.low + height * (self.high - self.low))
        return np.asarray(self.low + np.sign(height) * self.soft * np.expm1(np.abs(height) * self._log_span))

    @property
    def _log_span(self) -> float:
        assert self.soft is not None
        return float(np.log1p((self.high - self.low) / self.soft))


@dataclass(frozen=True, eq=False)
class Landscape:
    """`loss` and `level` (its height, from 0 to 1) are indexed [x] or [x, y]. NaN is outside the domain."""

    f: Objective
    plane: Plane
    box: Box
    grid: tuple[Array, ...]
    loss: Array
    kind: str
    """The kind of height that was asked for."""
    heights: Heights
    level: Array
    contours: Array
    """Points (N, 2), with NaN between lines."""
    field: tuple[Array, Array]
    """Points on a coarse grid, and the gradient there in the plane's coordinates. Each (2, N)."""
    final: bool
    sampled_rows: int
    """How many rows it was worked out from, if not from all. Else 0."""
    feasibility: Feasibility | None = None
    wider: "Landscape | None" = None
    """The same over the `widened` box that fills a map's room, if that is larger."""


@np.errstate(all="ignore")
def home(race: Race, survey: Survey, traces: Sequence[Trace] = ()) -> tuple[Plane, Box]:
    """The plane to show, and the box on it. With many parameters, `traces` decide both."""
    experiment, f, start = race.experiment, race.f, race.start
    wanted = experiment.view.range
    if wanted is not None and len(start) <= 2 and len(wanted) == 2 * len(start):  # A deferred goal stays unsought.
        return Plane.through(start, range(len(start))), wanted
    visited, goal = start[None], start
    if traces:
        chosen = _visited(traces[experiment.chosen])
        visited = np.concatenate([visited, chosen, *map(_visited, traces)])  # The chosen racer counts double.
        goal = chosen[-1]
    if survey.goal is not None:
        goal = survey.goal
    plane = _plane(race, goal, visited)
    if wanted is not None and len(wanted) == 2 * plane.axes.shape[1]:
        return plane, wanted
    if f.constraints is not None:
        return plane, _around_set(f, plane, landmarks(race, plane, goal))
    if f.default_range:
        return plane, including(f.default_range, plane.project(start))
    if plane.is_slice and (plane.parameters is None or survey.goal is None) and np.ptp(visited, axis=0).any():
        middle, half = _around_paths(plane.project(visited))
    elif survey.goal is None:
        middle, half = _around_start(f, plane.project(start))
    else:
        middle, half = _around_goal(race, plane, goal)
    return plane, _drawable(f, plane, middle, half)


def _around_set(f: Objective, plane: Plane, points: Array) -> Box:
    """It holds `points` (N, axes), with room outside the set for labels and arrows."""
    if f.default_range:
        return including(including(f.default_range, points.min(axis=0)), points.max(axis=0))
    middle, half = _around_paths(points)
    return _drawable(f, plane, middle, 1.1 * half)


def _around_paths(points: Array) -> tuple[Array, Array]:
    """The middle and the half-widths of a box that holds `points` (N, axes), with a margin."""
    return (points.max(axis=0) + points.min(axis=0)) / 2, 0.7 * np.ptp(points, axis=0)


def _around_start(f: Objective, start: Array) -> tuple[Array, Array]:
    """A fit is centred on its start. A formula is centred on the origin, unless the start is far from it."""
    if f.rows:
        return start, np.where(start == 0, 2.0, np.abs(start))
    return np.where(np.abs(start) < 20, 0.0, start), np.where(start == 0, 2.0, 2 * np.abs(start))


def _around_goal(race: Race, plane: Plane, goal: Array) -> tuple[Array, Array]:
    """It holds the start. For a fit, it also reaches towards the start's contour along each axis."""
    middle = plane.project(goal)
    half = 1.3 * np.abs(plane.project(race.start) - middle)
    if race.f.rows:
        sample = race.f.sampled(SAMPLE_ROWS)
        curvature = np.einsum("ia,ij,ja->a", plane.axes, sample.hessian(goal), plane.axes)
        rise = sample.value(race.start) - sample.value(goal)
        reach = np.nan_to_num(np.sqrt(rise / curvature), posinf=0.0)
        half = np.maximum(half, np.minimum(reach, np.where(half > 0, 4 * half, np.inf)))
    return middle, half


def _drawable(f: Objective, plane: Plane, middle: Array, half: Array) -> Box:
    """A finite box with some width each way. It is nearly square, unless raw weights differ much in scale."""
    half = np.where(half > _NARROWEST * np.abs(middle), half, half.max() or max(1.0, float(np.abs(middle).max())))
    if not f.rows or f.scaled or plane.parameters is None or half.max() < 5 * half.min():
        half = np.maximum(half, 0.85 * half.max())
    middle = np.nan_to_num(middle).clip(-_FAR, _FAR)
    half = np.nan_to_num(half).clip(np.maximum(_NARROWEST * np.abs(middle), 1 / _FAR), _FAR)
    return tuple(np.column_stack([middle - half, middle + half]).ravel().tolist())


def including(box: Box, point: Array) -> Box:
    """`box`, widened if need be to hold `point` with a margin."""
    low, high, point = np.array(box[::2], float), np.array(box[1::2], float), point.clip(-_FAR, _FAR)
    margin = 0.08 * (np.maximum(high, point) - np.minimum(low, point))
    wider = np.where(point < low, point - margin, low), np.where(point > high, point + margin, high)
    return tuple(np.column_stack(wider).ravel().tolist())


def true_aspect(box: Box) -> float | None:
    """The width over the height of a plane's box. None if a map cannot give both axes the same scale."""
    aspect = (box[1] - box[0]) / (box[3] - box[2])
    if 1 / _MAX_TRUE_ASPECT <= aspect <= _MAX_TRUE_ASPECT:
        return aspect
    return None


def widened(box: Box, shape: float | None) -> Box:
    """`box`, grown about its middle along one axis towards the width over height `shape`. Angles stay true."""
    if shape is None or len(box) != 4:
        return box
    aspect, longest = true_aspect(box), _MAX_TRUE_ASPECT / _WORTH_WIDENING
    if aspect is None or max(map(abs, box)) > _FAR:
        return box
    growth = min(max(shape, 1 / longest), longest) / aspect
    if 1 / _WORTH_WIDENING <= growth <= _WORTH_WIDENING:
        return box
    return scaled_box(box, np.maximum([growth, 1 / growth], 1))


def scaled_box(box: Box, factors: Array) -> Box:
    """Each side multiplied by its factor (axes,), about the middle."""
    extra = np.diff(box)[::2] * (factors - 1) / 2
    return tuple((box + np.column_stack([-extra, extra]).ravel()).tolist())


def _visited(trace: Trace) -> Array:
    """A few hundred iterates, denser early on. Where the run blew up, only those before it did."""
    steps, positions = trace.kept()
    count = int(np.clip(_VISITED_NUMBERS // positions.shape[1], 40, 300))
    wanted = np.geomspace(1, steps[-1] + 1, count).astype(int).clip(max=steps[-1] + 1) - 1
    index, losses = np.unique(np.searchsorted(steps, wanted, "right") - 1), trace.losses
    return np.asarray(positions[index[losses[steps[index]] <= losses[0] + 3 * abs(losses[0])]])


def _plane(race: Race, goal: Array, visited: Array) -> Plane:
    size, axes = len(goal), race.experiment.view.axes
    if size <= 2:
        return Plane.through(goal, range(size))
    if isinstance(axes, tuple) and axes[0] != axes[1] and all(0 <= axis < size for axis in axes):
        return Plane.through(goal, axes)
    if axes != "principal" and size == 3:
        return Plane.through(goal, (1, 2) if race.f.rows else (0, 1))  # A fit's first parameter is its intercept.
    return Plane.principal(goal, visited)


def landscapes(f: Objective, plane: Plane, box: Box, height: str, hurried: bool = False) -> Iterator[Landscape]:
    """Coarse to fine. A cheap loss goes straight to the finest, unless a drag has it `hurried`."""
    sides = len(box) // 2
    stages = [101, 1001]
    if sides == 2:
        stages = [21, 61, FINEST if f.cost < 2e4 else 121]
        least_work = f.cost * min(1, _FEWEST_ROWS / max(f.rows, 1))
        if f.rows and stages[-1] ** 2 * least_work > _MOST_SAMPLED_WORK:
            stages = [21, 10 * max(3, int(np.sqrt(_MOST_SAMPLED_WORK / least_work) / 10)) + 1]
    work = f.cost + 5 * len(f.names)
    quick = [count for count in stages if count**sides * work < _QUICK_WORK]
    shown = f.sampled(max(_FEWEST_ROWS, int(f.rows * _MOST_WORK / (stages[-1] ** sides * work))))
    if hurried and sides == 2 and len(quick) == len(stages):
        quick = quick[:-1]
    *drafts, finest = stages[max(len(quick) - 1, 0) :]
    feasibility = _feasibility(f, plane, box, hurried and bool(drafts))
    for count in drafts:
        fewer_rows = shown.sampled(max(200, int(f.rows * 3e4 / work)))
        yield replace(_sample(f, fewer_rows, plane, box, height, count, final=False), feasibility=feasibility)
    if hurried and drafts:
        feasibility = _feasibility(f, plane, box, False)
    yield replace(_sample(f, shown, plane, box, height, finest, final=True), feasibility=feasibility)


def filled(landscape: Landscape, shape: float | None) -> Landscape:
    """With the `wider` one that fills a map of this width over height. A dear loss is sampled there less finely."""
    f, plane, box = landscape.f, landscape.plane, widened(landscape.box, shape)
    if box == (landscape.wider or landscape).box:
        return landscape
    if box == landscape.box:
        return replace(landscape, wider=None)
    shown, count = f.sampled(landscape.sampled_rows or f.rows), len(landscape.grid[0])
    if count**2 * shown.cost > _QUICK_WORK:
        count = min(count, _DEAR_WIDER)
    wider = _sample(f, shown, plane, box, landscape.kind, count, landscape.final, landscape.heights)
    return replace(landscape, wider=replace(wider, feasibility=_feasibility(f, plane, box, not landscape.final)))


def exact_landscape(f: Objective, plane: Plane, box: Box, height: str, count: int) -> Landscape:
    """With `count` points along each side, from all rows, however long that takes."""
    return _sample(f, f, plane, box, height, count, final=True)


def _feasibility(f: Objective, plane: Plane, box: Box, coarse: bool) -> Feasibility | None:
    if f.constraints is None:
        return None
    return Feasibility.of(f.constraints, plane, box, 61 if coarse else 161)


def _sample(
    f: Objective,
    shown: Objective,
    plane: Plane,
    box: Box,
    height: str,
    count: int,
    final: bool,
    inner: Heights | None = None,
) -> Landscape:
    """`inner` are the heights of a part of the box, which must keep enough of the colours."""
    grid = tuple(np.linspace(low, high, count) for low, high in zip(box[::2], box[1::2], strict=True))
    points = np.array(np.meshgrid(*grid, indexing="ij")).reshape(len(grid), -1)
    loss, piece = np.empty(points.shape[1]), int(np.clip(_WORK_PER_TICK / (shown.cost + 5 * len(f.names)), 16, 16384))
    with np.errstate(all="ignore"):
        for first in range(0, len(loss), piece):
            tick(first / len(loss))
            loss[first : first + piece] = shown.value(plane.lift(points[:, first : first + piece]))
        loss = loss.reshape([count] * len(grid))
        heights = Heights.of(loss, height)
        if inner:
            heights = _sparing(heights, inner, height)
        level = heights(loss)
        contours, field = np.zeros((0, 2)), (np.zeros((2, 0)), np.zeros((2, 0)))
        if len(grid) == 2:
            level = np.clip(level, 0, 1)
            contours = contour_lines(grid[0], grid[1], level, CONTOUR_HEIGHTS)
            spots = np.array(np.meshgrid(*(np.linspace(axis[0], axis[-1], 33)[1::2] for axis in grid))).reshape(2, -1)
            field = spots, plane.axes.T @ shown.gradient(plane.lift(spots))
    rows = shown.rows if shown.rows < f.rows else 0
    return Landscape(f, plane, box, grid, loss, height, heights, level, contours, field, final, rows)


def _sparing(heights: Heights, inner: Heights, kind: str) -> Heights:
    """`heights`, if they leave the `inner` ones enough colours. Else logarithmic ones, or at last the inner ones."""
    tried = [heights]
    if kind == "auto":
        tried.append(replace(heights, soft=inner.soft or _INNER_SOFT * (inner.high - inner.low)))
    for each in tried:
        if np.ptp(each(np.array([inner.low, inner.high]))) > _LEAST_INNER_SHARE:
            return each
    return replace(inner, clipped=True)


def contour_lines(xs: Array, ys: Array, z: Array, levels: Sequence[float] | Array) -> Array:
    """Points (N, 2) of the lines on which z[x, y] equals each level, with NaN between lines."""
    from contourpy import contour_generator

    generator = contour_generator(xs, ys, z.T, line_type="ChunkCombinedNan")
    pieces = [np.zeros((0, 2))]
    for level in levels:
        points = generator.lines(level)[0][0]
        if points is not None:
            pieces += [np.asarray(points), np.full((1, 2), np.nan)]
    return np.concatenate(pieces)
