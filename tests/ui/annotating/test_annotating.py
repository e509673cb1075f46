"""Annotating in the window, with the mouse."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from gdviz.core.i18n import set_language
from gdviz.experiment.annotations import Annotation
from tests.ui.driver import LEFT, pixels, spot

BOWL = {"formula": "x^2 + 3y^2", "start": [3, 2], "lr": 0.1, "range": [-4, 4, -3, 3]}


def annotations(app):
    return app.experiment.view.annotations


def look(app, **changes):
    app.controller.edit(app.experiment.with_view(**changes))
    app.settle()


def drawn(view):
    view.grab()
    return view.annotations.drawn


def at(view, *point):
    return view.pixels(np.array(point, float))


def is_ink(app, view, pixel):
    x, y = np.round(pixel).astype(int)
    near = pixels(view)[y - 1 : y + 2, x - 1 : x + 2]
    return np.abs(near - QColor(app.controller.theme.ink).getRgb()[:3]).max(axis=2).min() < 70


def choose(app, view, pixel, *titles):
    """From the menu of a right-click."""
    place = spot(pixel)
    QApplication.sendEvent(
        view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, place, view.mapToGlobal(place))
    )
    menu = QApplication.activePopupWidget()
    for title in titles:
        action = next(each for each in menu.actions() if each.text() == title)
        menu.setActiveAction(action)  # A submenu then opens at once. After a click it waits on a timer.
        if title == titles[-1]:
            QTest.keyClick(menu, Qt.Key.Key_Return)
        else:
            menu = QApplication.activePopupWidget()
    app.settle()
    app.activate()


def double_click(app, view, pixel):
    app.click(view, pixel)
    QTest.mouseDClick(view.viewport(), LEFT, pos=spot(pixel))
    app.settle()


def retype(line, text):
    line.selectAll()
    QTest.keyClicks(line, text)


def test_add_drag_edit_remove_and_undo(open_window):
    app = open_window(**BOWL)
    view, traces, before = app.views["map"], app.traces, app.experiment
    assert not is_ink(app, view, at(view, -2, -1))
    choose(app, view, at(view, -2, -1), "Annotate", "Point")
    assert annotations(app)[0].at == pytest.approx((-2, -1), abs=0.04)
    assert is_ink(app, view, at(view, -2, -1))
    app.drag(view, at(view, -2, -1), at(view, 2, -2))
    assert annotations(app)[0].at == pytest.approx((2, -2), abs=0.06)
    assert [is_ink(app, view, at(view, *place)) for place in ((-2, -1), (2, -2))] == [False, True]

    double_click(app, view, at(view, 2, -2))
    dialog = app.dialog()
    QTest.keyClicks(dialog.text, "here")
    retype(dialog.numbers[0, 0], "one")
    app.press("Apply")
    assert "x must be a number" in dialog.error.text()
    retype(dialog.numbers[0, 0], "1/4")
    retype(dialog.numbers[0, 1], "-2")
    app.press("Apply")
    assert annotations(app) == (Annotation("map", (0.25, -2), "point", text={"en": "here"}),)

    choose(app, view, at(view, 0.25, -2), "Remove this annotation")
    assert app.experiment == before
    assert app.traces is traces
    for count in 1, 1, 1, 0:
        app.control("Z")
        assert len(annotations(app)) == count
    assert not app.controller.history.past


def test_a_label_asks_for_its_text_and_keeps_other_languages(open_window):
    app = open_window(**BOWL)
    view = app.views["map"]
    choose(app, view, at(view, -1, 2), "Annotate", "Label…")
    app.press("Add")
    assert app.dialog().error.text() == "A label needs a text."
    app.press("Cancel")
    assert not annotations(app)
    look(app, annotations=(Annotation("map", (-99, 2), text={"en": "R&D", "zh": "谷底"}),))
    choose(app, view, at(view, -1, 2), "Annotate", "Edit “R&&D”…")
    retype(app.dialog().text, "valley")
    QTest.keyClick(app.dialog().text, Qt.Key.Key_Return)
    assert annotations(app)[0].text == {"en": "valley", "zh": "谷底"}
    set_language("zh")
    assert annotations(app)[0].words == "谷底"


def test_the_start_and_the_picture_are_still_dragged(open_window):
    app = open_window(annotations="map:point:3,2:the start", **BOWL)
    view, before = app.views["map"], annotations(app)
    drawn(view)
    app.drag(view, at(view, 3, 2), at(view, -3, 2))
    assert app.experiment.start == pytest.approx((-3, 2), abs=0.05)
    app.drag(view, at(view, 2, -2), at(view, 1, -2))
    assert app.experiment.view.range == pytest.approx((-3, 5, -3, 3), abs=0.05)
    assert annotations(app) == before
    assert is_ink(app, view, at(view, 3, 2))


def test_an_arrow_moves_whole_or_by_an_end(open_window):
    app = open_window(annotations="map:arrow:-3,-2,-1,-2", **BOWL)
    view = app.views["map"]
    drawn(view)
    app.drag(view, at(view, -2, -2), at(view, -1, -1))
    assert annotations(app)[0].points == pytest.approx(np.array([[-2, -1], [0, -1]]), abs=0.06)
    tail = annotations(app)[0].at
    app.drag(view, drawn(view)[0].ends[1], at(view, 9, -1))
    assert annotations(app)[0].at == tail
    assert annotations(app)[0].to == pytest.approx((4, -1), abs=0.06)


def test_on_the_loss_it_holds_through_scales_and_stays_on_its_quantity(open_window):
    app = open_window(annotations=[f"loss:point:2,{9 * 0.8**4 + 12 * 0.4**4}", "loss:horizontal:1e-30"], **BOWL)
    view = app.views["loss"]
    for log, log_steps in (False, False), (True, False), (True, True):
        look(app, log=log, log_steps=log_steps)
        point, line = drawn(view)
        assert point.path == pytest.approx(view.unit_pixels(view.lines[0].units(np.array([2]))))
        assert is_ink(app, view, point.path[0])
    middle, box = line.path.mean(axis=0), view.frame.box
    app.drag(view, middle, middle - (0, 20), release=False)
    assert view.frame.box == box
    app.release(view, middle - (0, 20))
    assert np.log10(annotations(app)[1].at) == pytest.approx(-30 + 20 * (box[3] - box[2]) / view.area.height(), abs=0.3)
    look(app, against="evaluations")
    assert [each.annotation.kind for each in drawn(view)] == ["horizontal"]
    look(app, plot="gradient")
    assert not drawn(view)


def test_on_a_curve_it_lies_at_its_loss(open_window):
    app = open_window(formula="x^4", start=2, lr=0.01, annotations="curve:point:2,16")
    view = app.views["curve"]
    look(app, height="log")
    assert drawn(view)[0].path[0] == pytest.approx(view._start())
    choose(app, view, view._spot(1.0, 1.0), "Annotate", "Horizontal line")
    assert annotations(app)[1].at == pytest.approx(1, rel=0.05)


def test_it_stays_on_its_slice_and_its_problem(open_window):
    app = open_window(formula="a^2 + 2b^2 + 4c^2 + 8d^2", start=[3, 2, 1, 2], lr=0.02)
    view = app.views["map"]
    for axes in None, (0, 1):
        look(app, axes=axes)
        assert not drawn(view)
        choose(app, view, view.unit_pixels(np.array([0.3, 0.3])), "Annotate", "Vertical line")
    for axes, shown in ((1, 0), []), ("principal", [0]), ((0, 1), [1]), (None, [0]):
        look(app, axes=axes)
        assert [each.index for each in drawn(view)] == shown
    app.controller.edit(app.experiment.but(start=(1, -2, 3, 0.5)))
    app.settle()
    assert not drawn(view)
    app.context.edits.open_function("beale")
    app.settle()
    assert not annotations(app)


def test_on_the_fit_it_leaves_the_data_alone(open_window):
    data = {"x": [0, 1, 2, 3, 4], "y": [0, 1, 2, 3, 5]}
    app = open_window(data=data, annotations="fit:label:2,2:over a row")
    view, problem = app.views["fit"], app.experiment.problem
    drawn(view)
    app.drag(view, at(view, 2, 2), at(view, 1, 4))
    assert annotations(app)[0].at == pytest.approx((1, 4), abs=0.06)
    drawn(view)
    double_click(app, view, at(view, 1, 4))
    app.press("Remove")
    assert not annotations(app)
    assert app.experiment.problem == problem


def test_on_a_sweep_it_lies_at_its_rate(open_window):
    app = open_window(annotations="sweep:vertical:0.01", max_steps=50, **BOWL)
    app.menu("sweep")
    view = app.views["sweep"]
    assert drawn(view)[0].path[0, 0] == pytest.approx(at(view, -2, 0)[0])


def test_mathematics_arrives_grows_for_a_projector_and_shows_on_the_surface(open_window):
    app = open_window(**BOWL)
    surface = pixels(app.views["surface"])
    look(app, annotations=(Annotation("map", (0, 0), text=r"$\frac{\alpha}{\frac{7}{\beta}}$"),))
    view = app.views["map"]
    app.until(lambda: drawn(view)[0].plate.height() > 24)
    height = drawn(view)[0].plate.height()
    assert (pixels(app.views["surface"]) != surface).any(axis=2).sum() > 100
    app.menu("present")
    assert drawn(app.views["map"])[0].plate.height() > 1.2 * height


def test_a_view_that_is_not_painted_yet_has_a_whole_menu(open_window):
    app = open_window(**BOWL)
    app.window.setUpdatesEnabled(False)
    look(app, sweep=("lr",))
    view = app.views["sweep"]
    view.customContextMenuRequested.emit(view.rect().center())
    menu = QApplication.activePopupWidget()
    assert menu.actions() and all(each.actions() for each in menu.findChildren(QMenu))
    menu.close()
