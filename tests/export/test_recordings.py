"""Pictures and tables of a watched program."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtGui import QColor, QImage

from gdviz.cli.app import dispatch
from gdviz.export.recordings import picture, scene_of, sheet_of
from gdviz.export.request import RECORDING_VIEW_NAMES
from gdviz.recording import storage
from gdviz.recording.landscape import Slice, path_plane
from gdviz.recording.reader import Reader
from gdviz.recording.recording import Recording
from gdviz.scene.theme import DARK, LIGHT
from gdviz.scene.watch.curves import Points
from gdviz.scene.watch.scene import Ground
from gdviz.views.watch.catalog import WATCH_VIEWS
from tests.recordings import messages, recording
from tests.ui.driver import count_color


@pytest.fixture
def view(qtbot):
    def of(name, made):
        widget = WATCH_VIEWS[name]()
        qtbot.addWidget(widget)
        widget.resize(500, 350)
        widget.show_scene(scene_of(made, "light"))
        return widget

    return of


def with_track(made, **changes):
    return replace(made, tracks=(replace(made.tracks[0], **changes),))


@pytest.mark.parametrize("shape", [None, {"steps": 1}, {"nan_from": 0}, {"size": 1}, {"size": 2}, {"rate": 0.0}])
def test_any_recording_has_a_picture(qapp, shape):
    image = QImage.fromData(picture(Recording() if shape is None else recording(**shape), (640, 420), "dark"))
    assert (image.width(), image.height(), image.pixelColor(1, 1).name()) == (640, 420, DARK.paper)


def test_nan_is_marked_and_does_not_take_the_axis(view):
    loss = view("loss", recording(nan_from=12))
    assert loss.bands[0][1].tolist() == [[12, 199]] and loss.frame.box[1] < 20
    assert "goes on to step 199" in loss.frame.notes and count_color(loss, QColor(LIGHT.bad), 40) > 30


def test_thinning_means_and_estimates_are_said(view):
    made = recording(steps=3000, noise=0.5, every=30, rate=0.002)
    track = made.tracks[0]
    thinned = with_track(
        made, steps=track.steps[1::2], losses=track.losses[1::2], rates=track.rates[1::2], estimated=True
    )
    assert view("loss", thinned).frame.notes[::2] == ("1,500 of 3,000 steps were kept", "means of 16 values")
    assert view("updates", thinned).frame.notes[:2] == ("measured at 100 of the steps", "estimated from a sample")


@pytest.mark.parametrize("layers", [2, 100])
def test_a_gradient_of_exactly_zero_can_be_seen(view, layers):
    made = recording(layers=layers)
    gradients = made.tracks[0].measures.gradients.copy()
    gradients[:, 0] = 0
    plot = view("gradients", with_track(made, measures=replace(made.tracks[0].measures, gradients=gradients)))
    if layers == 2:
        height = plot.frame.box[2:]
        assert plot.frame.y_ticks(*height, 6)[0][1] == "0" and 0 < plot.lines[0].units(np.array([5]))[0, 1] < 0.1
    else:
        assert "amber: exactly 0" in plot.frame.notes and count_color(plot, QColor(LIGHT.warn)) > 300


def test_a_spike_survives_and_means_are_true():
    values = np.random.default_rng(0).normal(size=100_003)
    values[77_777], points = 50, Points(np.arange(len(values)), values)
    few = points.extremes(300)
    assert len(few) < 1000 and {0, 77_777, 100_002} <= set(few.steps.tolist())
    means, width = points.means()
    assert means.values[:2] == pytest.approx([values[0], values[1 : 1 + width].mean()])


def test_many_tracks_are_cut_and_that_is_said(qapp):
    reader = Reader()
    for number in range(11):
        reader.feed(messages(steps=20, number=number))
    scene = scene_of(reader.recording(True, 0), "print")
    with sheet_of(scene, ["loss"], (800, 600)) as sheet:
        assert b"8 of 11 descents" in sheet.svg() and b"SGD #11" in sheet.svg()


def test_the_command_exports_a_recording(qapp, tmp_path, capsys):
    made, path = recording(steps=30, every=7, layers=2), tmp_path / "run.gdrec"
    storage.save(made, path)

    def export(name, *more):
        return dispatch(["export", str(path), "-o", str(tmp_path / name), *more], None)

    assert tuple(WATCH_VIEWS) == RECORDING_VIEW_NAMES
    assert not export("a.svg", "--view", "updates") and not export("a.csv") and not export("a.csv")
    svg = (tmp_path / "a.svg").read_text("utf-8")
    assert "Update by layer" in svg and "Gradient by layer" not in svg
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        rows, track = list(csv.DictReader(file)), made.tracks[0]
    assert [float(row["loss"]) for row in rows] == track.losses.tolist() and rows[8]["update block1.fc"] == ""
    assert float(rows[7]["update block1.fc"]) == track.measures.updates[1, 1]
    assert export("a.gif") == export("b.png", "--view", "sharpness") == export("b.png", "--lr", "1") == 2
    assert not (tmp_path / "b.png").exists() and "Traceback" not in capsys.readouterr().err


def test_a_recordings_figure_takes_the_options_for_a_paper(tmp_path, qapp):
    storage.save(recording(), tmp_path / "a.gdrec")
    options = ["--size", "8x6cm", "--font-size", "7", "--view", "loss", "--x-label", "update", "--title", "Training"]
    dispatch(["export", str(tmp_path / "a.gdrec"), "-o", str(tmp_path / "a.svg"), *options], None)
    text = (tmp_path / "a.svg").read_text("utf-8")
    assert 'width="226.772pt"' in text and ">update<" in text and ">Training<" in text


def test_a_path_that_rounding_swallows_is_excused(view):
    made = recording(steps=3, size=2)
    path = view("path", with_track(made, positions=np.array([[0, 1e20], [0.1, 1e20], [0.2, 1e20]])))
    assert not path.lines


@pytest.mark.parametrize("side", [2, 3, 9])
def test_a_coarse_slice_is_drawn(side):
    grid = np.linspace(-1, 1, side)
    sliced = Slice(path_plane(recording().tracks[0]), grid, grid, np.add.outer(grid, grid), 8, 0.0)
    assert Ground.of(sliced).level[[0, -1], [0, -1]].tolist() == [0, 1]
