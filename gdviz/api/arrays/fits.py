"""The data of a fit, and the model's curve or field over them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gdviz.core import Array
from gdviz.core.settings import Setting
from gdviz.core.work import tick
from gdviz.problems.fits.fit import Fit
from gdviz.scene.units import padded

_SIZE = Setting("size", 200, "", 2, 2001, whole=True)
_ROWS_AT_ONCE = 4096
"""To bound the memory that a network's layers take."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Features `x` (N, F), and the target `y` (N,) with its `predicted` value (N,). Classes are indexes."""

    x: Array = field(repr=False)
    y: Array = field(repr=False)
    predicted: Array = field(repr=False)


@dataclass(frozen=True, eq=False)
class FitArrays:
    """In the data's own units. Only a model of one or two features has a grid: else its four arrays are None.

    Attributes:
        features, target: the names of the columns.
        xs, ys: the grid along the first and the second feature, shapes (X,) and (Y,). With one feature `ys` is None.
        values: shape (X,), or (Y, X) as `contourf` takes it: the predicted amount, or the index of the likeliest class.
        probabilities: a classifier's, shape (X, classes) or (Y, X, classes).
        training, validation: all the rows.
    """

    features: tuple[str, ...]
    target: str
    training: Rows = field(repr=False)
    validation: Rows | None = field(repr=False)
    xs: Array | None = field(repr=False, default=None)
    ys: Array | None = field(repr=False, default=None)
    values: Array | None = field(repr=False, default=None)
    probabilities: Array | None = field(repr=False, default=None)


@np.errstate(all="ignore")
def fit_arrays(f: Fit, theta: Array, size: int) -> FitArrays:
    """At the position `theta` (D,), on a grid with `size` points a side that covers what the Fit view does."""
    size, features = int(_SIZE.check(size)), tuple(f.data.feature_titles)
    parts = [part for part in (f, f.validation) if part]
    training, *held_out = (
        Rows(np.array(part.data.x), np.array(part.y), _predicted(f, theta, part.data.x)) for part in parts
    )
    rows = features, f.data.target_title, training, next(iter(held_out), None)
    if len(features) not in (1, 2):
        return FitArrays(*rows)
    grid = [np.linspace(*padded(column), size) for column in np.concatenate([part.data.x for part in parts]).T]
    points, shape = np.stack(np.meshgrid(*grid), axis=-1).reshape(-1, len(grid)), (size,) * len(grid)
    probabilities = None
    if f.classifies:
        probabilities = np.concatenate([f.probabilities(theta, block).T for block in _blocks(points)]).reshape(
            *shape, -1
        )
    ys = grid[1] if len(grid) == 2 else None
    return FitArrays(*rows, grid[0], ys, _predicted(f, theta, points).reshape(shape), probabilities)


def _predicted(f: Fit, theta: Array, x: Array) -> Array:
    predict = f.classify if f.classifies else f.predict
    return np.concatenate([predict(theta, block) for block in _blocks(x)])


def _blocks(x: Array) -> Iterator[Array]:
    for first in range(0, len(x), _ROWS_AT_ONCE):
        tick(first / len(x))
        yield x[first : first + _ROWS_AT_ONCE]
