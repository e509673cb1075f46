import numpy as np
import pytest

from gdviz.core.errors import InputError
from gdviz.engine.plan import Status
from gdviz.optimizers import BUILT_IN
from gdviz.study.options import Options
from gdviz.study.race import prepare


def race_of(**options):
    return prepare(Options(**options).experiment())


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "newton"])
@pytest.mark.parametrize("function", ["booth", "himmelblau"])
def test_every_rule_gets_close_and_stays_there(function, name):
    losses = race_of(function=function, optimizers=[name]).run(0).finish().losses
    assert losses[-1] < 1e-3 * losses[0]


@pytest.mark.parametrize("function", ["ripples", "ackley", "rastrigin"])
def test_a_rate_that_settles_beats_one_that_jumps_lower(function):
    assert race_of(function=function).run(0).finish().status == Status.CONVERGED


@pytest.mark.parametrize("formula", ["1e-12(x^2+5y^2)", "1e12(x^2+5y^2)", "(x-1e6)^2+y^2", "x-log(x)", "x^3-3x"])
def test_start_and_rate_suit_the_formulas_scale_and_domain(formula):
    assert race_of(formula=formula).run(0).finish().status == Status.CONVERGED


def test_weight_decay_does_not_blow_up_on_large_targets():
    x = np.linspace(0, 1, 20)
    assert race_of(data=(x, 3e6 * x), optimizers=["adamw"], max_steps=2000).run(0).finish().status != Status.DIVERGED


def test_a_formula_that_is_nowhere_defined_is_refused():
    with pytest.raises(InputError, match="start"):
        race_of(formula="sqrt(-1-x^2)")
