"""Classes, validation rows, epochs and thinned traces, in the views and the exports."""

import csv
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor

from gdviz.engine import single, thinned
from gdviz.engine.trace import SERIES, Chunk
from gdviz.export.runs import Finished
from gdviz.export.table import write_csv
from gdviz.scene.theme import LIGHT
from gdviz.views.kept import KeptValues
from gdviz.views.plot2d.classes import class_color, principal_axes
from gdviz.views.plot2d.confusion import ConfusionView
from gdviz.views.plot2d.loss_parts.validation_marks import place_beside
from gdviz.views.plot2d.series import abscissas
from tests.ui.driver import count_color, pixels

CENTERS = np.array([[0, 0, 0], [6, 0, 3], [0, 6, -3]])


@pytest.fixture
def blobs(tmp_path):
    """Options for 60 rows in three classes that lie far apart."""
    points = np.repeat(CENTERS, 20, axis=0) + np.random.default_rng(0).normal(size=(60, 3)).round(2)
    rows = [f"{a:.2f},{b:.2f},{c:.2f},{('ant', 'bee', 'cat')[row // 20]}" for row, (a, b, c) in enumerate(points)]
    (tmp_path / "blobs.csv").write_text("\n".join(["a,b,c,kind", *rows]))
    return {"data": str(tmp_path / "blobs.csv"), "target": "kind", "model": "logistic", "max_steps": 60}


def test_the_confusion_matrix_counts_the_rows_at_the_playhead(open_window, qtbot, blobs):
    ui = open_window(**blobs, validation=0.25)
    view = ConfusionView()
    qtbot.addWidget(view)
    view.resize(700, 360)
    view.show_scene(ui.views["loss"].shown)
    assert view.matrices[1].counts.tolist() == [[5, 0, 0]] * 3
    ui.key("End")
    view.show_scene(ui.views["loss"].shown)
    assert count_color(view, QColor(LIGHT.accent)) > 5000
    assert [matrix.counts.tolist() for matrix, _cells in view.placed] == [(n * np.eye(3)).tolist() for n in (15, 5)]
    assert view.matrices[1].score == "accuracy 100.0% (15 of 15)"
    assert "actual: bee\npredicted: bee\n5 of" in view.describe(view.placed[1][1].center())


def test_regions_have_their_classes_colours_and_a_hollow_point_drags_its_own_row(open_window, blobs):
    ui = open_window(**blobs, features="a,b", validation=0.25)
    ui.controller.look(show=("map", "surface", "loss", "fit"))
    ui.key("End")
    view, picture = ui.views["fit"], pixels(ui.views["fit"])
    held_out = view.shown.race.fit.validation.data
    for code, place in enumerate([(-1, -2), (7, -1.5), (-1.5, 7)]):
        x, y = view.pixels(np.array(place)).astype(int)
        tint = np.median(picture[y - 9 : y + 9, x - 9 : x + 9].reshape(-1, 3), axis=0)
        assert tint.argmax() == np.argmax(class_color(LIGHT, code).getRgb()[:3]) and np.ptp(tint) > 10
    at = view.pixels(held_out.x[-1])
    assert picture[int(at[1]) - 1 : int(at[1]) + 2, int(at[0]) - 1 : int(at[0]) + 2].min(axis=2).max() > 245
    before = ui.experiment.problem.table.column("a").values.copy()
    ui.drag(view, at, view.pixels(np.array([3.0, 3.0])))
    assert np.flatnonzero(ui.experiment.problem.table.column("a").values != before).tolist() == [held_out.rows[-1]]


@pytest.mark.parametrize(("features", "editable"), [("a", True), ("a,b,c", False)])
def test_every_class_shows_with_any_number_of_features(open_window, blobs, features, editable):
    ui = open_window(**blobs, features=features, batch_size=4)
    ui.controller.look(show=("fit", "loss"))
    ui.key("End")
    view = ui.views["fit"]
    assert all(count_color(view, class_color(LIGHT, code)) > 80 for code in range(3))
    assert bool(view.grab_at(QPointF(*view.pixels(view._points[0])))) == editable


def test_principal_axes_agree_with_the_singular_vectors():
    random = np.random.default_rng(1)
    x = random.normal(size=(200, 2)) * (3, 2) @ random.normal(size=(2, 30)) + random.normal(size=(200, 30))
    left, sizes, _right = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)
    x = np.column_stack([x, np.full(200, 0.1)])
    assert np.abs(principal_axes(x)[0](x)) == pytest.approx(np.abs(left[:, :2] * sizes[:2]), abs=1e-6)


def test_the_best_step_is_marked_once_passed_and_the_csv_has_the_validation_loss(open_window, blobs, tmp_path):
    ui = open_window(**blobs, validation=0.25)
    view, trace = ui.views["loss"], ui.traces[0]
    assert [line.dashed for line in view.lines] == [False, True] and not view.best_steps()
    ui.key("End")
    assert list(view.best_steps().values()) == [trace.validation.argmin()]
    write_csv(Finished.of(view.shown.race), tmp_path / "run.csv")
    rows = csv.DictReader((tmp_path / "run.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["validation_loss"]) for row in rows] == trace.validation.tolist()


@pytest.mark.parametrize(("ring_y", "curve_y", "is_below"), [(200, 180, True), (200, 220, False), (395, 0, False)])
def test_the_best_steps_label_keeps_off_the_curves_and_within_the_plot(ring_y, curve_y, is_below):
    curve = np.column_stack([np.arange(400.0), np.full(400, curve_y)])
    place = place_beside(np.array([200.0, ring_y]), curve, QRectF(0, 0, 400, 400), SimpleNamespace(scale=1.0))
    assert (place[1] > ring_y) == is_below


def test_epochs_go_by_each_racers_batches(open_window, blobs):
    ui = open_window(**blobs, optimizers=["gd", "gd:batch_size=25"], against="epochs")
    scene = ui.views["loss"].shown
    assert abscissas(scene, scene.runners[0], np.arange(4)).tolist() == [0, 1, 2, 3]
    assert abscissas(scene, scene.runners[1], np.arange(4)) == pytest.approx([0, 25 / 60, 50 / 60, 1])
    assert "batch size 25" in ui.window.stage.legend._entries[1][1]


def test_a_thinned_trace_is_drawn_without_replaying(open_window, blobs, monkeypatch):
    for module in (thinned, single):
        monkeypatch.setattr(module, "MOST_POSITION_BYTES", 50_000)
    ui = open_window(**blobs | {"model": "mlp:16,10"}, plot="layers")
    ui.controller.look(show=("map", "surface", "loss", "fit", "network", "confusion"))
    ui.key("End")
    assert ui.traces[0].thinned
    assert ui.views["loss"].names == ["layer 1", "layer 2", "output layer"]
    scene = ui.views["loss"].shown
    monkeypatch.setattr(thinned.ReplayedPath, "__getitem__", lambda *_arguments: pytest.fail("a view replayed"))
    missing = max(set(range(60)) - set(ui.traces[0].kept()[0].tolist()))
    for plot in ("step", "parameters"):
        for view in ui.views.values():
            view.show_scene(replace(scene, at=missing + 0.5, view=scene.view.but(plot=plot)))
            view.grab()
    assert f"at step {ui.traces[0].held(missing)[0]}" in ui.views["fit"].frame.notes


def test_kept_values_are_those_of_the_last_position_kept(monkeypatch):
    monkeypatch.setattr(thinned, "MOST_POSITION_BYTES", 8 * 300 * 20)
    trace = thinned.ThinnedTrace(300, SERIES, None)
    trace.append(Chunk(0, np.repeat(np.arange(500.0)[:, None], 304, axis=1)))
    steps, values = KeptValues(trace, lambda _steps, positions: positions[:, 7]).at(slice(0, 500))
    assert steps.tolist() == values.tolist() == [trace.held(step)[0] for step in range(500)]
