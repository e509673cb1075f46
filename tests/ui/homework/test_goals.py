"""A goal in the window: for the student, and for the teacher."""

import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import gdviz
from gdviz.experiment.files import storage
from gdviz.experiment.goal import Goal
from gdviz.homework import marking
from tests.homework.scenes import BOWL, CURVE, as_later_scene, edited
from tests.ui.driver import name_file


@pytest.fixture
def assigned(open_window, tmp_path):
    def open_on(text=BOWL):
        for name in "lesson.toml", "work.toml":
            (tmp_path / name).write_text(text, "utf-8")
        ui = open_window(formula="x^2")
        ui.window.sources.open_path(tmp_path / "work.toml")
        ui.settle()
        return ui

    return open_on


def badge(ui):
    assert ui.window.goal.isVisible()
    return ui.window.goal.badge.text()


def test_the_strip_follows_the_rate_and_only_that_can_be_changed(assigned):
    ui = assigned()
    window = ui.window
    assert (badge(ui), window.goal.why.text()) == ("Not met yet", "It converged in 1,833 steps. The goal allows 200.")
    locked = window.problem.formula, window.problem.start, window.racers.rule, window.racers.add, window.explore.tune
    ui.panel("explore")
    assert not any(widget.isEnabled() for widget in locked)
    ui.key("End")
    assert not window.result.fix.isVisible()
    assert not window.lesson.answer.isVisible()
    ui.type(window.racers.rate, "0.18")
    assert badge(ui) == "Goal met"
    ui.type(window.racers.rate, "")
    assert "yourself" in window.racers.rate.error.text()
    ui.menu("undo")
    assert badge(ui) == "Not met yet"


def test_no_gesture_gets_round_the_lock_and_looks_stay_free(assigned):
    ui = assigned()
    runs = ui.experiment.runs
    for act, said in (
        (lambda: ui.menu("random"), "locks the start"),
        (lambda: ui.context.edits.move_start(ui.controller.started.race.start / 2, True), "locks the start"),
        (lambda: ui.context.edits.open_function("rosenbrock"), "locks the problem"),
        (lambda: ui.context.edits.replay(ui.experiment.with_racer(0, noise=1.0)), "locks the noise"),
    ):
        act()
        ui.settle()
        assert said in ui.window.notice.words.text()
        assert (ui.experiment.runs, ui.controller.dragging) == (runs, False)
    ui.menu("field")
    assert ui.experiment.view.field
    ui.menu("new")
    ui.press("Don't save")
    assert not ui.window.goal.isVisible()
    assert ui.window.problem.formula.isEnabled()


def test_unlocking_sets_the_goal_aside_and_going_back_keeps_only_the_free_value(assigned):
    ui = assigned()
    ui.click(ui.window.goal.unlock)
    ui.type(ui.window.problem.start, "1, 1")
    ui.type(ui.window.racers.rate, "0.18")
    assert (badge(ui), ui.experiment.start) == ("Unlocked", (1, 1))
    ui.click(ui.window.goal.relock)
    assert (badge(ui), ui.experiment.start, ui.experiment.racers[0].lr) == ("Goal met", (10, 1), 0.18)


def test_a_save_keeps_the_work_on_every_scene(assigned, tmp_path):
    ui = assigned(BOWL + as_later_scene(edited(BOWL, "A bowl", "Again")))
    for rate in "0.18", "0.17":
        ui.type(ui.window.racers.rate, rate)
        ui.menu("next-scene")
    ui.menu("save")
    assert gdviz.mark(tmp_path / "lesson.toml", tmp_path / "work.toml")[0].score == 2


def test_the_window_and_the_marking_agree_on_a_free_model(assigned, tmp_path):
    ui = assigned(CURVE)
    assert (badge(ui), ui.window.problem.data.scale.isEnabled()) == ("Not met yet", False)
    ui.type(ui.window.problem.data.units, "6")
    ui.pick(ui.window.problem.data.network.activation, "ReLU")
    ui.menu("save")
    (scene,) = gdviz.mark(tmp_path / "lesson.toml", tmp_path / "work.toml")[0].scenes
    assert (ui.experiment.problem.activation, ui.experiment.racers[0].lr) == ("relu", 0.05)
    assert (scene.met, scene.why) == (badge(ui) == "Goal met", ui.window.goal.why.text())


def test_a_classifier_whose_degree_is_free_has_a_field_for_it(assigned):
    ui = assigned(
        """version = 1
        racers = [{ optimizer = "adam", lr = 0.1, max_steps = 200 }]
        problem.model = "logistic"
        problem.target = "y"
        problem.features = ["x"]
        problem.data.columns = { x = [-3, -2, -0.5, 0, 0.5, 2, 3], y = [1, 1, 0, 0, 0, 1, 1] }
        goal = { free = ["degree"], loss = 0.1 }"""
    )
    assert badge(ui) == "Not met yet"
    ui.type(ui.window.problem.data.degree, "2")
    assert (badge(ui), ui.experiment.problem.model.text) == ("Goal met", "logistic:2")


def test_a_teacher_sets_a_goal_tries_it_hands_it_out_and_removes_it(open_window, tmp_path):
    ui = open_window(formula="x^2 + 10y^2", start="1,1", optimizers="momentum:lr=0.001")
    ui.menu("goal")
    dialog = ui.dialog()
    ui.click(dialog.free["beta"])
    QTest.keyClicks(dialog.bounds["steps"], "x")
    assert not dialog.ok.isEnabled()
    dialog.bounds["steps"].setText("500")
    ui.press("Set the goal")
    assert ui.experiment.goal == Goal(("lr", "beta"), "converged", 500)
    ui.type(ui.window.racers.rate, "0.05")
    assert badge(ui) == "Goal met"
    ui.menu("student-copy")
    name_file(ui.dialog(), tmp_path / "copy.toml")
    ui.settle()
    assert storage.load(tmp_path / "copy.toml").scenes[0].racers[0].lr == 0.001
    ui.menu("goal")
    ui.press("Remove the goal")
    assert not ui.window.goal.isVisible()


def test_marking_a_folder_can_be_cancelled_and_saved(assigned, tmp_path, hold):
    ui = assigned()
    folder = tmp_path / "class"
    folder.mkdir()
    for name, text in ("a", BOWL), ("b", edited(BOWL, "lr = 0.01", "lr = 0.18")), ("c", "version = ["):
        (folder / f"{name}.toml").write_text(text, "utf-8")
    ui.menu("mark")
    dialog, released = ui.dialog(), hold(marking, "paired")
    dialog.mark(folder)
    ui.until(dialog.summary.text)
    ui.press("Cancel")
    assert (dialog.summary.text(), dialog.save.isEnabled()) == ("Cancelled after 0 of 3.", False)
    released.set()
    dialog.mark(folder)
    ui.settle()
    assert [dialog.table.item(row, 1).text() for row in range(3)] == ["0 / 1", "1 / 1", "0 / 1"]
    ui.press("Save the marks…")
    name_file(ui.dialog(), tmp_path / "marks.csv")
    ui.settle()
    assert len((tmp_path / "marks.csv").read_text("utf-8").splitlines()) == 4


def test_the_teacher_is_told_that_the_students_copy_has_other_values(assigned, tmp_path):
    ui = assigned(edited(BOWL, "lr = 0.01", "lr = 0.18"))
    ui.menu("student-copy")
    name_file(ui.dialog(), tmp_path / "copy.toml")
    ui.settle()
    assert "meets its goal as it stands" in ui.dialog().text()
    ui.press("Close")
    assert QApplication.activeModalWidget() is None
