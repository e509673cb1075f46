"""The part of the Problem dock that describes a fit."""

from PySide6.QtWidgets import QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.core.settings import join_spec, split_spec
from gdviz.core.text import listed
from gdviz.experiment.experiment import BATCH_SIZE
from gdviz.problems.fits.losses import LOSSES
from gdviz.problems.kinds import L2
from gdviz.problems.models.specs import MODELS, FormulaSpec
from gdviz.tables import UnclearTarget
from gdviz.ui.docks.fit_parts import GeneratedPart, NetworkPart, ValidationPart
from gdviz.ui.docks.formula_box import FormulaBox
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.parts.choices import ScalingChoice
from gdviz.ui.docks.parts.constants import ConstantsPart
from gdviz.ui.fields import Choice, Form, SettingsForm, TextField
from gdviz.ui.sources import Sources
from gdviz.ui.state.context import Context
from gdviz.ui.state.listener import Report
from gdviz.ui.widgets import Fold, boxed, check, column, label, row, say, say_briefly, tool
from gdviz.views.typeset.labels import FormulaLabel


class DataPanel(Panel):
    def __init__(self, context: Context, sources: Sources) -> None:
        super().__init__(context)
        self.summary, self.notes, self.error = label(), label("", "muted"), label("", "error")
        self.error.hide()
        self._sources, self._picked = sources, ""
        self.columns = tool("table", _("See the table, and choose target and features."), sources.pick_columns)
        self.form, self._scoring, scaling, rare = Form(), Form(), Form(), Form()
        models = {spec.kind: _(spec.title) for spec in (MODELS | {FormulaSpec.kind: FormulaSpec}).values()}
        self.model = self.form.add(_("Model"), Choice(models), _("What turns the features into a prediction."))
        self.model.picked.connect(self._pick_model)
        self.degree = self.form.add(_("Degree"), TextField(), _("The highest power of each feature."))
        self.degree.entered.connect(self._set_degree)
        self.units = self.form.add(_("Layers"), TextField(), _("The units in each hidden layer, such as 8,8."))
        self.units.entered.connect(lambda text: context.edits.change_model(f"mlp:{text}", self.units.report))
        self.network = NetworkPart(context, self.form)
        help = _("The prediction. Names of columns are data, and other names are parameters.")
        self.formula = self.form.add(_("Model formula"), FormulaBox(), help, labelled=False)
        self.form.rows.addRow(self.formula.error)
        self.formula.typed.connect(lambda text: context.edits.change_model(text, self.formula.report))
        self.constants = ConstantsPart(context)
        self.form.rows.addRow(self.constants)
        losses = {name: _(loss.title) for name, loss in LOSSES.items()}
        self.loss = self._scoring.add(
            _("Loss"), Choice(losses), _("How errors are scored. Courses differ by a factor of 2.")
        )
        self.loss.picked.connect(lambda name: self._set(loss=name))
        self.loss_settings = SettingsForm(self._set_loss_setting)
        self.model_formula, self.loss_formula = FormulaLabel(), FormulaLabel()
        self.scale = ScalingChoice(context, scaling, self._report)
        self.l2 = rare.number("L2", L2, lambda value, dragging, report: self._set(dragging, report, l2=value))
        help = _("The weights that are penalised: raw, or scaled as for standardised features.")
        self.penalize = rare.add(_("Penalise"), Choice({"raw": _("Raw weights"), "scaled": _("Scaled weights")}), help)
        self.penalize.picked.connect(lambda which: self._set(penalize=which))
        self._rare = rare
        self.batch = rare.number(_("Batch size"), BATCH_SIZE, self._set_batch, optional=True)
        self.shuffle = check(
            _("Shuffle"), self._set_shuffle, _("Whether mini-batches take the rows in a new order each epoch.")
        )
        self.more = Fold(_("Mini-batches and L2"), rare, self.shuffle)
        top = row(self.summary, self.columns)
        top.setStretch(0, 1)
        self.validation, self.generated = ValidationPart(context, sources), GeneratedPart(context)
        formulas = self.model_formula, self.loss_formula
        parts = top, self.notes, self.form, self._scoring, self.loss_settings, *formulas, scaling
        folds = self.network, self.validation, self.more, self.generated
        boxed(column(*parts, *folds, self.error, spacing=5), into=self)

    def refresh(self) -> None:
        experiment, started = self.controller.experiment, self.controller.started
        problem = experiment.problem.fit
        if problem is None:
            return
        kind, detail = problem.model.kind, problem.model.detail
        self.model.set_value(kind)
        is_asked_for = experiment.goal is not None and self.controller.allows("degree", "model")
        has_degree = kind == "poly" or (kind == "logistic" and bool(detail or is_asked_for))
        self.degree.set_text(detail if has_degree else "", "2" if kind == "poly" else "1")
        self.units.set_text(detail if kind == "mlp" else "", "8")
        self.formula.set_formula(detail if kind == "formula" else "", self.controller.resting)
        self.form.show_row(self.degree, has_degree)
        for field, name in ((self.units, "mlp"), (self.formula, "formula")):
            self.form.show_row(field, kind == name)
        self.constants.refresh()
        self.scale.refresh()
        self.l2.set_value(problem.l2)
        self.penalize.set_value(problem.penalize)
        self._rare.show_row(self.penalize, bool(problem.l2) and not problem.model.names_columns)
        for part in self.network, self.validation, self.generated:
            part.refresh(problem)
        self.batch.set_value(experiment.batch_size, placeholder=_("all rows"))
        self.shuffle.setChecked(experiment.shuffle)
        is_asked_for = experiment.goal is not None and self.controller.allows("l2", "batch_size")
        self.more.suggest(bool(problem.l2 or experiment.batch_size or is_asked_for))
        self._show_lock()
        f = None
        if started:
            f = started.race.fit
        if f:
            titled, words = problem.data.titled, _("{target} from {features}, in {rows:,} rows of {name}")
            names = {"name": problem.data.title[:60], "target": titled(problem.target)[:40]}
            features = listed([titled(name) for name in problem.features], 4)
            self.summary.setText(words.format(rows=f.rows, features=features[:120], **names))
            say_briefly(self.notes, sentences(*f.notes))
            self._scoring.setVisible(not f.classifies)
            self.network.task.set_value("classify" if f.classifies else "regress")
            self.loss.set_value(split_spec(problem.loss)[0])
            self.loss_settings.set_values(f.loss.settings().values(), f.loss.values())
            for line, equation in zip((self.model_formula, self.loss_formula), f.equations(problem.l1), strict=True):
                line.set_equation(equation, steady=self.controller.dragging)

    def _show_lock(self) -> None:
        freed_by: dict[QWidget, tuple[str, ...]] = {
            self.columns: ("features",),
            self.model: ("model", "degree"),
            self.degree: ("model", "degree"),
            self.units: ("model", "width"),
            self.formula: ("model",),
            self.l2: ("l2",),
            self.penalize: ("penalize",),
            self.batch: ("batch_size",),
            self.shuffle: ("shuffle",),
        }
        for widget in *freed_by, self.loss, self.loss_settings, self.generated:
            widget.setEnabled(self.controller.allows(*freed_by.get(widget, ())))

    def _report(self, error: InputError | None) -> None:
        say(self.error, str(error or ""))

    def _set(self, dragging: bool = False, report: Report | None = None, **changes: object) -> None:
        self.controller.edit(
            self.controller.experiment.with_problem(**changes), dragging, report=report or self._report
        )

    def _pick_model(self, kind: str) -> None:
        problem = self.controller.experiment.problem.fit
        assert problem is not None
        numeric = [c.name for c in problem.data.columns if not c.labels and c.name != problem.target]
        feature = next((name for name in (*problem.features, *numeric) if name in numeric), "x")
        if feature.isidentifier():
            name = feature
        else:
            name = f"`{feature}`"
        first, second = [letter for letter in "abcpqr" if letter not in map(str.lower, problem.data.names)][:2]
        usual = {"poly": "poly:2", "mlp": "mlp:8", "formula": f"{first}*{name} + {second}"}
        self._picked = usual.get(kind, kind)
        self.context.edits.change_model(self._picked, self._refuse_model)

    def _set_degree(self, text: str) -> None:
        self.context.edits.change_model(f"{self.model.value()}:{text}", self.degree.report)

    def _refuse_model(self, error: InputError | None) -> None:
        unclear = isinstance(error, UnclearTarget)
        self._report(None if unclear else error)
        self.refresh()
        if unclear:
            self._sources.ask_for_target(self._picked)

    def _set_loss_setting(self, name: str, value: float, dragging: bool, report: Report) -> None:
        self._set(dragging, report, loss=join_spec(self.loss.value(), {name: value}))

    def _set_batch(self, size: int | None, dragging: bool, report: Report) -> None:
        self.controller.edit(self.controller.experiment.but(batch_size=size), dragging, report=report)

    def _set_shuffle(self, on: bool) -> None:
        self.controller.edit(self.controller.experiment.but(shuffle=on))
