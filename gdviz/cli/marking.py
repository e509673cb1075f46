"""`gdviz mark`, and the student's copy of `gdviz export`."""

import glob
import os
import sys
from pathlib import Path

from gdviz.cli.output import print_json, print_table, progress
from gdviz.cli.setup import JSON, OVERWRITE, PLUGIN, load_plugins
from gdviz.cli.usage import Argument, Option, command
from gdviz.core.errors import InputError
from gdviz.core.files import user_path
from gdviz.core.i18n import N_, _
from gdviz.experiment.files.saving import inputs_of
from gdviz.experiment.files.storage import origin_of
from gdviz.experiment.options import Options
from gdviz.homework.assignment import write_student_copy
from gdviz.homework.marking import Mark, Marker, lesson_named
from gdviz.homework.sheet import checked_sheet, write_sheet
from gdviz.homework.submissions import find_submissions, shown_name
from gdviz.homework.wording import skipped_note


@command(
    Option("--output", "FILE.csv", N_("Also write the table of marks."), short="-o"),
    OVERWRITE,
    JSON,
    PLUGIN,
    argument=Argument(
        "paths", N_("LESSON FILE_OR_FOLDER…"), N_("Your file or a built-in lesson, then the submissions."), repeats=True
    ),
)
def mark(paths: list[str] | None, output: str | None, overwrite: bool, json: bool, plugin: list[str] | None) -> None:
    load_plugins(plugin)
    if not paths or len(paths) < 2:
        raise InputError(_("Give the lesson, and then the submissions: gdviz mark LESSON FILE_OR_FOLDER"))
    with progress(_("Marking")):
        lesson = lesson_named(paths[0])
        origin = origin_of(lesson)
        places = [place for name in paths[1:] for place in _places(name)]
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


def _places(name: str) -> list[Path]:
    """The place of this name, or those that its `*` and `?` match: Windows' shells leave that to the program."""
    place = user_path(name)
    if os.path.lexists(place) or not ("*" in name or "?" in name):
        return [place]
    matches = glob.glob(str(place).replace("[", "[[]"))  # noqa: PTH207 (Path's takes no absolute pattern)
    if not matches:
        raise InputError(_("No file matches “{name}”.").format(name=name))
    return [Path(match) for match in sorted(matches)]


def _row(mark: Mark) -> list[str]:
    return [mark.file, f"{mark.score} / {len(mark.scenes)}", "\n".join(mark.remarks)]


def _print_notes(notes: list[str]) -> None:
    for note in filter(None, notes):
        print(f"gdviz: {note}", file=sys.stderr)
