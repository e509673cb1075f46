"""Checking the iterates that a user's own program printed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import digits_apart, show, show_all
from gdviz.problems.fit import Fit
from gdviz.problems.models import Linear
from gdviz.problems.objective import leading
from gdviz.study.checking.mistakes import Mistake, explain, fitting_factor
from gdviz.study.checking.printout import Printout, parse_printout
from gdviz.study.checking.replay import Attempt
from gdviz.study.checking.result import Check, rate_warning, reference, with_path
from gdviz.study.experiment import Experiment
from gdviz.study.race import Race

MOST_STEPS = 200_000
_SLEUTH_STEPS = 2000
"""A mistake is named from the rows up to about this many steps after the first wrong one."""


@dataclass(frozen=True, eq=False)
class _Reading:
    """One way to take a printout. Its first row is the user's step number `offset`."""

    attempt: Attempt
    notes: tuple[str, ...]
    offset: int = 0


def check_trace(experiment: Experiment, text: str, scaled: bool = False) -> Check:
    """Compare with the chosen racer's steps. Features are unscaled, unless `scaled` keeps the experiment's setting."""
    race = reference(experiment, scaled)
    plan = race.plans[0]
    if plan.noise or (plan.batch_size and plan.shuffle):
        message = _("Your program's random numbers cannot be repeated here. Turn off noise and shuffling in both.")
        raise InputError(message, "trace")
    rated = race.experiment.racers[0].lr is not None or plan.optimizer.default_lr is not None
    with np.errstate(all="ignore"):
        readings = list(_readings(race, parse_printout(text, race.f)))
        if not readings:
            message = _("The trace needs at least two rows: a start at which the loss is defined, and one step.")
            raise InputError(message, "trace")
        readings = [reading if rated else _with_own_rate(reading) for reading in readings]
        for reading in readings:
            if not reading.attempt.mismatch():
                return _report(race, reading, None, rated)
        for reading in readings:
            if mistake := _mistake(reading.attempt, rated):
                return _report(race, reading, mistake, rated)
        return _report(
            race, readings[0], Mistake("unknown", _("None of the usual mistakes gives these numbers.")), rated
        )


def _readings(race: Race, printout: Printout) -> Iterator[_Reading]:
    """The likeliest first. A printout may lack its start, put the intercept last, or be in scaled units."""
    f, size = race.f, len(race.start)
    orders = [(printout, printout.notes)]
    if not printout.named and size > 1 and isinstance(f, Fit) and isinstance(f.model, Linear):
        note = _("The last column was read as the intercept.")
        orders.append((printout.reordered(np.roll(np.arange(size), 1)), (*printout.notes, note)))
    for each, notes in orders:
        for raw in (False, True) if f.scaled else (False,):
            units = (_("The numbers were read as weights of the scaled features."),) * raw
            for reading in _starts(race, each, raw):
                attempt = reading.attempt
                start = attempt.points[0] if raw else f.from_user(attempt.points[0])
                if attempt.steps[-1] > MOST_STEPS:
                    message = _(
                        "The trace goes to step {steps:,}, and the limit is {limit:,}. Its first steps are enough."
                    )
                    raise InputError(message.format(steps=attempt.steps[-1], limit=MOST_STEPS), "trace")
                if len(attempt.points) > 1 and np.isfinite(f.value(start)) and np.isfinite(f.gradient(start)).all():
                    yield replace(reading, notes=(*notes, *units, *reading.notes))


def _starts(race: Race, printout: Printout, raw: bool) -> list[_Reading]:
    points, errors = printout.points, printout.errors
    numbers = np.arange(len(points)) if printout.numbers is None else printout.numbers
    start, given = race.start if raw else np.array(race.given_start), race.experiment.start is not None
    own = Attempt(race.f, race.plans[0], points, errors, numbers - numbers[0], raw)
    if (np.abs(points[0] - start) <= errors[0]).all() and (given or not start.any()):
        exact = replace(own, points=np.vstack([start, points[1:]]), errors=np.vstack([0 * start, errors[1:]]))
        return [_Reading(exact, ()), _Reading(own, ())] if errors[0].any() and not given else [_Reading(exact, ())]
    note = _("The trace lacks the start, so it was taken to begin at {start}.").format(start=show_all(start))
    longer = replace(own, points=np.vstack([start, points]), errors=np.vstack([0 * start, errors]))
    shifts = (1,) if numbers[0] == 0 else (0,) if numbers[0] == 1 else (0, 1)
    missing = [_Reading(replace(longer, steps=np.append(0, numbers + shift)), (note,)) for shift in shifts]
    note = _("The first row was taken as the start.")
    first = _Reading(own, (note,) * given, int(numbers[0]))
    return [*missing, first] if given else [first, *missing] if len(points) > 1 else []


def _finite(attempt: Attempt, rows: int, steps: int) -> Attempt:
    """The first rows, as far as they are finite and within so many steps."""
    usable = (np.abs(attempt.points) < 1e30).all(axis=1) & (
        (attempt.steps <= steps) | (np.arange(len(attempt.steps)) < 3)
    )
    return attempt.head(min(rows, leading(usable)))


def _with_own_rate(reading: _Reading) -> _Reading:
    """With the rate that explains the most of the first rows."""
    attempt, factor = reading.attempt, None
    for rows in 200, 6, 2:
        if len((head := _finite(attempt, rows, _SLEUTH_STEPS)).points) < 2:
            return reading
        if factor := fitting_factor(head, "right", False):
            break
    lr = abs(factor or head.best_factor("right")) * attempt.plan.lr
    plan = replace(attempt.plan, lr=float(f"{lr:.12g}"))
    return replace(reading, attempt=replace(attempt, plan=plan)) if 0 < lr < np.inf else reading


def _mistake(attempt: Attempt, rated: bool) -> Mistake | None:
    wrong = attempt.mismatch()
    assert wrong
    head = _finite(attempt, wrong[0] + 30, attempt.steps[wrong[0]] + _SLEUTH_STEPS)
    return explain(head, rated) if len(head.points) > wrong[0] else None


def _report(race: Race, reading: _Reading, mistake: Mistake | None, rated: bool) -> Check:
    attempt, notes = reading.attempt, list(reading.notes)
    factor = abs(mistake.factor) if mistake else 1.0
    if not rated:
        attempt, factor = (
            replace(attempt, plan=replace(attempt.plan, lr=float(f"{attempt.plan.lr * factor:.12g}"))),
            1.0,
        )
        notes.append(
            _("No rate was given, so {lr} was inferred from your first steps.").format(lr=show(attempt.plan.lr))
        )
    path = attempt.points[: leading(np.isfinite(attempt.points).all(axis=1))]
    shown = with_path(race, _("Your path"), race.f.to_user(path.T).T if attempt.raw else path, attempt.plan.lr)
    warning, values = rate_warning(shown, factor)
    values["lr"] = attempt.plan.lr
    if mistake is None or not (wrong := attempt.mismatch() or reading.attempt.mismatch()):
        text = _("Your steps are right, up to step {step:,}, to within the digits that were printed.")
        parts = [text.format(step=attempt.steps[-1] + reading.offset), warning, *notes]
        return Check(True, None, None, values, sentences(*parts), shown)
    row, right, off = wrong
    step, index = int(attempt.steps[row]) + reading.offset, int(off.argmax())
    given = attempt.points[row, index]
    digits = max(4, digits_apart(given, right[index]) + 1)
    text = _("Step {step:,} is the first wrong one: {name} is {given}, but should be {right}.")
    if attempt.steps[row] - attempt.steps[row - 1] > 1:
        text = _("It has gone wrong by step {step:,}: {name} is {given}, but should be {right}.")
    text = text.format(
        step=step, name=race.f.labels[index], given=show(given, digits), right=show(right[index], digits)
    )
    message = sentences(text, mistake.message, warning, *notes)
    return Check(False, step, mistake.code, values | mistake.values, message, shown)
