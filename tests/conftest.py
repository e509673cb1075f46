"""Shared fixtures. The window tests drive a real window, with real OpenGL. On Linux it is under Xvfb."""

import io
import os
import sys

import pytest
from hypothesis import settings
from PySide6.QtCore import QCoreApplication, QEvent, QSettings, Qt

from gdviz.core.i18n import set_language
from gdviz.experiment.options import Options
from gdviz.optimizers import BUILT_IN, OPTIMIZERS

os.environ["MPLBACKEND"] = "Agg"
QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)  # A test cannot click in the system's.
settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def english(monkeypatch, tmp_path_factory):
    """Tests and the commands that they start speak English, and leave the user's settings alone."""
    monkeypatch.setenv("LANGUAGE", "en")
    monkeypatch.setenv("XDG_CONFIG_HOME", os.fspath(tmp_path_factory.getbasetemp() / "config"))
    yield
    set_language("en")


@pytest.fixture(autouse=True)
def streams_as_they_were():
    """The command sets how its streams treat odd characters, and pytest reads its captured output through them."""
    streams = [each for each in (sys.stdout, sys.stderr) if isinstance(each, io.TextIOWrapper)]
    before = [(each, each.encoding, each.errors) for each in streams]
    yield
    for stream, encoding, errors in before:
        if (stream.encoding, stream.errors) != (encoding, errors):
            stream.reconfigure(encoding=encoding, errors=errors)


@pytest.fixture
def user_settings(tmp_path):
    return QSettings(os.fspath(tmp_path / "config" / "gdviz.ini"), QSettings.Format.IniFormat)


@pytest.fixture
def open_window(qtbot, user_settings):
    """Opens the window on some options, or on none, and gives a `Driver`. No worker may outlive it."""
    from gdviz.ui.application import Application
    from tests.ui.driver import Driver

    drivers = []

    def open_on(**options):
        document, index = Options(**options).document() if options else (None, 0)
        drivers.append(driver := Driver(qtbot, Application(user_settings, document, index)))
        return driver

    yield open_on
    for driver in drivers:
        driver.close()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture(autouse=True)
def only_built_in():
    yield
    for name in set(OPTIMIZERS) - set(BUILT_IN):
        del OPTIMIZERS[name]
