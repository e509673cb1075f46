"""Probes of the ground around a run. They do not depend on its optimizer, and each does a bounded amount of work."""

from dataclasses import dataclass

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.minimum import at_minimum
from gdviz.engine.stopping import size
from gdviz.problems.curvature import conjugate_axes, solve
from gdviz.problems.objective import Objective, along, leading
from gdviz.study.diagnosis.bending import affordable, is_dense, spectrum


class _Tilted(Objective):
    """A sample of the rows, tilted so that its loss and gradient at `anchor` are those of all rows."""

    def __init__(self, whole: Objective, part: Objective, anchor: Array) -> None:
        self.part, self.anchor = part, anchor
        self.names, self.cost, self.smooth, self.total = part.names, part.cost, part.smooth, part.total
        self.lift, self.tilt = whole.value(anchor) - part.value(anchor), whole.gradient(anchor) - part.gradient(anchor)

    def value(self, theta: Array) -> Array:
        offset = theta - along(self.anchor, theta.ndim)
        return np.asarray(self.part.value(theta) + self.lift + np.tensordot(self.tilt, offset, 1))

    def gradient(self, theta: Array) -> Array:
        return np.asarray(self.part.gradient(theta) + along(self.tilt, theta.ndim))

    def hessian(self, theta: Array) -> Array:
        return self.part.hessian(theta)


def stand_in(f: Objective, anchor: Array) -> Objective:
    """A cheap loss that agrees with `f` near `anchor`."""
    part = affordable(f, 1e5)
    return f if part is f else _Tilted(f, part, anchor)


def axes_at(f: Objective, theta: Array) -> tuple[Array, Array]:
    """As `conjugate_axes`, but only the extreme directions where there are many parameters."""
    if is_dense(f):
        return conjugate_axes(f.hessian(theta))
    values, vectors = spectrum(f, theta)
    return vectors, np.where(np.abs(values) > 1e-7 * np.abs(values).max(), values, 0.0)


def descend(f: Objective, theta: Array) -> Array:
    """The lowest point that careful Newton and gradient steps reach from `theta` without crossing a ridge."""
    loss, scale = f.value(theta), max(float(size(theta)), 1.0)
    multiples = 2.0 ** np.array([-30, -24, -18, -14, -11, -8, -6, -4, -3, -2, -1, 0, 1, 2])
    stride = scale
    for _round in range(int(np.clip(2e7 / ((f.cost + 1) * (len(theta) + 15)), 8, 50))):
        tick()
        g = f.gradient(theta)
        axes, curvatures = axes_at(f, theta)
        best, lowest = theta, loss
        for step in solve(axes, np.abs(curvatures), g), g / size(g) * stride:
            points = theta[:, None] - step[:, None] * multiples
            values = f.value(points)
            falling = np.isfinite(values) & (np.diff(values, prepend=loss) <= 1e-14 * abs(loss))
            count = leading(falling)
            if count and values[count - 1] < lowest:
                best, lowest = points[:, count - 1], values[count - 1]
        stride, theta, loss = float(size(best - theta)), best, lowest
        if not 1e-13 * size(theta) < stride < 1e30 * scale:
            break
    return theta


def flat_point(f: Objective, theta: Array, within: float) -> tuple[Array, float] | None:
    """The point with no slope that lies within so far of `theta`, and how far off the estimate may be."""
    here, slope, stride = theta, size(f.gradient(theta)), 0.0
    for _round in range(30 if f.cost * len(theta) < 1e6 else 3):
        tick()
        step = solve(*axes_at(f, here), f.gradient(here))
        here, stride = here - step, float(size(step))
        if not size(here - theta) <= within:
            return None
        if stride <= 1e-6 * within:
            flat = size(f.gradient(here)) <= 0.5 * slope or size(here - theta) <= 1e-6 * within
            return (here, stride) if flat else None
    return None


def compass(f: Objective, theta: Array) -> Array:
    """Directions (D, N) worth probing, of size 1: along the curvature's axes, the parameters', and some between."""
    count = len(theta)
    between = np.random.default_rng(0).normal(size=(count, 6 if count > 1 else 0))
    axes = axes_at(f, theta)[0]
    directions = np.column_stack([axes[:, :6], axes[:, 6:][:, -2:], np.eye(count, min(count, 6)), between])
    directions = directions / size(directions)
    return np.concatenate([directions, -directions], axis=1)


@dataclass(frozen=True, eq=False)
class Ray:
    """A line along which the loss never rises. It is `bottomless`, or else it levels off at `loss`."""

    direction: Array
    bottomless: bool
    loss: float


def endless_ray(f: Objective, theta: Array, directions: Array) -> Ray | None:
    """One of `directions` (D, N) in which the ground falls for ever, a bottomless one if there is any."""
    directions = directions / size(directions)
    distances = max(float(size(theta)), 1.0) * 4.0 ** np.arange(-3, 16)
    here = f.value(theta)
    values = f.value(theta[:, None, None] + directions[..., None] * distances)
    falls = -np.diff(values, prepend=here)
    falls[np.logical_or.accumulate(values < -1e250, axis=1)] = np.inf
    falling = (falls >= -1e-13 * abs(here)).all(axis=1) & (falls.sum(axis=1) > 1e-12 * abs(here))
    bottomless = falling & (falls[:, -1] > 0) & (falls[:, -1] >= 0.9 * falls[:, -4])
    if not falling.any():
        return None
    index = int((bottomless if bottomless.any() else falling).argmax())
    return Ray(directions[:, index], bool(bottomless[index]), float(values[index, -1]))


@dataclass(frozen=True, eq=False)
class Scouts:
    """Where descents from scattered starts ended (D, N), lowest first, and which of them are at a minimum."""

    points: Array
    losses: Array
    settled: Array


def scout(f: Objective, start: Array, end: Array) -> Scouts:
    """Descend from starts scattered around the origin, and at several distances around `end`."""
    count = int(np.clip(4e5 / (f.cost + 30 * len(start)), 0, 192))
    if count < 8:
        return Scouts(np.zeros((len(start), 0)), np.zeros(0), np.zeros(0, bool))
    span = np.maximum(np.abs(start), np.abs(end))
    span = np.where(span > 0, span, 1.0) if f.rows else np.full(len(start), max(span.max(), 1.0))
    spread = np.random.default_rng(0).uniform(-1, 1, (len(start), count)) * span[:, None]
    starts = end[:, None] * np.resize([0, 1, 0, 1, 0, 1], count) + spread * np.resize([1, 1, 3, 0.3, 0.3, 10], count)
    points, losses, strides = starts, f.value(starts), np.full(count, 0.03)
    g = f.gradient(points) * span[:, None]
    for _round in range(50):
        tick()
        step = -strides * g / np.linalg.norm(g, axis=0)
        there = points + step * span[:, None]
        values, slopes = f.value(there), f.gradient(there) * span[:, None]
        better = np.isfinite(values) & (values < losses)
        secant = np.linalg.norm(slopes, axis=0) * strides**2 / np.sum(step * (slopes - g), axis=0)
        strides = np.where(better, np.where(secant > 0, np.minimum(secant, 4 * strides), 2 * strides), strides / 3)
        strides = np.minimum(strides, 0.5)
        points, losses, g = (
            np.where(better, there, points),
            np.where(better, values, losses),
            np.where(better, slopes, g),
        )
    order = np.flatnonzero(np.isfinite(losses))
    order = order[np.argsort(losses[order])]
    settled = np.zeros(count, bool)
    if len(rested := order[strides[order] < 1e-3][:24]):
        settled[rested] = at_minimum(f, points[:, rested], points[:, rested] + span[:, None])[0]
    return Scouts(points[:, order], losses[order], settled[order])


def gradient_jump(f: Objective, one: Array, other: Array) -> float:
    """How far the gradient jumps at a single point between two positions. 0 where it changes smoothly."""
    low, high = f.gradient(one), f.gradient(other)
    changes = [size(high - low)]
    for _round in range(12):
        middle = (one + other) / 2
        g = f.gradient(middle)
        reverses = low @ high < 0  # At a cusp, sizes mislead: they grow without bound on both sides.
        in_first_half = g @ low < 0 if reverses else size(g - low) > size(high - g)
        if in_first_half:
            other, high = middle, g
        else:
            one, low = middle, g
        changes.append(size(high - low))
    return float(changes[-1]) if changes[-1] > 0.3 * changes[-5] and changes[-1] > 1e-3 * changes[0] else 0.0
