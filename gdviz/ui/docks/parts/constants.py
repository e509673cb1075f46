"""Names of a formula that are held constant: a chip for each name, and a slider for each constant."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QGridLayout, QLabel, QPushButton, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.symbols import all_subscripted, subscripted
from gdviz.core.text import listed
from gdviz.experiment.adjusting import UndefinedNames
from gdviz.experiment.race import Race
from gdviz.formula.parsing.names import natural_order, stem
from gdviz.problems.constants import constant_setting
from gdviz.ui.fields import NOTCHES, Form, NumberField, SettingsForm, describe
from gdviz.ui.state.context import Context
from gdviz.ui.state.jobs import objective_only
from gdviz.ui.state.listener import Report
from gdviz.ui.widgets import boxed, button, column, empty, label, row, say, set_role

_FIRST_VALUE = 1.0
_MOST_CHIPS = 12
_LONGEST_CHIP = 8
_LETTERS_ABREAST = 16
"""What a row of chips has room for, if each one's frame counts as two letters."""


class ConstantOffer(QWidget):
    """Under an error about unknown names in a constraint, the button that makes them constants."""

    def __init__(self, accept: Callable[[dict[str, float]], None]) -> None:
        super().__init__()
        self._names: list[str] = []
        self.button = button("", lambda: accept(dict.fromkeys(self._names, _FIRST_VALUE)), _("It gets a slider."))
        boxed(row(self.button, None), into=self)
        self.hide()

    def follow(self, error: InputError | None) -> None:
        self._names = error.names if isinstance(error, UndefinedNames) else []
        text = _("Make {names} constant").format(names=listed([name[:_LONGEST_CHIP] for name in self._names], 3))
        self.button.setText(text)
        self.button.setAccessibleName(text)
        self.setVisible(bool(self._names))


class ConstantsPart(QWidget):
    """A function of the catalogue declares its constants' ranges. Any other's slider follows its value."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.controller = context, context.controller
        self.chips: dict[str, QPushButton] = {}
        self._grid, self._form, self._declared = QGridLayout(), Form(), SettingsForm(self._set_value)
        self._grid.setSpacing(3)
        self._own: dict[str, NumberField] = {}
        caption = QLabel(_("Hold constant"))
        set_role(caption, "muted")
        self._chip_row, self.error = boxed(row(caption, self._grid, None)), label("", "error")
        boxed(column(self._chip_row, self.error, self._declared, self._form, spacing=5), into=self)
        self.error.hide()
        self._refused_on: object = None

    @property
    def fields(self) -> dict[str, NumberField]:
        return self._declared.fields | self._own

    def refresh(self) -> None:
        problem, started = self.controller.experiment.problem, self.controller.started
        declared = problem.entry.settings() if problem.entry else {}
        own = {name: value for name, value in problem.constants.items() if name not in declared}
        self._declared.set_values(declared.values(), problem.constants)
        self._show_fields(own)
        if started and started.race.experiment.problem == problem:
            has_formula = problem.typed or (problem.fit and problem.fit.model.names_columns)
            self._show_chips(started.race.f.names if has_formula else (), own)
        if problem != self._refused_on:
            self.error.hide()
        self.setVisible(bool(self.chips or self.fields))
        self._chip_row.setEnabled(self.controller.allows())
        for name, field in self.fields.items():
            field.setEnabled(self.controller.allows(name))

    def _show_chips(self, parameters: tuple[str, ...], constants: dict[str, float]) -> None:
        """There are none for a formula in x and y alone, or in one name."""
        names = sorted(
            (*constants, *sorted(parameters, key=lambda name: name != stem(name)))[:_MOST_CHIPS], key=natural_order
        )
        if not parameters or len(names) < 2 or not (constants or set(names) - {"x", "y"}):
            names = []
        if names != list(self.chips):
            empty(self._grid)
            self.chips = {
                name: button(shown[:_LONGEST_CHIP], partial(self._toggle, name))
                for name, shown in zip(names, all_subscripted(tuple(names)), strict=True)
            }
            abreast = _LETTERS_ABREAST // (2 + max((len(chip.text()) for chip in self.chips.values()), default=1))
            for index, chip in enumerate(self.chips.values()):
                chip.setCheckable(True)
                set_role(chip, "chip")
                self._grid.addWidget(chip, *divmod(index, abreast))
        for name, chip in self.chips.items():
            chip.setChecked(name in constants)
            chip.setEnabled(name in constants or len(parameters) > 1)
            words = (
                _("Make {name} a parameter again.") if name in constants else _("Make {name} a constant with a slider.")
            )
            describe(chip, name, words.format(name=name))
        self._chip_row.setVisible(bool(names))

    def _show_fields(self, constants: dict[str, float]) -> None:
        if list(constants) != list(self._own):
            self._form.clear()
            self._own = {}
            for name, value in constants.items():
                setting = constant_setting(name, value)
                self._own[name] = self._form.number(subscripted(name)[:20], setting, partial(self._set_value, name))
        for name, field in self._own.items():
            value = constants[name]
            if not 0 <= field.share(value) <= 1 or 0 < abs(field.share(value) - field.share(0)) < 1 / NOTCHES:
                field.span = constant_setting(name, value).slider
            field.set_value(value)
        self._form.setVisible(bool(constants))

    def _set_value(self, name: str, value: float, dragging: bool, report: Report) -> None:
        held = self.context.edits.held_still()
        self.controller.edit(
            held.with_problem(constants=held.problem.constants | {name: value}), dragging, report=report
        )

    def _toggle(self, name: str) -> None:
        """The number goes from the start to the constant, or back. The start keeps its others."""
        controller = self.controller
        self.refresh()  # The chip shows what is so, and not what was asked for.
        if not controller.started or not controller.settled:
            return
        race, base = controller.started.race, controller.experiment
        values = dict(zip(race.f.names, base.start or race.given_start, strict=True)) | base.problem.constants
        constants = dict(base.problem.constants)
        if constants.pop(name, None) is None:
            constants[name] = values[name] if base.start else _FIRST_VALUE
        changed = self.context.edits.with_free_rates(base).with_problem(constants=constants)
        changed = changed.but(paths=()).with_view(range=None, axes=None, sweep_range=None)
        if changed.problem.fit:
            changed = changed.with_problem(truth=None)

        def finish(prepared: Race) -> None:
            if controller.experiment.but(view=base.view) == base:
                controller.prepared = prepared
                start = None
                if set(prepared.f.names) <= set(values):
                    start = tuple(values[each] for each in prepared.f.names)
                controller.edit(changed.but(start=start), report=self._report)

        controller.workers.edit.call(partial(objective_only, changed), finish, partial(controller.answer, self._report))

    def _report(self, error: InputError | None) -> None:
        started = self.controller.started
        self._refused_on = started and started.race.experiment.problem
        if isinstance(error, UndefinedNames):
            say(
                self.error, _("Only a constraint uses {name}, so it cannot be a parameter.").format(name=error.names[0])
            )
        else:
            say(self.error, str(error or ""))
