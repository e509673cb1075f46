"""Check my work: the user's own iterates or gradient against the right ones."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.study.checking import Check, check_gradient, check_trace, read_printout
from gdviz.study.experiment import Experiment
from gdviz.ui.context import Context
from gdviz.ui.dialogs.base import choose_file, fill
from gdviz.ui.fields import Form, TextField, describe
from gdviz.ui.widgets import button, check, label, row, say, set_role


class CheckDialog(QDialog):
    """It stays open beside the window, so that the problem and the rate can be set to match the user's program."""

    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        self.context, self.controller = context, context.controller
        intro = _("Set up your problem, optimizer and rate in the window. Then paste what your own program printed.")
        self.printout = QPlainTextEdit(tabChangesFocus=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.printout.setPlaceholderText("step 0: b=0 w=0\nstep 1: b=0.12 w=1.5\n…")
        describe(self.printout, _("Your iterates"), _("The iterates that your program printed, the start first."))
        self.scaled = check(_("My program scales the features"), lambda _on: None, "")
        self.open_button = button(_("Open a file…"), lambda: choose_file(self, _("Open"), "", self._open))
        self.check_iterates = button(_("Check my iterates"), self._check_iterates, primary=True)
        self.check_gradient = button(_("Check my gradient"), self._check_gradient)
        self._form = Form()
        help = _("The gradient that you derived, such as 2x, 4y.")
        self.gradient = self._form.add(_("Gradient"), TextField(self.check_gradient), help)
        self.gradient.line.setPlaceholderText("2x, 4y")
        self.gradient.line.returnPressed.connect(self._check_gradient)
        self.verdict = label("", "strong")
        self.verdict.hide()
        actions = row(self.open_button, self.scaled, None, self.check_iterates)
        fill(self, _("Check my work"), label(intro), self.printout, actions, self._form, self.verdict)
        self.resize(520, 360)
        self.move(parent.geometry().bottomRight() - QPoint(540, 440))  # Clear of the map, where the paths will show.
        self.controller.edited.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        fitting = self.controller.experiment.problem.data is not None
        self.scaled.setVisible(fitting)
        self._form.setVisible(not fitting)

    def _open(self, path: Path) -> None:
        scaled = self.scaled.isChecked()
        self._start(lambda experiment: check_trace(experiment, read_printout(path), scaled))

    def _check_iterates(self) -> None:
        self._start(partial(check_trace, text=self.printout.toPlainText(), scaled=self.scaled.isChecked()))

    def _check_gradient(self) -> None:
        self._start(partial(check_gradient, text=self.gradient.line.text()))

    def _start(self, checker: Callable[[Experiment], Check]) -> None:
        base = self.controller.experiment
        self.context.crew["check"].call(partial(checker, base), partial(self._show, base), self._refuse, _("Checking"))

    def _refuse(self, error: InputError) -> None:
        say(self.verdict, str(error))
        set_role(self.verdict, "error")

    def _show(self, base: Experiment, result: Check) -> None:
        say(self.verdict, result.message)
        set_role(self.verdict, "strong")
        if result.shown and self.controller.experiment.but(view=base.view) == base:
            self.controller.edit(result.shown)
            self.context.playback.seek(len(result.shown.paths[-1].points) - 1 if result.shown.paths else 0)
