"""The ways to take a printout: how the program orders its numbers, counts its steps and begins."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.numbers import show_all
from gdviz.problems.fit import is_linear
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
    lacking: bool = False
    """Whether the start is a row that the printout lacks. The last of the notes then says so."""


def readings(race: Race, printout: Printout, *notes: str) -> Iterator[Reading]:
    """The likeliest first. A printout may lack its start, put the intercept last, or be in scaled units."""
    f = race.f
    for reading in _of_losses(race, printout) if printout.of_loss else _of_parameters(race, printout):
        attempt = reading.attempt
        if attempt.steps[-1] > MOST_STEPS:
            message = _("The printout goes to step {steps:,}, and the limit is {limit:,}. Its first steps are enough.")
            raise InputError(message.format(steps=attempt.steps[-1], limit=MOST_STEPS), "trace")
        start = attempt.own(attempt.start)
        if len(attempt.points) > 1 and np.isfinite(f.value(start)) and np.isfinite(f.gradient(start)).all():
            yield replace(reading, notes=(*notes, *printout.notes, *reading.notes))


def _of_parameters(race: Race, printout: Printout) -> Iterator[Reading]:
    size = len(race.start)
    orders: list[tuple[Printout, tuple[str, ...]]] = [(printout, ())]
    if not printout.named and size > 1 and is_linear(race.f):
        note = _("The last column was read as the intercept.")
        orders.append((printout.reordered(np.roll(np.arange(size), 1)), (note,)))
    for each, notes in orders:
        for raw in (True, False) if race.f.scaled else (False,):
            units = (_("Your weights are those of the scaled features, and gdviz shows them in the table's units."),)
            for reading in _starts(race, each, raw):
                yield replace(reading, notes=(*notes, *units * raw, *reading.notes))


def _starts(race: Race, printout: Printout, raw: bool) -> list[Reading]:
    points, errors = printout.points, printout.errors
    numbers = np.arange(len(points)) if printout.numbers is None else printout.numbers
    start, given = race.start if raw else np.array(race.given_start), race.experiment.start is not None
    own = Attempt(race.f, race.plans[0], points, errors, numbers - numbers[0], raw)
    doubt = errors[0] * (start % 1 != 0)  # A start that is given may have been copied from a printout.
    if (np.abs(points[0] - start) <= errors[0]).all() and (given or not start.any()):
        exact = replace(own, points=np.vstack([start, points[1:]]), errors=np.vstack([doubt, errors[1:]]))
        return [Reading(race, each, ()) for each in ([exact, own] if errors[0].any() and not given else [exact])]
    note = _("The printout lacks the start, so it was taken to begin at {start}.").format(start=show_all(start))
    longer = replace(own, points=np.vstack([start, points]), errors=np.vstack([doubt, errors]))
    missing = [
        Reading(race, replace(longer, steps=np.append(0, numbers + shift)), (note,), assumed=not given, lacking=True)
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
    note = _("Only the loss was printed, so the run was taken to begin at {start}.")
    notes = (note.format(start=show_all(race.given_start)),)
    attempt = Attempt(race.f, race.plans[0], losses, errors, numbers, True, race.start)
    if abs(losses[0, 0] - first) <= errors[0, 0] + 1e-5 * abs(first):
        yield Reading(race, replace(attempt, steps=numbers - numbers[0]), notes, int(numbers[0]))
        return
    longer = replace(attempt, points=np.vstack([[first], losses]), errors=np.vstack([[0], errors]))
    for steps in (numbers + shift for shift in (1, 0, -1) if numbers[0] + shift > 0):
        yield Reading(race, replace(longer, steps=np.append(0, steps)), notes, assumed=True)
