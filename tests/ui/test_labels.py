"""The words on a picture are true of what it draws. They are read from the SVG that the views paint."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

from gdviz.core.i18n import set_language
from gdviz.export.figure import Figure
from gdviz.scene.theme import LIGHT
from gdviz.ui.exporter import on_screen
from gdviz.views.paint.styling import racer_color, role_color
from tests.ui.driver import count_color, pixels

BOWL = {"formula": "x^2+3y^2", "start": "-3,2"}
LINE = {"x": [0.0, 1, 2, 3, 4, 5], "y": [1.0, 2.9, 5.2, 7.1, 8.8, 11.3]}
WIDE = {"a": [0.0, 1, 2, 3, 4, 5], "b": [1.0, 0, 2, 5, 1, 3], "c": [2.0, 2, 0, 1, 4, 3], "y": LINE["y"]}


def painted(ui, *views):
    with Figure(on_screen(ui.context), views, (1200, 900)) as figure:
        pieces = re.findall(r"<text[^>]*>([^<]*)</text>", figure.svg().decode())
    return html.unescape("".join(pieces))  # Qt cuts a label wherever its script changes.


def heading(view, color, ball):
    """The unit vector, with y upwards, from the ball to the middle of the pixels of this colour near it."""
    rows, columns = np.nonzero(np.abs(pixels(view) - color.getRgb()[:3]).max(axis=2) <= 25)
    offsets = np.column_stack([columns, rows]) - ball
    middle = offsets[np.hypot(*offsets.T) < 0.2 * min(view.area.width(), view.area.height())].mean(axis=0) * (1, -1)
    return middle / np.hypot(*middle)


@pytest.mark.parametrize(
    ("rule", "english", "chinese"),
    [
        ("gd:lr=0.1", "the step −η·g", "更新量 −η·g"),
        ("newton", "Newton's step −η·H⁻¹g", "牛顿步 −η·H⁻¹g"),
        ("adam:lr=0.5", "scaled step −η·s·mˆ", "缩放后的更新量 −η·s·mˆ"),
    ],
)
def test_the_key_names_the_step_and_the_true_gradient(open_window, rule, english, chinese):
    ui = open_window(**BOWL, optimizers=[rule])
    assert f"→ {english}⇢ true −∇J, direction only" in painted(ui, "map")
    set_language("zh")
    assert f"→ {chinese}⇢ 真实负梯度 −∇J，仅示方向" in painted(ui, "map")


@pytest.mark.parametrize("options", [{"optimizers": ["newton"]}, {"lr": 0.01, "noise": 100, "clip": 50}])
def test_the_dashed_arrow_points_straight_downhill_whatever_the_rule_is_given(open_window, options):
    ui = open_window(**BOWL, **options)
    ui.controller.look(show=("map",), range=(-6, 2, -3, 5))
    ui.settle()
    view = ui.views["map"]
    downhill = np.array([6, -12]) / np.hypot(6, 12)
    assert heading(view, role_color(LIGHT, "gradient"), view.pixels(np.array([-3.0, 2]))) == pytest.approx(
        downhill, abs=0.06
    )


def test_a_gradient_that_is_not_the_true_one_is_not_called_so(open_window):
    ui = open_window(data=LINE, batch_size=2, lr=0.01, noise=0.5, clip=3, start="0,0")
    given = "g = ∇J of the mini-batch + noise, clipped to 3"
    working = ui.window.step.working.text()
    assert given in painted(ui, "map") and given in working and "∇J(θ)" not in working
    assert "The true ∇J is (−12.1, −42.1)." in working


@pytest.mark.parametrize(("plot", "log"), [("gap", None), ("loss", True)])
def test_an_off_scale_label_gives_what_is_plotted(open_window, plot, log):
    """The second racer lands on the minimum, where the loss is −7 and the gap to it is 0."""
    ui = open_window(formula="x^2-7", start="3", optimizers=["gd:lr=0.1", "gd:lr=0.5"], max_steps=20)
    ui.controller.look(plot=plot, log=log)
    ui.key("End")
    assert "-7" not in painted(ui, "loss")
    assert float(ui.views["loss"].lines[1].caption(1)) == pytest.approx(0, abs=1e-10)


def test_a_path_off_the_map_is_labelled_in_the_maps_own_units(open_window):
    ui = open_window(data=LINE, scale="standard", lr=2, start="0,0", max_steps=5)
    ui.key("End")
    # Each step multiplies the error by −3. The scaled answer is the mean of y, and cov(x, y) / std(x).
    x, y = np.array(LINE["x"]), np.array(LINE["y"])
    expected = 244 * np.array([y.mean(), np.mean((x - x.mean()) * y) / x.std()])
    assert f"({expected[0]:.0f}, {expected[1]:.0f})" in painted(ui, "map")


def test_a_path_above_the_curve_is_labelled_with_its_loss(open_window):
    ui = open_window(formula="x^2", start="1", lr=2, max_steps=3)
    ui.key("End")
    assert "θ = -27, loss = 729" in painted(ui, "curve")


@pytest.mark.parametrize(
    ("views", "plot", "both"),
    [
        (["loss"], "loss", True),
        (["loss"], "parameters", True),
        (["loss"], "sharpness", True),
        (["loss"], "modes", False),
        (["fit"], "loss", False),
        (["fit", "map"], "loss", True),
    ],
)
def test_the_legend_lists_only_who_is_drawn(open_window, views, plot, both):
    ui = open_window(data=WIDE, optimizers=["gd", "adam"], max_steps=30)
    ui.controller.look(plot=plot, show=tuple(views))
    ui.settle()
    assert ("Adam" in painted(ui, *views)) == both
    assert (count_color(ui.window.stage.legend, racer_color(LIGHT, 1)) > 0) == both


def test_no_eigenvector_takes_a_racers_colour(open_window):
    ui = open_window(**BOWL, optimizers=["gd", "adam"])
    ui.controller.look(plot="modes")
    ui.key("End")
    assert [count_color(ui.views["loss"], racer_color(LIGHT, color)) > 0 for color in range(4)] == [
        False,
        False,
        True,
        True,
    ]


def test_each_fit_that_is_off_the_picture_is_named(open_window):
    ui = open_window(data=LINE, optimizers=["gd:lr=0.01", "momentum:lr=0.01"], start="100,0")
    for name in "Gradient descent", "Momentum":
        assert f"{name}: the fit is off the picture" in painted(ui, "fit")


def test_rings_are_mentioned_only_while_there_are_some(open_window):
    ui = open_window(data=LINE, batch_size=2, lr=0.01, max_steps=10)
    assert "ringed: this mini-batch" in painted(ui, "fit")
    ui.key("End")
    assert "ringed: this mini-batch" not in painted(ui, "fit")


@pytest.mark.parametrize("instant", [True, False])
def test_the_score_is_never_that_of_another_step(open_window, monkeypatch, instant):
    ui = open_window(data=LINE, lr=0.01, start="0,0", max_steps=50)
    if not instant:
        monkeypatch.setattr("gdviz.ui.docks.scores._INSTANT_COST", 0)
    panel = ui.window.result
    panel.follow(replace(ui.controller.scene(), at=50))  # The playhead has moved, and no worker has answered yet.
    score = panel.numbers.text().split("R² = ")[1]
    if instant:
        assert float(score) == pytest.approx(1 - ui.traces[0].losses[50] / np.var(LINE["y"]), abs=1e-4)
    else:
        assert score == "…"


def test_one_of_many_exact_answers_is_not_called_the_exact_one(open_window):
    ui = open_window(lesson="plane-fit")
    assert ui.window.result.coefficients.horizontalHeaderItem(2).text() == "One of many"


def test_a_fix_is_marked_as_a_suggestion(open_window):
    ui = open_window(formula="x^2", start="1", lr=1.5, max_steps=50)
    ui.key("End")
    assert ui.window.result.fix_words.text().startswith("Suggestion: Lower the rate")
