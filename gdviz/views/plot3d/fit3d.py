"""Two features and a target in 3-D: the data, and the fitted plane moving through them."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.experiment.race import Race
from gdviz.scene.camera import Projection
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.units import from_units, padded, to_units
from gdviz.views.fit_data import DrawnRows, fit_notes, ghosts, held_position, paint_absent, paint_batch
from gdviz.views.paint import marks
from gdviz.views.paint.outline import clip, tamed
from gdviz.views.paint.styling import faded, racer_color
from gdviz.views.plot3d.view3d import Frame3D, View3D, unit_ticks

_MAX_POINTS = 500
"""Larger tables are sampled, since the points are painted at every frame."""
_MAX_RESIDUALS = 200
"""More residual lines than this would hide the fit."""


def fits_in_3d(race: Race) -> bool:
    return race.fit is not None and len(race.fit.data.features) == 2 and not race.f.classifies


class FitView3D(View3D):
    def arrange(self, scene: Scene) -> Frame3D | None:
        f = scene.race.fit
        if not fits_in_3d(scene.race):
            return None
        assert f is not None
        if self.changed("data", f, scene.race.given_start):
            self._data = data = DrawnRows(f, _MAX_POINTS)
            self._held_out = data.held_out(_MAX_POINTS // 2)
            self._flat = f.model.planar
            rows = np.concatenate([np.column_stack([part.x, part.y]) for part in (data, self._held_out) if part])
            floor = (*padded(rows[:, 0], 0.03), *padded(rows[:, 1], 0.03))
            first = data.predict(scene.race.start, data.x).clip(*padded(data.y, 0.6))
            self._box = (*floor, *padded(np.append(rows[:, 2], np.nan_to_num(first)), 0.08))
            self._points, self._hollow = np.split(to_units(rows, self._box), [len(data.y)])
            steps = np.linspace(0, 1, 9 if self._flat else 13)
            self._grid = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)
        ticks = tuple(unit_ticks(*self._box[axis : axis + 2]) for axis in (0, 2, 4))
        notes = fit_notes(self._data, self._held_out, scene, draws_function=True)
        return Frame3D(_("Fit"), tuple(notes), (*f.data.feature_titles, f.data.target_title), ticks)

    def _heights(self, theta: Array, floor: Array) -> Array:
        """The fit's height, in unit coordinates, over unit points (..., 2)."""
        p = self._data.predict(theta, from_units(floor.reshape(-1, 2), self._box[:4]))
        return to_units(p, self._box[4:]).reshape(floor.shape[:-1])

    def _sheet(
        self, painter: QPainter, theta: Array, color: QColor, fill: float, mesh: bool, dashed: bool = False
    ) -> None:
        """A fit as a tinted sheet, cut off where it leaves the box."""
        sheet = np.concatenate([self._grid, self._heights(theta, self._grid)[..., None]], axis=-1)
        sheet = tamed(sheet.reshape(-1, 3)).reshape(sheet.shape)
        scale = self.shown.theme.scale
        rim = sheet[[0, 0, -1, -1], [0, -1, -1, 0]]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(color, fill * color.alphaF()))
        if self._flat:
            outline = marks.polygon(self.projection.pixels(_within_height(rim)))
            painter.setPen(marks.pen(color, (2 if mesh else 1.2) * scale, dashed))
            painter.drawPolygon(outline)
        elif mesh:
            cells = np.stack([sheet[:-1, :-1], sheet[1:, :-1], sheet[1:, 1:], sheet[:-1, 1:]], axis=2).reshape(-1, 4, 3)
            for cell in self.projection.pixels(cells[(np.abs(cells[..., 2] - 0.5) <= 0.5).all(axis=1)]):
                painter.drawPolygon(marks.polygon(cell))
        if mesh or not self._flat:
            stride = len(sheet) - 1 if self._flat else 1
            rows = [each[:: 1 if mesh else 4, ::stride] for each in (sheet, sheet.swapaxes(0, 1))]
            starts = np.concatenate([row[:, :-1].reshape(-1, 3) for row in rows])
            ends = np.concatenate([row[:, 1:].reshape(-1, 3) for row in rows])
            first, last, _kept = clip(starts, ends)
            stroke = marks.pen(faded(color, 0.55 * color.alphaF()))
            marks.segments(painter, self.projection.pixels(first), self.projection.pixels(last), stroke)

    def paint_moving(self, painter: QPainter, projection: Projection) -> None:
        scene, theme, points = self.shown, self.shown.theme, self._points
        chosen = scene.chosen
        theta, color = held_position(chosen, scene.at), racer_color(theme, chosen.color)
        fitted = self._heights(theta, points[:, :2])
        eye_above = projection.eye[2] > self._heights(theta, projection.eye[:2] if self._flat else np.full(2, 0.5))
        nearer = (points[:, 2] > fitted) == eye_above
        radius = (3 if len(points) <= 200 else 2) * theme.scale
        edge = marks.pen(theme.paper, 0.7)
        for past, strength in ghosts(scene):
            self._sheet(painter, past, faded(color, 0.36 * strength), 0.1, mesh=False)
        truth = scene.race.truth
        if truth:
            self._sheet(painter, self._data.f.from_user(np.array(truth)), QColor(theme.ink), 0.07, False, dashed=True)
        marks.markers(painter, projection.pixels(points[~nearer]), 0, radius, QColor(theme.muted), edge)
        for runner in scene.visible:
            if runner is not chosen:
                self._sheet(
                    painter, held_position(runner, scene.at), racer_color(theme, runner.color), 0.08, mesh=False
                )
        if not chosen.hidden:
            self._sheet(painter, theta, color, 0.26, mesh=True)
            feet = np.column_stack([points[:, :2], np.nan_to_num(fitted).clip(0, 1)])[:_MAX_RESIDUALS]
            marks.segments(
                painter,
                projection.pixels(points[:_MAX_RESIDUALS]),
                projection.pixels(feet),
                marks.pen(faded(color, 0.35)),
            )
        marks.markers(painter, projection.pixels(points[nearer]), 0, radius, QColor(theme.ink), edge)
        f, rows = self._data.f, self._data.batch(scene)
        batch = projection.pixels(to_units(np.column_stack([f.data.x[rows], f.y[rows]]), self._box))
        marks.hollow_markers(painter, projection.pixels(self._hollow), 0, radius + 0.4, QColor(theme.ink), theme)
        paint_batch(painter, batch, radius, color, theme)
        marks.markers(painter, batch, 0, radius, QColor(theme.ink), edge)
        paint_absent(painter, [runner for runner in scene.visible if self._is_absent(runner)], scene, self.bounds)

    def _is_absent(self, runner: Runner) -> bool:
        heights = self._heights(held_position(runner, self.shown.at), self._grid)
        return not ((heights >= 0).any() and (heights <= 1).any())


def _within_height(corners: Array) -> Array:
    """A flat convex polygon (N, 3), less what lies below the floor or above the ceiling."""
    first, last, _kept = clip(corners, np.roll(corners, -1, axis=0))
    return np.stack([first, last], axis=1).reshape(-1, 3)
