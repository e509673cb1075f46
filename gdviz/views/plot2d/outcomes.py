"""A sweep: steps and final loss against one setting, or a map of outcomes over two."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from gdviz.analysis.landscape import Box
from gdviz.analysis.problem_settings import problem_settings
from gdviz.analysis.sweep import Sweep, current_value, variables
from gdviz.analysis.sweep_axes import is_log, is_whole
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.diagnosis.results import STATUS_WORDS
from gdviz.engine.plan import Status
from gdviz.optimizers.explain import titled
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import Ticks, label, linear_ticks, log_ticks
from gdviz.views.annotating.coordinates import sweep_coordinates
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.outcome_colors import rgb, status_color
from gdviz.views.paint.styling import faded, racer_color, themed_font
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d.coefficient_paths import PathPicture, has_paths
from gdviz.views.plot2d.color_field import SmoothImage, color_bar
from gdviz.views.plot2d.frame import Frame, Ticker
from gdviz.views.plot2d.plot import PlotView
from gdviz.views.plot2d.sweep_losses import LossPicture, paint_best

_LOG_RATIO = 50
"""Final losses that span a larger ratio get a log axis, since a linear one would hide the small ones."""
_LOG_FLOOR = 1e-20
"""As a share of the highest loss. Lower losses are rounding error, and zero has no logarithm."""
_MAX_RISE = 3
"""In first losses. A run that ends further above its start would flatten the rest, so it is pinned to the top."""
_BANDS = (0.06, 0.44), (0.56, 0.94)
"""For one setting: the shares of the height that the final loss and the steps take."""


class SweepView(PlotView[Scene]):
    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents)
        self._cells = self.add(SmoothImage())
        self._cells.smooth = False
        self._losses: LossPicture | PathPicture | None = None

    @property
    def _sweep(self) -> Sweep:
        assert self.shown.sweep is not None
        return self.shown.sweep

    @staticmethod
    def runners_drawn(scene: Scene) -> tuple[Runner, ...]:
        return (scene.chosen,)

    def arrange(self, scene: Scene) -> Frame | None:
        sweep, theme = scene.sweep, scene.theme
        if sweep is None:
            return None
        if self.changed("sweep", sweep, theme, scene.chosen.label):
            self._names = list(sweep.axes)
            self._grid = [_axis_position(sweep, name, values) for name, values in sweep.axes.items()]
            # Along a formula's constant, the steps that a run takes say more than its loss.
            of_losses = sweep.varies_problem and bool(sweep.race.fit or sweep.penalties)
            self._cells.setVisible(len(self._grid) == 2 and not of_losses)
            self._losses = None
            if of_losses:
                self._losses = (PathPicture if has_paths(sweep) else LossPicture)(sweep, self._grid, theme)
                self._frame = self._loss_frame(self._losses)
            elif len(self._grid) == 2:
                self._frame = self._map(sweep, theme)
            else:
                self._frame = self._curves(sweep)
            self.invalidate_still()
        self.annotations.follow(scene, sweep_coordinates(sweep, self._frame.box))
        return self._frame

    def _paint_items(self, painter: QPainter) -> None:
        super()._paint_items(painter)
        if self.shown.withheld:
            theme = self.shown.theme
            marks.header(painter, self.width(), _("Outcomes"), "", theme)
            painter.setFont(themed_font(theme, 12.5))
            marks.text(painter, (self.width() / 2, self.height() / 2), _("Predict first, then play."), theme.muted)

    def _framed(self, y_name: str, y_span: Box, y_ticks: Ticker, side: float, remarks: list[str]) -> Frame:
        sweep, xs = self._sweep, self._grid[0]
        notes = [self.shown.runners[sweep.index].label]
        if self.shown.handles:
            notes.append(_("click to replay"))
        if sweep.boundary is not None:
            rates = sweep.axes["lr"]
            if np.min(sweep.boundary) <= rates.max() and np.max(sweep.boundary) >= rates.min():
                notes.append(_("dashed: the stable limit in theory"))
        notes += remarks + [_("rate chosen for each value")] * sweep.rate_chosen
        if sweep.validation_loss is not None and not sweep.varies_problem:
            notes.append(_("best: the least validation loss"))
        if sweep.provisional:
            notes.append(_("refining…"))
        x_ticks = _ticker(self._sweep, self._names[0])
        box = (float(xs[0]), float(xs[-1]), *y_span)
        x_name = _title(self._sweep, self._names[0], self.shown.theme.exact)
        return Frame(_("Outcomes"), tuple(notes), x_name, y_name, box, x_ticks, y_ticks, side=side, fills=True)

    def _loss_frame(self, picture: LossPicture | PathPicture) -> Frame:
        remarks = list(picture.remarks)
        if len(self._grid) == 1:
            frame = self._framed(picture.name, picture.box[2:], picture.ticker, 0, remarks)
        else:
            remarks.insert(0, _("colour: {loss}").format(loss=picture.name))
            frame = self._framed(
                _title(self._sweep, self._names[1], self.shown.theme.exact),
                picture.box[2:],
                _ticker(self._sweep, self._names[1]),
                62,
                remarks,
            )
        return replace(frame, box=picture.box, grid=len(self._grid) == 1)

    def _map(self, sweep: Sweep, theme: Theme) -> Frame:
        converged = sweep.status == Status.CONVERGED
        logs = np.log10(np.maximum(sweep.steps, 1))
        low, high = _step_span(logs[converged] if converged.any() else logs)
        rgba = theme.colors((logs - low) / (high - low))
        for status in set(Status) - {Status.CONVERGED}:
            rgba[sweep.status == status, :3] = 0.7 * rgb(status_color(status, theme)) + 0.3 * rgb(theme.paper)
        rgba[sweep.pending, :3] = rgb(theme.paper)
        unfinished = (sweep.status == Status.MAX_STEPS) & ~sweep.pending
        if unfinished.any():  # Shaded by rank, since losses span many powers of ten.
            rank = np.unique(sweep.loss[unfinished], return_inverse=True)[1]
            share = (0.2 + 0.8 * rank / max(rank.max(), 1))[:, None]
            rgba[unfinished, :3] = share * rgb(status_color(Status.MAX_STEPS, theme)) + (1 - share) * rgb(theme.paper)
        self._cells.place(rgba, *self._grid)
        self._bar = [((at - low) / (high - low), words) for at, words in _step_ticks(low, high)]
        ticks = _ticker(self._sweep, self._names[1])
        span = float(self._grid[1][0]), float(self._grid[1][-1])
        remarks = []
        if unfinished.any():
            remarks = [_("fainter grey: lower loss")]
        return self._framed(_title(self._sweep, self._names[1], self.shown.theme.exact), span, ticks, 58, remarks)

    def _curves(self, sweep: Sweep) -> Frame:
        first = self.shown.runners[0].trace.losses[0]
        loss = sweep.loss
        on_scale = (sweep.status != Status.DIVERGED) & (loss <= first + _MAX_RISE * abs(first))
        if sweep.varies_problem:  # Each value has a first loss of its own.
            on_scale = (sweep.status != Status.DIVERGED) & np.isfinite(loss)
        if not on_scale.any():
            loss, on_scale = np.nan_to_num(loss), ~on_scale
        loss_ticker: Ticker = linear_ticks
        if loss[on_scale].min() >= 0 and loss[on_scale].max() > _LOG_RATIO * loss[on_scale].min():
            loss = np.log10(np.maximum(loss, _LOG_FLOOR * loss[on_scale].max()))
            loss_ticker = log_ticks
        low, high = loss[on_scale].min(), loss[on_scale].max()
        high = max(high, low + 1e-6 * (abs(low) or 1))  # Equal losses still need a span.
        loss_heights, loss_ticks = _in_band(loss, (low, high), _BANDS[0], loss_ticker)
        steps = np.log10(np.maximum(sweep.steps, 1))
        step_heights, step_ticks = _in_band(steps, _step_span(steps), _BANDS[1], log_ticks)
        self._heights = [np.where(on_scale, loss_heights, _BANDS[0][1] + 0.03), step_heights]
        marked = [*loss_ticks, *step_ticks]

        def y_ticks(_low: float, _high: float, _most: float) -> Ticks:
            return marked

        if (on_scale | sweep.pending).all():
            remarks = []
        else:
            remarks = [_("row above the losses: off the scale")]
        return self._framed(_("final loss") + " " * 8 + _("steps"), (0.0, 1.0), y_ticks, 0, remarks)

    def paint_still(self, painter: QPainter) -> None:
        sweep, theme, area = self._sweep, self.shown.theme, self.area
        if self._losses:
            self._losses.paint(painter, self.pixels, area)
            return
        if len(self._grid) == 2:
            if (sweep.status == Status.CONVERGED).any():  # Only those cells take their colour from it.
                color_bar(painter, area, self.captions.height_name(_("steps")), self._bar, theme.colormap, theme)
        else:
            middle = self.unit_pixels(np.array([[0, 0.5], [1, 0.5]]))
            marks.segments(painter, middle[:1], middle[1:], marks.pen(faded(theme.muted, 0.55)))
            radius = 3.6 * theme.scale if sweep.varies_problem else 2.2
            for heights in self._heights:
                spots = self.pixels(np.column_stack([self._grid[0], heights]))
                for status in Status:
                    chosen = spots[(sweep.status == status) & ~sweep.pending]
                    marks.markers(painter, chosen, status, radius, status_color(status, theme), None)
        if sweep.boundary is not None:
            if len(self._grid) == 2:
                other = self._grid[1 - self._names.index("lr")]
            else:
                other = np.array([0.0, 1.0])
            line = np.column_stack(np.broadcast_arrays(np.log10(sweep.boundary), other))
            if self._names[0] != "lr":
                line = line[:, ::-1]
            painter.save()
            painter.setClipRect(area, Qt.ClipOperation.IntersectClip)
            painter.setPen(marks.pen(theme.ink, 1.6 * theme.scale, dashed=True))
            painter.drawPolyline(marks.polygon(self.pixels(line)))
            painter.restore()
        if sweep.validation_loss is not None and sweep.best is not None:
            place = [axis[i] for axis, i in zip(self._grid, sweep.best, strict=True)]
            if len(place) == 1:
                place.append(self._heights[0][sweep.best])
            paint_best(painter, sweep, self.pixels(np.array(place)), theme, area)
        keyed = [
            each
            for each in Status
            if (sweep.status[~sweep.pending] == each).any() and (each != Status.CONVERGED or len(self._grid) == 1)
        ]
        entries = [("■ " + _(STATUS_WORDS[status]), status_color(status, theme)) for status in keyed]
        marks.key(painter, entries, area.bottom() if len(self._grid) == 2 else area.center().y(), theme, area)

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        """A ball where the racer is set now. With one setting it sits on the axis, clear of the key."""
        scene, index = self.shown, self._sweep.index
        if index >= len(scene.race.plans):
            return
        if not set(self._names) <= set(variables(scene.race, index)):
            return
        values = [current_value(scene.race, index, name) or 0.0 for name in self._names]
        with np.errstate(divide="ignore"):
            now = [_axis_position(self._sweep, name, value) for name, value in zip(self._names, values, strict=True)]
        assert self.frame is not None
        bottom, top = self.frame.box[2:]
        spot = self.pixels(np.array([*now, bottom + 0.002 * (top - bottom)][:2]))
        if self.area.contains(*spot):
            color, theme = scene.runners[index].color, scene.theme
            if self._losses and len(now) == 1:  # A ball would pass for a point of the curves.
                ends = self.pixels(np.array([[now[0], bottom], [now[0], (bottom + top) / 2]]))
                marks.segments(painter, ends[:1], ends[1:], marks.pen(theme.muted, theme.scale, dashed=True))
                marks.markers(painter, ends[:1], 2, 5 * theme.scale, QColor(theme.ink), None)
                return
            marks.ball(painter, spot, color, 6 * theme.scale, racer_color(theme, color), theme)

    def _cell(self, at: QPointF) -> tuple[int, ...]:
        return tuple(
            int(np.abs(axis - value).argmin()) for axis, value in zip(self._grid, self.point_at(at), strict=False)
        )

    def hover(self, event: QMouseEvent) -> bool:
        if not self.area.contains(event.position()):
            return False
        sweep, cell = self._sweep, self._cell(event.position())
        if sweep.pending[cell]:
            return False
        values = ", ".join(f"{name} = {label(value)}" for name, value in sweep.values(cell).items())
        if sweep.rate_chosen:
            values += f", lr = {label(sweep.lr[cell])}"
        outcome = _("{status} after {steps} steps, loss {loss}").format(
            status=_(STATUS_WORDS[Status(sweep.status[cell])]), steps=sweep.steps[cell], loss=show(sweep.loss[cell])
        )
        if sweep.training_loss is not None and sweep.validation_loss is not None:
            outcome += "\n" + _("training loss {training}, validation loss {validation}").format(
                training=show(sweep.training_loss[cell]), validation=show(sweep.validation_loss[cell])
            )
        if sweep.nonzeros is not None:
            outcome += "\n" + _("non-zero weights: {count}").format(count=sweep.nonzeros[cell])
        QToolTip.showText(event.globalPosition().toPoint(), f"{values}\n{outcome}")
        return True

    def click(self, at: QPointF) -> None:
        cell = self._cell(at)
        if not self._sweep.pending[cell]:
            self.intents.replayed.emit(self._sweep.replay(cell))

    def reframe(self, box: Box, dragging: bool) -> None:
        if not dragging:
            ends = zip(self._names, np.reshape(box, (2, 2)), strict=False)
            constants = self._sweep.constants
            spans = np.ravel([10 ** pair.clip(-100, 100) if is_log(name, constants) else pair for name, pair in ends])
            if (spans[::2] < spans[1::2]).all():
                self.intents.sweep_moved.emit(tuple(spans.tolist()))


def _in_band(values: Array, span: Box, band: Box, ticker: Ticker) -> tuple[Array, Ticks]:
    """Heights for `values` (N,), and ticks, such that `span` (low, high) fills `band` (bottom, top)."""
    low, high = span
    bottom, top = band
    ticks = [(bottom + (top - bottom) * (at - low) / (high - low), words) for at, words in ticker(low, high, 3)]
    return bottom + (top - bottom) * (values - low) / (high - low), ticks


def _ticker(sweep: Sweep, name: str) -> Ticker:
    if is_whole(name, sweep.constants):
        return _doubling_ticks if is_log(name) else partial(linear_ticks, least_step=1)
    return log_ticks if is_log(name, sweep.constants) else linear_ticks


def _doubling_ticks(low: float, high: float, most: float) -> Ticks:
    """Powers of two, for an axis that holds the base-10 logarithms of counts."""
    powers = linear_ticks(low / np.log10(2), high / np.log10(2), most, 1)
    return [(power * np.log10(2), str(2 ** round(power))) for power, _words in powers if power >= 0]


def _step_ticks(low: float, high: float) -> Ticks:
    """For a colour bar of logarithms of counts of steps. Evenly spaced counts would crowd at its top."""
    counts = [first * 10**power for power in range(int(high) + 1) for first in (1, 2, 5)]
    ticks = [(float(np.log10(count)), label(count)) for count in counts if low <= np.log10(count) <= high]
    if 3 <= len(ticks) <= 6:
        return ticks
    return log_ticks(low, high, 4)


def _step_span(logs: Array) -> tuple[float, float]:
    """For logarithms of counts of steps: wide enough for whole ticks."""
    high = max(float(logs.max()), 1.0)
    return min(float(logs.min()), high - 0.3), high


def _title(sweep: Sweep, name: str, brief: bool = False) -> str:
    if name == "lr":
        return _("learning rate η")
    if name in sweep.constants:
        return name
    rows = problem_settings(sweep.race, sweep.index)
    if name in rows:
        return _(rows[name].title)
    return titled(name).split()[0] if brief else titled(name)


def _axis_position(sweep: Sweep, name: str, values: Array | float) -> Array:
    if is_log(name, sweep.constants):
        return np.log10(values)
    return np.asarray(values)
