"""The status of runs that have ended. A stop rule that fired is never taken as proof."""

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import columns, max_norm, set_columns
from gdviz.engine.blocks import Cursor
from gdviz.engine.ending.stopping import Ending
from gdviz.engine.plan import Plan, Status
from gdviz.engine.stationarity import residual
from gdviz.engine.stationarity.constrained_minimum import is_feasible
from gdviz.engine.stationarity.minimum import at_minimum
from gdviz.engine.stepper import Stepper
from gdviz.problems.curvature import eigen
from gdviz.problems.objective import Objective

_UNLESS_CONVERGED = np.array(
    [Status.MAX_STEPS, Status.STALLED, Status.MAX_STEPS, Status.DIVERGED, Status.UNDEFINED, Status.EARLY_STOP]
)

_FEW = 20
"""Up to so many parameters, the Hessian's eigenvectors are cheap."""

_ALONG_VALLEY = 0.5
"""A run follows a valley when over this share of its squared way lies along it."""

_WINDOWS = 8
"""A suspect run goes on for so many windows of steps, whose peak losses are compared."""

_WINDOW = 32
"""The steps in a window. A power of two, so that blocks divide it."""

_DEAR_GRADIENT = 1e6
"""From so many operations in a gradient on, a window has only `_SHORT_WINDOW` steps."""

_SHORT_WINDOW = 2
"""Still sees both sides of an oscillation."""

_HUGE_LOSS = 1e100
"""An infinite loss after one this large is an overflow, not a pole."""

_REAL_CLIMB = 1e-9
"""A rise under this share of the loss may be rounding."""

_BLOWN_UP = 1e6
"""Growth by this factor counts as divergence even where it is uneven."""

_DISTANCES = 4.0 ** np.arange(19, -17, -1)
"""Where `bottomless` looks, in multiples of the position's size. The furthest rules out most, so is first."""

_STILL_STEEP = 0.5
"""The share of its slope that an endless fall keeps at every distance."""


def judge(f: Objective, start: Array, theta: Array, ending: Array) -> tuple[Array, Array]:
    """The status of B runs that ended at `theta` (D, B), and for those that converged the exact minimum."""
    status, exact = _UNLESS_CONVERGED[ending], theta.copy()
    which = np.flatnonzero((ending == Ending.RULE) | (ending == Ending.LIMIT))
    if len(which):
        found, minimum = at_minimum(f, columns(theta, which), columns(start, which))
        set_columns(exact, which, minimum)
        status[which[found]] = Status.CONVERGED
    # A blow-up may be cut short before it overflows: it raises the validation loss, and rounding can end its steps.
    flung = (status == Status.STALLED) & (max_norm(theta) > _BLOWN_UP * np.maximum(max_norm(start), 1))
    short = np.flatnonzero((ending == Ending.EARLY) | flung)
    if len(short):
        status[short[f.value(theta[:, short]) > _BLOWN_UP * np.abs(f.value(start[:, short]))]] = Status.DIVERGED
    return status, exact


def runs_away(f: Objective, plan: Plan, start: Array, at: Cursor) -> Array:
    """Which of B runs, out of steps but still finite, are growing without bound."""
    if plan.batch_size:  # Its steps may have done without the true gradient.
        loss, g = f.value_and_gradient(at.theta)
        at = Cursor(at.t, at.theta, g, at.state)
    else:
        loss = f.value(at.theta)
    start_loss, start_g = f.value_and_gradient(start)
    start_slope, slope = max_norm(start_g), max_norm(at.g)
    growing = np.zeros(len(slope), bool)
    which = np.flatnonzero((loss > start_loss) | (slope > start_slope))
    if len(which):
        growing[which] = _blows_up(f, plan.take(which), at.take(which))
    way = at.theta - start
    growing |= bottomless(f, at.theta) & (max_norm(way) > 0)
    if len(way) > 1 and f.unbounded:  # In a valley, the gradient also points across it.
        valleys = [1.0 * (np.abs(way) == max_norm(way))]
        if len(way) <= _FEW:
            valleys.append(eigen(f.hessian(at.theta))[1][:, 0])
        for valley in valleys:
            along = np.sum(valley * way, axis=0)
            followed = along * along > _ALONG_VALLEY * np.sum(way * way, axis=0)
            growing |= bottomless(f, at.theta, np.where(followed, valley * np.sign(along), np.nan))
    return growing


def _blows_up(f: Objective, plan: Plan, at: Cursor) -> Array:
    """Run on a little: the loss must overflow, or its peaks must climb ever faster, or grow a millionfold."""
    window = _WINDOW
    if f.cost >= _DEAR_GRADIENT:
        window = _SHORT_WINDOW
    stepper = Stepper(f, plan, with_loss=True)
    count = min(window, 1 << (stepper.block_size(max(2, at.theta.shape[1])).bit_length() - 1))
    losses, now = [], np.abs(f.value(at.theta))
    for _block in range(_WINDOWS * window // count):
        block = stepper.move(at, count)
        losses.append(block.loss(f))
        at = block.end
    loss = np.concatenate(losses)
    largest = np.fmax(now, np.nanmax(np.abs(loss), axis=0, initial=0, where=loss < np.inf))
    overflow = np.isinf(loss).any(axis=0) & (largest > _HUGE_LOSS)
    peaks = loss.reshape(_WINDOWS, window, -1).max(axis=1)
    climb = np.diff(peaks, axis=0)
    faster = (climb[0] > _REAL_CLIMB * np.abs(peaks[0])) & (climb[1:] >= climb[:-1]).all(axis=0)
    return np.asarray(overflow | faster | (peaks[_WINDOWS // 2 :].min(axis=0) > _BLOWN_UP * np.abs(peaks[0])))


def bottomless(f: Objective, theta: Array, direction: Array | None = None) -> Array:
    """Whether the loss ahead of each point (D, B) falls for ever within the set, half as steeply or more.

    By default it looks downhill.
    """
    if not f.unbounded:
        return np.zeros(theta.shape[1], bool)
    g, reach = f.gradient(theta), np.maximum(max_norm(theta), 1.0)
    downhill = _downhill(f, theta, g, reach) if direction is None else direction
    toll = np.zeros(len(reach))  # What the L1 penalty adds to the slope, once every parameter is heading away from 0.
    if f.l1 is not None:
        toll = f.l1 @ np.abs(downhill)
    slope = np.sum(g * downhill, axis=0) + toll
    falling = np.asarray(slope < 0)
    for distance in _DISTANCES:
        which = np.flatnonzero(falling)
        if not len(which):
            break
        ahead = downhill[:, which]
        there = theta[:, which] + distance * reach[which] * ahead
        steep = np.sum(f.gradient(there) * ahead, axis=0) + toll[which] <= _STILL_STEEP * slope[which]
        falling[which] = steep | (f.value(there) == -np.inf)
        if f.constraints:
            falling[which] &= is_feasible(f, there, theta[:, which])
    return np.asarray(falling)


def _downhill(f: Objective, theta: Array, g: Array, reach: Array) -> Array:
    """Shape (D, B): straight down, or with constraints or an L1 penalty, to where a very long step would land."""
    if not f.composite:
        return np.asarray(-g / max_norm(g))
    rate = _DISTANCES[0] * reach / max_norm(g)
    way = f.proximal(theta - rate * g, rate) - theta
    if f.constraints and not f.constraints.region:
        way = -residual(f, theta, g)
    return np.asarray(way / max_norm(way))
