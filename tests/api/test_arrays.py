"""The pictures' numbers as arrays, against plain numpy."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdviz
from gdviz.engine import single, thinned
from gdviz.views.plot2d import series as plotted

CURVATURES = np.array([1.0, 10.0])
BOWL = {"formula": "0.5(x-1)^2 + 5y^2 + 3", "start": [4, 2], "max_steps": 30}
ERRORS = np.array([3, 2]) * (1 - 0.05 * CURVATURES) ** np.arange(31)[:, None]
GAPS = 0.5 * ERRORS**2 @ CURVATURES


@pytest.fixture(scope="module")
def bowl():
    return gdviz.run(optimizers=["gd:lr=0.05", "bfgs"], **BOWL)


def table(rows, features, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(2, 3, (rows, features))
    return x, x @ np.arange(1, features + 1) + random.normal(size=rows)


def test_the_landscape_is_ready_for_contourf(bowl):
    land = bowl.landscape(range=[-1, 5, -3, 2.5], size=21)
    x, y = np.meshgrid(np.linspace(-1, 5, 21), np.linspace(-3, 2.5, 21))
    assert_allclose(land.values, 0.5 * (x - 1) ** 2 + 5 * y**2 + 3)
    assert_allclose(np.meshgrid(land.xs, land.ys), [x, y])
    assert_allclose(land.paths[bowl.runs[0].name], ERRORS + np.array([1, 0]))
    assert (land.x_name, land.y_name, land.constraints.shape) == ("x", "y", (0, 21, 21))


def test_levels_lie_within_logarithmic_heights():
    land = gdviz.run(function="rosenbrock", max_steps=5).landscape()
    assert land.values.min() < land.levels[0] < land.levels[-1] < land.values.max()
    assert np.diff(land.levels, 2).min() > 0
    assert_allclose(land.minima, [[1, 1]])


def test_a_curve_with_a_constraint_and_a_gap_in_its_domain():
    result = gdviz.run(formula="x - log(x)", start=3, subject_to="x >= 2", max_steps=5)
    land = result.landscape(range=[-1, 4], size=50)
    inside = land.xs > 0
    assert_allclose(land.values[inside], land.xs[inside] - np.log(land.xs[inside]))
    assert np.isnan(land.values[~inside]).all()
    assert_allclose(land.constraints, [2 - land.xs])
    assert (land.ys, land.y_name) == (None, "loss")


def test_constraints_lie_as_the_values_do():
    land = gdviz.run(formula="x^2+y^2", subject_to=["x + 2y >= 1", "y <= 3"], max_steps=3).landscape(size=11)
    x, y = np.meshgrid(land.xs, land.ys)
    assert_allclose(land.constraints, [1 - x - 2 * y, y - 3], atol=1e-12)


@pytest.mark.parametrize("axes", [None, "principal", ("d", "a"), (1, 2)])
def test_a_slice_says_where_it_lies(axes):
    result = gdviz.run(formula="(a-1)^2 + 2b^2 + 3(c+1)^2 + 4d^2 + ab", start=[3, 2, 1, 2], lr=0.05, max_steps=40)
    land = result.landscape(axes=axes, size=11)
    a, b, c, d = np.moveaxis(land.origin + np.stack(np.meshgrid(land.xs, land.ys), -1) @ land.directions.T, -1, 0)
    assert_allclose(land.values, (a - 1) ** 2 + 2 * b**2 + 3 * (c + 1) ** 2 + 4 * d**2 + a * b, atol=1e-12)
    (path,) = land.paths.values()
    assert_allclose(path, (result.runs[0].path - land.origin) @ land.directions, atol=1e-12)
    assert (land.x_name == "d") == (axes == ("d", "a"))


def test_a_sample_of_the_rows_is_told_of_and_a_size_uses_all():
    x, y = table(60_000, 1)
    result = gdviz.run(data=(x, y), loss="mae", lr=0.01, max_steps=2)
    land = result.landscape(size=11)
    assert land.sampled_rows == 0
    assert land.values[3, 7] == pytest.approx(np.abs(land.xs[7] + land.ys[3] * x[:, 0] - y).mean())
    with pytest.warns(UserWarning, match="of the rows"):
        assert 0 < result.landscape().sampled_rows < 60_000


@pytest.mark.parametrize(
    ("plot", "expected"),
    [
        ("loss", [GAPS + 3]),
        ("gap", [GAPS]),
        ("distance", [np.hypot(*ERRORS.T)]),
        ("modes", ERRORS.T),
        ("gradient", [np.hypot(*(ERRORS * CURVATURES).T)]),
        ("step", [np.hypot(*np.diff(ERRORS, axis=0).T)[[0, *range(30)]]]),
        ("rate", [np.full(31, 0.05)]),
        ("sharpness", [np.full(31, 10.0)]),
        ("parameters", (ERRORS + np.array([1, 0])).T),
    ],
)
def test_each_quantity(bowl, plot, expected):
    lines = bowl.series(plot).lines
    own = [line for line in lines if line.racer == bowl.runs[0].name]
    assert_allclose([line.y for line in own], expected, rtol=1e-7, atol=1e-9)
    assert_array_equal(own[0].x, np.arange(31))
    assert len(lines) == 2 * len(own)


def test_evaluations_and_guides(bowl):
    assert [line.x[-1] for line in bowl.series(against="evaluations").lines] == [run.evaluations for run in bowl.runs]
    assert_allclose(bowl.series("sharpness").guides[0].y, 2 / 0.05)
    guides = bowl.series("gap", bounds=True).guides
    assert any(np.allclose(guide.y[1:], 13 / (2 * 0.05 * np.arange(1, 31))) for guide in guides)
    assert all((guide.y[1:] >= GAPS[1:]).all() for guide in guides)
    (typed,) = gdviz.run(bowl, curves="10/k").series().guides
    assert_allclose(typed.y[1:], 10 / typed.x[1:])


def test_a_gap_with_no_known_minimum_says_so():
    result = gdviz.run(formula="x^3 + y", start=[1, 1], lr=0.01, max_steps=9)
    gap, losses = result.series("gap"), result.runs[0].losses
    assert_allclose(gap.lines[0].y, losses - losses.min())
    assert "lowest loss found" in gap.y_name


def test_changing_an_array_changes_no_result(bowl):
    for plot in "loss", "parameters":
        line = bowl.series(plot, against="evaluations").lines[0]
        line.x[:] = line.y[:] = -1
    assert_allclose(bowl.series("loss").lines[0].y, GAPS + 3)
    assert bowl.traces[0].evaluations[-1] == bowl.runs[0].evaluations


def test_mini_batches_of_a_large_table_are_measured_at_every_step():
    (x, y), held_out = table(100_000, 3), table(20_000, 3, 1)
    result = gdviz.run(data=(x, y), validation=held_out, loss="mae", lr=0.01, batch_size=100, max_steps=90)
    assert result.traces[0].has_gaps()
    training, validation = result.series("loss", against="epochs").lines
    for line, (rows, target) in (training, (x, y)), (validation, held_out):
        assert_allclose(line.y, [np.abs(theta[0] + rows @ theta[1:] - target).mean() for theta in result.runs[0].path])
    assert_allclose(training.x, np.arange(91) / 1000)
    assert validation.name == "validation"


def test_a_thinned_network_is_given_whole(monkeypatch):
    setup = {"data": table(30, 2), "model": "mlp:20,20", "lr": 0.001, "max_steps": 70}
    path = gdviz.run(**setup).runs[0].path
    for module in single, thinned:
        monkeypatch.setattr(module, "MOST_POSITION_BYTES", 1)
    monkeypatch.setattr(plotted, "_NUMBERS_AT_ONCE", 10 * path.shape[1])
    result = gdviz.run(**setup)
    assert result.traces[0].thinned
    assert_allclose(np.transpose([line.y for line in result.series("parameters").lines]), path)
    assert_allclose(result.series("step").lines[0].y[1:], np.linalg.norm(np.diff(path, axis=0), axis=1))
    layers = [line.y for line in result.series("layers").lines]
    assert_allclose(np.linalg.norm(layers, axis=0), result.series("gradient").lines[0].y)


def test_a_fitted_curve():
    x, y = table(40, 1)
    fit = gdviz.run(data=(x, y), model="poly:2", optimizers="bfgs").runs[0].fit(size=7)
    exact = np.polynomial.Polynomial.fit(x[:, 0], y, 2)
    assert_allclose(fit.values, exact(fit.xs), atol=1e-5)
    assert_allclose(fit.training.predicted, exact(x[:, 0]), atol=1e-5)
    assert fit.xs[0] < x.min() < x.max() < fit.xs[-1]


@pytest.mark.parametrize("classes", [2, 3])
def test_a_decision_field(classes):
    x, y = table(60, 2)
    kinds = np.array(list("abc"))[np.argsort(np.argsort(y)) * classes // 60]
    run = gdviz.run(data=(x, kinds), model="logistic", validation=0.2, max_steps=20).runs[0]
    fit = run.fit(step=5, size=9)
    assert_allclose(fit.probabilities[2, 6], run.predict_proba([[fit.xs[6], fit.ys[2]]], step=5)[0])
    assert_array_equal(fit.values, fit.probabilities.argmax(axis=-1))
    assert (len(fit.training.y), len(fit.validation.y)) == (48, 12)
    if classes == 2:
        assert fit.probabilities[2, 6, 1] == pytest.approx(1 / (1 + np.exp(-run.path[5] @ [1, fit.xs[6], fit.ys[2]])))


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda result: result.series("los"), "loss"),
        (lambda result: result.series("layers"), "network"),
        (lambda result: result.series(against="epochs"), "epochs"),
        (lambda result: result.series(3), "text"),
        (lambda result: result.landscape(size=5), "size"),
        (lambda result: result.landscape(range=[0, 1]), "4 numbers"),
        (lambda result: result.landscape(axes="principal"), "more than two"),
        (lambda result: result.runs[0].fit(), "data"),
    ],
)
def test_refusals(bowl, ask, words):
    with pytest.raises(gdviz.InputError, match=words):
        ask(bowl)


def test_a_function_that_has_changed_has_no_landscape():
    weight = [1.0]
    result = gdviz.run(function=lambda p: weight[0] * (p @ p), start=[1, 2], lr=0.1, max_steps=5)
    weight[0] = 2.0
    assert result.series().lines[0].y[0] == 5
    with pytest.raises(gdviz.InputError, match="has changed"):
        result.landscape()


def test_no_qt_is_loaded():
    code = """
import sys, gdviz
result = gdviz.run(data=([0, 1, 2, 3], [1, 3, 4, 8]), max_steps=5)
result.landscape(), result.series("gap", bounds=True), result.series("sharpness"), result.runs[0].fit()
assert not {"PySide6", "pyqtgraph", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
