"""The Run dock: when a run stops, and its seed."""

from functools import partial

from gdviz.core.i18n import N_, _
from gdviz.experiment.experiment import MAX_STEPS, SEED, TOL
from gdviz.ui.docks.panel import Panel
from gdviz.ui.fields import Choice, Form
from gdviz.ui.state.context import Context
from gdviz.ui.state.listener import Report
from gdviz.ui.widgets import boxed, column, label

_STOPS = {
    "gradient": (
        N_("Gradient is tiny"),
        N_("Stop once the gradient and the way left have both shrunk by the tolerance."),
    ),
    "loss-change": (
        N_("Loss stops changing"),
        N_("The classic test: stop once the loss moves by less than the tolerance."),
    ),
    "none": (N_("Never"), N_("Take every step up to the limit.")),
}


class RunPanel(Panel):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        form, self.about = Form(), label("", "muted")
        self.steps = form.number(_("Max steps"), MAX_STEPS, partial(self._set, "max_steps"))
        stops = {name: _(title) for name, (title, _help) in _STOPS.items()}
        self.stop = form.add(_("Stop when"), Choice(stops), _("The rule that ends a run before its last step."))
        self.stop.picked.connect(partial(self._set, "stop"))
        form.rows.addRow(self.about)
        self.tol = form.number(_("Tolerance"), TOL, partial(self._set, "tol"))
        self.seed = form.number(_("Seed"), SEED, partial(self._set, "seed"))
        boxed(column(form, None), (10, 2, 10, 6), self)

    def refresh(self) -> None:
        experiment = self.controller.experiment
        self.steps.set_value(experiment.max_steps)
        self.stop.set_value(experiment.stop)
        self.about.setText(_(_STOPS[experiment.stop][1]))
        self.tol.set_value(experiment.tol)
        self.seed.set_value(experiment.seed)
        for name, widget in ("max_steps", self.steps), ("stop", self.stop), ("tol", self.tol), ("seed", self.seed):
            widget.setEnabled(self.controller.allows(name))

    def _set(self, name: str, value: object, dragging: bool = False, report: Report | None = None) -> None:
        self.controller.edit(self.controller.experiment.but(**{name: value}), dragging, report=report)
