"""A sweep of a penalty: the path of each coefficient, above the losses."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from gdviz.analysis.landscape import Box
from gdviz.analysis.sweep import Sweep
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.engine.plan import Status
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import Ticks, linear_ticks
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.plot2d.sweep_losses import LossPicture, Pixels

_LOSS_SHARE, _BAND = 0.36, (0.41, 0.9)
"""Shares of the height: that of the losses, and the bottom and top of the paths. The counts stand above them."""
_NAME_ROOM = 0.2
"""The share of the penalties' span that is added on the left, for the names."""
_WIDEST_NAME = 0.4
"""As a share of the plot's width."""
_MOST_PATHS, _MOST_NAMED = 300, 12
"""Only the largest coefficients are drawn, and only the very largest are named."""


def has_paths(sweep: Sweep) -> bool:
    """A network's weights have no names, and change places from one run to the next."""
    return len(sweep.axes) == len(sweep.penalties) == 1 and not sweep.race.f.network and bool(sweep.penalised.any())


class PathPicture:
    """It has the arguments and attributes of a `LossPicture`, and its heights run from 0 to 1."""

    def __init__(self, sweep: Sweep, grid: list[Array], theme: Theme) -> None:
        self._sweep, self._theme, self._losses = sweep, theme, LossPicture(sweep, grid, theme)
        ran = np.flatnonzero(~sweep.pending & ~np.isin(sweep.status, (Status.DIVERGED, Status.UNDEFINED)))
        self._cells = ran[np.argsort(grid[0][ran])]
        self._xs, weights = grid[0][self._cells], np.flatnonzero(sweep.penalised)
        sizes = np.abs(sweep.theta[self._cells][:, weights]).max(axis=0, initial=0.0)
        self._weights = weights[np.argsort(-sizes, kind="stable")[:_MOST_PATHS]]
        self._paths = sweep.theta[self._cells][:, self._weights].T
        low, high = float(self._paths.min(initial=0.0)), float(self._paths.max(initial=0.0))
        self._span = (low, high) if low < high else (-1.0, 1.0)
        left, right = self._losses.box[:2]
        self.box: Box = left - _NAME_ROOM * (right - left), right, 0.0, 1.0
        self.name = _("loss") + " " * 14 + _("coefficients") + " " * 6
        self.remarks = list(self._losses.remarks)
        if (self._paths == 0).any():
            self.remarks.insert(0, _("◇ becomes exactly 0"))
        if len(weights) > _MOST_PATHS:
            self.remarks.append(_("the {count} largest coefficients").format(count=_MOST_PATHS))

    def _height(self, values: Array | float) -> Array:
        (low, high), (bottom, top) = self._span, _BAND
        return np.asarray(bottom + (top - bottom) * (values - low) / (high - low))

    def _loss_height(self, heights: Array | float) -> Array:
        low, high = self._losses.box[2:]
        return np.asarray(_LOSS_SHARE * (heights - low) / (high - low))

    def ticker(self, _low: float, _high: float, most: float) -> Ticks:
        low, high = self._losses.box[2:]
        losses = self._losses.ticker(low, high, max(3, most * _LOSS_SHARE))
        coefficients = linear_ticks(*self._span, max(4, most * (1 - _LOSS_SHARE)))
        below = [(float(self._loss_height(at)), words) for at, words in losses]
        return below + [(float(self._height(at)), words) for at, words in coefficients]

    def paint(self, painter: QPainter, pixels: Pixels, area: QRectF) -> None:
        def loss_pixels(points: Array) -> Array:
            return pixels(np.stack([points[..., 0], self._loss_height(points[..., 1])], axis=-1))

        theme = self._theme
        heights = np.array([_LOSS_SHARE, self._height(0.0)])
        lefts, rights = (pixels(np.column_stack([np.full(2, x), heights])) for x in self.box[:2])
        marks.segments(painter, lefts, rights, marks.pen(faded(theme.muted, 0.7), theme.scale))
        self._losses.paint(painter, loss_pixels, area.adjusted(0, lefts[0, 1] - area.top(), 0, 0))
        if not len(self._xs):
            return
        spots = pixels(np.stack(np.broadcast_arrays(self._xs, self._height(self._paths)), axis=-1))
        above = QRectF(area.left(), area.top(), area.width(), lefts[0, 1] - area.top())
        line = QFontMetricsF(themed_font(theme, 11.5, bold=True)).height()
        named = int(np.clip(above.height() / line - 1.5, 1, min(_MOST_NAMED, len(spots))))
        for rank in reversed(range(len(spots))):
            self._paint_path(painter, spots[rank], rank, rank < named)
        self._paint_names(painter, spots[:named, 0], above)
        self._paint_counts(painter, spots[0, :, 0], above)

    def _color(self, rank: int) -> QColor:
        """Where the colours suffice, a weight has the one that the plot of a lone racer's parameters gives it."""
        colors = self._theme.racers
        if len(self._sweep.race.start) < len(colors):
            return QColor(colors[self._weights[rank] + 1])
        return QColor(colors[rank % len(colors)])

    def _paint_path(self, painter: QPainter, spots: Array, rank: int, named: bool) -> None:
        """Where it stays at zero it is left out, so that each line which is seen is a weight in use."""
        theme, used = self._theme, self._paths[rank] != 0
        color = self._color(rank) if named else faded(theme.muted, 0.6)
        linked = used[:-1] | used[1:]
        stroke = marks.pen(color, (1 if named else 0.5) * theme.path_width)
        marks.joined(painter, spots[:-1][linked], spots[1:][linked], stroke, True)
        alone = used & ~np.append(linked, False) & ~np.insert(linked, 0, False)
        marks.markers(painter, spots[alone], 0, 3.6 * theme.scale, color, None)
        edge = marks.pen(color, 1.6 * theme.scale)
        marks.markers(painter, spots[1:][used[:-1] & ~used[1:]], 3, 4 * theme.scale, QColor(theme.paper), edge)

    def _paint_names(self, painter: QPainter, ends: Array, area: QRectF) -> None:
        """Left of the paths' first pixels (N, 2), in their order and clear of each other. With no room, over them."""
        theme, font = self._theme, themed_font(self._theme, 11.5, bold=True)
        metrics, order = QFontMetricsF(font), np.argsort(ends[:, 1], kind="stable")
        line = metrics.height()
        steps = line * np.arange(len(ends))
        wanted = ends[order, 1] - steps
        spread = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
        ys = np.minimum(np.maximum(spread, area.top() + 1.7 * line), area.bottom() - steps[-1] - line / 2) + steps
        gap = 14 * theme.scale
        painter.setFont(font)
        for rank, y in zip(order.tolist(), ys.tolist(), strict=True):
            name = self._sweep.race.f.labels[self._weights[rank]]
            name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, _WIDEST_NAME * area.width())
            width = metrics.horizontalAdvance(name) + 4
            right = max(ends[rank, 0] - gap, area.left() + width + 2)
            box = QRectF(right - width, y - line / 2, width, line)
            if right + 3 < ends[rank, 0]:
                leader = marks.pen(faded(self._color(rank), 0.5), theme.scale)
                marks.segments(painter, np.array([[right + 3, y]]), ends[rank : rank + 1], leader)
            painter.fillRect(box, faded(theme.paper, 0.85))
            painter.setPen(self._color(rank))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)

    def _paint_counts(self, painter: QPainter, xs: Array, area: QRectF) -> None:
        """The number of non-zero weights, above each pixel of `xs` (N,) where it changes and there is room."""
        if self._sweep.nonzeros is None:
            return
        font = themed_font(self._theme, 11.5, bold=True)
        metrics = QFontMetricsF(font)
        painter.setFont(font)
        painter.setPen(QColor(self._theme.ink))
        row = QRectF(area.left() + 4, area.top() + 2, area.width() - 4, metrics.height())
        title = _("non-zero:")
        painter.drawText(row, Qt.AlignmentFlag.AlignLeft, title)
        free, shown = row.left() + metrics.horizontalAdvance(title), ""
        for x, count in zip(xs.tolist(), map(str, self._sweep.nonzeros[self._cells].tolist()), strict=True):
            half = metrics.horizontalAdvance(count) / 2 + 2
            if count != shown and x - half >= free:
                painter.drawText(
                    QRectF(x - half, row.top(), 2 * half, row.height()), Qt.AlignmentFlag.AlignCenter, count
                )
                free, shown = x + half, count
