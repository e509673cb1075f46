"""`gdviz-gui`, or `pythonw -m gdviz.gui`: the command as an icon starts it, with no terminal to print to."""

import io
import sys
import traceback
from contextlib import suppress
from typing import Any, TextIO

from gdviz import cli

_KEPT_BYTES = 20_000
"""Enough for a traceback. A window that warns all day must not fill the memory."""


class _Tail(io.RawIOBase):
    """Keeps the end of what is written, and passes all of it on to `onward`, if there is one."""

    def __init__(self, onward: TextIO | None) -> None:
        self._onward, self._kept = onward, b""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._kept = (self._kept + bytes(data))[-_KEPT_BYTES:]
        if self._onward:
            with suppress(OSError, ValueError):  # Whoever started gdviz may have gone.
                self._onward.write(bytes(data).decode(errors="replace"))
                self._onward.flush()
        return len(data)

    def stream(self) -> TextIO:
        return io.TextIOWrapper(self, "utf-8", "backslashreplace", newline="\n", write_through=True)  # type: ignore[type-var]

    @property
    def text(self) -> str:
        return self._kept.decode(errors="replace").strip()


def main() -> None:
    """`sys.__stdout__` and `sys.__stderr__` stay as they are: by them a watched program is given no console."""
    if sys.stdout is None:
        sys.stdout = _Tail(None).stream()
    if sys.stderr is not None and sys.stderr.isatty():
        cli.main()
        return
    errors = _Tail(sys.stderr)
    sys.stderr = errors.stream()
    try:
        cli.main()
    except SystemExit as leaving:
        _earlier, refused, why = ("\n" + errors.text).rpartition("\ngdviz: ")
        if leaving.code and refused:
            _tell(why)
        raise
    except Exception as error:
        traceback.print_exc()
        _tell("".join(traceback.format_exception_only(error)).strip(), errors.text)
        sys.exit(1)


def _tell(message: str, details: str = "") -> None:
    try:
        from gdviz.ui.desktop.identity import tell_failure

        tell_failure(message, details)
    except Exception:  # There is no display, or Qt itself is what failed.
        if sys.platform == "win32":
            import ctypes

            error_icon = 0x10
            ctypes.windll.user32.MessageBoxW(None, details or message, "gdviz", error_icon)


if __name__ == "__main__":
    main()
