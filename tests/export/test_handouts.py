"""A handout's file, and exporting it from the window. `test_handout_browser.py` plays it."""

import json
import re
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gdviz
from gdviz.cli import main
from gdviz.core.errors import InputError
from gdviz.core.work import Cancelled, watched
from gdviz.export.handout import writing
from gdviz.export.handout.tiles import changes

LESSON = """
version = 1
title = "First"
question = "Where does it land?"
answer = "Halfway down."
start = [2]
max_steps = 3
problem.formula = "5x²"
racers = [{ optimizer = "gd", lr = 0.05 }]
view.show = ["curve"]
"""
SCENE = """
[[scenes]]
title = "Later"
answer = "It diverges."
start = [2]
max_steps = 2
racers = [{ optimizer = "gd", lr = 0.25 }]
view.show = ["curve"]
"""
SMALL = {"formula": "x^2", "max_steps": 1, "views": "curve"}


@pytest.fixture
def lesson(tmp_path, qapp):
    (tmp_path / "lesson.toml").write_text(LESSON + SCENE, "utf-8")
    return tmp_path / "lesson.toml"


def command(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", ["gdviz", "export", *map(str, words)])
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def animations(path):
    return [json.loads(each) for each in re.findall(r'application/json">(.*?)</script>', path.read_text("utf-8"))]


def test_a_page_has_all_scenes_or_the_one_asked_for(lesson, monkeypatch):
    page = lesson.with_suffix(".html")
    assert command(monkeypatch, lesson, "-o", page) == 0
    assert [each["steps"] for each in animations(page)] == [[0, 1, 2, 3], [0, 1, 2]]
    assert "Halfway down." in page.read_text("utf-8")
    assert command(monkeypatch, lesson, "-o", page, "--scene", 2) == 0
    assert [each["steps"] for each in animations(page)] == [[0, 1, 2]]
    assert "Halfway down." not in page.read_text("utf-8")


def test_a_students_page_holds_no_answer(lesson, monkeypatch):
    page = lesson.with_suffix(".html")
    assert command(monkeypatch, lesson, "-o", page, "--student") == 0
    text = page.read_text("utf-8")
    assert "Where does it land?" in text
    assert not re.search("Halfway|diverges|Show the answer", text)


def test_a_students_page_does_not_show_the_teachers_solution(lesson):
    page = lesson.with_suffix(".html")
    lesson.write_text(LESSON.replace("0.05", "0.0987") + 'goal = { free = ["lr"], loss = 1e-6 }', "utf-8")
    gdviz.save(page, lesson)
    assert "0.0987" in page.read_text("utf-8")
    with pytest.warns(UserWarning, match="meets its goal"):
        gdviz.save(page, lesson, student=True)
    assert "0.0987" not in page.read_text("utf-8")


def test_the_first_picture_is_the_same_whatever_the_answer(lesson):
    firsts, lasts = set(), set()
    for rate in 0.05, 0.25:
        gdviz.save(lesson.with_suffix(".html"), lesson, scene=1, lr=rate, range=(-3, 3), views="curve,loss")
        pictures = re.findall(r'<img [^>]*src="([^"]*)"', lesson.with_suffix(".html").read_text("utf-8"))
        firsts.add(tuple(pictures[:2]))
        lasts.add(tuple(pictures[2:]))
    assert (len(firsts), len(lasts)) == (1, 2)


def test_frames_are_thinned_to_fit(tmp_path, monkeypatch, qapp):
    monkeypatch.setattr(writing, "BYTES", 200_000)
    gdviz.save(tmp_path / "a.html", function="rosenbrock", optimizers=["gd"], max_steps=3000, views="loss")
    ((steps,),) = [[each["steps"] for each in animations(tmp_path / "a.html")]]
    assert (tmp_path / "a.html").stat().st_size < 260_000
    assert steps[:11] == list(range(11))
    assert steps[-1] == 3000
    assert 12 < len(steps) < 60
    assert steps == sorted(set(steps))


@given(st.lists(st.lists(st.integers(0, 6), min_size=8, max_size=8), min_size=1, max_size=5))
def test_changes_give_the_frames_back(frames):
    tiles = [None] * 8
    for frame, runs in zip(frames, changes(list(np.array(frames))), strict=True):
        for place, number, length in np.reshape(runs, (-1, 3)).astype(int):
            tiles[place : place + length] = range(number, number + length)
        assert tiles == frame


def test_without_opengl_the_map_stands_in(tmp_path, monkeypatch, qapp):
    monkeypatch.setattr(writing, "has_opengl", lambda: False)
    (tmp_path / "a.toml").write_text('version = 1\nmax_steps = 1\nproblem.function = "beale"\nview.show = ["surface"]')
    with pytest.warns(UserWarning, match="surface is left out"):
        gdviz.save(tmp_path / "a.html", tmp_path / "a.toml")
    text = (tmp_path / "a.html").read_text("utf-8")
    assert "The surface is left out." in text
    assert set(re.findall(r'alt="(\w+)"', text)) == {"Map"}


def test_only_an_unedited_page_is_replaced(tmp_path, qapp):
    page = tmp_path / "a.html"
    gdviz.save(page, **SMALL)
    gdviz.save(page, **SMALL)
    edited = page.read_text("utf-8").replace("<main>", "<main>Due on Friday")
    page.write_text(edited, "utf-8")
    with pytest.raises(InputError, match="edited"):
        gdviz.save(page, **SMALL)
    assert page.read_text("utf-8") == edited
    gdviz.save(page, overwrite=True, **SMALL)
    assert "Friday" not in page.read_text("utf-8")


@pytest.mark.parametrize(
    ("more", "message"),
    [(SCENE * 499, "at most 40 scenes"), (SCENE.replace("[2]", "[2, 3]"), "Scene 2: ")],
    ids=["too long", "broken"],
)
def test_a_refusal_leaves_no_file(lesson, more, message):
    lesson.write_text(LESSON + more, "utf-8")
    with pytest.raises(InputError, match=message):
        gdviz.save(lesson.with_suffix(".html"), lesson)
    assert list(lesson.parent.iterdir()) == [lesson]


def test_cancelling_keeps_the_older_page(lesson):
    page = lesson.with_suffix(".html")
    gdviz.save(page, **SMALL)
    before = page.read_bytes()

    def cancel(done):
        if done and 0.6 < done < 1 and len(list(lesson.parent.iterdir())) > 2:
            raise Cancelled

    with watched(cancel), pytest.raises(Cancelled):
        gdviz.save(page, lesson)
    assert page.read_bytes() == before
    assert set(lesson.parent.iterdir()) == {lesson, page}


def test_the_window_gives_the_commands_page(open_window, lesson):
    app = open_window(path=lesson)
    app.controller.edit(app.experiment.with_racer(0, lr=0.01))  # The words were not written for this.
    app.menu("handout")
    app.dialog().export_to(lesson.with_name("window.html"))
    app.settle()
    gdviz.save(lesson.with_name("command.html"), lesson)
    assert lesson.with_name("window.html").read_bytes() == lesson.with_name("command.html").read_bytes()

    app.menu("handout")
    dialog = app.dialog()
    app.click(dialog.answers)
    app.click(dialog.alone)
    app.click(dialog.changed)
    dialog.export_to(lesson.with_name("window.html"))
    app.settle()
    (changed,) = animations(lesson.with_name("window.html"))
    assert changed != animations(lesson.with_name("command.html"))[0]
    assert "Halfway" not in lesson.with_name("window.html").read_text("utf-8")


def test_cancelling_in_the_window_leaves_no_file(open_window, tmp_path):
    app, folder = open_window(lesson="momentum"), tmp_path / "out"
    folder.mkdir()
    for stop in app.controller.cancel, app.close:
        app.menu("handout")
        app.dialog().export_to(folder / "a.html")
        app.until(lambda: app.context.workers.export.done)
        assert list(folder.iterdir())
        stop()
        app.until(lambda: not list(folder.iterdir()))
