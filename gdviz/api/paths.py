"""Descents that were recorded elsewhere, as arrays, tensors or lists."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gdviz.checking import read_printout
from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.types import without_tensors
from gdviz.experiment.experiment import Recorded
from gdviz.experiment.race import Race


def recorded_paths(paths: Mapping[str, Any] | None) -> list[Recorded]:
    if paths is None:
        return []
    if not isinstance(paths, Mapping):
        raise InputError(_('Give each path a name, as in paths={"mine": points}.'), "paths")
    recorded = []
    for name, given in paths.items():
        rows = iterates(name, given).astype(float).tolist()
        recorded.append(Recorded(str(name), tuple(map(tuple, rows))))
    return recorded


def check_paths(race: Race) -> None:
    """Refuse a recorded path that does not suit the race's problem."""
    for index in range(len(race.experiment.paths)):
        race.recorded(index)


def steps_in(trace: Any) -> str | Array:
    """A printout, from its file or as text of several lines, or else the iterates."""
    if isinstance(trace, str) and "\n" in trace:
        return trace
    if isinstance(trace, str | PathLike):
        return read_printout(Path(trace))
    return iterates("trace", trace)


def iterates(name: str, given: Any) -> Array:
    """Shape (N, D), in the precision that it came in. `name` is what an error calls it."""
    try:
        points = np.asarray(without_tensors(given))
    except (ValueError, TypeError):
        points = np.zeros(0)
    if points.dtype.kind not in "iuf" or not points.ndim or not points.size:
        raise InputError(_("“{name}” must be rows of numbers, one row an iterate.").format(name=name), "paths")
    return points.reshape(len(points), -1)
