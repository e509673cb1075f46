"""Goals and marking from Python."""

import os
import warnings
from collections.abc import Iterable

from gdviz.api.results import Result
from gdviz.api.sources import File, Source
from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose, user_path
from gdviz.core.i18n import _, sentences
from gdviz.core.types import check_arguments, check_type
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.files.storage import origin_of
from gdviz.experiment.options import Options
from gdviz.experiment.race import Race
from gdviz.homework.judging import as_assigned
from gdviz.homework.marking import Mark, Marker, lesson_named
from gdviz.homework.sheet import checked_sheet, write_sheet
from gdviz.homework.submissions import find_submissions, shown_name
from gdviz.homework.wording import skipped_note


def mark(
    lesson: File, submissions: File | Iterable[File], /, *, output: File | None = None, overwrite: bool = False
) -> list[Mark]:
    """Run the lesson's scenes that have a goal, with only the free values taken from each submission.

    Args:
        lesson: the teacher's file, or the name of a built-in lesson.
        submissions: a file or a folder, or several.
        output: a CSV file for the table of marks.
        overwrite: whether `output` may replace a file that is no table of marks. An input never is replaced.

    Returns:
        For each submission its `file`, its `score`, an `error` or None, and `scenes`, each with `met` and `why`.
    """
    check_arguments(mark, lesson=lesson, output=output, overwrite=overwrite)
    is_one = isinstance(submissions, str | os.PathLike) or not isinstance(submissions, Iterable)
    places = []
    for each in [submissions] if is_one else submissions:  # type: ignore[union-attr]
        check_type("submissions", each, File)
        places.append(user_path(each))  # type: ignore[arg-type]
    document = lesson_named(lesson)
    origin = origin_of(document)
    found = find_submissions(places, origin.path if origin else None)
    try:
        sheet = None if output is None else checked_sheet(output, [lesson, *found.files], overwrite)
    except WouldLose as error:
        raise InputError(sentences(str(error), _("Choose another name, or pass overwrite=True.")), "output") from None
    marker = Marker(document)
    marks = list(marker.marks(found.files))
    if sheet:
        write_sheet(marks, sheet)
    for note in filter(None, [*marker.notes, skipped_note([*map(shown_name, found.skipped)])]):
        warnings.warn(note, stacklevel=2)
    return marks


def assigned_scene(source: Source, options: Options, race: Race) -> Experiment | None:
    """The scene with a goal that a call's race was made from, if that is known."""
    if isinstance(source, Result):
        return source.assigned
    return as_assigned(options) if race.experiment.goal else None
