"""Large stretches of regular rows, parsed by numpy. A cell that is no bare number is read as in a small file."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, groupby

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.tables.reading.cells import MISSING, PLAIN
from gdviz.tables.reading.grid import CellGrid, ColumnBuffer

_PIECE_BYTES = 1 << 17
"""numpy's parser holds the interpreter, so it is given a millisecond or two of text at a time."""
_BATCH = 4_000
"""Texts that are looked up or parsed between two calls of `tick`."""
_STRETCH = 500
"""Cells that are converted at once. A stray word has only so many looked at one by one."""
_GAPS = {form: "nan" for word in MISSING for form in (word, word.upper(), word.title())}
_NOT_IN_ALIGNED = '"#%' + "".join(each for each in map(chr, range(0x3001)) if each.isspace() and each not in " \t\n")
"""Quotes, comments, and the spaces at which numpy would split a line but the reader of small files does not."""
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


class _Irregular(Exception):
    """Some line is not one row of the table's width."""


def add_block(grid: CellGrid, block: bytes, first: int, separator: str, decimal: str) -> int:
    """Add whole lines of UTF-8 to the grid and return how many. Where they are irregular, add none and return 0."""
    mark = "." if decimal == separator else decimal
    bare = [buffer.style.bare and buffer.style.decimal == mark for buffer in grid.buffers]
    parser = _Parser(bare, separator, swapped=mark == ",")
    try:
        numbers, odd, others = map(np.concatenate, zip(*map(parser.read, _pieces(block)), strict=True))
    except _Irregular:
        return 0
    lines = len(numbers)
    grid.add_row_numbers(np.arange(first, first + lines))
    odd_rows, odd_columns = np.divmod(np.flatnonzero(~np.isfinite(numbers)), max(1, numbers.shape[1]))
    order = np.argsort(odd_columns, kind="stable")
    by_column = np.split(order, np.cumsum(np.bincount(odd_columns, minlength=numbers.shape[1])))
    of_numbers, of_texts = zip(numbers.T, by_column, strict=False), iter(others.T)
    for buffer, is_bare in zip(grid.buffers, bare, strict=True):
        if not is_bare:
            buffer.add_numbers(*parser.parse(buffer, next(of_texts)))
            continue
        column, which = next(of_numbers)
        values, codes = column.copy(), None
        if len(which):
            codes = np.zeros(lines, np.int32)
            values[odd_rows[which]], codes[odd_rows[which]] = parser.parse(buffer, odd[which])
        buffer.add_numbers(values, codes)
    return lines


def _pieces(block: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(block):
        tick()
        end = block.find(b"\n", start + _PIECE_BYTES) + 1 or len(block)
        yield block[start:end]
        start = end


class _Parser:
    """`bare` says which columns are tried as plain numbers. With `swapped`, commas and points change places first."""

    def __init__(self, bare: Sequence[bool], separator: str, swapped: bool) -> None:
        self._bare, self._swapped = np.array(bare), swapped
        self._separator = self._swap(separator.encode()).decode()
        self._runs = [(is_bare, len(list(run))) for is_bare, run in groupby(bare)]
        self._row = np.dtype([("", float if is_bare else object, (size,)) for is_bare, size in self._runs])

    def read(self, piece: bytes) -> tuple[Array, Array, Array]:
        """The bare columns' numbers, the texts of those that are not finite, row by row, and the other columns."""
        piece = self._swap(piece)
        text = piece.decode()
        lines = text.split("\n")[:-1]
        if not self._splits_alike(piece, text) or text.isspace() or not all(lines):
            raise _Irregular
        try:
            numbers, others = self._typed(lines)
        except _Irregular:  # More often than not, a gap is to blame.
            cells = self._texts(lines)
            bare = cells[:, self._bare]
            numbers = _numbers(bare)
            return numbers, bare[~np.isfinite(numbers)], cells[:, ~self._bare]
        odd = ~np.isfinite(numbers)
        if not odd.any():
            return numbers, np.empty(0, object), others
        again = np.flatnonzero(odd.any(axis=1))
        return numbers, self._texts([lines[at] for at in again])[:, self._bare][odd[again]], others

    def parse(self, buffer: ColumnBuffer, texts: Array) -> tuple[Array, Array]:
        """The values and word codes of some cells of a column, from one look at each distinct text."""
        index: dict[str, int] = defaultdict(count().__next__)
        places = [np.fromiter(map(index.__getitem__, batch), np.intp) for batch in _batches(texts.tolist())]
        words = list(index)
        if self._swapped:
            words = [self._swap(word.encode()).decode() for word in words]
        values, codes = map(np.concatenate, zip(*map(buffer.parse, _batches(words)), strict=True))
        which = np.concatenate(places)
        return values[which], codes[which]

    def _swap(self, data: bytes) -> bytes:
        return data.translate(_SWAP_MARKS) if self._swapped else data

    def _splits_alike(self, piece: bytes, text: str) -> bool:
        """Whether numpy finds the cells that the reader of small files does."""
        if self._separator == " ":
            return not any(each in text for each in _NOT_IN_ALIGNED)
        return '"' not in text or (self._separator.isascii() and _well_quoted(piece, self._separator))

    def _typed(self, lines: list[str]) -> tuple[Array, Array]:
        rows = self._load(lines, self._row)
        parts = {True: [np.empty((len(lines), 0))], False: [np.empty((len(lines), 0), object)]}
        for name, (is_bare, _size) in zip(self._row.names or (), self._runs, strict=True):
            parts[is_bare].append(rows[name])
        return np.hstack(parts[True]), np.hstack(parts[False])

    def _texts(self, lines: list[str]) -> Array:
        return self._load(lines, np.dtype([("cells", object, self._bare.shape)]))["cells"]

    def _load(self, lines: list[str], row: np.dtype[np.void]) -> Array:
        delimiter = None if self._separator == " " else self._separator
        try:
            rows: Array = np.loadtxt(lines, row, comments=None, delimiter=delimiter, quotechar='"', ndmin=1)
        except ValueError:
            raise _Irregular from None
        if len(rows) != len(lines):
            raise _Irregular
        return rows


def _batches(texts: list[str]) -> Iterator[list[str]]:
    for at in range(0, len(texts), _BATCH):
        tick()
        yield texts[at : at + _BATCH]


def _numbers(cells: Array) -> Array:
    """NaN for each cell that is no plain number."""
    texts, numbers = cells.ravel().tolist(), np.empty(cells.size)
    for at in range(0, len(texts), _STRETCH):
        numbers[at : at + _STRETCH] = _floats(texts[at : at + _STRETCH])
    return numbers.reshape(cells.shape)


def _floats(cells: list[str]) -> Array:
    cells = list(map(_GAPS.get, cells, cells))
    joined = "".join(cells)
    if joined.isascii() and "_" not in joined:  # `float` would take 1_0, and the digits of every script.
        with suppress(ValueError):
            return np.fromiter(map(float, cells), float, len(cells))
    return np.array([float(cell) if PLAIN.fullmatch(cell) else np.nan for cell in map(str.strip, cells)])


def _well_quoted(piece: bytes, separator: str) -> bool:
    """Whether quotes stand only around whole cells, where every CSV reader takes them alike."""
    data = np.frombuffer(piece, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    beside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(beside, list(f'{separator}\n"'.encode())).all())
