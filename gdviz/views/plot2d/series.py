"""The quantities that the Loss view can plot, and what it plots them against. The API's arrays come from here too."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from gdviz.analysis.theory.facts import Theory
from gdviz.analysis.theory.optimum import Optimum
from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.core.numbers import digits_apart
from gdviz.core.work import tick
from gdviz.engine.trace import VALIDATION, Index, Trace, layer_series, steps_of
from gdviz.optimizers.plain import GradientDescent
from gdviz.optimizers.schedules import CONSTANT
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.ticks import label
from gdviz.views.kept import KeptValues, is_large
from gdviz.views.paint.outline import Outline

PLOTS = {
    "loss": N_("Loss"),
    "gap": N_("Gap to the minimum"),
    "distance": N_("Distance to the minimum"),
    "modes": N_("Error along each eigenvector"),
    "gradient": N_("Gradient norm"),
    "layers": N_("Gradient norm by layer"),
    "step": N_("Step length"),
    "rate": N_("Learning rate"),
    "sharpness": N_("Sharpness"),
    "parameters": N_("Parameters"),
}
AGAINST = {"steps": N_("Steps"), "evaluations": N_("Evaluations"), "epochs": N_("Epochs")}
X_NAMES = {"steps": N_("step"), "evaluations": N_("evaluations"), "epochs": N_("epoch")}
OF_ONE_RACER = "modes", "layers"

_OF_RACERS_ONLY = "rate", "sharpness"
_MOST_PARAMETERS = 9
_MOST_PARAMETER_LINES = 12
"""Of all racers together, unless that leaves each fewer than two."""
_FACTOR_DECIMALS = 13
"""Further digits of 1 − ηλ are rounding error."""
_NUMBERS_AT_ONCE = 4_000_000
"""Of the positions of a whole run, to bound the memory used."""
_COLUMNS = {"gradient": "slope", "rate": "rate"}


@dataclass(eq=False)
class Series:
    """One line. `name` labels its head, where the legend does not name it. `column` is the trace's series, if one."""

    runner: Runner
    color: int
    values: Callable[[Index], Array]
    name: str = ""
    dashed: bool = False
    column: str = ""

    def __post_init__(self) -> None:
        values = self.values
        self.outline = Outline(lambda index: values(index)[:, None], 128, self.runner.printed)


def plotted_runners(scene: Scene) -> tuple[Runner, ...]:
    if scene.view.plot in OF_ONE_RACER:
        return (scene.chosen,)
    return tuple(runner for runner in scene.visible if not (runner.recorded and scene.view.plot in _OF_RACERS_ONLY))


def quantity_of(scene: Scene) -> str:
    """The title of what the y axis measures."""
    return _(PLOTS["gradient" if scene.view.plot == "layers" else scene.view.plot])


def collect(scene: Scene, runners: tuple[Runner, ...], exact: bool = False) -> list[Series]:
    """The lines of the scene's plot, for the runners that it draws.

    With `exact`, no parameter is left out, gaps are measured and thinned runs are replayed. That is for runs that have
    ended, and never for the GUI thread.
    """
    plot, chosen = scene.view.plot, scene.chosen
    colors, read = _free_colors(scene), _exact_column if exact else _column
    if plot == "parameters":
        return _parameters(scene, runners, exact)
    if plot == "modes":
        return _modes(scene, exact)
    if plot == "distance":
        optimum = measured_from(scene)
        if optimum is None:
            return []
        return [Series(runner, runner.color, _of_positions(runner, optimum.distances, exact)) for runner in runners]
    if plot == "layers":
        layers = [name for name in chosen.trace.names if name in map(layer_series, range(len(chosen.trace.names)))]
        titles = [_("layer {number}").format(number=number) for number in range(1, len(layers))]
        return [
            Series(chosen, next(colors), partial(read, chosen, name, 0.0), title, column=name)
            for name, title in zip(layers, [*titles, _("output layer")], strict=False)
        ]
    if plot == "sharpness":
        measured = scene.sharpness or {}
        return [
            Series(runner, runner.color, partial(_interpolated, *measured[runner.trace][:2]))
            for runner in runners
            if runner.trace in measured
        ]
    if plot == "step":
        return [Series(runner, runner.color, _step_lengths(runner, exact)) for runner in runners]
    floor = 0.0
    if plot == "gap":
        floor = least_loss(scene) or 0.0
    column = _COLUMNS.get(plot, "loss")
    lines = [Series(runner, runner.color, partial(read, runner, column, floor), column=column) for runner in runners]
    for runner in runners:
        if plot == "loss" and runner.trace.validation is not None:
            lines.append(
                Series(runner, runner.color, partial(read, runner, VALIDATION, 0.0), dashed=True, column=VALIDATION)
            )
    return lines


def current_theory(scene: Scene) -> Theory | None:
    """The scene's, unless it lingers from another problem or another stated minimum."""
    theory = scene.theory
    if theory and theory.f is scene.race.f and theory.stated == scene.view.minimum:
        return theory
    return None


def measured_from(scene: Scene) -> Optimum | None:
    """The minimum that the plot measures from. A gap is never to one that was found and may be only local."""
    theory = current_theory(scene)
    optimum = theory.optimum if theory else None
    if optimum and scene.view.plot == "gap" and optimum.source == "found" and not optimum.is_global:
        return None
    return optimum


def least_loss(scene: Scene) -> float | None:
    optimum = measured_from(scene)
    return optimum.loss if optimum else scene.survey.least


def parameters_shown(runners: int) -> int:
    return min(_MOST_PARAMETERS, max(2, _MOST_PARAMETER_LINES // max(runners, 1)))


def _parameters(scene: Scene, runners: tuple[Runner, ...], exact: bool) -> list[Series]:
    """One racer's each have a colour. Those of several have their racer's, and every second one is dashed."""
    f, shown, colors = scene.race.f, parameters_shown(len(runners)), _free_colors(scene)
    if exact:
        shown = len(f.labels)
    lines = []
    for runner in runners:
        values = _of_positions(runner, lambda positions: f.to_user(positions.T)[:shown].T, exact)
        for axis, name in enumerate(f.labels[:shown]):
            if len(runners) == 1:
                lines.append(Series(runner, next(colors), partial(_component, values, axis), name))
            else:
                lines.append(Series(runner, runner.color, partial(_component, values, axis), name, axis % 2 == 1))
    return lines


def _modes(scene: Scene, exact: bool) -> list[Series]:
    """The chosen racer's error along each eigenvector, which points so that the error starts positive."""
    theory, chosen = current_theory(scene), scene.chosen
    if theory is None or theory.modes is None:
        return []
    modes, plan, colors = theory.modes, scene.race.plans[chosen.index], _free_colors(scene)
    vectors = modes.vectors * np.where((scene.race.start - modes.center) @ modes.vectors < 0, -1, 1)
    errors = _of_positions(chosen, lambda positions: (positions - modes.center) @ vectors, exact)
    is_plain = type(plan.optimizer) is GradientDescent and plan.schedule == CONSTANT and plan.clip is None
    lines = []
    for axis, eigenvalue in enumerate(modes.eigenvalues.tolist()):
        name = f"λ = {label(eigenvalue, 3)}"
        if is_plain and not plan.random and not theory.f.composite:
            factor = round(1 - plan.lr * eigenvalue, _FACTOR_DECIMALS)
            name += f", 1 − ηλ = {label(factor, digits_apart(abs(factor), 1.0))}"
        lines.append(Series(chosen, next(colors), partial(_component, errors, axis), name))
    return lines


def _of_positions(runner: Runner, measure: Callable[[Array], Array], exact: bool) -> Callable[[Index], Array]:
    """`measure` is from positions (N, D) to values (N, ...)."""
    if exact:
        return np.concatenate([measure(block) for block in path_blocks(runner.trace)]).__getitem__
    kept = KeptValues(runner.trace, lambda _steps, positions: measure(positions))
    return lambda index: kept.at(index)[1]


def known_steps(runner: Runner) -> Array:
    """Every step, or those that a recorded path has."""
    if runner.printed:
        return np.array([step for step in runner.printed if step <= runner.steps])
    return np.arange(runner.steps + 1)


def path_blocks(trace: Trace, overlap: int = 0) -> Iterator[Array]:
    """Every position, in blocks (N, D). Each ends with the first `overlap` of the next."""
    size = max(_NUMBERS_AT_ONCE // len(trace.held(0)[1]), 1)
    for first in range(0, len(trace), size):
        tick(first / len(trace))
        yield trace.path[first : first + size + overlap]


def _component(values: Callable[[Index], Array], axis: int, index: Index) -> Array:
    return values(index)[:, axis]


def _interpolated(steps: Array, values: Array, index: Index) -> Array:
    return np.asarray(np.interp(steps_of(index), steps, values))


def against(scene: Scene) -> str:
    """What the x axis counts. With no data there are no epochs, so steps stand in."""
    if scene.view.against == "epochs" and not scene.race.f.rows:
        return "steps"
    return scene.view.against


def abscissas(scene: Scene, runner: Runner, index: Index) -> Array:
    """The x of some steps. An epoch is one pass over the training rows."""
    steps, unit = steps_of(index), against(scene)
    if unit == "evaluations":
        return np.asarray(runner.trace.evaluations[index])
    if unit == "steps" or runner.recorded:
        return steps
    rows = scene.race.f.rows
    size = scene.race.plans[runner.index].batch_size or rows
    epochs, batches = np.divmod(steps, -(-rows // size))
    return np.asarray(epochs + batches * size / rows)


def _free_colors(scene: Scene) -> Iterator[int]:
    """No parameter or layer may look like a racer of the legend."""
    taken = {runner.color for runner in (*scene.visible, scene.chosen)}
    return (color for color in count() if color not in taken)


def _column(runner: Runner, name: str, floor: float, index: Index) -> Array:
    return np.asarray(runner.trace.line(name, index) - floor)


def _exact_column(runner: Runner, name: str, floor: float, index: Index) -> Array:
    return runner.trace.exact([name], steps_of(index), progress=True)[0] - floor


def _step_lengths(runner: Runner, exact: bool) -> Callable[[Index], Array]:
    """Where steps were not printed or not kept: the distance between those that were, over the count of steps."""
    trace = runner.trace

    def per_step(moves: Array, steps: Array) -> Array:
        return np.asarray(np.hypot.reduce(np.abs(moves), axis=1) / np.maximum(steps, 1))

    if exact and len(runner.printed) < 2 and trace.steps:
        moved = np.concatenate([per_step(np.diff(block, axis=0), np.ones(1)) for block in path_blocks(trace, 1)])
        return np.append(moved[0], moved).__getitem__
    kept = KeptValues(trace, lambda steps, path: np.append(0, per_step(np.diff(path, axis=0), np.diff(steps))))

    def lengths(index: Index) -> Array:
        after = np.maximum(steps_of(index), min(1, trace.steps))
        before = after - 1
        if len(runner.printed) > 1:
            printed = np.array(runner.printed).clip(max=trace.steps)
            place = (np.searchsorted(printed, after, "right") - 1).clip(1)
            before, after = printed[place - 1], printed[place]
        elif is_large(trace):
            return kept.at(after)[1]
        return per_step(trace.path[after] - trace.path[before], after - before)

    return lengths
