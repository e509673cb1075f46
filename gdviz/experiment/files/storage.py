"""Experiment files: TOML, as docs/file-format.md describes. Lessons are such files."""

import base64
import binascii
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gdviz.core import RESOURCES
from gdviz.core.errors import InputError, unknown
from gdviz.core.files import reason, user_path
from gdviz.core.i18n import N_, Text, _, sentences
from gdviz.core.work import tick
from gdviz.experiment.experiment import About, Document, Experiment
from gdviz.experiment.files.contents import VERSION, contents, without_unused_columns, written
from gdviz.experiment.files.numbers import with_numbers
from gdviz.experiment.files.stored_problem import StoredProblem
from gdviz.experiment.files.toml_reading import read_toml
from gdviz.optimizers import OPTIMIZERS
from gdviz.optimizers.foreign.listed import LISTED
from gdviz.problems.kinds import Problem
from gdviz.tables import Column, Table

MOST_BYTES = 600_000_000
MOST_SCENES = 500
_LONG_PACKED = 10_000
"""Characters of base 64. Fewer than this cost tomllib no time worth saving."""
_KINDS = {
    "float": N_("a number"),
    "int": N_("a whole number"),
    "bool": N_("true or false"),
    "str": N_("text in quotes"),
    "array": N_("a list in square brackets"),
    "object": N_("a table of keys"),
}
_PACKED = re.compile(r"(?m)^float64 = \"([A-Za-z0-9+/=]*)\"\r?$")


@dataclass(frozen=True, eq=False)
class Origin:
    """A file as gdviz last read or wrote it. `newline` is its line ending, or None for the system's."""

    path: Path
    text: str
    document: Document
    newline: str | None = None


class Opened(Document, frozen=True):
    """A document that remembers its file through every edit, so that saving can keep what was typed there."""

    origin: Origin | None = None


def origin_of(document: Document) -> Origin | None:
    return document.origin if isinstance(document, Opened) else None


class _StoredScene(Experiment, frozen=True, kw_only=True):
    problem: StoredProblem  # type: ignore[assignment]


class _Packed(msgspec.Struct, forbid_unknown_fields=True):
    """A long column: little-endian doubles in base 64. With `labels`, they are indexes into it."""

    float64: str
    labels: tuple[str, ...] = ()


class _Data(msgspec.Struct, forbid_unknown_fields=True):
    columns: dict[str, list[float | str] | _Packed]
    name: str = "data"
    titles: dict[str, Text] = {}


def lessons() -> dict[str, Document]:
    """The built-in lessons, in teaching order."""
    found = {path.stem: loads(read(path)[0]) for path in (RESOURCES / "lessons").glob("*.toml")}
    return dict(sorted(found.items(), key=lambda item: item[1].about.order))


def lesson(name: str) -> Document:
    paths = {path.stem: path for path in sorted((RESOURCES / "lessons").glob("*.toml"))}
    if name not in paths:
        raise unknown(_("lesson"), name, paths, "lesson")
    return loads(read(paths[name])[0])


def load(path: Path) -> Opened:
    path = user_path(path)
    try:
        text, newline = read(path)
        document = loads(text)
    except InputError as error:
        raise InputError(_("Cannot open {path}: {why}").format(path=path, why=error), error.field) from None
    return Opened(document.scenes, document.about, Origin(path.resolve(), text, document, newline))


def read(path: Path, most_bytes: int | None = None) -> tuple[str, str | None]:
    """The file's text, and its line ending if it has just one kind."""
    limit = most_bytes or MOST_BYTES
    try:
        if path.stat().st_size > limit:
            raise InputError(_("It is larger than {limit} MB.").format(limit=limit // 10**6))
        with path.open(encoding="utf-8-sig") as file:
            return file.read(), file.newlines if isinstance(file.newlines, str) else None
    except OSError as error:
        raise InputError(reason(error)) from None
    except UnicodeDecodeError:
        raise InputError(_("It is not UTF-8 text. Save it as UTF-8.")) from None


def without_packed(text: str) -> tuple[str, list[str]]:
    """The text with each long packed column as its index in the list: tomllib reads one character at a time."""
    packed: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        packed.append(match[1])
        if len(match[1]) <= _LONG_PACKED:
            return match[0]
        return f'float64 = "#{len(packed) - 1}"'

    return _PACKED.sub(set_aside, text), packed


def parsed(text: str) -> dict[str, Any]:
    try:
        return read_toml(text)
    except (ValueError, RecursionError) as error:
        raise InputError(_not_toml(str(error))) from None


def loads(text: str, checked: bool = True) -> Document:
    """Unless `checked`, its values may be out of range and its optimizers unknown."""
    text, packed = without_packed(text)
    first = parsed(text)
    version = first.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(_("It needs a line “version = {version}” at the top.").format(version=VERSION))
    if version > VERSION:
        message = _("It has format version {found}, and this gdviz reads up to version {version}. Update gdviz.")
        raise InputError(message.format(found=version, version=VERSION))
    about = _convert(first.pop("lesson", {}), About, "lesson")
    rest = _convert(first.pop("scenes", []), list[dict[str, Any]], "scenes")
    if len(rest) >= MOST_SCENES:
        raise InputError(_("A file may have {limit} scenes.").format(limit=MOST_SCENES))
    scenes = [_scene(first, "", None, packed)]
    for index, raw in enumerate(rest):
        scenes.append(_scene(raw, f"scenes[{index}]", scenes[-1].problem, packed))
    if checked:
        _check(scenes[0], "")
        for index, scene in enumerate(scenes[1:]):
            _check(scene, f"scenes[{index}]")
    return Document(tuple(scenes), about)


def _not_toml(error: str) -> str:
    """The parser speaks only English, so the place is said apart from its words."""
    match = re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", error)
    if match:
        message = _("It is not valid TOML at line {line}, character {column} ({error}).")
        return message.format(error=match[1], line=match[2], column=match[3])
    return _("It is not valid TOML: {error}.").format(error=error)


def _scene(raw: dict[str, Any], place: str, before: Problem | None, packed: list[str]) -> Experiment:
    written_problem, data, validation_data = raw.get("problem"), None, None
    if isinstance(written_problem, dict):
        if "python" in written_problem:
            raise unknown(_("key"), "python", ["formula", "function", "data"])
        data, validation_data = _take_tables(written_problem, f"{place}.problem", before, packed)
    raw = with_numbers(raw, _StoredScene)
    if before:  # A later scene may leave its problem out, and then has that of the one before.
        raw = {"problem": {}} | raw
    scene: _StoredScene = _convert(raw, _StoredScene, place)
    problem = before
    if written_problem is not None:
        with _within(place):
            problem = scene.problem.problem(data, validation_data)
    return Experiment(**msgspec.structs.asdict(scene)).but(problem=problem)


def _take_tables(
    problem: dict[str, Any], place: str, before: Problem | None, packed: list[str]
) -> tuple[Table | None, Table | None]:
    """Take the training and validation tables out of a written problem. It may inherit them from the one `before`."""
    data = validation_data = None
    if "data" in problem:
        data = _table(_convert(problem.pop("data"), _Data, f"{place}.data"), packed)
    elif before and before.fit and "target" in problem:
        data = before.fit.data
        if not problem.keys() & {"validation", "validation_data"}:
            validation_data = before.fit.validation_data
    own = problem.pop("validation_data", False)
    if own is not False:
        validation_data = _table(_convert(own, _Data, f"{place}.validation_data"), packed)
    return data, validation_data


def _check(scene: Experiment, place: str) -> None:
    for index, racer in enumerate(scene.racers):
        with _within(f"{place}.racers[{index}]"):
            if racer.optimizer not in OPTIMIZERS and racer.optimizer not in LISTED:
                hint = _("If it is your own, first load its Python file: in the File menu, or with --plugin FILE.py.")
                raise InputError(sentences(str(unknown(_("optimizer"), racer.optimizer, OPTIMIZERS)), hint), "plugin")
            racer.check()
    with _within(place):
        scene.check()
    with _within(f"{place}.goal"):
        scene.check_goal()


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if not place:
            raise
        raise InputError(
            _("In {place}: {problem}").format(place=place.strip("."), problem=error), error.field
        ) from None


def _convert(raw: Any, kind: Any, place: str) -> Any:
    try:
        return msgspec.convert(raw, kind)
    except msgspec.ValidationError as error:
        what, _dash, path = str(error).partition(" - at `$")
        where = (place + path.rstrip("`")).strip(".") or _("the top level")
        problem = _reworded(what, kind, path)
        raise InputError(_("In {place}: {problem}").format(place=where, problem=problem)) from None


def _reworded(complaint: str, kind: Any, path: str) -> str:
    """What msgspec says of the value at `path` within a `kind`, in the user's words."""
    extra = re.fullmatch("Object contains unknown field `(.*)`", complaint, re.DOTALL)
    if extra:
        return str(unknown(_("key"), extra[1], _keys_at(kind, path)))
    missing = re.fullmatch("Object missing required field `(.*)`", complaint)
    if missing:
        return _("“{name}” is missing.").format(name=missing[1])
    expected = re.match(r"Expected `(\w+)[^`]*`, got", complaint)
    if expected and expected[1] in _KINDS:
        return _("The value must be {kind}.").format(kind=_(_KINDS[expected[1]]))
    choice = re.fullmatch("Invalid enum value '(.*)'", complaint, re.DOTALL)
    if choice:
        return _("“{name}” is not one of the choices.").format(name=choice[1][:60])
    return _("The value is not allowed here ({detail}).").format(detail=complaint[:200])


def _keys_at(kind: Any, path: str) -> list[str]:
    for key in re.findall(r"\.(\w+)", path):
        kind = next(field.type for field in msgspec.structs.fields(kind) if field.name == key)
        kind = _Packed if key == "columns" else getattr(kind, "__args__", [kind])[0]
    return list(kind.__struct_fields__)


def _table(data: _Data, packed: list[str]) -> Table:
    columns = []
    for name, cells in data.columns.items():
        tick()
        try:
            column = Column.of(name, cells) if isinstance(cells, list) else _unpacked(name, cells, packed)
            if _is_damaged(column):
                raise ValueError
        except (binascii.Error, ValueError, IndexError):
            raise InputError(_("The data of column “{name}” are damaged.").format(name=name)) from None
        columns.append(column)
    if len({len(column.values) for column in columns}) != 1:
        raise InputError(_("The data's columns must all have the same length."))
    return Table(data.name, tuple(columns), titles=data.titles)


def _is_damaged(column: Column) -> bool:
    if column.labels:
        codes = column.values[~np.isnan(column.values)]
        return not np.isin(codes, range(len(column.labels))).all()
    return bool(np.isinf(column.values).any())


def _unpacked(name: str, cells: _Packed, packed: list[str]) -> Column:
    text = cells.float64
    if text.startswith("#"):
        text = packed[int(text[1:])]
    return Column(name, np.frombuffer(base64.b64decode(text, validate=True), "<f8"), cells.labels)


def to_text(document: Document) -> str:
    from gdviz.experiment.files.toml_layout import dumps

    return dumps(written(contents(without_unused_columns(document, None))))
