"""The ways to take a printout: how the program scales its features, orders its numbers and counts its steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.numbers import show, show_all
from gdviz.problems.fit import is_linear
from gdviz.problems.models import Standard
from gdviz.study.checking.printout import Printout
from gdviz.study.checking.replay import Attempt
from gdviz.study.race import Race

MOST_STEPS = 200_000


@dataclass(frozen=True, eq=False)
class Reading:
    """Its first row is the user's step number `offset`. If it is `assumed`, its start was not printed or given."""

    race: Race
    attempt: Attempt
    notes: tuple[str, ...]
    offset: int = 0
    assumed: bool = False


def other_scalings(race: Race) -> Iterator[tuple[Race, str]]:
    """The race with its features scaled in each other usual way, and a sentence that says how."""
    f = race.f
    if not is_linear(f) or not 0 < f.data.x.shape[1] == len(f.names) - 1 or f.rows < 2:
        return
    x = f.data.x
    low, high, mean = x.min(axis=0), x.max(axis=0), x.mean(axis=0)
    for formula, shift, spread in (
        ("(x − mean) / std(ddof=1)", mean, x.std(axis=0, ddof=1)),
        ("(x − min) / (max − min)", low, high - low),
        ("(x − mean) / (max − min)", mean, high - low),
        ("x / max", 0 * mean, high),
    ):
        if spread.all():
            other = f.rescaled(Standard(shift, spread))
            note = _("Your program scales each feature as {formula}, which serves as well.").format(formula=formula)
            yield replace(race, f=other, start=other.from_user(np.array(race.given_start))), note


def readings(race: Race, printout: Printout, *notes: str) -> Iterator[Reading]:
    """The likeliest first. A printout may lack its start, put the intercept last, or be in scaled units."""
    f = race.f
    for reading in _of_losses(race, printout) if printout.of_loss else _of_parameters(race, printout):
        attempt = reading.attempt
        if attempt.steps[-1] > MOST_STEPS:
            message = _("The printout goes to step {steps:,}, and the limit is {limit:,}. Its first steps are enough.")
            raise InputError(message.format(steps=attempt.steps[-1], limit=MOST_STEPS), "trace")
        start = attempt.start if attempt.raw else f.from_user(attempt.start)
        if len(attempt.points) > 1 and np.isfinite(f.value(start)) and np.isfinite(f.gradient(start)).all():
            yield replace(reading, notes=(*notes, *reading.notes, *printout.notes))


def _of_parameters(race: Race, printout: Printout) -> Iterator[Reading]:
    size = len(race.start)
    orders: list[tuple[Printout, tuple[str, ...]]] = [(printout, ())]
    if not printout.named and size > 1 and is_linear(race.f):
        note = _("The last column was read as the intercept.")
        orders.append((printout.reordered(np.roll(np.arange(size), 1)), (note,)))
    for each, notes in orders:
        for raw in (False, True) if race.f.scaled else (False,):
            units = (_("Your weights are those of the scaled features, and gdviz shows them in the table's units."),)
            for reading in _starts(race, each, raw):
                yield replace(reading, notes=(*notes, *units * raw, *reading.notes))


def _starts(race: Race, printout: Printout, raw: bool) -> list[Reading]:
    points, errors = printout.points, printout.errors
    numbers = np.arange(len(points)) if printout.numbers is None else printout.numbers
    start, given = race.start if raw else np.array(race.given_start), race.experiment.start is not None
    own = Attempt(race.f, race.plans[0], points, errors, numbers - numbers[0], raw)
    if (np.abs(points[0] - start) <= errors[0]).all() and (given or not start.any()):
        exact = replace(own, points=np.vstack([start, points[1:]]), errors=np.vstack([0 * start, errors[1:]]))
        return [Reading(race, each, ()) for each in ([exact, own] if errors[0].any() and not given else [exact])]
    note = _("The printout lacks the start, so it was taken to begin at {start}.").format(start=show_all(start))
    longer = replace(own, points=np.vstack([start, points]), errors=np.vstack([0 * start, errors]))
    missing = [
        Reading(race, replace(longer, steps=np.append(0, numbers + shift)), (note,), assumed=not given)
        for shift in ((1,) if numbers[0] == 0 else (0,) if numbers[0] == 1 else (0, 1))
    ]
    first = Reading(race, own, (_("The first row was taken as the start."),) * given, int(numbers[0]))
    if given:
        return [*missing, first]
    # Most programs start a fit from zeros, and print after the update.
    return [] if len(points) < 2 else [first, *missing] if start.any() else [*missing, first]


def _of_losses(race: Race, printout: Printout) -> Iterator[Reading]:
    """A loss is printed before its step or after it, and steps are counted from 0 or 1."""
    losses, errors, first = printout.points, printout.errors, float(race.f.value(race.start))
    numbers = np.arange(len(losses)) if printout.numbers is None else printout.numbers
    rows = race.f.rows
    for unit in (1.0, 0.5, 2.0, rows, rows / 2, 1 / rows, 0.5 / rows) if rows else (1.0,):
        notes = [_("Only the loss was printed, so the run was taken to begin at {start}.")]
        notes += [_("Your loss is {unit} times the one that is chosen here.")] * (unit != 1)
        words = tuple(note.format(start=show_all(race.given_start), unit=show(unit)) for note in notes)
        attempt = Attempt(race.f, race.plans[0], losses, errors, numbers, True, race.start, unit)
        if abs(losses[0, 0] - unit * first) <= errors[0, 0] + 1e-5 * abs(unit * first):
            yield Reading(race, replace(attempt, steps=numbers - numbers[0]), words, int(numbers[0]))
        elif unit in (1, 0.5):
            longer = replace(attempt, points=np.vstack([[unit * first], losses]), errors=np.vstack([[0], errors]))
            for steps in (numbers + shift for shift in (1, 0, -1) if numbers[0] + shift > 0):
                yield Reading(race, replace(longer, steps=np.append(0, steps)), words, assumed=True)
