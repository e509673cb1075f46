"""What the surface hides, and a camera from which it hides little."""

import numpy as np

from gdviz.analysis.landscape import Landscape
from gdviz.core import Array
from gdviz.experiment.experiment import Camera
from gdviz.experiment.race import Race
from gdviz.scene.camera import Projection
from gdviz.scene.units import inside, to_units

_RAY_SAMPLES = np.linspace(0.03, 1.0, 24)[:, None] ** 1.5
"""Where a line of sight is tested, as shares of its length. They crowd near the point, where most is hidden."""

_GRAZING = 0.025
"""A line of sight may dip this far under the surface, so that a path that lies on it does not hide itself."""

_NEARLY_AS_CLEAR = 0.2
"""A preferred camera is taken if it hides at most this much more of the way than the best one."""

_CAMERAS = [Camera(azimuth, elevation) for elevation in (30.0, 42.0, 54.0) for azimuth in (-58.0, -22.0, -112.0, 32.0)]
"""In order of preference. The first is the usual one."""

_ABOVE_A_SLICE = Camera(-58.0, 42.0)


def surface_height(level: Array, x: Array, y: Array) -> Array:
    """The surface's height at unit coordinates, or NaN beyond its edge."""
    last = len(level) - 1
    i, j = (np.minimum(np.maximum(axis * last + 0.5, 0), last).astype(int) for axis in (x, y))
    return np.where(
        (np.abs(x - 0.5) <= 0.501) & (np.abs(y - 0.5) <= 0.501), level.take(i * level.shape[1] + j, mode="clip"), np.nan
    )


def hidden(level: Array, eye: Array, units: Array) -> Array:
    """Which points (N, 3) the surface hides: their line of sight passes under it."""
    rows = np.ascontiguousarray(units.T)
    toward = eye[:, None] - rows
    x, y, z = rows[:, None] + _RAY_SAMPLES * (toward * 1.3 / np.abs(toward).max(axis=0))[:, None]
    return np.asarray((surface_height(level, x, y) > z + _GRAZING).any(axis=0))


@np.errstate(all="ignore")
def clear_camera(race: Race, landscape: Landscape) -> Camera:
    """For an experiment that sets no camera: the first that shows the way from the start to the lowest point.

    A slice moves as the runs come in, so it is not consulted: its camera looks down steeply enough for most.
    """
    level, experiment = landscape.level, race.experiment
    start = to_units(landscape.plane.project(race.start), landscape.box)
    if level.ndim == 1 or experiment.title:
        return Camera()
    if landscape.plane.is_slice:
        return _ABOVE_A_SLICE
    if not inside(start) or np.isnan(level).all():
        return Camera()
    lowest = np.array(np.unravel_index(np.nanargmin(level), level.shape)) / (len(level) - 1)
    way = np.linspace(start, lowest, 30)
    way = np.column_stack([way, np.nan_to_num(surface_height(level, *way.T))])
    unseen = np.array([hidden(level, Projection(camera).eye, way).mean() for camera in _CAMERAS])
    return _CAMERAS[int((unseen <= unseen.min() + _NEARLY_AS_CLEAR).argmax())]
