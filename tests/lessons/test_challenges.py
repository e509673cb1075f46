from functools import cache

import pytest

from gdviz.diagnosis.results import run_race
from gdviz.experiment.race import prepare
from gdviz.homework import judge, with_free_values
from gdviz.problems.models.specs import model_from
from tests.lessons.solutions import SOLUTIONS
from tests.lessons.written import LESSONS, assert_answer_gives, assert_set_up_gives

every_challenge = pytest.mark.parametrize("name", LESSONS)


def changed(scene, name, value):
    if name in ("lr", "noise", "schedule"):
        return scene.with_racer(0, **{name: value})
    if name in scene.racers[0].settings:
        return scene.with_racer(0, settings=scene.racers[0].settings | {name: value})
    if name in scene.problem.constants:
        return scene.with_problem(constants={name: value})
    if name in ("width", "degree"):
        return scene.with_problem(model=model_from(f"{scene.problem.model.kind}:{value}"))
    return scene.with_problem(**{name: value})


@cache
def attempt(name, values=()):
    """The judgement and the run of a student who gives the free names these values."""
    teacher = student = LESSONS[name].scenes[-1]
    for free, value in zip(teacher.goal.free, values if isinstance(values, tuple) else [values], strict=False):
        student = changed(student, free, value)
    scene = with_free_values(teacher, student)
    (run,) = run_race(prepare(scene)).runs
    return judge(scene, [run._run[2]]), run


@every_challenge
def test_it_is_not_met_as_given_nor_by_a_wrong_try(name):
    for values in [(), *SOLUTIONS[name].wrong]:
        judgement, _run = attempt(name, values)
        assert not judgement.met, (values, judgement.why)


@every_challenge
def test_it_is_met_by_the_answer_and_near_it(name):
    for values in [SOLUTIONS[name].stated, *SOLUTIONS[name].near]:
        judgement, _run = attempt(name, values)
        assert judgement.met, (values, judgement.why)


@every_challenge
def test_every_number_in_its_words_comes_from_the_runs_or_the_goal(name):
    scene, solution = LESSONS[name].scenes[-1], SOLUTIONS[name]
    given, solved, goal = attempt(name)[1], attempt(name, solution.stated)[1], scene.goal
    assert_answer_gives(scene, solution.answer(given, solved))
    assert_set_up_gives(scene, [goal.steps, goal.loss, goal.validation_loss, *solution.given(given)])


@every_challenge
def test_it_is_short_to_play(name):
    for values in (), SOLUTIONS[name].stated:
        assert attempt(name, values)[1].steps / LESSONS[name].scenes[-1].view.speed <= 17
