"""Checking the iterates that a user's own program printed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import digits_apart, show, show_all
from gdviz.core.text import listed
from gdviz.problems.fitting import model_kind
from gdviz.problems.objective import leading
from gdviz.study.checking.mistakes import Mistake, explain, fitting_factor
from gdviz.study.checking.nans import nan_in_data, nan_in_loss
from gdviz.study.checking.printout import Printout, parse_printout
from gdviz.study.checking.readings import Reading, other_scalings, readings
from gdviz.study.checking.replay import Attempt
from gdviz.study.checking.result import Check, rate_warning, reference, with_path
from gdviz.study.experiment import Experiment
from gdviz.study.race import Race

_SLEUTH_STEPS = 2000
"""A mistake is named from the rows up to about this many steps after the first wrong one."""


def check_trace(experiment: Experiment, text: str, scaled: bool = False) -> Check:
    """Compare with the chosen racer's steps.

    The features are first taken as they are in the file or, with `scaled`, as the experiment has them. Other scalings
    are tried if that explains nothing.
    """
    race = reference(experiment, experiment.problem.scale if scaled else "none")
    plan = race.plans[0]
    if plan.noise or (plan.batch_size and plan.shuffle):
        message = _("Your program's random numbers cannot be repeated here. Turn off noise and shuffling in both.")
        raise InputError(message, "trace")
    rated = race.experiment.racers[0].lr is not None or plan.optimizer.default_lr is not None
    with np.errstate(all="ignore"):
        printout = parse_printout(text, race.f)
        if not np.isfinite(printout.points).all(axis=1).any() and (cause := nan_in_data(race.f)):
            return Check(False, 1, "unknown", {}, cause)
        reading, mistake = _search(race, printout, rated)
        return _report(reading, mistake, rated, nan_in_loss(race.f, printout))


def _search(race: Race, printout: Printout, rated: bool) -> tuple[Reading, Mistake | None]:
    """The first reading in which the steps are right, or a mistake is sure. Failing that, the likeliest."""
    guess = None
    for group, suspect in _groups(race, printout):
        tried = []
        for reading in group:
            tried.append(reading := reading if rated else _with_own_rate(reading))
            if not reading.attempt.mismatch():
                return reading, None
        for reading in tried if suspect else ():
            mistake = _mistake(reading.attempt, rated)
            if mistake and mistake.sure:
                return reading, mistake
            if not reading.assumed and guess is None:
                guess = reading, mistake or _unknown(reading.attempt)
    if guess:
        return guess
    if printout.of_loss:
        message = _(
            "The losses alone cannot be traced from the start {start}. "
            "To check your steps, print the parameters too, as with print(step, b, w)."
        )
        warning = rate_warning(race)[0] if rated else ""
        message = message.format(start=show_all(race.given_start))
        raise InputError(sentences(nan_in_loss(race.f, printout), warning, message), "trace")
    message = _("The printout needs at least two rows: a start at which the loss is defined, and one step.")
    raise InputError(message, "trace")


def _groups(race: Race, printout: Printout) -> Iterator[tuple[Iterator[Reading], bool]]:
    """The readings with and without scaling, then those of rarer scalings, and whether to look for mistakes in them."""
    if not race.f.rows or model_kind(race.experiment.problem.model)[0] == "formula":
        yield readings(race, printout), True
        return
    other = reference(race.experiment, "none" if race.f.scaled else "standard")
    note = _("Your program scales its features.") if other.f.scaled else _("Your program does not scale features.")
    yield chain(readings(race, printout), readings(other, printout, note)), True
    for each, note in other_scalings(other if other.f.scaled else race):
        yield readings(each, printout, note), False


def _finite(attempt: Attempt, rows: int, steps: int) -> Attempt:
    """The first rows, as far as they are finite and within so many steps."""
    usable = (np.abs(attempt.points) < 1e150).all(axis=1) & (
        (attempt.steps <= steps) | (np.arange(len(attempt.steps)) < 3)
    )
    return attempt.head(min(rows, leading(usable)))


def _with_own_rate(reading: Reading) -> Reading:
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


def _unknown(attempt: Attempt) -> Mistake:
    """The gradient before the first wrong row gives the user something to compare with."""
    f, wrong, message = attempt.f, attempt.mismatch(), _("None of the usual mistakes gives these numbers.")
    point = attempt.points[wrong[0] - 1] if wrong and attempt.origin is None else attempt.start
    if attempt.raw or not f.scaled:
        hint = _("Print your gradient at {names} = {point}. It should be {gradient}.")
        hint = hint.format(names=listed(f.labels, 6), point=show_all(point), gradient=show_all(f.gradient(point)))
        message = sentences(message, hint)
    return Mistake("unknown", message, sure=False)


def _report(reading: Reading, mistake: Mistake | None, rated: bool, nan: str) -> Check:
    race, attempt, notes = reading.race, reading.attempt, list(reading.notes)
    f, factor = race.f, abs(mistake.factor) if mistake else 1.0
    if not rated:
        plan, factor = replace(attempt.plan, lr=float(f"{attempt.plan.lr * factor:.12g}")), 1.0
        attempt = replace(attempt, plan=plan)
        if np.isfinite(attempt.points[1]).all():
            notes.append(_("The rate {lr} was inferred from your first steps.").format(lr=show(plan.lr)))
    start = race.start if reading.offset > 1 else attempt.start if attempt.raw else f.from_user(attempt.start)
    warning, values = rate_warning(replace(race, start=start, plans=(attempt.plan,)), factor)
    values["lr"], shown = attempt.plan.lr, race.experiment.with_racer(0, lr=attempt.plan.lr)
    if attempt.origin is None:
        finite = attempt.head(leading(np.isfinite(attempt.points).all(axis=1)))
        path = f.to_user(finite.points.T).T if attempt.raw else finite.points
        shown = with_path(shown, _("Your path"), path, finite.steps)
    if mistake is None or not (wrong := attempt.mismatch() or reading.attempt.mismatch()):
        text = _("Your steps are right, up to step {step:,}, to within the digits that were printed.")
        parts = [text.format(step=attempt.steps[-1] + reading.offset), nan, warning, *notes]
        return Check(True, None, None, values, sentences(*parts), shown, sentences(*notes))
    row, right, off = wrong
    step, index = int(attempt.steps[row]) + reading.offset, int(off.argmax())
    name, given = f.labels[index] if attempt.origin is None else _("loss"), attempt.points[row, index]
    digits = max(4, digits_apart(given, right[index]) + 1)
    text = _("Step {step:,} is the first wrong one: {name} is {given}, but should be {right}.")
    if attempt.steps[row] - attempt.steps[row - 1] > 1:
        text = _("It has gone wrong by step {step:,}: {name} is {given}, but should be {right}.")
    text = text.format(step=step, name=name, given=show(given, digits), right=show(right[index], digits))
    message = sentences(text, mistake.message, nan, warning, *notes)
    return Check(False, step, mistake.code, values | mistake.values, message, shown, sentences(*notes))
