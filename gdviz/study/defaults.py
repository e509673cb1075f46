"""A start and a rate that work, where the user gave none."""

from dataclasses import replace

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.engine.loop import begin, block_size, move
from gdviz.engine.plan import Plan
from gdviz.engine.stopping import size
from gdviz.optimizers.schedules import Schedule
from gdviz.problems.curvature import eigen
from gdviz.problems.fit import LeastSquares
from gdviz.problems.objective import Objective

ROUND = np.array([float(f"{digits}e{power}") for power in range(-150, 150) for digits in (1, 1.5, 2, 3, 5, 7)])
"""Rates that are easy to read and to type."""


def usable(f: Objective, points: Array) -> Array:
    """Which of `points` (D, B) have a finite loss and a slope to follow."""
    with np.errstate(all="ignore"):
        slope = size(f.gradient(points))
        return np.asarray(np.isfinite(f.value(points)) & np.isfinite(slope) & (slope > 0))


def choose_start(f: Objective) -> Array:
    """Round numbers off every axis and diagonal, where the loss is defined and every parameter feels a slope."""
    count = len(f.names)
    base = np.ones(count) if f.rows else np.resize([2.0, 1.5, 1.2, 1.8, 0.9, 2.4, 0.6], count)
    random = np.random.default_rng(0).normal(size=(count, 200)) * np.resize([1, 3, 0.3, 30, 1000], 200)
    sizes = [1, -1, 0.3, 0.1, -0.3, 3, 0.01, 10, -10, 1e-3, 100, 1e-4, 1000]
    points = np.column_stack([np.round(np.outer(base, sizes), 5), np.round(random, 2)])
    f = f.sampled(1000)
    good = usable(f, points)
    if not good.any():
        raise InputError(_("No start was found at which the loss is defined and has a slope. Give a start."), "start")
    with np.errstate(all="ignore"):
        loss, g = f.value(points), np.abs(f.gradient(points))
        felt = good & (g * np.abs(points) > 1e-4 * np.abs(loss)).all(axis=0)
    if f.rows:
        return np.asarray(points[:, np.where(felt if felt.any() else good, loss, np.inf).argmin()])
    return np.asarray(points[:, (felt if felt.any() else good).argmax()])


def reach(f: Objective, theta: Array) -> float:
    """How far the ground falls straight downhill of `theta`, to within a factor of 2. A guess if it never stops."""
    g = f.gradient(theta)
    distances = 2.0 ** np.arange(-50, 50)
    downhill = (-g / size(g))[:, None]
    falling = np.sum(f.gradient(theta[:, None] + distances * downhill) * downhill, axis=0) < 0
    falling &= np.isfinite(f.value(theta[:, None] + distances * downhill))
    if falling.all() or not falling[0]:
        return max(float(size(theta)), 1.0)
    return float(distances[falling.argmin()])


def rate_range(f: Objective, plan: Plan, start: Array) -> tuple[float, float]:
    """Rates worth trying: from a first step that is far too short to one that is somewhat too long."""
    if usual := plan.optimizer.default_lr:
        return usual / 1000, usual * 10
    with np.errstate(all="ignore"):
        g = f.gradient(start)
        terms = plan.optimizer.step(start, g, 1.0, 1, plan.optimizer.init(start), f)
        # A search cuts its first step short, which says nothing of its rate.
        stride = float(size(g if "evaluations" in terms else terms["step"]))
        if not 1e-140 < stride < 1e140:
            return 1e-4, 1.0
        middle = reach(f, start) / stride
    return middle * 1e-4, middle * 30


def choose_rate(f: Objective, plan: Plan, start: Array) -> float:
    """Try round rates side by side for a few hundred steps.

    Of those that never climb above the start and come closest to the lowest loss, take the smallest that is not much
    slower than the best. It leaves a margin to the stable limit, and a path that can be watched.
    """
    if plan.optimizer.default_lr is not None:
        return plan.optimizer.default_lr
    trial = f.sampled(max(200, int(2e4 * f.rows / (f.cost + 1))))
    low, high = rate_range(trial, plan, start)
    rates = ROUND[(low <= ROUND) & (high >= ROUND)]
    if not len(rates):
        return high
    limit = plan.optimizer.stability()
    with np.errstate(all="ignore"):
        if isinstance(f, LeastSquares) and limit is not None:  # Its curvature is the same everywhere.
            top = 0.96 * limit / eigen(f.hessian(start))[0][-1]
            rates = ROUND[(1e-3 * top <= ROUND) & (top >= ROUND)] if 1e-140 < top < 1e140 else rates
        batch_size = plan.batch_size if plan.batch_size and plan.batch_size < trial.rows else None
        plan = replace(plan, lr=rates, schedule=Schedule(), batch_size=batch_size)
        searches = "evaluations" in plan.optimizer.step(start, f.gradient(start), 1.0, 1, plan.optimizer.init(start), f)
        at = begin(trial, plan, np.repeat(start[:, None], len(rates), axis=1))
        losses = [trial.value(at.theta)[None]]
        for steps in [30] if searches else np.clip(int(6e6 / (trial.cost + 100)), [60, 60], [300, 2500]):
            while at.t < steps:
                block = move(trial, plan, at, min(block_size(trial, plan, len(rates)), steps - at.t))
                losses.append(trial.value(block.theta[:, 1:]))
                at = block.end
            index, arrived = _best_rate(np.concatenate(losses), 1e-3 if plan.random else 1e-9)
            if index is None:
                return float(rates[np.abs(np.log(rates / (high * 1e-3))).argmin()])
            if arrived:
                return float(rates[index])
    # It is still on its way, and the ground ahead may be sharper.
    return float(rates[index if isinstance(f, LeastSquares) else max(index - 1, 0)])


def _best_rate(loss: Array, closeness: float) -> tuple[int | None, bool]:
    """From losses (steps + 1, rates): the rate's index, and whether it arrived in good time.

    None where there is no bottom to reach, so that any gentle rate will do.
    """
    first = loss[0, 0]
    highest_since = np.maximum.accumulate(np.where(np.isfinite(loss), loss, np.inf)[::-1])[::-1]
    final = highest_since[-len(loss) // 10]
    calm = (highest_since[1] <= first) & (final < first)
    calm = calm if calm.any() else np.isfinite(final)
    middle = loss[len(loss) // 2]
    calm &= middle - loss[-1] < 0.9 * (first - middle)
    if not calm.any():
        return None, False
    best = final[calm].min()
    there = calm & (highest_since <= best + closeness * (first - best))
    steps = np.where(there.any(axis=0), there.argmax(axis=0), np.inf)
    index = int((steps <= max(40, 1.2 * steps.min())).argmax())
    return index, bool(steps[index] <= 0.8 * len(loss))
