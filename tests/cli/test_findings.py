"""`gdviz run` and `gdviz check` on runs that go wrong."""

import json
import shlex

import pytest

from gdviz.cli.app import dispatch
from gdviz.core.shell import command_line


@pytest.fixture
def gdviz(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("x,y\n" + "".join(f"{x},{x * x % 17 + 2 * x}\n" for x in range(20, 60, 3)))

    def call(line):
        with pytest.raises(SystemExit) as end:
            raise SystemExit(dispatch(shlex.split(line), None))
        out, err = capfd.readouterr()
        return end.value.code, out + err

    return call


@pytest.mark.parametrize(
    "setup",
    [
        "--formula '(x-2.5)^2' --start=-1 --lr 1.5",
        "--formula 'x^2+10sin(x)' --start 5 --optimizer momentum:lr=0.01,beta=0.3 --optimizer adam",
        "d.csv --lr 0.01 --max-steps 500",
        "--function bowl --lr 0.1 --clip 1e-4",
    ],
)
def test_the_printed_fix_repeats_the_trial(gdviz, setup):
    failing = json.loads(gdviz(f"run {setup} --json")[1])["runs"][0]
    line = "run " + shlex.join(failing["fix"])
    text = gdviz(f"run {setup}")[1]
    assert command_line(["run", *failing["fix"]]) in text
    assert failing["verdict"] in text and failing["findings"][0]["message"] in text
    (fixed,) = json.loads(gdviz(line + " --json")[1])["runs"]
    assert fixed["status"] == "converged" and f"step {fixed['steps']:,}," in failing["fix_outcome"]


def test_check(gdviz, tmp_path):
    (tmp_path / "t.txt").write_text("1\n1.2\n1.44\n1.728\n")
    answer = json.loads(gdviz("check --formula x^2 --lr 0.1 --trace t.txt --json")[1])
    assert (answer["ok"], answer["mistake"], answer["first_wrong_step"]) == (False, "sign", 1)
    (tmp_path / "few.txt").write_text("x=1.0\nx=1.0\nx=1.0\n")
    answer = json.loads(gdviz("check --formula x^2 --lr 1e-6 --trace few.txt --json")[1])
    assert answer["ok"] is None and answer["columns"] == ["x"] and answer["rows"][0]["printed"] == [1]
    assert "is right" in gdviz("check --formula x^2 --gradient 2x")[1]
    assert gdviz("check --formula x^2")[0] == gdviz("check --formula x^2 --trace absent.txt")[0] == 2
