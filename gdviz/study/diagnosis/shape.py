"""Findings about the ground itself: flat points, lower minima, and slopes without end."""

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import _, sentences
from gdviz.engine.plan import Status
from gdviz.engine.stopping import size
from gdviz.problems.catalogue import function_named
from gdviz.problems.models import Network
from gdviz.study.diagnosis.case import Case
from gdviz.study.diagnosis.finding import Evidence, Finding, found
from gdviz.study.diagnosis.ground import Ray, compass, endless_ray, flat_point


def false_bottom(case: Case) -> Finding | None:
    """A saddle or a maximum."""
    f, slopes = case.f, case.trace.slopes
    if case.converged or case.broke or case.linear:
        return None
    if case.status != Status.STALLED and slopes[-1] > 1e-3 * slopes.max():
        return None
    scale = max(case.way, 0.1 * float(size(case.end)), 0.1 * (case.way < 1e-3))
    if not (flat := flat_point(f, case.end, 0.02 * scale)):
        return None
    point, radius = flat[0], 1e-3 * scale + 30 * flat[1]
    directions = compass(f, point)
    outward = np.sum(f.gradient(point[:, None] + radius * directions) * directions, axis=0)
    noise = 1e-9 * np.abs(outward).max() + 2 * np.linalg.norm(f.gradient(point))
    if not (outward < -noise).any():
        return None
    curvatures = case.curvatures(point)
    values = {"place": case.place(point), "least_curvature": curvatures[0], "most_curvature": curvatures[-1]}
    evidence = Evidence(case.steps, "gradient", True)
    if not (outward > noise).any():
        message = _("The slope is zero at {place}, but this is a top: the ground falls away from it.")
        if case.climbed:
            message = sentences(message, _("This rule heads for the nearest flat point, even uphill."))
        return found("maximum", _("On a maximum"), message, evidence, **values)
    if curvatures[0] * radius < 0.3 * outward.min():
        message = _(
            "The slope is zero at {place}, but this is a saddle: the ground curves up one way ({most_curvature}) "
            "and down another ({least_curvature}). Nothing pushed the run off to that side."
        )
    else:
        message = _("The slope fades to zero at {place}, but this is only a ledge: beyond it the ground falls again.")
    return found("saddle", _("Stuck at a saddle"), message, evidence, **values)


def way_out(case: Case) -> Ray | None:
    """A line from where the run ended along which the ground falls for ever."""
    if case.converged or case.linear or case.network or case.climbed or (case.goal is not None and not case.broke):
        return None
    origin = case.end if size(case.end) < 1e50 else case.start
    directions = np.column_stack([-case.f.gradient(origin), case.end - case.start, compass(case.f, origin)])
    return endless_ray(case.f, origin, directions)


def unbounded(case: Case, ray: Ray | None) -> Finding | None:
    losses = case.trace.losses
    evidence, title = Evidence(case.steps, "loss"), _("No lowest point")
    values = {"first_loss": losses[0], "loss": case.loss}
    if case.fit:
        return None
    if case.status == Status.DIVERGED and case.loss < losses[0] and case.loss == losses.min():
        message = _("The loss fell from {first_loss} to {loss} and keeps falling: this slope has no bottom.")
        return found("unbounded", title, message, evidence, **values)
    if case.goal is None and size(case.low) < 1e3 * size(case.start) and _plunges(case):
        message = _("Downhill of the start, the loss plunges without limit towards {place}.")
        return found("unbounded", title, message, evidence, place=case.place(case.low), **values)
    if ray and ray.bottomless:
        message = _("From here the loss falls without limit along {names}: this slope has no bottom.")
        return found("unbounded", title, message, evidence, names=case.names(ray.direction), **values)
    return None


def _plunges(case: Case) -> bool:
    """Whether `low` is beside a pole, or beside an edge towards which the fall never eases, as a logarithm's."""
    if case.least < -1e9 * (abs(case.trace.losses[0]) + 1):
        return True
    far, near = -np.diff(case.f.value(case.low[:, None] + (case.start - case.low)[:, None] * [1e-2, 1e-5, 1e-8]))
    return bool(case.status == Status.UNDEFINED and near > 0.95 * far > 0)


def plateau(case: Case, ray: Ray | None) -> Finding | None:
    trace = case.trace
    if case.converged or case.broke or (case.swinging and not case.halted):
        return None
    slope = float(trace.slopes[-1])
    values = {"slope": slope, "place": case.place(case.end), "loss": case.loss}
    lower = None if case.linear or case.network else lower_ground(case)
    if lower is not None and (case.loss - (least := case.f.value(lower))) > 20 * slope * np.linalg.norm(
        lower - case.end
    ):
        message = _(
            "The slope at {place} is {slope}, too level to give the run anything to follow. "
            "Yet the loss is {loss} here and {lower_loss} at {lower}."
        )
        values |= {"lower_loss": least, "lower": case.place(lower)}
    elif ray and not ray.bottomless:
        message = _("The ground levels off along {names} and never turns up again. The slope has faded to {slope}.")
        values["names"] = case.names(ray.direction)
    elif not slope:
        message = _("The ground at {place} is perfectly level, so the gradient gives no direction.")
    elif flat_bottom(case):
        message = _(
            "The bottom is so flat that the slope fades much faster than the distance: it is down to {slope} "
            "with {distance} still to go, and the steps shrink with it."
        )
        values["distance"] = np.linalg.norm(case.low - case.end)
    elif (saturated := _saturated(case)) > 0.5:
        message = _("{share}% of the first layer's outputs are pinned at ±1, where tanh is level and learns nothing.")
        values["share"] = round(100 * saturated)
    else:
        return None
    faded = int(np.argmax(trace.slopes <= 10 * slope))
    return found("plateau", _("On a plateau"), message, Evidence(faded, "gradient"), **values)


def flat_bottom(case: Case) -> bool:
    """Whether the curvature along the way left dies out at the minimum, as for x⁴."""
    if case.goal is None or case.linear or not case.f.smooth or case.left > 0.3:
        return False
    left = case.end - case.goal
    near, far = left @ case.f.gradient(case.goal[:, None] + left[:, None] * [0.1, 1])
    return bool(0 <= near < 0.02 * far)


def _saturated(case: Case) -> float:
    fit = case.fit
    if fit is None or not isinstance(fit.model, Network):
        return 0.0
    return fit.model.saturation(case.end, fit.inputs[:, fit.sample(500)])


def lower_ground(case: Case) -> Array | None:
    """The lowest other place that is known: a minimum if there is one, else any point."""
    if name := case.race.experiment.problem.function:
        minima = np.array(function_named(name).minima, float).reshape(-1, len(case.start))
        if len(minima):
            return np.asarray(minima[np.linalg.norm(minima - case.base, axis=1).argmin()])
    scouts = case.scouts()
    deeper = scouts.settled & (scouts.losses < case.least)
    if deeper.any():
        return scouts.points[:, deeper.argmax()]
    if len(scouts.losses) and scouts.losses[0] < case.least and (case.goal is None or case.converged):
        return scouts.points[:, 0]
    return case.goal


def local_minimum(case: Case) -> Finding | None:
    if case.goal is None or case.linear or case.network or case.broke or case.climbed:
        return None
    if not (case.converged or case.left < 0.05) or (lower := lower_ground(case)) is None:
        return None
    line = case.f.value(case.goal[:, None] + (lower - case.goal)[:, None] * np.geomspace(1e-3, 1, 60))
    ridge, least = np.nanmax(line) - case.least, float(line[-1])
    margin = (1e-6 if case.f.smooth else 1e-2) * ridge + 1e-9 * abs(case.least)
    rounding = 1e-14 * abs(case.trace.losses[0] - case.least)
    if not (ridge > rounding and case.least - least > margin + rounding and size(lower - case.goal) > 1e-3 * case.way):
        return None
    message = _(
        "The hollow at {place} is not the deepest. The loss is {loss} here, but {lower_loss} at {lower}, "
        "beyond a ridge that a descent does not climb."
    )
    values = {"place": case.place(case.goal), "loss": case.least, "lower_loss": least, "lower": case.place(lower)}
    return found("local-minimum", _("Local minimum"), message, Evidence(case.steps, "loss"), **values)
