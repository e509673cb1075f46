"""What the Loss view's axes cover, and on which scales."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.engine.plan import Status
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.ticks import Ticks, label, linear_ticks, log_ticks
from gdviz.views.plot2d.loss_parts.references import Guide
from gdviz.views.plot2d.series import Series, abscissas, against, least_loss

_SYMBOLS = {"distance": "‖θ − θ*‖", "modes": "v · (θ − θ*)"}
_LINEAR = "parameters", "rate", "modes"
"""These get a log axis only if the user asks for one."""
PLACE_OF_ZERO = 0.5
"""Where a logarithmic x axis puts step 0, as a share of step 1."""
_LOG_EPOCHS_RATIO = 12
"""If one racer gets through so many times the epochs of another, a linear axis would hide the other."""
_BLOW_UP = 1e8
"""A value so many times another has blown up: it would flatten the other even on a log axis."""
_LINEAR_BLOW_UP = 30
"""The same on a linear axis."""
_LOG_RATIO = 50
"""Values that span a larger ratio get a log axis, since a linear one would hide the small ones."""
_RUNAWAY_RATIO = 1e4
"""A loss that climbs so many times its lowest gets a log axis even if it was negative."""
_MAX_DECADES = 20
"""How far below its first value a log axis reaches. Further down is rounding error."""
_ROUNDING = 1e-12
"""Values whose relative difference is smaller count as equal."""
_LOWEST, _HUGE, _TINY = -1.79e308, 1e300, 1e-320
"""Near the ends of float64. Values are held to them so that differences and logarithms stay finite."""
whole_ticks = partial(linear_ticks, least_step=1)


@dataclass(frozen=True)
class YAxis:
    """`low` and `high` are of the values less `shift`, or with `log` of their logarithms."""

    name: str
    low: float
    high: float
    log: bool
    shift: float
    notes: list[str]

    def scaled(self, values: Array) -> Array:
        if self.log:
            return np.log10(np.maximum(values - self.shift, _TINY))
        return values - self.shift


def _values_to_frame(scene: Scene, series: list[Series], horizon: int) -> tuple[Array, bool]:
    """The values (N,) that the y axis must cover, and whether every run blows up.

    A run that blows up leaves the picture once it would flatten the others, unless all do.
    """
    seen = {}
    for each in series:
        last = each.runner.step(horizon)
        seen[each] = each.values(np.append(each.outline.through(last, len(each.runner.trace)), last))
    bounded = [values for each, values in seen.items() if not _blows_up(each.runner)]
    if bounded and len(bounded) < len(seen):
        rest = np.concatenate(bounded)
        if rest.min() >= 0 and scene.view.log is not False:
            ceiling = _BLOW_UP * rest.max()
        else:
            ceiling = _LINEAR_BLOW_UP * np.abs(rest).max()
        bounded = [values for values in seen.values() if np.abs(values).max() <= ceiling] or bounded
    starts = [values[:1] for values in seen.values()]
    return np.concatenate([np.zeros(0), *(bounded or seen.values()), *starts]), not bounded


def y_axis(scene: Scene, series: list[Series], horizon: int, guides: list[Guide], title: str) -> YAxis:
    plot, notes, shift = scene.view.plot, [], 0.0
    values, all_blow_up = _values_to_frame(scene, series, horizon)
    values = values[np.isfinite(values)]
    if not len(values):
        values = np.array([0.0, 1.0])
    if plot == "sharpness":
        values = _with_guides(values, guides, False)
    low, high = values.min(), values.max()
    name = _SYMBOLS.get(plot) or title.lower()
    has_no_floor = plot == "gap" and least_loss(scene) is None
    if has_no_floor:
        shift = min((float(each.runner.trace.losses.min()) for each in series), default=0.0)
        name = _("Gap to the lowest loss found").lower()
        notes.append(_("to the lowest loss found, since no minimum is known"))
    log = scene.view.log
    if log is None:
        spread = high - shift > _LOG_RATIO * max(low - shift, 0) and (low >= shift or plot == "gap")
        runaway = (plot == "loss" or has_no_floor) and all_blow_up and high > _RUNAWAY_RATIO * abs(low)
        for_rates = plot in ("gap", "distance") and (scene.view.log_steps or bool(guides))
        log = bool(plot not in _LINEAR and (spread or runaway or for_rates or plot == "layers"))
    if log and plot == "loss" and low < 0:
        shift = max(low - _ROUNDING * abs(low), _LOWEST)
        name = _("loss above its lowest, {lowest}").format(lowest=label(low))
    values = _with_guides(values - shift, guides, log).clip(-_HUGE, _HUGE)
    if log:
        values = np.log10(values[values > 0]) if (values > 0).any() else np.zeros(1)
        notes.append(_("log scale"))
        if plot in _LINEAR and low < 0:
            notes.append(_("negative values are below the picture"))
    low, high = values.min(), values.max()
    if log:
        low = max(low, values[0] - _MAX_DECADES)
    if high - low > _ROUNDING * abs(high):
        margin = 0.06 * (high - low)
    else:
        margin = 0.5 * (abs(high) or 1)
    return YAxis(name, float(low - margin), float(high + margin), log, shift, notes)


def x_range(scene: Scene, series: list[Series], horizon: int) -> tuple[float, float, float]:
    """The x axis's low and high. Then 0, or if it is logarithmic, the x at which step 0 is drawn."""
    runners = [each.runner for each in series] or [scene.chosen]
    right, zero, log = float(horizon), PLACE_OF_ZERO, scene.view.log_steps
    if against(scene) == "evaluations":
        right = max(right, *(runner.trace.evaluations[runner.step(horizon)] for runner in runners))
    elif against(scene) == "epochs":
        reached = np.array([abscissas(scene, runner, np.array([1, horizon])) for runner in runners])
        zero, right = PLACE_OF_ZERO * float(reached[:, 0].min()), float(reached[:, 1].max())
        log = log or right > _LOG_EPOCHS_RATIO * reached[:, 1].min()
    if log:
        low, high = np.log10([zero, right]).tolist()
        return low - 0.02 * (high - low), high + 0.02 * (high - low), zero
    return -0.02 * right, 1.02 * right, 0.0


def no_ticks(_low: float, _high: float, _most: float) -> Ticks:
    return []


def step_ticks(low: float, high: float, most: float) -> Ticks:
    """For whole numbers on a logarithmic axis, with 0 at its left end."""
    ticks = [(at, words) for at, words in log_ticks(0, high, most) if at > 0 and "." not in words]
    return [(float(np.log10(PLACE_OF_ZERO)), "0"), (0.0, "1"), *ticks]


def _with_guides(values: Array, guides: list[Guide], log: bool) -> Array:
    """The values (N,) to frame, with enough of each guide that it shows. On a log axis, a bound shows from its top."""
    extra = []
    for guide in guides:
        y = guide.y[np.isfinite(guide.y) & ((guide.y > 0) | (not log))]
        if len(y) and (not guide.label or (log and not guide.dotted)):
            extra.append(y[0])
        elif len(y) and (y.min() > values.max() or y.max() < values.min()):
            extra.append(np.median(y))
    return np.append(values, extra)


def _blows_up(runner: Runner) -> bool:
    """A recorded path has no status, so it goes by its last loss."""
    losses = runner.trace.losses
    if runner.recorded:
        return bool(losses[-1] > _BLOW_UP * abs(losses[0]))
    return runner.trace.status == Status.DIVERGED
