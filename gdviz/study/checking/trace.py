"""Checking the iterates that a user's own program printed."""

from dataclasses import replace

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import digits_apart, show, show_all
from gdviz.problems.objective import leading
from gdviz.study.checking.mistakes import Mistake
from gdviz.study.checking.nans import nan_in_data, nan_in_loss
from gdviz.study.checking.printout import parse_printout
from gdviz.study.checking.readings import Reading
from gdviz.study.checking.result import Check, rate_warning, reference, with_path
from gdviz.study.checking.search import search
from gdviz.study.experiment import Experiment


def check_trace(experiment: Experiment, text: str, scaled: bool = False) -> Check:
    """Compare with the chosen racer's steps.

    The features are first taken as they are in the file or, with `scaled`, as the experiment has them. Other scalings
    and losses are tried if that explains nothing.
    """
    race = reference(experiment) if scaled else reference(experiment, scale="none")
    plan = race.plans[0]
    if plan.noise or (plan.batch_size and plan.shuffle):
        message = _("Your program's random numbers cannot be repeated here. Turn off noise and shuffling in both.")
        raise InputError(message, "trace")
    rated = race.experiment.racers[0].lr is not None or plan.optimizer.default_lr is not None
    with np.errstate(all="ignore"):
        printout = parse_printout(text, race.f)
        if not np.isfinite(printout.points).all(axis=1).any() and (cause := nan_in_data(race.f)):
            return Check(False, 1, "unknown", {}, cause)
        found, nan = search(race, printout, rated), nan_in_loss(race.f, printout)
        if found and len(found[0].attempt.points) == 1:
            advice = _("Print each of the first few steps."), rate_warning(found[0].race)[0]
            raise InputError(sentences(nan, found[0].notes[0], *advice), "trace")
        if found:
            return _report(*found, rated, nan)
    if not printout.of_loss:
        message = _("The printout needs at least two rows: a start at which the loss is defined, and one step.")
        raise InputError(message, "trace")
    warning = rate_warning(race)[0] if rated else _("Give your rate, too.")
    message = _(
        "The losses alone cannot be traced from the start {start}. Your program may start elsewhere, as PyTorch's "
        "layers do. To check your steps, print the parameters too, as with print(step, b, w)."
    )
    parts = nan, message.format(start=show_all(race.given_start)), warning
    raise InputError(sentences(*parts), "trace")


def _report(reading: Reading, mistake: Mistake | None, rated: bool, nan: str) -> Check:
    race, attempt, notes = reading.race, reading.attempt, list(reading.notes)
    warnings = [nan]
    f, factor = race.f, abs(mistake.factor) if mistake else 1.0
    if not rated:
        plan, factor = replace(attempt.plan, lr=float(f"{attempt.plan.lr * factor:.12g}")), 1.0
        attempt = replace(attempt, plan=plan)
        if np.isfinite(attempt.points[1]).all():
            inferred = _("The rate {lr} was inferred from your steps. If yours is another, set it and check again.")
            warnings.append(inferred.format(lr=show(plan.lr)))
    start = race.start if reading.offset > 1 else attempt.own(attempt.start)
    warning, values = rate_warning(replace(race, start=start, plans=(attempt.plan,)), factor)
    values["lr"], shown = attempt.plan.lr, race.experiment.with_racer(0, lr=attempt.plan.lr)
    sound = leading(np.isfinite(attempt.points).all(axis=1))
    if attempt.origin is None:
        finite = attempt.head(sound)
        path = f.to_user(finite.points.T).T if attempt.raw else finite.points
        shown = with_path(shown, _("Your path"), path, finite.steps)
    if mistake is None or not (wrong := attempt.mismatch() or reading.attempt.mismatch()):
        text = _("Your steps are right, up to step {step:,}, to within the digits that were printed.")
        ending = _("Then they overflow, as correct steps do here.") * (sound < len(attempt.points))
        parts = [text.format(step=attempt.steps[sound - 1] + reading.offset), ending, warning, *warnings, *notes]
        return Check(True, None, None, values, sentences(*parts), shown, sentences(*notes))
    row, right, off = wrong
    step, index = int(attempt.steps[row]) + reading.offset, int(off.argmax())
    name, given = f.labels[index] if attempt.origin is None else _("loss"), attempt.points[row, index]
    digits = max(4, digits_apart(given, right[index]) + 1)
    text = _("Step {step:,} is the first wrong one: {name} is {given}, but should be {right}.")
    if attempt.steps[row] - attempt.steps[row - 1] > 1:
        text = _("It has gone wrong by step {step:,}: {name} is {given}, but should be {right}.")
    text = text.format(step=step, name=name, given=show(given, digits), right=show(right[index], digits))
    message = sentences(text, mistake.message, warning, *warnings, *notes)
    return Check(False, step, mistake.code, values | mistake.values, message, shown, sentences(*notes))
