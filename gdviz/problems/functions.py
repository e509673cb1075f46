"""Losses given as a function of the parameters: a typed formula, or a function in Python."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.markup import Equation
from gdviz.formula import Formula
from gdviz.formula.graph import Node
from gdviz.formula.squares import jacobian_source, residuals_of
from gdviz.formula.structure import can_touch_zero
from gdviz.problems.notation import formula_loss
from gdviz.problems.objective import Objective
from gdviz.problems.scripts.excerpts import Excerpts
from gdviz.problems.scripts.literals import formula_functions


class FormulaObjective(Objective):
    """A loss that is typed as a formula of its parameters."""

    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.names, self.cost = formula.parameters, max(float(formula.size), 1.0)
        self.smooth, self.total = formula.smooth, formula.total
        self.floor = 0.0 if can_touch_zero(formula) else -np.inf

    def value(self, theta: Array) -> Array:
        return self._plus_l1(self.formula.value(theta), theta)

    def gradient(self, theta: Array) -> Array:
        return self.formula.gradient(theta)

    def hessian(self, theta: Array) -> Array:
        return self.formula.hessian(theta)

    @cached_property
    def scalar_gradient(self) -> Any:  # type: ignore[override]
        return self.formula.scalar_gradient

    @property
    def graph(self) -> tuple[Node, ...]:
        return self.formula.graph

    @property
    def understood(self) -> str:
        return self.formula.understood

    def equations(self, l1: float) -> tuple[Equation, ...]:
        return (formula_loss(self.formula, l1),)

    @cached_property
    def _residuals(self) -> tuple[Formula, ...]:
        return residuals_of(self.formula)

    @property
    def sum_of_squares(self) -> bool:
        return bool(self._residuals)

    def residual_jacobian(self, theta: Array) -> Array:
        return np.moveaxis(np.array([each.gradient(theta) for each in self._residuals]), (0, 1), (-2, -1))

    def source(self, curved: bool, excerpts: Excerpts) -> list[str]:
        names = ["value", "gradient"]
        if curved:
            names.append("hessian")
        functions = formula_functions(self.formula, curved)
        if excerpts.mentions(".residual_jacobian("):
            names.append("residual_jacobian")
            functions.append(jacobian_source(self._residuals))
        members = "".join(f"\n    {name} = staticmethod({name})" for name in names)
        return [*functions, f"class Objective:\n    smooth = {self.smooth}{members}"]


@dataclass(frozen=True, eq=False)
class PythonFunction:
    """A user's own loss, and perhaps its gradient. Each takes one position, as an array or a tensor of shape (D,).

    No two are equal: the same function may give other numbers than it did, once a global that it reads has changed.
    """

    value: Callable[[Array], Any]
    gradient: Callable[[Array], Any] | None
    names: Sequence[str]


class UserFunctionError(InputError):
    """A user's function raised. The original is the cause."""


def raised_by(name: str, error: BaseException) -> UserFunctionError:
    """The message for a fault in a user's optimizer or plugin, with the line where it lies."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith((str(Path(__file__).parents[1]), "<frozen"))]
    where = f" ({Path(own[0].filename).name}:{own[0].lineno})" if own else ""
    fault = f"{type(error).__name__}: {error}{where}"
    return UserFunctionError(_("“{name}” raised {error}.").format(name=name, error=fault), "optimizer")


def is_domain_error(error: BaseException | None) -> bool:
    """Whether Python's `math` raised where numpy gives NaN."""
    return isinstance(error, ValueError) and str(error).startswith(
        ("math domain", "expected a ", "cannot convert float")
    )
