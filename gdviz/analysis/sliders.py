"""The settings that get a large slider in presenter mode: which they are, how far each reaches, and setting them."""

from dataclasses import dataclass, replace

from gdviz.analysis.problem_settings import problem_settings
from gdviz.analysis.sweep import current_value, default_span, variables
from gdviz.analysis.sweep_axes import OF_THE_PLAN
from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import _, sentences
from gdviz.core.settings import Setting
from gdviz.experiment.experiment import Document, Experiment, Racer, View
from gdviz.experiment.race import Race
from gdviz.optimizers.explain import titled

MOST_SLIDERS = 4
"""More would leave no room for the standings on a small projector."""

_MOST_BY_DEFAULT = 3
_BELOW, _ABOVE = 30, 10
"""A rate's or an L1 penalty's slider reaches this many times below and above its value."""
_USUAL_L1 = 0.1
"""What that slider is centred on while there is no penalty."""


@dataclass(frozen=True)
class SliderSetting:
    """One of `sweep.variables`, of the racer at `index`.

    Attributes:
        of_racer: whether it is that racer's alone, and not the problem's.
        reshapes: whether it changes which parameters there are.
    """

    name: str
    index: int
    title: str
    of_racer: bool
    reshapes: bool = False

    def value(self, race: Race) -> float | None:
        return current_value(race, self.index, self.name)

    def setting(self, race: Race) -> Setting:
        """With a `slider` that holds its present value. It evaluates nothing, so the GUI thread may ask."""
        entry, setting = race.experiment.problem.entry, variables(race, self.index)[self.name]
        if entry and not self.of_racer:
            setting = entry.settings().get(self.name, setting)
        if self.name in ("lr", "l1") and setting.log:
            middle = min(max(self.value(race) or _USUAL_L1, 1e-300), 1e300)
            return replace(setting, slider=(middle / _BELOW, middle * _ABOVE))
        return replace(setting, slider=setting.slider or default_span(race, self.index, self.name))

    def applied(self, race: Race, experiment: Experiment, value: float) -> Experiment:
        """`experiment`, which has the race's racers, with this value."""
        row = problem_settings(race, self.index).get(self.name)
        if row:
            return row.apply(experiment, self.index, value)
        if self.name in OF_THE_PLAN and self.name not in race.plans[self.index].optimizer.settings():
            return experiment.with_racer(self.index, **{self.name: value})
        settings = experiment.racers[self.index].settings | {self.name: value}
        return experiment.with_racer(self.index, settings=settings)


def offered(race: Race, chosen: int) -> dict[str, SliderSetting]:
    """All that can have a slider, by name. Each is the `chosen` racer's, or else the first racer's that has it."""
    found: dict[str, SliderSetting] = {}
    for index in sorted(range(len(race.plans)), key=lambda index: index != chosen):
        rows = problem_settings(race, index)
        for name in variables(race, index):
            if name in race.experiment.problem.constants and name in rows:
                each = SliderSetting(name, index, name, of_racer=False)
            elif name in rows:
                each = SliderSetting(name, index, _(rows[name].title), name == "batch_size", rows[name].reshapes)
            elif name == "lr":
                each = SliderSetting(name, index, _("Rate η"), of_racer=True)
            else:
                each = SliderSetting(name, index, titled(name), of_racer=True)
            found.setdefault(name, each)
    return found


def shown_sliders(race: Race, experiment: Experiment) -> tuple[list[SliderSetting], InputError | None]:
    """The sliders of an experiment whose race this is, and what is wrong with the names that it gives, if anything.

    If it names none, they are what its goal leaves free, or else the rate and the numbers that it sets.
    """
    known, names = offered(race, experiment.chosen), list(dict.fromkeys(experiment.view.sliders))
    if not names:
        usual = ["lr", *experiment.racers[experiment.chosen].settings, *experiment.problem.constants]
        if experiment.goal:
            usual = list(experiment.goal.free)
        names = [name for name in dict.fromkeys(usual) if name in known][:_MOST_BY_DEFAULT]
    sliders, missing = [known[name] for name in names if name in known], [name for name in names if name not in known]
    complaint = ""
    if missing:
        complaint = sentences(_("A slider is left out."), str(unknown(_("setting"), missing[0], known)))
    elif len(sliders) > MOST_SLIDERS:
        complaint = _("Only the first {limit} sliders are shown.").format(limit=MOST_SLIDERS)
    return sliders[:MOST_SLIDERS], InputError(complaint, "sliders") if complaint else None


def only_tried_out(document: Document, written: Document) -> bool:
    """Whether `document` differs from `written` only in its starts, in what sliders set, and in what is looked at."""
    if document.about != written.about or len(document.scenes) != len(written.scenes):
        return False
    return all(
        _fixed_part(new, old) == _fixed_part(old, old) for new, old in zip(document.scenes, written.scenes, strict=True)
    )


def _fixed_part(scene: Experiment, written: Experiment) -> Experiment:
    problem = scene.problem.but(constants=dict.fromkeys(scene.problem.constants, 0.0), l1=0.0)
    if problem.fit and written.problem.fit:
        problem = problem.fit.but(l2=0.0, truth=None, model=written.problem.fit.model)
    racers = tuple(Racer(racer.optimizer, racer.name, schedule=racer.schedule) for racer in scene.racers)
    view = View(sliders=scene.view.sliders, annotations=scene.view.annotations, curves=scene.view.curves)
    return scene.but(problem=problem, racers=racers, start=None, view=view)
