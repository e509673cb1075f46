"""A trackpad's pinch and two-finger scrolling, with the events that macOS sends."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtWidgets import QApplication

KIND, PHASE, KEYS = Qt.NativeGestureType, Qt.ScrollPhase, Qt.KeyboardModifier


def surface(view):
    return view.viewport() if hasattr(view, "viewport") else view


def pinch(view, at, values, ends=True):
    """Qt gives such an event the position in the window."""
    in_window = view.mapTo(view.window(), at)
    places, device = (in_window, in_window, view.mapToGlobal(at)), QPointingDevice.primaryPointingDevice()
    events = [(KIND.BeginNativeGesture, 0), *((KIND.ZoomNativeGesture, value) for value in values)]
    for kind, value in events + [(KIND.EndNativeGesture, 0)] * ends:
        QApplication.sendEvent(surface(view), QNativeGestureEvent(kind, device, 2, *places, value, QPointF()))


def scroll(view, at, by, keys=KEYS.NoModifier):
    """In ten parts, and then a flick."""
    part = QPoint(*by) / 10
    events = [(PHASE.ScrollBegin, QPoint()), *[(PHASE.ScrollUpdate, part)] * 10]
    for phase, pixels in [*events, (PHASE.ScrollMomentum, part * 50), (PHASE.ScrollEnd, QPoint())]:
        event = QWheelEvent(at, view.mapToGlobal(at), pixels, pixels * 2, Qt.MouseButton.NoButton, keys, phase, False)
        QApplication.sendEvent(surface(view), event)


def spans(view):
    return np.diff(view.frame.box)[::2]


@pytest.mark.parametrize(("formula", "name"), [("x^2 + 3*y^2", "map"), ("x^2", "curve")])
def test_a_pinch_zooms_about_the_fingers_and_is_undone_at_once(open_window, formula, name):
    ui = open_window(formula=formula)
    view = ui.views[name]
    at = view.area.center() + QPointF(40, -30)
    before, under = spans(view), view.point_at(at)
    pinch(view, at, [2**0.05 - 1] * 20)
    ui.settle()
    assert spans(view)[0] == pytest.approx(before[0] / 2, rel=0.03)
    assert view.point_at(at)[0] == pytest.approx(under[0], abs=0.01 * before[0])
    ui.control("Z")
    assert ui.experiment.view.range is None


def test_two_fingers_drag_the_map_and_with_the_command_key_zoom_it(open_window):
    ui = open_window(formula="x^2 + 3*y^2")
    view = ui.views["map"]
    at, before = view.area.center(), spans(view)
    under = view.point_at(at)
    scroll(view, at, (60, -40))
    ui.settle()
    assert not ui.controller.dragging and spans(view) == pytest.approx(before, rel=0.02)
    assert view.pixels(under) == pytest.approx([at.x() + 60, at.y() - 40], abs=3)
    scroll(view, at, (0, 100), KEYS.ControlModifier)
    ui.settle()
    assert (spans(view) < 0.8 * before).all()


def test_a_gesture_ends_by_itself_and_stops_at_the_limit(open_window):
    ui = open_window(formula="x^2 + 3*y^2")
    view = ui.views["map"]
    pinch(view, view.area.center() + QPointF(40, -30), [9] * 30, ends=False)
    assert ui.controller.dragging
    ui.until(lambda: not ui.controller.dragging)
    assert 1e-13 < np.diff(ui.experiment.view.range)[0] < 1e-8


def test_the_surface_is_zoomed_turned_and_panned(open_window):
    ui = open_window(formula="x^2 + 3*y^2")
    view, at, first = ui.views["surface"], QPointF(100, 100), ui.views["surface"].shown.view.camera
    pinch(view, at, [1.25**0.1 - 1] * 10)
    ui.settle()
    assert ui.experiment.view.camera == first.but(distance=round(first.distance / 1.25, 3))
    scroll(view, at, (50, 0))
    ui.settle()
    turned = ui.experiment.view.camera
    assert turned.azimuth == pytest.approx(first.azimuth - 20) and turned.center == first.center
    scroll(view, at, (50, 0), KEYS.ShiftModifier)
    assert ui.experiment.view.camera.center != first.center and ui.experiment.view.camera.azimuth == turned.azimuth
