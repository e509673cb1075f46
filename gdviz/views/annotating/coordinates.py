"""From the numbers on a plot's axes to the places where they are drawn, and which annotations belong there."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gdviz.analysis.landscape import Box
from gdviz.analysis.sweep import Sweep
from gdviz.analysis.sweep_axes import is_log
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.experiment.annotations import Annotation, On
from gdviz.scene.scene import Scene
from gdviz.scene.units import from_units, to_units

_SAME_PLANE = 0.01
"""Principal directions count as unchanged while the start moves on them by less than this share of its distance."""


@dataclass(frozen=True)
class Scale:
    """One axis: from its numbers (N,) to the coordinates of `Frame.box`, and back."""

    forward: Callable[[Array], Array] = np.asarray
    back: Callable[[Array], Array] = np.asarray


def log_scale(shift: float = 0.0, zero_at: float = 0.0) -> Scale:
    """The logarithm of a number less `shift`. If the axis shows 0, that is where `zero_at` would be."""

    def forward(values: Array) -> Array:
        above = values - shift
        return np.log10(np.where((above >= 0) & (above < zero_at), zero_at, np.where(above > 0, above, np.nan)))

    def back(logs: Array) -> Array:
        return np.where(10.0**logs <= zero_at, 0.0, 10.0**logs) + shift

    return Scale(forward, back)


@dataclass(frozen=True)
class Coordinates:
    """A plot, as its annotations see it.

    Attributes:
        blank: an annotation that says which plot this is. New ones are copies of it.
        names: of the two axes.
        is_default_slice: whether the annotations that name no slice belong here.
    """

    blank: Annotation
    box: Box
    names: tuple[str, str]
    x: Scale = Scale()
    y: Scale = Scale()
    is_default_slice: bool = True

    def shows(self, annotation: Annotation) -> bool:
        blank = self.blank
        if annotation.on != blank.on or annotation.sweep != blank.sweep:
            return False
        if annotation.against != blank.against and annotation.kind != "horizontal":
            return False
        if annotation.axes is None:
            return self.is_default_slice
        if annotation.start and blank.start:
            return math.dist(annotation.start, blank.start) <= _SAME_PLANE * math.hypot(*blank.start)
        return annotation.axes == blank.axes

    @np.errstate(all="ignore")
    def units(self, points: Array) -> Array:
        """Unit coordinates (N, 2) of the axes' numbers (N, 2). NaN where a logarithmic axis has no such number."""
        return to_units(np.column_stack([self.x.forward(points[:, 0]), self.y.forward(points[:, 1])]), self.box)

    @np.errstate(all="ignore")
    def numbers(self, units: Array, pixel: Array) -> Array:
        """The inverse, with no more digits than a `pixel` (2,), in unit coordinates, tells apart."""
        exact = self._exact(units)
        digits = -np.floor(np.log10(np.abs(self._exact(units + pixel) - exact)))
        for index in zip(*np.nonzero(np.isfinite(digits)), strict=True):
            exact[index] = round(float(exact[index]), int(digits[index])) + 0.0
        return exact

    def _exact(self, units: Array) -> Array:
        x, y = from_units(units, self.box).T
        return np.column_stack([self.x.back(x), self.y.back(y)])


def blank_on(on: On) -> Annotation:
    return Annotation(on, (0.0, 0.0))


def map_coordinates(scene: Scene, box: Box) -> Coordinates:
    assert scene.landscape is not None
    plane, blank = scene.landscape.plane, blank_on("map")
    if plane.parameters is None:
        start = plane.project(scene.race.start)
        blank = blank.but(axes="principal", start=tuple(float(f"{value:.4g}") for value in start))
    elif plane.is_slice:
        blank = blank.but(axes=plane.parameters)
    x_name, y_name = scene.axis_names
    return Coordinates(blank, box, (x_name, y_name), is_default_slice=not plane.is_slice or scene.view.axes is None)


def curve_coordinates(scene: Scene, box: Box) -> Coordinates:
    assert scene.landscape is not None
    heights = scene.landscape.heights
    return Coordinates(blank_on("curve"), box, (scene.axis_names[0], _("loss")), y=Scale(heights, heights.loss_at))


def sweep_coordinates(sweep: Sweep, box: Box) -> Coordinates:
    """With one setting, several scales share the y axis, so y runs from 0 at the bottom to 1 at the top."""
    names = tuple(sweep.axes)
    scales = [log_scale() if is_log(name, sweep.constants) else Scale() for name in names]
    blank = blank_on("sweep").but(sweep=names)
    if len(names) == 1:
        return Coordinates(blank, (*box[:2], 0.0, 1.0), (names[0], _("height, from 0 to 1")), scales[0])
    return Coordinates(blank, box, (names[0], names[1]), scales[0], scales[1])
