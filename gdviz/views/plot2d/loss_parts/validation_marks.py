"""What the Loss view adds when rows are held out: a key to its two kinds of line, and the best step."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, themed_font

_BESIDE_RING = np.array([(0, 21), (58, 19), (-58, 19), (0, -21), (58, -19), (-58, -19)])
"""Where the middle of a ring's label may lie, in pixels from the ring, in order of preference."""
_HALF_LABEL = np.array([52, 11])


def paint_line_key(painter: QPainter, area: QRectF, theme: Theme) -> QRectF:
    """At the top in the middle, where falling and rising curves seldom pass. Returns its box."""
    painter.setFont(themed_font(theme, 11.5))
    metrics, sample, gap = QFontMetricsF(painter.font()), 21 * theme.scale, 6 * theme.scale
    names = _("training"), _("validation")
    widths = [sample + 3 * gap + metrics.horizontalAdvance(name) for name in names]
    box = QRectF(area.center().x() - sum(widths) / 2, area.top() + 4, sum(widths), metrics.height() + 4)
    painter.setPen(marks.pen(theme.line))
    painter.setBrush(faded(theme.paper, 0.9))
    painter.drawRoundedRect(box, 4, 4)
    for name, left, dashed in zip(names, (box.left(), box.left() + widths[0]), (False, True), strict=True):
        start = np.array([[left + gap, box.center().y()]])
        marks.dashes(painter, start, start + np.array([sample, 0]), QColor(theme.ink), theme, solid=not dashed)
        marks.text(painter, (left + sample + 2 * gap, box.center().y()), name, theme.ink, (0, 0.5))
    return box


def paint_best(painter: QPainter, spot: Array, color: QColor, area: QRectF, theme: Theme) -> None:
    """A ring at the lowest point of a validation curve, and a line down to the axis."""
    radius = 7 * theme.scale
    stroke = marks.pen(faded(color, 0.7), 1.2 * theme.scale)
    stroke.setStyle(Qt.PenStyle.DotLine)
    if spot[1] + radius < area.bottom():
        marks.segments(painter, spot[None] + (0, radius), np.array([[spot[0], area.bottom()]]), stroke)
    marks.markers(painter, spot[None], 0, radius, faded(theme.paper, 0.6), marks.pen(color, 1.8 * theme.scale))
    marks.markers(painter, spot[None], 0, 2.6 * theme.scale, color, None)


def place_beside(spot: Array, curves: Array, area: QRectF, theme: Theme) -> Array:
    """The place (2,) for the label of the ring at `spot` that covers the fewest of the curves' pixels (N, 2)."""
    half = _HALF_LABEL * theme.scale
    places = spot + _BESIDE_RING * theme.scale
    places[:, 0] = np.clip(places[:, 0], area.left() + half[0], area.right() - half[0])
    covered = (np.abs(curves - places[:, None]) < half).all(axis=2).sum(axis=1)
    fits = (places[:, 1] > area.top() + half[1]) & (places[:, 1] < area.bottom() - half[1])
    return np.asarray(places[np.where(fits, covered, np.inf).argmin()])
