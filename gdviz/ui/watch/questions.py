"""What is asked before a running script is let go, or a long recording is lost."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from gdviz.core.files import user_path
from gdviz.core.i18n import _
from gdviz.recording.storage import SUFFIX
from gdviz.ui.base_window import BaseWindow
from gdviz.ui.dialogs.base import ask, choose_file
from gdviz.ui.watch.run import WatchedRun
from gdviz.ui.watch.session import WatchSession


def suggested_file(session: WatchSession, suffix: str) -> Path:
    beside = session.file or (session.asked and session.asked.script)
    if not beside:
        return Path("recording" + suffix)
    return user_path(beside).absolute().with_suffix(suffix)


def save_recording(window: BaseWindow, run: WatchedRun, then: Callable[[], object] | None = None) -> None:
    """`then` is called only once the file is written."""
    session, kinds = window.context.watching(), f"{_('Recordings')} (*{SUFFIX})"
    save = partial(session.save, run, then=then)
    choose_file(window, window.context.settings, _("Save the recording"), kinds, save, suggested_file(session, SUFFIX))


def once_saved(window: BaseWindow, runs: Sequence[WatchedRun], then: Callable[[], object]) -> None:
    """Go on when each of the runs has been saved or given up."""
    if not runs:
        then()
        return
    session, run, rest = window.context.watching(), runs[0], partial(once_saved, window, runs[1:], then)
    name = session.name
    if len(session.runs) > 1:
        name = f"{name} · {run.name}"
    question = _("Save the recording of “{name}”? It holds {steps:,} steps, which took {minutes:,.0f} min.")
    answers: dict[str, Callable[[], object] | None] = {
        _("Save"): partial(save_recording, window, run, rest),
        _("Don't save"): rest,
        _("Cancel"): None,
    }
    ask(window, question.format(name=name, steps=run.recording.steps, minutes=run.seconds / 60), answers)


def once_unwatched(window: BaseWindow, then: Callable[[], object]) -> None:
    """Go on at once if no watched script is running, or else as the user says."""
    session = window.context.watching()

    def let_go(stopping: bool) -> None:
        if stopping:
            session.stop()
        if session.live and not stopping:
            window.context.workers.told.emit(_("“{name}” trains on, unwatched.").format(name=session.name))
        if not (stopping and session.starting):
            session.release()
        then()

    if not session.live:
        then()
        return
    question = _("“{name}” is still running. It can train on without gdviz, but cannot be watched again.")
    answers: dict[str, Callable[[], object] | None] = {
        _("Let it train on"): partial(let_go, False),
        _("Stop it"): partial(let_go, True),
        _("Cancel"): None,
    }
    parts = question.format(name=session.name), *(run.log_note for run in session.runs if run.live)
    ask(window, "\n\n".join(filter(None, parts)), answers)


def once_free(window: BaseWindow, then: Callable[[], object]) -> None:
    """Before all that is watched goes. Letting a script go cannot be undone, so that is asked last."""
    once_saved(window, window.context.watching().unsaved, partial(once_unwatched, window, then))
