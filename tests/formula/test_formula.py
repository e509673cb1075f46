import math
import re

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from gdviz.formula import parse

ORACLE = {
    "sigmoid": lambda u: 1 / (1 + sympy.exp(-u)),
    "softplus": lambda u: sympy.log(1 + sympy.exp(u)),
    "log2": lambda u: sympy.log(u, 2),
    "log10": lambda u: sympy.log(u, 10),
}
FUNCTIONS = ["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "exp", "log", "sqrt", *ORACLE]
SMOOTH = [
    *(f"{name}(x*y + x/3)" for name in FUNCTIONS),
    "(1-x)^2 + 100*(y-x^2)^2",
    "x^y + 2^(x*y) + y^-1.5",
    "x^-3*y^7 - (x+y)^20",
    "x/(1+exp(-x*y)) - y/(x-2)",
    "-20*exp(-0.2*sqrt((x^2+y^2)/2)) - exp(cos(2*pi*x))",
    "(x^2+y^4)^0.3 * x*x",
]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize("text", SMOOTH)
def test_matches_sympy(text):
    symbols = sympy.symbols("x y")
    expression = sympy.sympify(text, ORACLE)
    point = dict(zip(symbols, (0.7, 0.4), strict=True))
    formula = parse(text)
    for ours, theirs in [
        (formula.value, sympy.Matrix([expression])),
        (formula.gradient, sympy.Matrix([expression]).jacobian(symbols)),
        (formula.hessian, sympy.hessian(expression, symbols)),
    ]:
        expected = np.array(theirs.subs(point).evalf(), float).squeeze()
        np.testing.assert_allclose(ours(np.array([0.7, 0.4])), expected, rtol=1e-12)


EXPRESSIONS = st.recursive(
    st.sampled_from(["x", "y", "(x+0.5)", "(3y)"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from([*FUNCTIONS, "abs", "relu", "-", "2", "0.3"]), inner)
        | st.builds("({})^{}".format, inner, st.sampled_from([2, 3, -1, 0.5, 1.5]))
        | st.builds("{}({}, {}, 1)".format, st.sampled_from(["min", "max"]), inner, inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(EXPRESSIONS)
def test_single_batched_and_scalar_results_are_bit_identical(text):
    formula = parse(f"f(x, y) = {text}")
    batch = np.hstack([np.random.default_rng(0).uniform(-1, 3, (2, 16)), [[0, 1.3, 1.3, 1.3], [0, 0.5, 2, -1]]])
    for function in (formula.value, formula.gradient, formula.hessian):
        np.testing.assert_array_equal(function(batch), np.stack([function(point) for point in batch.T], -1))
    for point in batch.T:
        try:
            slopes = formula.scalar_gradient(tuple(point.tolist()))
        except (ArithmeticError, ValueError):
            continue
        assert {type(slope) for slope in slopes} == {float}
        np.testing.assert_array_equal(slopes, formula.gradient(point))


@pytest.mark.parametrize(
    ("text", "textbook"),
    [
        ("(x-2.5)^2-1", lambda x: 2 * (x - 2.5)),
        ("0.1x^2", lambda x: 0.2 * x),
        ("x^4-3x^3+2", lambda x: 4 * (x * x * x) - 9 * (x * x)),
        ("x^2+0.3x+sin(x)", lambda x: 2 * x + 0.3 + np.cos(x)),
    ],
)
def test_matches_textbook_programs_digit_for_digit(text, textbook):
    x = np.random.default_rng(1).normal(size=200)
    np.testing.assert_array_equal(parse(text).gradient(x[None])[0], textbook(x))


@pytest.mark.parametrize(
    ("text", "point", "slopes"),
    [
        ("|x|", [0], [0]),
        ("|x|", [-2], [-1]),
        ("relu(x)+relu(y)+relu(z)", [0, -1, 2], [0, 0, 1]),
        ("max(x,y)", [1, 1], [0.5, 0.5]),
        ("max(x,y,z)", [1, 1, 1], [1 / 3] * 3),
        ("min(x,y,z)", [1, 2, 1], [0.5, 0, 0.5]),
        ("max(x,x,y)", [1, 0], [1, 0]),
        ("sqrt(x^2+y^2)", [0, 0], [0, 0]),
        ("(x*x+y*y)^0.25", [0, 0], [0, 0]),
        ("sqrt(relu(x))", [-1], [0]),
        ("-20exp(-0.2sqrt(0.5(x^2+y^2)))", [0, 0], [0, 0]),
        ("sqrt(x)", [0], [math.inf]),
    ],
)
def test_kinks(text, point, slopes):
    assert parse(text).gradient(np.array(point, float)).tolist() == slopes


@pytest.mark.parametrize("text", ["sigmoid(x)", "softplus(x)", "tanh(x)", "1/(1+exp(-x))"])
def test_saturating_functions_stay_finite(text):
    formula, far = parse(text), np.array([[-1e300, -800, 800, 1e300]])
    assert all(np.isfinite(function(far)).all() for function in (formula.value, formula.gradient, formula.hessian))


@pytest.mark.parametrize("text", ["a*t^b", "(t/a)^b", "sqrt(a*t)*b"])
def test_a_zero_in_the_data_has_zero_derivatives(text):
    formula, theta, data = parse(text, ["t"]), np.array([2, 0.5]), [np.zeros(1)]
    assert not formula.gradient(theta, data).any()
    assert not formula.hessian(theta, data).any()


@pytest.mark.parametrize("text", ["x", "2x+3y", "0x", "x+t", "x+0t", "x*t*u+y"])
@pytest.mark.parametrize("batch", [(), (3,), (4, 1)])
def test_results_are_new_arrays_of_the_full_shape(text, batch):
    formula = parse(text, ["t", "u"])
    count = len(formula.parameters)
    theta, data = np.ones((count, *batch)), [np.ones(3) for name in formula.columns]
    shape = np.broadcast_shapes(batch, *(array.shape for array in data))
    for rank, function in enumerate((formula.value, formula.gradient, formula.hessian)):
        result = function(theta, data)
        assert result.shape == (count,) * rank + shape
        assert not any(np.shares_memory(result, array) for array in (theta, *data))


@pytest.mark.parametrize("text", ["x/x", "0*log(x)", "exp(log(x-1))", "sqrt(x-1)^2", "(x-1)^1.5"])
def test_the_domain_is_kept(text):
    assert np.isnan(parse(text).value(np.zeros(1)))


@pytest.mark.parametrize(
    ("text", "smooth", "total"),
    [
        ("x^2/2+sin(x)", True, True),
        ("log(1+x^2)+1/(1+e^x)+2^x", True, True),
        ("sqrt(x^2+1)", True, True),
        ("x*|t|", True, True),
        *((text, False, True) for text in ["|x|", "relu(x)", "min(x,1)", "sqrt(x^2+y^2)"]),
        *((text, True, False) for text in ["log(x)", "sqrt(x)", "1/x", "x^-2", "x^1.5", "x^y", "asin(x)"]),
    ],
)
def test_smooth_and_total(text, smooth, total):
    formula = parse(text, ["t"])
    assert (formula.smooth, formula.total) == (smooth, total)


def test_repeated_parts_are_computed_once():
    formula = parse("exp(x*y)+sin(exp(x*y))")
    assert formula.source().count("np.exp") == 2  # once in each function
    assert formula.size == 7


def test_source_stands_alone_and_holds_no_name_of_the_users():
    name = "__import__('os')"
    formula = parse(f"secret*sigmoid(`{name}`)+|other|^1.5", [name])
    assert not re.search("secret|other|import", formula.source())
    script = {"np": np}
    exec(formula.source(), script)
    arguments = np.array([-2.0, 3.0]), [np.arange(3.0)]
    np.testing.assert_array_equal(script["value"](*arguments), formula.value(*arguments))
    np.testing.assert_array_equal(script["gradient"](*arguments), formula.gradient(*arguments))


def test_a_long_sum():
    formula = parse("+".join(f"(x-{i})²" for i in range(2000)))
    assert formula.value([0]) == sum(i * i for i in range(2000))
    assert formula.gradient([0]).tolist() == [-2 * sum(range(2000))]
    assert formula.hessian([0]).tolist() == [[4000]]


def test_the_deepest_nesting():
    value, slope = 1.0, 1.0
    for _level in range(100):
        value, slope = math.sin(value), slope * math.cos(value)
    assert parse("sin(" * 100 + "x" + ")" * 100).gradient([1]) == pytest.approx([slope])
