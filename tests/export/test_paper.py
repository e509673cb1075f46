"""Figures for a paper, measured by programs that know nothing of gdviz."""

import io
import os
import re
import shutil
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image
from PySide6.QtGui import QFontDatabase, QImage, QPainter

import gdviz
from gdviz.core.errors import InputError
from gdviz.experiment.figure_layout import FigureLayout
from gdviz.export.figures.options import FIGURE_OPTIONS
from gdviz.export.pictures import figure_of, pictures, pixels_of
from gdviz.export.request import Request
from gdviz.export.runs import Finished
from gdviz.export.staging import ExportScene
from gdviz.scene.theme import LIGHT
from gdviz.views.paint.captions import OwnWords, paint_label
from gdviz.views.plot2d.plot import PlotView

RACE = {"function": "himmelblau", "start": [0, 0], "optimizers": ["gd:lr=0.01", "adam:lr=0.1"], "max_steps": 60}
WALLED = {"formula": "(x-2)^2+(y-1)^2", "subject_to": ["x^2+y^2<=1", "y<=0.3"], "start": [-0.5, -0.5]}
HOURS = np.linspace(0, 5, 12)
FIT = {"data": {"hours": HOURS, "score": 2 * HOURS + np.sin(7 * HOURS)}, "max_steps": 60}
CLASSES = {"data": {"a": np.sin(5 * HOURS), "b": HOURS, "label": (HOURS > 2) * 1}, "model": "mlp:3", "max_steps": 60}
COLUMN = {"size": "3.25x2.4in", "font_size": 8}
SVG = "{http://www.w3.org/2000/svg}"

pytestmark = pytest.mark.usefixtures("qapp")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


def said(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def page_points(path):
    return [float(side) for side in re.search(r"Page size: +(\S+) x (\S+)", said("pdfinfo", path)).groups()]


def type_points(path):
    """Poppler rounds sizes, so they are read at three times the scale."""
    listing = said("pdftohtml", "-xml", "-stdout", "-i", "-zoom", 3, path)
    return {int(size) / 3 for size in re.findall(r'<fontspec [^>]*size="(\d+)"', listing)}


def word_boxes(path):
    pattern = r'<word xMin="(\S+)" yMin="(\S+)" xMax="(\S+)" yMax="(\S+)">([^<]*)'
    return [(word, *map(float, box)) for *box, word in re.findall(pattern, said("pdftotext", "-bbox", path, "-"))]


def texts(path):
    return [each.text for each in ElementTree.parse(path).getroot().iter(SVG + "text")]


def opened(path):
    return Image.open(io.BytesIO(path.read_bytes()))


def darkness(path):
    return 1 - np.asarray(opened(path).convert("L")) / 255


@pytest.mark.parametrize(
    ("typed", "inches"),
    [
        ("3.25x2.4in", (3.25, 2.4)),
        ("3.25in x 2.4in", (3.25, 2.4)),
        ('3.25" × 2.4"', (3.25, 2.4)),
        ("3.5 by 2 inches", (3.5, 2)),
        ("(3.5, 2.5in)", (3.5, 2.5)),
        ("89 MM X 60 MM", (89 / 25.4, 60 / 25.4)),
        ("8,5x6cm", (8.5 / 2.54, 6 / 2.54)),
        ("８．５×６厘米", (8.5 / 2.54, 6 / 2.54)),
        ("8.5cm*2in", (8.5 / 2.54, 2)),
        ("252x180pt", (3.5, 2.5)),
        ("960x480px", (10, 5)),
        ("960, 480", (10, 5)),
    ],
)
def test_sizes_as_people_type_them(tmp_path, typed, inches):
    assert Request.of(tmp_path / "a.pdf", size=typed).page(1).inches == pytest.approx(inches)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": "3.25x2.4"}, "with a unit"),
        ({"size": (6, 4)}, "add a unit"),
        ({"size": "8,5cm"}, "with a unit"),
        ({"size": "800px x 3in"}, "with a unit"),
        ({"size": "0x2in"}, "0.5 to 100 inches"),
        ({"size": "1x1in", "font_size": 12}, "no room"),
        ({"size": "40x30in", "dpi": 600}, "Lower the dpi"),
        ({"size": "3x1.5in", "title": "many words " * 25}, "no room"),
        ({"font_size": "big"}, "font_size"),
        ({"font": "Comic Neue Nowhere"}, "“Comic Neue Nowhere” is not installed"),
        ({"preset": "colum"}, "Did you mean “column”"),
        ({"x_label": {"mpa": "x"}}, "Did you mean “map”"),
        ({"legend": "no"}, "True or False"),
    ],
)
def test_bad_options_are_explained(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        gdviz.save(tmp_path / "a.png", views="loss", **options, **RACE)
    assert not list(tmp_path.iterdir())


@needs_poppler
@pytest.mark.parametrize(("size", "dpi", "points"), [("3.25x2.4in", 300, (234, 172.8)), ((960, 600), 96, (720, 450))])
def test_each_format_has_the_same_size_and_picture(tmp_path, size, dpi, points):
    for kind in ("pdf", "svg", "png"):
        gdviz.save(tmp_path / f"a.{kind}", size=size, views="loss", **RACE)
    root, image = ElementTree.parse(tmp_path / "a.svg").getroot(), opened(tmp_path / "a.png")
    assert page_points(tmp_path / "a.pdf") == list(points)
    assert [root.get("width"), root.get("height")] == [f"{side}pt" for side in points]
    assert image.info["dpi"] == pytest.approx((dpi, dpi), abs=0.02)
    assert image.size == tuple(round(side / 72 * dpi) for side in points)
    said("pdftoppm", "-r", dpi, "-png", "-singlefile", tmp_path / "a.pdf", tmp_path / "printed")
    assert np.corrcoef(darkness(tmp_path / "a.png").ravel(), darkness(tmp_path / "printed.png").ravel())[0, 1] > 0.75


@needs_poppler
@pytest.mark.parametrize("screen", [72, 144])
def test_type_has_its_size_on_any_screen(tmp_path, screen):
    command = [
        sys.executable,
        "-m",
        "gdviz",
        "export",
        "--function",
        "booth",
        "--view",
        "map",
        "-o",
        tmp_path / "a.pdf",
    ]
    environment = os.environ | {"QT_FONT_DPI": str(screen), "QT_ENABLE_HIGHDPI_SCALING": "0"}
    subprocess.run([*command, "--size", "8.5x6cm", "--font-size", "9pt"], env=environment, check=True)
    assert page_points(tmp_path / "a.pdf") == pytest.approx([8.5 / 2.54 * 72, 6 / 2.54 * 72], abs=0.01)
    assert type_points(tmp_path / "a.pdf") == {9}


def test_svg_type_has_its_size_and_a_quoted_font(tmp_path):
    family = next(
        name for name in QFontDatabase.families(QFontDatabase.WritingSystem.Latin) if " " in name and "[" not in name
    )
    gdviz.save(tmp_path / "a.svg", views="map", font=family.upper(), **COLUMN, **RACE)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    unit = 234 / float(root.get("viewBox").split()[2])
    assert {round(float(each.get("font-size")) * unit, 3) for each in root.iter(SVG + "text")} == {8}
    assert {each.get("font-family").split(",")[0] for each in root.iter(SVG + "text")} == {f"'{family}'"}


@needs_poppler
@pytest.mark.filterwarnings("ignore:The views are crowded")
@pytest.mark.parametrize(
    "setup",
    [
        RACE | {"views": "map", "step": 3, "arrows": True},
        RACE | {"views": "map,loss"},
        RACE | {"views": "surface"},
        WALLED | {"views": "map"},
        WALLED | {"views": "surface"},
        FIT | {"views": "fit"},
    ],
)
def test_no_words_overlap_or_leave_a_small_page(tmp_path, setup):
    gdviz.save(tmp_path / "a.pdf", **COLUMN, **setup)
    boxes = word_boxes(tmp_path / "a.pdf")
    assert len(boxes) > 10 and type_points(tmp_path / "a.pdf") == {8}
    for word, left, top, right, bottom in boxes:
        assert min(left, top + 1, 234 - right, 173.8 - bottom) >= 0 and "…" not in word, word
    for one, other in combinations(boxes, 2):
        across, down = (min(one[i + 2], other[i + 2]) - max(one[i], other[i]) for i in (1, 2))
        assert across < 0.5 or down < 2, (one, other)  # A box has a point of air above and below its letters.


def test_default_views_are_those_that_have_room(tmp_path):
    with pytest.warns(UserWarning, match="room for only: map"):
        gdviz.save(tmp_path / "a.png", preset="column", **RACE)
    columns = np.flatnonzero(darkness(tmp_path / "a.png").max(axis=0) > 0.3)
    assert opened(tmp_path / "a.png").width == 975 and columns[0] < 20 and columns[-1] > 945


def test_own_words_or_none(tmp_path):
    words = {"view_title": {"map": "Left"}, "x_label": ["loss=k=iteration", "none"], "z_label": "cost"}
    gdviz.save(
        tmp_path / "a.svg", views="map,loss", preset="page", legend=False, y_label=r"$\theta_2$", **words, **RACE
    )
    found = {each.strip() for each in texts(tmp_path / "a.svg") if each}
    assert {each for each in found if re.search("[A-Za-z]", each)} == {"Left", "k=iteration", "cost"}


def test_line_width_is_in_points(tmp_path):
    gdviz.save(tmp_path / "a.svg", views="loss", line_width=0.5, **COLUMN, **RACE)
    groups = ElementTree.parse(tmp_path / "a.svg").getroot().iter(SVG + "g")
    widths = {each.get("stroke-width") for each in groups if each.find(SVG + "polyline") is not None}
    assert "0.75" in widths and "2" not in widths  # A unit is two thirds of a point.


def test_line_contours_need_no_bitmap(tmp_path):
    gdviz.save(tmp_path / "a.svg", views="map", contours="lines", **RACE)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert not list(root.iter(SVG + "image")) and sum(len(each.get("d")) > 500 for each in root.iter(SVG + "path")) > 12


@pytest.mark.parametrize("view", ["map", "surface", "loss"])
def test_a_transparent_ground_has_no_white(tmp_path, view):
    gdviz.save(
        tmp_path / "a.png", views=view, contours="lines", transparent=True, step=3, arrows=True, **COLUMN, **RACE
    )
    rgba = np.asarray(opened(tmp_path / "a.png"))
    assert 0.5 < (rgba[..., 3] == 0).mean() < 0.99
    assert ((rgba[..., :3].min(axis=2) > 240) & (rgba[..., 3] > 60)).sum() < 50  # The shine of a ball.


def test_arrows_are_drawn_on_request(tmp_path):
    gdviz.save(tmp_path / "a.svg", views="map", step=3, arrows=True, **RACE)
    assert "direction only" in "".join(filter(None, texts(tmp_path / "a.svg")))
    with pytest.warns(UserWarning, match="--step"):
        gdviz.save(tmp_path / "a.svg", views="map", arrows=True, **RACE)


def test_options_override_a_preset_and_both_the_file(tmp_path):
    assert set(FIGURE_OPTIONS) | {"views", "size", "theme"} == set(FigureLayout.__struct_fields__)
    stored = FigureLayout(size=(800, 600), font_size=20, legend=False, x_label={"map": "a", "loss": "b"})
    options = {"preset": "page", "line_width": 2, "x_label": "loss=c"}
    layout = Request.of(tmp_path / "a.pdf", options=options).following(stored).layout
    assert (layout.size, layout.font_size, layout.line_width, layout.legend) == ("6.75in", 8, 2, False)
    assert layout.x_label == {"map": "a", "loss": "c"}
    assert Request.of(tmp_path / "a.mp4").following(stored).page(1).pixels == (1280, 720)
    assert Request.of(tmp_path / "a.mp4", options={"preset": "slide"}).page(1).pixels == (1920, 1080)


def test_a_video_carries_its_title_and_formula(tmp_path):
    tops = []
    for more in {"title": "Four minima"}, {"title": "Four minima", "show_formula": True}:
        gdviz.save(tmp_path / "a.gif", views="loss", size=(560, 420), seconds=0.3, **more, **RACE)
        with av.open(tmp_path / "a.gif") as file:
            frames = np.array([frame.to_ndarray(format="rgb24") for frame in file.decode()]).astype(int)
        tops.append(np.flatnonzero(np.ptp(frames[0], axis=2).max(axis=1) > 100)[0])  # The legend's colours.
        heading = frames[:, : tops[-1] - 6]
        assert (heading == heading[0]).all() and (heading[0, -20:] < 100).sum() > 300
    assert tops[1] > tops[0] + 15


@pytest.mark.parametrize(
    ("setup", "views"),
    [
        (RACE, ["map", "surface", "loss"]),
        (FIT, ["fit", "loss"]),
        (CLASSES, ["network", "fit", "confusion"]),
        ({"formula": "x^4", "plot": "gradient", "log_steps": True, "max_steps": 500}, ["curve", "loss"]),
    ],
)
def test_a_videos_axes_hold_still(tmp_path, setup, views):
    staged = ExportScene.of(Finished.of(gdviz.run(**setup).race), "print")
    request = Request.of(tmp_path / "a.mp4", size=(900, 600), seconds=0.2)
    frames = np.array([pixels_of(image)[..., :3] for image in pictures(staged, views, request)])
    moved, checked = (frames != frames[0]).any(axis=(0, 3)), 0
    with figure_of(staged, views, request) as figure:
        for view in figure.views.values():
            if isinstance(view, PlotView):
                place = figure.places[view]
                area = view.area.translated(place.topLeft())
                edges = place.left(), area.left() - 7, area.right(), area.top(), area.bottom() + 7, place.bottom()
                outer, left, right, top, bottom, under = (round(edge * figure.page.ratio) for edge in edges)
                assert moved[top:bottom, left:right].any() and (frames[0, bottom:under, left:right] < 90).any()
                assert not moved[top:under, outer:left].any() and not moved[bottom:under, outer:right].any()
                checked += 1
    assert checked


@pytest.mark.parametrize("words", ["", "loss"])
@pytest.mark.parametrize("room", [0, -40])
def test_a_label_with_no_room_is_not_drawn(words, room):
    image = QImage(100, 100, QImage.Format.Format_RGB32)
    image.fill(0xFFFFFF)
    with QPainter(image) as painter:
        paint_label(painter, (50, 50), OwnWords(words), LIGHT, room)
    assert np.frombuffer(image.constBits(), np.uint8).min() == 255
