"""Annotations from the API, in files and in exports."""

from xml.etree import ElementTree

import numpy as np
import pytest

import gdviz
from gdviz.experiment.annotations import Annotation
from gdviz.experiment.files import storage
from gdviz.experiment.options import Options

BOWL = {"formula": "x^2 + 3y^2", "start": [2, 1], "lr": 0.1, "max_steps": 20}


def annotations(source=None, **setup):
    return gdviz.run(source, **setup).race.experiment.view.annotations


def test_they_are_added_saved_and_opened(tmp_path):
    file, specs = tmp_path / "a.toml", ["map:arrow:1/2,-1,0,0:ratio 1:3", "gap：horizontal：1e-3", "loss:vertical:4"]
    gdviz.save(file, annotations=specs, against="evaluations", **BOWL)
    expected = (
        Annotation("map", (0.5, -1), "arrow", (0, 0), "ratio 1:3"),
        Annotation("gap", 1e-3, "horizontal", against="evaluations"),
        Annotation("loss", 4, "vertical", against="evaluations"),
    )
    assert annotations(file) == expected
    file.write_text(file.read_text("utf-8") + "# mine\n", "utf-8")
    gdviz.save(file, file, annotations=[specs[0], "map:point:1,1"])
    assert annotations(file) == (*expected, Annotation("map", (1, 1), "point"))
    assert "# mine" in file.read_text("utf-8")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("point:1,1", "PLOT:KIND"),
        ("mpa:point:1,1", "“map”"),
        ("map:circle:1,1", "kind of annotation"),
        ("map:line:1,1", "X0,Y0,X1,Y1"),
        ("map:line:1,1,1,1", "must differ"),
        ("map:point:nan,1", "must be a number"),
        ("map:label:1,1", "needs a text"),
        ("curve:point:1,1", "no view “curve”"),
        ("map:label:1,1:" + "a" * 201, "200 characters"),
        ([f"map:point:{x},0" for x in range(101)], "100 annotations"),
    ],
)
def test_refusals(spec, words):
    with pytest.raises(gdviz.InputError, match=words):
        gdviz.run(annotations=spec, **BOWL)


@pytest.mark.parametrize(
    "keys",
    ['at = 1\ntext = "a"', 'kind = "vertical"\nat = [1, 2]', 'kind = "line"\nat = [1, 2]', "at = [inf, 1]", "x = 1"],
)
def test_a_bad_file_is_refused(keys):
    with pytest.raises(gdviz.InputError):
        storage.loads(f'version = 1\n[problem]\nformula = "x^2+y^2"\n[[view.annotations]]\non = "map"\n{keys}')


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"lr": 0.01}, ["map", "fit", "loss"]),
        ({"scale": "none"}, ["fit", "loss"]),
        ({"model": "poly:2"}, ["fit"]),
        ({"target": "x", "features": "y"}, []),
    ],
)
def test_they_go_with_the_axes_that_they_were_for(change, kept):
    data, specs = {"x": np.arange(9.0), "y": np.arange(9.0) ** 2}, [f"{on}:point:1,1" for on in ("map", "fit", "loss")]
    base = Options(data=data, annotations=specs).experiment()
    assert [each.on for each in Options(base=base, **change).experiment().view.annotations] == kept


def test_text_stays_text_in_an_svg(tmp_path, qapp):
    words = ["<script>a</script> & $5", "谷底"]
    specs = [
        f"map:label:0,0:{words[0]}",
        f"loss:vertical:5:{words[1]}",
        r"map:point:1,1:$\frac12$",
        "gap:vertical:5:hidden",
    ]
    gdviz.save(tmp_path / "a.svg", views=["map", "loss"], size=(1400, 600), annotations=specs, **BOWL)
    elements = list(ElementTree.parse(tmp_path / "a.svg").iter())
    text = "".join(each.text or "" for each in elements if each.tag.endswith("text"))
    assert all(each in text for each in words)
    assert "frac" not in text
    assert "hidden" not in text
    assert not any(each.tag.endswith("script") for each in elements)


def test_absurd_places_are_drawn_or_left_out(tmp_path, qapp):
    specs = [
        "map:arrow:-1e308,1e308,0,0:a",
        "map:line:0,0,1e-300,0:b",
        "map:arrow:0,0,1e-300,0",
        "loss:horizontal:1e308",
    ]
    specs += ["loss:point:-5,-1:c", "loss:arrow:1,1,5,0", "map:label:0,0:" + "w" * 200, r"map:label:1,1:$\frac{$"]
    gdviz.save(tmp_path / "a.png", views=["map", "surface", "loss"], log_steps=True, annotations=specs, **BOWL)
    assert (tmp_path / "a.png").stat().st_size > 10_000
