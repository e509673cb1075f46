"""Small drawings that the views share, in pixels."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QFontMetricsF, QPainter, QPainterPath, QPen, QPolygonF, QRadialGradient
from shiboken6 import VoidPtr, wrapInstance

from gdviz.core import Array
from gdviz.scene.theme import Theme
from gdviz.views.paint.key_collector import collect, is_collecting
from gdviz.views.paint.styling import faded, themed_font

Point = Sequence[float] | Array

_MAX_JOINED_PIXELS = 2500
"""A longer wide polyline takes Qt too long to stroke within a frame."""
_DASH, _DASH_PERIOD = 4.5, 10.0
"""Pixels."""

_HAT = "\N{COMBINING CIRCUMFLEX ACCENT}"

# corners, turn in degrees, radius of every second corner
_SHAPES = [(24, 0, 1), (4, 45, 1), (3, 0, 1), (4, 0, 1), (3, 180, 1), (10, 0, 0.5), (5, 0, 1), (8, 45, 0.45)]


@cache
def shape(index: int) -> QPolygonF:
    """A racer's own outline, of about unit radius, so that racers differ without colour."""
    corners, turn, inner = _SHAPES[index % len(_SHAPES)]
    angles = np.radians(turn + 360 * np.arange(corners) / corners)
    if corners > 10:  # A circle. The others are enlarged to look as big.
        size = 1.0
    elif corners == 3 or inner < 1:
        size = 1.4
    else:
        size = 1.22
    radii = np.resize([1, inner], corners) * size
    return polygon(np.column_stack([radii * np.sin(angles), -radii * np.cos(angles)]))


def polygon(points: Array) -> QPolygonF:
    corners = QPolygonF()
    if len(points):
        corners.resize(len(points))
        memory: Any = VoidPtr(corners.data(), 16 * len(points), True)  # type: ignore[arg-type, call-arg]
        np.frombuffer(memory).reshape(-1, 2)[:] = points
    return corners


def pen(color: QColor | str, width: float = 1.0, dashed: bool = False) -> QPen:
    return _pen(color if isinstance(color, str) else color.getRgbF(), width, dashed).__copy__()


@lru_cache(256)
def _pen(color: str | tuple[float, ...], width: float, dashed: bool) -> QPen:
    """Making one takes as long as drawing a short line with it."""
    if dashed:
        style = Qt.PenStyle.DashLine
    else:
        style = Qt.PenStyle.SolidLine
    ink = QColor(color) if isinstance(color, str) else QColor.fromRgbF(*color)
    return QPen(QBrush(ink), width, style, Qt.PenCapStyle.SquareCap, Qt.PenJoinStyle.RoundJoin)


def segments(painter: QPainter, starts: Array, ends: Array, stroke: QPen) -> None:
    """Separate lines. Qt draws wide ones many times faster than it draws a polyline."""
    if len(starts):
        lines = np.empty((len(starts), 4))
        lines[:, :2], lines[:, 2:] = starts, ends
        painter.setPen(stroke)
        painter.drawLines(wrapInstance(lines.ctypes.data, QLineF), len(lines))  # type: ignore[call-overload]


def joined(painter: QPainter, starts: Array, ends: Array, stroke: QPen, always: bool) -> None:
    """Segments as polylines, which have no seams. Unless `always`, a tangle is drawn as separate lines, for speed."""
    if len(starts) < 3 or (not always and np.abs(ends - starts).sum() > _MAX_JOINED_PIXELS):
        segments(painter, starts, ends, stroke)
        return
    x, y = (starts[1:] != ends[:-1]).T
    cuts = sorted({*((x | y).nonzero()[0] + 1).tolist(), *range(0, len(starts), 60), len(starts)})
    stroke.setCapStyle(Qt.PenCapStyle.RoundCap)
    painter.setPen(stroke)
    for first, last in pairwise(cuts):
        painter.drawPolyline(polygon(np.concatenate([starts[first : first + 1], ends[first:last]])))


def dashes(
    painter: QPainter, starts: Array, ends: Array, color: QColor, theme: Theme, before: float = 0.0, solid: bool = False
) -> float:
    """Segments as one dashed line that goes on from `before` pixels of it. Returns the length that it then has."""
    lengths = np.hypot(*(ends - starts).T)
    along = before + np.concatenate([[0], np.cumsum(lengths)])
    dash, period = _DASH * theme.scale, _DASH_PERIOD * theme.scale
    beginnings = period * np.arange(before // period, along[-1] // period + 1)
    cuts = np.unique(np.concatenate([along, beginnings, beginnings + dash]).clip(before, along[-1]))
    inked = np.flatnonzero(((cuts[:-1] + cuts[1:]) / 2 % period < dash) | solid)
    segment = np.searchsorted(along, cuts[inked], "right") - 1
    heading = (ends - starts)[segment] / lengths[segment, None]
    first, last = (starts[segment] + heading * (cuts[inked + end] - along[segment])[:, None] for end in (0, 1))
    stroke = pen(color, 0.9 * theme.path_width)
    stroke.setCapStyle(Qt.PenCapStyle.RoundCap)
    segments(painter, first, last, stroke)
    return float(along[-1])


@lru_cache(64)
def _scaled_shape(index: int, radius: float) -> QPolygonF:
    return QPolygonF([corner * radius for corner in shape(index).toList()])


def markers(painter: QPainter, points: Array, index: int, radius: float, fill: QColor, edge: QPen | None) -> None:
    if index % len(_SHAPES):
        outline = _scaled_shape(index, radius)
    else:
        outline = None
    painter.setPen(edge or Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    for x, y in points.tolist():
        if outline:
            painter.drawPolygon(outline.translated(x, y))
        else:
            painter.drawEllipse(QPointF(x, y), radius, radius)


def hollow_markers(painter: QPainter, points: Array, index: int, radius: float, color: QColor, theme: Theme) -> None:
    """For what belongs to the validation rows."""
    markers(painter, points, index, radius, QColor(theme.paper), pen(color, max(0.38 * radius, 1.1)))


def ball(
    painter: QPainter, at: Point, index: int, radius: float, color: QColor, theme: Theme, lit: bool = False
) -> None:
    """A racer's head. `lit` shades it as a solid, for the 3-D views."""
    painter.save()
    painter.translate(at[0], at[1])
    radius *= theme.mark_scale / theme.scale
    painter.scale(radius, radius)
    painter.setPen(pen(theme.paper, 1.5 * theme.mark_scale / radius))
    painter.setBrush(_ball_brush(color.rgba(), lit))
    painter.drawPolygon(shape(index))
    painter.restore()


@lru_cache(64)
def _ball_brush(rgba: int, lit: bool) -> QBrush:
    color = QColor.fromRgba(rgba)
    if not lit:
        return QBrush(color)
    light = QRadialGradient(QPointF(-0.35, -0.4), 1.5)
    light.setStops([(0.0, color.lighter(175)), (0.45, color), (1.0, color.darker(170))])
    return QBrush(light)


def arrow(painter: QPainter, tail: Point, tip: Point, color: QColor, theme: Theme, width: float = 2.2) -> bool:
    """Returns whether it had a length that can be drawn."""
    length = math.dist(tail, tip)
    if not 1 < length < 1e4:
        return False
    width *= theme.scale
    head = min(4 * width, 0.7 * length)
    outline = [(0, width / 2), (length - head, width / 2), (length - head, head / 2), (length, 0)]
    painter.save()
    painter.translate(tail[0], tail[1])
    painter.rotate(math.degrees(math.atan2(tip[1] - tail[1], tip[0] - tail[0])))
    body = polygon(np.array(outline + [(x, -y) for x, y in outline[-2::-1]]))
    painter.setBrush(color)
    for edge in (pen(faded(theme.paper, 0.85), 2 * theme.scale), QPen(Qt.PenStyle.NoPen)):
        painter.setPen(edge)
        painter.drawPolygon(body)
    painter.restore()
    return True


def dashed_arrow(painter: QPainter, tail: Array, tip: Array, color: QColor, theme: Theme) -> None:
    """A thin one with an open head, for a direction whose length means nothing."""
    back = (tail - tip) / math.dist(tail, tip) * 9 * theme.scale
    across = back[::-1] * (0.5, -0.5)
    barbs = np.array([tip + back + across, tip + back - across])
    for ink, width in ((faded(theme.paper, 0.7), 3.4), (color, 1.7)):
        segments(painter, barbs, np.array([tip, tip]), pen(ink, width * theme.scale))
    segments(painter, tip[None], tail[None], pen(color, 1.7 * theme.scale, dashed=True))


def text_box(painter: QPainter, at: Point, words: str, anchor: Point) -> QRectF:
    """Where text in the painter's font would go. `anchor` is the point of the box that lies at `at`, in shares."""
    metrics = QFontMetricsF(painter.font())
    width, height = metrics.horizontalAdvance(words), metrics.height()
    return QRectF(at[0] - anchor[0] * width, at[1] - anchor[1] * height, width, height)


def text(painter: QPainter, at: Point, words: str, color: QColor | str, anchor: Point = (0.5, 0.5)) -> QRectF:
    box = text_box(painter, at, words, anchor)
    painter.setPen(QColor(color))
    origin = QPointF(box.left(), box.top() + QFontMetricsF(painter.font()).ascent())
    painter.drawText(origin, words.replace(_HAT, ""))
    if _HAT in words:
        _hats(painter, origin, words)
    return box


def _hats(painter: QPainter, origin: QPointF, words: str) -> None:
    """Some fonts put the hat of m̂ a line too high, so each is placed by hand."""
    advance = QFontMetricsF(painter.font()).horizontalAdvance
    before = ""
    for part in words.split(_HAT)[:-1]:
        before += part
        painter.drawText(origin + QPointF(advance(before) - (advance(before[-1:]) + advance("ˆ")) / 2, 0), "ˆ")


def tag(
    painter: QPainter,
    at: Point,
    words: str,
    color: QColor | str,
    theme: Theme,
    within: QRectF,
    taken: list[QRectF],
    font: QFont | None = None,
) -> None:
    """A label on a plate, near `at`, inside `within`, and clear of the boxes in `taken`, which it joins."""
    painter.setFont(font or themed_font(theme, 11.5, bold=True))
    metrics = QFontMetricsF(painter.font())
    words = metrics.elidedText(words, Qt.TextElideMode.ElideRight, within.width() - 16)
    width, height = metrics.horizontalAdvance(words) + 8, metrics.height() + 2
    left = min(max(at[0] - width / 2, within.left() + 2), within.right() - width - 2)
    top = min(max(at[1] - height / 2, within.top() + 2), within.bottom() - height - 2)
    boxes = [QRectF(left, top + rows * (height + 1), width, height) for rows in (0, 1, -1, 2, -2, 3, -3, 4, -4)]
    free = (box for box in boxes if within.contains(box) and not any(map(box.intersects, taken)))
    box = next(free, boxes[0])
    taken.append(box)
    plate = QPainterPath()
    plate.addRoundedRect(box, 4, 4)
    painter.fillPath(plate, faded(theme.paper, 0.86))
    text(painter, (box.center().x(), box.center().y()), words, color)


def key(
    painter: QPainter,
    entries: Sequence[tuple[str, QColor]],
    y: float,
    theme: Theme,
    within: QRectF,
    font: QFont | None = None,
) -> None:
    """Coloured words in rows from the left, beginning as near to the height `y` as `within` allows."""
    if is_collecting():
        collect(entries)
        return
    font = font or themed_font(theme, 11.5, bold=True)
    places, height = key_layout(entries, font, within.width())
    top = max(min(y - QFontMetricsF(font).height() / 2, within.bottom() - height - 1), within.top() + 2)
    for (words, color), (x, down) in zip(entries, places, strict=True):
        tag(painter, (within.left() + x, top + down), words, color, theme, within, [], font)


def key_layout(entries: Sequence[tuple[str, QColor]], font: QFont, width: float) -> tuple[list[Point], float]:
    """The middle of each entry, from the key's top left corner, and the key's height."""
    metrics = QFontMetricsF(font)
    line = metrics.height() + 3
    x = 0.0
    row = 0
    places: list[Point] = []
    for words, _color in entries:
        length = metrics.horizontalAdvance(words) + 8
        if x and x + length + 4 > width:
            x, row = 0.0, row + 1
        places.append((x + 2 + length / 2, (row + 0.5) * line))
        x += length + 2
    return places, (row + 1) * line


def around(at: Point, radius: float) -> QRectF:
    return QRectF(at[0] - radius, at[1] - radius, 2 * radius, 2 * radius)


def header(painter: QPainter | None, width: float, title: str, note: str, theme: Theme) -> float:
    """A view's title and its note on what is scaled, sliced or left out. Returns the height that they take."""
    title_metrics = QFontMetricsF(themed_font(theme, 13, bold=True))
    metrics = QFontMetricsF(themed_font(theme, 11.5))
    left = 10 + title_metrics.horizontalAdvance(title) + 10
    line = title_metrics.height() + 8
    beside = left + metrics.horizontalAdvance(note) < width - 28
    flags = Qt.TextFlag.TextWordWrap
    if beside:
        below = QRectF()
    else:
        below = metrics.boundingRect(QRectF(10, line - 3, width - 16, 999), flags, note)
    if painter:
        painter.setFont(themed_font(theme, 13, bold=True))
        text(painter, (10, line / 2 + 1), title, theme.ink, (0, 0.5))
        painter.setFont(themed_font(theme, 11.5))
        if beside:
            text(painter, (left, line / 2 + 1.5), note, theme.muted, (0, 0.5))
        else:
            painter.setPen(QColor(theme.muted))
            painter.drawText(QRectF(10, line - 3, width - 16, below.height() + 2), flags, note)
    return line + below.height()


def start_handle(painter: QPainter, at: Point, theme: Theme, grab: bool) -> None:
    """A ring at the start. With `grab`, four arrowheads say that it can be dragged."""
    radius = 10 * theme.mark_scale
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for stroke in (pen(faded(theme.paper, 0.8), 4 * theme.mark_scale), pen(theme.ink, 1.6 * theme.mark_scale)):
        painter.setPen(stroke)
        painter.drawEllipse(QPointF(at[0], at[1]), radius, radius)
    painter.setPen(pen(faded(theme.paper, 0.8), 0.8))
    painter.setBrush(QColor(theme.ink))
    if not grab:
        return
    for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)]:
        corners = np.array([[1.85, 0], [1.35, 0.36], [1.35, -0.36]]) @ np.array([[x, y], [-y, x]])
        painter.drawPolygon(polygon(corners * radius + at))


def crosses(painter: QPainter, points: Array, theme: Theme) -> None:
    """The known minima."""
    arms = 5 * theme.mark_scale * np.array([[1, 1], [1, -1]])
    starts = (points[:, None] - arms).reshape(-1, 2)
    ends = (points[:, None] + arms).reshape(-1, 2)
    segments(painter, starts, ends, pen(faded(theme.paper, 0.8), 3.8 * theme.mark_scale))
    segments(painter, starts, ends, pen(theme.ink, 1.6 * theme.mark_scale))
