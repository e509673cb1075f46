"""The fields of a `Scene` that take time to work out, as one table. The window and the exports both go by it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gdviz.analysis.basins import Basins
from gdviz.analysis.mapping import shown_basins, shown_sweep
from gdviz.analysis.sweep import Sweep, unswept, variables
from gdviz.analysis.theory.facts import Theory, theory_of
from gdviz.core.i18n import N_
from gdviz.diagnosis import sharpness
from gdviz.engine.plan import Status
from gdviz.engine.trace import Trace
from gdviz.experiment.race import Race
from gdviz.optimizers.constrained import Barrier
from gdviz.scene.optimality import Balance, central_path
from gdviz.scene.scene import Scene, StepDetail


@dataclass(frozen=True)
class Derivation:
    """How one value follows from a scene.

    Attributes:
        key: all that the value depends on, or None if it is not wanted. The window calls it in every frame, and
            works the value out again when it changes.
        job: called as `job(scene, previous, drafts)`, off the GUI thread. It yields the value, with rougher ones first
            if `drafts`. `previous` is the last value under any key, or None.
        exported: whether a figure of this scene with these views needs the value.
        title: if given, the job shows its progress under this title and can be cancelled.
        per_step: whether it follows the playhead. In fast play it is then worked out only now and then.
        lingers: whether an outdated value stays until the next arrives, so that nothing flickers.
        follows_drags: whether, while the runs are dragged, each job gives its first value before the next begins, and
            that value stays until the next one's.
        switch_off: the view options that put it away, if its job is refused.
    """

    key: Callable[[Scene], object]
    job: Callable[[Scene, Any, bool], Iterable[Any]]
    exported: Callable[[Scene, Collection[str]], bool] = lambda _scene, _views: False
    title: str = ""
    per_step: bool = False
    lingers: bool = False
    follows_drags: bool = False
    switch_off: Mapping[str, Any] = field(default_factory=dict)


def can_sweep(scene: Scene) -> bool:
    """Whether the settings that are to be swept differ from each other, and the chosen racer has them."""
    names = scene.view.sweep
    return len(set(names)) == len(names) and set(names) <= set(variables(scene.race, scene.chosen.index))


def _race_as_viewed(scene: Scene) -> Race:
    view = scene.view.but(chosen=scene.chosen.index)
    return replace(scene.race, experiment=scene.race.experiment.but(view=view))


def _wants_curvature(scene: Scene) -> bool:
    """For the parabola on a curve, or the ellipse on a map."""
    return scene.view.models if len(scene.race.start) == 1 else scene.view.ellipse


def _detail_exported(scene: Scene, _views: Collection[str]) -> bool:
    if scene.view.ellipse or scene.view.models:
        return True
    return (scene.shows_geometry or scene.view.terms) and scene.chosen.status(scene.at) is None


def _detail_key(scene: Scene) -> object:
    return scene.chosen.trace, scene.chosen.step(scene.at), _wants_curvature(scene), scene.view.row


def _detail_job(scene: Scene, _previous: object, _drafts: bool) -> Iterator[StepDetail]:
    chosen = scene.chosen
    assert chosen.run is not None
    yield StepDetail.of(chosen.run, chosen.trace, chosen.step(scene.at), _wants_curvature(scene), scene.view.row)


def _balance_key(scene: Scene) -> object:
    if scene.chosen_has_ended and scene.race.f.composite:
        return scene.chosen.trace
    return None


def _balance_job(scene: Scene, _previous: object, _drafts: bool) -> Iterator[Balance | None]:
    assert scene.chosen.run is not None
    yield Balance.of(scene.chosen.run, scene.chosen.trace)


def _central_path_key(scene: Scene) -> object:
    is_barrier = isinstance(scene.race.plans[scene.chosen.index].optimizer, Barrier)
    if is_barrier and scene.shows_geometry and not scene.preview:
        return scene.chosen.trace
    return None


def _central_path_job(scene: Scene, _previous: object, _drafts: bool) -> Iterator[object]:
    assert scene.chosen.run is not None
    yield central_path(scene.chosen.run, scene.chosen.trace.held(0)[1])


def _sharpness_key(scene: Scene) -> object:
    if scene.view.plot == "sharpness" and not scene.preview:
        return tuple(runner.trace for runner in scene.visible if runner.finished)
    return None


def _sharpness_job(scene: Scene, previous: Mapping[Trace, object] | None, _drafts: bool) -> Iterator[object]:
    ended, known = [runner for runner in scene.visible if runner.finished and not runner.recorded], previous or {}
    yield {each.trace: known.get(each.trace) or sharpness(scene.race, each.index, each.trace) for each in ended}


def _converged(scene: Scene) -> list[Trace]:
    return [each.trace for each in scene.runners if each.trace.status == Status.CONVERGED and not scene.preview]


def _theory_key(scene: Scene) -> object:
    view = scene.view
    for_gap = view.plot == "gap" and (view.bounds or view.minimum or scene.survey.least is None)
    if for_gap or view.curves or view.plot in ("distance", "modes"):
        return scene.race.f, scene.race.given_start, view.minimum, _converged(scene)
    return None


def _theory_job(scene: Scene, previous: Theory | None, _drafts: bool) -> Iterator[Theory]:
    if previous and previous.is_final and previous.f is scene.race.f and previous.stated == scene.view.minimum:
        yield previous
        return
    ends = [trace.held(trace.steps)[1] for trace in _converged(scene)]
    yield theory_of(scene.race, scene.survey, scene.view.minimum, ends)


def _basins_key(scene: Scene) -> object:
    """A map does not depend on what it varies, so replaying one of its cells leaves it standing."""
    race, index, landscape = scene.race, scene.chosen.index, scene.landscape
    if not scene.view.basins or landscape is None:
        return None
    rule = race.pinned.racers[index].rule, type(race.plans[index].optimizer)
    plane = landscape.plane.origin.tobytes(), landscape.plane.axes.tobytes()
    return race.experiment.shared_setup.but(start=None), rule, plane, landscape.box, scene.view.starts


def _basins_job(scene: Scene, previous: Basins | None, drafts: bool) -> Iterator[Basins]:
    """The minima of the `previous` map keep their colours, if it was of the same objective or that is being dragged."""
    assert scene.landscape is not None
    if previous and previous.race.f is not scene.race.f and not scene.preview:
        previous = None
    return shown_basins(_race_as_viewed(scene), scene.landscape, previous, drafts, scene.preview)


def _sweep_key(scene: Scene) -> object:
    """As for the basins, the swept settings are left out."""
    swept, index = scene.view.sweep, scene.chosen.index
    if not swept or not can_sweep(scene):
        return None
    optimizer = scene.race.plans[index].optimizer
    return unswept(_race_as_viewed(scene), index, swept), type(optimizer), index, swept, scene.view.sweep_range


def _sweep_job(scene: Scene, _previous: object, drafts: bool) -> Iterator[Sweep]:
    return shown_sweep(_race_as_viewed(scene), drafts)


_NO_MAPS = {"basins": False, "sweep": (), "sweep_range": None}

SCENE_FIELDS = {
    "detail": Derivation(_detail_key, _detail_job, _detail_exported, per_step=True, lingers=True),
    "balance": Derivation(_balance_key, _balance_job, lambda scene, _views: _balance_key(scene) is not None),
    "central_path": Derivation(
        _central_path_key, _central_path_job, lambda scene, _views: _central_path_key(scene) is not None
    ),
    "sharpness": Derivation(
        _sharpness_key,
        _sharpness_job,
        lambda scene, _views: scene.view.plot == "sharpness",
        title=N_("Sharpness"),
        lingers=True,
    ),
    "theory": Derivation(
        _theory_key,
        _theory_job,
        lambda scene, views: "loss" in views and bool(_theory_key(scene)),
        title=N_("Theory"),
        lingers=True,
    ),
    "basins": Derivation(
        _basins_key,
        _basins_job,
        lambda scene, views: scene.view.basins and not {"curve", "map", "surface"}.isdisjoint(views),
        title=N_("Mapping the basins"),
        follows_drags=True,
        switch_off=_NO_MAPS,
    ),
    "sweep": Derivation(
        _sweep_key,
        _sweep_job,
        lambda _scene, views: "sweep" in views,
        title=N_("Sweeping"),
        follows_drags=True,
        switch_off=_NO_MAPS,
    ),
}
"""By the name of the field."""
