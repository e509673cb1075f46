"""LaTeX as outlines, laid out by ziamath. Lengths are in ems, from the left end of the baseline, with y down.

Only numbers are taken from ziamath's SVG, so nothing that a user typed can reach a picture or a page as markup.
"""

import math
import re
import threading
import warnings
from array import array
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple
from xml.etree import ElementTree

from gdviz.views.typeset.mathml import Reading

_SIZE = 24.0
"""Pixels in an em, as ziamath lays it out."""

_LARGEST = 200.0
"""Ems, across or up, of what no line can break."""

_lock = threading.Lock()
"""ziamath's font changes its state as it is used."""

Stroke = tuple[str, tuple[float, ...]]
"""M, L, Q, C or Z as in an SVG path, and its coordinates."""

_NUMBERS = {"M": 2, "L": 2, "Q": 4, "C": 6, "Z": 0}


class Letters(NamedTuple):
    """Text for the system's fonts to draw, from `x` on the baseline `y`, in type of this `size`."""

    text: str
    x: float
    y: float
    width: float
    size: float


@dataclass(frozen=True, eq=False)
class Outline:
    """Its strokes are packed as `ops` and `numbers`, since many outlines are kept."""

    ops: str
    numbers: "array[float]"
    letters: tuple[Letters, ...]
    width: float
    ascent: float
    descent: float

    @property
    def strokes(self) -> list[Stroke]:
        numbers = iter(self.numbers)
        return [(op, tuple(islice(numbers, _NUMBERS[op]))) for op in self.ops]


class Piece(NamedTuple):
    """A stretch of a formula. A line may break in the `gap` after it, and sooner where the `depth` is less."""

    outline: Outline
    gap: float
    depth: int


def typeset(latex: str, display: bool) -> tuple[Piece, ...]:
    """Nothing if the LaTeX is bad or too large. The first call takes 0.2 s, to import ziamath."""
    with _lock:
        try:
            cuts = Reading(latex, display, lambda letter: bool(_font().glyphindex(letter))).cuts
            pieces = tuple(Piece(_outline(ElementTree.tostring(cut.mathml)), cut.gap, cut.depth) for cut in cuts)
        except Exception:  # Both libraries meet bad input with errors of every kind.
            return ()
    sizes = [size for piece in pieces for size in (piece.outline.width, piece.outline.ascent, piece.outline.descent)]
    is_drawn = any(piece.outline.ops or piece.outline.letters for piece in pieces)
    return pieces if is_drawn and max(sizes) < _LARGEST else ()


@cache
def _font() -> Any:
    warnings.filterwarnings("ignore", "path is deprecated", DeprecationWarning, "ziamath")  # As it finds its font.
    from ziamath.zmath import loadedfonts

    return loadedfonts["default"]


@lru_cache(1024)
def _outline(mathml: bytes) -> Outline:
    """Each stretch is kept, so that a change of one number in a formula lays out only the term that has it."""
    import ziamath

    svg = ElementTree.Element("svg")
    formula = ziamath.Math(ElementTree.fromstring(mathml), size=_SIZE).node
    was_svg2, ziamath.config.svg2 = ziamath.config.svg2, False  # A program that uses gdviz may use ziamath too.
    try:
        formula.draw(0, 0, svg)
    finally:
        ziamath.config.svg2 = was_svg2
    strokes: list[Stroke] = []
    letters = []
    for shape in svg.iter():
        if shape.tag == "path":
            strokes += _path(shape)
        elif shape.tag == "rect" and re.fullmatch("[0-9a-f-]+", shape.get("fill", "")):
            x, y, width, height = _box(shape)
            text = "".join(chr(int(code, 16)) for code in shape.get("fill", "").split("-"))
            letters.append(Letters(text, x, y + 0.88 * height, width, height))
        elif shape.tag == "rect":
            strokes += _rectangle(shape)
    heights = [y for _op, points in strokes for y in points[1::2]]
    heights += [each.y + side * each.size for each in letters for side in (-0.88, 0.12)]
    width = max(formula.xadvance(), formula.bbox.xmax, 0) / _SIZE
    ops, numbers = "".join(op for op, _points in strokes), array("d", (x for _op, points in strokes for x in points))
    return Outline(ops, numbers, tuple(letters), width, -min([0, *heights]), max([0, *heights]))


def _box(shape: ElementTree.Element) -> list[float]:
    return [float(shape.get(name, 0)) / _SIZE for name in ("x", "y", "width", "height")]


def _path(shape: ElementTree.Element) -> list[Stroke]:
    found = re.findall("([MLQCZ])([^MLQCZ]*)", shape.get("d", ""))
    strokes = [(op, tuple(float(number) / _SIZE for number in numbers.split())) for op, numbers in found]
    if shape.get("stroke"):
        return _line(*strokes[0][1], *strokes[1][1], float(shape.get("stroke-width", 0)) / _SIZE)
    return strokes


def _rectangle(shape: ElementTree.Element) -> list[Stroke]:
    left, top, width, height = _box(shape)
    right, bottom = left + width, top + height
    if not shape.get("stroke"):
        return _line(left, top + height / 2, right, top + height / 2, height)
    thickness = float(shape.get("stroke-width", 0)) / _SIZE
    sides = (
        (left, top, right, top),
        (right, top, right, bottom),
        (left, bottom, right, bottom),
        (left, top, left, bottom),
    )
    return [stroke for side in sides for stroke in _line(*side, thickness)]


def _line(*numbers: float) -> list[Stroke]:
    """From its two ends and its thickness. It is wound as glyphs are, so that where they overlap both are filled."""
    x0, y0, x1, y1, thickness = numbers
    half = thickness / 2 / (math.hypot(x1 - x0, y1 - y0) or 1)
    dx, dy = (y1 - y0) * half, (x0 - x1) * half
    corners = (x1 + dx, y1 + dy), (x1 - dx, y1 - dy), (x0 - dx, y0 - dy)
    return [("M", (x0 + dx, y0 + dy)), *(("L", corner) for corner in corners), ("Z", ())]
