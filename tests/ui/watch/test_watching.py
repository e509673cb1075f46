"""The window while it watches a program."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDropEvent, QGuiApplication, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from gdviz.core.errors import InputError
from gdviz.core.shell import line_of
from gdviz.recording import landscape, storage
from gdviz.recording.findings.finding import Examination, Override, ProgramFinding
from gdviz.recording.recording import Site
from gdviz.ui.watch import run as runs
from tests.recordings import recording
from tests.ui.driver import count_color, name_file, spot


def drop(ui, path):
    mime = QMimeData()
    mime.setUrls([QUrl.fromLocalFile(str(path))])
    modifiers, button = Qt.KeyboardModifier.NoModifier, Qt.MouseButton.LeftButton
    ui.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, mime, button, modifiers))
    ui.settle()


@pytest.fixture
def found(monkeypatch, puppet):
    site = Site(str(puppet.script), 2)
    findings = (
        ProgramFinding("lr-too-large", "Too high", "Lower it.", {}, site, 0, 7, "updates", Override(0, 0.1)),
        ProgramFinding("dead-units", "Dead", "No fix from outside.", {}, None),
    )
    monkeypatch.setattr(runs, "examine", lambda _recording: Examination("It failed.", findings))


def test_the_playhead_follows_the_live_end_until_it_is_moved(ui, puppet, shown):
    ui.application.watch(puppet)
    puppet.train(steps=50)
    mode = shown(50)
    position = mode.transport.position
    assert position.text() == "step 49 / 49…" and mode.transport.play.text() == "Pause"
    assert mode.program.command.text() == line_of(["train.py", "--name", "a b"])
    assert ui.window.windowTitle().startswith("train.py")
    assert count_color(mode.stage.views["loss"], QColor(ui.controller.theme.racers[0])) > 200
    ui.key("Left")
    puppet.train(first=50, steps=80)
    shown(80)
    assert position.text() == "step 48 / 79…" and ui.playback.at == 0
    ui.key("End")
    puppet.train(first=80, steps=90)
    shown(90)
    assert position.text() == "step 89 / 89…"
    ui.key("Space")
    puppet.train(first=90, steps=100, ended=True)
    shown(100)
    assert position.text() == "step 89 / 99" and mode.program.state.text() == "Finished after 100 steps."
    ui.key("Space")
    ui.until(lambda: position.text() == "step 99 / 99" and mode.transport.play.text() == "Play")


def test_a_finding_shows_its_line_and_its_evidence(ui, puppet, shown, found):
    ui.application.watch(puppet)
    puppet.train(nan_from=12, ended=True)
    mode = shown(200)
    first, second = mode.result.cards
    assert first.where.text() == "train.py:2" and first.code[1].text() == "  2      lr = 9  # <b>high</b>"
    assert first.code[1].textFormat() == Qt.TextFormat.PlainText and not second.fix.isVisible()
    ui.click(first.evidence)
    updates = mode.stage.views["updates"]
    assert (
        mode.session.playback.at == 7 and mode.stage.pointer.isVisible() and mode.stage.pointer.size() == updates.size()
    )


def test_the_fix_is_tried_only_after_a_yes_and_races_the_first_run(ui, puppet, shown, found):
    ui.application.watch(puppet)
    puppet.train(nan_from=12, ended=True)
    mode = shown(200)
    ui.click(mode.result.cards[0].fix)
    assert "will run again" in ui.dialog().text()
    ui.press("Cancel")
    assert not puppet.reruns
    ui.click(mode.result.cards[0].fix)
    ui.press("Run it again")
    (second,) = puppet.reruns
    assert second.override == Override(0, 0.1) and second.events == ["start"]
    second.train(steps=150, ended=True)
    shown(150)
    assert [runner.name for runner in mode.session.scene().runners] == ["run 1 · SGD", "with the fix · SGD"]
    assert mode.result.heading.text() == "with the fix: rate ÷ 10"
    assert "helped" in mode.result.comparison.text() and not mode.result.cards[0].fix.isVisible()
    assert mode.stage.views["loss"].frame.box[3] < 6  # The run that blew up does not flatten the other.
    ui.click(mode.stage.legend, (20, 12))
    assert mode.result.heading.text() == "run 1" and "run 1 · SGD" in mode.stage.views["gradients"].frame.notes


def test_running_again_after_an_edit_stops_the_run_and_keeps_the_one_before(ui, puppet, shown, found):
    ui.application.watch(puppet)
    puppet.train()
    mode = shown(200)
    puppet.script.write_text("mended = True\n")
    ui.until(lambda: "has changed" in mode.program.state.text())
    assert "lr = 9" in mode.result.cards[0].code[1].text() and not mode.result.cards[0].fix.isVisible()
    ui.control("R")
    ui.until(lambda: len(mode.session.runs) == 2)
    (second,) = puppet.reruns
    assert puppet.events == ["start", "stop"] and second.override is None
    second.train(steps=30, ended=True)
    shown(30)
    ui.click(mode.program.again)
    assert [run.number for run in mode.session.runs] == [2, 3] and puppet.events[-1] == "release"


def test_leaving_lets_it_train_on_and_brings_back_the_unsaved_experiment(ui, puppet, shown):
    ui.menu("random")
    experiment, docks = ui.experiment, {name: dock.geometry() for name, dock in ui.window.docks.items()}
    ui.application.watch(puppet)
    puppet.train()
    mode = shown(200)
    assert not ui.window.problem.isVisible()
    ui.click(mode.program.leave)
    ui.press("Let it train on")
    assert puppet.events == ["start", "release"] and "trains on" in ui.window.caption.words.text()
    assert ui.experiment == experiment and ui.window.isWindowModified() and ui.window.stage.isVisible()
    assert ui.window.docks["result"].geometry() == docks["result"] and ui.window.problem.isVisible()
    ui.key("Right")
    assert ui.playback.at == 1
    ui.menu("show-watch")
    assert "No longer watched" in shown(200).program.state.text()


def test_closing_asks_and_saves_what_has_come(ui, puppet, shown, tmp_path):
    ui.application.watch(puppet, tmp_path / "kept.gdrec")
    puppet.train(steps=40)
    shown(40)
    ui.menu("quit")
    ui.press("Cancel")
    assert not ui.closed and puppet.events == ["start"]
    ui.menu("quit")
    ui.press("Let it train on")
    assert ui.closed and "release" in puppet.events and "stop" not in puppet.events
    assert storage.load(tmp_path / "kept.gdrec").steps == 40


@pytest.fixture
def long_run(ui, puppet, shown):
    ui.application.watch(puppet)
    ui.until(lambda: ui.context.watch.runs)
    ui.context.watch.runs[0].began -= 180
    puppet.train(ended=True)
    return shown(200)


def test_quitting_offers_to_save_a_long_run_even_from_the_experiment(ui, long_run, tmp_path):
    ui.click(long_run.program.leave)
    ui.menu("quit")
    assert "200 steps, which took 3 min" in ui.dialog().text()
    ui.press("Cancel")
    ui.menu("quit")
    ui.press("Save")
    ui.dialog().reject()
    ui.settle()
    ui.activate()
    assert not ui.closed
    ui.menu("quit")
    ui.press("Save")
    name_file(ui.dialog(), tmp_path / "long.gdrec")
    ui.qtbot.waitUntil(lambda: ui.closed)
    assert storage.load(tmp_path / "long.gdrec").steps == 200


def test_a_long_run_that_was_saved_is_not_asked_about(ui, long_run, tmp_path):
    ui.control("S")
    name_file(ui.dialog(), tmp_path / "long.gdrec")
    ui.until(lambda: ui.context.session.recent)
    ui.window.close()
    assert ui.closed


def test_a_long_run_is_not_replaced_or_pushed_out_unasked(ui, puppet, shown, long_run, tmp_path):
    storage.save(recording(steps=30), tmp_path / "other.gdrec")
    drop(ui, tmp_path / "other.gdrec")
    ui.press("Cancel")
    ui.click(long_run.program.again)
    puppet.reruns[0].train(steps=20, ended=True)
    shown(20)
    ui.click(long_run.program.again)
    assert "train.py · run 1" in ui.dialog().text() and [run.number for run in long_run.session.runs] == [1, 2]
    ui.press("Don't save")
    assert [run.number for run in long_run.session.runs] == [2, 3]


def test_with_no_terminal_the_log_is_named_and_the_buttons_stay_in_sight(ui, puppet, shown, tmp_path):
    puppet.log = tmp_path / "train-1.log"
    ui.application.watch(puppet)
    puppet.train()
    ui.click(shown(200).program.leave)
    assert str(puppet.log) in ui.dialog().text()
    ui.press("Let it train on")
    ui.menu("show-watch")
    program = shown(200).program
    ui.window.resize(1100, 560)
    ui.settle()
    assert str(puppet.log) in program.state.text()
    assert program.again.visibleRegion().boundingRect() == program.again.rect()


def test_the_races_menus_are_off_and_the_others_work(ui, puppet, shown):
    ui.application.watch(puppet)
    puppet.train(ended=True)
    shown(200)
    experiment, actions = ui.experiment, ui.window.menus.actions
    for menu in ui.window.menuBar().actions():
        menu.menu().aboutToShow.emit()
        menu.menu().aboutToHide.emit()
    assert not any(actions[name].isEnabled() for name in ("undo", "random", "slice", "restore-scene", "plot=gap"))
    for key in ("R", "B", "S", "N", "A", "Home", "Plus", "F5"):
        ui.key(key)
    assert ui.experiment == experiment and ui.window.presenting and not ui.window.mode.result.isVisible()
    assert ui.window.front.views["loss"].shown.theme.scale > 1
    ui.key("Escape")
    ui.menu("theme=dark")
    assert ui.window.mode.result.isVisible() and ui.window.front.views["loss"].shown.theme.dark
    ui.menu("language=zh")
    mode = shown(200)
    assert mode.transport.play.text() == "播放" and mode.session.runs[0].review.language == "zh"
    assert puppet.events == ["start"]


def test_a_dropped_script_runs_only_when_asked(ui, tmp_path):
    script, mark = tmp_path / "plain.py", tmp_path / "mark"
    script.write_text("import sys\nopen('mark', 'w').close()\nprint('\\x1b[31m10%\\r100%\\x1b[0m', sys.argv[1:])\n")
    drop(ui, script)
    dialog = ui.dialog()
    assert dialog.script.text() == str(script) and ui.window.mode is None and not mark.exists()
    ui.type(dialog.arguments, "'open")
    assert "not closed" in dialog.error.text() and not mark.exists()
    dialog.arguments.setText("--name 'a b' $HOME")
    ui.press("Run and watch")
    ui.until(lambda: ui.window.mode and not ui.window.mode.session.live)
    ui.until(lambda: ui.window.mode.output.toPlainText() == "100% ['--name', 'a b', '$HOME']\n")
    assert mark.exists()


def test_a_recording_is_saved_opened_and_exported(ui, shown, puppet, tmp_path):
    ui.application.watch(recording(str(puppet.script), layers=30))
    shown(200)
    path = tmp_path / "run.gdrec"
    ui.control("S")
    name_file(ui.dialog(), path)
    ui.until(lambda: ui.context.session.recent == [path])
    ui.menu("leave-watch")
    drop(ui, path)
    mode = shown(200)
    assert ui.window.windowTitle().startswith("run.gdrec") and not mode.result.slice.isVisible()
    for name, beginning in (
        ("a.png", b"\x89PNG"),
        ("a.svg", b"<?xml"),
        ("a.pdf", b"%PDF"),
        ("a.csv", b"\xef\xbb\xbfracer"),
    ):
        ui.menu("export")
        ui.pick(ui.dialog().options.controls["preset"], "A paper's page")
        ui.press("Export…")
        name_file(ui.dialog(), tmp_path / name)
        ui.settle()
        assert (tmp_path / name).read_bytes().startswith(beginning)
    assert 'width="486pt"' in (tmp_path / "a.svg").read_text("utf-8")
    ui.menu("copy")
    assert QGuiApplication.clipboard().image().width() == 1600
    ui.click(mode.program.again)
    assert ui.dialog().script.text() == str(puppet.script) and mode.session.asked is None


def test_a_plot_is_read_clicked_and_zoomed(ui, shown):
    made = recording(steps=1000, every=10)
    ui.application.watch(made)
    mode = shown(1000)
    view = mode.stage.views["gradients"]
    at = spot((float(view.x_pixels(np.array(505.0))), view.area.bottom() - 3))
    QTest.mouseMove(view.viewport(), at)
    ui.until(lambda: "step 500" in QToolTip.text())
    assert f"block2.fc: {made.tracks[0].measures.gradients[50, 2]:.3g}" in QToolTip.text()
    ui.click(view, (at.x(), at.y()))
    assert mode.session.playback.at == pytest.approx(505, abs=4)
    rest = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
    QApplication.sendEvent(view.viewport(), QWheelEvent(QPointF(at), QPointF(at), QPoint(), QPoint(0, 1200), *rest))
    ui.settle()
    assert 350 < mode.stage.views["loss"].frame.box[0] < mode.stage.views["loss"].frame.box[1] < 650
    ui.control("0")
    assert mode.stage.views["loss"].frame.box[0] < 0


def test_a_slice_can_be_cancelled_or_refused(ui, puppet, shown, hold, monkeypatch):
    def refuse(*_given):
        raise InputError("The model cannot be copied.")

    monkeypatch.setattr(landscape, "slice_of", refuse)
    released = hold(landscape, "slice_of")
    ui.application.watch(puppet)
    puppet.train(ended=True)
    mode = shown(200)
    QTest.mouseClick(mode.result.slice, Qt.MouseButton.LeftButton)
    ui.until(mode.transport.cancel.isVisible)
    assert not mode.result.slice.isEnabled()
    ui.click(mode.transport.cancel)
    released.set()
    assert mode.result.slice.isEnabled() and not mode.result.refusal.isVisible()
    ui.click(mode.result.slice)
    assert mode.result.refusal.text() == "The model cannot be copied."


SCRIPT = """import torch
torch.manual_seed(0)
torch.set_num_threads(1)
x = torch.randn(64, 4)
model = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.ReLU(), torch.nn.Linear(16, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=3.0)
for step in range(120):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), x.sum(1, keepdim=True) / 2).backward()
    optimizer.step()
"""


@pytest.mark.runs("torch")
def test_a_real_script_is_found_at_fault_and_fixed(ui, shown, tmp_path):
    script = tmp_path / "train.py"
    script.write_text(SCRIPT)
    ui.menu("watch")
    ui.type(ui.dialog().script, str(script))
    ui.until(lambda: ui.window.mode and not ui.window.mode.session.live)
    mode = shown(120)
    card = mode.result.cards[0]
    assert card.finding.code == "lr-too-large" and "lr=3.0" in card.code[1].text()
    ui.click(card.fix)
    ui.press("Run it again")
    ui.until(lambda: not mode.session.live)
    shown(120)
    assert "helped" in mode.result.comparison.text()
    ui.click(mode.result.slice)
    ui.click(mode.result.sharpness)
    assert mode.stage.views["path"].ground and mode.stage.views["sharpness"].lines and mode.result.studied.isVisible()
