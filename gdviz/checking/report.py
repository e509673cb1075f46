"""The outcome of a search, in words."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdviz.checking.mistakes import TITLES, Mistake, mistake_of
from gdviz.checking.nans import nan_in_loss
from gdviz.checking.notes import column_names, compared_rows, note_on, notes_on
from gdviz.checking.replays.alignments import Alignment, StartSource
from gdviz.checking.replays.comparison import Comparison, Cutoff
from gdviz.checking.replays.outcome import Conclusion, Outcome
from gdviz.checking.replays.suspects import unrefuted
from gdviz.checking.result import Check, RateWarning, rate_warning, with_path
from gdviz.core.arrays import leading
from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import digits_apart, show, show_all
from gdviz.core.text import listed
from gdviz.experiment.experiment import Experiment


def what_to_print() -> str:
    return _("Print the step and all parameters in full, from the start on, as with print(step, b, w).")


class Report(NamedTuple):
    """The message of `check` does not end with its notes yet, so that more can be said before them."""

    check: Check
    warning: RateWarning


def report(outcome: Outcome, rated: bool) -> Report:
    """Unless `rated`, the alignment's rate was inferred, or is only gdviz's own where nothing explains the rows."""
    comparison = outcome.comparison
    alignment = comparison.alignment
    lr = alignment.program.plan.lr
    mistake = _mistake(outcome)
    is_explained = outcome.conclusion not in (Conclusion.TOO_LITTLE, Conclusion.UNEXPLAINED)
    has_rate = rated or is_explained or outcome.may_be_uphill
    warning = RateWarning()
    values: dict[str, float] = {}
    if has_rate:
        warning = _rate_warning(outcome)
        values = warning.values | {"lr": lr}
    ok, step, code = None, None, None
    if mistake:
        ok, code, values = False, mistake.code, values | mistake.values
        parts = [mistake.message]
        if outcome.conclusion is Conclusion.WRONG_START:
            step = 0
        elif (
            alignment.start_source is not StartSource.FITTED or alignment.printout.parameters
        ):  # Else the right losses are unknown.
            step = int(alignment.steps[comparison.agreed]) + alignment.offset
            parts.insert(0, _first_wrong(comparison))
    elif outcome.conclusion is Conclusion.RIGHT:
        ok, parts = True, _praise(comparison)
    elif outcome.may_be_uphill:
        parts = [_("Right steps at a rate of {lr} give your losses.").format(lr=show(lr))]
    else:
        parts = _doubts(outcome, has_rate)
    parts += [warning.message, nan_in_loss(alignment.variant.race, alignment.printout, comparison.saturates)]
    if not has_rate:
        parts.append(_("Give your rate, too."))
    elif outcome.may_be_uphill:
        parts += [
            _("A wrong sign could give such losses too, and the loss alone cannot rule that out."),
            what_to_print(),
        ]
    elif not rated:
        inferred = _("The rate {lr} was inferred from your steps. If yours is another, set it and check again.")
        parts.append(inferred.format(lr=show(lr)))
    shown = None
    if outcome.conclusion is not Conclusion.UNEXPLAINED or alignment.printout.is_plain:
        shown = _shown(outcome)
    notes, columns, rows = notes_on(comparison), column_names(alignment), compared_rows(comparison)
    return Report(Check(ok, step, code, values, sentences(*parts), shown, notes, columns, rows), warning)


def _rate_warning(outcome: Outcome) -> RateWarning:
    alignment = outcome.comparison.alignment
    race = replace(alignment.variant.race, plans=(alignment.program.plan,))
    if alignment.offset <= 1:
        race = replace(race, start=alignment.own(alignment.start))
    if outcome.conclusion is Conclusion.MISTAKE:
        return rate_warning(race, float(np.abs(outcome.suspects[0].alignment.program.factor).max()))
    return rate_warning(race)


def _mistake(outcome: Outcome) -> Mistake | None:
    alignment = outcome.comparison.alignment
    if outcome.conclusion is Conclusion.MISTAKE:
        found = [mistake_of(each.alignment.program) for each in outcome.suspects]
        if len(found) == 1:
            return found[0]
        text = _("Each of these {count} mistakes gives the same digits, so look for them in turn.")
        listing = (f"({place}) {each.message}" for place, each in enumerate(found, 1))
        return Mistake("unknown", sentences(text.format(count=len(found)), *listing))
    if outcome.conclusion is Conclusion.SLIP:
        steps = [int(alignment.steps[row]) + alignment.offset for row in outcome.slips]
        if len(steps) == 1:
            return Mistake("slip", _("The other steps are right, so this is a single slip."))
        text = _("Steps {steps} are single slips, and the others are right.")
        return Mistake("slip", text.format(steps=listed(steps, 6)))
    if outcome.conclusion is Conclusion.WRONG_START:
        text = _("Your steps follow each other rightly, but they do not come from the start {start} that is set here.")
        return Mistake("wrong-start", text.format(start=show_all(alignment.variant.race.given_start)))
    if outcome.conclusion is Conclusion.WRONG:
        text = _("None of the usual mistakes gives these numbers.")
        return Mistake("unknown", sentences(text, _gradient_hint(outcome.comparison)))
    return None


def _praise(comparison: Comparison) -> list[str]:
    alignment = comparison.alignment
    text = _("Your steps are right, up to step {step:,}, to within the digits that were printed.")
    if not alignment.printout.parameters:
        text = _("Your losses are those of right steps, up to step {step:,}, to within the digits that were printed.")
    parts = [text.format(step=alignment.steps[comparison.agreed - 1] + alignment.offset)]
    if comparison.cutoff is Cutoff.OVERFLOW:
        parts.append(_overflow_note(comparison))
    codes = dict.fromkeys(mistake_of(program).code for program in unrefuted(alignment))
    if codes:
        text = _("These digits are too few to rule out: {mistakes}. More steps or digits would show it.")
        parts.append(text.format(mistakes=listed([_(TITLES[code]) for code in codes], 6)))
    return parts


def _overflow_note(comparison: Comparison) -> str:
    if comparison.alignment.program.f.total:
        return _("Then they overflow, as correct steps do here.")
    return _("Then they overflow or leave the loss's domain, as correct steps do here.")


def _first_wrong(comparison: Comparison) -> str:
    alignment, row = comparison.alignment, comparison.agreed
    text = _("Step {step:,} is the first wrong one: {name} is {given}, but should be {right}.")
    if np.diff(alignment.steps, prepend=0)[row] > 1:
        text = _("It has gone wrong by step {step:,}: {name} is {given}, but should be {right}.")
    return _difference(comparison, text)


def _difference(comparison: Comparison, text: str) -> str:
    alignment, row = comparison.alignment, comparison.agreed
    column = int((comparison.excess > 1).argmax())
    given, right = alignment.values[row, column], comparison.expected[row, column]
    digits = max(4, digits_apart(given, right) + 1)
    step, name = int(alignment.steps[row]) + alignment.offset, column_names(alignment)[column]
    return text.format(step=step, name=name, given=show(given, digits), right=show(right, digits))


def _doubts(outcome: Outcome, has_rate: bool) -> list[str]:
    """Why the printout cannot tell, and what would."""
    comparison = outcome.comparison
    alignment = comparison.alignment
    opening = _("This printout cannot tell whether your steps are right.")
    if outcome.conclusion is Conclusion.NOT_AS_SET:
        assert alignment.variant.batches
        return [opening, note_on(alignment.variant.batches)]
    if outcome.conclusion is Conclusion.TOO_LITTLE:
        cause = _("Right steps give these digits, but so would wrong ones.")
        if outcome.suspects:
            cause = _("Its rows may be {steps:,} right steps apart, or one step that is so many times too long.")
        elif comparison.cutoff is Cutoff.OVERFLOW:
            cause = _("Right steps also end in NaN or infinity by then.")
        return [opening, cause.format(steps=alignment.stride), what_to_print()]
    causes = []
    if not np.isfinite(alignment.values).all(axis=1).any():
        causes.append(_("It holds no finite row."))
    elif has_rate and not comparison.matches:
        text = _("As it was read, {name} is {given} at step {step:,}, where right steps give {right}.")
        causes.append(_difference(comparison, text))
    if outcome.conclusion is Conclusion.NEARLY:
        text = _("So small a difference can come from a gradient by finite differences, or from another ε.")
        return [opening, *causes, text]
    plan = alignment.program.plan
    if plan.noise or (plan.batch_size and plan.shuffle):
        causes.append(_("Your program's random numbers cannot be repeated here. Turn off noise and shuffling in both."))
    elif len(alignment.rows) > 2 and (alignment.values == alignment.values[0]).all():
        causes.append(_("Its numbers never change: the update may not be applied, or the rate may be tiny."))
    elif np.isfinite(alignment.values).any():
        causes.append(_("None of the usual mistakes gives these numbers."))
        causes.append(_("Your program may differ from the set-up here, as in its start, data, scaling or batches."))
    return [opening, *causes, what_to_print(), _gradient_hint(comparison)]


def _gradient_hint(comparison: Comparison) -> str:
    """The gradient before the first wrong row gives the user something to compare with."""
    alignment = comparison.alignment
    f = alignment.program.f
    if not alignment.printout.is_plain or not comparison.agreed or (f.scaled and not alignment.raw):
        return ""
    point = alignment.values[comparison.agreed - 1]
    hint = _("Print your gradient at {names} = {point}. It should be {gradient}.")
    return hint.format(names=listed(f.labels, 6), point=show_all(point), gradient=show_all(f.gradient(point)))


def _shown(outcome: Outcome) -> Experiment:
    """The set-up as the program has it, with the user's path where the printout shows one."""
    alignment = outcome.comparison.alignment
    f, experiment = alignment.program.f, alignment.variant.race.experiment
    shown = experiment.with_racer(0, lr=alignment.program.plan.lr)
    if len(alignment.printout.parameters) + alignment.lacks_intercept < len(alignment.start):
        return shown
    points, steps = _path(alignment)
    count = leading(np.isfinite(points).all(axis=1) & np.isfinite(f.value(alignment.own(points.T))))
    if not count:
        return shown
    path = points[:count]
    if alignment.raw:
        path = f.to_user(path.T).T
    shown = with_path(shown, _("Your path"), path, steps[:count])
    if outcome.conclusion is Conclusion.WRONG_START:
        return shown.but(start=experiment.start)
    return shown


def _path(alignment: Alignment) -> tuple[np.ndarray, np.ndarray]:
    """The printed positions (N, D), the start first, and their steps."""
    later = alignment.part(alignment.steps > 0)
    points = np.zeros((len(later.rows), len(alignment.start)))
    points[:, list(alignment.printout.parameters)] = later.values
    return np.vstack([alignment.start, points]), np.append(0, later.steps)
