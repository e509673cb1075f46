"""One racer's history."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import euclidean_norm, leading
from gdviz.core.work import tick
from gdviz.engine.plan import Status
from gdviz.engine.stationarity import residual
from gdviz.problems.objective import Objective

SERIES = ("loss", "slope", "rate", "evaluations")
"""What every trace holds for each iterate. A source may add more."""

VALIDATION = "validation"
"""The series of the validation loss."""

Index = slice | Array
"""Some steps of a trace."""

_MEASURED_AT_ONCE = 64
"""The positions that go through a table between two reports of progress."""


def steps_of(index: Index) -> Array:
    if isinstance(index, slice):
        return np.arange(index.start, index.stop)
    return index


def layer_series(layer: int) -> str:
    """The name of the series that holds the norm of the gradient of a network's layer, counted from 0."""
    return f"layer {layer + 1}"


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive iterates, the first being number `first`. The last chunk of a run has its status.

    `rows` has one row an iterate: its source's series, in their order, and then the position.
    """

    first: int
    rows: Array
    status: Status | None = None


class TraceSource(Protocol):
    """Where iterates come from: the engine, or a path that was recorded elsewhere."""

    @property
    def f(self) -> Objective | None:
        """The loss, if it can be evaluated again."""

    @property
    def size(self) -> int:
        """How many coordinates a position has."""

    @property
    def series(self) -> tuple[str, ...]:
        """The names of the quantities in each row. They begin with `SERIES`."""

    def chunks(self) -> Iterator[Chunk]: ...


class Gaps(Protocol):
    """Of a run on mini-batches whose full loss is too dear to work out at every step."""

    @property
    def names(self) -> tuple[str, ...]:
        """The series that have gaps."""

    @property
    def steps(self) -> Array:
        """The steps at which they are measured, ascending from 0. A run's last step is measured too."""

    @property
    def spacing(self) -> int:
        """Every multiple of this is among them."""

    def measure(self, names: Collection[str], theta: Array) -> dict[str, Array]:
        """At least the series with these names, each (N,), at positions (D, N)."""


class RecordedPath:
    """Positions (D, N) from elsewhere, as far as they and their loss are finite. It has no status of its own."""

    series = SERIES

    def __init__(self, f: Objective, path: Array) -> None:
        self.f, self.size, self._path = f, len(path), path
        with np.errstate(all="ignore"):
            self._losses = f.value(path)
            self._slopes = euclidean_norm(residual(f, path, f.gradient(path), path[:, :1]))
        self.finite = leading(np.isfinite(self._losses) & np.isfinite(path).all(axis=0))
        """How many of the first positions can be shown."""
        self.shown: Array = np.arange(self.finite)
        """The position to show at each step."""

    def chunks(self) -> Iterator[Chunk]:
        shown, steps = self.shown, np.arange(len(self.shown))
        series = self._losses[shown], self._slopes[shown], steps * np.nan, steps
        yield Chunk(0, np.column_stack([*series, self._path.T[shown]]))


class Trace:
    """Every iterate of a run so far, the start first. It only ever grows, by 8 bytes a series and coordinate a step.

    Attributes:
        gaps: if it has any, some series repeat each measured value until the next. Whatever shows a step's number
            then asks `measured` which step it belongs to, or has a worker call `exact`.
        deferred: whether all but the two ends of the training series are measured only when they are first read.
    """

    def __init__(self, size: int, series: tuple[str, ...] = SERIES) -> None:
        self.names = series
        self._columns = np.empty((len(series) + size, 64))
        self._length = 0
        self.status: Status | None = None
        self.gaps: Gaps | None = None
        self.deferred = False

    @classmethod
    def of(cls, source: TraceSource) -> "Trace":
        """All that a source yields."""
        trace = cls(source.size, source.series)
        for chunk in source.chunks():
            trace.append(chunk)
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
        """Shape (steps + 1, D), in the objective's own coordinates.

        If the trace is `thinned`, rows are worked out again as they are indexed. The GUI thread, and whatever looks at
        the whole path, use `held` or `kept` instead.
        """
        length = self._length
        return self._columns[len(self.names) :, :length].T

    @property
    def thinned(self) -> bool:
        """Whether some positions have been let go to save memory. Every series is whole all the same."""
        return False

    def kept(self) -> tuple[Array, Array]:
        """The steps (N,) whose positions are at hand, the first and the last among them, and the positions (N, D)."""
        path = self.path
        return np.arange(len(path)), path

    def held(self, step: int) -> tuple[int, Array]:
        """The last step up to `step` whose position is at hand, and that position (D,)."""
        return step, self.path[step]

    @property
    def validation(self) -> Array | None:
        """The validation loss at each iterate, if rows were held out."""
        return self.series(VALIDATION) if VALIDATION in self.names else None

    def best_step(self, until: int | None = None) -> int:
        """The first step with the least validation loss, of all or of those up to `until`."""
        losses = self.series(VALIDATION)[: None if until is None else until + 1]
        return int(np.where(np.isnan(losses), np.inf, losses).argmin())

    @property
    def losses(self) -> Array:
        return self.series("loss")

    @property
    def slopes(self) -> Array:
        """The length of the true gradient, as `stationarity.residual` has it, at each iterate."""
        return self.series("slope")

    @property
    def rates(self) -> Array:
        """The rate of the step that leaves each iterate."""
        return self.series("rate")

    @property
    def evaluations(self) -> Array:
        """Evaluations spent to reach each iterate."""
        return self.series("evaluations")

    def series(self, name: str) -> Array:
        """Shape (steps + 1,). `name` is one of `names`."""
        if self.deferred and name != VALIDATION and self.has_gaps(name):
            self._catch_up()
        length = self._length  # Read first: a worker may be reading while the window appends.
        return self._columns[self.names.index(name), :length]

    def last(self, name: str) -> float:
        """The end of a series, which is never deferred."""
        return float(self._columns[self.names.index(name), self.steps])

    def has_gaps(self, name: str = "loss") -> bool:
        return self.gaps is not None and name in self.gaps.names

    @property
    def spacing(self) -> int:
        """Every series is measured at each multiple of this step."""
        return self.gaps.spacing if self.gaps else 1

    def measured_steps(self, name: str = "loss") -> Array:
        """The steps so far at which a series is measured, ascending."""
        if self.gaps is None or name not in self.gaps.names:
            return np.arange(len(self))
        has_ended, length = self.status is not None, len(self)
        steps = self.gaps.steps[: np.searchsorted(self.gaps.steps, length - has_ended)]
        return np.append(steps, length - 1) if has_ended else steps

    def measured(self, step: int, name: str = "loss") -> int:
        """The step whose value a series has at `step`: the last up to there that is measured."""
        if not self.has_gaps(name):
            return step
        steps = self.measured_steps(name)
        return int(steps[np.searchsorted(steps, step, "right") - 1])

    def line(self, name: str, index: Index) -> Array:
        """A series at some steps as it is drawn, which is straight across its gaps. Not for numbers that are shown."""
        if not self.has_gaps(name):
            return self.series(name)[index]
        steps = self.measured_steps(name)
        wanted = np.arange(*index.indices(len(self))) if isinstance(index, slice) else index
        return np.asarray(np.interp(wanted, steps, self.series(name)[steps]))

    def exact(self, names: Sequence[str], steps: Array, progress: bool = False) -> list[Array]:
        """Each of some series at `steps` (N,). Gaps cost a pass over the data a step, so never on the GUI thread."""
        found = {name: np.empty(len(steps)) for name in names if self.has_gaps(name)}
        if self.gaps and found:
            for first in range(0, len(steps), _MEASURED_AT_ONCE):
                tick(first / len(steps) if progress else None)
                part = slice(first, first + _MEASURED_AT_ONCE)
                measures = self.gaps.measure(found, self.path[steps[part]].T)
                for name, values in found.items():
                    values[part] = measures[name]
        return [found[name] if name in found else self.series(name)[steps] for name in names]

    def _catch_up(self) -> None:
        names = [name for name in self.names if name != VALIDATION and self.has_gaps(name)]
        steps = self.measured_steps()
        for name, values in zip(names, self.exact(names, steps), strict=True):
            self._columns[self.names.index(name), : len(self)] = np.repeat(values, np.diff(steps, append=len(self)))
        self.deferred = False
