"""`~` in every path, and files that another program holds."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gdviz
from gdviz.core.files import replacing, user_path
from gdviz.recording import storage
from gdviz.recording.interpreter import choose_python
from gdviz.recording.program import Program
from gdviz.recording.recording import Recording

TABLE = "x,y\n" + "".join(f"{x},{2 * x + x % 3}\n" for x in range(12))
PLUGIN = """
import gdviz
class Half(gdviz.Optimizer):
    def step(self, theta, g, lr, t, state, f):
        return {"step": -lr / 2 * g}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in "home", "elsewhere":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path / "home"))
    (tmp_path / "home" / "d.csv").write_text(TABLE)
    yield tmp_path / "home"
    assert not os.listdir(tmp_path / "elsewhere")  # noqa: PTH208


@pytest.mark.parametrize("name", ["~$book.xlsx", "~nobody-at-all/a.toml", "a/~/b", "~\0"])
def test_a_tilde_that_names_no_home_stays(name):
    assert user_path(name) == Path(name)


def test_the_command_expands_a_tilde(home):
    (home / "mine.py").write_text(PLUGIN)
    (home / "log.txt").write_text("".join(f"{step} {0.8**step:.9f}\n" for step in range(9)))
    script = "import sys\nfrom gdviz.cli import main\nfor line in sys.argv[1:]:\n sys.argv[1:] = line.split()\n"
    script += " try: main()\n except SystemExit as end: assert not end.code, line"
    lines = [
        "run --data ~/d.csv --validation ~/d.csv --plugin ~/mine.py --max-steps 5 --save=~/a.toml",
        "export ~/a.toml -o ~/a.csv",
        "check --formula x^2 --start 1 --lr 0.1 --trace ~/log.txt",
        "mark activations ~/a.toml -o ~/marks.csv",
    ]
    done = subprocess.run([sys.executable, "-c", script, *lines], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert {"a.toml", "a.csv", "marks.csv"} <= {path.name for path in home.iterdir()}


def test_python_expands_a_tilde(home):
    gdviz.save("~/a.toml", data="~/d.csv", max_steps=5)
    gdviz.save("~/b.toml", "~/a.toml", student=True)
    assert gdviz.run("~/b.toml").to_json()["parameters"] == ("intercept", "x")
    with pytest.raises(gdviz.InputError, match="is an input"):
        gdviz.save("~/d.csv", data=home / "d.csv", overwrite=True)


def test_watching_expands_a_tilde(home):
    storage.save(Recording("train.py"), Path("~/run.bin"))
    assert storage.is_recording(Path("~/run.bin")) and storage.load(Path("~/run.bin")).script == "train.py"
    assert Program("~/train.py").script == home / "train.py"
    python = home / "env" / "python.exe"
    python.parent.mkdir()
    python.touch(0o755)
    with pytest.raises(gdviz.InputError, match="Cannot start"):
        choose_python("~/env", home / "train.py")


@pytest.fixture
def hold(monkeypatch):
    """Refuses a file as Windows does while another program has it open."""

    def holding(held, reading=False, times=99):
        replace, opening, refusals = Path.replace, Path.open, iter(range(times))

        def refuse_replacing(scratch, target):
            if target == held and next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied", str(scratch), None, str(target))
            return replace(scratch, target)

        def refuse_opening(path, *arguments, **options):
            if reading and path == held:
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return opening(path, *arguments, **options)

        monkeypatch.setattr(Path, "replace", refuse_replacing)
        monkeypatch.setattr(Path, "open", refuse_opening)

    return holding


@pytest.mark.parametrize("name", ["a.csv", "a.toml", "a.py"])
def test_a_held_file_stays_and_the_new_one_is_kept_beside_it(home, hold, name):
    path = home / name
    gdviz.save(path, formula="x^2", lr=0.1)
    old, taken = path.read_bytes(), path.with_stem("a (2)")
    taken.write_text("mine")
    hold(path)
    with pytest.raises(gdviz.InputError, match=r"may be open in another program.*a \(3\)"):
        gdviz.save(path, formula="x^2", lr=0.2)
    assert path.read_bytes() == old and taken.read_text() == "mine"
    assert "0.2" in path.with_stem("a (3)").read_text("utf-8") and len(list(home.iterdir())) == 4


@pytest.mark.parametrize("name", ["a.csv", "a.toml"])
def test_a_file_that_cannot_even_be_read_gets_the_same_guess(home, hold, name):
    gdviz.save(home / name, formula="x^2")
    hold(home / name, reading=True)
    with pytest.raises(gdviz.InputError, match="may be open in another program"):
        gdviz.run(home / name)
    with pytest.raises(gdviz.InputError, match="may be open in another program"):
        gdviz.save(home / name, formula="x^2")


def test_a_brief_hold_is_waited_out(home, hold):
    hold(home / "d.csv", times=2)
    with replacing(home / "d.csv") as scratch:
        scratch.write_text("new")
    assert [path.read_text() for path in home.iterdir()] == ["new"]


def test_a_file_without_permission_is_not_said_to_be_open(home, hold, monkeypatch):
    hold(home / "d.csv", reading=True)
    monkeypatch.setattr(os, "access", lambda *_arguments: False)
    with pytest.raises(gdviz.InputError, match=r"Permission denied\.$"):
        gdviz.run(home / "d.csv")
    with pytest.raises(gdviz.InputError, match="read-only"):
        gdviz.save(home / "d.csv", formula="x^2", overwrite=True)
