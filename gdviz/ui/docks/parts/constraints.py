"""The fold of the Problem dock that holds the constraints and the L1 penalty."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.core.i18n import _
from gdviz.core.numbers import show_all
from gdviz.experiment.adjusting import offering_constants
from gdviz.experiment.race import Race
from gdviz.problems.kinds import L1, Problem
from gdviz.ui.docks.formula_box import FormulaBox
from gdviz.ui.docks.parts.constants import ConstantOffer
from gdviz.ui.fields import Form, NumberField, describe
from gdviz.ui.state.context import Context
from gdviz.ui.state.jobs import objective_only
from gdviz.ui.widgets import Fold, boxed, column, label, say
from gdviz.views.typeset.equations import constraints_of, together
from gdviz.views.typeset.labels import FormulaLabel

_GESTURE = "constraints"


class ConstraintBox(FormulaBox):
    """Enter begins a new line, and on an empty line it ends the typing."""

    def text(self) -> str:
        return "\n".join(filter(None, map(str.strip, self.toPlainText().splitlines())))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.textCursor().block().text().strip():
            self.insertPlainText("\n")
        else:
            super().keyPressEvent(event)


class _PenaltyField(NumberField):
    """The slider is logarithmic, but its left end is no penalty."""

    def __init__(self) -> None:
        super().__init__(replace(L1, log=True, slider=(1e-3, 1e3)), optional=True)

    def slid_to(self) -> float:
        return super().slid_to() if self.slider.value() else 0.0


class ConstraintsPart(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.controller = context, context.controller
        self.box, self.offer, form = ConstraintBox(), ConstantOffer(self._define), Form()
        describe(self.box, _("Subject to"), _("One constraint a line, with <=, >= or =. Press Escape when done."))
        self.box.typed.connect(self._type)
        self.box.reported.connect(self.offer.follow)
        self.box.entered.connect(self.controller.end_gesture)
        self.recognised, self.moved = label("", "muted"), label("", "warning")
        self.understood = FormulaLabel()
        self.understood.hide()
        self.l1 = form.add("L1", _PenaltyField(), _(L1.help))
        self.l1.edited.connect(self._set_l1)
        parts = label(_("Subject to")), self.box, self.box.error, self.offer, self.understood, self.recognised, form
        self.fold = Fold(_("Constraints and L1"), *parts)
        boxed(column(self.moved, self.fold), into=self)
        self._problem: Problem | None = None
        self._laid_out = QTimer(self, singleShot=True, interval=40)
        self._laid_out.timeout.connect(self._scroll_into_view)
        self.fold.heading.clicked.connect(lambda: self._laid_out.start())
        self.box.reported.connect(self._answered)

    def _answered(self) -> None:
        if self.box.hasFocus():
            self._laid_out.start()

    def _scroll_into_view(self) -> None:
        """On a small screen, what is said about a line would be below the dock's edge."""
        area = self.parentWidget()
        while area and not isinstance(area, QScrollArea):
            area = area.parentWidget()
        if isinstance(area, QScrollArea) and self.box.isVisible():
            for widget in self.l1, self.box:
                area.ensureWidgetVisible(widget, 0, 6)

    def refresh(self) -> None:
        problem, started = self.controller.experiment.problem, self.controller.started
        before, self._problem = self._problem, problem
        if before and before.subject != problem.subject and not (before.typed and problem.typed):
            self.box.report(None)  # A faulty line was meant for the last problem.
        self.box.set_formula("\n".join(problem.subject_to), self.controller.resting)
        self.l1.set_value(problem.l1 or None, placeholder=_("off"))
        is_asked_for = self.controller.experiment.goal is not None and self.controller.allows("l1")
        self.fold.suggest(bool(problem.constraint_texts or problem.l1 or is_asked_for))
        self.box.setEnabled(self.controller.allows())
        self.l1.setEnabled(self.controller.allows("l1"))
        if started and (self.controller.dragging or started.race.experiment.problem == problem):
            self._describe(started.race)

    def _describe(self, race: Race) -> None:
        constraints, words, moved = race.f.constraints, "", ""
        example = "x^2 + y^2 <= 1" if race.f.names == ("x", "y") else f"{race.f.names[-1]} >= 0"
        self.box.setPlaceholderText(_("such as {example}").format(example=example))
        if constraints and constraints.region:
            words = _("A {region}: projected exactly.").format(region=_(constraints.region.title))
        elif constraints:
            words = _("No exact projection is known for this set.")
        if race.moved_from is not None:
            moved = _("The start {given} was moved into the set, to {start}.")
            moved = moved.format(given=show_all(race.moved_from, 3, 4), start=show_all(race.given_start, 3, 4))
        self.understood.set_equation(together(constraints_of(race)), steady=self.controller.dragging)
        if not self.controller.dragging:  # Nothing may shift during a drag.
            say(self.recognised, words)
            say(self.moved, moved)

    def _define(self, constants: dict[str, float]) -> None:
        self._type(self.box.text(), constants)

    def _type(self, text: str, defined: dict[str, float] | None = None) -> None:
        """Racers and constants that a half-typed line has cost come back, once they apply again."""
        controller, base, report = self.controller, self.controller.experiment, self.box.report
        lines, origin = tuple(text.splitlines()), controller.before(_GESTURE)
        if lines == base.problem.subject_to:
            controller.workers.edit.cancel()
            report(None)
            return
        constants = origin.problem.constants | base.problem.constants | (defined or {})
        changed = base.but(racers=origin.racers).with_problem(subject_to=lines, constants=constants)

        def work_out() -> Race:
            with offering_constants(changed.problem):
                problem = changed.problem.without_unused_constants()
            return objective_only(changed.but(problem=problem))

        def finish(prepared: Race) -> None:
            now = controller.experiment
            if now.problem == base.problem:
                racers = origin.racers if now.racers == base.racers else now.racers
                if racers != now.racers:
                    controller.on_news("")
                controller.prepared = prepared
                controller.edit(now.but(problem=prepared.experiment.problem, racers=racers), False, _GESTURE, report)

        controller.workers.edit.call(work_out, finish, partial(controller.answer, report), _("Preparing the problem"))

    def _set_l1(self, strength: float | None, dragging: bool) -> None:
        edits, problem = self.context.edits, self.controller.experiment.problem
        if problem.fit and bool(strength) != bool(problem.l1):  # Automatic scaling differs with a penalty.
            experiment = edits.with_free_rates(self.controller.experiment).with_view(range=None)
        elif problem.fit:
            experiment = self.controller.experiment
        else:
            experiment = edits.held_still()
        self.controller.edit(experiment.with_problem(l1=strength or 0.0), dragging, report=self.l1.report)
