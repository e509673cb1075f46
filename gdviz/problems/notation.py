"""Losses and models as mathematics."""

from collections.abc import Sequence

from gdviz.core.markup import Equation
from gdviz.core.numbers import show
from gdviz.core.plain_math import plain_math
from gdviz.core.symbols import line_latex
from gdviz.formula import Formula
from gdviz.formula.printing import Written, latex_of, written_names

_MOST_LISTED = 4
"""Parameters in a heading, or terms in a model. Of more, the middle ones are left to an ellipsis."""

_LONGEST = 400
"""Characters. A longer formula would fill the window, so only its beginning is shown, with an ellipsis."""


def formula_loss(formula: Formula, l1: float) -> Equation:
    """J(x, y) = …, with any L1 penalty."""
    names = _elided([latex_of(name) for name in written_names(formula.parameters)], r"\ldots")
    head = Equation(f"J({', '.join(names)})", f"J({', '.join(_elided(formula.parameters, '…'))})")
    return _penalised(_equated(head, right_side(formula)), l1, r"\left\|θ\right\|_{1}", "‖θ‖₁")


def fit_equations(output: Equation, loss: str, classes: int, l2: float, l1: float) -> tuple[Equation, Equation]:
    """The model and the loss.

    Args:
        output: what the model computes, before any sigmoid or softmax.
        loss: the loss's `formula`.
        classes: how many there are, or 0 for a regression.
    """
    head = {0: "ŷ", 2: "p"}.get(classes, "z")
    if head == "p" and output.latex:
        output = Equation(f"σ({output.latex})", f"σ({output.text})")
    loss, comma, definition = loss.partition(", ")
    loss += " + λ Σ w²" * bool(l2)
    whole = _penalised(Equation(line_latex(loss), loss), l1, r"\sum \left|w\right|", "Σ |w|")
    if comma:
        whole = Equation(rf"{whole.latex},\quad {line_latex(definition)}", f"{whole.text}, {definition}")
    return _equated(Equation(line_latex(head), head), output), whole


def right_side(formula: Formula) -> Equation:
    text = formula.understood.removeprefix(f"f({', '.join(formula.parameters)}) = ")
    if len(text) > _LONGEST:
        return Equation("", text[:_LONGEST].rpartition(" ")[0] + " …")
    return Equation(formula.latex, text)


def weighted_sum(features: Sequence[str], degree: int) -> Equation:
    """b + w₁ x + w₂ x² and so on, in the order of a linear model's parameters."""
    count = len(features) * degree
    terms = ["b"]
    for index in range(count) if count < _MOST_LISTED else (0, None, count - 1):
        if index is None:
            terms.append(r"\cdots")
            continue
        power, feature = divmod(index, len(features))
        term = Written("verbatim", features[feature])
        if power:
            term = Written("power", args=(term, Written("number", str(power + 1))))
        terms.append(latex_of(Written("product", "*", (Written("name", f"w{index + 1}"), term))))
    return from_latex(" + ".join(terms))


def layered(count: int, activation: str) -> Equation:
    """W₂ tanh(W₁ x + b₁) + b₂, for `count` layers. Of more than three, the middle ones are left to an ellipsis."""
    name = rf"\operatorname{{{activation}}}" if len(activation) > 1 else activation
    latex = "W_{1} x + b_{1}"
    if count > 3:
        return from_latex(rf"W_{{{count}}} {name}(\cdots {name}({latex}) \cdots) + b_{{{count}}}")
    for layer in range(2, count + 1):
        latex = f"W_{{{layer}}} {name}({latex}) + b_{{{layer}}}"
    return from_latex(latex)


def from_latex(latex: str) -> Equation:
    return Equation(latex, plain_math(latex))


def _elided(names: Sequence[str], dots: str) -> Sequence[str]:
    return names if len(names) <= _MOST_LISTED else [names[0], dots, names[-1]]


def _equated(left: Equation, right: Equation) -> Equation:
    return Equation(right.latex and f"{left.latex} = {right.latex}", f"{left.text} = {right.text}")


def _penalised(loss: Equation, l1: float, latex: str, text: str) -> Equation:
    if not l1:
        return loss
    strength = latex_of(Written("number", show(l1)))
    return Equation(loss.latex and f"{loss.latex} + {strength} {latex}", f"{loss.text} + {show(l1)} {text}")
