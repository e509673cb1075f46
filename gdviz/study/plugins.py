"""Users' own optimizers. Their code runs only where the user hands it over: in Python, or with --plugin."""

import importlib.util
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.optimizers import OPTIMIZERS, Optimizer, State
from gdviz.optimizers import register as add_to_table
from gdviz.optimizers.tracing import bare
from gdviz.problems.objective import Objective, along
from gdviz.problems.typed import UserFunctionError

R = TypeVar("R", bound=type[Optimizer])
FILES: dict[str, Path] = {}
"""The file that each optimizer was loaded from."""


def register(rule: R) -> R:
    """Make your optimizer known by its class's name in lower case, as files name it. It works as a class decorator."""
    name_of(rule)
    return rule


def name_of(rule: Any) -> str:
    """Its name in the table of optimizers, where it is put if it is new."""
    if not (isinstance(rule, type) and issubclass(rule, Optimizer)):
        message = _("An optimizer is a name, or a subclass of gdviz.Optimizer, not {value}.")
        raise InputError(message.format(value=repr(rule)[:60]), "optimizer")
    return add_to_table(rule if rule in OPTIMIZERS.values() else _guarded(cast(Any, rule)))


def load_plugin(path: Path) -> list[str]:
    """Run a Python file, register the optimizers that it defines, and return their names."""

    name = f"gdviz_plugin_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path.absolute())
    if not (path.is_file() and spec and spec.loader):
        raise InputError(_("A plugin is a Python file, and “{path}” is none.").format(path=path), "plugin")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.absolute().parent))  # It may import its neighbours, as it would as a script.
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        raise _raised(str(path), error) from error
    classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Optimizer)]
    rules = [each for each in classes if each.step is not Optimizer.step and each not in OPTIMIZERS.values()]
    if not rules:
        raise InputError(_("“{path}” defines no subclass of gdviz.Optimizer with a step.").format(path=path), "plugin")
    names = [name_of(rule) for rule in rules]
    FILES.update(dict.fromkeys(names, path))
    return names


def _raised(name: str, error: BaseException) -> InputError:
    frames = traceback.extract_tb(error.__traceback__)
    own = [each for each in frames if not each.filename.startswith((str(Path(__file__).parents[1]), "<frozen"))]
    where = f" ({Path(own[0].filename).name}:{own[0].lineno})" if own else ""
    fault = f"{type(error).__name__}: {error}{where}"
    return UserFunctionError(_("“{name}” raised {error}.").format(name=name, error=fault), "optimizer")


@cache
def _guarded(rule: Any) -> type[Optimizer]:
    """The same rule, whose faults come out as clear messages."""
    kept = ["step"]

    def call(method: Callable[..., Any], keys: Any, *arguments: Any) -> State:
        try:
            terms = method(*arguments)
        except InputError:
            raise
        except Exception as error:
            raise _raised(method.__qualname__, error) from error
        if not isinstance(terms, dict) or not all(key in terms for key in keys):
            message = _("“{name}” must return a dict, with these keys: {keys}.")
            raise InputError(message.format(name=method.__qualname__, keys=", ".join(keys) or "…"), "optimizer")
        return terms

    def init(self: Optimizer, theta: Array) -> State:
        state = call(rule.init, (), self, theta)
        kept[1:] = state
        return state

    def step(self: Optimizer, theta: Array, *arguments: Any) -> State:
        terms = call(rule.step, kept, self, theta, *arguments)
        if (shape := np.shape(bare(terms["step"]))) != (wanted := np.shape(bare(theta))):
            message = _("The step of {name} has shape {shape}, but theta has shape {wanted}.")
            raise InputError(message.format(name=rule.__name__, shape=shape, wanted=wanted), "optimizer")
        return terms

    members = {"init": init, "step": step, "title": vars(rule).get("title", ""), "__wrapped__": rule}
    guarded: type[Optimizer] = type(rule.__name__, (rule,), members | {"__doc__": rule.__doc__})
    _try_out(guarded)
    return guarded


class _Bowl(Objective):
    names = ("x", "y")

    def value(self, theta: Array) -> Array:
        return np.asarray((theta * self.gradient(theta)).sum(axis=0) / 2)

    def gradient(self, theta: Array) -> Array:
        return np.asarray(along(np.array([1.0, 3.0]), theta.ndim) * theta)


def _try_out(rule: type[Optimizer]) -> None:
    """Rates are chosen, and maps drawn, from batches of runs. A rule that mixes them up would give wrong answers."""
    for setting in rule.settings().values():
        if setting.name == "lr":
            message = _("Take the setting “lr” out of {name}, and use the lr that step() is given. Tuning varies that.")
            raise InputError(message.format(name=rule.__name__), "optimizer")
        if not isinstance(setting.default, int | float):
            message = _("The setting “{setting}” of {name} needs a number as its default.")
            raise InputError(message.format(setting=setting.name, name=rule.__name__), "optimizer")

    def descend(theta: Array) -> Array:
        f, optimizer = _Bowl(), rule()
        state = optimizer.init(theta)
        for t in (1, 2, 3):
            state = optimizer.step(theta, f.gradient(theta), 0.01, t, state, f)
            theta = theta + state["step"]
        return theta

    starts = np.array([[1.0, -20.0, 0.03], [2.0, 5.0, -0.01]])
    with np.errstate(all="ignore"):
        try:
            alone = np.array([descend(start.copy()) for start in starts.T]).T
        except ValueError as error:
            if isinstance(error.__cause__, NameError | AttributeError | TypeError):
                raise
            return  # A real run will show the fault, if it is one there too.
        try:
            same = np.allclose(descend(starts.copy()), alone, rtol=1e-6, atol=0, equal_nan=True)
        except ValueError:
            same = False
    if not same:
        message = _(
            "{name} steps differently in a batch of runs than alone. Sum and take norms with axis=0, "
            "branch with np.where, and draw no random numbers."
        )
        raise InputError(message.format(name=rule.__name__), "optimizer")
