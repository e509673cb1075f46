"""The Optimizers dock: who races, and the chosen racer's settings."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QToolButton

from gdviz.core.i18n import _, sentences
from gdviz.core.numbers import show
from gdviz.core.settings import join_spec
from gdviz.experiment.experiment import BATCH_SIZE, CLIP, LR, MAX_STEPS, MOST_RACERS, NOISE, Racer
from gdviz.optimizers import OPTIMIZERS, title_of
from gdviz.optimizers.schedules import schedule_from
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.parts.choices import ScheduleChoice
from gdviz.ui.docks.parts.rules import RuleChoice, RuleMenu
from gdviz.ui.fields import Form, NumberField, SettingsForm, describe
from gdviz.ui.state.context import Context
from gdviz.ui.state.listener import Report
from gdviz.ui.style import racer_icon
from gdviz.ui.widgets import Fold, boxed, button, column, label, row, say, tool


class RacersPanel(Panel):
    has_settings = True

    def __init__(self, context: Context, pick_plugin: Callable[[], None]) -> None:
        super().__init__(context)
        self.list = QListWidget()
        describe(self.list, _("Racers"), _("Click to choose a racer, double-click to rename it, untick to hide it."))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.list.currentRowChanged.connect(self._choose)
        self.list.itemChanged.connect(self._item_changed)
        self._listed: Any = None
        self.add = tool("add", _("Add a racer"), None)
        self.add.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.menu = RuleMenu(self, lambda name: self._add(Racer(name)), pick_plugin)
        self._offered: object = None
        self.add.setMenu(self.menu)
        self.duplicate = tool("copy", _("Duplicate this racer"), self._duplicate)
        self.remove = tool("remove", _("Remove this racer"), self._remove)
        self.forget = button(
            _("Remove the recorded paths"), lambda: self.controller.edit(self.controller.experiment.but(paths=()))
        )
        self.rule, self.refusal = RuleChoice(), label("", "error")
        self._refused_in: object = None
        describe(self.rule, _("Optimizer"), _("The rule that turns gradients into steps."))
        self.rule.picked.connect(self._set_rule)
        self.summary, self.limit = label("", "muted"), label("", "muted")
        form, timing, rare = Form(), Form(), Form()
        help = sentences(_(LR.help), _("Leave it empty to have one chosen."))
        self.rate = form.add(_("Rate η"), NumberField(LR, optional=True), help)
        self.rate.edited.connect(lambda value, dragging: context.edits.set_rate(value, dragging, self.rate.report))
        self._batches = Form()
        self.batch = self._batches.number(
            _("Batch size"), BATCH_SIZE, lambda value, *how: self._set(*how, batch_size=value, lr=self._racer.lr), True
        )
        self._rates = form
        self.settings = SettingsForm(self._set_setting)
        self.schedule = ScheduleChoice(context, timing)
        self.schedule_settings = SettingsForm(self._set_schedule_setting)
        self.clip = rare.number(_("Clip"), CLIP, lambda value, *how: self._set(*how, clip=value), optional=True)
        self.noise = rare.number(_("Noise"), NOISE, lambda value, *how: self._set(*how, noise=value))
        self.steps = rare.number(_("Max steps"), MAX_STEPS, lambda value, *how: self._set(*how, max_steps=value), True)
        self.more = Fold(_("Schedule, clipping and noise"), timing, self.schedule_settings, rare)
        tools = row(self.rule, self.add, self.duplicate, self.remove, spacing=0)
        parts = (
            self.list,
            self.forget,
            tools,
            self.refusal,
            self.summary,
            form,
            self.limit,
            self.settings,
            self._batches,
            self.more,
            None,
        )
        boxed(column(*parts, spacing=5), (10, 2, 10, 6), self)
        context.controller.examined.connect(self.catch_up)

    @property
    def _racer(self) -> Racer:
        return self.controller.experiment.racers[self.controller.chosen]

    def refresh(self) -> None:
        experiment, racer, theme = self.controller.experiment, self._racer, self.controller.theme
        rows = list(
            zip(experiment.labels(), experiment.colors(), [each.hidden for each in experiment.racers], strict=True)
        )
        with QSignalBlocker(self.list):
            if (rows, theme.dark) != self._listed:
                self._listed = rows, theme.dark
                while self.list.count() > len(rows):
                    self.list.takeItem(self.list.count() - 1)
                for index, (name, color, hidden) in enumerate(rows):
                    item = self.list.item(index) or QListWidgetItem(self.list)
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                    item.setText(name)
                    item.setIcon(racer_icon(color, theme))
                    item.setCheckState(Qt.CheckState.Unchecked if hidden else Qt.CheckState.Checked)
                self.list.setFixedHeight(self.list.sizeHintForRow(0) * min(len(rows), 6) + 6)
            self.list.setCurrentRow(self.controller.chosen)
        self.forget.setVisible(bool(experiment.paths))
        self.remove.setEnabled(len(rows) > 1 and self.controller.allows())
        for adding in (self.add, self.duplicate):
            adding.setEnabled(len(rows) < MOST_RACERS and self.controller.allows())
        rule, schedule = OPTIMIZERS[racer.optimizer], schedule_from(racer.schedule)
        self._offer_rules()
        self.rule.set_value(racer.optimizer)
        if self._refused_in != (experiment.problem, racer):
            self.refusal.hide()
        say(self.summary, _(vars(rule).get("summary", "")))
        self._rates.setVisible(rule.traits.has_rate)
        if rule.traits.has_rate:
            self._show_rate(racer)
        else:
            say(self.limit, "")
        self.settings.set_values(rule.settings().values(), racer.settings)
        self.schedule.refresh()
        self.schedule_settings.set_values(reversed(schedule.settings().values()), schedule.values())
        self._batches.setVisible(experiment.problem.fit is not None)
        self.batch.set_value(racer.batch_size, experiment.batch_size, _("all rows"))
        self.clip.set_value(racer.clip, placeholder=_("off"))
        self.noise.set_value(racer.noise)
        self.steps.set_value(racer.max_steps, experiment.max_steps)
        is_asked_for = experiment.goal is not None and self.controller.allows("schedule", "clip", "noise")
        self.more.suggest(bool(racer.schedule != "constant" or racer.clip or racer.noise or is_asked_for))
        self._show_lock()

    def _show_lock(self) -> None:
        allows = self.controller.allows
        for name, widget in (
            ("optimizer", self.rule),
            ("lr", self.rate),
            ("batch_size", self.batch),
            ("schedule", self.schedule_settings),
            ("clip", self.clip),
            ("noise", self.noise),
            ("max_steps", self.steps),
        ):
            widget.setEnabled(allows(name))
        for name, field in self.settings.fields.items():
            field.setEnabled(allows(name, "optimizer"))

    def _offer_rules(self) -> None:
        unsuited = self.context.insights.unsuited
        offered = list(OPTIMIZERS.values()), unsuited
        if self._offered != offered:
            self._offered = offered
            self.rule.offer_rules(unsuited)
            self.menu.offer_rules(unsuited)

    def _show_rate(self, racer: Racer) -> None:
        """The slider covers five powers of ten around the rate, and moves only when the rate leaves them."""
        rate, limit, slider = (
            self.controller.pinned.racers[self.controller.chosen].lr,
            self.context.insights.limit,
            self.rate.slider,
        )
        if rate is None:
            return
        if self.controller.question.is_open:
            limit = None
        if not slider.isSliderDown() and not 0.08 < self.rate.share(rate) < 0.92:
            middle = min(max(rate, 1e-300), 1e300)
            self.rate.span = middle / 1e3, middle * 1e2
        self.rate.set_value(racer.lr, rate)
        slider.limit = None
        if limit:
            slider.limit = self.rate.share(limit)
        slider.update()
        notes = []
        if racer.lr is None:
            notes = [_("Chosen for you.")]
        if limit:
            notes += [_("Stable below {limit} at the start.").format(limit=show(limit, 3))]
            if racer.lr is None and rate > limit:
                notes.append(_("A larger rate did better in short trials."))
        started = self.controller.started
        is_own = not self.controller.experiment.title and self.controller.allows()
        if racer.lr is not None and started and started.race.f.scaled and is_own:
            notes.append(_("Scaling is on. Set it to None if your own program does not scale."))
        if not self.controller.dragging:  # Nothing may shift during a drag.
            say(self.limit, sentences(*notes))

    def _set(self, dragging: bool = False, report: Report | None = None, **changes: Any) -> None:
        """The rate stays as it is, so that only one thing changes."""
        index = self.controller.chosen
        changes.setdefault("lr", self.controller.pinned.racers[index].lr)
        self.controller.edit(self.controller.experiment.with_racer(index, **changes), dragging, report=report)

    def _set_rule(self, name: str) -> None:
        reason = self.context.insights.unsuited.get(name)
        if reason:
            self._refused_in = self.controller.experiment.problem, self._racer
            say(self.refusal, _("{rule}: {reason}").format(rule=title_of(name), reason=reason))
            self.rule.set_value(self._racer.optimizer)
        elif name != self._racer.optimizer:
            self._set(optimizer=name, settings={}, lr=None)

    def _set_setting(self, name: str, value: float, dragging: bool, report: Report) -> None:
        self._set(dragging, report, settings=self._racer.settings | {name: value})

    def _set_schedule_setting(self, name: str, value: float, dragging: bool, report: Report) -> None:
        values = schedule_from(self._racer.schedule).values() | {name: value}
        self._set(dragging, report, schedule=join_spec(self.schedule.value(), values))

    def _choose(self, index: int) -> None:
        if index >= 0:
            self.controller.look(chosen=index)

    def _item_changed(self, item: QListWidgetItem) -> None:
        experiment, index = self.controller.experiment, self.list.row(item)
        renamed = {}
        if item.text() != experiment.labels()[index]:
            renamed = {"name": item.text().strip()[:100]}
        self._listed = None
        self.controller.edit(
            experiment.with_racer(index, hidden=item.checkState() == Qt.CheckState.Unchecked, **renamed)
        )
        self.refresh()

    def _add(self, racer: Racer) -> None:
        experiment = self.controller.experiment
        self.controller.edit(experiment.with_added(racer).with_view(chosen=len(experiment.racers)))

    def _duplicate(self) -> None:
        self._add(self.controller.pinned.racers[self.controller.chosen].but(name=""))

    def _remove(self) -> None:
        experiment, index = self.controller.experiment, self.controller.chosen
        racers = [racer.but(color=color) for racer, color in zip(experiment.racers, experiment.colors(), strict=True)]
        del racers[index]
        self.controller.edit(experiment.but(racers=tuple(racers)).with_view(chosen=max(index - 1, 0)))
