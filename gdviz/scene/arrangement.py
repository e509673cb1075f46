"""How views share a rectangle, by what each needs. The window and the exports both go by this.

Each view gives every possible cell a score: the logarithm of the area that its picture can use there. The views stay in
their order, and are cut into rows or into columns. Dynamic programming finds the cuts and shares with the best total.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, pairwise

import numpy as np

from gdviz.core import Array

PARTS = 40
"""Each side of the rectangle is shared out in so many equal parts."""
_CRAMPED = 4.0
"""Below a view's least size, a side counts so many times more."""
_ROWS_PREFERRED = 0.02
"""For each unit of weight. Rows are read more easily, so columns must do this much better."""
_WORTH_A_MOVE = 0.06
"""For each unit of weight. Views stay where they are unless a move gains about this share of their area."""

Cell = tuple[int, int, int, int]
"""Left, top, width and height."""


@dataclass(frozen=True)
class Need:
    """What a view asks of its room. Sizes are a width and a height, in pixels at a theme's scale of 1.

    Attributes:
        aspects: the least and the most width over height at which the picture reads well. Equal for a fixed shape.
        least: the picture's least useful size.
        margins: what the title, axes and colour bar take around the picture.
        weight: how much it gains from a larger picture, beside the other views.
        spare: the share of that gain which it has from room of the wrong shape. It settles who gets what is left over.
    """

    aspects: tuple[float, float]
    least: tuple[float, float] = (160, 130)
    margins: tuple[float, float] = (75, 65)
    weight: float = 1.0
    spare: float = 0.05

    def score(self, width: Array, height: Array) -> Array:
        """For cells of these sizes, which are broadcast against each other."""
        across, down = (
            np.maximum(width - self.margins[0], width / 20),
            np.maximum(height - self.margins[1], height / 20),
        )
        sides = np.minimum(across, down * self.aspects[1]), np.minimum(down, across / self.aspects[0])
        shortfall = sum(np.log(np.minimum(side / least, 1)) for side, least in zip(sides, self.least, strict=True))
        gain = np.log(sides[0] * sides[1]) + self.spare * np.log(width * height)
        return np.asarray(self.weight * gain + _CRAMPED * shortfall)


@dataclass(frozen=True)
class Arrangement:
    """Bands, which are rows or columns, filled with the views in their order.

    Attributes:
        bands: each band's thickness, in `PARTS` of the rectangle.
        shares: for each band, the length of each of its views, likewise.
    """

    in_columns: bool
    bands: tuple[int, ...]
    shares: tuple[tuple[int, ...], ...]

    def cells(self, width: int, height: int) -> list[Cell]:
        """One for each view. Together they cover the rectangle exactly."""
        length, depth = (height, width) if self.in_columns else (width, height)
        cells = []
        for (near, far), shares in zip(_edges(self.bands, depth), self.shares, strict=True):
            for first, last in _edges(shares, length):
                if self.in_columns:
                    cells.append((near, first, far - near, last - first))
                else:
                    cells.append((first, near, last - first, far - near))
        return cells


def _edges(shares: Sequence[int], length: int) -> list[tuple[int, int]]:
    return list(pairwise(length * reached // PARTS for reached in accumulate(shares, initial=0)))


def arrange(needs: Sequence[Need], width: float, height: float, present: Arrangement | None = None) -> Arrangement:
    """The best arrangement of one view or more in a rectangle. The `present` one is kept if it is nearly as good."""
    size = max(round(width), PARTS), max(round(height), PARTS)
    best = _best(tuple(needs), *size)
    if present is None:
        return best
    gain = _total(needs, best, *size) - _total(needs, present, *size)
    if gain < _WORTH_A_MOVE * sum(need.weight for need in needs):
        return present
    return best


def _total(needs: Sequence[Need], arrangement: Arrangement, width: int, height: int) -> float:
    cells = np.array(arrangement.cells(width, height), float)
    return sum(float(need.score(*cell[2:])) for need, cell in zip(needs, cells, strict=True))


@lru_cache(32)
def _best(needs: tuple[Need, ...], width: int, height: int) -> Arrangement:
    shares = np.arange(1, PARTS + 1) / PARTS
    scores = [need.score(width * shares[:, None], height * shares) for need in needs]
    tables = [np.pad(each, (1, 0), constant_values=-np.inf) for each in scores]
    in_rows, rows = _in_bands(tables, False)
    in_columns, columns = _in_bands([table.T for table in tables], True)
    if in_columns > in_rows + _ROWS_PREFERRED * sum(need.weight for need in needs):
        return columns
    return rows


def _in_bands(tables: Sequence[Array], in_columns: bool) -> tuple[float, Arrangement]:
    """The best total and its arrangement. `tables` has each view's scores, indexed [length, thickness] in parts."""

    @cache
    def band(first: int, end: int) -> tuple[Array, Array]:
        """For these views in one band, by [length, thickness]: their best total, and the last one's length."""
        if end == first + 1:
            return tables[first], np.indices(tables[first].shape)[0]
        return _shared(band(first, end - 1)[0], tables[end - 1])

    @cache
    def stack(end: int) -> tuple[Array, Array, Array]:
        """For the views before `end`, by thickness: the best total, and the last band's first view and thickness."""
        options = [(band(0, end)[0][PARTS], np.arange(PARTS + 1))]
        options += [_shared(stack(first)[0], band(first, end)[0][PARTS]) for first in range(1, end)]
        totals, thicknesses = map(np.array, zip(*options, strict=True))
        firsts = totals.argmax(axis=0)
        return totals.max(axis=0), firsts, thicknesses[firsts, np.arange(PARTS + 1)]

    bands: list[int] = []
    shares: list[tuple[int, ...]] = []
    end = len(tables)
    while end:
        first, thickness = (int(each[PARTS - sum(bands)]) for each in stack(end)[1:])
        lengths: list[int] = []
        for last in range(end, first, -1):
            lengths.insert(0, int(band(first, last)[1][PARTS - sum(lengths), thickness]))
        bands.insert(0, thickness)
        shares.insert(0, tuple(lengths))
        end = first
    return float(stack(len(tables))[0][PARTS]), Arrangement(in_columns, tuple(bands), tuple(shares))


def _shared(earlier: Array, later: Array) -> tuple[Array, Array]:
    """Two scores share the parts that their first axis counts. For each count: the best sum, and the later's parts."""
    counts = np.arange(PARTS + 1)
    sums = earlier[np.maximum(counts[:, None] - counts, 0)] + later  # With no parts, a score is minus infinity.
    return sums.max(axis=1), sums.argmax(axis=1)
