"""SciPy's methods as racers. The oracle is one plain call of `minimize`."""

import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize

import gdviz
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.optimizers.foreign import scipy_rules
from gdviz.optimizers.foreign.listed import SCIPY

SETUP = {"function": "rosenbrock", "start": (-1.2, 1.0)}


def race_of(optimizer, **setup):
    return prepare(Options(optimizers=optimizer, **SETUP | setup).experiment())


def plain_call(race, method, start=None, **keywords):
    f, path, hessians = race.f, [race.start if start is None else start], []
    if method not in ("Nelder-Mead", "Powell", "COBYLA", "COBYQA"):
        keywords.setdefault("jac", f.gradient)
    if method in ("dogleg", "trust-ncg", "trust-krylov", "trust-exact"):
        keywords["hess"] = lambda x: hessians.append(x) or f.hessian(x)
    result = minimize(f.value, path[0], method=method, callback=lambda x, *_: path.append(x.copy()), **keywords)
    if len(path) == 1 or not np.array_equal(path[-1], result.x):
        path.append(result.x)
    result.nhev = len(hessians)  # Its own count leaves one out.
    return np.array(path), result


@pytest.mark.filterwarnings("ignore:numpy.isfortran is deprecated")  # SciPy's own call.
@pytest.mark.parametrize("method", SCIPY)
def test_the_path_is_scipys_and_so_is_the_count(method):
    threads, setup = threading.active_count(), {"function": "himmelblau", "start": (2.5, 2.5)}
    race = race_of(f"scipy:{method}", **setup)
    trace = race.run(0).finish()
    path, result = plain_call(race, method)
    assert np.array_equal(trace.path, path)
    if method == "Newton-CG":  # It also takes gradients alone, for differences.
        assert result.njev <= trace.evaluations[-1] <= result.njev + result.nfev
    else:
        assert trace.evaluations[-1] == result.nfev + 2 * result.nhev
    assert threading.active_count() == threads


def test_a_long_run_is_the_same_when_it_is_made_in_stretches(monkeypatch):
    monkeypatch.setattr(scipy_rules, "_MOST_BYTES", 16 * 10)
    race = race_of("scipy:Nelder-Mead")
    run = race.run(0)
    trace = run.finish()
    path, result = plain_call(race, "Nelder-Mead")
    assert np.array_equal(trace.path, path)
    assert trace.evaluations[-1] == result.nfev
    assert np.array_equal(run.positions(np.array([2, 40, 70])), path[[2, 40, 70]])
    assert np.array_equal(run.explain(11).step, path[12] - path[11])


@pytest.mark.parametrize("keywords", [{"options": {"gtol": 1e-10}}, {"jac": None}, {"tol": 1e-2}])
def test_a_partial_keeps_its_keywords(keywords):
    race = race_of(partial(minimize, method="CG", **keywords))
    trace = race.run(0).finish()
    path, result = plain_call(race, "CG", **keywords)
    assert np.array_equal(trace.path, path)
    assert trace.evaluations[-1] == result.nfev


def test_the_status_is_not_scipys_success():
    setup = {"formula": "x^2-y^2+y^4", "start": (1, 0)}
    assert plain_call(prepare(Options(**setup).experiment()), "BFGS")[1].success
    run = gdviz.run(optimizers="scipy:BFGS", **setup).runs[0]
    assert (run.status, run.findings[0].code) == ("stalled", "saddle")
    assert gdviz.run(optimizers="scipy:BFGS", **SETUP).runs[0].status == "converged"
    assert gdviz.run(optimizers="scipy:BFGS", max_steps=5, **SETUP).runs[0].status == "max-steps"


@pytest.mark.parametrize("method", ["BFGS:maxiter=5", "Nelder-Mead:maxiter=12", "SLSQP:tol=0.1"])
def test_a_run_that_scipy_cuts_short_is_not_blamed_on_a_rate_or_a_stop_rule(method):
    run = gdviz.run(optimizers=f"scipy:{method}", **SETUP).runs[0]
    words = " ".join(finding.message for finding in run.findings)
    assert run.status == "stalled"
    assert "ended the run itself" in words
    assert "rate" not in words
    assert "stop rule" not in words
    assert run.fix[run.fix.index("--optimizer") + 1] != f"scipy:{method}".lower()


def test_each_run_of_a_batch_ends_where_scipy_does():
    from gdviz.engine.batch import run_batch

    race = race_of("scipy:Nelder-Mead", function="himmelblau")
    starts = np.random.default_rng(0).uniform(-4, 4, (2, 6))
    outcomes = run_batch(race.f, race.plans[0], starts)
    for index, start in enumerate(starts.T):
        path = plain_call(race, "Nelder-Mead", start)[0]
        assert (outcomes.steps[index], outcomes.theta[:, index].tolist()) == (len(path) - 1, path[-1].tolist())


def test_a_shared_rate_is_for_the_others_and_tuning_leaves_it_be():
    setup = {"optimizers": ["gd", "scipy:BFGS"], "formula": "x^2+3y^2", "max_steps": 100}
    assert gdviz.run(lr=0.1, **setup).runs[0].lr == 0.1
    assert "BFGS (SciPy) has no rate, so it was run as it is." in gdviz.tune(**setup).tuning.summary


@pytest.mark.parametrize(
    ("setup", "words"),
    [
        ({"optimizers": "scipy:BFGS", "lr": 0.1}, "no rate"),
        ({"optimizers": "scipy:BFGS", "noise": 0.1}, "same loss at every step"),
        ({"optimizers": "scipy:BFGS", "subject_to": "x<=0"}, "constraints"),
        ({"optimizers": "scipy:BFSG"}, "Did you mean “scipy:bfgs”"),
        ({"optimizers": "torch:load"}, "no optimizer"),
        ({"optimizers": partial(minimize, method="newton")}, "no method"),
        ({"optimizers": partial(minimize, bounds=[(0, 1)] * 2)}, "bounds"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(setup, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.run(**SETUP, **setup)


def test_a_figure_is_exported_and_a_script_is_refused(tmp_path, qapp):
    result = gdviz.run(optimizers=["scipy:BFGS", "gd"], max_steps=50, **SETUP)
    gdviz.save(tmp_path / "race.png", result, views="map")
    assert (tmp_path / "race.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(gdviz.InputError, match="needs only numpy"):
        gdviz.save(tmp_path / "race.py", result)


def test_a_saved_file_opens_again_and_says_so_if_scipy_is_missing(tmp_path):
    result = gdviz.run(optimizers="scipy:L-BFGS-B:tol=1e-12", **SETUP)
    gdviz.save(tmp_path / "a.toml", result)
    assert np.array_equal(gdviz.run(tmp_path / "a.toml").runs[0].path, result.runs[0].path)
    code = "import runpy, sys; sys.modules['scipy'] = None; runpy.run_module('gdviz', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", code, "run", tmp_path / "a.toml"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install scipy" in " ".join(done.stderr.split())
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "wrong",
    [3, 0, ["gd", None], {"adam": 0.1}, np, np.sin, lambda x: x @ x, lambda: 1, [["gd"]], b"gd", dict, np.ones(())],
)
def test_a_wrong_type_gets_one_clear_error(wrong):
    with pytest.raises(gdviz.InputError, match=r"subclass of gdviz\.Optimizer"):
        gdviz.run(optimizers=wrong, **SETUP)
