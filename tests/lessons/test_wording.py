"""What every scene shows, whether or not it is a challenge."""

import re

import pytest

from gdviz.analysis.sweep import variables
from gdviz.core.markup import is_marked, plain, spans
from gdviz.experiment.race import prepare
from gdviz.views.typeset.outlines import typeset
from tests.lessons.written import LESSONS, numbers

SCENES = [(name, index) for name, lesson in LESSONS.items() for index in range(len(lesson.scenes))]
every_scene = pytest.mark.parametrize(("name", "index"), SCENES)


@every_scene
def test_the_chinese_has_the_same_numbers(name, index):
    about, scene = LESSONS[name].about, LESSONS[name].scenes[index]
    for text in (about.title, about.summary, about.course, *scene.words.values()):
        assert re.search("[一-鿿]", text["zh"])
        assert sorted(numbers(text["zh"])) == sorted(numbers(text["en"]))


@every_scene
def test_a_scene_is_short_to_read(name, index):
    scene = LESSONS[name].scenes[index]
    for text, most in ((scene.notes, 220), (scene.question, 85), (scene.answer, 260)):
        assert len(plain(text["en"])) <= most
        assert len(plain(text["zh"])) <= most / 2


@every_scene
def test_every_formula_is_typeset_and_no_markup_shows(name, index):
    for text in LESSONS[name].scenes[index].words.values():
        for words in text.values():
            for span in spans(words):
                if span.latex:
                    assert typeset(span.latex, span.display), span.latex
                else:
                    assert not re.search(r"[$*\\]", span.text), words
            assert not re.search(r"[$\\]", plain(words))


def test_what_menus_and_lists_show_has_no_markup():
    for lesson in LESSONS.values():
        for text in (lesson.about.title, lesson.about.summary, *(scene.title for scene in lesson.scenes)):
            assert not any(map(is_marked, text.values()))


@every_scene
def test_a_slider_is_a_setting_of_its_scene_that_is_not_locked(name, index):
    scene = LESSONS[name].scenes[index]
    sliders = set(scene.view.sliders)
    assert len(sliders) <= 3
    assert sliders <= variables(prepare(scene), scene.chosen).keys()
    assert not scene.goal or sliders <= set(scene.goal.free)
