"""Teaching from a lesson, and writing one."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from gdviz.experiment.files import storage


def add_scene(ui, title, restoring=True):
    ui.menu("add-scene")
    ui.dialog().restore.setChecked(restoring)
    QTest.keyClicks(ui.dialog().title, title)
    QTest.keyClick(ui.dialog().title, Qt.Key.Key_Return)
    ui.activate()
    ui.settle()


def rates(ui):
    return [scene.racers[0].lr for scene in ui.context.session.document.scenes]


def own_lesson(open_window):
    ui = open_window(formula="x^2 + 10y^2", start="1,1", lr=0.01)
    add_scene(ui, "Slow")
    ui.type(ui.window.racers.rate, "0.05")
    add_scene(ui, "Fast")
    return ui


def test_the_menu_greys_what_would_do_nothing_and_its_keys_still_work_later(open_window):
    ui = own_lesson(open_window)
    menu = next(each for each in ui.window.findChildren(QMenu) if each.title() == "&Lessons")
    menu.popup(ui.window.pos())
    grey = {action.text() for action in menu.actions() if not action.isEnabled()}
    assert grey == {"Next scene", "Show the answer", "Restore the scene"}
    order = next(each for each in menu.actions() if each.text() == "Move or remove this scene")
    menu.setActiveAction(order)
    assert [each.text() for each in order.menu().actions() if not each.isEnabled()] == ["Move this scene later"]
    QTest.keyClick(order.menu(), Qt.Key.Key_Escape)
    QTest.keyClick(menu, Qt.Key.Key_Escape)
    ui.activate()
    ui.key("PageUp")
    assert ui.experiment.title == {"en": "Slow"}
    ui.key("PageDown")
    assert ui.experiment.title == {"en": "Fast"}


def test_a_new_formula_keeps_the_scenes_words(open_window):
    ui = own_lesson(open_window)
    for formula in "x^2 + 12y^2", "sin(a)":
        ui.type(ui.window.problem.formula, formula)
        assert (ui.experiment.problem.formula, ui.experiment.title) == (formula, {"en": "Fast"})


def test_adjusting_a_lessons_formula_keeps_its_race_and_can_be_restored(open_window):
    ui = open_window(lesson="learning-rates")
    written, bar = ui.experiment, ui.window.lesson
    assert not bar.restore.isVisible()
    ui.window.problem.formula.setPlainText(written.problem.formula.replace("2.5", "2"))
    ui.until(lambda: ui.experiment != written)
    ui.key("End")
    assert (ui.experiment.racers, ui.experiment.title) == (written.racers, written.title)
    assert not bar.answer.isVisible()
    ui.click(bar.restore)
    assert ui.experiment == written and not bar.restore.isVisible()


def test_the_scene_that_a_new_one_came_from_is_put_back_only_if_asked(open_window, tmp_path):
    ui = own_lesson(open_window)
    ui.type(ui.window.racers.rate, "0.08")
    ui.key("PageUp")
    ui.key("PageDown")
    add_scene(ui, "Faster")
    assert rates(ui) == [0.01, 0.05, 0.08]
    ui.type(ui.window.racers.rate, "0.09")
    add_scene(ui, "Again", restoring=False)
    ui.type(ui.window.racers.rate, "0.02")
    ui.context.session.save(tmp_path / "mine.toml")
    ui.settle()
    ui.type(ui.window.racers.rate, "0.03")
    add_scene(ui, "After saving")
    ui.menu("scene-earlier")
    assert rates(ui) == [0.01, 0.05, 0.09, 0.03, 0.02] and ui.controller.history.now.index == 3


def test_words_are_written_in_each_language_and_survive_escape(open_window):
    ui = own_lesson(open_window)
    ui.menu("language=zh")
    ui.activate()
    ui.menu("edit-scene")
    box = ui.dialog().title
    box.selectAll()
    box.insert("快")
    QTest.keyClick(box, Qt.Key.Key_Escape)
    ui.press(ui.dialog().ok.text())
    assert storage.loads(storage.to_text(ui.context.session.document)).scenes[1].title == {"en": "Fast", "zh": "快"}


def test_space_plays_after_a_field_and_a_dialog(open_window):
    ui = own_lesson(open_window)
    assert QApplication.focusWidget() is ui.window.stage
    ui.key("Space")
    assert ui.playback.playing


def test_a_name_that_states_a_value_follows_it(open_window):
    ui = open_window(lesson="momentum", scene=3)
    ui.type(ui.window.racers.settings.fields["beta"], "0.5")
    assert ui.controller.scene().chosen.label == "β = 0.5"


def test_showing_the_answer_does_not_move_the_pictures(open_window):
    ui = open_window(lesson="learning-rates", scene=4)
    before = ui.window.stage.geometry()
    ui.key("A")
    assert ui.window.lesson.answer.isVisible() and ui.window.stage.geometry() == before


def test_saving_asks_about_a_scene_that_was_changed_in_class(open_window, tmp_path):
    ui = own_lesson(open_window)
    ui.context.session.save(path := tmp_path / "mine.toml")
    ui.settle()
    ui.type(ui.window.racers.rate, "0.07")
    ui.key("PageUp")
    for answer, rate in ("Save without them", 0.05), ("Save the changes", 0.07):
        ui.menu("save")
        assert "scene 2" in ui.dialog().text()
        ui.press(answer)
        assert storage.load(path).scenes[1].racers[0].lr == rate


def test_the_export_command_names_the_scene(open_window):
    ui = open_window(lesson="momentum", scene=3)
    ui.window.export()
    assert "--scene 3" in ui.dialog().command.text()


def test_a_new_problem_keeps_all_of_a_scenes_racers(open_window):
    ui = own_lesson(open_window)
    ui.click(ui.window.racers.duplicate)
    ui.type(ui.window.problem.formula, "sin(a)")
    assert len(ui.experiment.racers) == 2


def test_new_leaves_the_lesson(open_window):
    ui = open_window(lesson="momentum")
    ui.control("N")
    assert not ui.window.lesson.isVisible() and len(ui.experiment.racers) == 1
