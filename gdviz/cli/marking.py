"""`gdviz mark`, and the student's copy of `gdviz export`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from gdviz.cli.output import print_json, print_table, progress
from gdviz.cli.setup import Json, Overwrite
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.experiment.files.saving import inputs_of
from gdviz.experiment.files.storage import origin_of
from gdviz.experiment.options import Options
from gdviz.homework.assignment import write_student_copy
from gdviz.homework.marking import Mark, Marker, lesson_named
from gdviz.homework.sheet import checked_sheet, write_sheet
from gdviz.homework.submissions import find_submissions, shown_name
from gdviz.homework.wording import skipped_note


def mark(
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="LESSON FILE_OR_FOLDER…", help=_("Your file or a built-in lesson, then the submissions.")
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE.csv", help=_("Also write the table of marks."))
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    if not paths or len(paths) < 2:
        raise InputError(_("Give the lesson, and then the submissions: gdviz mark LESSON FILE_OR_FOLDER"))
    with progress(_("Marking")):
        lesson = lesson_named(paths[0])
        origin = origin_of(lesson)
        places = [Path(os.path.expanduser(each)) for each in paths[1:]]  # noqa: PTH111 (as in `lesson_named`)
        found = find_submissions(places, origin.path if origin else None)
        sheet = None if output is None else checked_sheet(output, [paths[0], *found.files], overwrite)
        marker = Marker(lesson)
        marks = list(marker.marks(found.files))
        if sheet:
            write_sheet(marks, sheet)
    skipped = [shown_name(path) for path in found.skipped if not (sheet and path.resolve() == sheet.resolve())]
    if json:
        print_json({"marks": marks, "skipped": skipped, "notes": marker.notes})
        return
    print_table([_("File"), _("Goals met"), _("Why")], map(_row, marks))
    _print_notes([*marker.notes, skipped_note(skipped)])
    if sheet:
        print(_("Wrote {path}.").format(path=sheet))


def export_for_students(options: Options, output: str, overwrite: bool) -> None:
    with progress(_("Exporting")):
        notes = write_student_copy(options.document()[0], Path(output), inputs_of(options), overwrite)
    _print_notes(notes)
    print(_("Wrote {path}.").format(path=output))


def _row(mark: Mark) -> list[str]:
    return [mark.file, f"{mark.score} / {len(mark.scenes)}", "\n".join(mark.remarks)]


def _print_notes(notes: list[str]) -> None:
    for note in filter(None, notes):
        print(f"gdviz: {note}", file=sys.stderr)
