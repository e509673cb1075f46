"""The Problem dock: what is descended, and from where."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, localized
from gdviz.core.markup import Equation
from gdviz.core.numbers import show, typed
from gdviz.core.settings import numbers
from gdviz.core.text import listed
from gdviz.ui.docks.data import DataPanel
from gdviz.ui.docks.formula_box import FormulaBox
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.parts.constants import ConstantOffer, ConstantsPart
from gdviz.ui.docks.parts.constraints import ConstraintsPart
from gdviz.ui.fields import Form, TextField, describe
from gdviz.ui.sources import Sources
from gdviz.ui.state.context import Context
from gdviz.ui.state.edits import FIRST_FORMULA
from gdviz.ui.widgets import Fold, boxed, button, column, label, row, say, tool
from gdviz.views.typeset.equations import loss_of
from gdviz.views.typeset.labels import FormulaLabel

_MOST_NUMBERS = 500
"""A longer start is shown with an ellipsis. It can be cleared or replaced, but not edited."""


class ProblemPanel(Panel):
    has_settings = True

    def __init__(self, context: Context, sources: Sources, data_menu: QMenu) -> None:
        super().__init__(context)
        edits = context.edits
        self.formula_button = button(_("Formula"), self._to_formula, _("Type your own loss."))
        self.functions_button = button(_("Functions…"), sources.pick_function, _("Pick a function from the catalogue."))
        self.data_button = button(
            _("Data…"),
            lambda: data_menu.popup(self.data_button.mapToGlobal(self.data_button.rect().bottomLeft())),
            _("Fit a model to a table."),
        )
        self.formula = FormulaBox()
        describe(self.formula, _("Formula"), _("The loss, such as x^2 + 3y^2. Press Enter, then Space to play."))
        self.formula.typed.connect(self._type)
        self.formula.entered.connect(self.controller.end_gesture)
        self.understood, self.teaches = FormulaLabel(), label("", "muted")
        self.understood.hide()
        self.offer = ConstantOffer(lambda constants: self._type(self.formula.text(), constants))
        self.formula.reported.connect(self.offer.follow)
        self.constants, self.constraints = ConstantsPart(context), ConstraintsPart(context)
        self._formula_part = boxed(
            column(self.formula, self.formula.error, self.offer, self.understood, self.teaches, self.constants)
        )
        self.data = DataPanel(context, sources)
        self.dice = tool("dice", _("Pick a random start"), edits.random_start)
        form, rare = Form(), Form()
        self.start = form.add(
            _("Start"), TextField(self.dice), _("The first position. Leave it empty to have one chosen.")
        )
        self.start.entered.connect(self._set_start)
        self.range = rare.add(
            _("Range"), TextField(), _("Low and high for each axis. Leave it empty to have it chosen.")
        )
        self.range.entered.connect(self._set_range)
        buttons = row(self.formula_button, self.functions_button, self.data_button, spacing=4)
        for each in (self.formula_button, self.functions_button, self.data_button):
            each.setStyleSheet("padding: 4px 4px")
        parts = buttons, self._formula_part, self.data, form, self.constraints, Fold(_("Plot range"), rare), None
        boxed(column(*parts), (10, 2, 10, 6), self)
        for panel in (self, self.data):  # Queued, so that a refusal is on show by then.
            context.workers.edit.changed.connect(panel.catch_up, Qt.ConnectionType.QueuedConnection)

    def refresh(self) -> None:
        experiment, started = self.controller.experiment, self.controller.started
        problem = experiment.problem
        dragging = self.controller.dragging  # Then the race on show is always a little behind the slider.
        if started and (dragging or started.race.experiment.problem == problem):
            race = started.race
        else:
            race = None
        self._formula_part.setVisible(problem.fit is None)
        self.data.setVisible(problem.fit is not None)
        function = problem.entry
        if race:
            understood = race.f.understood
        else:
            understood = ""
        if not function:
            text = problem.typed
        elif function.constants:
            text = understood
        else:
            text = function.formula
        self.formula.set_formula(text, self.controller.resting)
        if race and not problem.fit:
            equation = None
            if not understood:
                equation = Equation("", "\n".join([_("Your Python function"), *race.f.notes]))
            elif problem.l1 or not function:
                equation = loss_of(race)[0]
            self.understood.set_equation(equation, steady=dragging)
        say(self.teaches, localized(function.teaches) if function and not experiment.question else "")
        self.constants.refresh()
        self.constraints.refresh()
        chosen = ""
        if race:
            chosen = ", ".join(show(value) for value in race.given_start[:40])
        start = (experiment.start or ())[: _MOST_NUMBERS + 1]
        self.start.set_text(listed([*map(typed, start)], _MOST_NUMBERS), chosen)
        self.start.setEnabled(self.controller.allows("start"))
        for widget in self.formula_button, self.functions_button, self.data_button, self.formula:
            widget.setEnabled(self.controller.allows())

    def follow(self, scene: object) -> None:
        landscape, given = self.controller.landscape, self.controller.experiment.view.range
        self.range.set_text(
            ", ".join(show(v, 6) for v in given or ()), ", ".join(map(show, landscape.box if landscape else ()))
        )

    def _type(self, text: str, defined: dict[str, float] | None = None) -> None:
        self.context.edits.type_formula(text, self.formula.report, defined)

    def _to_formula(self) -> None:
        if self.controller.experiment.problem.fit:
            self.context.edits.replace_problem(self.context.edits.fresh(FIRST_FORMULA))
        self.formula.setFocus()
        self.formula.selectAll()

    def _set_start(self, text: str) -> None:
        self._with_numbers(self.start, "start", text, partial(self.context.edits.set_start, report=self.start.report))

    def _set_range(self, text: str) -> None:
        def apply(box: tuple[float, ...] | None) -> None:
            experiment, landscape = self.controller.experiment.with_view(range=box), self.controller.landscape
            experiment.check()
            if box and landscape and len(box) != len(landscape.box):
                raise InputError(_("This range needs {count} numbers.").format(count=len(landscape.box)))
            self.controller.edit(experiment, report=self.range.report)

        self._with_numbers(self.range, "range", text, apply)

    @staticmethod
    def _with_numbers(
        field: TextField, name: str, text: str, apply: Callable[[tuple[float, ...] | None], None]
    ) -> None:
        try:
            apply(numbers(text, name) if text else None)
        except InputError as error:
            field.report(error)
