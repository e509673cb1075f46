"""A map without its fill: each contour has the colour of its height."""

from dataclasses import replace

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdviz.analysis.landscape import LEVELS, Box, contour_lines
from gdviz.core import Array
from gdviz.scene.theme import Theme
from gdviz.scene.units import to_units
from gdviz.views.paint import marks

_ON_LIGHT = (0.80, 0.075, 175), (0.42, 0.085, 275)
_ON_DARK = (0.45, 0.075, 290), (0.85, 0.085, 185)
"""Ramps whose ends both stand out from the paper, as a fill's do not."""


def map_colors(theme: Theme) -> Array:
    """The colour map (256, 3) of the fill, or else of the lines."""
    if theme.filled:
        return theme.colormap
    return replace(theme, ramp=_ON_DARK if theme.dark else _ON_LIGHT).colormap


def paint_contours(painter: QPainter, xs: Array, ys: Array, level: Array, box: Box, area: QRectF, theme: Theme) -> None:
    """Of heights `level` [x, y] from 0 to 1, on a plot whose `area` shows `box`."""
    colors = map_colors(theme)
    painter.save()
    painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
    for height in (np.arange(LEVELS) + 0.5) / LEVELS:
        x, y = to_units(contour_lines(xs, ys, level, [height]), box).T
        path = pg.arrayToQPath(area.left() + x * area.width(), area.bottom() - y * area.height(), connect="finite")
        painter.strokePath(path, marks.pen(QColor(*colors[int(255 * height)].tolist()), 0.9 * theme.scale))
    painter.restore()
