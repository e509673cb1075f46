"""Which Python runs the user's script."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.files import reason, user_path
from gdviz.core.i18n import _

OLDEST = (3, 10)

_PROBE_SECONDS = 30
_PROBE = """import sys
sys.path[:] = filter(None, sys.path)
found = False
if sys.version_info >= (3, 4):
    import importlib.util
    found = importlib.util.find_spec('torch') is not None
print('\\ngdviz %d %d %d %d' % (sys.version_info[:2] + (found, sys.flags.ignore_environment or sys.flags.no_site)))
"""


def choose_python(given: str | None, script: Path) -> str:
    """The path of a Python that has PyTorch.

    `given` is a path, a command or an environment's folder. Without it, the choice is the first that will do of the
    `python` on PATH, an environment beside the script, and gdviz's own.
    """
    if given:
        python = _located(given)
        if python is None:
            raise InputError(_("There is no Python at “{path}”.").format(path=given), "python")
        _check(python)
        return python
    names = ["python", "python3", str(script.parent / ".venv"), str(script.parent / "venv"), sys.executable]
    for python in dict.fromkeys(filter(None, map(_located, names))):
        with suppress(InputError):
            _check(python)
            return python
    message = _("No Python with PyTorch was found. Name the one that runs your script, as with --python PATH.")
    raise InputError(message, "python")


def hidden_console() -> int:
    """The flags that keep Windows from opening a console for a child, where gdviz has none."""
    if sys.platform == "win32" and sys.__stderr__ is None:
        return subprocess.CREATE_NO_WINDOW
    return 0


def _located(name: str) -> str | None:
    """Links are not followed: a virtual environment's Python is a link to one without its packages."""
    name = os.fspath(user_path(name)) if name.startswith("~") else name  # A Path would drop the ./ of ./python.
    inside = [os.path.join(name, each) for each in ("bin/python", "Scripts/python.exe", "python.exe")]  # noqa: PTH118
    found = next(filter(None, map(shutil.which, [name, *inside])), None)
    if found is None:
        return None
    path = Path(found).absolute()
    if path.name.lower() == "pythonw.exe" and path.with_name("python.exe").exists():
        path = path.with_name("python.exe")  # The other has no streams to print to.
    return os.fspath(path)


def _check(python: str) -> None:
    if python == sys.executable and not sys.flags.ignore_environment and find_spec("torch"):
        return
    try:
        answer = subprocess.run(
            [python, "-c", f"exec({_PROBE!r})"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_SECONDS,
            creationflags=hidden_console(),
        ).stdout
        major, minor, has_torch, isolated = map(int, answer.rpartition(b"\ngdviz ")[2].split()[:4])
    except OSError as error:
        raise InputError(_("Cannot start {path}: {why}.").format(path=python, why=reason(error)), "python") from error
    except (ValueError, subprocess.TimeoutExpired):
        raise InputError(_("“{path}” does not answer as a Python does.").format(path=python), "python") from None
    if (major, minor) < OLDEST:
        message = _("“{path}” is Python {version}. Watching needs 3.10 or later.")
    elif not has_torch:
        message = _("The Python “{path}” has no PyTorch (torch). Name the one that runs your script.")
    elif isolated:
        message = _("The Python “{path}” ignores PYTHONPATH, so the recorder cannot be put into it.")
    else:
        return
    raise InputError(message.format(path=python, version=f"{major}.{minor}"), "python")
