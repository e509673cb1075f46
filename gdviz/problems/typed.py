"""Losses given as a function of the parameters: a typed formula, or a function in Python."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.numbers import show_all
from gdviz.core.work import tick
from gdviz.formula import Formula
from gdviz.problems.objective import Objective, differences


class FormulaObjective(Objective):
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.names, self.cost = formula.parameters, max(float(formula.size), 1.0)
        self.smooth, self.total = formula.smooth, formula.total

    def value(self, theta: Array) -> Array:
        return self.formula.value(theta)

    def gradient(self, theta: Array) -> Array:
        return self.formula.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return self.formula.hessian(theta)

    @cached_property
    def scalar_gradient(self) -> Any:  # type: ignore[override]
        return self.formula.scalar_gradient


@dataclass(frozen=True)
class PythonFunction:
    """A user's own loss, and perhaps its gradient. Each takes one position, as an array of shape (D,)."""

    value: Callable[[Array], Any]
    gradient: Callable[[Array], Any] | None
    names: Sequence[str]


class UserFunctionError(InputError):
    """A user's function raised. The original is the cause."""


class PythonObjective(Objective):
    """Calls the user's function once for each position. Without a gradient, it takes central differences.

    Probes go to places that no run visits, so unless it is `strict`, a place where the function raises only counts as
    outside the domain.
    """

    total = thread_safe = False

    def __init__(self, function: PythonFunction, strict: bool = False) -> None:
        self.function, self.names, self.strict = function, tuple(function.names), strict
        self.cost = 1000.0 * (1 if function.gradient else 2 * len(self.names))

    def value(self, theta: Array) -> Array:
        return self._each(self.function.value, theta, ())

    def gradient(self, theta: Array) -> Array:
        if self.function.gradient is None:
            return differences(self.value, theta)
        return self._each(self.function.gradient, theta, (len(theta),))

    def insist(self, theta: Array) -> None:
        strict = PythonObjective(self.function, strict=True)
        strict.value(theta)
        strict.gradient(theta)

    def check_gradient(self, theta: Array) -> None:
        """Refuse a gradient that disagrees with finite differences at `theta` and just beside it."""
        for point in theta, theta + 0.01 * np.cos(np.arange(len(theta))) * np.maximum(np.abs(theta), 1e-2):
            given, measured = self.gradient(point), differences(self.value, point)
            rounding = 1e-9 * abs(self.value(point)) / np.maximum(np.abs(point), 1e-2)
            if np.any(np.abs(given - measured) > 1e-3 * np.abs(measured).max() + rounding):
                message = _("Your gradient gives {given} at {point}, but finite differences give {measured}.")
                values = {"given": show_all(given), "point": show_all(point), "measured": show_all(measured)}
                raise InputError(message.format(**values), "gradient")

    def _each(self, function: Callable[[Array], Any], theta: Array, shape: tuple[int, ...]) -> Array:
        points = theta.reshape(len(theta), -1).T.copy()
        results = np.full((len(points), *shape), np.nan)
        for index in np.flatnonzero(np.isfinite(points).all(axis=1)):
            if index % 256 == 255:
                tick()
            try:
                results[index] = np.asarray(function(points[index]), float).reshape(shape)
            except OverflowError:
                results[index] = np.exp(1e3)  # Infinity, in a way that numpy too knows for an overflow.
            except Exception as error:
                maths_nan = isinstance(error, ValueError) and str(error).startswith(("math domain", "expected a "))
                if maths_nan or not self.strict:
                    continue
                message = _("Your function raised {error} at {point}.")
                fault = f"{type(error).__name__}: {error}"
                raise UserFunctionError(message.format(error=fault, point=show_all(points[index]))) from error
        return results.T.reshape(shape + theta.shape[1:])
