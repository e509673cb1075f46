"""A table from text: CSV, TSV or aligned columns."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.work import tick
from gdviz.tables.reading import bulk
from gdviz.tables.reading.body import build_table
from gdviz.tables.reading.grid import READING_SHARE, CellGrid
from gdviz.tables.reading.layout import HEAD_ROWS, NoTable, find_layout
from gdviz.tables.reading.lists import has_lists, table_from_lists
from gdviz.tables.reading.split import Splitter, choose_splitter
from gdviz.tables.table import Reading, Remark, Skipped, Table

BLOCK_BYTES = 4 << 20
BULK_BYTES = 1 << 17
"""A smaller file is read in milliseconds without numpy's parser."""

ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5hkscs", "cp932", "cp949", "cp1252", "cp1251", "cp1250"),
)
_SURE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
"""A byte-order mark states these, or other text is almost never valid in them."""

_MOST_LIST_BYTES = 20 << 20
"""Lists in code are parsed token by token, which is too slow for a larger file."""
_SLICE_BYTES = 1 << 16
"""As much text as is decoded, sampled or parsed in Python at once, so that other threads get their turn."""
_FEWEST_HEAD_LINES = 20
"""Lines that are studied however long they are."""
_OTHER_FORMAT = re.compile(rb'\s*(?:\{\s*"|\[\s*[\[{]|<[?!]|<html|<table|%PDF|\{\\rtf)', re.IGNORECASE)


def table_from_bytes(name: str, blocks: deque[bytes], reading: Reading) -> Table:
    """Read a file's blocks, letting go of each once it is read."""
    encoding = reading.encoding or _detect_encoding(name, blocks)
    table = _read(name, blocks, replace(reading, encoding=encoding))
    if reading.encoding or encoding in _SURE_ENCODINGS:
        return table
    message = N_("The encoding was guessed as {encoding}. If names look garbled, set another (--encoding).")
    return replace(table, remarks=(Remark(message, {"encoding": encoding}), *table.remarks))


def _read(name: str, blocks: deque[bytes], reading: Reading) -> Table:
    assert reading.encoding
    size = sum(map(len, blocks))
    stream = _whole_lines(name, _as_utf8(name, blocks, reading.encoding))
    opening = next(stream, b"")
    as_table = reading.separator or reading.header_row or size > _MOST_LIST_BYTES
    if not as_table and has_lists(opening[:_SLICE_BYTES].decode(errors="ignore")):
        parts = list(stream)
        table = table_from_lists(name, b"".join([opening, *parts]).decode())
        if table:
            return replace(table, reading=reading)
        stream = iter(parts)
    if _OTHER_FORMAT.match(opening):
        raise NoTable(name)
    declared = re.match(rb'"?sep=([^\w\n"])"?\n', opening)  # Excel's first line
    if declared:
        reading = replace(reading, separator=reading.separator or declared[1].decode())
    first = reading.header_row or 1
    stream = _after(chain([opening], stream), first - 1)
    block = next(stream, b"")
    lines = _head(block)
    splitter = choose_splitter(lines, reading.separator)
    reading = replace(reading, separator=splitter.separator)
    try:
        layout = find_layout(name, list(splitter.rows(lines, first)), reading)
    except NoTable:
        if len(lines) == block.count(b"\n"):
            deque(splitter.rows(lines, first, name), maxlen=0)
        raise
    if first > 1:
        layout.skipped.insert(0, Skipped(tuple(range(1, first)), N_("text above the table")))
    grid = CellGrid(name, layout.styles)
    row = layout.start
    for part in _after(chain([block], stream), layout.start - first):
        row += _add(grid, part, row, splitter, layout.decimal if size >= BULK_BYTES else None)
        tick(READING_SHARE * (1 - sum(map(len, blocks)) / size))
    return build_table(grid, layout, reading)


def _detect_encoding(name: str, blocks: deque[bytes]) -> str:
    if not any(map(_reveals_encoding, blocks)):
        return "utf-8"
    import chardet

    # Plain ASCII says nothing about the encoding, so the sample begins where the file first has anything else.
    step = _SLICE_BYTES // 4
    starts = ((block, at) for block in blocks if _reveals_encoding(block) for at in range(0, len(block), step))
    sample = next(
        (block[at : at + _SLICE_BYTES] for block, at in starts if _reveals_encoding(block[at : at + step])), b""
    )
    encoding = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    if not encoding:
        message = _("{name} holds no table: it is neither text nor a workbook. If it is text, set --encoding.")
        raise InputError(message.format(name=name), "data")
    return encoding


def _reveals_encoding(data: bytes) -> bool:
    return not data.isascii() or b"\0" in data


def _as_utf8(name: str, blocks: deque[bytes], encoding: str) -> Iterator[bytes]:
    """The text in UTF-8, with \\n for every line end."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    transparent = codecs.lookup(encoding).name == "utf-8"
    try:
        while blocks:
            block = blocks.popleft()
            if transparent and block.isascii() and b"\r" not in block and decoder.getstate() == (b"", 0):
                yield block
            else:
                parts = range(0, len(block), _SLICE_BYTES)
                yield b"".join(decoder.decode(block[at : at + _SLICE_BYTES]).encode() for at in parts)
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError:
        message = _("{name} is not text in the encoding {encoding}. Set the right one (--encoding).")
        raise InputError(message.format(name=name, encoding=encoding), "encoding") from None


def _whole_lines(name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut between rows."""
    rest = b""
    for block in blocks:
        rest = rest + block if rest else block.removeprefix(codecs.BOM_UTF8)
        if len(rest) > BLOCK_BYTES // 4:
            end = _row_end(rest, len(rest))
            if not end:
                raise NoTable(name)
            yield rest[:end]
            rest = rest[end:]
    rest = rest.rstrip(b"\x1a")  # the end-of-file mark of DOS
    if rest and not rest.endswith(b"\n"):
        rest += b"\n"
    if rest:
        yield rest


def _row_end(block: bytes, before: int) -> int:
    """The last line end before an index that is outside quotes or, past a lone quotation mark, any line end."""
    end = last = block.rfind(b"\n", 0, before) + 1
    inside = b'"' in block and block.count(b'"', 0, end) % 2
    while inside and end and last - end < _SLICE_BYTES:
        start = block.rfind(b"\n", 0, end - 1) + 1
        inside, end = (inside + block.count(b'"', start, end)) % 2, start
    if inside or not end:
        return last
    return end


def _after(blocks: Iterable[bytes], lines: int) -> Iterator[bytes]:
    """The blocks without their first so many lines."""
    for block in blocks:
        start = 0
        while lines and start < len(block):
            start, lines = block.index(b"\n", start) + 1, lines - 1
        if start < len(block):
            yield block[start:]


def _head(block: bytes) -> list[str]:
    """Enough lines to find the table in: fewer where they are long."""
    lines: list[str] = []
    size = 0
    for line in io.BytesIO(block):
        if len(lines) >= HEAD_ROWS or (size > _SLICE_BYTES and len(lines) > _FEWEST_HEAD_LINES):
            break
        lines.append(line[:-1].decode())
        size += len(line)
    return lines


def _add(grid: CellGrid, block: bytes, first: int, splitter: Splitter, decimal: str | None) -> int:
    """Add a block's rows and count its lines.

    Given the `decimal` mark, it is parsed in bulk, and halved until only a few rows around each irregular one are left.
    """
    if decimal:
        count = bulk.add_block(grid, block, first, splitter.separator, decimal)
        if count:
            return count
        if len(block) > _SLICE_BYTES:
            middle = _row_end(block, len(block) // 2)
            if middle:
                count = _add(grid, block[:middle], first, splitter, decimal)
                return count + _add(grid, block[middle:], first + count, splitter, decimal)
    lines = block.decode().split("\n")[:-1]
    grid.add_rows(splitter.rows(lines, first, grid.name))
    return len(lines)
