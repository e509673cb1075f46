"""Whatever a keyword of the API is given, it is taken or refused with an `InputError`."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import torch

import gdviz
from gdviz.core.types import check_type
from gdviz.experiment.setup import OPTIONS

NEVER_RIGHT = [object(), [len, len], b"x", 1j, {1: object()}, [[1, 2], [3]], [None], np.ones((2, 2, 2))]
SELDOM_RIGHT = [3, 0.5, True, [], {}, (1, 2), np.ones(2), np.array(2.0), len, float, ["x"], {"x", "y"}, ""]
FORMULA = {"formula": "x^2+y^2", "lr": 0.1, "max_steps": 2}
OWN = {"function": lambda p: p @ p, "start": [1, 2], "lr": 0.1, "max_steps": 2}
DATA = {"data": {"x": [1, 2, 3, 4, 6], "y": [2, 4, 5, 9, 9]}, "lr": 0.01, "max_steps": 2}


def setup_for(name):
    if name in ("function", "gradient", "parameters", "start"):
        return OWN
    if name == "lesson":
        return {}
    return DATA if name == "data" or OPTIONS[name].panel == "Data" else FORMULA


def try_all(call, name, setup):
    for value in NEVER_RIGHT:
        with pytest.raises(gdviz.InputError):
            call(**setup | {name: value})
    for value in SELDOM_RIGHT:
        try:
            call(**setup | {name: value})
        except gdviz.InputError as error:
            assert len(str(error)) < 600


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "optimizers"])
def test_a_set_up_keyword(name):
    try_all(gdviz.run, name, setup_for(name))


@pytest.mark.parametrize(
    ("call", "name"), [("sweep", "vary"), ("basins", "size"), ("tune", "seeds"), ("check", "derived")]
)
def test_a_keyword_of_one_function(call, name):
    try_all(getattr(gdviz, call), name, FORMULA)


@pytest.mark.parametrize("trace", [object(), [len], {"a": 1}, b"x", 3, [[1, 2], [3]]])
def test_a_trace(trace):
    with pytest.raises(gdviz.InputError):
        gdviz.check(trace=trace, **FORMULA)


@pytest.mark.parametrize("name", ["paths", "views", "size", "theme", "step", "seconds", "fps", "orbit", "overwrite"])
def test_a_keyword_of_save(name, tmp_path):
    for value in object(), [len], {"a": object()}:
        with pytest.raises(gdviz.InputError):
            gdviz.save(tmp_path / "runs.csv", **FORMULA, **{name: value})


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gdviz.run(function=3.0, start=[1]), "function must be text or a function, not 3.0."),
        (lambda: gdviz.run(function=[len, len], start=[1]), r"function must be .*, not \["),
        (lambda: gdviz.run(**OWN, gradient=np.ones(2)), r"gradient must be a function, not an array of shape \(2,\)"),
        (lambda: gdviz.run(**OWN | {"start": np.ones((2, 1))}), "start must be a number or a list of numbers"),
        (lambda: gdviz.run(**DATA, shuffle="no"), "shuffle must be True or False, not 'no'."),
        (lambda: gdviz.sweep(**FORMULA, vary={"lr": [None]}), r"vary\['lr'\] must be"),
        (lambda: gdviz.save(3, **FORMULA), "file must be text or a path, not 3."),
        (lambda: gdviz.show(**FORMULA, block="no"), "block must be True or False"),
    ],
)
def test_the_message_names_the_keyword_and_what_it_takes(call, words):
    with pytest.raises(gdviz.InputError, match=words):
        call()


def test_an_array_type_that_hides_behind_an_alias_is_known():
    alias = SimpleNamespace(__value__=np.ndarray[Any, Any])  # As the `type` statement of Python 3.12 makes it.
    check_type("start", np.ones(2), alias)
    with pytest.raises(gdviz.InputError, match="start must be a list of numbers"):
        check_type("start", object(), alias)


def test_numpys_numbers_and_any_list_are_taken():
    setup = {"start": iter([1, "2"]), "max_steps": np.int64(3), "lr": np.float32(0.25)}
    assert gdviz.run(parameters=np.array(["a", "b"]), **OWN | setup).runs[0].theta == pytest.approx([1 / 8, 2 / 8])


def test_tensors_that_require_grad_are_taken():
    x = torch.linspace(0, 1, 9, requires_grad=True)
    run = gdviz.run(data=(x, 3 * x + 1), lr=torch.tensor(0.5, requires_grad=True), start=x[:2]).runs[0]
    assert run.theta == pytest.approx([1, 3], rel=1e-4)
