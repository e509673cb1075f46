"""What the findings add up to: the verdict, whether anything can help, and where else to start."""

from dataclasses import replace

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import max_norm
from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import show
from gdviz.diagnosis.causes import Cause
from gdviz.diagnosis.composite.findings import lowest_minimum
from gdviz.diagnosis.composite.verdicts import starts_within, what_binds
from gdviz.diagnosis.critical_points import has_flat_bottom, lower_point
from gdviz.diagnosis.data import LOG_OF_ZERO, rounds_to_certainty
from gdviz.diagnosis.facts import RunFacts
from gdviz.diagnosis.finding import Diagnosis
from gdviz.diagnosis.learning.verdicts import learning_well, stopped_at_best, stopped_by_overshoot
from gdviz.diagnosis.probes import descend, probe_directions
from gdviz.diagnosis.slow_progress import steps_needed
from gdviz.diagnosis.weighing import does_well, weigh
from gdviz.engine.plan import Status
from gdviz.engine.trace import Trace
from gdviz.experiment.race import Race

_PAST_EDGE = 1e-5
"""A descent ends closer to the domain's edge than this share of each parameter's length."""
_NUDGE = 0.1
"""A share of each parameter's length that clears a saddle, and still counts as the same start."""
_SHARES_LEFT = 0.5, 0.2, 0.05, 0.01
"""How far from a lower point new starts lie, as shares of the old start's distance. The smallest change is first."""
_FINEST_RELATIVE, _FINEST_ABSOLUTE = 1e-6, 1e-12
"""A start is offered with no more digits than these call for, so that it can be typed."""

_STATIONARY = {Cause.SADDLE, Cause.MAXIMUM}
_BAD_START = _STATIONARY | {Cause.PLATEAU, Cause.LOCAL_MINIMUM, Cause.UNBOUNDED, Cause.OUTSIDE_DOMAIN}


def diagnose(race: Race, index: int, trace: Trace) -> Diagnosis:
    """For racer number `index`, whose finished run is `trace`."""
    with np.errstate(all="ignore"):
        facts = RunFacts(race, index, trace)
        findings = weigh(facts)
        if findings and rounds_to_certainty(facts):
            findings[0] = replace(findings[0], message=sentences(findings[0].message, _(LOG_OF_ZERO)))
        causes = {finding.cause.general for finding in findings}
        least = None if facts.minimum is None else facts.least
        starts = _starts(facts, causes)
        healthy = not findings and (facts.converged or does_well(facts))
        verdict = _verdict(facts, causes)
        if facts.composite and facts.converged:
            verdict = sentences(verdict, *what_binds(facts))
        return Diagnosis(verdict, tuple(findings), _hopeless(facts, causes), starts, least, healthy)


def _verdict(facts: RunFacts, causes: set[Cause]) -> str:
    if facts.status == Status.EARLY_STOP:
        if Cause.RATE_TOO_LARGE in causes:
            return stopped_by_overshoot(facts)
        return stopped_at_best(facts)
    if does_well(facts) and not causes:
        return learning_well(facts)
    needed = steps_needed(facts)
    if facts.converged:
        if causes & {Cause.LOCAL_MINIMUM, Cause.IDENTICAL_UNITS, Cause.DEAD_UNITS}:
            text = _("It reached a minimum at step {steps}, but not the lowest one.")
        elif Cause.SEPARABLE in causes:
            text = _("It came to rest at step {steps}, but only because the slope was lost in rounding.")
        elif Cause.COLLINEAR in causes:
            text = _("It reached a minimum at step {steps}, but only one of many that fit equally well.")
        else:
            text = _("It reached a minimum at step {steps}, with a loss of {loss}.")
    elif facts.status == Status.UNDEFINED:
        text = _("It left the function's domain at step {next}.")
    elif facts.status == Status.DIVERGED:
        if Cause.UNBOUNDED in causes:
            text = _("It ran away downhill: by step {steps} the loss had fallen to {loss}.")
        elif not facts.loss > facts.trace.losses[0]:
            text = _("It blew up: step {next} went beyond the largest number that can be held.")
        else:
            text = _("It blew up: by step {steps} the loss had grown to {loss}.")
            at_rest = np.array_equal(facts.trace.path[-2], facts.end)
            if facts.steps < facts.plan.max_steps and not facts.plan.early_stop and not at_rest:
                text = sentences(text, _("Next it overflows, which a program prints as inf and then NaN."))
    elif facts.status == Status.STALLED:
        text = _("It stopped at step {steps}, but not at a minimum.")
        text = sentences(text, facts.plan.optimizer.why_stalled(facts.loss))
    elif Cause.INFEASIBLE in causes:
        text = _("It ran out of steps outside the set, so its loss of {loss} does not count.")
    elif Cause.SCALED_PROJECTION in causes:
        text = _("It came to rest on the boundary at a loss of {loss}, but not at a minimum.")
    elif Cause.OVERFITTING in causes:
        text = _("By step {steps} the training loss fell to {loss}, but it did better on the validation rows earlier.")
    elif Cause.EDGE_OF_STABILITY in causes:
        text = _("It is learning, but unsteadily: by step {steps} the loss is {loss}.")
    elif Cause.SEPARABLE in causes:
        text = _("It ran out of steps at a loss of {loss}, with no minimum to reach.")
    elif facts.swinging and not facts.travelling:
        text = _("It had not settled by step {steps}, the last one.")
    elif needed and not facts.steers and not causes & {Cause.PLATEAU, Cause.SADDLE}:
        text = _("It ran out of steps at a loss of {loss}, and at this pace would need about {needed} in all.")
    else:
        text = _("It ran out of steps at a loss of {loss}, before it reached a minimum.")
    counts = {"steps": facts.steps, "next": facts.steps + 1, "needed": needed or 0}
    return text.format(loss=show(facts.loss), **{key: f"{count:,}" for key, count in counts.items()})


def _hopeless(facts: RunFacts, causes: set[Cause]) -> str:
    if facts.minimum is not None or facts.fit:
        return ""
    if facts.composite and (Cause.UNBOUNDED not in causes or _any_minimum(facts) is not None):
        return ""
    downhill = -facts.f.gradient(facts.lowest) * facts.lengths
    beyond = facts.lowest + _PAST_EDGE * facts.lengths * downhill / max_norm(downhill)
    if Cause.UNBOUNDED in causes:
        text = _("No rate or optimizer can fix this: the loss falls without limit, and no minimum was found.")
    elif Cause.OUTSIDE_DOMAIN in causes and not np.isfinite(facts.f.value(beyond)):
        text = _("No rate or optimizer can fix this: the loss falls right up to the edge of its domain.")
    elif Cause.PLATEAU in causes and facts.ray:
        text = _("No rate or optimizer can fix this: the loss only levels off, and no minimum was found.")
    else:
        return ""
    return text if _any_minimum(facts) is None else ""


def _any_minimum(facts: RunFacts) -> Array | None:
    if facts.composite:
        return facts.once(lowest_minimum)
    ends = facts.multistart
    if ends.settled.any():
        return ends.points[:, ends.settled.argmax()]
    return facts.minimum_at(descend(facts.f, facts.start))


def _starts(facts: RunFacts, causes: set[Cause]) -> tuple[tuple[float, ...], ...]:
    """A nudge off a stationary point, then places ever closer to a lower point."""
    starts = []
    if facts.network or not causes & _BAD_START:  # A network's first weights are drawn afresh instead.
        return ()
    if facts.composite:
        return starts_within(facts, bool(causes & _STATIONARY))
    if causes & _STATIONARY:
        nudges = _NUDGE * probe_directions(facts.f, facts.end, facts.lengths)
        best = np.fmin(facts.f.value(facts.end[:, None] + nudges), np.inf).argmin()
        starts.append(_beside(facts, facts.start, nudges[:, best]))
    if not (facts.linear or has_flat_bottom(facts)):
        if Cause.UNBOUNDED in causes:
            lower = _any_minimum(facts)
        else:
            lower = facts.once(lower_point)
        if lower is not None:
            starts += [_beside(facts, lower, share * (facts.start - lower)) for share in _SHARES_LEFT]
    if facts.fit and not facts.linear:
        default = facts.fit.model.start(facts.plan.seed)
        if default is not None:
            starts.append(tuple(default.tolist()))
    return tuple(start for start in starts if np.isfinite(start).all())


def _beside(facts: RunFacts, point: Array, offset: Array) -> tuple[float, ...]:
    """Their sum in the user's units, with just enough digits to keep the offset."""
    start = facts.race.f.to_user(point + offset)
    apart = np.abs(start - facts.race.f.to_user(point))
    places = 1 - np.floor(np.log10(np.maximum(apart, _FINEST_RELATIVE * np.abs(start) + _FINEST_ABSOLUTE)))
    digits = np.nan_to_num(places).clip(-300, 300).astype(int).tolist()
    return tuple(round(value, count) + 0.0 for value, count in zip(start.tolist(), digits, strict=True))
