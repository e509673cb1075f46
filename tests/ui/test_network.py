"""The Network view, and backpropagation acted out in it."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolTip

from gdviz.cli.app import dispatch
from gdviz.scene.theme import LIGHT
from gdviz.scene.ticks import label
from gdviz.views.paint.styling import role_color
from tests.ui.driver import count_color, pixels, spot

X = np.random.default_rng(0).uniform(-1, 1, (40, 20))
XOR = {"data": {"across": X[:, 0], "up": X[:, 1], "y": 1 * (X[:, 0] * X[:, 1] > 0)}, "max_steps": 30, "lr": 0.5}
WIDE = {"data": (X, X[:, :3].argmax(axis=1)), "task": "classify", "max_steps": 5}


def test_weights_follow_the_playhead_and_give_their_numbers(open_window):
    ui = open_window(**XOR, model="mlp:2")
    assert list(ui.views) == ["network", "fit", "loss"]
    view = ui.views["network"]
    before = pixels(view)
    ui.key("End")
    assert (pixels(view) != before).any()
    gap = view.places.gaps[0]
    QTest.mouseMove(view, spot(0.8 * gap.starts[1] + 0.2 * gap.ends[1]))
    ui.until(lambda: "up → layer 1, unit 1" in QToolTip.text())
    assert f"w1[1,2] = {label(ui.traces[0].path[-1][1])}" in QToolTip.text()


def test_a_dead_unit_stands_out(open_window):
    ui = open_window(**XOR, model="mlp:2", activation="relu", start="1,1,1,1,0,-9,1,1,0")
    view = ui.views["network"]
    assert count_color(view, QColor(LIGHT.bad)) > 200
    alive, dead = (view.numbers_at(view.places.columns[1].box(unit).center()) for unit in (0, 1))
    assert "Dead" in dead and "b1[2] = −9" in dead and "Dead" not in alive


def test_a_wide_network_is_summarised(open_window):
    ui = open_window(**WIDE, model="mlp:24")
    assert set(ui.views) == {"network", "confusion", "loss"}
    view = ui.views["network"]
    corner = view.places.gaps[0].matrix.bottomLeft() + QPointF(0.5, -0.5)
    assert f"w1[24,1] = {label(ui.traces[0].path[0][23 * 20])}" in view.numbers_at(corner)
    assert "written out only for networks of up to" in ui.window.step.working.toPlainText()
    for name in ("map", "surface", "fit"):
        ui.menu(f"show={name}")
    assert len(ui.views) == 6 and view.width() >= 320 and view.height() >= 300


def test_backpropagation_is_acted_out_and_goes_on_into_the_rule(open_window):
    ui = open_window(**XOR, model="mlp:2", batch_size=8)
    panel, seen = ui.window.step, []
    ui.type(panel.row, "7")
    assert ui.experiment.view.row == 6
    text = panel.working.text()
    assert f"across = {label(X[6, 0])}" in text and "(batch size 8)" in text
    ui.click(panel.slow)
    for _stage in range(12):
        symbol = ui.window.caption.words.text().split(":")[0]
        seen.append(symbol)
        backward = symbol in ("δ2", "δ1", "∂L/∂w", "Σ")
        assert (count_color(ui.views["network"], role_color(LIGHT, "gradient"), 30) > 20) == backward
        panel.timer.timeout.emit()
        ui.settle()
    assert seen == ["x", "a1", "p", "L", "δ2", "δ1", "∂L/∂w", "Σ", "g", "Δθ", "θ", "x"] and ui.playback.at == 1


@pytest.mark.parametrize("suffix", ["svg", "pdf"])
def test_it_is_exported(qapp, tmp_path, suffix):
    path = tmp_path / f"network.{suffix}"
    np.savetxt(tmp_path / "xor.csv", np.column_stack([*XOR["data"].values()]), delimiter=",")
    options = ["--data", str(tmp_path / "xor.csv"), "--model", "mlp:3", "--lr", "0.5", "--max-steps", "5"]
    assert dispatch(["export", *options, "--view", "network", "-o", str(path)], None) == 0
    assert path.read_bytes().count(b"<image" if suffix == "svg" else b"/Subtype /Image") == 6
