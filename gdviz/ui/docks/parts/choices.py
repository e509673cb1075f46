"""The drop-downs that both a dock and presenter mode have. Each shows its setting, and edits it."""

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.settings import split_spec
from gdviz.experiment.changes import with_problem
from gdviz.experiment.experiment import Experiment
from gdviz.optimizers.schedules import SCHEDULES
from gdviz.problems.kinds import FitProblem
from gdviz.problems.models.activations import ACTIVATIONS, activation_from
from gdviz.problems.models.first_weights import INITIALIZERS
from gdviz.problems.models.specs import SCALINGS
from gdviz.ui.fields import Choice, Form
from gdviz.ui.state.context import Context
from gdviz.ui.state.listener import Report


class SettingChoice(Choice):
    name: str
    """As a goal names it."""
    title: str
    help: str

    def __init__(self, context: Context, form: Form, report: Report | None = None) -> None:
        """It adds itself to the `form`. With no `report`, the window shows what is refused."""
        super().__init__()
        self.context, self._report = context, report
        self.picked.connect(self._pick)
        form.add(_(self.title), self, _(self.help))

    def refresh(self) -> None:
        controller = self.context.controller
        titles, value = self._state(controller.experiment)
        self.offer(titles)
        self.set_value(value)
        self.setEnabled(controller.allows(self.name))

    def _pick(self, value: str) -> None:
        controller = self.context.controller
        try:
            changed = self._applied(value)
        except InputError as error:
            controller.answer(self._report, error)
            self.refresh()
        else:
            controller.edit(changed, report=self._report)

    def _state(self, experiment: Experiment) -> tuple[dict[str, str], str]:
        """The title of each value, and the value that is set."""
        raise NotImplementedError

    def _applied(self, value: str) -> Experiment:
        raise NotImplementedError


class ScheduleChoice(SettingChoice):
    name, title, help = "schedule", N_("Schedule"), N_("How the rate changes over the run.")

    def _state(self, experiment: Experiment) -> tuple[dict[str, str], str]:
        titles = {name: _(schedule.title) for name, schedule in SCHEDULES.items()}
        return titles, split_spec(experiment.racers[experiment.chosen].schedule)[0]

    def _applied(self, value: str) -> Experiment:
        """The rate stays as it is, so that only one thing changes."""
        controller = self.context.controller
        rate = controller.pinned.racers[controller.chosen].lr
        return controller.experiment.with_racer(controller.chosen, schedule=value, lr=rate)


class FitChoice(SettingChoice):
    """No rate suits two of its values, so those that were not typed are chosen again."""

    def _state(self, experiment: Experiment) -> tuple[dict[str, str], str]:
        if experiment.problem.fit is None:
            return {}, ""
        return self._state_of(experiment.problem.fit)

    def _applied(self, value: str) -> Experiment:
        experiment = self.context.edits.with_free_rates(self.context.controller.experiment)
        assert experiment.problem.fit is not None
        return with_problem(experiment, self._changed(experiment.problem.fit, value))

    def _state_of(self, problem: FitProblem) -> tuple[dict[str, str], str]:
        raise NotImplementedError

    def _changed(self, problem: FitProblem, value: str) -> FitProblem:
        return problem.but(**{self.name: value})


class ScalingChoice(FitChoice):
    name, title = "scale", N_("Scaling")
    help = N_(
        "The coordinates that the optimizer moves in. Standard gives each feature mean 0 and standard deviation 1. "
        "Automatic also whitens where that is not enough. Results are always in the file's own units."
    )

    def _state_of(self, problem: FitProblem) -> tuple[dict[str, str], str]:
        return {name: _(title) for name, title in SCALINGS.items()}, problem.scale_in_effect

    def _changed(self, problem: FitProblem, value: str) -> FitProblem:
        return problem.with_scale(value)


class ActivationChoice(FitChoice):
    name, title, help = "activation", N_("Activation"), N_("What each hidden unit does to its sum.")

    def _state_of(self, problem: FitProblem) -> tuple[dict[str, str], str]:
        kind = type(activation_from(problem.activation))
        titles = {name: _(each.title) for name, each in ACTIVATIONS.items()}
        return titles, next(name for name, each in ACTIVATIONS.items() if each is kind)


class FirstWeightsChoice(FitChoice):
    name, title, help = "init", N_("First weights"), N_("How the weights are drawn before the first step.")

    def _state_of(self, problem: FitProblem) -> tuple[dict[str, str], str]:
        titles = {name: _(each.title) for name, each in INITIALIZERS.items()}
        automatic = _("Automatic ({name})").format(name=titles[activation_from(problem.activation).init])
        return {"": automatic} | titles, split_spec(problem.init)[0]
