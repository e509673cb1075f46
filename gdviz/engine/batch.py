"""Many runs at once, keeping only how each ended."""

from dataclasses import dataclass, replace

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.core.work import tick
from gdviz.engine.loop import begin, block_size, move
from gdviz.engine.plan import Plan, Status
from gdviz.engine.stopping import Ending, Past, find_end
from gdviz.engine.verdict import judge, runs_away
from gdviz.problems.objective import Objective

MOST_RUNS = 2048**2
MOST_NUMBERS = 20_000_000


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Of B runs. `theta` and `minimum` have shape (D, B); `minimum` is exact where the run converged."""

    status: Array
    steps: Array
    theta: Array
    loss: Array
    minimum: Array
    cut_short: bool = False


def check_count(runs: int, parameters: int, field: str) -> None:
    """Refuse a batch that would not fit in memory."""
    if runs > (limit := min(MOST_RUNS, MOST_NUMBERS // parameters)):
        message = _("That makes {count} runs, and the limit for this problem is {limit:,}. Choose a smaller {option}.")
        raise InputError(message.format(count=show(min(runs, 1e300)), limit=limit, option=f"--{field}"), field)


def run_batch(f: Objective, plan: Plan, starts: Array, most_steps: int | None = None) -> Outcomes:
    """Run from each of `starts` (D, B). Each outcome is the one that a single run has."""
    plan = replace(plan, max_steps=min(plan.max_steps, most_steps or plan.max_steps))
    size, count = starts.shape
    out = Outcomes(np.zeros(count, int), np.zeros(count, int), starts.copy(), np.zeros(count), starts.copy())
    tile = max(1, min(4096, 2_000_000 // size**2))
    with np.errstate(all="ignore"):
        for first in range(0, count, tile):
            runs = np.arange(first, min(first + tile, count))
            _run_tile(f, plan.take(runs), starts[:, runs], runs, out)
            tick((runs[-1] + 1) / count)
    return out


def _run_tile(f: Objective, plan: Plan, starts: Array, runs: Array, out: Outcomes) -> None:
    out.loss[runs] = f.value(starts)
    ending = np.where(np.isfinite(out.loss[runs]), Ending.GOING, Ending.DOMAIN)
    live = np.flatnonzero(ending == Ending.GOING)
    plan = plan.take(live)
    at, past = begin(f, plan, starts[:, live]), Past.at(starts[:, live])
    while len(live) and at.t < plan.max_steps:
        block = move(f, plan, at, min(block_size(f, plan, max(2, len(live))), plan.max_steps - at.t))
        loss = f.value(block.theta)
        row, ending[live], past = find_end(f, plan, past, block.theta, block.g, loss)
        each, places = np.arange(len(live)), runs[live]
        out.steps[places], out.theta[:, places], out.loss[places] = (
            at.t + row,
            block.theta[:, row, each],
            loss[row, each],
        )
        at = block.end
        if ending[live].any():
            going = np.flatnonzero(ending[live] == Ending.GOING)
            live, plan, at, past = live[going], plan.take(going), at.take(going), past.take(going)
    ending[live] = Ending.LIMIT
    status, out.minimum[:, runs] = judge(f, starts, out.theta[:, runs], ending)
    if len(unsettled := np.flatnonzero(status[live] == Status.MAX_STEPS)):
        growing = runs_away(f, plan.take(unsettled), starts[:, live[unsettled]], at.take(unsettled))
        status[live[unsettled[growing]]] = Status.DIVERGED
    out.status[runs] = status
