import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.formula import parse, parse_difference


@pytest.mark.parametrize(
    ("typed", "latex"),
    [
        ("((x))^2 + (3*y^2)", "x^{2} + 3 y^{2}"),
        ("(x+1)/(2*y)", r"\frac{x + 1}{2 y}"),
        ("1/2*x^2", r"\frac{1}{2} x^{2}"),
        ("x/y/2", r"\frac{x}{y \cdot 2}"),
        ("-x/2", r"-\frac{x}{2}"),
        ("2*(1/3)*x", r"2 \cdot \frac{1}{3} x"),
        ("x - (y - 1) + (y - x)", "x - (y - 1) + y - x"),
        ("x*(-y)", "x (-y)"),
        ("(-x)^2 - -x^2", "(-x)^{2} - (-x^{2})"),
        ("(x^2)^y", "(x^{2})^{y}"),
        ("(x/y)^2", r"\left(\frac{x}{y}\right)^{2}"),
        ("e^(-x^2/(2y))", "e^{-x^{2}/(2 y)}"),
        ("sqrt(x1^2 + theta0)", r"\sqrt{x_{1}^{2} + θ_{0}}"),
        ("sin(x)^2 + log(y)", r"\sin^{2}(x) + \ln(y)"),
        ("2.5e-8*x + 1e-9", r"2.5 \times 10^{-8} x + 10^{-9}"),
        ("rate*x", r"\text{rate} \cdot x"),
        ("theta0 + θ0", r"\text{theta0} + \text{θ0}"),
    ],
)
def test_it_is_printed_as_a_textbook_would(typed, latex):
    assert parse(typed).latex == latex


def test_a_column_keeps_its_name_and_a_constant_shows_its_value():
    assert parse("b1*x1 + k", ["x1"], {"k": -2}).latex == r"b_{1} \cdot \text{x1} + (-2)"


def test_a_constraint_keeps_its_sides():
    assert parse_difference("x/2", "y", ("x", "y"), {}, "≥").latex == r"\frac{x}{2} \ge y"


def _larger(smaller):
    return st.one_of(
        st.builds("({}){}({})".format, smaller, st.sampled_from("+-*/*/^"), smaller),
        st.builds("({}){}({}){}({})".format, smaller, st.sampled_from("*/-"), smaller, st.sampled_from("*/"), smaller),
        st.builds(
            "{}({})".format, st.sampled_from(["-", "sin", "exp", "sqrt", "abs", "ln", "tanh", "square"]), smaller
        ),
        st.builds("({})^2".format, smaller),
        st.builds("max({}, {})".format, smaller, smaller),
    )


@settings(max_examples=400, derandomize=True, deadline=None)
@given(
    st.recursive(st.sampled_from(["x", "y", "x", "y", "2", "3", "0.5", "pi", "2e-5", "1e-5"]), _larger, max_leaves=9)
)
def test_what_is_printed_reads_back_as_the_same_function(typed):
    try:
        formula = parse(f"f(x, y) = {typed}")
    except InputError:
        assume(False)
    again = parse(f"f(x, y) = {formula.latex}")
    points = np.random.default_rng(0).uniform(0.3, 1.7, (2, 8))
    with np.errstate(all="ignore"):
        values, nudged = formula.value(points), formula.value(points * (1 + 1e-12))
        is_tame = np.isclose(values, nudged, rtol=1e-8, atol=0) & np.isfinite(values)
        assert again.value(points)[is_tame] == pytest.approx(values[is_tame], rel=1e-6, abs=1e-9), formula.latex
