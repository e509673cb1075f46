"""Set-ups that are allowed but absurd go through every study and every view, and give a result or a clear message.

`xvfb-run python tests/test_extremes.py FIRST_SEED COUNT` runs it at length.
"""

import random
import sys
import traceback
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from gdviz.analysis.mapping import shown_sweep
from gdviz.analysis.sweep import variables
from gdviz.analysis.tune import tune
from gdviz.checking import check_trace
from gdviz.core.errors import InputError
from gdviz.diagnosis.results import run_race
from gdviz.experiment.annotations import Annotation
from gdviz.experiment.experiment import Document, Experiment, Racer
from gdviz.experiment.files import storage
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.export.figure import Figure
from gdviz.export.runs import Finished
from gdviz.export.script import script
from gdviz.export.staging import ExportScene
from gdviz.optimizers import BUILT_IN, OPTIMIZERS
from gdviz.problems.catalogue import functions
from gdviz.problems.models.activations import ACTIVATIONS
from gdviz.scene.scene import StepDetail
from gdviz.tables import GENERATORS, generate
from gdviz.views.catalog import available_views
from gdviz.views.display import qt_application
from gdviz.views.plot2d.series import PLOTS

SIZES = [0, 1e-320, 1e-200, 1e-30, 1e-8, 1e-4, 0.01, 0.1, 0.5, 0.9, 1, 1, 2, 3, 40, 2000, 1e7, 1e30, 1e150, 1e308]
FORMULAS = [
    *("x^2", "x^4 - 3x^2 + x", "abs(x)", "log(x)", "sqrt(x) + y^2", "x^2 - y^2", "sin(x) cos(y)", "1/x", "exp(x y)"),
    *("x^2 + 2y^2 + 3z^2", "a^2 + b^2 + (c - 1)^4 + d^2", "x + y", "a*x + b", "a*exp(b*x)", "x^x", "tan(x) + |y|"),
    *("1e300 x^2", "1e-300 x^2 + 1e-300 y", "max(x, y)", "exp(-x^2 - y^2)", "relu(x)", "0x", "log(x y z)", "x/y"),
]
MODELS = ["linear", "linear", "poly:3", "poly:20", "logistic", "mlp:3", "mlp:1,1", "a*exp(b*x1)", "log(a*x1) + b"]
FIRST_WITH_EXTRAS = 10_000
"""Set-ups from this seed on are also put through `with_extras`."""
CONSTRAINTS = ["x >= {}", "x = {}", "x^2 + y^2 <= {}", "x^2 + y^2 = {}", "{} x + y <= 1", "-1 <= x <= {}", "x y >= {}"]


def with_extras(setup, choose):
    """Constraints, penalties, validation, theory and annotations."""
    size, fit = choose.choice(SIZES), setup.problem.fit
    if choose.random() < 0.3:
        setup = setup.with_problem(l1=choose.choice(SIZES))
    if fit:
        setup = setup.with_problem(activation=choose.choice([*ACTIVATIONS]), validation=choose.choice([None, 0.3, 0.9]))
        if setup.problem.validates:
            setup = setup.but(early_stop=choose.choice([None, 1, 5]))
    elif choose.random() < 0.6:
        setup = setup.with_problem(subject_to=(choose.choice(CONSTRAINTS).format(size),))
    marks = [Annotation(on, (size, choose.choice(SIZES)), text="$x^*$") for on in ("map", "curve", "fit", "loss")]
    return setup.with_view(
        annotations=tuple(marks),
        curves=choose.choice([(), ("R(1 - mu/L)^k", f"{size}/k")]),
        **{name: choose.random() < 0.5 for name in ("bounds", "log_steps", "models")},
    )


def problem(choose):
    if choose.random() < 0.55:
        return choose.choice([{"formula": choose.choice(FORMULAS)}] * 2 + [{"function": choose.choice([*functions()])}])
    *x, y = (column.values for column in generate(choose.choice([*GENERATORS]), choose.choice([2, 3, 30])).columns)
    with np.errstate(all="ignore"):
        x = [each * (choose.choice(SIZES) if choose.random() < 0.3 else 1) for each in x * choose.choice([1, 1, 2])]
        y = y * (choose.choice(SIZES) if choose.random() < 0.2 else 1)
    data = {f"x{index}": each for index, each in enumerate(x, 1)} | {"y": y}
    loss, model = choose.choice(["mse", "sse", "mae", "huber"]), choose.choice(MODELS)
    scale = "none" if "x1" in model else choose.choice(["none", "standard"])
    return {
        "data": data,
        "model": model,
        "loss": loss,
        "scale": scale,
        "l2": choose.choice([0, 0, choose.choice(SIZES)]),
    }


def experiment(choose) -> Experiment:
    def maybe(share):
        return choose.choice(SIZES[1:]) if choose.random() < share else None

    def racer():
        name = choose.choice([*BUILT_IN, *["gd"] * 6])
        settings = {key: value for key in OPTIMIZERS[name].settings() if (value := maybe(0.1))}
        schedule = choose.choice(["constant"] * 6 + ["cosine", "step:every=1,factor=1e-200", "constant:warmup=300"])
        return Racer(name, "", maybe(0.6), settings, schedule, maybe(0.1), maybe(0.1) or 0.0)

    setup = Options(**problem(choose), optimizers=[racer() for _each in range(choose.choice([1, 1, 2]))]).experiment()
    f = setup.problem.objective()
    start = tuple(choose.choice([-1.0, 1.0, 1.0]) * choose.choice(SIZES) for _name in f.names)
    box = tuple(end for _axis in f.names[:2] for end in sorted(choose.sample([*SIZES[:-2], -1, -1e7], 2)))
    return setup.but(
        start=start if choose.random() < 0.5 else None,
        max_steps=choose.choice([1, 2, 3, 8, 40, 300]),
        stop=choose.choice(["gradient", "gradient", "loss-change", "none"]),
        tol=maybe(0.2) or 1e-8,
        batch_size=choose.choice([None, None, 1, 8]) if f.rows else None,
    ).with_view(
        range=box if choose.random() < 0.15 else None,
        plot=choose.choice([*PLOTS]),
        log=choose.choice([None, True, False]),
        height=choose.choice(["auto", "linear", "log"]),
        against=choose.choice(["steps", "evaluations"]),
        starts=16,
        ghosts=maybe(0.2),
        **{name: choose.random() < 0.4 for name in ("field", "ellipse", "basins")},
    )


def draw(race, choose):
    names = available_views(race)
    take = ExportScene.of(Finished.of(race), "light").completed(names)
    if choose.random() < 0.3:
        varied = choose.sample([*variables(race, 0)], choose.choice([1, 2]))
        sweep = next(shown_sweep(replace(race, experiment=race.experiment.with_view(sweep=varied)), drafts=True))
        take, names = replace(take, scene=replace(take.scene, sweep=sweep)), [*names[-3:], "sweep"]
    with Figure(take.scene, names, (900, 600)) as figure:
        for share in 0, 0.37, 1:
            scene = take.at(share * take.scene.steps)
            inside = StepDetail.of(
                scene.chosen.run, scene.chosen.trace, scene.chosen.step(scene.at), scene.view.ellipse
            )
            figure.show(replace(scene, detail=inside, handles=True, view=scene.view.but(terms=True)))
            figure.image(cached=True)


def go_through(seed):
    choose = random.Random(seed)
    try:
        setup = experiment(choose)
        race = prepare(with_extras(setup, choose) if seed >= FIRST_WITH_EXTRAS else setup)
    except InputError:
        return False
    path = run_race(race).runs[0].path[:6] * choose.choice([1, 1, -1, 0])
    for study in (
        lambda: run_race(race, Options(base=race.experiment)).to_json(),
        lambda: draw(race, choose),
        lambda: choose.random() < 0.15 and tune(race),
        lambda: check_trace(race.experiment, "\n".join(" ".join(map(str, row)) for row in path)),
        lambda: script(Finished.of(race)),
        lambda: storage.loads(storage.to_text(Document((race.pinned,)))),
    ):
        with suppress(InputError):
            study()
    return True


@pytest.mark.parametrize(
    "seeds", [range(10), range(FIRST_WITH_EXTRAS, FIRST_WITH_EXTRAS + 15), [43, 268, 330, 625, 1084, 1496]]
)
def test_absurd_set_ups(seeds, qtbot):
    assert sum(map(go_through, seeds))


if __name__ == "__main__":
    qt_application(needs_display=True)
    warnings.simplefilter("error", RuntimeWarning)
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        sys.excepthook = lambda *fault, seed=seed: print(
            f"Seed {seed}:", *traceback.format_exception(*fault), flush=True
        )
        try:
            go_through(seed)
        except Exception:
            sys.excepthook(*sys.exc_info())
