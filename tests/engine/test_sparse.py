"""Mini-batches of a large table end as they do when every step is measured, and read the table far less."""

import numpy as np
import pytest

import gdviz
from gdviz.engine import single, sparse, thinned
from gdviz.engine.batch import run_batch
from gdviz.engine.plan import Status
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.problems.fits.fit import Fit

RANDOM = np.random.default_rng(1)
X = RANDOM.normal(size=(1200, 3))
Z = X @ [1.0, -2.0, 0.5]
NOISY = Z + RANDOM.logistic(size=len(Z))
T = RANDOM.uniform(0, 3, len(Z))
LOGISTIC = {"data": (X, 1 * (NOISY > 0)), "model": "logistic"}
NETWORK = {"data": (X, NOISY), "model": "mlp:6"}

CASES = {
    "logistic": (LOGISTIC | {"lr": 0.3}, Status.MAX_STEPS),
    "lasso": (LOGISTIC | {"lr": 0.3, "l1": 0.01}, Status.MAX_STEPS),
    "svrg": (LOGISTIC | {"lr": 0.1, "optimizers": ["svrg"], "max_steps": 90}, Status.MAX_STEPS),
    "one step": (LOGISTIC | {"lr": 0.3, "max_steps": 1}, Status.MAX_STEPS),
    "loose tolerance": (LOGISTIC | {"lr": 0.3, "tol": 0.1}, Status.STALLED),
    "early stop": (LOGISTIC | {"lr": 1, "validation": 0.2, "early_stop": 25}, Status.EARLY_STOP),
    "softmax": (
        {"data": (X, np.array(list("abc"))[X.argmax(axis=1)]), "model": "logistic", "lr": 0.1, "optimizers": ["adam"]},
        Status.MAX_STEPS,
    ),
    "exact fit": ({"data": (X, Z), "loss": "huber", "lr": 0.2}, Status.CONVERGED),
    "network": (NETWORK | {"lr": 0.05, "validation": 0.2}, Status.MAX_STEPS),
    "slow blow-up": (NETWORK | {"lr": 2.5}, Status.DIVERGED),
    "blow-up at once": (NETWORK | {"lr": 1e200}, Status.DIVERGED),
    "domain": (
        {
            "data": {"t": T, "y": -T - 5},
            "target": "y",
            "model": "a*t+sqrt(b+t)",
            "start": [-1, 1],
            "scale": "none",
            "lr": 0.01,
        },
        Status.UNDEFINED,
    ),
}


@pytest.fixture(autouse=True)
def every_pass_is_dear(monkeypatch):
    monkeypatch.setattr(sparse, "_CHEAP_PASS", 0)
    monkeypatch.setattr(sparse, "_FEWEST_ROWS", 0)


def race_of(setup):
    return prepare(Options(**{"batch_size": 16, "max_steps": 400} | setup).experiment())


def measured_throughout(race):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sparse, "_CHEAP_PASS", np.inf)
        return race.run(0).finish()


@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_it_ends_as_a_run_that_is_measured_throughout(case, deferred):
    setup, status = CASES[case]
    race = race_of(setup)
    whole, trace = measured_throughout(race), race.run(0).finish(deferred)
    assert trace.has_gaps()
    assert not whole.has_gaps()
    assert trace.status == whole.status == status
    np.testing.assert_array_equal(trace.path, whole.path)
    steps = np.arange(len(whole))
    for name, exact in zip(whole.names, trace.exact(whole.names, steps), strict=True):
        assert trace.last(name) == pytest.approx(whole.last(name), rel=1e-14)
        np.testing.assert_allclose(exact, whole.series(name), rtol=1e-14)
        stands_for = [trace.measured(step, name) for step in steps]
        np.testing.assert_allclose(trace.series(name), whole.series(name)[stands_for], rtol=1e-14)


@pytest.mark.parametrize("case", CASES)
def test_a_batch_ends_as_its_single_runs_do(case):
    race = race_of(CASES[case][0])
    starts = np.column_stack([race.start, race.start + 0.1])
    outcomes = run_batch(race.f, race.plans[0], starts)
    for index, start in enumerate(starts.T):
        trace = single.Run(race.f, race.plans[0], start.copy()).finish()
        assert (outcomes.status[index], outcomes.steps[index]) == (trace.status, trace.steps)
        np.testing.assert_array_equal(outcomes.theta[:, index], trace.path[-1])
        assert outcomes.loss[index] == trace.losses[-1]


def test_a_thinned_trace_works_out_any_loss(monkeypatch):
    race = race_of(NETWORK | {"model": "mlp:50", "lr": 0.01, "max_steps": 200})
    whole = measured_throughout(race)
    for module in single, thinned:
        monkeypatch.setattr(module, "MOST_POSITION_BYTES", 8 * len(race.start) * 30)
    trace = race.run(0).finish(deferred=True)
    assert trace.thinned
    np.testing.assert_array_equal(trace.exact(["loss"], np.arange(201))[0], whole.losses)


def test_passes_over_the_table_do_not_grow_with_the_steps(monkeypatch):
    passes, over_rows = [], Fit._over_rows

    def counted(fit, part, theta):
        passes.append(theta.size // len(theta) * (fit.rows == len(X)))
        return over_rows(fit, part, theta)

    monkeypatch.setattr(Fit, "_over_rows", counted)
    run = gdviz.run(**LOGISTIC, lr=0.3, batch_size=16, max_steps=3000).runs[0]
    assert sum(passes) < 15
    assert run.findings[0].code == "noise-floor"
    assert sum(passes) < 600


def test_the_api_and_a_table_give_the_loss_of_every_step(tmp_path):
    setup = LOGISTIC | {"lr": 0.3, "batch_size": 16, "max_steps": 300}
    run = gdviz.run(**setup).runs[0]
    odds = run.path[:, :1] + run.path[:, 1:] @ X.T
    expected = np.mean(np.logaddexp(0, odds) - LOGISTIC["data"][1] * odds, axis=1)
    np.testing.assert_allclose(run.losses, expected, rtol=1e-12)
    gdviz.save(tmp_path / "run.csv", **setup)
    written = np.loadtxt(tmp_path / "run.csv", delimiter=",", quotechar='"', skiprows=1, usecols=2, encoding="utf-8")
    np.testing.assert_allclose(written, expected, rtol=1e-12)


def test_the_loss_change_rule_and_small_tables_measure_every_step(monkeypatch):
    assert not race_of(LOGISTIC | {"lr": 0.3, "stop": "loss-change"}).run(0).new_trace().has_gaps()
    monkeypatch.undo()
    assert not race_of(LOGISTIC | {"lr": 0.3}).run(0).new_trace().has_gaps()
