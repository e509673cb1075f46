import json
import subprocess
import sys

import pytest

from gdviz.cli.app import COMMANDS

PLUGIN = """
import numpy as np
import gdviz

class Halver(gdviz.Optimizer):
    share: float = gdviz.setting(0.5, "", 0, 1)

    def step(self, theta, g, lr, t, state, f):
        return {"step": -lr * self.share * g}
"""


@pytest.fixture
def command(tmp_path):
    def call(*words):
        return subprocess.run([sys.executable, "-m", "gdviz", *words], cwd=tmp_path, capture_output=True, text=True)

    return call


def test_help_lists_every_command(command):
    text = command("--help").stdout
    assert all(name in text for name in COMMANDS)
    assert "--plugin" in command("export", "--help").stdout


@pytest.mark.parametrize("words", [["run"], ["run", "--formula", "x^"], ["--lang", "xx", "list"], ["rn"]])
def test_bad_input_exits_with_2_and_no_traceback(command, words):
    done = command(*words)
    assert done.returncode == 2 and done.stderr and "Traceback" not in done.stderr and not done.stdout


def test_a_plugin_is_saved_by_name_and_asked_for(command, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    setup = "--formula", "x^2", "--start", "8", "--optimizer", "halver:lr=0.5", "--max-steps", "3"
    first = command("run", *setup, "--plugin", "mine.py", "--save", "e.toml", "--json")
    assert json.loads(first.stdout)["runs"][0]["theta"] == [1.0]
    slow = command("run", "e.toml", "--plugin", "mine.py", "--lr", "1e-6", "--max-steps", "500", "--json")
    fixed = json.loads(command("run", *json.loads(slow.stdout)["runs"][0]["fix"], "--json").stdout)["runs"][0]
    assert (fixed["optimizer"], fixed["status"]) == ("halver", "converged")
    assert "step(" not in (tmp_path / "e.toml").read_text()
    refused = command("run", "e.toml")
    assert refused.returncode == 2 and "halver" in refused.stderr and "--plugin" in refused.stderr
    tuned = json.loads(command("tune", "e.toml", "--plugin", "mine.py", "--json").stdout)
    assert tuned["runs"][0]["lr"] == pytest.approx(1, rel=0.05)
    assert command("export", "e.toml", "--plugin", "mine.py", "-o", "a.py").returncode == 0
    assert "class Halver" in (tmp_path / "a.py").read_text("utf-8")


@pytest.mark.parametrize(("text", "words"), [("\n1/0", "mine.py:2"), ("def (", "SyntaxError"), ("", "defines no")])
def test_a_bad_plugin(command, tmp_path, text, words):
    (tmp_path / "mine.py").write_text(text)
    done = command("list", "--plugin", "mine.py")
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr
