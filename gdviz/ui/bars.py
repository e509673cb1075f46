"""The strips above the views: a lesson's words, a caption or hint, and an error."""

import time

from PySide6.QtCore import QEvent, QObject, QSize, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, localized
from gdviz.scene.scene import Scene
from gdviz.ui.desktop.keys import key_name
from gdviz.ui.presenting.library import Library
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, button, column, label, row, say, tool
from gdviz.views.typeset.labels import WordsLabel

_READING_SECONDS = 3
"""An error stays at least this long, even if the user has moved on."""


class Notice(QFrame):
    """One message, until it is closed."""

    def __init__(self, role: str) -> None:
        super().__init__()
        self.setProperty("role", role)
        self._said = 0.0
        self.words, self.dismiss = label(), tool("close", _("Close"), self.hide)
        layout = row(self.words, self.dismiss)
        layout.setStretch(0, 1)
        boxed(layout, (12, 4, 4, 4), self)
        self.hide()
        self._brief = QTimer(self, singleShot=True, interval=6000)
        self._brief.timeout.connect(self.hide)

    def say(self, words: str | InputError) -> None:
        self._brief.stop()
        self._said = time.perf_counter()
        self.words.setText(str(words))
        self.setVisible(bool(str(words)))

    def mention(self, words: str) -> None:
        """Say it for a few seconds."""
        self.say(words)
        self._brief.start()

    def expire(self) -> None:
        """The user has moved on. A message that has had no time to be read stays."""
        if time.perf_counter() - self._said > _READING_SECONDS:
            self.hide()


class Hint(QObject):
    """The first launch's advice. It goes once it has been followed, or the user has gone on to another problem."""

    def __init__(self, context: Context, caption: Notice) -> None:
        super().__init__(caption)
        self._controller, self._caption, self._first = context.controller, caption, context.controller.history.now
        self._played = self._moved = False
        self._words = _(
            "Press Space to start the race. Then drag the ring on the map, and every path follows your hand."
        )
        caption.say(self._words)
        context.controller.drawn.connect(self._follow)

    def _follow(self, scene: Scene) -> None:
        controller, first, now = self._controller, self._first, self._controller.history.now
        self._played |= scene.at > 0
        self._moved |= now.experiment.start != first.experiment.start
        left = (
            now.document.about != first.document.about
            or now.experiment.problem.subject != first.experiment.problem.subject
        )
        if left or (self._played and self._moved and not controller.dragging):
            if self._caption.words.text() == self._words:
                self._caption.say("")
            self.deleteLater()


class _Words(QScrollArea):
    """As tall as its words, up to a quarter of the window. Of two labels that take turns, the taller counts."""

    turns: tuple[QLabel, ...] = ()

    def sizeHint(self) -> QSize:
        content = self.widget()
        assert content is not None
        width = max(self.width(), 200)
        heights = {each: each.heightForWidth(width) for each in self.turns if each.text()}
        shown = sum(height for each, height in heights.items() if not each.isHidden())
        spare = max(heights.values(), default=0) - shown
        return QSize(200, min(content.heightForWidth(width) + spare, self.window().height() // 4))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:  # A formula has been typeset, or the type has changed.
            self.updateGeometry()
        return super().viewportEvent(event)


class LessonBar(QFrame):
    """A page's notes and its question. The answer waits until it is asked for, or the runs have been played out."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.controller = context, context.controller
        self.setProperty("role", "lesson")
        self.title, self.question = WordsLabel(role="strong"), WordsLabel(role="strong")
        self.notes, self.answer = WordsLabel(), WordsLabel()
        self.count = QLabel()
        self.reveal = button(_("Show the answer"), self._reveal)
        help = _("The set-up has changed since these words were written. Put it back.")
        self.restore = button(_("Restore the scene"), context.pages.restore, help)
        self.previous = tool("left", _("Previous scene"), lambda: self.turn(-1))
        self.next = tool("right", _("Next scene"), lambda: self.turn(1))
        self._scroll = _Words(widgetResizable=True)
        self._scroll.turns = self.notes, self.answer
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        words = boxed(column(self.notes, self.question, self.answer, None, spacing=3))
        self._scroll.setWidget(words)
        words.setAutoFillBackground(False)
        self._scroll.viewport().setAutoFillBackground(False)
        top = row(self.title, self.restore, self.reveal, self.previous, self.count, self.next)
        top.setStretch(0, 1)
        boxed(column(top, self._scroll, spacing=1), (12, 4, 6, 7), self)
        self._revealed: object = None
        self._ended = False
        self._lesson: object = None
        self._library: Library | None = None
        self.controller.edited.connect(self.refresh)
        self.controller.question.changed.connect(self.refresh)
        self.controller.drawn.connect(self._follow)

    def lead_on_with(self, library: Library) -> None:
        """Turning past either end then goes to another lesson."""
        self._library = library
        self.context.session.changed.connect(self._show_turns)

    def refresh(self) -> None:
        place = self.controller.history.now
        page, count, lesson = place.experiment, len(place.document.scenes), localized(place.document.about.title)
        self.setVisible(count > 1 or any((page.title, page.notes, page.question)))
        self.title.setText(" · ".join(dict.fromkeys(filter(None, (lesson, localized(page.title))))))
        if place.document.about.title != self._lesson:
            self._lesson, self._revealed = place.document.about.title, None
        revealed = bool(page.answer) and self._revealed == page.answer
        say(self.question, localized(page.question))
        for words, text, on in (self.notes, page.notes, not revealed), (self.answer, page.answer, revealed):
            words.setText(localized(text))
            words.setVisible(on and bool(words.text()))
        self.restore.setVisible(place.strayed)
        self.reveal.setVisible(bool(page.answer) or self.controller.question.is_open)
        if not page.answer:
            self.reveal.setText(_("Show the first step"))
        else:
            self.reveal.setText(_("Back to the notes") if revealed else _("Show the answer"))
        self._show_turns()
        self._scroll.updateGeometry()

    def _show_turns(self) -> None:
        place, leads_on = self.controller.history.now, bool(self._library and self._library.leads_on)
        count = len(place.document.scenes)
        self.count.setText(f"{place.index + 1} / {count}")
        for widget in (self.previous, self.count, self.next):
            widget.setVisible(count > 1 or leads_on)
        for widget, within, action, scene, lesson in (
            (
                self.previous,
                place.index > 0,
                "previous-scene",
                _("Previous scene ({key})"),
                _("Previous lesson ({key})"),
            ),
            (self.next, place.index < count - 1, "next-scene", _("Next scene ({key})"), _("Next lesson ({key})")),
        ):
            widget.setEnabled(within or leads_on)
            widget.setToolTip((lesson if leads_on and not within else scene).format(key=key_name(action)))

    def _reveal(self) -> None:
        answer = self.controller.experiment.answer
        self.controller.question.disclose()
        if self._revealed == answer:
            self._revealed = None
        else:
            self._revealed = answer
        self.refresh()

    def _follow(self, scene: Scene) -> None:
        if self.controller.opening:  # The playhead is still that of the page before.
            return
        ended = self.context.playback.at_end and self.controller.settled and not scene.withheld
        place = self.controller.history.now
        is_due = not place.strayed and not place.experiment.goal  # A goal's answer waits until it is asked for.
        if ended and not self._ended and is_due and self._revealed != place.experiment.answer:
            self._reveal()
        self._ended = ended

    def turn(self, by: int) -> None:
        revealed, self._revealed = self._revealed, None
        if not self.context.pages.turn(by):
            self._revealed = revealed
            if self._library:
                self._library.go_on(by)
