"""What the commands print: JSON, tables and progress."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec

from gdviz.core.numbers import show
from gdviz.core.work import watched


def print_json(document: Any) -> None:
    """Strict JSON: a number that is not finite becomes null."""
    sys.stdout.buffer.write(msgspec.json.encode(document, enc_hook=lambda array: array.tolist()) + b"\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160).print(table)


@contextmanager
def progress(title: str) -> Iterator[None]:
    """A bar on standard error, if that is a terminal and the work takes more than a moment."""
    began = time.monotonic()
    bars: list[Any] = []

    def watcher(done: float | None) -> None:
        if not bars and time.monotonic() - began > 0.5 and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
            bars.append((bar, bar.add_task(title, total=1.0)))
        if bars and done is not None:
            bars[0][0].update(bars[0][1], completed=done)

    with ExitStack() as stack, watched(watcher):
        yield


def span(low: float, high: float) -> str:
    return f"{show(low)} … {show(high)}"
