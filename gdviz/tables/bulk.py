"""Large stretches of regular rows, parsed by polars. A cell that is no bare number is read as in a small file."""

import numpy as np
import polars as pl

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.tables.grid import Grid, Strip

_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_BATCH = 4_000


def add_block(grid: Grid, block: bytes, first: int, separator: str, decimal: str) -> int:
    """Add whole lines of UTF-8 to the grid and return how many. Where they are irregular, add none and return 0."""
    lines = _count(block, "\n")
    if separator == " ":
        block = _single_spaced(block)
        if b'"' in block or b"#" in block or b"%" in block or _count(block, " ") != lines * (len(grid.strips) - 1):
            return 0
    elif not separator.isascii() or (b'"' in block and not _well_quoted(block, separator)):
        return 0
    strips = {str(at): strip for at, strip in enumerate(grid.strips)}
    swapped = decimal == "," != separator
    bare = {key for key, strip in strips.items() if strip.style.numeric and strip.style.decimal == ".,"[swapped]}
    header = separator.join(strips).encode() + b"\n"

    def read(data: bytes, floats: set[str], columns: list[str]) -> pl.DataFrame:
        schema = {key: pl.Float64 if key in floats else pl.String for key in strips}
        return (
            pl.scan_csv(header + data, separator=separator, schema=schema, ignore_errors=True).select(columns).collect()
        )

    try:
        frame = read(block.translate(_SWAP_MARKS) if swapped else block, bare, list(strips))
        if frame.height != lines:
            return 0
        values = {key: frame[key].to_numpy() for key in bare}
        odd = {key: mask for key in bare if (mask := ~np.isfinite(values[key])).any()}
        if odd:
            again = np.flatnonzero(np.any(list(odd.values()), axis=0))
            odd_texts = read(_pick_lines(block, again), set(), list(odd))
        if swapped and len(bare) < len(strips):
            frame = read(block, set(), [key for key in strips if key not in bare])
    except pl.exceptions.PolarsError:
        return 0
    grid.add_row_numbers(np.arange(first, first + lines))
    for key, strip in strips.items():
        if key not in bare:
            strip.add_numbers(*_parse(strip, frame[key]))
        elif key in odd:
            numbers, codes = values[key].copy(), np.zeros(lines, np.int32)
            numbers[odd[key]], codes[odd[key]] = _parse(strip, odd_texts[key].gather(np.flatnonzero(odd[key][again])))
            strip.add_numbers(numbers, codes)
        else:
            strip.add_numbers(values[key])
    return lines


def _pick_lines(block: bytes, rows: Array) -> bytes:
    ends = np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1)
    return b"".join(block[start:end] for start, end in zip(ends[rows].tolist(), ends[rows + 1].tolist(), strict=True))


def _count(block: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _well_quoted(block: bytes, separator: str) -> bool:
    """Whether quotes stand only around whole cells, where every CSV reader takes them alike."""
    data = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(data == ord('"'))
    beside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    return len(quotes) % 2 == 0 and bool(np.isin(beside, list(f'{separator}\n"'.encode())).all())


def _parse(strip: Strip, texts: pl.Series) -> tuple[Array, Array]:
    """Values and word codes, from one look at each distinct text."""
    if len(texts) < 200:
        return strip.parse([text or "" for text in texts.to_list()])
    texts = texts.fill_null("")
    distinct = texts.unique()
    parts = []
    for at in range(0, len(distinct), _BATCH):
        tick()
        parts.append(strip.parse(distinct[at : at + _BATCH].to_list()))
    which = texts.cast(pl.Enum(distinct)).to_physical().to_numpy()
    values, codes = (np.concatenate(part)[which] for part in zip(*parts, strict=True))
    return values, codes


def _single_spaced(block: bytes) -> bytes:
    """Aligned text with one space between cells, and none at either end of a line."""
    data = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    drop = data == ord(" ")
    drop[:-1] &= drop[1:] | (data[1:] == ord("\n"))
    if drop.any():
        data = data[~drop]
    drop = data == ord(" ")
    drop[1:] &= data[:-1] == ord("\n")
    return (data[~drop] if drop.any() else data).tobytes()
