"""Going from lesson to lesson, and the browser."""

import pytest
from PySide6.QtWidgets import QApplication

from gdviz.experiment.experiment import About, Document, Experiment, Racer
from gdviz.experiment.files import storage
from gdviz.experiment.files.courses import built_in_lessons
from gdviz.problems.kinds import FormulaProblem
from tests.ui.driver import name_file

SCENE = Experiment(title="A scene", problem=FormulaProblem("x^2"), start=(1.0,), racers=(Racer(lr=0.1),))


def write_lesson(path, course="Calculus"):
    path.write_text(storage.to_text(Document((SCENE,), About(path.stem.title(), course=course))), "utf-8")
    return path


def place(ui):
    now = ui.controller.history.now
    return now.document.about.title, now.index


@pytest.fixture
def teacher(open_window, tmp_path):
    ui = open_window(formula="x^2")
    for name, course in ("week10", "Calculus"), ("other", "Physics"), ("week2", "Calculus"):
        ui.window.sources.open_path(write_lesson(tmp_path / f"{name}.toml", course))
        ui.settle()
    return ui


def test_three_lessons_are_given_in_a_row_with_sliders_dragged_and_no_dialog(open_window):
    lessons = built_in_lessons()[:4]
    ui = open_window(lesson=lessons[0].source)
    ui.key("F5")
    ui.activate()
    ui.key("PageUp")
    assert "first lesson" in ui.window.caption.words.text()
    for lesson in lessons[:3]:
        for index in range(len(lesson.document.scenes)):
            assert place(ui) == (lesson.document.about.title, index) and ui.playback.at == 0
            assert not ui.window.lesson.answer.isVisible()
            ui.slide(next(iter(ui.window.side.sliders.fields.values())).slider, 0.6)
            ui.key("A")
            ui.key("PageDown")
            assert QApplication.activeModalWidget() is None and ui.window.presenting
    ui.key("PageUp")
    assert place(ui) == (lessons[2].document.about.title, len(lessons[2].document.scenes) - 1)


def test_work_in_a_built_in_lesson_is_not_let_go_unasked(open_window):
    first, second = built_in_lessons()[:2]
    ui = open_window(lesson=second.source)
    ui.click(ui.window.racers.duplicate)
    work = ui.experiment
    ui.key("PageUp")
    ui.press("Cancel")
    assert ui.experiment == work
    ui.key("PageUp")
    ui.press("Don't save")
    assert place(ui) == (first.document.about.title, len(first.document.scenes) - 1)


def test_own_lessons_follow_each_other_within_their_course_and_ask_before_a_change_is_lost(teacher, tmp_path):
    ui = teacher
    ui.type(ui.window.racers.rate, "0.3")
    ui.click(ui.window.lesson.next)
    ui.press("Save")
    assert place(ui) == ("Week10", 0) and storage.load(tmp_path / "week2.toml").scenes[0].racers[0].lr == 0.3
    ui.key("PageDown")
    assert place(ui) == ("Week10", 0) and "last lesson" in ui.window.caption.words.text()


def titles(browser):
    items = map(browser.list.item, range(browser.list.count()))
    return [item.text() for item in items if not item.isHidden()]


def test_the_browser_lists_own_lessons_by_course_and_is_calm_about_those_it_cannot_read(teacher, tmp_path):
    ui = teacher
    (tmp_path / "other.toml").write_text("title = ")
    write_lesson(tmp_path / "week10.toml").unlink()
    ui.control("B")
    browser = ui.dialog()
    assert titles(browser)[:2] == ["Your lessons · Calculus", "Week2"] and browser.list.currentRow() == 1
    assert titles(browser)[-3:] == ["Your lessons that cannot be read now", "other.toml", "week10.toml"]
    assert {lesson.course for lesson in built_in_lessons()} - {""} <= set(titles(browser))
    heading, first = (browser.list.visualItemRect(browser.list.item(at)) for at in (0, 1))
    assert heading.bottom() <= first.top()
    browser.list.setCurrentRow(browser.list.count() - 1)
    assert "Cannot open" in browser.about.text() and not browser.ok.isEnabled() and not ui.window.notice.isVisible()
    ui.click(browser.forget)
    assert "week10.toml" not in titles(browser)
    assert [path.name for path in ui.window.library.own_files] == ["week2.toml", "other.toml"]


def test_a_lesson_written_in_the_window_is_listed_in_its_course_once_saved(open_window, tmp_path):
    ui = open_window(formula="x^2")
    ui.menu("add-scene")
    ui.dialog().title.setText("First")
    ui.dialog().course.setText("Maths 101")
    ui.press("Add the scene")
    ui.control("S")
    name_file(ui.dialog(), tmp_path / "mine.toml")
    ui.settle()
    ui.activate()
    ui.control("N")
    ui.control("B")
    assert titles(ui.dialog())[:2] == ["Your lessons · Maths 101", "My lesson"]
    ui.dialog().list.setCurrentRow(1)
    ui.press("Open")
    assert ui.context.session.path.name == "mine.toml"
