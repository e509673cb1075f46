"""The program's start and end."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gdviz.ui.application import user_settings


@pytest.mark.skipif(sys.platform != "linux", reason="only X11 and Wayland can be absent")
@pytest.mark.parametrize("display", [None, ":987"])
def test_with_no_display_there_is_a_plain_message(display):
    env = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and key != "QT_QPA_PLATFORM"}
    env |= {"DISPLAY": display} if display else {}
    done = subprocess.run([sys.executable, "-m", "gdviz"], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "no display" in done.stderr and "Traceback" not in done.stderr


def test_closing_mid_run_exits_cleanly(tmp_path):
    script = """
import sys
from PySide6.QtCore import QTimer
from gdviz.cli import main
from gdviz.ui.transport import Transport
Transport._show_work = lambda self: self.window().menus.actions["quit"].trigger()
sys.argv = "gdviz open --function beale --optimizer linesearch:lr=1e-9 --stop none --max-steps 9000000 --play".split()
main()
"""
    env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "Traceback" not in done.stderr and "QThread" not in done.stderr


def test_the_hint_goes_once_it_has_been_followed(open_window):
    ui = open_window()
    ui.key("Right")
    assert ui.window.caption.isVisible()
    ui.menu("random")
    assert not ui.window.caption.isVisible()


def test_the_settings_move_with_xdg_config_home_on_every_system(qapp, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert Path(user_settings().fileName()) == tmp_path / "gdviz" / "gdviz.ini"
