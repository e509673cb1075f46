"""Recording files. They hold numbers and names, and nothing that can run. docs/watching.md gives the layout.

The JSON is `Stored`, field by field, so a new field of any of its parts needs a default. Nothing is compressed, so a
file takes no more memory than its size.
"""

import json
import math
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose, cannot_write, protect_inputs, reason, refuse_if_held, replacing, user_path
from gdviz.core.i18n import _
from gdviz.recording.findings import examine
from gdviz.recording.landscape import Sharpness, Slice
from gdviz.recording.recording import Recording, Track

SUFFIX = ".gdrec"
FORMAT = 1

LARGEST_FILE, LONGEST_HEADER = 1 << 30, 1 << 24
"""Bytes. A track of a very long run of a thousand layers takes about 100 MB."""

_SIGNATURE = b"gdviz recording "
_CHECKSUM_BYTES = 4
_MOST_COUNTED = 2**53
"""A larger count of steps or parameters is not exact as a double."""


@dataclass(frozen=True, eq=False)
class Stored:
    """What a file holds. `slices` and `sharpness` are those that were asked for, by the number of their track."""

    recording: Recording
    slices: Mapping[int, Slice] = field(default_factory=dict)
    sharpness: Mapping[int, Sharpness] = field(default_factory=dict)


class _StoredArray(msgspec.Struct):
    type: Literal["<f8", "<f4", "<i8"]
    shape: list[Annotated[int, msgspec.Meta(ge=0)]]
    at: Annotated[int, msgspec.Meta(ge=0)]


def is_recording(path: Path) -> bool:
    """By its first bytes or its suffix, so that a damaged one is not taken for a script."""
    return path.suffix.lower() == SUFFIX or _has_signature(user_path(path))


def check_target(path: Path, inputs: Iterable[object], overwrite: bool = False) -> None:
    """Raise what `save` would for this path, before a long run. Only a recording is replaced without `overwrite`."""
    path = user_path(path)
    protect_inputs(path, inputs)
    try:
        if not path.absolute().parent.is_dir():
            raise InputError(_("There is no folder “{path}”.").format(path=path.parent), "save")
        if path.exists() and not path.is_file():
            raise InputError(_("“{name}” is not a file. Choose another name.").format(name=path), "save")
        if not overwrite and path.exists() and path.stat().st_size and not _has_signature(path):
            refuse_if_held(path)
            raise WouldLose(_("“{name}” exists, and is not a recording.").format(name=path.name), "save")
    except OSError as error:
        raise cannot_write(path, error, "save") from error


def save(
    recording: Recording,
    path: Path,
    slices: Mapping[int, Slice] | None = None,
    sharpness: Mapping[int, Sharpness] | None = None,
    overwrite: bool = False,
) -> None:
    """The file is either whole or untouched. The script is never replaced, even with `overwrite`."""
    check_target(path, [recording.script], overwrite)
    arrays = bytearray()

    def stored(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        kind = "<f4" if value.dtype == np.float32 else "<f8"
        if value.dtype.kind in "iu":
            kind = "<i8"
        place = {"type": kind, "shape": value.shape, "at": len(arrays)}
        arrays.extend(value.astype(kind).tobytes())
        arrays.extend(bytes(-len(arrays) % 8))
        return place

    tree = msgspec.to_builtins(Stored(recording, slices or {}, sharpness or {}), enc_hook=stored)
    head = b"%s%d\n%s" % (_SIGNATURE, FORMAT, json.dumps(tree, ensure_ascii=False).encode(errors="replace"))
    head += b" " * (-(len(head) + 1) % 8) + b"\n"  # So that the arrays are aligned.
    checksum = zlib.crc32(arrays, zlib.crc32(head)).to_bytes(_CHECKSUM_BYTES, "little")
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines([head, arrays, checksum])


def load(path: Path) -> Recording:
    return load_all(path).recording


def load_all(path: Path) -> Stored:
    data = _contents(user_path(path))
    try:
        stored = _decoded(data)
        _check(stored)
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(_("The recording “{name}” is damaged or incomplete.").format(name=path.name)) from error
    return stored


def _has_signature(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError:
        return False


def _contents(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE or not path.is_file():
            raise InputError(_("“{name}” is not a recording.").format(name=path.name))
        with path.open("rb") as file:
            first = file.readline(len(_SIGNATURE) + 8)
        if not first.startswith(_SIGNATURE):
            raise InputError(_("“{name}” is not a recording.").format(name=path.name))
        version = first.removeprefix(_SIGNATURE).strip()
        if version.isdigit() and int(version) > FORMAT:
            raise InputError(_("“{name}” was saved by a later gdviz. Update to open it.").format(name=path.name))
        return path.read_bytes()
    except OSError as error:
        raise InputError(_("Cannot read {path}: {why}.").format(path=path, why=reason(error))) from error


def _decoded(data: bytes) -> Stored:
    whole = memoryview(data)[:-_CHECKSUM_BYTES]
    _require(zlib.crc32(whole) == int.from_bytes(data[-_CHECKSUM_BYTES:], "little"))
    start = data.index(b"\n") + 1
    end = data.index(b"\n", start, LONGEST_HEADER) + 1
    arrays, unclaimed = whole[end:], len(whole) - end

    def array(_kind: Any, place: Any) -> Array:
        nonlocal unclaimed
        stored = msgspec.convert(place, _StoredArray)
        _require(len(stored.shape) in (1, 2))
        values = np.frombuffer(arrays, stored.type, math.prod(stored.shape), stored.at)
        unclaimed -= values.nbytes
        _require(unclaimed >= 0)  # Arrays that overlap could make a small file any amount of work.
        return values.reshape(stored.shape)

    tree = json.loads(data[start:end])
    json.dumps(tree, ensure_ascii=False).encode()  # It raises for half a surrogate pair, which cannot be shown.
    return msgspec.convert(tree, Stored, dec_hook=array, str_keys=True)


def _check(stored: Stored) -> None:
    tracks = stored.recording.tracks
    _require(len({track.number for track in tracks}) == len(tracks))
    for track in tracks:
        _check_track(track)
    for each in stored.slices.values():
        _require(each.xs.ndim == each.ys.ndim == 1 and each.losses.shape == (len(each.ys), len(each.xs)))
        _require(each.losses.size > 0 and each.path.points.shape == (_count(each.path.steps), 2))
        _require(all(np.isfinite(values).all() for values in (each.xs, each.ys, each.path.points)))
    for curve in stored.sharpness.values():
        _require(curve.values.shape == curve.limits.shape == (_count(curve.steps),))
    examine(stored.recording)  # It raises for a fact that lacks one of its numbers.


def _check_track(track: Track) -> None:
    measures, steps = track.measures, _count(track.steps)
    measured = _count(measures.steps)
    _require(steps > 0 and track.losses.shape == track.rates.shape == (steps,))
    _require(0 < track.size <= _MOST_COUNTED)
    for values in measures.gradients, measures.updates, measures.weights:
        _require(values.shape == (measured, len(track.layers)))
    for values in measures.ascent, measures.agreement, measures.carried:
        _require(values.shape == (measured,))
    _require(track.positions.ndim == 2 and len(track.positions) == _count(track.placed))
    _require(not len(track.placed) or 0 < track.positions.shape[1] <= track.size)
    _require(all(0 <= fact.step <= _MOST_COUNTED for fact in track.facts.values()))


def _count(steps: Array) -> int:
    """How many steps there are, which must be whole and rising."""
    _require(steps.ndim == 1 and (steps.dtype.kind == "i" or not len(steps)))
    _require(bool(((steps >= 0) & (steps < _MOST_COUNTED)).all() and (np.diff(steps) > 0).all()))
    return len(steps)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("The parts of the recording do not fit together.")
