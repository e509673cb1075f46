"""The iterates in what a user's program printed."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.files import reason
from gdviz.core.i18n import _
from gdviz.core.text import listed
from gdviz.core.work import tick
from gdviz.problems.fit import Fit, is_linear
from gdviz.problems.objective import Objective
from gdviz.study.checking.lines import (
    Line,
    plain,
    read_lines,
)

MOST_BYTES = 10_000_000

_INTERCEPT = re.compile(r"b|c|bias|intercept|const|(theta|θ|w|b|beta|β)0|截距|偏置")


@dataclass(frozen=True, eq=False)
class Printout:
    """`points` (N, D) are each right to within `errors`. `numbers` are the steps' own, where they have any."""

    points: Array
    errors: Array
    numbers: Array | None
    named: bool
    """Whether labels settle the order of the parameters."""
    notes: tuple[str, ...]
    of_loss: bool = False
    """Whether only the loss was printed. Then it is the one column of `points`."""
    first_loss: float | None = None
    broke: bool = False
    """Whether a loss that was printed is NaN or infinite."""

    def reordered(self, order: Array) -> "Printout":
        return replace(self, points=self.points[:, order], errors=self.errors[:, order])


def read_printout(path: Path) -> str:
    import chardet

    from gdviz.tables.text import ENCODINGS

    try:
        with path.expanduser().open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        message = _("{path} cannot be opened: {reason}.")
        raise InputError(message.format(path=path, reason=reason(error)), "trace") from None
    _check_size(len(data))
    encoding = chardet.detect(data, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    return data.decode(encoding or "utf-8", errors="replace")


def parse_printout(text: str, f: Objective) -> Printout:
    _check_size(len(text))
    own = [plain(name) for name in f.names]
    lines = list(read_lines(text, own))
    full, bare = [line for line in lines if line.fields], [line for line in lines if not line.fields]
    printed = [float(line.loss) for line in lines if line.loss]
    first, broke = next(iter(printed), None), not np.isfinite(printed).all()
    if len(bare) <= max(len(full), 1):
        return replace(_parameters(full, f, own), first_loss=first, broke=broke)
    with suppress(InputError):
        if len((printout := _parameters(full, f, own)).points) > 1:
            return replace(printout, first_loss=first, broke=broke)
    if isinstance(f, Fit) and f.classifies:  # Its loss can be NaN while its steps go on.
        bare = [line for line in bare if np.isfinite(float(line.loss or 0))] or bare[:1]
    bare, notes = _numbered(bare, [])
    written = np.array([[line.loss] for line in bare])
    losses, numbers = written.astype(float), _step_numbers([line.step for line in bare])
    return Printout(
        losses, _rounding(written, losses), numbers, True, notes, of_loss=True, first_loss=first, broke=broke
    )


def _numbered(lines: list[Line], skipped: list[int]) -> tuple[list[Line], tuple[str, ...]]:
    """Without a closing summary, which lacks the step number that the others have. Also a note on all skipped."""
    while len(lines) > 2 and lines[-1].step is None and lines[1].step is not None:
        skipped, lines = sorted([*skipped, lines[-1].number]), lines[:-1]
    return lines, (_("Skipped lines: {lines}.").format(lines=listed(skipped, 8)),) if skipped else ()


def _parameters(lines: list[Line], f: Objective, own: list[str]) -> Printout:
    if not lines:
        message = _("The printout holds no steps. Print the step and the parameters in your loop, the start first.")
        raise InputError(message, "trace")
    if len(lines) == 1 and len(own) == 1:
        lines = [Line(lines[0].number, None, [field], None) for field in lines[0].fields]
    labels = Counter(tuple(label for label, _number in line.fields) for line in lines).most_common(1)[0][0]
    kept: list[Line] = []
    skipped = []
    for line in lines:
        given = tuple(label for label, _number in line.fields)
        if given == labels or (len(given) == len(labels) and not kept):
            kept.append(line)
        elif any(label and label not in labels for label in given) or (line is lines[-1] and any(labels)):
            skipped.append(line.number)
        else:
            message = _("Line {line} of the printout has {count} numbers, but the other lines have {usual}.")
            raise InputError(message.format(line=line.number, count=len(given), usual=len(labels)), "trace")
    kept, notes = _numbered(kept, skipped)
    written = np.array([[number for _label, number in line.fields] for line in kept])
    points, numbers = written.astype(float), _step_numbers([line.step for line in kept])
    columns = list(range(len(labels)))
    if numbers is None and len(columns) > len(own) and _counts(points[:, 0]):
        numbers = points[:, columns.pop(0)].astype(int)
    if len(columns) == len(own) + 1 and (loss := _loss_column(f, points, columns)) is not None:
        columns.remove(loss)
    if len(columns) != len(own):
        message = _("Each row of the printout needs {count} numbers, for {names}, but has {given}.")
        names = listed(f.labels, 12)
        raise InputError(message.format(count=len(own), names=names, given=len(labels)), "trace")
    order = _order(f, own, [labels[column] for column in columns])
    columns = columns if order is None else [columns[index] for index in order]
    errors = _rounding(written[:, columns], points[:, columns])
    return Printout(points[:, columns], errors, numbers, order is not None, notes)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        message = _("The printout is larger than {limit} MB. Its first steps are enough.")
        raise InputError(message.format(limit=MOST_BYTES // 1_000_000), "trace")


def _step_numbers(steps: list[float | None]) -> Array | None:
    """A first line with no number, such as "start: …", comes just before the second."""
    if len(steps) > 1 and steps[0] is None and steps[1] is not None:
        steps = [-1 if steps[1] == 0 else 0, *steps[1:]]
    if None in steps:
        return None
    numbers = np.array(steps, float)
    if not (np.abs(numbers) < 1e15).all() or (numbers % 1).any() or (np.diff(numbers) <= 0).any():
        raise InputError(_("The printout's step numbers must be whole and must rise. Give one run at a time."), "trace")
    return np.asarray(numbers - min(numbers[0], 0), int)


def _counts(column: Array) -> bool:
    """Whether a column is 0, 1, 2, … or counts in round strides."""
    if len(column) < 2 or not (np.abs(column) < 1e15).all() or (column % 1).any():
        return False
    gaps = np.diff(column)
    gap = np.median(gaps)
    even = (gaps > 0).all() and (gaps[1:-1] == gap).all() and (gap in (1, 2) or gap % 5 == 0)
    return bool(even and column[0] in (0, 1, gap - 1, gap))


def _loss_column(f: Objective, points: Array, columns: list[int]) -> int | None:
    """The last or first column, if it is in proportion to the loss at the rest, or at the row before."""
    for column in columns[-1], columns[0]:
        rest, printed = points[:12, [other for other in columns if other != column]].T, points[:12, column]
        for theta in rest, np.roll(rest, 1, axis=0):
            loss = f.value(theta)
            for ratio in printed / loss, printed[1:] / loss[:-1]:
                ratio = ratio[np.isfinite(ratio) & (ratio != 0)]
                if len(ratio) and np.median(np.abs(ratio / (ratio[0] if len(ratio) > 2 else 1) - 1)) < 0.02:
                    return column
    return None


def _order(f: Objective, own: list[str], labels: list[str]) -> list[int] | None:
    """Which column holds each parameter, where the labels tell."""
    if len(set(own)) == len(own) and sorted(labels) == sorted(own):
        return [labels.index(name) for name in own]
    if is_linear(f):
        intercepts = [index for index, label in enumerate(labels) if _INTERCEPT.fullmatch(label)]
        # In y = a + bx, "b" is the slope, so "a" and "b" settle nothing.
        if intercepts and "a" not in labels:
            first = (
                min(intercepts, key=lambda index: labels[index].endswith("0")) if len(intercepts) > 1 else intercepts[0]
            )
            rest = [index for index in range(len(labels)) if index != first]
            if sorted(labels[index] for index in rest) == sorted(own[1:]):
                rest.sort(key=lambda index: own.index(labels[index]))
            return [first, *rest] if len(intercepts) == 1 or labels[first] in ("b", "bias") else None
    return None


def _rounding(written: Array, points: Array) -> Array:
    """Half a unit of the last digit. A column's longest number shows the format, as trailing zeros may be cut."""
    finite = np.isfinite(points)
    if not (points[finite] % 1).any() and np.abs(points[0]).max() < 1000:
        return np.zeros(points.shape)
    places, digits = np.zeros((2, *points.shape))
    for row in range(len(points)):
        if row % 1024 == 0:
            tick()
        for column in np.flatnonzero(finite[row]):
            mantissa, _e, exponent = str(written[row, column]).lower().partition("e")
            places[row, column] = len(mantissa.partition(".")[2]) - float(exponent or 0)
            digits[row, column] = len(mantissa.replace(".", "").lstrip("+-0"))
    still = (points == points[0]).all(axis=0) & (digits.max(axis=0) <= 2)  # As 0.0 is, however long the others are.
    places, digits = (np.where(still, each.max(), each.max(axis=0)) for each in (places, digits))
    magnitude = np.floor(np.log10(np.abs(np.where(finite, points, 0))))
    return np.asarray(0.5 * 10 ** np.maximum(-places, magnitude + 1 - digits))
