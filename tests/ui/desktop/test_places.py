"""Where file dialogs open, and files that Finder sends."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QStandardPaths

import gdviz
from tests.ui.driver import name_file


@pytest.fixture
def documents(tmp_path, monkeypatch):
    for name in "Documents", "installed", "course":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "installed")
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _kind: str(tmp_path / "Documents"))
    return tmp_path / "Documents"


def offered_folder(ui):
    dialog = ui.dialog()
    folder = Path(dialog.directory().absolutePath())
    dialog.reject()
    ui.settle()
    return folder


def test_dialogs_open_in_documents_and_then_in_the_last_folder(open_window, documents):
    ui, course = open_window(formula="x^2"), documents.with_name("course")
    for action in "open", "save", "plugin":
        ui.menu(action)
        assert offered_folder(ui) == documents
    ui.menu("save")
    name_file(ui.dialog(), course / "a.toml")
    ui.settle()
    ui.menu("open")
    assert offered_folder(ui) == course
    (course / "a.toml").unlink()
    course.rmdir()
    ui.menu("save-as")
    assert offered_folder(ui) == documents


@pytest.mark.parametrize("action", ["export", "handout"])
def test_the_first_export_goes_to_documents(open_window, documents, action):
    ui = open_window(formula="x^2")
    ui.menu(action)
    ui.until(ui.dialog().go.isEnabled)
    ui.dialog().go.click()
    assert offered_folder(ui) == documents


def test_a_file_named_on_the_command_line_is_saved_beside_itself(open_window, documents):
    ui = open_window(formula="x^2")
    ui.context.session.adopt(ui.context.session.saved, Path("a.toml"))
    ui.menu("save-as")
    assert offered_folder(ui) == Path.cwd()


FINDER = """
import time
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from gdviz.ui.application import launch
from gdviz.ui.desktop.identity import start_desktop

def send(name):
    QApplication.sendEvent(app, QFileOpenEvent(name))

def until(condition):
    for _turn in range(3000):
        if condition():
            return
        app.processEvents()
        time.sleep(0.005)
    raise TimeoutError

def answer(words):
    next(each for each in app.activeModalWidget().buttons() if each.text() == words).click()

app = start_desktop()
assert not app.windowIcon().isNull()
send(__file__)  # Cocoa's echo of the command line.
send("early.toml")
application = launch(block=False)
context, session = application.context, application.context.session
until(lambda: session.name == "early.toml" and context.controller.settled)
assert not app.activeModalWidget()

context.controller.edit(context.controller.experiment.but(max_steps=7))
until(lambda: session.modified and context.controller.settled)
send("late.toml")
until(app.activeModalWidget)
question = app.activeModalWidget()
assert "early.toml" in question.text()
send("last.toml")
QTest.qWait(50)
assert app.activeModalWidget() is question
answer("Cancel")
assert session.name == "early.toml" and session.modified
until(app.activeModalWidget)
answer("Don't save")
until(lambda: session.name == "last.toml")
application.window.close()
"""


def test_finders_files_open_from_before_the_window_and_ask_about_unsaved_work(tmp_path):
    for power, name in enumerate(["early", "late", "last"], 1):
        gdviz.save(tmp_path / f"{name}.toml", formula=f"x^{2 * power}")
    (tmp_path / "start.py").write_text(FINDER, encoding="utf-8")
    env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "start.py"], cwd=tmp_path, env=env, capture_output=True, timeout=120)
    assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr.decode()
