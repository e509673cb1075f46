"""A script cannot tell that it is watched. None of these imports the real torch, so they are quick."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest

from gdviz.core.errors import InputError
from gdviz.recording import program as programs
from gdviz.recording.program import Program
from gdviz.recording.recorder.launcher import channel, output

pytestmark = pytest.mark.runs("torch")
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, signals or a shell script")

SCRIPTS = {
    "surroundings": """
        import inspect, os, sys, threading
        print(__name__, __file__, __spec__, __package__, sorted(globals()), sys.argv, sys.orig_argv[1:], sys.path)
        print(sorted(os.environ.items()), os.getcwd(), len(inspect.stack()), threading.active_count())
        print(type(sys.stdout), sys.stdout is sys.__stdout__, sys.stdout.encoding, "gdviz" in sys.modules)
    """,
    "exception": """
        def fail():
            try:
                {}[1]
            except KeyError as error:
                raise ValueError("温") from error
        fail()
    """,
    "error in printing": "print('\\ud800')",
    "syntax error": "def (",
    "exit with text": "raise SystemExit('no data')",
    "exit at once": "import os; print('last', flush=True); os._exit(7)",
    "atexit and threads": """
        import atexit, sys, threading, time
        atexit.register(print, "at exit")
        threading.Thread(target=lambda: (time.sleep(0.1), print("thread"))).start()
        sys.exit(3)
    """,
    "own excepthook": "import sys; sys.excepthook = lambda *error: print('mine', error[1]); 1 / 0",
    "interrupt": "import signal; signal.raise_signal(signal.SIGINT)",
    "children": """
        import multiprocessing, pickle
        class Row:
            pass
        def work(row):
            return type(row).__name__
        if __name__ == "__main__":
            print(type(pickle.loads(pickle.dumps(Row()))))
            for method in multiprocessing.get_all_start_methods():
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(work, [Row()]), flush=True)
    """,
    "a broken torch": """
        import os, sys
        os.makedirs("broken", exist_ok=True)
        with open("broken/torch.py", "w") as file:
            file.write("raise OSError('a library is missing')")
        sys.path.insert(0, "broken")
        import torch
    """,
}

LOOP = """
    import os, sys, time
    try:
        print("ready", os.getpid(), flush=True)
        while not os.path.exists("go"):
            time.sleep(0.01)
        print("finished")
    except KeyboardInterrupt:
        print("interrupted")
        raise
"""


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", os.fspath(tmp_path))
    made = []
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.

    def program(source, *arguments, python=sys.executable, **options):
        Path("train.py").write_text(dedent(source), "utf-8")
        made.append(Program(Path("train.py"), arguments, python, **options))
        return made[-1]

    yield program
    signal.signal(signal.SIGINT, inherited)
    (tmp_path / "go").touch()
    for each in made:
        assert each.wait(60)
        each.release()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finish(program):
    program.start()
    assert program.wait(60)
    return program.poll()


def begin(program):
    program.start()
    until(program.output)
    return program


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_does_what_it_does_unwatched(make, capfd, name):
    arguments = "--lang", "a b", "", "--", "温"
    program = make(SCRIPTS[name], *arguments, capture=True)
    bare = subprocess.run([sys.executable, "train.py", *arguments], env=dict(os.environ))
    expected = capfd.readouterr()
    recording = finish(program)
    assert capfd.readouterr() == expected and any(expected)
    assert recording.ended and recording.exit_status == bare.returncode
    assert sorted(program.output().splitlines()) == sorted("".join(expected).splitlines())


def test_their_pythonpath_and_sitecustomize_are_kept(make, monkeypatch, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("MINE = 5")
    monkeypatch.setenv("PYTHONPATH", "site")
    program = make("import os, sitecustomize; print(sitecustomize.MINE, os.environ['PYTHONPATH'])", capture=True)
    finish(program)
    assert program.output() == "5 site\n" and program.output() == ""


def test_output_is_copied_from_a_stream_that_was_wrapped_anew(make):
    source = "import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'gbk'); print('温度')"
    program = make(source, capture=True)
    finish(program)
    assert program.output() == "温度\n"


def test_a_flood_of_output_is_cut_and_marked(make, monkeypatch):
    monkeypatch.setattr(programs, "MOST_OUTPUT", 1000)
    program = make("for i in range(50_000): print(i)", capture=True)
    finish(program)
    text = program.output()
    assert len(text) == 1001 and text.startswith("…") and text.endswith("\n49999\n")


def test_a_released_script_goes_on_and_says_so_once(make, capfd):
    program = begin(make(LOOP, capture=True))
    folder, said = program.folder, []
    assert sys.platform == "win32" or folder.stat().st_mode & 0o077 == 0
    program.release()
    until(lambda: said.append(capfd.readouterr().err) or any(said))
    Path("go").touch()
    assert program.wait(60) and capfd.readouterr() == ("finished" + os.linesep, "")
    assert "The training goes on" in "".join(said) and "".join(said).count("\n") == 1
    assert not folder.exists() and not program.poll().ended


def test_with_no_terminal_the_rest_of_the_output_goes_to_a_log(make, monkeypatch):
    monkeypatch.setattr(sys, "__stderr__", None)
    program = begin(make(LOOP, capture=True))
    program.release()
    until(program.log.exists)
    Path("go").touch()
    assert program.wait(60) and program.log.read_text("utf-8").endswith("goes on.\nfinished\n")


def test_a_log_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(output, "LOG_BYTES", 100)
    for number in range(100):
        output.append_to_log(tmp_path / "a.log", f"line {number}\n")
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 220
    assert "line 99" in (tmp_path / "a.log").read_text()


@pytest.mark.parametrize("way", [Program.stop, Program.interrupt])
def test_stopping_is_a_keyboard_interrupt(make, way):
    program = begin(make(LOOP, capture=True))
    way(program)
    assert program.wait(60) and program.poll().exit_status
    text = program.output()
    assert "interrupted" in text and text.endswith("KeyboardInterrupt\n") and "launcher" not in text


def test_a_script_that_is_stopped_and_released_does_not_claim_to_go_on(make, capfd):
    program = begin(make(LOOP.replace("        raise", "        time.sleep(0.4)"), capture=True))
    program.stop()
    program.release()
    until(lambda: not program.folder.exists())
    out, err = capfd.readouterr()
    assert "interrupted" in out and not err and not program.running


@posix
def test_a_script_that_will_not_stop_is_killed(make, monkeypatch):
    monkeypatch.setattr(programs, "STOP_SECONDS", 0.05)
    deaf = "\n    import signal\n    for number in 2, 15: signal.signal(number, signal.SIG_IGN)"
    program = begin(make(deaf + LOOP, capture=True))
    program.stop()
    assert program.wait(60) and program.poll().exit_status == -signal.SIGKILL


def test_a_recorder_that_cannot_start_leaves_the_script_running(make, capfd, tmp_path):
    (tmp_path / "torch.py").write_text("")
    recording = finish(make("import torch; print('trained', type(torch.__loader__).__name__)"))
    out, err = capfd.readouterr()
    assert out.split() == ["trained", "SourceFileLoader"] and err.count("\n") == 1 and "recorder failed" in err
    assert recording.exit_status == 0 and recording.notes


def test_again_keeps_the_arguments_and_the_folder_to_run_in(make, tmp_path):
    (tmp_path / "data").mkdir()
    first = make("import os, sys; print(os.getcwd(), sys.argv[1])", "x", capture=True, directory=tmp_path / "data")
    second = first.again(None)
    finish(second)
    second.release()
    assert second.output() == f"{tmp_path / 'data'} x\n" and not first.poll().ended


@pytest.mark.parametrize(("script", "cause"), [("no.py", "No such file"), (".", "Cannot read"), ("a.ipynb", "inside")])
def test_a_bad_script_is_refused(make, script, cause):
    with pytest.raises(InputError, match=cause):
        Program(Path(script)).start()


@posix
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no Python at"),
        ("not a program", "Cannot start"),
        ("#!/bin/sh\necho hello", "does not answer"),
        ("#!/bin/sh\nprintf '\\ngdviz 3 8 1 0\\n'", "is Python 3.8"),
        (f'#!/bin/sh\nexec "{sys.executable}" -S "$@"', "has no PyTorch"),
        (f'#!/bin/sh\nexec "{sys.executable}" -I "$@"', "ignores PYTHONPATH"),
    ],
)
def test_a_bad_interpreter_is_refused_before_anything_runs(make, tmp_path, text, cause):
    python = tmp_path / "snake"
    if text:
        python.write_text(text)
        python.chmod(0o700)
    with pytest.raises(InputError, match=cause):
        make("open('ran', 'w')", python=os.fspath(python)).start()
    assert not Path("ran").exists() and not list(tmp_path.glob("gdviz-watch-*"))


@posix
def test_the_python_on_the_path_is_chosen_only_if_it_has_torch(make, tmp_path, monkeypatch):
    python = tmp_path / "env" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.touch(0o700)
    monkeypatch.setenv("PATH", os.fspath(python.parent))
    for flag, given, chosen in ("-S", None, sys.executable), ("", None, python), ("", "env", python):
        python.write_text(f'#!/bin/sh\nexec "{sys.executable}" {flag} "$@"')
        program = make("print(1)", python=given, capture=True)
        finish(program)
        assert program.python == os.fspath(chosen) and program.output() == "1\n"


def test_only_stale_folders_are_cleared_away(make, tmp_path):
    live, stale, other = make("").folder, tmp_path / "gdviz-watch-old", tmp_path / "gdviz-watch-notes"
    stale.mkdir()
    other.mkdir()
    channel.Receiver(stale).close()
    for folder in live, stale, other:
        os.utime(folder, (0, 0))
    assert make("").folder.exists() and live.exists() and other.exists() and not stale.exists()


def test_the_channel_is_bounded_and_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(channel, "SEGMENT_BYTES", 100)
    receiver, sender = channel.Receiver(tmp_path), channel.Sender(tmp_path)
    sent, received = [], []
    for _ in range(3):
        while sender.has_room():
            sent.append({"number": len(sent), "loss": float("inf")})
            sender.send(sent[-1:])
        assert 100 * channel.MOST_SEGMENTS <= sum(path.stat().st_size for path in tmp_path.iterdir()) < 2500
        while messages := receiver.receive():
            received += messages
    assert received == sent and not channel.is_abandoned(tmp_path)
    receiver.close()
    assert channel.is_abandoned(tmp_path)


def test_half_a_line_waits_for_the_rest(tmp_path):
    receiver, line = channel.Receiver(tmp_path), json.dumps([{"a": 1}]).encode() + b"\n"
    (tmp_path / "messages-0").write_bytes(line + line[:4])
    assert receiver.receive() == [{"a": 1}] and receiver.receive() == []
    (tmp_path / "messages-0").write_bytes(line + line)
    assert receiver.receive() == [{"a": 1}]
    receiver.close()
