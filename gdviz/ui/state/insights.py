"""The table of values that follow the scene: its own slow fields, and what the docks say about the chosen racer.

Nothing here touches Qt.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.work import tick
from gdviz.diagnosis import Diagnosis, diagnose, rate_limit
from gdviz.diagnosis.fixes.search import Fix, Search, search_for_fix
from gdviz.engine.plan import Status
from gdviz.engine.trace import Trace
from gdviz.experiment.suiting import unsuited_rules
from gdviz.optimizers import OPTIMIZERS
from gdviz.scene.derivations import SCENE_FIELDS, Derivation
from gdviz.scene.scene import Runner, Scene
from gdviz.ui.state.derived import Derived, JobRunner

_READING_SECONDS = 0.12
"""In fast play, a step's numbers are worked out no more often than this, since nobody could read them."""

_RESTING_SECONDS = 0.15
"""In a drag, a map is refined only once the hand has rested so long."""

_YIELDING_SECONDS = 0.1
"""In a drag, the next race waits so long for a map's first picture. Else races and their frames would starve it."""

_NAP_SECONDS = 0.002
"""A job that waits looks up this often."""


def _wait(seconds: float, needed: Callable[[], bool] = lambda: True) -> None:
    until = time.perf_counter() + seconds
    while needed() and time.perf_counter() < until:
        time.sleep(_NAP_SECONDS)
        tick()


def _resting_after_first(job: Callable[[], Iterable[Any]]) -> Iterable[Any]:
    items = iter(job())
    yield from islice(items, 1)
    _wait(_RESTING_SECONDS)
    yield from items


def _limit_job(scene: Scene, _previous: object, _drafts: bool) -> Iterator[float | None]:
    yield rate_limit(scene.race, scene.chosen.index)


def _diagnosis_key(scene: Scene) -> object:
    """A fix is offered as a new racer beside the others, so it depends on them too."""
    if not scene.chosen_has_ended:
        return None
    return scene.chosen.trace, scene.race.experiment.racers, scene.race.experiment.paths


def _diagnosis_job(scene: Scene, _previous: object, _drafts: bool) -> Iterator[tuple[Diagnosis, Search]]:
    """The diagnosis comes first, since the search for a fix can take long."""
    race, index, trace = scene.race, scene.chosen.index, scene.chosen.trace
    diagnosis = diagnose(race, index, trace)
    yield diagnosis, Search()
    yield diagnosis, search_for_fix(race, index, trace, diagnosis)


def _others_out_of_steps(scene: Scene) -> tuple[Runner, ...]:
    """Only a fit can be healthy without having converged, and the chosen racer has its own diagnosis."""
    if scene.preview or not scene.race.fit or not scene.chosen_has_ended:
        return ()
    return tuple(each for each in scene.runners if each.trace.status is Status.MAX_STEPS and each is not scene.chosen)


def _health_job(scene: Scene, previous: dict[Trace, bool] | None, _drafts: bool) -> Iterator[dict[Trace, bool]]:
    known = {each.trace: previous[each.trace] for each in scene.runners if previous and each.trace in previous}
    for runner in _others_out_of_steps(scene):
        if runner.trace not in known:
            known[runner.trace] = diagnose(scene.race, runner.index, runner.trace).healthy
    yield known


def _unsuited_key(scene: Scene) -> object:
    return None if scene.preview else (scene.race.f, tuple(OPTIMIZERS.values()))


def _unsuited_job(scene: Scene, _previous: object, _drafts: bool) -> Iterator[dict[str, str]]:
    yield unsuited_rules(scene.race.f)


DOCK_VALUES = {
    "unsuited": Derivation(_unsuited_key, _unsuited_job, lingers=True),
    "health": Derivation(lambda scene: _others_out_of_steps(scene) or None, _health_job),
    "limit": Derivation(lambda scene: scene.chosen.trace, _limit_job, lingers=True),
    "diagnosis": Derivation(_diagnosis_key, _diagnosis_job),
}

_TABLE = DOCK_VALUES | SCENE_FIELDS


class Insights:
    """A `Derived` for each row of the table.

    Args:
        new_worker: makes the worker for a row, given its name.
        on_value: called with a row's name when a value for it has arrived.
        on_error: called with a row whose job was refused, and why.
    """

    def __init__(
        self,
        new_worker: Callable[[str], JobRunner],
        on_value: Callable[[str], None],
        on_error: Callable[[Derivation, InputError], None],
    ) -> None:
        self._on_value = on_value
        self.values = {
            name: Derived(new_worker(name), partial(self._take, name), partial(on_error, row))
            for name, row in _TABLE.items()
        }
        self._previous: dict[str, Any] = {}
        self._dragged: dict[str, object] = {}
        """What each value was of when a drag began."""
        self._requested_at = dict.fromkeys(_TABLE, 0.0)

    @property
    def limit(self) -> float | None:
        """The chosen racer's largest stable rate at the start."""
        limit: float | None = self.values["limit"].value
        return limit

    @property
    def unsuited(self) -> dict[str, str]:
        """The rules that do not suit the problem, and why."""
        return self.values["unsuited"].value or {}

    def is_healthy(self, scene: Scene, runner: Runner) -> bool:
        """Whether a run that is out of steps is known to have nothing wrong with it."""
        if runner is scene.chosen:
            return bool(self.diagnosis and self.diagnosis.healthy)
        return bool((self.values["health"].value or {}).get(runner.trace))

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self._examination[0]

    @property
    def fix(self) -> Fix | None:
        return self._examination[1].fix

    @property
    def fix_note(self) -> str:
        """That the budget ended the search for a fix, if it did."""
        return self._examination[1].note

    @property
    def _examination(self) -> tuple[Diagnosis | None, Search]:
        return self.values["diagnosis"].value or (None, Search())

    @property
    def scene_fields(self) -> dict[str, Any]:
        return {name: self.values[name].value for name in SCENE_FIELDS}

    def follow(self, scene: Scene) -> None:
        """Take away each value whose key has changed, and ask for the new one."""
        for name, row in _TABLE.items():
            derived, key = self.values[name], row.key(scene)
            dragged = row.follows_drags and key is not None and self._is_dragged(name, scene)
            if key == derived.key or (row.per_step and scene.moving and self._too_soon(name)):
                continue
            if dragged and scene.preview and derived.waiting and derived.worker.busy:
                continue
            if not (row.lingers or dragged):
                derived.value = None
            if key is None:
                derived.withdraw()
                self._previous.pop(name, None)
            else:
                self._requested_at[name] = time.perf_counter()
                job = partial(row.job, scene, self._previous.get(name), True)
                if dragged and scene.preview:
                    job = partial(_resting_after_first, job)
                derived.request(key, job, row.title and _(row.title))

    def after_maps(self, job: Callable[[], Iterator[Any]]) -> Callable[[], Iterator[Any]]:
        """`job`, once the maps that are now under way have given their first pictures, if they do so soon."""
        maps = (self.values[name] for name, row in _TABLE.items() if row.follows_drags)
        pending = [(each, each.key) for each in maps if each.waiting and each.worker.busy]

        def later() -> Iterator[Any]:
            _wait(_YIELDING_SECONDS, lambda: any(each.waiting and each.key is key for each, key in pending))
            yield from job()

        return later

    def _is_dragged(self, name: str, scene: Scene) -> bool:
        """Whether a drag is changing a value, or has just ended and the value is yet to catch up."""
        subject = scene.race.experiment.problem.subject, scene.race.f.names, scene.chosen.index, scene.view.sweep
        if scene.preview:
            self._dragged.setdefault(name, subject)
        dragged = self._dragged.get(name) == subject
        if not scene.preview and not (dragged and self.values[name].worker.busy):
            self._dragged.pop(name, None)
        return dragged

    def _too_soon(self, name: str) -> bool:
        return self.values[name].worker.busy or time.perf_counter() - self._requested_at[name] < _READING_SECONDS

    def _take(self, name: str, value: Any) -> None:
        self.values[name].value = self._previous[name] = value
        self._on_value(name)
