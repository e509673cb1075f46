"""Watching a rule work. Its inputs are wrapped so that each result remembers the arithmetic that made it.

The explanation of a step and the fast forms of a rule all come from this, so a rule is written only once.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gdviz.optimizers.base import Optimizer


class Traced(NDArrayOperatorsMixin):
    """A value, with the operation and arguments that it came from. An input has the operation "input" and a name.

    Any use but elementwise arithmetic gets the bare value, and is noted in `escapes`.
    """

    def __init__(self, value: Any, op: str, args: tuple[Any, ...], escapes: list[str]) -> None:
        self.value, self.op, self.args, self.escapes = value, op, args, escapes

    def escape(self, how: str) -> Any:
        self.escapes.append(how)
        return self.value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        options.pop("out", None)  # `a += b` makes a new value, as rules must not change arrays in place.
        result = getattr(ufunc, method)(*map(bare, inputs), **options)
        if method == "__call__" and ufunc.signature is None and not options:
            return Traced(result, ufunc.__name__, inputs, self.escapes)
        self.escape(ufunc.__name__)
        return result

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, options: Any) -> Any:
        result = function(*map(bare, args), **{key: bare(value) for key, value in options.items()})
        if function is np.where and len(args) == 3:
            return Traced(result, "where", args, self.escapes)
        self.escape(function.__name__)
        return result

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self.escape("array"), dtype)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.escape(name), name)

    def __getitem__(self, index: Any) -> Any:
        return self.escape("index")[bare(index)]

    def __iter__(self) -> Iterator[Any]:
        yield from self.escape("iter")

    def __len__(self) -> int:
        return len(self.escape("len"))

    def __bool__(self) -> bool:
        return bool(self.escape("bool"))

    def __float__(self) -> float:
        return float(self.escape("float"))

    def __index__(self) -> int:
        return int(self.escape("int"))


def bare(item: Any) -> Any:
    if isinstance(item, list | tuple):
        return type(item)(map(bare, item))
    return item.value if isinstance(item, Traced) else item


class Tape:
    """Makes the inputs of one traced step."""

    def __init__(self) -> None:
        self.escapes: list[str] = []

    def input(self, name: str, value: Any) -> Any:
        return Traced(value, "input", (name,), self.escapes)

    def objective(self, f: Any) -> Any:
        return _Unwrapping(f, self.escapes)


class _Unwrapping:
    """An objective that takes traced positions."""

    def __init__(self, f: Any, escapes: list[str]) -> None:
        self._f, self._escapes = f, escapes

    def __getattr__(self, name: str) -> Any:
        self._escapes.append("objective")
        member = getattr(self._f, name)
        return (lambda *args: member(*bare(args))) if callable(member) else member


def trace_elementwise(optimizer: Optimizer, size: int, with_settings: bool) -> tuple[list[Any], list[Any]] | None:
    """The inputs of one step and its results. None if the rule does more than elementwise arithmetic.

    The inputs are p (the position), g, lr, t, the state s0, s1, … and perhaps the settings. The results are the new
    position and the new state.
    """
    tape, ones = Tape(), np.ones(size)
    try:
        settings = {key: tape.input(key, value) for key, value in optimizer.values().items() if with_settings}
        memory = optimizer.init(ones)
        state = {key: tape.input(f"s{i}", value) for i, (key, value) in enumerate(memory.items())}
        theta, g, lr, t = tape.input("p", ones), tape.input("g", ones), tape.input("lr", 1.0), tape.input("t", 1)
        with np.errstate(all="ignore"):
            terms = optimizer.but(**settings).step(theta, g, lr, t, state, tape.objective(None))
            results = [theta + terms["step"], *(terms[key] for key in memory)]
    except Exception:  # The rule then runs as it is, and any fault of its own shows with its real inputs.
        return None
    if tape.escapes or "evaluations" in terms or any(np.shape(value) != (size,) for value in memory.values()):
        return None
    return [theta, g, lr, t, *state.values(), *settings.values()], results
