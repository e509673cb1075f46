import threading

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from gdviz.scene.theme import DARK, LIGHT
from gdviz.ui.dialogs.page_words import PageDialog
from gdviz.ui.style import apply_theme
from gdviz.views.paint.styling import role_color
from gdviz.views.typeset import background
from gdviz.views.typeset.labels import WordsLabel
from tests.ui.driver import count_color


def is_typeset(label):
    return not label.pending and label.block(label.width()).is_typeset


def test_a_label_shows_plain_text_until_the_worker_is_done_and_then_follows_the_theme(qtbot, monkeypatch):
    release, typeset, threads = threading.Event(), background.typeset, []

    def held(*arguments):
        threads.append(threading.current_thread())
        release.wait(20)
        return typeset(*arguments)

    monkeypatch.setattr(background, "typeset", held)
    label = WordsLabel(r"$\frac{\eta_{77}}{2}$", "error")
    qtbot.addWidget(label)
    label.setStyleSheet("font-size: 40px")
    label.show()
    assert label.text() == "η₇₇/2" and label.block(label.width()).pending
    release.set()
    qtbot.waitUntil(lambda: is_typeset(label), timeout=20_000)
    assert threads and threading.main_thread() not in threads
    label.adjustSize()
    for theme in DARK, LIGHT:
        apply_theme(theme)
        assert count_color(label, QColor(theme.bad)) > 50


def test_the_formula_follows_a_constant_while_it_is_dragged(open_window):
    ui = open_window(formula="x1^2 + k*x2^2", set={"k": 3})
    panel = ui.window.problem
    ui.until(lambda: is_typeset(panel.understood))
    height, slider = panel.understood.height(), panel.constants.fields["k"].slider
    start = slider.rect().center()
    end = start.x() + slider.width() // 4, start.y()
    ui.drag(slider, (start.x(), start.y()), end, release=False)
    value = ui.experiment.problem.constants["k"]
    ui.until(lambda: f"{value:g}·x2²" in panel.understood.text() and is_typeset(panel.understood))
    assert value != 3 and ui.controller.dragging and panel.understood.height() == height
    ui.release(slider, end)
    assert ui.controller.scene().axis_names == ["x₁", "x₂"]


def test_a_rule_is_typeset_once_in_its_colours_and_is_copied_as_text(open_window, monkeypatch):
    ui = open_window(formula="x^2+3y^2", start="-3,2", optimizers=["momentum:lr=0.1,beta=0.5"])
    page = ui.window.step.working
    ui.until(lambda: page.toHtml().count("<img") == 4)
    assert count_color(page, role_color(LIGHT, "gradient"), 40) > 20
    monkeypatch.setattr("gdviz.ui.docks.parts.working.Block", None)
    before = page.text()
    ui.key("Right")
    assert page.text() != before and page.toHtml().count("<img") == 4
    page.selectAll()
    page.copy()
    assert "m = β·m + g\nx: 0.5" in QApplication.clipboard().text()


def test_the_words_dialog_previews_markup_once_there_is_some(open_window):
    ui = open_window(formula="x^2+3y^2")
    dialog = PageDialog(ui.window, ui.window.problem.context, adding=False)
    dialog.show()
    assert not dialog.preview.isVisible()
    ui.qtbot.keyClicks(dialog.boxes["notes"], r"For $5, **try** $\eta^2$")
    ui.until(lambda: dialog.preview.isVisible() and is_typeset(dialog.preview))
    assert dialog.preview.text() == "For $5, try η²"
    dialog.reject()
