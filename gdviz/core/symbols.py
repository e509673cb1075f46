"""Names as mathematics writes them: x1 as x₁, in plain text and in LaTeX."""

import re
import unicodedata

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
_NUMBERED = re.compile(r"([^\W\d_]+)_?([0-9]+(?:_[0-9]+)*)")
_SCRIPTED = re.compile(rf"([^\W\d_{_LOW}]+)([\u0302\u0303\u0304]?)(?:_([^\W_]+)|([{_LOW}]+))?")
_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"}


def subscripted(name: str) -> str:
    """x1 and x_1 as x₁, theta0 as θ₀ and w1_2 as w₁,₂. Any other name, such as layer1, stays as it is."""
    numbered = _NUMBERED.fullmatch(name)
    if not numbered:
        return name
    letter = GREEK.get(numbered[1], numbered[1])
    if len(letter) > 1 or unicodedata.east_asian_width(letter) == "W":
        return name
    return letter + numbered[2].replace("_", ",").translate(_LOWERED)


def all_subscripted(names: tuple[str, ...]) -> tuple[str, ...]:
    """Names that would come to look the same, as x1 and x_1 would, stay as they are."""
    shown = tuple(map(subscripted, names))
    return shown if len(set(shown)) == len(set(names)) else names


def symbol_latex(name: str) -> str:
    """A name in LaTeX: one letter in italics, with any accent and subscript, and a word upright."""
    parts = _SCRIPTED.fullmatch(subscripted(name))
    if not parts:
        return text_latex(name)
    letter = GREEK.get(parts[1], parts[1])
    if len(letter) > 1:
        return text_latex(name)
    if parts[2]:
        letter = f"{_ACCENTS[parts[2]]}{{{letter}}}"
    index = parts[3] or (parts[4] or "").translate(_UNLOWERED)
    if parts[3] and len(index) > 1:
        index = text_latex(index)
    return f"{letter}_{{{index}}}" if index else letter


def text_latex(text: str) -> str:
    """Any text, upright, with nothing in it taken as a command."""
    return r"\text{" + re.sub(r"[\\{}$%&#]", lambda found: f"&#x{ord(found[0]):X};", text) + "}"
