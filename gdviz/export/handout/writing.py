"""From a lesson to its web page."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial

from gdviz.core.errors import InputError
from gdviz.core.files import replacing
from gdviz.core.i18n import _, sentences
from gdviz.core.work import tick, watched
from gdviz.experiment.experiment import Document
from gdviz.experiment.race import Race, prepare
from gdviz.export.handout import page
from gdviz.export.handout.animation import animation
from gdviz.export.handout.drawing import Order, Painter
from gdviz.export.overwriting import sealed
from gdviz.export.request import Request
from gdviz.export.runs import Finished
from gdviz.export.staging import ExportScene, chosen_views
from gdviz.homework.assignment import unsolved
from gdviz.scene.theme import THEMES
from gdviz.views.catalog import wanted_views
from gdviz.views.display import qt_application
from gdviz.views.plot3d.opengl import has_opengl

MOST_SCENES = 40

BYTES = 9_000_000
"""What the scenes share. The last frame of the last scene may go over, by far less than is left to 10 MB."""

_MOST_SHARING = 12
"""With more scenes the page grows, since a smaller share would hold little but the first steps."""

_BASE_64 = 3 / 4
"""Bytes of a picture in each character of the page."""


def export_handout(document: Document, request: Request, only: int | None = None, student: bool = False) -> list[str]:
    """Write the page, all on this thread. Returns what the user should know about it. See `Handout`."""
    handout = Handout(document, request, only, student)
    with Painter() as painter:
        for order in handout.write():
            painter.fill(order)
    return handout.notes


@dataclass
class Handout:
    """Make it on the GUI thread. `write` may run on any.

    Attributes:
        only: the index of the one scene that is wanted.
        student: whether to leave out the answers, and set-ups that already meet their goal, as a student's copy does.
        notes: what the user should know, once it is written.
    """

    document: Document
    request: Request
    only: int | None = None
    student: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.notes += self.request.notes
        self._indexes = range(len(self.document.scenes)) if self.only is None else [self.only]
        if len(self._indexes) > MOST_SCENES:
            message = _("A web page holds at most {limit} scenes, and this lesson has {count}. Split it, or pick one.")
            raise InputError(message.format(limit=MOST_SCENES, count=len(self._indexes)), "scene")
        qt_application(needs_display=False)
        self._has_opengl = has_opengl()

    def write(self) -> Iterator[Order]:
        """It yields an order for each picture, which a `Painter` must fill on the GUI thread."""
        theme, count = self.request.theme or "light", len(self._indexes)
        room = BYTES * max(count / _MOST_SHARING, 1)
        sections: list[str] = []
        race = None
        with replacing(self.request.path) as scratch:
            for place, index in enumerate(self._indexes):
                try:
                    with _standing_at(place / count):
                        race = self._race(index, race)
                        views, note = self._views(race)
                        staged = ExportScene.of(Finished.of(race), theme, views).completed(views)
                    section = yield from self._section(index, staged, views, note, room / (count - place))
                except InputError as error:
                    if len(self.document.scenes) == 1:
                        raise
                    raise InputError(_("Scene {number}: {why}").format(number=index + 1, why=error)) from None
                sections.append(section)
                room -= len(section.encode())
            whole = page.whole(self.document, self._indexes, sections, THEMES[theme])
            scratch.write_text(sealed(whole, "html"), "utf-8", newline="\n")
            tick(1.0)

    def _race(self, index: int, before: Race | None) -> Race:
        scene = self.document.scenes[index]
        if self.student:
            scene = scene.but(answer="")
        if not (self.student and scene.goal):
            return prepare(scene, before)
        race, note = unsolved(scene, index + 1)
        self.notes += filter(None, [note])
        return race

    def _section(
        self, index: int, staged: ExportScene, views: list[str], note: str, room: float
    ) -> Generator[Order, None, str]:
        words = page.words(self.document, index, staged.scene.race)
        progress = partial(_progress, self._indexes.index(index), len(self._indexes))
        frames = yield from animation(staged, views, (room - len("".join(words).encode())) * _BASE_64, progress)
        return page.section(index, words, staged.scene, frames, note)

    def _views(self, race: Race) -> tuple[list[str], str]:
        """Those that the window shows, and a note for the reader if one is left out."""
        view = race.experiment.view
        if self.request.views:
            return chosen_views(race, self.request)[0], ""
        names = [*wanted_views(race, view), *["sweep"] * bool(view.sweep)]
        if self._has_opengl or "surface" not in names:
            return names, ""
        note = _("The surface is left out.")
        need = _("The 3-D surface needs a display with OpenGL 2.1. On a server, put xvfb-run before the command.")
        if sentences(note, need) not in self.notes:
            self.notes.append(sentences(note, need))
        return [name for name in names if name != "surface"] or ["map"], note


def _standing_at(share: float) -> AbstractContextManager[None]:
    """Runs and maps report their own progress, which would send the bar to and fro."""
    outside = copy_context()
    return watched(lambda _done: outside.run(tick, share))


def _progress(place: int, count: int, share: float) -> None:
    tick((place + share) / count)
