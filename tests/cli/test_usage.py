"""How words are read, the errors for words that cannot be, and the help."""

import json
import os
import re
import subprocess
import sys
from importlib import import_module

import pytest
from rich.cells import cell_len

from gdviz.cli.app import COMMANDS, dispatch
from gdviz.cli.running import run
from gdviz.cli.usage import Argument, Command, Option, execute, parse
from gdviz.core.i18n import _, set_language


@pytest.fixture
def gdviz(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def call(*words, language="en"):
        set_language(language)
        return dispatch(list(words), language), *capsys.readouterr()

    yield call
    set_language("en")


def read(*words):
    given = {}
    options = [
        Option("--start", "X", ""),
        Option("--output", "FILE", "", short="-o"),
        Option("--curve", "TEXT", "", name="curves", repeats=True),
        Option("--shuffle", "", "", off_flag="--no-shuffle"),
        Option("--json", "", ""),
    ]
    command = Command(lambda **values: given.update(values), options, Argument("path", "FILE", ""))
    execute(command, parse(command, list(words), None))
    return given


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", {}),
        ("--start -1,2", {"start": "-1,2"}),
        ("--start=-1,2", {"start": "-1,2"}),
        ("--start 1 --start 2", {"start": "2"}),
        ("--start --help", {"start": "--help"}),
        ("--start=", {"start": ""}),
        ("--curve a=1 --curve=b=2", {"curves": ["a=1", "b=2"]}),
        ("--shuffle --json", {"shuffle": True, "json": True}),
        ("--shuffle --no-shuffle", {"shuffle": False}),
        ("a.csv -o b.png", {"path": "a.csv", "output": "b.png"}),
        ("-- -a.csv", {"path": "-a.csv"}),
        ("\udcff.csv --start \udcfe", {"path": "\udcff.csv", "start": "\udcfe"}),
    ],
)
def test_words_are_read(line, expected):
    absent = {"path": None, "start": None, "output": None, "curves": None, "shuffle": None, "json": False}
    assert read(*line.split()) == absent | expected


def test_a_formula_is_not_expanded_as_a_pattern_on_windows(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xy").touch()
    words = ["--formula", "x*y", "--target", "$PATH", "--data", "~"]
    with monkeypatch.context() as windows:
        windows.setattr(sys, "argv", ["gdviz", *words])
        windows.setattr(os, "name", "nt")
        given = parse(run, words, None).params
    assert [given["formula"], given["target"], given["data"]] == words[1::2]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --optimiser adam", "There is no option “--optimiser”. Did you mean “--optimizer”?"),
        ("run --no-shufle", "There is no option “--no-shufle”. Did you mean “--no-shuffle”?"),
        ("-x", "There is no option “-x”."),
        ("run --lr", "--lr needs a value."),
        ("export -o", "-o needs a value."),
        ("run --json=1", "--json takes no value."),
        ("run --no-shuffle=1", "--no-shuffle takes no value."),
        ("export --formula x^2", "--output must be given."),
        ("run a b c", "“b c” is left over. Put a value with spaces in quotes."),
        ("list a", "“a” is left over. Put a value with spaces in quotes."),
    ],
)
def test_a_usage_error_names_the_word(gdviz, line, message):
    assert gdviz(*line.split()) == (2, "", f"gdviz: {message} --help lists the options.\n")


def test_a_word_too_long_for_a_file_is_no_command(gdviz):
    status, _out, error = gdviz("x" * 5000)
    assert status == 2 and "There is no command" in error


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", COMMANDS)
def test_help_is_whole_and_fits_80_columns(gdviz, name, language):
    status, text, _error = gdviz(name, "--help", language=language)
    assert status == 0 and max(map(cell_len, text.splitlines())) <= 80
    assert not re.search(r"^ *[，。、；：）”]|[（“]$", text, re.MULTILINE)
    module, attribute, _summary = COMMANDS[name]
    unspaced = "".join(text.split())
    for option in getattr(import_module(f"gdviz.cli.{module}"), attribute).options:
        assert "".join(f"{','.join(option.flags)}{option.metavar}{_(option.help)}".split()) in unspaced
        assert f"\n{_(option.panel)}\n" in text


def test_mark_expands_a_pattern_that_the_shell_has_left(gdviz, tmp_path):
    (tmp_path / "week[1]").mkdir()
    for name in "bo", "ada":
        assert gdviz("export", "--lesson", "learning-rates", "--student", "-o", f"week[1]/{name}.toml")[0] == 0
    status, text, _error = gdviz("mark", "learning-rates", "week[1]/*.toml", "--json")
    assert status == 0
    assert [re.split(r"[/\\]", mark["file"])[-1] for mark in json.loads(text)["marks"]] == ["ada.toml", "bo.toml"]
    assert gdviz("mark", "learning-rates", "*.tom") == (2, "", "gdviz: No file matches “*.tom”.\n")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe as an invalid argument.")
def test_a_reader_that_has_left_causes_no_traceback():
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-m", "gdviz", "list", "--json"]
    done = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")
