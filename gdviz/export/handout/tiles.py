"""Many frames in few bytes. Each is cut into tiles, and a tile is stored once, however many frames show it.

A video would be smaller still, but a phone's browser cannot be relied on to show one chosen frame of it.
"""

import hashlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gdviz.core import Array
from gdviz.export.video import webp

TILE, MARGIN = 44, 2
"""Pixels. The margin repeats a tile's real neighbours, so that compression leaves no seam. With it, a tile is three
of WebP's blocks wide."""

CELL = TILE + 2 * MARGIN
COLUMNS = 16
"""An atlas is a picture of this many cells a side. It is small, since one tile of it is had by decoding it all."""

QUALITY, _BUSY_QUALITY = 85, 58
"""WebP's. A view in which most tiles change in each frame gets the lower, so that there is room for more frames."""

_UNSEEN = 3
"""Levels of 255. A tile that differs by no more from the one on show is not replaced."""

_BYTES_A_CELL = 200
"""A generous guess, for those that are not compressed yet."""


class Tiles:
    """The tiles of one view. Tile `n` is cell `n % COLUMNS²` of atlas `n // COLUMNS²`, counted row by row."""

    def __init__(self) -> None:
        self._atlases: list[bytes] = []
        self._waiting: list[Array] = []
        self._numbers: dict[bytes, int] = {}
        self._shown: tuple[Array, Array] | None = None
        """The last frame as its tiles give it: their pixels (rows, columns, TILE, TILE), and their numbers."""
        self._placed = 0
        """Tiles of all frames so far, counting repeats."""

    @property
    def size(self) -> int:
        """In bytes, nearly."""
        return sum(map(len, self._atlases)) + len(self._waiting) * _BYTES_A_CELL

    def add(self, pixels: Array) -> Array:
        """The number of each tile of a frame, row by row.

        Args:
            pixels: shape (height, width, 4), blue first. Both sides are multiples of `TILE`.
        """
        whole = pixels.view(np.uint32)[..., 0]
        rows, columns = whole.shape[0] // TILE, whole.shape[1] // TILE
        new = whole.reshape(rows, TILE, columns, TILE).swapaxes(1, 2)
        if self._shown is None:
            self._shown = new.copy(), np.zeros((rows, columns), int)
            changed = np.ones((rows, columns), bool)
        else:
            changed = _differing(new, self._shown[0])
        shown, numbers = self._shown
        shown[changed] = new[changed]
        self._placed += numbers.size
        cells = sliding_window_view(np.pad(whole, MARGIN, "edge"), (CELL, CELL))[::TILE, ::TILE]
        for row, column in np.argwhere(changed):
            numbers[row, column] = self._number(cells[row, column])
        return numbers.flatten()

    def atlases(self) -> list[bytes]:
        """As WebP files. No frame may be added afterwards."""
        self._compress()
        return self._atlases

    def _number(self, cell: Array) -> int:
        key = hashlib.sha256(cell[MARGIN:-MARGIN, MARGIN:-MARGIN].tobytes()).digest()
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers)
            self._waiting.append(cell.copy())
            if len(self._waiting) == COLUMNS**2:
                self._compress()
        return self._numbers[key]

    def _compress(self) -> None:
        if not self._waiting:
            return
        blank = np.full_like(self._waiting[0], self._waiting[0][0, 0])
        cells = np.array(self._waiting + [blank] * (-len(self._waiting) % COLUMNS))
        atlas = np.ascontiguousarray(cells.reshape(-1, COLUMNS, CELL, CELL).swapaxes(1, 2))
        is_busy = len(self._atlases) > 1 and len(self._numbers) > self._placed / 2
        quality = _BUSY_QUALITY if is_busy else QUALITY
        self._atlases.append(webp(atlas.view(np.uint8).reshape(-1, COLUMNS * CELL, 4), quality))
        self._waiting = []


def _differing(one: Array, other: Array) -> Array:
    """Which tiles (rows, columns) differ visibly, from their pixels (rows, columns, TILE, TILE)."""
    changed = (one != other).any(axis=(2, 3))
    ours, theirs = (np.ascontiguousarray(each[changed]).view(np.uint8) for each in (one, other))
    changed[changed.copy()] = (np.maximum(ours, theirs) - np.minimum(ours, theirs)).max(axis=(1, 2)) > _UNSEEN
    return np.asarray(changed)


def changes(frames: list[Array]) -> list[list[int]]:
    """For each frame, the tiles that differ from the frame before, as runs: first place, first number, length."""
    found = []
    for before, frame in zip([np.full_like(frames[0], -1), *frames], frames, strict=False):
        places = np.flatnonzero(frame != before)
        numbers = frame[places]
        starts = np.flatnonzero((np.diff(places, prepend=-2) != 1) | (np.diff(numbers, prepend=-2) != 1))
        lengths = np.diff(starts, append=len(places))
        found.append(np.column_stack([places[starts], numbers[starts], lengths]).ravel().tolist())
    return found
