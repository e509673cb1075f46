"""The picture or the animation of a result, drawn by the views. Qt is loaded only when one is drawn."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from gdviz.analysis.basins import Basins
from gdviz.analysis.landscape import Landscape, home, landscapes
from gdviz.analysis.survey import Survey, survey
from gdviz.analysis.sweep import Sweep
from gdviz.analysis.sweep_axes import is_log
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.core.patience import within
from gdviz.experiment.experiment import Camera
from gdviz.export.figures.sizes import Size
from gdviz.export.notebook.page import Picture, one_line
from gdviz.export.request import Request
from gdviz.export.runs import Finished
from gdviz.problems.objective import Objective
from gdviz.scene.building import build_scene, runners_of
from gdviz.scene.occlusion import clear_camera
from gdviz.scene.theme import THEMES

if TYPE_CHECKING:
    from gdviz.export.staging import ExportScene

PATIENCE = 1.5
"""Seconds for the landscape of a user's own function. If that is slow, it is drawn on a coarser grid."""

_SIZES = {1: (600, 420), 2: (860, 400)}
SIZE_OF_MORE = 860, 570
"""As they are shown, for so many views. Type then has the size that it has in the window."""
_DEAR = 1e5
"""The `cost` of an objective for which `landscapes` skips no draft."""
_MAP_CELLS = 400
"""Along an uneven axis of a sweep's map, each of so many cells shows the value that is nearest to it."""
SHARPNESS = 1.5
"""A still has so many pixels to each that it is shown on: crisp on a dense screen, and not a large file."""


@dataclass(frozen=True, eq=False)
class Subject:
    """What is to be drawn: runs that have ended, and the sweep or the basins to show with them."""

    finished: Finished
    found: Sweep | Basins | None = None
    patience: float = PATIENCE


def still(subject: Callable[[], Subject | None]) -> Picture:
    """It never raises: where there can be no picture, its note says why."""

    def draw() -> Picture:
        shown = subject()
        return _drawn(shown, Request(Path("picture.png"))) if shown else Picture()

    return guarded(draw)


def guarded(draw: Callable[[], Picture]) -> Picture:
    """As `drawn_by`, with a note in the place of an error."""
    try:
        return drawn_by(draw)
    except Exception as error:
        return Picture(note=_("No picture: {why}").format(why=one_line(error)))


def animation(subject: Subject, request: Request) -> Picture:
    """A GIF, since that plays in every notebook. The request's path gives only the kind."""
    return drawn_by(lambda: _drawn(subject, request))


def can_open_window() -> bool:
    try:
        return _start_qt()
    except InputError:
        return False


def _start_qt() -> bool:
    """Returns whether it has a display."""
    try:
        from gdviz.views.display import start_in_kernel
    except ImportError as error:
        message = _("Qt needs a system library that is missing ({error}). The README lists them.")
        raise InputError(message.format(error=error)) from None
    return start_in_kernel()


def drawn_by(draw: Callable[[], Picture]) -> Picture:
    """What `draw` gives once Qt has started, with a note if there are no fonts."""
    _start_qt()
    from gdviz.views.display import lack_of_fonts

    picture = draw()
    return replace(picture, note=sentences(picture.note, lack_of_fonts())) if picture.data else picture


def _drawn(subject: Subject, request: Request) -> Picture:
    from gdviz.export.pictures import pictures
    from gdviz.export.staging import chosen_views

    race = subject.finished.race
    names, notes = chosen_views(race, replace(request, views=request.views or _usual_views(subject)))
    staged = _staged(subject, request.theme or "light", "surface" in names)
    if staged.scene.landscape is None:
        slow = _("The landscape is left out, since this loss takes too long to evaluate.")
        if request.kind == "gif":
            raise InputError(slow)
        names, notes = ["loss"], [*notes, slow]
    width, height = request.pixels or _SIZES.get(len(names), SIZE_OF_MORE)
    size: Size = width, height
    if request.kind == "png":
        size = round(SHARPNESS * width), round(SHARPNESS * height)
    data = written(pictures(staged.completed(names), names, replace(request, size=size)), request)
    return Picture(data, width, sentences(*notes), request.kind)


def written(drawn: Iterator[Any], request: Request) -> bytes:
    """The bytes of the file that an export would make of these pictures."""
    from gdviz.export.pictures import write_pictures

    with TemporaryDirectory(prefix="gdviz-") as folder:
        path = Path(folder, request.path.name)
        write_pictures(drawn, replace(request, path=path))
        return path.read_bytes()


def _usual_views(subject: Subject) -> tuple[str, ...]:
    """None that needs OpenGL, so that a notebook looks the same wherever it is run."""
    from gdviz.views.catalog import available_views, wanted_views

    race = subject.finished.race
    if isinstance(subject.found, Sweep):
        return ("sweep",)
    if isinstance(subject.found, Basins):
        return available_views(race)[:1]
    flat = ("map" if name == "surface" else name for name in wanted_views(race, race.experiment.view))
    return tuple(dict.fromkeys(flat))


def _staged(subject: Subject, theme: str, has_camera: bool) -> "ExportScene":
    """As `ExportScene.of`, but it shows the very map that it is given, maps nothing itself, and does not wait long."""
    from gdviz.export.staging import ExportScene

    finished, found = subject.finished, subject.found
    race = finished.race
    seconds = subject.patience if race.f.opaque else None
    known = within(seconds, lambda: survey(race)) or Survey(race.f.known_minima, None, None)
    view = race.experiment.view.but(terms=False, basins=False, sweep=())
    fields: dict[str, Any] = {}
    if isinstance(found, Basins):
        plane, box = found.plane, found.box
        view, fields = view.but(basins=True, range=box), {"basins": found}
    else:
        plane, box = home(race, known, finished.traces)
    if isinstance(found, Sweep):
        view, fields = view.but(sweep=tuple(found.axes)), {"sweep": _in_order(found)}
    drafts: list[Landscape] = []

    def refine() -> None:
        for draft in landscapes(_for_landscape(race.f, view.field), plane, box, view.height):
            drafts[:] = [replace(draft, f=race.f, final=True)]

    within(seconds, refine)
    landscape = drafts[0] if drafts else None
    camera = clear_camera(race, landscape) if landscape and has_camera else Camera()
    runners = runners_of(race.experiment, finished.runs, finished.traces)
    return ExportScene(build_scene(race, known, landscape, runners, view, THEMES[theme], camera, **fields))


def _in_order(sweep: Sweep) -> Sweep:
    """The view takes the values to rise, and those of a map to be evenly spaced. A user's need not be."""
    is_map = len(sweep.axes) == 2 and not (sweep.varies_problem and (sweep.race.fit or sweep.penalties))
    axes, places = {}, []
    for name, values in sweep.axes.items():
        axes[name], order = np.unique(values, return_index=True)
        is_by_ratio = is_log(name, sweep.constants)
        spots = np.log10(axes[name]) if is_by_ratio else axes[name]
        if is_map and not np.allclose(np.diff(spots), spots[1] - spots[0], atol=0):
            even = np.linspace(spots[0], spots[-1], _MAP_CELLS)
            axes[name] = 10**even if is_by_ratio else even
            order = order[np.abs(even[:, None] - spots).argmin(axis=1)]
        places.append(order)
    cells, boundary = np.ix_(*places), sweep.boundary
    if isinstance(boundary, np.ndarray) and boundary.ndim:
        boundary = boundary[places[1 - list(axes).index("lr")]]
    arrays: dict[str, Any] = {name: each[cells] for name, each in sweep.arrays().items() if each is not None}
    return replace(sweep, axes=axes, boundary=boundary, pending=sweep.pending[cells], **arrays)


def _for_landscape(f: Objective, has_arrows: bool) -> Objective:
    """A user's function may be slow. So its coarsest grid comes first, and slopes that are not drawn are not taken."""
    if not f.opaque or f.shares_pass:
        return f
    careful = copy(f)
    careful.cost = max(f.cost, _DEAR)
    if not (has_arrows or f.constraints):
        vars(careful)["gradient"] = np.zeros_like
    return careful
