"""What is derived from what: the race from the experiment, the landscape from the race, and the rest from the scene.

Nothing here touches Qt. `Controller` connects it to the window.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from gdviz.analysis.landscape import Landscape
from gdviz.analysis.sweep import variables
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, language
from gdviz.experiment.experiment import Camera, Experiment
from gdviz.experiment.race import Race
from gdviz.experiment.suiting import with_suited_racers
from gdviz.scene.building import build_scene, runners_of
from gdviz.scene.derivations import Derivation, can_sweep
from gdviz.scene.occlusion import clear_camera
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.theme import LIGHT
from gdviz.ui.state.derived import Derived, JobRunner
from gdviz.ui.state.history import History, Place
from gdviz.ui.state.insights import Insights
from gdviz.ui.state.jobs import Chunks, Started, Unsuited, changed_problem_job, landscape_job, race_job
from gdviz.ui.state.listener import Listener, Report

PREVIEW_STEPS = 500
"""A new race shows with at least so many steps, if they are quick, so that a dragged path is seen whole."""


@dataclass(frozen=True)
class _Trial:
    """Edits that have not yet proved good: what to go back to, where to report, and what to do once they have."""

    fallback: History
    report: Report | None = None
    then: Callable[[], None] | None = None
    news: str = ""
    """What else they have changed, to be told once they have proved good."""


class WindowModel:
    """The history of edits, and all that is computed from its present experiment. `restart` starts the first race.

    Args:
        new_worker: makes the worker for a derived value, given its name.
        prepared: a race whose objective the first race may use, so that a large fit is not built twice.
    """

    def __init__(
        self, place: Place, new_worker: Callable[[str], JobRunner], listener: Listener, prepared: Race | None = None
    ) -> None:
        self.history, self.prepared, self._listener = History(place), prepared, listener
        self.race = Derived(new_worker("race"), self._receive, self._refuse)
        self.sampling = Derived(new_worker("landscape"), self._show_landscape, partial(listener.answer, None))
        self.insights = Insights(new_worker, listener.on_insight, self._refuse_insight)
        self.runners: tuple[Runner, ...] = ()
        self.theme = LIGHT
        self.dragging = False
        self.stage: int | None = None
        """In slow mode, the index of the term that is being acted out."""
        self._trial: _Trial | None = None
        self._default_camera = Camera()
        self._map_shape: float | None = None

    @property
    def experiment(self) -> Experiment:
        return self.history.now.experiment

    @property
    def chosen(self) -> int:
        return self.experiment.chosen

    @property
    def started(self) -> Started | None:
        """The race on show. It is that of an earlier experiment until the new one has started."""
        started: Started | None = self.race.value
        return started

    @property
    def landscape(self) -> Landscape | None:
        landscape: Landscape | None = self.sampling.value
        return landscape

    @property
    def settled(self) -> bool:
        """Whether the runs on show are those of the experiment as it stands."""
        started = self.started
        return started is not None and not self.race.waiting and started.race.experiment == self.experiment

    @property
    def opening(self) -> bool:
        """Whether a document or page is being opened, and may yet prove bad."""
        return self._trial is not None and self._trial.then is not None

    @property
    def cancelled(self) -> bool:
        """Whether anything on show was cancelled before it was complete."""
        return any(value.cancelled for value in self._values)

    @property
    def pinned(self) -> Experiment:
        """The experiment, with the start and the rates that were chosen for it written in."""
        if self.started and self.settled:
            return self.started.race.pinned
        return self.experiment

    @property
    def _values(self) -> list[Derived]:
        return [self.race, self.sampling, *self.insights.values.values()]

    @property
    def _previewing(self) -> bool:
        """Whether a drag is changing the runs, and not only the view."""
        past = self.history.past
        return self.dragging and bool(past) and past[-1].experiment.runs != self.experiment.runs

    @property
    def _on_show(self) -> bool:
        started = self.started
        return bool(started and started.language == language() and self.experiment.runs == started.race.experiment.runs)

    def go(self, history: History, report: Report | None = None, then: Callable[[], None] | None = None) -> None:
        """`show`, and take up again whatever was cancelled."""
        was_cancelled = self.cancelled
        self.show(history, report, then)
        if was_cancelled:
            self.resume()

    def show(self, history: History, report: Report | None = None, then: Callable[[], None] | None = None) -> None:
        """Move to `history`. If its experiment runs, `then` is called. If not, it is taken back and reported."""
        self._move_to(history, report, then)
        self._listener.on_edit()

    def move_camera(self, camera: Camera) -> None:
        """Only the views show the camera, so it is no news for anything else."""
        self._move_to(self.history.with_view(camera=camera), None, None)

    def fill_map(self, shape: float | None) -> None:
        """Have the landscape fill a map of this width over height."""
        if shape != self._map_shape:
            self._map_shape = shape
            if self.settled and not self.sampling.cancelled:
                self._follow_view()

    def _move_to(self, history: History, report: Report | None, then: Callable[[], None] | None) -> None:
        before, trial = self.experiment, self._trial or _Trial(self.history)
        self._trial = _Trial(
            trial.fallback, report or trial.report, then or trial.then, trial.news if self.dragging else ""
        )
        self.history = history
        is_queued = self.dragging and self.race.waiting and self.experiment.view == before.view
        if not is_queued:  # Else there is nothing new to draw until the race has come.
            self._follow_experiment()

    def restart(self) -> None:
        """Compute everything afresh: at first, and after a change of language or of an optimizer's code."""
        was_cancelled = self.cancelled
        if self._trial:
            self._trial = replace(self._trial, report=None)
        self._request_race()
        if was_cancelled:
            self.resume()

    def cancel(self) -> None:
        """Stop all the work that shows its progress. Pictures stay as far as they got, until `resume` or an edit."""
        for value in self._values:
            value.cancel()
        self.take_back()
        if self.started and self.started.complete and self.settled:
            self.race.cancelled = False

    def resume(self) -> None:
        if self.race.cancelled:
            self._request_race()
        for value in self._values:
            if value.cancelled:
                value.outdate()
        if self.settled:
            self._follow_view()
        self._listener.on_resume()

    def take_back(self) -> None:
        """Return to the last experiment that ran. Its runs go on, if the failed one had cut them short."""
        if not self.race.waiting:
            return
        self.race.give_up()
        if self._trial:
            self.history, self._trial = self._trial.fallback, None
        self.prepared = None
        wanted = True
        if self.started and self._on_show:
            self._accept(self.experiment)
            wanted = not self.started.complete and not self.race.cancelled
        if wanted and self.race.key != self.experiment.runs:  # Else it is the very one that failed.
            self._request_race()
        self._listener.on_change()
        self._listener.on_edit()

    def scene_at(self, at: float, moving: bool = False) -> Scene | None:
        """The scene with the values that are known now. None until the first race has started."""
        if not self.started:
            return None
        race, view = self.started.race, self.experiment.view
        if self.experiment.problem != race.experiment.problem:  # The new view would not suit the old problem.
            view = race.experiment.view
        return build_scene(
            race,
            self.started.survey,
            self.landscape,
            self.runners,
            view,
            self.theme,
            self._default_camera,
            at,
            moving=moving,
            preview=self._previewing,
            handles=True,
            stage=self.stage,
            **self.insights.scene_fields,
        )

    def frame(self, at: float, moving: bool = False) -> Scene | None:
        """The scene to draw. What no longer belongs to it has been taken out, and is being worked out again."""
        scene = self.scene_at(at, moving)
        if scene is None:
            return None
        if scene.view.sweep and self.settled and not can_sweep(scene):
            first = tuple(variables(scene.race, scene.chosen.index))[:1]  # The rate, if it has one.
            self.show(self.history.with_view(sweep=first, sweep_range=None))
            scene = replace(scene, view=scene.view.but(sweep=first, sweep_range=None))
        self.insights.follow(scene)
        return replace(scene, **self.insights.scene_fields)

    def _follow_experiment(self) -> None:
        if self.race.waiting:
            # During a drag, each race gets to show before the next begins. Else none ever would.
            if not self.dragging and self.experiment.runs != self.race.key:
                self._request_race()
            self._listener.on_change()
        elif self._on_show:
            self._accept(self.experiment)
        else:
            self._request_race()

    def _request_race(self, replacing: bool = True) -> None:
        """`replacing` lets racers that do not suit a changed problem give way to one that does."""
        before = self.started
        if before and before.language != language():
            before = None
        steps = max(self._listener.wanted_step(), PREVIEW_STEPS)
        job: Callable[..., Iterator[Started | Chunks | Unsuited]]
        if replacing and before and not self.opening and before.race.experiment.problem != self.experiment.problem:
            job = partial(changed_problem_job, self.experiment, before, steps, self.prepared, self.dragging)
        else:
            job = partial(race_job, self.experiment, before, steps, self.prepared)
        job = partial(job, map_shape=self._map_shape)
        if self.dragging:
            job = self.insights.after_maps(job)
        self.race.request(self.experiment.runs, job, _("Running"))

    def _replace_racers(self, unsuited: Unsuited) -> None:
        """It is part of the edit that changed the problem, so that one undo takes back both."""
        if self.experiment.goal:  # It may lock the racers, so the race is left to refuse them.
            self._request_race(replacing=False)
            return
        experiment, news = with_suited_racers(self.experiment, unsuited.reasons)
        self.history, self.prepared = self.history.looking(self.history.now.holding(experiment)), unsuited.prepared
        if self._trial:
            self._trial = replace(self._trial, news=news)
        self._request_race()
        self._listener.on_edit()

    def _receive(self, item: Started | Chunks | Unsuited) -> None:
        if isinstance(item, Unsuited):
            self._replace_racers(item)
            return
        if isinstance(item, Started):
            self._begin(item)
            return
        assert self.started is not None
        for index, chunk in item:
            self.started.traces[index].append(chunk)
        self._listener.on_steps(self.started)
        if any(chunk.status is not None for _index, chunk in item):
            self._run_ended()

    def _begin(self, started: Started) -> None:
        before, self.race.value, self.prepared = self.started, started, None
        subject = started.race.experiment.problem.subject
        new_subject = before is None or before.race.experiment.problem.subject != subject
        if started.landscape:
            self.sampling.withdraw()
            self.sampling.value = started.landscape
            if new_subject:
                self._default_camera = clear_camera(started.race, started.landscape)
        if before and new_subject:
            self._listener.on_new_problem()
        self._listener.on_steps(started)
        self.sampling.outdate()
        up_to_date = self._on_show
        self._accept(self.experiment if up_to_date else started.race.experiment)
        self._run_ended()
        if not up_to_date:
            self._follow_experiment()
        self._listener.on_edit()

    def _accept(self, experiment: Experiment) -> None:
        """Take on the names and looks of an experiment whose runs are those on show."""
        assert self.started is not None
        self.race.value = started = replace(self.started, race=replace(self.started.race, experiment=experiment))
        runners = runners_of(experiment, started.runs, started.traces)
        if [vars(runner) for runner in runners] != [vars(runner) for runner in self.runners]:
            self.runners = runners  # The views keep their layers for as long as these are the same objects.
        if self._trial and experiment is self.experiment:
            trial, self._trial = self._trial, None
            self._listener.answer(trial.report, None)
            if trial.news:
                self._listener.on_news(trial.news)
            if trial.then:
                trial.then()
        self._follow_view()
        self._listener.on_accept(started)

    def _follow_view(self) -> None:
        if self._landscape_key() != self.sampling.key and not self._previewing:
            self._request_landscape()

    def _landscape_key(self) -> object:
        assert self.started is not None
        view = self.started.race.experiment.view
        return view.range, view.height, view.axes, self.started.framed_by_runs and view.chosen, self._map_shape

    def _request_landscape(self) -> None:
        assert self.started is not None
        job = partial(landscape_job, self.started, self.landscape, map_shape=self._map_shape)
        self.sampling.request(self._landscape_key(), job, _("Drawing the landscape"))

    def _show_landscape(self, landscape: Landscape) -> None:
        if self.started and landscape.f is self.started.race.f:
            self.sampling.value = landscape
            self._listener.on_change()

    def _run_ended(self) -> None:
        assert self.started is not None
        if self.started.complete and self.started.framed_by_runs and not self.dragging:
            self._request_landscape()  # It holds the place where the runs ended.
        self._listener.on_race()

    def _refuse(self, error: InputError) -> None:
        self._listener.answer(self._trial.report if self._trial else None, error)
        self.take_back()

    def _refuse_insight(self, row: Derivation, error: InputError) -> None:
        if row.switch_off:
            self.show(self.history.with_view(**row.switch_off))
        self._listener.answer(None, error)
