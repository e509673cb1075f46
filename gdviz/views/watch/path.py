"""A watched program's path in its principal plane, over the slice of the loss once that has been drawn."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QPainter

from gdviz.analysis.landscape import Box
from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.recording.landscape import PathPlane
from gdviz.scene.ticks import height_ticks
from gdviz.scene.units import inside, to_units
from gdviz.scene.watch.scene import Ground, TrackRunner, WatchScene
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.outline import tamed
from gdviz.views.paint.styling import faded, racer_color
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d.color_field import SmoothImage, color_bar
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.items import Curve
from gdviz.views.plot2d.loss_parts.contours import map_colors, paint_contours
from gdviz.views.watch.step_plot import AHEAD, WatchView, held_trail

_FLATTEST = 0.75
"""The least height of the picture over its width. Most paths are nearly straight, and the scales are equal."""


class PathView(WatchView):
    """Of the chosen runner, since each has a plane of its own."""

    title = N_("Path")

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents)
        self._field, self._contours = self.add(SmoothImage()), self.add(Curve(antialias=True))
        self._frame: Frame | None = None
        self._units = np.zeros((0, 2))
        self.ground: Ground | None = None

    def arrange(self, scene: WatchScene) -> Frame | None:
        chosen = scene.chosen
        path = ground = None
        if chosen:
            ground = scene.grounds.get(chosen.key)
            path = ground.sliced.path if ground else scene.paths.get(chosen.key)
        if self.changed("frame", chosen, path, scene.live, scene.theme):
            self.excuse, self.ground = "", ground
            self._frame = self._framed(scene, chosen, path) if chosen else self.no_steps()
            if self.excuse or path is None:
                self.ground = None
            self._field.setVisible(self.ground is not None and not self.ground.is_curve and scene.theme.filled)
            self._contours.setVisible(self.ground is not None and (self.ground.is_curve or scene.theme.filled))
            self.invalidate_still()
        return self._frame

    def _framed(self, scene: WatchScene, runner: TrackRunner, path: PathPlane | None) -> Frame:
        if path is None:
            return self.excused("")
        if len(path.steps) < 2:
            return self.excused(_("Too few positions are known to draw a path."))
        if not np.ptp(path.points, axis=0).any():
            return self.excused(_("The parameters did not move."))
        track, ground = runner.track, self.ground
        notes = [runner.name] * (len(scene.runners) > 1)
        if not path.parameters:
            words = _("{share:.0%} of the movement of {count:,} parameters")
            notes.append(words.format(share=path.share, count=track.size))
        if track.positions.shape[1] < track.size and not ground:
            notes.append(_("estimated from a sample"))
        if path.cut:
            notes.append(_("it blows up after step {step:,}").format(step=path.steps[-1]))
        elif ground and path.steps[-1] < track.placed[-1]:
            notes.append(_("as far as step {step:,}").format(step=path.steps[-1]))
        box = self._grounded(ground, notes) if ground else _around(path.points, track.size > 1)
        if not all(0 < high - low < np.inf for low, high in (box[:2], box[2:])):
            return self.excused(_("The path cannot be drawn: its numbers are too large for how far they move."))
        square = track.size > 1 and 1 / 3 <= (box[1] - box[0]) / (box[3] - box[2]) <= 3
        notes += [_("the axes have different scales")] * (track.size > 1 and not square)
        self._units = tamed(to_units(path.points, box))
        self.lines = [held_trail(runner, runner.color, path.steps, self._units)]
        side = 62 * (ground is not None and not ground.is_curve)
        return Frame(_(self.title), tuple(notes), *path.axis_names, box, grid=not side, square=square, side=side)

    def _grounded(self, ground: Ground, notes: list[str]) -> Box:
        """Place the slice, and add to the notes. Returns its box."""
        theme, xs, ys = self.shown.theme, ground.sliced.xs, ground.sliced.ys
        stroke = pg.mkPen(faded(theme.ink, 0.8 if ground.is_curve else 0.27), width=1)
        self._contours.setData(*ground.contours.T, pen=stroke, connect="finite")
        if ground.is_curve:
            return _around(np.concatenate([ground.contours, ground.sliced.path.points]), False)
        self._field.place(theme.colors(ground.level), xs, ys)
        notes += [_("log height")] * (ground.heights.soft is not None) + [
            _("extremes cut off")
        ] * ground.heights.clipped
        return tuple(map(float, (xs[0], xs[-1], ys[0], ys[-1])))

    def paint_still(self, painter: QPainter) -> None:
        super().paint_still(painter)
        theme = self.shown.theme
        for line in self.lines:
            self.paint_faintly(painter, self._units, faded(racer_color(theme, line.color), AHEAD), 1.5 * theme.scale)
        if self.ground and not self.ground.is_curve:
            ticks = height_ticks(self.ground.heights, self.area.height() / 36 / theme.scale)
            color_bar(painter, self.area, self.captions.height_name(_("loss")), ticks, map_colors(theme), theme)
            if self.frame and not theme.filled:
                sliced = self.ground.sliced
                paint_contours(painter, sliced.xs, sliced.ys, self.ground.level, self.frame.box, self.area, theme)

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        scene = self.shown
        self.paint_trails(painter, viewport)
        if self.lines and inside(self._units[0]):
            marks.start_handle(painter, viewport.pixels(self._units[0]), scene.theme, False)
        self.trails.paint_heads(painter, viewport, scene.at, scene.theme, scene.chosen)


def _around(points: Array, equal_scales: bool) -> Box:
    points = points[np.isfinite(points).all(axis=1)]
    middle, half = (points.max(axis=0) + points.min(axis=0)) / 2, 0.6 * np.ptp(points, axis=0)
    if equal_scales:
        half = np.maximum(half, (half[1], _FLATTEST * half[0]))
    half = np.where(half > 0, half, 1.0)
    return tuple(np.column_stack([middle - half, middle + half]).ravel().tolist())
