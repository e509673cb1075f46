"""Started from an icon, as by pythonw, which has no standard streams."""

import os
import subprocess
import sys

import pytest

PYTHONW = """
import runpy, sys, warnings
from pathlib import Path
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

seen, module, *sys.argv[1:] = sys.argv[1:]
sys.stdin = sys.stdout = sys.stderr = sys.__stdin__ = sys.__stdout__ = sys.__stderr__ = None
wait = QMessageBox.exec

def read(box):
    def answer():
        Path(seen).write_text(f"{box.isVisible()}|{box.text()}|{box.detailedText()}", encoding="utf-8")
        box.accept()
    QTimer.singleShot(0, answer)
    return wait(box)

QMessageBox.exec = read
warnings.warn("nobody reads this")
%s
runpy.run_module(module, run_name="__main__")
"""


def pythonw(tmp_path, module, *words, first=""):
    """The exit status, and what a message box said."""
    seen = tmp_path / "seen"
    command = [sys.executable, "-c", PYTHONW % first, seen, module, *words]
    done = subprocess.run(command, env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}, timeout=200)
    return done.returncode, seen.read_text(encoding="utf-8") if seen.exists() else ""


@pytest.mark.parametrize(
    ("module", "words", "said"),
    [("gdviz.gui", ["坏.toml"], "坏.toml"), ("gdviz", ["--lang", "zh", "--functoin", "beale"], "选项")],
)
def test_a_bad_file_or_option_gets_a_message_box(tmp_path, module, words, said):
    (tmp_path / "坏.toml").write_text("format = [")
    status, box = pythonw(tmp_path, module, *(tmp_path / word if "." in word else word for word in words))
    assert status == 2 and box.startswith("True|") and said in box and "Traceback" not in box


def test_a_failure_before_the_window_gets_a_box_with_the_traceback(tmp_path):
    status, box = pythonw(tmp_path, "gdviz.gui", first="sys.modules['gdviz.ui.application'] = None")
    assert status == 1 and "gdviz.ui.application" in box and "Traceback" in box


def test_progress_and_json_need_no_streams(tmp_path):
    at_once = "import gdviz.cli.output; gdviz.cli.output.BAR_DELAY = -1"
    words = "run", "--function", "beale", "--json", "--save", tmp_path / "a.toml"
    assert pythonw(tmp_path, "gdviz.gui", *words, first=at_once) == (0, "")
    assert (tmp_path / "a.toml").exists()


def test_the_window_reports_an_error_and_goes_on(tmp_path):
    failing = """
from gdviz.ui.dialogs.help import ErrorDialog
from gdviz.ui.sources import Sources

def fail(sources):
    def look():
        Path(seen).write_text(sources.window.findChild(ErrorDialog).report.toPlainText(), encoding="utf-8")
        sources.window.close()
    QTimer.singleShot(0, look)
    warnings.warn("nor this")
    raise KeyError("in a slot")

Sources.offer_recovery = fail
"""
    status, report = pythonw(tmp_path, "gdviz.gui", first=failing)
    assert status == 0 and "in a slot" in report
