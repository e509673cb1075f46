"""The gradient and the update of each layer: a line for each of a few, and a row of colours for each of many."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.core.numbers import show
from gdviz.recording.recording import Measures
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import Ticks
from gdviz.scene.watch.curves import Points, Scale, held
from gdviz.scene.watch.scene import TrackRunner, WatchScene
from gdviz.views.intents import Intents
from gdviz.views.paint.styling import faded
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d.color_field import SmoothImage, color_bar
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.loss_parts.axes import whole_ticks
from gdviz.views.watch.step_plot import Line, StepPlot, padded

MOST_LINES = 10
_COLUMNS = 500
"""Of the picture of many layers."""
_LONGEST_NAME = 16
_LINE_RAMPS = {False: ((0.46, 0.19, 305), (0.66, 0.13, 150)), True: ((0.70, 0.16, 310), (0.87, 0.15, 140))}
"""From the input layer to the output, in OKLCH, for the light and the dark theme."""
_LEAST_RANGE = np.array([0.2, 5])
"""The axis covers these multiples of the median, so that a small wobble looks small."""
_OUTLIERS = 0.5
"""The percentage at each end of the colour bar that shares the last colour."""


def _short(name: str) -> str:
    if len(name) > _LONGEST_NAME:
        return "…" + name[1 - _LONGEST_NAME :]
    return name


class LayerPlot(StepPlot):
    """Of the chosen runner. A subclass gives `quantity`, in English, and `sizes`."""

    quantity = ""

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents)
        self._image = self.add(SmoothImage())
        self._image.smooth = False
        self.colors: Scale | None = None
        """The scale of the colour bar, if the layers are rows of colours."""
        self._line_theme: Theme | None = None

    @staticmethod
    def sizes(measures: Measures) -> tuple[Array, Array]:
        """The values (M, L), and which of them (M, L) mean something."""
        raise NotImplementedError

    def notes(self, runner: TrackRunner) -> list[str]:
        track = runner.track
        notes = [runner.name] * (len(self.shown.runners) > 1)
        if len(track.measures.steps) < track.count:
            notes.append(_("measured at {count} of the steps").format(count=len(track.measures.steps)))
        return notes

    def line_theme(self) -> Theme:
        return self._line_theme or self.shown.theme

    def arrange(self, scene: WatchScene) -> Frame | None:
        frame = super().arrange(scene)
        if self.excuse:
            self.colors = None
        self._image.setVisible(self.colors is not None)
        return frame

    def framed(self, scene: WatchScene, chosen: TrackRunner) -> Frame:
        self.colors = None
        measures, layers = chosen.track.measures, chosen.track.layers
        self._values, meant = self.sizes(measures)
        if not meant.any():
            return self.excused(_("Nothing has been measured."))
        if len(layers) > MOST_LINES:
            return self._colored(chosen, meant)
        ramp = replace(scene.theme, ramp=_LINE_RAMPS[scene.theme.dark]).colormap
        rows = ramp[np.linspace(0, 255, len(layers)).astype(int)].tolist()
        self._line_theme = replace(scene.theme, racers=tuple(QColor(*row).name() for row in rows))
        lines = [
            Line(chosen, index, Points(measures.steps, self._values[:, index]).taking(meant[:, index]), _short(name))
            for index, name in enumerate(layers)
        ]
        positive = self._values[np.isfinite(self._values) & (self._values > 0)]
        also = np.median(positive) * _LEAST_RANGE if len(positive) else [0.0, 1.0]
        lines = [line for line in lines if len(line.points)]
        return self.plotted(lines, _(self.quantity), self.notes(chosen), True, [*also])

    def _colored(self, runner: TrackRunner, meant: Array) -> Frame:
        """The input layer is the top row."""
        theme, span, steps = self.shown.theme, self.shown.span([runner]), runner.track.measures.steps
        xs = np.linspace(max(span[0], 0), max(min(span[1], runner.steps), span[0] + 1), _COLUMNS)
        rows, names = held(steps, xs + 0.5), [_short(name) for name in reversed(runner.track.layers)]
        values, meant = self._values[rows, ::-1], meant[rows, ::-1]
        usable = np.isfinite(values) & (values > 0)
        ends = np.percentile(values[usable], [_OUTLIERS, 100 - _OUTLIERS]) if usable.any() else np.ones(1)
        self.colors = Scale.of(ends, log=True)
        level = np.where(usable, self.colors.shares(values), np.nan)
        rgba = theme.colors(level)
        notes = [_("colour: {quantity}").format(quantity=_(self.quantity)), _("log scale"), *self.notes(runner)]
        notes += [_("extremes cut off")] * bool((np.abs(level - 0.5) > 0.5).any())
        for cells, color, words in (
            (values == 0, theme.warn, _("amber: exactly 0")),
            (meant & ~np.isfinite(values), theme.bad, _("red: NaN or infinite")),
        ):
            rgba[cells] = QColor(color).getRgb()
            notes += [words] * bool(cells.any())
        self._image.place(rgba, xs, np.arange(len(names)))
        self.lines = []

        def ticks(_low: float, _high: float, most: float) -> Ticks:
            rows = np.unique(np.linspace(0, len(names) - 1, max(2, int(1.6 * most))).round().astype(int))
            return [(row, names[row]) for row in rows.tolist()]

        notes += self.cut_short([runner], span)
        box, y_name = (*padded(span), -0.5, len(names) - 0.5), _("{count} layers").format(count=len(names))
        return Frame(
            _(self.title), tuple(notes), _("step"), y_name, box, whole_ticks, ticks, False, side=66, fills=True
        )

    def paint_still(self, painter: QPainter) -> None:
        super().paint_still(painter)
        scale, theme = self.colors, self.shown.theme
        if scale:
            marked = scale.ticks(scale.low, scale.high, self.area.height() / 36 / theme.scale)
            ticks = [((at - scale.low) / (scale.high - scale.low), words) for at, words in marked]
            color_bar(painter, self.area, "", ticks, theme.colormap, theme)

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        scene = self.shown
        if self.colors and scene.at < scene.steps:
            ahead = QRectF(self.area)
            ahead.setLeft(float(self.x_pixels(np.array(scene.at))))
            painter.fillRect(ahead, faded(scene.theme.paper, 0.5))
        super().paint_moving(painter, viewport)

    def words_at(self, step: int, at: QPointF) -> str:
        chosen = self.shown.chosen
        assert chosen is not None
        steps, layers = chosen.track.measures.steps, chosen.track.layers
        row, shown = held(steps, step), range(len(layers))
        if self.colors:
            layer = len(layers) - 1 - int(np.clip(round(self.point_at(at)[1]), 0, len(layers) - 1))
            shown = range(layer, layer + 1)
        heading = _("{name}, step {step}").format(name=_(self.quantity), step=steps[row])
        return "\n".join([heading, *(f"{layers[each]}: {show(self._values[row, each], 3)}" for each in shown)])


class GradientPlot(LayerPlot):
    title, quantity = N_("Gradient by layer"), N_("gradient norm")

    @staticmethod
    def sizes(measures: Measures) -> tuple[Array, Array]:
        return measures.gradients, np.ones(measures.gradients.shape, bool)


class UpdatePlot(LayerPlot):
    title, quantity = N_("Update by layer"), N_("update / weights")

    @staticmethod
    def sizes(measures: Measures) -> tuple[Array, Array]:
        """Weights that are all 0 give no scale, unless they do not move."""
        still = measures.updates == 0
        return np.where(still, 0.0, measures.updates / measures.weights), still | (measures.weights != 0)

    def notes(self, runner: TrackRunner) -> list[str]:
        return super().notes(runner) + [_("estimated from a sample")] * runner.track.estimated
