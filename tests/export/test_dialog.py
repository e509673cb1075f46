import av
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtTest import QTest

import gdviz
from gdviz.core.shell import line_of
from gdviz.experiment.options import Options

RACE = {"function": "himmelblau", "optimizers": ["gd", "adam"], "max_steps": 80}


def dialog_of(app, kind):
    app.window.export()
    dialog = app.dialog()
    dialog.format.set_value(kind)
    dialog.refresh()
    return dialog


def test_the_window_gives_the_commands_figure(open_window, tmp_path):
    app = open_window(**RACE)
    dialog = dialog_of(app, "png")
    assert not dialog.preview.pixmap().isNull()
    dialog.export_to(tmp_path / "window.png")
    app.settle()
    gdviz.save(tmp_path / "command.png", **RACE)
    assert QImage(str(tmp_path / "window.png")) == QImage(str(tmp_path / "command.png"))


def test_edits_do_not_disturb_a_video(open_window, tmp_path):
    app = open_window(**RACE)
    dialog = dialog_of(app, "gif")
    app.type(dialog.pixels, "320x200")
    app.type(dialog.seconds, "1")
    dialog.export_to(tmp_path / "window.gif")
    app.context.edits.open_function("beale")
    app.settle()
    gdviz.save(tmp_path / "command.gif", size=(320, 200), seconds=1, **RACE)
    assert (tmp_path / "window.gif").read_bytes() == (tmp_path / "command.gif").read_bytes()
    with av.open(tmp_path / "window.gif") as file:
        assert len(list(file.decode())) == 20


def test_cancelling_and_closing_leave_no_file(open_window, tmp_path):
    app, folder = open_window(**RACE), tmp_path / "out"
    folder.mkdir()
    for stop in (app.controller.cancel, app.close):
        dialog_of(app, "mp4").export_to(folder / "a.mp4")
        app.until(lambda: app.context.workers.export.done and list(folder.iterdir()))
        stop()
        app.until(lambda: not list(folder.iterdir()))


def test_a_bad_size_is_explained(open_window, tmp_path):
    app = open_window(formula="x^2")
    dialog = dialog_of(app, "mp4")
    app.type(dialog.pixels, "641x480")
    app.until(lambda: "even" in dialog.problem.text())
    assert not dialog.go.isEnabled()
    dialog.format.set_value("csv")
    dialog.export_to(tmp_path / "a.csv")
    app.settle()
    assert "loss" in (tmp_path / "a.csv").read_text("utf-8")


def test_copy(open_window):
    open_window(**RACE).window.copy_picture("map")
    assert QGuiApplication.clipboard().image().size().toTuple() == (1200, 900)
    QGuiApplication.clipboard().clear()


def test_a_saved_file_gives_the_windows_maps_again(open_window, tmp_path):
    app = open_window(function="himmelblau", lr=0.005, max_steps=300)
    panel = app.panel("explore")
    app.pick(panel.grid, "64 × 64")
    app.click(panel.basins)
    app.click(panel.sweeping)
    app.type(app.window.racers.rate, "0.012")
    middle = app.views["sweep"].area.center()
    app.drag(app.views["sweep"], (middle.x(), middle.y()), (middle.x() + 40, middle.y()))
    assert app.experiment.view.sweep_range
    dialog_of(app, "png").export_to(tmp_path / "window.png")
    app.context.session.save(tmp_path / "maps.toml")
    app.settle()
    gdviz.save(tmp_path / "command.png", tmp_path / "maps.toml")
    assert QImage(str(tmp_path / "window.png")) == QImage(str(tmp_path / "command.png"))


def test_a_file_remembers_its_figure(open_window, tmp_path):
    app = open_window(**RACE)
    app.context.session.save(tmp_path / "race.toml")
    dialog = dialog_of(app, "png")
    app.click(dialog.views["surface"])
    app.type(dialog.pixels, "750x300")
    app.pick(dialog.theme, "Dark")
    dialog.refresh()
    words = ["export", "race.toml", "-o", "race.png", "--view", "map,loss", "--size", "750x300", "--theme", "dark"]
    assert dialog.command.text().endswith(line_of(words))
    dialog.export_to(tmp_path / "window.png")
    app.settle()
    assert app.context.session.modified
    app.context.session.save(tmp_path / "race.toml")
    dialog = dialog_of(app, "png")
    assert (dialog.names, dialog.pixels.line.text()) == (["map", "loss"], "750x300")
    app.settle()
    gdviz.save(tmp_path / "command.png", tmp_path / "race.toml")
    assert QImage(str(tmp_path / "window.png")) == QImage(str(tmp_path / "command.png"))


def test_a_file_remembers_a_figure_for_a_paper(open_window, tmp_path):
    app = open_window(**RACE)
    app.context.session.save(tmp_path / "race.toml")
    dialog = dialog_of(app, "png")
    controls = dialog.options.controls
    assert not controls["font_size"].isVisible()
    app.click(dialog.views["surface"])
    app.pick(controls["preset"], "A paper's page")
    app.click(dialog.more.heading)
    app.click(controls["legend"])
    QTest.keyClicks(controls["font"], "Nowhere")
    app.until(lambda: "not installed" in dialog.problem.text())
    controls["font"].clear()
    app.pick(dialog.options.target, "Loss")
    QTest.keyClicks(controls["x_label"], "$k$")
    dialog.refresh()
    assert dialog.command.text().endswith(line_of(["--preset", "page", "--no-legend", "--x-label", "loss=$k$"]))
    app.until(lambda: "6.75 ×" in dialog.preview.caption.text())
    dialog.export_to(tmp_path / "window.png")
    app.settle()
    app.context.session.save(tmp_path / "race.toml")
    app.settle()
    assert dialog_of(app, "png").options.values() == {"preset": "page", "legend": False, "x_label": {"loss": "$k$"}}
    gdviz.save(tmp_path / "command.png", tmp_path / "race.toml")
    assert QImage(str(tmp_path / "window.png")) == QImage(str(tmp_path / "command.png"))


def test_a_problem_that_opens_behind_the_dialog_brings_its_own_views(open_window, tmp_path):
    app = open_window(**RACE)
    app.window.export("map")
    dialog = app.dialog()
    app.controller.edit(Options(formula="x^2").document()[0].scenes[0])
    app.until(lambda: "curve" in dialog.views)
    assert dialog.names == list(dialog.views) == ["curve", "loss"]
    dialog.export_to(tmp_path / "window.png")
    app.settle()
    gdviz.save(tmp_path / "command.png", formula="x^2")
    assert QImage(str(tmp_path / "window.png")) == QImage(str(tmp_path / "command.png"))
