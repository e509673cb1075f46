"""A scene's title, notes, question and answer."""

from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QWidget

from gdviz.core.i18n import Text, _, language, localized
from gdviz.ui.context import Context
from gdviz.ui.dialogs.base import fill
from gdviz.ui.fields import Form
from gdviz.ui.widgets import button


class SceneDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context, adding: bool) -> None:
        super().__init__(parent)
        self.context, self._adding, form = context, adding, Form()
        place = context.controller.history.now
        self._lesson = place.document.about.title
        self.lesson = form.add(
            _("Lesson"), QLineEdit(localized(self._lesson) or _("My lesson")), _("The whole lesson's title.")
        )
        self.boxes: dict[str, QPlainTextEdit] = {}
        self._before: dict[str, Text] = {}
        for name, title, help, lines in (
            ("title", _("Scene"), _("This scene's title."), 1),
            ("notes", _("Notes"), _("What to know before playing."), 4),
            ("question", _("Question"), _("What to predict before playing."), 2),
            ("answer", _("Answer"), _("Shown once the runs have been played, or on request."), 3),
        ):
            self._before[name] = "" if adding else getattr(place.experiment, name)
            box = self.boxes[name] = form.add(
                title, QPlainTextEdit(localized(self._before[name]), tabChangesFocus=True), help
            )
            box.setFixedHeight(lines * box.fontMetrics().lineSpacing() + 14)
        self.ok = button(_("Add the scene") if adding else _("Apply"), self._apply, primary=True)
        fill(self, _("Scene"), form, buttons=[self.ok], closing=_("Cancel"))
        self.setMinimumWidth(540)

    def _apply(self) -> None:
        words = {name: _rewritten(self._before[name], box.toPlainText()) for name, box in self.boxes.items()}
        self.context.edits.write_scene(
            words, _rewritten(self._lesson, self.lesson.text() or _("My lesson")), self._adding
        )
        self.accept()


def _rewritten(before: Text, now: str) -> Text:
    """The words in other languages stay."""
    return before | {language(): now.strip()} if isinstance(before, dict) else now.strip()
