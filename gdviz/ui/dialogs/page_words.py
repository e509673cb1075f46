"""A scene's title, notes, question and answer."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QScrollArea, QWidget

from gdviz.core.i18n import _, localized, rewritten
from gdviz.core.markup import is_marked
from gdviz.ui.dialogs.base import fill
from gdviz.ui.fields import Form
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import button, check, label
from gdviz.views.typeset.labels import WordsLabel


class PageDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context, adding: bool) -> None:
        super().__init__(parent)
        self.context, self._adding, form = context, adding, Form()
        place = context.controller.history.now
        self._lesson = place.document.about.title
        self.lesson = form.add(
            _("Lesson"), QLineEdit(localized(self._lesson) or _("My lesson")), _("The whole lesson's title.")
        )
        self._course = place.document.about.course
        self.course = form.add(
            _("Course"), QLineEdit(localized(self._course)), _("Lessons of one course are listed and given together.")
        )
        self._before = {name: "" if adding else text for name, text in place.experiment.words.items()}
        self.title = form.add(_("Scene"), QLineEdit(localized(self._before["title"])), _("This scene's title."))
        self.boxes: dict[str, QPlainTextEdit] = {}
        for name, title, help, lines in (
            ("notes", _("Notes"), _("What to know before playing."), 4),
            ("question", _("Question"), _("What to predict before playing."), 2),
            ("answer", _("Answer"), _("Shown once the runs have been played, or on request."), 3),
        ):
            box = self.boxes[name] = form.add(
                title, QPlainTextEdit(localized(self._before[name]), tabChangesFocus=True), help
            )
            box.setFixedHeight(lines * box.fontMetrics().lineSpacing() + 14)
        self.preview = WordsLabel()
        self.preview.setAccessibleName(_("Preview"))
        self.preview.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.preview.setContentsMargins(5, 4, 5, 4)
        self._previewed = QScrollArea(widgetResizable=True)
        self._previewed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._previewed.setWidget(self.preview)
        self._previewed.setFixedHeight(5 * self.fontMetrics().lineSpacing() + 14)
        form.add(_("Preview"), self._previewed, _("The words as they will be shown."))
        self._form = form
        self._pause = QTimer(self, singleShot=True, interval=120)
        self._pause.timeout.connect(self._show_preview)
        for box in self.boxes.values():
            box.textChanged.connect(self._pause.start)
        self._show_preview()
        markup = _(r"You can write **bold**, *italic*, and LaTeX between dollar signs, as in $\eta < 2/L$.")
        help = _("Untick this to leave your changes in both scenes.")
        words = _("Undo my changes to scene {number}, and keep them only in the new one").format(number=place.index + 1)
        self.restore = check(words, lambda _on: None, help)
        self.restore.setChecked(True)
        hint = _("These words are for English. Switch the language to write them in another as well.")
        hints = label(markup, "muted"), label(hint, "muted")
        self.ok = button(_("Add the scene") if adding else _("Apply"), self._apply, primary=True)
        fill(self, _("Scene"), form, self.restore, *hints, buttons=[self.ok], closing=_("Cancel"))
        self.restore.setVisible(adding and context.pages.in_lesson and place.strayed)
        self.setMinimumWidth(540)
        self.ok.setDefault(True)
        self.title.setFocus()

    def _show_preview(self) -> None:
        """Of each box that has markup. It appears with the first, and then stays, so that the dialog holds still."""
        marked = [box.toPlainText().strip() for box in self.boxes.values() if is_marked(box.toPlainText())]
        self.preview.setText("\n".join(marked))
        self._form.show_row(self._previewed, bool(marked) or self._previewed.isVisible())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape also ends the input of a Chinese word, so it does not throw away what has been typed."""
        typed = self.lesson.isModified() or self.course.isModified() or self.title.isModified()
        typed |= any(box.document().isModified() for box in self.boxes.values())
        if not (typed and event.key() == Qt.Key.Key_Escape):
            super().keyPressEvent(event)

    def _apply(self) -> None:
        typed = {"title": self.title.text()} | {name: box.toPlainText() for name, box in self.boxes.items()}
        words = {name: rewritten(self._before[name], text) for name, text in typed.items()}
        lesson = rewritten(self._lesson, self.lesson.text() or _("My lesson"))
        self.context.pages.write(words, lesson, self._adding, self.restore.isChecked())
        self.context.pages.set_course(rewritten(self._course, self.course.text()))
        self.accept()
