"""Taking a racer's steps with a mistake built in, to see which mistake gives the user's numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.loop import felt
from gdviz.engine.plan import Plan
from gdviz.problems.fit import Fit
from gdviz.problems.objective import Objective

Habit = Literal[
    "right", "forward", "backward", "once", "lagging", "summed", "whole-position", "whole-step", "paired", "featureless"
]
"""How a program goes about a step: rightly, a parameter at a time, with an old gradient, in whole numbers, or with one
of two wrong gradients of a linear model."""


def _gradient(f: Objective, habit: Habit) -> Callable[[Array], Array]:
    if habit == "featureless":
        return lambda theta: np.repeat(f.gradient(theta)[:1], len(theta), axis=0)
    if habit == "paired":  # Each prediction meets every target, which comes to the same as meeting their mean.
        assert isinstance(f, Fit)
        slopes = f.loss.slope(np.zeros(f.rows), f.y)
        shift = f.share * (f.inputs @ (slopes.mean() - slopes))
        return lambda theta: f.gradient(theta) + shift[:, None]
    return f.gradient


def replay(
    f: Objective, plan: Plan, theta: Array, habit: Habit, factor: Any, gradient: Callable[[Array], Array] | None = None
) -> Iterator[Array]:
    """Iterates (D, B) from step 1 on, without end. Each step is multiplied by `factor`, which broadcasts."""
    state, gradient, old = plan.optimizer.init(theta), gradient or _gradient(f, habit), None
    t = 0
    while True:
        tick()
        for lr in plan.lr * plan.factors(t, 16):
            t += 1
            part, g = felt(f, plan, theta, gradient(theta), t)
            if habit in ("forward", "backward"):
                moved, g = theta.copy(), g.copy()
                for index in range(len(theta))[:: 1 if habit == "forward" else -1]:
                    g[index] = felt(f, plan, moved, gradient(moved), t)[1][index]
                    moved[index] += (factor * plan.optimizer.step(theta, g, lr, t, state, part)["step"])[index]
            elif old is None:
                old = g
            elif habit == "once":
                g = old
            elif habit == "lagging":
                g, old = old, g
            elif habit == "summed":
                g = old = old + g
            state = plan.optimizer.step(theta, g, lr, t, state, part)
            step = factor * state["step"]
            theta = theta + (np.trunc(step) if habit == "whole-step" else step)
            theta = np.trunc(theta) if habit == "whole-position" else theta
            yield theta


@dataclass(frozen=True, eq=False)
class Attempt:
    """The user's iterates (N, D), the start first, at `steps`. They are in the file's units unless `raw`.

    Where only the loss was printed, that is the one column of `points`: `unit` times the loss, from `origin` on.
    """

    f: Objective
    plan: Plan
    points: Array
    errors: Array
    steps: Array
    raw: bool = False
    origin: Array | None = None
    unit: float = 1.0

    @property
    def start(self) -> Array:
        return np.asarray(self.points[0]) if self.origin is None else self.origin

    def head(self, rows: int) -> "Attempt":
        return replace(self, points=self.points[:rows], errors=self.errors[:rows], steps=self.steps[:rows])

    def rows(self, starts: Array, habit: Habit, factor: Any) -> Iterator[Array]:
        """What a program would have printed (D, B), from the second row on."""
        iterates = replay(self.f, self.plan, starts if self.raw else self.f.from_user(starts), habit, factor)
        for gap in np.diff(self.steps):
            for _step in range(gap):
                theta = next(iterates)
            if self.origin is not None:
                yield self.unit * self.f.value(theta)[None]
            else:
                yield theta if self.raw else self.f.to_user(theta)

    def mismatch(self, habit: Habit = "right", factor: Any = 1.0) -> tuple[int, Array, Array] | None:
        """The first row that rounding cannot explain, what it should be, and which of its entries are off.

        Neighbouring starts run alongside, to show how far the rounding of the start has spread by each row.
        """
        start, count = self.start, len(self.start)
        exact = habit.startswith("whole")
        nudges = np.eye(count) if count <= 12 else np.random.default_rng(0).choice([-0.3, 0.3], (count, 12))
        doubt = (self.errors[0] * (self.origin is None) + 2e-7 * np.abs(start)) * (not exact)
        starts = start[:, None] + np.column_stack([0 * start, nudges * doubt[:, None]])
        walked, last = np.zeros(self.points.shape[1]), self.points[0]
        for row, batch in enumerate(self.rows(starts, habit, np.reshape(factor, (-1, 1))), 1):
            right, given = batch[:, 0], self.points[row]
            sizes = np.abs([right, given]).max(axis=1)
            if not (sizes < 1e20).any() and not (sizes < 1e290).all():
                return None  # Both have blown up, and one has overflowed. Single precision does so early.
            walked, last = walked + np.abs(right - last), right
            spread = np.abs(batch[:, 1:] - batch[:, :1]).sum(axis=1)
            # The last two terms allow for single precision and for gradients taken by finite differences.
            slack = 1.01 * self.errors[row] + 1.2 * spread + 2e-7 * np.sqrt(self.steps[row]) * np.abs(right)
            off = ~(np.abs(given - right) <= slack + 2e-5 * walked + 1e-7 * walked.max())
            if off.any():
                return row, right, off
        return None

    def best_factor(self, habit: Habit, mask: Any = 1.0) -> float:
        """The one factor on every step that comes closest to the user's rows."""
        near = self.head(4)
        grid = np.outer([1, -1], np.geomspace(1e-7, 1e5, 241)).ravel()
        ratios = self.first_ratios()
        guesses = np.concatenate([ratios[np.isfinite(ratios)][:8], grid])
        mask = np.broadcast_to(mask, len(self.start))[:, None]
        misfit = np.sum(near._misses(habit, mask * guesses) ** 2, axis=0)
        return float(self._refined(habit, mask, guesses[[np.nan_to_num(misfit, nan=np.inf).argmin()]])[0])

    def best_factors(self) -> Array:
        """A factor for each parameter."""
        ratios = self.first_ratios()
        return self._refined("right", np.eye(len(ratios)), np.where(np.isfinite(ratios), ratios, 1.0))

    def first_ratios(self) -> Array:
        """The user's first move over the right one, for each parameter."""
        first, right = self.points[0], next(self.rows(self.start[:, None], "right", 1.0))[:, 0]
        return np.asarray((self.points[1] - first) / (right - first))

    def _misses(self, habit: Habit, factors: Array) -> Array:
        """For factors (D, B): how far each printed number is missed, in units of its rounding. Shape (numbers, B)."""
        starts = np.repeat(self.start[:, None], factors.shape[1], axis=1)
        misses = np.array(list(self.rows(starts, habit, factors))) - self.points[1:, :, None]
        unit = self.errors[1:] + 1e-6 * np.abs(self.points[1:] - self.points[0]).max(axis=1, keepdims=True) + 1e-300
        return np.asarray((misses / unit[..., None]).reshape(-1, factors.shape[1]))

    def _refined(self, habit: Habit, basis: Array, amounts: Array) -> Array:
        """Gauss-Newton steps over ever more rows."""
        for rows in 3, 3, 8, 8, 40, 40:
            width = 1e-6 * np.abs(amounts) + 1e-15
            tried = amounts[:, None] + np.column_stack([0 * width, np.diag(width)])
            misses = self.head(rows)._misses(habit, basis @ tried)
            slopes = (misses[:, 1:] - misses[:, :1]) / width
            if not (np.abs(slopes) < 1e150).all():
                break
            amounts = amounts - np.linalg.lstsq(slopes, misses[:, 0], rcond=None)[0]
        return amounts
