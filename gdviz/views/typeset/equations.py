"""A race's objective and a racer's rule, as equations to typeset."""

from collections.abc import Sequence

from gdviz.core.i18n import _
from gdviz.core.markup import Equation
from gdviz.experiment.race import Race
from gdviz.optimizers.explain import Explanation

_MOST_TOGETHER = 8


def objective_of(race: Race) -> tuple[Equation, ...]:
    """One line each: the loss, after the model if it is a fit's, and then the constraints. It computes nothing."""
    return (*loss_of(race), *constraints_of(race))


def loss_of(race: Race) -> tuple[Equation, ...]:
    return race.f.equations(race.experiment.problem.l1) or (Equation("", _("Your Python function")),)


def constraints_of(race: Race) -> tuple[Equation, ...]:
    constraints = race.f.constraints.constraints if race.f.constraints else ()
    return tuple(Equation(each.function.latex, each.understood) for each in constraints)


def together(equations: Sequence[Equation]) -> Equation | None:
    """On one line, with commas. Of very many, only the first are given, and an ellipsis."""
    if len(equations) > _MOST_TOGETHER:
        equations = [*equations[:_MOST_TOGETHER], Equation(r"\ldots", "…")]
    if not equations:
        return None
    return Equation(r",\quad ".join(each.latex for each in equations), ",  ".join(each.text for each in equations))


def rule_of(explanation: Explanation) -> tuple[Equation, ...]:
    """One line for each term that has a formula, from g to the new θ. `role_color` gives the colour of its role."""
    return tuple(term.equation for term in explanation.terms if term.formula)
