"""The lesson browser: the user's own lessons, and the built-in ones course by course."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from PySide6.QtWidgets import QWidget

from gdviz.core.i18n import _
from gdviz.experiment.files.courses import Lesson, built_in_lessons, own_lessons
from gdviz.ui.dialogs.gallery import Entry, Gallery, Shelf
from gdviz.ui.presenting.library import Library
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import button


class LessonBrowser(Gallery):
    def __init__(self, parent: QWidget, context: Context, library: Library) -> None:
        self._library, self._own_files = library, library.own_files
        self._open_file, self._open_title = context.session.path, context.session.document.about.title
        self._files: dict[Entry | None, Path] = {}
        forget = button(_("Remove from the list"), self._forget, _("The file itself is left alone."))
        super().__init__(parent, context, _("Lessons"), self._shelves, [forget])
        self.forget = forget
        self.forget.hide()

    def describe(self) -> None:
        super().describe()
        self.forget.setVisible(self.current in self._files)

    def _forget(self) -> None:
        self._library.forget(self._files.pop(self.current))
        self.list.currentItem().setHidden(True)
        self.list.setCurrentRow(-1)

    def _shelves(self) -> Iterator[Shelf]:
        """On a worker. The built-in lessons come first, so that a slow disk cannot hold them up."""
        numbered = enumerate(built_in_lessons(), 1)
        for course, members in groupby(numbered, lambda each: each[1].course):
            yield Shelf(course, [self._entry(lesson, f"{number}. {lesson.title}") for number, lesson in members])
        own, unread = own_lessons(self._own_files)
        for course, lessons in groupby(own, lambda lesson: lesson.course):
            heading = " · ".join(filter(None, [_("Your lessons"), course]))
            yield Shelf(heading, [self._entry(lesson, lesson.title) for lesson in lessons], on_top=True)
        if unread:
            entries = {Entry(path.name, str(error), None, None): path for path, error in unread.items()}
            self._files.update(entries.items())
            yield Shelf(_("Your lessons that cannot be read now"), list(entries))

    def _entry(self, lesson: Lesson, title: str) -> Entry:
        about = lesson.document.about
        words = "\n".join(filter(None, [lesson.summary, str(lesson.path or "")]))
        if self._open_file:
            is_current = lesson.path == self._open_file.resolve()
        else:
            is_current = lesson.path is None and about.title == self._open_title
        entry = Entry(title, words, lesson.document.scenes[0], partial(self._library.open, lesson), is_current)
        if lesson.path:
            self._files[entry] = lesson.path
        return entry
