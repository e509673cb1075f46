"""The export dialog of a watched program."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.export.figure import PLAIN
from gdviz.export.figures.options import FIGURE_OPTIONS
from gdviz.export.recordings import OF_RACES, sheet_of
from gdviz.export.request import SIZE_HELP, Request
from gdviz.export.staging import view_notes
from gdviz.scene.theme import PRINT
from gdviz.scene.watch.scene import WatchScene
from gdviz.ui.dialogs.base import fill
from gdviz.ui.dialogs.figure_form import FigureControls, Preview, scrolled
from gdviz.ui.fields import Form, TextField
from gdviz.ui.widgets import Fold, button, column, label, row, say
from gdviz.views.watch.catalog import WATCH_VIEWS

_UNFOLDED = "preset", "title"


class RecordingExportDialog(QDialog):
    """`then` is given the request for a PNG, whose path the user has yet to choose."""

    def __init__(
        self, parent: QWidget, scene: WatchScene, names: Sequence[str], then: Callable[[Request], None]
    ) -> None:
        super().__init__(parent)
        self._scene, self._names, self._then = replace(scene, handles=False, theme=PRINT), names, then
        self._soon = QTimer(self, singleShot=True, interval=30)
        self._soon.timeout.connect(self.refresh)
        self.options, form, more = FigureControls(PLAIN, self._changed), Form(), Form()
        self.options.add(form, "preset")
        self.pixels = form.add(_("Size"), TextField(), _(SIZE_HELP))
        self.pixels.line.textEdited.connect(self._changed)
        self.options.add(form, "title")
        self.options.add(more, *(name for name in FIGURE_OPTIONS if name not in (*_UNFOLDED, *OF_RACES)))
        self.options.offer_views({name: _(WATCH_VIEWS[name].title) for name in names})
        self.preview, self.problem = Preview(), label("", "error")
        self.go = button(_("Export…"), self._finish, primary=True)
        choices = column(scrolled(form, Fold(_("Labels, type and lines"), more)), self.problem)
        body = row(choices, self.preview.with_caption(), spacing=16)
        fill(self, _("Export"), body, buttons=[self.go], closing=_("Cancel"))
        self.refresh()

    def _changed(self, *_what: object) -> None:
        self._soon.start()

    def refresh(self) -> Request | None:
        """Returns the request, unless it is refused."""
        size, problem = self.pixels.line.text().strip() or None, ""
        self.options.suggest(self.pixels.line, "png", len(self._names))
        try:
            request = Request.of(Path("preview.png"), size=size, options=self.options.values())
            with sheet_of(self._scene, self._names, request.page(len(self._names)), request.layout) as sheet:
                self.preview.show_sheet(sheet, True, view_notes(self._names, request))
        except InputError as error:
            request, problem = None, str(error)
        say(self.problem, problem)
        self.go.setEnabled(request is not None)
        return request

    def _finish(self) -> None:
        request = self.refresh()
        if request:
            self.accept()
            self._then(request)
