"""Opening, saving, closing, coming back, and lessons."""

import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from gdviz.core.markup import plain
from gdviz.experiment.files import storage
from tests.ui.driver import name_file


def answer_with(ui, path):
    dialog = ui.dialog()
    assert isinstance(dialog, QFileDialog)
    name_file(dialog, path)
    ui.settle()
    ui.activate()


def test_save_and_reopen_gives_the_same_numbers(open_window, tmp_path):
    ui = open_window(function="beale", optimizers=["adam"], noise=0.1, max_steps=200)
    ui.click(ui.window.problem.dice)
    assert ui.window.isWindowModified()
    ui.control("S")
    answer_with(ui, path := tmp_path / "race.toml")
    assert not ui.window.isWindowModified() and ui.window.windowTitle().startswith("race.toml")
    before = ui.traces[0].path.copy()
    ui.context.session.show(storage.lesson("parabola"))
    ui.settle()
    assert ui.traces[0].steps == 51 and ui.context.session.recent == [path]
    ui.control("O")
    answer_with(ui, path)
    assert np.array_equal(ui.traces[0].path, before) and ui.context.session.path == path


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("version = 1\nmax_step = 3\n[problem]\nformula = 'x^2'", "max_steps"),
        ("version = 1\n[problem]\nformula = 'x^^'", "^"),
    ],
)
def test_a_damaged_file_leaves_the_open_experiment_untouched(open_window, tmp_path, text, words):
    ui = open_window(lesson="parabola")
    before = ui.experiment
    (path := tmp_path / "bad.toml").write_text(text)
    ui.window.sources.open_path(path)
    ui.settle()
    assert words in ui.window.notice.words.text() and ui.window.notice.isVisible()
    assert ui.experiment is before and ui.context.session.path is None


def test_closing_asks_about_unsaved_work(open_window, tmp_path):
    ui = open_window(formula="x^2")
    ui.type(ui.window.problem.start, "7")
    ui.control("Q")
    ui.press("Cancel")
    assert not ui.closed
    ui.control("Q")
    ui.press("Save")
    name_file(ui.dialog(), tmp_path / "kept.toml")
    ui.until(lambda: ui.closed)
    assert storage.load(tmp_path / "kept.toml").scenes[0].start == (7,)


def test_the_first_launch_hints_and_later_ones_bring_back_work_and_layout(open_window):
    ui = open_window()
    assert len(ui.traces) >= 3 and "Space" in ui.window.caption.words.text()
    ui.context.session.show(storage.lesson("learning-rates"))
    ui.settle()
    assert not ui.window.caption.isVisible()
    ui.window.docks["step"].close()
    ui.window.docks["result"].setFloating(True)
    ui.close()
    again = open_window()
    assert [trace.steps for trace in again.traces] == [423, 3681, 21, 500]
    assert not again.window.docks["step"].isVisible() and again.window.docks["result"].isFloating()
    again.menu("reset-layout")
    assert again.window.docks["step"].isVisible() and not again.window.docks["result"].isFloating()


def test_after_a_crash_the_next_start_offers_the_unsaved_work(open_window, user_settings):
    crash = f"""
import os
from PySide6.QtCore import QSettings, QTimer
from gdviz.experiment.options import Options
from gdviz.ui.application import Application
from gdviz.views.display import qt_application
qt = qt_application(True)
settings = QSettings({user_settings.fileName()!r}, QSettings.Format.IniFormat)
context = Application(settings, Options(formula="x^2").document()[0]).context
context.controller.edit(context.controller.experiment.but(start=(42.0,)))
context.workers.rescue.changed.connect(lambda: context.workers.rescue.busy or os._exit(9))
qt.exec()
"""
    assert subprocess.run([sys.executable, "-c", crash], timeout=120).returncode == 9
    ui = open_window(lesson="parabola")
    ui.press("Bring it back")
    assert ui.experiment.start == (42,) and ui.window.isWindowModified()
    assert not ui.context.session.orphans()


def test_scenes_are_stepped_by_key_and_answers_wait(open_window):
    ui = open_window(formula="x^2")
    ui.control("B")
    assert ui.dialog().list.count() >= 12
    ui.press("Open")
    bar, lesson = ui.window.lesson, storage.lesson("parabola")
    assert bar.question.text() == lesson.scenes[0].question["en"] and not bar.answer.isVisible()
    ui.key("End")
    assert bar.answer.text() == plain(lesson.scenes[0].answer["en"])
    ui.key("PageDown")
    assert ui.experiment == lesson.scenes[1] and ui.playback.at == 0 and not bar.answer.isVisible()
    ui.click(bar.reveal)
    assert bar.answer.isVisible()
    ui.click(bar.previous)
    assert bar.count.text().startswith("1 /") and not ui.window.isWindowModified()


def test_a_teacher_builds_a_lesson_from_the_window(open_window):
    ui = open_window(formula="x^2", start="1", lr=0.1)
    for title, rate in [("Slow", "0.01"), ("Fast", "0.4"), ("Wild", "1.1")]:
        ui.type(ui.window.racers.rate, rate)
        ui.menu("add-scene")
        ui.dialog().title.setText(title)
        ui.press("Add the scene")
    ui.menu("remove-scene")
    ui.menu("edit-scene")
    ui.dialog().boxes["question"].setPlainText("Will it overshoot?")
    ui.press("Apply")
    scenes = storage.loads(storage.to_text(ui.context.session.document)).scenes
    assert [(each.title, each.racers[0].lr, each.question) for each in scenes] == [
        ({"en": "Slow"}, 0.01, ""),
        ({"en": "Fast"}, 0.4, {"en": "Will it overshoot?"}),
    ]
