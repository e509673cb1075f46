"""The set-up options, each declared once.

A line of `Setup` is a keyword of the Python API, with its type, and an option of every command, with its help.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Protocol, TypedDict, get_args

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import unknown
from gdviz.core.i18n import N_
from gdviz.core.settings import Setting, number, numbers
from gdviz.core.types import check_type, plain, without_tensors
from gdviz.engine.plan import Stop
from gdviz.experiment.experiment import BATCH_SIZE, CLIP, EARLY_STOP, LR, MAX_STEPS, NOISE, SEED, TOL, Racer
from gdviz.experiment.plots import Against, Plot
from gdviz.optimizers import Optimizer
from gdviz.problems.kinds import L1, L2, Penalize, Task


class TorchOptimizer(Protocol):
    """An instance of `torch.optim.Optimizer`."""

    param_groups: list[dict[str, Any]]


class Transformation(Protocol):
    """An `optax.GradientTransformation`."""

    @property
    def init(self) -> Any: ...

    @property
    def update(self) -> Any: ...


RacerLike = str | Racer | Optimizer | type[Optimizer] | TorchOptimizer | Transformation | Callable[..., Any]
"""A callable is a class of `torch.optim`, SciPy's `minimize`, or a function that makes a PyTorch or Optax optimizer."""

Part = Literal["experiment", "view", "racer", "problem", "fit", "reading"]
"""The `Experiment`, its `View`, each `Racer`, any `Problem`, the `FitProblem`, or the `Reading` of a table's file."""

Reader = Callable[[Any, str], Any]
"""From an option's value, as typed or as Python gives it, and its name, to the checked value."""

PROBLEM, RUN, DATA = PANELS = N_("Problem"), N_("Run"), N_("Data")

HEADER_ROW = Setting("header_row", 0, low=0, whole=True)

_CHECKED_AS_READ = "optimizers", "data", "validation"
"""Each takes too many forms for an annotation to list."""


def _as_given(value: Any, name: str) -> Any:
    return value


def _number(setting: Setting) -> Reader:
    return lambda value, name: setting.check(value)


def _numbers(given: Any, name: str) -> tuple[float, ...]:
    if isinstance(given, str):
        return numbers(given, name)
    given = plain(without_tensors(given))
    if not isinstance(given, Sequence):
        given = [given]
    return tuple(number(value.item() if getattr(value, "size", 0) == 1 else value, name) for value in given)


def _texts(given: Any, name: str) -> tuple[str, ...]:
    return tuple(map(str, given))


def _one_of(literal: Any) -> Reader:
    def read(value: Any, name: str) -> Any:
        if value not in get_args(literal):
            raise unknown(f"--{name}", value, get_args(literal), name)
        return value

    return read


@dataclass(frozen=True, eq=False)
class Option:
    """All that is known of one option, besides its type.

    Attributes:
        panel: where `--help` lists it. With none, only Python can give it.
        metavar: what it takes, as `--help` shows it. With none it is a switch, `--name` or `--no-name`.
        help: an untranslated sentence.
        sets: the part whose field of the same name it sets. With none, `Options` applies it by name.
        read: checks a value, and converts it for that field.
        repeats: whether it is a list, for which a command repeats the flag.
        needs_data: whether it is refused for a formula or a function.
        flag: by default the name, with hyphens.
    """

    panel: str = ""
    metavar: str = ""
    help: str = ""
    sets: Part | None = None
    read: Reader = _as_given
    repeats: bool = False
    needs_data: bool = False
    flag: str = ""

    @property
    def python_only(self) -> bool:
        return not self.panel

    @property
    def is_switch(self) -> bool:
        return not (self.python_only or self.metavar)

    @property
    def off_flag(self) -> str:
        return "--no-" + self.flag.removeprefix("--")

    def words(self, value: Any) -> list[str]:
        """A value as the words of a command."""
        if self.is_switch:
            return [self.flag if value else self.off_flag]
        if self.repeats:
            return [word for each in value for word in self._with_flag(str(each))]
        if np.ndim(value):
            return self._with_flag(",".join(map(str, value)))
        return self._with_flag(str(value))

    def _with_flag(self, text: str) -> list[str]:
        if text.startswith("-"):  # As a word of its own it would look like another flag.
            return [f"{self.flag}={text}"]
        return [self.flag, text]


class Setup(TypedDict, total=False):
    """The options of docs/command.md, and what only Python can give. A command is written back in this order."""

    lesson: Annotated[str, Option(PROBLEM, "NAME", N_("A built-in lesson."))]
    scene: Annotated[int, Option(PROBLEM, "N", N_("Which scene of the lesson or file, from 1."))]
    function: Annotated[str | Callable[[Array], Any], Option(PROBLEM, "NAME", N_("A function of the catalogue."))]
    """In Python also your own function, from a position (D,) to the loss, in numpy, PyTorch or JAX."""
    gradient: Annotated[Callable[[Array], Any], Option()]
    """That of your own function, from a position (D,) to an array (D,)."""
    parameters: Annotated[Sequence[str], Option()]
    """The names of your own function's D parameters."""
    formula: Annotated[str, Option(PROBLEM, "TEXT", N_("A loss to minimise, such as x^2+3y^2."))]
    data: Annotated[Any, Option(PROBLEM, "FILE", N_("A table to fit: CSV, text or a workbook."))]
    """In Python also a mapping of columns, a data frame, an array with the target last, or a pair (X, y)."""
    start: Annotated[
        float | Sequence[float] | Array,
        Option(
            PROBLEM,
            "1,-2",
            N_("The first position, in parameter order and the data's own units."),
            "experiment",
            _numbers,
        ),
    ]
    set: Annotated[
        Mapping[str, float | str] | str | Sequence[str],
        Option(PROBLEM, "NAME=X", N_("Makes a name of the formula a constant. Repeat it for more."), repeats=True),
    ]
    subject_to: Annotated[
        str | Sequence[str],
        Option(
            PROBLEM,
            "TEXT",
            N_("A constraint, such as x^2+y^2<=1. Repeat it for more."),
            "problem",
            _texts,
            repeats=True,
        ),
    ]
    l1: Annotated[float, Option(PROBLEM, "X", L1.help, "problem", _number(L1))]
    optimizers: Annotated[
        RacerLike | Sequence[RacerLike],
        Option(
            RUN,
            "NAME:key=value",
            N_("An optimizer and its settings. Repeat it for a race."),
            repeats=True,
            flag="--optimizer",
        ),
    ]
    lr: Annotated[
        float, Option(RUN, "X", N_("The learning rate. By default one that works is chosen."), "racer", _number(LR))
    ]
    schedule: Annotated[str, Option(RUN, "NAME:key=value", N_("How the rate changes over the run."), "racer")]
    clip: Annotated[float, Option(RUN, "NORM", CLIP.help, "racer", _number(CLIP))]
    noise: Annotated[float, Option(RUN, "SIGMA", NOISE.help, "racer", _number(NOISE))]
    seed: Annotated[int, Option(RUN, "N", SEED.help, "experiment", _number(SEED))]
    max_steps: Annotated[int, Option(RUN, "N", MAX_STEPS.help, "experiment", _number(MAX_STEPS))]
    stop: Annotated[
        Stop, Option(RUN, "RULE", N_("The stop rule: gradient, loss-change or none."), "experiment", _one_of(Stop))
    ]
    tol: Annotated[float, Option(RUN, "X", TOL.help, "experiment", _number(TOL))]
    range: Annotated[
        Sequence[float], Option(PROBLEM, "X0,X1,Y0,Y1", N_("The region to draw or map."), "view", _numbers)
    ]
    plot: Annotated[
        Plot, Option(PROBLEM, "NAME", N_("What the loss view plots, such as gap or gradient."), "view", _one_of(Plot))
    ]
    against: Annotated[
        Against, Option(PROBLEM, "NAME", N_("Its x axis: steps, evaluations or epochs."), "view", _one_of(Against))
    ]
    log_steps: Annotated[bool, Option(PROBLEM, "", N_("Whether that x axis is logarithmic."), "view")]
    minimum: Annotated[
        float | Sequence[float] | Array,
        Option(PROBLEM, "1,-2", N_("The minimum that distances and gaps are measured from."), "view", _numbers),
    ]
    bounds: Annotated[bool, Option(PROBLEM, "", N_("Whether to draw the textbook bounds that hold."), "view")]
    curves: Annotated[
        str | Sequence[str],
        Option(
            PROBLEM,
            "TEXT",
            N_("A curve to draw over the plot, such as 10/k. Repeat it for more."),
            "view",
            _texts,
            repeats=True,
            flag="--curve",
        ),
    ]
    annotations: Annotated[
        str | Sequence[str],
        Option(
            PROBLEM,
            "TEXT",
            N_("A label, point or line to add, such as map:point:1,1:minimum. Repeat it for more."),
            read=_texts,
            repeats=True,
            flag="--annotate",
        ),
    ]
    target: Annotated[
        str | int, Option(DATA, "COL", N_("The column to predict: its name, or its position from 1."), needs_data=True)
    ]
    features: Annotated[
        str | Sequence[str | int], Option(DATA, "A,B", N_("The columns to predict from."), needs_data=True)
    ]
    model: Annotated[str, Option(DATA, "MODEL", N_("linear, poly:N, logistic, mlp:8,8 or a formula."), needs_data=True)]
    loss: Annotated[str, Option(DATA, "LOSS", N_("mse, half-mse, sse, mae or huber."), needs_data=True)]
    l2: Annotated[float, Option(DATA, "X", L2.help, "fit", _number(L2), needs_data=True)]
    penalize: Annotated[
        Penalize,
        Option(
            DATA,
            "WHICH",
            N_("The weights that are penalised: raw, or scaled as for standardised features."),
            "fit",
            _one_of(Penalize),
            needs_data=True,
        ),
    ]
    task: Annotated[
        Task, Option(DATA, "TASK", N_("For a network: classify or regress."), read=_one_of(Task), needs_data=True)
    ]
    activation: Annotated[
        str, Option(DATA, "NAME", N_("For a network: tanh, relu, leaky-relu, gelu or sigmoid."), "fit", needs_data=True)
    ]
    init: Annotated[
        str,
        Option(
            DATA, "NAME", N_("A network's first weights: xavier, he, zeros or normal:std=0.1."), "fit", needs_data=True
        ),
    ]
    validation: Annotated[
        Any,
        Option(
            DATA,
            "SHARE|FILE",
            N_("Rows that are scored but not trained on: a share such as 0.2, or a second table."),
            needs_data=True,
        ),
    ]
    """In Python the second table may be anything that `data` may."""
    early_stop: Annotated[int, Option(DATA, "N", EARLY_STOP.help, "experiment", _number(EARLY_STOP), needs_data=True)]
    scale: Annotated[
        Literal["auto", "standard", "none"],
        Option(
            DATA, "HOW", N_("auto, standard or none. By default auto, or none if you give a rate."), needs_data=True
        ),
    ]
    batch_size: Annotated[int, Option(DATA, "N", BATCH_SIZE.help, "experiment", _number(BATCH_SIZE))]
    shuffle: Annotated[
        bool, Option(DATA, "", N_("Whether mini-batches take the rows in a new order each epoch."), "experiment")
    ]
    sheet: Annotated[str, Option(DATA, "NAME", N_("The workbook's sheet."), "reading", needs_data=True)]
    header_row: Annotated[
        int,
        Option(
            DATA,
            "N",
            N_("The row that holds the column names, from 1. 0 if there is none."),
            "reading",
            _number(HEADER_ROW),
        ),
    ]
    separator: Annotated[str, Option(DATA, "CHAR", N_("The character between columns."), "reading")]
    decimal: Annotated[str, Option(DATA, "CHAR", N_("The decimal mark."), "reading")]
    encoding: Annotated[str, Option(DATA, "NAME", N_("The file's text encoding."), "reading")]


def _declared() -> dict[str, Option]:
    options = {}
    for name, hint in Setup.__annotations__.items():
        _type, option = get_args(hint)
        options[name] = replace(option, flag=option.flag or "--" + name.replace("_", "-"))
    return options


OPTIONS = _declared()


def well_typed(setup: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of a call, with iterators and arrays as lists. Raises `InputError` for one of a wrong type."""
    given = without_tensors(dict(setup))
    for name, value in given.items():
        if name not in OPTIONS or name in _CHECKED_AS_READ or value is None:
            continue
        whole = without_tensors(list(value)) if isinstance(value, Iterator) else value
        check_type(name, whole, get_args(Setup.__annotations__[name])[0])
        given[name] = plain(whole)
    return dict(given)
