import csv
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage

import gdviz
from gdviz.core.work import Cancelled, watched
from gdviz.export.pacing import frame_steps
from gdviz.export.runs import Finished
from gdviz.export.staging import ExportScene
from gdviz.export.table import _lines
from gdviz.scene.theme import PRINT

BT709 = {"src_colorspace": Colorspace.ITU709, "src_color_range": ColorRange.MPEG, "dst_color_range": ColorRange.JPEG}
RACE = {"function": "himmelblau", "start": [0, 0], "optimizers": ["gd:lr=0.01", "adam:lr=0.1"], "max_steps": 60}
SVG = "{http://www.w3.org/2000/svg}"

pytestmark = pytest.mark.usefixtures("qapp")


def pixels(path, width=None):
    image = QImage(str(path))
    image = image.scaledToWidth(width or image.width(), Qt.TransformationMode.SmoothTransformation)
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def count(rgb, racer):
    return (np.abs(rgb.astype(int) - QColor(PRINT.racers[racer]).getRgb()[:3]).max(axis=2) < 30).sum()


def test_a_figure_looks_the_same_at_any_size(tmp_path):
    for width in (1000, 3000):
        gdviz.save(tmp_path / f"{width}.png", size=(width, width * 666 // 1000), **RACE)
    small, large = pixels(tmp_path / "1000.png"), pixels(tmp_path / "3000.png", 1000)
    assert small.shape == large.shape == (666, 1000, 3)
    assert np.abs(small - large).mean() < 3
    assert count(small, 0) > 300 and count(small, 1) > 300


def test_svg_is_shapes_and_text(tmp_path):
    odd = "<b>&温度\x01"
    gdviz.save(tmp_path / "a.svg", data={odd: [1, 2, 3, 4], "y": [2, 4, 5, 9]}, views="map,loss,fit")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    words = "".join(each.text or "" for each in root.iter(SVG + "text"))
    assert all(word in words for word in ("Gradient descent", "loss", "step", "<b>&温度"))
    assert len(list(root.iter(SVG + "image"))) == 1
    assert not [
        each
        for each in root.iter(SVG + "path")
        if each.get("vector-effect") == "non-scaling-stroke" and len(each.get("d")) > 200
    ]


def test_pdf_has_fonts_and_only_the_map_as_a_bitmap(tmp_path):
    gdviz.save(tmp_path / "a.pdf", views="map,loss", **RACE)
    data = (tmp_path / "a.pdf").read_bytes()
    assert data.count(b"/Subtype /Image") == 1 and b"/FontFile2" in data and b"DCTDecode" not in data


def test_saved_maps_of_outcomes_are_drawn(tmp_path):
    experiment = gdviz.run(formula="(x^2-1)^2", max_steps=50).race.experiment.with_view(basins=True, sweep=("lr",))
    gdviz.save(tmp_path / "a.svg", experiment)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert "Outcomes" in [each.text for each in root.iter(SVG + "text")]
    assert list(root.iter(SVG + "image"))


@pytest.mark.parametrize("kind", ["gif", "mp4"])
def test_video(tmp_path, kind):
    gdviz.save(tmp_path / f"a.{kind}", views="map", size=(480, 360), seconds=1, fps=20, **RACE)
    with av.open(tmp_path / f"a.{kind}") as file:
        stream = file.streams.video[0]
        decoded = list(file.decode(stream))
        assert kind == "gif" or (decoded[0].colorspace, decoded[0].color_range) == (Colorspace.ITU709, ColorRange.MPEG)
        # Unless it is told, an older av decodes as BT.601 whatever the file says.
        told = BT709 if kind == "mp4" else {}
        frames = np.array([frame.to_ndarray(format="rgb24", **told) for frame in decoded])
        assert kind == "gif" or (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")
    assert frames.shape == (20, 360, 480, 3)
    assert count(frames[-1], 1) > count(frames[0], 1) + 15
    assert (frames[0, :20, -120:] != frames[-1, :20, -120:]).any()
    assert kind == "mp4" or (frames[:, 220:] == frames[0, 220:]).all()


def test_orbit_turns_the_surface(tmp_path):
    gdviz.save(tmp_path / "a.gif", views="surface", size=(320, 240), seconds=0.2, step=0, orbit=True, **RACE)
    with av.open(tmp_path / "a.gif") as file:
        first, second, *_rest = (frame.to_ndarray(format="rgb24") for frame in file.decode())
    assert (first != second).any(axis=2).mean() > 0.1


def test_frames_go_where_the_movement_is():
    race = gdviz.run(formula="x^2+y^2", start=[3, 2], lr=0.05, stop="none", max_steps=5000).race
    steps = frame_steps(ExportScene.of(Finished.of(race), "print").scene, 5000, 100, 30)
    assert steps[0] == 0 and steps[-1] == steps[-5] == 5000 and (np.diff(steps) >= 0).all()
    assert (steps < 50).sum() > 55


@pytest.mark.parametrize("kind", ["png", "gif", "mp4", "csv"])
def test_a_cancelled_export_leaves_the_old_file(tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    path.write_text("old")

    def cancel(done):
        if done and len(list(tmp_path.iterdir())) > 1:
            raise Cancelled

    with pytest.raises(Cancelled), watched(cancel):
        gdviz.save(path, formula="x^2", max_steps=5, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_csv_spells_out_what_is_not_finite():
    table = np.array([[0, 10.0, np.nan, np.inf], [1, 5e-324, -np.inf, 1.7976931348623157e308], [2, 0.1, -0.0, 1e22]])
    rows = list(csv.reader(_lines('a "b" ],[ null.0,', table).decode().splitlines()))
    assert {row[0] for row in rows} == {'a "b" ],[ null.0,'} and rows[0][1:] == ["0", "10", "", "inf"]
    assert np.array([row[1:] for row in rows[1:]], float).tobytes() == table[1:].tobytes()


def test_csv_has_every_digit_and_inert_names(tmp_path):
    result = gdviz.run(data={"=1+1": [1, 2, 4], "温度": [0, 1, 0], "y": [1, 3, 4]}, optimizers=["gd", "adam"])
    gdviz.save(tmp_path / "a.csv", result, paths={'@mine, "a"': [[0, 0, 0], [1, 1, 1]]})
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["racer", "step", "loss", "gradient_norm", "lr", "evaluations", "intercept", "'=1+1", "温度"]
    for run in result.runs:
        own = np.array([row[1:] for row in rows if row[0] == run.name], float)
        assert (own[:, 0] == np.arange(run.steps + 1)).all()
        assert (own[:, 1] == run.losses).all() and (own[:, 5:] == run.path).all()
    assert rows[-1][0] == '\'@mine, "a"' and rows[-1][4] == ""
