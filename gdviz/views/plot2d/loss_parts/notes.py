"""What the Loss view says beside its title, or in the place of a plot that it cannot draw."""

import numpy as np

from gdviz.analysis.theory.facts import MOST_MODES
from gdviz.core.i18n import _
from gdviz.core.numbers import show_all
from gdviz.core.text import listed
from gdviz.scene.scene import Runner, Scene
from gdviz.views.plot2d.series import against, current_theory, measured_from, parameters_shown

_AS_GOOD_AS_ZERO = 1e-14
"""A computed coordinate under this share of the largest is rounding error."""
_ROUNDING = 1e-9
"""A loss that is lower than another by a smaller share of the run's fall is not really lower."""


def why_empty(scene: Scene) -> str:
    """Why a plot has no lines. It is "" while they are still being worked out."""
    plot, theory = scene.view.plot, current_theory(scene)
    if plot == "layers":
        return _("Only a network has layers. Choose the model mlp, or another plot.")
    if plot == "distance" and theory and not theory.optimum:
        return theory.refusal or _("No minimum is known or has been found. State one in View > Theory…")
    if plot == "modes" and theory and not theory.modes:
        return _("This plot needs a quadratic loss with a minimum or a saddle, such as x^2 + 10y^2 or least squares.")
    return ""


def minimum_notes(scene: Scene, runners: list[Runner]) -> list[str]:
    """Which minimum the plot measures from, and how it is known."""
    theory, optimum = current_theory(scene), measured_from(scene)
    if theory is None or scene.view.plot not in ("gap", "distance", "modes"):
        return []
    notes = [theory.refusal] * bool(theory.refusal)
    if optimum is None:
        return notes + [_("from the level point, since there is no minimum")] * (scene.view.plot == "modes")
    position = optimum.points[0]
    if optimum.source != "stated":
        position = np.where(np.abs(position) < _AS_GOOD_AS_ZERO * np.abs(position).max(), 0.0, position)
    point = "θ*\xa0=\xa0" + show_all(theory.f.to_user(position), most=3).replace("-", "−")
    if len(optimum.points) > 1:
        notes.append(_("to the nearest of {count} minima").format(count=len(optimum.points)))
    elif optimum.source == "stated":
        notes.append(_("{point}, as stated").format(point=point))
    elif optimum.source == "known":
        notes.append(point)
    elif optimum.is_global:
        notes.append(_("{point}, found numerically").format(point=point))
    else:
        notes.append(_("{point}, found numerically and perhaps only local").format(point=point))
    if scene.view.plot != "gap" and theory.assumptions.strong_convexity == 0:
        notes.append(_("other points may be as low"))
    if optimum.source == "stated" and not optimum.is_global and not theory.f.constraints:
        losses = [runner.trace.losses for runner in runners]
        if any(optimum.loss - each.min() > _ROUNDING * (each[0] - each.min()) for each in losses):
            notes.append(_("a run gets lower than the stated minimum"))
    return notes


def omissions(scene: Scene, runners: list[Runner]) -> list[str]:
    """Notes on what only the picture leaves out or joins up. Exact series have all of it."""
    plot, f, size = scene.view.plot, scene.race.f, len(scene.race.start)
    notes = []
    shown = parameters_shown(len(runners))
    if plot == "parameters" and size > shown:
        notes.append(_("the first {shown} of {count}").format(shown=shown, count=size))
    if plot == "parameters" and len(runners) > 1 and size > 1:
        notes.append(_("dashed: {names}").format(names=listed(f.labels[1:shown:2], 3)))
    gapped = [runner.trace for runner in runners if runner.trace.has_gaps()]
    if gapped and plot in ("loss", "gap", "gradient", "layers"):
        notes.append(_("measured at least every {count:,} steps").format(count=max(each.spacing for each in gapped)))
    if plot == "step" and any(runner.trace.thinned for runner in runners):
        notes.append(_("between kept steps: the distance over the count of steps"))
    if plot in ("parameters", "distance", "modes") and any(runner.trace.thinned for runner in runners):
        notes.append(_("paths drawn through some of their steps"))
    return notes


def caveats(scene: Scene, runners: list[Runner]) -> list[str]:
    """Notes on how the lines differ from the quantity that the axis names."""
    plot, f = scene.view.plot, scene.race.f
    size = len(scene.race.start)
    notes = []
    if plot == "modes" and size > MOST_MODES:
        notes.append(_("the {shown} most extreme eigenvalues of {count}").format(shown=MOST_MODES, count=size))
    if plot == "modes" and f.composite:
        notes.append(_("constraints and L1 mix the directions"))
    if plot in ("gradient", "layers", "step", "sharpness", "distance", "modes") and f.scaled:
        notes.append(_("in scaled units"))
    if plot == "gap" and (scene.view.bounds or scene.view.curves) and f.scaled:
        notes.append(_("L, μ and R in scaled units"))
    if plot == "sharpness" and scene.sharpness:
        counts = [(len(scene.sharpness[runner.trace][0]), len(runner.trace)) for runner in runners]
        sampled = [measured for measured, steps in counts if measured < steps]
        if sampled:
            notes.append(_("measured at {count} of the steps").format(count=min(sampled)))
    if plot == "step" and any(runner.printed for runner in runners):
        notes.append(_("between printed steps: the distance over the count of steps"))
    fit = scene.race.fit
    if plot == "loss" and fit and fit.validation and fit.l2:
        notes.append(_("only the training loss includes the penalty"))
    if against(scene) != scene.view.against:
        notes.append(_("against steps, since only data have epochs"))
    if against(scene) == "epochs" and any(runner.recorded for runner in runners):
        notes.append(_("a recorded step counts as one epoch"))
    if scene.view.against == "evaluations" and any(runner.recorded for runner in runners):
        notes.append(_("a recorded step counts as one evaluation"))
    return notes
