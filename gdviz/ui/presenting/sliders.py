"""The large sliders, and the dialog in which an author chooses them."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDialog, QLabel, QSizePolicy, QVBoxLayout, QWidget

from gdviz.analysis.sliders import MOST_SLIDERS, SliderSetting, offered, shown_sliders
from gdviz.core.i18n import _
from gdviz.core.settings import Setting
from gdviz.experiment.race import Race
from gdviz.ui.dialogs.base import fill
from gdviz.ui.docks.panel import Panel
from gdviz.ui.fields import NumberField, describe
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, button, check, column, empty, label, say

_SHEET = """
QSlider { min-height: 30px; }
QSlider::groove:horizontal { height: 8px; border-radius: 4px; }
QSlider::sub-page:horizontal { border-radius: 4px; }
QSlider::handle:horizontal { width: 8px; margin: -10px 0; border-width: 3px; }
QLineEdit { font-weight: 600; padding: 0 4px; }
"""


class LargeField(NumberField):
    """Its name and its number stand above a slider of the whole width."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self.name = QLabel(textFormat=Qt.TextFormat.PlainText)
        self.name.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.row.removeWidget(self.slider)
        self.row.insertWidget(0, self.name, 1)
        layout = self.layout()
        assert isinstance(layout, QVBoxLayout)
        layout.insertWidget(1, self.slider)
        self.line.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.slider.sliderPressed.connect(self.line.clearFocus)  # So that Space plays again.


class Sliders(Panel):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.fields: dict[str, LargeField] = {}
        self.complaint = label("", "warning")
        self._rows = column(spacing=4)
        self._made_for: object = None
        self.setStyleSheet(_SHEET)
        boxed(column(self._rows, self.complaint), into=self)
        context.controller.examined.connect(self.catch_up)

    def refresh(self) -> None:
        controller = self.controller
        if not controller.started or not controller.settled:
            return
        race, experiment = controller.started.race, controller.experiment
        sliders, error = shown_sliders(race, experiment)
        say(self.complaint, str(error or ""))
        key = sliders, experiment.words, [racer.optimizer for racer in experiment.racers], experiment.problem.entry
        if key != self._made_for and not controller.dragging:
            self._made_for = key
            self._make(race, sliders)
        for slider in sliders:
            field = self.fields.get(slider.name)
            if field and not field.slider.isSliderDown():
                self._show(field, slider, race)

    def _make(self, race: Race, sliders: list[SliderSetting]) -> None:
        for field in self.fields.values():
            field.blockSignals(True)  # What was typed or slid is not for the fields that come next.
            field.line.clearFocus()
        empty(self._rows)
        self.fields = {slider.name: LargeField(slider.setting(race)) for slider in sliders}
        for slider, field in zip(sliders, self.fields.values(), strict=True):
            describe(field, slider.title, f"{_(field.setting.help or slider.title)} {field.setting.interval}")
            field.edited.connect(partial(self._set, slider, field))
            self._rows.addWidget(field)

    def _show(self, field: LargeField, slider: SliderSetting, race: Race) -> None:
        experiment, value = self.controller.experiment, slider.value(race)
        name = slider.title
        if slider.of_racer and len(experiment.racers) > 1:
            name = f"{name} · {experiment.labels()[slider.index]}"
        field.ensurePolished()
        metrics = field.name.fontMetrics()
        field.line.setFixedWidth(metrics.horizontalAdvance("0.00088") + 18)
        room = self.width() - field.line.width() - 8
        field.name.setText(metrics.elidedText(name, Qt.TextElideMode.ElideRight, room))
        if value and not 0 <= field.share(value) <= 1:
            field.span = slider.setting(race).slider
        field.set_value(value)
        field.setEnabled(self.controller.allows(slider.name))
        limit, is_chosen = self.context.insights.limit, slider.index == experiment.chosen
        field.slider.limit = None
        if slider.name == "lr" and is_chosen and limit and not self.controller.question.is_open:
            field.slider.limit = field.share(limit)
        field.slider.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.catch_up()

    def _set(self, slider: SliderSetting, field: LargeField, value: float, dragging: bool) -> None:
        """The rates and the start stay as they are, so that only one thing changes."""
        controller = self.controller
        if not controller.started or controller.opening or (dragging and slider.reshapes):
            return
        if slider.reshapes:
            held = controller.experiment
        elif slider.of_racer:
            held = controller.experiment.with_racer(slider.index, lr=controller.pinned.racers[slider.index].lr)
        else:
            held = self.context.edits.held_still()
        controller.edit(slider.applied(controller.started.race, held, value), dragging, report=field.report)


class SlidersDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context, race: Race) -> None:
        super().__init__(parent)
        self._controller = context.controller
        experiment = self._controller.experiment
        shown = [slider.name for slider in shown_sliders(race, experiment)[0]]
        known = offered(race, experiment.chosen)
        self.boxes = {
            name: check(known[name].title, self._limit, known[name].title) for name in dict.fromkeys([*shown, *known])
        }
        for name in shown:
            self.boxes[name].setChecked(True)
        words = _("Tick up to {limit} settings. In presenter mode, each gets a large slider in this scene.")
        self.ok = button(_("Apply"), self._apply, primary=True)
        parts = label(words.format(limit=MOST_SLIDERS)), column(*self.boxes.values())
        fill(self, _("Sliders"), *parts, buttons=[self.ok], closing=_("Cancel"))
        self.setMinimumWidth(380)
        self._limit(True)

    @property
    def _ticked(self) -> tuple[str, ...]:
        return tuple(name for name, box in self.boxes.items() if box.isChecked())

    def _limit(self, _on: bool) -> None:
        for box in self.boxes.values():
            box.setEnabled(box.isChecked() or len(self._ticked) < MOST_SLIDERS)

    def _apply(self) -> None:
        self._controller.edit(self._controller.experiment.with_view(sliders=self._ticked))
        self.accept()
