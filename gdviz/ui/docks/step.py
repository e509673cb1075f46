"""The This step dock: the chosen racer's rule with this step's numbers put in, and the slow mode that acts it out."""

import html
from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QSizePolicy, QSpinBox

from gdviz.core.i18n import N_, _
from gdviz.core.markup import Equation
from gdviz.core.numbers import show_all
from gdviz.core.symbols import line_latex
from gdviz.optimizers.explain import MOST_AXES, Term
from gdviz.scene.backprop import MOST_UNITS, MOST_WEIGHTS, pass_stages
from gdviz.scene.optimality import Balance
from gdviz.scene.scene import Scene, StepDetail
from gdviz.scene.step_parts import Trials
from gdviz.scene.ticks import label as written
from gdviz.scene.working import Passage, Working
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.parts.working import Heading, WorkingPage
from gdviz.ui.fields import Choice, describe
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, button, column, label, row
from gdviz.views.paint.styling import role_color
from gdviz.views.paint.terms import given_gradient

_ALL_AXES = 3

Page = list[Heading | str]


class StepPanel(Panel):
    captioned = Signal(str)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.heading = label("", "strong")
        self.slow = button(_("Act it out"), self._toggle, _("Go through each step one term at a time, with captions."))
        self.slow.setCheckable(True)
        self.axis = Choice()
        describe(self.axis, _("Parameter"), _("The parameter whose numbers are shown."))
        self.axis.picked.connect(context.playback.request_frame)
        self.axis.hide()
        self.row = QSpinBox(prefix=_("row") + " ")
        self.row.setSpecialValueText(_("first row"))
        self.row.setKeyboardTracking(False)
        self.row.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.row.lineEdit().returnPressed.connect(self.row.clearFocus)  # So that Space plays again.
        self.row.hide()
        describe(
            self.row, _("Row"), _("The training row that is backpropagated. “first row” is the first of each batch.")
        )
        self.row.valueChanged.connect(lambda number: self.controller.look(row=number - 1 if number else None))
        self.working = WorkingPage()
        self.working.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.working.setAccessibleName(_("This step"))
        self.working.setMinimumHeight(40)
        self.working.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        top = row(self.heading, self.slow)
        top.setStretch(0, 1)
        boxed(column(top, row(self.axis, self.row), self.working, spacing=4), (10, 2, 10, 6), self)
        self.timer = QTimer(self, interval=2600)
        self.timer.timeout.connect(self.advance)
        self._shown: Any = None
        self._place: int | None = None
        """How far the working was scrolled when it was cleared."""
        context.playback.toggled.connect(self.stop)

    def _toggle(self) -> None:
        if not self.slow.isChecked():
            self.stop()
            return
        playback, scene = self.context.playback, self.controller.scene()
        playback.seek(0 if scene is None or scene.chosen.status(scene.at) is not None else int(scene.at))
        self.slow.setChecked(True)
        self.controller.act_out(0)
        self.timer.start()

    def stop(self) -> None:
        self.slow.setChecked(False)
        if self.timer.isActive():
            self.timer.stop()
            self.controller.act_out(None)
            self.captioned.emit("")

    def hideEvent(self, event: QHideEvent) -> None:
        self.stop()

    def advance(self) -> None:
        """To the next stage of backpropagation or the next term, or after the last, to the next step."""
        scene = self.controller.scene()
        if scene is None or scene.chosen.status(scene.at) is not None:
            self.stop()
        elif scene.current and self.controller.stage is not None:
            stages = len(pass_stages(scene.race.f.network)) + len(scene.current.explanation.terms)
            stage = (self.controller.stage + 1) % stages
            self.controller.act_out(stage)
            if stage == 0:
                self.context.playback.step(1)

    def _clear(self) -> None:
        if self._shown is not None:
            self._shown, self._place = None, self.working.verticalScrollBar().value()
            self.heading.clear()
            self.working.show_parts([])

    def follow(self, scene: Scene) -> None:
        detail, f = scene.detail, scene.race.f
        if scene.withheld:
            self._clear()
            self.heading.setText(_("Predict first, then play."))
            return
        if detail is None or detail.trace is not scene.chosen.trace:
            if not scene.preview:  # During a drag it follows a moment behind, since it would otherwise flicker.
                self._clear()
            return
        self.axis.setVisible(len(f.names) > _ALL_AXES)
        self.axis.offer(dict(enumerate(f.labels[: MOST_WEIGHTS if detail.backprop else MOST_AXES])))
        self._offer_rows(scene, detail)
        if len(f.names) <= _ALL_AXES:
            axes = list(range(len(f.names)))
        else:
            axes = [self.axis.value()]
        changing = self.context.playback.playing or scene.preview
        key = (
            detail,
            scene.balance,
            scene.stage,
            scene.pass_stage,
            bool(f.network) and scene.moving,
            axes,
            scene.theme,
            scene.chosen.label,
            changing,
        )
        if key == self._shown:
            return
        self._shown, step = key, detail.explanation
        self.heading.setText(_("{name}: {last} → {next}").format(name=scene.chosen.label, last=step.t - 1, next=step.t))
        if scene.stage is None:
            terms = step.terms
        else:
            terms = step.terms[: scene.stage + 1]
        notes = []
        if f.scaled:
            notes = [_("In whitened units.") if f.whitened else _("In scaled units.")]
        plan = scene.race.plans[scene.chosen.index]
        given = given_gradient(plan)
        if given and terms:
            caption = N_("The rule is given this in place of the true gradient.")
            if detail.batch is not None:
                given = _("{gradient} (batch size {size:,})").format(gradient=given, size=len(detail.batch))
            terms = (replace(terms[0], formula=given.removeprefix("g = "), caption=caption), *terms[1:])
            true = show_all(detail.gradient[axes], 4).replace("-", "−")
            notes.append(_("The true ∇J is {gradient}.").format(gradient=true))
        if step.t > detail.trace.steps and scene.chosen.finished:
            notes += [_("The run ended before this step.")]
        passages = _passages(scene, detail, axes[0])
        if f.network:
            notes += _backprop_notes(scene, detail)
        page = [part for passage in passages for part in _passage(passage, scene)]
        if scene.balance and step.t > detail.trace.steps:
            page += _balance(scene.balance, scene, axes)
        page += [part for term in terms for part in _term(term, scene, axes)]
        if detail.trials and scene.stage is None:
            page += _trials(detail.trials, scene)
        if detail.centre and scene.stage is None:
            caption = N_("The point of the central path at this weight: the minimum of J − μ Σ ln(−c).")
            page += _term(Term("centre", "θ*(μ)", "momentum", caption, "", (), detail.centre[0][0]), scene, axes)
        if notes:
            page.append(f"<p style='color:{scene.theme.muted}'>{html.escape(' '.join(notes))}</p>")
        bar = self.working.verticalScrollBar()
        if self._place is None:
            place = bar.value()
        else:
            place = self._place
        self._place = None
        self.working.show_parts(page, changing)
        bar.setValue(place if scene.stage is None else bar.maximum())
        if scene.pass_stage and passages:
            self.working.scrollToAnchor(passages[-1].symbol)
            self.captioned.emit(f"{passages[-1].symbol}:  {passages[-1].caption}")
        elif scene.stage is not None and terms:
            self.captioned.emit(
                f"{terms[-1].symbol}:  {_(terms[-1].caption) if terms[-1].caption else terms[-1].formula}"
            )

    def _offer_rows(self, scene: Scene, detail: StepDetail) -> None:
        self.row.setVisible(detail.backprop is not None)
        rows, chosen = scene.race.f.rows, scene.view.row
        number = chosen + 1 if chosen is not None and 0 <= chosen < rows else 0
        if detail.backprop and (self.row.maximum(), self.row.value()) != (rows, number):
            with QSignalBlocker(self.row):
                self.row.setMaximum(rows)
                self.row.setValue(number)


def _passages(scene: Scene, detail: StepDetail, axis: int) -> list[Passage]:
    """Backpropagation as far as it has been acted out. In fast play nobody could read it."""
    fit = scene.race.fit
    if fit is None or detail.backprop is None or scene.moving:
        return []
    stages = pass_stages(fit.network)
    if scene.pass_stage:
        stages = stages[: stages.index(scene.pass_stage) + 1]
    working = Working(fit, scene.race.plans[scene.chosen.index], detail.backprop, axis)
    return [working.passage(stage) for stage in stages]


def _backprop_notes(scene: Scene, detail: StepDetail) -> list[str]:
    if detail.backprop is None:
        limits = _(
            "Backpropagation is written out only for networks of up to {weights} weights and {units} units a layer."
        )
        return [limits.format(weights=MOST_WEIGHTS, units=MOST_UNITS)]
    if scene.moving:
        return [_("Pause to see backpropagation.")]
    if scene.view.row is not None and not 0 <= scene.view.row < scene.race.f.rows:
        return [_("There is no training row {row}, so the batch's first is shown.").format(row=scene.view.row + 1)]
    if not detail.backprop.share:
        return [_("This row is not in this step's mini-batch, so it adds nothing to the gradient.")]
    return []


def _heading(equation: Equation, caption: str, scene: Scene, anchor: str = "") -> Heading:
    return Heading(equation, role_color(scene.theme, equation.role).name(), caption, anchor)


def _line(working: str, value: str, scene: Scene) -> str:
    return (
        f"<p style='margin:0 0 0 10px'><span style='color:{scene.theme.muted}'>{html.escape(working)}</span>{value}</p>"
    )


def _passage(passage: Passage, scene: Scene) -> Page:
    equation = Equation(line_latex(passage.formula), passage.formula, passage.role)
    lines: Page = [_heading(equation, passage.caption, scene, passage.symbol)]
    for line in passage.lines:
        working = "".join(f"{part} = " for part in (line.name, line.working) if part)
        lines.append(_line(working, written(line.value), scene))
    return lines


def _balance(balance: Balance, scene: Scene, axes: list[int]) -> Page:
    """The KKT conditions where the run ended: −∇J, and the terms that should add up to it."""
    caption = _("At a minimum, −∇J is the sum of the active constraints' normals, each times its multiplier.")
    lines: Page = [_heading(Equation("", balance.verdict, "scale" if balance.holds else "gradient"), caption, scene)]
    for name, vector in [("−∇J", balance.downhill), *((force.name, force.vector) for force in balance.forces)]:
        lines.append(_line(f"{name} = ", show_all(vector[axes], 4).replace("-", "−"), scene))
    return [*lines, *(_line("", force.value, scene) for force in balance.forces if force.value)]


def _trials(trials: Trials, scene: Scene) -> Page:
    lines: Page = [_heading(Equation("", _("The line search's trials")), "", scene)]
    for index, (multiple, loss) in enumerate(zip(trials.multiples, trials.losses, strict=True)):
        outcome = _("accepted trial") if index == trials.accepted else _("rejected trial")
        lines.append(_line(f"{index + 1}. α = {written(multiple)}, J = {written(loss)}: ", outcome, scene))
    return lines


def _term(term: Term, scene: Scene, axes: list[int]) -> Page:
    lines: Page = [_heading(term.equation, _(term.caption), scene)]
    values = np.ravel(term.value)
    for axis in axes if term.value.ndim else [0]:
        working, value = "", written(values[axis])
        if term.value.ndim and len(values) > 1:
            working = scene.race.f.labels[axis][:24] + ": "
        if axis < len(term.worked) and term.worked[axis] != value:
            working += term.worked[axis] + " = "
        lines.append(_line(working, value, scene))
    return lines
