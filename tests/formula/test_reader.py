import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.formula import parse, parse_list

READINGS = {
    "z=2x+3y+4": "2·x + 3·y + 4",
    "J(θ) = （θ−2.5）²−1": "f(θ) = (θ − 2.5)² − 1",
    "(x+1)(x-1)": "(x + 1)·(x − 1)",
    "xy^2+2x": "x·y² + 2·x",
    "-x**2 + 2^-x": "−x² + 2^(−x)",
    "x^y^z": "x^(y^z)",
    "x-(y-z)": "x − (y − z)",
    "x--y": "x − (−y)",
    "ax^2+bxy+cy^2": "a·x² + b·x·y + c·y²",
    "ax+ab": "a·x + a·b",
    "xyz": "x·y·z",
    "w1x1+w2x2": "w1·x1 + w2·x2",
    "theta0+theta1x": "theta0 + theta1·x",
    "2pix+πy": "2·π·x + π·y",
    "mu+xi+lr+size+xmax+cost+power^2": "mu + xi + lr + size + xmax + cost + power²",
    "sin x": "sin(x)",
    "sin 2x cos y": "sin(2·x)·cos(y)",
    "sinx+lnx^2": "sin(x) + ln(x²)",
    "sin x (1+x)": "sin(x)·(1 + x)",
    "sin^2(x)+cos²x": "sin(x)² + cos(x)²",
    "tan⁻¹x": "atan(x)",
    "xsin(x)": "x·sin(x)",
    "a(x+1)": "a·(x + 1)",
    "√x+√2y": "sqrt(x) + sqrt(2)·y",
    "log₂x+LOG10(x)": "log2(x) + log10(x)",
    "x₁+x_1+x[0]": "x1 + x1 + x0",
    "x_{1}^{2}": "x_1²",
    "x⁻¹÷[y+1]×2": "x⁻¹/(y + 1)·2",
    "1/2x+½y": "1/2·x + 1/2·y",
    "2e-3x": "0.002·x",
    "2e^x+Ae^(-kx)+xeˣ": "2·e^x + A·e^(−k·x) + x·e^x",
    "x2": "x2",
    "𝑥²＋１": "x² + 1",
    "||x|-1|+2|x||y|": "||x| − 1| + 2·|x|·|y|",
    "np.abs(x)+np.maximum(x,0)+math.pi*np.arctan(x)": "|x| + max(x, 0) + π·atan(x)",
    "np.power(x,3)+np.square(x)": "pow(x, 3) + square(x)",
    "f(e) = e*np.e": "f(e) = e·np.e",
    "f(ax, x) = ax+x": "f(ax, x) = ax + x",
}


@pytest.mark.parametrize(("text", "understood"), READINGS.items())
def test_reads_what_people_type(text, understood):
    formula = parse(text)
    assert formula.understood == understood
    assert parse(understood) == formula


@pytest.mark.parametrize(
    ("text", "parameters"),
    [
        ("x10+x2+x_1", "x_1 x2 x10"),
        ("b+A+c", "A b c"),
        ("f(y, x) = x+y", "y x"),
        ("z = f(x, y) = x^2", "x y"),
        ("f(x) = a x", "x a"),
        ("J(θ) = θ₁² + θ₀²", "θ0 θ1"),
    ],
)
def test_parameter_order(text, parameters):
    assert parse(text).parameters == tuple(parameters.split())


@pytest.mark.parametrize(
    ("text", "columns", "parameters", "used"),
    [
        ("y = ax+b", ["x", "y"], ("a", "b"), ("x",)),
        ("f(x; b, a) = a*X+b", ["x", "y"], ("b", "a"), ("x",)),
        ("a面积+b*总面积", ["面积", "价格"], ("a", "b", "总面积"), ("面积",)),
        ("a*`floor area`+b*'sepal.length'", ["Sepal.Length", "floor area"], ("a", "b"), ("Sepal.Length", "floor area")),
        ("A*exp(-t/T)+kt", ["t"], ("A", "k", "T"), ("t",)),
        ("cost+rate*t+np.e", ["t", "e"], ("cost", "rate"), ("t",)),
        ("b1age+page", ["Age"], ("b1", "page"), ("Age",)),
        ("exp*exp(c)+e^c", ["exp", "E"], ("c",), ("exp",)),
        ("a*`size (m²)`", ["size (m²)"], ("a",), ("size (m²)",)),
    ],
)
def test_columns(text, columns, parameters, used):
    formula = parse(text, columns)
    assert (formula.parameters, formula.columns) == (parameters, used)
    assert parse(formula.understood, columns) == formula


def test_constants_are_put_in():
    formula = parse("(a-x)^2 + by + a^2", constants={"a": -1, "b": 100})
    assert formula.understood == "(−1 − x)² + 100·y + (−1)²"
    assert formula.value([1, 2]) == 205


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("3+pi", 0, "no parameter"),
        ("x+9^9^9^9", 5, "finite"),
        ("x+sqrt(-1)", 2, "finite"),
        ("x+(-8)^0.5", 6, "finite"),
        ("1e308*10*x", 5, "finite"),
        ("x+inf", 2, "finite"),
        ("x+1e999", 2, "too large"),
        ("x/(1-1)", 1, "zero"),
        ("x^2+frob(x,2)", 4, "“frob”"),
        ("sqr(x)", 0, "“sqrt”"),
        ("np.load(x)", 0, "“load”"),
        ("x+sin(x,2)", 2, "one argument"),
        ("max(x)", 0, "two or more"),
        ("x+sin", 2, "needs an argument"),
        ("（x-1^2", 0, "never closed"),
        ("x-1)", 3, "never opened"),
        ("(x]", 2, "does not match"),
        ("x²+", 2, "must follow"),
        ("x+*y", 2, "missing"),
        ("x 2", 2, "operator"),
        ("2½x", 1, "mixed number"),
        ("x/2y", 3, "unclear"),
        ("e^2x", 3, "unclear"),
        ("|2|x|-1|", 2, "unclear"),
        ("0,5x", 1, "comma"),
        ("x^2=1", 3, "“=”"),
        ("x$", 1, "no meaning"),
        ("f(x,x)=x", 4, "twice"),
        ("a*`b c`", 2, "“b c”"),
        ("x+open('made','w').write('1')", 18, "dot"),
        pytest.param("x+" * 10_000 + "x", 20_000, "20000", id="long"),
        pytest.param("sin(" * 3000 + "x" + ")" * 3000, 403, "nested", id="calls"),
        pytest.param("-" * 5000 + "x", 4899, "nested", id="signs"),
        pytest.param("x^" * 5000 + "x", 9798, "nested", id="powers"),
        pytest.param("+".join(f"x{i:03}" for i in range(201)), 1000, "200 parameters", id="wide"),
    ],
)
def test_refusals_point_at_the_character(text, position, words):
    with pytest.raises(InputError, match=words) as caught:
        parse(text)
    assert (caught.value.field, caught.value.position) == ("formula", position)
    assert f"“{text[position]}” (character {position + 1})" in str(caught.value)


@pytest.mark.parametrize("text", ["", "  "])
def test_empty(text):
    with pytest.raises(InputError, match="empty"):
        parse(text)


def test_a_column_in_two_letter_cases_must_be_spelt_out():
    with pytest.raises(InputError, match="could be"):
        parse("a*age", ["Age", "AGE"])


@pytest.mark.parametrize("text", ["2x, 4y", "[2x, 4y]", "(2x), (4y)", "∇f = (2x; max(4y, 0))", "np.array([2*x, 4*y])"])
def test_lists(text):
    assert [entry.value([3, 5]) for entry in parse_list(text, ["x", "y"])] == [6, 20]


def test_list_entries_take_all_the_parameters_in_order():
    first, second = parse_list("(2x, 0)", ["y", "x"])
    assert first.parameters == second.parameters == ("y", "x")
    assert (first.value([3, 5]), second.value([3, 5])) == (10, 0)


@pytest.mark.parametrize(("text", "words"), [("2x, 4w", "“w”"), ("2x", "one entry"), ("2x,,y", "comma")])
def test_bad_lists(text, words):
    with pytest.raises(InputError, match=words) as caught:
        parse_list(text, ["x", "y"])
    assert caught.value.field == "gradient"


FRAGMENTS = [*"xyaeπθt012.+-*/^()[]|,=²⁻ˣ₁½√_`面 ", "sin", "max", "ln", "np.", "pi", "mu", "f(x)=", "1e308", "exp("]


@settings(derandomize=True, max_examples=1500, deadline=None)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=10).map("".join))
def test_any_text_gives_a_formula_or_an_input_error(text):
    columns = ["t", "面"]
    try:
        formula = parse(text, columns)
    except InputError as error:
        assert error.field == "formula"
        assert 0 <= error.position < max(1, len(text))
    else:
        again = parse(formula.understood, columns)
        assert again == formula
        assert again.source() == formula.source()
