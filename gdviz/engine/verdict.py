"""The status of runs that have ended. A stop rule that fired is never taken as proof."""

import numpy as np

from gdviz.core import Array
from gdviz.engine.loop import Cursor, block_size, move
from gdviz.engine.minimum import at_minimum
from gdviz.engine.plan import Plan, Status
from gdviz.engine.stopping import Ending, size
from gdviz.problems.objective import Objective

_UNLESS_CONVERGED = np.array([Status.MAX_STEPS, Status.STALLED, Status.MAX_STEPS, Status.DIVERGED, Status.UNDEFINED])


def judge(f: Objective, start: Array, theta: Array, ending: Array) -> tuple[Array, Array]:
    """The status of B runs that ended at `theta` (D, B), and for those that converged the exact minimum."""
    status, exact = _UNLESS_CONVERGED[ending], theta.copy()
    which = np.flatnonzero((ending == Ending.RULE) | (ending == Ending.LIMIT))
    if len(which):
        found, exact[:, which] = at_minimum(f, theta[:, which], start[:, which])
        status[which[found]] = Status.CONVERGED
    return status, exact


def runs_away(f: Objective, plan: Plan, start: Array, at: Cursor) -> Array:
    """Which of B runs, out of steps but still finite, are growing without bound."""
    start_slope, slope = size(f.gradient(start)), size(at.g)
    growing = np.zeros(len(slope), bool)
    if len(which := np.flatnonzero((f.value(at.theta) > f.value(start)) | (slope > start_slope))):
        growing[which] = _blows_up(f, plan.take(which), at.take(which))
    return np.asarray(growing | (bottomless(f, at.theta) & (size(at.theta - start) > 0)))


def _blows_up(f: Objective, plan: Plan, at: Cursor) -> Array:
    """Run on a little: the loss must overflow, or its peaks must climb ever faster, or grow a millionfold."""
    window = 32 if f.cost < 1e6 else 2
    count = min(window, 1 << (block_size(f, plan, max(2, at.theta.shape[1])).bit_length() - 1))
    losses = []
    for _block in range(8 * window // count):
        block = move(f, plan, at, count)
        losses.append(f.value(block.theta[:, 1:]))
        at = block.end
    loss = np.concatenate(losses)
    overflow = np.isinf(loss).any(axis=0) & (np.nanmax(np.abs(loss), axis=0, initial=0, where=loss < np.inf) > 1e100)
    peaks = loss.reshape(8, window, -1).max(axis=1)
    climb = np.diff(peaks, axis=0)
    faster = (climb[0] > 1e-9 * np.abs(peaks[0])) & (climb[1:] >= climb[:-1]).all(axis=0)
    return np.asarray(overflow | faster | (peaks[4:].min(axis=0) > 1e6 * np.abs(peaks[0])))


def bottomless(f: Objective, theta: Array) -> Array:
    """Whether the ground straight downhill of each position (D, B) keeps falling, no less steeply, for ever."""
    g = f.gradient(theta)
    downhill, reach = -g / size(g), np.maximum(size(theta), 1.0)
    falling = np.asarray(np.isfinite(downhill).all(axis=0))
    slope = np.sum(g * downhill, axis=0)
    for distance in 4.0 ** np.arange(19, -17, -1):
        if not len(which := np.flatnonzero(falling)):
            break
        ahead = downhill[:, which]
        there = theta[:, which] + distance * reach[which] * ahead
        steep = np.sum(f.gradient(there) * ahead, axis=0) <= (1 - 1e-9) * slope[which]
        falling[which] = steep | (f.value(there) == -np.inf)
    return np.asarray(falling)
