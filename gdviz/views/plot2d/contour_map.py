"""Two parameters, or a slice of more, from above."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdviz.analysis.landscape import Box, Landscape, scaled_box, true_aspect
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.scene.scene import Scene
from gdviz.scene.ticks import height_ticks
from gdviz.scene.units import inside, to_units
from gdviz.views.annotating.coordinates import map_coordinates
from gdviz.views.intents import Intents
from gdviz.views.landscape import landscape_notes, landscape_runners
from gdviz.views.overlays.boundaries import busy_spots, grab_boundary, paint_set
from gdviz.views.overlays.canvas import Canvas
from gdviz.views.overlays.step import paint_step_geometry
from gdviz.views.paint import marks
from gdviz.views.paint.outcome_colors import basin_color, basin_colors
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.paint.terms import paint_ellipse, paint_terms
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d.color_field import SmoothImage, color_bar, color_bar_width
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.items import Curve
from gdviz.views.plot2d.loss_parts.contours import map_colors, paint_contours
from gdviz.views.plot2d.plot import START_GRAB_RADIUS, Drag, PlotView

_MAX_CROSSES = 60
"""More minima than this would hide the basins that they mark."""
_SHARES_WIDTH = 62
"""Pixels, for the key to the basins."""


class MapView(PlotView[Scene]):
    runners_drawn = staticmethod(landscape_runners)

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents)
        self._height_field, self._basins = self.add(SmoothImage()), self.add(SmoothImage())
        self._basins.smooth = False
        self._labels: list[QRectF] = []
        self._unwidened: Box | None = None
        self._contours = self.add(Curve(antialias=True))

    def show_scene(self, scene: Scene) -> None:
        self._unwidened = scene.box if scene.landscape else None
        super().show_scene(scene.on_map)

    def arrange(self, scene: Scene) -> Frame | None:
        landscape, theme, basins = scene.landscape, scene.theme, scene.basins
        if landscape is None or len(landscape.box) != 4:
            return None
        if self.changed("heights", landscape, theme):
            self._height_field.place(theme.colors(landscape.level), *landscape.grid)
            stroke = pg.mkPen(faded(theme.ink, 0.24 if theme.dark else 0.3), width=1)
            self._side = color_bar_width(self._height_name, height_ticks(landscape.heights, 10), theme)
            self._height_field.setVisible(theme.filled)
            self._contours.setVisible(theme.filled or basins is not None)
            self._contours.setData(*landscape.contours.T, pen=stroke, connect="finite")
        if self.changed("basins", basins, theme):
            self._basins.setVisible(basins is not None)
            if basins:
                self._basins.place(basin_colors(basins, theme), basins.xs, basins.ys)
        if self.changed(
            "still", landscape, basins, scene.survey, scene.race.start.tobytes(), scene.view.field, scene.view.minima
        ):
            self.invalidate_still()
        if self.changed("lines", landscape.plane, scene.box, scene.runners):
            self.lines = self.path_lines(scene.box)
        box, notes = scene.box, landscape_notes(scene)
        square = true_aspect(box) is not None
        if not square:
            notes.append(_("the axes have different scales"))
        if scene.view.field:
            notes.append(_("small arrows: −∇J, lengths not to scale"))
        title = _("Basins") if basins else _("Map")
        x_name, y_name = scene.axis_names
        self.annotations.follow(scene, map_coordinates(scene, box))
        side = max(self._side, _SHARES_WIDTH) if basins else self._side
        return Frame(title, tuple(notes), x_name, y_name, box, grid=False, square=square, side=side)

    @property
    def _height_name(self) -> str:
        return self.captions.height_name(_("loss"))

    @property
    def _landscape(self) -> Landscape:
        assert self.shown.landscape is not None
        return self.shown.landscape

    def paint_still(self, painter: QPainter) -> None:
        scene, theme, landscape = self.shown, self.shown.theme, self._landscape
        if scene.view.minima:
            minima = scene.survey.minima
        else:
            minima = scene.survey.minima[:0]
        basins = scene.basins
        if basins:
            self._paint_shares(painter)
            minima = basins.minima[:_MAX_CROSSES]
        else:
            ticks = height_ticks(landscape.heights, self.area.height() / 36 / theme.scale)
            color_bar(painter, self.area, self._height_name, ticks, map_colors(theme), theme)
            if not theme.filled:
                xs, ys = landscape.grid
                paint_contours(painter, xs, ys, landscape.level, scene.box, self.area, theme)
        if scene.view.field:
            self._paint_field(painter)
        self._labels = []
        if landscape.feasibility:
            canvas = self._canvas(painter, busy_spots(scene, self.pixels))
            paint_set(canvas, landscape.feasibility, self.pixels)
            self._labels = canvas.written
        spots = landscape.plane.project(minima)
        marks.crosses(painter, self.pixels(spots[inside(to_units(spots, scene.box))]), theme)

    def _canvas(self, painter: QPainter, taken: list[QRectF]) -> Canvas:
        return Canvas(painter, self.shown, self.area, lambda points, _losses: self.pixels(points), taken)

    def _paint_shares(self, painter: QPainter) -> None:
        basins, theme = self.shown.basins, self.shown.theme
        assert basins is not None
        order, line = np.argsort(-np.asarray(basins.shares)), 19 * theme.scale
        entries = [(basin_color(int(basins.colors[i]), theme), basins.shares[i]) for i in order]
        entries = [*entries[: int(self.area.height() / line) - 1], (QColor(theme.line), basins.unfinished)]
        painter.setFont(themed_font(theme, 11))
        for row, (color, share) in enumerate(entry for entry in entries if entry[1] > 0):
            x = self.area.right() + 7
            y = self.area.top() + row * line
            side = 12 * theme.scale
            painter.fillRect(QRectF(x, y, side, side), color)
            marks.text(
                painter, (x + side + 4, y + side / 2), f"{share:.0%}" if share > 0.005 else "<1%", theme.muted, (0, 0.5)
            )

    def _paint_field(self, painter: QPainter) -> None:
        """Arrows downhill. Their length grows with the rank of the slope, since slopes span many powers of ten."""
        spots, g = self._landscape.field
        good = np.isfinite(g).all(axis=0) & (g != 0).any(axis=0) & inside(to_units(spots.T, self.shown.box), -0.02)
        spots = spots.T[good]
        g = g.T[good]
        box = self.shown.box
        downhill = -g / np.abs(g).max(axis=1, keepdims=True, initial=0)
        heading = downhill / np.diff(box)[::2] * (self.area.width(), -self.area.height())
        heading /= np.hypot(*heading.T)[:, None]
        rank = np.hypot(*g.T).argsort().argsort() / max(len(g), 1)
        half = heading * (0.2 + 0.22 * rank[:, None]) * min(self.area.width(), self.area.height()) / 16
        tips, barb = self.pixels(spots) + half, 3.5 * self.shown.theme.scale * heading
        across = barb[:, ::-1] * (0.6, -0.6)
        tails = np.concatenate([tips - 2 * half, tips - barb + across, tips - barb - across])
        marks.segments(painter, tails, np.tile(tips, (3, 1)), marks.pen(faded(self.shown.theme.ink, 0.6), 1.1))

    def _start(self) -> Array:
        return self.pixels(self._landscape.plane.project(self.shown.race.start))

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        scene, chosen = self.shown, self.shown.chosen
        self.paint_trails(painter, viewport)
        if self.area.contains(*self._start()):
            marks.start_handle(painter, self._start(), scene.theme, scene.start_is_free)
        here = self._landscape.plane.project(chosen.trace.held(chosen.step(scene.at))[1])
        if inside(to_units(here, scene.box)):
            painter.save()
            painter.setClipRect(self.area, Qt.ClipOperation.IntersectClip)
            paint_ellipse(painter, scene, lambda offsets: self.pixels(here + offsets), self.area)
            painter.restore()
            key = paint_step_geometry(self._canvas(painter, list(self._labels)))
            room = QRectF(self.room)
            room.setRight(self.area.right())  # Beyond it is the colour bar.
            paint_terms(painter, scene, lambda offsets: self.pixels(here + offsets), self.area, key, room)
        self.trails.paint_heads(painter, viewport, scene.at, scene.theme, chosen)

    def grab_at(self, at: QPointF) -> Drag | None:
        near = np.hypot(*(self._start() - (at.x(), at.y()))) < START_GRAB_RADIUS * self.shown.theme.scale
        if near and self.shown.start_is_free:
            return lambda to, dragging: self.intents.start_moved.emit(self.point_at(to), dragging)
        if self._landscape.feasibility:
            return grab_boundary(self.shown, self._landscape.feasibility, self.pixels, self.point_at, at, self.intents)
        return None

    def click(self, at: QPointF) -> None:
        if not self.jump(at):
            self.pick(self.point_at(at))

    def reframe(self, box: Box, dragging: bool) -> None:
        """The range keeps its own shape, whatever room the map has filled."""
        if self._unwidened:
            shares = np.diff(self._unwidened)[::2] / np.diff(self.shown.box)[::2]
            self.intents.range_moved.emit(scaled_box(box, shares), dragging)
