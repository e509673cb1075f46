import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import gdviz
from gdviz.engine.plan import Status
from gdviz.engine.single import Run
from gdviz.engine.stepper import Stepper
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.formula import parse


def race_of(**options):
    return prepare(Options(**options).experiment())


@pytest.fixture
def moves(monkeypatch):
    """For each block that is taken: its steps, its runs, and the rows of its loss."""
    taken, move = [], Stepper.move

    def counting(self, at, count):
        taken.append((count, at.theta[0].size, self.f.rows))
        return move(self, at, count)

    monkeypatch.setattr(Stepper, "move", counting)
    return taken


@pytest.mark.parametrize("name", ["gd", "momentum", "adam", "adagrad", "rmsprop"])
@pytest.mark.parametrize("size", [2, 5, 12])
def test_a_users_function_is_called_no_more_than_in_3000_steps(name, size):
    calls, weights = [], np.arange(1.0, size + 1)

    def loss(p):
        calls.append(1)
        return float(weights @ np.sqrt(1 + (p - 3) ** 2))

    options = {"function": loss, "start": [0.5] * size, "optimizers": [name]}
    race = race_of(**options)
    choosing = len(calls)
    assert choosing <= 3000 * (2 * size + 1)
    losses = Run(race.f, replace(race.plans[0], max_steps=600), race.start).finish().losses
    assert losses[-1] - weights.sum() < 1e-3 * (losses[0] - weights.sum())


@pytest.mark.parametrize("name", ["gd", "nesterov", "adam", "nadam", "adagrad", "rmsprop", "lion"])
@pytest.mark.parametrize("function", ["rosenbrock", "beale", "himmelblau"])
def test_the_search_takes_no_more_steps_than_the_run_or_3000(moves, function, name):
    race = race_of(function=function, optimizers=[name])
    choosing = sum(steps for steps, _runs, _rows in moves)
    assert 0 < choosing <= max(3000, race.run(0).finish().steps)


def test_a_large_network_on_small_batches_is_tried_on_few_rows(moves):
    x = np.random.default_rng(0).normal(size=(600, 100))
    race = race_of(data=(x, np.tanh(x[:, 0])), model="mlp:64", batch_size=8, max_steps=300)
    assert sum(steps * runs * rows for steps, runs, rows in moves) <= 3000 * 8 * 3  # A step's own work counts too.
    losses = race.run(0).finish().losses
    assert losses[-1] < losses[0] / 2


def test_a_librarys_rule_takes_at_most_3000_steps_in_all(moves):
    pytest.importorskip("torch")
    race = race_of(formula="(x-3)^2+5y^2", optimizers=["torch:SGD:momentum=0.5"])
    assert sum(steps * runs for steps, runs, _rows in moves) <= 3000
    assert race.run(0).finish().status == Status.CONVERGED


@pytest.mark.parametrize(
    ("function", "name"),
    [("beale", "rmsprop"), ("beale", "adagrad"), ("himmelblau", "lion"), ("himmelblau", "adadelta")],
)
def test_a_neighbour_is_taken_where_the_promising_rate_would_not_arrive(function, name):
    assert race_of(function=function, optimizers=[name]).run(0).finish().status == Status.CONVERGED


def test_a_gentle_decay_in_noise_is_fitted_from_all_its_rows():
    from scipy.optimize import curve_fit

    random = np.random.default_rng(3)
    t = random.uniform(0, 1, 20_000)
    y = 3 * np.exp(-0.2 * t) + 1 + random.normal(0, 0.1, len(t))
    race = race_of(data={"t": t, "y": y}, model="a*exp(-b*t)+c", max_steps=300)
    trace = race.run(0).finish()
    expected = curve_fit(lambda t, a, b, c: a * np.exp(-b * t) + c, t, y, [3, 0.2, 1])[0]
    assert trace.status == Status.CONVERGED
    assert race.f.to_user(trace.path[-1]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("text", ["a*exp(-b*t)+c", "exp(a)*t+exp(a)", "exp(a+t)", "a", "a+0*t", "a*b+t", "a*t^b"])
def test_slopes_that_share_the_values_work_have_the_same_bits(text):
    formula = parse(text, ["t"])
    theta = np.random.default_rng(0).uniform(0.5, 2, (len(formula.parameters), 3, 1))
    data = (np.linspace(1, 2, 7),)
    value, slopes = formula.value_then_slopes(theta, data)
    assert np.array_equal(value, formula.value(theta, data))
    for slope, expected in zip(slopes, formula.gradient(theta, data), strict=True):
        assert np.array_equal(np.broadcast_to(slope, expected.shape), expected)


def test_a_plain_fit_loads_no_library_that_it_does_not_need(tmp_path):
    path = tmp_path / "line.csv"
    path.write_text("t,y\n1,2\n2,4.1\n3,5.9\n")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "gdviz",
        "run",
        str(path),
        "--model",
        "a*t",
        "--optimizer",
        "gd",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"pydantic", "chardet", "scipy"}


def test_a_file_keeps_the_pilot_fit_that_it_was_saved_with(tmp_path):
    t = np.linspace(0, 5, 5000)
    data = {"t": t, "y": 3 * np.exp(-0.05 * t) + 1 + np.random.default_rng(0).normal(0, 0.2, len(t))}
    path, fresh = tmp_path / "fit.toml", gdviz.run(data=data, model="a*exp(-b*t)+c", max_steps=30)
    gdviz.save(path, fresh)
    assert np.array_equal(gdviz.run(path).runs[0].path, fresh.runs[0].path)
    text = path.read_text(encoding="utf-8")
    path.write_text(text.replace('pilot = "all"\n', ""), encoding="utf-8")
    sampled = gdviz.run(path)
    assert not np.array_equal(sampled.race.f.model.coordinates.basis, fresh.race.f.model.coordinates.basis)
    gdviz.save(tmp_path / "again.toml", sampled)
    assert np.array_equal(gdviz.run(tmp_path / "again.toml").runs[0].path, sampled.runs[0].path, equal_nan=True)


@pytest.mark.parametrize("name", ["rmsprop", "lion", "adam"])
def test_the_chosen_rate_does_not_depend_on_the_length_of_blocks(monkeypatch, name):
    rates = set()
    for length in 100, 777, 8192:
        monkeypatch.setattr(Stepper, "block_size_at", lambda *_given, length=length: length)
        rates.add(race_of(function="beale", optimizers=[name]).plans[0].lr)
    assert len(rates) == 1
