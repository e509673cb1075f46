"""The open file: saving it, the recent ones, the last work, and a copy of unsaved work in case of a crash."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QSettings, QTimer, Signal

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, localized
from gdviz.study import storage
from gdviz.study.experiment import Camera, Document, Experiment
from gdviz.study.race import prepare
from gdviz.ui.controller import Controller
from gdviz.ui.history import Place

MOST_RECENT = 8


def state_folder(settings: QSettings) -> Path:
    return Path(settings.fileName()).parent


def last_work(settings: QSettings) -> Path | None:
    """The file that was open when gdviz last closed, or its copy of what had no file."""
    path = Path(str(settings.value("last/path", "")))
    return path if path.is_file() else None


class Session(QObject):
    changed = Signal()
    saved_to = Signal(object)

    def __init__(self, controller: Controller, settings: QSettings) -> None:
        super().__init__(controller)
        self.controller, self._settings = controller, settings
        self.path: Path | None = None
        self.saved: Document | None = controller.history.now.document
        self._folder = state_folder(settings)
        self._rescue = self._folder / f"unsaved-{os.urandom(4).hex()}.toml"
        self._lock = _lock_of(self._rescue)
        self.timer = QTimer(self, singleShot=True)
        self.timer.timeout.connect(self.keep_safe)
        controller.edited.connect(self._edited)

    @property
    def document(self) -> Document:
        return self.controller.history.now.document

    @property
    def modified(self) -> bool:
        return self.saved is None or _substance(self.document) != _substance(self.saved)

    @property
    def name(self) -> str:
        return self.path.name if self.path else localized(self.document.about.title) or _("Untitled")

    @property
    def recent(self) -> list[Path]:
        return [Path(line) for line in str(self._settings.value("recent", "")).splitlines()]

    def _edited(self) -> None:
        if self.modified and not self.timer.isActive():
            large = any(len(scene.problem.data or ()) > 50_000 for scene in self.document.scenes)
            self.timer.start(30_000 if large else 1500)
        self.changed.emit()

    def show(self, document: Document, path: Path | None = None, index: int = 0, unsaved: bool = False) -> None:
        """Open a document. If it cannot run, the one that was open stays."""
        self.controller.open(Place(document, index), then=partial(self.adopt, None if unsaved else document, path))

    def adopt(self, saved: Document | None, path: Path | None) -> None:
        self.saved, self.path = saved, None if path == self._folder / "last.toml" else path
        if path := self.path:
            paths = dict.fromkeys([path.resolve(), *self.recent])
            self._settings.setValue("recent", "\n".join(map(str, list(paths)[:MOST_RECENT])))
        self.keep_safe()
        self.changed.emit()

    def open(self, path: Path) -> None:
        job = partial(storage.load, path)
        self.controller.crew["edit"].call(job, lambda document: self.show(document, path), title=_("Opening"))

    def save(self, path: Path, then: Callable[[], object] | None = None) -> None:
        """Rates and starts that were chosen automatically are written in, so that the file never drifts."""
        document = self.document

        def write() -> None:
            storage.save(document.but(scenes=tuple(prepare(scene).pinned for scene in document.scenes)), path)

        def written(_nothing: None) -> None:
            self.adopt(document, path)
            self.saved_to.emit(path)
            if then:
                then()

        self.controller.crew["save"].call(write, written, title=_("Saving"))

    def keep_safe(self) -> None:
        """Bring the crash copy up to date."""
        document = self.document if self.modified else None

        def write() -> None:
            with suppress(InputError, OSError):  # A Python function cannot be saved, and the folder may be read-only.
                if document is None:
                    self._rescue.unlink(missing_ok=True)
                else:
                    self._folder.mkdir(parents=True, exist_ok=True)
                    self._lock.tryLock(0)
                    storage.save(document, self._rescue)

        self.controller.crew["rescue"].call(write, lambda _nothing: None)

    def orphans(self) -> list[Path]:
        """Crash copies whose gdviz is no longer running, newest first."""
        found = []
        for path in self._folder.glob("unsaved-*.toml"):
            if path != self._rescue and (lock := _lock_of(path)).tryLock(0):
                lock.unlock()
                found.append(path)
        return sorted(found, key=lambda path: -path.stat().st_mtime)

    def recover(self, orphan: Path) -> None:
        def recovered(document: Document) -> None:
            def take_over() -> None:
                self._lock.tryLock(0)
                orphan.replace(self._rescue)
                self.adopt(None, None)

            self.controller.open(Place(document), then=take_over)

        self.controller.crew["edit"].call(partial(storage.load, orphan), recovered, title=_("Opening"))

    def close(self) -> None:
        """After the workers have stopped. By now the user has saved their changes or let them go."""
        self.timer.stop()
        last = self.path or self._folder / "last.toml"
        with suppress(InputError, OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self.path:
                storage.save(self.saved if self.modified and self.saved else self.document, last)
            self._settings.setValue("last/path", str(last.resolve()))
            self._settings.setValue("last/scene", self.controller.history.now.index)
        with suppress(OSError):
            self._rescue.unlink(missing_ok=True)
        self._lock.unlock()


def _lock_of(path: Path) -> QLockFile:
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)
    return lock


def _substance(document: Document) -> tuple[object, list[Experiment]]:
    """Looking around is saved with a file, but is no reason to ask for saving."""
    return document.about, [
        scene.with_view(camera=Camera(), chosen=0, speed=None, basins=False, sweep=()) for scene in document.scenes
    ]
