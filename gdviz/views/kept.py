"""Numbers that follow from a trace's positions, read without ever replaying a thinned trace."""

from collections.abc import Callable

import numpy as np

from gdviz.core import Array
from gdviz.engine.trace import Index, Trace, steps_of

_MOST_DIRECT = 200
"""With more parameters, working from the positions at every frame would be slow."""
_BLOCK = 128
"""Positions that are worked on at once, to bound the memory used."""


def is_large(trace: Trace) -> bool:
    """Whether it is thinned, or has so many parameters that its positions are best read only once."""
    return trace.thinned or len(trace.held(0)[1]) > _MOST_DIRECT


class KeptValues:
    """Values at any steps of a growing trace. A step whose position was let go has those of the last one kept.

    Args:
        measure: From ascending steps (N,) and their positions (N, D) to values (N, ...). For a trace that `is_large`,
            it is called once for each position, always with the one before it in the row above.
    """

    def __init__(self, trace: Trace, measure: Callable[[Array, Array], Array]) -> None:
        self._trace, self._measure = trace, measure
        self._is_large = is_large(trace)
        self._steps = np.zeros(1, int)
        self._values = measure(self._steps, trace.held(0)[1][None])

    def at(self, index: Index) -> tuple[Array, Array]:
        """The steps (N,) that stand for those asked for, and their values (N, ...)."""
        wanted = steps_of(index)
        if not (self._is_large or self._trace.thinned):
            return wanted, self._measure(wanted, self._trace.path[index])
        self._extend(int(wanted.max(initial=0)))
        places = np.searchsorted(self._steps, wanted, "right") - 1
        return self._steps[places], self._values[places]

    def _extend(self, last: int) -> None:
        steps, positions = self._trace.kept()
        first, end = np.searchsorted(steps, [self._steps[-1], last], "right")
        for start in range(first, end, _BLOCK):
            block = slice(start - 1, min(start + _BLOCK, end))
            self._values = np.concatenate([self._values, self._measure(steps[block], positions[block])[1:]])
            self._steps = np.concatenate([self._steps, steps[block][1:]])
