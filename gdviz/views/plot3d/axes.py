"""The three axes of a 3-D view, each along the edge of the box where nothing hides it."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from gdviz.scene.camera import Projection
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import Ticks
from gdviz.views.paint import marks
from gdviz.views.paint.captions import label_size, paint_label
from gdviz.views.paint.styling import faded, themed_font

_MIN_AXIS_PIXELS = 25
"""A shorter axis is seen almost end on, and has no room for labels."""
_FLOOR = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0]], float)


def paint_axes(
    painter: QPainter, projection: Projection, names: Sequence[str], ticks: Sequence[Ticks], size: QSizeF, theme: Theme
) -> list[QRectF]:
    """Returns the numbers' boxes. `size` is the view's. Places on the screen are complex numbers here, x + iy."""
    near_x, near_y = (projection.eye[:2] >= 0.5).tolist()
    feet = [[0, near_y, 0], [near_x, 0, 0], _FLOOR[projection.pixels(_FLOOR)[:, 0].argmin()]]
    taken: list[QRectF] = []
    for axis in 2, 1, 0:
        marked = [tick for tick in ticks[axis] if not (axis == 1 and abs(tick[0] - near_y) < 0.04)]  # x has the corner.
        units = np.full((3 + len(marked), 3), feet[axis], float)
        units[0] = 0.5, 0.5, 0.5 * (axis == 2)
        units[1:, axis] = 0, 1, *(at for at, _words in marked)
        pixels = projection.pixels(units)
        center, start, end, *spots = (complex(x, y) for x, y in pixels.tolist())
        run, middle = end - start, (start + end) / 2
        if abs(run) < _MIN_AXIS_PIXELS:
            continue
        out = -1j * run / abs(run)
        if (out.conjugate() * (middle - center)).real < 0:  # Away from the box.
            out = -out
        marks.segments(painter, pixels[1:2], pixels[2:3], marks.pen(faded(theme.muted, 0.7)))
        labels = [(spot + 5 * out, words) for spot, (_at, words) in zip(spots, marked, strict=True)]
        if theme.exact and axis < 2:
            labels = _evenly_thinned(labels, theme)
        reach = _paint_numbers(painter, labels, out, taken, theme)
        _paint_name(painter, names[axis], middle + out * (reach + 5), out, run, axis == 2, size, theme)
    return taken


def _evenly_thinned(labels: list[tuple[complex, str]], theme: Theme) -> list[tuple[complex, str]]:
    """Every second one, if neighbours would touch."""
    for (one, first), (other, second) in pairwise(labels):
        size = label_size(first, theme).expandedTo(label_size(second, theme))
        if abs((one - other).real) < size.width() + 3 and abs((one - other).imag) < size.height() - 1:
            zero = next((index for index, (_spot, words) in enumerate(labels) if words == "0"), 0)
            kept = labels[zero % 2 :: 2]
            return kept if len(kept) > 1 else [labels[0], labels[-1]]
    return labels


def _paint_numbers(
    painter: QPainter, labels: list[tuple[complex, str]], out: complex, taken: list[QRectF], theme: Theme
) -> float:
    """Those that are clear of the boxes in `taken`, which they join. Returns how far `out` they reach."""
    font = themed_font(theme, 11)
    painter.setFont(font)
    painter.setPen(QColor(theme.muted))
    metrics = QFontMetricsF(font)
    height, ascent, reach = metrics.height(), metrics.ascent(), 0.0
    across, down = (0.5 - 0.5 * min(max(1.6 * part, -1), 1) for part in (out.real, out.imag))
    for spot, words in labels:
        width = metrics.horizontalAdvance(words)
        left, top = spot.real - across * width, spot.imag - down * height
        if not any(map(QRectF(left - 3, top + 1, width + 6, height - 2).intersects, taken)):
            painter.drawText(QPointF(left, top + ascent), words)
            taken.append(QRectF(left, top, width, height))
            reach = max(reach, abs(out.real) * width + abs(out.imag) * height)
    return reach


def _paint_name(
    painter: QPainter, name: str, beside: complex, out: complex, run: complex, upright: bool, size: QSizeF, theme: Theme
) -> None:
    most, whole = max(abs(run) * 1.5, 60), label_size(name, theme)
    width, line = min(whole.width(), most), whole.height()
    if width <= 1.2 * line:  # A single letter is not turned.
        turn = 0.0
    elif upright or not run.real:
        turn = -math.pi / 2
    else:
        turn = math.atan(run.imag / run.real)
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    half_x, half_y, at = (width * cos + line * sin) / 2, (width * sin + line * cos) / 2, beside + out * 0.6 * line
    painter.save()
    painter.translate(
        min(max(at.real, half_x), size.width() - half_x), min(max(at.imag, half_y), size.height() - half_y)
    )
    painter.rotate(math.degrees(turn))
    paint_label(painter, (0, 0), name, theme, most)
    painter.restore()
