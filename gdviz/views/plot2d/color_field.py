"""A field of colours, and the bar that says what they mean."""

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QLinearGradient, QPainter

from gdviz.core import Array
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import Ticks
from gdviz.views.paint import marks
from gdviz.views.paint.captions import label_size, paint_label
from gdviz.views.paint.styling import faded, themed_font

_WIDEST_TITLE = 90
"""Pixels."""


class SmoothImage(pg.ImageItem):  # type: ignore[misc]
    """Colours sampled on a grid, blended between the samples unless `smooth` is off."""

    smooth = True

    def place(self, rgba: Array, xs: Array, ys: Array) -> None:
        half_x, half_y = (xs[1] - xs[0]) / 2, (ys[1] - ys[0]) / 2
        rect = xs[0] - half_x, ys[0] - half_y, xs[-1] - xs[0] + 2 * half_x, ys[-1] - ys[0] + 2 * half_y
        self.setImage(rgba, levels=None, autoLevels=False, rect=rect)

    def paint(self, painter: QPainter, *args: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.smooth)
        super().paint(painter, *args)


def color_bar_width(title: str, ticks: Ticks, theme: Theme) -> float:
    """The pixels that it needs beside a plot, before `Theme.scale`."""
    if theme.exact:
        numbers = max((label_size(words, theme).width() for _at, words in ticks), default=0) + 22
    else:
        numbers = max(62, 26 + 7 * max((len(words) for _at, words in ticks), default=0))
    return max(numbers, min(label_size(title, theme).width() / theme.scale + 9, _WIDEST_TITLE))


def color_bar(painter: QPainter, area: QRectF, title: str, ticks: Ticks, colormap: Array, theme: Theme) -> None:
    """To the right of `area`."""
    bar = QRectF(area.right() + 7, area.top() + 20 * theme.scale, 9 * theme.scale, area.height() - 20 * theme.scale)
    fill = QLinearGradient(bar.bottomLeft(), bar.topLeft())
    fill.setStops([(row / 255, QColor(*colormap[row].tolist())) for row in range(0, 256, 17)])
    painter.setPen(marks.pen(faded(theme.muted, 0.55)))
    painter.setBrush(fill)
    painter.drawRect(bar)
    paint_label(painter, (bar.left(), area.top() - 3), title, theme, (_WIDEST_TITLE - 9) * theme.scale, (0, 0), 11)
    painter.setFont(themed_font(theme, 11))
    for height, words in ticks:
        marks.text(painter, (bar.right() + 4, bar.bottom() - height * bar.height()), words, theme.muted, (0, 0.5))
