"""Long lists go round tomllib, which is the oracle."""

import json
import tomllib

import numpy as np
import pytest

from gdviz.core.errors import InputError
from gdviz.core.work import Cancelled, watched
from gdviz.experiment.files.storage import loads
from gdviz.experiment.files.toml_layout import spell
from gdviz.experiment.files.toml_reading import read_toml

RANDOM = np.random.default_rng(0)
LONG = spell(
    [[-0.0, 5e-324], [1, 1e308], *(RANDOM.normal(size=(500, 2)) * 10.0 ** RANDOM.integers(-30, 30, 2)).tolist()]
)


@pytest.mark.parametrize(
    "text",
    [
        f"lr = 0.1\npoints = {LONG}\n[more]\npoints = {LONG}\n",
        f'notes = """\npoints = {LONG}\n"""\npoints = {LONG}\n',
        f"lr = 0.0e-00000\npoints = {LONG}\n",
        "points = " + LONG.replace("5e-324", "+5"),
        "points = " + LONG.replace("5e-324", "5e999"),
    ],
    ids=["plain", "within a string", "beside its mark", "not JSON", "overflowing"],
)
def test_it_gives_what_tomllib_does(text):
    assert json.dumps(read_toml(text)) == json.dumps(tomllib.loads(text))


def test_a_fault_after_a_long_list_has_its_true_line():
    text = f"points = {LONG}\nlr = = 1"
    with pytest.raises(tomllib.TOMLDecodeError, match=f"line {len(text.splitlines())},"):
        read_toml(text)


def test_a_long_list_that_was_typed_by_hand_can_be_cancelled():
    def cancel(_done):
        raise Cancelled

    with pytest.raises(Cancelled), watched(cancel):
        read_toml(f"points = {[0.5] * 5000}")


@pytest.mark.parametrize(
    ("line", "code"),
    [("seed =\xa01", "00A0"), ("title = “A”", "201C"), ("start = [1，2]", "FF0C"), ("\u200bseed = 1", "200B")],
)
def test_a_character_that_only_looks_right_is_named(line, code):
    with pytest.raises(InputError, match=rf"line 2.*U\+{code}"):
        loads(f"version = 1\n{line}\n")
