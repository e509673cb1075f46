"""Where each start on a grid ends."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.work import tick
from gdviz.engine.batch import check_count, run_batch
from gdviz.engine.minimum import NEAR, at_minimum
from gdviz.engine.plan import Status
from gdviz.engine.stopping import size as length
from gdviz.problems.objective import Objective
from gdviz.problems.slices import Plane
from gdviz.study.experiment import Experiment
from gdviz.study.race import Race

MOST_REMEMBERED = 1000
"""The minima whose colours are kept from map to map."""


@dataclass(frozen=True, eq=False)
class Palette:
    """The minima (N, D) of this map and of those before it. Each one's place in the list is its colour."""

    minima: Array
    valleys: Array


@dataclass(frozen=True, eq=False)
class Basins:
    """The starts lie at the cells' centres `xs` and `ys`. `label`, `steps` and `status` are indexed [ix, iy].

    `label` is the index of the minimum that a start reached, or -1. `minima` (N, D) are in the objective's coordinates,
    sorted by their values in the user's units. Where `valleys` is true, one stands for a whole valley of minima.
    `shares` and `unfinished` add up to 1. `provisional` means that `most_steps` cut some runs short.
    """

    xs: Array
    ys: Array
    label: Array
    steps: Array
    status: Array
    minima: Array
    losses: Array
    shares: Array
    unfinished: float
    colors: Array
    valleys: Array
    provisional: bool
    plane: Plane = field(repr=False)
    race: Race = field(repr=False)
    palette: Palette = field(repr=False)

    def replay(self, ix: int, iy: int = 0) -> Experiment:
        """The experiment that starts in one cell."""
        start = _given_starts(self.race.f, self.plane, self.xs[[ix]], self.ys[[iy]])[:, 0]
        return self.race.pinned.but(start=tuple(start.tolist()))

    def to_json(self) -> dict[str, Any]:
        columns = self.race.f.to_user(self.minima.T).T if len(self.minima) else self.minima, self.losses, self.shares
        minima = [
            {"theta": theta, "loss": loss, "share": share, "valley": valley}
            for theta, loss, share, valley in zip(*columns, self.valleys, strict=True)
        ]
        statuses = {status.code: float(np.mean(self.status == status)) for status in Status}
        return {"parameters": self.race.f.names, "minima": minima, "unfinished": self.unfinished, "statuses": statuses}


def basins(
    race: Race,
    index: int,
    plane: Plane,
    box: tuple[float, ...],
    size: int,
    known: Basins | None = None,
    most_steps: int | None = None,
) -> Basins:
    """Run a racer from `size` starts along each side of `box`. `most_steps` cuts runs short, for a first look.

    The minima of `known`, an earlier map of the same problem, keep their colours.
    """
    f, (xs, ys) = race.f, _centres(plane, box, size)
    with np.errstate(all="ignore"):
        starts = f.from_user(_given_starts(f, plane, xs, ys))  # By way of the user's units, as a replay goes.
        out = run_batch(f, race.plans[index], starts, most_steps)
        converged = out.status == Status.CONVERGED
        ends = out.minimum[:, converged]
        ways = length(ends - starts[:, converged])
        way = float(np.quantile(ways, 0.9)) if len(ways) else 0.0
        tolerance = 2 * NEAR * (way or box[1] - box[0])
        label, minima, valleys = _gather(f, ends, converged.reshape(len(xs), len(ys)), tolerance)
        losses = f.value(minima.T) if len(minima) else np.zeros(0)
    shares = np.bincount(label[label >= 0], minlength=len(minima)) / label.size
    colors, palette = _colors(minima, valleys, shares, tolerance, known.palette if known else None)
    steps, status, unfinished = out.steps.reshape(label.shape), out.status.reshape(label.shape), np.mean(label < 0)
    found = minima, losses, shares, float(unfinished), colors, valleys
    return Basins(xs, ys, label, steps, status, *found, out.cut_short, plane, race, palette)


def _centres(plane: Plane, box: tuple[float, ...], size: int) -> tuple[Array, Array]:
    parameters, sides = plane.axes.shape
    if len(box) != 2 * sides:
        message = _("The range needs {count} numbers here, low and high for each axis, but has {given}.")
        raise InputError(message.format(count=2 * sides, given=len(box)), "range")
    spans = list(zip(box[::2], box[1::2], strict=True))
    if not all(0 < high - low < np.inf for low, high in spans):
        raise InputError(_("A range is low,high for each axis, with low below high."), "range")
    if size < 1:
        raise InputError(_("size must be at least 1, not {value}.").format(value=size), "size")
    check_count(size**sides, parameters, "size")
    centres = [low + (high - low) * ((np.arange(size) + 0.5) / size) for low, high in spans]
    return centres[0], centres[1] if sides == 2 else np.zeros(1)


def _given_starts(f: Objective, plane: Plane, xs: Array, ys: Array) -> Array:
    """Shape (D, cells), in the user's units. Summed term by term, so that a cell rounds alike in a grid and alone."""
    starts = plane.origin[:, None]
    for axis, values in zip(plane.axes.T, np.meshgrid(xs, ys, indexing="ij"), strict=False):
        starts = starts + axis[:, None] * values.ravel()
    return f.to_user(starts)


def _gather(f: Objective, ends: Array, converged: Array, tolerance: float) -> tuple[Array, Array, Array]:
    """The cells' labels, the distinct minima (N, D) among `ends` (D, converged cells), and which are valleys."""
    label = np.full(converged.shape, -1, np.int32)
    if not converged.any():
        return label, np.zeros((0, len(ends))), np.zeros(0, bool)
    first, label[converged] = _bins(ends, tolerance)
    points = ends[:, first]
    a, b = _neighbours(label, len(first))
    same = length(points[:, a] - points[:, b]) <= tolerance
    same[~same] = _along_valley(f, points[:, a[~same]], points[:, b[~same]], tolerance)
    group = _connected(len(first), a[same], b[same])
    counts = np.bincount(group)
    middle = np.array([np.bincount(group, row) / counts for row in points])
    offset = length(points - middle[:, group])
    by_offset = np.lexsort([offset, group])
    minima = points[:, by_offset[np.cumsum(counts) - counts]]
    valleys = offset[by_offset[np.cumsum(counts) - 1]] > 3 * tolerance
    shown = f.to_user(minima)
    order = np.lexsort(np.round(shown / (1e-4 * tolerance + 1e-6 * np.abs(shown).max(axis=1, keepdims=True)))[::-1])
    label[converged] = np.argsort(order)[group][label[converged]]
    return label, minima[:, order].T, valleys[order]


def _bins(points: Array, width: float) -> tuple[Array, Array]:
    """Sort points (D, B) into cubes: the first point of each cube, and each point's cube."""
    cube = np.zeros(points.shape[1], int)
    for row in points:
        tick()
        rank = np.unique(np.floor(row / width + 0.382), return_inverse=True)[1]  # No edge lies on a round number.
        first, cube = np.unique(cube * (rank.max() + 1) + rank, return_index=True, return_inverse=True)[1:]
    return first, cube


def _neighbours(label: Array, count: int) -> tuple[Array, Array]:
    """The pairs of labels that touch on the grid or follow each other."""
    pairs = [np.arange(count - 1) * (count + 1) + 1]
    for a, b in (label[1:], label[:-1]), (label[:, 1:], label[:, :-1]):
        differ = (a != b) & (a >= 0) & (b >= 0)
        pairs.append(np.minimum(a, b)[differ].astype(int) * count + np.maximum(a, b)[differ])
    return np.divmod(np.unique(np.concatenate(pairs)), count)


def _along_valley(f: Objective, a: Array, b: Array, tolerance: float) -> Array:
    """Whether a short step from each of the minima `a` towards `b`, and back from `b`, finds a minimum of its own."""
    nudge = (b - a) * np.minimum(0.4, 5 * tolerance / length(b - a))
    joined = np.ones(a.shape[1], bool)
    tile = max(1, min(8192, 1_000_000 // len(a) ** 2))
    for there in a + nudge, b - nudge:
        todo = np.flatnonzero(joined)
        for first in range(0, len(todo), tile):
            some = todo[first : first + tile]
            joined[some] = at_minimum(f, there[:, some], there[:, some] - 0.3 / NEAR * nudge[:, some])[0]
    return joined


def _connected(count: int, a: Array, b: Array) -> Array:
    """The group, counted from 0, of each of `count` items, where each a is joined to its b."""
    root = np.arange(count)
    while (root[a] != root[b]).any():
        np.minimum.at(root, np.maximum(root[a], root[b]), np.minimum(root[a], root[b]))
        while (root[root] != root).any():
            root = root[root]
    return np.unique(root, return_inverse=True)[1]


def _colors(
    minima: Array, valleys: Array, shares: Array, tolerance: float, known: Palette | None
) -> tuple[Array, Palette]:
    """A known minimum keeps its colour. The others take the next ones, the largest basin first."""
    if known is None or known.minima.shape[1] != minima.shape[1]:
        known = Palette(minima[:0], valleys[:0])
    colors, order = np.full(len(minima), -1), np.argsort(-shares, kind="stable")
    free = np.ones(len(known.minima), bool)
    for index in order[:MOST_REMEMBERED]:
        if not free.any():
            break
        distance = length(known.minima.T - minima[index][:, None])
        fits = free & ((distance <= 3 * tolerance) | (known.valleys & valleys[index]))
        if fits.any():
            colors[index] = np.where(fits, distance, np.inf).argmin()
            free[colors[index]] = False
    new = order[colors[order] < 0]
    colors[new] = len(free) + np.arange(len(new))
    lists = np.concatenate([known.minima, minima[new]]), np.concatenate([known.valleys, valleys[new]])
    return colors, Palette(*(each[:MOST_REMEMBERED] for each in lists))
