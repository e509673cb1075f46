"""The window as a guest in somebody's program."""

import os
import subprocess
import sys

import pytest


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


GUEST = """
import gc, threading, time, weakref
import gdviz
from PySide6.QtWidgets import QApplication
from gdviz.ui.application import Application

class Cycle:
    def __init__(self):
        self.me = self

threads = []

def bowl(p):
    weakref.finalize(Cycle(), lambda: threads.append(threading.current_thread()))
    return p @ p

gc.{}()
gdviz.show(function=bowl, start=[1, 2], block=False)
states = [gc.isenabled()]
application = QApplication.instance().findChild(Application)
while not application.context.controller.started:
    QApplication.processEvents()
    time.sleep(0.001)
    states.append(gc.isenabled())
application.window.close()
print(set(states), gc.isenabled(), gc.callbacks, any(each is threads for each in gc.get_objects()))  # Not frozen.
gc.collect()
print(set(threads) == {{threading.main_thread()}})
"""


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_stays_as_the_host_set_it_and_frees_nothing_on_a_worker(enabled):
    assert python(GUEST.format("enable" if enabled else "disable")) == [f"{{{enabled}}} {enabled} [] True", "True"]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a display.")
def test_show_after_a_picture_without_a_display_says_why_it_cannot_open(tmp_path):
    code = f"""
import os, gdviz
gdviz.save({str(tmp_path / "a.png")!r}, formula="x^2")
for display in "", {os.environ.get("DISPLAY", "")!r}:
    os.environ["DISPLAY"] = display
    try:
        gdviz.show(formula="x^2")
    except gdviz.InputError as error:
        print(error)
"""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    none, late = python(code, env={key: value for key, value in os.environ.items() if key not in hidden})
    assert "There is no display" in none and "Start it again" in late
