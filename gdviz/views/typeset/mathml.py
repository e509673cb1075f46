"""LaTeX to the MathML that is typeset: checked, bounded, spaced as TeX spaces it, and cut where a line may break."""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from gdviz.core.plain_math import OPERATOR_NAMES
from gdviz.core.symbols import text_of

LONGEST_LATEX = 4000
"""Characters."""

_MOST_WORK = 6000
"""Characters laid out, about half a second's worth. ziamath lays a row out twice, so each level doubles the work."""

_EM = 4 / 3
"""The length, in ems of the type, that ziamath gives to "1em"."""

_REFUSED = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def|DeclareMathOperator|href|unicode)(?![A-Za-z])")
"""Definitions can grow without bound, and the others are no mathematics."""

_SYNONYMS = {r"\bm": r"\boldsymbol", r"\operatorname*": r"\operatorname", "{aligned}": "{align*}"}
_SYNONYMS |= {r"\lVert": r"\left\|", r"\rVert": r"\right\|", r"\lvert": r"\left|", r"\rvert": r"\right|"}
_TOKENS = ("mi", "mn", "mo", "mtext")
_ROWS = ("math", "mrow", "mtd", "msqrt", "mstyle", "mpadded", "mphantom", "menclose")
_SCRIPTS = ("msub", "msup", "msubsup", "munder", "mover", "munderover")
_WORD_ATTRIBUTES = {"mathvariant", "stretchy", "fence", "form", "accent", "displaystyle", "columnalign", "notation"}
_WORD_ATTRIBUTES |= {"linebreak", "movablelimits", "largeop", "display"}
_LENGTH_ATTRIBUTES = {"width", "height", "depth", "minsize", "maxsize", "linethickness", "scriptlevel"}
_LENGTH = re.compile(r"-?[0-9]?(\.[0-9]+)?(em|ex|mm|cm)?|-?[0-9]{1,2}(\.[0-9]+)?(pt|mu|px)|[a-z]+mathspace")
_ITALIC_VARIANTS = str.maketrans("ϵϑϕϱϖ", "𝜖𝜗𝜙𝜚𝜛")
_ACCENTS = {"^": "ˆ", "~": "˜"}

_KINDS = {
    "binary": "+−±∓×÷·⋅∗*∘⊙⊗⊕∪∩∧∨∖",
    "relation": "=<>≤≥≠≈∼≃≡∝≪≫→←↔⇒⇐⇔⟹⟺⟶⟵↦∈∉⊂⊆⊃⊇⪰⪯≻≺≔:∣⩽⩾",
    "open": "([{⟨⌊⌈",
    "close": ")]}⟩⌋⌉!",
    "comma": ",;",
    "name": "∑∏∫",
}
_KIND_OF = {character: kind for kind, characters in _KINDS.items() for character in characters}
_THIN, _MEDIUM, _THICK = 3 / 18, 4 / 18, 5 / 18
"""TeX's spaces, in ems."""

_EXTRA_PADDING = 0.14
_FOREIGN_SIZE = 0.88
"""Of letters from the system's fonts, beside those of the formula."""


class BadLatexError(ValueError):
    pass


class Cut(NamedTuple):
    """A stretch of a formula, and the `gap` after it in ems.

    `depth` counts the brackets that are open there. It is −1 between two formulas, as in `a = 1,\\quad b = 2`.
    """

    mathml: Element
    gap: float
    depth: int


class Reading:
    """One formula's MathML, in `cuts`.

    Letters that the font lacks, such as Chinese, are left to the system's fonts: each run of them becomes a blank
    whose `mathbackground` is its code points in hexadecimal.
    """

    def __init__(self, latex: str, display: bool, has_glyph: Callable[[str], bool]) -> None:
        from latex2mathml.converter import convert_to_element

        self._has_glyph = has_glyph
        for word, synonym in _SYNONYMS.items():
            latex = re.sub(re.escape(word) + "(?![A-Za-z])" * word[-1].isalpha(), synonym.replace("\\", r"\\"), latex)
        if len(latex) > LONGEST_LATEX or _REFUSED.search(latex) or not _is_balanced(latex):
            raise BadLatexError
        mode = "block" if display else "inline"
        root = self._cleaned(convert_to_element(re.sub(r"(?<!\\)%", r"\\%", latex), display=mode)[0], False)
        if _work(root) > _MOST_WORK:
            raise BadLatexError
        is_breakable = root.tag == "mrow" and not _is_fenced(root) and root.find("*[@linebreak]") is None
        self.cuts = _cut(list(root) if is_breakable else [root], mode)

    def _cleaned(self, element: Element, small: bool) -> Element:
        """A copy with only the attributes that are understood. `small` is true within a script."""
        copy = Element(element.tag)
        for name, value in element.items():
            if name in _LENGTH_ATTRIBUTES and not _LENGTH.fullmatch(value):
                raise BadLatexError
            if name == "width" and value.endswith("em"):
                copy.set(name, _ems(float(value[:-2])))
            elif name in _LENGTH_ATTRIBUTES or (name in _WORD_ATTRIBUTES and re.fullmatch("[a-z -]+", value)):
                copy.set(name, value)
        if element.tag == "mstyle" and not copy.attrib:  # It was a colour. ziamath cannot read one with no attribute.
            copy.tag = "mrow"
        if element.tag in _TOKENS:
            return self._token(copy, element.text or "")
        for index, child in enumerate(element):
            copy.append(self._cleaned(child, small or (element.tag in (*_SCRIPTS, "mroot") and index > 0)))
        if element.tag == "mover" and copy[-1].text in _ACCENTS:
            copy[-1].text = _ACCENTS[copy[-1].text or ""]
            copy[-1].set("stretchy", "false")
        if element.tag == "mrow" and len(copy) == 1 and _kind(copy[0]) == "ordinary":
            return copy[0]
        for before, after in pairwise(copy):
            if "mtable" in (before.tag, after.tag) and {_kind(before), _kind(after)} & {"open", "close"}:
                (after if before.tag == "mtable" else before).set("stretchy", "true")
        if element.tag in _ROWS:
            copy[:] = _spaced(list(copy), small)
        return copy

    def _token(self, token: Element, text: str) -> Element:
        if text[1:] in OPERATOR_NAMES and text[0] == "\\":
            text = text[1:]
        if text.startswith("\\") and len(text) > 1 and token.tag != "mtext":
            raise BadLatexError
        text = text_of(text)
        if any(unicodedata.category(each) in ("Cc", "Cs", "Cn") for each in text):
            raise BadLatexError
        if token.tag == "mtext":
            token.set("mathvariant", token.get("mathvariant", "normal"))
            text = text.replace("-", "‐")  # ziamath draws a hyphen as a minus sign.
        elif text in _KIND_OF or text in ("∂", "∇") or (token.tag == "mi" and len(text) > 1):
            token.tag, text = "mo", text.replace("*", "∗")
        if token.tag == "mo":
            token.attrib |= {"lspace": "0", "rspace": "0", "stretchy": token.get("stretchy", "false")}
        if token.tag == "mi" and "mathvariant" not in token.attrib:
            text = text.translate(_ITALIC_VARIANTS)
        if not text:
            return _space(0)
        if all(map(self._has_glyph, text)):
            token.text = text
            return token
        width = sum(map(_foreign_width, text)) * _FOREIGN_SIZE
        size = {"width": _ems(width), "height": _ems(0.88 * _FOREIGN_SIZE), "depth": _ems(0.12 * _FOREIGN_SIZE)}
        return Element("mspace", size, mathbackground="-".join(f"{ord(each):x}" for each in text))


def _foreign_width(letter: str) -> float:
    """In ems. It is exact for Chinese. Other letters are squeezed if they prove wider."""
    if unicodedata.east_asian_width(letter) in ("W", "F"):
        return 1.0
    return 0.3 if letter.isspace() else 0.6


def _is_balanced(latex: str) -> bool:
    depth = 0
    for brace in re.findall(r"\\.|[{}]", latex):
        depth += (brace == "{") - (brace == "}")
        if depth < 0:
            return False
    return depth == 0


def _work(element: Element) -> int:
    inside = len(element.text or " ") + sum(map(_work, element))
    is_row = element.tag in _ROWS and not (element.tag == "msqrt" and len(element) == 1)
    return inside * 2 if is_row else inside


def _ems(length: float) -> str:
    return f"{length / _EM:.4f}em"


def _space(width: float) -> Element:
    return Element("mspace", width=_ems(width))


def _is_fenced(element: Element) -> bool:
    return len(element) > 1 and any(end.get("fence") == "true" for end in (element[0], element[-1]))


def _kind(element: Element) -> str:
    """Its class in TeX's table of spaces."""
    while element.tag in _SCRIPTS and len(element):
        element = element[0]
    if element.tag == "mrow" and _is_fenced(element):
        return "bars" if element[0].text in ("|", "‖") else "fenced"
    if element.tag != "mo":
        return "ordinary"
    text = element.text or ""
    if element.get("fence") == "true":
        return "open" if element.get("form") == "prefix" else "close"
    return _KIND_OF.get(text, "name" if len(text) > 1 and text[0].isalpha() else "ordinary")


def _spaced(row: list[Element], small: bool) -> list[Element]:
    """With TeX's spaces between the elements. One after which a line may break has the attribute "gap"."""
    spaced: list[Element] = []
    before = "start"
    for element in row:
        if element.tag == "mspace" and not element.get("mathbackground"):
            if before == "comma" and _is_quad(element):  # It parts two formulas.
                element.set("gap", "0.8")
                before = "start"
            spaced.append(element)
            continue
        kind = _kind(element)
        if kind == "binary" and before in ("start", "binary", "relation", "open", "comma", "name"):
            kind = "ordinary"
        width = _space_between(before, kind, small)
        if width:
            spaced.append(_space(width))
            if before in ("binary", "relation", "comma"):
                spaced[-1].set("gap", str(width))
        spaced += _adjusted(element, kind)
        before = kind
    return spaced


def _is_quad(space: Element) -> bool:
    return space.get("width") in (_ems(1), _ems(2))


def _adjusted(element: Element, kind: str) -> list[Element]:
    """ziamath pads a fraction more than TeX does, and moves the scripts of a bracket or of "log" further out."""
    if element.tag == "mfrac":
        return [_space(-_EXTRA_PADDING), element, _space(-_EXTRA_PADDING)]
    if element.tag in ("msub", "msup", "msubsup") and element[0].tag == "mo" and element[0].get("stretchy") == "false":
        base = element[0]
        if "minsize" not in base.attrib and (kind == "close" or base.text in ("log", "‖", "|")):
            element[0] = Element("mspace", height=_ems(0.5), width="0em")
            return [base, element]
    return [element]


def _space_between(before: str, after: str, small: bool) -> float:
    if before in ("start", "open") or after in ("close", "comma") or before == after == "relation":
        return 0
    if not small and "relation" in (before, after):
        return _THICK
    if not small and "binary" in (before, after):
        return _MEDIUM
    if before == "comma":
        return 0 if small else _THIN
    if "name" in (before, after) and after not in ("open", "fenced") and before not in ("binary", "relation"):
        return _THIN * (after != "relation")
    return 0


def _cut(row: list[Element], mode: str) -> list[Cut]:
    cuts, depth = [], 0
    stretch = Element("math", display=mode)
    for element in row:
        if element.get("gap"):
            cuts.append(Cut(stretch, float(element.get("gap", 0)), depth or -_is_quad(element)))
            stretch = Element("math", display=mode)
        else:
            stretch.append(element)
            depth = max(0, depth + {"open": 1, "close": -1}.get(_kind(element), 0))
    return [*cuts, Cut(stretch, 0, -1)]
