"""The folds of the Problem dock that only some fits need: a network's choices, validation, and generated data."""

from functools import partial

from PySide6.QtWidgets import QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.settings import Setting, join_spec
from gdviz.experiment.changes import with_problem
from gdviz.experiment.experiment import EARLY_STOP
from gdviz.problems.kinds import VALIDATION, FitProblem
from gdviz.problems.models.activations import activation_from
from gdviz.problems.models.first_weights import initializer_from
from gdviz.tables import generate
from gdviz.ui.docks.parts.choices import ActivationChoice, FirstWeightsChoice
from gdviz.ui.fields import Choice, Form, NumberField, SettingsForm
from gdviz.ui.sources import Sources
from gdviz.ui.state.context import Context
from gdviz.ui.state.listener import Report
from gdviz.ui.widgets import Fold, boxed, button, column, label, row, say, tool

_ROWS = Setting("rows", 100, N_("How many points are generated."), 10, 100_000, whole=True, log=True, slider=(10, 2000))
_NOISE = Setting("noise", 0.1, N_("How far the points are scattered."), 0, 100, slider=(0, 1))


class NetworkPart(QWidget):
    """The activation is the choice most often made, so it goes in `beside`, the form that has the layers."""

    def __init__(self, context: Context, beside: Form) -> None:
        super().__init__()
        self.context, self._beside = context, beside
        self.activation = ActivationChoice(context, beside, self._report)
        form, self.error = Form(), label("", "error")
        tasks = {"classify": _("Classify"), "regress": _("Regress")}
        self.task = form.add(_("Task"), Choice(tasks), _("Whether the target holds classes or amounts."))
        self.task.picked.connect(lambda task: self._set(task=task))
        self.init = FirstWeightsChoice(context, form, self._report)
        self.init_settings = SettingsForm(self._set_init_setting)
        self.fold = Fold(_("Task and first weights"), form, self.init_settings)
        boxed(column(self.fold, self.error), into=self)
        self.error.hide()

    def refresh(self, problem: FitProblem) -> None:
        self.setVisible(problem.model.has_layers)
        self._beside.show_row(self.activation, problem.model.has_layers)
        self.activation.refresh()
        self.init.refresh()
        initializer = initializer_from(problem.init or activation_from(problem.activation).init)
        self.init_settings.set_values(initializer.settings().values(), initializer.values())
        controller = self.context.controller
        self.fold.suggest(bool(problem.init or (controller.experiment.goal and controller.allows("init"))))
        self.task.setEnabled(controller.allows())
        self.init_settings.setEnabled(controller.allows("init"))

    def _set(self, dragging: bool = False, report: Report | None = None, **changes: object) -> None:
        """The start, and rates that were not typed, are chosen again."""
        controller = self.context.controller
        experiment = self.context.edits.with_free_rates(controller.experiment)
        changed = with_problem(experiment, experiment.problem.but(**changes))
        controller.edit(changed, dragging, report=report or self._report)

    def _set_init_setting(self, name: str, value: float, dragging: bool, report: Report) -> None:
        self._set(dragging, report, init=join_spec(self.init.value(), {name: value}))

    def _report(self, error: InputError | None) -> None:
        say(self.error, str(error or ""))


class ValidationPart(QWidget):
    def __init__(self, context: Context, sources: Sources) -> None:
        super().__init__()
        self.controller, self._form = context.controller, Form()
        self.share = self._form.add(_("Share"), NumberField(VALIDATION, optional=True), _(VALIDATION.help))
        self.share.edited.connect(self._set_share)
        self.early_stop = self._form.number(_("Early stop"), EARLY_STOP, self._set_early_stop, optional=True)
        self.about, self.error = label("", "muted"), label("", "error")
        help = _("Score the model on a second table, which has the same columns.")
        self.table = button(_("Table…"), partial(sources.pick_validation, self._report), help)
        self.remove = tool("remove", _("Stop using this table"), partial(self._set_share, None, False))
        source = row(self.about, self.remove, self.table)
        source.setStretch(0, 1)
        self.fold = Fold(_("Validation"), self._form, source, self.error)
        boxed(column(self.fold), into=self)
        self.error.hide()

    def refresh(self, problem: FitProblem) -> None:
        table, started = problem.validation_data, self.controller.started
        self.share.set_value(problem.validation, placeholder=_("off"))
        self.early_stop.set_value(self.controller.experiment.early_stop, placeholder=_("off"))
        self._form.show_row(self.share, table is None)
        self._form.show_row(self.early_stop, problem.validates)
        self.remove.setVisible(table is not None)
        about = ""
        if problem.validates and started and started.race.f.validation:
            words = _("{rows:,} rows held out") if table is None else _("{rows:,} rows of {name}")
            about = words.format(rows=started.race.f.validation.rows, name=table and table.title[:60])
        self.about.setText(about)
        self.fold.suggest(problem.validates)
        self.early_stop.setEnabled(self.controller.allows("early_stop"))
        for widget in self.share, self.table, self.remove:
            widget.setEnabled(self.controller.allows())

    def _set_share(self, share: float | None, dragging: bool) -> None:
        experiment = self.controller.experiment
        problem = experiment.problem.but(validation=share or None, validation_data=None)  # The slider's end is off.
        self._report(None)
        self.controller.edit(with_problem(experiment, problem), dragging, report=self.share.report)

    def _set_early_stop(self, steps: int | None, dragging: bool, report: Report) -> None:
        self.controller.edit(self.controller.experiment.but(early_stop=steps), dragging, report=report)

    def _report(self, error: InputError | None) -> None:
        say(self.error, str(error or ""))


class GeneratedPart(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.controller, form = context.controller, Form()
        self.rows = form.number(_("Points"), _ROWS, partial(self._generate, "rows"))
        self.noise = form.number(_("Noise"), _NOISE, partial(self._generate, "noise"))
        self.fold = Fold(_("Generated data"), form)
        boxed(column(self.fold), into=self)

    def refresh(self, problem: FitProblem) -> None:
        recipe = problem.data.recipe
        self.setVisible(recipe is not None)
        if recipe:
            self.rows.set_value(len(problem.data))
            self.noise.set_value(recipe.noise)

    def _generate(self, name: str, value: float, dragging: bool, report: Report) -> None:
        experiment = self.controller.experiment
        table = experiment.problem.table
        if table and table.recipe:
            how = {"rows": len(table), "noise": table.recipe.noise, name: value}
            table = generate(table.recipe.kind, int(how["rows"]), how["noise"], experiment.seed)
            self.controller.edit(experiment.with_table(table), dragging, report=report)
