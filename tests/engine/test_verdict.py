"""Statuses on losses that are made to mislead."""

import numpy as np
import pytest

from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare


def status(optimizer, **options):
    setup = Options(optimizers=[optimizer], **{"max_steps": 1500} | options)
    return prepare(setup.experiment()).run(0).finish().status.code


@pytest.mark.parametrize(
    ("formula", "start", "optimizer"),
    [
        ("exp(-x^2)", "1", "adam:lr=1"),
        ("exp(-x^2)+y^2", "1,1", "lion:lr=0.1"),
        ("exp(-x)+y^2", "0,1", "lion:lr=0.5"),
        ("exp(-x-y)+(x-y)^2", "0,1", "newton"),
        ("sigmoid(x)+y^2", "0,1", "cg"),
        ("1-exp(-x^2)+y^2", "30,1", "gd:lr=0.1"),
        ("x^3", "1", "newton"),
        ("x^3+y^2", "1,1", "newton"),
        ("x^2-y^2", "1,0", "gd:lr=0.1"),
        ("x^2-y^4", "1,0", "gd:lr=0.1"),
        ("-x^2", "1", "newton"),
        ("x^2+y^2*z", "1,0,0", "gd:lr=0.1"),
        ("x*y^2+x^2*y+z^2", "0,0,1", "gd:lr=0.1"),
        ("(y-x^2)(y-3x^2)", "0,1", "gd:lr=0.1"),
        ("x^2+cos(y)", "1e7,0", "gd:lr=0.01"),
        ("x^2+1e-9(y-5)^2", "1,0", "gd:lr=0.1"),
        ("|x|-|y|", "1,0", "gd:lr=0.001"),
        ("|x|+y^3", "1,1", "bfgs:lr=0.1"),
        ("|x|+exp(-y)", "1,1", "rmsprop:lr=1"),
        ("|x|+exp(-y)", "1,1", "lion:lr=0.5"),
        ("log(x)", "1", "bfgs:lr=0.01"),
        ("(x+y)^2+1e-6(x-y)", "1e9,0", "gd:lr=0.1"),
        ("(x+2y)^2+1e-7(2x-y)+z^2", "1e9,0,1", "newton"),
        ("(x-50)^2", "0", "adamw:lr=0.1,weight_decay=0.1"),
    ],
)
def test_it_is_no_minimum(formula, start, optimizer):
    assert status(optimizer, formula=formula, start=start) != "converged"


@pytest.mark.parametrize(
    ("formula", "start", "optimizer", "expected"),
    [
        ("1e15+(x-1)^2", "5", "gd:lr=0.1", "converged"),
        ("(x-1e9)^2", "1000000005", "gd:lr=0.1", "converged"),
        ("1e-30x^2", "1", "gd:lr=1e29", "converged"),
        ("x^4+y^2", "1,1", "newton", "converged"),
        ("x^10", "1", "newton", "converged"),
        ("(x+y)^2", "1,2", "gd:lr=0.1", "converged"),
        ("(xy)^2", "1,3", "gd:lr=0.05", "converged"),
        ("(x^2+y^2-1)^2", "0.5,0.01", "gd:lr=0.01", "converged"),
        ("f(x, y) = x^2", "1,1", "gd:lr=0.1", "converged"),
        ("relu(1-x)^2+y^2", "0,1", "gd:lr=0.7", "converged"),
        ("|x-y|+0.01(x+y)^2", "2,1", "bfgs", "converged"),
        ("sqrt(x^2+y^2)", "1,2", "linesearch:lr=1", "converged"),
        ("x^2", "1", "gd:lr=1", "max-steps"),
        ("x^2", "1", "gd:lr=1e-6", "max-steps"),
        ("x^2+y^2", "3.3,1", "lion:lr=1", "max-steps"),
        ("exp(x)", "0", "gd:lr=0.1", "max-steps"),
        ("x^2", "1", "gd:lr=1.0001", "diverged"),
        ("4(x-2.5)^2-1", "0", "gd:lr=0.85,max_steps=200", "diverged"),
        ("2x+3y", "0,0", "adam:lr=0.1", "diverged"),
        ("x+y^2", "0,1", "rmsprop:lr=0.1", "diverged"),
        ("|x|-y", "1.03,0", "gd:lr=0.1", "diverged"),
        ("(x-y)^2+x+y", "1,0", "rmsprop:lr=0.1", "diverged"),
        ("-exp(x)+y-log(y)", "1,1", "gd:lr=1", "diverged"),
        ("x-log(x)", "3", "gd:lr=10", "undefined"),
        ("x-log(x)", "2", "gd:lr=4", "undefined"),
        ("1/x^2+x^2", "2", "lion:lr=1", "undefined"),
    ],
)
def test_status(formula, start, optimizer, expected):
    assert status(optimizer, formula=formula, start=start) == expected


def test_a_stop_rule_that_fires_early_proves_nothing():
    assert status("gd:lr=1e-6", formula="x^2", start="1", stop="loss-change", tol=1e-4) == "stalled"


@pytest.mark.parametrize("optimizer", ["adam", "cg", "bfgs", "newton"])
@pytest.mark.parametrize("labels", [[0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 0, 1]], ids=["wholly", "partly"])
def test_separable_classes_have_no_minimum(optimizer, labels):
    x = np.array([[1, 0], [1, 0], [1, 0], [2, 0], [2, 0], [3, 1]])
    assert status(optimizer, data=(x, np.array(labels)), model="logistic", max_steps=300) != "converged"


@pytest.mark.parametrize("width", [3, 30])
@pytest.mark.parametrize("model", ["linear", "logistic"])
def test_repeated_and_constant_columns_still_converge(width, model):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(300, width)), random.integers(0, 2, 300)
    x = np.column_stack([x, 2 * x[:, 0], np.ones(300)])
    for optimizer in "gd", "newton":
        assert status(optimizer, data=(x, y), model=model) == "converged"


def test_a_badly_scaled_fit_is_not_done_when_its_steep_direction_is():
    x = np.linspace(1e5, 3e6, 20)
    data = x, 0.7 + 7e-7 * x - 3e-15 * x * x
    assert status("gd", data=data, model="poly:2", scale="none") != "converged"
    assert status("newton", data=data, model="poly:2", scale="none") == "converged"


def test_a_network_that_fits_every_row_has_converged():
    x = np.linspace(-1, 1, 4)
    assert status("bfgs", data=(x, np.sin(2 * x)), model="mlp:8") == "converged"


def test_least_absolute_errors_converge_at_their_corner():
    random = np.random.default_rng(1)
    x = random.normal(size=(50, 3))
    assert status("bfgs", data=(x, x.sum(axis=1) + random.normal(size=50)), loss="mae", max_steps=200) == "converged"


def test_a_blow_up_that_rounding_brings_to_rest_has_diverged():
    # Newton's step on this loss is x → −x³, until the curvature rounds to 0.
    assert status("newton", formula="sqrt(1+x^2)", start="1.5") == "diverged"
