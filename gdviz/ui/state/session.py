"""The open file: saving it, the recent ones, the last work, and a copy of unsaved work in case of a crash."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QSettings, QTimer, Signal

from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose, user_path
from gdviz.core.i18n import _, localized
from gdviz.core.markup import plain
from gdviz.experiment.experiment import Document, Experiment, View
from gdviz.experiment.files import saving, storage
from gdviz.experiment.files.storage import Origin
from gdviz.ui.state.controller import Controller
from gdviz.ui.state.history import Place

MOST_RECENT = 8

_RESCUE_MS, _LARGE_RESCUE_MS, _LARGE_TABLE_ROWS = 1500, 30_000, 50_000
"""How soon after an edit the crash copy is written. A large table takes long to write, so it waits longer."""


def state_folder(settings: QSettings) -> Path:
    return Path(settings.fileName()).parent


def last_work(settings: QSettings) -> Path | None:
    """The file that was open when gdviz last closed, or its copy of what had no file."""
    path = Path(str(settings.value("last/path", "")))
    if path.is_file():
        return path
    return None


def last_page(settings: QSettings) -> int:
    """The file may have lost pages since, so this can be past its end."""
    text = str(settings.value("last/scene", ""))
    if text.isdecimal():
        return int(text)
    return 0


@dataclass(frozen=True)
class _Save:
    document: Document
    path: Path
    opened: int
    """How many documents had been opened by then."""
    then: Callable[[], object] | None
    origin: Origin | None
    overwrite: bool = False

    def write(self) -> Origin:
        return saving.save(self.document, self.path, self.origin, self.overwrite)


@dataclass(frozen=True)
class Conflict:
    """A save that was held back. `replace` makes it after all, and `then` is what was to follow it."""

    reason: str
    replace: Callable[[], None]
    then: Callable[[], object] | None


class Session(QObject):
    changed = Signal()
    conflicted = Signal(object)
    """A `Conflict`, for the user to decide."""

    def __init__(self, controller: Controller, settings: QSettings) -> None:
        super().__init__(controller)
        self.controller, self._settings = controller, settings
        self.path: Path | None = None
        self.saved: Document | None = controller.history.now.document
        self._origin = storage.origin_of(self.document)
        """The file as it was last read or written."""
        self._saves: deque[_Save] = deque()
        self._after_saves: Callable[[], object] | None = None
        self.awaiting_plugin: Callable[[], None] | None = None
        """Opens the file that last failed for want of someone's own optimizer."""
        self._opened = 0
        self._folder = state_folder(settings)
        self._rescue = self._folder / f"unsaved-{os.urandom(4).hex()}.toml"
        self._lock = _lock_of(self._rescue)
        self.timer = QTimer(self, singleShot=True)
        self.timer.timeout.connect(self.keep_safe)
        controller.edited.connect(self._edited)
        controller.workers.broke.connect(self._broke)

    @property
    def document(self) -> Document:
        return self.controller.history.now.document

    @property
    def modified(self) -> bool:
        filed = self.path is not None
        return self.saved is None or _substance(self.document, filed) != _substance(self.saved, filed)

    @property
    def saving(self) -> bool:
        return bool(self._saves)

    @property
    def strayed(self) -> bool:
        """Whether none of the problems in the open file is left, so that saving would replace it with other work."""
        kept = []
        if self.saved:
            kept = [page.problem.subject for page in self.saved.scenes]
        return not any(page.goal or page.problem.subject in kept for page in self.document.scenes)

    @property
    def name(self) -> str:
        if self.path:
            return self.path.name
        return plain(localized(self.document.about.title)) or _("Untitled")

    @property
    def recent(self) -> list[Path]:
        return [Path(line) for line in str(self._settings.value("recent", "")).splitlines()]

    def _edited(self) -> None:
        if self.modified and not self.timer.isActive():
            large = any(len(page.problem.table or ()) > _LARGE_TABLE_ROWS for page in self.document.scenes)
            self.timer.start(_LARGE_RESCUE_MS if large else _RESCUE_MS)
        self.changed.emit()

    def show(
        self, document: Document, path: Path | None = None, index: int = 0, then: Callable[[], object] | None = None
    ) -> None:
        """Open a document, and call `then`. If it cannot run, the one that was open stays."""
        self._opened += 1
        place = Place(document, min(index, len(document.scenes) - 1))

        def shown() -> None:
            self._origin = storage.origin_of(document)
            self.adopt(document, path)
            if then:
                then()

        self.controller.open(place, then=shown)

    def adopt(self, saved: Document | None, path: Path | None) -> None:
        self.awaiting_plugin = None
        path = path and user_path(path).absolute()
        if path == self._folder / "last.toml":  # That is gdviz's own copy, not a file of the user's.
            path = None
        self.saved, self.path = saved, path
        if path:
            self.add_recent(path)
        self.keep_safe()
        self.changed.emit()

    def add_recent(self, path: Path) -> None:
        paths = dict.fromkeys([path.resolve(), *self.recent])
        self._settings.setValue("recent", "\n".join(map(str, list(paths)[:MOST_RECENT])))

    def open(self, path: Path, index: int = 0) -> None:
        self._load(path, partial(self.show, path=path, index=index))

    def _load(self, path: Path, then: Callable[[Document], None]) -> None:
        def refuse(error: InputError) -> None:
            self.awaiting_plugin = None
            if error.field == "plugin":
                self.awaiting_plugin = partial(self._load, path, then)
            self.controller.workers.failed.emit(error)

        self.controller.workers.edit.call(partial(storage.load, path), then, refuse, _("Opening"))

    def save(self, path: Path, then: Callable[[], object] | None = None, document: Document | None = None) -> None:
        """Saves wait their turn, and none is ever cancelled. `then` is called only if this one succeeds."""
        self._queue(_Save(document or self.document, path, self._opened, then, self._origin))

    def _queue(self, save: _Save) -> None:
        self._saves.append(save)
        if len(self._saves) == 1:
            self._write()

    def after_saving(self, then: Callable[[], object]) -> None:
        """Call it once the saves that are under way have ended, well or not."""
        self._after_saves = then

    def _write(self) -> None:
        self.controller.workers.save.call(self._saves[0].write, self._written, self._written, _("Saving"))

    def _take_save(self, outcome: Origin | InputError) -> _Save:
        """The save that has ended. Those of the same document that wait behind it start from what it wrote."""
        save = self._saves.popleft()
        if isinstance(outcome, Origin):
            self._saves = deque(
                replace(each, origin=outcome) if each.opened == save.opened else each for each in self._saves
            )
            if save.opened == self._opened:
                self._origin = outcome
        return save

    def _written(self, outcome: Origin | InputError) -> None:
        save, workers = self._take_save(outcome), self.controller.workers
        if self._saves:
            self._write()
        if isinstance(outcome, WouldLose):
            self._after_saves = None  # Whatever waited would ask a second question, or close the window on this one.
            self.conflicted.emit(Conflict(str(outcome), partial(self._queue, replace(save, overwrite=True)), save.then))
        elif isinstance(outcome, InputError):
            workers.failed.emit(outcome)
        else:
            if save.opened == self._opened:
                self.adopt(save.document, save.path)
                if not self.modified:
                    self.controller.keep()
            workers.told.emit(_("Saved “{name}”.").format(name=save.path.name))
            if save.then:
                save.then()
        then = self._after_saves
        if then and not self._saves:
            self._after_saves = None
            then()

    def _broke(self) -> None:
        if self._saves and not self.controller.workers.save.busy:
            self._saves.clear()

    def keep_safe(self) -> None:
        """Bring the crash copy up to date."""
        document, rescue, origin = self.document if self.modified else None, self._rescue, self._origin
        if document:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
            self._lock.tryLock(0)

        def write() -> None:
            with suppress(InputError, OSError):  # A Python function cannot be saved, and the folder may be read-only.
                if document is None:
                    rescue.unlink(missing_ok=True)
                else:
                    saving.save_draft(document, rescue, origin)

        self.controller.workers.rescue.call(write, lambda _nothing: None)

    def orphans(self) -> list[Path]:
        """Crash copies whose gdviz is no longer running, newest first."""
        found = []
        for path in self._folder.glob("unsaved-*.toml"):
            if path != self._rescue and (lock := _lock_of(path)).tryLock(0):
                lock.unlock()
                found.append(path)
        return sorted(found, key=lambda path: -path.stat().st_mtime)

    def recover(self, orphan: Path) -> None:
        """The orphan becomes this window's own crash copy, so it stays until its work is saved or let go."""

        def take_over(document: Document) -> None:
            self._let_go()
            self._origin = storage.origin_of(document)
            self._rescue, self._lock = orphan, _lock_of(orphan)
            self.adopt(None, None)

        def recovered(document: Document) -> None:
            self._opened += 1
            self.controller.open(Place(document), then=partial(take_over, document))

        self._load(orphan, recovered)

    def close(self) -> None:
        """After the workers have stopped. By now the user has saved their changes or let them go."""
        self.timer.stop()
        while self._saves:
            try:
                save = self._take_save(self._saves[0].write())
            except InputError:
                self._lock.unlock()  # The crash copy stays, and the next start offers it.
                return
            if save.opened == self._opened:
                self.saved, self.path = save.document, save.path
        last = self.path or self._folder / "last.toml"
        with suppress(InputError, OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self.path:
                saving.save_draft(self.saved if self.modified and self.saved else self.document, last, self._origin)
            self._settings.setValue("last/path", str(last.resolve()))
            self._settings.setValue("last/scene", self.controller.history.now.index)
        self._let_go()

    def _let_go(self) -> None:
        with suppress(OSError):
            self._rescue.unlink(missing_ok=True)
        self._lock.unlock()


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)
    return lock


def _substance(document: Document, filed: bool) -> tuple[object, list[Experiment]]:
    """Looking around is saved with a file, but is no reason to ask for saving. A figure's layout is, in a file."""
    looks = {name: getattr(View(), name) for name in ("camera", "chosen", "speed", "basins", "starts", "sweep")}
    if not filed:
        looks |= {"figure": View().figure}
    return document.about, [
        page.with_view(sweep_range=None, sweep_chooses_rate=False, **looks) for page in document.scenes
    ]
