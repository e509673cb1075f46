"""What a view gives to `Trails`: its paths, and how it maps them to pixels."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QRectF

from gdviz.core import Array
from gdviz.engine.trace import Index
from gdviz.scene.base import BaseRunner
from gdviz.views.paint.outline import EXACT, Outline, tamed

_AHEAD = 128
"""Early steps are worked out so far ahead of the playhead, since one costs about as much as these."""
FULL_STEPS = 80
"""A noisy path is drawn thin and light after this many steps."""
_TANGLED_DETOUR, _TANGLED_LENGTH = 1.6, 0.6
"""A noisy path is a tangle once it is so many times as long as it has come far, and so many pictures long."""


@dataclass(frozen=True, eq=False)
class Viewport:
    """How a view turns unit coordinates (N, k), from 0 to 1 across the picture, into pixels (N, 2).

    `key` changes whenever that does. `hidden` says which points lie behind the surface.
    """

    key: Hashable
    bounds: QRectF
    pixels: Callable[[Array], Array]
    hidden: Callable[[Array], Array] | None = None
    draft: bool = False
    """Whether the picture is in motion, so that smooth paths are drawn through fewer points, unjoined, with no halo."""


@dataclass(eq=False)
class Trail:
    """One path. `units` gives the unit coordinates of some of its runner's iterates."""

    runner: BaseRunner
    color: int
    units: Callable[[Index], Array]
    outline: Outline
    caption: Callable[[int], str]
    """What to say at the edge when the path is outside the picture at this step."""
    rightward: bool = False
    """Whether it never turns back, as a plot against steps does not."""
    dashed: bool = False
    """Whether it is drawn in dashes, with a hollow head."""
    dotted: bool = True
    """Whether its points are iterates, which get dots."""
    _early: Array = field(init=False, repr=False, default_factory=lambda: np.zeros((0, 2)))
    _length: int = field(init=False, repr=False, default=0)
    _latest: tuple[tuple[int, int, int], tuple[Array, Array, Array]] | None = field(
        init=False, repr=False, default=None
    )
    """The last question about later steps, and its answer. A frame of a rewound plot asks it twice."""

    def tangle(self, step: int) -> int | None:
        """The step at which a noisy path starts to wander over itself, if that is by `step` and by `FULL_STEPS`."""
        if self.rightward or not self.runner.jitters or self.outline.sparse:
            return None
        units = self.between(0, min(step, FULL_STEPS))[1][:, :2].clip(0, 1)
        length = np.hypot(*np.diff(units, axis=0).T).cumsum()
        reach = np.maximum.accumulate(np.hypot(*(units[1:] - units[0]).T))
        tangled = np.flatnonzero(length > np.maximum(_TANGLED_DETOUR * reach, _TANGLED_LENGTH))
        return int(tangled[0]) + 1 if len(tangled) else None

    def between(self, first: int, last: int) -> tuple[Array, Array, Array]:
        """What to draw from one step to another.

        Returns:
            The steps (N,) that the outline keeps, and their tamed unit coordinates (N, k). Then the coordinates (3, k)
            of the last of those, of `last`, and of the step after it.
        """
        length = self.runner.steps + 1
        after = min(last + 1, length - 1)
        if after < EXACT and not self.outline.sparse:
            if after >= len(self._early) or length != self._length:  # A longer run may know its last steps better.
                self._length = length
                self._early = tamed(self.units(np.arange(min(after + _AHEAD, length, EXACT))))
            return np.arange(first, last + 1), self._early[first : last + 1], self._early.take([last, last, after], 0)
        if self._latest is None or self._latest[0] != (first, last, length):
            kept = self.outline.through(last, length)
            index = kept[kept.searchsorted(first) :]
            ends = (last, after) if len(index) else (last, last, after)
            units = tamed(self.units(np.concatenate([index, ends])))
            self._latest = (first, last, length), (index, units[: len(index)], units[-3:])
        return self._latest[1]
