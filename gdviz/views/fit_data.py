"""What the flat and the 3-D fit views share."""

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.engine.chance import batch_rows
from gdviz.problems.fit import Fit
from gdviz.views.scene import Scene

MOST_GHOSTS = 40


class Shown:
    """The rows that are drawn: all of them, or a fixed sample, so that a frame costs the same at any size."""

    def __init__(self, f: Fit, most: int) -> None:
        rows = f.sample(most)
        self.f, self.x, self.y = f, f.data.x[rows], f.y[rows]

    def predict(self, theta: Array, x: Array) -> Array:
        """In the target's own terms: for a classifier, a probability."""
        p = self.f.predict(theta, x) if len(x) else np.zeros(0)
        return 1 / (1 + np.exp(-p)) if self.f.classifies else p

    def batch(self, scene: Scene) -> tuple[Array, Array]:
        """Features and targets of the mini-batch that the next step uses."""
        plan, chosen, rows = scene.race.plans[scene.chosen.index], scene.chosen, np.zeros(0, int)
        if plan.batch_size and chosen.status(scene.at) is None:
            if self.f.rows <= 20_000:
                rows = batch_rows(plan.seed, self.f.rows, plan.batch_size, plan.shuffle, chosen.step(scene.at) + 1)
            elif scene.inside and scene.inside.trace is chosen.trace and scene.inside.batch is not None:
                rows = scene.inside.batch
        return self.f.data.x[rows[:300]], self.f.y[rows[:300]]


def fit_notes(shown: Shown, scene: Scene) -> list[str]:
    notes = []
    if len(shown.y) < shown.f.rows:
        notes.append(_("{shown:,} of {rows:,} rows drawn").format(shown=len(shown.y), rows=shown.f.rows))
    if scene.race.plans[0].batch_size:
        notes.append(_("ringed: this mini-batch"))
    if scene.race.experiment.problem.truth:
        notes.append(_("dashed: the truth"))
    return notes


def ghosts(scene: Scene) -> list[tuple[Array, float]]:
    """Fits left behind at the steps that lowered the loss by much, each with a strength that fades with age."""
    trace, step = scene.chosen.trace, scene.chosen.step(scene.at)
    if scene.view.ghosts is None or scene.chosen.hidden:
        return []
    steps = np.flatnonzero(-np.diff(trace.losses[: min(step, 10_000) + 1]) > scene.view.ghosts)[-MOST_GHOSTS:]
    return [(trace.path[each + 1], 0.35 + 0.65 * 0.93 ** (step - each)) for each in steps]


def padded(values: Array, share: float = 0.08) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = share * (high - low) or 0.5 * (abs(high) or 1)
    return low - margin, high + margin
