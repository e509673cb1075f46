import re
from functools import cache
from itertools import groupby

import numpy as np
import pytest

from gdviz.diagnosis.results import run_race
from gdviz.experiment.race import prepare
from tests.lessons.claims import CLAIMS
from tests.lessons.measures import settled
from tests.lessons.written import LESSONS, assert_answer_gives, assert_set_up_gives

SCENES = [(name, index) for name, lesson in LESSONS.items() for index in range(len(lesson.scenes) - 1)]
"""All but each lesson's last, which is its challenge."""
every_scene = pytest.mark.parametrize(("name", "index"), SCENES)


@cache
def runs(name, index):
    return run_race(prepare(LESSONS[name].scenes[index])).runs


def test_the_lessons_come_in_teaching_order_and_every_scene_has_its_claim():
    assert [(name, len(lesson.scenes)) for name, lesson in LESSONS.items()] == [
        (name, len(claims) + 1) for name, claims in CLAIMS.items()
    ]
    assert [lesson.about.order for lesson in LESSONS.values()] == list(range(1, len(LESSONS) + 1))


@every_scene
def test_every_number_in_an_answer_comes_from_the_run(name, index):
    claim = CLAIMS[name][index]
    assert [run.status for run in runs(name, index)] == claim.statuses.split()
    assert_answer_gives(LESSONS[name].scenes[index], claim.answer(*runs(name, index)))


@every_scene
def test_every_other_number_is_part_of_the_set_up(name, index):
    scenes = LESSONS[name].scenes
    scene = scenes[index]
    assert_set_up_gives(scene, [*CLAIMS[name][index].given(*runs(name, index)), scenes[0].tol])
    for racer, run in zip(scene.racers, runs(name, index), strict=True):
        if match := re.fullmatch("([ηβ]) = (.*)", run.name):
            assert float(match[2]) == (racer.lr if match[1] == "η" else racer.settings["beta"])


@every_scene
def test_a_scene_is_short_to_play(name, index):
    scene = LESSONS[name].scenes[index]
    assert all(racer.lr is not None for racer in scene.racers)
    assert 4 <= max(run.steps for run in runs(name, index)) / scene.view.speed <= 17


def test_only_the_last_scene_is_locked():
    for lesson in LESSONS.values():
        assert [scene for scene in lesson.scenes if scene.goal] == [lesson.scenes[-1]]


def test_a_course_is_a_run_of_consecutive_lessons():
    courses = [course["en"] for course, _lessons in groupby(lesson.about.course for lesson in LESSONS.values())]
    assert len(courses) == len(set(courses)) > 1


def classic_descent(loss, gradient, theta, lr, most=10_000):
    path = [np.array(theta, float)]
    while len(path) <= most and (len(path) == 1 or abs(loss(path[-1]) - loss(path[-2])) >= 1e-8):
        path.append(path[-1] - lr * gradient(path[-1]))
    return np.array(path)


def test_the_parabola_matches_a_plain_loop():
    path = classic_descent(lambda x: x[0] ** 2 - x[0] + 4, lambda x: 2 * x - 1, [-10], 0.1)
    assert len(path) - 1 == 51
    np.testing.assert_allclose(runs("parabola", 0)[0].path, path, rtol=1e-12)


@pytest.mark.parametrize(("racer", "lr", "steps"), [(0, 0.01, 423), (1, 0.001, 3681), (2, 0.8, 21), (3, 1.5, 500)])
def test_the_four_rates_match_a_plain_loop(racer, lr, steps):
    most = 500 if lr > 1 else 10_000
    path = classic_descent(lambda t: (t[0] - 2.5) ** 2 - 1, lambda t: 2 * (t - 2.5), [0], lr, most)
    assert len(path) - 1 == steps
    np.testing.assert_allclose(runs("learning-rates", 0)[racer].path, path, rtol=1e-12)


@pytest.mark.parametrize(("name", "steps"), [("plane-fit", 133), ("plane-fit-independent", 321)])
def test_the_plane_fits_match_a_plain_loop(name, steps):
    x, y, z = (column.values for column in LESSONS[name].scenes[0].problem.data.columns)
    np.testing.assert_array_equal([x, np.sort(y)], [np.linspace(-1, 1, 100)] * 2)
    assert np.array_equal(x, y) == (name == "plane-fit")
    np.testing.assert_allclose(z, 2 * x + 3 * y + 4 + np.random.RandomState(999).uniform(-0.2, 0.2, 100))
    design = np.column_stack([np.ones(100), x, y])
    path = classic_descent(
        lambda t: np.mean((z - design @ t) ** 2), lambda t: 2 / 100 * design.T @ (design @ t - z), [0, 0, 0], 0.05
    )
    assert len(path) - 1 == steps
    np.testing.assert_allclose(runs(name, 0)[0].path, path, rtol=1e-10)


def test_the_turned_valley_is_the_same_problem():
    upright, turned = runs("adaptive-rates", 0)[1], runs("adaptive-rates", 2)[0]
    assert turned.losses[0] == pytest.approx(upright.losses[0], rel=0.01)
    assert np.linalg.norm(turned.path[0]) == pytest.approx(np.linalg.norm(upright.path[0]), rel=0.01)


def test_equal_units_stay_equal():
    hidden_weights = runs("xor", 2)[0].theta[:8].reshape(4, 2)
    np.testing.assert_allclose(hidden_weights, hidden_weights[[0, 0, 0, 0]])


NEAR = 1e-3
"""A parameter has arrived once it is within this share of its size or its travel."""


def longer(name, index):
    """The scene's runs, with no stop rule and three times the steps."""
    scene, steps = LESSONS[name].scenes[index], max(run.steps for run in runs(name, index))
    return run_race(prepare(scene.but(stop="none", max_steps=3 * steps))).runs


@every_scene
def test_a_run_that_is_said_to_converge_stays_there(name, index):
    for run, continued in zip(runs(name, index), longer(name, index), strict=True):
        if run.status == "converged":
            travel = np.ptp(run.path, axis=0)
            drift = np.abs(continued.path[run.steps :] - run.theta).max(axis=0)
            assert (drift <= NEAR * np.maximum(np.abs(run.theta), travel) + 1e-12).all(), run.name


@every_scene
@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_no_status_hangs_on_the_step_limit(name, index, factor):
    scene = LESSONS[name].scenes[index]
    other = run_race(prepare(scene.but(max_steps=round(factor * scene.max_steps)))).runs
    assert [run.status for run in other] == [run.status for run in runs(name, index)]


@pytest.mark.parametrize(("name", "index"), [("logistic-regression", 1), ("logistic-regression", 2), ("xor", 1)])
def test_an_accuracy_that_is_said_to_stay_does(name, index):
    assert settled(longer(name, index)[0]) == settled(runs(name, index)[0])


def test_rmsprop_ends_hopping_half_its_rate_to_each_side():
    """In a cycle between ±a, v tends to g², so each step is the rate long, and 2a = η."""
    path = longer("adaptive-rates", 1)[1].path
    np.testing.assert_allclose(np.abs(path[-2:]), 0.05, rtol=1e-3)
    np.testing.assert_allclose(path[-1], -path[-2], rtol=1e-3)
