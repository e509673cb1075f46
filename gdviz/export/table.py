"""Every iterate of every racer as CSV, with every digit."""

import codecs
import csv
import io
from pathlib import Path

import msgspec
import numpy as np

from gdviz.core import Array
from gdviz.core.files import replacing
from gdviz.core.i18n import localized
from gdviz.core.text import inert
from gdviz.core.work import tick
from gdviz.engine.trace import SERIES, VALIDATION
from gdviz.export.runs import Finished
from gdviz.tables.table import unique_names

COLUMNS = ("racer", "step", "loss", "gradient_norm", "lr", "evaluations")
_BLOCK_CELLS = 200_000
"""Gathered at once."""
_PIECE_CELLS = 20_000
"""Written between two ticks, in a few milliseconds."""
_LEAST_BLOCK_ROWS = 256
"""Each block costs a call for each column, and for a thinned trace a replay from the last iterate that was kept."""


def write_csv(finished: Finished, path: Path) -> None:
    """Parameters are in the user's units. The byte-order mark tells Excel that the text is UTF-8."""
    f, experiment = finished.race.f, finished.race.experiment
    labels = [*experiment.labels(), *(localized(each.name) for each in experiment.paths)]
    validated = any(trace.validation is not None for trace in finished.traces)
    names = unique_names([*COLUMNS, *["validation_loss"] * validated, *map(inert, f.names)])
    header = io.StringIO()
    csv.writer(header).writerow(names)
    block = max(_LEAST_BLOCK_ROWS, _BLOCK_CELLS // len(names))
    if any(trace.has_gaps() for trace in finished.traces):
        block = _LEAST_BLOCK_ROWS
    piece = _PIECE_CELLS // len(names) + 1
    done, total = 0, sum(map(len, finished.traces))
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(codecs.BOM_UTF8 + header.getvalue().removesuffix("\r\n").encode() + b"\n")
        for label, trace in zip(labels, finished.traces, strict=True):
            for first in range(0, len(trace), block):
                rows = np.arange(first, min(first + block, len(trace)))
                with np.errstate(all="ignore"):
                    theta = f.to_user(trace.path[rows].T)
                numbers = trace.exact([name for name in (*SERIES, VALIDATION) if name in trace.names], rows)
                if validated and trace.validation is None:
                    numbers.append(np.full(len(rows), np.nan))
                table = np.vstack([rows, *numbers, theta]).T
                for at in range(0, len(table), piece):
                    part = table[at : at + piece]
                    file.write(_lines(inert(label), part))
                    done += len(part)
                    tick(done / total)


def _lines(label: str, table: Array) -> bytes:
    """Each row after the label, in the fewest digits that give the same doubles back. NaN is an empty cell.

    The JSON encoder finds those digits several times as fast as `repr`.
    """
    rows = table.tolist()
    for row, column in np.argwhere(np.isinf(table)).tolist():
        rows[row][column] = str(rows[row][column])
    text = msgspec.json.encode(rows).replace(b".0,", b",").replace(b".0]", b"]")
    if not np.isfinite(table).all():
        text = text.replace(b"null", b"").replace(b'"', b"")
    start = ('"' + label.replace('"', '""') + '",').encode()
    return start + text[2:-2].replace(b"],[", b"\n" + start) + b"\n"
