"""The loss, or another quantity, along the run."""

import math

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from gdviz.analysis.landscape import Box, including
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.engine.trace import Index
from gdviz.scene.base import BaseRunner
from gdviz.scene.scene import Scene
from gdviz.scene.ticks import linear_ticks, log_ticks, round_up
from gdviz.scene.units import inside, to_units
from gdviz.views.annotating.coordinates import Coordinates, Scale, blank_on, log_scale
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.styling import racer_color, themed_font
from gdviz.views.paint.trail_inputs import Trail, Viewport
from gdviz.views.paint.trails import Trails
from gdviz.views.plot2d.frame import Frame, Ticker
from gdviz.views.plot2d.loss_parts.axes import PLACE_OF_ZERO, no_ticks, step_ticks, whole_ticks, x_range, y_axis
from gdviz.views.plot2d.loss_parts.guides import paint_guide_labels, paint_guides
from gdviz.views.plot2d.loss_parts.line_names import LineName, paint_line_names
from gdviz.views.plot2d.loss_parts.notes import caveats, minimum_notes, omissions, why_empty
from gdviz.views.plot2d.loss_parts.references import Guide, references
from gdviz.views.plot2d.loss_parts.validation_marks import paint_best, paint_line_key, place_beside
from gdviz.views.plot2d.plot import PlotView
from gdviz.views.plot2d.series import (
    OF_ONE_RACER,
    PLOTS,
    X_NAMES,
    Series,
    abscissas,
    against,
    collect,
    current_theory,
    plotted_runners,
    quantity_of,
)

_MAY_BE_EMPTY = "layers", "distance", "modes"
_MOST_BEST_LABELS = 3
"""With more racers, only the chosen one's best step is labelled."""
_SAMPLES = 400


class ProgressView(PlotView[Scene]):
    """Its axes cover the run up to a round step just past the playhead, so they move in rare jumps."""

    runners_drawn = staticmethod(plotted_runners)

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents, Trails(halo=False, radius=5))
        self.guides: list[tuple[Guide, Array]] = []
        """Each with its points in unit coordinates."""
        self.label_boxes: list[QRectF] = []
        self._guide_labels: list[tuple[Guide, Array]] = []
        self._series: list[Series] = []
        self._frame: Frame | None = None
        self._coordinates: Coordinates | None = None
        self._frames: dict[int, tuple[object, Frame, Coordinates | None, list[Trail], list[tuple[Guide, Array]]]] = {}
        """By horizon: what was known of the runs, and what `_framed` made of that. Scrubbing comes back to them."""
        self._levels: list[float] = []
        """Those of the horizontal annotations, which the y axis reaches."""
        self._best: dict[BaseRunner, int] = {}

    def arrange(self, scene: Scene) -> Frame | None:
        view = scene.view
        drawn, measured = self.runners_drawn(scene), tuple(scene.sharpness or ())
        if self.changed("series", drawn, scene.runners, view.plot, scene.survey.least, measured, current_theory(scene)):
            self._series = collect(scene, drawn)
        horizon = _horizon(scene)
        known = [(min(len(each.runner.trace), horizon + 1), each.runner.trace.status) for each in self._series]
        options = view.plot, view.log, view.against, view.log_steps, view.bounds, view.curves, view.chosen
        if not self.annotations.dragging:  # The axis must not move under a line that is being dragged.
            self._levels = [
                each.points[0, 1] for each in view.annotations if (each.on, each.kind) == (view.plot, "horizontal")
            ]
        if self.changed("frames", self._series, self._levels, options, scene.theme, current_theory(scene)):
            self._frames = {}
        if self.changed("frame", horizon, known) or not self._frames:
            if horizon not in self._frames or self._frames[horizon][0] != known:
                frame = self._framed(scene, horizon)
                self._frames[horizon] = known, frame, self._coordinates, self.lines, self.guides
            _known, self._frame, self._coordinates, self.lines, self.guides = self._frames[horizon]
            self.invalidate_still()
        held_out = [each.runner for each in self._series if each.dashed and view.plot == "loss"]
        if self.changed("best", held_out, [(len(runner.trace), runner.finished) for runner in held_out]):
            best = {runner: runner.trace.best_step() for runner in held_out}
            self._best = {runner: step for runner, step in best.items() if runner.finished or step < runner.trace.steps}
        self.annotations.follow(scene, self._coordinates)
        return self._frame

    def forget(self) -> None:
        super().forget()
        self._series, self._best, self._frames, self.guides = [], {}, {}, []

    @property
    def names(self) -> list[str]:
        """Those at the heads of the lines."""
        return [each.name for each in self._series if each.name]

    def best_steps(self) -> dict[BaseRunner, int]:
        """The step of each racer's least validation loss, once the playhead is there and no better one is due."""
        return {runner: step for runner, step in self._best.items() if step <= self.shown.at}

    def paint_still(self, painter: QPainter) -> None:
        scene = self.shown
        if not self._series:
            painter.setFont(themed_font(scene.theme, 12.5))
            painter.setPen(scene.theme.muted)
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.area.adjusted(8, 0, -8, 0), flags, why_empty(scene))
        elif scene.view.plot == "modes" and self.frame and not scene.view.log:
            ends = self.pixels(np.array([[self.frame.box[0], 0.0], [self.frame.box[1], 0.0]]))
            if self.area.top() < ends[0, 1] < self.area.bottom():
                marks.segments(painter, ends[:1], ends[1:], marks.pen(scene.theme.muted, scene.theme.scale))
        viewport = Viewport(None, self.area, self.unit_pixels)
        self._guide_labels = paint_guides(painter, self.guides, viewport, scene.theme)

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        super().paint_moving(painter, viewport)
        theme, names = self.shown.theme, []
        for each, line in zip(self._series, self.lines, strict=True):
            if each.name:
                with np.errstate(all="ignore"):
                    head = _head(line, self.shown.at)
                if inside(head):
                    names.append(LineName(each.name, viewport.pixels(head), racer_color(theme, line.color)))
        self.label_boxes = paint_guide_labels(painter, self._guide_labels, self.area, theme)
        self.label_boxes += paint_line_names(painter, names, self.area, theme)
        if self.shown.view.plot == "loss" and any(line.dashed for line in self.lines):
            self._paint_validation(painter, viewport)

    def _paint_validation(self, painter: QPainter, viewport: Viewport) -> None:
        scene, theme, best = self.shown, self.shown.theme, self.best_steps()
        taken = [paint_line_key(painter, self.area, theme)]
        for line in self.lines:
            if not line.dashed or line.runner not in best:
                continue
            step, color = best[line.runner], racer_color(theme, line.color)
            units = line.units(np.array([step]))
            if inside(units[0]):
                spot = viewport.pixels(units)[0]
                paint_best(painter, spot, color, self.area, theme)
                if len(self._best) <= _MOST_BEST_LABELS or line.runner is scene.chosen:
                    words = _("best: step {step:,}").format(step=step)
                    place = place_beside(spot, self._sampled(viewport), self.area, theme)
                    marks.tag(painter, place, words, color, theme, self.area, taken)

    def _sampled(self, viewport: Viewport) -> Array:
        """Pixels (N, 2) along all lines, also ahead of the playhead, so that a label stays where it is."""
        with np.errstate(all="ignore"):
            units = [line.units(np.linspace(0, line.runner.steps, _SAMPLES).astype(int)) for line in self.lines]
            return viewport.pixels(np.concatenate(units))

    def _framed(self, scene: Scene, horizon: int) -> Frame:
        view, title = scene.view, _(PLOTS[scene.view.plot])
        if not self._series and view.plot in _MAY_BE_EMPTY:
            self.lines, self.guides, self._coordinates = [], [], None
            return Frame(title, (), "", "", (0, 1, 0, 1), no_ticks, no_ticks, fills=True)
        runners = list(dict.fromkeys(each.runner for each in self._series))
        left, right, log_left = x_range(scene, self._series, horizon)
        guides, remarks = references(scene, runners, horizon, 10**right if log_left else right)
        axis = y_axis(scene, self._series, horizon, guides, quantity_of(scene))
        shift = axis.shift * (view.plot != "gap")  # A loss is annotated as it is, whatever the axis takes off it.
        y_scale = log_scale(shift) if axis.log else Scale()
        box = (left, right, *_reaching((axis.low, axis.high), y_scale.forward(np.array(self._levels))))

        def units(x: Array, y: Array) -> Array:
            if log_left:
                x = np.log10(np.maximum(x, log_left))
            return to_units(np.column_stack([x, axis.scaled(y)]), box)

        def line(each: Series) -> Trail:
            def points(index: Index) -> Array:
                return units(abscissas(scene, each.runner, index), each.values(index))

            def caption(step: int) -> str:
                if each.column:
                    step = each.runner.trace.measured(step, each.column)
                return show(each.values(np.array([step]))[0] - axis.shift, 3)

            return Trail(each.runner, each.color, points, each.outline, caption, rightward=True, dashed=each.dashed)

        self.lines = [line(each) for each in self._series]
        self.guides = []
        for guide in guides:
            y = guide.y + axis.shift * (view.plot == "gap")
            self.guides.append((guide, units(guide.x, np.where(guide.x >= log_left / PLACE_OF_ZERO, y, np.nan))))
        notes = [scene.chosen.label] * (view.plot in OF_ONE_RACER)
        notes += [*minimum_notes(scene, runners), *axis.notes, *remarks, *omissions(scene, runners)]
        notes += caveats(scene, runners)
        ticks: Ticker = step_ticks if log_left else whole_ticks
        if against(scene) == "epochs":
            ticks = log_ticks if log_left else linear_ticks
            notes += [_("epochs on a log scale")] * bool(log_left)
        x_name, y_ticks = _(X_NAMES[against(scene)]), log_ticks if axis.log else linear_ticks
        self._coordinates = Coordinates(
            blank_on(view.plot).but(against=against(scene)),
            box,
            (x_name, title.lower() if shift else axis.name),
            log_scale(zero_at=log_left) if log_left else Scale(),
            y_scale,
        )
        return Frame(title, tuple(notes), x_name, axis.name, box, ticks, y_ticks, fills=True)


def _reaching(span: Box, heights: Array) -> Box:
    """The low and high of an axis, widened if need be to hold these heights (N,)."""
    for height in heights[np.isfinite(heights)]:
        span = including(span, np.array([height]))
    return span


def _head(line: Trail, at: float) -> Array:
    """Its unit coordinates (2,) at the playhead."""
    step = line.runner.step(at)
    here, ahead = line.units(np.array([step, line.runner.step(step + 1)]))
    return np.asarray(here + (ahead - here) * (at - step) if at > step else here)


def _horizon(scene: Scene) -> int:
    """The last step on the x axis: a round number just past the playhead, or a video's last."""
    if scene.until is not None:
        return max(1, math.ceil(scene.until))
    wanted = max(scene.at * 1.05, 500 if scene.preview else 20)
    finished = all(runner.finished for runner in scene.runners)
    if finished:
        return max(1, min(int(round_up(wanted)), scene.steps))
    return int(round_up(wanted))
