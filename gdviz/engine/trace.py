"""One racer's history."""

from dataclasses import dataclass

import numpy as np

from gdviz.core import Array
from gdviz.engine.plan import Status

LOSS, SLOPE, RATE, EVALUATIONS, THETA = range(5)
"""Where each quantity lies in a chunk's rows. The parameters take the rest."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive iterates, one a row, the first being number `first`. The last chunk of a run has its status."""

    first: int
    rows: Array
    status: Status | None = None


class Trace:
    """Every iterate of a run so far, the start first. It only ever grows, at 8 x (D + 4) bytes a step."""

    def __init__(self, size: int) -> None:
        self._columns = np.empty((THETA + size, 64))
        self._length = 0
        self.status: Status | None = None

    @classmethod
    def of(cls, path: Array, losses: Array, slopes: Array) -> "Trace":
        """A path (N, D) that was recorded elsewhere."""
        trace = cls(path.shape[1])
        count = np.arange(len(path))
        trace.append(Chunk(0, np.column_stack([losses, slopes, count * np.nan, count, path])))
        return trace

    def append(self, chunk: Chunk) -> None:
        if chunk.first != self._length:
            raise ValueError(f"iterate {chunk.first} arrived where {self._length} was due")
        length = self._length + len(chunk.rows)
        if length > self._columns.shape[1]:
            grown = np.empty((len(self._columns), 2 * length))
            grown[:, : self._length] = self._columns[:, : self._length]
            self._columns = grown
        self._columns[:, self._length : length] = chunk.rows.T
        self._length, self.status = length, chunk.status

    def __len__(self) -> int:
        return self._length

    @property
    def steps(self) -> int:
        return self._length - 1

    @property
    def path(self) -> Array:
        """Shape (steps + 1, D), in the objective's own coordinates."""
        length = self._length
        return self._columns[THETA:, :length].T

    @property
    def losses(self) -> Array:
        return self._column(LOSS)

    @property
    def slopes(self) -> Array:
        """The length of the true gradient at each iterate."""
        return self._column(SLOPE)

    @property
    def rates(self) -> Array:
        """The rate of the step that leaves each iterate."""
        return self._column(RATE)

    @property
    def evaluations(self) -> Array:
        """Evaluations spent to reach each iterate."""
        return self._column(EVALUATIONS)

    def _column(self, index: int) -> Array:
        length = self._length  # Read first: a worker may be reading while the window appends.
        return self._columns[index, :length]
