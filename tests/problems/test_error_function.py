"""GELU has the same bits however its error function is called."""

import subprocess
import sys

import numpy as np
import pytest

from gdviz.formula.machine import machine
from gdviz.problems.models import activations
from gdviz.problems.models.error_function import compiled_erfc


@pytest.mark.skipif(machine() is None, reason="nothing can be compiled here")
def test_the_compiled_loop_gives_the_bits_of_pythons_calls(monkeypatch):
    monkeypatch.setattr(activations, "_WORTH_COMPILING", -1)
    z = np.append(np.random.default_rng(0).normal(size=4994) * 8, [0, -0.0, 1e-300, 1e300, np.inf, np.nan])
    gelu = activations.GELU()
    assert compiled_erfc() is not None
    for each in z.reshape(2, 50, 50), z.reshape(50, 100).T, z[:0]:
        np.testing.assert_array_equal(gelu.overwrite(each), gelu.value(each))


NETWORK = """
import gdviz, numpy as np
x = np.random.default_rng(0).normal(size=(500, 2))
data = x, np.sin(x[:, 0] * x[:, 1])
run = gdviz.run(data=data, model="mlp:16", activation="gelu", lr=0.05, stop="none", max_steps=200).runs[0]
print(run.theta.tolist())
from gdviz.formula.machine import is_loaded
assert is_loaded()
"""


def test_a_network_ends_on_the_same_numbers_without_llvmlite():
    hidden = "import sys; sys.modules['llvmlite'] = None"
    usual, without = (subprocess.check_output([sys.executable, "-c", first + NETWORK]) for first in ("", hidden))
    assert usual == without and usual.count(b",") == 64
