"""The views' places in the window and in figures, and how they look there."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QApplication, QComboBox, QSplitterHandle, QStyle, QStyleOptionComboBox

from gdviz.export.figure import Figure
from gdviz.export.runs import Finished
from gdviz.export.staging import ExportScene
from gdviz.views.paint.styling import racer_color
from gdviz.views.plot2d.contour_map import MapView
from tests.ui.driver import count_color, pixels

BOWL = {"formula": "x^2 + 4y^2", "start": "-2,1", "range": "-3,3,-2,2", "max_steps": 40}


def resize(ui, width, height):
    ui.window.resize(width, height)
    ui.until(lambda: ui.window.size().toTuple() == (width, height))
    ui.settle()


def places(ui):
    return {
        name: (view.mapTo(ui.window.stage, QPoint()).toTuple(), view.size().toTuple())
        for name, view in ui.views.items()
    }


def scales(view):
    return np.array(view.area.size().toTuple()) / np.diff(view.frame.box)[::2]


@pytest.mark.parametrize(("lesson", "scene"), [("newton", 3), ("newton", 1), ("multipliers", 2)])
def test_the_map_fills_its_room_with_landscape_at_true_angles(open_window, lesson, scene):
    ui = open_window(lesson=lesson, scene=scene)
    resize(ui, 1366, 768)
    view, asked = ui.views["map"], ui.experiment.view.range
    area, box = view.area.toRect(), view.frame.box
    assert area.width() > 280 and area.width() > view.width() - 150 and area.height() > view.height() - 100
    assert scales(view)[0] == pytest.approx(scales(view)[1], rel=0.01)
    assert box != asked and (np.subtract(box, asked) * [-1, 1, -1, 1] >= 0).all()
    painted = pixels(view)[area.top() + 2 : area.bottom() - 1, area.left() + 2 : area.right() - 1]
    assert (painted == QColor(ui.controller.theme.paper).getRgb()[:3]).all(axis=2).mean() < 0.01
    assert ui.controller.landscape.box == asked


def test_play_a_drag_and_a_zoom_move_no_view(open_window):
    ui = open_window(**BOWL | {"range": None})
    resize(ui, 1300, 700)
    view, before = ui.views["map"], places(ui)
    ui.key("End")
    start = view.pixels(np.array([-2.0, 1.0]))
    ui.drag(view, start, start + 25)
    assert ui.experiment.start != (-2, 1) and places(ui) == before
    box, aspect = view.frame.box, np.divide(*np.diff(ui.experiment.view.range)[::2])
    at = view.area.topLeft() + QPointF(60, 60)
    under = view.point_at(at)
    buttons = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(view.viewport(), QWheelEvent(at, at, QPoint(), QPoint(0, 240), *buttons))
    ui.settle()
    assert view.frame.box[1] < box[1] and places(ui) == before
    assert np.abs(view.pixels(under) - at.toTuple()).max() < 12  # The ticks' labels may change in width.
    assert np.divide(*np.diff(ui.experiment.view.range)[::2]) == pytest.approx(aspect)


def test_a_splitter_stays_where_it_was_dragged_until_the_views_change(open_window):
    ui = open_window(lesson="momentum", scene=2)
    resize(ui, 1366, 768)
    view, height = ui.views["map"], ui.views["map"].height()
    (handle,) = [each for each in ui.window.stage.findChildren(QSplitterHandle) if each.isVisible()]
    ui.drag(handle, (50, 1), (50, -40))
    share = view.height() / ui.window.stage.height()
    assert view.height() < height - 30 and view.area.width() > view.width() - 150
    ui.key("PageDown")
    resize(ui, 1366, 700)
    assert view.height() / ui.window.stage.height() == pytest.approx(share, abs=0.04)
    for _ in range(2):
        ui.menu("show=surface")
    assert view.height() / ui.window.stage.height() > share + 0.05


@pytest.mark.parametrize("size", [(390, 800), (975, 700), (1920, 700)])
def test_a_figure_shows_exactly_its_range(open_window, size):
    started = open_window(**BOWL).controller.started
    scene = ExportScene.of(Finished(started.race, started.runs, started.traces), "light").at(0)
    with Figure(scene, ["loss", "map"], size):
        (view,) = [
            each for each in QApplication.allWidgets() if isinstance(each, MapView) and not each.updatesEnabled()
        ]
        assert view.frame.box == (-3, 3, -2, 2) and scales(view)[0] == pytest.approx(scales(view)[1], rel=0.01)
        assert view.area.width() * view.area.height() > 0.3 * view.width() * view.height()


def test_a_noisy_path_is_a_haze_under_its_latest_steps(open_window):
    ui = open_window(lesson="mini-batches", scene=4)
    resize(ui, 1366, 768)
    ui.key("End")
    view, theme = ui.views["map"], ui.controller.theme
    assert 60 < count_color(view, racer_color(theme, 0), 30) < 700
    assert count_color(view, racer_color(theme, 1), 30) < 1200
    halfway = view.pixels(ui.traces[0].path[-4:-2].mean(axis=0)).round().astype(int)
    around = pixels(view)[halfway[1] - 1 : halfway[1] + 2, halfway[0] - 1 : halfway[0] + 2]
    assert np.abs(around - racer_color(theme, 0).getRgb()[:3]).max(axis=2).min() < 40


def test_the_floor_of_a_dark_surface_stands_out_from_the_walls(open_window):
    ui = open_window(**BOWL)
    ui.menu("theme=dark")
    view = ui.views["surface"]
    x, y = view.projection.pixels(np.array([0.42, 0.58, 0.01])).round().astype(int)
    floor, wall = pixels(view)[y, x], QColor(ui.controller.theme.panel).getRgb()[:3]
    assert np.subtract(floor, wall) @ [0.3, 0.59, 0.11] > 30


def test_the_longest_name_of_a_loss_fits_its_box_in_a_narrow_dock(open_window):
    ui = open_window(lesson="backpropagation")
    resize(ui, 1366, 768)
    ui.window.resizeDocks([ui.window.docks["problem"]], [251], Qt.Orientation.Horizontal)
    ui.settle()
    (box,) = [each for each in ui.window.findChildren(QComboBox) if each.currentText() == "Half mean squared error"]
    option = QStyleOptionComboBox()
    box.initStyleOption(option)
    field = box.style().subControlRect(QStyle.CC_ComboBox, option, QStyle.SC_ComboBoxEditField, box)
    assert ui.window.docks["problem"].width() < 260
    assert box.fontMetrics().horizontalAdvance(box.currentText()) <= field.width()
