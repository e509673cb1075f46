"""Outcome maps for the chosen racer, coarse to fine. An edit that outdates one takes it away and starts it again."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from PySide6.QtCore import QObject

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.engine.batch import quick_steps
from gdviz.study import sweep
from gdviz.study.basins import Basins, basins
from gdviz.study.landscape import Landscape
from gdviz.study.race import Race
from gdviz.ui.controller import Controller
from gdviz.views.scene import Scene

Spans = dict[str, tuple[float, float]]


class Maps(QObject):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.controller = controller
        self.size = 256
        self._spans: Spans = {}
        self._keys: dict[str, Any] = {}
        self._known: Basins | None = None
        controller.staged.connect(self._follow)
        controller.resumed.connect(self._resume)

    @property
    def basins(self) -> bool:
        return self.controller.experiment.view.basins

    @property
    def varied(self) -> tuple[str, ...]:
        return self.controller.experiment.view.sweep

    def show_basins(self, on: bool, size: int | None = None) -> None:
        self.size = size or self.size
        self.controller.look(basins=on)

    def vary(self, names: tuple[str, ...]) -> None:
        self._spans = {}
        self.controller.look(sweep=names)

    def zoom(self, spans: Spans | None) -> None:
        self._spans = spans or {}
        self.controller.playback.request_frame()

    def _resume(self, names: set[str]) -> None:
        for name in names & self._keys.keys():
            self._keys[name] = "unfinished"
        self.controller.playback.request_frame()

    def _follow(self, scene: Scene) -> None:
        if not self.basins and not self.varied and not self._keys.get("basins") and not self._keys.get("sweep"):
            self._keys, self._known = {}, None
            return
        race, index, landscape = scene.race, scene.chosen.index, scene.landscape
        experiment, racer = race.experiment, race.pinned.racers[index].rule
        if self._keys.get("f") is not race.f:
            self._keys["f"], self._spans, self._known = race.f, {}, None
        if len(set(self.varied)) != len(self.varied) or not set(self.varied) <= set(sweep.variables(race, index)):
            if not self.controller.settled:
                return
            self.vary(("lr",))
        # A map does not depend on what it varies, so replaying one of its cells leaves it standing.
        key: Any = None
        if self.basins and landscape:
            plane = landscape.plane.origin.tobytes(), landscape.plane.axes.tobytes()
            key = experiment.course.but(start=None), racer, plane, landscape.box, self.size
        if self._outdated("basins", key) and landscape:
            job = partial(_basins, race, index, landscape, self.size, self._known)
            self.controller.crew["basins"].submit(job, self._show_basins, self._give_up, _("Mapping the basins"))
        fixed = racer.but(
            settings={name: value for name, value in racer.settings.items() if name not in self.varied},
            **{name: None for name in self.varied if hasattr(racer, name)},
        )
        key = (race.pinned.course, fixed, index, self.varied, self._spans) if self.varied else None
        if self._outdated("sweep", key):
            sweeps = partial(_sweeps, race, index, self.varied, self._spans)
            self.controller.crew["sweep"].submit(sweeps, self._show_sweep, self._give_up, _("Sweeping"))

    def _outdated(self, name: str, key: Any) -> bool:
        """Take a map away if its key has changed. True if a new one is wanted."""
        if key == self._keys.get(name):
            return False
        self._keys[name] = key
        self.controller.crew[name].cancel()
        self.controller.set_extras(**{name: None})
        return key is not None

    def _show_basins(self, found: Basins) -> None:
        self._known = found
        self.controller.set_extras(basins=found)

    def _show_sweep(self, found: sweep.Sweep) -> None:
        self.controller.set_extras(sweep=found)

    def _give_up(self, error: InputError) -> None:
        self.controller.look(basins=False, sweep=())
        self.controller.crew.failed.emit(error)


def _basins(race: Race, index: int, landscape: Landscape, finest: int, known: Basins | None) -> Iterator[Basins]:
    sizes = [64, 4 * finest] if len(race.start) == 1 else [16, *(size for size in (48, 128) if size < finest), finest]
    for size in sizes:
        most = quick_steps(race.f, race.plans[index], size ** len(landscape.grid)) if size == sizes[0] else None
        yield (known := basins(race, index, landscape.plane, landscape.box, size, known, most_steps=most))


def _sweeps(race: Race, index: int, names: tuple[str, ...], spans: Spans) -> Iterator[sweep.Sweep]:
    ends = {}
    for name in names:
        low, high = spans.get(name) or sweep.default_span(race, index, name)
        setting = sweep.variables(race, index)[name]
        if not setting.log:  # Zooming out stops at the setting's own limits.
            least, most = sweep.default_span(race, index, name)
            low, high = (low if low > setting.low else least), (high if high < setting.high else most)
        ends[name] = low, high
    counts = [40, 240] if len(names) == 1 else [16, 40, 110]
    for count in counts:
        axes = {name: sweep.axis_values(name, *ends[name], count) for name in names}
        yield sweep.sweep(
            race,
            index,
            axes,
            quick_steps(race.f, race.plans[index], count ** len(names)) if count == counts[0] else None,
        )
