"""The lessons that the window knows of, and going from one to the next."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject

from gdviz.core.i18n import _
from gdviz.experiment.experiment import About
from gdviz.experiment.files.courses import Lesson, built_in_lessons, is_lesson, neighbour, own_lessons
from gdviz.ui.desktop.keys import key_name
from gdviz.ui.state.context import Context

MOST_OWN_LESSONS = 100


class Library(QObject):
    """It remembers each lesson file that is opened or saved.

    Args:
        once_safe: calls its argument once any unsaved work has been saved or let go.
    """

    def __init__(self, parent: QObject, context: Context, once_safe: Callable[[Callable[[], object]], None]) -> None:
        super().__init__(parent)
        self._context, self._session, self._once_safe = context, context.session, once_safe
        self._noted: Path | None = None
        context.session.changed.connect(self._note)

    @property
    def own_files(self) -> list[Path]:
        """The latest first."""
        return [Path(line) for line in str(self._context.settings.value("lessons", "")).splitlines()]

    @property
    def in_built_in_lesson(self) -> bool:
        return self._session.path is None and bool(self._session.document.about.order)

    @property
    def leads_on(self) -> bool:
        """Whether the open document is a lesson that others may come before or after."""
        return self.in_built_in_lesson or (self._session.path is not None and is_lesson(self._session.document))

    def forget(self, path: Path) -> None:
        self._store([each for each in self.own_files if each != path])

    def open(self, lesson: Lesson, index: int = 0) -> None:
        """What was merely tried out in a built-in lesson is let go with no question."""
        from gdviz.analysis.sliders import only_tried_out

        session = self._session
        show: Callable[[], None] = partial(session.show, lesson.document, index=index)
        if lesson.path:  # It is read again, since the question may end in a save of that very file.
            show = partial(session.open, lesson.path, index)
        is_idle = self.in_built_in_lesson and not session.saving
        if is_idle and session.saved and only_tried_out(session.document, session.saved):
            show()
        else:
            self._once_safe(show)

    def go_on(self, by: int) -> None:
        """To the first scene of the next lesson if `by` is 1, or to the last of the one before if it is −1."""
        if self.leads_on and not self._context.controller.opening:
            find = partial(_beside, self._session.document.about, self._session.path, self.own_files, by)
            self._context.workers.edit.call(find, partial(self._arrive, by), title=_("Opening"))

    def _arrive(self, by: int, lesson: Lesson | None) -> None:
        if lesson:
            self.open(lesson, 0 if by > 0 else len(lesson.document.scenes) - 1)
        elif by > 0:
            words = _("This is the last lesson of the course. {key} shows them all.")
            self._context.workers.told.emit(words.format(key=key_name("lessons")))
        else:
            words = _("This is the first lesson of the course. {key} shows them all.")
            self._context.workers.told.emit(words.format(key=key_name("lessons")))

    def _note(self) -> None:
        path, saved = self._session.path, self._session.saved
        if not (path and saved and is_lesson(saved)):
            self._noted = None
        elif path != self._noted:
            self._noted = path
            self._store(list(dict.fromkeys([path.resolve(), *self.own_files])))

    def _store(self, paths: list[Path]) -> None:
        self._context.settings.setValue("lessons", "\n".join(map(str, paths[:MOST_OWN_LESSONS])))


def _beside(about: About, path: Path | None, own_files: list[Path], by: int) -> Lesson | None:
    """The neighbour of the lesson in this file, or with no file, of the built-in one that is so described."""
    if path:
        lessons = own_lessons({path.resolve(), *own_files})[0]
        matches = [lesson.path == path.resolve() for lesson in lessons]
    else:
        lessons = built_in_lessons()
        matches = [lesson.document.about.title == about.title for lesson in lessons]
    return neighbour(lessons, matches.index(True) if any(matches) else None, by)
