"""Characters to tokens, each of which remembers its place in the text."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.formula.functions import function

LONGEST_TEXT = 20_000
DEEPEST_NESTING = 100

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿˣʸᶻᵗ"
QUOTES = {"`": "`", '"': '"', "'": "'", "“": "”", "‘": "’"}
OPERAND_ENDS = ("NUMBER", "WORD", "QUOTED", "MEMBER", "CLOSE", "BAR_END", "SUPER_END")

_FRACTIONS = "½⅓⅔¼¾"
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_LOOKALIKES = {
    character: plain
    for plain, characters in {
        "-": "−–—‐‑",
        "*": "×·⋅∙∗•✕・",
        "/": "÷∕⁄",
        "^": "ˆ",
        "|": "∣",
        "[": "【",
        "]": "】",
        ",": "、",
        " ": "\u200b\u2060\u2061\u2062\ufeff",
    }.items()
    for character in characters
}
_LETTER = rf"[^\W\d_{SUPERSCRIPTS}{_FRACTIONS}]"
_WORD = rf"{_LETTER}(?:{_LETTER}|[0-9]|_\{{\w+\}}|_)*"
_TOKEN = re.compile(
    "|".join(
        f"(?P<{kind}>{pattern})"
        for kind, pattern in {
            "SPACE": r"\s+",
            "NUMBER": r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?",
            "MEMBER": rf"(?:np|numpy|math|torch|jnp)\.{_WORD}",
            "WORD": rf"{_WORD}(?:\[[0-9]+\])?",
            "QUOTED": "|".join(f"{start}[^{end}]+{end}" for start, end in QUOTES.items()),
            "SUPER": f"[{SUPERSCRIPTS}]+",
            "FRACTION": f"[{_FRACTIONS}]",
            "POWER": r"\*\*|\.?\^",
            "TIMES": r"\.?[*/]",
            "SIGN": "[+-]",
            "ROOT": "√",
            "OPEN": r"[(\[{]",
            "CLOSE": r"[)\]}]",
            "BAR": r"\|",
            "COMMA": "[,;]",
            "EQUALS": ":?=",
            "OTHER": ".",
        }.items()
    )
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


class Fault(Exception):
    """What is wrong, and at which character."""

    def __init__(self, reason: str, position: int) -> None:
        super().__init__(reason)
        self.position = position

    def explained(self, text: str, field: str) -> InputError:
        character = text[self.position]
        message = _("At “{character}” (character {place}): {reason}").format(
            character=character if character.isprintable() else f"U+{ord(character):04X}",
            place=self.position + 1,
            reason=self,
        )
        return InputError(message, field, self.position)


def too_deep(position: int) -> Fault:
    return Fault(_("The formula is nested more than {limit} levels deep.").format(limit=DEEPEST_NESTING), position)


def plain(text: str) -> str:
    """Full-width, italic, subscript and look-alike characters in their ordinary form. No character moves."""
    return text if text.isascii() else "".join(map(_plain_character, text))


def _plain_character(character: str) -> str:
    ordinary = unicodedata.normalize("NFKC", character)
    if len(ordinary) > 1 or unicodedata.decomposition(character).startswith("<super>"):
        return character
    return _LOOKALIKES.get(ordinary, ordinary)


def is_word(text: str) -> bool:
    """Whether the scanner reads this as one word, and leaves it as it is."""
    return bool(re.fullmatch(_WORD, text)) and "{" not in text and plain(text) == text and not _odd_letters(text)


def scan(text: str) -> list[Token]:
    """The tokens of a text whose brackets and bars match."""
    if len(text) > LONGEST_TEXT:
        raise Fault(_("A formula can have at most {limit} characters.").format(limit=LONGEST_TEXT), LONGEST_TEXT)
    return _paired(list(_tokens(plain(text), text, 0)))


def _odd_letters(word: str) -> list[int]:
    """Where a word has what `\\w` matches but is no letter, such as ⅛ or ᵏ."""
    return [
        index
        for index, character in enumerate(word)
        if not character.isascii() and (not character.isalpha() or unicodedata.category(character) == "Lm")
    ]


def _tokens(text: str, original: str, offset: int) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        kind, spelling, start, end = str(found.lastgroup), found[0], found.start() + offset, found.end() + offset
        if kind == "OTHER":
            raise Fault(_stray(spelling), start)
        if kind == "SUPER":
            yield Token(kind, spelling, start, start)
            yield from _tokens(plain(unicodedata.normalize("NFKC", spelling)), original, start)
            yield Token("SUPER_END", spelling, end - 1, end)
        elif kind == "FRACTION":
            if text[:start][-1:].isdecimal():
                raise Fault(_("Write a mixed number as a sum or with a decimal point."), start)
            fraction = f"({plain(unicodedata.normalize('NFKC', spelling))})"
            yield from (token._replace(start=start, end=end) for token in _tokens(fraction, original, 0))
        elif kind == "QUOTED":
            yield Token(kind, original[start + 1 : end - 1], start, end)
        elif kind == "WORD" and "[" in spelling and function(name := spelling.partition("[")[0]):
            yield Token(kind, name, start, start + len(name))
            yield from _tokens(spelling[len(name) :], original, start + len(name))
        elif kind == "WORD":
            if odd := _odd_letters(spelling):
                raise Fault(_stray(spelling[odd[0]]), start + odd[0])
            yield Token(kind, re.sub(r"[][{}]", "", spelling), start, end)
        elif kind != "SPACE":
            yield Token(kind, spelling, start, end)


def _stray(character: str) -> str:
    if character in QUOTES:
        return _("This quotation mark is never closed.")
    if character == ".":
        return _("A dot belongs in a number. Put a column name with dots or spaces in quotes.")
    if character == "\\":
        return _("Write the formula without LaTeX commands, such as sin(x)/2.")
    return _("This character has no meaning in a formula.")


def _paired(tokens: list[Token]) -> list[Token]:
    """Check the brackets, and tell closing bars from opening ones: a bar closes if it can."""
    unclosed: list[Token] = []
    for index, token in enumerate(tokens):
        if token.kind == "BAR" and unclosed and unclosed[-1].kind == "BAR" and tokens[index - 1].kind in OPERAND_ENDS:
            if _could_open(tokens, index):
                raise Fault(_("It is unclear whether this bar opens or closes. Write abs(…) instead."), token.start)
            tokens[index] = token._replace(kind="BAR_END")
            unclosed.pop()
        elif token.kind in ("OPEN", "BAR"):
            unclosed.append(token)
            if len(unclosed) > DEEPEST_NESTING:
                raise too_deep(token.start)
        elif token.kind == "CLOSE":
            if not unclosed:
                raise Fault(_("This bracket was never opened."), token.start)
            if unclosed[-1].kind == "BAR":
                break
            if _BRACKETS[opening := unclosed.pop().text] != token.text:
                raise Fault(_("This bracket does not match “{bracket}”.").format(bracket=opening), token.start)
    if unclosed:
        raise Fault(_("This bracket is never closed."), unclosed[-1].start)
    return tokens


def _could_open(tokens: list[Token], index: int) -> bool:
    """Whether a bar stands as the second one does in |2|x| − 1|."""
    if tokens[index - 1].kind != "NUMBER" or index + 1 == len(tokens) or tokens[index + 1].kind not in ("WORD", "OPEN"):
        return False
    following = next((later for later in range(index + 1, len(tokens)) if tokens[later].kind == "BAR"), None)
    return following is not None and tokens[following - 1].kind in OPERAND_ENDS
