"""Reading a picture's size, in pixels or on paper."""

import re
import unicodedata
from collections.abc import Sequence

from gdviz.core.errors import InputError
from gdviz.core.i18n import _

Size = tuple[int, int]
"""Pixels."""

POINTS_PER_INCH = 72
LEAST_SIDE, MOST_SIDE, MOST_VIDEO_SIDE, MOST_ASPECT = 100, 12_000, 4096, 5
_LEAST_INCHES, _MOST_INCHES = 0.5, 100

_PER_INCH = {
    **dict.fromkeys(["inches", "inch", "in", '"', "''", "”", "′′", "英寸"], 1.0),
    **dict.fromkeys(["cm", "厘米"], 2.54),
    **dict.fromkeys(["mm", "毫米"], 25.4),
    **dict.fromkeys(["pt", "bp", "磅"], POINTS_PER_INCH),
    **dict.fromkeys(["pc", "picas"], 6.0),
}
_PIXELS = "", "px", "pixels", "像素"
_UNIT = "|".join([*_PER_INCH, *filter(None, _PIXELS)])


def _sides(text: str) -> list[tuple[float, str]]:
    """One or two numbers, each with its unit. Empty if the text is no size."""
    text = unicodedata.normalize("NFKC", text[:80]).lower().strip("() ")
    # A comma parts the sides, or is a decimal mark as in 8,5x6cm. In 8,5cm it could be either, so that is refused.
    for marks, between in (".", "x|×|\\*|,|by"), (".,", "x|×|\\*|by"):
        side = rf"(\d{{1,9}}(?:[{marks}]\d*)?|\.\d+)\s*({_UNIT})?"
        match = re.fullmatch(rf"{side}(?:\s*(?:{between})\s*{side})?", text)
        if match and not re.fullmatch(rf"\d+,\d+\s*(?:{'|'.join(_PER_INCH)})", text):
            width, width_unit, height, height_unit = match.groups("")
            sides = [(width, width_unit or height_unit), (height, height_unit or width_unit)]
            return [(float(number.replace(",", ".")), unit) for number, unit in sides if number]
    return []


def read_size(given: str | Sequence[float], kind: str, is_video: bool) -> Size | str:
    """Pixels, or the text of a size on paper, which `inches` reads."""
    text = given.strip() if isinstance(given, str) else "x".join(map(str, given))
    sides = _sides(text)
    if sides and all(unit in _PER_INCH for _number, unit in sides):
        lengths = inches(text)
        if min(lengths) < _LEAST_INCHES or max(lengths) > min(_MOST_INCHES, MOST_ASPECT * min(lengths)):
            message = _("Each side of the size must be {least} to {most} inches, and at most {aspect} times the other.")
            raise InputError(message.format(least=_LEAST_INCHES, most=_MOST_INCHES, aspect=MOST_ASPECT), "size")
        return text
    is_pixels = len(sides) == 2 and all(unit in _PIXELS and number.is_integer() for number, unit in sides)
    if not is_pixels:
        message = _("Write the size in pixels, as 1600x900, or with a unit, as 3.25x2.4in or 85x60mm, not “{size}”.")
        raise InputError(message.format(size=text[:40]), "size")
    size = int(sides[0][0]), int(sides[1][0])
    most = MOST_VIDEO_SIDE if is_video else MOST_SIDE
    if min(size) < LEAST_SIDE or max(size) > min(most, MOST_ASPECT * min(size)):
        message = _(
            "Each side of the size must be {least} to {most} pixels, and at most {aspect} times the other. "
            "For a size on paper, add a unit: in, cm or mm."
        )
        raise InputError(message.format(least=LEAST_SIDE, most=most, aspect=MOST_ASPECT), "size")
    if kind == "mp4" and (size[0] % 2 or size[1] % 2):
        raise InputError(_("An MP4 file's size needs an even width and height."), "size")
    return size


def inches(size: str) -> list[float]:
    """The width of a size on paper, and its height if it has one."""
    return [number / _PER_INCH[unit] for number, unit in _sides(size)]


def size_text(size: Size | str) -> str:
    return size if isinstance(size, str) else "{}x{}".format(*size)
