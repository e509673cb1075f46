"""`gdviz watch`."""

import os
import signal
import sys
import time
from pathlib import Path

import click

from gdviz.cli.output import print_json
from gdviz.cli.setup import JSON, OVERWRITE
from gdviz.cli.usage import Argument, Option, command
from gdviz.core.errors import InputError
from gdviz.core.files import user_path
from gdviz.core.i18n import N_, _
from gdviz.recording import storage
from gdviz.recording.findings import examine
from gdviz.recording.program import Program
from gdviz.recording.recording import Recording

_RELAY_SECONDS = 1.0
"""An interrupt from outside a terminal may have reached the script too. If it has not ended by then, it had not."""


@command(
    Option("--python", "PATH", N_("The Python that has your PyTorch, or its environment.")),
    Option("--save", "FILE.gdrec", N_("Also save the recording."), kind=Path),
    OVERWRITE,
    Option("--no-window", "", N_("Print the findings, and open no window.")),
    JSON,
    argument=Argument(
        "words", N_("train.py [ARGUMENTS]"), N_("The script and its own arguments, or a saved recording."), repeats=True
    ),
)
@click.pass_obj
def watch(
    language: str | None,
    words: list[str] | None,
    python: str | None,
    save: Path | None,
    overwrite: bool,
    no_window: bool,
    json: bool,
) -> None:
    if not words:
        raise InputError(_("Name the script to watch, as in: gdviz watch train.py"))
    script, *arguments = words
    if save:
        save = user_path(save)
        storage.check_target(save, words, overwrite)
    subject: Program | storage.Stored
    if storage.is_recording(Path(script)):
        if arguments:
            raise InputError(_("A saved recording takes no arguments."))
        subject = storage.load_all(Path(script))
    else:
        subject = Program(script, arguments, python, to_stderr=json)
        subject.check()
    windowed = not (json or no_window) and _has_display()

    if isinstance(subject, storage.Stored):
        if save:
            storage.save(subject.recording, save, subject.slices, subject.sharpness, overwrite)
        if windowed:
            _show(subject, user_path(script), None, language)
        else:
            _report(subject.recording, json)
    elif windowed:
        subject.capture = True
        _show(subject, None, save, language)
        if sys.stderr is not None and sys.stderr.isatty():
            _wait_for(subject)  # The script keeps the terminal, so that Ctrl+C still reaches it.
    else:
        recording = _run(subject)
        _report(recording, json)
        if save:
            storage.save(recording, save, overwrite=overwrite)


def _has_display() -> bool:
    from gdviz.views.display import missing_display

    if missing_display():
        print("gdviz:", _("No window can open here, so the findings will be printed."), file=sys.stderr, flush=True)
        return False
    return True


def _show(subject: Program | storage.Stored, file: Path | None, save: Path | None, language: str | None) -> None:
    from gdviz.ui.application import launch

    try:
        launch(path=file, language=language, watch=subject, save_to=save)
    finally:
        if isinstance(subject, Program):
            subject.release()


def _run(program: Program) -> Recording:
    try:
        program.start()
        _wait_for(program)
        return program.poll()
    finally:
        program.release()


def _wait_for(program: Program) -> None:
    """Ctrl+C is the script's to act on. gdviz stays, to report what it saw."""
    interrupts: list[float] = []
    previous = signal.signal(signal.SIGINT, lambda *_details: interrupts.append(time.monotonic()))
    try:
        while not program.wait(0.1):
            if interrupts and time.monotonic() - interrupts[0] > _RELAY_SECONDS:
                del interrupts[0]
                if not _shares_ctrl_c():
                    program.interrupt()
    finally:
        signal.signal(signal.SIGINT, previous)


def _shares_ctrl_c() -> bool:
    """Whether a terminal sends its Ctrl+C to gdviz, and so to the script as well."""
    if sys.platform == "win32":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _report(recording: Recording, json: bool) -> None:
    examination = examine(recording)
    if json:
        print_json(
            {
                "steps": recording.steps,
                "exit_status": recording.exit_status,
                "findings": [finding.to_json() for finding in examination.findings],
                "verdict": examination.verdict,
                "notes": examination.notes,
            }
        )
        return
    print()
    print(_("{name}: {text}").format(name="gdviz", text=examination.verdict))
    for finding in examination.findings:
        heading = f"{finding.title} [{finding.code}]"
        if finding.where:
            heading = f"{finding.where}: {heading}"
        print(f"  - {heading}\n    {finding.message}")
    for note in examination.notes:
        print(f"  {note}")
