"""In a small figure a key would hide the plot. There the views' keys are collected, and set under them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from PySide6.QtGui import QColor

Entry = tuple[str, QColor]

_collected: ContextVar[list[Entry] | None] = ContextVar("keys", default=None)


@contextmanager
def collecting_keys() -> Iterator[list[Entry]]:
    """Meanwhile no key is painted, and their entries gather in the list, each once."""
    entries: list[Entry] = []
    token = _collected.set(entries)
    try:
        yield entries
    finally:
        _collected.reset(token)


def is_collecting() -> bool:
    return _collected.get() is not None


def collect(entries: Sequence[Entry]) -> None:
    collected = _collected.get()
    assert collected is not None
    collected.extend(entry for entry in entries if entry not in collected)
