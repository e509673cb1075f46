"""Work off the GUI thread.

A busy Python thread slows every call that the GUI thread makes, because they share the GIL. So workers run while the
event loop is idle, and otherwise wait at their next `tick`.
"""

import ctypes
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractEventDispatcher, QObject, Qt, QThread, Signal

from gdviz.core.errors import InputError
from gdviz.core.work import Cancelled, watched
from gdviz.ui.state.garbage import CollectionGuard

MOST_BACKLOG = 3
"""Items that may wait for the GUI thread. A worker that gets further ahead waits, so memory is bounded."""

_LONGEST_WAIT, _TURN = 0.025, 0.004
"""Seconds. If the event loop stays busy this long, a worker takes a turn anyway, so that it is never starved."""

_PROGRESS_SECONDS = 0.1
"""Between two reports of progress."""


@dataclass(eq=False)
class _Job:
    items: Callable[[], Iterable[Any]]
    on_item: Callable[[Any], None]
    on_error: Callable[[InputError], None]
    title: str
    cancelled: bool = False


class Worker(QThread):
    """Does one job at a time. A new job cancels the last, and nothing more of a cancelled job is ever delivered."""

    changed = Signal()
    """It began or ended a job, or made progress."""
    _posted = Signal()
    """It carries nothing: Qt would need the GIL to copy or free a Python object, perhaps while it holds a lock."""

    def __init__(self, workers: "Workers", name: str) -> None:
        super().__init__(workers)
        self._workers, self.name = workers, name
        self._job: _Job | None = None
        self._waiting: _Job | None = None
        self._wake = threading.Condition()
        self._closing = False
        self.working = False
        """Unlike `busy`, true until a cancelled job has really stopped."""
        self.backlog: deque[tuple[_Job, str, Any]] = deque()
        self.done: float | None = None
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def title(self) -> str:
        if self._job:
            return self._job.title
        return ""

    def submit(
        self,
        items: Callable[[], Iterable[Any]],
        on_item: Callable[[Any], None],
        on_error: Callable[[InputError], None] | None = None,
        title: str = "",
    ) -> None:
        """Call `items` on this thread, and give each thing that it yields to `on_item` on the GUI thread.

        A job with a `title` shows its progress in the window, where it can be cancelled.
        """
        if self._closing:
            return
        self._replace(_Job(items, on_item, on_error or self._workers.failed.emit, title))
        if not self.isRunning():
            self.start()

    def call(
        self,
        function: Callable[[], Any],
        on_result: Callable[[Any], None],
        on_error: Callable[[InputError], None] | None = None,
        title: str = "",
    ) -> None:
        self.submit(lambda: [function()], on_result, on_error, title)

    def cancel(self) -> None:
        if self._job:
            self._replace(None)

    def close(self) -> None:
        self._closing = True
        self._replace(None)

    def _replace(self, job: _Job | None) -> None:
        with self._wake:
            if self._job:
                self._job.cancelled = True
            self._job = self._waiting = job
            self.done = None
            self._wake.notify_all()
        self.changed.emit()

    def run(self) -> None:
        while True:
            with self._wake:
                self._wake.wait_for(lambda: self._waiting or self._closing)
                job, self._waiting, self.working = self._waiting, None, True
            if self._closing or job is None:
                return
            self._work(job)
            del job
            self.working = False

    def _work(self, job: _Job) -> None:
        free_until, reported = 0.0, time.perf_counter()

        def take_turn(done: float | None) -> None:
            nonlocal free_until, reported
            now = time.perf_counter()
            if now > free_until and not self._workers.idle.wait(_LONGEST_WAIT):
                free_until = time.perf_counter() + _TURN
            if job.cancelled:
                raise Cancelled
            if job.title and done is not None and now - reported > _PROGRESS_SECONDS:
                reported = now
                self._post(job, "progress", done)

        try:
            with watched(take_turn):
                for item in job.items():
                    self._post(job, "item", item)
                    take_turn(None)
            self._post(job, "end", None)
        except Cancelled:
            pass
        except Exception as error:
            self._post(job, "end", error)

    def _post(self, job: _Job, kind: str, item: Any) -> None:
        with self._wake:
            self._wake.wait_for(lambda: len(self.backlog) < MOST_BACKLOG or job.cancelled)
            if job.cancelled:
                return
            self.backlog.append((job, kind, item))
        self._posted.emit()

    def _deliver(self) -> None:
        with self._wake:
            job, kind, item = self.backlog.popleft()
            self._wake.notify_all()
        if job.cancelled:
            return
        if kind == "item":
            job.on_item(item)
            return
        if kind == "progress":
            self._job, self.done = job, item
        else:
            self._job, self.done = None, None
        self.changed.emit()
        if isinstance(item, InputError):
            job.on_error(item)
        elif isinstance(item, Exception):
            self._workers.broke.emit()
            sys.excepthook(type(item), item, item.__traceback__)


def _share_one_heap() -> None:
    """glibc gives each thread a heap of its own, and each would keep the most that it ever held."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-8, 1)  # M_ARENA_MAX


class Workers(QObject):
    """All of a window's workers: one for each kind of task, and one for each derived value. A thread starts on use."""

    changed = Signal()
    failed = Signal(object)
    """An `InputError` that nothing else was asked to show."""
    told = Signal(str)
    """A line of news for the user, such as that a file has been written."""
    broke = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        _share_one_heap()
        self.idle = threading.Event()
        self.idle.set()
        self._for_values: list[Worker] = []
        self.edit = Worker(self, "edit")
        """Opens files, and works out slow edits. A new one replaces the last."""
        self.table, self.gallery = Worker(self, "table"), Worker(self, "gallery")
        self.tune, self.check, self.plugin = Worker(self, "tune"), Worker(self, "check"), Worker(self, "plugin")
        self.score, self.multipliers = Worker(self, "score"), Worker(self, "multipliers")
        self.copy, self.export = Worker(self, "copy"), Worker(self, "export")
        self.save, self.rescue = Worker(self, "save"), Worker(self, "rescue")
        self._for_window = [self.edit, self.table, self.gallery, self.tune, self.check, self.plugin]
        """Those whose result goes to a widget, or was asked for in the window's language."""
        self.goal, self.marking = Worker(self, "goal"), Worker(self, "marking")
        self._for_window += [self.score, self.multipliers, self.goal, self.marking]
        self._cancellable = [*self._for_window, self.copy, self.export]
        for worker in self.all:
            worker.changed.connect(self.changed)
        self._guard = CollectionGuard(self._running)
        dispatcher = QAbstractEventDispatcher.instance()
        assert dispatcher is not None
        self._watching = [dispatcher.awake.connect(self._awake), dispatcher.aboutToBlock.connect(self._resting)]

    def _running(self) -> bool:
        return any(worker.working or worker.busy for worker in self.all)

    def _awake(self) -> None:
        self.idle.clear()

    def _resting(self) -> None:
        self.idle.set()

    def add(self, name: str) -> Worker:
        """A new worker for a derived value, whose owner cancels it."""
        worker = Worker(self, name)
        worker.changed.connect(self.changed)
        self._for_values.append(worker)
        return worker

    @property
    def all(self) -> list[Worker]:
        return [*self._for_values, *self._cancellable, self.save, self.rescue]

    def cancel_for_user(self) -> None:
        """The tasks that show their progress. A save is never cancelled."""
        for worker in self._cancellable:
            if worker.title:
                worker.cancel()

    def cancel_for_window(self) -> None:
        """The tasks of a window that may be gone."""
        for worker in self._for_window:
            worker.cancel()

    @property
    def busy(self) -> bool:
        return any(worker.busy for worker in self.all)

    def close(self) -> None:
        self.blockSignals(True)
        while self._watching:
            QObject.disconnect(self._watching.pop())
        for worker in self.all:
            worker.close()
        self.idle.set()
        for worker in self.all:
            worker.wait()
        self._guard.close()
