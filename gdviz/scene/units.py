"""Unit coordinates, which run from 0 to 1 across a picture."""

from functools import lru_cache

import numpy as np

from gdviz.analysis.landscape import Box
from gdviz.core import Array


@lru_cache(16)
def _low_and_span(box: Box) -> tuple[Array, Array]:
    low = np.array(box[::2])
    return low, np.array(box[1::2]) - low


def to_units(points: Array, box: Box) -> Array:
    low, span = _low_and_span(tuple(box))
    return np.asarray((points - low) / span)


def from_units(units: Array, box: Box) -> Array:
    low, span = _low_and_span(tuple(box))
    return np.asarray(low + units * span)


def inside(units: Array, slack: float = 1e-3) -> Array:
    return np.asarray((np.abs(units - 0.5) <= 0.5 + slack).all(axis=-1))


def padded(values: Array, share: float = 0.08) -> tuple[float, float]:
    """The span of `values`, widened at each end by this share of it."""
    low, high = float(values.min()), float(values.max())
    margin = share * (high - low) or 0.5 * (abs(high) or 1)
    return low - margin, high + margin
