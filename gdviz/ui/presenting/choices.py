"""Presenter mode's drop-downs, for what a goal leaves free and no slider can set."""

from PySide6.QtWidgets import QFormLayout

from gdviz.analysis.sliders import shown_sliders
from gdviz.core.i18n import _
from gdviz.homework.wording import phrases
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.parts.choices import ActivationChoice, FirstWeightsChoice, ScalingChoice, ScheduleChoice
from gdviz.ui.fields import Form
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, column, label, say


class Choices(Panel):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._form, self.elsewhere = Form(), label("", "muted")
        self._form.rows.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapAllRows)
        self.elsewhere.setObjectName("small")
        kinds = ScalingChoice, ActivationChoice, FirstWeightsChoice, ScheduleChoice
        self.fields = {kind.name: kind(context, self._form) for kind in kinds}
        boxed(column(self._form, self.elsewhere), into=self)
        context.controller.raced.connect(self.catch_up)

    def refresh(self) -> None:
        controller, experiment = self.controller, self.controller.experiment
        free = experiment.goal.free if experiment.goal else ()
        self._form.setVisible(any(name in free for name in self.fields))
        for name, field in self.fields.items():
            self._form.show_row(field, name in free)
            field.refresh()
        if controller.started and controller.settled:
            sliders, _complaint = shown_sliders(controller.started.race, experiment)
            at_hand = {"start", *self.fields, *(slider.name for slider in sliders)}
            missing = [name for name in free if name not in at_hand]
            note = ""
            if missing:
                note = _("Press Esc to change {free}.").format(free=phrases(missing))
            say(self.elsewhere, note)
