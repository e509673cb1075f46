"""Which guides a plot has, and the notes that go with them."""

from dataclasses import dataclass

import numpy as np

from gdviz.analysis.theory.bounds import Quantity, bounds_for, problem_failure
from gdviz.analysis.theory.facts import Theory
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.text import listed
from gdviz.experiment.curves import read_curve
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.ticks import label
from gdviz.views.plot2d.series import abscissas, against, current_theory

_POINTS = 150
"""Of a guide, once evenly and once by ratios, so that it is smooth on either kind of axis."""
_MOST_REASONS = 3
"""More would crowd out the plot. That of the chosen racer is always among them."""


@dataclass(frozen=True, eq=False)
class Guide:
    """`x` and `y` have shape (N,), in the units of the axes' names. `y` is NaN where there is a gap."""

    x: Array
    y: Array
    color: str
    label: str = ""
    dotted: bool = False
    runner: Runner | None = None
    """The one that it bounds."""


def references(
    scene: Scene, runners: list[Runner], horizon: int, right: float, every_step: bool = False
) -> tuple[list[Guide], list[str]]:
    """For a plot of these runners up to the step `horizon`, whose x axis ends at `right`.

    A bound has enough points to look smooth, or else one at `every_step`.
    """
    view, theory = scene.view, current_theory(scene)
    guides, notes = _limits(scene, runners)
    if theory is None:
        return guides, notes
    constants, used = theory.constants(scene.race.start), set()
    if view.bounds and (view.plot == "gap" or view.plot == "distance"):
        racers = [each for each in runners if not each.recorded]
        guides, notes = _bounds(scene, theory, racers, horizon, view.plot, every_step)
        used = {"L", "μ", *"".join(guide.label for guide in guides)}
        if guides and theory.optimum:
            constants["Δ"] = float(scene.chosen.trace.losses[0]) - theory.optimum.loss
            constants["D"] = theory.assumptions.diameter or np.inf
    elif view.bounds and view.plot == "loss":
        notes.append(_("the bounds are on the plots of the gap and the distance"))
    for text in view.curves:
        curve, k = read_curve(text), _samples(right)
        unknown = [symbol for symbol in curve.symbols if symbol != "k" and symbol not in constants]
        if unknown:
            notes.append(_("{curve} is not drawn: {name} is not known").format(curve=text, name=unknown[0]))
            continue
        guides.append(Guide(k, curve.values(k, constants), scene.theme.ink, text, dotted=True))
        used |= set(curve.symbols)
    if view.curves and against(scene) != "steps":
        notes.append(_("in typed curves, k is the number on the x axis"))
    values = ", ".join(f"{symbol}\xa0=\xa0{label(value)}" for symbol, value in constants.items() if symbol in used)
    return guides, [values, *notes] if values else notes


def _color(scene: Scene, runner: Runner) -> str:
    return scene.theme.racers[runner.color % len(scene.theme.racers)]


def _samples(last: float) -> Array:
    return np.union1d(np.linspace(0, last, _POINTS), np.geomspace(min(1, last), last, _POINTS))


def _limits(scene: Scene, runners: list[Runner]) -> tuple[list[Guide], list[str]]:
    """On the plot of the sharpness, the most that each racer's rate can stand."""
    guides = []
    if scene.view.plot == "sharpness" and scene.sharpness:
        for runner in runners:
            steps, _sharpness, limit = scene.sharpness[runner.trace]
            color = _color(scene, runner) if len(runners) > 1 else scene.theme.bad
            if limit is not None:
                guides.append(Guide(abscissas(scene, runner, steps.astype(int)), limit, color, runner=runner))
    return guides, [_("dashed: the most that this rate can stand")] * bool(guides)


def _bounds(
    scene: Scene, theory: Theory, racers: list[Runner], horizon: int, quantity: Quantity, every_step: bool
) -> tuple[list[Guide], list[str]]:
    failure = problem_failure(theory)
    if failure:
        return [], [_("no bounds: {reason}").format(reason=failure)]
    guides: list[Guide] = []
    uncovered: dict[str, list[str]] = {}
    for runner in sorted(racers, key=lambda runner: runner is not scene.chosen):
        plan, loss = scene.race.plans[runner.index], float(runner.trace.losses[0])
        bounds, reason = bounds_for(theory, plan, scene.race.start, loss, quantity)
        if reason:
            uncovered.setdefault(reason, []).append(runner.label)
        last = runner.step(horizon) if against(scene) == "evaluations" else horizon
        steps = np.unique(_samples(max(last, 1)).round().astype(int).clip(max=last))
        if every_step:
            steps = np.arange(last + 1)
        x, color = abscissas(scene, runner, steps), _color(scene, runner)
        guides += [Guide(x, bound.values(steps), color, bound.formula, runner=runner) for bound in bounds]
    words = _("no bound for {names}: {reason}")
    notes = [words.format(names=listed(names, 3), reason=reason) for reason, names in uncovered.items()]
    return guides, notes[:_MOST_REASONS]
