"""The landscape's grid, and the paths across it."""

import warnings
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gdviz.analysis.landscape import CONTOUR_HEIGHTS, Box, Landscape, exact_landscape, home, landscapes
from gdviz.api.arrays.scenes import Scenes
from gdviz.core import Array
from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import _
from gdviz.core.settings import Setting
from gdviz.experiment.experiment import check_range
from gdviz.experiment.race import Race
from gdviz.experiment.setup import OPTIONS
from gdviz.scene.scene import Scene
from gdviz.views.plot2d.series import known_steps, path_blocks

_SIZES = Setting("size", 0, "", 11, 1_000_000, whole=True), Setting("size", 0, "", 11, 2001, whole=True)
"""Of a curve and of a map. The heights are judged from 11 points a side."""


@dataclass(frozen=True, eq=False)
class LandscapeArrays:
    """In the coordinates of the picture, which for scaled features are scaled, as the axes' names say.

    Attributes:
        xs, ys: shapes (X,) and (Y,). With one parameter `ys` is None, and K below is 1 instead of 2.
        values: the loss, shape (Y, X) as `contourf` takes it, or (X,). NaN where it is undefined.
        levels: the losses at which the map has its contours, ascending.
        paths: by name, each racer's and each recorded path's positions (steps + 1, K), projected on the slice.
        minima: the known ones (N, K), likewise projected.
        constraints: each one's c on the grid, shape (M, Y, X) or (M, X). It is met where c ≤ 0, or c = 0.
        origin, directions: shapes (D,) and (D, K). The point p of the grid is the position origin + directions @ p.
        sampled_rows: how many rows `values` are from, if not from all. Else 0.
    """

    x_name: str
    y_name: str
    xs: Array = field(repr=False)
    ys: Array | None = field(repr=False)
    values: Array = field(repr=False)
    levels: Array = field(repr=False)
    paths: dict[str, Array] = field(repr=False)
    minima: Array = field(repr=False)
    constraints: Array = field(repr=False)
    origin: Array = field(repr=False)
    directions: Array = field(repr=False)
    sampled_rows: int


@np.errstate(all="ignore")
def landscape_arrays(
    scenes: Scenes, size: int | None, box: Sequence[float] | None, axes: Sequence[str | int] | None
) -> LandscapeArrays:
    """The arguments are those of `Result.landscape`."""
    race = scenes.finished.race
    sides, view = min(len(race.start), 2), race.experiment.view
    if size is not None:
        size = int(_SIZES[sides - 1].check(size))
    if axes is not None and _slice(race, axes) != view.axes:
        view = view.but(axes=_slice(race, axes), range=None)
    if box is not None:
        view = view.but(range=_box(box, sides))
    scene = scenes.surveyed(scenes.scene(axes=view.axes, range=view.range))
    plane, shown = home(scene.race, scene.survey, scenes.finished.traces)
    if size is None:
        (landscape,) = deque(landscapes(race.f, plane, shown, view.height), maxlen=1)
    else:
        landscape = exact_landscape(race.f, plane, shown, view.height, size)
    if landscape.sampled_rows:
        message = _("The landscape is from {count:,} of the rows. Give it a size to use them all.")
        warnings.warn(message.format(count=landscape.sampled_rows), stacklevel=4)
    x_name, y_name, *_rest = *replace(scene, landscape=landscape).axis_names, _("loss")
    return LandscapeArrays(
        x_name=x_name,
        y_name=y_name,
        xs=landscape.grid[0],
        ys=landscape.grid[1] if sides == 2 else None,
        values=landscape.loss.T,
        levels=np.unique(landscape.heights.loss_at(CONTOUR_HEIGHTS)),
        paths=_paths(scene, landscape),
        minima=np.array(plane.project(scene.survey.minima)),
        constraints=_constraints(landscape),
        origin=np.array(plane.origin),
        directions=plane.axes,
        sampled_rows=landscape.sampled_rows,
    )


def _box(given: Sequence[float], sides: int) -> Box:
    box: Box = OPTIONS["range"].read(given, "range")
    check_range(box)
    if len(box) != 2 * sides:
        raise InputError(_("This landscape's range takes {count} numbers.").format(count=2 * sides), "range")
    return box


def _slice(race: Race, axes: Sequence[str | int]) -> tuple[int, ...] | str:
    """As `View.axes` has it."""
    names = race.f.names
    if len(names) <= 2:
        raise InputError(_("Only a problem with more than two parameters has slices."), "axes")
    if isinstance(axes, str) and axes == "principal":
        return axes
    chosen = []
    for axis in () if isinstance(axes, str) else axes:
        if not isinstance(axis, str):
            chosen.append(int(Setting("axes", 0, "", 0, len(names) - 1, whole=True).check(axis)))
        elif axis in names:
            chosen.append(names.index(axis))
        else:
            raise unknown(_("parameter"), axis, names, "axes")
    if len(chosen) != 2 or chosen[0] == chosen[1]:
        raise InputError(_("A slice is two different parameters, or “principal”."), "axes")
    return tuple(chosen)


def _paths(scene: Scene, landscape: Landscape) -> dict[str, Array]:
    paths: dict[str, Array] = {}
    for runner in scene.runners:
        name = runner.label
        while name in paths:  # A recorded path may have a racer's name.
            name += "′"
        whole = np.concatenate([landscape.plane.project(block) for block in path_blocks(runner.trace)])
        paths[name] = whole[known_steps(runner)]
    return paths


def _constraints(landscape: Landscape) -> Array:
    constraints, shape = landscape.f.constraints, landscape.loss.T.shape
    if constraints is None:
        return np.zeros((0, *shape))
    rows = np.array(np.meshgrid(*landscape.grid)).reshape(len(shape), -1, shape[-1]).swapaxes(0, 1)
    return np.stack([constraints.values(landscape.plane.lift(row)) for row in rows], axis=1).reshape(-1, *shape)
