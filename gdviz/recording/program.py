"""A user's script, run in a process of its own and watched from outside."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.files import reason, user_path
from gdviz.core.i18n import _, sentences
from gdviz.recording.findings.finding import Override
from gdviz.recording.interpreter import choose_python, hidden_console
from gdviz.recording.reader import Reader
from gdviz.recording.recorder.launcher.channel import Receiver, is_stale
from gdviz.recording.recorder.launcher.watch import Orders
from gdviz.recording.recording import Recording

READ_INTERVAL = 0.02
"""Seconds."""

STOP_SECONDS = 10.0
"""How long a script that was told to stop may take, as to save its work. Then it is terminated, and then killed."""

MOST_OUTPUT = 1_000_000
"""Characters that wait for `output`. Beyond them the oldest go, and an ellipsis stands for them."""

_STARTUP = Path(__file__).resolve().parent / "recorder" / "launcher" / "startup"
_PREFIX = "gdviz-watch-"
_STALE_SECONDS = 60
"""A younger folder may be one whose lock is about to be taken."""


class Program:
    """One run of a script. A thread of its own reads the messages, so only `start` and `wait` take any time.

    The script has gdviz's own standard streams, and so it does not depend on gdviz's staying alive.

    Attributes:
        script: as a whole path.
        python: the interpreter. Once it has started, the path of the one that was chosen.
        capture: whether to keep a copy of the output, and what a landscape needs.
        directory: where the script runs. By default, where gdviz does.
        to_stderr: whether the script's standard output goes to standard error.
        log: with `capture`, once it has started, and if gdviz has no terminal or file to print to, the file that takes
            the script's output after `release`. It is made only if there is any.
    """

    def __init__(
        self,
        script: Path | str,
        arguments: Sequence[str] = (),
        python: str | None = None,
        override: Override | None = None,
        capture: bool = False,
        *,
        directory: Path | None = None,
        to_stderr: bool = False,
    ) -> None:
        self.script, self.arguments = user_path(script).absolute(), tuple(arguments)
        self.python, self.override, self.capture = python, override, capture
        self.directory, self.to_stderr = directory, to_stderr
        self.log: Path | None = None
        self._as_typed = os.fspath(script)
        if directory is not None or self._as_typed.startswith(("-", "~")):
            self._as_typed = os.fspath(self.script)
        self._recording = Recording(os.fspath(self.script))
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: Path | None = None
        self._output, self._output_lock = "", threading.Lock()
        self._released, self._over = threading.Event(), threading.Event()
        self._stopping = self._has_torch = False

    @property
    def folder(self) -> Path:
        """A private temporary folder, which lives until `release`."""
        if self._folder is None:
            _remove_stale_folders()
            self._folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
            self._receiver = Receiver(self._folder)
            self._clean_up = weakref.finalize(self, _remove, self._receiver, self._folder)
        return self._folder

    def check(self) -> None:
        """Raise what `start` would for the script or the interpreter, and choose the interpreter."""
        if self.script.suffix == ".ipynb":
            raise InputError(
                _("A notebook is watched from inside: put its loop under `with gdviz.watch():`."), "script"
            )
        try:
            self.script.open("rb").close()
        except OSError as error:
            message = _("Cannot read {path}: {why}.").format(path=self._as_typed, why=reason(error))
            raise InputError(message, "script") from error
        self.python = choose_python(self.python, self.script)

    def start(self) -> None:
        assert self._process is None, "A program runs once. `again` gives another."
        self.check()
        assert self.python is not None
        try:
            if self.capture and _prints_nowhere():
                self.log = self.folder.with_name(f"{self.script.stem}-{os.urandom(6).hex()}.log")
            self._process = subprocess.Popen(
                [self.python, self._as_typed, *self.arguments],
                cwd=self.directory,
                env=self._environment(),
                creationflags=hidden_console(),
                **self._streams(),
            )
        except OSError as error:
            self.release()
            message = _("Cannot start {path}: {why}.").format(path=self.python, why=reason(error))
            raise InputError(message, "python") from error
        threading.Thread(target=self._follow, args=(self._process,), name="watching", daemon=True).start()

    def poll(self) -> Recording:
        """All that has come so far. It is the same object until there is news."""
        return self._recording

    def output(self) -> str:
        """With `capture`, what the script has printed since the last call. All has come once it has ended."""
        with self._output_lock:
            text, self._output = self._output, ""
        return text

    @property
    def running(self) -> bool:
        """Whether the script has started and not ended, watched or not."""
        return self._process is not None and not self._over.is_set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the script has ended, after waiting for that so long at most."""
        return not self.running or self._over.wait(seconds)

    def interrupt(self) -> None:
        """As Ctrl+C does, unless the script is ending already."""
        if self.running:
            with suppress(OSError):
                self._receiver.ask_for_interrupt()

    def stop(self) -> None:
        """End the script as Ctrl+C would, and harder if it does not end. It returns at once."""
        if self._process is None or not self.running or self._stopping:
            return
        self._stopping = True
        if sys.platform == "win32":
            self.interrupt()  # Windows can send Ctrl+C only to a whole console.
        else:
            self._process.send_signal(signal.SIGINT)
        threading.Thread(target=self._insist, args=(self._process,), name="stopping").start()

    def release(self) -> None:
        """Stop watching, and remove the folder. A script that is still training goes on, and says so."""
        self._released.set()
        if self._folder is not None and not (self._stopping and self.running):
            self._clean_up()

    def again(self, override: Override | None) -> "Program":
        """The same script with a fix applied, not yet started."""
        same: dict[str, Any] = {"directory": self.directory, "to_stderr": self.to_stderr}
        return Program(self._as_typed, self.arguments, self.python, override, self.capture, **same)

    def _environment(self) -> dict[str, str]:
        left = _("gdviz is no longer watching. The training goes on.")
        if self.override is not None:
            left = sentences(left, _("The fix stays applied."))
        failed = _("gdviz's recorder failed ({why}). The training goes on, unwatched.")
        override = None if self.override is None else asdict(self.override)
        orders = Orders(os.fspath(self.folder), override, self.capture, os.fspath(self.log or ""), left, failed)
        path = filter(None, [os.fspath(_STARTUP), os.environ.get("PYTHONPATH")])
        return os.environ | {
            "PYTHONPATH": os.pathsep.join(path),
            "GDVIZ_SCRIPT": self._as_typed,
            "GDVIZ_WATCH": json.dumps(asdict(orders)),
        }

    def _streams(self) -> dict[str, Any]:
        if sys.__stderr__ is None:
            return dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return {"stdout": sys.__stderr__ if self.to_stderr else None}

    def _follow(self, process: "subprocess.Popen[bytes]") -> None:
        reader = Reader(os.fspath(self.script))
        try:
            while not self._released.wait(READ_INTERVAL):
                ended = process.poll() is not None  # Asked first, so that its last messages are read after it.
                self._read(reader)
                if ended:
                    break
        except Exception as error:
            if not self._released.is_set():
                reader.feed([{"type": "note", "name": "failed", "detail": repr(error)}])
                self._recording = reader.recording()
                self._receiver.close()
        status = process.wait()
        if not self._released.is_set():
            if not (status or self._recording.tracks or self._recording.notes):
                reader.feed([{"type": "note", "name": "no-training", "detail": _why_no_training(self._has_torch)}])
            self._recording = reader.recording(True, status)
        self._over.set()

    def _read(self, reader: Reader) -> None:
        while messages := self._receiver.receive():
            self._has_torch |= any(message["type"] == "imported" for message in messages)
            evidence = [message for message in messages if message["type"] not in ("output", "imported")]
            if evidence:
                reader.feed(evidence)
                self._recording = reader.recording()
            with self._output_lock:
                self._output += "".join(message["text"] for message in messages if message["type"] == "output")
                if len(self._output) > MOST_OUTPUT:
                    self._output = "…" + self._output[-MOST_OUTPUT:]

    def _insist(self, process: "subprocess.Popen[bytes]") -> None:
        """gdviz does not exit before this ends. Without the folder, the script would say that it goes on."""
        patience = STOP_SECONDS
        if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # As in a shell's background job. The script inherits it.
            patience /= 10
        for harder in process.terminate, process.kill:
            if not self._over.wait(patience):
                harder()
        self._over.wait(patience)
        if self._released.is_set():
            self._clean_up()


def _why_no_training(has_torch: bool) -> str:
    if has_torch:
        return _("The script took no gradient in its own process. Training in a child process is not watched.")
    return _("The script never imported torch. A numpy or JAX loop is watched from inside, with gdviz.watch(cost).")


def _prints_nowhere() -> bool:
    """As when gdviz was started from an icon."""
    if sys.__stdout__ is None or sys.__stderr__ is None:
        return True
    if sys.platform == "win32":
        return False
    return all(os.path.samestat(os.fstat(stream), Path(os.devnull).stat()) for stream in (1, 2))


def _remove(receiver: Receiver, folder: Path) -> None:
    receiver.close()
    shutil.rmtree(folder, ignore_errors=True)


def _remove_stale_folders() -> None:
    """Those of a gdviz that was killed after its script had ended."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            mine = sys.platform == "win32" or status.st_uid == os.getuid()
            if mine and time.time() - status.st_mtime > _STALE_SECONDS and is_stale(folder):
                shutil.rmtree(folder)
