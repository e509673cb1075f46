"""An annotation's text and exact place."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, localized, rewritten, sentences
from gdviz.core.numbers import typed
from gdviz.core.settings import number
from gdviz.experiment.annotations import KINDS, LONGEST_TEXT, WITH_TWO_ENDS, Annotation
from gdviz.ui.annotating.edits import add_annotation, change_annotation
from gdviz.ui.dialogs.base import fill
from gdviz.ui.fields import Form
from gdviz.ui.state.controller import Controller
from gdviz.ui.widgets import button, check, label, say

_LONGEST_NAME = 24
"""Characters of an axis's name. A table's column may have a very long one."""


class AnnotationDialog(QDialog):
    """For the scene's annotation with this `index`, or with None for a new one. `names` are those of the two axes."""

    def __init__(
        self, parent: QWidget, controller: Controller, annotation: Annotation, index: int | None, names: tuple[str, str]
    ) -> None:
        super().__init__(parent)
        self._controller, self._annotation, self._index, form = controller, annotation, index, Form()
        hint = _("Mathematics goes between dollar signs, as in $\\theta^*$.")
        self.text = form.add(_("Text"), QLineEdit(localized(annotation.text), maxLength=LONGEST_TEXT), hint)
        captions = [_("From: {name}"), _("To: {name}")] if annotation.kind in WITH_TWO_ENDS else ["{name}"]
        self.numbers: dict[tuple[int, int], QLineEdit] = {}
        """By the index into the annotation's `points`."""
        for end, axis in np.argwhere(~np.isnan(annotation.points)).tolist():
            caption = captions[end].format(name=names[axis][:_LONGEST_NAME])
            line = QLineEdit(typed(float(annotation.points[end, axis])))
            self.numbers[end, axis] = form.add(caption, line, _("A number, as on the plot's axis."))
        self.arrow = check(_("Arrow"), lambda _on: None, _("Whether the line ends in an arrowhead."))
        self.arrow.setChecked(annotation.kind == "arrow")
        self.error = label("", "error")
        languages = _("These words are for English. Switch the language to write them in another as well.")
        self.ok = button(_("Add") if index is None else _("Apply"), self._apply, primary=True)
        buttons = [self.ok] if index is None else [button(_("Remove"), self._remove), self.ok]
        parts = form, self.arrow, label(sentences(hint, languages), "muted"), self.error
        fill(self, _(KINDS[annotation.kind]), *parts, buttons=buttons, closing=_("Cancel"))
        self.arrow.setVisible(annotation.kind in WITH_TWO_ENDS)
        self.error.hide()
        self.setMinimumWidth(400)
        self.resize(400, self.heightForWidth(400))
        self.ok.setDefault(True)
        self.text.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Escape also ends the input of a Chinese word, so it does not throw away what has been typed."""
        if not (self.text.isModified() and event.key() == Qt.Key.Key_Escape):
            super().keyPressEvent(event)

    def _typed(self) -> Annotation:
        annotation, points = self._annotation, self._annotation.points
        for place, line in self.numbers.items():
            points[place] = number(line.text(), line.accessibleName())
        if annotation.kind in WITH_TWO_ENDS:
            annotation = annotation.but(kind="arrow" if self.arrow.isChecked() else "line")
        annotation = annotation.placed(points).but(text=rewritten(annotation.text, self.text.text()))
        annotation.check()
        return annotation

    def _apply(self) -> None:
        try:
            annotation = self._typed()
        except InputError as error:
            say(self.error, str(error))
            return
        if self._index is None:
            add_annotation(self._controller, annotation)
        else:
            change_annotation(self._controller, self._index, annotation)
        self.accept()

    def _remove(self) -> None:
        assert self._index is not None
        change_annotation(self._controller, self._index, None)
        self.accept()
