"""Exporting the open lesson as a web page."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.experiment.experiment import Document
from gdviz.experiment.plugins import FILES
from gdviz.export.handout.drawing import Order, Painter
from gdviz.export.handout.writing import Handout
from gdviz.export.request import Request
from gdviz.ui.dialogs.base import choose_file, fill
from gdviz.ui.exporter import protect
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import button, check, label, say


class HandoutDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        self.context, place = context, context.controller.history.now
        about = label(_("One file with the words and animations. It opens in any browser, offline and on a phone."))
        self.answers = check(_("Include the answers, folded away"), _ignore, _("If not, the file holds no answers."))
        is_own = context.session.path is not None or not place.document.about.order
        is_homework = is_own and any(scene.goal for scene in place.document.scenes)
        self.answers.setChecked(not is_homework)
        self.alone = check(_("This scene only"), _ignore, _("Leave out the lesson's other scenes."))
        help = _("The words and answers describe the set-ups as they were written.")
        self.changed = check(_("With my changes to the set-ups"), _ignore, help)
        self.problem, self.go = label("", "error"), button(_("Export…"), self._choose_file, primary=True)
        self.go.setDefault(True)
        boxes = self.answers, self.alone, self.changed
        fill(self, _("Export as a web page"), about, *boxes, self.problem, buttons=[self.go], closing=_("Cancel"))
        self.answers.setVisible(any(scene.answer or scene.goal for scene in place.document.scenes))
        self.alone.setVisible(len(place.document.scenes) > 1)
        self.changed.setVisible(bool(place.strays))
        say(self.problem, "")
        self.setMinimumWidth(400)

    def document(self) -> Document:
        """A scene that has strayed from its words goes back to how it was written, unless the change is asked for."""
        history = self.context.controller.history
        if self.changed.isChecked():
            return history.now.document
        return history.without_strays()

    def _choose_file(self) -> None:
        path, folder = self.context.session.path, Path(str(self.context.settings.value("export/folder", "")))
        suggested = folder / f"{path.stem if path else 'lesson'}.html"
        choose_file(
            self, self.context.settings, self.windowTitle(), f"{_('Web page')} (*.html)", self.export_to, suggested
        )

    def export_to(self, path: Path) -> None:
        only = self.context.controller.history.now.index if self.alone.isChecked() else None
        try:
            if path.suffix.lower() != ".html":
                raise InputError(_("The name of this kind of file must end in .{kind}.").format(kind="html"))
            if self.context.workers.export.busy:
                raise InputError(_("Another export is still being written."))
            HandoutJob(self.context, Handout(self.document(), Request.of(path), only, not self.answers.isChecked()))
        except InputError as error:
            say(self.problem, str(error))
            return
        self.context.settings.setValue("export/folder", str(path.parent))
        self.accept()


def _ignore(_on: bool) -> None:
    """The boxes are read when the export begins."""


class HandoutJob(QObject):
    """The worker runs, compresses and writes. Each picture that it orders is painted in one turn of the event loop."""

    def __init__(self, context: Context, handout: Handout) -> None:
        super().__init__(context.controller)
        self._handout, self._painter = handout, Painter()
        self._inputs = [context.session.path, *FILES.values()]
        self._tell, self._worker = context.workers.told.emit, context.workers.export
        self._worker.submit(self._work, self._receive, title=_("Exporting"))
        self._worker.changed.connect(self._follow)

    def _work(self) -> Iterator[Order | str]:
        path = self._handout.request.path
        protect(path, self._inputs)
        yield from self._handout.write()
        yield sentences(_("Exported “{name}”.").format(name=path.name), *self._handout.notes)

    def _receive(self, item: Order | str) -> None:
        if isinstance(item, str):
            self._tell(item)
        else:
            self._painter.fill(item)

    def _follow(self) -> None:
        if not self._worker.busy:
            self._worker.changed.disconnect(self._follow)
            self._painter.close()
            self.deleteLater()
