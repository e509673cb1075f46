"""Users' paths, and writing a file so that it is whole or untouched, and never over one that the work reads."""

import errno
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _, sentences

_REASONS = {
    errno.ENOENT: N_("No such file or directory"),
    errno.EACCES: N_("Permission denied"),
    errno.EISDIR: N_("Is a directory"),
    errno.ENOSPC: N_("No space left on device"),
}

_RETRY_SECONDS = 0.02, 0.1, 0.3
"""On Windows a virus scanner or an indexer often holds a new file for a moment."""


class WouldLose(InputError):
    """Writing would replace someone's work. The message says why, and the caller says how to proceed."""


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as a user gives it, with `~` for the home folder. No shell expands that on Windows, or after `=`."""
    text = os.fspath(path)
    if os.name == "nt" and Path(text).parts[:1] != ("~",):  # There any ~name would pass for another user's folder.
        return Path(text)
    try:
        return Path(text).expanduser()
    except (RuntimeError, ValueError):  # There is no such user.
        return Path(text)


def same_file(one: str | os.PathLike[str], other: Path) -> bool:
    """Whether two paths name one file, under any spelling and through any link."""
    try:
        return user_path(other).samefile(user_path(one))
    except (OSError, ValueError):
        return False


def protect_inputs(path: Path, inputs: Iterable[object]) -> None:
    """Refuse to write to one of the `inputs`. Those that are no path, such as data in memory, are passed over."""
    if any(isinstance(each, str | os.PathLike) and same_file(each, path) for each in inputs):
        message = _("“{name}” is an input of this work, so it is not replaced. Choose another name.")
        raise InputError(message.format(name=path.name), "output")


def reason(error: OSError) -> str:
    """Why a file could not be used. The system says it in English only, so the common causes are translated here."""
    if _seems_held(error):
        return _("Permission denied. The file may be open in another program, such as Excel")
    return _(_REASONS.get(error.errno or 0, "")) or error.strerror or str(error)


def cannot_write(path: Path, error: OSError, field: str = "") -> InputError:
    return InputError(_("Cannot write {path}: {why}.").format(path=path, why=reason(error)), field)


def refuse_if_held(path: Path) -> None:
    """Before a file's contents are judged: one that another program holds would pass for someone else's work."""
    try:
        if path.is_file():
            path.open("rb").close()
    except OSError as error:
        if _seems_held(error):
            raise cannot_write(path, error) from error


def _seems_held(error: OSError) -> bool:
    """Whether a file was refused although its permissions allow its use. Windows gives no surer sign."""
    file = error.filename2 or error.filename
    if error.errno not in (errno.EACCES, errno.EBUSY) or not isinstance(file, str | os.PathLike):
        return False
    return os.path.isfile(file) and os.access(file, os.R_OK)  # noqa: PTH113 (Path's raises without permission)


@contextmanager
def replacing(path: Path, draft: bool = False) -> Iterator[Path]:
    """A scratch path beside `path`, with the same suffix. It takes `path`'s place only if the block succeeds.

    If another program holds `path`, the new file gets a free name, which the error gives. A `draft` is dropped.
    """
    target = Path(os.path.realpath(user_path(path)))
    scratch = target.with_name(f".{os.urandom(4).hex()}.part{target.suffix}")
    try:
        if not target.parent.is_dir():
            raise InputError(_("There is no folder “{path}”.").format(path=path.parent))
        if target.is_file() and not os.access(target, os.W_OK):
            raise InputError(_("“{name}” is read-only. Choose another name.").format(name=path.name))
        scratch.touch(exist_ok=False)
        try:
            if target.is_file():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            try:
                _replace(scratch, target)
            except OSError as error:
                if draft or not _seems_held(error):
                    raise
                kept = _("The new version is beside it, as “{name}”.").format(name=_set_beside(scratch, target).name)
                raise InputError(sentences(str(cannot_write(path, error)), kept)) from error
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error


def _replace(scratch: Path, target: Path) -> None:
    for seconds in _RETRY_SECONDS:
        try:
            scratch.replace(target)
            return
        except PermissionError:
            time.sleep(seconds)
    scratch.replace(target)


def _set_beside(scratch: Path, target: Path) -> Path:
    names = (target.with_stem(f"{target.stem} ({number})") for number in count(2))
    return scratch.rename(next(name for name in names if not os.path.lexists(name)))
