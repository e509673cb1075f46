"""From a table to a moving fit."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtTest import QTest

from gdviz.engine.plan import Status
from gdviz.problems.kinds import CatalogueProblem
from gdviz.scene.theme import LIGHT
from gdviz.tables import GENERATORS
from gdviz.views.paint.styling import racer_color
from tests.ui.driver import LEFT, count_color, spot
from tests.ui.test_views import has_color

X = np.array([20.0, 43, 63, 26, 53, 31, 58, 46])
Y = np.array([120.0, 128, 141, 126, 134, 128, 136, 132])
LINE = {"data": {"age": X, "pressure": Y}}


def fitted(ui):
    return ui.controller.started.race.f.to_user(ui.traces[0].path[-1])


def test_a_pasted_table_is_previewed_and_fitted(open_window):
    ui = open_window(formula="x^2")
    rows = [f"{x};{'ab'[i % 2]};{y}".replace(".", ",") for i, (x, y) in enumerate(zip(X, Y, strict=True))]
    QGuiApplication.clipboard().setText("\n".join(["Clinic", "age;ward;pressure", *rows, "NA;a;130"]))
    ui.control("V")
    dialog = ui.dialog()
    assert dialog.summary.text() == "8 rows are used, and 1 dropped." and "11" in dialog.notes.text()
    assert (dialog.target.value(), dialog.separator.value(), dialog.preview.item(0, 0).text()) == (
        "pressure",
        ";",
        "20",
    )
    dialog.features.item(1).setCheckState(Qt.CheckState.Checked)
    ui.settle()
    assert "ward=b" in dialog.notes.text()
    dialog.features.item(1).setCheckState(Qt.CheckState.Unchecked)
    ui.settle()
    ui.press("Fit this")
    ui.key("End")
    assert fitted(ui) == pytest.approx(np.polyfit(X, Y, 1)[::-1], rel=1e-6)
    table = ui.window.result.coefficients
    assert table.item(1, 1).text() == table.item(1, 2).text() == f"{np.polyfit(X, Y, 1)[0]:.6g}"
    assert f"R² = {np.corrcoef(X, Y)[0, 1] ** 2:.4g}" in ui.window.result.numbers.text()


def test_a_dropped_file_can_be_read_another_way(open_window, tmp_path):
    ui = open_window(formula="x^2")
    (path := tmp_path / "years.csv").write_text("2020,2021\n1,3\n2,5\n4,9\n")
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(path)])
    ui.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime, LEFT, Qt.KeyboardModifier.NoModifier))
    ui.settle()
    dialog = ui.dialog()
    ui.type(dialog.header, "1")
    ui.pick(dialog.target, "2020")
    ui.type(dialog.encoding, "no-such")
    assert "no-such" in dialog.error.text() and not dialog.ok.isEnabled()
    ui.type(dialog.encoding, "latin-1")
    ui.pick(dialog.separator, "Comma")
    ui.pick(dialog.decimal, "1.5")
    ui.press("Fit this")
    assert fitted(ui) == pytest.approx([1, 2])
    ui.click(ui.window.problem.data.columns)
    ui.pick(ui.dialog().target, "2020")
    ui.press("Fit this")
    assert fitted(ui) == pytest.approx([-0.5, 0.5])


def test_a_file_that_is_no_table_leaves_the_work_alone(open_window, tmp_path):
    ui = open_window(formula="x^2")
    (path := tmp_path / "empty.csv").write_text("")
    ui.window.sources.open_path(path)
    ui.settle()
    assert "empty.csv" in ui.dialog().error.text() and not ui.dialog().ok.isEnabled()
    ui.press("Cancel")
    assert ui.experiment.problem.formula == "x^2"


def test_scaling_turns_the_ravine_into_a_bowl_and_keeps_the_answer(open_window):
    ui = open_window(**LINE, scale="none")
    condition = lambda: np.linalg.cond(ui.controller.started.race.f.hessian(np.zeros(2)))  # noqa: E731
    assert condition() > 1e4 and ui.traces[0].status != Status.CONVERGED
    ui.pick(ui.window.problem.data.scale, "Standard")
    assert condition() == pytest.approx(1) and "scaled" in ui.views["map"].frame.x_name
    assert fitted(ui) == pytest.approx(np.polyfit(X, Y, 1)[::-1], rel=1e-6)


def test_a_penalty_whose_curvature_overflows_is_still_shown(open_window):
    ui = open_window(**LINE, lr=0.001)
    panel = ui.window.problem.data
    ui.click(panel.more.heading)
    ui.type(panel.l2, "1e308")
    assert ui.controller.started.race.experiment.problem.l2 == 1e308 and ui.traces[0].status.name == "DIVERGED"


def test_models_losses_and_penalties_are_set_in_the_dock(open_window):
    ui = open_window(**LINE, optimizers=["bfgs"])
    panel = ui.window.problem.data
    ui.pick(panel.model, "Polynomial")
    ui.type(panel.degree, "3")
    assert fitted(ui) == pytest.approx(np.polyfit(X, Y, 3)[::-1], rel=1e-4)
    ui.pick(panel.model, "Logistic")
    assert "pressure" in panel.error.text() and panel.model.value() == "poly"
    ui.pick(panel.model, "Formula")
    ui.type(panel.formula, "k*age")
    assert fitted(ui) == pytest.approx([X @ Y / (X @ X)])
    ui.pick(panel.loss, "Sum of squared errors")
    assert ui.traces[0].losses[-1] == pytest.approx(Y @ Y - (X @ Y) ** 2 / (X @ X))
    ui.click(panel.more.heading)
    ui.type(panel.l2, "1000")
    assert fitted(ui) == pytest.approx([X @ Y / (X @ X + 1000)])
    ui.pick(panel.loss, "Huber")
    ui.type(panel.loss_settings.fields["delta"], "2")
    assert ui.controller.started.race.f.loss.delta == 2
    ui.pick(panel.model, "Network")
    ui.type(panel.units, "3,2")
    assert len(fitted(ui)) == 6 + 8 + 3 and panel.scale.value() == "auto"


def test_the_mini_batch_is_ringed(open_window):
    ui = open_window(**LINE)
    panel, view = ui.window.problem.data, ui.views["fit"]
    ui.click(panel.more.heading)
    ui.type(panel.batch, "1")
    ui.click(panel.shuffle)
    beside = view.pixels(np.column_stack([X, Y])) + np.array([6.5, 0])
    for step in range(2):
        assert [has_color(view, at, racer_color(LIGHT, 0), 1) for at in beside[:3]] == [row == step for row in range(3)]
        ui.key("Right")


def test_points_are_dragged_added_and_removed(open_window):
    ui = open_window(**LINE)
    view = ui.views["fit"]
    ui.drag(view, view.pixels(np.array([43.0, 128])), view.pixels(np.array([40.0, 138])))
    data = ui.controller.started.race.f.data
    assert (data.x[1, 0], data.y[1]) == pytest.approx((40, 138), abs=0.2)
    assert fitted(ui) == pytest.approx(np.polyfit(data.x[:, 0], data.y, 1)[::-1], rel=1e-5)
    for rows in (9, 8):
        QTest.mouseDClick(view.viewport(), LEFT, pos=spot(view.pixels(np.array([55.0, 122]))))
        ui.settle()
        assert ui.controller.started.race.f.rows == rows


@pytest.mark.parametrize("kind", GENERATORS)
def test_each_generated_set_is_fitted_and_drawn(open_window, kind):
    ui = open_window(formula="x^2", optimizers=["adam"])
    ui.menu(f"generate={kind}")
    ui.key("End")
    assert ui.traces[0].losses[-1] < 0.7 * ui.traces[0].losses[0]
    if GENERATORS[kind].classes <= 2:  # With more, the regions take the classes' colours and not the racer's.
        assert count_color(ui.views["fit"], racer_color(LIGHT, 0), 50) > 100  # A curved sheet is translucent.
    ui.click(ui.window.problem.formula_button)
    assert "fit" not in ui.views


def test_the_plane_moves_in_3d_and_leaves_others_behind(open_window):
    ui = open_window(lesson="plane-fit")
    from gdviz.views.fit_data import ghosts

    ui.key("End")
    assert len(ghosts(ui.controller.scene())) == np.sum(-np.diff(ui.traces[0].losses) > 0.5) > 5
    view = ui.views["fit"]
    corner = np.array([1.0, 1.0, 0.0])
    corner[2] = view._heights(ui.traces[0].path[-1], np.array([0.0, 1.0]))
    corner[0] = 0
    assert has_color(view, view.projection.pixels(corner), racer_color(LIGHT, 0))


def test_many_features_show_predicted_against_actual(open_window):
    x = np.random.default_rng(0).normal(size=(50, 4))
    ui = open_window(data=(x, x @ [1, 2, 3, 4]))
    assert (ui.views["fit"].frame.x_name, ui.views["fit"].frame.y_name) == ("predicted", "y")


def test_a_change_of_model_is_dropped_once_its_table_has_gone(open_window):
    ui = open_window(**LINE)
    ui.context.edits.change_model("poly:2", lambda error: None)
    ui.context.edits.open_function("booth")
    ui.settle()
    assert ui.experiment.problem == CatalogueProblem("booth")
