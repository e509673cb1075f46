"""What the menu does for homework. Its dialogs load when they are first opened."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose
from gdviz.core.i18n import N_, _, sentences
from gdviz.ui.dialogs.base import ask, choose_file, present
from gdviz.ui.homework.goals import Goals
from gdviz.ui.state.context import Context


def set_goal(window: QWidget, context: Context) -> None:
    from gdviz.ui.homework.goal_dialog import GoalDialog

    present(GoalDialog(window, context))


def mark_submissions(window: QWidget, context: Context) -> None:
    from gdviz.ui.homework.marking_dialog import MarkingDialog

    if any(scene.goal for scene in context.session.document.scenes):
        present(MarkingDialog(window, context))
    else:
        context.workers.failed.emit(InputError(_("First open the lesson whose goals the students were set.")))


def save_student_copy(window: QWidget, context: Context) -> None:
    path = context.session.path or Path("lesson.toml")
    suggested = path.with_name(f"{path.stem}-student.toml")
    write = partial(_write_student_copy, window, context)
    choose_file(window, context.settings, _("Save a student's copy"), _("Experiments") + " (*.toml)", write, suggested)


def _write_student_copy(window: QWidget, context: Context, path: Path, overwrite: bool = False) -> None:
    from gdviz.homework.assignment import write_student_copy

    def written(notes: list[str]) -> None:
        words = _("Saved “{name}”, without the answers.").format(name=path.name)
        if notes:
            ask(window, sentences(words, *notes), {_("Close"): None})
        else:
            context.workers.told.emit(words)

    def refused(error: InputError) -> None:
        if isinstance(error, WouldLose):
            replace = partial(_write_student_copy, window, context, path, True)
            choose = partial(save_student_copy, window, context)
            ask(window, str(error), {_("New file…"): choose, _("Replace it"): replace, _("Cancel"): None})
        else:
            context.workers.failed.emit(error)

    job = partial(write_student_copy, Goals(context.controller).lesson, path, [context.session.path], overwrite)
    context.workers.marking.call(job, written, refused, _("Exporting"))


HOMEWORK_COMMANDS = {
    "goal": (N_("Set this scene's goal…"), set_goal),
    "student-copy": (N_("Save a student's copy…"), save_student_copy),
    "mark": (N_("Mark submissions…"), mark_submissions),
}
"""Each action's name, with its untranslated title and what it does."""
