"""The views by name, and what each needs of its room. The window and the exports both go by this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gdviz.analysis.landscape import true_aspect
from gdviz.core.i18n import N_
from gdviz.experiment.experiment import View
from gdviz.experiment.race import Race
from gdviz.scene.arrangement import Need
from gdviz.scene.scene import Scene
from gdviz.views.network.view import NetworkView
from gdviz.views.plot2d.confusion import ConfusionView
from gdviz.views.plot2d.contour_map import MapView
from gdviz.views.plot2d.curve import CurveView
from gdviz.views.plot2d.fit_plot import FitPlot
from gdviz.views.plot2d.outcomes import SweepView
from gdviz.views.plot2d.progress import ProgressView
from gdviz.views.plot3d.fit3d import FitView3D, fits_in_3d
from gdviz.views.plot3d.surface import SurfaceView

MAP_MARGINS = 112.0, 66.0
"""The pixels around a map's plot: its axes and colour bar, and its title and x axis."""
_NEARLY_SQUARE = 1.2
"""Boxes that are chosen for the user vary within this aspect as the runs come in, so all such count as square."""
_BLANK = 0.01
"""The `spare` of a view that leaves room of the wrong shape blank."""

_CURVE = Need((1.2, 2.4), weight=1.6)
_BOX_3D = Need((1.0, 1.15), (240, 210), (65, 50), weight=1.3, spare=_BLANK)
_CONFUSION = Need((1.0, 1.0), margins=(60, 110), weight=0.7, spare=_BLANK)
_OUTCOMES = Need((0.95, 1.8), (200, 170), (110, 95), weight=1.8)


@dataclass(frozen=True)
class ViewKind:
    """One row of `VIEWS`.

    Attributes:
        title: in English, to be translated where it is shown.
        widget: gives the class that draws it for a race: a widget that is also a `SceneView`.
        need: what it asks of its room. It must not follow the playhead, or the views would jump.
        available: whether it has something to show for a race.
        listed: whether it is in the Views menu. If not, it comes with what it shows.
    """

    title: str
    widget: Callable[[Race], Any]
    need: Callable[[Scene], Need]
    available: Callable[[Race], bool] = lambda _race: True
    listed: bool = True


def _has_one_parameter(race: Race) -> bool:
    return len(race.start) == 1


def _has_a_plane(race: Race) -> bool:
    return len(race.start) > 1


def _has_features(race: Race) -> bool:
    return bool(race.fit and race.fit.data.features)


def _has_a_network(race: Race) -> bool:
    return race.f.network is not None


def _classifies(race: Race) -> bool:
    return race.f.classifies


def _fit_widget(race: Race) -> Any:
    return FitView3D if fits_in_3d(race) else FitPlot


def _map_need(scene: Scene) -> Need:
    aspect = true_aspect(scene.box) if scene.landscape else 1.0
    if aspect is None:
        return Need((0.95, 1.8), margins=MAP_MARGINS, weight=1.4)
    if 1 / _NEARLY_SQUARE < aspect < _NEARLY_SQUARE:
        aspect = 1.0
    aspect = round(aspect, 2)  # A zoom changes its last digits.
    spare = 0.2 if scene.fills_map else _BLANK
    return Need((aspect, aspect), (160, 100), MAP_MARGINS, weight=1.8, spare=spare)


def _network_need(scene: Scene) -> Need:
    """Its columns of units stand about twice as far apart as the units in a column."""
    assert scene.race.f.network is not None
    shapes = scene.race.f.network.shapes
    sizes = [shapes[0][1], *(units for units, _feeds in shapes)]
    aspect = min(max(2 * len(sizes) / max(sizes), 0.9), 2.0)
    return Need((aspect / 1.25, aspect * 1.25), (max(300, 90 * min(len(sizes), 5)), 220), (20, 80), weight=2.0)


def _loss_need(scene: Scene) -> Need:
    """A plot of anything but the loss was chosen for what it shows, and gets more."""
    weight = 0.8 if scene.view.plot == "loss" else 1.2
    return Need((1.2, 5.0), (200, 120), weight=weight)


def _fit_need(scene: Scene) -> Need:
    """A plane of two features is best seen square, and a curve over one feature wide."""
    fit = scene.race.fit
    if fits_in_3d(scene.race):
        return replace(_BOX_3D, weight=1.8)
    if fit and fit.classifies and len(fit.data.features) > 1:
        return Need((0.92, 1.2), margins=(85, 65), weight=1.5)
    return Need((0.95, 2.2), weight=1.3)


VIEWS = {
    "curve": ViewKind(N_("Curve"), lambda _race: CurveView, lambda _scene: _CURVE, _has_one_parameter),
    "map": ViewKind(N_("Map"), lambda _race: MapView, _map_need, _has_a_plane),
    "surface": ViewKind(N_("Surface"), lambda _race: SurfaceView, lambda _scene: _BOX_3D, _has_a_plane),
    "network": ViewKind(N_("Network"), lambda _race: NetworkView, _network_need, _has_a_network),
    "loss": ViewKind(N_("Loss"), lambda _race: ProgressView, _loss_need),
    "fit": ViewKind(N_("Fit"), _fit_widget, _fit_need, _has_features),
    "confusion": ViewKind(N_("Confusion"), lambda _race: ConfusionView, lambda _scene: _CONFUSION, _classifies),
    "sweep": ViewKind(N_("Outcomes"), lambda _race: SweepView, lambda _scene: _OUTCOMES, listed=False),
}


def view_class(name: str, race: Race) -> Any:
    return VIEWS[name].widget(race)


def available_views(race: Race) -> tuple[str, ...]:
    """The listed views that have something to show for this problem."""
    return tuple(name for name, kind in VIEWS.items() if kind.listed and kind.available(race))


def default_views(race: Race) -> list[str]:
    """All that have something to show. Of a network or of many classes, whose slices say little, the telling few."""
    available, fit = available_views(race), race.fit
    if fit is None or (fit.network is None and fit.model.outputs == 1):
        return [name for name in available if name != "confusion"]
    outcome = "confusion" if fit.classifies and len(fit.data.features) > 2 else "fit"
    return [name for name in available if name in ("network", "loss", outcome)]


def wanted_views(race: Race, view: View) -> list[str]:
    """Those that the experiment asks for and that have something to show, or else the default ones."""
    available = available_views(race)
    return [name for name in dict.fromkeys(view.show or ()) if name in available] or default_views(race)


def needs_of(names: Sequence[str], scene: Scene) -> dict[str, Need]:
    """By name, in the order in which the views are arranged: a network first, and the loss last."""
    order = sorted(names, key=lambda name: (name != "network", name == "loss"))
    return {name: VIEWS[name].need(scene) for name in order}
