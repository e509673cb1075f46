"""Paths up to the playhead, with a ball at the head of each.

Wide smooth lines are slow to draw, so what has been drawn is kept in a layer and each frame adds only what is new.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter

from gdviz.core import Array
from gdviz.scene.base import BaseRunner
from gdviz.scene.theme import Theme
from gdviz.scene.units import inside
from gdviz.views.paint import marks
from gdviz.views.paint.outline import EXACT
from gdviz.views.paint.strokes import Drawn, Stroker
from gdviz.views.paint.styling import racer_color
from gdviz.views.paint.trail_inputs import Trail, Viewport

_MIN_TAIL = 2e-3
"""In unit coordinates. A shorter tail is hidden by the ball."""
_SAME_HEADING = 0.7
"""The cosine above which a path's head still lies the way that it left the picture: about 45 degrees."""
_CHECKPOINTS = [EXACT * 8**power for power in range(5)]
"""The steps at which a copy of the layer is kept, for long jumps to start from."""
_MOST_SHELVED = 2
"""Layers of a plot against steps, under other axes. With the present one, they cover a factor of ten in steps."""


@dataclass(eq=False)
class _Layer:
    """A transparent image, and how much of each line is in it."""

    image: QImage
    drawn: dict[Trail, Drawn]
    checkpoints: dict[int, "_Layer"] = field(default_factory=dict)

    @property
    def reached(self) -> int:
        return max((each.last for each in self.drawn.values()), default=0)

    @property
    def is_long_plot(self) -> bool:
        return self.reached > EXACT and all(line.rightward for line in self.drawn)

    @property
    def covered(self) -> QRectF:
        """Whole pixels, outside which the image is clear."""
        covered = QRectF()
        for each in self.drawn.values():
            covered = covered.united(each.covers)
        return QRectF(covered.toAlignedRect())

    def copy(self) -> "_Layer":
        return _Layer(self.image.copy(), {line: each.copy() for line, each in self.drawn.items()})

    def clear(self, lines: Sequence[Trail], size: QSize, ratio: float) -> None:
        if (self.image.size(), self.image.devicePixelRatio()) != (size, ratio):
            self.image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
            self.image.setDevicePixelRatio(ratio)
            self.image.fill(Qt.GlobalColor.transparent)
        elif not self.covered.isEmpty():
            with QPainter(self.image) as painter:
                painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Source)
                painter.fillRect(self.covered, Qt.GlobalColor.transparent)
        self.drawn = {line: Drawn() for line in lines}

    def paint(self, painter: QPainter, right: float) -> None:
        """As far as the pixel `right`."""
        covered = self.covered
        covered.setRight(min(covered.right(), right))
        if not covered.isEmpty():
            painter.save()
            painter.setClipRect(covered.toAlignedRect(), Qt.ClipOperation.IntersectClip)
            painter.drawImage(0, 0, self.image)
            painter.restore()


class Trails:
    def __init__(self, halo: bool = True, heads: bool = True, radius: float = 6.0) -> None:
        self._halo, self._heads, self._radius = halo, heads, radius
        self._layer = _Layer(QImage(), {})
        self._key: Hashable = None
        self._shelved: dict[Hashable, _Layer] = {}
        self._at: float | None = None
        self._lengths: list[int] = []
        self._tails = np.zeros((0, 3, 2))
        """For each line, the unit points that are not in the layer. The last is its head."""
        self._right = np.inf
        """The pixel at which the layer is cut off."""

    def emptied(self) -> "Trails":
        return Trails(self._halo, self._heads, self._radius)

    @np.errstate(all="ignore")
    def advance(self, lines: Sequence[Trail], viewport: Viewport, at: float, theme: Theme, ratio: float) -> None:
        """Bring the layer to the playhead. `paint` does so if this has not."""
        key = viewport.key, tuple(lines), theme, ratio
        lengths = [line.runner.steps for line in lines]
        if (key, at, lengths) == (self._key, self._at, self._lengths):
            return
        size = QSize(int((viewport.bounds.right() + 8) * ratio), int((viewport.bounds.bottom() + 8) * ratio))
        is_new = key != self._key and not self._swap(key, lines)
        self._key, self._at, self._lengths, self._right = key, at, lengths, np.inf
        if is_new:
            self._layer.checkpoints = {}
            self._layer.clear(lines, size, ratio)
        elif self._layer.reached > at:
            self._right = self._cut(viewport, at)
            if self._right == np.inf:
                self._layer.clear(lines, size, ratio)
        if not is_new and not self._layer.is_long_plot:
            self._resume(viewport, at, theme)
        self._extend_layer(viewport, at, theme)

    @np.errstate(all="ignore")
    def paint(
        self, painter: QPainter, lines: Sequence[Trail], viewport: Viewport, at: float, theme: Theme, cached: bool
    ) -> None:
        """Unless `cached`, it keeps no layer and draws everything as shapes, for vector files and still pictures."""
        stroker = Stroker(painter, viewport, theme, self._halo, self._heads, False)
        if cached:
            self.advance(lines, viewport, at, theme, painter.device().devicePixelRatioF())
            self._layer.paint(painter, self._right)
        else:
            self._key, self._at, self._layer = None, at, _Layer(QImage(), {line: Drawn() for line in lines})
            self._extend(stroker, at)
        for line, drawn in self._layer.drawn.items():
            stroker.recent(line, drawn, at)
        shows = np.abs(self._tails[:, 0] - self._tails[:, 2]).max(axis=1) > _MIN_TAIL
        if shows.any():
            stroker.tails(list(compress(self._layer.drawn.items(), shows)), self._tails[shows])

    def paint_heads(
        self, painter: QPainter, viewport: Viewport, at: float, theme: Theme, chosen: BaseRunner | None = None
    ) -> None:
        """After `paint`, and after anything that belongs between trails and balls."""
        if not (self._heads and len(self._tails)):
            return
        taken: list[QRectF] = []
        captions = []
        heads = self._tails[:, 2]
        placed = zip(self._layer.drawn, heads, viewport.pixels(heads), inside(heads).tolist(), strict=True)
        for line, head, spot, is_inside in sorted(placed, key=lambda each: each[0].runner is chosen):
            color = racer_color(theme, line.color)
            if is_inside:
                radius = self._radius * theme.scale * (1.15 if line.runner is chosen else 1)
                if line.dashed:
                    marks.hollow_markers(painter, spot[None], line.color, 0.8 * radius, color, theme)
                else:
                    marks.ball(painter, spot, line.color, radius, color, theme, len(head) == 3)
            elif self._layer.drawn[line].exit:
                point, heading = self._exit_arrow(line, head, viewport)
                marks.arrow(painter, point - 26 * theme.scale * heading, point, color, theme, 3.6)
                taken.append(marks.around(point - 11 * theme.scale * heading, 11 * theme.scale))
                captions.append((point - 42 * theme.scale * heading, line.caption(line.runner.step(at)), color))
        for caption in captions:
            marks.tag(painter, *caption, theme, viewport.bounds, taken)

    def _exit_arrow(self, line: Trail, head: Array, viewport: Viewport) -> tuple[Array, Array]:
        """Where a path left the picture, and which way. If it has since gone elsewhere, the way to its head."""
        leaving = self._layer.drawn[line].exit
        assert leaving is not None
        offset = head - 0.5
        middle, edge = viewport.pixels(0.5 + offset / np.abs(offset).max() * np.array([[0.0], [0.5]]))
        heading = (edge - middle) / max(float(np.hypot(*(edge - middle))), 1e-9)
        if line.rightward or leaving[1] @ heading > _SAME_HEADING:
            return leaving
        return (edge, heading)

    def nearest(self, x: float, y: float, reach: float = 9) -> tuple[BaseRunner, int] | None:
        """The drawn iterate under the pointer."""
        found = None
        for line, drawn in self._layer.drawn.items():
            if drawn.spots:
                drawn.spots[:] = [np.concatenate(drawn.spots)]
                spots = drawn.spots[0][drawn.spots[0][:, 2] <= self._at]
                distance = np.hypot(spots[:, 0] - x, spots[:, 1] - y)
                if len(distance) and distance.min() < reach:
                    reach, found = distance.min(), (line.runner, int(spots[distance.argmin(), 2]))
        return found

    def _swap(self, key: Hashable, lines: Sequence[Trail]) -> bool:
        """Shelve a long plot whose axes change, and take up the layer of `key`. Returns whether there was one."""
        found = self._shelved.pop(key, None)
        if [line.runner for line in lines] != [line.runner for line in self._layer.drawn]:
            self._shelved = {}
        elif self._layer.is_long_plot:
            self._layer.checkpoints = {}
            self._shelved = dict([*self._shelved.items(), (self._key, self._layer)][-_MOST_SHELVED:])
            self._layer = _Layer(QImage(), {})
        self._layer = found or self._layer
        return found is not None

    def _cut(self, viewport: Viewport, at: float) -> float:
        """Where to cut off a long plot to take it back to the playhead. Infinite if no one cut does for all lines."""
        if not self._layer.is_long_plot:
            return np.inf
        lines, steps = list(self._layer.drawn), [line.runner.step(at) for line in self._layer.drawn]
        heads = np.array([line.between(step, step)[2][1] for line, step in zip(lines, steps, strict=True)])
        beyond = heads[[self._layer.drawn[line].last > at for line in lines]]
        if not inside(beyond).all() or beyond[:, 0].min() < heads[:, 0].max():
            return np.inf
        return float(viewport.pixels(beyond)[0, 0])

    def _resume(self, viewport: Viewport, at: float, theme: Theme) -> None:
        """Start a long jump from a checkpoint."""
        checkpoints, reached = self._layer.checkpoints, self._layer.reached
        stops = [stop for stop in _CHECKPOINTS if reached < stop // 2 and stop <= at]
        ready = [stop for stop in stops if stop in checkpoints]
        if ready:
            self._layer = checkpoints[ready[-1]].copy()
            self._layer.checkpoints = checkpoints
        for stop in stops:
            if not ready or stop > ready[-1]:
                self._extend_layer(viewport, stop, theme)
                checkpoints[stop] = self._layer.copy()

    def _extend_layer(self, viewport: Viewport, at: float, theme: Theme) -> None:
        with QPainter(self._layer.image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._extend(Stroker(painter, viewport, theme, self._halo, self._heads, True), at)

    def _extend(self, stroker: Stroker, at: float) -> None:
        tails = [stroker.extend(line, drawn, at) for line, drawn in self._layer.drawn.items()]
        self._tails = np.array(tails) if tails else np.zeros((0, 3, 2))
        self._tails[:, 2] = self._tails[:, 1] + (self._tails[:, 2] - self._tails[:, 1]) * math.modf(at)[0]
