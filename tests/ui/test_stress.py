"""A short run of the random user, and that its checks do notice faults."""

from dataclasses import replace

import pytest
from PySide6.QtWidgets import QDialog

from gdviz.experiment.experiment import Document
from gdviz.ui.state.history import Place
from tests.homework.scenes import BOWL, CURVE, scene_of
from tests.ui.stress import freshness, locks
from tests.ui.stress.runner import Stress, Usage, leaks, left_behind


def test_random_use_leaves_no_error_and_no_stale_picture(open_window, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stress = Stress(open_window(function="himmelblau", max_steps=200).application, 1, tmp_path, lockstep=True)
    for _each in range(2):
        stress.stretch(8)
    assert stress.counts["check"] == 2


def test_a_recording_is_checked_too(open_window, tmp_path):
    stress = Stress(open_window(formula="x^2").application, 1, tmp_path, lockstep=True)
    stress.hands.drop("run0.gdrec")
    stress.stretch(0)
    assert stress.counts["compared recording"] == 1


@pytest.mark.parametrize("part", ["runners", "landscape"])
def test_the_check_notices_a_stale_picture(open_window, part):
    ui = open_window(formula="x^2")
    old = getattr(ui.controller, part)
    ui.controller.edit(ui.experiment.with_problem(formula="(x - 1)^4"))
    ui.settle()
    assert freshness.check(ui.window) == ["race"]
    ui.controller.drawn.emit(replace(ui.controller.scene(), **{part: old}))
    with pytest.raises(AssertionError):
        freshness.check(ui.window)


def test_steady_growth_is_a_leak_and_a_passing_peak_is_not():
    usual = Usage(500, 20, 500, 1000, 100_000)
    assert leaks([replace(usual, widgets=500 + 100 * index) for index in range(9)]) == ["widgets"]
    assert leaks([replace(usual, megabytes=2000 if index == 7 else 500) for index in range(9)]) == []


@pytest.mark.parametrize(
    ("text", "free", "locked"),
    [
        (BOWL, ("lr = 0.01", "lr = 0.1"), ("[10, 1]", "[9, 1]")),
        (BOWL, ("A bowl", "A cup"), ("10y", "9y")),
        (CURVE, ("mlp:1", "mlp:4"), ("lr = 0.05", "lr = 0.05, settings.beta1 = 0.5")),
    ],
)
def test_the_check_notices_a_change_of_what_is_locked(text, free, locked):
    written = scene_of(text)
    place = Place(Document((written,)))
    locks.check(place.holding(scene_of(text, *free).with_table(written.problem.table)))
    with pytest.raises(AssertionError):
        locks.check(place.holding(scene_of(text, *locked).with_table(written.problem.table)))


def test_a_dialog_that_is_never_freed_is_noticed(open_window):
    ui = open_window(formula="x^2")
    assert left_behind(ui.application) == []
    QDialog(ui.window)
    assert left_behind(ui.application) == ["QDialog"]
