"""What a lecturer, a student and a researcher meet on their first day."""

import threading
from collections import OrderedDict

from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest

from gdviz.core.i18n import set_language
from gdviz.experiment.annotations import Annotation
from gdviz.experiment.files import storage
from gdviz.experiment.goal import Goal
from gdviz.optimizers.explain import titled
from gdviz.ui.annotating.edits import add_annotation
from gdviz.ui.docks.parts.choices import ActivationChoice, FirstWeightsChoice
from gdviz.ui.homework.goals import Goals
from gdviz.views.typeset import background
from tests.checking.test_checking_overshoot import HOUSES, printout
from tests.ui.driver import name_file, pixels

BOWL = {"formula": "x^2 + 8y^2", "start": [2, 1.5], "lr": 0.1}


def write_scene(ui, title, adding=False):
    ui.menu("add-scene" if adding else "edit-scene")
    ui.dialog().title.setText(title)
    ui.press("Add the scene" if adding else "Apply")


def annotate(ui, text):
    add_annotation(ui.controller, Annotation(on="map", at=(0.0, 0.0), text=text))
    ui.settle()


def rates_and_labels(document):
    return [(each.racers[0].lr, [label.words for label in each.view.annotations]) for each in document.scenes]


def set_goal(ui, *free):
    Goals(ui.controller).write(Goal(free=free))
    ui.settle()


def test_a_scene_keeps_its_labels_when_the_next_one_is_added_or_a_change_is_not_saved(open_window, tmp_path):
    ui = open_window(**BOWL)
    write_scene(ui, "First")
    annotate(ui, "floor")
    ui.type(ui.window.racers.rate, "0.01")
    annotate(ui, "slow")
    write_scene(ui, "Second", adding=True)
    assert rates_and_labels(ui.context.session.document) == [(0.1, ["floor"]), (0.01, ["floor", "slow"])]
    annotate(ui, "late")
    ui.type(ui.window.racers.rate, "0.02")
    ui.menu("save")
    name_file(ui.dialog(), tmp_path / "own.toml")
    ui.press("Save without them")
    assert rates_and_labels(storage.load(tmp_path / "own.toml"))[1] == (0.01, ["floor", "slow", "late"])


def test_the_web_page_of_homework_leaves_the_answers_out_unless_asked(open_window):
    ui = open_window(lesson="parabola")
    for is_included in True, False:
        ui.menu("handout")
        assert ui.dialog().answers.isChecked() == is_included
        ui.press("Cancel")
        write_scene(ui, "My own")


def test_a_locked_start_has_no_arrowheads_and_cannot_be_grabbed(open_window):
    ui = open_window(**BOWL)
    seen = []
    for free in "start", "lr":
        set_goal(ui, free)
        view = ui.views["map"]
        x, y = view.pixels(ui.controller.started.race.start)
        above = pixels(view)[round(y) - 16, round(x) - 1 : round(x) + 2]
        seen.append((above.max(axis=1).min() < 100, view.grab_at(QPointF(x, y)) is not None))
    assert seen == [(True, True), (False, False)]


def test_a_challenge_scrolls_to_its_free_field_until_the_user_scrolls(open_window):
    ui = open_window(lesson="activations", scene=5)
    ui.window.showNormal()
    ui.window.setGeometry(0, 30, 1366, 738)
    dock = ui.window.docks["problem"]
    field, bar = dock.findChild(FirstWeightsChoice), dock.widget().verticalScrollBar()
    ui.until(lambda: bar.value() > 0 and field.visibleRegion().boundingRect() == field.rect())
    bar.triggerAction(bar.SliderAction.SliderToMinimum)
    ui.pick(dock.findChild(ActivationChoice), "ReLU")
    assert bar.value() == 0


def test_this_step_has_no_empty_list_while_a_question_is_open(open_window):
    step = open_window(lesson="parabola").window.step
    assert step.heading.text() == "Predict first, then play." and not step.axis.isVisible()


def test_a_growing_loss_leads_to_its_cause_and_fix(open_window):
    ui = open_window(data=HOUSES)
    ui.window.docks["result"].hide()
    ui.menu("check")
    dialog = ui.dialog()
    dialog.printout.setPlainText(printout(0.01))
    ui.press("Check my printout")
    assert "too large" in dialog.verdict.text()
    ui.press("Show the cause and the fix")
    ui.until(ui.window.result.fix.isVisible)
    assert not dialog.isVisible() and "scal" in ui.window.result.fix_words.text().lower()


def test_the_preview_does_not_wait_for_the_typesetter_and_has_room_for_a_long_command(open_window, hold, monkeypatch):
    ui = open_window(**BOWL)
    ui.window.export("loss")
    dialog = ui.dialog()
    ui.click(dialog.more.heading)
    line = dialog.options.controls["y_label"]
    assert line.visibleRegion().boundingRect() == line.rect()
    monkeypatch.setattr(background, "_kept", OrderedDict())
    released = hold(background, "typeset")
    guard = threading.Timer(20, released.set)
    guard.start()
    before = dialog.preview.pixmap().toImage()
    QTest.keyClicks(line, "$f(w_k)$" + " of a long label" * 8)
    dialog.refresh()
    guard.cancel()
    assert not released.is_set()
    released.set()
    ui.until(lambda: dialog.preview.pixmap().toImage() != before)
    assert dialog.preview.geometry().bottom() < dialog.preview.caption.geometry().top()


def test_the_names_of_settings_are_translated():
    set_language("zh")
    assert not any(titled(name).isascii() for name in ("search", "memory", "radius", "growth", "target"))


def test_leaving_presenter_mode_keeps_the_widths_of_the_docks(open_window):
    ui = open_window(lesson="learning-rates")
    ui.window.showNormal()
    ui.window.setGeometry(0, 30, 1366, 738)
    ui.settle()
    ui.window.reset_layout()
    ui.settle()
    widths = [ui.window.docks[name].width() for name in ("problem", "result")]
    ui.key("F5")
    ui.activate()
    ui.type(ui.window.side.sliders.fields["lr"], "0.6")
    ui.key("Escape")
    assert [ui.window.docks[name].width() for name in ("problem", "result")] == widths
