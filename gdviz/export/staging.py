"""From a finished race to the scenes that are drawn."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gdviz.analysis.landscape import home, landscapes
from gdviz.analysis.survey import survey
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.experiment.figure_layout import ALL, AUTO
from gdviz.experiment.race import Race
from gdviz.export.figures.dress import installed_font
from gdviz.export.figures.options import flag
from gdviz.export.request import VIDEOS, Request
from gdviz.export.runs import Finished
from gdviz.scene.building import build_scene, runners_of
from gdviz.scene.derivations import SCENE_FIELDS
from gdviz.scene.occlusion import clear_camera
from gdviz.scene.scene import Scene
from gdviz.scene.theme import THEMES
from gdviz.views.catalog import available_views, view_class, wanted_views
from gdviz.views.display import qt_application
from gdviz.views.plot3d.opengl import has_opengl
from gdviz.views.plot3d.view3d import View3D


@dataclass(frozen=True, eq=False)
class ExportScene:
    """The scene of a finished race, from which each picture of an export is taken."""

    scene: Scene

    @classmethod
    def of(cls, finished: Finished, theme: str, views: Sequence[str] = ()) -> "ExportScene":
        """It depends on the experiment alone, so that the window and the command give the same picture.

        If `views` are given and none of them shows the landscape, its first draft is enough.
        """
        race, view = finished.race, finished.race.experiment.view
        known = survey(race)
        plane, box = home(race, known, finished.traces)
        drafts = landscapes(race.f, plane, box, view.height)
        if views and not turns(race, views) and {"curve", "map"}.isdisjoint(views):
            landscape = next(drafts)
        else:
            (landscape,) = deque(drafts, maxlen=1)
        runners = runners_of(race.experiment, finished.runs, finished.traces)
        camera = clear_camera(race, landscape)
        return cls(build_scene(race, known, landscape, runners, view.but(terms=False), THEMES[theme], camera))

    def completed(self, views: Sequence[str]) -> "ExportScene":
        """With the derived values that these views need and the scene still lacks."""
        lacking = [name for name, row in SCENE_FIELDS.items() if not row.per_step and not getattr(self.scene, name)]
        return ExportScene(_worked_out(self.scene, lacking, views))

    def following(self, request: Request) -> "ExportScene":
        """With the step's arrows if they are asked for. A video's axes cover all its steps from the first frame on."""
        scene = self.scene
        if request.layout.arrows:
            scene = replace(scene, view=scene.view.but(terms=True))
        if request.kind in VIDEOS:
            scene = replace(scene, until=self.last(request.step))
        return ExportScene(scene)

    def remarks(self, request: Request) -> list[str]:
        """On options that this scene gives nothing to show for."""
        scene, layout, notes = self.scene, request.layout, []
        if layout.arrows and request.kind not in VIDEOS and scene.chosen.status(self.last(request.step)) is not None:
            notes.append(_("There are no arrows where the run has ended. Choose an earlier step with --step."))
        if layout.title == AUTO and not scene.race.experiment.title:
            notes.append(_("This scene has no title. Give one with --title."))
        return notes

    def last(self, step: float | None) -> float:
        """The last step to show, if `step` is asked for. None asks for all."""
        if step is None:
            return self.scene.steps
        return min(step, self.scene.steps)

    def at(self, step: float, turn: float = 0.0) -> Scene:
        """With the playhead at `step`, and the camera turned by so many degrees."""
        view = self.scene.view
        view = view.but(camera=view.camera.but(azimuth=view.camera.azimuth + turn))
        per_step = [name for name, row in SCENE_FIELDS.items() if row.per_step]
        return _worked_out(replace(self.scene, at=step, view=view), per_step, ())


def _worked_out(scene: Scene, fields: Sequence[str], views: Sequence[str]) -> Scene:
    """With these fields computed here and now, or emptied if a figure of these views does not need them."""
    values: dict[str, Any] = dict.fromkeys(fields)
    for name in fields:
        row = SCENE_FIELDS[name]
        if row.exported(scene, views):
            *_drafts, values[name] = row.job(scene, None, False)
    return replace(scene, **values)


def chosen_views(race: Race, request: Request) -> tuple[list[str], list[str]]:
    """The views to draw, and a note on any that is left out. It starts Qt."""
    available, view = (*available_views(race), "sweep"), race.experiment.view
    for name in request.views:
        if name not in available:
            message = _("This problem has no view “{name}”. Choose from: {names}.")
            raise InputError(message.format(name=name, names=", ".join(available)), "view")
    names: list[str] = list(request.views) or [name for name in view.figure.views if name in available]
    names, notes = names or [*wanted_views(race, view), *["sweep"] * bool(view.sweep)], []
    qt_application(needs_display=False)
    if request.layout.font:
        installed_font(request.layout.font)
    if "surface" in names and not has_opengl():
        need = _("The 3-D surface needs a display with OpenGL 2.1. On a server, put xvfb-run before the command.")
        if request.views or names == ["surface"]:
            raise InputError(need, "view")
        names.remove("surface")
        notes.append(sentences(_("The surface is left out."), need))
    if not (request.views or view.figure.views):
        names = fitting(names, request, notes)
    notes += view_notes(names, request)
    if request.orbit and not turns(race, names):
        notes.append(_("--orbit has no effect without a 3-D view."))
    return names, notes


def fitting(names: Sequence[str], request: Request, notes: list[str]) -> list[str]:
    """As many of the default views as the page has room for, the surface last. It adds to `notes` if some go."""
    page = request.page(len(names))
    room = page.capacity if page.exact else len(names)
    if page.open_ended:
        room = page.across
    kept = sorted(names, key=lambda name: name == "surface")[:room]
    if len(kept) < len(names):
        words = _("This size has room for only: {names}. Choose others with --view.")
        notes.append(words.format(names=", ".join(kept)))
    return [name for name in names if name in kept]


def view_notes(names: Sequence[str], request: Request) -> list[str]:
    """On views that are crowded, and on labels for views that are not drawn."""
    page, notes = request.page(len(names)), []
    if page.exact and len(names) > page.capacity:
        notes.append(_("The views are crowded. Choose a larger size, a smaller font size or fewer views."))
    for option, value in request.options.items():
        if isinstance(value, dict):
            words = _("{option} has no effect on the view “{name}”, which is not drawn.")
            notes += [words.format(option=flag(option), name=name) for name in value if name not in (*names, ALL)]
    return notes


def turns(race: Race, names: Sequence[str]) -> bool:
    """Whether any of these views has a camera."""
    return any(issubclass(view_class(name, race), View3D) for name in names)
