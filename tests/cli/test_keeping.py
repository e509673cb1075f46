"""No command replaces an input, or a file that holds other work."""

import subprocess
import sys
from pathlib import Path

import pytest

import gdviz
from gdviz.cli.app import dispatch
from gdviz.experiment.files import storage
from gdviz.problems.kinds import FitProblem
from tests.cli.test_app import PLUGIN
from tests.links import symlink

TABLE = "x,y\n1,2.1\n2,3.9\n3,6.2\n4,7.8\n"
LESSON = '# Week 2\nversion = 1\ntitle = "One"\nproblem.formula = "x^2"\n\n[[scenes]]\ntitle = "Two"\nstart = [3]\n'
BOWL = ["--formula", "x^2", "--max-steps", "5"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))  # The home folder, on Windows.
    monkeypatch.setattr("gdviz.experiment.plugins.FILES", files := {})
    monkeypatch.setattr("gdviz.experiment.files.saving.FILES", files)
    for name, text in {"d.csv": TABLE, "mine.py": PLUGIN, "e.toml": LESSON, "table.toml": TABLE}.items():
        Path(name).write_text(text)


def command(*words):
    return dispatch(list(words), None)


@pytest.mark.parametrize("words", ["run --save a.toml", "tune --save a.toml", "export -o a.csv", "basins --size 4"])
def test_a_command_builds_its_fit_once(monkeypatch, words):
    built, objective = [], FitProblem.objective
    monkeypatch.setattr(FitProblem, "objective", lambda *given: built.append(given) or objective(*given))
    assert command(*words.split(), "d.csv") == 0 and len(built) == 1


def test_a_view_that_was_not_set_is_not_saved():
    assert command("run", *BOWL, "--save", "a.toml") == 0 and "[view]" not in Path("a.toml").read_text()


@pytest.mark.parametrize("how", ["itself", "dotted", "home", "symlink_to", "hardlink_to"])
@pytest.mark.parametrize(
    ("name", "output", "words"),
    [
        ("d.csv", "out.csv", ["export", "d.csv", "-o"]),
        ("d.csv", "out.png", ["export", "--data", "d.csv", "-o"]),
        ("mine.py", "out.py", ["export", *BOWL, "--plugin", "mine.py", "-o"]),
        ("table.toml", "out.toml", ["run", "--data", "table.toml", "--save"]),
        ("table.toml", "out.toml", ["tune", "--data", "table.toml", "--save"]),
    ],
)
def test_an_input_is_never_replaced(capsys, tmp_path, how, name, output, words):
    before = Path(name).read_text()
    if how == "symlink_to":
        symlink(Path(output), name)
    elif how == "hardlink_to":
        Path(output).hardlink_to(name)
    else:
        output = {"itself": name, "dotted": f"../{tmp_path.name}/./{name}", "home": f"~/{name}"}[how]
    assert command(*words, output, "--overwrite") == 2
    assert "is an input" in capsys.readouterr().err and Path(name).read_text() == before


@pytest.mark.parametrize("name", ["d.csv", "mine.py", "thesis.pdf", "drawing.svg", "link.png"])
def test_someones_own_file_is_not_exported_over(capsys, name):
    Path("thesis.pdf").write_text("%PDF-1.5 /Creator (TeX)")
    Path("drawing.svg").write_text("<svg/>")
    if name == "link.png":
        symlink(Path(name), "d.csv")
    before = Path(name).read_text()
    assert command("export", *BOWL, "-o", name) == 2
    assert "--overwrite" in capsys.readouterr().err and Path(name).read_text() == before


@pytest.mark.parametrize("kind", ["csv", "py", "svg", "pdf", "png"])
def test_an_earlier_export_is_replaced(qapp, kind):
    made = []
    for start in "12":
        assert command("export", *BOWL, "--start", start, "--view", "loss", "-o", f"out.{kind}") == 0
        made.append(Path(f"out.{kind}").read_bytes())
    assert made[0] != made[1]


@pytest.mark.parametrize(("name", "old", "new"), [("out.py", b"steps=", b"steps=1"), ("out.csv", b"\n", b",note\r\n")])
def test_an_edited_export_is_replaced_only_on_request(name, old, new):
    assert command("export", *BOWL, "-o", name) == 0
    Path(name).write_bytes(edited := (made := Path(name).read_bytes()).replace(old, new))
    assert command("export", *BOWL, "-o", name) == 2 and Path(name).read_bytes() == edited
    assert command("export", *BOWL, "-o", name, "--overwrite") == 0 and Path(name).read_bytes() == made


@pytest.mark.parametrize("name", ["run", "tune"])
def test_saving_a_scene_keeps_the_lesson_and_other_work_does_not_replace_it(name):
    assert command(name, "e.toml", "--scene", "2", "--max-steps", "20", "--save", "./e.toml") == 0
    one, two = storage.load(Path("e.toml")).scenes
    assert (one.title, one.max_steps, two.title, two.max_steps) == ("One", 10_000, "Two", 20)
    assert (saved := Path("e.toml").read_text()).startswith("# Week 2\n")
    assert command(name, *BOWL, "--save", "e.toml") == 2 and Path("e.toml").read_text() == saved


def test_a_results_table_is_not_exported_over():
    with pytest.raises(gdviz.InputError, match=r"d\.csv"):
        gdviz.save("d.csv", gdviz.run("d.csv"))
    assert Path("d.csv").read_text() == TABLE


@pytest.mark.parametrize("target", ["__file__", "'mine.py'"])
def test_a_script_cannot_replace_itself_or_its_optimizer(monkeypatch, target):
    monkeypatch.setenv("PYTHONPATH", str(Path(gdviz.__file__).parents[1]))
    code = f"import gdviz, mine\ngdviz.save({target}, formula='x^2', optimizers=mine.Halver, overwrite=True)\n"
    Path("script.py").write_text(code)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert "is an input" in done.stderr
    assert Path("script.py").read_text() == code and Path("mine.py").read_text() == PLUGIN
