"""What a printout leaves unsaid, worked out from its numbers: a factor on the steps, the rate, or the start."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gdviz.core import Array
from gdviz.study.checking.replay import Attempt, Habit

_FAR = 3e4
"""A miss of so many units is some per cent of the way that the run has come."""


def fitting_factor(attempt: Attempt, habit: Habit, rated: bool, mask: Array | float = 1.0) -> float | None:
    """A factor with which the habit gives the user's rows: a usual one, or else one with few digits.

    Unless `rated`, the digits are those of the rate that the factor makes.
    """
    basis, rows = np.broadcast_to(mask, len(attempt.start))[:, None], attempt.f.rows or 1
    best, unit = _best_factors(attempt, habit, basis), 1.0 if rated else attempt.plan.lr
    usual = [sign * value for sign in (1, -1) for value in (1, rows, 1 / rows, rows / 2, 2 / rows, 0.5 / rows) if rated]
    near = [value for value in usual if any(abs(value - each) < 0.05 * abs(each) for each in best)]
    rounded = [float(f"{each * unit:.{digits}g}") / unit for each in best for digits in (1, 2, 3, 4, 6, 12)]
    factors = np.array(list(dict.fromkeys(near + rounded + usual)))
    for count in 2, 3:
        if len(factors):
            factors = factors[np.abs(_misses(attempt.head(count), habit, basis * factors)).max(axis=0) < _FAR]
    return next((factor for factor in factors.tolist() if not attempt.mismatch(habit, factor * mask)), None)


def with_own_rate(attempt: Attempt) -> Attempt:
    """With the rate that explains the most of the first rows."""
    if len(attempt.opening(2).points) < 2:
        return attempt
    heads = {len(head.points): head for head in map(attempt.opening, (200, 6, 2))}.values()
    factors = filter(None, (fitting_factor(head, "right", False) for head in heads))
    factor = next(factors, None)
    rough = factor or next(iter(_best_factors(attempt.opening(2), "right", np.ones((1, 1)))), 1.0)
    lr = float(f"{abs(rough) * attempt.plan.lr:.{12 if factor else 4}g}")
    return replace(attempt, plan=replace(attempt.plan, lr=lr)) if 0 < lr < np.inf else attempt


def with_own_start(attempt: Attempt, habit: Habit, rated: bool) -> Attempt | None:
    """With the start, and unless `rated` the rate, from which the habit gives the rows. Its first row is unknown.

    A rule with a memory cannot be taken up from a later row, since what it had gathered by then was not printed.
    """
    head = attempt.opening(9)
    if len(head.points) < 5 or len(attempt.start) > 12:
        return None
    points, steps = head.points, head.steps
    guess = points[1] - (points[2] - points[1]) * steps[1] / (steps[2] - steps[1])

    def misses(tried: Array) -> Array:
        given = replace(head, points=np.vstack([guess, points[1:]]))
        return _misses(given, habit, np.ones((1, tried.shape[1])) if rated else tried[-1:], tried[: len(guess)])

    errors = 2 * np.vstack([attempt.errors[1], attempt.errors[1:]])  # The fit spreads their rounding over all rows.
    for first in [guess] if rated else [np.append(guess, factor) for factor in (1, 0.3, 0.1, 0.03)]:
        found = _gauss_newton(misses, first, 8, 1e-3 * np.abs(points[1:]).max())
        plan = attempt.plan if rated else replace(attempt.plan, lr=float(f"{attempt.plan.lr * found[-1]:.3g}"))
        fitted = replace(attempt, points=np.vstack([found[: len(guess)], attempt.points[1:]]), errors=errors, plan=plan)
        if plan.lr > 0 and np.isfinite(found).all() and not fitted.mismatch(habit):
            return fitted
    return None


def each_factor(attempt: Attempt) -> Array:
    """A factor for each parameter."""
    ratios = _first_ratios(attempt)
    return _refined(attempt, "right", np.eye(len(ratios)), np.where(np.isfinite(ratios), ratios, 1.0))


def _best_factors(attempt: Attempt, habit: Habit, basis: Array) -> list[float]:
    """The factors on every step that come closest to the user's rows, positive ones first.

    A loss alone may have several: a step that falls short of the minimum can end as low as one that overshoots it.
    """
    # People choose round rates.
    sizes = np.outer(10.0 ** np.arange(-12, 6), [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8]).ravel() / attempt.plan.lr
    sizes = sizes[np.abs(np.log10(sizes)) < 6] if habit == "right" else np.geomspace(0.03, 30, 13)
    ratios = _first_ratios(attempt)
    grid = np.unique(np.concatenate([ratios[np.isfinite(ratios)][:8], -sizes, sizes]))
    best, rough = [], replace(attempt, f=attempt.f.sampled(300)) if attempt.steps[1] > 3 else attempt
    for rows in (3, 2) if attempt.origin is not None else (2,) if attempt.steps[1] == 1 else (3,):
        misfit = np.sum(_misses(rough.head(rows), habit, basis * grid) ** 2, axis=0)
        misfit = np.pad(np.nan_to_num(misfit, nan=np.inf, posinf=np.inf), 1, constant_values=np.inf)
        dips = np.flatnonzero((misfit[1:-1] < misfit[:-2]) & (misfit[1:-1] <= misfit[2:]))
        dips = dips[np.argsort(misfit[1:-1][dips])][:2]
        best += [float(_refined(attempt, habit, basis, grid[[dip]], rows)[0]) for dip in dips]
        best += grid[dips].tolist() if attempt.origin is not None else []
    return sorted(filter(np.isfinite, best), key=lambda factor: factor < 0 and attempt.origin is not None)


def _first_ratios(attempt: Attempt) -> Array:
    """The user's first move over the right one, for each printed number."""
    first, right = attempt.points[0], next(attempt.rows(attempt.start[:, None], "right", 1.0))[:, 0]
    return np.asarray((attempt.points[1] - first) / (right - first))


def _misses(attempt: Attempt, habit: Habit, factors: Array, starts: Array | None = None) -> Array:
    """For factors (D, B): how far each printed number is missed, in units of its rounding. Shape (numbers, B)."""
    points, count = attempt.points, factors.shape[1]
    starts = np.repeat(attempt.start[:, None], count, axis=1) if starts is None else starts
    misses = np.array(list(attempt.rows(starts, habit, factors))) - points[1:, :, None]
    unit = attempt.errors[1:] + 1e-6 * np.abs(points[1:] - points[0]).max(axis=1, keepdims=True) + 1e-300
    return np.asarray((misses / unit[..., None]).reshape(-1, count))


def _refined(attempt: Attempt, habit: Habit, basis: Array, amounts: Array, first: int = 2) -> Array:
    """Over ever more rows, for as long as they can be met."""
    for rows in sorted({min(count, len(attempt.points)) for count in (first, 3, 8, 40)}):

        def misses(tried: Array, rows: int = rows) -> Array:
            return _misses(attempt.head(rows), habit, basis @ tried)

        amounts = _gauss_newton(misses, amounts, 4, 1e-9)
        if not np.abs(misses(amounts[:, None])).max() < _FAR:
            break
    return amounts


def _gauss_newton(misses: Callable[[Array], Array], amounts: Array, rounds: int, least: float) -> Array:
    """The amounts (N,) that bring `misses` of a batch (N, B) nearest to zero. A size of `least` is small."""
    for _round in range(rounds):
        width = 1e-6 * (np.abs(amounts) + least)
        found = misses(amounts[:, None] + np.column_stack([0 * width, np.diag(width)]))
        slopes = (found[:, 1:] - found[:, :1]) / width
        if not (np.abs(slopes) < 1e150).all():
            break
        step = np.linalg.lstsq(slopes, found[:, 0], rcond=None)[0]
        amounts = amounts - step
        if (np.abs(step) < width).all():
            break
    return amounts
