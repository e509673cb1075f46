"""What the plots of a watched program against its steps share: scales, means of noisy lines, and marks for NaN."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from gdviz.analysis.landscape import Box
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.engine.trace import Index, steps_of
from gdviz.scene.theme import Theme
from gdviz.scene.units import inside
from gdviz.scene.watch.curves import NOISY_POINTS, Points, Scale, Span, held
from gdviz.scene.watch.scene import TrackRunner, WatchScene
from gdviz.views.base import show_tip
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.outline import Outline, clip, tamed
from gdviz.views.paint.styling import faded, racer_color, themed_font
from gdviz.views.paint.trail_inputs import Trail, Viewport
from gdviz.views.paint.trails import Trails
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.loss_parts.axes import no_ticks, whole_ticks
from gdviz.views.plot2d.loss_parts.line_names import LineName, paint_line_names
from gdviz.views.plot2d.plot import PlotView

AHEAD = 0.45
"""The opacity of what lies ahead of the playhead."""
_COLUMNS = 350
"""A long line is drawn through the extremes of about so many stretches."""
_BLOW_UP = 1e4
"""A line that ends as NaN leaves the picture at so many times the height of the lines that do not."""
_MARGIN = 0.02
_NAME_MARGIN = 28
"""Pixels beside the names at the heads of lines."""
_MOST_BANDS = 200
"""Of one line's stretches of NaN. More would run together."""
_LABEL_HEIGHTS, _CLEAR = np.array([0.5, 0.25, 0.75, 0.1, 0.9]), 0.15
"""Shares of a plot's height: where a label may stand, the best first, and how far from a line is far enough."""


@dataclass(frozen=True, eq=False)
class Line:
    """`color` is an index of the view's `palette`. `name` labels its head."""

    runner: TrackRunner
    color: int
    points: Points
    name: str = ""


class WatchView(PlotView[WatchScene]):
    """`title` is in English. A view that has nothing to draw sets `excuse`, which is written in its place."""

    title = ""
    excuse = ""

    def excused(self, words: str) -> Frame:
        self.lines, self.excuse = [], words
        return Frame(_(self.title), (), "", "", (0, 1, 0, 1), no_ticks, no_ticks, fills=True)

    def paint_faintly(self, painter: QPainter, units: Array, color: QColor, width: float) -> None:
        """A whole line through `units` (N, 2), which does not follow the playhead."""
        starts, ends, _kept = clip(units[:-1], units[1:])
        marks.joined(painter, self.unit_pixels(starts), self.unit_pixels(ends), marks.pen(color, width), False)

    def no_steps(self) -> Frame:
        return self.excused(_("Waiting for the first step…") if self.shown.live else _("No step was seen."))

    def paint_still(self, painter: QPainter) -> None:
        painter.setFont(themed_font(self.shown.theme, 12.5))
        painter.setPen(self.shown.theme.muted)
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(self.area.adjusted(8, 0, -8, 0), flags, self.excuse)


class StepPlot(WatchView):
    """Whole lines are faint, and solid up to the playhead. A subclass gives `framed`, most often by `plotted`."""

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents, Trails(halo=False, radius=4.5))
        self.bands: list[tuple[Line, Array]] = []
        """Each line that is somewhere not finite, with the first and last step (K, 2) of those stretches."""
        self._frame: Frame | None = None
        self._names: list[str] = []
        self._whole: list[tuple[int, Array]] = []
        self._noise: list[tuple[int, Array]] = []
        self.scale_shown = Scale(0, 1)

    @staticmethod
    def runners_drawn(scene: WatchScene) -> tuple[TrackRunner, ...]:
        return scene.runners

    def framed(self, scene: WatchScene, chosen: TrackRunner) -> Frame:
        raise NotImplementedError

    def line_theme(self) -> Theme:
        """The theme whose racers' colours are the lines'."""
        return self.shown.theme

    def arrange(self, scene: WatchScene) -> Frame | None:
        chosen = scene.chosen
        if self.changed("frame", scene.runners, chosen, scene.live, scene.zoom, scene.theme, scene.sharpness):
            self.excuse, self.bands, self._names, self._whole, self._noise = "", [], [], [], []
            self._frame = self.framed(scene, chosen) if chosen else self.no_steps()
            self.invalidate_still()
        if self.changed("rewound", scene.at < scene.steps):
            self.invalidate_still()
        return self._frame

    def plotted(
        self,
        lines: Sequence[Line],
        name: str,
        notes: Sequence[str],
        log: bool | None = None,
        also: Sequence[float] = (),
    ) -> Frame:
        """Set `lines`. The y axis is called `name`, and covers `also` as well. `log` is as for `Scale.of`."""
        runners = list(dict.fromkeys(line.runner for line in lines))
        span = self.shown.span(runners)
        self.bands = [(line, bands) for line in lines if len(bands := line.points.not_finite())]
        seen = {line: points for line in lines if len(points := line.points.within(span).finite())}
        scale = Scale.of(np.append(_to_frame(seen), also), log)
        box = (*padded(span), scale.low, scale.high)
        noisy = any(scale.is_noisy(points) for points in seen.values())
        self.lines, widths = [], []
        for line, points in seen.items():
            drawn, averaged = points.extremes(_COLUMNS), noisy and len(points) >= NOISY_POINTS
            if averaged:
                if not line.name:  # The noise of many layers would hide them all.
                    self._noise.append((line.color, _units(drawn, box, scale)))
                drawn, width = points.means()
                widths.append(width)
            units = _units(drawn, box, scale)
            self._whole.append((line.color, units))
            self.lines.append(replace(_trail(line, drawn, units), dotted=not (averaged or line.name)))
            self._names.append(line.name)
        notes = [*notes, *[_("log scale")] * scale.log]
        if widths:
            notes.append(_("means of {count:,} values").format(count=max(widths)))
        notes += self.cut_short(runners, span)
        self.scale_shown = scale
        metrics = QFontMetricsF(themed_font(self.shown.theme, 11.5, bold=True))
        side = max((metrics.horizontalAdvance(line.name) for line in seen if line.name), default=0)
        side = side and side / self.shown.theme.scale + _NAME_MARGIN
        return Frame(_(self.title), tuple(notes), _("step"), name, box, whole_ticks, scale.ticks, side=side, fills=True)

    def cut_short(self, runners: Sequence[TrackRunner], span: Span) -> list[str]:
        last = max(runner.steps for runner in runners)
        if last > span[1] and not self.shown.zoom:
            return [_("goes on to step {step:,}").format(step=last)]
        return []

    def x_pixels(self, steps: Array) -> Array:
        across = self.pixels(np.stack([steps, np.zeros_like(steps)], axis=-1))[..., 0]
        return np.asarray(across.clip(self.area.left(), self.area.right()))

    def paint_still(self, painter: QPainter) -> None:
        super().paint_still(painter)
        scene, theme = self.shown, self.line_theme()
        self._paint_bands(painter)
        for color, units in self._noise:
            self.paint_faintly(painter, units, faded(racer_color(theme, color), 0.28), theme.scale)
        for color, units in self._whole * (scene.at < scene.steps):
            self.paint_faintly(painter, units, faded(racer_color(theme, color), AHEAD), 1.5 * theme.scale)

    def _paint_bands(self, painter: QPainter) -> None:
        """Red stands behind the steps that are NaN or infinite, and a label says where they begin."""
        theme, area = self.shown.theme, self.area
        taken: list[QRectF] = []
        earliest = {line.runner: (line, bands) for line, bands in sorted(self.bands, key=lambda pair: -pair[1][0, 0])}
        for line, bands in earliest.values():
            edges = self.x_pixels(bands[:: 1 + len(bands) // _MOST_BANDS] + np.array([-0.5, 0.5]))
            for left, right in edges[edges[:, 1] > edges[:, 0]].tolist():
                band = QRectF(left, area.top(), max(right - left, 1.5), area.height())
                painter.fillRect(band, faded(theme.bad, 0.11 / len(earliest) if band.width() > 4 else 0.4))
            if edges[0, 1] > edges[0, 0]:
                color = QColor(theme.bad) if len(self.shown.runners) == 1 else racer_color(theme, line.runner.color)
                at = edges[0].mean(), area.bottom() - self._clear_height() * area.height()
                marks.tag(painter, at, _band_words(line, bands), color, theme, area, taken)

    def _clear_height(self) -> float:
        """The share of the plot's height at which a label is clear of the lines' ends, and of their names."""
        ends = np.array([units[-1, 1] for _color, units in self._whole])
        gaps = np.abs(_LABEL_HEIGHTS[:, None] - ends).min(axis=1, initial=_CLEAR)
        return float(_LABEL_HEIGHTS[gaps.argmax()])

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        scene, theme = self.shown, self.line_theme()
        if scene.at < scene.steps and not self.excuse:
            x = float(self.x_pixels(np.array(scene.at)))
            painter.setPen(marks.pen(faded(theme.muted, 0.6), theme.scale))
            painter.drawLine(QPointF(x, self.area.top()), QPointF(x, self.area.bottom()))
        self.trails.paint(painter, self.lines, viewport, scene.at, theme, self.cached)
        self.trails.paint_heads(painter, viewport, scene.at, theme)
        names = []
        for name, line in zip(self._names, self.lines, strict=True):
            head = line.units(np.array([line.runner.step(scene.at)]))[0]
            if name and inside(head):
                names.append(LineName(name, viewport.pixels(head), racer_color(theme, line.color)))
        room = QRectF(self.area)
        room.setRight(self.width())
        paint_line_names(painter, names, room, theme)

    def words_at(self, step: int, at: QPointF) -> str:
        """What the pointer reads."""
        return "\n".join(self.shown.describe(runner.index, step) for runner in self.runners_drawn(self.shown))

    def _step_at(self, at: QPointF) -> int | None:
        if self.excuse or not self.area.contains(at):
            return None
        return int(np.clip(round(self.point_at(at)[0]), 0, self.shown.steps))

    def hover(self, event: QMouseEvent) -> bool:
        step = self._step_at(event.position())
        if step is None:
            QToolTip.hideText()
        else:
            show_tip(event, self.words_at(step, event.position()))
        return step is not None

    def click(self, at: QPointF) -> None:
        step, chosen = self._step_at(at), self.shown.chosen
        if not self.jump(at) and step is not None and chosen:
            self.intents.jumped.emit(chosen.index, step)

    def reframe(self, box: Box, dragging: bool) -> None:
        """Only the steps are panned and zoomed. The y axis follows what is in view."""
        inset = (box[1] - box[0]) * _MARGIN / (1 + 2 * _MARGIN)
        if not self.excuse:
            self.intents.range_moved.emit((box[0] + inset, box[1] - inset), dragging)


def padded(span: Span) -> Span:
    margin = _MARGIN * (span[1] - span[0])
    return float(span[0] - margin), float(span[1] + margin)


def _to_frame(seen: dict[Line, Points]) -> Array:
    """The values (N,) that the y axis covers. Lines that blow up must not flatten those that do not."""
    values = np.concatenate([np.zeros(0), *(points.values for points in seen.values())])
    sound = [points.values for line, points in seen.items() if line.runner.last_finite == line.runner.steps]
    if not sound or len(sound) == len(seen):
        return values
    ceiling = _BLOW_UP * np.abs(np.concatenate(sound)).max()
    return np.asarray(values[np.abs(values) <= ceiling])


def _units(points: Points, box: Box, scale: Scale) -> Array:
    return tamed(np.column_stack([(points.steps - box[0]) / (box[1] - box[0]), scale.shares(points.values)]))


def held_trail(runner: TrackRunner, color: int, steps: Array, units: Array) -> Trail:
    """A trail through `units` (N, 2) at `steps` (N,). Between those steps its head waits at the last."""
    steps = np.minimum(steps, runner.steps)  # The position after the last update belongs to the last step.

    def points(index: Index) -> Array:
        return np.asarray(units[held(steps, steps_of(index))])

    outline = Outline(points, 1, np.union1d([0], steps).tolist())
    return Trail(runner, color, points, outline, lambda _step: "")


def _trail(line: Line, points: Points, units: Array) -> Trail:
    def caption(step: int) -> str:
        return show(points.values[held(points.steps, step)], 3)

    return replace(held_trail(line.runner, line.color, points.steps, units), caption=caption, rightward=True)


def _band_words(line: Line, bands: Array) -> str:
    first = int(bands[0, 0])
    value = line.points.values[held(line.points.steps, first)]
    what = "NaN" if np.isnan(value) else "∞"
    if np.isinf(value) and np.isnan(line.points.values).any():
        what = _("∞, then NaN,")
    if len(bands) == 1 and bands[0, 1] == line.points.steps[-1]:
        return _("{what} from step {step:,}").format(what=what, step=first)
    return _("{what} first at step {step:,}").format(what=what, step=first)
