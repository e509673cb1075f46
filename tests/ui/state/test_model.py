"""The model, with no window and no threads: each job runs when the test says so."""

import subprocess
import sys
from unittest.mock import Mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gdviz.core.errors import InputError
from gdviz.experiment.experiment import Camera, Document, Experiment, Racer, View
from gdviz.experiment.goal import Goal
from gdviz.experiment.race import prepare
from gdviz.problems.kinds import FormulaProblem
from gdviz.ui.state.derived import Derived
from gdviz.ui.state.history import Place
from gdviz.ui.state.jobs import objective_only
from gdviz.ui.state.listener import Listener
from gdviz.ui.state.model import WindowModel

BOWL = Experiment(
    problem=FormulaProblem("x^2 + 3y^2"),
    start=(1.0, 2.0),
    racers=(Racer(lr=0.1), Racer("momentum", lr=0.01)),
    max_steps=30,
    view=View(starts=16),
)


class HeldWorker:
    def __init__(self):
        self.job = None

    @property
    def busy(self):
        return self.job is not None

    def submit(self, items, on_item, on_error=None, title=""):
        self.job = items, on_item, on_error

    def cancel(self):
        self.job = None

    def run(self):
        (items, on_item, on_error), self.job = self.job, None
        try:
            for item in items():
                on_item(item)
        except InputError as error:
            on_error(error)


class Bench:
    def __init__(self, experiment=BOWL, prepared=None):
        self.workers, self.listener = {}, Mock(Listener, wanted_step=lambda: 0)
        place = Place(Document((experiment,)))
        self.model = WindowModel(
            place, lambda name: self.workers.setdefault(name, HeldWorker()), self.listener, prepared
        )
        self.model.restart()
        self.settle()

    def settle(self):
        while True:
            scene = self.model.frame(0)
            busy = [worker for worker in self.workers.values() if worker.busy]
            if not busy:
                return scene
            busy[0].run()

    def edit(self, experiment, report=None):
        history = self.model.history
        self.model.go(history.edited(history.now.holding(experiment)), report)

    @property
    def busy(self):
        self.model.frame(0)
        return {name for name, worker in self.workers.items() if worker.busy}


def test_the_model_loads_no_qt():
    code = "import sys, gdviz.ui.state.model; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_edit_recomputes_only_what_depends_on_it():
    bench = Bench()
    first, second = bench.model.started.traces
    bench.edit(BOWL.with_view(minima=False))
    assert bench.busy == set()
    bench.edit(BOWL.with_view(height="log"))
    assert bench.busy == {"landscape"}
    bench.edit(BOWL.with_racer(1, lr=0.02))
    bench.settle()
    assert bench.model.started.traces[0] is first and bench.model.started.traces[1] is not second


@pytest.mark.parametrize(("name", "view"), [("basins", {"basins": True}), ("sweep", {"sweep": ("noise",)})])
def test_a_map_follows_a_drag_with_no_gap_and_ends_up_to_date(name, view):
    experiment = BOWL.with_view(**view)
    bench = Bench(experiment)
    model, worker = bench.model, bench.workers[name]
    shown, jobs = getattr(model.frame(0), name), []
    model.dragging = True
    for rate in 0.11, 0.12, 0.13:
        bench.edit(experiment.with_racer(0, lr=rate))
        bench.workers["race"].run()
        assert getattr(model.frame(0), name) is shown
        jobs.append(worker.job)
    assert jobs[0] is jobs[2] is not None
    worker.run()
    assert getattr(model.frame(0), name).race.plans[0].lr == 0.11
    model.dragging = False
    assert getattr(bench.settle(), name).race.plans[0].lr == 0.13
    bench.edit(experiment.with_racer(0, lr=0.2))
    bench.workers["race"].run()
    assert getattr(model.frame(0), name) is None


def test_a_bad_edit_is_reported_at_its_field_and_taken_back():
    bench, report = Bench(), Mock()
    history = bench.model.history
    bench.edit(BOWL.but(start=(1.0,)), report)
    assert not bench.model.settled
    bench.settle()
    told, error = bench.listener.answer.call_args.args
    assert told is report and error.field == "start"
    assert bench.model.history is history and bench.model.settled


def test_during_a_drag_each_race_shows_before_the_next_begins():
    bench = Bench()
    bench.model.dragging = True
    for x in (2.0, 3.0, 4.0):
        bench.edit(BOWL.but(start=(x, 2.0)))
    for shown in (2, 4):
        bench.workers["race"].run()
        assert bench.model.started.race.start[0] == shown
    assert bench.settle().preview and bench.model.insights.diagnosis is None


def test_a_frame_never_holds_the_map_of_another_rate():
    bench = Bench(BOWL.with_view(basins=True))
    assert bench.settle().basins.race.plans[0].lr == 0.1
    bench.edit(bench.model.experiment.with_racer(0, lr=0.2))
    bench.workers["race"].run()
    assert bench.model.frame(0).basins is None
    assert bench.settle().basins.race.plans[0].lr == 0.2


def test_cancelled_work_waits_until_it_is_resumed():
    bench = Bench()
    bench.edit(BOWL.with_view(basins=True))
    assert bench.busy == {"basins"}
    bench.model.cancel()
    assert bench.model.cancelled and bench.busy == set()
    bench.model.resume()
    assert bench.settle().basins and not bench.model.cancelled


def test_cancel_takes_back_an_edit_that_has_not_run():
    bench = Bench()
    bench.edit(BOWL.but(max_steps=40))
    bench.model.cancel()
    assert bench.model.experiment == BOWL and not bench.model.cancelled and bench.busy == set()


@pytest.mark.parametrize("make", [prepare, objective_only])
def test_a_prepared_objective_is_not_built_again(make):
    prepared = make(BOWL)
    assert Bench(prepared=prepared).model.started.race.f is prepared.f


def test_the_answer_to_an_earlier_request_is_dropped():
    worker, items = HeldWorker(), []
    derived = Derived(worker, items.append, items.append)
    derived.request("old", lambda: ["old"])
    _job, deliver_late, _refuse = worker.job
    derived.request("new", lambda: ["new"])
    deliver_late("old")
    assert derived.waiting
    worker.run()
    assert items == ["new"] and not derived.waiting


def test_a_dragged_constant_ends_with_the_map_and_the_goal_of_a_typed_one():
    def at(c):
        problem = FormulaProblem("(x^2+y-c)^2+(x+y^2-7)^2", constants={"c": c})
        experiment = BOWL.but(problem=problem, racers=(Racer(lr=0.01),), max_steps=200)
        return experiment.with_view(basins=True, starts=64, range=(-5.0, 5.0, -5.0, 5.0))

    bench, typed = Bench(at(11.0)), Bench(at(9.0)).settle()
    bench.model.dragging = True
    for c in 10.0, 9.5, 9.0:
        bench.edit(at(c))
    bench.settle()
    bench.model.dragging = False
    bench.edit(at(9.0))
    dragged = bench.settle()
    assert dragged.basins.steps.tolist() == typed.basins.steps.tolist()
    assert dragged.basins.label.tolist() == typed.basins.label.tolist()
    assert dragged.survey.goal.tolist() == typed.survey.goal.tolist()
    assert dragged.landscape.loss.tolist() == typed.landscape.loss.tolist()


EDITS = {
    "rate": lambda now: now.with_racer(0, lr=0.05 if now.racers[0].lr == 0.1 else 0.1),
    "penalty": lambda now: now.with_problem(l1=0.0 if now.problem.l1 else 0.5),
    "bad start": lambda now: now.but(start=(1.0,)),
    "good start": lambda now: now.but(start=(1.0, 2.0)),
    "look": lambda now: now.with_view(minima=not now.view.minima),
}


@settings(max_examples=60)
@example(Goal(("l1",)), ["penalty"])
@example(None, ["press", "rate", "rate", "race", "release", "cancel"])
@given(
    st.sampled_from([None, Goal(("lr", "l1", "start"))]),
    st.lists(st.sampled_from([*EDITS, "press", "release", "race", "race", "undo", "camera", "cancel"]), max_size=10),
)
def test_whatever_is_done_in_whatever_order_the_runs_at_rest_are_those_of_the_experiment(goal, gestures):
    bench = Bench(BOWL.but(racers=(Racer(lr=0.1), Racer("bfgs")), max_steps=3, goal=goal))
    model, race = bench.model, bench.workers["race"]
    for gesture in *gestures, "release":
        if gesture in EDITS:
            bench.edit(EDITS[gesture](model.experiment))
        elif gesture == "press":
            model.dragging = True
        elif gesture == "release" and model.dragging:
            model.dragging = False
            bench.edit(model.experiment)
        elif gesture == "race" and race.busy:
            race.run()
        elif gesture == "undo":
            model.dragging = False
            model.go(model.history.undone())
        elif gesture == "camera":
            model.move_camera(Camera(azimuth=model.experiment.view.camera.azimuth + 1))
        elif gesture == "cancel":
            model.cancel()
    assert model.pinned.problem == model.experiment.problem and model.pinned.racers[0] == model.experiment.racers[0]
    if model.cancelled:
        model.resume()
    while race.busy:
        race.run()
    assert model.settled and model.started.race.experiment == model.experiment


def test_a_map_that_is_framed_by_the_run_does_not_depend_on_how_far_it_had_got():
    downhill = BOWL.but(problem=FormulaProblem("x + y s.t. x <= 1"), racers=(Racer(lr=0.1),), max_steps=3000)
    bench = Bench()
    bench.edit(downhill)
    items, on_item, _on_error = bench.workers["race"].job
    bench.workers["race"].cancel()
    for count, item in enumerate(items()):
        on_item(item)
        if not count:
            bench.workers["landscape"].run()
    low_x, _high_x, low_y, _high_y = bench.settle().landscape.box
    assert low_x < 1 - 0.1 * 3000 and low_y < 2 - 0.1 * 3000
