"""A scene's question is not given away."""

import numpy as np
import pytest
from PySide6.QtGui import QColor

from gdviz.experiment.experiment import Document, Experiment, Racer, View
from gdviz.experiment.goal import Goal
from gdviz.problems.kinds import FormulaProblem
from tests.ui.driver import count_color, pixels

ASKED = Experiment(
    question="Does it get there?",
    answer="Yes.",
    problem=FormulaProblem("x^2 + 10y^2"),
    start=(-2.0, 1.0),
    racers=(Racer(lr=0.05),),
    view=View(show=("map", "loss"), range=(-3.0, 3.0, -2.0, 2.0)),
)


def show(ui, *scenes):
    ui.context.session.show(Document(scenes))
    ui.settle()


@pytest.fixture
def ui(open_window):
    ui = open_window(formula="x^2")
    show(ui, ASKED, ASKED.but(question="And now?"))
    return ui


def has_arrows(ui):
    return count_color(ui.views["map"], QColor(ui.controller.theme.terms[0])) > 20


def test_runs_that_end_differently_look_the_same_before_the_vote(ui):
    seen = []
    for rate in 0.05, 0.2, 1e-4:
        show(ui, ASKED.with_racer(0, lr=rate))
        window = ui.window
        seen.append(
            [pixels(each) for each in (*ui.views.values(), window.result, window.step, window.transport.position)]
        )
        assert not window.racers.limit.isVisible()
    assert all(np.array_equal(a, b) for other in seen[1:] for a, b in zip(seen[0], other, strict=True))


@pytest.mark.parametrize("keys", [["A"], ["Right", "Left"], ["End", "Home"]])
def test_asking_shows_the_step_until_the_next_question(ui, keys):
    assert not has_arrows(ui) and ui.window.transport.position.text() == "step 0 / ?"
    for key in keys:
        ui.key(key)
    assert ui.playback.at == 0 and has_arrows(ui) and "0 → 1" in ui.window.step.heading.text()
    assert ui.window.transport.position.text() == f"step 0 / {ui.traces[0].steps}"
    ui.key("PageDown")
    assert not has_arrows(ui)


def test_the_menu_and_acting_out_ask_too(ui):
    ui.menu("terms")
    assert has_arrows(ui)
    ui.key("PageDown")
    ui.click(ui.window.step.slow)
    assert "0 → 1" in ui.window.step.heading.text()


def test_a_drag_previews_no_path_until_the_scene_has_been_played(ui):
    def drawn_in_a_drag(share):
        slider = ui.window.racers.rate.slider
        before = pixels(ui.views["map"])
        ui.drag(slider, (slider.width() / 2, 8), (slider.width() * share, 8), release=False)
        changed = not np.array_equal(before, pixels(ui.views["map"])), ui.views["map"].shown.preview
        ui.release(slider, (slider.width() * share, 8))
        return changed

    assert drawn_in_a_drag(0.55) == (False, False)
    ui.key("End")
    ui.key("Home")
    assert drawn_in_a_drag(0.4) == (True, True)


def test_a_students_copy_has_a_button_for_it(ui):
    show(ui, ASKED.but(answer=""))
    assert not has_arrows(ui)
    ui.press("Show the first step", ui.window.lesson)
    assert has_arrows(ui) and not ui.window.lesson.reveal.isVisible()


def test_a_challenge_holds_nothing_back(ui):
    show(ui, ASKED.but(question="Which rate is best?", goal=Goal(("lr",))))
    assert has_arrows(ui)


def test_a_run_that_ends_at_its_start_keeps_its_verdict_and_answer(ui):
    show(ui, ASKED.but(start=(0.0, 0.0)))
    assert not ui.window.lesson.answer.isVisible() and not ui.window.result.standings.cell(0, 1).text()
    ui.key("Space")
    ui.until(ui.window.lesson.answer.isVisible)
    ui.settle()
    assert ui.window.result.standings.cell(0, 1).text() == "converged"


def test_a_scenes_own_sweep_waits_and_one_that_is_asked_for_does_not(ui):
    ui.key("S")
    assert ui.views["sweep"].frame is not None
    show(ui, ASKED.but(question="Which rate?").with_view(sweep=("lr",)))
    assert ui.views["sweep"].frame is None
    ui.key("Right")
    assert ui.views["sweep"].frame is not None


def test_a_scenes_own_basins_wait_and_those_that_are_asked_for_do_not(ui):
    ui.key("B")
    assert ui.views["map"].shown.basins is not None
    show(ui, ASKED.but(question="Which minimum?").with_view(basins=True, starts=16))
    assert ui.views["map"].shown.basins is None
    ui.key("Right")
    assert ui.views["map"].shown.basins is not None


@pytest.mark.parametrize(
    ("lesson", "view", "telling"), [("activations", "loss", "plot"), ("projection", "map", "minima")]
)
def test_what_the_first_frame_would_tell_waits(open_window, lesson, view, telling):
    ui = open_window(lesson=lesson)
    written = getattr(ui.context.controller.experiment.view, telling)
    assert getattr(ui.views[view].shown.view, telling) != written
    ui.key("Right")
    assert getattr(ui.views[view].shown.view, telling) == written
