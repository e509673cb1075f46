import builtins
import gc
import re
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFont, QImage, QPainter

import gdviz
from gdviz.core.markup import Equation
from gdviz.formula import parse
from gdviz.optimizers import BUILT_IN
from gdviz.problems.catalogue import functions
from gdviz.views.typeset.block import Block
from gdviz.views.typeset.equations import objective_of, rule_of
from gdviz.views.typeset.outlines import typeset
from gdviz.views.typeset.web import words_html

pytestmark = pytest.mark.usefixtures("qapp")

TABLE = {"x1": [1, 2, 3, 4, 5, 6], "a{b}$": [2, 1, 5, 3, 3, 7], "y": [0, 0, 1, 0, 1, 1]}


def font(pixels=20):
    chosen = QFont()
    chosen.setPixelSize(pixels)
    return chosen


def ink(content, width=600):
    """Which pixels are dark, with a margin of 10 around the block."""
    block = Block(content, font(), width)
    image = QImage(int(block.size.width()) + 20, int(block.size.height()) + 20, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    with QPainter(image) as painter:
        block.paint(painter, QPointF(10, 10), "black")
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., 1] < 128


def test_inline_mathematics_sits_on_the_baseline_of_the_text():
    dark = ink("x      $x$")
    half = dark.shape[1] // 2
    text, formula = (np.flatnonzero(part.any(axis=1)) for part in (dark[:, :half], dark[:, half:]))
    assert abs(text[-1] - formula[-1]) <= 1 and abs(text[0] - formula[0]) <= 1


@pytest.mark.parametrize("width", [60, 120, 200, 400])
def test_a_long_formula_is_never_cut_off(width):
    formula = parse("(1-x)^2 + 100(y-x^2)^2 + sqrt(x^2 + y^2 + x*y + 1)/(2 + sin(x))")
    equation = Equation(formula.latex, formula.understood)
    block, dark = Block(equation, font(), width), ink(equation, width)
    assert block.size.width() <= width and block.is_typeset == (width >= 200)
    assert dark[9:-9, 8:-8].sum() == dark.sum() > 500


def test_chinese_in_a_formula_is_drawn_with_its_own_letters():
    (piece,) = typeset(r"\frac{\text{损失}}{n}", False)
    assert [letters.text for letters in piece.outline.letters] == ["损失"]
    assert (ink(r"$\text{损}$") != ink(r"$\text{失}$")).sum() > 30


def test_bars_that_grow_are_drawn():
    bare, barred = ink(r"$$\frac{a}{b}$$"), ink(r"$$\left|\frac{a}{b}\right|$$")
    assert barred.sum(axis=0).max() > 1.5 * bare.sum(axis=0).max()


@pytest.mark.parametrize(
    "latex",
    [
        r"\mathbf{x}_t \leftarrow \boldsymbol{x}_{t-1} - \eta_t\,\nabla f(\bm{x})",
        r"\min_{x\in\mathbb{R}^n} \tfrac12 x^{\top}Qx + \lambda\lVert x\rVert_1",
        r"\mu I \preceq \nabla^2 f \preceq L I",
        r"\begin{aligned} v &= \gamma v + g, \\ x &= x - v \end{aligned}",
        r"a = 1 \\ b = 2",
        r"\left(\frac{\sqrt\kappa-1}{\sqrt\kappa+1}\right)^{2k}",
        r"\operatorname*{arg\,min}_\theta \mathcal{L}(\theta)",
        r"\mathbb{E}\big[\|g\|^2\big] \le \sigma^2",
        r"\begin{bmatrix} 1 & 0 \\ 0 & \kappa \end{bmatrix}",
        r"\underbrace{\beta m}_{\text{old}} + \overline{g} \approx 90\%",
        r"\langle \nabla f(x), y - x \rangle \geq 0",
        r"f''(x^*) > 0, \lambda_{\max}, O(1/\epsilon), \binom{n}{2}, \color{red}{x}",
    ],
)
def test_the_latex_of_lecture_notes_is_typeset(latex):
    assert typeset(latex, False) and typeset(latex, True)


@pytest.mark.parametrize(
    "latex",
    [
        r"\nosuch{x}",
        r"\frac{1}",
        "x^",
        "{x",
        r"\left( x",
        r"\input{notes.tex}",
        r"\includegraphics{a.png}",
        r"\href{a}{b}",
        r"\def\a{\a\a}\a",
        r"\newcommand{\a}[999999999]{x}\a",
        r"\left(\rule{1em}{99999999em}\right)",
        r"\hspace{9999999em}x",
        r"\sqrt{1+" * 40 + "x" + "}" * 40,
        "{" * 450 + "x" + "}" * 449,
    ],
)
def test_bad_or_boundless_latex_is_shown_as_typed_and_opens_no_file(latex, monkeypatch):
    typeset("x", False)
    opened = []
    monkeypatch.setattr(builtins, "open", lambda *arguments, **options: opened.append(arguments))
    assert words_html(f"${latex}$") == f"${latex}$" and not opened


def test_users_text_never_becomes_markup_in_a_page():
    words = r"""<script>a</script> **<i>** $\text{<img src=x>中"&}$ $\color{"><u>}{x}$ $\style{a:b}{y}$ $a<b$"""
    page = ElementTree.fromstring(f"<p>{words_html(words)}</p>")
    assert {each.tag for each in page.iter()} == {"p", "b", "span", "svg", "path", "text"}
    assert page.text == "<script>a</script> " and page.find("b").text == "<i>"
    assert all(re.fullmatch("[MLQCZ0-9 -]*", each.get("d")) for each in page.iter("path"))
    assert page.findall("span")[-1].get("aria-label") == "a<b"


def test_every_function_of_the_catalogue_is_typeset():
    for name in functions():
        (equation,) = objective_of(gdviz.run(function=name, lr=1e-6, max_steps=1).race)
        assert typeset(equation.latex, True), name


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ({}, ["ŷ = b + w₁ · x1 + w₂ · a{b}$", "J = (1/m) Σ (ŷ − y)²"]),
        ({"model": "logistic", "features": ["x1"]}, ["p = σ(b + w₁ · x1)"]),
        ({"model": "mlp:2", "task": "regress"}, ["ŷ = W₂ tanh(W₁ x + b₁) + b₂"]),
        (
            {"model": "b1*x1", "loss": "huber", "l2": 0.1, "subject_to": ["b1 >= 0"]},
            ["ŷ = b1·x1", "J = (1/m) Σ c·(|ŷ − y| − c/2) + λ Σ w², c = min(|ŷ − y|, δ)", "b1 ≥ 0"],
        ),
    ],
)
def test_a_fit_has_its_model_its_loss_and_its_constraints(options, lines):
    options = {"model": "linear", "target": "y", "lr": 0.01, "max_steps": 1} | options
    equations = objective_of(gdviz.run(data=TABLE, **options).race)
    assert [each.text for each in equations[: len(lines)]] == lines
    assert all(typeset(each.latex, True) for each in equations)


def rule(name, **options):
    race = gdviz.run(formula="x^2+3y^2", start=[0.3, 0.7], optimizers=[name], max_steps=3, **options).race
    run = race.run(0)
    run.finish()
    return rule_of(run.explain(1))


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "svrg"])
def test_every_rule_is_typeset(name):
    options = {}
    if name in ("frank-wolfe", "mirror", "barrier", "lagrangian"):
        options = {"subject_to": ["x + y = 1" if name == "mirror" else "x + y <= 2", "x >= 0", "y >= 0"]}
    equations = rule(name, lr=0.01, **options)
    assert len(equations) >= 2 and [each for each in equations if not typeset(each.latex, True)] == []


def test_a_users_rule_is_printed_from_its_arithmetic(only_built_in):
    @gdviz.register
    class Damped(gdviz.Optimizer):
        beta: float = 0.5

        def init(self, theta):
            return {"past_size": np.zeros_like(theta)}

        def step(self, theta, g, lr, t, state, f):
            size = self.beta * state["past_size"] + np.abs(g)
            return {"past_size": size, "step": -lr * g / np.sqrt(1 + size)}

    assert [each.latex for each in rule("damped", lr=0.1)[1:3]] == [
        r"\text{past_size} = β \cdot \text{past_size} + \left|g\right|",
        r"Δθ = -\frac{η g}{\sqrt{1 + \text{past_size}}}",
    ]


def test_a_kept_formula_takes_little_memory():
    typeset("x", False)
    tracemalloc.start()
    kept = [typeset(rf"\left(x-{number}\right)^2", False) for number in range(7000, 7020)]
    gc.collect()
    taken, _peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert all(kept) and taken / len(kept) < 25_000
