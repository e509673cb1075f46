"""The data with the moving fit: a curve and its residuals, regions of classes, or predicted against actual."""

import math

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from gdviz.analysis.landscape import Box, contour_lines
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.problems.fits.fit import Fit
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.ticks import Ticks, linear_ticks
from gdviz.scene.units import inside, padded, to_units
from gdviz.views.annotating.coordinates import Coordinates, blank_on
from gdviz.views.fit_data import DrawnRows, affordable_rows, fit_notes, ghosts, held_position, paint_absent, paint_batch
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.outline import clip, tamed
from gdviz.views.paint.styling import faded, racer_color
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d import classes
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.plot import Drag, PlotView

_MAX_STILL_POINTS, _MAX_MOVING_POINTS = 1500, 400
"""Larger tables are sampled. Points that move with the fit are painted at every frame, so fewer are drawn."""
_MAX_LARGE_POINTS = 300
"""More points than this are drawn small, so that they do not merge."""
_MAX_RESIDUALS = 250
"""More residual lines than this would merge into a band."""
_POINT_GRAB_RADIUS = 8
"""Pixels around a data point in which a press takes hold of it: twice its drawn radius."""
_BOUNDARY_BUDGET = 1.2e6
"""The cost of the predictions that one frame can afford for a decision boundary."""
_LANES = 0.3
"""The height, below probability 0, of the lanes in which each class's rows lie."""
_OF_ONE_RACER = "against", "probabilities", "regions", "principal"


def _kind_of(f: Fit) -> str:
    """What is drawn, by the number of features and of classes."""
    width = len(f.data.features)
    if _has_many_classes(f):
        return {1: "probabilities", 2: "regions"}.get(width, "principal")
    if width == 1:
        return "curve"
    if width == 2 and f.classifies:
        return "boundary"
    return "against"


def _has_many_classes(f: Fit) -> bool:
    return len(f.data.classes or ()) > 2


def _probability_ticks(_low: float, _high: float, most: float) -> Ticks:
    return linear_ticks(0, 1, most / (1 + _LANES))


class FitPlot(PlotView[Scene]):
    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents)
        self._held = False

    @staticmethod
    def runners_drawn(scene: Scene) -> tuple[Runner, ...]:
        f = scene.race.fit
        if f and _kind_of(f) in _OF_ONE_RACER:
            return (scene.chosen,)
        return scene.visible

    def arrange(self, scene: Scene) -> Frame | None:
        f = scene.race.fit
        if f is None or not f.data.features:
            return None
        if self.changed("data", f, scene.race.given_start):
            self._set_data(f, scene)
            self.invalidate_still()
        features, target, kind = f.data.feature_titles, f.data.target_title, self._kind
        notes = fit_notes(self._data, self._held_out, scene, draws_function=kind == "curve")
        if kind in _OF_ONE_RACER:
            notes.insert(0, scene.chosen.label)
        names = [features[0], target]
        if kind in ("boundary", "regions"):
            names = list(features)
        elif kind == "probabilities":
            names[1] = _("predicted probability")
        elif kind == "principal":
            names = self._principal[1]
            notes.insert(1, _("×: wrongly classified"))
            notes.append(_("features standardised"))
        elif kind == "against" and f.classifies:
            names[0] = _("predicted probability")
            notes.append(_("each class is spread out vertically"))
        elif kind == "against":
            names[0] = _("predicted")
            notes.append(_("dashed: a perfect fit"))
        side = 0.0
        if _has_many_classes(f):
            side = classes.key_width(f.data.classes or (), scene.theme)
        elif f.classifies:
            zero, one = f.data.classes or ("0", "1")
            notes.append(f"● {zero}  ■ {one}")
        y_ticks = _probability_ticks if kind == "probabilities" else linear_ticks
        grid = kind not in ("boundary", "regions")
        self.annotations.follow(scene, Coordinates(blank_on("fit"), self._box, (names[0], names[1])))
        return Frame(_("Fit"), tuple(notes), names[0], names[1], self._box, y_ticks=y_ticks, grid=grid, side=side)

    def _set_data(self, f: Fit, scene: Scene) -> None:
        """Choose the rows to draw, the axes' box, and the grid on which the fit is evaluated."""
        self._kind = kind = _kind_of(f)
        self.beneath.setVisible(kind == "regions")  # Regions would tint the rows.
        most = {"against": _MAX_MOVING_POINTS, "principal": affordable_rows(f, 1000)}.get(kind, _MAX_STILL_POINTS)
        self._data = data = DrawnRows(f, most)
        self._held_out = data.held_out(most // 2)
        self._parts = [part for part in (data, self._held_out) if part]
        if kind == "principal":
            self._principal = classes.principal_axes(data.x)
        self._points = np.concatenate([self._places(part.f, part.rows, scene.race.start) for part in self._parts])
        self._y = np.concatenate([part.y for part in self._parts])
        self._hollow = np.arange(len(self._y)) >= len(data.y)
        if kind == "against" and f.classifies:
            self._box: Box = (-0.05, 1.05, -0.5, 1.5)
        elif kind == "against":
            span = padded(np.append(self._y, np.nan_to_num(self._points[:, 0]).clip(*padded(data.y, 1.0))))
            self._box = (*span, *span)
        elif not self._held or kind == "principal":  # The axes must not move under a point that is being dragged.
            self._box = (*padded(self._points[:, 0]), *padded(self._points[:, 1]))
        if kind == "probabilities":
            self._box = (*self._box[:2], -_LANES - 0.04, 1.05)
        side = 160
        if kind in ("boundary", "regions"):
            side = int(np.clip(np.sqrt(_BOUNDARY_BUDGET / f.model.cost), 20, 64))
        self._grid = np.linspace(self._box[0], self._box[1], side), np.linspace(self._box[2], self._box[3], side)

    def _places(self, f: Fit, rows: Array, theta: Array) -> Array:
        """Where some of `f`'s rows are drawn, (N, 2). A class is spread over a band, each row in its own place."""
        x, y = f.data.x[rows], f.y[rows]
        spread = np.linspace(-0.25, 0.25, 23)[rows % 23]
        if self._kind in ("boundary", "regions"):
            return np.asarray(x)
        if self._kind == "principal":
            return self._principal[0](x)
        if self._kind == "probabilities":
            return np.column_stack([x[:, 0], -0.02 - _LANES * (y + 0.5 + spread) / len(f.data.classes or ())])
        if self._kind == "against":
            return np.column_stack([self._data.predict(theta, x), y + spread * f.classifies])
        return np.column_stack([x[:, 0], y])

    @property
    def _radius(self) -> float:
        return (4.0 if len(self._y) <= _MAX_LARGE_POINTS else 2.4) * self.shown.theme.mark_scale

    def _scatter(self, painter: QPainter, points: Array, y: Array, hollow: Array | bool = False) -> None:
        theme, classifies = self.shown.theme, self._data.f.classifies
        edge = None
        if len(self._y) <= _MAX_LARGE_POINTS or self._kind in ("boundary", "regions"):
            edge = marks.pen(faded(theme.ink, 0.7) if classifies else theme.paper, 0.8)
        seen, spots = inside(to_units(points, self._box)), self.pixels(points)
        groups = [(seen, 0, faded(theme.muted, 0.9 if edge else 0.5), QColor(theme.ink))]
        if classifies:
            colors = {code: classes.class_color(theme, code) for code in np.unique(y).astype(int).tolist()}
            groups = [(seen & (y == code), classes.class_shape(code), color, color) for code, color in colors.items()]
        for rows, shape, fill, _outline in groups:
            marks.markers(painter, spots[rows & np.logical_not(hollow)], shape, self._radius, fill, edge)
        for rows, shape, _fill, outline in groups:
            marks.hollow_markers(painter, spots[rows & hollow], shape, self._radius, outline, theme)

    def paint_still(self, painter: QPainter) -> None:
        f, theme = self._data.f, self.shown.theme
        if _has_many_classes(f):
            classes.paint_key(painter, f.data.classes or (), self.area, theme)
        if self._kind != "against":
            self._scatter(painter, self._points, self._y, self._hollow)
        elif not f.classifies:
            ends = self.unit_pixels(np.array([[0.0, 0], [1, 1]]))
            marks.segments(painter, ends[:1], ends[1:], marks.pen(theme.muted, 1.2, dashed=True))

    def _stroke(
        self, painter: QPainter, starts: Array, ends: Array, color: QColor, width: float, dashed: bool = False
    ) -> bool:
        """Returns whether any of it is in the picture."""
        good = ~(np.isnan(starts).any(axis=1) | np.isnan(ends).any(axis=1))
        if not good.any():
            return False
        first, last, _kept = clip(*(tamed(to_units(points[good], self._box)) for points in (starts, ends)))
        keep = slice(None, None, 2 if dashed else 1)
        stroke = marks.pen(color, width * self.shown.theme.weight * self.shown.theme.scale)
        marks.segments(painter, self.unit_pixels(first[keep]), self.unit_pixels(last[keep]), stroke)
        return len(first) > 0

    def _curve(self, theta: Array) -> tuple[Array, Array]:
        xs = self._grid[0]
        points = np.column_stack([xs, self._data.predict(theta, xs[:, None])])
        return points[:-1], points[1:]

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        scene, data, theme = self.shown, self._data, self.shown.theme
        chosen, absent = scene.chosen, []
        theta, color = held_position(chosen, scene.at), racer_color(theme, chosen.color)
        runners = [runner for runner in scene.visible if runner is not chosen]
        if not chosen.hidden:
            runners.append(chosen)  # Last, so that it is on top.
        if self._kind == "against":
            fitted = np.concatenate([self._places(part.f, part.rows, theta) for part in self._parts])
            self._scatter(painter, fitted, self._y, self._hollow)
            if not inside(to_units(fitted, self._box)).any():
                absent = [chosen]
        elif self._kind == "boundary":
            absent = self._paint_boundaries(painter, runners)
        elif self._kind == "curve":
            absent = self._paint_curves(painter, runners)
        elif self._kind == "regions":
            logits = self._shade(painter, theta)
            points = classes.borders(*self._grid, logits)
            self._stroke(painter, points[:-1], points[1:], QColor(theme.muted), 1.3)
        elif self._kind == "probabilities":
            for code, heights in enumerate(data.f.probabilities(theta, self._grid[0][:, None])):
                points = np.column_stack([self._grid[0], heights])
                self._stroke(painter, points[:-1], points[1:], classes.class_color(theme, code), 2.4)
        rows = data.batch(scene)
        marked = self._places(data.f, rows, theta)
        paint_batch(painter, self.pixels(marked[inside(to_units(marked, self._box))]), self._radius, color, theme)
        self._scatter(painter, marked, data.f.y[rows])
        if self._kind == "principal":
            wrong = np.concatenate([data.f.classify(theta, part.x) for part in self._parts]) != self._y
            classes.paint_wrong(painter, self.pixels(self._points[wrong]), self._radius + 1.2, theme)
        paint_absent(painter, absent, scene, self.area, boundaries=self._kind == "boundary")

    def _paint_curves(self, painter: QPainter, runners: list[Runner]) -> list[Runner]:
        """Returns the runners whose curve is not in the picture."""
        scene, data, theme = self.shown, self._data, self.shown.theme
        chosen, color, absent = scene.chosen, racer_color(theme, scene.chosen.color), []
        for past, strength in ghosts(scene):
            self._stroke(painter, *self._curve(past), faded(color, 0.5 * strength), 1)
        truth = scene.race.truth
        if truth:
            self._stroke(painter, *self._curve(data.f.from_user(np.array(truth))), QColor(theme.ink), 1.2, True)
        if not chosen.hidden and not data.f.classifies:
            some = self._points[: len(data.y) : math.ceil(len(data.y) / _MAX_RESIDUALS)]
            fitted = np.column_stack([some[:, 0], data.predict(held_position(chosen, scene.at), some[:, :1])])
            self._stroke(painter, some, fitted, faded(color, 0.45), 1 / theme.scale)
        for runner in runners:
            curve = self._curve(held_position(runner, scene.at))
            width = 2.8 if runner is chosen else 1.8
            if not self._stroke(painter, *curve, racer_color(theme, runner.color), width):
                absent.append(runner)
        return absent

    def _logits(self, theta: Array) -> Array:
        """On the grid: (x, y) for two classes, else (classes, x, y)."""
        xs, ys = self._grid
        logits = self._data.f.predict(theta, np.stack(np.meshgrid(xs, ys, indexing="ij"), axis=-1).reshape(-1, 2))
        return np.asarray(np.nan_to_num(logits).reshape(*logits.shape[:-1], len(xs), len(ys)))

    def _shade(self, painter: QPainter, theta: Array) -> Array:
        """Tint each class's region. Returns `_logits`."""
        logits = self._logits(theta)
        by_class = logits if logits.ndim == 3 else np.stack([np.zeros_like(logits), logits])
        classes.paint_regions(painter, by_class, self.area, self.shown.theme)
        return logits

    def _paint_boundaries(self, painter: QPainter, runners: list[Runner]) -> list[Runner]:
        """Returns the runners that have no boundary in the picture."""
        scene, absent = self.shown, []
        for runner in runners:
            theta = held_position(runner, scene.at)
            if runner is scene.chosen:
                logits, width = self._shade(painter, theta), 2.8
            else:
                logits, width = self._logits(theta), 1.8
            points = contour_lines(*self._grid, logits, [0.0])
            if not self._stroke(painter, points[:-1], points[1:], racer_color(scene.theme, runner.color), width):
                absent.append(runner)
        return absent

    def _editable(self) -> bool:
        """Points can be edited where the plot's axes are the table's own number columns."""
        problem = self.shown.race.experiment.problem.fit
        plain = problem is not None and problem.features == self._data.f.data.features
        whole = all(len(part.y) == part.f.rows for part in self._parts)
        return self.frame is not None and self._kind not in ("against", "principal") and plain and whole

    def _distances(self, at: QPointF) -> Array:
        return np.asarray(np.hypot(*(self.pixels(self._points) - (at.x(), at.y())).T))

    def _row_at(self, at: QPointF) -> int | None:
        """The row of the table whose point is here. Those of a second table of validation rows are left alone."""
        problem = self.shown.race.experiment.problem.fit
        if problem is None or not self._editable():
            return None
        distances = self._distances(at)
        if problem.validation_data is not None:
            distances[self._hollow] = np.inf
        if distances.min() < _POINT_GRAB_RADIUS:
            return int(np.concatenate([part.f.data.rows for part in self._parts])[distances.argmin()])
        return None

    def _cells(self, at: QPointF, target: int | None) -> dict[str, float]:
        """The cells that put a point here. A classifier's is given the class `target`, unless that is None."""
        data = self._data.f.data
        digits = 3 - np.floor(np.log10(np.diff(self._box)[::2])).astype(int)
        x, y = (round(float(value), int(count)) for value, count in zip(self.point_at(at), digits, strict=True))
        if not self._data.f.classifies:
            return {data.features[0]: x, data.target: y}
        cells = dict(zip(data.features, (x, y), strict=False))
        if target is not None:
            table = self.shown.race.experiment.problem.table
            assert table is not None
            if _has_many_classes(self._data.f):
                target = int(self._y[self._distances(at).argmin()])
            wanted = data.y == (y > 0.5 if self._kind == "curve" else target)
            cells[data.target] = float(table.column(data.target).values[data.rows[wanted.argmax()]])
        return cells

    def grab_at(self, at: QPointF) -> Drag | None:
        row = self._row_at(at)

        def drag(to: QPointF, dragging: bool) -> None:
            self._held = True
            self.intents.point_moved.emit(row, self._cells(to, None), dragging)

        return None if row is None or self.annotations.covers(at) else drag

    def leaveEvent(self, event: object) -> None:
        self._held = False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """On a point, remove it. Elsewhere add one: with Shift, of the second class; of many, the nearest's."""
        if self.annotations.edit_at(event.position()):
            return
        if self.frame and self._editable() and self.area.contains(event.position()):
            row = self._row_at(event.position())
            second = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._held = True
            if row is None:
                cells = self._cells(event.position(), int(bool(second)))
            else:
                cells = None
            self.intents.point_moved.emit(row, cells, False)
