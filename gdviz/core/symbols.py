"""Names as mathematics writes them: x1 as x₁, in plain text and in LaTeX."""

import re
import unicodedata
from functools import lru_cache

GREEK = {
    unicodedata.name(letter).rpartition(" ")[2].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
GREEK |= {name.title(): letter.upper() for name, letter in GREEK.items() if letter in "γδθλξπσφψω"}

SUBSCRIPTS = dict(zip("0123456789+−=(),aeijkmnoptx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎,ₐₑᵢⱼₖₘₙₒₚₜₓ", strict=True))
SUPERSCRIPTS = dict(zip("0123456789+−=()inT⊤*∗′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁱⁿᵀᵀ**′", strict=True))

_LOWERED = str.maketrans(SUBSCRIPTS)
_UNLOWERED = str.maketrans({low: plain for plain, low in SUBSCRIPTS.items()})
_LOW = "".join(SUBSCRIPTS.values())
_NUMBERED = re.compile(r"([A-Za-zΑ-Ωα-ω]+)_?([0-9]+(?:_[0-9]+)*)")
_SCRIPTED = rf"([^\W\d_{_LOW}]+)([\u0302\u0303\u0304]?)(?:_([^\W_]+)|([{_LOW}]+))?"
_UNRAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_WORD = r"(?:[A-Za-z]{2,}(?:-[a-z]+)?|[\u3000-\u9fff\uff00-\uffef]+)"
_IN_A_LINE = (
    r"\(1/(?P<below>[0-9]*[a-z])\)|(?P<function>[A-Za-z]{2,}(?=\()|\bln\b)"
    rf"|(?P<words>(?! ln| [A-Za-z]+\() ?{_WORD}(?: ?{_WORD})* ?)"
    r"|(?P<symbol>[A-Za-zα-ω](?:[\u0302-\u0304]|[0-9]+|[₀-₉]+))"
    r"|(?P<power>[⁰¹²³⁴-⁹⁻]+)|[Σ′\u2003]"
)
_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"}


def subscripted(name: str) -> str:
    """x1 and x_1 as x₁, theta0 as θ₀ and w1_2 as w₁,₂. Any other name, such as layer1, stays as it is."""
    numbered = _NUMBERED.fullmatch(name)
    if not numbered:
        return name
    letter = GREEK.get(numbered[1], numbered[1])
    if len(letter) > 1:
        return name
    return letter + numbered[2].replace("_", ",").translate(_LOWERED)


@lru_cache(8)
def all_subscripted(names: tuple[str, ...]) -> tuple[str, ...]:
    """Names that would come to look the same, as theta0 and θ0 would, stay as they are."""
    shown = tuple(map(subscripted, names))
    return shown if len(set(shown)) == len(set(names)) else names


def with_subscripts(formula: str, names: tuple[str, ...]) -> str:
    """A formula as it was typed, with these of its names subscripted."""
    shown = dict(zip(names, all_subscripted(names), strict=True))
    return re.sub(r"[^\W\d][^\W²³]*", lambda word: shown.get(word[0], word[0]), formula)


def symbol_latex(name: str) -> str:
    """A name in LaTeX: one letter in italics, with any accent and subscript, and a word upright."""
    parts = re.fullmatch(_SCRIPTED, subscripted(name))
    if not parts:
        return text_latex(name)
    letter = GREEK.get(parts[1], parts[1])
    if len(letter) > 1:
        return text_latex(name)
    if parts[2]:
        letter = f"{_ACCENTS[parts[2]]}{{{letter}}}"
    index = parts[3] or (parts[4] or "").translate(_UNLOWERED)
    if parts[3] and len(index) > 1 and not index.isdecimal():
        index = text_latex(index)
    return f"{letter}_{{{index}}}" if index else letter


def text_latex(text: str) -> str:
    """Any text, upright, with nothing in it taken as a command."""
    return r"\text{" + re.sub(r"[\\{}$%&#]", lambda found: f"&#x{ord(found[0]):X};", text) + "}"


def text_of(escaped: str) -> str:
    """What is between the braces of a \\text, as it is read."""
    escaped = re.sub(r"\\([_%&#$ {}])", r"\1", escaped)
    return re.sub("&#x([0-9A-Fa-f]{1,5});", lambda code: chr(int(code[1], 16)), escaped)


def line_latex(line: str) -> str:
    """One of gdviz's own lines of mathematics, such as “J = (1/m) Σ (ŷ − y)²”. Words in it are upright."""
    line = unicodedata.normalize("NFD", line).replace("ᵧ", "_y").replace("*", "^*")
    return re.sub(_IN_A_LINE, _part_latex, line.replace(",  ", ",\u2003"))


def _part_latex(part: re.Match[str]) -> str:
    match part.lastgroup:
        case "below":
            return rf"\frac{{1}}{{{part['below']}}}"
        case "function":
            return rf"\operatorname{{{part['function']}}}"
        case "words":
            before, after = part.string[: part.start()].rstrip()[-1:], part.string[part.end() :].lstrip()[:1]
            text = part[0].strip()
            text = " " * (part[0][0] == " " and before not in "=+×/,") + text
            return text_latex(text + " " * (part[0][-1] == " " and after not in "=+×/"))
        case "symbol":
            return symbol_latex(part[0]) + " "
        case "power":
            return "^{" + part[0].translate(_UNRAISED) + "}"
    return {"Σ": r"\sum ", "′": "'", "\u2003": r"\quad "}[part[0]]
