"""A figure's options, kept in an experiment's file by `gdviz.save`."""

import tomllib

import pytest

import gdviz


def stored(path):
    return tomllib.loads(path.read_text("utf-8"))["view"]["figure"]


@pytest.mark.filterwarnings("error")
def test_they_are_stored_and_later_ones_are_added(tmp_path):
    path = tmp_path / "x.toml"
    gdviz.save(path, formula="x^2 + y^2", views="map,loss", size="3x2in", font_size=9, x_label="loss=k")
    gdviz.save(path, path, x_label="map=a", theme="dark")
    labels = {"loss": "k", "map": "a"}
    assert stored(path) == {
        "views": ["map", "loss"],
        "size": "3x2in",
        "theme": "dark",
        "font_size": 9,
        "x_label": labels,
    }


@pytest.mark.parametrize("bad", [{"font_size": 1000}, {"views": "basins"}, {"size": "big"}])
def test_a_bad_one_writes_nothing(tmp_path, bad):
    with pytest.raises(gdviz.InputError):
        gdviz.save(tmp_path / "x.toml", formula="x^2", **bad)
    assert not list(tmp_path.iterdir())
