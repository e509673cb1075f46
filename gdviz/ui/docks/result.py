"""The Result dock: the standings, the chosen racer's numbers and, once it has ended, why."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QWidget

from gdviz.core import Array
from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import show, show_all
from gdviz.diagnosis import Finding
from gdviz.diagnosis.results import MOST_LISTED_WEIGHTS, STATUS_WORDS, layer_rows
from gdviz.problems.models.network import Network
from gdviz.problems.objective import Objective
from gdviz.scene.scene import Runner, Scene
from gdviz.ui.docks.grid import Grid
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.parts.multipliers import MultiplierTable
from gdviz.ui.docks.scores import Scores
from gdviz.ui.fields import describe
from gdviz.ui.state.context import Context
from gdviz.ui.style import as_tooltip, racer_icon
from gdviz.ui.widgets import Fold, boxed, button, column, empty, label, row, say
from gdviz.views.paint.styling import status_color

MOST_COEFFICIENTS = 60

_MOST_DIGITS_ABREAST = 9
"""Two longer numbers leave no room for the name, so the exact value goes on a row of its own."""


class ResultPanel(Panel):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        headers = [_("Racer"), _("Status"), _("Steps"), _("Evals"), _("Loss"), "‖∇J‖"]
        self.standings = Grid(headers, [_("running"), "100", "100", "8.8e-8", "8e-8"])
        describe(
            self.standings,
            _("Standings"),
            _("Each racer at the playhead: status, steps, evaluations, loss and gradient norm."),
        )
        self.standings.currentCellChanged.connect(self._choose)
        self.numbers, self.verdict, self.hopeless = label(), label("", "strong"), label("", "muted")
        self.coefficients = Grid([_("Parameter"), _("Now"), _("Exact")], ["-8.88888e-18"] * 2)
        describe(
            self.coefficients, _("Coefficients"), _("In the file's own units, beside the answer of linear algebra.")
        )
        self._fold = Fold(_("Coefficients"), self.coefficients)
        self._fold.heading.setChecked(True)
        self.findings = column()
        self.fix = button(
            _("Try the fix"),
            self._apply_fix,
            _("Show the fixed run beside this one. Undo takes it back."),
            primary=True,
        )
        self.fix_words = label()
        self._why = boxed(column(self.verdict, self.fix_words, row(self.fix, None), self.findings, self.hopeless))
        self.constraints = MultiplierTable(context)
        boxed(column(self.standings, self.numbers, self.constraints, self._why, self._fold, None), (10, 2, 10, 6), self)
        self._scores = Scores(context)
        self._runners: Any = None
        self._explained: Any = None
        self._pointed_at: Any = None

    def follow(self, scene: Scene) -> None:
        rows = [self._standing(runner, scene.at) for runner in scene.runners]
        if (scene.runners, scene.theme) != self._runners and not scene.preview:
            self.standings.narrow()
        self.standings.blockSignals(True)
        self.standings.fill(rows)
        # Evaluations are worth a column only where they differ from steps.
        self.standings.setColumnHidden(3, all(each.trace.evaluations[-1] == each.trace.steps for each in scene.runners))
        self.standings.selectRow(scene.chosen.index)
        self.standings.blockSignals(False)
        for runner in scene.runners:
            status = runner.status(scene.at)
            if status is None:
                color = QColor(scene.theme.muted)
            elif self.context.insights.is_healthy(scene, runner):
                color = QColor(scene.theme.good)
            else:
                color = status_color(scene.theme, status.code)
            self.standings.cell(runner.index, 1).setForeground(color)
            if (scene.runners, scene.theme) != self._runners:
                self.standings.cell(runner.index, 0).setIcon(racer_icon(runner.color, scene.theme))
                self.standings.cell(runner.index, 0).setToolTip(as_tooltip(runner.label))
        self._runners = scene.runners, scene.theme
        self._name_slopes(scene.race.f)
        self._show_numbers(scene)
        self.constraints.follow(scene)
        # A finding stays up while the playhead rests on its evidence.
        on_evidence = self._pointed_at == (self.context.insights.diagnosis, scene.at)
        self._explain((on_evidence or scene.chosen.status(scene.at) is not None) and not scene.preview)

    def _name_slopes(self, f: Objective) -> None:
        header = self.standings.horizontalHeaderItem(5)
        assert header is not None
        help = _("The KKT residual: what is left of the gradient after the constraints and the L1 penalty.")
        header.setText("KKT" if f.composite else "‖∇J‖")
        header.setToolTip(as_tooltip(help if f.composite else ""))

    def _standing(self, runner: Runner, at: float) -> list[str]:
        step, status, trace = runner.known_step(at), runner.status(at), runner.trace
        if status is not None:
            word = _(STATUS_WORDS[status])
        elif runner.recorded:
            word = _("recorded")
        elif self.controller.race.cancelled and not runner.finished:
            word = _("cancelled")
        else:
            word = ""
            if step:
                word = _("running")
        if runner.recorded:
            evaluations = ""
        else:
            evaluations = f"{trace.evaluations[step]:.0f}"
        about = "" if trace.measured(step) == step else "≈ "
        return [
            runner.label,
            word,
            str(step),
            evaluations,
            about + _brief(trace.losses[step], 4),
            about + _brief(trace.slopes[step], 2),
        ]

    def _show_numbers(self, scene: Scene) -> None:
        f, trace, step = scene.race.f, scene.chosen.trace, scene.chosen.step(scene.at)
        held, position = trace.held(step)
        with np.errstate(all="ignore"):
            theta = f.to_user(position)
        words = _("training loss = {loss}") if f.validation else _("loss = {loss}")
        lines = [words.format(loss=show(trace.losses[step], 10))]
        if trace.has_gaps():
            lines.insert(0, _("Losses and ‖∇J‖ as measured at step {step:,}").format(step=trace.measured(step)))
        self._fold.setVisible(bool(f.rows))
        fit = scene.race.fit
        if fit:
            lines += [self._scores.training(scene), *self._scores.validation(scene)]
            when = _("Now") if held == step else _("Step {step}").format(step=held)
            if fit.network and len(theta) > MOST_LISTED_WEIGHTS:
                self._show_layers(fit.network, theta, when)
            else:
                self._show_coefficients(f, theta, when, scene)
        else:
            lines.insert(0, f"θ = {show_all(theta, 10 if len(theta) == 1 else 6, 4)}")
            lines.append(f"∇J = {show_all(f.gradient(position), 4, 4)}" if f.cost < 1000 else "")
        if f.l1 is not None:
            penalised = position[f.l1 > 0]
            words = _("exactly 0: {zeros:,} of {count:,} weights")
            lines.append(words.format(zeros=np.count_nonzero(penalised == 0), count=len(penalised)))
        self.numbers.setText("\n".join(filter(None, lines)))

    def _show_layers(self, network: Network, theta: Array, when: str) -> None:
        self._fold.heading.setText(_("Weight norms ({count:,} parameters)").format(count=len(theta)))
        self.coefficients.fill(layer_rows(network, [theta]))
        self.coefficients.setColumnHidden(2, False)
        self.coefficients.setHorizontalHeaderLabels([_("Layer"), _("Units"), when])

    def _show_coefficients(self, f: Objective, theta: Array, when: str, scene: Scene) -> None:
        self._fold.heading.setText(_("Coefficients"))
        if f.exact is None or scene.withheld:
            exact = None
        else:
            exact = f.to_user(f.exact)
        if len(scene.survey.minima):
            exact_header = _("Exact")
        else:
            exact_header = _("One of many")
        digits, rows = scene.survey.digits, []
        stacked = digits > _MOST_DIGITS_ABREAST
        for index, name in enumerate(f.labels[:MOST_COEFFICIENTS]):
            best = ""
            if exact is not None:
                best = show(exact[index], digits)
            rows.append([name, show(theta[index], digits), best])
            if stacked and best:
                rows.append([f"    {exact_header}", best, ""])
        if len(f.names) > MOST_COEFFICIENTS:
            rows.append(["…", "", ""])
        self.coefficients.fill(rows)
        self.coefficients.setColumnHidden(2, exact is None or stacked)
        self.coefficients.setHorizontalHeaderLabels([_("Parameter"), when, exact_header])

    def _explain(self, ended: bool) -> None:
        insights = self.context.insights
        diagnosis, fix, note = insights.diagnosis if ended else None, None, ""
        if ended and self.controller.allows():  # With a goal, to find the fix is the student's task.
            fix, note = insights.fix, insights.fix_note
        if (diagnosis, fix, note) == self._explained:
            return
        self._explained = diagnosis, fix, note
        self._why.setVisible(diagnosis is not None)
        empty(self.findings)
        if diagnosis:
            self.verdict.setText(diagnosis.verdict)
            say(self.hopeless, diagnosis.hopeless)
            for finding in diagnosis.findings:
                self.findings.addWidget(self._card(finding))
        self.fix.setVisible(fix is not None)
        suggestion = ""
        if fix:
            suggestion = _("Suggestion: {summary}.").format(summary=fix.summary) + f"\n{fix.outcome}"
        say(self.fix_words, sentences(suggestion, note))

    def _card(self, finding: Finding) -> QWidget:
        card = QFrame()
        card.setProperty("role", "card")
        evidence = button(_("Show me"), partial(self._show_evidence, finding), _("Show the evidence in the views."))
        top = row(label(finding.title, "strong"), evidence)
        top.setStretch(0, 1)
        return boxed(column(top, label(finding.message), spacing=2), (8, 5, 6, 7), card)

    def _show_evidence(self, finding: Finding) -> None:
        evidence, view = finding.evidence, self.controller.experiment.view
        self.controller.look(plot=evidence.plot, ellipse=evidence.ellipse or view.ellipse, log=None, show=None)
        self.context.playback.seek(evidence.step)
        self._pointed_at = self.context.insights.diagnosis, evidence.step

    def _apply_fix(self) -> None:
        fix = self.context.insights.fix
        if fix and self.controller.settled:
            now = self.controller.experiment
            self.controller.edit(fix.beside.but(**now.words).with_view(camera=now.view.camera))

    def _choose(self, index: int) -> None:
        if 0 <= index < len(self.controller.experiment.racers):
            self.controller.look(chosen=index)


def _brief(value: float, digits: int) -> str:
    if 0 < abs(value) < 10 ** (1 - digits // 2) / 100:
        return f"{value:.{digits // 2 - 1}e}".replace("e-0", "e-")
    return next(
        (text for count in range(digits, 0, -1) if len(text := show(value, count)) <= digits + 3), show(value, 1)
    )
