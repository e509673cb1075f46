"""A case gives an input, to show if it fails, and a function that uses it. That may raise only `InputError`."""

import io
import json
import math
import re
import tomllib
import zlib
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import msgspec
import numpy as np
import tomlkit

from gdviz.core import RESOURCES
from gdviz.core.markup import plain
from gdviz.experiment.annotations import ACROSS, KINDS, WITH_TWO_ENDS, Annotation
from gdviz.experiment.annotations.reading import with_annotations
from gdviz.experiment.experiment import Racer, View
from gdviz.experiment.figure_layout import FigureLayout
from gdviz.experiment.files import storage
from gdviz.experiment.files.stored_problem import StoredProblem
from gdviz.experiment.goal import NAMES, Goal
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.export import export
from gdviz.export.figures.options import FIGURE_OPTIONS
from gdviz.export.request import Request
from gdviz.homework import statement
from gdviz.homework.assignment import write_student_copy
from gdviz.homework.marking import Marker
from gdviz.homework.sheet import write_sheet
from gdviz.homework.submissions import paired
from gdviz.optimizers import BUILT_IN
from gdviz.problems.catalogue import functions
from gdviz.recording import storage as recordings
from gdviz.recording.findings import examine
from gdviz.recording.landscape import Sharpness, Slice, path_plane
from gdviz.recording.recording import Fact, Site
from tests.fuzzing import damage
from tests.homework.scenes import BOWL, CURVE, edited
from tests.recordings import recording

SIZES = ["400x300", "100x500", "3.25x2.4in", "85 x 60 mm", "8.5cm", "8,5x6厘米", "0.5in", "(240pt, 100pt)", "0.5x2.5in"]
_SETTINGS = ["lr", "lr", "beta", "c", "l1", "l2", "batch_size", "width", "degree", "tol", "seed", "noise"]
_TEXTS = {
    "curves": ["10/k", "R(1 - mu/L)^k", "log(-k)", "exp(k^2)", "0", "L"],
    "sweep": _SETTINGS,
    "sliders": _SETTINGS,
}
_MODELS = ["linear", "poly:3", "logistic", "softmax", "mlp:2", "mlp:2,2", "mlp:0", "mlp:900,900", "a*x + b", "a*q"]
_LESSONS = sorted((RESOURCES / "lessons").glob("*.toml"))
_SCENES = [
    edited(BOWL, "start", "max_steps = 40\nstart"),
    edited(BOWL, "start", 'max_steps = 40\nproblem.subject_to = ["x + y >= 1"]\nstart', '"gd"', '"momentum"'),
    edited(BOWL, "start = [10, 1]", "max_steps = 40\nproblem.constants.c = 2", "(x^2 + 10y^2)/2", "c x^4 - x"),
    edited(BOWL, "start = [10, 1]", "max_steps = 40", "(x^2 + 10y^2)/2", "x^2 + 2y^2 + (z - 1)^4"),
    edited(CURVE, "300", "40"),
    edited(CURVE, "300", "40", "mlp:1", "linear"),
]


def formula(choose, folder):
    text = damage.damaged_text(choose.choice([*functions().values()]).formula, choose)
    return text, lambda: prepare(Options(formula=text).experiment())


def table(choose, folder):
    text = 'Spring trial\n\nname;x;y\n"a;b";1,5;2\nc;2,5;4\nd;NA;5\ne;4;8,5\nTotal;8;19,5\n'
    suffix, data = choose.choice([(".csv", text.encode()), (".csv", text.encode("utf-16")), (".xlsx", _workbook())])
    return _opened(folder / f"input{suffix}", damage.damaged(data, choose))


def experiment(choose, folder):
    return _opened(folder / "input.toml", damage.damaged(choose.choice(_LESSONS).read_bytes(), choose))


def _opened(path, data):
    path.write_bytes(data)
    return data, lambda: prepare(Options(path).experiment())


@cache
def _workbook():
    import openpyxl

    book = openpyxl.Workbook()
    for row in [["Trial"], ["x", "y"], [1, 2.5], [2, 4.1], [3, "NA"], [4, 8.2]]:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def words(choose, folder):
    """Markup and LaTeX are never refused. What cannot be typeset stays text, and never becomes an element of a page."""
    from PySide6.QtCore import QPointF
    from PySide6.QtGui import QImage, QPainter

    from gdviz.views.display import qt_application
    from gdviz.views.typeset.block import Block
    from gdviz.views.typeset.web import words_html

    text, width = damage.words(choose), choose.choice([1, 60, 400, math.inf])

    def use():
        font, image = qt_application(needs_display=False).font(), QImage(400, 100, QImage.Format.Format_RGB32)
        block = Block(text, font, width)
        assert all(0 <= side < math.inf for side in block.size.toTuple())
        with QPainter(image) as painter:
            block.paint(painter, QPointF(), "black")
        html = words_html(text)
        assert set(re.findall(r"</?(\w+)", html)) <= {"b", "i", "br", "span", "svg", "path", "text"}
        (plain(text) + html).encode()

    return text, use


def size(choose, folder):
    text, kind = damage.damaged_text(choose.choice(SIZES), choose), choose.choice(["png", "pdf", "svg", "mp4", "gif"])
    return (text, kind), lambda: Request.of(folder / f"figure.{kind}", size=text).page(choose.randint(1, 5))


def view(choose, folder):
    """The keys of `[view]`."""
    keys = {}
    for field in choose.sample(msgspec.inspect.type_info(View).fields, choose.randint(1, 4)):
        keys[field.name] = damage.value_of(field.type, choose, _TEXTS.get(field.name, ()))
    keys["starts"] = min(keys.get("starts", 16), 40)
    return _drawn(choose, folder, keys)


def annotations(choose, folder):
    """As a file holds them, or as the command is given them."""
    stored, specs = [], []
    for _each in range(choose.randint(1, 3)):
        on, kind = choose.choice(["map", "curve", "loss", "fit", "sweep", "gap"]), choose.choice([*KINDS])
        numbers = [damage.number(choose) for _each in range(1 if kind in ACROSS else 2 + 2 * (kind in WITH_TWO_ENDS))]
        text = damage.words(choose, 2)[:200]
        if choose.random() < 0.2:
            spec = f"{on}:{kind}:{','.join(map(str, numbers))}:{text}"
            specs.append(choose.choice([spec, damage.damaged_text(spec, choose)]))
            continue
        keys = {"on": on, "kind": kind, "text": text, "at": numbers[0] if kind in ACROSS else numbers[:2]}
        keys |= {"to": numbers[2:]} if kind in WITH_TWO_ENDS else {}
        stored.append(damage.some_fields(Annotation, choose, _SETTINGS, 2) | keys)
    keys = {"annotations": stored, "log": choose.random() < 0.5, "log_steps": choose.random() < 0.3}
    keys |= {"plot": choose.choice(["loss", "gap"]), "sweep": ["lr"] * (choose.random() < 0.15)}
    return _drawn(choose, folder, keys, specs=specs)


def figure(choose, folder):
    """A figure's options, as a file holds them, or as they are given to an export."""
    options = damage.some_fields(FigureLayout, choose, most=6) | {"size": choose.choice(SIZES)}
    usual = {"font": ["serif", "DejaVu Sans", ""], "dpi": [30, 96], "font_size": [3, 8, 40], "line_width": [0.1, 20]}
    options |= {name: choose.choice(each) for name, each in usual.items() if name in options and choose.random() < 0.8}
    if choose.random() < 0.5:
        return _drawn(choose, folder, {"figure": options}, size=None)
    given = {name: value for name, value in options.items() if name in FIGURE_OPTIONS}
    return _drawn(choose, folder, {}, size=options["size"], options=given, step=choose.choice([None, 0, 2.5]))


def _drawn(choose, folder, keys, specs=(), **request):
    """A scene with these keys in its `[view]` is read, saved and exported."""
    text = choose.choice(_SCENES) + tomlkit.dumps({"view": keys})
    path = folder / f"figure.{choose.choice(['png', 'png', 'svg', 'pdf'])}"

    def use():
        document = storage.loads(text)
        scene = with_annotations(document.scenes[0], specs)
        saved = storage.to_text(document.with_scene(0, scene))
        scene.check()
        assert repr(storage.loads(saved).scenes[0].view) == repr(scene.view)
        export(prepare(scene), Request.of(path, **{"size": "700x500"} | request))
        if path.suffix == ".svg":
            ElementTree.parse(path)

    return (re.sub("data.columns.*\n", "", text), specs, request, path.suffix), use


def lesson(choose, folder):
    """A built-in lesson's first scene, with values changed that keep their types, as a figure or a web page."""
    from gdviz.export.handout.writing import export_handout

    scene = tomllib.loads(choose.choice(_LESSONS).read_text("utf-8"))
    scene |= {"scenes": [], choose.choice(["title", "notes", "question", "answer"]): damage.words(choose)}
    for _each in range(choose.choice([0, 1, 1, 2])):
        damage.change_within(choose.choice([scene, scene.get("view") or scene, scene.get("problem") or scene]), choose)
    text, is_page = tomlkit.dumps(scene), choose.random() < 0.2

    def use():
        document = storage.loads(text)
        first = document.scenes[0].but(max_steps=2 if is_page else 30).with_view(starts=16)
        first = first.but(racers=tuple(racer.but(max_steps=None) for racer in first.racers))
        if is_page:
            export_handout(document.with_scene(0, first), Request.of(folder / "page.html"))
        else:
            export(prepare(first), Request.of(folder / "figure.png", size="700x500", options={"title": "auto"}))

    return {key: scene.get(key) for key in ("start", "racers", "view", "problem")}, use


def _with_goal(choose):
    scene = tomllib.loads(choose.choice(_SCENES))
    names = [*NAMES, "beta", "c"] if "data" in scene["problem"] else [*NAMES[:9], "beta", "c"]
    scene["goal"]["free"] = choose.sample(names, choose.randint(1, 3))
    return scene


def goal(choose, folder):
    scene = _with_goal(choose)
    scene["goal"] = damage.some_fields(Goal, choose, ["converged", "diverged", "max-steps"]) | {
        "free": scene["goal"]["free"]
    }

    def use():
        document, copy = storage.loads(tomlkit.dumps(scene)), folder / "student.toml"
        assert statement(document.scenes[0])
        write_student_copy(document, copy, overwrite=True)
        (mark,) = Marker(document).marks([copy])
        assert mark.error is None and "ignored" not in mark.scenes[0].why, mark

    return scene, use


def submission(choose, folder):
    """Marking outlives any error in one file, so its steps are first taken here, where an unexpected one shows."""
    teacher = _with_goal(choose)
    student = json.loads(json.dumps(teacher))
    texts = [*_MODELS, *BUILT_IN, "cosine", "relu", "x", "z", "y"]
    for _each in range(choose.randint(1, 2)):
        part = choose.choice(["racer", "racer", "problem", "model", "scene"])
        if part == "racer":
            student["racers"][0] |= damage.some_fields(Racer, choose, [*BUILT_IN, "cosine"])
        elif part == "problem":
            student["problem"] |= damage.some_fields(StoredProblem, choose, texts, 2)
        elif part == "model":
            student["problem"]["model"] = choose.choice(_MODELS)
        else:
            student |= {"start": [damage.number(choose)] * choose.randint(0, 3), "seed": choose.choice([-1, 3])}
    if choose.random() < 0.3:
        damage.change_within(student, choose)

    def use():
        document, path = storage.loads(tomlkit.dumps(teacher)), folder / "submission.toml"
        path.write_text(tomlkit.dumps(student), "utf-8")
        marker = Marker(document)
        marker._tasks[0].judged(paired(document.scenes, marker._read(path).scenes).get(0))
        write_sheet(list(marker.marks([path])), folder / "marks.csv")

    return (teacher["goal"], student), use


def recorded(choose, folder):
    """The checksum is made right again, so that the damage gets past it."""
    from gdviz.export.recordings import export_recording

    path = folder / "run.gdrec"
    _save_recording(choose, path)
    signature, header, arrays = path.read_bytes()[:-4].split(b"\n", 2)
    tree, numbers = json.loads(header), np.frombuffer(arrays, "<f8").copy()
    for _each in range(choose.randint(1, 2)):
        if choose.random() < 0.5 and tree:
            damage.change_within(tree, choose)
        else:
            at = choose.randrange(len(numbers))
            numbers[at : at + choose.choice([1, 1, 5, 30])] = damage.number(choose)
    data = b"\n".join([signature, json.dumps(tree).encode(), numbers.tobytes()])
    path.write_bytes(data + zlib.crc32(data).to_bytes(4, "little"))
    output = folder / f"figure.{choose.choice(['png', 'png', 'svg', 'csv'])}"

    def use():
        stored = recordings.load_all(path)
        json.dumps([finding.to_json() for finding in examine(stored.recording).findings])
        export_recording(stored, Request.of(output, size="700x500", step=choose.choice([None, 3]), recorded=True))

    return tree, use


def _save_recording(choose, path):
    shapes = {"steps": [1, 2, 12, 40], "layers": [1, 3], "size": [1, 2, 4], "nan_from": [None, None, 8]}
    whole = recording(**{name: choose.choice(values) for name, values in shapes.items()})
    facts = {name: Fact(1, Site("train.py", 3)) for name in choose.sample(["stale", "strays", "not-finite"], 1)}
    track = replace(whole.tracks[0], facts=facts if choose.random() < 0.3 else {})
    grid, steps = np.linspace(-1, 1, 5), np.arange(2)
    sliced = Slice(path_plane(track), grid, grid, np.add.outer(grid**2, grid**2), 8, 0.5)
    sharpness = Sharpness(steps, steps + 1.0, steps + 20.0, 8)
    recordings.save(replace(whole, tracks=(track,)), path, {0: sliced}, {0: sharpness}, overwrite=True)


CASES = {
    each.__name__: each
    for each in (formula, table, experiment, words, size, view, annotations, figure, lesson, goal, submission)
} | {"recording": recorded}
