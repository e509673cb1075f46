"""The one description of a set-up. Docks edit it, the command line builds it, files and lessons store it."""

import re
from typing import Any, Literal

from gdviz.core.errors import InputError
from gdviz.core.frozen import Frozen
from gdviz.core.i18n import N_, Text, _, localized
from gdviz.core.numbers import show
from gdviz.core.settings import Setting, checked, number
from gdviz.engine.plan import Stop
from gdviz.experiment.annotations import Annotation, check_annotations
from gdviz.experiment.curves import check_curves
from gdviz.experiment.figure_layout import FigureLayout, ViewName
from gdviz.experiment.goal import Goal
from gdviz.experiment.plots import Against, Plot
from gdviz.optimizers import optimizer_class, split_rule, title_of
from gdviz.optimizers.explain import symbol_of
from gdviz.optimizers.schedules import CONSTANT, schedule_from
from gdviz.problems.kinds import Problem
from gdviz.tables import Table

MOST_RACERS = 16
WIDEST_RANGE = 1e150
"""Its square is still a finite number."""

LR = Setting("lr", 0.1, N_("The learning rate η: how far each step goes."), 0, ends="()", log=True, slider=(1e-6, 10))
CLIP = Setting("clip", 1, N_("Longer gradients are shortened to this."), 0, ends="()", log=True, slider=(0.01, 100))
NOISE = Setting("noise", 0, N_("The standard deviation of noise added to each gradient."), 0, slider=(0, 5))
MAX_STEPS = Setting("max_steps", 10_000, N_("A run ends after this many updates."), 1, 10_000_000, whole=True)
TOL = Setting("tol", 1e-8, N_("How small the stop rule's quantity must get."), 0)
SEED = Setting("seed", 0, N_("The same seed gives the same noise, batches and first weights."), 0, 2**32, whole=True)
BATCH_SIZE = Setting("batch_size", 32, N_("The rows that each step looks at."), 1, whole=True)
EARLY_STOP = Setting(
    "early_stop", 200, N_("A run ends this many steps after its best validation loss."), 1, 10_000_000, whole=True
)


class Racer(Frozen, frozen=True):
    """With no `lr`, one is chosen. With no `max_steps` or `batch_size`, the experiment's holds.

    Its place is its default `color`.
    """

    optimizer: str = "gd"
    name: Text = ""
    lr: float | None = None
    settings: dict[str, float] = {}
    schedule: str = "constant"
    clip: float | None = None
    noise: float = 0.0
    max_steps: int | None = None
    batch_size: int | None = None
    color: int | None = None
    hidden: bool = False

    @classmethod
    def parse(cls, spec: str) -> "Racer":
        """From text such as `adam:lr=0.1,beta1=0.8`."""
        name, values = split_rule(spec)
        own = optimizer_class(name).settings()
        numbers: dict[str, Any] = checked({"lr": LR, "max_steps": MAX_STEPS, "batch_size": BATCH_SIZE} | own, values)
        settings = {key: numbers.pop(key) for key in list(numbers) if key in own}
        return cls(name, settings=settings, **numbers)

    @property
    def rule(self) -> "Racer":
        """Without what only changes its looks."""
        return self.but(name="", color=None, hidden=False)

    @property
    def label(self) -> str:
        """Its name, or its rule's. A name such as "η = 0.1" follows the value that it states."""
        name, rule = localized(self.name), optimizer_class(self.optimizer)
        stated = re.fullmatch(r"(\S+) = [-+.\de]+", name)
        if stated:
            values = {key: each.default for key, each in rule.settings().items()} | self.settings | {"lr": self.lr}
            for key, value in values.items():
                if symbol_of(key) == stated[1]:
                    name = "" if value is None else f"{stated[1]} = {show(value, 6)}"
        return name or title_of(self.optimizer)

    def check(self) -> None:
        rule = optimizer_class(self.optimizer).of(self.settings)
        has_schedule = schedule_from(self.schedule) != CONSTANT
        if not rule.traits.has_rate and (has_schedule or self.lr not in (None, rule.default_lr)):
            message = _("{rule} sets the length of its own steps, and takes no rate or schedule.")
            raise InputError(message.format(rule=rule.title), "lr")
        _check(self, LR, CLIP, NOISE, MAX_STEPS, BATCH_SIZE)


class Camera(Frozen, frozen=True):
    """Where the 3-D view looks from: angles in degrees, and the rest in widths of half the floor."""

    azimuth: float = -58.0
    elevation: float = 30.0
    distance: float = 6.0
    center: tuple[float, float, float] = (0.0, 0.0, 0.0)


class View(Frozen, frozen=True):
    """What is shown, and how. None of it changes a run."""

    show: tuple[ViewName, ...] | None = None
    range: tuple[float, ...] | None = None
    height: Literal["auto", "linear", "log"] = "auto"
    axes: tuple[int, int] | Literal["principal"] | None = None
    """With more than two parameters, the slice: two of them, counted from 0, or the paths' principal directions."""
    plot: Plot = "loss"
    against: Against = "steps"
    log: bool | None = None
    log_steps: bool = False
    """Whether the plot's x axis is logarithmic."""
    minimum: tuple[float, ...] | None = None
    """θ* as the user states it, in the user's units."""
    bounds: bool = False
    """Whether the textbook bounds are drawn, where their assumptions are known to hold."""
    curves: tuple[str, ...] = ()
    """Formulas in the step k, drawn over the plot."""
    chosen: int = 0
    terms: bool = True
    field: bool = False
    ellipse: bool = False
    models: bool = False
    """Whether the curve shows its tangent, its quadratic upper bound and Newton's parabola."""
    minima: bool = True
    ghosts: float | None = None
    """A fit is left behind, fading, at each step that lowers the loss by more than this."""
    basins: bool = False
    starts: int = 256
    """Along each side of the map of basins."""
    sweep: tuple[str, ...] = ()
    """The one or two settings, of the chosen racer or of the problem, whose outcomes are mapped."""
    sweep_range: tuple[float, ...] | None = None
    """Low and high for each of them."""
    sweep_chooses_rate: bool = False
    """Whether a sweep of the problem chooses a rate for each value, even though the racer has one."""
    row: int | None = None
    """The training row, counted from 0, for which backpropagation is acted out. With none, the first of the batch."""
    sliders: tuple[str, ...] = ()
    """The settings, named as in `sweep`, that get a large slider in presenter mode."""
    annotations: tuple[Annotation, ...] = ()
    speed: float | None = None
    camera: Camera = Camera()
    figure: FigureLayout = FigureLayout()


class Recorded(Frozen, frozen=True):
    """A path from elsewhere, shown beside the racers. One row an iterate, in the user's units."""

    name: Text
    points: tuple[tuple[float, ...], ...]
    steps: tuple[int, ...] = ()
    """Each row's step, where some were left out. The path then stays at each row until the next."""


class Experiment(Frozen, frozen=True, kw_only=True):
    title: Text = ""
    notes: Text = ""
    question: Text = ""
    answer: Text = ""
    start: tuple[float, ...] | None = None
    max_steps: int = 10_000
    stop: Stop = "gradient"
    tol: float = 1e-8
    seed: int = 0
    batch_size: int | None = None
    shuffle: bool = True
    early_stop: int | None = None
    problem: Problem
    racers: tuple[Racer, ...] = (Racer(),)
    paths: tuple[Recorded, ...] = ()
    view: View = View()
    goal: Goal | None = None

    @property
    def shared_setup(self) -> "Experiment":
        """What all racers share, without words and looks. Equal shared set-ups and rules give equal runs."""
        return self.but(**dict.fromkeys(self.words, ""), racers=(), paths=(), view=View(), goal=None)

    @property
    def runs(self) -> tuple[Any, ...]:
        """All that decides the paths on show."""
        return self.shared_setup, [racer.rule for racer in self.racers], [path.but(name="") for path in self.paths]

    @property
    def words(self) -> dict[str, Text]:
        return {name: getattr(self, name) for name in ("title", "notes", "question", "answer")}

    @property
    def chosen(self) -> int:
        """The racer that is explained and mapped."""
        return min(self.view.chosen, len(self.racers) - 1)

    def batch_size_of(self, racer: Racer) -> int | None:
        return racer.batch_size or self.batch_size

    def with_racer(self, index: int, **changes: Any) -> "Experiment":
        return self.but(racers=(*self.racers[:index], self.racers[index].but(**changes), *self.racers[index + 1 :]))

    def with_view(self, **changes: Any) -> "Experiment":
        return self.but(view=self.view.but(**changes))

    def with_theory(self, **changes: Any) -> "Experiment":
        """As `with_view`. If it turns on the bounds or states a minimum, and names no plot, the plot shows that."""
        old, new = self.view, self.view.but(**changes)
        for_bounds = new.bounds and not old.bounds and old.plot not in ("gap", "distance")
        for_minimum = new.minimum not in (None, old.minimum) and old.plot not in ("gap", "distance", "modes")
        if for_bounds or for_minimum:
            changes.setdefault("plot", "gap")
        return self.with_view(**changes)

    def with_problem(self, **changes: Any) -> "Experiment":
        return self.but(problem=self.problem.but(**changes))

    def with_table(self, table: Table | None) -> "Experiment":
        return self.but(problem=self.problem.with_table(table))

    def with_added(self, racer: Racer) -> "Experiment":
        """With one more racer, in a colour that is free."""
        color = min(set(range(len(self.racers) + 1)) - set(self.colors()))
        return self.but(racers=(*self.racers, racer.but(color=color, hidden=False)))

    def colors(self) -> list[int]:
        return [index if racer.color is None else racer.color for index, racer in enumerate(self.racers)]

    def _mini_batch(self, racer: Racer) -> int | None:
        """Its batch size, unless that takes in all the training rows."""
        fit, size = self.problem.fit, self.batch_size_of(racer)
        if fit and size and size < len(fit.data) - round((fit.validation or 0) * len(fit.data)):
            return size
        return None

    def labels(self) -> list[str]:
        """Each racer's name, or its rule's. Those that share one are told apart by batch size, or else numbered."""
        sizes, names = [self._mini_batch(racer) for racer in self.racers], []
        for racer, size in zip(self.racers, sizes, strict=True):
            is_sgd = size and racer.optimizer == "gd" and not racer.name
            names.append("SGD" if is_sgd else racer.label)
        pairs, labels = list(zip(names, sizes, strict=True)), []
        for index, (name, size) in enumerate(pairs):
            label = name
            if pairs.count((name, size)) > 1:
                label = f"{name} {names[: index + 1].count(name)}"
            if pairs.count((name, size)) < names.count(name):
                words = _("{name}, batch {size}") if size else _("{name}, full batch")
                label = words.format(name=label, size=size)
            labels.append(label)
        return labels

    def check(self) -> None:
        """Refuse what is out of range. What needs the objective is checked when a race is prepared."""
        view = self.view
        if not 1 <= len(self.racers) <= MOST_RACERS:
            raise InputError(_("A race has 1 to {limit} racers.").format(limit=MOST_RACERS), "optimizer")
        _check(self, MAX_STEPS, TOL, SEED, BATCH_SIZE, EARLY_STOP)
        self.problem.check()
        for racer in self.racers:
            racer.check()
        for box in view.range, view.sweep_range:
            if box is not None:
                check_range(box)
        _check(view, Setting("starts", 256, "", 16, 1024))
        check_curves(view.curves)
        check_annotations(view.annotations)
        for value in view.minimum or ():
            number(value, "minimum")
        camera = view.camera
        _check(view, Setting("speed", 1, low=0), Setting("ghosts", 1, low=0), Setting("chosen", 0, low=0))
        _check(
            camera, Setting("azimuth", 0), Setting("elevation", 0, "", -90, 90), Setting("distance", 1, "", 0.1, 100)
        )
        for value in camera.center:
            Setting("center", 0, "", -100, 100).check(value)

    def check_goal(self) -> None:
        """Apart from `check`, since a scene still runs after a change that leaves its goal unsuited."""
        if self.goal:
            self.goal.check(self.problem, [racer.optimizer for racer in self.racers])


def check_range(box: tuple[float, ...]) -> None:
    if len(box) not in (2, 4) or not all(
        0 < high - low < WIDEST_RANGE for low, high in zip(box[::2], box[1::2], strict=True)
    ):
        raise InputError(_("A range is low,high for each axis, with low below high."), "range")


def _check(owner: object, *settings: Setting) -> None:
    for setting in settings:
        value = getattr(owner, setting.name)
        if value is not None:
            setting.check(value)


class About(Frozen, frozen=True):
    """How a lesson appears in the browser."""

    title: Text = ""
    summary: Text = ""
    course: Text = ""
    order: int = 0


class Document(Frozen, frozen=True):
    """What a file holds: one experiment, or a lesson's scenes in order."""

    scenes: tuple[Experiment, ...]
    about: About = About()

    def with_scene(self, index: int, scene: Experiment) -> "Document":
        return self.but(scenes=(*self.scenes[:index], scene, *self.scenes[index + 1 :]))
