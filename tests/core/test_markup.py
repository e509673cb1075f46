import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gdviz.core.markup import is_marked, plain, spans
from gdviz.core.symbols import all_subscripted, subscripted, with_subscripts


def tagged(words):
    """Each span with m, b and i for what it is."""
    return [
        ("m" * bool(span.latex) + "b" * span.bold + "i" * span.italic, span.latex or span.text) for span in spans(words)
    ]


@pytest.mark.parametrize(
    "words",
    [
        "It costs $5.",
        "$5 and $10",
        "from $5-$10, or US$20,000 and US$30,000",
        "5$ or 10$",
        "一本书$5，一支笔$2。",
        "价格是$5和$10",
        "$ x $",
        "$HOME/$USER",
        "$a\nb$",
        "$$",
        "2*x*y",
        "a * b * c",
        "x**2 + y**2",
        "(a + b)*(c + d)*e",
        "θ* and J* are the optimum and its loss",
        "最优点θ*处的损失是J*。",
        "f(x*) ≤ f(y*)",
        "* one\n* two",
        "*never closed",
        "<b>bold</b> &amp; <img src=x> _a_ `b` # c [d](e)",
        "$" + "x" * 1001 + "$",
    ],
)
def test_what_is_no_markup_stays_as_it_is(words):
    assert not is_marked(words) and plain(words) == words


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (r"if $\eta < 2/L$.", [("", "if "), ("m", r"\eta < 2/L"), ("", ".")]),
        ("the $k$th", [("", "the "), ("m", "k"), ("", "th")]),
        ("$5 for $x$", [("", "$5 for "), ("m", "x")]),
        ("花$5买$x$个", [("", "花$5买"), ("m", "x"), ("", "个")]),
        ("从$1$减到$0.1$。", [("", "从"), ("m", "1"), ("", "减到"), ("m", "0.1"), ("", "。")]),
        ("会**发散**，而*不是*收敛", [("", "会"), ("b", "发散"), ("", "，而"), ("i", "不是"), ("", "收敛")]),
        ("**a *b* c**", [("b", "a "), ("bi", "b"), ("b", " c")]),
        ("**a *b***", [("b", "a "), ("bi", "b")]),
        ("***both***", [("bi", "both")]),
        ("**near θ* it slows**", [("b", "near θ* it slows")]),
        ("*at $x^*$ too*", [("i", "at "), ("mi", "x^*"), ("i", " too")]),
        ("$a*b$ and $c*d$", [("m", "a*b"), ("", " and "), ("m", "c*d")]),
        (r"\$x\$ and \*a\*", [("", "$x$ and *a*")]),
        ("$$\n x^2 \n$$", [("m", "x^2")]),
    ],
)
def test_markup_is_found(words, expected):
    assert tagged(words) == expected


@pytest.mark.parametrize(
    ("words", "reading"),
    [
        (r"**Stable** if $\eta < \frac{2}{L}$", "Stable if η < 2/L"),
        (r"$\theta_{t+1} = \theta_t - \eta \nabla J(\theta_t)$", "θₜ₊₁ = θₜ − η ∇J(θₜ)"),
        (r"$\frac{1}{2}x^2$", "(1/2)x²"),
        (r"$\frac{\sqrt{\kappa}-1}{\sqrt{\kappa}+1}$", "(√κ−1)/(√κ+1)"),
        (r"$e^{-x/2}$", "e^(−x/2)"),
        (r"$\text{mini-batch}_i$", "mini-batchᵢ"),
        (r"$\nosuch{x}$ and $\frac{1}$", r"$\nosuch{x}$ and $\frac{1}$"),
    ],
)
def test_words_read_well_in_a_terminal(words, reading):
    assert plain(words) == reading


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("$*\\ \nax5，中{}^_", max_size=24))
def test_only_stars_and_backslashes_are_ever_dropped(words):
    kept = "".join(span.text for span in spans(words))
    assert kept.translate({42: None, 92: None}) == words.translate({42: None, 92: None})
    assert isinstance(plain(words), str)


def test_numbered_names_have_subscripts():
    names = {"x1": "x₁", "x_1": "x₁", "theta0": "θ₀", "w12": "w₁₂", "w1_2": "w₁,₂", "β2": "β₂"}
    names |= {name: name for name in ("x", "layer1", "co2", "x1a", "楼1", "w[1]")}
    assert {name: subscripted(name) for name in names} == names
    assert all_subscripted(("theta0", "θ0")) == ("theta0", "θ0")
    assert with_subscripts("2x1^2 + x12 + k1 ≤ 1e1", ("x1", "x12")) == "2x₁^2 + x₁₂ + k1 ≤ 1e1"
