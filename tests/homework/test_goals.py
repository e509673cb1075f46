"""What a goal frees, and when it is met."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdviz
from gdviz.core.errors import InputError
from gdviz.experiment.experiment import Document, Racer
from gdviz.experiment.files.storage import loads, to_text
from gdviz.experiment.goal import Goal, free_names
from gdviz.experiment.race import prepare
from gdviz.homework import judge, locked_changes, statement, with_free_values
from gdviz.problems.models.specs import model_from
from tests.homework.scenes import BOWL, CURVE, edited, scene_of


def judged(scene):
    race = prepare(scene)
    return judge(scene, [race.run(index).finish() for index in range(len(scene.racers))])


def bowl(lr, **goal):
    return scene_of(BOWL).with_racer(0, lr=lr).but(goal=Goal(("lr",), **goal))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('["lr"]', '["lrr"]', "Did you mean “lr”"),
        ('["lr"]', '["beta"]', "does not have"),
        ('["lr"]', '["batch_size"]', "does not have"),
        ('["lr"]', "[]", "something free"),
        ('"converged"', '"converge"', "Did you mean “converged”"),
        ("steps = 200", "steps = 0", "steps must be"),
        ("steps = 200", "loss = nan", "loss must be"),
        ("steps = 200", "validation_loss = 1", "validation rows"),
    ],
)
def test_a_goal_that_does_not_suit_its_scene_is_refused(old, new, said):
    with pytest.raises(InputError, match=f"In goal: .*{said}"):
        scene_of(BOWL, old, new)


def test_a_goal_in_words():
    assert statement(scene_of(BOWL)) == "Converge within 200 steps, changing only the learning rate."
    two = scene_of(BOWL).but(racers=(Racer(), Racer()), goal=Goal(("lr", "beta", "start"), steps=5, loss=0.5))
    assert statement(two) == (
        "Have a loss of at most 0.5 after 5 steps, changing only the learning rate, β and the start. "
        "Every racer must do so."
    )


@given(st.floats(0.01, 0.19), st.integers(1, 60), st.floats(1e-6, 50))
def test_a_loss_is_judged_at_the_last_allowed_step_as_the_closed_form_has_it(lr, steps, most):
    loss = (100 * (1 - lr) ** (2 * steps) + 10 * (1 - 10 * lr) ** (2 * steps)) / 2
    if loss != pytest.approx(most):
        assert judged(bowl(lr, steps=steps, loss=most).but(max_steps=100)).met == (loss < most)


def test_the_bounds_include_their_ends():
    steps = gdviz.run(bowl(0.18)).runs[0].steps
    for name in "steps", "evaluations":
        assert judged(bowl(0.18, **{name: steps})).met
        assert not judged(bowl(0.18, **{name: steps - 1})).met


def test_a_run_that_diverges_meets_only_a_goal_that_asks_for_that():
    assert not judged(bowl(100, steps=200)).met
    assert not judged(bowl(0.21, steps=2, loss=50)).met
    assert judged(bowl(0.21, status="diverged")).met


def test_every_racer_must_meet_it_even_a_hidden_one():
    scene = scene_of(BOWL).but(racers=(Racer(lr=0.18), Racer(name="Slow", lr=0.01, hidden=True)))
    assert judged(scene).why.startswith("Slow: It converged in 1,833 steps.")
    assert judged(scene.with_racer(1, lr=0.17)).met


def test_an_automatic_rate_is_no_solution():
    teacher = scene_of(BOWL)
    assert with_free_values(teacher, teacher.with_racer(0, lr=None)).racers[0].lr == 0.01
    assert "Set it yourself" in judged(teacher.with_racer(0, lr=None)).why


def test_a_free_optimizer_brings_its_rate_and_settings_but_must_be_built_in():
    teacher = scene_of(BOWL, '["lr"]', '["optimizer"]')
    momentum = Racer("momentum", lr=0.2, settings={"beta": 0.3})
    assert with_free_values(teacher, teacher.but(racers=(momentum.but(clip=1),))).racers == (momentum,)
    assert with_free_values(teacher, teacher.but(racers=(Racer("newton"),))).racers[0].lr == 1
    for name in "scipy:bfgs", "mine":
        assert with_free_values(teacher, teacher.but(racers=(Racer(name),))).racers == teacher.racers


def test_a_free_model_keeps_the_task_and_gets_its_own_start():
    teacher = prepare(scene_of(CURVE)).pinned
    wider = with_free_values(teacher, teacher.with_problem(model=model_from("mlp:6")).but(start=(0.0,) * 19))
    assert (wider.problem.model.text, wider.start) == ("mlp:6", None)
    assert judged(wider).met
    for model in "logistic", "2*x^2 + 0*a":
        assert with_free_values(teacher, teacher.with_problem(model=model_from(model))) == teacher


def test_only_the_named_constant_is_free():
    teacher = scene_of(BOWL, '10y^2)/2"', 'c*y^2)/d"\nproblem.constants = { c = 10, d = 2 }', '["lr"]', '["c"]')
    student = teacher.with_problem(constants={"c": 1.0, "d": 0.1})
    allowed = with_free_values(teacher, student)
    assert (allowed.problem.constants, locked_changes(allowed, student)) == ({"c": 1, "d": 2}, ["d"])


FIT = prepare(scene_of(CURVE)).pinned
racers = st.builds(
    Racer,
    optimizer=st.sampled_from(["adam", "momentum", "newton"]),
    lr=st.sampled_from([None, 0.3]),
    schedule=st.sampled_from(["constant", "cosine"]),
    clip=st.sampled_from([None, 2.0]),
    batch_size=st.sampled_from([None, 4]),
)
problems = st.builds(
    FIT.problem.but,
    model=st.sampled_from(["mlp:1", "mlp:3", "mlp:2,2", "poly:2"]).map(model_from),
    activation=st.sampled_from(["tanh", "relu"]),
    l2=st.sampled_from([0.0, 0.1]),
    scale=st.sampled_from(["standard", "none"]),
    validation=st.sampled_from([0.2, 0.5]),
)
attempts = st.builds(
    FIT.but,
    racers=st.lists(racers, min_size=1, max_size=2).map(tuple),
    problem=problems,
    start=st.sampled_from([None, FIT.start]),
    tol=st.sampled_from([1e-8, 1.0]),
    seed=st.integers(0, 1),
)
frees = st.lists(st.sampled_from(free_names(FIT.problem, ["adam"])), min_size=1, max_size=5, unique=True)


@given(frees, st.lists(attempts, min_size=1, max_size=4))
def test_marking_finds_the_scene_that_the_window_arrived_at_and_its_file_opens(free, edits):
    teacher = shown = FIT.but(goal=Goal(tuple(free)))
    for edit in edits:
        shown = with_free_values(shown, edit)
    marked = with_free_values(teacher, shown)
    assert marked.runs == shown.runs
    assert (marked.tol, marked.problem.validation, len(marked.racers)) == (1e-8, 0.2, 1)
    assert locked_changes(marked, shown) == []
    assert loads(to_text(Document((shown,)))).scenes[0].goal == teacher.goal


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"tol": 1}, "locks the tolerance"),
        ({"start": [0.1, 0.1]}, "locks the start"),
        ({"optimizers": ["newton"]}, "locks the optimizer"),
        ({"optimizers": ["gd", "gd"]}, "locks the number of racers"),
        ({"subject_to": "x>=9"}, "locks the problem"),
    ],
)
def test_a_run_that_changes_what_is_locked_does_not_meet_the_goal(tmp_path, options, said):
    path = tmp_path / "bowl.toml"
    path.write_text(BOWL, "utf-8")
    assert gdviz.run(path, lr=0.18).goal.met
    changed = gdviz.run(path, lr=0.18, **options)
    assert not changed.goal.met
    assert said in changed.goal.why
    assert not gdviz.run(changed, lr=0.17).goal.met


def test_a_save_leaves_open_what_the_teacher_left_open(tmp_path):
    path = tmp_path / "curve.toml"
    path.write_text(edited(CURVE, '"model", "activation"', '"scale"'), "utf-8")
    gdviz.save(path, path, scale="none")
    scene = loads(path.read_text("utf-8")).scenes[0]
    assert (scene.problem.scale, scene.start) == ("none", None)
