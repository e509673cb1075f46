"""Which mistake explains a path, and how to say so."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from gdviz.core.i18n import N_, _, sentences
from gdviz.core.numbers import show
from gdviz.problems.fit import is_linear
from gdviz.study.checking.inference import each_factor, fitting_factor
from gdviz.study.checking.replay import Attempt, Habit

_MOST_WORK = 3e5
"""From one row to the next. Beyond it, a habit is found only at the rate that was given."""
_SEQUENTIAL = N_(
    "You update the parameters one after another, so the later gradients already see the new values. "
    "Work out the whole gradient first, then update all parameters together."
)
_WHOLE = N_(
    "Your parameters are whole numbers, so the fraction of each update is cut off. "
    "Store them as floats: write 2.0, not 2."
)
_HABITS: dict[Habit, tuple[str, str]] = {
    "whole-position": ("integer-truncation", _WHOLE),
    "whole-step": ("integer-truncation", _WHOLE),
    "once": ("stale-gradient", N_("You reuse the first gradient at every step. Work it out again inside the loop.")),
    "forward": ("sequential-update", _SEQUENTIAL),
    "backward": ("sequential-update", _SEQUENTIAL),
    "swapped": ("unknown", N_("Each of the two parameters gets the other's gradient. Swap them.")),
    "paired": (
        "unknown",
        N_(
            "You subtract arrays of shapes (n, 1) and (n,), so each prediction meets every target. "
            "Give both the same shape, as with ravel()."
        ),
    ),
    "featureless": (
        "unknown",
        N_("Each weight gets the intercept's gradient. Multiply the errors by the weight's own feature first."),
    ),
    "lagging": (
        "stale-gradient",
        N_("Each step uses the gradient of the position before. Work it out after the update."),
    ),
    "summed": (
        "stale-gradient",
        N_("Old gradients pile up: each step uses the sum of all so far. Reset the gradient to zero at every step."),
    ),
}


@dataclass(frozen=True)
class Mistake:
    """`factor` is what the user's steps are multiplied by, besides any other fault.

    Unless it is `sure`, it does not give the user's numbers by itself.
    """

    code: str
    message: str
    factor: float = 1.0
    values: dict[str, float] = field(default_factory=dict)
    sure: bool = True


def mistake_of(habit: Habit) -> Mistake:
    code, words = _HABITS[habit]
    return Mistake(code, _(words))


def explain(attempt: Attempt, rated: bool) -> Mistake | None:
    """The simplest mistake that gives the user's rows. Unless `rated`, the rate is free, and comes back as `factor`."""
    names = np.array(attempt.f.labels)
    still = np.broadcast_to((attempt.points == attempt.points[0]).all(axis=0), len(names))
    habits = list(_habits(attempt))
    frozen = _("Your updates never reach {names}. Check that each parameter has a gradient, and that it is stored.")
    frozen = frozen.format(names=", ".join(names[still][:8]))
    for habit in habits if rated else ():
        if not attempt.mismatch(habit):
            return mistake_of(habit)
    if still.all():
        return Mistake("frozen-parameter", frozen, sure=False)
    if rated and still.any() and not attempt.mismatch("right", 1.0 * ~still):
        return Mistake("frozen-parameter", frozen)
    if factor := fitting_factor(attempt, "right", rated):
        return scaled_by(attempt, factor, rated)
    # A habit with a free factor would explain almost any one row, or any few losses.
    telling = len(attempt.points) > 2 and attempt.origin is None
    for habit in habits if telling and (attempt.steps[1] - 1) * (attempt.f.cost + 1000) < _MOST_WORK else ():
        if factor := fitting_factor(attempt, habit, rated):
            return _besides(mistake_of(habit), attempt, factor, rated)
    if still.any():
        factor = fitting_factor(attempt, "right", rated, 1.0 * ~still)
        return _besides(Mistake("frozen-parameter", frozen, sure=bool(factor)), attempt, factor or 1.0, rated)
    return _each_scaled(attempt, rated) if 1 < attempt.points.shape[1] <= 12 and len(attempt.points) > 2 else None


def _habits(attempt: Attempt) -> Iterator[Habit]:
    if attempt.origin is None and not (attempt.points % 1).any():
        yield from ("whole-position", "whole-step")
    yield "once"
    if 1 < len(attempt.start) <= 50:
        yield from ("forward", "backward")
    yield from ("summed", "lagging")
    if len(attempt.start) == 2:
        yield "swapped"
    if is_linear(attempt.f) and len(attempt.start) > 1 and not attempt.plan.batch_size:
        yield from ("paired", "featureless")


def scaled_by(attempt: Attempt, factor: float, rated: bool) -> Mistake:
    if factor > 0:
        return Mistake("factor", factor_words(factor, attempt.f.rows), factor, {"factor": factor})
    message = _("You step along the gradient, which leads uphill. Subtract it, or check the sign of the error term.")
    if rated and abs(factor + 1) > 0.01:
        message = sentences(message, factor_words(-factor, attempt.f.rows))
    return Mistake("sign", message, factor, {"factor": factor if rated else -1.0})


def _besides(mistake: Mistake, attempt: Attempt, factor: float, rated: bool) -> Mistake:
    if factor < 0 or (rated and abs(factor - 1) > 0.01):
        second = scaled_by(attempt, factor, rated)
        return Mistake(mistake.code, sentences(mistake.message, second.message), factor, second.values)
    return replace(mistake, factor=factor)


def factor_words(factor: float, rows: int) -> str:
    def about(*values: float) -> bool:
        return any(abs(factor / value - 1) < 0.005 for value in values)

    if about(2, 0.5):
        hint = _("Check the 2 that comes from a square. If your loss has a ½ in front, choose that loss here.")
    elif rows > 1 and about(rows, rows / 2, 2 * rows):
        hint = _("You seem to add up the {rows} rows, where this loss takes their mean.")
    elif rows > 1 and about(1 / rows, 2 / rows, 0.5 / rows):
        hint = _("You seem to divide by the {rows} rows once too often.")
    else:
        hint = _("Check the rate, and the constants in your gradient.")
    text = _("Each step is {factor} times as long as it should be.")
    return sentences(text, hint).format(factor=show(factor), rows=rows)


def _each_scaled(attempt: Attempt, rated: bool) -> Mistake | None:
    """Some entries of the gradient have a sign or a factor of their own."""
    best = each_factor(attempt)
    if not (np.isfinite(best).all() and best.any()):
        return None
    unit = 1.0 if rated else float(np.abs(best[np.flatnonzero(best)[0]]))
    tries = (np.array([float(f"{value:.{digits}g}") for value in best / unit]) for digits in (1, 2, 3, 12))
    factors = next((each for each in tries if not attempt.mismatch("right", each * unit)), None)
    if factors is not None and attempt.steps[1] > 3 and not np.isin(np.abs(factors), [0.5, 1, 2]).all():
        return None  # So many free factors explain almost any rows that lie far apart.
    if factors is None or not len(wrong := np.flatnonzero(np.abs(factors - 1) > 0.01)):
        return None
    flipped = _("The step for {name} has the wrong sign.")
    stretched = _("The step for {name} is {factor} times what it should be.")
    signs = np.abs(factors + 1) < 0.01
    parts = [
        (flipped if signs[i] else stretched).format(name=attempt.f.labels[i], factor=show(factors[i], 3)) for i in wrong
    ]
    message = sentences(*parts, _("Check the gradient, entry by entry."))
    return Mistake("sign" if (factors < 0).any() else "factor", message, unit, {"factor": float(factors[wrong[0]])})
