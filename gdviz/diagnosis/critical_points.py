"""Findings about the shape of the loss: stationary points, lower minima, and slopes without end."""

from itertools import pairwise

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import max_norm
from gdviz.core.i18n import _, sentences
from gdviz.diagnosis.causes import Cause
from gdviz.diagnosis.facts import RunFacts
from gdviz.diagnosis.finding import Evidence, Finding, found
from gdviz.diagnosis.probes import (
    descend,
    first_slopes,
    loss_rounding,
    pole_between,
    probe_directions,
    stationary_point,
)
from gdviz.diagnosis.spectrum import is_dense
from gdviz.engine.plan import Status
from gdviz.engine.stationarity import residual
from gdviz.engine.stationarity.minimum import minimum_near

_STRETCHES = np.concatenate([[0], np.geomspace(1e-8, 0.5, 9), 1 - np.geomspace(0.1, 1e-6, 6), [1 + 1e-6]])
"""Shares of a line, crowded at both ends, where a weak pole would be lost on the whole."""
_FADED = 1e-3
"""A gradient that has shrunk to this share of its largest may be near a stationary point."""
_NEARBY = 0.02
"""The run is at a stationary point that lies within this share of each parameter's length."""
_MOST_PROBED = 1000
"""A network with more weights is not probed for a saddle, which takes hundreds of positions at once."""
_CURVATURE_BAND = 3, 0.3
"""The fall beside a true saddle curves as the Hessian says, to within these factors. A ledge's does not."""
_EARLY_STEPS = 30
"""So many first steps are searched for a jump over a pole."""
_PLUNGE_SHARES = 1e-2, 1e-4, 1e-6
_UNEASED = 0.95
"""A logarithm falls equally between each two of those shares of the way. Towards a finite floor, the fall eases."""
_LEVEL = 20
"""On a plateau the loss could fall so many times further than its slope foretells."""
_MOSTLY_SATURATED = 0.5
_NEAR_BOTTOM, _FLAT_BOTTOM = 0.3, 0.02
"""With less than the first share of the way left, the slope at a tenth of the distance is 0.1 of it for x², and
0.001 for x⁴. The second share lies between them."""
_TINY_WEIGHT, _CONSTANT_PREDICTION = 0.1, 0.01
"""Below this weight tanh is linear, and predictions that vary by this share of the target's spread say nothing."""
_RAN_AWAY = 1e6
"""A descent that ends so many times further out than it began has found no bottom."""
_ARRIVED = 0.05
"""With this share of the way left, it is clear which minimum the run will reach."""
_SMOOTH_MARGIN, _KINKED_MARGIN = 1e-6, 1e-2
"""How much deeper another minimum must be, as a share of the ridge between. A kink is located less exactly."""
_DISTINCT = 1e-3
"""Two minima differ by at least this share of some parameter's length."""


def saddle_or_maximum(facts: RunFacts) -> Finding | None:
    f, slopes = facts.f, facts.trace.slopes
    if facts.converged or facts.broke or facts.linear or (facts.network and len(facts.end) > _MOST_PROBED):
        return None
    if facts.status != Status.STALLED and slopes[-1] > _FADED * slopes.max():
        return None
    flat = stationary_point(f, facts.end, _NEARBY * np.maximum(facts.lengths, _other_lengths(facts)))
    if flat is None:
        return None
    point, uncertainty = flat
    if minimum_near(f, point[:, None], facts.lengths[:, None])[0][0]:
        return None
    directions = probe_directions(f, point, facts.lengths)
    slopes, radii = first_slopes(f, point, directions, uncertainty)
    if not (slopes < 0).any():
        return None
    curvatures = facts.curvatures(point)
    values = {"place": facts.place(point), "least_curvature": curvatures[0], "most_curvature": curvatures[-1]}
    evidence = Evidence(facts.steps, "gradient", True)
    if not (slopes > 0).any():
        message = _("The slope is zero at {place}, but this is a top: the ground falls away from it.")
        if facts.climbed:
            message = sentences(message, _("This rule heads for the nearest flat point, even uphill."))
        return found(Cause.MAXIMUM, message, evidence, **values)
    opposite = np.roll(slopes, len(slopes) // 2)
    seen = slopes / radii / np.sum(directions * directions, axis=0)
    steepest, gentlest = (factor * curvatures[0] for factor in _CURVATURE_BAND)
    curves_down = curvatures[0] < -np.finfo(float).eps * curvatures[-1]  # Less is the eigenvalues' rounding.
    if curves_down and ((slopes < 0) & (opposite < 0) & (seen > steepest) & (seen < gentlest)).any():
        message = _(
            "The slope is zero at {place}, but this is a saddle: the ground curves up one way ({most_curvature}) "
            "and down another ({least_curvature}). Nothing pushed the run off to that side."
        )
    else:
        message = _("The slope fades to zero at {place}, but this is only a ledge: beyond it the ground falls again.")
    return found(Cause.SADDLE, message, evidence, **values)


def _other_lengths(facts: RunFacts) -> Array:
    """For a parameter that has hardly moved, as on the way to a saddle, the others say how near is near."""
    stiffness = np.ones(len(facts.end))
    if is_dense(facts.f):
        stiffness = np.sqrt(np.abs(np.diag(facts.f.hessian(facts.end))))
    return np.asarray(np.fmin(max_norm(stiffness * facts.lengths) / stiffness, max_norm(facts.lengths)))


def unbounded(facts: RunFacts) -> Finding | None:
    losses, ray = facts.trace.losses, facts.ray
    evidence = Evidence(facts.steps, "loss")
    values = {"first_loss": losses[0], "loss": facts.loss}
    if facts.fit:
        return None
    jump = _jump_over_pole(facts)
    if jump:
        step, pole, minimum = jump
        message = _(
            "Step {step} jumped over a pole at {pole}, beyond which the loss falls without limit. "
            "On the side where the run started, there is a minimum at {place}."
        )
        places = {"pole": facts.place(pole), "place": facts.place(minimum)}
        return found(Cause.JUMPED_POLE, message, Evidence(step, "loss"), step=step, **places, **values)
    if facts.status == Status.DIVERGED and facts.loss < losses[0] and facts.loss == losses.min():
        message = _("The loss fell from {first_loss} to {loss} and keeps falling: this slope has no bottom.")
        return found(Cause.UNBOUNDED, message, evidence, **values)
    if facts.minimum is None and not facts.f.total and _plunges(facts):
        message = _("Downhill of the start, the loss plunges without limit towards {place}.")
        return found(Cause.UNBOUNDED, message, evidence, place=facts.place(facts.lowest), **values)
    if ray and ray.bottomless:
        message = _("From here the loss falls without limit along {names}: this slope has no bottom.")
        return found(Cause.UNBOUNDED, message, evidence, names=facts.names(ray.direction / facts.lengths), **values)
    return None


def _jump_over_pole(facts: RunFacts) -> tuple[int, Array, Array] | None:
    """An early step that crossed a pole to where there is no minimum: its number, the pole, and the minimum missed."""
    f, path = facts.f, facts.trace.path[:_EARLY_STEPS]
    if facts.converged or not facts.loss < facts.trace.losses[0]:
        return None
    if f.total or (facts.minimum is not None and not facts.broke):
        return None
    for step in range(1, len(path)):
        pole = pole_between(f, path[step - 1], path[step])
        if pole is None:
            continue
        minimum = facts.minimum_at(descend(f, path[step - 1]))
        if minimum is not None and facts.loss < f.value(minimum):
            return step, pole, minimum
        break
    return None


def _plunges(facts: RunFacts) -> bool:
    """Whether the lowest point is beside a pole, or an edge towards which the fall never eases, as a logarithm's."""
    far, near = -np.diff(facts.f.value(facts.lowest[:, None] + (facts.start - facts.lowest)[:, None] * _PLUNGE_SHARES))
    return bool(near > _UNEASED * far > loss_rounding(facts.f, facts.least))


def plateau(facts: RunFacts) -> Finding | None:
    trace, ray, cause = facts.trace, facts.ray, Cause.PLATEAU
    if facts.converged or facts.broke or (facts.swinging and not facts.halted):
        return None
    slope = float(trace.slopes[-1])
    values = {"slope": slope, "place": facts.place(facts.end), "loss": facts.loss}
    lower = None if facts.linear or facts.network else facts.once(lower_point)
    idle = facts.race.f.inactive_parameters(facts.end[:, None])[:, 0]
    if idle.any():
        message = _(
            "At {place}, no prediction depends on {names}, as when a ReLU is off in every row. "
            "The gradient there is zero, so no step can bring them back."
        )
        values["names"] = facts.names(1.0 * idle)
    elif lower is not None and _is_level_towards(facts, lower):
        message = _(
            "The slope at {place} is {slope}, too level to give the run anything to follow. "
            "Yet the loss is {loss} here and {lower_loss} at {lower}."
        )
        values |= {"lower_loss": float(facts.f.value(lower)), "lower": facts.place(lower)}
    elif ray and not ray.bottomless:
        message = _("The ground levels off along {names} and never turns up again. The slope has faded to {slope}.")
        values["names"] = facts.names(ray.direction / facts.lengths)
    elif not slope:
        message = _("The ground at {place} is perfectly level, so the gradient gives no direction.")
    elif has_flat_bottom(facts):
        message = _(
            "The bottom is so flat that the slope fades much faster than the distance: it is down to {slope} "
            "with {distance} still to go, and the steps shrink with it."
        )
        values["distance"] = np.linalg.norm(facts.lowest - facts.end)
    elif is_saturated(facts):
        message = _("{share}% of the first layer's outputs are pinned at their bounds, where a unit learns nothing.")
        values["share"] = round(100 * facts.once(_saturated))
    elif facts.once(_tiny_weights):
        message = _(
            "No weight is larger than {largest}, so the network predicts nearly the same for every row and each layer "
            "passes almost no gradient to the next. Larger random weights would start it off this level ground."
        )
        cause, values["largest"] = Cause.TINY_WEIGHTS, facts.once(_tiny_weights)
    else:
        return None
    faded = int(np.argmax(trace.slopes <= 10 * slope))
    return found(cause, message, Evidence(faded, "gradient"), **values)


def has_flat_bottom(facts: RunFacts) -> bool:
    """Whether the curvature along the way left dies out at the minimum, as for x⁴."""
    if facts.minimum is None or facts.linear or not facts.f.smooth or facts.share_left > _NEAR_BOTTOM:
        return False
    left = facts.end - facts.minimum
    near, far = left @ facts.f.gradient(facts.minimum[:, None] + left[:, None] * [0.1, 1])
    return bool(0 <= near < _FLAT_BOTTOM * far)


def _is_level_towards(facts: RunFacts, lower: Array) -> bool:
    """Whether the slope where the run ended accounts for little of the fall to `lower`."""
    fall = facts.loss - float(facts.f.value(lower))
    slope = residual(facts.f, facts.end, facts.f.gradient(facts.end))
    return bool(fall > _LEVEL * np.abs(slope) @ np.abs(lower - facts.end))


def _tiny_weights(facts: RunFacts) -> float:
    """The largest weight of a network that is still beside the saddle at zero, and else 0."""
    fit = facts.fit
    if fit is None or fit.network is None or fit.l2:
        return 0.0
    x = fit.data.x[fit.sample(500)]
    predictions, weights = fit.predict(facts.end, x), np.abs(facts.end[fit.model.weights != 0])
    spread = 1.0 if fit.classifies else fit.y.std()
    if predictions.std(axis=-1).max() < _CONSTANT_PREDICTION * spread and weights.max() < _TINY_WEIGHT:
        return float(weights.max())
    return 0.0


def is_saturated(facts: RunFacts) -> bool:
    return facts.once(_saturated) > _MOSTLY_SATURATED


def _saturated(facts: RunFacts) -> float:
    fit = facts.fit
    if fit is None or fit.network is None:
        return 0.0
    return fit.network.saturation(facts.end, fit.inputs[:, fit.sample(500)])


def lower_point(facts: RunFacts) -> Array | None:
    """The lowest other place that is known: a minimum if there is one, else any point."""
    minima = facts.race.f.known_minima
    if len(minima):
        return np.asarray(minima[np.linalg.norm(minima - facts.base, axis=1).argmin()])
    ends = facts.multistart
    deeper = ends.settled & (ends.losses < facts.least)
    if deeper.any():
        return ends.points[:, deeper.argmax()]
    lower = np.flatnonzero(ends.losses < facts.least)
    if not len(lower) or not (facts.minimum is None or facts.converged):
        return facts.minimum
    if facts.f.total or not facts.f.unbounded:
        return ends.points[:, 0]
    for index in dict.fromkeys(lower[[0, len(lower) // 2, -1]]):  # Pass over poles, and what lies beyond them.
        low = descend(facts.f, ends.points[:, index])
        minimum = facts.minimum_at(low)
        if minimum is not None:
            return minimum
        if max_norm(low) > _RAN_AWAY * max_norm(ends.points[:, index]):
            low = ends.points[:, index]
        stops = facts.base[:, None] + (low - facts.base)[:, None] * _STRETCHES
        if all(pole_between(facts.f, one, other) is None for one, other in pairwise(stops.T)):
            return np.asarray(ends.points[:, index])
    return facts.minimum


def local_minimum(facts: RunFacts) -> Finding | None:
    if facts.minimum is None or facts.linear or facts.network or facts.broke or facts.climbed:
        return None
    if not (facts.converged or facts.share_left < _ARRIVED):
        return None
    lower = facts.once(lower_point)
    if lower is None:
        return None
    line = facts.f.value(facts.minimum[:, None] + (lower - facts.minimum)[:, None] * np.geomspace(1e-3, 1, 60))
    ridge, least = np.nanmax(line) - facts.least, float(line[-1])
    # A pole's wall says nothing of how exactly the two minima are known.
    height = min(ridge, np.nanmedian(np.abs(line[-12:] - facts.least)))
    margin = (_SMOOTH_MARGIN if facts.f.smooth else _KINKED_MARGIN) * height + 10 * loss_rounding(facts.f, facts.least)
    rounding = loss_rounding(facts.f, facts.trace.losses[0] - facts.least)
    apart = (np.abs(lower - facts.minimum) > _DISTINCT * facts.lengths).any()
    if not (ridge > rounding and facts.least - least > margin + rounding and apart):
        return None
    message = _(
        "The hollow at {place} is not the deepest. The loss is {loss} here, but {lower_loss} at {lower}, "
        "beyond a ridge that a descent does not climb."
    )
    values = {
        "place": facts.place(facts.minimum),
        "loss": facts.least,
        "lower_loss": least,
        "lower": facts.place(lower),
    }
    return found(Cause.LOCAL_MINIMUM, message, Evidence(facts.steps, "loss"), **values)
