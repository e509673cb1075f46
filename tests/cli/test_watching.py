import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from gdviz.cli import main
from gdviz.recording import storage
from gdviz.recording.program import Program
from tests.recording.program.made_up import recording_of

pytestmark = pytest.mark.runs("torch")
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")

FORGETFUL = """import torch
torch.manual_seed(0)
rows, model = torch.randn(64, 3), torch.nn.Linear(3, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
for step in range(100):
    (model(rows) - rows[:, :1]).square().mean().backward()
    optimizer.step()
print("trained")
"""

WAITING = """import os, time
try:
    print("ready", flush=True)
    while not os.path.exists("go"):
        time.sleep(0.01)
    print("finished")
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", os.fspath(tmp_path / "temporary"))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))  # noqa: PTH120
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    yield
    signal.signal(signal.SIGINT, inherited)
    (tmp_path / "go").touch()
    assert not list(tmp_path.glob("temporary/gdviz-*"))


@pytest.fixture
def watch(monkeypatch, capfd):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["gdviz", "watch", *words])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *(text.replace("\r\n", "\n") for text in capfd.readouterr())

    return call


def waiting(**options):
    Path("train.py").write_text(WAITING)
    command = [sys.executable, "-m", "gdviz", "watch", "--json", "train.py"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
    assert process.stderr.readline() == "ready\n"
    return process


def test_a_fault_is_named_with_its_line_and_the_saved_file_says_the_same(watch):
    Path("train.py").write_text(FORGETFUL)
    status, out, err = watch("--json", "--save", "run.gdrec", "train.py")
    answer = json.loads(out)
    assert (status, err, answer["steps"], answer["exit_status"]) == (0, "trained\n", 100, 0)
    assert (answer["findings"][0]["code"], answer["findings"][0]["where"]) == ("no-zero-grad", "train.py:6")
    Path("train.py").unlink()
    assert watch("run.gdrec", "--json") == (0, out, "")
    text = watch("--no-window", "run.gdrec")[1]
    assert "train.py:6" in text and answer["findings"][0]["message"] in text
    report = "from gdviz.cli.app import dispatch; dispatch(['watch', '--json', 'run.gdrec'], None)"
    hiding = "import sys; sys.modules['torch'] = sys.modules['PySide6'] = None; "
    assert subprocess.run([sys.executable, "-c", hiding + report], capture_output=True, text=True).stdout == out


def test_all_after_the_script_is_the_scripts_and_its_failure_is_reported(watch, monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    Path("train.py").write_text("import os, sys; print(sys.argv, os.getenv('OPENBLAS_NUM_THREADS')); sys.exit(3)")
    theirs = ["./train.py", "--lang", "zh", "--help", "--", "--json", "--save", "x"]
    status, out, err = watch("--lang", "en", "--python", sys.executable, "--json", *theirs)
    answer = json.loads(out)
    assert (status, err) == (0, f"{theirs} None\n")
    assert (answer["steps"], answer["exit_status"], answer["findings"]) == (0, 3, []) and answer["verdict"]


def test_the_script_reads_standard_input():
    Path("train.py").write_text("print(input()[::-1])")
    command = [sys.executable, "-m", "gdviz", "watch", "--no-window", "train.py"]
    assert subprocess.run(command, input="abc\n", capture_output=True, text=True).stdout.startswith("cba\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Name the script"),
        (["missing.py"], "No such file"),
        (["--python", "nowhere/python", "train.py"], "no Python"),
        (["--save", "train.py", "--overwrite", "train.py"], "input of this work"),
        (["--save", "code.gdrec", "train.py"], "--overwrite"),
        (["--save", "nowhere/run.gdrec", "train.py"], "no folder"),
        (["--jsn", "train.py"], "--json"),
        (["code.gdrec"], "not a recording"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(watch, words, cause):
    for name in "train.py", "code.gdrec":
        Path(name).write_text("open('ran', 'w')")
    status, out, err = watch(*words)
    assert (status, out, err.count("\n")) == (2, "", 1) and cause in err and not Path("ran").exists()


def test_the_window_gets_a_program_that_has_not_started_or_a_recording(watch, monkeypatch):
    monkeypatch.setattr("gdviz.ui.application.launch", launch := Mock())
    monkeypatch.setattr("gdviz.views.display.missing_display", lambda: "")
    Path("train.py").touch()
    assert watch("--save", "run.gdrec", "train.py", "-x")[0] == 0
    program = launch.call_args.kwargs["watch"]
    assert isinstance(program, Program) and program.capture and program.arguments == ("-x",) and not program.running
    assert launch.call_args.kwargs["save_to"] == Path("run.gdrec")
    storage.save(recording_of([2.0, 1.0]), Path("run.gdrec"))
    assert watch("run.gdrec")[0] == 0 and launch.call_args.kwargs["watch"].recording.steps == 2


def test_with_no_display_it_prints_and_says_so(watch, monkeypatch):
    monkeypatch.setattr("gdviz.views.display.missing_display", lambda: "none")
    Path("train.py").write_text("print('hello')")
    status, out, err = watch("train.py")
    assert status == 0 and out.startswith("hello\n\ngdviz: ") and "No window can open" in err
    assert "No training step" in out and "never imported torch" in out


@posix
def test_the_training_outlives_a_killed_gdviz():
    with waiting() as process:
        process.kill()
        assert "The training goes on" in process.stderr.readline()
        Path("go").touch()
        assert process.stderr.read() == "finished\n"


@posix
@pytest.mark.parametrize("send", ["killpg", "kill"])
def test_an_interrupt_reaches_the_script_once_and_the_report_still_comes(send):
    with waiting(start_new_session=True) as process:
        getattr(os, send)(process.pid, signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, err, json.loads(out)["exit_status"]) == (0, "interrupted\n", 0)
