"""Compiled steps have the bits of numpy's, whatever the rule, the formula and the plan."""

import gc
import subprocess
import sys
import weakref
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gdviz
from gdviz.core.work import Cancelled, watched
from gdviz.engine import batch
from gdviz.engine.batch import run_batch
from gdviz.engine.ending.stop_rules import Past
from gdviz.engine.ending.stopping import watch_for_end
from gdviz.engine.kernel import choice
from gdviz.engine.kernel.assembly import assembly
from gdviz.engine.kernel.layout import Pass
from gdviz.engine.plan import Plan
from gdviz.engine.single import Run
from gdviz.engine.stepper import Stepper
from gdviz.engine.user_rule import adapted
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.formula import machine, parse
from gdviz.optimizers import BUILT_IN, Optimizer
from gdviz.optimizers.compile.program import rule_program
from gdviz.optimizers.schedules import schedule_from
from gdviz.problems.functions import FormulaObjective

pytestmark = pytest.mark.skipif(machine.machine() is None, reason="nothing can be compiled here")

HIMMELBLAU = "(x^2+y-11)^2+(x+y^2-7)^2"
ELEMENTWISE = [name for name, rule in BUILT_IN.items() if rule_program(rule())]
EVERY_FUNCTION = (
    "sin(x)cos(y) + tan(x/9) + exp(-xy/9) + log(1+x^2) + log2(2+y^2)log10(3+x^2) + atan(xy) + asin(x/7)acos(y/7)"
    " + sinh(x/3)cosh(y/3) + tanh(x+y) + softplus(x-y) + |x-1|^1.5 + min(x, y, 1) + max(x, 2y) + sqrt(x^2+y^2)"
)
FORMULAS = [
    HIMMELBLAU,
    EVERY_FUNCTION,
    "x-log(x)+y^2",
    "relu(x)+relu(y)",
    "exp(x^2)+y",
    "a^2+(b-a)^4+cos(c d)+u^2",
    "x^2",
]


def objective(text):
    return FormulaObjective(parse(text))


@contextmanager
def compiling(on):
    """Every block is compiled, or none is. It gives the kernels that were used."""
    used, find = [], choice._kernel

    def kernel(recipe, *_costs):
        if on:
            used.append(find(recipe, np.inf, 1, 1))
        return used[-1] if on else None

    with pytest.MonkeyPatch.context() as patch, np.errstate(all="ignore"):
        patch.setattr(choice, "_kernel", kernel)
        patch.setattr(choice, "_FEWEST_STEPS", 0)
        patch.setattr(choice, "_FEWEST_RUNS", 2)
        yield used


def assert_same(work):
    with compiling(False):
        wanted = work()
    with compiling(True) as used:
        got = work()
    assert used and all(used)
    np.testing.assert_equal(got, wanted)


def path(f, plan, start, steps=20):
    stepper = Stepper(f, plan)
    block = stepper.move(stepper.move(stepper.begin(start), 3).end, steps)
    return block.theta, block.g, block.end.state


def starts_of(f, runs, seed=0):
    return np.random.default_rng(seed).uniform(-4, 4, (len(f.names), runs))


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_each_rule_has_numpys_bits_alone_and_with_a_setting_for_each_run(name):
    f, plan, spread = objective(HIMMELBLAU), Plan(BUILT_IN[name](), 0.003), np.linspace(0.6, 1, 11)
    assert_same(lambda: path(f, plan, starts_of(f, 1)[:, 0]))
    own = {key: each.default * spread for key, each in plan.optimizer.settings().items()}
    assert_same(
        lambda: path(f, replace(plan, optimizer=plan.optimizer.but(**own), lr=0.003 * spread), starts_of(f, 11))
    )


@pytest.mark.parametrize("text", FORMULAS)
def test_each_formula_has_numpys_bits_with_noise_clipping_and_a_schedule(text):
    f = objective(text)
    plan = Plan(BUILT_IN["adam"](), 0.3, schedule_from("cosine:warmup=5"), clip=2.0, noise=0.5, max_steps=300)
    starts = starts_of(f, 150)
    starts[0, :5] = 0, np.nan, np.inf, 1e300, -0.0
    assert_same(lambda: path(f, plan, starts))
    assert_same(lambda: path(f, plan, np.abs(starts[:, 9]), 290))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    text=st.sampled_from(FORMULAS),
    name=st.sampled_from(["gd", "momentum", "adam"]),
    stop=st.sampled_from(["gradient", "loss-change", "none"]),
    seed=st.integers(0, 100),
)
def test_a_batch_ends_alike_from_its_outline_and_from_its_path(text, name, stop, seed):
    f, rates = objective(text), 10 ** np.random.default_rng(seed).uniform(-2.5, 1, 40)
    plan = Plan(BUILT_IN[name](), rates, max_steps=200, stop=stop, tol=1e-5, noise=np.resize([0, 0, 0, 0.1], 40))
    with pytest.MonkeyPatch.context() as patch:  # As a large batch goes: in tiles, with blocks that are taken again.
        patch.setattr(batch, "TILE", 40)
        patch.setattr(Stepper, "block_size", lambda self, runs=1: 8)
        assert_same(lambda: vars(run_batch(f, plan, starts_of(f, 40, seed))))


ROWS = np.random.default_rng(0).normal(size=(30, 2))


@pytest.mark.parametrize(
    "problem",
    [
        {"formula": HIMMELBLAU, "subject_to": ["x^2+y^2 <= 4"]},
        {"formula": HIMMELBLAU, "subject_to": ["-1 <= x <= 2"], "l1": 3.0},
        {"data": (ROWS, ROWS @ [1.0, -2.0] + ROWS[:, 0] ** 2), "l2": 0.1},
        {"data": (ROWS, ROWS @ [1.0, -2.0]), "l1": 0.5},
        {"data": (ROWS, 1 * (ROWS[:, 0] > ROWS[:, 1] ** 3)), "model": "logistic"},
    ],
)
@pytest.mark.parametrize("name", ["momentum", "nadam"])
def test_sets_penalties_and_fits_have_numpys_bits(problem, name):
    race = prepare(Options(**problem, optimizers=[name], lr=0.01, max_steps=70).experiment())
    f, plan = race.f, race.plans[0]
    assert_same(lambda: vars(run_batch(f, plan, f.proximal(starts_of(f, 9), 0.0))))
    if f.graph:
        assert_same(lambda: Run(f, plan, race.start).finish().path)


class Odd(Optimizer):
    power: float = 0.25
    careful: int = 1

    def init(self, theta):
        return {"v": np.zeros_like(theta), "before": np.zeros_like(theta)}

    def step(self, theta, g, lr, t, state, f):
        v = 0.9 * state["v"] + np.log1p(g**2)
        step = -lr * np.tanh(g) / (v**self.power + t**-0.5) * np.where(t % 3 == 0, 0.5, 1)
        if self.careful:
            step = step * (g * state["before"] >= 0)
        return {"v": v, "before": g, "step": step}


def test_a_users_rule_has_the_bits_of_its_own_code():
    f, plan = objective(HIMMELBLAU), Plan(adapted(Odd)(), 0.05, stop="none")
    starts = starts_of(f, 20)
    with compiling(False):
        wanted = path(f, plan, starts[:, 7])[0]
    with compiling(True) as used:
        np.testing.assert_array_equal(path(f, plan, starts)[0][..., 7], wanted)
        np.testing.assert_array_equal(path(f, plan, starts[:, 7])[0], wanted)
    assert len(set(used)) == 2


def test_a_users_division_by_zero_is_still_reported():
    class Late(Optimizer):
        def step(self, theta, g, lr, t, state, f):
            return {"step": -lr / (30 - t) * g}

    with compiling(True), pytest.raises(gdviz.InputError, match="ZeroDivisionError"):
        Run(objective("x^2"), Plan(adapted(Late)(), 0.01, stop="none"), np.ones(1)).finish()


def test_a_slider_compiles_nothing_new():
    with compiling(True) as used:
        for value in 0.3, 0.77, 0.9, 7.0:
            f = FormulaObjective(parse("(x^2+y-c)^2+c(x+y^2-7)^2", constants={"c": value}))
            path(f, Plan(BUILT_IN["adam"](beta1=value / 8), value, noise=value, clip=value), starts_of(f, 4))
    assert len(set(used)) == 1


def test_a_cell_replays_in_a_run_that_is_not_compiled():
    with compiling(True) as used:
        found = gdviz.basins(formula="cos(3x)+cos(2y)-4exp(-x^2-y^2)", optimizers="adam:lr=0.9", size=8, max_steps=600)
    assert used
    with compiling(False):
        for cell in (0, 0), (2, 5), (7, 3):
            run = gdviz.run(found.replay(*cell)).runs[0]
            assert run.steps == found.steps[cell]


def test_the_code_of_old_formulas_is_freed(monkeypatch):
    monkeypatch.setattr(choice, "MOST_KEPT", 2)
    monkeypatch.setattr(choice, "_accounts", type(choice._accounts)())
    with compiling(True) as used:
        for power in range(2, 8):
            path(objective(f"x^{power}"), Plan(BUILT_IN["gd"](), 0.1), np.ones(1))
        codes = [weakref.ref(kernel._code) for kernel in set(used)]
        used.clear()
    gc.collect()
    assert (len(codes), sum(code() is not None for code in codes)) == (6, 2)


def test_a_compiled_batch_can_be_cancelled():
    f, ticks = objective(HIMMELBLAU), []

    def watcher(done):
        ticks.append(done)
        if len(ticks) > 20:
            raise Cancelled

    with compiling(True) as used, watched(watcher), pytest.raises(Cancelled):
        run_batch(f, Plan(BUILT_IN["adam"](), 0.1, max_steps=10**9, stop="none"), starts_of(f, 500))
    assert used


@pytest.mark.parametrize("triple", ["arm64-apple-darwin", "aarch64-linux-gnu", "x86_64-pc-windows-msvc-elf"])
def test_other_processors_need_no_symbol_and_fuse_no_product(triple):
    f, llvm = objective(EVERY_FUNCTION), machine.machine().llvm
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        generator = llvm.Target.from_triple(triple).create_target_machine(opt=0)
    except RuntimeError:
        pytest.skip("this llvmlite has no such target")
    with compiling(True) as used:
        for start in np.ones(2), np.ones((2, 2)):
            path(f, Plan(BUILT_IN["radam"](), 0.1, clip=1.0), start)
    for kernel in set(used):
        passes = [stage for stage in kernel.layout.stages if isinstance(stage, Pass) and stage.stores]
        text = generator.emit_assembly(llvm.parse_assembly(assembly(kernel.layout, [passes], min(kernel.width, 4))))
        words = [line.split() for line in text.splitlines() if line.split()]
        assert not any(first.startswith(("fmadd", "fmla", "fmsub", "fmls", "vfm")) for first, *_rest in words)
        assert all(line[1][0] == "*" or line[1] == "__chkstk" for line in words if line[0] in ("bl", "callq"))


LOADING = """
import sys, gdviz
gdviz.run(function="himmelblau", optimizers=["adam", "gd", "momentum"])
gdviz.basins(function="himmelblau", optimizers="adam:lr=0.1", size=8, max_steps=300)
assert "llvmlite" not in sys.modules
sys.modules["llvmlite"] = None
print(gdviz.basins(function="himmelblau", optimizers="adam:lr=0.1", size=200, max_steps=90, tol=0.01).steps.sum())
from gdviz.formula.machine import is_loaded, machine
assert is_loaded() and machine() is None
"""


def test_small_work_does_not_load_llvmlite_and_large_work_can_do_without():
    printed = subprocess.run([sys.executable, "-c", LOADING], capture_output=True, text=True, check=True).stdout
    with compiling(True):
        found = gdviz.basins(function="himmelblau", optimizers="adam:lr=0.1", size=200, max_steps=90, tol=0.01)
    assert int(printed) == found.steps.sum()


def test_refused_memory_means_no_machine(monkeypatch):
    def refuse():
        raise PermissionError

    monkeypatch.setattr(machine.machine().llvm, "check_jit_execution", refuse)
    assert machine.machine.__wrapped__() is None


@pytest.mark.parametrize(
    ("text", "name", "lr", "tol"),
    [
        (HIMMELBLAU, "adam", 0.1, 1e-8),
        (HIMMELBLAU, "gd", 0.03, 1e-8),  # Many overflow.
        (HIMMELBLAU, "gd", 0.01, 0.0),  # They end by standing still.
        ("x^2+y^4", "gd", 0.02, 1e-3),  # Newton's step takes back the first stops.
        ("x-log(x)+cos(y)", "momentum", 0.1, 1e-8),
    ],
)
def test_runs_that_the_kernel_holds_end_as_numpys_do(text, name, lr, tol, monkeypatch):
    f, plan = objective(text), Plan(BUILT_IN[name](), lr, max_steps=600, tol=tol)
    monkeypatch.setattr(batch, "_COMPILED_TILE", 600)  # Several tiles, in turns.
    assert_same(lambda: vars(run_batch(f, plan, starts_of(f, 700))))


def test_a_watch_holds_each_run_at_the_step_where_it_stops():
    f, plan = objective(HIMMELBLAU), Plan(BUILT_IN["adam"](), 0.1)
    stepper, starts = Stepper(f, plan), starts_of(f, 12)
    with compiling(True):
        at = stepper.begin(starts)
        block = stepper.move(at, 500, False, watch_for_end(f, plan, Past.at(starts), at))
    traces = [Run(f, plan, start).finish() for start in starts.T]
    assert block.held.runs.all()
    assert block.held.steps.tolist() == [trace.steps for trace in traces]
    np.testing.assert_array_equal(f.value(block.end.theta), [trace.losses[-1] for trace in traces])
