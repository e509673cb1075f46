"""The pyqtgraph items that a 2-D view is made of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath
from PySide6.QtWidgets import QGraphicsItem

from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, themed_font


@contextmanager
def painting_in(painter: QPainter, bounds: QRectF) -> Iterator[None]:
    """Smoothly, and with no warning of numbers that overflow."""
    painter.save()
    painter.setClipRect(bounds, Qt.ClipOperation.IntersectClip)  # Qt's SVG writer keeps the last item's clip.
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        painter.restore()


class Layer(pg.GraphicsObject):  # type: ignore[misc]
    """An item that covers the view and is painted in pixels."""

    def __init__(self, paint: Callable[[QPainter], None], z: float) -> None:
        super().__init__()
        self._paint, self._bounds = paint, QRectF()
        self.setZValue(z)

    def cover(self, bounds: QRectF) -> None:
        self.prepareGeometryChange()
        self._bounds = bounds
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_args: Any) -> None:
        with painting_in(painter, self._bounds):
            self._paint(painter)


class Curve(pg.PlotCurveItem):  # type: ignore[misc]
    """In a figure it is drawn in pixels with a plain pen, since a cosmetic one would not grow with the figure."""

    shade: QColor | None = None
    """Of the area between the curve and its `fillLevel`."""

    def paint(self, painter: QPainter, *args: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if self.shade is not None:
            painter.fillPath(self._area(), self.shade)
        if self.cacheMode() != QGraphicsItem.CacheMode.NoCache:
            super().paint(painter, *args)
            return
        to_pixels, stroke = self.sceneTransform(), pg.mkPen(self.opts["pen"])
        stroke.setCosmetic(False)
        painter.setWorldTransform(pg.functions.invertQTransform(to_pixels), True)
        painter.strokePath(to_pixels.map(self.getPath()), stroke)

    def _area(self) -> QPainterPath:
        """Between each finite stretch of the curve and the level that it is filled to."""
        (x, y), level, area = self.getData(), self.opts["fillLevel"], QPainterPath()
        edges = np.flatnonzero(np.diff(np.isfinite(y), prepend=False, append=False))
        for first, end in edges.reshape(-1, 2):
            feet = [[x[end - 1], level], [x[first], level]]
            area.addPolygon(marks.polygon(np.concatenate([np.column_stack([x, y])[first:end], feet])))
        return area


class Axis(pg.AxisItem):  # type: ignore[misc]
    """pyqtgraph leaves out a label that reaches past the end of its axis, as the last one often does."""

    def set_look(self, theme: Theme, grid: bool) -> None:
        self.setStyle(tickFont=themed_font(theme, 11.5), tickLength=0, hideOverlappingLabels=False, tickAlpha=255)
        self.setStyle(tickTextOffset=5 if theme.exact else 4, textFillLimits=[(0, 9)])
        self.setPen(pg.mkPen(None))
        self.setTickPen(pg.mkPen(faded(theme.line, 0.7), cosmetic=False))
        self.setTextPen(theme.muted)
        self.setGrid(255 if grid else False)

    def boundingRect(self) -> QRectF:
        return QRectF(super().boundingRect()).adjusted(-30, -12, 30, 12)
