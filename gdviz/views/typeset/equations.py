"""A race's objective and a racer's rule, as equations to typeset."""

from gdviz.core.i18n import _
from gdviz.core.markup import Equation
from gdviz.experiment.race import Race
from gdviz.optimizers.explain import Explanation


def objective_of(race: Race) -> tuple[Equation, ...]:
    """One line each: the loss, after the model if it is a fit's, and then the constraints. It computes nothing."""
    return (*loss_of(race), *constraints_of(race))


def loss_of(race: Race) -> tuple[Equation, ...]:
    return race.f.equations or (Equation("", _("Your Python function")),)


def constraints_of(race: Race) -> tuple[Equation, ...]:
    constraints = race.f.constraints.constraints if race.f.constraints else ()
    return tuple(Equation(each.function.latex, each.understood) for each in constraints)


def rule_of(explanation: Explanation) -> tuple[Equation, ...]:
    """One line for each term that has a formula, from g to the new θ. `role_color` gives the colour of its role.

    Any step's explanation will do: `scene.detail.explanation`, or off the GUI thread `race.run(index).explain(0)`.
    """
    return tuple(term.equation for term in explanation.terms if term.formula)
