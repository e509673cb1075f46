"""The loss, the rate and the sharpness of a watched program."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.core.numbers import show
from gdviz.scene.units import to_units
from gdviz.scene.watch.curves import Points, held
from gdviz.scene.watch.scene import TrackRunner, WatchScene
from gdviz.views.paint.styling import racer_color
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d.frame import Frame
from gdviz.views.plot2d.loss_parts.guides import paint_guides
from gdviz.views.plot2d.loss_parts.references import Guide
from gdviz.views.watch.step_plot import Line, StepPlot


def _thinning(scene: WatchScene) -> list[str]:
    thinned = [runner.track for runner in scene.runners if runner.track.thinned]
    words = _("{kept:,} of {count:,} steps were kept")
    return [words.format(kept=len(track.steps), count=track.count) for track in thinned[:1]]


class LossPlot(StepPlot):
    title = N_("Loss")

    def framed(self, scene: WatchScene, chosen: TrackRunner) -> Frame:
        notes = _thinning(scene)
        if scene.left_out:
            count = len(scene.runners)
            notes.append(_("{shown} of {count} descents").format(shown=count, count=count + scene.left_out))
        return self.plotted([Line(runner, runner.color, runner.losses) for runner in scene.runners], _("loss"), notes)


class RatePlot(StepPlot):
    title = N_("Learning rate")

    def framed(self, scene: WatchScene, chosen: TrackRunner) -> Frame:
        rates = {runner: Points(runner.track.steps, runner.track.rates).finite() for runner in scene.runners}
        lines = [Line(runner, runner.color, points) for runner, points in rates.items() if len(points)]
        if not lines:
            return self.excused(_("The rate is not known."))
        notes = [_("measured from the updates")] * any(not line.runner.track.optimizer for line in lines)
        highest = [line.points.values.max() for line in lines]
        if max(highest) > 20 * min(highest) > 0:
            return self.plotted(lines, "η", notes, log=True)
        return self.plotted(lines, "η", notes, log=False, also=[0.0])


class SharpnessPlot(StepPlot):
    title = N_("Sharpness")

    @staticmethod
    def runners_drawn(scene: WatchScene) -> tuple[TrackRunner, ...]:
        return tuple(runner for runner in scene.runners if runner.key in scene.sharpness)

    def framed(self, scene: WatchScene, chosen: TrackRunner) -> Frame:
        self._guides: list[tuple[Guide, Array]] = []
        found = {runner: scene.sharpness[runner.key] for runner in self.runners_drawn(scene)}
        if not found:
            return self.excused("")
        limits = {runner: each.limits for runner, each in found.items() if np.isfinite(each.limits).any()}
        notes = [_("dashed: the most that this rate can stand")] * bool(limits)
        lowest = [limit[np.isfinite(limit)].min() for limit in limits.values()]
        lines = [Line(runner, runner.color, Points(each.steps, each.values)) for runner, each in found.items()]
        frame = self.plotted(lines, _("Sharpness").lower(), notes, also=lowest)
        for runner, limit in limits.items():
            steps = found[runner].steps
            units = to_units(np.column_stack([steps, self.scale_shown.scaled(limit)]), frame.box)
            units[~np.isfinite(limit)] = np.nan
            self._guides.append((Guide(steps, limit, racer_color(scene.theme, runner.color).name()), units))
        return frame

    def paint_still(self, painter: QPainter) -> None:
        super().paint_still(painter)
        if not self.excuse:
            paint_guides(painter, self._guides, Viewport(None, self.area, self.unit_pixels), self.shown.theme)

    def words_at(self, step: int, at: QPointF) -> str:
        lines = []
        for runner in self.runners_drawn(self.shown):
            points = self.shown.sharpness[runner.key]
            row = held(points.steps, step)
            words = _("{name}, step {step}\nsharpness = {value}")
            lines.append(words.format(name=runner.label, step=points.steps[row], value=show(points.values[row])))
        return "\n".join(lines)
