"""The annotations' part of a view's menu, and the window's answer to their intents."""

from functools import partial

from PySide6.QtCore import QObject, QPoint, QPointF, Qt
from PySide6.QtWidgets import QMenu, QWidget

from gdviz.core.i18n import _
from gdviz.core.markup import plain
from gdviz.experiment.annotations import KINDS, Annotation
from gdviz.ui.annotating.edits import add_annotation, change_annotation, move_annotation, set_annotations
from gdviz.ui.dialogs.base import present
from gdviz.ui.state.context import Context
from gdviz.views.plot2d.plot import PlotView

_WIDEST_ENTRY = 260
"""Pixels."""


class Annotator(QObject):
    def __init__(self, window: QWidget, context: Context) -> None:
        super().__init__(window)
        self._window, self._controller = window, context.controller
        context.edits.intents.annotation_moved.connect(self._move)
        context.edits.intents.annotation_opened.connect(self._open)

    def add_actions(self, menu: QMenu, view: QWidget | None, at: QPoint) -> None:
        """To the menu of a view, which was asked for `at` this place on the screen."""
        if not isinstance(view, PlotView) or view.annotations.coordinates is None:
            return
        if not (self._controller.settled and view.annotations.painted):
            return
        layer, names, pixel = view.annotations, view.annotations.coordinates.names, QPointF(view.mapFromGlobal(at))
        menu.addSeparator()
        hit = layer.hit(pixel)
        if hit:
            menu.addAction(_("Edit this annotation…"), partial(self._open, hit.index, names))
            menu.addAction(_("Remove this annotation"), partial(change_annotation, self._controller, hit.index, None))
        submenu = menu.addMenu(_("Annotate"))
        submenu.addAction(_("Label…"), partial(self._ask, layer.new("label", pixel), None, names))
        for kind, title in KINDS.items():
            if kind != "label":
                submenu.addAction(_(title), partial(add_annotation, self._controller, layer.new(kind, pixel)))
        submenu.addSeparator()
        annotations = self._controller.experiment.view.annotations
        for index, annotation in enumerate(annotations):  # For the keyboard, and for those outside the picture.
            if view.annotations.coordinates.shows(annotation):
                words = plain(annotation.words) or _(KINDS[annotation.kind])
                words = menu.fontMetrics().elidedText(words, Qt.TextElideMode.ElideRight, _WIDEST_ENTRY)
                title = _("Edit “{text}”…").format(text=words.replace("&", "&&"))
                submenu.addAction(title, partial(self._open, index, names))
        if annotations:
            submenu.addAction(_("Remove all annotations"), partial(set_annotations, self._controller, ()))

    def _move(self, index: int, moved: Annotation, dragging: bool) -> None:
        move_annotation(self._controller, index, moved, dragging)

    def _open(self, index: int, names: tuple[str, str]) -> None:
        for annotation in self._controller.experiment.view.annotations[index : index + 1]:
            self._ask(annotation, index, names)

    def _ask(self, annotation: Annotation, index: int | None, names: tuple[str, str]) -> None:
        from gdviz.ui.annotating.dialog import AnnotationDialog

        present(AnnotationDialog(self._window, self._controller, annotation, index, names))
