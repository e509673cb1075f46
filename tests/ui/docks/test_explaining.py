"""This step, the diagnosis and its fix, outcome maps, tuning, and checking the user's work."""

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from gdviz.engine.plan import Status
from gdviz.scene.theme import LIGHT
from gdviz.views.paint.styling import role_color
from tests.ui.driver import count_color


def test_the_panel_works_the_step_in_the_colours_of_the_map(open_window):
    ui = open_window(formula="x^2+3y^2", start="-3,2", optimizers=["momentum:lr=0.1,beta=0.5"])
    ui.key("Right")
    text = ui.window.step.working.text()
    assert "m = β·m + g\nx: 0.5 × (−6) + (−4.8) = −7.8" in text and "−0.1 × (−7.8) = 0.78" in text
    for role in ("gradient", "momentum"):
        assert count_color(ui.window.step.working, role_color(LIGHT, role), 40) > 20
        assert count_color(ui.views["map"], role_color(LIGHT, role)) > 40
        assert count_color(ui.views["surface"], role_color(LIGHT, role)) > 40


def test_slow_mode_acts_out_one_term_at_a_time(open_window):
    ui = open_window(formula="x^2+3y^2", start="-3,2", optimizers=["rmsprop:lr=0.1"])
    panel, symbols = ui.window.step, []
    ui.click(panel.slow)
    for _term in range(6):
        symbols.append((ui.window.caption.words.text().split(":")[0], ui.playback.at))
        assert (count_color(ui.views["map"], role_color(LIGHT, "scale")) > 30) == (symbols[-1][0] != "g")
        panel.timer.timeout.emit()
        ui.settle()
    assert symbols == [("g", 0), ("v", 0), ("s", 0), ("Δθ", 0), ("θ", 0), ("g", 1)]
    ui.key("Space")
    assert not panel.slow.isChecked() and not ui.window.caption.isVisible()


def test_a_failure_is_explained_and_its_fix_runs_beside_it(open_window):
    ui = open_window(formula="(x-2.5)^2-1", start="0", lr=1.5, max_steps=500)
    panel = ui.window.result
    assert not panel.fix.isVisible()
    ui.key("End")
    assert any("limit of 1" in label.text() for label in panel.findChildren(QLabel) if label.isVisible())
    evidence = ui.context.insights.diagnosis.findings[0].evidence
    ui.press("Show me", panel)
    assert (ui.playback.at, ui.experiment.view.plot) == (evidence.step, evidence.plot)
    ui.click(panel.fix)
    assert [trace.status for trace in ui.traces] == [Status.DIVERGED, Status.CONVERGED]
    ui.control("Z")
    assert len(ui.traces) == 1


def test_a_point_clicked_on_the_basins_replays_to_what_the_map_showed(open_window):
    ui = open_window(function="himmelblau", optimizers=["momentum:lr=0.004"])
    panel = ui.panel("explore")
    ui.pick(panel.grid, "64 × 64")
    ui.click(panel.basins)
    basins, view = ui.controller.scene().basins, ui.views["map"]
    assert basins.label.shape == (64, 64) and len(basins.minima) == 4
    for ix, iy in [(5, 60), (50, 8), (58, 40)]:
        ui.key("Home")
        ui.click(view, view.pixels(np.array([basins.xs[ix], basins.ys[iy]])))
        assert ui.playback.playing and ui.controller.scene().basins is basins
        assert ui.traces[0].steps == basins.steps[ix, iy]
        assert ui.traces[0].path[-1] == pytest.approx(basins.minima[basins.label[ix, iy]], abs=1e-4)


def test_an_edit_takes_a_map_away_before_anything_stale_shows(open_window):
    ui = open_window(function="himmelblau", lr=0.005)
    ui.controller.look(starts=64)
    ui.key("B")
    shown = []
    watcher = lambda scene: shown.append((scene.race.plans[0].lr, scene.basins and scene.basins.race.plans[0].lr))  # noqa: E731
    ui.controller.drawn.connect(watcher)
    ui.type(ui.window.racers.rate, "0.01")
    ui.controller.drawn.disconnect(watcher)
    assert shown[-1] == (0.01, 0.01) and all(mapped in (None, rate) for rate, mapped in shown)


def test_a_sweep_of_two_settings_replays_a_clicked_cell(open_window):
    ui = open_window(formula="(x-2.5)^2-1", start="0", optimizers=["momentum"], max_steps=300)
    panel = ui.panel("explore")
    ui.click(panel.sweeping)
    assert list(ui.controller.scene().sweep.axes) == ["lr"]
    ui.pick(panel.second, "× β beta")
    view, sweep = ui.views["sweep"], ui.controller.scene().sweep
    assert sweep.boundary == pytest.approx(1 + sweep.axes["beta"])
    for rate, status in [(0.5, Status.CONVERGED), (2.5, Status.DIVERGED)]:
        ui.click(view, view.pixels(np.array([np.log10(rate), 0.3])))
        assert ui.traces[0].status == status and ui.controller.scene().sweep is sweep
        assert ui.experiment.racers[0].settings["beta"] == pytest.approx(0.3, abs=0.02)
    ui.key("Home")
    area = view.area
    ui.drag(view, (area.center().x(), area.center().y()), (area.center().x() + 40, area.center().y()))
    assert ui.controller.scene().sweep.axes["lr"][0] < sweep.axes["lr"][0]


def test_tune_all_sets_each_best_rate_and_states_its_protocol(open_window):
    ui = open_window(formula="0.1x^2+2y^2", start="-5,-2", lr=0.01, max_steps=100, optimizers=["gd", "adam"])
    panel = ui.panel("explore")
    ui.type(panel.seeds, "2")
    ui.click(panel.tune)
    assert ui.experiment.racers[0].lr == pytest.approx(2 / 4.2, rel=0.1)
    assert panel.tuning.isVisible() and "100" in panel.tuning.text()
    ui.control("Z")
    assert ui.experiment.racers[0].lr == 0.01 and not panel.tuning.isVisible()


def test_check_my_work_draws_the_users_path_and_names_the_mistake(open_window):
    ui = open_window(formula="x^2+2y^2", start="1,1", lr=0.1)
    ui.click(ui.panel("explore").check)
    dialog = ui.dialog()
    dialog.printout.setPlainText("1 2 3 4 5\n6 7 8 9 1")
    ui.press("Check my printout")
    assert "cannot tell" in dialog.verdict.text() and len(ui.traces) == 1
    dialog.printout.setPlainText("step 0: x=1 y=1\nstep 1: x=1.2 y=1.4\nstep 2: x=1.44 y=1.96")
    ui.press("Check my printout")
    assert "sign" in dialog.verdict.text() and ui.traces[1].path[2] == pytest.approx([1.44, 1.96])
    dialog.gradient.line.setText("x, 2y")
    ui.press("Check my gradient")
    assert "0.5" in dialog.verdict.text()


def test_the_run_before_a_fix_does_not_flatten_the_loss_plot(open_window):
    ui = open_window(data={"area": [50.0, 70, 90, 120], "price": [150.0, 200, 270, 340]}, lr=0.01)
    ui.key("End")
    ui.click(ui.window.result.fix)
    ui.key("End")
    assert ui.traces[1].losses[-1] > 1e200 and ui.views["loss"].frame.box[3] < 10


def test_the_numbers_of_a_run_that_overflows_are_shown_without_a_warning(open_window):
    ui = open_window(formula="a*exp(b*x)", start="-2.01,1.733,1.2", lr=0.005, optimizers=["gd", "adamax:lr=1"])
    for key in ("End", "N"):
        ui.key(key)
        assert "∇J" in ui.window.result.numbers.text()


def test_ticked_maps_explain_themselves(open_window):
    ui = open_window(formula="x^2", max_steps=20)
    panel = ui.panel("explore")
    for box, words in ((panel.basins, panel.about_basins), (panel.sweeping, panel.about_sweep)):
        assert not words.isVisible()
        ui.click(box)
        assert words.isVisible()
