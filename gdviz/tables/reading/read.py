"""Opening a file or pasted text as a table."""

import os
from collections import deque
from dataclasses import replace

from gdviz.core.errors import InputError
from gdviz.core.files import reason, user_path
from gdviz.core.i18n import _
from gdviz.core.work import tick
from gdviz.tables.table import Reading, Table

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
"""A workbook is compressed and is unpacked whole, so its limit is lower."""

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "bar": "|"}
"""By name. A space stands for any run of spaces and tabs."""
DECIMALS = {"point": ".", "comma": ","}

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DETECT = Reading()


def read_table(path: str | os.PathLike[str], reading: Reading = _DETECT) -> Table:
    """The table in a text file or workbook. The content, not the file's name, tells which it is.

    Args:
        path: The file.
        reading: What is known of how to read it. The rest is detected, and the table's own `reading` has the result.

    Raises:
        InputError: If the file cannot be opened, is too large or holds no table.
    """
    from gdviz.tables.reading.text import BLOCK_BYTES

    path, reading = user_path(path), _checked(reading)
    blocks: deque[bytes] = deque()
    try:
        with path.open("rb") as file:
            size, limit = os.fstat(file.fileno()).st_size, MAX_BYTES
            while block := file.read(BLOCK_BYTES):
                tick(0)
                blocks.append(block)
                if blocks[0].startswith(_WORKBOOK_MAGIC):
                    limit = MAX_WORKBOOK_BYTES
                _check_bytes(path.name, max(size, (len(blocks) - 1) * BLOCK_BYTES), limit)
    except FileNotFoundError:
        raise InputError(_("There is no file {path}.").format(path=path), "data") from None
    except OSError as error:
        message = _("{path} cannot be opened: {reason}.")
        raise InputError(message.format(path=path, reason=reason(error)), "data") from None
    if blocks and blocks[0].startswith(_WORKBOOK_MAGIC):
        from gdviz.tables.reading.workbook import table_from_workbook

        return table_from_workbook(path.name, b"".join(blocks), reading)
    return _from_text(path.name, blocks, reading)


def read_text(text: str, name: str, reading: Reading = _DETECT) -> Table:
    """The table in text that is already decoded, such as the clipboard's. Messages call it `name`."""
    from gdviz.tables.reading.text import BLOCK_BYTES

    _check_bytes(name, len(text), MAX_BYTES)
    blocks = deque(text[at : at + BLOCK_BYTES].encode(errors="replace") for at in range(0, len(text), BLOCK_BYTES))
    return _from_text(name, blocks, _checked(replace(reading, encoding="utf-8", sheet=None)))


def _from_text(name: str, blocks: deque[bytes], reading: Reading) -> Table:
    from gdviz.tables.reading.text import table_from_bytes

    if not any(block.strip() for block in blocks):
        raise InputError(_("{name} is empty.").format(name=name), "data")
    if reading.sheet is not None:
        message = _("{name} is text, not a workbook, so it has no sheet “{sheet}”.")
        raise InputError(message.format(name=name, sheet=reading.sheet), "sheet")
    return table_from_bytes(name, blocks, reading)


def _check_bytes(name: str, size: int, limit: int) -> None:
    if size > limit:
        message = _("{name} is too large: a file of this kind may have {limit:,} MB.")
        raise InputError(message.format(name=name, limit=limit // 1_000_000), "data")


def _checked(reading: Reading) -> Reading:
    """The options with names turned into characters, or an error for one that makes no sense."""
    separator, decimal = reading.separator, reading.decimal
    if separator is not None:
        separator = {**SEPARATORS, "\\t": "\t"}.get(separator.lower(), separator)
        if len(separator) != 1 or separator.isalnum() or separator in '"\r\n\0.+-':
            message = _("The separator “{text}” must be one punctuation mark, or one of: {names}.")
            raise InputError(message.format(text=separator[:20], names=", ".join(SEPARATORS)), "separator")
    if decimal is not None:
        decimal = DECIMALS.get(decimal.lower(), decimal)
    if decimal is not None and decimal not in DECIMALS.values():
        raise InputError(_("The decimal mark “{text}” must be point or comma.").format(text=decimal[:20]), "decimal")
    if (reading.header_row or 0) < 0:
        raise InputError(_("The header row counts from 1, and 0 means that there is none."), "header_row")
    try:
        "a".encode("utf-8" if reading.encoding is None else reading.encoding)
    except (LookupError, ValueError):
        message = _("There is no encoding “{text}”. Common ones are utf-8, utf-16, gb18030 and cp1252.")
        raise InputError(message.format(text=str(reading.encoding)[:40]), "encoding") from None
    return replace(reading, separator=separator, decimal=decimal)
