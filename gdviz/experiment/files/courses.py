"""Lessons in courses: the built-in ones, and the user's own files."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.i18n import localized
from gdviz.core.markup import plain
from gdviz.core.work import tick
from gdviz.experiment.experiment import Document
from gdviz.experiment.files import storage
from gdviz.formula.parsing.names import natural_order


@dataclass(frozen=True, eq=False)
class Lesson:
    """`source` is a built-in lesson's name, or the path of the user's own."""

    source: str | Path
    document: Document

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def title(self) -> str:
        return plain(localized(self.document.about.title)) or Path(self.source).stem

    @property
    def summary(self) -> str:
        return plain(localized(self.document.about.summary))

    @property
    def course(self) -> str:
        return localized(self.document.about.course)


def is_lesson(document: Document) -> bool:
    return len(document.scenes) > 1 or bool(document.about.title)


def built_in_lessons() -> list[Lesson]:
    """Course by course, in teaching order."""
    return _by_course(Lesson(name, document) for name, document in storage.lessons().items())


def own_lessons(paths: Iterable[Path]) -> tuple[list[Lesson], dict[Path, InputError]]:
    """Those that can be read, course by course, and why each of the others cannot.

    In a course they go by their `order`, and then by their files' names, with week2 before week10.
    """
    found, unread = [], {}
    for path in sorted(paths, key=lambda path: natural_order(path.stem)):
        tick()
        try:
            found.append(Lesson(path, storage.load(path)))
        except InputError as error:
            unread[path] = error
    return _by_course(sorted(found, key=lambda lesson: lesson.document.about.order)), unread


def neighbour(lessons: list[Lesson], here: int | None, by: int) -> Lesson | None:
    """The lesson `by` places from the one at index `here`. The user's own lead on only within their course."""
    if here is None or not 0 <= here + by < len(lessons):
        return None
    other = lessons[here + by]
    if other.path and other.course != lessons[here].course:
        return None
    return other


def _by_course(lessons: Iterable[Lesson]) -> list[Lesson]:
    courses: dict[str, list[Lesson]] = {}
    for lesson in lessons:
        courses.setdefault(lesson.course, []).append(lesson)
    return list(chain.from_iterable(courses.values()))
