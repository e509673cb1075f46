"""Painting annotations: in ink on a halo of paper, so that they can be read on any colour."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath
from PySide6.QtWidgets import QWidget

from gdviz.core import Array
from gdviz.experiment.annotations import ACROSS, MOST_ANNOTATIONS, Annotation
from gdviz.scene.scene import Scene
from gdviz.scene.theme import Theme
from gdviz.scene.units import inside
from gdviz.views.annotating.coordinates import Coordinates
from gdviz.views.paint import marks
from gdviz.views.paint.outline import clip, tamed
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.typeset.background import when_typeset
from gdviz.views.typeset.block import Block

_LINE_WIDTH, _HALO_WIDTH, _POINT_RADIUS, _ARROWHEAD = 1.5, 4.0, 4.0, 11.0
_PADDING, _GAP = 4.0, 6.0
"""Around a text on its plate, and from the plate to what it names. All are pixels, before the theme's scale."""
_WIDEST_TEXT = 0.7
"""As a share of the plot's width. A longer one wraps."""
_SURFACE_POINTS = 80
"""Of a line that follows a surface."""
_HIDDEN_OPACITY = 0.4
_CORNER_SLOPE = 0.35
"""A text that lies further than this sine off an axis turns its corner, and not its edge, to what it names."""


@dataclass(frozen=True)
class Ground:
    """What the annotations lie on.

    Attributes:
        area: the pixels that they keep within.
        pixels: from unit coordinates (N, 2), or (N, 3) on a surface, to pixels (N, 2).
        lift, hidden: of a surface: from the floor (N, 2) up to it (N, 3), and which of those points lie behind it.
    """

    area: QRectF
    pixels: Callable[[Array], Array]
    lift: Callable[[Array], Array] = np.asarray
    hidden: Callable[[Array], Array] | None = None


@dataclass(eq=False)
class Drawn:
    """An annotation as it was painted.

    Attributes:
        index: its place among the scene's.
        path: pixels (N, 2) along the part of it that is in the picture. A point or a label has one.
        behind: which of those (N,) are hidden.
        ends: the pixels of its `points`. NaN for one that is outside the picture.
        plate: that of its text.
    """

    index: int
    annotation: Annotation
    path: Array
    behind: Array
    ends: Array
    plate: QRectF


class AnnotationPainter:
    """It keeps its texts laid out from frame to frame, and updates `widget` once their mathematics is typeset."""

    def __init__(self, widget: QWidget) -> None:
        self._widget = widget
        self._blocks: dict[tuple[str, Theme, int], Block] = {}

    @np.errstate(all="ignore")
    def paint(self, painter: QPainter, scene: Scene, coordinates: Coordinates, ground: Ground) -> list[Drawn]:
        """Those of the scene's annotations that belong on this plot. Returns those that are in the picture."""
        listed = enumerate(scene.view.annotations)
        placed = [_placed(index, each, coordinates, ground) for index, each in listed if coordinates.shows(each)]
        drawn, theme = [each for each in placed if each], scene.theme
        if not drawn:
            return []
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for each in drawn:
            if each.annotation.kind == "point":
                painter.setOpacity(_HIDDEN_OPACITY if each.behind[0] else 1)
                edge = marks.pen(theme.paper, 1.5 * theme.scale)
                marks.markers(painter, each.path, 0, (_POINT_RADIUS + 0.75) * theme.scale, QColor(theme.ink), edge)
            elif each.annotation.kind != "label":
                _paint_line(painter, each, theme)
        taken: list[QRectF] = []
        for each in drawn:
            if each.annotation.words:
                block = self._block(each.annotation.words, scene, ground.area)
                each.plate = _plate(each, block, ground.area, theme, taken)
                taken.append(each.plate)
                painter.setOpacity(2 * _HIDDEN_OPACITY if each.behind.all() else 1)
                _paint_text(painter, block, each.plate, theme)
        painter.restore()
        return drawn

    def _block(self, words: str, scene: Scene, area: QRectF) -> Block:
        """An export waits for mathematics. The window, whose scenes have handles, shows it as text meanwhile."""
        key = words, scene.theme, round(_WIDEST_TEXT * area.width())
        if key in self._blocks:
            return self._blocks[key]
        block = Block(words, themed_font(scene.theme, 13), key[2], wait=not scene.handles, centred=True)
        if block.pending:
            when_typeset(self._widget, self._widget.update)
            return block
        if len(self._blocks) >= 2 * MOST_ANNOTATIONS:
            self._blocks.clear()
        self._blocks[key] = block
        return block


def _placed(index: int, annotation: Annotation, coordinates: Coordinates, ground: Ground) -> Drawn | None:
    """None if no part of it is in the picture."""
    units = path = coordinates.units(annotation.points)
    if annotation.kind in ACROSS:
        path = units.repeat(2, axis=0)
        path[:, 1 - ACROSS[annotation.kind]] = 0, 1
    if np.isnan(path).any():
        return None
    if len(path) == 2:
        first, last, kept = clip(tamed(path[:1]), tamed(path[1:]))
        if not kept[0]:
            return None
        path = np.linspace(first[0], last[0], _SURFACE_POINTS if ground.hidden else 2)
    elif not inside(path[0]):
        return None
    lifted, seen = ground.lift(path), inside(units)
    behind = ground.hidden(lifted) if ground.hidden else np.zeros(len(path), bool)
    pixels = ground.pixels(lifted)
    ends = np.where(seen[:, None], pixels[[0, -1][: len(units)]], np.nan)
    return Drawn(index, annotation, pixels, behind, ends, QRectF())


def _heading(start: Array, end: Array) -> Array:
    """The unit vector from one pixel to another. To the right, if they are the same."""
    length = np.hypot(*(end - start))
    return np.asarray((end - start) / length) if length else np.array([1.0, 0.0])


def _paint_line(painter: QPainter, drawn: Drawn, theme: Theme) -> None:
    path, behind, head = drawn.path, drawn.behind, None
    if drawn.annotation.kind == "arrow" and np.isfinite(drawn.ends[1]).all():
        tip, distances = path[-1], np.hypot(*(path - path[-1]).T)
        length = min(_ARROWHEAD * theme.scale, distances.max())
        shaft = np.flatnonzero(distances >= length)[-1] + 1
        back = length * _heading(tip, path[shaft - 1])
        across = back[::-1] * (0.38, -0.38)
        head = marks.polygon(np.array([tip, tip + back + across, tip + back - across]))
        path, behind = np.vstack([path[:shaft], tip + 0.8 * back]), np.append(behind[:shaft], behind[-1])
    cuts = [0, *(np.flatnonzero(np.diff(behind)) + 1).tolist(), len(path)]
    for color, width in (faded(theme.paper, 0.7), _HALO_WIDTH), (QColor(theme.ink), _LINE_WIDTH):
        stroke = marks.pen(color, width * theme.scale)
        stroke.setCapStyle(Qt.PenCapStyle.FlatCap)
        painter.setPen(stroke)
        for first, last in pairwise(cuts):
            painter.setOpacity(_HIDDEN_OPACITY if behind[first] else 1)
            painter.drawPolyline(marks.polygon(path[first : last + 1]))
        if head:
            painter.setPen(marks.pen(color, (width - 1) * theme.scale))
            painter.setBrush(color)
            painter.drawPolygon(head)


def _anchors(drawn: Drawn) -> list[tuple[Array, Array]]:
    """Where its text may go, best first: a pixel (2,), and the direction (2,) in which the text lies from there."""
    path, kind = drawn.path, drawn.annotation.kind
    if kind == "label":
        return [(path[0], np.zeros(2))]
    if kind == "point":
        return [(path[0], np.array(side)) for side in ((1, -1), (-1, -1), (1, 1), (-1, 1))]
    if kind == "horizontal":
        return [(path[end], np.array((side, up))) for end, side in ((0, 1), (-1, -1)) for up in (-1, 1)]
    if kind == "vertical":
        return [(path[end], np.array((side, down))) for end, down in ((-1, 1), (0, -1)) for side in (1, -1)]
    heading, half = _heading(path[0], path[-1]), len(path) // 2
    middle = (path[half - 1] + path[half]) / 2
    upward = np.array([heading[1], -heading[0]]) * (1 if heading[0] >= 0 else -1)
    beside = [(middle, upward), (middle, -upward)]
    if kind == "arrow":
        return [(path[0], -heading), (path[0], upward), (path[0], -upward), *beside]
    return beside


def _plate(drawn: Drawn, block: Block, area: QRectF, theme: Theme, taken: list[QRectF]) -> QRectF:
    """The first place that is inside `area` and clear of the plates in `taken`. Failing that, one that is inside."""
    size = np.array([block.size.width() + 2 * _PADDING * theme.scale, block.size.height() + _PADDING * theme.scale])
    places = []
    for pixel, direction in _anchors(drawn):
        side = np.clip(direction / _CORNER_SLOPE, -1, 1)
        corner = pixel + direction * _GAP * theme.scale + (side - 1) * size / 2
        places.append(QRectF(*corner, *size))
    fitting = [place for place in places if area.contains(place)]
    clear = [place for place in fitting if not any(map(place.intersects, taken))]
    place = (clear or fitting or places)[0]
    place.moveLeft(max(min(place.left(), area.right() - place.width() - 1), area.left() + 1))
    place.moveTop(max(min(place.top(), area.bottom() - place.height() - 1), area.top() + 1))
    return place


def _paint_text(painter: QPainter, block: Block, plate: QRectF, theme: Theme) -> None:
    outline = QPainterPath()
    outline.addRoundedRect(plate, 4 * theme.scale, 4 * theme.scale)
    painter.fillPath(outline, faded(theme.paper, 0.88))
    corner = plate.center() - QPointF(block.size.width(), block.size.height()) / 2
    block.paint(painter, QPointF(corner.toPoint()), theme.ink)
