"""Check my work: the user's own iterates or gradient against the right ones."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtWidgets import QDialog, QDockWidget, QHeaderView, QPlainTextEdit, QWidget

from gdviz.checking import Check, check_gradient, check_trace, read_printout
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.numbers import show_all
from gdviz.core.text import listed
from gdviz.experiment.experiment import Experiment
from gdviz.ui.dialogs.base import choose_file, fill
from gdviz.ui.docks.grid import Grid
from gdviz.ui.fields import Form, TextField, describe
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import button, label, row, say, set_role

_SIZE = QSize(520, 360)
_LEAST_TEXT = 100
"""The height that the printout keeps, in pixels, however long the answer is."""


class CheckDialog(QDialog):
    """It stays open beside the window, so that the problem and the rate can be set to match the user's program."""

    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        self._window, self.context, self.controller = parent, context, context.controller
        intro = _(
            "Set up your problem and optimizer in the window, and the rate if you know it. Then paste your printout."
        )
        self.printout = QPlainTextEdit(tabChangesFocus=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.printout.setPlaceholderText("step 0: b=0 w=0\nstep 1: b=0.12 w=1.5\n…")
        describe(
            self.printout,
            _("Your printout"),
            _("The parameters or the loss at each step, as your program printed them."),
        )
        self.open_button = button(
            _("Open a file…"), lambda: choose_file(self, self.context.settings, _("Open"), "", self._open)
        )
        self.check_printout = button(_("Check my printout"), self._check_printout, primary=True)
        self.check_gradient = button(_("Check my gradient"), self._check_gradient)
        self._form = Form()
        help = _("The gradient that you derived, such as 2x, 4y.")
        self.gradient = self._form.add(_("Gradient"), TextField(self.check_gradient), help)
        self.gradient.line.setPlaceholderText("2x, 4y")
        self.gradient.line.returnPressed.connect(self._check_gradient)
        self.verdict, self.notes = label("", "strong"), label("", "muted")
        self.rows = Grid([_("Line no."), _("Step no."), "", _("Right steps give"), ""], ["200,000,000", "", "", "✗"])
        describe(self.rows, _("Your rows"), _("The rows as they were read, beside what right steps give."))
        header = self.rows.horizontalHeader()
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
        for index in 2, 3:
            header.setSectionResizeMode(index, QHeaderView.ResizeMode.Stretch)
        actions = row(self.open_button, None, self.check_printout)
        help = _("Close this, and see the findings and a tried fix in the Result dock.")
        self.to_fix = button(_("Show the cause and the fix"), self._show_findings, help)
        answer = self.verdict, row(self.to_fix, None), self.rows, self.notes
        fill(self, _("Check my work"), label(intro), self.printout, actions, self._form, *answer)
        self.resize(_SIZE)
        self.move(parent.geometry().bottomRight() - QPoint(540, 440))  # Clear of the map, where the paths will show.
        self._subject: object = None
        self._adopted_start: tuple[float, ...] | None = None
        """The start that a check put into the window. The user did not set it, so no printout is held to it."""
        self.controller.edited.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._form.setVisible(self.controller.experiment.problem.fit is None)
        now = self.controller.experiment.problem.subject
        if now != self._subject:
            self._subject = now
            self._say("")

    def _open(self, path: Path) -> None:
        self._start(lambda experiment: self._checked(experiment, read_printout(path)))

    def _check_printout(self) -> None:
        self._start(partial(self._checked, text=self.printout.toPlainText()))

    def _check_gradient(self) -> None:
        self._start(partial(check_gradient, text=self.gradient.line.text()))

    def _start(self, checker: Callable[[Experiment], Check]) -> None:
        base = self.controller.experiment
        self.context.workers.check.call(partial(checker, base), partial(self._show, base), self._refuse, _("Checking"))

    def _refuse(self, error: InputError) -> None:
        self._say(str(error), role="error")

    def _say(self, verdict: str, notes: str = "", role: str = "strong") -> None:
        say(self.verdict, verdict)
        say(self.notes, notes)
        set_role(self.verdict, role)
        self.rows.hide()
        self.to_fix.hide()

    def _show_findings(self) -> None:
        """On a small screen the dialog lies over them."""
        self.hide()
        self.context.playback.seek(math.inf)
        dock = self._window.findChild(QDockWidget, "result")
        if dock:
            dock.show()
            dock.raise_()

    def _show(self, base: Experiment, result: Check) -> None:
        bottom = self.geometry().bottom()
        self._say(result.message.removesuffix(result.notes), result.notes)
        self._show_rows(result)
        is_current = self.controller.experiment.but(view=base.view) == base
        self.to_fix.setVisible(is_current and result.shown is not None and "lr_limit" in result.values)
        self._make_room(bottom)
        if result.shown and is_current:
            if result.shown.start != base.start:
                self._adopted_start = result.shown.start
            self.controller.edit(result.shown)
            ends = [path.steps[-1] if path.steps else len(path.points) - 1 for path in result.shown.paths]
            self.context.playback.seek(
                ends[-1] if ends and result.ok is False else math.inf
            )  # Findings show at the end.

    def _show_rows(self, result: Check) -> None:
        heading = _("Your {names}").format(names=listed(result.columns, 3))
        self.rows.model().setHeaderData(2, Qt.Orientation.Horizontal, heading)
        cells = [
            [
                str(each.line),
                f"{each.step:,}",
                show_all(each.printed, 6, 3),
                show_all(each.expected, 6, 3),
                "✓" if each.agrees else "✗",
            ]
            for each in result.rows
        ]
        self.rows.fill(cells)
        self.rows.setVisible(bool(cells))

    def _make_room(self, bottom: int) -> None:
        """Grow upwards from `bottom` to hold the whole answer, and stay on the screen."""
        height = max(self.height(), self.heightForWidth(self.width()) - self.printout.sizeHint().height() + _LEAST_TEXT)
        top = max(self.screen().availableGeometry().top() + 30, bottom + 1 - height)
        self.setGeometry(self.geometry().left(), top, self.width(), height)

    def _checked(self, experiment: Experiment, text: str) -> Check:
        """Whoever has set a rate has also seen whether the features are scaled."""
        if experiment.start == self._adopted_start:
            experiment = experiment.but(start=None)
        return check_trace(experiment, text, scaled=experiment.racers[experiment.chosen].lr is not None)
