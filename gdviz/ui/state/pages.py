"""Turning, writing and ordering the pages of a lesson, which files and messages call scenes."""

from dataclasses import replace

from gdviz.core.i18n import Text, _
from gdviz.experiment.files.courses import is_lesson
from gdviz.ui.state.controller import Controller
from gdviz.ui.state.history import Place


class Pages:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller

    @property
    def _now(self) -> Place:
        return self.controller.history.now

    @property
    def in_lesson(self) -> bool:
        return is_lesson(self._now.document)

    def turn(self, by: int) -> bool:
        """False if there is no such page."""
        index = self._now.index + by
        exists = 0 <= index < len(self._now.document.scenes)
        if exists:
            self.controller.playback.seek(0)
            self.controller.turn_to(index)
        return exists

    def restore(self) -> None:
        self.controller.edit(self._now.written[self._now.index])
        self.controller.playback.seek(0)

    def write(self, words: dict[str, Text], lesson: Text, adding: bool, restoring: bool) -> None:
        """Give this set-up its words, or add it as the next page. `restoring` puts back the one that it came from."""
        place, shown = self._now, self.controller.scene()
        page, index = place.experiment.but(**words), place.index
        if shown:  # Only a page without a title has its camera chosen for it.
            page = page.with_view(camera=shown.view.camera)
        if adding and self.in_lesson:
            if restoring:
                place = place.rewritten(self.controller.history.as_written(index))
            place = place.rearranged(sorted([index, *range(len(place.written))]), index + 1)
        place = place.rewritten(page)
        about = place.document.about.but(title=lesson, order=0)
        self._go(replace(place, document=place.document.but(about=about)))

    def remove(self) -> None:
        order = [at for at in range(len(self._now.written)) if at != self._now.index]
        if order:
            self._go(self._now.rearranged(order, min(self._now.index, len(order) - 1)))
            self.controller.workers.told.emit(_("The scene was removed. Undo brings it back."))

    def set_course(self, course: Text) -> None:
        """It is undone together with the words that were just written."""
        document = self._now.document
        place = replace(self._now, document=document.but(about=document.about.but(course=course)))
        self.controller.show(self.controller.history.looking(place))

    def move(self, by: int) -> None:
        order, index = list(range(len(self._now.written))), self._now.index
        if 0 <= index + by < len(order):
            order.insert(index + by, order.pop(index))
            self._go(self._now.rearranged(order, index + by))

    def _go(self, place: Place) -> None:
        self.controller.go(self.controller.history.edited(place))
