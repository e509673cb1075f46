"""One parameter: the loss as a curve, with the trails and the tangent."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from gdviz.analysis.feasible import Feasibility
from gdviz.analysis.landscape import Box, Heights
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.scene.scene import Scene
from gdviz.scene.ticks import Ticks, height_ticks, label
from gdviz.scene.units import from_units, inside, to_units
from gdviz.views.annotating.coordinates import curve_coordinates
from gdviz.views.intents import Intents
from gdviz.views.landscape import landscape_notes, landscape_runners
from gdviz.views.overlays.boundaries import busy_spots, grab_boundary, paint_set, upright
from gdviz.views.overlays.canvas import Canvas
from gdviz.views.overlays.models import paint_models
from gdviz.views.overlays.step import paint_step_geometry
from gdviz.views.paint import marks
from gdviz.views.paint.outcome_colors import basin_colors
from gdviz.views.paint.outline import clip
from gdviz.views.paint.styling import faded, role_color
from gdviz.views.paint.terms import paint_terms
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.paint.trails import Trails
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.items import Curve
from gdviz.views.plot2d.plot import START_GRAB_RADIUS, Drag, PlotView

_SPAN = (-0.1, 1.06)
"""The heights that the picture covers: a little more than the curve's own 0 to 1."""
_MAX_GRADIENT_COST = 1e5
"""A costlier gradient would delay the frame if it were computed while painting."""


class CurveView(PlotView[Scene]):
    runners_drawn = staticmethod(landscape_runners)

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents, Trails(radius=7))
        self._basins = self.add(pg.ImageItem())
        self._curve = self.add(Curve(antialias=True, connect="finite"))
        self._feasibility: Feasibility | None = None
        self._labels: list[QRectF] = []

    def arrange(self, scene: Scene) -> Frame | None:
        landscape, theme = scene.landscape, scene.theme
        if landscape is None or len(landscape.box) != 2:
            return None
        if self.changed("curve", landscape, theme):
            stroke = pg.mkPen(theme.ink, width=1.1 * theme.path_width)
            self._curve.shade = faded(theme.accent, 0.09)
            level = landscape.level.clip(-2, 3)
            self._curve.setData(landscape.grid[0], level, pen=stroke, fillLevel=-3, connect="finite")
            self._ticker = partial(_ticks, landscape.heights)
            self._feasibility = landscape.feasibility and upright(landscape.feasibility, *_SPAN)
            self.invalidate_still()
        if self.changed("basins", scene.basins, theme):
            self._basins.setVisible(scene.basins is not None)
            self.invalidate_still()
            basins = scene.basins
            if basins:
                half = (basins.xs[1] - basins.xs[0]) / 2
                place = basins.xs[0] - half, _SPAN[0], np.ptp(basins.xs) + 2 * half, 0.06
                strip = basin_colors(basins, theme).repeat(2, axis=1)  # pyqtgraph draws nothing of a single row.
                self._basins.setImage(strip, levels=None, autoLevels=False, rect=place)
        if self.changed("lines", landscape, scene.box, scene.runners):
            self.lines = self.path_lines(scene.box, lambda loss: to_units(landscape.heights(loss), _SPAN))
        self.annotations.follow(scene, curve_coordinates(scene, (*scene.box, *_SPAN)))
        notes = tuple(landscape_notes(scene))
        return Frame(_("Curve"), notes, scene.axis_names[0], _("loss"), (*scene.box, *_SPAN), y_ticks=self._ticker)

    def _spot(self, x: Array | float, loss: Array | float) -> Array:
        assert self.shown.landscape is not None
        return self.pixels(np.stack(np.broadcast_arrays(x, self.shown.landscape.heights(np.asarray(loss))), axis=-1))

    def _start(self) -> Array:
        trace = self.shown.runners[0].trace
        return self._spot(trace.path[0, 0], trace.losses[0])

    def _canvas(self, painter: QPainter, taken: list[QRectF]) -> Canvas:
        return Canvas(painter, self.shown, self.area, lambda points, losses: self._spot(points[:, 0], losses), taken)

    def paint_still(self, painter: QPainter) -> None:
        landscape, self._labels = self.shown.landscape, []
        if landscape and self._feasibility:
            busy = busy_spots(
                self.shown, lambda xs: self._spot(xs[:, 0], np.interp(xs[:, 0], landscape.grid[0], landscape.loss))
            )
            canvas = self._canvas(painter, busy)
            paint_set(canvas, self._feasibility, self.pixels)
            self._labels = canvas.written

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        scene, theme = self.shown, self.shown.theme
        if scene.view.minima and scene.survey.least is not None:
            spots = self._spot(scene.survey.minima[:, 0], scene.survey.least)
            marks.crosses(painter, spots[inside(to_units(scene.survey.minima, scene.box))], theme)
        self.paint_trails(painter, viewport)
        if self.area.contains(*self._start()):
            marks.start_handle(painter, self._start(), theme, scene.start_is_free)
        if not scene.chosen.hidden:
            self._paint_step(painter)
        self.trails.paint_heads(painter, viewport, scene.at, theme, scene.chosen)

    def _paint_step(self, painter: QPainter) -> None:
        scene = self.shown
        trace, step = scene.chosen.trace, scene.chosen.step(scene.at)
        x, loss = trace.path[step, 0], trace.losses[step]
        here = self._spot(x, loss)
        if not self.area.contains(*here):
            return
        canvas = self._canvas(painter, list(self._labels))
        key = paint_models(canvas)
        balanced = scene.shows_geometry and scene.balance and scene.chosen.status(scene.at) is not None
        if not key and not balanced and (scene.handles or scene.chosen.status(scene.at) is None):
            self._paint_tangent(canvas, step, here)
        key += paint_step_geometry(canvas)
        paint_terms(painter, scene, lambda offsets: self._spot(x + offsets[:, 0], loss), self.area, key)

    def _paint_tangent(self, canvas: Canvas, step: int, here: Array) -> None:
        painter, scene, theme, trace = canvas.painter, self.shown, self.shown.theme, self.shown.chosen.trace
        assert scene.landscape is not None
        f, x, loss, nudge = scene.race.f, trace.path[step, 0], trace.losses[step], 1e-6 * np.ptp(scene.box)
        # The trace holds only the slope's magnitude. Its sign comes from the gradient, or else from the drawn curve.
        if f.cost < _MAX_GRADIENT_COST:
            rise = f.gradient(trace.path[step])[0]
            if f.l1 is not None:
                rise += f.l1[0] * np.sign(x)
        else:
            rise = np.diff(np.interp([x - nudge, x + nudge], scene.landscape.grid[0], scene.landscape.loss))[0]
            rise /= 2 * nudge
        slope = rise if f.composite else np.copysign(trace.slopes[step], rise)
        along = self._spot(x + nudge, loss + nudge * slope) - here
        along *= 0.2 * self.area.width() / np.hypot(*along)
        ends = to_units(np.array([here - along, here + along]), self._pixel_box())
        first, last = (from_units(end, self._pixel_box()) for end in clip(ends[:1], ends[1:])[:2])
        color = role_color(theme, "gradient")
        marks.segments(painter, first, last, marks.pen(color, 1.6 * theme.scale, dashed=True))
        words = _("slope {value}").format(value=label(slope, 3))
        below = here + np.array([-along[1], along[0]]) / np.hypot(*along) * (60, 26) * theme.scale
        canvas.taken.append(marks.around(here, 10 * theme.scale))
        marks.tag(painter, below, words, color, theme, self.area, canvas.taken)

    def _pixel_box(self) -> Box:
        return self.area.left(), self.area.right(), self.area.top(), self.area.bottom()

    def grab_at(self, at: QPointF) -> Drag | None:
        near = np.hypot(*(self._start() - (at.x(), at.y()))) < START_GRAB_RADIUS * self.shown.theme.scale
        if near and self.shown.start_is_free:
            return lambda to, dragging: self.intents.start_moved.emit(self.point_at(to)[:1], dragging)
        if self._feasibility:
            return grab_boundary(self.shown, self._feasibility, self.pixels, self.point_at, at, self.intents)
        return None

    def click(self, at: QPointF) -> None:
        if not self.jump(at):
            self.pick(self.point_at(at)[:1])

    def reframe(self, box: Box, dragging: bool) -> None:
        self.intents.range_moved.emit(box[:2], dragging)


def _ticks(heights: Heights, _low: float, _high: float, most: float) -> Ticks:
    return height_ticks(heights, most)
