"""Telling an earlier export, which may be replaced, from a file that holds someone's work."""

import codecs
import re
import zlib
from pathlib import Path

from gdviz.core.files import WouldLose, refuse_if_held
from gdviz.core.i18n import _

_MARKS = {
    "csv": re.compile(
        rb"\A" + codecs.BOM_UTF8 + rb'racer,step,loss,(?:gradient_norm,lr,evaluations,|lr,gradient )[^\r]*?\n"'
    ),
    "svg": re.compile(rb'\A<\?xml [^>]*>\s*<svg width="[^>]*>\s*<title>gdviz</title>'),
    "pdf": re.compile(rb"/Creator \((?:gdviz|\xfe\xff\0g\0d\0v\0i\0z)\)"),
}
"""How each kind begins when gdviz writes it. A program that edits and saves it writes something else."""

_HEAD_BYTES = 1_000_000
"""Enough for the header of the widest CSV file."""

_SEAL = "gdviz replaces this file only while it is unedited. Checksum: {:08x}"
_SEALS = {"py": f"\n# {_SEAL}\n", "html": f"\n<!-- {_SEAL} -->\n"}


def sealed(text: str, kind: str = "py") -> str:
    """With a last line that shows whether it has been edited."""
    return text + _SEALS[kind].format(zlib.crc32(text.encode()))


def protect_work(path: Path) -> None:
    """Raise `WouldLose` if the file is there, and is of a kind that people edit, and is not as gdviz exported it."""
    refuse_if_held(path)
    try:
        replaceable = not path.is_file() or not path.stat().st_size or _is_export(path)
    except (OSError, UnicodeDecodeError):
        replaceable = False
    if not replaceable:
        message = _("“{name}” is not an export of gdviz's, or has been edited since. Exporting would replace it.")
        raise WouldLose(message.format(name=path.name))


def _is_export(path: Path) -> bool:
    kind = path.suffix.lower()[1:]
    if path.resolve().suffix.lower() != path.suffix.lower():  # A link to a file of another kind.
        return False
    if kind in _SEALS:
        text = path.read_text("utf-8")
        return text == sealed(text[: -len(_SEALS[kind].format(0))], kind)
    if kind in _MARKS:
        with path.open("rb") as file:
            return bool(_MARKS[kind].search(file.read(_HEAD_BYTES)))
    return True
