"""Which alignment of a printout a replay confirms, and with which mistake.

Every way for the program to be right is tried before any mistake. What no replay confirms is left in doubt.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from gdviz.checking.mistakes import mistake_of
from gdviz.checking.printouts.printout import Printout
from gdviz.checking.replays.alignments import INTERVALS, Alignment, StartSource, alignments, is_anchored
from gdviz.checking.replays.comparison import Comparison, compare
from gdviz.checking.replays.faults import Fault
from gdviz.checking.replays.inference import with_fitted_factor, with_fitted_start
from gdviz.checking.replays.outcome import Conclusion, Outcome, unexplained
from gdviz.checking.replays.program import Work
from gdviz.checking.replays.starts import LONGEST_LEAD, distinct_fits, later_match, may_have_settled, shows_start
from gdviz.checking.replays.suspects import (
    LEAST_DIGITS,
    fitted_suspects,
    has_grave_rival,
    is_still,
    is_telling,
    plain_suspects,
    slips,
    truncating,
    unstarted_suspects,
    with_first_rate,
    with_rate,
)
from gdviz.checking.replays.variants import Variants

_ALLOWANCE = 2e5
"""The work that each stage of the search may do."""
_MOST_ROWS = 300
"""A mistake is judged on so many rows."""
_MOST_BY_HAND = 30
_CHANCE_DIGITS = 1.2
"""Of many alignments, one may foretell so many digits by chance."""
_LEAST_INTERVAL = 2.5
"""A factor of 2 is a usual mistake, and hardly anyone prints every second step."""


class Search:
    """Unless `rated`, the user gave no rate, and any will do."""

    def __init__(self, variants: Variants, printouts: list[Printout], rated: bool) -> None:
        self.variants, self.printouts, self.rated = variants, printouts, rated
        self.work = Work()
        self.usual = [
            alignment
            for printout in printouts
            for variant in variants.usual(printout)
            for alignment in alignments(variant, printout, self.work)
        ]
        self.usual.sort(key=lambda alignment: (not alignment.printout.is_plain, not alignment.variant.is_confirmed))
        self.has_start = variants.race.experiment.start is not None
        self._weak: list[Comparison] = []
        """Matches with right steps that say too little."""
        self._excused: list[Comparison] = []
        """Those that say nothing, as the replay overflows or turns chaotic at once."""
        self._elsewhere: list[Comparison] = []
        """Those from another start than the one that was set."""

    def outcome(self) -> Outcome | None:
        """None if no alignment has a step to compare."""
        if not self.usual:
            return None
        return (
            self._truncation()
            or self._right(self._replayed(self.usual), 2 * _ALLOWANCE)
            or self._right(self._replayed(self._rare()), is_likely=False)
            or self._right(self._by_hand(), is_likely=False)
            or self._plain_mistake(anchored=True)
            or self._right(self._from_fitted_start(self.usual), 2 * _ALLOWANCE)
            or self._plain_mistake(anchored=False)
            or self._right(self._replayed(self._at_intervals()), is_likely=False)
            or self._wrong_start()
            or self._too_little(self._weak)
            or self._still_loss()
            or self._slip()
            or self._fitted_mistake()
            or self._right(self._from_fitted_start(self._rare()), is_likely=False)
            or self._wrong_start()
            or self._too_little(self._weak)
            or self._mistake_from_fitted_start()
            or self._too_little(self._excused)
            or unexplained(self._likeliest(), self.rated, self.work)
        )

    def _right(
        self, matches: Iterable[Comparison | None], allowance: float = _ALLOWANCE, is_likely: bool = True
    ) -> Outcome | None:
        """The first telling match with right steps. The others are kept for later.

        Of many unlikely alignments, one may match a few digits by chance.
        """
        for comparison in self.work.within(allowance, matches):
            if not (comparison and comparison.matches):
                continue
            is_open = comparison.is_excused or not (is_likely and comparison.alignment.printout.is_plain)
            if is_open and comparison.digits < _CHANCE_DIGITS and not is_still(comparison.alignment):
                if is_likely and not (self.has_start and comparison.alignment.start_source is not StartSource.SET):
                    self._excused.append(comparison)
                continue
            alignment = comparison.alignment
            is_elsewhere = self.has_start and alignment.start_source is not StartSource.SET
            if not is_telling(comparison) or (not is_likely and has_grave_rival(alignment)):
                if not is_elsewhere:
                    self._weak.append(comparison)
            elif is_elsewhere:
                self._elsewhere.append(comparison)
            elif not alignment.variant.is_meant:
                return Outcome(Conclusion.NOT_AS_SET, comparison)
            elif not self.rated and not alignment.printout.parameters and with_fitted_factor(alignment, (-1,)):
                return Outcome(Conclusion.TOO_LITTLE, comparison, may_be_uphill=True)
            else:
                rival = self._as_a_factor(alignment)
                if rival:
                    return Outcome(Conclusion.TOO_LITTLE, comparison, (rival,))
                return Outcome(Conclusion.RIGHT, comparison)
        return None

    def _truncation(self) -> Outcome | None:
        if not self.rated:
            return None
        for alignment in self.work.within(_ALLOWANCE, self.usual):
            found = truncating(alignment.part(slice(_MOST_ROWS)))
            if found:
                return self._accusing([found])
        return None

    def _as_a_factor(self, alignment: Alignment) -> Comparison | None:
        """Where rows have no numbers, several short steps between them can look like one long step."""
        if alignment.printout.counters is not None or alignment.stride in (1, alignment.program.epoch):
            return None
        steps = -(-alignment.steps // alignment.stride)
        rival = compare(replace(alignment, steps=steps, stride=1, program=alignment.program.scaled(alignment.stride)))
        return rival if rival.matches else None

    def _replayed(self, candidates: Iterable[Alignment]) -> Iterator[Comparison | None]:
        for alignment in candidates:
            if self.rated:
                yield compare(alignment)
            elif (
                alignment.printout.parameters or alignment.start_source is StartSource.SET or not alignment.start.any()
            ):
                yield with_rate(with_fitted_factor(alignment, (1,)))

    def _rare(self) -> Iterator[Alignment]:
        for printout in self.printouts:
            for variant in self.variants.rare(printout):
                yield from alignments(variant, printout, self.work)

    def _at_intervals(self) -> Iterator[Alignment]:
        """Unnumbered rows that were not printed at every step, or that begin later in the run."""
        for printout in self.printouts:
            if printout.counters is None and self.rated and len(printout.values) > 1:
                for variant in self.variants.usual(printout):
                    for interval in INTERVALS:
                        yield from alignments(variant, printout, self.work, interval)

    def _by_hand(self) -> Iterator[Comparison]:
        for alignment in self.usual:
            count = len(alignment.rows)
            is_position = len(alignment.printout.parameters) == len(alignment.start)
            is_simple = not (alignment.program.remembers and alignment.program.f.rows)
            if self.rated and is_position and is_simple and count <= _MOST_BY_HAND and alignment.steps[-1] <= count:
                carried = replace(alignment, carries_rounding=True, uncertainty=0 * alignment.uncertainty)
                if not (alignment.printout.numbers.whole or is_still(alignment)):
                    yield compare(carried, range(count))

    def _unstarted(self, candidates: Iterable[Alignment]) -> Iterator[Alignment]:
        """Those whose start may be any, as the first row does not show the set-up's."""
        anchored = {id(alignment.printout) for alignment in self.usual if shows_start(alignment)}
        for alignment in candidates:
            if alignment.start_source is not StartSource.FIRST_ROW and id(alignment.printout) not in anchored:
                yield alignment

    def _from_fitted_start(self, candidates: Iterable[Alignment]) -> Iterator[Comparison | None]:
        for alignment in distinct_fits(self._unstarted(candidates)):
            if not alignment.variant.is_meant or self._elsewhere:
                return
            if self.rated:
                yield with_fitted_start(alignment)
            elif len(alignment.printout.parameters) == len(alignment.start):
                yield with_rate(with_fitted_start(alignment, fits_rate=True))

    def _suspected(self) -> Iterator[Alignment]:
        """Where right steps give the rows from one start, only another start can show a mistake."""
        excused = {comparison.alignment.start_source for comparison in self._weak}
        for alignment in self.usual:
            if not excused or (
                alignment.start_source not in excused and alignment.start_source is not StartSource.FIRST_ROW
            ):
                yield alignment.part(slice(_MOST_ROWS))

    def _plain_mistake(self, anchored: bool) -> Outcome | None:
        candidates = (each for each in self._suspected() if shows_start(each) == anchored)
        for alignment in self.work.within(3 * _ALLOWANCE, candidates):
            is_position = alignment.printout.is_plain or alignment.variant.is_confirmed
            if (
                is_still(alignment)
                and not is_anchored(alignment)
                and (not is_position or may_have_settled(alignment, self.usual))
            ):
                continue
            found = list(plain_suspects(alignment, self.rated))
            if self._weak:
                found = [each for each in found if each.digits >= LEAST_DIGITS]
            if not found:
                continue
            outcome = self._accusing(found + self._in_other_scaling(alignment))
            if outcome:
                return outcome
        return None

    def _in_other_scaling(self, alignment: Alignment) -> list[Comparison]:
        """With centred features a broadcast leaves the weights at zero, as freezing them does with any."""
        for other in self._suspected():
            is_alike = other.printout is alignment.printout and other.start_source is alignment.start_source
            is_rescaled = other.program.f.scaled != alignment.program.f.scaled
            if is_alike and is_rescaled and np.array_equal(other.steps, alignment.steps):
                return list(plain_suspects(other, self.rated))
        return []

    def _fitted_mistake(self) -> Outcome | None:
        likeliest = sorted(self._suspected(), key=lambda alignment: not alignment.printout.is_plain)
        for alignment in self.work.within(2 * _ALLOWANCE, likeliest):
            found = list(islice(fitted_suspects(alignment, self.rated), 1 if self.rated else None))
            if not found:
                continue
            outcome = self._accusing(found)
            if outcome:
                return outcome
        return None

    def _mistake_from_fitted_start(self) -> Outcome | None:
        if self.has_start:
            return None
        if not self.rated:
            candidates = [each for each in self._unstarted(self.usual) if each.printout.parameters]
            suspects = [unstarted_suspects(each)[0] for each in candidates]
        else:
            suspects = [each for alignment in self._unstarted(self.usual) for each in unstarted_suspects(alignment)]
        for alignment in self.work.within(4 * _ALLOWANCE, distinct_fits(suspects)):
            found = with_fitted_start(alignment.part(slice(_MOST_ROWS)), fits_rate=not self.rated)
            if not self.rated:
                found = with_rate(found)
            if not (found and is_telling(found)):
                continue
            outcome = self._accusing([found])
            if outcome:
                return outcome
        return None

    def _accusing(self, found: list[Comparison]) -> Outcome | None:
        """None if right steps give the rows too, once they are read in the same way."""
        alignment = found[0].alignment
        program = alignment.program
        right = alignment.running(replace(program, fault=Fault.NONE, factor=1.0))
        comparison = compare(replace(right, unknowns=0))
        if comparison.matches:
            return None
        factor = np.ravel(program.factor)[0]
        is_one_factor = program.fault is Fault.NONE and np.ndim(program.factor) == 0
        if alignment.printout.counters is None and is_one_factor and _LEAST_INTERVAL < factor < LONGEST_LEAD:
            for lead in 0, 1:
                steps = np.maximum((alignment.steps - lead) * round(factor) + lead, 0)
                spaced = compare(replace(right, steps=steps, stride=round(factor)))
                if spaced.matches:
                    return Outcome(Conclusion.TOO_LITTLE, spaced, (found[0],))
        by_code = {mistake_of(each.alignment.program).code: each for each in reversed(found)}
        return Outcome(Conclusion.MISTAKE, comparison, tuple(each for each in found if each in by_code.values()))

    def _wrong_start(self) -> Outcome | None:
        if not self._elsewhere or self._weak:
            return None
        found = self._elsewhere[0]
        for alignment in self.usual:
            if alignment.start_source is StartSource.SET and alignment.printout is found.alignment.printout:
                if is_anchored(alignment):
                    return None
                if alignment.printout.counters is not None:
                    continue
                later = later_match(alignment.running(replace(alignment.program, plan=found.alignment.program.plan)))
                if later:
                    return Outcome(Conclusion.RIGHT, later)
        return Outcome(Conclusion.WRONG_START, found)

    def _too_little(self, matches: list[Comparison]) -> Outcome | None:
        return Outcome(Conclusion.TOO_LITTLE, matches[0]) if matches else None

    def _slip(self) -> Outcome | None:
        candidates = self.usual if self.rated else map(with_first_rate, self.usual)
        for alignment in self.work.within(_ALLOWANCE, candidates):
            if not (alignment and (self.rated or alignment.printout.parameters)):
                continue
            rows = slips(alignment)
            if rows:
                return Outcome(Conclusion.SLIP, compare(alignment), slips=tuple(rows))
        return None

    def _still_loss(self) -> Outcome | None:
        """A loss that never changes, though right steps from any start would change it."""
        for alignment in self._unstarted(self.usual):
            if not alignment.printout.parameters and self.rated and is_still(alignment) and len(alignment.rows) > 2:
                if not alignment.program.f.linear or may_have_settled(alignment, self.usual):
                    return None
                found = with_fitted_start(alignment.running(alignment.program.scaled(0.0)))
                return self._accusing([found]) if found else None
        return None

    def _likeliest(self) -> list[Alignment]:
        return [each for each in self.usual if each.printout in (self.printouts[0], self.usual[0].printout)]
