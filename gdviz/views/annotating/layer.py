"""The annotations of a 2-D view: adding one at a pixel, finding one under the pointer, and dragging it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from gdviz.core import Array
from gdviz.experiment.annotations import ACROSS, WITH_TWO_ENDS, Annotation, Kind
from gdviz.scene.scene import Scene
from gdviz.views.annotating.coordinates import Coordinates
from gdviz.views.annotating.painting import AnnotationPainter, Drawn, Ground
from gdviz.views.intents import Intents

_END_RADIUS, _LINE_RADIUS = 9, 5
"""Pixels around a point or a line's end, and beside a line, in which a press takes hold of it."""
_NEW_LINE = 70, 45
"""Pixels between the ends of a new line, across and up."""


@dataclass(frozen=True)
class Hit:
    """The annotation with this `index` among the scene's. `end` is one of its two, or None for all of it."""

    index: int
    annotation: Annotation
    end: int | None = None
    on_text: bool = False


class AnnotationLayer:
    """It answers for the picture as it was last painted.

    Attributes:
        coordinates: of the plot. None where it takes no annotations.
        drawn: those in the picture.
        dragging: whether one is being dragged.
    """

    def __init__(self, widget: QWidget, intents: Intents) -> None:
        self._intents, self._painter = intents, AnnotationPainter(widget)
        self.coordinates: Coordinates | None = None
        self.drawn: list[Drawn] = []
        self.dragging = False
        self._scene: Scene | None = None
        self._area = QRectF()

    def follow(self, scene: Scene, coordinates: Coordinates | None) -> None:
        """A view calls this from `arrange`, whenever it gives a frame."""
        self._scene, self.coordinates = scene, coordinates

    def clear(self) -> None:
        self._scene, self.coordinates, self.drawn, self.dragging = None, None, [], False

    def paint(self, painter: QPainter, area: QRectF) -> None:
        self._area, self.drawn = QRectF(area), []
        if self._scene and self.coordinates:
            self.drawn = self._painter.paint(painter, self._scene, self.coordinates, Ground(area, self._pixels))

    @property
    def painted(self) -> bool:
        """Whether the plot has a place on the screen yet."""
        return not self._area.isEmpty()

    def _pixels(self, units: Array) -> Array:
        area = self._area
        return np.asarray(units * (area.width(), -area.height()) + (area.left(), area.bottom()))

    def _units(self, at: QPointF) -> Array:
        area = self._area
        return np.array([(at.x() - area.left()) / area.width(), (area.bottom() - at.y()) / area.height()])

    @property
    def _pixel(self) -> Array:
        """The size of one, in unit coordinates."""
        return np.array([1 / self._area.width(), 1 / self._area.height()])

    def new(self, kind: Kind, at: QPointF) -> Annotation:
        """One with no text at this pixel, or in the middle if that is outside the plot. An arrow points at it."""
        assert self.coordinates is not None
        here = self._units(at if self._area.contains(at) else self._area.center())
        inward = np.where(here > 0.5, -1, 1) * np.minimum(_NEW_LINE * self._pixel, 0.4)
        ends = np.array([here + inward, here] if kind == "arrow" else [here, here + inward])
        return self.coordinates.blank.but(kind=kind).placed(self.coordinates.numbers(ends, self._pixel))

    def hit(self, at: QPointF) -> Hit | None:
        """The uppermost annotation at this pixel. Texts lie above all points and lines."""
        if self._scene is None:
            return None
        pixel, scale, hits = np.array([at.x(), at.y()]), self._scene.theme.scale, []
        for each in reversed(self.drawn):
            near = np.hypot(*(each.ends - pixel).T) < _END_RADIUS * scale
            if near.any() and each.annotation.kind in WITH_TWO_ENDS:
                hits.append(Hit(each.index, each.annotation, int(near.argmax())))
            elif each.plate.contains(at):
                hits.append(Hit(each.index, each.annotation, on_text=True))
            elif near.any() or _distance(pixel, *each.path[[0, -1]]) < _LINE_RADIUS * scale:
                hits.append(Hit(each.index, each.annotation))
        return max(hits, key=lambda hit: hit.on_text, default=None)

    def covers(self, at: QPointF) -> bool:
        """Whether a text hides this pixel."""
        return any(each.plate.contains(at) for each in self.drawn)

    def edit_at(self, at: QPointF) -> bool:
        """Ask to edit the annotation at this pixel. Returns whether there is one."""
        hit = self.hit(at)
        if hit and self.coordinates:
            self._intents.annotation_opened.emit(hit.index, self.coordinates.names)
        return hit is not None

    def grab_at(self, at: QPointF) -> Callable[[QPointF, bool], None] | None:
        """A drag of what is at this pixel. A point or an end never leaves the picture by it."""
        hit = self.hit(at)
        if hit is None or self.coordinates is None:
            return None
        annotation, origin = hit.annotation, self._units(at)
        before = self.coordinates.units(annotation.points)
        moving = slice(None) if hit.end is None else slice(hit.end, hit.end + 1)

        def drag(to: QPointF, dragging: bool) -> None:
            coordinates, self.dragging = self.coordinates, dragging
            if coordinates is None or not coordinates.shows(annotation):
                self._intents.annotation_moved.emit(hit.index, annotation, dragging)
                return
            units, points = before[moving] + self._units(to).clip(0, 1) - origin, annotation.points
            if len(units) == 1:
                units = units.clip(0, 1)
            points[moving] = coordinates.numbers(units, self._pixel)
            moved = annotation.placed(points)
            is_valid = np.isfinite(points).sum() == points.size - (annotation.kind in ACROSS) and moved.at != moved.to
            self._intents.annotation_moved.emit(hit.index, moved if is_valid else annotation, dragging)

        return drag


def _distance(point: Array, start: Array, end: Array) -> float:
    """From a point to a segment, each (2,)."""
    along = end - start
    share = np.clip((point - start) @ along / (along @ along or 1.0), 0, 1)
    return float(np.hypot(*(start + share * along - point)))
