"""The C library's exp, cos and the like.

numpy calls the same ones, except on processors for which it has vector code of its own. That rounds differently, so
there a kernel leaves the function to numpy, and a map's cell still replays exactly in a run too small to compile.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from gdviz.formula.machine import c_library

_C_NAMES = {name: name for name in ("exp", "log", "log2", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh")}
_C_NAMES |= {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "float_power": "pow", "hypot": "hypot"}

_ROUNDS, _SAMPLES = 16, 1024
"""The closest of numpy's own functions, log2, differs at one argument in 750. So many would miss that once in 10⁹."""

_EDGES = [0.0, -0.0, 1.0, -1.0, 5e-324, 1e-300, -740.0, 710.0, 1e22, -1e300, np.inf, -np.inf, np.nan]


@cache
def c_function(name: str) -> int | None:
    """The address of the function that gives the same bits as numpy's of this name, if there is one."""
    function: Any = getattr(c_library(), _C_NAMES[name], None) if name in _C_NAMES else None
    if function is None:
        return None
    ufunc, random = getattr(np, name), np.random.default_rng(0)
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * ufunc.nin
    edges = np.array(np.meshgrid(*[_EDGES] * ufunc.nin)).reshape(ufunc.nin, -1)
    wide = random.normal(size=(ufunc.nin, _SAMPLES)) * 10 ** random.uniform(-8, 8, _SAMPLES)
    with np.errstate(all="ignore"):
        for arguments in edges, wide, *random.uniform(0, 4, (_ROUNDS, ufunc.nin, _SAMPLES)):
            if not np.array_equal(ufunc(*arguments), list(map(function, *arguments.tolist())), equal_nan=True):
                return None
    return ctypes.cast(function, ctypes.c_void_p).value
