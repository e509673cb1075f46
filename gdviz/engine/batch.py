"""Many runs at once, keeping only how each ended."""

from dataclasses import dataclass

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.loop import begin, block_size, move
from gdviz.engine.plan import Plan, Status
from gdviz.engine.stopping import Ending, Past, find_end
from gdviz.engine.verdict import judge, runs_away
from gdviz.problems.objective import Objective


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Of B runs. `theta` and `minimum` have shape (D, B); `minimum` is exact where the run converged."""

    status: Array
    steps: Array
    theta: Array
    loss: Array
    minimum: Array


def run_batch(f: Objective, plan: Plan, starts: Array) -> Outcomes:
    """Run from each of `starts` (D, B). Each outcome is the one that a single run has."""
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
