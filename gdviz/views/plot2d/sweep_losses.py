"""A sweep of the problem: training and validation loss against one setting, or a map of the loss over two."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdviz.analysis.landscape import Box
from gdviz.analysis.sweep import Sweep
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.diagnosis.results import STATUS_WORDS
from gdviz.engine.plan import Status
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import label, linear_ticks, log_ticks
from gdviz.views.paint import marks
from gdviz.views.paint.outcome_colors import status_color
from gdviz.views.paint.styling import faded
from gdviz.views.plot2d.color_field import color_bar
from gdviz.views.plot2d.frame import Ticker

Pixels = Callable[[Array], Array]
"""From the plot's coordinates (..., 2) to pixels."""

_LOG_RATIO = 20
"""Losses that span a larger ratio get a log scale, since a linear one would hide the small ones."""
_LOG_FLOOR = 1e-12
"""As a share of the highest loss. Zero has no logarithm."""
_MOST_RISE = 1e3
"""A loss above this many times the median would flatten the rest, so it is pinned to the top."""
_ROOM_BELOW, _ROOM_ABOVE = 0.08, 0.3
"""Shares of the losses' span. The room above is for the key."""


class LossPicture:
    """`grid` has each axis's values, in the plot's coordinates.

    Attributes:
        box: the frame's, with room around the outermost values.
        name, ticker: of the losses' scale.
        remarks: for the frame's notes.
    """

    def __init__(self, sweep: Sweep, grid: list[Array], theme: Theme) -> None:
        self._sweep, self._grid, self._theme = sweep, grid, theme
        self._edges = [_edges(axis) for axis in grid]
        self._failed = np.isin(sweep.status, (Status.DIVERGED, Status.UNDEFINED))
        training = sweep.loss if sweep.training_loss is None else sweep.training_loss
        fit = sweep.race.fit
        curves = [(_("training loss") if fit else _("final loss"), training, QColor(theme.racers[0]))]
        self.remarks = []
        if fit and (sweep.penalties or fit.l2 or fit.l1 is not None):
            self.remarks.append(_("without the penalty"))
        if fit and sweep.validation_loss is None:
            self.remarks.append(_("hold rows out to see the validation loss"))
        if sweep.validation_loss is not None:
            curves.append((_("validation loss"), sweep.validation_loss, QColor(theme.racers[1])))
        if len(grid) == 2:
            curves = curves[-1:]
        self.name = curves[0][0] if len(curves) == 1 else _("final loss")
        losses = np.where(self._failed, np.nan, [values for _words, values, _color in curves])
        self._heights, self._span, self.ticker, cut = _scaled(losses)
        self._keys = [(words, color) for words, _values, color in curves]
        if cut:
            self.remarks.append(_("the highest losses are off the scale"))
        unsettled = ~sweep.pending & (sweep.status != Status.CONVERGED)
        self._statuses = [Status(each) for each in np.unique(sweep.status[unsettled])]
        self.box: Box = tuple(float(end) for edges in self._edges for end in (edges.min(), edges.max()))
        if len(grid) == 1:
            low, high = self._span
            self.box += (low - _ROOM_BELOW * (high - low), high + _ROOM_ABOVE * (high - low))

    def paint(self, painter: QPainter, pixels: Pixels, area: QRectF) -> None:
        sweep, theme = self._sweep, self._theme
        entries = [(f"{_GLYPHS[each]} {_(STATUS_WORDS[each])}", self._mark_color(each)) for each in self._statuses]
        if len(self._grid) == 1:
            spots = self._paint_curves(painter, pixels)
            entries = [("● " + words, color) for words, color in self._keys] + entries
            if sweep.best is not None:  # Beside its ring, the label would cover the curves.
                _paint_ring(painter, spots[sweep.best], theme)
                entries.append(("◎ " + _best_words(sweep), QColor(theme.ink)))
            marks.key(painter, entries, area.top(), theme, area)
            return
        spots = self._paint_map(painter, pixels, area)
        marks.key(painter, entries, area.bottom(), theme, area)
        if sweep.best is not None:
            paint_best(painter, sweep, spots[sweep.best], theme, area)

    def _paint_curves(self, painter: QPainter, pixels: Pixels) -> Array:
        """Returns the pixels (N, 2) of the last curve. A run that failed has no loss, and is marked above the rest."""
        sweep, theme, (low, high) = self._sweep, self._theme, self._span
        order = np.argsort(self._grid[0])
        for heights, (_words, color) in zip(self._heights, self._keys, strict=True):
            spots = pixels(np.column_stack([self._grid[0], np.nan_to_num(heights, nan=high + 0.04 * (high - low))]))
            drawn = np.isfinite(heights)
            linked = drawn[order[:-1]] & drawn[order[1:]]
            stroke = marks.pen(color, theme.path_width)
            marks.joined(painter, spots[order[:-1]][linked], spots[order[1:]][linked], stroke, True)
            converged = drawn & (sweep.status == Status.CONVERGED)
            marks.markers(painter, spots[converged], 0, 3.6 * theme.mark_scale, color, marks.pen(theme.paper))
            for status in self._statuses:
                self._paint_marks(painter, spots, status, color, 3.8 * theme.scale)
        return spots

    def _paint_map(self, painter: QPainter, pixels: Pixels, area: QRectF) -> Array:
        """Returns the pixels (N, M, 2) of the cells' middles."""
        theme, (low, high) = self._theme, self._span
        rgba = theme.colors((self._heights[0] - low) / (high - low))
        corners = pixels(np.stack(np.meshgrid(*self._edges, indexing="ij"), axis=-1)).round()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)  # It would leave seams between the cells.
        for i, j in np.argwhere(~self._sweep.pending).tolist():
            color = QColor(*rgba[i, j].tolist())
            if self._failed[i, j]:
                color = faded(theme.bad, 0.16)
            painter.fillRect(QRectF(QPointF(*corners[i, j]), QPointF(*corners[i + 1, j + 1])).normalized(), color)
        painter.restore()
        spots = pixels(np.stack(np.meshgrid(*self._grid, indexing="ij"), axis=-1))
        for status in self._statuses:
            self._paint_marks(painter, spots, status, self._mark_color(status), 2.4 * theme.scale)
        ticks = [((at - low) / (high - low), words) for at, words in self.ticker(low, high, 5)]
        color_bar(painter, area, _("loss"), ticks, theme.colormap, theme)
        return spots

    def _mark_color(self, status: Status) -> QColor:
        if status in (Status.DIVERGED, Status.UNDEFINED):
            return status_color(status, self._theme)
        return QColor(self._theme.muted)

    def _paint_marks(self, painter: QPainter, spots: Array, status: Status, color: QColor, radius: float) -> None:
        """Hollow, to say that these runs did not converge."""
        chosen = spots[~self._sweep.pending & (self._sweep.status == status)]
        if status in (Status.DIVERGED, Status.UNDEFINED):
            color = self._mark_color(status)
        edge = marks.pen(color, 0.4 * radius)
        marks.markers(painter, chosen, _SHAPES[status], radius, QColor(self._theme.paper), edge)


_SHAPES = {Status.MAX_STEPS: 0, Status.STALLED: 1, Status.DIVERGED: 2, Status.EARLY_STOP: 3, Status.UNDEFINED: 4}
"""The outline of each status's mark, as `marks.shape` numbers them."""
_GLYPHS = {status: "○□△◇▽"[shape] for status, shape in _SHAPES.items()}


def paint_best(painter: QPainter, sweep: Sweep, spot: Array, theme: Theme, area: QRectF) -> None:
    """A ring at the pixel (2,) of the sweep's best cell, and its values."""
    radius = _paint_ring(painter, spot, theme)
    above = spot[0], spot[1] - 3 * radius
    marks.tag(painter, above, _best_words(sweep), theme.ink, theme, area, [marks.around(spot, radius)])


def _paint_ring(painter: QPainter, spot: Array, theme: Theme) -> float:
    """Returns its radius."""
    radius = 8 * theme.scale
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for stroke in marks.pen(faded(theme.paper, 0.8), 4 * theme.scale), marks.pen(theme.ink, 1.8 * theme.scale):
        painter.setPen(stroke)
        painter.drawEllipse(QPointF(*spot), radius, radius)
    return radius


def _best_words(sweep: Sweep) -> str:
    assert sweep.best is not None
    values = ", ".join(f"{name} = {label(value, 3)}" for name, value in sweep.values(sweep.best).items())
    words = _("best so far: {values}") if sweep.provisional else _("best: {values}")
    return words.format(values=values)


def _edges(axis: Array) -> Array:
    """The N + 1 borders of the cells around N values."""
    if len(axis) == 1:
        return np.asarray(axis[0] + np.array([-0.5, 0.5]))
    middles = (axis[1:] + axis[:-1]) / 2
    return np.concatenate([[2 * axis[0] - middles[0]], middles, [2 * axis[-1] - middles[-1]]])


def _scaled(losses: Array) -> tuple[Array, tuple[float, float], Ticker, bool]:
    """Losses as heights, the heights' span, their ticker, and whether any had to be lowered to fit. NaN stays."""
    known = losses[np.isfinite(losses)]
    if not len(known):
        return np.full(losses.shape, np.nan), (0.0, 1.0), linear_ticks, False
    typical = max(np.median(each[np.isfinite(each)]) for each in losses if np.isfinite(each).any())
    low, high = known.min(), known[known <= (_MOST_RISE * abs(typical) or np.inf)].max()
    cut, heights = bool((losses > high).any()), np.minimum(losses, high)
    ticker: Ticker = linear_ticks
    if low >= 0 and high > _LOG_RATIO * low:
        heights, ticker = np.log10(np.maximum(heights, _LOG_FLOOR * high)), log_ticks
    low, high = float(np.nanmin(heights)), float(np.nanmax(heights))
    return heights, (low, max(high, low + 1e-3 * (abs(low) or 1))), ticker, cut  # Equal losses still need a span.
