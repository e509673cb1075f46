"""What the columns of a printout may stand for: the step, the parameters or the loss."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, permutations
from pathlib import Path

import numpy as np

from gdviz.checking.printouts.grid import PrintedColumn, PrintedGrid, grid_of_array, grid_of_text
from gdviz.checking.printouts.lines import EPOCH, is_step, plain
from gdviz.checking.printouts.rounding import Numbers, read_numbers
from gdviz.core import Array
from gdviz.core.arrays import leading
from gdviz.core.errors import InputError
from gdviz.core.files import reason, user_path
from gdviz.core.i18n import _
from gdviz.problems.objective import Objective

MOST_BYTES = 10_000_000
MOST_STEPS = 200_000

_INTERCEPT = re.compile(r"b|c|bias|intercept|const|(theta|θ|w|b|beta|β)0|截距|偏置")
_LOSS = re.compile(r"(?!val(?!ue)|test).*(loss|cost|损失|代价|误差).*|j|jhist.*|l|r?mse|sse|rss|mae|err(or)?")
_OTHER = re.compile(
    r".*(loss|cost|error|grad|norm|time|rate|accuracy|损失|代价|误差|梯度|率|精度|耗时|用时).*"
    r"|j|l|f|fx|g|r?mse|sse|rss|mae|err|value|objective|lr|alpha|eta|\w*acc|r2|d[wbxym]\d*|dj.*|dtheta\d*|batch"
)
_VALUE = re.compile(r"f|fx|value|objective")


@dataclass(frozen=True, eq=False)
class Printout:
    """One way to take the columns. Column k of `numbers` is parameter `parameters[k]`, or else the loss."""

    numbers: Numbers
    parameters: tuple[int, ...]
    lines: Array
    counters: Array | None
    """The user's own step numbers. An opening row without one has -1."""
    losses: Array | None
    """The loss that was printed beside the parameters."""
    is_plain: bool
    """Whether the labels, or the count of columns, leave no doubt that these are the parameters."""
    in_epochs: bool
    skipped: tuple[int, ...]
    bar_length: int | None
    is_spare: bool = False
    """Whether this is the loss alone, though parameters were printed too."""

    @property
    def values(self) -> Array:
        return self.numbers.values


def read_printout(path: Path) -> str:
    import chardet

    from gdviz.tables.reading.text import ENCODINGS

    try:
        with user_path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        message = _("{path} cannot be opened: {reason}.")
        raise InputError(message.format(path=path, reason=reason(error)), "trace") from None
    _check_size(len(data))
    encoding = chardet.detect(data, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    return data.decode(encoding or "utf-8", errors="replace")


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        message = _("The printout is larger than {limit} MB. Its first steps are enough.")
        raise InputError(message.format(limit=MOST_BYTES // 1_000_000), "trace")


def printouts(trace: str | Array, f: Objective) -> list[Printout]:
    """The ways to take a text or an array (N, K), the likeliest first."""
    own = [plain(name) for name in f.names]
    if isinstance(trace, str):
        _check_size(len(trace))
        grid = grid_of_text(trace, own)
    else:
        grid = grid_of_array(trace)
    found = list(_of_grid(grid, f, own))
    is_list = len(grid.rows) == 1 or (len(grid.columns) == 1 and not grid.exact)
    if is_list and len(grid.rows) * len(grid.columns) <= MOST_STEPS:
        for width in sorted({1, len(own), len(own) + 1} - {len(grid.columns)}):
            folded = grid.folded(width)
            if folded:
                found += [replace(each, is_plain=False) for each in _of_grid(folded, f, own)]
    # No model's loss is negative.
    return [each for each in found if each.parameters or not (f.rows and (each.values < 0).any())]


def _of_grid(grid: PrintedGrid, f: Objective, own: list[str]) -> Iterator[Printout]:
    steps = [column for column in grid.columns if is_step(column.label, own) and _is_whole(grid, column)]
    rest = [column for column in grid.columns if column not in steps]
    named = (column for column in rest if column.label not in own and _LOSS.fullmatch(column.label))
    loss = next(named, None) or next((column for column in rest if _VALUE.fullmatch(column.label)), None)
    free = []
    for column in rest:  # In "loss 0.5 [1 2]", the vector has no label of its own.
        follows_loss = loss and column.label == loss.label and column.entry > 0 and column.size <= len(own) + 1
        if column.label in own or follows_loss or not _OTHER.fullmatch(column.label):
            free.append(column)
    rising = (column for column in steps if _rises(grid, column))
    step = next(chain(rising, steps), None)
    counter = None
    if not steps:
        counter = next((column for column in free if column.label not in own and _counts(grid, column)), None)
    if counter and (len(free) > 1 or loss):
        others = [column for column in free if column != counter]
        yield from _of_columns(grid, f, own, counter, others, loss)
        if len(free) != len(own):
            return
    for printout in _of_columns(grid, f, own, step, free, loss):
        yield replace(printout, is_plain=False) if counter else printout


def _of_columns(
    grid: PrintedGrid,
    f: Objective,
    own: list[str],
    step: PrintedColumn | None,
    free: list[PrintedColumn],
    loss: PrintedColumn | None,
) -> Iterator[Printout]:
    size = len(own)
    named = [column for column in free if column.label in own]
    if len(named) == size:
        free = named
    if len(free) >= size:
        firsts = dict.fromkeys([0, len(free) - size, min(1, len(free) - size)])
        vectors = [first for first in firsts if free[first].size == size and free[first].entry == 0]
        for first in vectors or firsts:
            chosen = free[first : first + size]
            others = [column for column in free if column not in chosen]
            beside = loss
            if not loss and len(others) == 1:
                beside = others[0]
            is_plain = not others and (size > 1 or grid.exact or bool(named or loss))
            orders = _orders(f, own, [column.label for column in chosen])
            for order in orders:
                columns = [chosen[index] for index in order]
                yield from _printout(grid, step, columns, tuple(range(size)), beside, is_plain and order == orders[0])
    if loss:
        for printout in _printout(grid, step, [loss], (), None, False):
            yield replace(printout, is_spare=len(free) == size)
    elif len(free) == 1 or 1 < len(free) < size:
        for column in dict.fromkeys([free[0], free[-1]]):
            if column.label not in own:
                yield from _printout(grid, step, [column], (), None, False)
    if 0 < len(named) == len(free) < size:
        yield from _printout(grid, step, free, tuple(own.index(column.label) for column in free), loss, False)
    elif f.linear and 0 < len(free) == size - 1:
        yield from _printout(grid, step, free, tuple(range(1, size)), loss, False)


def _printout(
    grid: PrintedGrid,
    step: PrintedColumn | None,
    columns: list[PrintedColumn],
    parameters: tuple[int, ...],
    loss: PrintedColumn | None,
    is_plain: bool,
) -> Iterator[Printout]:
    """The rows that hold all of `columns`, if any do. Where step numbers start again, only the first run is taken."""
    complete = [row for row in grid.rows if all(column in row.cells for column in columns)]
    rows, counters = complete, None
    if step and any(step in row.cells for row in complete):
        rows = [row for row in complete if step in row.cells or row is complete[0]]
        counters = np.array([int(float(row.cells.get(step, -1))) for row in rows])
        gaps = np.diff(counters)
        count = leading(gaps >= 0) + 1
        rows, counters = rows[:count], counters[:count]
        if (gaps[: count - 1] == 0).any():  # Several lines an epoch.
            counters = None
    if not rows:
        return
    used = {row.line for row in rows}
    skipped = sorted([*grid.skipped, *(row.line for row in complete if row.line not in used)])
    written = [[row.cells[column] for column in columns] for row in rows]
    numbers = read_numbers(written, grid.exact, grid.shows_types, len({column.label for column in columns}) == 1)
    losses = None
    if loss:
        losses = np.array([float(row.cells.get(loss, 0)) for row in rows])
    in_epochs = bool(step and counters is not None and EPOCH.fullmatch(step.label))
    lines = np.array([row.line for row in rows])
    yield Printout(numbers, parameters, lines, counters, losses, is_plain, in_epochs, tuple(skipped), grid.bar_length)


def _is_whole(grid: PrintedGrid, column: PrintedColumn) -> bool:
    return all(re.fullmatch(r"\d{1,15}", row.cells.get(column, "0")) for row in grid.rows)


def _column(grid: PrintedGrid, column: PrintedColumn) -> Array:
    return np.array([float(row.cells[column]) for row in grid.rows if column in row.cells])


def _rises(grid: PrintedGrid, column: PrintedColumn) -> bool:
    return bool((np.diff(_column(grid, column)) > 0).all())


def _counts(grid: PrintedGrid, column: PrintedColumn) -> bool:
    """Whether a column rises through whole numbers, mostly in one stride or from 0 or 1."""
    values = _column(grid, column)
    if len(values) < 2 or not ((values >= 0) & (values < 1e15)).all() or (values % 1).any():
        return False
    gaps = np.diff(values)
    return bool((gaps > 0).all() and (values[0] <= 1 or np.mean(gaps == np.median(gaps)) > 0.5))


def _orders(f: Objective, own: list[str], labels: list[str]) -> list[list[int]]:
    """For each order that the labels allow, the column that holds each parameter."""
    if len(set(own)) == len(own) and sorted(labels) == sorted(own):
        return [[labels.index(name) for name in own]]
    columns = list(range(len(own)))
    if not f.linear:
        if len(own) <= 3 and f.rows:
            return [list(order) for order in permutations(columns)]
        return [columns]
    intercepts = [index for index, label in enumerate(labels) if _INTERCEPT.fullmatch(label)]
    biases = [index for index in intercepts if labels[index] in ("b", "bias")]
    firsts = list(dict.fromkeys([0, columns[-1]]))
    if "a" not in labels and 1 in (len(intercepts), len(biases)):  # In y = a + bx, "b" is the slope.
        firsts = biases if len(biases) == 1 else intercepts
    orders = []
    for first in firsts:
        rest = [index for index in columns if index != first]
        if sorted(labels[index] for index in rest) == sorted(own[1:]):
            rest.sort(key=lambda index: own.index(labels[index]))
        orders.append([first, *rest])
    return orders
