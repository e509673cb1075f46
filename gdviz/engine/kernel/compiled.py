"""A compiled kernel, and a block of steps taken with it."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.engine.blocks import Block, Cursor, Held, Outline, Watch
from gdviz.engine.kernel.assembly import HEADER, STRIP, assembly
from gdviz.engine.kernel.layout import Call, Layout, Pass, Recipe
from gdviz.engine.plan import Plan
from gdviz.engine.randomness import noise_rows
from gdviz.engine.threads import out_of_turn
from gdviz.formula.machine import Code, Machine
from gdviz.optimizers.compile.program import Bound, rule_inputs
from gdviz.problems.objective import Objective

_LINE, _PAGE = 8, 512
"""The doubles in a line of the cache, which is also the widest register, and in a page of memory."""

_RUNS_BETWEEN_CALLS = 8192
"""Where Python has a part in each step, so many runs go together: enough to hide its overhead, and still in cache."""

_LONG_CALL = 100_000
"""With fewer steps of all runs together, a block takes less time than waiting for another turn would."""

_FIRST = {
    "length": 0,
    "slope": 0,
    "moves": 0,
    "gentlest": np.inf,
    "steepest": 0,
    "always": 1,
    "least": np.inf,
    "most": 0,
    "going": 1,
    **dict.fromkeys(("taken", "alert", "stride", "bend", "way", "left"), 0),
}
"""What the rows that gather something hold before the first step."""


class Kernel:
    """`stages` are compiled functions, with a `Call` between two wherever Python has a part in the step."""

    def __init__(self, recipe: Recipe, host: Machine) -> None:
        self.layout = layout = Layout(recipe)
        self.width = 1 if recipe.single else host.width
        segments: list[list[Pass]] = []
        order: list[int | Call] = []
        working = [stage for stage in layout.stages if isinstance(stage, Call) or stage.stores]
        for is_call, stages in groupby(working, lambda stage: isinstance(stage, Call)):
            group: list[Any] = list(stages)
            if is_call:
                order += group
            else:
                order.append(len(segments))
                segments.append(group)
        names = [f"steps{index}" for index in range(len(segments))]
        self._code = Code(host, assembly(layout, segments, self.width), names)
        self.stages: list[Any] = [self._code.functions[each] if isinstance(each, int) else each for each in order]


@dataclass(frozen=True, eq=False)
class Compiled:
    """A kernel, with the numbers of one objective and plan."""

    kernel: Kernel
    f: Objective
    plan: Plan
    rule: Bound
    objective: Bound | None

    @property
    def outlines(self) -> bool:
        """Whether its `Outline` can stand in for a block's path."""
        layout = self.kernel.layout
        return not layout.recipe.single and ("loss" in layout.rows or not self.plan.watches_loss(self.f))

    def move(self, at: Cursor, count: int, with_path: bool, watch: Watch | None) -> Block | None:
        """As `Stepper.move`. None if the table of the steps is not finite, where Python's numbers may raise."""
        table = self._table(at.t, count)
        if not np.isfinite(table).all():
            return None
        layout, size = self.kernel.layout, len(at.theta)
        runs = at.theta.size // size
        with_path = with_path or not self.outlines
        stride = 1 if layout.recipe.single else _stride(runs)
        work = _aligned(layout.height, stride)
        work[:, runs : runs + _LINE] = 0
        rows = {key: work[span, :runs] for key, span in layout.rows.items()}
        if with_path or not layout.recipe.holds:
            watch = None
        self._fill(rows, at, watch)
        path = _aligned((count + 1) * 2 * size, stride).reshape(2, size, count + 1, stride) if with_path else None
        with out_of_turn() if runs * count >= _LONG_CALL else nullcontext():
            self._run(work, path, table, runs)
        own = (slice(None), 0) if layout.recipe.single else ...
        # Copies, since a cursor may be kept for long. A batch soon takes what it needs of one.
        kept = {key: each[own].copy() if layout.recipe.single else each for key, each in rows.items()}
        end = Cursor(at.t + count, kept["p"], kept["g"], {key: kept[f"s{i}"] for i, key in enumerate(at.state)})
        outline = None if layout.recipe.single else _outline(rows, count)
        if path is None:
            held = _held(rows) if watch else None
            return Block([at.theta, end.theta], [at.g, end.g], [], end, outline=outline, held=held)
        path = path[..., 0] if layout.recipe.single else path[..., :runs]
        path[0, :, 0], path[1, :, 0] = at.theta, at.g
        return Block(path[0].swapaxes(0, 1), path[1].swapaxes(0, 1), [], end, outline=outline)

    def _table(self, first: int, count: int) -> Array:
        layout, plan = self.kernel.layout, self.plan
        factors = plan.factors(first, count)
        inputs = self.rule.numbers | {"t": np.arange(first + 1.0, first + count + 1)}
        if not layout.recipe.rates:
            inputs["lr"] = factors * plan.lr
        table, columns = np.empty((count, layout.columns)), [*layout.table.evaluate(inputs), factors]
        for index, column in enumerate(columns):
            table[:, index] = column
        if layout.recipe.noisy:
            table[:, len(columns) :] = noise_rows(plan.seed, layout.recipe.size, first, count)
        return table

    def _fill(self, rows: dict[str, Array], at: Cursor, watch: Watch | None) -> None:
        plan = self.plan
        wide = {"p": at.theta, "g": at.g} | {f"s{i}": value for i, value in enumerate(at.state.values())}
        given = (
            _FIRST | rule_inputs(self.rule, plan.optimizer) | {"rate": plan.lr, "noise": plan.noise, "clip": plan.clip}
        )
        given |= {key: value.reshape(len(value), -1) for key, value in wide.items()}
        given["watched"] = watch is not None
        if watch:
            given |= {"start": watch.start, "peak": watch.steepest, "tol": watch.tolerance, "coasts": watch.coasts}
        else:
            given |= {"peak": 0, "tol": 0}
        if "last" in rows:
            given["last"] = self.f.value(at.theta)
        for key in rows.keys() & given.keys():
            rows[key][:] = given[key]

    def _run(self, work: Array, path: Array | None, table: Array, runs: int) -> None:
        stages, width = self.kernel.stages, self.kernel.width
        numbers = np.array(list(self.objective.numbers.values()) if self.objective else [], float)
        words = {"work": work.ctypes.data, "table": table.ctypes.data, "numbers": numbers.ctypes.data}
        words |= {"path": 0 if path is None else path[:, :, 1:].ctypes.data, "stride": work.shape[1]}
        words["path_stride"] = (len(table) + 1) * work.shape[1]
        together = runs if len(stages) == 1 else _RUNS_BETWEEN_CALLS
        for begin in range(0, runs, together):
            end = min(begin + together, runs)
            words |= {"begin": begin, "end": width * -(-end // width)}
            header = np.array([words[name] for name in HEADER], np.uint64)
            if len(stages) == 1:
                stages[0](header.ctypes.data, 0, len(table))
                continue
            calls = [
                self._call(stage, work[:, begin:end]) if isinstance(stage, Call) else partial(stage, header.ctypes.data)
                for stage in stages
            ]
            for step in range(len(table)):
                for call in calls:
                    call(step, step + 1)

    def _call(self, call: Call, work: Array) -> Callable[[int, int], None]:
        if self.kernel.layout.recipe.single:
            work = work[:, 0]
        f, arguments, result = self.f, [work[rows] for rows in call.arguments], work[call.result]

        def gradient(theta: Array) -> Array:
            return f.gradient(theta.copy())

        def proximal(theta: Array, rate: Any = 0.0) -> Array:
            return f.proximal(theta.copy(), rate)

        function: Any = {"gradient": gradient, "proximal": proximal}.get(call.name) or getattr(np, call.name)

        def apply(_first: int, _last: int) -> None:
            result[...] = function(*arguments)

        return apply


def _outline(rows: dict[str, Array], steps: int) -> Outline:
    changes = (rows["least"][0], rows["most"][0]) if "least" in rows else None
    return Outline(
        steps, (rows["gentlest"][0], rows["steepest"][0]), rows["always"][0] == 0, rows["moved"][0] == 0, changes
    )


def _held(rows: dict[str, Array]) -> Held:
    return Held(rows["going"][0] == 0, rows["taken"][0], rows["before"], rows["g_before"], rows["peak"][0])


def _stride(runs: int) -> int:
    """A row's length. Each row begins a strip further into a page than the last, or the cache would confuse them."""
    whole = _LINE * -(-runs // _LINE)
    return whole if runs < _PAGE else whole + (STRIP + _LINE - whole) % _PAGE


def _aligned(rows: int, stride: int) -> Array:
    """An empty array that begins on a line of the cache, where wide registers load and store fastest."""
    raw = np.empty(rows * stride + _LINE)
    first = -raw.ctypes.data // raw.itemsize % _LINE
    return raw[first : first + rows * stride].reshape(rows, stride)
