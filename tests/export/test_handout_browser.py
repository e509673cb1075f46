"""A handout in a real Chromium: the one that GDVIZ_BROWSER names, or else one on PATH."""

import os
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from PySide6.QtGui import QImage

import gdviz
from gdviz.core.i18n import set_language

NAMES = os.environ.get("GDVIZ_BROWSER", ""), "chromium", "chromium-browser", "google-chrome", "chrome", "msedge"
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="No Chromium is installed.")

PHONE = {"viewport": {"width": 390, "height": 700}, "is_mobile": True, "has_touch": True}
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
MARKUP = "</script><script>document.title='ran'</script><img src=x.png><!-- &amp; {x} \"'"
LESSON = f"""
version = 1
title = '''{MARKUP} '''
notes = '''It costs $5, and is **bold**. {MARKUP} {"long" * 40}'''
question.en = 'Is $\\eta < 2/L$ enough?'
question.zh = '$\\eta < 2/L$ 够吗？'
answer = "Only just."
start = [-9, 2.5]
max_steps = 200
problem.formula = "(x² + 25y²)/2"
racers = [{{ optimizer = "gd", lr = 0.075, name = '''{MARKUP} ''' }}]
view.show = ["map", "loss"]
goal = {{ free = ["lr"], steps = 123 }}

[lesson]
title = '''</title>{MARKUP} '''
summary = '''{MARKUP} '''

[[scenes]]
title = "Second"
max_steps = 4
view.show = ["map"]
"""


@pytest.fixture(scope="module")
def handout(tmp_path_factory, qapp):
    lesson = tmp_path_factory.mktemp("handout") / "lesson.toml"
    lesson.write_text(LESSON, "utf-8")
    gdviz.save(lesson.with_suffix(".html"), lesson)
    return lesson.with_suffix(".html")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def visit(browser, handout):
    """Opens the page offline. It must ask for no other file, and report no error."""
    contexts, faults = [], []

    def open_on(device, path=handout, **options):
        contexts.append(browser.new_context(offline=True, **device, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda each: each.url.startswith(("data:", path.as_uri())) or faults.append(each.url))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_on
    for context in contexts:
        context.close()
    assert not faults


def pixels(png):
    image = QImage.fromData(png).convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def shown(scene, step):
    """The pixels of its first view, once it has got to this step."""
    expect(scene.locator("output")).to_have_text(f"step {step}")
    expect(scene.locator("figure")).to_have_attribute("aria-busy", "false")
    return pixels(scene.locator(".views .view").first.screenshot())


def differing(one, other):
    """How many pixels differ by more than compression explains."""
    return int((np.abs(one - other).max(axis=2) > 70).sum())


def test_keys_step_and_play_the_scene_on_screen(visit):
    page = visit(LAPTOP)
    first, second = page.locator("section").all()
    first.locator("figure").scroll_into_view_if_needed()
    frames = [shown(first, 0)]
    for step in 1, 2, 3:
        page.keyboard.press("ArrowRight")
        frames.append(shown(first, step))
        assert differing(frames[-1], frames[-2]) > 100
    page.keyboard.press("ArrowLeft")
    assert differing(shown(first, 2), frames[2]) == 0
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.keyboard.press("Space")
    expect(second.locator("output")).to_have_text("step 4")
    expect(second.get_by_role("button", name="Play")).to_be_visible()
    expect(first.locator("output")).to_have_text("step 2")


def test_the_tiles_make_up_the_whole_pictures(visit):
    page = visit(LAPTOP)
    scene = page.locator("section").first
    difference = """(scene, still) => {
        const canvas = scene.querySelector("canvas"), copy = canvas.cloneNode(), {width, height} = canvas;
        copy.getContext("2d").drawImage(scene.querySelector(still), 0, 0);
        const [one, other] = [canvas, copy].map(each => each.getContext("2d").getImageData(0, 0, width, height).data);
        return [width, one.filter((value, index) => Math.abs(value - other[index]) > 70).length];
    }"""
    scene.locator("input").press("End")
    shown(scene, 200)
    assert scene.evaluate(difference, ".ends img") == [880, pytest.approx(0, abs=100)]
    assert scene.evaluate(difference, ".views img")[1] > 1000
    scene.locator("input").press("Home")
    shown(scene, 0)
    assert scene.evaluate(difference, ".views img")[1] < 100


def test_a_phone_stacks_the_views_and_answers_to_touch(visit):
    page = visit(PHONE)
    scene = page.locator("section").first
    upper, lower = (each.bounding_box() for each in scene.locator(".views .view").all())
    assert upper["width"] == lower["width"] == page.evaluate("document.documentElement.scrollWidth") == 390
    assert lower["y"] >= upper["y"] + upper["height"] - 1
    scene.get_by_role("button", name="One step forward").tap()
    expect(scene.locator("output")).to_have_text("step 1")
    slider = scene.locator("input")
    slider.tap(position={"x": slider.bounding_box()["width"] - 2, "y": 20})
    expect(scene.locator("output")).to_have_text("step 200")
    scene.locator(".views").tap()
    expect(scene.locator("output")).to_have_text("step 2")
    scene.get_by_role("button", name="Pause").tap()
    expect(scene.get_by_role("button", name="Play")).to_be_visible()
    expect(page.get_by_text("Only just.")).to_be_hidden()
    page.get_by_text("Show the answer").tap()
    expect(page.get_by_text("Only just.")).to_be_visible()


def test_words_are_typeset_and_users_text_stays_text(visit):
    page = visit(LAPTOP)
    assert page.title().startswith("</title></script>")
    for place in "h1", ".summary", "nav", "h2", "section p", ".legend":
        expect(page.locator(place).first).to_contain_text(MARKUP)
    expect(page.locator("section p").first).to_contain_text("It costs $5, and is bold.")
    expect(page.locator("section b, section strong")).to_have_text("bold")
    expect(page.locator(".ask svg").first).to_be_visible()
    expect(page.locator(".objective svg").first).to_be_visible()
    expect(page.locator(".goal")).to_contain_text("123")
    assert page.locator("script:not([type])").count() == 1
    left, right = (each.bounding_box() for each in page.locator("#scene-1 .views .view").all())
    assert left["y"] == right["y"]


def test_with_no_script_there_are_words_and_still_pictures(visit):
    page = visit(PHONE, java_script_enabled=False)
    first, second = page.locator("section").all()
    expect(page.get_by_text("This preview shows still pictures")).to_be_visible()
    expect(first.locator(".controls")).to_be_hidden()
    assert pixels(first.locator(".views img").first.screenshot()).std() > 20
    expect(first.locator(".ends")).to_be_hidden()
    expect(second.locator(".ends img")).to_be_visible()


def test_a_chinese_page(visit, handout):
    set_language("zh")
    gdviz.save(handout.with_name("zh.html"), handout.with_suffix(".toml"), scene=1, max_steps=2)
    page = visit(PHONE, handout.with_name("zh.html"))
    expect(page.locator("html")).to_have_attribute("lang", "zh-Hans")
    expect(page.locator(".ask").last).to_contain_text("够吗")
    page.get_by_role("button", name="播放").tap()
    expect(page.locator("output")).to_have_text("第 2 步")
