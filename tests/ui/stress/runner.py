"""Stretches of random gestures, each followed by a rest and a check."""

import ctypes
import gc
import os
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QEventLoop, QObject, QTimer
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox

from gdviz.experiment.files import storage
from gdviz.ui.dialogs.checking import CheckDialog
from gdviz.ui.dialogs.handout import HandoutJob
from gdviz.ui.docks.panel import Panel
from gdviz.ui.exporter import ExportJob
from gdviz.ui.watch.mode import WatchMode
from gdviz.ui.watch.stage import WatchStage
from tests.ui.stress import freshness, locks
from tests.ui.stress.inputs import write_files
from tests.ui.stress.tasks import Tasks

HANG_SECONDS = 90

MOST_GROWTH = 1.3
"""Caches, the undo history and parts that are made on first use stay within this factor."""


@dataclass(frozen=True)
class Usage:
    megabytes: int
    threads: int
    widgets: int
    qt_objects: int
    python_objects: int


class Stress:
    """Work that lasts longer than `patience` seconds is cancelled, as a user would cancel it.

    In `lockstep`, a gesture follows either at once or when all work is done, so the machine's speed hardly matters.
    `tell` gets a line for each gesture, before it is made.
    """

    def __init__(self, application, seed, folder, patience=5.0, lockstep=False, tell=print):
        self.application, self.context, self.patience = application, application.context, patience
        self.choose = random.Random(seed)
        self.counts, self.errors = Counter(), []
        write_files(folder)
        self.hands = Tasks(application, self.choose, folder, self.note, self.pause, self.await_work)
        self.context.controller.edited.connect(self._check_locks)
        self._answering = QTimer(interval=150)
        self._answering.timeout.connect(self._unblock)
        self._lockstep, self._tell = lockstep, tell

    def note(self, kind, *details):
        self.counts[kind] += 1
        busy = [worker.name for worker in self.context.workers.all if worker.busy]
        self.counts.update(
            f"gestures during {name}" for name in busy if name in ("race", "basins", "sweep", "tune", "export")
        )
        if dialog := QApplication.activeModalWidget():
            self.counts[f"gestures in {type(dialog).__name__}"] += 1
        self._tell(" ".join([kind, *map(repr, details), f"(busy: {', '.join(busy)})" * bool(busy)]))

    def _check_locks(self):
        place = self.context.controller.history.now
        self.counts["edits under a goal"] += place.experiment.goal is not None
        locks.check(place)

    def wait(self, milliseconds):
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop, loop.quit)
        self._answering.stop()
        loop.exec()
        self._answering.start()
        if self.errors:
            raise self.errors.pop(0)

    def pause(self):
        milliseconds = self.choose.choice([0, 0, 0, 0, 5, 20, 40, 150])
        if not self._lockstep:
            self.wait(milliseconds)
        elif milliseconds:
            self.await_work()

    def await_work(self, times=1):
        """For at most so many times the patience."""
        deadline = time.monotonic() + times * self.patience
        self._stop_playing()
        self.wait(0)
        while self._working and time.monotonic() < deadline:
            self.wait(15)

    @property
    def _playbacks(self):
        return [each.playback for each in (self.context, self.context.watch) if each]

    def _stop_playing(self):
        window = self.application.window
        window.step.stop()
        if window.side:
            window.side.step.stop()
        for playback in self._playbacks:
            if playback.playing:
                playback.play(False)

    @property
    def _working(self):
        names = [worker.name for worker in self.context.workers.all if worker.busy or worker.working]
        window, watch = self.application.window, self.context.watch
        due = {
            "frames": any(playback.timer.isActive() for playback in self._playbacks),
            "script": watch and watch.live,
        }
        if not (names or any(due.values())):
            due["docks"] = any(panel.later.isActive() for panel in window.findChildren(Panel))
            due["typesetting"] = any(label.pending for label in freshness.typeset_labels(window))
        return names + [name for name, is_due in due.items() if is_due]

    def _unblock(self):
        """Some of Qt's own menus and questions run an event loop inside the gesture that opened them."""
        if popup := QApplication.activePopupWidget():
            self.hands.answer_popup(popup)
        elif isinstance(box := QApplication.activeModalWidget(), QMessageBox):
            self.hands.answer_dialog(box)

    def stretch(self, gestures):
        hook, sys.excepthook = sys.excepthook, lambda _kind, error, _trace: self.errors.append(error)
        try:
            self.wait(0)
            for _each in range(gestures):
                self.hands.act()
                self.pause()
            self._verify()
        finally:
            self._answering.stop()
            sys.excepthook = hook
            if self.errors:  # It came first, and may be why a gesture failed.
                raise self.errors.pop(0)

    def _verify(self):
        if self.context.controller.cancelled:
            self.context.playback.play()
        if not self._rest(self.patience):
            self.note("cancel")
            self.context.controller.cancel()
            self.start_afresh()
        self.note("check")
        self.counts.update(f"compared {name}" for name in freshness.check(self.application.window))
        assert not left_behind(self.application), f"These were never freed: {left_behind(self.application)}"

    def _rest(self, seconds):
        """True once nothing has been at work or due for some turns in a row."""
        deadline, calm = time.monotonic() + seconds, 0
        while calm < 4 and time.monotonic() < deadline + 0.2 * calm:
            self.hands.put_down()
            self._stop_playing()
            self.wait(40)
            calm = 0 if self._working else calm + 1
        return calm == 4

    def start_afresh(self):
        self.note("afresh")
        self._rest(0.2)
        if self.context.watch:
            self.context.watch.stop()
            self.context.watch.release()
            self.context.watch.cancel()
        self.context.controller.cancel()
        self.context.session.show(storage.lesson("parabola"))
        if not self._rest(HANG_SECONDS):
            raise AssertionError(f"The window never came to rest. At work: {self._working}")

    def usage(self):
        """Always measured on the same lesson, so that the figures can be compared."""
        self.start_afresh()
        if self.application.window.mode:
            self.application.window.mode.ask_to_leave()
        self.application.window.reset_layout()
        self._rest(HANG_SECONDS)
        self._answering.stop()
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)  # Memory that is free, but not yet handed back, is no leak.
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        objects = sum(len(root.findChildren(QObject)) for root in (self.application, self.application.window))
        return Usage(
            pages * os.sysconf("SC_PAGE_SIZE") >> 20,
            len(list(Path("/proc/self/task").iterdir())),
            len(QApplication.allWidgets()),
            objects,
            len(gc.get_objects()),
        )


def left_behind(application):
    """What should have been freed by the time the window rests. A new window would hide it from `leaks`."""
    window = application.window
    found = [each for each in window.findChildren(QDialog) if not isinstance(each, CheckDialog)]
    for kind in ExportJob, HandoutJob:
        found += application.context.controller.findChildren(kind)
    for kind in WatchMode, WatchStage:
        found += [each for each in window.findChildren(kind) if each not in (window.mode, window.front)]
    return [type(each).__name__ for each in found]


def leaks(usages):
    """What stayed, throughout the last third of a run, well above all of the first third."""
    third, found = len(usages) // 3, []
    for name in Usage.__annotations__ if third >= 2 else ():
        values = [getattr(usage, name) for usage in usages]
        if min(values[-third:]) > MOST_GROWTH * max(values[:third]):
            found.append(name)
    return found
