"""A challenge, at the projector and with a table of one's own in hand."""

import pytest
from PySide6.QtWidgets import QApplication

from tests.ui.stories.test_first_use import BOWL, set_goal


def challenge(open_window, lesson):
    ui = open_window(lesson=lesson)
    ui.controller.turn_to(len(ui.context.session.document.scenes) - 1)
    ui.settle()
    return ui


def presented(ui):
    ui.key("F5")
    ui.activate()
    return ui.window.side


def test_a_challenge_is_met_with_a_drop_down_and_a_slider(open_window):
    ui = challenge(open_window, "feature-scaling")
    side = presented(ui)
    badge = ui.window.goal.badge
    assert badge.width() > badge.fontMetrics().horizontalAdvance(badge.text()) + badge.fontMetrics().height()
    ui.pick(side.choices.fields["scale"], "Standard")
    ui.type(side.sliders.fields["lr"], "0.5")
    assert ui.window.goal.badge.text() == "Goal met"


@pytest.mark.parametrize(
    ("lesson", "names"), [("mini-batches", ["schedule"]), ("xor", ["init"]), ("activations", ["activation", "init"])]
)
def test_only_what_is_free_has_a_drop_down(open_window, lesson, names):
    choices = presented(challenge(open_window, lesson)).choices
    assert [name for name, field in choices.fields.items() if field.isVisible()] == names
    assert not choices.elsewhere.isVisible()


def test_what_has_no_control_is_named(open_window):
    ui = open_window(**BOWL)
    set_goal(ui, "lr", "optimizer")
    assert presented(ui).choices.elsewhere.text() == "Press Esc to change the optimizer."


def test_a_pasted_table_opens_in_a_new_experiment(open_window):
    ui = challenge(open_window, "parabola")
    QApplication.clipboard().setText("area,price\n50,200\n80,290\n120,410\n")
    ui.menu("paste")
    ui.press("New experiment")
    ui.press("Fit this")
    assert ui.experiment.problem.fit.target == "price" and ui.experiment.goal is None


def test_no_menu_is_long(open_window):
    for menu in open_window(**BOWL).window.menuBar().actions():
        assert sum(each.isVisible() and not each.isSeparator() for each in menu.menu().actions()) <= 17
