"""Presenter mode's side panel."""

from itertools import combinations

import pytest
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication

from gdviz.experiment.experiment import Document, Experiment, Racer, View
from gdviz.experiment.files import storage
from gdviz.problems.kinds import FormulaProblem
from gdviz.views.typeset.labels import FormulaLabel, WordsLabel
from tests.ui.driver import count_color

SCENE = Experiment(
    title="Ravine",
    notes="**Mind** the rate $\\eta$. It costs $5, <b>no</b> more.",
    problem=FormulaProblem("x^2 + c*y^2", constants={"c": 10.0}),
    start=(-2.0, 1.0),
    racers=(Racer(lr=0.05), Racer("momentum", lr=0.02, settings={"beta": 0.5})),
    view=View(show=("map", "loss"), sliders=("lr", "beta", "c")),
)


def typeset(ui):
    ui.until(
        lambda: not any(each.pending for kind in (FormulaLabel, WordsLabel) for each in ui.window.findChildren(kind))
    )
    ui.settle()


def presenting(ui, scene=SCENE):
    ui.context.session.show(Document((scene, scene.but(title="Second"))))
    ui.settle()
    ui.key("F5")
    ui.activate()
    typeset(ui)
    return ui


@pytest.fixture
def ui(open_window):
    return presenting(open_window(formula="x^2"))


def test_it_shows_the_objective_the_rule_and_the_standings(ui):
    overview, theme = ui.window.side.overview, ui.controller.theme
    assert "10·y²" in overview.objective.lines[0].text()
    assert count_color(overview.objective, QColor(theme.ink), 40) > 100
    assert count_color(overview.rule, QColor(theme.terms[1]), 40) == 0
    ui.click(overview.standings, (40, overview.standings.height() - 10))
    typeset(ui)
    assert ui.controller.chosen == 1 and count_color(overview.rule, QColor(theme.terms[1]), 40) > 50
    assert [row.loss for row in overview.standings.rows] == ["14", "14"]
    ui.key("End")
    assert [row.status for row in overview.standings.rows] == [f"converged, step {each.steps}" for each in ui.traces]
    assert count_color(overview.standings, QColor(theme.good), 30) > 100


def test_a_long_rule_makes_room_for_the_standings(open_window):
    racers = tuple(Racer("adam", lr=0.1 * count) for count in range(1, 7))
    ui = presenting(open_window(formula="x^2"), SCENE.but(racers=racers).with_view(sliders=("lr", "beta1", "c")))
    overview = ui.window.side.overview
    ui.until(lambda: overview.standings.visibleRegion().boundingRect() == overview.standings.rect())
    boxes = [line.geometry() for line in overview.rule.lines]
    assert len(boxes) == 8 and all(overview.rule.rect().contains(box) for box in boxes)
    assert not any(a.intersects(b) for a, b in combinations(boxes, 2))


def test_a_lessons_words_are_marked_up(ui):
    assert ui.window.lesson.notes.text() == "Mind the rate η. It costs $5, <b>no</b> more."


@pytest.mark.parametrize("name", ["lr", "beta", "c"])
def test_a_slider_drags_live_and_is_undone_as_one(ui, name):
    written, before = ui.experiment, [trace.path[2].tolist() for trace in ui.traces]
    field = ui.window.side.sliders.fields[name]
    slider, place = field.slider, field.slider.geometry()
    ui.drag(slider, (slider.width() / 2, 15), (slider.width() * 0.2, 15), release=False)
    changed = [trace.path[2].tolist() != old for trace, old in zip(ui.traces, before, strict=True)]
    assert changed == {"lr": [True, False], "beta": [False, True], "c": [True, True]}[name]
    assert ui.views["map"].shown.preview and slider.isSliderDown() and slider.geometry() == place
    ui.release(slider, (slider.width() * 0.2, 15))
    now = ui.experiment
    values = {"lr": now.racers[0].lr, "beta": now.racers[1].settings["beta"], "c": now.problem.constants["c"]}
    assert float(field.line.text()) == values[name]
    ui.control("Z")
    assert ui.experiment == written and field.line.text() == {"lr": "0.05", "beta": "0.5", "c": "10"}[name]


def test_sliders_leave_the_keys_to_the_race(ui):
    field = ui.window.side.sliders.fields["lr"]
    ui.click(field.line)
    ui.slide(field.slider, 0.4)
    rate = ui.experiment.racers[0].lr
    ui.key("Right")
    assert ui.playback.at == 1 and ui.experiment.racers[0].lr == rate
    ui.type(field, "1/50")
    ui.key("Space")
    assert ui.playback.playing and ui.experiment.racers[0].lr == 0.02
    ui.key("Period")
    assert not ui.playback.playing
    ui.key("PageDown")
    assert ui.experiment.title == "Second" and QApplication.focusWidget() is ui.window.stage


def test_a_slider_that_changes_the_model_acts_when_it_is_let_go(open_window):
    scene = storage.lesson("xor").scenes[1].but(max_steps=20).with_view(sliders=("width",))
    ui = presenting(open_window(formula="x^2"), scene)
    ui.slide(ui.window.side.sliders.fields["width"].slider, 1)
    assert ui.experiment.problem.fit.model.detail == "32" and ui.experiment.view.sliders == ("width",)
    ui.control("Z")
    assert ui.experiment == scene


def test_this_step_and_the_whole_panel_are_one_key_away(ui):
    side, width = ui.window.side, ui.window.stage.width()
    ui.key("T")
    assert side.step.isVisible() and side.sliders.isVisible() and "0 → 1" in side.step.heading.text()
    assert side.step.heading.fontMetrics().height() > 1.3 * ui.window.fontMetrics().height()
    ui.key("T")
    assert side.overview.isVisible() and ui.window.stage.width() == width > 0.75 * ui.window.width()
    ui.key("P")
    assert ui.window.stage.width() == ui.window.width()
    ui.key("T")
    ui.key("Escape")
    assert not side.isVisible()


def test_an_author_chooses_the_sliders_and_a_wrong_name_is_told(open_window):
    ui = presenting(open_window(formula="x^2"), SCENE.with_view(sliders=("lr", "bta")))
    sliders = ui.window.side.sliders
    assert "Did you mean “beta”?" in sliders.complaint.text() and list(sliders.fields) == ["lr"]
    ui.click(ui.window.side.choose)
    ui.click(ui.dialog().boxes["c"])
    ui.press("Apply")
    assert list(sliders.fields) == ["lr", "c"] and not sliders.complaint.isVisible()
    assert storage.loads(storage.to_text(ui.context.session.document)).scenes[0].view.sliders == ("lr", "c")
