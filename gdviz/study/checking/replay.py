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
from gdviz.problems.objective import Objective, leading

Habit = (
    Literal["right", "forward", "backward", "once", "lagging", "summed", "whole-position", "whole-step"]
    | Literal["swapped", "paired", "featureless"]
)
"""How a program goes about a step: rightly, a parameter at a time, with an old gradient, in whole numbers, or with a
wrong gradient."""


def _gradient(f: Objective, habit: Habit) -> Callable[[Array], Array]:
    if habit == "swapped":
        return lambda theta: f.gradient(theta)[::-1].copy()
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

    Where only the loss was printed, that is the one column of `points`, and the start is `origin`.
    """

    f: Objective
    plan: Plan
    points: Array
    errors: Array
    steps: Array
    raw: bool = False
    origin: Array | None = None

    @property
    def start(self) -> Array:
        return np.asarray(self.points[0]) if self.origin is None else self.origin

    def own(self, theta: Array) -> Array:
        """From the units of `points` to the objective's."""
        return theta if self.raw else self.f.from_user(theta)

    def head(self, rows: int) -> "Attempt":
        return replace(self, points=self.points[:rows], errors=self.errors[:rows], steps=self.steps[:rows])

    def opening(self, rows: int, steps: int = 300) -> "Attempt":
        """The first rows, as far as they are finite and within so many steps. It keeps three if it can."""
        finite = (np.abs(self.points) < (1e150 if self.origin is None else 1e300)).all(axis=1)
        return self.head(min(rows, leading(finite), max(3, leading(self.steps <= steps))))

    def rows(self, starts: Array, habit: Habit, factor: Any) -> Iterator[Array]:
        """What a program would have printed (D, B), from the second row on."""
        iterates = replay(self.f, self.plan, self.own(starts), habit, factor)
        for gap in np.diff(self.steps):
            for _step in range(gap):
                theta = next(iterates)
            if self.origin is not None:
                yield self.f.value(theta)[None]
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

    def is_chaotic(self, row: int) -> bool:
        """Whether a change in the last digits of the start would have changed this row in its first."""
        head = self.head(row + 1)
        nudge = 1e-13 * (np.abs(self.start) + self.plan.lr * np.abs(self.f.gradient(self.own(self.start))))
        *_earlier, last = head.rows(self.start[:, None] + nudge[:, None] * [0, 1, -1, 2], "right", 1.0)
        return bool(np.ptp(last, axis=1).max() > 1e-4 * np.abs(last).max())
