"""The Result dock's table of constraints: each one's value, whether it is active, and its multiplier."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.engine.stationarity.closeness import position_rounding, within_reach
from gdviz.engine.stationarity.kkt import multipliers
from gdviz.experiment.race import Race
from gdviz.scene.scene import Scene
from gdviz.ui.docks.grid import Grid
from gdviz.ui.docks.scores import position_of
from gdviz.ui.fields import describe
from gdviz.ui.state.context import Context
from gdviz.ui.style import as_tooltip
from gdviz.ui.widgets import boxed, column

_MOST_LISTED = 60
_MOST_INSTANT = 8
"""With more constraints, even their values may take a good part of a frame."""


class MultiplierTable(QWidget):
    """The multipliers come from a worker once the playhead rests, and no other step's stand in for them meanwhile."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.grid = Grid([_("Constraint"), "c(θ)", _("State"), "λ"], ["-8.8e-18", _("inactive"), "-0.8888"])
        help = _("Each constraint as c(θ) ≤ 0 or c(θ) = 0, and the multiplier λ that best balances the gradient here.")
        describe(self.grid, _("Constraints"), help)
        boxed(column(self.grid), into=self)
        self._asked: object = None
        self._numbers: list[list[str]] | None = None

    def follow(self, scene: Scene) -> None:
        race, trace, step = scene.race, scene.chosen.trace, scene.chosen.step(scene.at)
        constraints = race.f.constraints
        self.setVisible(constraints is not None)
        if constraints is None:
            self._asked = None
            return
        if (trace, step) != self._asked:
            self._ask(scene, len(constraints) <= _MOST_INSTANT and len(race.start) <= _MOST_LISTED)
        texts = [each.label for each in constraints.constraints[:_MOST_LISTED]]
        numbers = self._numbers or [["…", "", ""]] * len(texts)
        rows = [[text, *cells] for text, cells in zip(texts, numbers, strict=False)]
        self.grid.fill(rows + [["…", "", "", ""]] * (len(constraints) > _MOST_LISTED), 6)
        for index, text in enumerate(texts):
            self.grid.cell(index, 0).setToolTip(as_tooltip(text))

    def _ask(self, scene: Scene, instant: bool) -> None:
        trace, step, worker = scene.chosen.trace, scene.chosen.step(scene.at), self._context.workers.multipliers
        theta = position_of(scene)
        worker.cancel()
        self._asked = self._numbers = None
        if theta is None:
            return
        if instant:
            self._numbers = [[*cells, "…"] for cells in _states(scene.race, theta)]
        if not scene.preview and not self._context.playback.playing:
            self._asked = trace, step
            worker.call(partial(_with_multipliers, scene.race, theta), self._receive)

    def _receive(self, numbers: list[list[str]]) -> None:
        self._numbers = numbers
        self._context.playback.request_frame()


@np.errstate(all="ignore")
def _states(race: Race, theta: Array) -> list[list[str]]:
    """For each constraint: c(θ), which is 0 where only rounding is left, and its state in a word."""
    constraints = race.f.constraints
    assert constraints is not None
    values, violated = constraints.values(theta), constraints.violations(theta) > 0
    steepness = np.abs(np.nan_to_num(constraints.normals(theta), posinf=0.0, neginf=0.0))
    reach = steepness @ within_reach(race.f, theta, race.start)
    values = np.where(np.abs(values) <= position_rounding(race.f) * steepness @ np.abs(theta), 0.0, values)
    rows = []
    for value, is_violated, near in zip(values, violated, reach, strict=True):
        state = _("violated") if is_violated else _("inactive")
        if abs(value) <= near < np.inf:
            state = _("active")
        rows.append([show(value, 3), state])
    return rows


def _with_multipliers(race: Race, theta: Array) -> list[list[str]]:
    states = _states(race, theta)
    with np.errstate(all="ignore"):
        if not np.isfinite(race.f.value(theta)):
            return [[*cells, ""] for cells in states]
    found = multipliers(race.f, theta, race.start)
    return [[*cells, show(each, 4)] for cells, each in zip(states, found, strict=True)]
