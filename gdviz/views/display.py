"""Starting Qt, which aborts the process if it is asked for a display that is not there."""

import ctypes
import os
import subprocess
import sys
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import PySide6
from PySide6.QtCore import QCoreApplication, Qt, QTimer
from PySide6.QtGui import QFont, QFontDatabase, QFontInfo, QPixmapCache, QRawFont
from PySide6.QtWidgets import QApplication

from gdviz.core.errors import InputError
from gdviz.core.i18n import _

CHINESE_FONTS = {"linux": "Noto Sans CJK SC", "win32": "Microsoft YaHei", "darwin": "PingFang SC"}
"""Left to itself, a system in another language may draw Chinese text in Japanese forms."""

_HEADLESS = "gdviz_headless"
"""The application's property that says whether it draws off screen."""

_OFF_SCREEN = "-platform", "offscreen"
_TRIAL = """
import os, sys
if os.name == "posix":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
sys.path.insert(0, sys.argv.pop(1))
from PySide6.QtGui import QGuiApplication
application = QGuiApplication(sys.argv)
os._exit(0)
"""
_TRIAL_SECONDS = 30
_LISTEN_MILLISECONDS = 250


def qt_application(needs_display: bool, kind: type[QApplication] = QApplication) -> QApplication:
    """The one application object. With no display it draws off screen, unless one is needed."""
    if isinstance(app := QApplication.instance(), QApplication):
        if needs_display and app.property(_HEADLESS):  # Qt chooses its platform once.
            restart = _("There was no display when this program first drew a picture. Start it again to open a window.")
            raise InputError(missing_display() or restart)
        return app
    why = missing_display()
    if why and needs_display:
        raise InputError(why)
    return _started(bool(why), kind)


def start_in_kernel() -> bool:
    """Start Qt in a process that must live on, and say whether it can open windows.

    Raises:
        InputError: if Qt cannot even draw off screen.
    """
    if threading.current_thread() is not threading.main_thread():
        raise InputError(_("Qt draws only on the main thread."))
    app = QCoreApplication.instance()
    if app is None:
        why = missing_display() or _fails_to_start()
        if why and _fails_to_start(*_OFF_SCREEN):
            raise InputError(_fails_to_start(*_OFF_SCREEN))
        app = _started(bool(why))
    if not isinstance(app, QApplication):
        raise InputError(_("This program has started Qt without widgets."))
    return app.platformName() not in ("offscreen", "minimal")


def keep_kernel_listening(app: QApplication) -> None:
    """ipykernel waits in Qt's event loop, and can miss a cell that comes just as it enters. So it is let out often."""

    def let_out() -> None:
        loop = getattr(app, "qt_event_loop", None)
        if loop is not None:
            loop.quit()

    timer = QTimer(app, interval=_LISTEN_MILLISECONDS)
    timer.timeout.connect(let_out)
    timer.start()


def lack_of_fonts() -> str:
    """Once Qt has started: a sentence if it can draw no text."""
    if not QRawFont.fromFont(QFont()).fontTable("cmap").isEmpty():  # With no font, Qt makes up one of boxes.
        return ""
    return _("The picture has no words, since no font is installed. Install one, such as fonts-dejavu-core.")


@cache
def _fails_to_start(*arguments: str) -> str:
    """Why Qt would abort with these arguments, if it would. Only a process of its own can safely find out."""
    packages = Path(PySide6.__file__).parents[1]
    command = [sys.executable, "-I", "-c", _TRIAL, str(packages), *arguments]
    try:
        trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        said = type(error).__name__
    else:
        if not trial.returncode:
            return ""
        said = trial.stderr.decode(errors="replace").strip().partition("\n")[0]
    return _("Qt cannot start here ({error}). The README lists the libraries that it needs.").format(error=said)


def _started(headless: bool, kind: type[QApplication] = QApplication) -> QApplication:
    QCoreApplication.setAttribute(Qt.ApplicationAttribute.AA_ShareOpenGLContexts)
    app = kind(["gdviz", *_OFF_SCREEN] if headless else ["gdviz"])
    app.setProperty(_HEADLESS, headless)
    if lack_of_fonts():
        _borrow_font(app)
    app.setStyle("Fusion")
    font = app.font()
    font.setFamilies([QFontInfo(font).family(), CHINESE_FONTS.get(sys.platform, CHINESE_FONTS["linux"])])
    app.setFont(font)
    QPixmapCache.setCacheLimit(128 * 1024)  # The views' still layers are kept there, and are large on a 4K screen.
    return app


def _borrow_font(app: QApplication) -> None:
    """A bare server has no fonts, but nearly every notebook has matplotlib, which brings its own."""
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        return
    for name in "DejaVuSans.ttf", "DejaVuSans-Bold.ttf":
        file = Path(spec.origin).with_name("mpl-data") / "fonts" / "ttf" / name
        for family in QFontDatabase.applicationFontFamilies(QFontDatabase.addApplicationFont(str(file))):
            app.setFont(QFont(family))


def missing_display() -> str:
    """Why no window can open, or "" if one can."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if sys.platform in ("win32", "darwin") or (not platform.startswith(("xcb", "wayland")) and platform):
        return ""
    wayland = os.environ.get("WAYLAND_DISPLAY")
    if wayland and platform != "xcb" and (Path(os.environ.get("XDG_RUNTIME_DIR", "/")) / wayland).exists():
        return ""
    nothing = _("There is no display to open a window on. “gdviz run” and “gdviz export” work without one.")
    if not os.environ.get("DISPLAY"):
        return nothing
    try:
        xcb = ctypes.CDLL("libxcb.so.1")
        ctypes.CDLL("libxcb-cursor.so.0")
    except OSError as error:
        return _("Qt needs a system library that is missing ({error}). The README lists them.").format(error=error)
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    failed = xcb.xcb_connection_has_error(connection)
    if failed:
        xcb.xcb_disconnect(connection)
    # A good connection stays open: an X server whose last client leaves resets, and would refuse Qt meanwhile.
    return nothing if failed else ""
