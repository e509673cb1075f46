"""The table of marks, as CSV."""

import codecs
import csv
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose, protect_inputs, refuse_if_held, replacing, user_path
from gdviz.core.i18n import _
from gdviz.core.text import inert
from gdviz.homework.marking import Mark

_BEGINNING = codecs.BOM_UTF8 + b'"file","score","out_of",'
"""A spreadsheet that saves the table again leaves these quotes out."""


def checked_sheet(file: str | os.PathLike[str], inputs: Iterable[object], overwrite: bool = False) -> Path:
    """Refuse to replace one of the `inputs`. Without `overwrite`, only an earlier table of marks is replaced."""
    path = user_path(file)
    protect_inputs(path, inputs)
    if path.suffix.lower() != ".csv":
        raise InputError(_("The name of a table of marks must end in .csv."), "output")
    if not overwrite and not _is_replaceable(path):
        raise WouldLose(_("“{name}” holds other work, which saving would replace.").format(name=path.name))
    return path


def write_sheet(marks: Sequence[Mark], path: Path) -> None:
    """One row a submission. The byte-order mark tells Excel that the text is UTF-8."""
    numbers = [scene.scene for scene in marks[0].scenes]
    header = [f"scene_{number}" for number in numbers] + [f"why_{number}" for number in numbers]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(["file", "score", "out_of", *header, "error"])
        for mark in marks:
            met, why = [int(scene.met) for scene in mark.scenes], [inert(scene.why) for scene in mark.scenes]
            writer.writerow([inert(mark.file), mark.score, len(numbers), *met, *why, inert(mark.error or "")])


def _is_replaceable(path: Path) -> bool:
    refuse_if_held(path)
    try:
        if not path.is_file():
            return True
        with path.open("rb") as file:
            return file.read(len(_BEGINNING)) in (b"", _BEGINNING)
    except OSError:
        return False
