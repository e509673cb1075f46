"""Which reading of a printout explains it, and with which mistake."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import show_all
from gdviz.core.text import listed
from gdviz.optimizers.schedules import CONSTANT
from gdviz.study.checking.inference import fitting_factor, with_own_rate, with_own_start
from gdviz.study.checking.mistakes import Mistake, explain, mistake_of, scaled_by
from gdviz.study.checking.printout import Printout
from gdviz.study.checking.readings import Reading, readings
from gdviz.study.checking.replay import Attempt, Habit
from gdviz.study.checking.variants import Variant, rare_variants, usual_variants
from gdviz.study.race import Race

Found = tuple[Reading, Mistake | None]


def search(race: Race, printout: Printout, rated: bool) -> Found | None:
    """A reading in which the steps are right, or else one in which a mistake is sure, or else the likeliest."""
    variants = usual_variants(race, printout)
    tried: list[Reading] = []
    for reading in _readings(variants, printout, rated):
        if not reading.attempt.mismatch():
            # Sparse rows may all lie at the minimum. Then only the first, taken for the start here, shows a factor.
            earlier = [each for each in tried if each.assumed and rated and not reading.assumed]
            return _stretched(earlier, rated) or (reading, None)
        tried.append(reading)
    guesses = []
    for reading in tried:
        mistake = _mistake(reading.attempt, rated)
        if mistake and mistake.sure:
            return reading, mistake
        guesses += [] if reading.assumed or (printout.of_loss and not rated) else [(reading, mistake)]
    rare = []
    for reading in _readings(rare_variants(variants), printout, rated):
        if not reading.attempt.mismatch():
            return reading, None
        rare += [reading] if reading.attempt.steps[1] == 1 else []
    if found := _stretched(rare, rated) or _from_unknown_start(tried, rated):
        return found
    if not guesses:
        return None
    reading, mistake = min(guesses, key=lambda guess: _distance(guess[0].attempt))
    wrong = reading.attempt.mismatch()
    if rated and wrong and reading.attempt.is_chaotic(wrong[0]):
        note = _("By step {step:,} rounding decides the path at this rate, so later rows cannot be compared.")
        notes = note.format(step=reading.attempt.steps[wrong[0]] + reading.offset), *reading.notes
        return replace(reading, attempt=reading.attempt.head(wrong[0]), notes=notes), None
    return reading, mistake or _unknown(reading)


def _readings(variants: Iterable[Variant], printout: Printout, rated: bool) -> Iterator[Reading]:
    for race, notes in variants:
        for reading in readings(race, printout, *notes):
            if rated:
                yield reading
            elif not printout.of_loss or len(reading.attempt.opening(3).points) == 3:  # Some rate gives any one loss.
                yield replace(reading, attempt=with_own_rate(reading.attempt))


def _stretched(suspects: list[Reading], rated: bool) -> Found | None:
    """One in which the steps are right but for a sign or a factor."""
    for reading in suspects:
        head = reading.attempt.opening(30)
        if len(head.points) > 2 and (factor := fitting_factor(head, "right", rated)):
            return reading, scaled_by(head, factor, rated)
    return None


def _mistake(attempt: Attempt, rated: bool) -> Mistake | None:
    wrong = attempt.mismatch()
    assert wrong
    head = attempt.opening(wrong[0] + 30, attempt.steps[wrong[0]] + 300)
    return explain(head, rated) if len(head.points) > wrong[0] else None


def _remembers(attempt: Attempt) -> bool:
    return bool(attempt.plan.optimizer.init(attempt.start)) or attempt.plan.schedule != CONSTANT


def _from_unknown_start(tried: list[Reading], rated: bool) -> Found | None:
    """As PyTorch programs do: they start from random weights, print after the update, and may lack zero_grad()."""
    rates = [reading.attempt.plan for reading in tried if not reading.lacking]
    habits: tuple[Habit, ...] = "right", "summed"
    for habit in habits:
        for reading in tried:
            if not (reading.lacking and rates and (habit != "right" or _remembers(reading.attempt))):
                continue
            if attempt := with_own_start(replace(reading.attempt, plan=rates[0]), habit, rated):
                note = _("The printout lacks the start, which was worked out to be {start}.")
                notes = *reading.notes[:-1], note.format(start=show_all(attempt.start))
                return replace(reading, attempt=attempt, notes=notes), None if habit == "right" else mistake_of(habit)
    return None


def _distance(attempt: Attempt) -> float:
    """How unlike the right one the user's first move is in size, by ratio."""
    first, given = attempt.points[:2]
    right = next(attempt.rows(attempt.start[:, None], "right", 1.0))[:, 0]
    apart = np.abs(np.log(np.abs(given - first).max() / np.abs(right - first).max()))
    return float(np.floor(apart / np.log(5))) if np.isfinite(apart) else np.inf


def _unknown(reading: Reading) -> Mistake:
    """The gradient before the first wrong row gives the user something to compare with."""
    attempt, parts = reading.attempt, [_("None of the usual mistakes gives these numbers.")]
    f, wrong = attempt.f, attempt.mismatch()
    point = attempt.points[wrong[0] - 1] if wrong and attempt.origin is None else attempt.start
    if reading.offset and _remembers(attempt):
        parts.append(_("Print the start too: this rule cannot be followed from a later step."))
    elif attempt.raw or not f.scaled:
        hint = _("Print your gradient at {names} = {point}. It should be {gradient}.")
        parts.append(
            hint.format(names=listed(f.labels, 6), point=show_all(point), gradient=show_all(f.gradient(point)))
        )
    return Mistake("unknown", sentences(*parts), sure=False)
