"""The Explore dock: outcome maps, tuning, and checking the user's own work."""

from collections.abc import Callable
from functools import partial

from gdviz.analysis import sweep
from gdviz.analysis.problem_settings import problem_settings, swept_constants
from gdviz.analysis.tune import SEEDS, Tuning, tune
from gdviz.core.i18n import _
from gdviz.experiment.experiment import Experiment
from gdviz.optimizers import OPTIMIZERS
from gdviz.optimizers.explain import titled
from gdviz.ui.docks.panel import Panel
from gdviz.ui.fields import Choice, Form, NumberField, describe
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, button, check, column, label, row, say


class ExplorePanel(Panel):
    def __init__(self, context: Context, check_work: Callable[[], None]) -> None:
        super().__init__(context)
        maps, self._seeds = context.maps, 1
        help = _("Colour every start by the minimum that the chosen racer reaches from it. Click one to replay it.")
        self.basins = check(_("Basins"), maps.show_basins, help)
        self.grid = Choice({size: f"{size} × {size}" for size in (64, 128, 256, 512, 1024)})
        describe(self.grid, _("Starts"), _("How many starts the map of basins tries."))
        self.grid.picked.connect(lambda size: self.controller.look(starts=size))
        help = _("Run the chosen racer for many values of one or two settings. Click a result to replay it.")
        self.sweeping = check(_("Sweep"), lambda on: self._vary(on), help)
        self.first, self.second = Choice(), Choice()
        for choice, name in ((self.first, _("First setting")), (self.second, _("Second setting"))):
            describe(choice, name, help)
            choice.picked.connect(lambda _name: self._vary(True))
        help = _("Each value makes another problem, which the racer's own rate may not suit.")
        self.choose_rates = check(_("Choose a rate for each value"), maps.choose_rates, help)
        self.choose_rates.hide()
        help = _("Give every racer the same budget to find its best rate.")
        self.tune = button(_("Tune all"), self._tune, help)
        form = Form()
        self.seeds = form.add(_("Seeds"), NumberField(SEEDS), _(SEEDS.help))
        self.seeds.slider.hide()
        self.seeds.set_value(self._seeds)
        self.seeds.edited.connect(self._set_seeds)
        self.tuning = label("", "muted")
        self.tuning.hide()
        self._tuned: Tuning | None = None
        self._rules: list[object] = []
        self.check = button(_("Check my work…"), check_work, _("Find the mistake in your own descent or gradient."))
        self.about_basins = label(
            _("Each start has the colour of the minimum that the chosen racer reaches. Click one to replay it."),
            "muted",
        )
        self.about_sweep = label(_("Outcomes shows how the run ends for each value. Click one to replay it."), "muted")
        rows = (
            row(self.basins, self.grid),
            self.about_basins,
            row(self.sweeping, self.first, self.second),
            self.choose_rates,
            self.about_sweep,
            row(self.tune, None, form),
        )
        boxed(column(*rows, self.tuning, row(self.check, None), None, spacing=8), (10, 2, 10, 6), self)

    def refresh(self) -> None:
        maps, controller = self.context.maps, self.controller
        self.tune.setEnabled(controller.allows())
        self.basins.setChecked(maps.basins)
        self.about_basins.setVisible(maps.basins)
        self.about_sweep.setVisible(bool(maps.varied))
        self.grid.set_value(controller.experiment.view.starts)
        self.sweeping.setChecked(bool(maps.varied))
        if controller.started and controller.settled:
            race, index = controller.started.race, controller.chosen
            of_problem = {name: _(each.title) for name, each in problem_settings(race, index).items()}
            of_problem |= {name: name for name in swept_constants(race, index)}
            names = {name: titled(name) for name in sweep.variables(race, index)} | of_problem
            free = controller.experiment.racers[index].lr is None
            self.choose_rates.setVisible("lr" not in maps.varied and not of_problem.keys().isdisjoint(maps.varied))
            self.choose_rates.setChecked(free or controller.experiment.view.sweep_chooses_rate)
            self.choose_rates.setEnabled(not free)
            self.first.offer(names)
            self.second.offer({"": _("alone")} | {name: f"× {title}" for name, title in names.items()})
            if maps.varied:
                self.first.set_value(maps.varied[0])
                self.second.set_value("".join(maps.varied[1:]))
        tuned, now = self._tuned, controller.experiment
        current = tuned and (tuned.experiment.shared_setup, tuned.experiment.racers) == (now.shared_setup, now.racers)
        current = current and self._rules == [OPTIMIZERS[racer.optimizer] for racer in now.racers]
        say(self.tuning, "\n".join(tuned.summary) if tuned and current else "")

    def _vary(self, on: bool) -> None:
        names = dict.fromkeys(filter(None, (self.first.value(), self.second.value())))
        self.context.maps.vary(tuple(names) if on else ())

    def _set_seeds(self, count: int, _dragging: bool) -> None:
        self._seeds = count

    def _tune(self) -> None:
        started = self.controller.started
        if started:
            job = partial(tune, started.race, self._seeds)
            self.context.workers.tune.call(job, partial(self._adopt, started.race.experiment), title=_("Tuning"))

    def _adopt(self, base: Experiment, tuning: Tuning) -> None:
        now = self.controller.experiment
        if now.but(view=base.view) == base:  # Rates found for an experiment that has since changed are of no use.
            self._tuned, self._rules = tuning, [OPTIMIZERS[racer.optimizer] for racer in now.racers]
            self.controller.edit(tuning.experiment.but(view=now.view))
            self.refresh()
        else:
            self.context.workers.told.emit(_("The experiment changed during tuning, so its rates were left alone."))
