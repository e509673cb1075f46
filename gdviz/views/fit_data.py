"""What the flat and the 3-D fit views share."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.engine.randomness import batch_rows
from gdviz.problems.fits.fit import Fit
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, racer_color

MOST_GHOSTS = 40
"""Earlier fits that are drawn. Each one is evaluated at every frame."""
MOST_RINGS = 300
"""Rows of a mini-batch that are ringed. More would cover the data."""
_MAX_ROWS_TO_SHUFFLE = 20_000
"""Finding the mini-batch of a larger table would delay the frame, so it is taken from the step's detail."""
_GHOST_STEPS = 10_000
"""Only so many steps are searched for earlier fits, since the search is made at every frame."""
_FRAME_BUDGET = 4e7
"""The cost of the predictions that one frame can afford: a few milliseconds."""


def affordable_rows(f: Fit, most: int) -> int:
    """How many rows can be predicted at every frame, up to `most`."""
    return int(min(most, max(200, _FRAME_BUDGET / max(f.model.cost, 1))))


def held_position(runner: Runner, at: float) -> Array:
    """Where it is at the playhead. If its trace is thinned, at the last step before that is at hand."""
    if runner.trace.thinned:
        return runner.trace.held(runner.step(at))[1]
    return runner.position(at)


def held_notes(scene: Scene) -> list[str]:
    """Says so if `held_position` is not the playhead's for the chosen racer."""
    step = scene.chosen.step(scene.at)
    held = scene.chosen.trace.held(step)[0]
    if scene.until is not None and scene.chosen.trace.thinned:  # A note of one length does not move a video's axes.
        words = _("at step {step:,}")
        return [words.format(step=held).ljust(len(words.format(step=int(scene.until))), "\N{FIGURE SPACE}")]
    if held == step:
        return []
    return [_("at step {step:,}").format(step=held)]


class DrawnRows:
    """The rows that are drawn: all of them, or a fixed sample, so that a frame costs the same at any size."""

    def __init__(self, f: Fit, most: int) -> None:
        rows = f.sample(most)
        self.f = f
        self.rows = rows
        self.x = f.data.x[rows]
        self.y = f.y[rows]

    def held_out(self, most: int) -> "DrawnRows | None":
        """The validation rows that are drawn with these."""
        if self.f.validation is None:
            return None
        return DrawnRows(self.f.validation, most)

    def predict(self, theta: Array, x: Array) -> Array:
        """Shape (rows,), in the target's own terms: for a classifier of two classes, a probability."""
        if len(x):
            p = self.f.predict(theta, x)
        else:
            p = np.zeros(0)
        return 1 / (1 + np.exp(-p)) if self.f.classifies else p

    def batch(self, scene: Scene) -> Array:
        """The rows of the mini-batch that the next step uses, or the first `MOST_RINGS` of them."""
        plan = scene.race.plans[scene.chosen.index]
        chosen = scene.chosen
        rows = np.zeros(0, int)
        if plan.batch_size and _has_rings(scene):
            if self.f.rows <= _MAX_ROWS_TO_SHUFFLE:
                rows = batch_rows(plan.seed, self.f.rows, plan.batch_size, plan.shuffle, chosen.step(scene.at) + 1)
            elif scene.current and scene.current.batch is not None:
                rows = scene.current.batch
        return rows[:MOST_RINGS]


def _has_rings(scene: Scene) -> bool:
    return not scene.chosen.hidden and scene.chosen.status(scene.at) is None


def fit_notes(shown: DrawnRows, held_out: DrawnRows | None, scene: Scene, draws_function: bool) -> list[str]:
    """`draws_function` says whether the fit is drawn as a curve or a sheet, as the truth and earlier fits then are."""
    notes, batch_size = held_notes(scene), scene.race.plans[scene.chosen.index].batch_size
    parts = [part for part in (shown, held_out) if part]
    drawn, rows = sum(len(part.y) for part in parts), sum(part.f.rows for part in parts)
    if drawn < rows:
        notes.append(_("{shown:,} of {rows:,} rows drawn").format(shown=drawn, rows=rows))
    if held_out:
        notes.append(_("hollow: validation rows"))
    if batch_size and _has_rings(scene):
        some = _("ringed: {count} rows of this mini-batch").format(count=MOST_RINGS)
        notes.append(some if batch_size > MOST_RINGS else _("ringed: this mini-batch"))
    if draws_function and scene.race.truth:
        notes.append(_("dashed: the truth"))
    if draws_function and ghosts(scene):
        notes.append(_("faint: earlier fits"))
    return notes


def paint_batch(painter: QPainter, spots: Array, radius: float, color: QColor, theme: Theme) -> None:
    """A glow and a ring around the mini-batch's rows, which are at these pixels (N, 2) and have this radius."""
    ring = radius + 3.5 * theme.scale
    marks.markers(painter, spots, 0, ring + 3.5 * theme.scale, faded(color, 0.2), None)
    marks.markers(painter, spots, 0, ring, faded(theme.paper, 0.75), marks.pen(color, 2 * theme.scale))


def paint_absent(
    painter: QPainter, runners: list[Runner], scene: Scene, bounds: QRectF, boundaries: bool = False
) -> None:
    """Name the runners of the legend whose fits, or decision boundaries, lie wholly outside the picture."""
    taken: list[QRectF] = []
    if boundaries:
        text = _("no boundary in the picture")
    else:
        text = _("the fit is off the picture")
    for runner in runners:
        words = _("{name}: {text}").format(name=runner.label, text=text)
        top = bounds.center().x(), bounds.top()
        marks.tag(painter, top, words, racer_color(scene.theme, runner.color), scene.theme, bounds, taken)


def ghosts(scene: Scene) -> list[tuple[Array, float]]:
    """Fits left behind at the steps that lowered the loss by much, each with a strength that fades with age."""
    trace, step = scene.chosen.trace, scene.chosen.step(scene.at)
    if scene.view.ghosts is None or scene.chosen.hidden:
        return []
    steps = np.flatnonzero(-np.diff(trace.losses[: min(step, _GHOST_STEPS) + 1]) > scene.view.ghosts)[-MOST_GHOSTS:]
    return [(trace.held(each + 1)[1], 0.35 + 0.65 * 0.93 ** (step - each)) for each in steps]
