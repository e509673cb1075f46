"""Everything that a view may draw in one frame of a race."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gdviz.analysis.basins import Basins
from gdviz.analysis.landscape import Box, Landscape, widened
from gdviz.analysis.survey import Survey
from gdviz.analysis.sweep import Sweep
from gdviz.analysis.theory.facts import Theory
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show, show_all
from gdviz.engine.plan import Status
from gdviz.engine.single import Run
from gdviz.engine.trace import Trace
from gdviz.experiment.experiment import View
from gdviz.experiment.race import Race
from gdviz.optimizers.constrained import Barrier
from gdviz.optimizers.explain import Explanation
from gdviz.problems.fits.fit import as_fit
from gdviz.scene.backprop import Backprop, PassStage, pass_stages
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.optimality import Balance, centre
from gdviz.scene.step_parts import Trials, with_landing

_HESSIAN_ROWS = 2000
"""Enough rows of data for the shape of an ellipse, and few enough to follow the playhead."""


@dataclass(frozen=True, eq=False)
class Runner(BaseRunner):
    """A racer or a recorded path, as it is drawn. Racers come first, in the experiment's order."""

    trace: Trace
    recorded: bool = False
    printed: tuple[int, ...] = ()
    """The steps that a recorded path has, if it lacks some."""
    run: Run | None = None
    """What made a racer's trace, and can explain its steps."""

    @property
    def finished(self) -> bool:
        return self.recorded or self.trace.status is not None

    @property
    def steps(self) -> int:
        return self.trace.steps

    def known_step(self, at: float) -> int:
        """The last step up to `at` whose position is known. A recorded path may lack those between."""
        step = self.step(at)
        return max((each for each in self.printed if each <= step), default=step)

    def status(self, at: float) -> Status | None:
        """None until the playhead reaches the run's end."""
        if at >= self.trace.steps:
            return self.trace.status
        return None

    def position(self, at: float) -> Array:
        """Between two iterates, on the straight line between them. Where a thinned trace lacks one, the last held."""
        step = self.step(at)
        held, here = self.trace.held(step)
        if held != step or step in (at, self.trace.steps):
            return here
        ahead = self.trace.held(step + 1)[1]
        return np.asarray((step + 1 - at) * here + (at - step) * ahead)


@dataclass(frozen=True, eq=False)
class StepDetail:
    """A close look at the chosen racer's next step. `batch` holds its data rows, unless it uses them all.

    `gradient` is the true one: of all rows, with no noise and no clipping. A small network has `backprop`.
    """

    trace: Trace
    explanation: Explanation
    gradient: Array
    hessian: Array | None
    batch: Array | None
    score: float | None
    backprop: Backprop | None = None
    trials: Trials | None = None
    centre: tuple[Array, Array] | None = None
    """The point (1, D) of a barrier's central path at this step's weight, and the loss (1,) there."""

    @classmethod
    def of(cls, run: Run, trace: Trace, step: int, curvature: bool, row: int | None = None) -> "StepDetail":
        explanation, f, batch = run.explain(step), run.f, run.batch(step)
        fit, backprop = as_fit(f), None
        with np.errstate(all="ignore"):
            altered = run.plan.random or run.plan.clip is not None
            if altered:
                gradient = f.gradient(explanation.theta)
            else:
                gradient = explanation.gradient
            if curvature:
                hessian = f.sampled(_HESSIAN_ROWS).hessian(explanation.theta)
            else:
                hessian = None
            if fit and pass_stages(fit.network):
                backprop = Backprop.of(fit, explanation.theta, explanation.gradient, batch, row)
            trials, on_path = Trials.of(explanation, f), None
            if isinstance(run.plan.optimizer, Barrier):
                point = centre(run, explanation.theta, float(explanation.values["weight"]))
                if point is not None:
                    on_path = point[None], f.value(point[:, None])
            explanation = with_landing(run, explanation)
        score = f.score(explanation.theta)
        return cls(trace, explanation, gradient, hessian, batch, score, backprop, trials, on_path)


@dataclass(frozen=True, eq=False)
class Scene(BaseScene[Runner]):
    race: Race
    survey: Survey
    landscape: Landscape | None
    view: View
    moving: bool = False
    """Whether the playhead is running too fast for one step's terms to be read."""
    detail: StepDetail | None = None
    stage: int | None = None
    """In slow mode, the index of the term that is being acted out. It is −1 during a `pass_stage`."""
    pass_stage: PassStage | None = None
    """In slow mode, the stage of backpropagation that is being acted out."""
    sharpness: Mapping[Trace, tuple[Array, Array, Array | None]] | None = None
    """For each racer that has ended: some steps, the largest curvature at each, and the most that it can stand."""
    theory: Theory | None = None
    basins: Basins | None = None
    sweep: Sweep | None = None
    balance: Balance | None = None
    """At the end of the chosen racer's run, with constraints or an L1 penalty."""
    central_path: tuple[Array, Array] | None = None
    """If the chosen racer is a barrier: positions (N, D), and the losses (N,) there."""
    map_shape: float | None = None
    """The width over the height of the room that the map should fill. With none, it shows exactly the `box`."""

    @property
    def shows_geometry(self) -> bool:
        """Whether projections and multipliers are drawn. An export keeps them, though it drops the step's terms."""
        return self.race.f.composite and self.race.experiment.view.terms and not self.withheld

    @property
    def chosen(self) -> Runner:
        return self.runners[min(self.view.chosen, len(self.race.plans) - 1)]

    @property
    def chosen_has_ended(self) -> bool:
        """Whether the chosen racer's run is complete, and no drag is about to replace it."""
        return self.chosen.trace.status is not None and not self.preview

    @property
    def box(self) -> Box:
        """What map and curve show. While the user pans, it runs ahead of the landscape's own."""
        assert self.landscape is not None
        wanted = self.view.range
        if wanted and len(wanted) == len(self.landscape.box):
            return wanted
        return self.landscape.box

    @property
    def start_is_free(self) -> bool:
        """Whether the start can be dragged: in the window, unless a goal locks it."""
        goal = self.race.experiment.goal
        return self.handles and (goal is None or "start" in goal.free)

    @property
    def fills_map(self) -> bool:
        """Whether the map may show more than the `box`. A figure may not, nor basins, whose shares are of the box."""
        return self.handles and not self.view.basins

    @property
    def on_map(self) -> "Scene":
        """With the box and the landscape widened to `map_shape`."""
        if self.landscape is None or self.map_shape is None:
            return self
        view = self.view.but(range=widened(self.box, self.map_shape))
        return replace(self, view=view, landscape=self.landscape.wider or self.landscape)

    @property
    def current(self) -> StepDetail | None:
        """`detail`, if it is about the step at the playhead."""
        detail, chosen = self.detail, self.chosen
        fresh = detail and detail.trace is chosen.trace and detail.explanation.t == chosen.step(self.at) + 1
        if fresh:
            return detail
        return None

    @property
    def axis_names(self) -> list[str]:
        assert self.landscape is not None
        f, chosen = self.landscape.f, self.landscape.plane.parameters
        if chosen is None:
            return [_("principal direction {number}").format(number=number) for number in (1, 2)]
        linear = f.linear
        names = [_("weight of {name}").format(name=f.labels[i]) if linear and i else f.labels[i] for i in chosen]
        if f.whitened:
            scaled = _("{name} (whitened)")
        else:
            scaled = _("{name} (scaled)")
        if f.scaled:
            return [scaled.format(name=name) for name in names]
        return names

    def describe(self, index: int, step: int) -> str:
        """One iterate's numbers, as plain text. Of a thinned trace, those of the last iterate that it holds."""
        runner = self.runners[index]
        trace = runner.trace
        step, position = trace.held(step)
        with np.errstate(all="ignore"):
            theta = self.race.f.to_user(position)
        words = _("{name}, step {step}\nθ = {theta}\nloss = {loss}\ngradient norm = {slope}")
        if trace.measured(step) != step:
            words += "\n" + _("Losses and ‖∇J‖ as measured at step {step:,}").format(step=trace.measured(step))
        return words.format(
            name=runner.label,
            step=step,
            theta=show_all(theta, 6),
            loss=show(trace.losses[step], 6),
            slope=show(trace.slopes[step]),
        )
