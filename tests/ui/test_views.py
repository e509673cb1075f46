"""The pictures, by their pixels, and what the mouse does in them."""

import itertools

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QToolButton, QToolTip

from gdviz.experiment.experiment import Camera
from gdviz.scene.camera import Projection
from gdviz.scene.occlusion import hidden
from gdviz.scene.theme import LIGHT
from gdviz.scene.units import to_units
from gdviz.views.paint.styling import racer_color, role_color
from gdviz.views.plot2d.series import PLOTS
from gdviz.views.plot3d import surface
from tests.ui.driver import count_color, pixels, spot

BOWL = {"formula": "x^2+3y^2", "start": "-3,2", "lr": 0.1, "range": "-4,4,-4,4"}


def has_color(view, at, color, reach=4):
    x, y = round(at[0]), round(at[1])
    patch = pixels(view)[y - reach : y + reach + 1, x - reach : x + reach + 1]
    return bool((np.abs(patch - color.getRgb()[:3]).max(axis=2) < 30).any())


def wheel(widget, at, notches):
    target, nothing = getattr(widget, "viewport", lambda: widget)(), Qt.KeyboardModifier.NoModifier
    place = QPointF(*at), QPointF(target.mapToGlobal(spot(at)))
    phase = Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(
        target, QWheelEvent(*place, QPoint(), QPoint(0, 120 * notches), Qt.MouseButton.NoButton, nothing, phase, False)
    )


def test_trails_show_only_what_has_happened(open_window):
    ui = open_window(**BOWL)
    ui.menu("terms")
    view, color = ui.views["map"], racer_color(LIGHT, 0)
    third = view.pixels(np.array([-3 * 0.8**3, 2 * 0.4**3]))
    assert not has_color(view, third, color)
    ui.key("End")
    assert has_color(view, third, color)
    ui.key("Home")
    assert not has_color(view, third, color)


def test_the_surface_is_drawn_and_lit_with_the_ball_on_it(open_window):
    ui = open_window(**BOWL)
    view = ui.views["surface"]
    picture = pixels(view)
    colored = picture[np.ptp(picture, axis=2) > 25]
    assert len(colored) > 0.08 * view.width() * view.height() and len(np.unique(colored, axis=0)) > 300
    assert has_color(view, view.projection.pixels(np.array([1 / 8, 6 / 8, 21 / 64])), racer_color(LIGHT, 0))


def test_without_opengl_the_surface_says_why_and_the_rest_works(open_window, monkeypatch):
    monkeypatch.setattr(surface, "has_opengl", lambda: False)
    ui = open_window(**BOWL)
    ui.key("End")
    assert count_color(ui.views["map"], racer_color(LIGHT, 0)) > 50
    assert count_color(ui.views["surface"], racer_color(LIGHT, 0)) == 0
    assert count_color(ui.views["surface"], QColor(LIGHT.muted), 40) > 100
    ui.menu("3d")
    assert list(ui.views) == ["map", "loss"]


def test_a_diverged_racer_leaves_a_marker_and_the_rest_stay_readable(open_window):
    ui = open_window(lesson="learning-rates")
    ui.key("End")
    curve, loss = ui.views["curve"], ui.views["loss"]
    assert curve.frame.box[:2] == (-1, 6) and loss.frame.box[3] < 10
    # The first step goes from (0, 5.25) to (7.5, 24), and so leaves the picture at its top.
    top = pixels(curve)[int(curve.area.top()) : int(curve.area.top()) + 16]
    assert (np.abs(top - racer_color(LIGHT, 3).getRgb()[:3]).max(axis=2) < 12).sum() > 40


def test_the_tangent_has_the_slope_of_the_curve(open_window):
    ui = open_window(formula="x^2", start="-2", lr=0.1, range="-4,4")
    view, heights = ui.views["curve"], ui.controller.landscape.heights
    assert has_color(view, view.pixels(np.array([-3, heights(np.array(4 + 4.0))])), role_color(LIGHT, "gradient"), 6)


@pytest.mark.parametrize(
    ("options", "name", "to"), [(BOWL, "map", (2, -3)), ({"lesson": "parabola"}, "curve", (6, 0.5))]
)
def test_dragging_the_start_previews_whole_paths(open_window, options, name, to):
    ui = open_window(**options)
    ui.key("A")  # A lesson's open question holds the paths back.
    view, size = ui.views[name], len(ui.traces[0].path[0])
    handle, target = view._start(), view.pixels(np.array(to, float))
    ui.drag(view, handle, target, release=False)
    assert ui.traces[0].path[0] == pytest.approx(to[:size], abs=0.06) and ui.playback.at == 0
    held = pixels(ui.views["loss"])
    ui.release(view, target)
    assert (np.ptp(held, axis=2) > 40).sum() > 2 * (np.ptp(pixels(ui.views["loss"]), axis=2) > 40).sum()
    assert len(ui.controller.history.past) == 1


def test_clicking_the_surface_starts_there(open_window):
    ui = open_window(**BOWL)
    view = ui.views["surface"]
    ui.click(view, view.projection.pixels(np.array([*to_units(np.array([-1.0, 3]), (-4, 4, -4, 4)), 28 / 64])))
    assert ui.experiment.start == pytest.approx((-1, 3), abs=0.15)


def test_the_surface_orbits_zooms_and_pans(open_window):
    ui = open_window(**BOWL)
    view, camera = ui.views["surface"], ui.controller.scene().view.camera
    before = pixels(view)
    ui.drag(view, (60, 80), (160, 100))
    turned = ui.experiment.view.camera
    assert (turned.azimuth, turned.elevation) == pytest.approx((camera.azimuth - 40, camera.elevation + 8))
    assert (pixels(view) != before).mean() > 0.1
    wheel(view, (100, 100), 2)
    ui.settle()
    QTest.mousePress(view, Qt.MouseButton.MiddleButton, pos=QPoint(50, 90))
    QTest.mouseMove(view, QPoint(90, 90))
    QTest.mouseRelease(view, Qt.MouseButton.MiddleButton, pos=QPoint(90, 90))
    assert ui.experiment.view.camera.distance < camera.distance and ui.experiment.view.camera.center != (0, 0, 0)
    assert not ui.window.isWindowModified()


def test_the_first_camera_looks_into_the_valley(open_window):
    ui = open_window(formula="0.1x^2+2y^2", start="-5,-2", lr=0.3)
    ui.key("End")
    view = ui.views["surface"]
    path = view.lines[0].units(np.arange(len(ui.traces[0])))
    assert not hidden(ui.controller.landscape.level, view.projection.eye, path[1:]).any()
    assert hidden(ui.controller.landscape.level, Projection(Camera()).eye, path[1:]).all()


def test_panning_and_zooming_resample_the_landscape(open_window):
    ui = open_window(**BOWL)
    view = ui.views["map"]
    ui.drag(view, view.pixels(np.array([3.0, -3])), view.pixels(np.array([1.0, -3])))
    assert ui.controller.landscape.box == pytest.approx((-2, 6, -4, 4), abs=0.05)
    wheel(view, view.pixels(np.array([2.0, 0])), 4)
    ui.settle()
    landscape = ui.controller.landscape
    assert 3 < np.ptp(landscape.grid[0]) < 5
    assert landscape.loss[0, 0] == pytest.approx(landscape.box[0] ** 2 + 3 * landscape.box[2] ** 2)
    ui.control("0")
    assert ui.experiment.view.range is None


def test_a_trail_tells_its_numbers_and_a_click_jumps_there(open_window):
    ui = open_window(**BOWL)
    ui.key("End")
    view = ui.views["map"]
    second = view.pixels(np.array([-1.92, 0.32]))
    QTest.mouseMove(view.viewport(), spot(second))
    ui.until(lambda: "step 2\nθ = (-1.92, 0.32)" in QToolTip.text())
    ui.click(view, second)
    assert ui.playback.at == 2 and ui.experiment.start == (-3, 2)
    loss = ui.views["loss"]
    ui.click(loss, loss.unit_pixels(loss.lines[0].units(np.array([1])))[0])
    assert ui.playback.at == 1


@pytest.mark.parametrize(
    ("plot", "first"),
    [
        ("loss", 21),
        ("gap", 21),
        ("gradient", 180**0.5),
        ("step", 1.8**0.5),
        ("rate", 0.1),
        ("sharpness", 6),
        ("parameters", -3),
    ],
)
def test_each_plot_shows_its_quantity(open_window, plot, first):
    ui = open_window(**BOWL)
    ui.menu(f"plot={plot}")
    ui.menu("log=False")
    ui.key("End")
    view = ui.views["loss"]
    assert has_color(view, view.pixels(np.array([0.0, first])), racer_color(LIGHT, int(plot == "parameters")))


def test_line_searches_are_plotted_against_their_evaluations(open_window):
    ui = open_window(function="rosenbrock", optimizers=["linesearch:lr=1"], max_steps=20)
    ui.key("End")
    ui.menu("against=evaluations")
    assert ui.views["loss"].frame.box[1] >= ui.traces[0].evaluations[-1] > 100
    assert not ui.window.result.standings.isColumnHidden(3)


@pytest.mark.parametrize("option", ["field", "ellipse", "minima", "height=log", "terms"])
def test_each_overlay_changes_the_map(open_window, option):
    ui = open_window(function="booth", optimizers=["adam:lr=0.5"])
    before = pixels(ui.views["map"])
    ui.menu(option)
    assert (pixels(ui.views["map"]) != before).any(axis=2).sum() > 30


def test_a_spike_in_a_long_run_stays_visible(open_window):
    from gdviz.experiment.experiment import Recorded

    ui = open_window(**BOWL)
    points = np.zeros((60_000, 2))
    points[41_234] = 3, -3
    ui.controller.edit(ui.experiment.but(paths=(Recorded("long", tuple(map(tuple, points.tolist()))),)))
    ui.settle()
    ui.key("End")
    assert has_color(ui.views["map"], ui.views["map"].pixels(np.array([2.9, -2.9])), racer_color(LIGHT, 1))
    ui.click(ui.window.racers.forget)
    assert len(ui.traces) == 1


def test_many_parameters_show_a_labelled_slice(open_window):
    ui = open_window(formula="a^2+2b^2+3c^2+4d^2")
    assert "slice of 4 parameters" in ui.views["map"].frame.notes[0]
    assert "true loss" in " ".join(ui.views["surface"].room.notes)
    ui.menu("slice")
    ui.click(ui.dialog().principal)
    ui.pick(ui.dialog().axes[1], "d")
    assert (ui.views["map"].frame.x_name, ui.views["map"].frame.y_name) == ("a", "d")


def test_a_view_can_take_all_the_space(open_window):
    ui = open_window(**BOWL)
    ui.click(ui.views["map"].findChild(QToolButton))
    menu = next(each for each in ui.window.findChildren(QMenu) if each.isVisible())
    next(action for action in menu.actions() if "alone" in action.text()).trigger()
    menu.close()
    ui.settle()
    assert ui.views["map"].width() == ui.window.stage.width()
    ui.menu("reset-layout")
    ui.menu("show=surface")
    assert list(ui.views) == ["map", "loss"]


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "-x^2", "start": "1", "lr": 1},
        {"formula": "x^2-y^2", "start": "1,1", "optimizers": ["gd:lr=3", "gd:lr=0.5", "adam"]},
        {"formula": "sin(x)+sin(y)", "start": "1e308,1e-300", "lr": 1},
        {"formula": "1e305x^2", "start": "10", "lr": 1},
        {"formula": "x^2+y^2", "start": "1e-200,0", "lr": 0.5},
        {"data": {"x": [1e-150, 2e-150, 4e-150], "y": [1e150, 1e150, 3e150]}, "lr": 9},
    ],
)
def test_every_plot_survives_the_ends_of_the_floats(open_window, options):
    ui = open_window(**options, max_steps=2000)
    for key, plot, log in itertools.product(["Home", "End"], PLOTS, [None, False, True]):
        ui.controller.look(plot=plot, log=log, ellipse=True, field=True)
        ui.key(key)
        box = np.reshape(ui.views["loss"].frame.box, (2, 2))
        assert np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()


def test_a_run_that_thrashes_does_not_paint_the_map_over(open_window):
    x = np.random.default_rng(0).uniform(30, 100, (100, 2))
    ui = open_window(data=(x, x.sum(axis=1) + 20 * np.sin(x[:, 0]) > 130), model="logistic", lr=0.1)
    ui.key("End")
    view = ui.views["map"]
    assert 100 < count_color(view, racer_color(LIGHT, 0)) < 0.2 * view.area.width() * view.area.height()


def test_the_legend_states_what_repeats_a_run(open_window):
    ui = open_window(formula="x^2", optimizers=["momentum:lr=0.0009491,beta=0.96"], clip=2)
    assert [words for _runner, words, _box in ui.window.stage.legend._entries] == [
        "Momentum  η = 0.0009491, β = 0.96, clip = 2"
    ]


def test_a_surface_that_has_not_been_drawn_takes_no_gesture(open_window):
    ui, view, asked = open_window(**BOWL), surface.SurfaceView(), []
    view.intents.start_moved.connect(asked.append)
    view.intents.camera_moved.connect(asked.append)
    view.show_scene(ui.controller.scene())
    QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=QPoint(50, 50))
    ui.drag(view, (50, 50), (90, 90))
    assert not asked
