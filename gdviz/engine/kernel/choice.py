"""Whether steps are worth compiling. It goes by counts and never by a clock, and changes no bit of any result.

Costs are in nominal microseconds, of which only the ratios matter.
"""

from collections import OrderedDict
from dataclasses import dataclass
from threading import Lock

import numpy as np

from gdviz.engine.blocks import Cursor
from gdviz.engine.kernel.c_library import c_function
from gdviz.engine.kernel.compiled import Compiled, Kernel
from gdviz.engine.kernel.layout import INSTRUCTIONS, Recipe
from gdviz.engine.plan import Plan
from gdviz.formula.machine import is_loaded, machine
from gdviz.optimizers.compile.program import graph_program, rule_program
from gdviz.problems.objective import Objective

MOST_KEPT = 48
"""The recipes that are remembered. The code of any other is freed."""

MOST_OPERATIONS = 4000
"""A longer gradient is left to numpy: compiling it cannot be cancelled, and would take a second."""

LOADING, COMPILING, COMPILING_EACH = 50_000, 6_000, 30
"""What it costs to load llvmlite, to compile any kernel, and to compile each operation."""

_ON_FLOATS, _ON_ARRAYS, _EACH_NUMBER = 0.03, 0.6, 0.0006
"""An operation without a kernel: on Python's floats, and by numpy with so much more for each number."""

_DISTURBING = 8
"""Noise or clipping in a step without a kernel."""

_COMPILED_EACH, _COMPILED_CALL, _COMPILED_STEP, _CALLING_STEP = 0.00006, 0.012, 6, 35
"""With a kernel: an operation for each run, a call such as cos, and a step's overhead without and with calls."""

_SURE_STEPS = 100
"""A batch is expected to take so many steps more, if it may."""

_FEWEST_RUNS = 32
"""With fewer, the rule alone is not worth compiling: registers would be half empty."""

_FEWEST_STEPS = 512
"""A single run with fewer steps behind it, or surely ahead, is not even looked up."""


@dataclass
class _Account:
    """`spent` is what batches have cost for want of the kernel. So a slider's many small maps come to compile it."""

    spent: float = 0.0
    kernel: Kernel | None = None


_accounts: OrderedDict[Recipe, _Account] = OrderedDict()
_lock = Lock()


def compiled(f: Objective, plan: Plan, at: Cursor, count: int, projects: bool) -> Compiled | None:
    """The compiled form, if there is one and it repays its cost.

    Args:
        at: where the run or the batch stands. Each array of its state has the position's shape.
        count: the steps that are about to be taken in any case.
        projects: whether `f.proximal` follows each step.
    """
    single, size = at.theta.ndim == 1, len(at.theta)
    steps = min(_SURE_STEPS, plan.max_steps - at.t)
    if single:
        steps = plan.max_steps if plan.stop == "none" or plan.random else at.t
    if plan.batch_size is not None or (single and steps < _FEWEST_STEPS):
        return None
    graph = f.graph if f.cost <= MOST_OPERATIONS else None
    if graph is None and at.theta.size < _FEWEST_RUNS * size:
        return None
    rule = rule_program(plan.optimizer, projects and f.l1 is not None)
    if rule is None or not rule.in_doubles:
        return None
    objective = None
    if graph:
        watches_loss = not single and f.l1 is None and plan.watches_loss(f)
        objective = graph_program(graph[: size + watches_loss])
    noisy, clips = isinstance(plan.noise, np.ndarray) or bool(plan.noise), plan.clip is not None
    program = objective.program if objective else None
    rates, holds = np.ndim(plan.lr) > 0, plan.stop == "gradient" and not (single or f.composite)
    recipe = Recipe(rule.program, len(at.state), program, size, single, rates, noisy, clips, projects, holds)
    kernel = _kernel(recipe, _step_cost(recipe, at.theta.size // size), steps, 0 if single else count)
    return Compiled(kernel, f, plan, rule, objective) if kernel else None


def compiled_step_cost(f: Objective, plan: Plan, runs: int) -> float | None:
    """What a step of a batch costs, if llvmlite is at hand already and would do all of it."""
    if not (is_loaded() and machine()) or f.composite or plan.batch_size is not None or f.cost > MOST_OPERATIONS:
        return None
    graph, rule = f.graph, rule_program(plan.optimizer)
    if graph is None or rule is None or not rule.in_doubles:
        return None
    size = len(f.names)
    gradient = graph_program(graph[:size]).program
    calls = gradient_calls(f) + size * (plan.clip is not None)
    each_run = _COMPILED_EACH * (gradient.size + rule.program.size * size) + _COMPILED_CALL * calls
    return runs * each_run + (_CALLING_STEP if calls else _COMPILED_STEP)


def gradient_calls(f: Objective) -> int:
    """How many calls, such as of cos, the gradient's graph has."""
    operations = graph_program(f.graph[: len(f.names)]).program.operations if f.graph else ()
    return sum(each.name not in {"input", *INSTRUCTIONS} for each in operations)


def _step_cost(recipe: Recipe, runs: int) -> float:
    """What a kernel would save in one step."""
    own = recipe.objective.size if recipe.objective else 0
    each_run = own + recipe.rule.size * recipe.size
    disturbing = _DISTURBING * (recipe.noisy or recipe.clips)
    if recipe.single:
        return disturbing + _ON_FLOATS * each_run
    return disturbing + _ON_ARRAYS * (own + recipe.rule.size) + _EACH_NUMBER * runs * each_run


def _kernel(recipe: Recipe, step_cost: float, foreseen: int, taken: int) -> Kernel | None:
    with _lock:
        account = _accounts.setdefault(recipe, _Account())
        _accounts.move_to_end(recipe)
        if len(_accounts) > MOST_KEPT:
            _accounts.popitem(last=False)
        if account.kernel is None:
            operations = recipe.rule.size + (recipe.objective.size if recipe.objective else 0)
            price = LOADING * (not is_loaded()) + COMPILING + COMPILING_EACH * operations
            host = machine() if account.spent + step_cost * foreseen >= price else None
            if host and (not recipe.clips or c_function("hypot")):
                account.kernel = Kernel(recipe, host)
            account.spent += step_cost * taken
        return account.kernel
