"""A lesson's words: `$…$` is LaTeX, `**…**` is bold and `*…*` is italic. Nothing else is markup."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from gdviz.core.plain_math import plain_math

LONGEST_FORMULA = 1000
"""Characters between two dollar signs. More stay text."""

_LONGEST_MARKED = 20_000
"""Characters. Longer words stay text."""

_FORMULA = re.compile(
    rf"\$\$(?P<display>(?:\\.|[^$\\]){{1,{LONGEST_FORMULA}}})\$\$"
    rf"|\$(?!\s)(?P<inline>(?:\\.|[^$\\\n]){{1,{LONGEST_FORMULA}}})(?<!\s)\$(?![0-9])"
)
_PRICE = r"[0-9][0-9.,]*[^\\^_={}]*[\u3000-\u9fff\uff00-\uffef–—~(-]|.*/"
"""What lies between the first two dollar signs of “$5，而$x$”, “$5-$ten” or “$HOME/$USER”. No formula ends so."""


class Span(NamedTuple):
    """A stretch of words in one style. With `latex` it is mathematics, and `text` is what to show in its place.

    `display` is true of `$$…$$`, whose fractions and sums are set at full size.
    """

    text: str
    bold: bool = False
    italic: bool = False
    latex: str = ""
    display: bool = False


class Equation(NamedTuple):
    """A formula in LaTeX, and as `text` for where it cannot be typeset. `role` picks its colour in a rule.

    With no `latex`, it is only text.
    """

    latex: str
    text: str
    role: str = ""


@lru_cache(256)
def spans(words: str) -> tuple[Span, ...]:
    """Words split by style. The `text` of mathematics is as it was typed, with its dollar signs."""
    if len(words) > _LONGEST_MARKED or not ("$" in words or "*" in words):
        return (Span(words),)
    formulas = _formulas(words)
    marks = _emphasis(words, formulas)
    found: list[Span] = []
    bold = italic = False
    at = 0
    while at < len(words):
        if at in formulas:
            formula = formulas[at]
            latex = formula["inline"] or formula["display"]
            found.append(Span(formula[0], bold, italic, latex.strip(), not formula["inline"]))
            at = formula.end()
        elif at in marks:
            bold ^= marks[at] >= 2
            italic ^= marks[at] != 2
            at += marks[at]
        else:
            at += words.startswith(("\\$", "\\*"), at)
            if found and found[-1][1:4] == (bold, italic, ""):
                found[-1] = found[-1]._replace(text=found[-1].text + words[at])
            else:
                found.append(Span(words[at], bold, italic))
            at += 1
    return tuple(found)


def is_marked(words: str) -> bool:
    """Whether any of the words are bold, italic or mathematics."""
    return any(span.bold or span.italic or span.latex for span in spans(words))


def readable(span: Span) -> str:
    """Mathematics in ordinary characters, or as it was typed if they cannot say it."""
    return (span.latex and plain_math(span.latex)) or span.text


def plain(words: str) -> str:
    """The words with no markup, for a terminal, a title bar or a screen reader: `$\\eta_1$` reads η₁."""
    return "".join(map(readable, spans(words)))


def _formulas(words: str) -> dict[int, re.Match[str]]:
    """By where each starts. As in pandoc, no space is just inside the dollar signs, and no digit follows them."""
    found, end = {}, 0
    for sign in re.finditer(r"(?<![\\0-9])\$", words):
        formula = sign.start() >= end and _FORMULA.match(words, sign.start())
        if formula and formula[0].strip("$ ") and not re.fullmatch(_PRICE, formula["inline"] or ""):
            found[sign.start()], end = formula, formula.end()
    return found


def _emphasis(words: str, formulas: dict[int, re.Match[str]]) -> dict[int, int]:
    """How many stars open or close emphasis at each place. Those in 2*x*y, a * b and θ* do neither."""
    for start, formula in formulas.items():
        words = words[:start] + "$" * len(formula[0]) + words[formula.end() :]
    marks: dict[int, int] = {}
    opened: dict[int, int] = {}
    for stars in re.finditer(r"(?<!\\)\*+|\n", words):
        start, count = stars.start(), len(stars[0])
        before, after = words[start - 1 : start] or " ", words[stars.end() : stars.end() + 1] or " "
        if stars[0] == "\n":
            opened.clear()
        elif not before.isspace() and not _is_operand(after, "(") and (count in opened or sum(opened) == count):
            for each in [count] if count in opened else sorted(opened, key=opened.__getitem__, reverse=True):
                marks[opened.pop(each)] = marks[start] = each
                start += each
        elif count <= 3 and not after.isspace() and not _is_operand(before, ")]|′'^_/"):
            opened[count] = start
    return marks


def _is_operand(character: str, others: str) -> bool:
    """Whether a star beside it would be a product or an optimum. Chinese has no spaces, so its letters are not."""
    return character in others or (character.isalnum() and unicodedata.east_asian_width(character) != "W")
