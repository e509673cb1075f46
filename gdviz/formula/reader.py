"""From text to `Formula`: the heading, the order of the parameters, and lists of formulas.

The stages of reading are imported at first use, so a run with no formula does not wait for them.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import MappingProxyType

from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import _
from gdviz.formula import graph
from gdviz.formula.formula import Formula
from gdviz.formula.functions import CONSTANTS, function
from gdviz.formula.lexing.scanner import QUOTES, is_word
from gdviz.formula.lexing.tokens import FormulaError, Token
from gdviz.formula.parsing import phrases
from gdviz.formula.parsing.names import natural_order, stem
from gdviz.formula.parsing.phrases import Phrase
from gdviz.formula.printing import Written, written_names

MOST_PARAMETERS = 200
_KEPT_DIFFERENCES = 512
"""Enough for all the constraints of a problem, which each edit would otherwise read and compile again."""


def parse(text: str, columns: Sequence[str] = (), constants: Mapping[str, float] = MappingProxyType({})) -> Formula:
    """Read a formula. It is never run as code.

    Args:
        text: Plain mathematics, LaTeX, Python or MATLAB, with or without a heading such as `f(x, y) =`.
        columns: Names that stand for data.
        constants: Names that are replaced by these numbers.

    Returns:
        The formula. Every other name is a parameter: first those of the heading, then the rest in natural order.

    Raises:
        InputError: With the field "formula", and the position of the character at fault.
    """
    from gdviz.formula.parsing.preparation import prepare

    with _explaining(text, "formula"):
        heading, tokens, _target = prepare(text, columns, constants)
        declared = _declared(heading, tokens)
        used = _first_uses(tokens, "PARAMETER")
        everything = declared | {name: token for name, token in used.items() if name not in declared}
        if len(everything) > MOST_PARAMETERS:
            reason = _("A formula can have at most {limit} parameters.").format(limit=MOST_PARAMETERS)
            raise FormulaError(reason, list(everything.values())[MOST_PARAMETERS].start)
        parameters = (*declared, *sorted(used.keys() - declared.keys(), key=natural_order))
        data = tuple(sorted(_first_uses(tokens, "COLUMN"), key=list(columns).index))
        phrase = _read(tokens, parameters, data, constants, taken=(*parameters, *columns))
        fixed = tuple(_first_uses(tokens, "CONSTANT"))
        if not used:
            reason = _("The formula has no parameter to adjust. Use a name such as x.")
            if data:
                reason = _("The formula has no parameter to fit: every name in it is a column.")
            if fixed:
                reason = _("Every name has been made a constant, so no parameter is left to adjust.")
            raise FormulaError(reason, tokens[0].start)
        prefix = ""
        if declared:
            prefix = f"f({', '.join(parameters)}) = "
        understood = phrase.text
        # Read again, a model's closing "+ e" would be taken for an error term.
        if columns and understood.endswith("+ e") and "e" not in (*parameters, *data):  # Euler's number
            understood = understood.removesuffix("e") + "np.e"
        return Formula(parameters, data, prefix + understood, phrase.node, fixed, phrase.written)


def heading_column(text: str, columns: Sequence[str]) -> str | None:
    """The column that a model's heading names, as in `mass = …`, `mass(t) = …` or `ŷ = …`, in any letter case."""
    from gdviz.formula.parsing.preparation import prepare

    try:
        _heading, tokens, target = prepare(text, columns, {})
    except FormulaError:
        return None  # `parse` says what is wrong.
    if target is None:
        return None
    is_spelt_out = re.match(rf"\W*{re.escape(target)}", text)
    if not is_spelt_out and target in _first_uses(tokens, "COLUMN"):
        return None  # In T = a + b*t, the column t is the input.
    return target


def parse_list(text: str, parameters: Sequence[str]) -> tuple[Formula, ...]:
    """Read a gradient such as "2x, 4y" or "[2x, 0]": one formula for each of `parameters`, and over all of them."""
    from gdviz.formula.parsing.preparation import prepare

    with _explaining(text, "gradient"):
        bare = re.sub(r"∇|\\nabla|\b(?:np|numpy|jnp)\.array", lambda found: " " * len(found[0]), text)
        tokens = prepare(bare, (), {}, parameters).tokens
        for name, token in _first_uses(tokens, "PARAMETER").items():
            if name not in parameters:
                raise FormulaError(str(unknown(_("parameter"), name, parameters)), token.start)
        entries = [_read(entry, parameters, (), {}, taken=parameters) for entry in _entries(tokens)]
        if len(entries) != len(parameters):
            reason = _("The gradient needs one entry for each parameter ({names}), but has {count}.")
            raise InputError(reason.format(names=", ".join(parameters), count=len(entries)), "gradient", 0)
        return tuple(Formula(tuple(parameters), (), entry.text, entry.node) for entry in entries)


def parse_difference(
    left: str, right: str, parameters: Sequence[str], constants: Mapping[str, float], relation: str = "≤"
) -> Formula:
    """Read left − right, or for the `relation` ≥ right − left, over all of `parameters`.

    It must use at least one of them, and no other name. An error's position counts on from `left` into `right`.
    """
    exact = tuple((name, float(value).hex()) for name, value in constants.items())  # As a key, -0.0 would equal 0.0.
    return _difference(left, right, tuple(parameters), exact, relation)


@lru_cache(_KEPT_DIFFERENCES)
def _difference(
    left: str, right: str, parameters: tuple[str, ...], exact: tuple[tuple[str, str], ...], relation: str
) -> Formula:
    from gdviz.formula.parsing.preparation import prepare

    constants = {name: float.fromhex(value) for name, value in exact}
    sides = []
    fixed: dict[str, Token] = {}
    for text, offset in (left, 0), (right, len(left)):
        try:
            tokens = prepare(text, (), constants, parameters).tokens
            for name, token in _first_uses(tokens, "PARAMETER").items():
                if name not in parameters:
                    raise FormulaError(str(unknown(_("parameter"), name, parameters)), token.start)
            fixed |= _first_uses(tokens, "CONSTANT")
            sides.append(_read(tokens, parameters, (), constants, taken=parameters))
        except FormulaError as fault:
            raise InputError(str(fault), "formula", offset + fault.position) from None
    if not sides[0].node.parameters | sides[1].node.parameters:
        raise InputError(_("It names no parameter."))
    low, high = sides[::-1] if relation == "≥" else sides
    understood = f"{sides[0].text} {relation} {sides[1].text}"
    written = Written("relation", relation, (sides[0].written, sides[1].written))
    return Formula(parameters, (), understood, low.node - high.node, tuple(fixed), written)


def constant(text: str) -> float:
    """The value of a constant formula such as 2/11, or NaN if the text is not one."""
    from gdviz.formula.constants import read_constant

    return read_constant(text)


@contextmanager
def _explaining(text: str, field: str) -> Iterator[None]:
    try:
        yield
    except FormulaError as fault:
        if not text.strip():
            raise InputError(str(fault), field, 0) from None
        raise fault.explained(text, field) from None


def _declared(heading: list[Token], tokens: list[Token]) -> dict[str, Token]:
    """The parameters of a heading. In J(θ) = θ₀² + θ₁², θ is only their family name."""
    used = _first_uses(tokens, "PARAMETER")
    declared: dict[str, Token] = {}
    for token in heading:
        if token.text in declared:
            raise FormulaError(_("“{name}” is listed twice.").format(name=token.text), token.start)
        if token.kind == "PARAMETER":
            if token.text in used:
                declared[token.text] = token
                continue
            family = _family(token.text, used)
            if family:
                declared |= dict.fromkeys(sorted(family, key=natural_order), token)
            elif not _family(token.text, _first_uses(tokens, "COLUMN")):
                declared[token.text] = token
    return declared


def _family(name: str, names: Iterable[str]) -> list[str]:
    return [each for each in names if stem(each) == name or re.fullmatch(rf"{re.escape(name)}_?[0-9]+", each)]


def _first_uses(tokens: list[Token], kind: str) -> dict[str, Token]:
    uses: dict[str, Token] = {}
    for token in tokens:
        if token.kind == kind:
            uses.setdefault(token.text, token)
    return uses


def _entries(tokens: list[Token]) -> list[list[Token]]:
    """Split at the outermost commas, inside any brackets that hold the whole list."""
    depths = [0]
    for token in tokens:
        depths.append(depths[-1] + (token.kind == "OPEN") - (token.kind == "CLOSE"))
    outer = 0
    while len(tokens) > 2 * outer + 2 and min(depths[outer + 1 : -outer - 1]) > outer:
        outer += 1
    entries: list[list[Token]] = [[]]
    for index in range(outer, len(tokens) - outer):
        if tokens[index].kind == "COMMA" and depths[index] == outer and entries[-1]:
            entries.append([])
        else:
            entries[-1].append(tokens[index])
    if not entries[-1]:  # after a trailing comma
        entries.pop()
    return entries


def _read(
    tokens: list[Token],
    parameters: Sequence[str],
    columns: Sequence[str],
    constants: Mapping[str, float],
    taken: Sequence[str],
) -> Phrase:
    """One expression. Where a name in `taken` hides π or e, the constant is shown as np.pi or np.e."""
    from gdviz.formula.constants import literal
    from gdviz.formula.parsing.grammar import read  # Lark loads only when there is a formula to read

    leaves = {}
    for index, (name, written) in enumerate(zip(parameters, written_names(parameters), strict=True)):
        leaves["PARAMETER", name] = graph.parameter(index), name if is_word(name) else _quoted(name), written
    for index, name in enumerate(columns):
        leaves["COLUMN", name] = graph.column(index), _quoted(name), Written("verbatim", name)
    for name, (shown, constant) in CONSTANTS.items():
        if shown in taken:
            leaves["BUILTIN", name] = graph.number(constant), f"np.{name}", Written("verbatim", f"np.{name}")
        else:
            leaves["BUILTIN", name] = graph.number(constant), shown, Written("name", shown)

    def value(token: Token) -> Phrase:
        if token.kind == "NUMBER":
            return literal(token)
        if token.kind == "CONSTANT":
            return phrases.number(float(constants[token.text]), token.start)._replace(form="name")
        return Phrase(*leaves[token.kind, token.text], token.start, "name")

    return read(tokens, value)


def _quoted(name: str) -> str:
    if is_word(name) and not function(name):
        return name
    return next((start + name + end for start, end in QUOTES.items() if end not in name), name)
