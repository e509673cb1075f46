"""Whether a window at rest shows the experiment as it stands. Everything is computed afresh and compared."""

from itertools import combinations

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLabel

from gdviz.analysis.basins import basins
from gdviz.analysis.landscape import home
from gdviz.analysis.sliders import shown_sliders
from gdviz.analysis.sweep import sweep
from gdviz.core.i18n import localized
from gdviz.core.markup import plain
from gdviz.core.settings import numbers
from gdviz.diagnosis import diagnose
from gdviz.experiment.race import prepare
from gdviz.homework import judge, statement
from gdviz.recording.findings import examine
from gdviz.scene.building import before_the_answer
from gdviz.views.plot2d.plot import PlotView
from gdviz.views.typeset.equations import objective_of, rule_of
from gdviz.views.typeset.labels import FormulaLabel, WordsLabel


def check(window):
    """Gives the names of what there was to compare."""
    _arrangement(window.front)
    for label in typeset_labels(window):
        assert label._shown == label._wanted, f"A label shows {label._shown} for {label._wanted}"
    if window.mode:
        return _watched(window)
    context, controller = window.context, window.context.controller
    experiment, scene = controller.experiment, controller.scene()
    assert scene.race.experiment == experiment, f"{scene.race.experiment} is shown for {experiment}"
    assert controller.settled and not controller.dragging and not controller.cancelled and context.playback.complete
    race, index = prepare(experiment), controller.chosen
    traces = [race.run(each).finish() for each in range(len(race.plans))]
    traces += [race.recorded(each) for each in range(len(experiment.paths))]
    for runner, trace in zip(scene.runners, traces, strict=True):
        assert runner.trace.status == trace.status
        assert_array_equal(runner.trace.path, trace.path)
    assert [runner.label for runner in scene.runners[: len(race.plans)]] == experiment.labels()
    assert context.playback.known == max(trace.steps for trace in traces)
    shown = before_the_answer(scene) if controller.question.is_open else scene
    assert shown.withheld == controller.question.is_open
    _views(window.stage, shown, "runners", "at", "theme", "basins", "sweep")
    for name, view in window.stage.views.items():
        assert view.shown.landscape in (scene.landscape, scene.landscape.wider), f"{name} has an old landscape"
        is_widened = name == "map" and view.shown.map_shape
        wanted = shown.view.but(range=view.shown.view.range) if is_widened else shown.view
        assert view.shown.view == wanted, f"{name} has old options"
    _landscape(scene, race, traces)
    _maps(scene, race, index, experiment.view.starts)
    assert context.insights.diagnosis.verdict == diagnose(race, index, traces[index]).verdict
    assert scene.detail.trace is scene.chosen.trace and scene.detail.explanation.t == scene.chosen.step(scene.at) + 1
    _fields(window, experiment, index)
    _lesson(window, experiment, traces)
    if window.shows_side:
        _side_panel(window.side, shown)
    view, problem = experiment.view, experiment.problem
    present = {
        "race": True,
        "basins": view.basins,
        "sweep": view.sweep,
        "network": race.f.network,
        "constraints": problem.constraint_texts,
        "constants": problem.constant_values,
        "theory": view.bounds or view.curves or view.minimum,
        "annotations": _annotations(window.stage, view.annotations),
        "goal": experiment.goal,
        "open question": shown.withheld,
        "side panel": window.shows_side,
        "typeset words": any(label._shown for label in window.findChildren(WordsLabel)),
    }
    return [name for name, is_present in present.items() if is_present]


def typeset_labels(window):
    return [each for each in window.findChildren(QLabel) if isinstance(each, WordsLabel | FormulaLabel)]


def _views(stage, scene, *fields):
    for view in (stage.legend, *stage.views.values()):
        for name in fields:
            assert getattr(view.shown, name) == getattr(scene, name), f"{type(view).__name__} has an old {name}"


def _arrangement(stage):
    places = {name: view.rect().translated(view.mapTo(stage, QPoint())) for name, view in stage.views.items()}
    for name, place in places.items():
        assert stage.views[name].isVisible() and stage.rect().contains(place), f"{name} is out of sight."
        assert min(place.width(), place.height()) > 50, f"{name} has no room: {place} of {stage.size()}"
    assert not any(one.intersects(other) for one, other in combinations(places.values(), 2)), places


def _annotations(stage, annotations):
    """Gives how many are drawn."""
    drawn = [each for view in stage.views.values() if isinstance(view, PlotView) for each in view.annotations.drawn]
    for each in drawn:
        assert annotations[each.index : each.index + 1] == (each.annotation,), f"{each.annotation} is old."
    return len(drawn)


def _lesson(window, experiment, traces):
    for name in "notes", "question", "answer":
        assert getattr(window.lesson, name).text() == plain(localized(experiment.words[name])), f"Old {name}"
    if experiment.goal:
        judgement, strip = judge(experiment, traces), window.goal
        assert strip.isVisible() and (strip.task.text(), strip.why.text()) == (statement(experiment), judgement.why)
        assert (strip.badge.property("state") == "met") == judgement.met


def _side_panel(side, scene):
    overview = side.overview
    if not side.shows_step:
        assert [row.name for row in overview.standings.rows] == [runner.label for runner in scene.visible]
        wanted = {overview.objective: objective_of(scene.race), overview.rule: rule_of(scene.detail.explanation)}
        for part, equations in wanted.items():
            assert [line.text() for line in part.lines if line.isVisible()] == [each.text for each in equations]
    sliders = shown_sliders(scene.race, scene.race.experiment)[0]
    assert list(side.sliders.fields) == [slider.name for slider in sliders]
    _numbers({side.sliders.fields[slider.name]: slider.value(scene.race) for slider in sliders})


def _watched(window):
    session = window.context.watch
    scene = session.scene()
    assert not window.stage.isVisible() and not window.shows_side
    _views(window.front, scene, "runners", "at", "theme", "zoom", "choice", "paths", "grounds", "sharpness")
    for run in session.runs:
        assert not run.needs_review and run.review.examination.verdict == examine(run.recording).verdict
    assert scene.chosen is None or scene.chosen.key in scene.paths
    return ["watched script" if session.asked else "recording"]


def _landscape(scene, race, traces):
    shown, (plane, box) = scene.landscape, home(race, scene.survey, traces)
    assert shown.final and shown.kind == scene.view.height
    assert shown.box == box, f"{shown.box} is shown for {box} in {race.experiment}"
    assert_array_equal(shown.plane.origin, plane.origin)
    assert_array_equal(shown.plane.axes, plane.axes)
    if not shown.sampled_rows:
        with np.errstate(all="ignore"):
            diagonal = race.f.value(plane.lift(np.array(shown.grid)))
        assert_allclose(shown.loss if shown.loss.ndim == 1 else shown.loss.diagonal(), diagonal, 1e-6, 1e-9)


def _maps(scene, race, index, size):
    assert (scene.basins is not None) == scene.view.basins
    assert tuple(scene.sweep.axes if scene.sweep else ()) == scene.view.sweep
    if scene.basins:
        count, landscape = len(scene.basins.xs), scene.landscape
        assert count in (size, 4 * size)
        fresh = basins(race, index, landscape.plane, landscape.box, count)
        assert_array_equal(scene.basins.xs, fresh.xs)
        assert_array_equal(scene.basins.steps, fresh.steps)
    if scene.sweep:
        assert_array_equal(scene.sweep.steps, sweep(race, index, scene.sweep.axes).steps)


def _fields(window, experiment, index):
    racer, racers, run, problem = experiment.racers[index], window.racers, window.run, window.problem
    values = {run.steps: experiment.max_steps, run.tol: experiment.tol, run.seed: experiment.seed}
    values |= {racers.rate: racer.lr, racers.noise: racer.noise, racers.clip: racer.clip, racers.steps: racer.max_steps}
    values |= {problem.start: experiment.start, problem.data.l2: getattr(experiment.problem, "l2", 0)}
    values |= {field: racer.settings.get(name, field.setting.default) for name, field in racers.settings.fields.items()}
    values[problem.constraints.l1] = experiment.problem.l1 or None
    for part in problem.constants, problem.data.constants:
        if part.isVisible():
            values |= {part.fields[name]: value for name, value in experiment.problem.constant_values.items()}
            assert all(chip.isChecked() == (name in part.fields) for name, chip in part.chips.items())
    _numbers(values)
    box = problem.formula
    if box.isVisible() and box.error.isHidden() and experiment.problem.typed:
        assert box.toPlainText() == experiment.problem.formula
    box = problem.constraints.box
    if box.isVisible() and box.error.isHidden():
        assert box.text().split() == " ".join(experiment.problem.subject_to).split()
    if racers.isVisible():
        assert (racers.rule.value(), racers.list.currentRow()) == (racer.optimizer, index)
        assert [racers.list.item(each).text() for each in range(racers.list.count())] == experiment.labels()
    if window.result.isVisible():
        scene, standings = window.context.controller.scene(), window.result.standings
        steps = [standings.cell(each, 2).text() for each in range(standings.rowCount())]
        assert steps == [str(runner.known_step(scene.at)) for runner in scene.runners]
    assert window.isWindowModified() == window.context.session.modified


def _numbers(values):
    for field, value in values.items():
        if field.isVisible() and field.error.isHidden() and not field.line.isModified():
            text, wanted = field.line.text(), () if value is None else tuple(np.ravel(value))
            assert (numbers(text, "") if text else ()) == wanted, f"{field.accessibleName()}: {text!r} for {value}"
