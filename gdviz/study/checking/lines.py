"""The labelled numbers on each line of a printout."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.work import tick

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
    r".*(loss|cost|error|grad|norm|time|rate|accuracy|损失|代价|误差|梯度|率|精度|耗时|用时).*"
    r"|j|l|f|fx|g|r?mse|sse|mae|err|value|objective|lr|alpha|eta|\w*acc|r2|d[wbxym]\d*|dj.*|dtheta\d*"
)
_LOSS = re.compile(r".*(loss|cost|损失|代价|误差).*|j|mse|sse|mae|err(or)?")
_FILLERS = ("is", "of", "after", "at", "in", "on", "the", "value")
_WARNING = re.compile(r"(?m)^.{0,300}Warning: .*(\n  .*)?")
"""Python's warning, and the line of source that it quotes."""
Field = tuple[str, str]
"""A label, which may be empty, and a number as it was written."""


class Line(NamedTuple):
    """`fields` are those that may be parameters."""

    number: int
    step: float | None
    fields: list[Field]
    loss: str | None


def plain(name: str) -> str:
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
    text = _WARNING.sub(lambda found: "\n" * found[0].count("\n"), "\n".join(text.splitlines()))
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


def read_lines(text: str, own: list[str]) -> Iterator[Line]:
    """`own` are the parameters' names, as `plain` gives them."""
    header: list[str] = []
    carried: float | None = None  # A step's number may stand on an earlier line than its parameters.
    for count, (line, record) in enumerate(_records(text)):
        if count % 256 == 0:
            tick()
        fields, words = _labelled(record, own)
        if not fields:
            cells = [plain(cell) for cell in _cells(record)]
            header = (cells if len(cells) > 1 else words) if words else header
            continue
        if not words and len(header) == len(fields):
            fields = [(name, number) for name, (_label, number) in zip(header, fields, strict=True)]
        elif len(fields) < len(header) == len(cells := _cells(record)):
            filled = [(name, cell) for name, cell in zip(header, cells, strict=True) if re.search(r"\d", cell)]
            if [cell for _name, cell in filled] == [number for _label, number in fields]:
                fields = filled
                if lacking := [name for name in header if name in own and name not in dict(filled)]:
                    message = _("Line {line} of the printout has no number for {name}.")
                    raise InputError(message.format(line=line, name=lacking[0]), "trace")
        step = _take_step(fields, own)
        loss = next((number for label, number in fields if label not in own and _LOSS.fullmatch(label)), None)
        wanted = [field for field in fields if field[0] in own or not _OTHER.fullmatch(field[0])]
        if set(own) <= (labels := {label for label, _number in wanted}):
            if step is None and not wanted[0][0] and wanted[0][1].isdigit():
                step = float(wanted[0][1])
            wanted = [field for field in wanted if field[0] in own] if labels != set(own) else wanted
        if wanted or loss:
            yield Line(line, carried if step is None else step, wanted, loss)
        carried = None if wanted else carried if step is None else step


def _labelled(record: str, own: list[str]) -> tuple[list[Field], list[str]]:
    """A record's numbers, each with the word before it, and all its words."""
    fields, words, label, waiting = [], [], "", ""
    for token in _TOKEN.finditer(_COUNTED.sub(r" step \1\2 ", record)):
        if token["word"]:
            words.append(word := plain(token["word"]))
            if word in own or word not in _FILLERS or (word == "value" and not waiting):
                label, waiting = word, waiting if word not in own and _STEP.fullmatch(word) else word
        else:
            fields.append((label, token["number"]))
            counts = label not in own and _STEP.fullmatch(label)
            label, waiting = waiting if counts else label, ""  # In "Cost after iteration 3: 0.5", the cost comes last.
    return fields, words


def _take_step(fields: list[Field], own: list[str]) -> float | None:
    """Take the step's number out of `fields`. A single letter labels it only at the front."""
    for index, (label, number) in enumerate(fields):
        telling = len(label) > 1 or (index == 0 and len(fields) > len(own))
        if telling and label not in own and _STEP.fullmatch(label):
            del fields[index]
            return float(number)
    return None


def _cells(record: str) -> list[str]:
    return [cell.strip(' "') for cell in re.split(r"[,;\t|]", record.strip(" |#"))]
