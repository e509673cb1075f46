"""The iterates in what a user's program printed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.files import reason
from gdviz.core.i18n import _
from gdviz.core.text import listed
from gdviz.core.work import tick
from gdviz.problems.fit import Fit
from gdviz.problems.models import Linear
from gdviz.problems.objective import Objective

MOST_BYTES = 10_000_000

_CLUTTER = re.compile(
    r"grad_fn=<\w*>|(?:requires_grad|dtype|device)=[\w.:']+|shape=\([\d, ]*\)|\d+:\d\d:\d\d[.,\d]*"
    r"|\b(?:np\.|tf\.)?(?:float\d*|int\d+|array|tensor|matrix)(?=\()|numpy="
    r"|(?<=\d)\s?/\s?\d+|(?<=\w)\([^\W\d][\w, ]*\)",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"第?\s*(\d+)\s*(?:次迭代|[步次轮]|(?:iterations|steps|epochs)\b)|^\s*(?:#\s*)(\d+)\b")
_TOKEN = re.compile(
    r"(?P<number>[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf(?:inity)?)\b))"
    r"|(?P<word>[^\W\d]\w*(?:\[\d+\](?=\s*[=:,]|\s*$))?)",
    re.IGNORECASE,
)
_STEP = re.compile(r"steps?|it|iters?|iterations?|epochs?|round|index|[itkn]|迭代(次数)?|步数?|轮次?")
_OTHER = re.compile(
    r".*(loss|cost|error|grad|norm|time|rate|损失|代价|误差|梯度|学习率).*"
    r"|j|l|f|fx|g|r?mse|sse|mae|err|value|objective|lr|alpha|eta|acc|accuracy|r2|d[wbxym]\d*|dj.*|dtheta\d*"
)
_INTERCEPT = re.compile(r"b|c|bias|intercept|const|(theta|θ|w|b|beta|β)0|截距|偏置")

Field = tuple[str, str]
"""A label, which may be empty, and a number as it was written."""


@dataclass(frozen=True, eq=False)
class Printout:
    """`points` (N, D) are each right to within `errors`. `numbers` are the steps' own, where they have any."""

    points: Array
    errors: Array
    numbers: Array | None
    named: bool
    """Whether labels settle the order of the parameters."""
    notes: tuple[str, ...]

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
    own = [_plain(name) for name in f.names]
    lines = list(_lines(text, own))
    if not lines:
        raise InputError(_("The trace holds no iterates. Give one row for each step, the start first."), "trace")
    if len(lines) == 1 and len(own) == 1:
        lines = [(lines[0][0], None, [field]) for field in lines[0][2]]
    shapes = Counter(tuple(label for label, _number in fields) for _line, _step, fields in lines)
    labels = shapes.most_common(1)[0][0]
    kept: list[tuple[float | None, list[str]]] = []
    skipped = []
    for line, step, fields in lines:
        alike = tuple(label for label, _number in fields) == labels
        if alike or (len(fields) == len(labels) and not kept):
            kept.append((step, [number for _label, number in fields]))
        elif any(label and label not in labels for label, _number in fields) or (
            line == lines[-1][0] != 1 and any(labels)
        ):
            skipped.append(str(line))
        else:
            message = _("Line {line} of the trace has {count} numbers, but the other lines have {usual}.")
            raise InputError(message.format(line=line, count=len(fields), usual=len(labels)), "trace")
    notes = [_("Skipped lines: {lines}.").format(lines=listed(skipped, 8))] if skipped else []
    written = np.array([numbers for _step, numbers in kept])
    points, numbers = written.astype(float), _step_numbers([step for step, _numbers in kept])
    columns = list(range(len(labels)))
    if numbers is None and len(columns) > len(own) and _counts(points[:, 0]):
        numbers = points[:, columns.pop(0)].astype(int)
    if len(columns) == len(own) + 1 and (loss := _loss_column(f, points, columns)) is not None:
        columns.remove(loss)
    if len(columns) != len(own):
        message = _("Each row of the trace needs {count} numbers, for {names}, but has {given}.")
        names = listed(f.labels, 12)
        raise InputError(message.format(count=len(own), names=names, given=len(labels)), "trace")
    order = _order(f, own, [labels[column] for column in columns])
    columns = columns if order is None else [columns[index] for index in order]
    errors = _rounding(written[:, columns], points[:, columns])
    return Printout(points[:, columns], errors, numbers, order is not None, tuple(notes))


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        message = _("The trace is larger than {limit} MB. Its first steps are enough.")
        raise InputError(message.format(limit=MOST_BYTES // 1_000_000), "trace")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def _with_points(text: str) -> str:
    """Decimal commas as points, where no number has a point and something else parts the numbers."""
    if re.search(r"\d\.\d|\d,\d+,\d", text) or not re.search(r"\d,\d+[;\t ]+[-+]?\d|\d[;\t ]+[-+]?\d+,\d", text):
        return text
    return re.sub(r"(?<=\d),(?=\d)", ".", text)


def _records(text: str) -> list[tuple[int, str]]:
    """Numbered lines. An array that wraps is one record, and a list of all iterates is one record for each."""
    records: list[tuple[int, str]] = []
    parts: list[str] = []
    depth = 0
    lines = _with_points(unicodedata.normalize("NFKC", text).replace("−", "-")).splitlines()
    for number, line in enumerate(lines, 1):
        parts.append(_CLUTTER.sub("", line[:100_000]) if len(line) < 100_000 else line)
        depth += line.count("[") - line.count("]")
        if depth <= 0 or number == len(lines):
            if (record := " ".join(parts)).strip():
                records.append((number + 1 - len(parts), record))
            parts, depth = [], 0
    if len(records) == 1 and len(rows := re.split(r"[\])][\s,]*[\[(]", records[0][1])) > 1:
        return list(enumerate(rows, 1))
    return records


def _lines(text: str, own: list[str]) -> Iterator[tuple[int, float | None, list[Field]]]:
    """Each line's number, its step and the fields that may be parameters."""
    header: list[str] = []
    for count, (line, record) in enumerate(_records(text)):
        if count % 256 == 0:
            tick()
        fields, words, label = [], [], ""
        for token in _TOKEN.finditer(_COUNTED.sub(r" step \1\2 ", record)):
            if token["word"]:
                words.append(word := _plain(token["word"]))
                label = word if word not in ("is", "of") else label
            else:
                fields.append((label, token["number"]))
                label = "" if label not in own and _STEP.fullmatch(label) else label
        if not fields:
            cells = [_plain(cell) for cell in _cells(record)]
            header = (cells if len(cells) > 1 else words) if words else header
            continue
        if not words and len(header) == len(fields):
            fields = [(name, number) for name, (_label, number) in zip(header, fields, strict=True)]
        elif len(fields) < len(header) == len(cells := _cells(record)):
            filled = [(name, cell) for name, cell in zip(header, cells, strict=True) if re.search(r"\d", cell)]
            if [cell for _name, cell in filled] == [number for _label, number in fields]:
                fields = filled
                if lacking := [name for name in header if name in own and name not in dict(filled)]:
                    message = _("Line {line} of the trace has no number for {name}.")
                    raise InputError(message.format(line=line, name=lacking[0]), "trace")
        step = None
        if (
            fields[0][0] not in own
            and _STEP.fullmatch(fields[0][0])
            and (len(fields) > len(own) or len(fields[0][0]) > 1)
        ):
            step = float(fields.pop(0)[1])
        wanted = [field for field in fields if field[0] in own or not _OTHER.fullmatch(field[0])]
        if set(own) <= (labels := {label for label, _number in wanted}):
            if step is None and not wanted[0][0] and wanted[0][1].isdigit():
                step = float(wanted[0][1])
            wanted = [field for field in wanted if field[0] in own] if labels != set(own) else wanted
        if wanted:
            yield line, step, wanted


def _cells(record: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"[,;\t|]", record.strip(" |#"))]


def _step_numbers(steps: list[float | None]) -> Array | None:
    """A first line with no number, such as "start: …", comes just before the second."""
    if len(steps) > 1 and steps[0] is None and steps[1] is not None:
        steps = [-1 if steps[1] == 0 else 0, *steps[1:]]
    if None in steps:
        return None
    numbers = np.array(steps, float)
    if not (np.abs(numbers) < 1e15).all() or (numbers % 1).any() or (np.diff(numbers) <= 0).any():
        raise InputError(_("The trace's step numbers must be whole and must rise. Give one run at a time."), "trace")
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
    if isinstance(f, Fit) and isinstance(f.model, Linear):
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
    still = (points == points[0]).all(axis=0)
    places, digits = (np.where(still, each.max(), each.max(axis=0)) for each in (places, digits))
    magnitude = np.floor(np.log10(np.abs(np.where(finite, points, 0))))
    return np.asarray(0.5 * 10 ** np.maximum(-places, magnitude + 1 - digits))
