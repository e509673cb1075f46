"""Losses as mathematics."""

from gdviz.core.markup import Equation
from gdviz.core.numbers import show
from gdviz.core.symbols import all_subscripted
from gdviz.formula import Formula
from gdviz.formula.printing import Written, latex_of

_MOST_LISTED = 4
"""Parameters in a heading. Of more, only the first and the last are named."""


def formula_loss(formula: Formula, l1: float) -> Equation:
    """J(x, y) = …, with any L1 penalty."""
    names = formula.parameters
    listed = [latex_of(Written("name", name)) for name in names]
    shown = list(all_subscripted(names))
    if len(names) > _MOST_LISTED:
        listed[1:-1], shown[1:-1] = [r"\ldots"], ["…"]
    latex = f"J({', '.join(listed)}) = {formula.latex}"
    text = f"J({', '.join(shown)}) = {formula.understood}"
    if l1:
        latex += rf" + {latex_of(Written('number', show(l1)))} \left\|θ\right\|_{{1}}"
        text += f" + {show(l1)} ‖θ‖₁"
    return Equation(latex, text)
