"""Putting a `Scene` together, for the window and for exports."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from gdviz.analysis.landscape import Landscape
from gdviz.analysis.survey import Survey
from gdviz.core.i18n import localized
from gdviz.engine.single import Run
from gdviz.engine.trace import Chunk, Trace
from gdviz.experiment.experiment import Camera, Experiment, View
from gdviz.experiment.race import Race
from gdviz.scene.backprop import pass_stages
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.theme import Theme

_TELLING_AT_THE_START = "layers", "step"
"""Plots whose first point is already a result of the first step."""

_AT_THE_START: WeakKeyDictionary[Runner, Runner] = WeakKeyDictionary()
"""The views keep their layers for as long as a scene's runners are the same objects."""


def build_scene(
    race: Race,
    survey: Survey,
    landscape: Landscape | None,
    runners: tuple[Runner, ...],
    view: View,
    theme: Theme,
    default_camera: Camera,
    at: float = 0,
    stage: int | None = None,
    **fields: Any,
) -> Scene:
    """The one place where a scene is made. It computes nothing, so it can run in every frame.

    Args:
        default_camera: for a `view` that sets none. `occlusion.clear_camera` finds a good one.
        at: the playhead, in steps.
        stage: in slow mode, how many stages of this step are past: those of backpropagation, then the rule's terms.
        fields: any further fields of `Scene`, such as the values of `derivations.SCENE_FIELDS`.
    """
    if view.camera == Camera():
        view = view.but(camera=default_camera)
    if stage is not None:
        passes = pass_stages(race.f.network)
        if stage < len(passes):
            fields["pass_stage"] = passes[stage]
        stage = max(stage - len(passes), -1)
    return Scene(race, survey, landscape, view, runners=runners, theme=theme, at=at, stage=stage, **fields)


def runners_of(experiment: Experiment, runs: Sequence[Run], traces: Sequence[Trace]) -> tuple[Runner, ...]:
    """`runs` has one for each racer. `traces` has one for each racer, then one for each recorded path."""
    colors, labels = experiment.colors(), experiment.labels()
    runners = []
    for index, racer in enumerate(experiment.racers):
        run, label, color = runs[index], labels[index], colors[index]
        runners.append(
            Runner(index, label, color, traces[index], run=run, hidden=racer.hidden, jitters=run.plan.random)
        )
    free_colors = [color for color in range(len(traces) + len(runs)) if color not in colors]
    for path, color in zip(experiment.paths, free_colors, strict=False):
        index = len(runners)
        runners.append(Runner(index, localized(path.name), color, traces[index], recorded=True, printed=path.steps))
    return tuple(runners)


def before_the_answer(scene: Scene) -> Scene:
    """What may be shown of a scene whose question is still open. Past step 0, or with no question, that is all of it.

    Each run is cut back to its start, so no path, status, count or axis can tell how it goes on. The step's arrows, the
    basins and the Outcomes view are empty, and a constrained minimum is not marked. What describes the landscape stays:
    the ellipse, and the models of a curve.
    The question of a scene with a goal is a task and no prediction, so nothing is held back there.
    """
    experiment = scene.race.experiment
    if scene.at > 0 or not experiment.question or experiment.goal:
        return scene
    view = scene.view.but(terms=False, minima=scene.view.minima and not scene.race.f.composite)
    if view.plot in _TELLING_AT_THE_START:
        view = view.but(plot="loss")
    runners, detail = tuple(map(_at_the_start, scene.runners)), scene.current
    if detail:
        detail = replace(detail, trace=runners[scene.chosen.index].trace, trials=None, centre=None)
    return replace(
        scene,
        withheld=True,
        runners=runners,
        view=view,
        detail=detail,
        preview=False,
        sharpness=None,
        sweep=None,
        basins=None,
        balance=None,
        central_path=None,
    )


def _at_the_start(runner: Runner) -> Runner:
    if runner not in _AT_THE_START:
        whole = runner.trace
        position = whole.held(0)[1]
        first = Trace(len(position), whole.names)
        first.append(Chunk(0, np.append([whole.series(name)[0] for name in whole.names], position)[None]))
        _AT_THE_START[runner] = replace(runner, trace=first, printed=())
    return _AT_THE_START[runner]
