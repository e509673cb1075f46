"""The lines of the Loss view."""

from dataclasses import dataclass, field, replace

import numpy as np

from gdviz.api.arrays.scenes import Scenes
from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.diagnosis import sharpness
from gdviz.diagnosis.spectrum import affordable
from gdviz.engine.trace import VALIDATION
from gdviz.experiment.setup import OPTIONS
from gdviz.scene.derivations import SCENE_FIELDS
from gdviz.scene.scene import Scene
from gdviz.views.plot2d.loss_parts.axes import y_axis
from gdviz.views.plot2d.loss_parts.notes import caveats, minimum_notes, why_empty
from gdviz.views.plot2d.loss_parts.references import references
from gdviz.views.plot2d.series import (
    OF_ONE_RACER,
    X_NAMES,
    Series,
    abscissas,
    against,
    collect,
    known_steps,
    plotted_runners,
    quantity_of,
)

_FROM_THE_TRACE = "loss", "gradient", "layers", "step", "rate", "parameters"
"""These need no minimum and no curvature."""


@dataclass(frozen=True, eq=False)
class Line:
    """`x` and `y` have shape (N,).

    Attributes:
        racer: whose it is. A typed curve is nobody's.
        name: where a racer has several: "validation", a parameter, a layer, an eigenvalue, or a guide's formula.
    """

    racer: str
    name: str
    x: Array = field(repr=False)
    y: Array = field(repr=False)

    @property
    def label(self) -> str:
        """For a legend."""
        return ", ".join(filter(None, (self.racer, self.name)))


@dataclass(frozen=True, eq=False)
class SeriesArrays:
    """`guides` are what the `lines` are held against: bounds, typed curves, and the most sharpness that a rate stands.

    A guide is NaN where it says nothing. `notes` say what is measured from where, and what is sampled or scaled.
    """

    x_name: str
    y_name: str
    lines: list[Line]
    guides: list[Line]
    notes: list[str]


@np.errstate(all="ignore")
def series_arrays(scenes: Scenes, plot: str | None, unit: str | None, bounds: bool | None) -> SeriesArrays:
    """The arguments are those of `Result.series`."""
    given = {"plot": plot, "against": unit, "bounds": bounds}
    changes = {name: OPTIONS[name].read(value, name) for name, value in given.items() if value is not None}
    scene = scenes.scene(**changes, log=False)  # A logarithmic axis may shift the loss.
    if unit == "epochs" and against(scene) != unit:
        raise InputError(_("Only a model of data has epochs."), "against")
    scene = _completed(scenes, scene)
    series = _collected(scene)
    runners = list(dict.fromkeys(each.runner for each in series))
    horizon = max(scene.steps, 1)
    xs = {runner: np.array(abscissas(scene, runner, np.arange(runner.steps + 1)), float) for runner in runners}
    guides, remarks = references(scene, runners, horizon, max(1.0, *(x[-1] for x in xs.values())), every_step=True)
    axis = y_axis(scene, series, horizon, guides, quantity_of(scene))
    lines = []
    for each in series:
        steps, name = known_steps(each.runner), each.name
        if scene.sharpness:
            steps = scene.sharpness[each.runner.trace][0]
        if each.column == VALIDATION:
            name = _("validation")
        lines.append(Line(each.runner.label, name, xs[each.runner][steps], each.values(steps) - axis.shift))
    notes = [*minimum_notes(scene, runners), *axis.notes, *remarks, *caveats(scene, runners)]
    rows = affordable(scene.race.f).rows if scene.sharpness else scene.race.f.rows
    if rows < scene.race.f.rows:
        notes.append(_("from {count:,} of the rows").format(count=rows))
    held = [
        Line(each.runner.label if each.runner else "", each.label, np.array(each.x, float), each.y) for each in guides
    ]
    return SeriesArrays(_(X_NAMES[against(scene)]), axis.name, lines, held, notes)


def _completed(scenes: Scenes, scene: Scene) -> Scene:
    """With what its plot is measured from, and no more."""
    if scene.view.plot in _FROM_THE_TRACE and not scene.view.curves:
        return scene
    scene, theory = scenes.surveyed(scene), SCENE_FIELDS["theory"]
    if theory.exported(scene, ["loss"]):
        (found,) = theory.job(scene, None, False)
        scene = replace(scene, theory=found)
    if scene.view.plot == "sharpness":
        racers = plotted_runners(scene)
        measured = {each.trace: sharpness(scene.race, each.index, each.trace, len(each.trace)) for each in racers}
        scene = replace(scene, sharpness=measured)
    return scene


def _collected(scene: Scene) -> list[Series]:
    """What the view shows of the chosen racer alone is given for each."""
    scenes = [scene]
    if scene.view.plot in OF_ONE_RACER:
        scenes = [replace(scene, view=scene.view.but(chosen=index)) for index in range(len(scene.race.plans))]
    series = [line for each in scenes for line in collect(each, plotted_runners(each), exact=True)]
    if series:
        return series
    if scene.view.plot == "distance" and not (scene.theory and scene.theory.refusal):
        raise InputError(_("No minimum is known or has been found. State one with minimum=."), "minimum")
    raise InputError(why_empty(scene), "plot")
