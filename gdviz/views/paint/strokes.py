"""Drawing one path, piece by piece, with a dot for each iterate that can be told apart."""

from dataclasses import dataclass, field, replace

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from gdviz.core import Array
from gdviz.scene.theme import Theme
from gdviz.scene.units import inside
from gdviz.views.paint import marks
from gdviz.views.paint.outline import clip, column_extremes, tamed
from gdviz.views.paint.styling import faded, racer_color
from gdviz.views.paint.trail_inputs import FULL_STEPS, Trail, Viewport

FULL_INK = 24
"""Any path is drawn ever lighter once it is so many times as long as the picture is wide."""
_MIN_ADVANCE_PIXELS, _MAX_PENDING_POINTS = 4, 200
"""Very short lines would show as beads, so new points stay in the tail until they pass one of these."""
_MIN_STEP_PIXELS, _MAX_RESTORED_POINTS = 5, 600
"""Iterates that the outline left out are put back if they lie so far apart, and are too few to delay a frame."""
_THIN_ABOVE, _THIN_BY_COLUMN_ABOVE = 16, 200
"""Counts of points above which thinning saves more time than it takes."""
_MIN_DOT_PIXELS = 6.5
"""The dots of iterates that are closer would touch."""
_CELL, _DRAFT_CELL = 2, 4
"""Pixels. Of successive iterates in one such square, only the first is drawn."""
_TANGLE_OPACITY, _RECENT_STEPS = 0.22, 8
"""A tangle is a haze that shows where the run has been. Over it, so many of the latest steps are drawn in full."""
_REACH = 8
"""Pixels. No halo or dot reaches further from its path."""


@dataclass(eq=False)
class Drawn:
    """How much of a line has been drawn."""

    last: int = 0
    ink: float = 0.0
    """Its length, in widths of the picture."""
    dashed: float = 0.0
    """Its length in pixels, if it is dashed."""
    tangle: int | None = None
    """The step from which it is drawn faintly, as `Trail.tangle` gives."""
    exit: tuple[Array, Array] | None = None
    covers: QRectF = field(default_factory=QRectF)
    dotted: set[tuple[int, int]] = field(default_factory=set)
    spots: list[Array] = field(default_factory=list)

    def copy(self) -> "Drawn":
        return replace(self, dotted=set(self.dotted), spots=list(self.spots))


@dataclass(frozen=True)
class Stroker:
    """It draws paths in one picture.

    Attributes:
        layered: Whether the painter's device holds only paths, and is kept from frame to frame.
    """

    painter: QPainter
    viewport: Viewport
    theme: Theme
    halo: bool
    dots: bool
    layered: bool

    def extend(self, line: Trail, drawn: Drawn, at: float) -> Array:
        """Draw what is new. Returns the rest (3, k): the last point kept, the playhead's step, and the next."""
        step = int(min(at, line.runner.steps))
        index, units, tail = line.between(min(drawn.last, step), step)
        if len(index) < 2:
            return tail
        if self.layered and len(index) < _MAX_PENDING_POINTS:
            side = max(self.viewport.bounds.width(), self.viewport.bounds.height())
            if np.abs(units - units[0]).max() * side < _MIN_ADVANCE_PIXELS:
                return tail
        index, units = _restore_skipped(line, index, units, self.viewport)
        drawn.last = int(index[-1])
        if line.runner.jitters:
            if index[0] <= FULL_STEPS and drawn.tangle is None:
                drawn.tangle = line.tangle(step)
            cut = int(np.searchsorted(index, drawn.tangle or FULL_STEPS))
        else:
            cut = len(index)
        for part in (slice(cut + 1), slice(cut, None)):
            if len(index[part]) > 1:
                self._commit(line, drawn, index[part], units[part])
        return tail

    def tails(self, lines: list[tuple[Trail, Drawn]], units: Array) -> None:
        """The pieces (lines, 3, k) that change at each frame."""
        viewport, theme = self.viewport, self.theme
        points, within = _placed(units.reshape(-1, units.shape[-1]), viewport)
        points, within = points.reshape(-1, 3, 2), within.reshape(-1, 3)
        for place, (line, drawn) in enumerate(lines):
            starts, ends = _segments(drawn, units[place], points[place], within[place], viewport)[:2]
            color = racer_color(theme, line.color)
            if line.dashed:
                marks.dashes(self.painter, starts, ends, color, theme, drawn.dashed)
            else:
                marks.segments(self.painter, starts, ends, marks.pen(color, theme.path_width))

    def recent(self, line: Trail, drawn: Drawn, at: float) -> None:
        """The latest steps of a tangled path."""
        step = int(min(at, line.runner.steps))
        if drawn.tangle is None or step <= drawn.tangle or line.dashed:
            return
        units = tamed(line.units(np.arange(max(step - _RECENT_STEPS, drawn.tangle), step + 1)))
        starts, ends = _segments(Drawn(), units, *_placed(units, self.viewport), self.viewport)[:2]
        if len(starts):
            self._stroke(starts, ends, racer_color(self.theme, line.color), 0.9 * self.theme.path_width)

    def _commit(self, line: Trail, drawn: Drawn, index: Array, units: Array) -> None:
        painter, viewport, theme = self.painter, self.viewport, self.theme
        color = racer_color(theme, line.color)
        points, within = _placed(units, viewport)
        spots = np.empty((len(index), 3))
        spots[:, :2], spots[:, 2] = points, index
        drawn.spots.append(spots if within.all() else spots[within])
        if len(index) > _THIN_ABOVE:  # A slow run puts hundreds of iterates on one pixel.
            kept = _thinned(line, points, within, viewport.draft)
            index, units, points, within = (each.take(kept, axis=0) for each in (index, units, points, within))
        starts, ends, first, last = _segments(drawn, units, points, within, viewport)
        if not len(starts):
            return
        drawn.covers = drawn.covers.united(_bounds(np.concatenate([starts, ends]), _REACH * theme.scale))
        if line.dashed:
            drawn.dashed = marks.dashes(painter, starts, ends, color, theme, drawn.dashed)
            return
        width = theme.path_width
        if drawn.tangle and index[0] >= drawn.tangle:
            marks.segments(painter, starts, ends, marks.pen(faded(color, _TANGLE_OPACITY), 0.5 * width))
            return
        if line.runner.jitters and index[0] >= FULL_STEPS:  # Else it would soon be a solid blot over everything else.
            marks.segments(painter, starts, ends, marks.pen(faded(color, 0.65 if self.halo else 0.85), 0.65 * width))
            return
        if line.rightward:
            full = len(starts)
        else:
            full = _fade_out(painter, drawn, starts, ends, viewport, color, width)
        dotted = self.dots and line.dotted and full == len(starts)
        starts, ends = starts[:full], ends[:full]
        if viewport.hidden:
            if within.all():
                hidden = viewport.hidden(units[: full + 1])
                behind = hidden[:-1] & hidden[1:]
            else:
                hidden = viewport.hidden(units.clip(0, 1))
                behind = viewport.hidden(first[:full]) & viewport.hidden(last[:full])
            if behind.any():
                stroke = marks.pen(faded(color, 0.4), 0.7 * width)
                marks.joined(painter, starts[behind], ends[behind], stroke, not self.layered)
                starts, ends = starts[~behind], ends[~behind]
                if dotted:
                    within = within & ~hidden
        self._stroke(starts, ends, color, width)
        if dotted:
            self._paint_dots(line, drawn, index, points, within)

    def _stroke(self, starts: Array, ends: Array, color: QColor, width: float) -> None:
        painter, theme = self.painter, self.theme
        if self.halo and not self.viewport.draft:
            if self.layered:
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_DestinationOver)
            marks.segments(painter, starts, ends, marks.pen(faded(theme.paper, 0.55), width + 2 * theme.scale))
            if self.layered:
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)
        if self.viewport.draft:
            marks.segments(painter, starts, ends, marks.pen(color, width))
        else:
            marks.joined(painter, starts, ends, marks.pen(color, width), not self.layered)

    def _paint_dots(self, line: Trail, drawn: Drawn, index: Array, points: Array, seen: Array) -> None:
        """A dot for each iterate that is `seen` and clear of the others."""
        theme, moves = self.theme, points[1:] - points[:-1]
        far = (moves[:, 0] if line.rightward else np.hypot(*moves.T)) >= _MIN_DOT_PIXELS * theme.scale
        if not far.any():
            return
        apart = ((index[1:] - index[:-1] == 1) | line.outline.sparse) & far & seen[1:]
        dots = []
        for spot in points[1:][apart].tolist():
            cell = int(spot[0] / _MIN_DOT_PIXELS / theme.scale), int(spot[1] / _MIN_DOT_PIXELS / theme.scale)
            if cell not in drawn.dotted:
                drawn.dotted.add(cell)
                dots.append(spot)
        if dots:
            color = racer_color(theme, line.color)
            marks.markers(self.painter, np.array(dots), line.color, 2.9 * theme.mark_scale, color, None)


def _placed(units: Array, viewport: Viewport) -> tuple[Array, Array]:
    """Their pixels (N, 2), and which of them (N,) are in the picture."""
    if inside(units.ravel()):
        return viewport.pixels(units), np.ones(len(units), bool)
    return viewport.pixels(units.clip(-0.01, 1.01)), inside(units)


def _bounds(points: Array, margin: float) -> QRectF:
    return marks.polygon(points).boundingRect().adjusted(-margin, -margin, margin, margin)


def _thinned(line: Trail, points: Array, within: Array, draft: bool) -> Array:
    """The places of those points that add to the picture."""
    if line.rightward and len(points) > _THIN_BY_COLUMN_ABOVE:
        moved = column_extremes(points)
    else:
        x, y = np.floor(points.T / (_DRAFT_CELL if draft and not line.runner.jitters else _CELL))
        moved = np.ones(len(points), bool)
        moved[1:-1] = (x[1:-1] != x[:-2]) | (y[1:-1] != y[:-2])
    return (moved | ~within).nonzero()[0]


def _restore_skipped(line: Trail, index: Array, units: Array, viewport: Viewport) -> tuple[Array, Array]:
    """Put back the iterates that were left out, where the zoom is such that they could be told apart."""
    if index[-1] - index[0] < len(index) or line.outline.sparse:
        return index, units
    gaps = index[1:] - index[:-1]
    x, y = units.T[:2]
    lengths = np.maximum(np.abs(x[1:] - x[:-1]), np.abs(y[1:] - y[:-1])) * viewport.bounds.height()
    wide = ((gaps > 1) & (lengths > _MIN_STEP_PIXELS * gaps)).nonzero()[0]
    if not len(wide):
        return index, units
    wide = wide[clip(units[wide], units[wide + 1])[2]]
    if not len(wide) or gaps[wide].sum() > _MAX_RESTORED_POINTS:
        return index, units
    index = np.unique(np.concatenate([index, *(np.arange(index[i], index[i + 1]) for i in wide)]))
    return index, tamed(line.units(index))


def _segments(
    drawn: Drawn, units: Array, points: Array, within: Array, viewport: Viewport
) -> tuple[Array, Array, Array, Array]:
    """Starts and ends in pixels, then in unit coordinates. It notes where the path last left the picture."""
    if within.all():
        return points[:-1], points[1:], units[:-1], units[1:]
    first, last, kept = clip(units[:-1], units[1:])
    starts, ends = viewport.pixels(first), viewport.pixels(last)
    lengths = np.hypot(*(ends - starts).T)
    for leaving in np.flatnonzero(~within[1:][kept] & (lengths > 0))[-1:]:
        drawn.exit = ends[leaving], (ends[leaving] - starts[leaving]) / lengths[leaving]
    return starts, ends, first, last


def _fade_out(
    painter: QPainter, drawn: Drawn, starts: Array, ends: Array, viewport: Viewport, color: QColor, width: float
) -> int:
    """Draw the segments that are past `FULL_INK`, half as strongly at each doubling. Returns how many are not."""
    lengths = np.hypot(*(ends - starts).T) / viewport.bounds.width()
    lengths[0] += drawn.ink
    ink = lengths.cumsum()
    drawn.ink, full = float(ink[-1]), int(ink.searchsorted(FULL_INK))
    first, level = full, 1
    while first < len(starts):
        last = int(ink.searchsorted(FULL_INK * 2**level))
        stroke = marks.pen(faded(color, max(0.5**level, 0.02)), 0.5 * width)
        marks.segments(painter, starts[first:last], ends[first:last], stroke)
        if level >= 30:  # No finite path is so long. It ends the loop if a length is not finite.
            break
        first, level = last, level + 1
    return full
