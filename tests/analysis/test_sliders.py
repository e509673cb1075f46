"""Which settings get a large slider, and what counts as merely having tried a lesson out."""

import pytest

from gdviz.analysis.sliders import offered, only_tried_out, shown_sliders
from gdviz.experiment.experiment import Document, Experiment, Racer, View
from gdviz.experiment.files import storage
from gdviz.experiment.race import prepare
from gdviz.problems.kinds import FormulaProblem

BOWL = Experiment(
    problem=FormulaProblem("x^2 + c*y^2", constants={"c": 4.0}),
    start=(1.0, 1.0),
    racers=(Racer(lr=0.1), Racer("momentum", lr=0.05, settings={"beta": 0.5})),
)


def sliders(*names, chosen=0):
    experiment = BOWL.but(view=View(sliders=names, chosen=chosen))
    found, error = shown_sliders(prepare(experiment), experiment)
    return [(each.name, each.index) for each in found], str(error or "")


def test_a_scene_that_names_none_gets_the_rate_and_the_numbers_that_it_sets():
    assert sliders() == ([("lr", 0), ("c", 0)], "")
    assert sliders(chosen=1) == ([("lr", 1), ("beta", 1), ("c", 1)], "")


def test_a_setting_that_the_chosen_racer_lacks_is_that_of_one_that_has_it():
    assert sliders("beta", "lr", "beta") == ([("beta", 1), ("lr", 0)], "")


def test_wrong_names_get_one_message_and_the_right_ones_their_sliders():
    found, message = sliders("bta", "lr", "nothing")
    assert (
        found == [("lr", 0)] and "“bta”" in message and "Did you mean “beta”?" in message and "nothing" not in message
    )
    found, message = sliders("lr", "beta", "c", "noise", "clip")
    assert len(found) == 4 and "first 4" in message


@pytest.mark.parametrize("name", ["momentum", "newton", "lasso", "multipliers", "mini-batches", "xor"])
def test_every_slider_sets_what_it_shows_and_is_no_work_to_be_saved(name):
    lesson = storage.lesson(name)
    scene = lesson.scenes[-1].but(max_steps=5)
    lesson, race = lesson.with_scene(len(lesson.scenes) - 1, scene), prepare(scene)
    pinned = race.pinned
    for slider in offered(race, scene.chosen).values():
        setting = slider.setting(race)
        low, high = setting.slider
        value = low + 0.3 * (high - low)
        value = round(value) if setting.whole else value
        changed = slider.applied(race, pinned, value)
        assert slider.value(prepare(changed, race)) == value
        assert only_tried_out(lesson.with_scene(len(lesson.scenes) - 1, changed), lesson)


@pytest.mark.parametrize(
    "work",
    [
        BOWL.but(notes="Mine"),
        BOWL.with_problem(formula="x^2 + c*y^4"),
        BOWL.with_added(Racer("adam")),
        BOWL.with_view(sliders=("c",)),
        BOWL.with_problem(subject_to=("x >= 1",)),
    ],
)
def test_anything_else_is_work(work):
    assert not only_tried_out(Document((work,)), Document((BOWL,)))
