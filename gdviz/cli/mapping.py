"""`gdviz sweep` and `gdviz basins`."""

from collections.abc import Iterator

import numpy as np

from gdviz.analysis import sweep as sweeps
from gdviz.analysis.mapping import basins_of, sweep_of
from gdviz.cli.output import print_blocks, print_json, progress
from gdviz.cli.setup import JSON, setup_command
from gdviz.cli.usage import Option
from gdviz.core.i18n import N_, _
from gdviz.core.numbers import show
from gdviz.diagnosis.results import STATUS_WORDS
from gdviz.engine.plan import Status
from gdviz.experiment.options import Options
from gdviz.experiment.race import Race
from gdviz.export.summaries.blocks import Block, Table, span
from gdviz.export.summaries.maps import MOST_ROWS, described_basins, described_sweep, has_one_rate

MOST_COLUMNS = 100

_MARKS = {
    Status.CONVERGED: "#",
    Status.STALLED: "s",
    Status.EARLY_STOP: "e",
    Status.MAX_STEPS: ".",
    Status.DIVERGED: "x",
    Status.UNDEFINED: "?",
}


@setup_command(
    Option("--vary", "NAME=A..B/N", N_("A setting and its values: lr=0.1,0.5,1 or beta=0..0.99/50."), repeats=True),
    JSON,
)
def sweep(options: Options, vary: list[str] | None, json: bool) -> None:
    with progress(_("Sweeping")):
        result = sweep_of(options, vary or [])
    if json:
        print_json(result.to_json() | _described(result.race, has_one_rate(result)))
        return
    print_blocks(described_sweep(result, _chart))


@setup_command(Option("--size", "N", N_("The number of starts along each side."), default="256"), JSON)
def basins(options: Options, size: str, json: bool) -> None:
    with progress(_("Mapping")):
        result = basins_of(options, size)
    if json:
        print_json(result.to_json() | _described(result.race, True) | {"range": result.box, "size": len(result.xs)})
        return
    print_blocks(described_basins(result, _("--json has them all.")))


def _described(race: Race, with_rate: bool) -> dict[str, object]:
    index = race.experiment.chosen
    fit = race.experiment.problem.fit
    described: dict[str, object] = {"optimizer": race.experiment.racers[index].optimizer}
    if with_rate:
        described["lr"] = race.plans[index].lr
    if fit:
        described["scale"] = fit.scale
    return described


def _spread_out(count: int, most: int) -> list[int]:
    return sorted(set(np.linspace(0, count - 1, most).round().astype(int).tolist()))


def _chart(result: sweeps.Sweep) -> Iterator[Block]:
    """A mark for each cell of a grid."""
    names, axes = list(result.axes), list(result.axes.values())
    down, across = _spread_out(len(axes[0]), MOST_ROWS), _spread_out(len(axes[1]), MOST_COLUMNS)
    rows = [[show(axes[0][i]), "".join(_MARKS[Status(result.status[i, j])] for j in across)] for i in down]
    yield Table([names[0], f"{names[1]}: {span(axes[1][0], axes[1][-1])}"], rows)
    possible = [status for status in Status if status != Status.EARLY_STOP or result.race.experiment.early_stop]
    yield "   ".join(f"{mark} {_(STATUS_WORDS[status])}" for status, mark in _MARKS.items() if status in possible)
    if len(down) * len(across) < result.status.size:
        yield _("The picture shows a sample of the cells. --json has them all.")
