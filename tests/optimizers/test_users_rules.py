"""A user's rule gives the numbers of a plain loop around it, in every use."""

import runpy
import sys

import numpy as np
import pytest

import gdviz
from gdviz.analysis.mapping import shown_sweep
from gdviz.engine.batch import run_batch
from gdviz.engine.randomness import batch_rows, noise_at
from gdviz.engine.user_rule import _Call
from gdviz.experiment.plugins import load_plugin
from tests.optimizers import published_rules as published

SETUP = {"formula": "(x^2-1)^2 + 2y^2 + xy/2", "start": [1.7, -1.1]}
every_rule = pytest.mark.parametrize("rule", published.RULES)


class Wells:
    """SETUP's loss by hand. It counts what is asked of it."""

    def __init__(self, noise=0.0, clip=np.inf):
        self.noise, self.clip, self.t, self.spent = noise, clip, 1, 0

    def value(self, p):
        self.spent += 1
        return (p[0] ** 2 - 1) ** 2 + 2 * p[1] ** 2 + p[0] * p[1] / 2

    def gradient(self, p):
        self.spent += 1
        g = np.array([4 * p[0] * (p[0] ** 2 - 1) + p[1] / 2, 4 * p[1] + p[0] / 2])
        g += self.noise * noise_at(0, 2, self.t)
        return g * min(1, self.clip / np.linalg.norm(g))

    def hessian(self, p):
        self.spent += 2
        return np.array([[12 * p[0] ** 2 - 4, 0.5], [0.5, 4]])


def plain_loop(rule, steps, lr=0.01, start=SETUP["start"], f=None):
    f, path = f or Wells(), [np.array(start, float)]
    state = rule.init(path[0].copy())
    for f.t in range(1, steps + 1):
        state = rule.step(path[-1].copy(), f.gradient(path[-1]), lr, f.t, state, f)
        path.append(path[-1] + state["step"])
    return np.array(path)


def run(rule, steps, **more):
    return gdviz.run(optimizers=rule, **SETUP | {"lr": 0.01, "max_steps": steps, "stop": "none"} | more)


@every_rule
def test_path_and_explanation(rule):
    result, path = run(rule, 140), plain_loop(rule(), 140)
    np.testing.assert_allclose(result.runs[0].path, path, atol=1e-7)
    again = result.race.run(0)
    again.finish()
    for step in 9, 0, 4, 4, 5, 70, 1:
        explained = again.explain(step)
        np.testing.assert_array_equal(explained.theta + explained.step, result.runs[0].path[step + 1])
        np.testing.assert_allclose(explained.gradient, Wells().gradient(explained.theta), atol=1e-12)
        np.testing.assert_array_equal(explained.terms[-1].value, result.runs[0].path[step + 1])
        assert all(term.value.shape in ((), (2,)) for term in explained.terms)


@every_rule
def test_noise_and_clipping_reach_every_gradient_and_all_are_counted(rule):
    f = Wells(noise=0.3, clip=4.0)
    result = run(rule, 20, noise=0.3, clip=4.0).runs[0]
    np.testing.assert_allclose(result.path, plain_loop(rule(), 20, f=f), atol=1e-9)
    assert result.evaluations == f.spent


@every_rule
def test_sweep(rule):
    name, setting = next(iter(rule.settings().items()))
    values = [2, 3] if isinstance(setting.default, int) else [0.9 * setting.default, setting.default]
    rates = np.linspace(0.002, 0.02, 8).tolist()
    swept = gdviz.sweep(optimizers=rule, vary={"lr": rates, name: values}, max_steps=12, stop="none", **SETUP)
    losses = [[Wells().value(plain_loop(rule(**{name: each}), 12, lr)[-1]) for each in values] for lr in rates]
    np.testing.assert_allclose(swept.loss, losses, atol=1e-10)
    assert gdviz.run(swept.replay((5, 0))).runs[0].loss == pytest.approx(losses[5][0], abs=1e-10)


@every_rule
def test_basins(rule):
    found = gdviz.basins(optimizers=rule, lr=0.03, size=4, range=[-1.9, 2, -1, 1.2], max_steps=300, **SETUP)
    assert rule is published.SharpnessAware or (found.label >= 0).mean() > 0.7
    for ix, iy in np.ndindex(4, 4):
        single = gdviz.run(found.replay(ix, iy)).runs[0]
        assert single.steps == found.steps[ix, iy]
        if found.label[ix, iy] >= 0:
            end = plain_loop(rule(), single.steps, 0.03, [found.xs[ix], found.ys[iy]])[-1]
            assert found.minima[found.label[ix, iy]] == pytest.approx(end, abs=5e-3)


@every_rule
def test_a_rate_is_chosen_and_a_failure_diagnosed(rule):
    assert gdviz.run(optimizers=rule, max_steps=200, **SETUP).runs[0].loss < 1  # From 5.
    assert gdviz.run(optimizers=rule, lr=30, max_steps=40, **SETUP).runs[0].verdict


@pytest.mark.parametrize(
    "rule", [published.SharpnessAware, published.BarzilaiBorwein, published.Armijo, published.AdaBelief]
)
def test_usual_code_runs_on_a_whole_batch_at_once(rule, monkeypatch):
    race = run(rule, 3).race
    monkeypatch.setattr(_Call, "one_by_one", None)
    starts = np.repeat([[1.7, 0.2], [-1.1, 0.1]], 8, axis=1)
    out = run_batch(race.f, race.plans[0], starts, most_steps=2)
    np.testing.assert_allclose(out.theta[:, -1], plain_loop(rule(), 2, start=starts[:, -1])[-1])


def test_each_run_of_a_sweep_meets_its_own_noise_inside_the_rule():
    for rule in published.Extragradient, published.Accelerated:
        noises = np.linspace(0.1, 2, 9)
        swept = gdviz.sweep(optimizers=rule, vary={"noise": noises}, lr=0.03, max_steps=30, **SETUP)
        ends = [plain_loop(rule(), 30, 0.03, f=Wells(noise))[-1] for noise in noises]
        np.testing.assert_allclose(swept.loss, [Wells().value(end) for end in ends], atol=1e-10)


def test_a_second_gradient_is_of_the_same_mini_batch():
    x, y, theta = np.arange(6.0), np.array([1.0, 0, 4, 2, 7, 5]), np.zeros(2)
    for t in range(1, 8):
        rows = batch_rows(0, 6, 2, True, t)
        design = np.column_stack([np.ones(2), x[rows]])
        ahead = theta - 0.01 * design.T @ (design @ theta - y[rows])
        theta = theta - 0.01 * design.T @ (design @ ahead - y[rows])
    result = gdviz.run(data=(x, y), optimizers=published.Extragradient, lr=0.01, batch_size=2, max_steps=7).runs[0]
    assert result.theta == pytest.approx(theta) and result.evaluations == 14


def test_a_change_in_place_is_explained_with_the_old_value_on_the_right():
    again = run(published.AliasedMomentum, 3, formula="x^2", start=1, lr=0.25).race.run(0)
    again.finish()
    term = next(term for term in again.explain(1).terms if term.name == "m")
    assert (term.formula, term.worked, term.value.tolist()) == ("m·β + g", ("2 × 0.5 + 1",), [2.0])


SCALE = 1.0


def helper(g):
    return g


@pytest.mark.parametrize("changed", ["global", "closure", "attribute", "helper"])
def test_a_rule_follows_what_it_reads(changed, monkeypatch):
    cell = [1.0]

    class Reading(gdviz.Optimizer):
        factor = 1.0

        def step(self, theta, g, lr, t, state, f):
            return {"step": -lr * SCALE * cell[0] * self.factor * helper(g)}

    def losses():
        setup = {"formula": "x^2", "start": 1, "optimizers": Reading, "max_steps": 1}
        return gdviz.run(lr=0.125, **setup).runs[0].loss, *gdviz.sweep(vary={"lr": [0.125] * 4}, **setup).loss

    earlier = run(Reading, 5).runs[0]
    assert set(losses()) == {0.75**2}
    if changed == "closure":
        cell[0] = 2.0
    elif changed == "attribute":
        Reading.factor = 2.0
    else:
        monkeypatch.setitem(globals(), *(("SCALE", 2.0) if changed == "global" else ("helper", lambda g: 2 * g)))
    assert set(losses()) == {0.5**2}
    with pytest.raises(gdviz.InputError, match="has changed since"):
        _ = earlier.verdict


def test_a_function_follows_what_it_reads(monkeypatch):
    def bowl(p):
        return SCALE * p[0] ** 2

    first = gdviz.run(function=bowl, start=[1], lr=0.125, max_steps=1)
    monkeypatch.setitem(globals(), "SCALE", 2.0)
    for second in gdviz.run(function=bowl, start=[1], lr=0.125, max_steps=1), gdviz.run(first):
        assert second.runs[0].theta == pytest.approx([0.5]) and second.runs[0].verdict
    with pytest.raises(gdviz.InputError, match="has changed since"):
        _ = first.runs[0].findings


def test_a_plugin_and_its_neighbour_are_read_anew(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = "import gdviz\nfrom mine_constants import K\nclass Mine(gdviz.Optimizer):\n"
    source += "    def step(self, theta, g, lr, t, state, f):\n        return dict(step=-lr * {} * K * g)\n"
    for own, shared in (1, 1), (2, 1), (2, 3):
        (tmp_path / "mine.py").write_text(source.format(own))
        (tmp_path / "mine_constants.py").write_text(f"K = {shared}")
        load_plugin(tmp_path / "mine.py")
        assert run("mine", 1, formula="x^2/2", start=1, lr=0.125).runs[0].theta == [1 - own * shared / 8]


def test_two_classes_of_one_name_do_not_race_as_one():
    twins = [type("Twin", (rule,), {}) for rule in (published.SharpnessAware, published.Accelerated)]
    with pytest.raises(gdviz.InputError, match="Two different optimizers"):
        run(twins, 1)


def test_a_setting_named_like_the_engines_is_the_rules_own():
    class Budgeted(gdviz.Optimizer):
        max_steps: int = 4

        def step(self, theta, g, lr, t, state, f):
            return {"step": -lr * g * (1 - t / self.max_steps)}

    gdviz.register(Budgeted)
    result = run("budgeted:max_steps=50", 7)
    np.testing.assert_allclose(result.runs[0].path, plain_loop(Budgeted(50), 7))
    shown = gdviz.run(result.race.experiment.with_view(sweep=("max_steps",))).race
    assert next(shown_sweep(shown, drafts=False)).axes["max_steps"].tolist() == list(range(51))

    class Hiding(Budgeted):
        values: float = 1.0

    with pytest.raises(gdviz.InputError, match="another name"):
        gdviz.register(Hiding)


def test_an_error_counts_only_where_the_run_gets_to():
    class Secant(gdviz.Optimizer):
        coasts = False

        def step(self, theta, g, lr, t, state, f):
            return {"step": -g * (float(g @ g) / float(g @ f.hessian(theta) @ g))}

    assert gdviz.run(formula="x^2", start=1, lr=1, optimizers=Secant).runs[0].status == "converged"
    with pytest.raises(gdviz.InputError, match="ZeroDivisionError"):
        run(Secant, 5, formula="x^2", start=1)


@pytest.mark.parametrize("rule", [published.SharpnessAware, published.Lookahead])
def test_an_exported_script_repeats_the_run(rule, tmp_path):
    result = run([rule, "bfgs"], 12, noise=0.3, clip=4.0)
    gdviz.save(tmp_path / "race.py", result)
    script = runpy.run_path(str(tmp_path / "race.py"))
    for (_name, racer), expected in zip(script["RACERS"], result.runs, strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(script["descend"](**racer), expected.path)


class Guarded(gdviz.Optimizer):
    def step(self, theta, g, lr, t, state, f):
        try:
            length = float(np.sqrt(g @ g))
        except:  # noqa: E722
            length = 0.0
        return {"step": -lr * g / (1 + length)}


class Doubling(gdviz.Optimizer):
    def init(self, theta):
        return {"k": 1}

    def step(self, theta, g, lr, t, state, f):
        return {"k": state["k"] * 16, "step": -lr * g * (1 + 1 / state["k"])}


@pytest.mark.parametrize("rule", [Guarded, Doubling])
def test_a_bare_except_and_long_integers_do_not_change_a_batchs_numbers(rule):
    rates, setup = [0.001, 0.002, 0.004, 0.008, 0.01], {"optimizers": rule, "max_steps": 30, **SETUP}
    alone = [gdviz.run(lr=lr, **setup).runs[0].loss for lr in rates]
    assert gdviz.sweep(vary={"lr": rates}, **setup).loss.tolist() == alone


def test_a_rule_that_moves_every_few_steps_is_not_taken_to_have_stalled():
    class Accumulating(gdviz.Optimizer):
        def step(self, theta, g, lr, t, state, f):
            return {"step": -lr * g * (t % 4 == 0)}

    assert gdviz.run(optimizers=Accumulating, lr=0.05, **SETUP).runs[0].status == "converged"


def test_a_plugins_suffix_may_be_in_capitals(tmp_path):
    path = tmp_path / "RULE.PY"
    path.write_text(
        "import gdviz\n"
        "class Half(gdviz.Optimizer):\n"
        "    def step(self, theta, g, lr, t, state, f):\n"
        "        return {'step': -lr * g / 2}\n"
    )
    assert load_plugin(path) == ["half"]
