"""Formulas with no name in them but π and e, such as 2/11."""

import math
from collections.abc import Callable

from gdviz.core.i18n import _
from gdviz.formula import graph
from gdviz.formula.functions import CONSTANTS
from gdviz.formula.lexing import latex
from gdviz.formula.lexing.scanner import scan
from gdviz.formula.lexing.spans import at
from gdviz.formula.lexing.tokens import FormulaError, Token
from gdviz.formula.parsing import phrases
from gdviz.formula.parsing.names import Names
from gdviz.formula.parsing.phrases import Phrase
from gdviz.formula.printing import Written

LONGEST_CONSTANT = 200
"""Characters. Any text in a number field comes here, so a long one is refused before it is parsed."""


def read_constant(text: str) -> float:
    """The value of a constant formula, or NaN if the text is not one."""
    if len(text) > LONGEST_CONSTANT:
        return math.nan
    try:
        tokens = Names((), {}, ()).split(latex.rewrite(scan(text)))
        if not tokens or _is_doubtful(tokens):
            return math.nan
        return constant_of(tokens, lambda token: FormulaError("", token.start))
    except FormulaError:
        return math.nan


def constant_of(tokens: list[Token], no_value: Callable[[Token], FormulaError]) -> float:
    """The value of tokens whose words have been split. `no_value` makes the error for a name among them."""
    from gdviz.formula.parsing.grammar import read  # Lark loads only when there is a formula to read

    def value(token: Token) -> Phrase:
        if token.kind == "NUMBER":
            return literal(token)
        if token.kind == "QUOTED" or token.text not in CONSTANTS:
            raise no_value(token)
        shown, constant = CONSTANTS[token.text]
        return Phrase(graph.number(constant), token.text, Written("name", shown), token.start, "name")

    named = [token._replace(kind="PARAMETER") if token.kind == "WORD" else token for token in tokens]
    return read(named, value).node.value


def literal(token: Token) -> Phrase:
    value = float(token.text)
    if math.isinf(value) or (value == 0 and token.text.lower().partition("e")[0].strip("0.")):
        raise FormulaError(_("This number is too large or too small to compute with."), token.start)
    return phrases.number(value, token.start)


def _is_doubtful(tokens: list[Token]) -> bool:
    """Whether this may be a mistyped 1e-3, or 1/2π for 1/(2π)."""
    for index, token in enumerate(tokens):
        following = at(tokens, index + 1)
        if token.kind == "NUMBER" and following.text == "e" and at(tokens, index + 2).kind not in ("POWER", "SUPER"):
            return True
        is_divisor = token.kind == "NUMBER" and at(tokens, index - 1).text == "/"
        if is_divisor and following.kind in ("WORD", "OPEN", "ROOT", "FUNCTION", "BUILTIN"):
            return True
    return False
