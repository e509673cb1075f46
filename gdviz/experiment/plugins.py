"""Users' own optimizers. Their code runs only where the user hands it over: in Python, or with --plugin."""

import importlib.util
import inspect
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import along
from gdviz.core.errors import InputError
from gdviz.core.files import reason, user_path
from gdviz.core.i18n import N_, _, sentences
from gdviz.core.settings import checked
from gdviz.engine.blocks import Block, Cursor
from gdviz.engine.plan import Plan
from gdviz.engine.stepper import Stepper
from gdviz.engine.user_rule import adapted
from gdviz.experiment.experiment import Racer
from gdviz.optimizers import OPTIMIZERS, Optimizer
from gdviz.optimizers import register as add_to_table
from gdviz.optimizers.foreign.base import ForeignRule
from gdviz.optimizers.foreign.libraries import entrant_of
from gdviz.problems.functions import raised_by
from gdviz.problems.objective import Objective

R = TypeVar("R", bound=type[Optimizer])
FILES: dict[str, Path] = {}
"""The file that each optimizer was loaded from."""

_NEIGHBOURS: dict[Path, list[str]] = {}
"""For each folder of plugins, the modules that they imported from it."""

_TRIALS: WeakKeyDictionary[type[Optimizer], bytes] = WeakKeyDictionary()
"""Where the trial run of each rule ended that was made from another library's object."""

_TRIAL_STEPS = 30
"""Enough to pass a usual warm-up."""

_LONGEST_SHOWN = 60

_TRIAL_START, _TRIAL_RATE = np.array([1.0, 2.0]), 0.01

_WHAT_IS_TAKEN = N_(
    "Give a name such as “adam” or “scipy:BFGS”, a subclass of gdviz.Optimizer, a torch.optim class or a function "
    "from parameters to one, an Optax rule, or a functools.partial of scipy.optimize.minimize."
)

_METHODS = ("init", "step", "stability", "stable_rate", "traits", "captions", "settings", "values", "of", "but")


def register(rule: R) -> R:
    """Make your optimizer known by its class's name in lower case, as files name it. It works as a class decorator."""
    name_of(rule)
    return rule


def racer_of(given: Any) -> Racer:
    """For one entry of `optimizers=`."""
    if isinstance(given, Racer):
        return given
    if isinstance(given, str):
        return Racer.parse(given)
    if isinstance(given, Optimizer):
        return Racer(name_of(type(given)), settings=checked(given.settings(), given.values()))
    if isinstance(given, type) and issubclass(given, Optimizer):
        return Racer(name_of(given))
    try:
        entrant = entrant_of(given)
    except InputError:
        raise
    except Exception as error:
        fault = str(raised_by(_described(given), error))
        if inspect.isfunction(given):  # It was called to see what it makes, and may be meant for something else.
            fault = sentences(fault, _(_WHAT_IS_TAKEN))
        raise InputError(fault, "optimizer") from error
    if entrant is None:
        refusal = _("{value} is not an optimizer.").format(value=_described(given))
        raise InputError(sentences(refusal, _(_WHAT_IS_TAKEN)), "optimizer")
    name = _numbered(entrant.name, entrant.rule, entrant.lr) if entrant.rule else entrant.name
    return Racer(name, lr=entrant.lr, settings=entrant.settings)


def _described(given: Any) -> str:
    name = getattr(getattr(given, "func", given), "__name__", None)
    if isinstance(name, str):
        return name
    text = " ".join(repr(given).split())
    return text if len(text) <= _LONGEST_SHOWN else type(given).__name__


def _numbered(stem: str, rule: type[ForeignRule], lr: float | None) -> str:
    """A name of its own in the table, since two lambdas may build one class. The same object keeps its name."""
    _TRIALS[rule] = trial = _try_out_foreign(rule, lr)
    for number in count(1):
        name = f"{stem}#{number}"
        known = cast(type[ForeignRule], OPTIMIZERS.setdefault(name, rule))
        if known.source is rule.source and known.settings() == rule.settings() and _TRIALS[known] == trial:
            break
    return name


def name_of(rule: Any) -> str:
    """Its name in the table of optimizers, where it is put if it is new."""
    if not (isinstance(rule, type) and issubclass(rule, Optimizer)):
        message = _("Only a subclass of gdviz.Optimizer can be registered, not {value}.")
        raise InputError(message.format(value=_described(rule)), "optimizer")
    if rule.step is Optimizer.step:
        raise InputError(_("{name} has no method step().").format(name=rule.__name__), "optimizer")
    return add_to_table(rule if rule in OPTIMIZERS.values() else _guarded(cast(Any, rule)))


def check_distinct(racers: Iterable[Any]) -> None:
    """Rules are known by name, so of two classes with one name, the second would run in the place of both."""
    named: dict[str, type] = {}
    for racer in racers:
        rule = racer if isinstance(racer, type) else type(racer)
        if issubclass(rule, Optimizer) and named.setdefault(rule.__name__.lower(), rule) is not rule:
            message = _("Two different optimizers are named “{name}”. Give each class a name of its own.")
            raise InputError(message.format(name=rule.__name__), "optimizer")


def load_plugin(path: Path) -> list[str]:
    """Run a Python file, register the optimizers that it defines, and return their names."""
    path = user_path(path)
    name = f"gdviz_plugin_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path.absolute())
    if not (path.is_file() and spec and spec.loader):
        raise InputError(_("A plugin is a Python file, and “{path}” is none.").format(path=path), "plugin")
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(_("Cannot read {path}: {why}.").format(path=path, why=reason(error)), "plugin") from error
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    folder = path.absolute().parent
    sys.path.append(str(folder))  # It may import its neighbours, as it would as a script.
    for neighbour in _NEIGHBOURS.pop(folder, ()):  # They too may have been edited since it was last loaded.
        sys.modules.pop(neighbour, None)
    importlib.invalidate_caches()
    known, wrote_none = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # Cached bytecode outlives an edit that keeps the file's size and second.
    try:
        exec(compile(source, path.absolute(), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise raised_by(str(path), error) from error
    finally:
        sys.dont_write_bytecode = wrote_none
        _NEIGHBOURS[folder] = [each for each in set(sys.modules) - known if _is_from(folder, each)]
    classes = [each for each in vars(module).values() if isinstance(each, type) and issubclass(each, Optimizer)]
    rules = [each for each in classes if each.step is not Optimizer.step and each not in OPTIMIZERS.values()]
    if not rules:
        raise InputError(_("“{path}” defines no subclass of gdviz.Optimizer with a step.").format(path=path), "plugin")
    names = [name_of(rule) for rule in rules]
    FILES.update(dict.fromkeys(names, path))
    return names


def _is_from(folder: Path, module: str) -> bool:
    """Whether a module, or its package, lies directly in `folder`."""
    top = module.partition(".")[0]
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    return top != "gdviz" and (file == folder / f"{top}.py" or file.is_relative_to(folder / top))


@cache
def _guarded(rule: Any) -> type[Optimizer]:
    _check_settings(rule)
    guarded = adapted(rule)
    _try_out(guarded)
    return guarded


class _Bowl(Objective):
    names = ("x", "y")

    def value(self, theta: Array) -> Array:
        return np.asarray((theta * self.gradient(theta)).sum(axis=0) / 2)

    def gradient(self, theta: Array) -> Array:
        return np.asarray(along(np.array([1.0, 3.0]), theta.ndim) * theta)


def _check_settings(rule: type[Optimizer]) -> None:
    for setting in rule.settings().values():
        if setting.name == "lr":
            message = _("Take the setting “lr” out of {name}, and use the lr that step() is given. Tuning varies that.")
            raise InputError(message.format(name=rule.__name__), "optimizer")
        if setting.name in _METHODS:
            message = _(
                "Give the setting “{setting}” of {name} another name. Every optimizer has a method called that."
            )
            raise InputError(message.format(setting=setting.name, name=rule.__name__), "optimizer")
        if not isinstance(setting.default, int | float):
            message = _("The setting “{setting}” of {name} needs a number as its default.")
            raise InputError(message.format(setting=setting.name, name=rule.__name__), "optimizer")


def _moved(block: Block) -> Array:
    """Shape (K,): whether each step of one run changed its position."""
    return np.asarray(np.diff(block.theta, axis=1).any(axis=0))


def _try_out(rule: type[Optimizer]) -> None:
    """Runs are repeated to explain, diagnose and map them. A rule that does not repeat would give wrong answers."""

    def descend() -> Array:
        stepper = Stepper(_Bowl(), Plan(rule(), _TRIAL_RATE))
        at = stepper.begin(_TRIAL_START)
        while at.t < _TRIAL_STEPS:
            block = stepper.move(at, _TRIAL_STEPS - at.t)
            at, moved = block.end, _moved(block)
            if (moved[1:] & ~moved[:-1]).any():
                rule.traits = replace(rule.traits, pauses=True)
            if "evaluations" in at.state:  # It reports a cost of its own, so it searches.
                rule.traits = replace(rule.traits, searches=True)
        return at.theta

    with np.errstate(all="ignore"):
        try:
            repeats = np.array_equal(descend(), descend(), equal_nan=True)
        except InputError as error:
            if isinstance(error.__cause__, NameError | AttributeError | TypeError):
                raise
            return  # A real run will show the fault, if it is one there too.
    if not repeats:
        message = _(
            "{name} takes other steps each time it is run. Keep all that it remembers in the dict that step() "
            "returns, and seed any random numbers with the step's number, as in np.random.default_rng(t)."
        )
        raise InputError(message.format(name=rule.__name__), "optimizer")


def _try_out_foreign(rule: type[ForeignRule], lr: float | None) -> bytes:
    """Where a short run ends. Its second half is taken twice, as it would be to explain a step."""
    stepper = Stepper(_Bowl(), Plan(rule(), lr or rule.default_lr or _TRIAL_RATE))

    def half(at: Cursor) -> Cursor:
        block = stepper.move(at, _TRIAL_STEPS // 2)
        if max(block.evaluations) > 1:
            rule.traits = replace(rule.traits, searches=True)
        moved = _moved(block)
        if (moved[1:] & ~moved[:-1]).any() or not (at.t or moved.any()):
            rule.traits = replace(rule.traits, pauses=True)
        return block.end

    with np.errstate(all="ignore"):
        try:
            middle = half(stepper.begin(_TRIAL_START))
            end, again = half(middle).theta, half(middle).theta
        except InputError:  # A real run will show the fault, if it is one there too.
            return b""
    if not np.array_equal(end, again, equal_nan=True):
        message = _(
            "{name} takes other steps each time it is run. Keep all that it remembers in its own state, "
            "and draw any random numbers with its own library."
        )
        raise InputError(message.format(name=rule.title), "optimizer")
    return bytes(end.tobytes())
