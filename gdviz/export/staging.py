"""From a finished race to the scenes that are drawn."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.engine.single import Run
from gdviz.export.request import Request
from gdviz.export.runs import Finished
from gdviz.study.basins import basins
from gdviz.study.diagnosis import sharpness
from gdviz.study.experiment import Camera
from gdviz.study.landscape import home, landscapes
from gdviz.study.race import Race
from gdviz.study.survey import survey
from gdviz.study.sweep import axis_values, default_span, sweep
from gdviz.views.catalog import view_class, wanted_views
from gdviz.views.display import qt_application
from gdviz.views.opengl import has_opengl
from gdviz.views.scene import Inside, Scene, available_views, runners_of
from gdviz.views.sight import clear_camera
from gdviz.views.space import SpaceView
from gdviz.views.theme import THEMES


@dataclass(frozen=True, eq=False)
class Take:
    """A scene that no longer changes, and the chosen racer's run."""

    scene: Scene
    run: Run

    @classmethod
    def of(cls, finished: Finished, theme: str) -> "Take":
        """It depends on the experiment alone, so that the window and the command give the same picture."""
        race, traces, view = finished.race, finished.traces, finished.race.experiment.view
        known, chosen = survey(race), min(view.chosen, len(race.plans) - 1)
        plane, box = home(race, known, [traces[chosen], *traces])
        (landscape,) = deque(landscapes(race.f, plane, box, view.height), maxlen=1)
        view = view.but(camera=clear_camera(race, landscape)) if view.camera == Camera() else view
        runners = runners_of(race.experiment, traces)
        bends = sharpness(race, chosen, traces[chosen]) if view.plot == "sharpness" else None
        scene = Scene(race, known, landscape, runners, view.but(terms=False), THEMES[theme], 0, sharpness=bends)
        return cls(scene, finished.runs[chosen])

    def mapped(self, names: Sequence[str]) -> "Take":
        """With the maps of outcomes that the experiment asks for, these views show, and the scene still lacks."""
        scene, race, index = self.scene, self.scene.race, self.scene.chosen.index
        assert scene.landscape is not None
        if scene.view.basins and not scene.basins and {"curve", "map", "surface"} & set(names):
            size = 1024 if len(race.start) == 1 else 256
            scene = replace(scene, basins=basins(race, index, scene.landscape.plane, scene.landscape.box, size))
        if "sweep" in names and not scene.sweep:
            varied = scene.view.sweep or ("lr",)
            count = 240 if len(varied) == 1 else 110
            axes = {name: axis_values(name, *default_span(race, index, name), count) for name in varied}
            scene = replace(scene, sweep=sweep(race, index, axes))
        return replace(self, scene=scene)

    def last(self, step: float | None) -> float:
        return self.scene.steps if step is None else min(step, self.scene.steps)

    def at(self, step: float, turn: float = 0.0) -> Scene:
        """With the playhead at `step`, and the camera turned by so many degrees."""
        scene, inside = self.scene, None
        if scene.view.ellipse and len(scene.race.start) > 1:
            explanation = self.run.explain(scene.chosen.step(step))
            with np.errstate(all="ignore"):
                hessian = self.run.f.sampled(2000).hessian(explanation.theta)
            inside = Inside(scene.chosen.trace, explanation, hessian, None, None)
        camera = scene.view.camera.but(azimuth=scene.view.camera.azimuth + turn)
        return replace(scene, at=step, inside=inside, view=scene.view.but(camera=camera))


def chosen_views(race: Race, request: Request) -> tuple[list[str], list[str]]:
    """The views to draw, and a note on any that is left out. It starts Qt."""
    available, view = (*available_views(race), "sweep"), race.experiment.view
    for name in request.views:
        if name not in available:
            message = _("This problem has no view “{name}”. Choose from: {names}.")
            raise InputError(message.format(name=name, names=", ".join(available)), "view")
    names, notes = list(request.views) or [*wanted_views(race, view), *["sweep"] * bool(view.sweep)], []
    qt_application(needs_display=False)
    if "surface" in names and not has_opengl():
        need = _("The 3-D surface needs a display with OpenGL 2.1. On a server, put xvfb-run before the command.")
        if request.views or names == ["surface"]:
            raise InputError(need, "view")
        names.remove("surface")
        notes.append(sentences(_("The surface is left out."), need))
    if request.orbit and not turns(race, names):
        notes.append(_("--orbit has no effect without a 3-D view."))
    return names, notes


def turns(race: Race, names: list[str]) -> bool:
    """Whether any of these views has a camera."""
    return any(issubclass(view_class(name, race), SpaceView) for name in names)
