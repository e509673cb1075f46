"""What a search ends with, and what can still be said where no replay gives the rows."""

from dataclasses import dataclass
from enum import Enum, auto

from gdviz.checking.replays.alignments import Alignment, StartSource, is_anchored
from gdviz.checking.replays.comparison import STEADY_STEPS, Comparison, Cutoff, compare
from gdviz.checking.replays.program import Work
from gdviz.checking.replays.suspects import LEAST_DIGITS, with_first_rate

_ALLOWANCE = 2e5
_NEARLY = 100.0
"""Rows within so many times the allowance for arithmetic agree to about three digits."""


class Conclusion(Enum):
    RIGHT = auto()
    MISTAKE = auto()
    SLIP = auto()
    WRONG_START = auto()
    WRONG = auto()
    """The steps are surely wrong, and no mistake gives them."""
    TOO_LITTLE = auto()
    """Right steps give the rows, but so would wrong ones."""
    NEARLY = auto()
    NOT_AS_SET = auto()
    UNEXPLAINED = auto()


@dataclass(frozen=True, eq=False)
class Outcome:
    """`comparison` is with right steps, and each of `suspects` with a faulty program that gives the rows."""

    conclusion: Conclusion
    comparison: Comparison
    suspects: tuple[Comparison, ...] = ()
    slips: tuple[int, ...] = ()
    may_be_uphill: bool = False
    """Whether the only doubt is that steps uphill, at another rate, give the same growing losses."""


def unexplained(candidates: list[Alignment], rated: bool, work: Work) -> Outcome:
    """The alignment that comes closest, and whether it proves the steps wrong."""
    if not rated:
        candidates = list(filter(None, map(with_first_rate, candidates[:4]))) or candidates
    for alignment in work.within(_ALLOWANCE, candidates):
        if alignment.start_source is StartSource.SET or alignment.variant.race.experiment.start is None:
            near = compare(alignment, leeway=_NEARLY)
            if near.matches and near.digits >= LEAST_DIGITS:
                return Outcome(Conclusion.NEARLY, compare(alignment))
    comparison = max(map(compare, work.within(_ALLOWANCE, candidates)), key=_likelihood)
    return Outcome(Conclusion.WRONG if _is_surely_wrong(comparison, rated) else Conclusion.UNEXPLAINED, comparison)


def _likelihood(comparison: Comparison) -> tuple[bool, ...]:
    alignment = comparison.alignment
    has_start = alignment.start_source is StartSource.SET or is_anchored(alignment)
    is_begun = comparison.digits >= LEAST_DIGITS
    return is_begun, alignment.printout.is_plain, alignment.variant.is_confirmed, has_start, comparison.agreed > 0


def _is_surely_wrong(comparison: Comparison, rated: bool) -> bool:
    """Whether nothing that the printout leaves open could account for the difference."""
    alignment = comparison.alignment
    printout, program = alignment.printout, alignment.program
    if comparison.cutoff is not Cutoff.MISMATCH or not printout.parameters or not comparison.agreed:
        return False
    if program.plan.random or (program.remembers and not is_anchored(alignment)):
        return False
    if program.remembers and not program.is_affine and alignment.steps[comparison.agreed] > STEADY_STEPS:
        return False
    if rated and comparison.digits >= LEAST_DIGITS:  # The first steps confirm the alignment.
        return True
    if not printout.is_plain:
        return False
    if not program.f.rows:
        return rated or len(alignment.start) > 1
    return rated and alignment.variant.is_confirmed and printout.counters is not None and not printout.in_epochs
