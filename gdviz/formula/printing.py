"""An expression as it is written, and its LaTeX, with fractions, powers, roots and only the brackets that it needs."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from gdviz.core.plain_math import OPERATOR_NAMES
from gdviz.core.symbols import symbol_latex, text_latex

RELATIONS = {"≤": r"\le", "≥": r"\ge", "=": "=", "<": "<", ">": ">", "←": r"\leftarrow"}

_FUNCTIONS = {"asin": r"\arcsin", "acos": r"\arccos", "atan": r"\arctan", "log2": r"\log_{2}", "log10": r"\log_{10}"}
_RAISED_BY_NAME = {"sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh"}
"""The square of these is written sin²(x)."""


class Written(NamedTuple):
    """A node of an expression, as it is read and not as it is computed.

    Attributes:
        op: "number", "name", "verbatim" (a name that gets no subscript, such as a column's), "latex", "negative",
            "sum", "product", "power", "relation" or "call".
        text: of a leaf, itself. Of a sum or a product, the operator before each later argument, from "+-" or "*/". Of a
            relation, one of `RELATIONS`. Of a call, the function's name.
    """

    op: str
    text: str = ""
    args: tuple["Written", ...] = ()


class _Binds(IntEnum):
    RELATION = 0
    SUM = 1
    PRODUCT = 2
    FRACTION = 3
    POWER = 4
    ATOM = 5


class _Printed(NamedTuple):
    """`tall` is true if brackets must grow to hold it, and `worded` if it starts or ends with a word."""

    latex: str
    binds: _Binds = _Binds.ATOM
    tall: bool = False
    worded: bool = False

    @property
    def signed(self) -> bool:
        return self.latex.startswith("-")


def latex_of(node: Written) -> str:
    return _print(node).latex


def written_names(names: Sequence[str]) -> list[Written]:
    """Parameters. Those that would look alike, as theta0 and θ0 would, stay as they were typed."""
    looks = [symbol_latex(name) for name in names]
    counts = Counter(looks)
    return [Written("name" if counts[look] == 1 else "verbatim", name) for name, look in zip(names, looks, strict=True)]


def _print(node: Written, small: bool = False) -> _Printed:
    """In an exponent, which is `small`, a quotient is written on one line."""
    match node.op:
        case "number":
            return _number(node.text)
        case "name" | "verbatim":
            return _name(node)
        case "latex":
            return _Printed(node.text)
        case "negative":
            inner = _unsigned(_print(node.args[0], small), _Binds.PRODUCT)
            return inner._replace(latex="-" + inner.latex, binds=min(inner.binds, _Binds.PRODUCT))
        case "sum":
            return _sum(node, small)
        case "product":
            return _product(node, small)
        case "power":
            return _power(node.args[0], node.args[1], small)
        case "relation":
            left, right = (_within(_print(side, small), _Binds.SUM) for side in node.args)
            return _Printed(
                f"{left.latex} {RELATIONS[node.text]} {right.latex}", _Binds.RELATION, left.tall | right.tall
            )
    return _call(node.text, node.args, small)


def _number(text: str) -> _Printed:
    scientific = re.fullmatch(r"(-?)([0-9.]+)e(-?[0-9]+)", text)
    if not scientific:
        digits = text.replace("inf", "∞").replace("nan", r"\text{NaN}")
        return _Printed(digits, _Binds.PRODUCT if digits.startswith("-") else _Binds.ATOM)
    sign, mantissa, power = scientific.groups()
    if mantissa == "1" and not sign:
        return _Printed(f"10^{{{power}}}", _Binds.POWER)
    return _Printed(rf"{sign}{mantissa} \times 10^{{{power}}}", _Binds.PRODUCT)


def _name(node: Written) -> _Printed:
    latex = symbol_latex(node.text)
    if node.op == "verbatim" and len(node.text) > 1:
        latex = text_latex(node.text)
    return _Printed(latex, worded=latex.startswith(r"\text"))


def _fenced(inner: _Printed, left: str = "(", right: str = ")") -> _Printed:
    if inner.tall:
        return _Printed(rf"\left{left}{inner.latex}\right{right}", tall=True)
    return _Printed(f"{left}{inner.latex}{right}")


def _within(inner: _Printed, least: _Binds) -> _Printed:
    return inner if inner.binds >= least else _fenced(inner)


def _unsigned(inner: _Printed, least: _Binds) -> _Printed:
    return _fenced(inner) if inner.signed else _within(inner, least)


def _sum(node: Written, small: bool) -> _Printed:
    first = _within(_print(node.args[0], small), _Binds.SUM)
    parts, tall = [first.latex], first.tall
    for sign, argument in zip(node.text, node.args[1:], strict=True):
        term = _unsigned(_print(argument, small), _Binds.SUM if sign == "+" else _Binds.PRODUCT)
        parts += [sign, term.latex]
        tall |= term.tall
    return _Printed(" ".join(parts), _Binds.SUM, tall)


def _product(node: Written, small: bool) -> _Printed:
    """A divisor takes the factors since the last fraction as its numerator: 1/2·x·y/3 is ½ times xy/3."""
    first = node.args[0]
    if first.op == "negative":
        return _print(Written("negative", args=(node._replace(args=(first.args[0], *node.args[1:])),)), small)
    done: list[_Printed] = []
    above = [_print(first, small)]
    for sign, divided in _runs(node):
        factors = [_print(each, small) for each in divided]
        if sign == "*":
            above += factors
        elif small:
            below = _unsigned(_side_by_side(factors), _Binds.POWER)
            top = _within(_side_by_side(done + above), _Binds.PRODUCT)
            done, above = [_Printed(f"{top.latex}/{below.latex}", _Binds.PRODUCT)], []
        else:
            top, below = _side_by_side(above), _side_by_side(factors)
            done, above = [*done, _Printed(rf"\frac{{{top.latex}}}{{{below.latex}}}", _Binds.FRACTION, True)], []
    return _side_by_side(done + above)


def _runs(node: Written) -> list[tuple[str, list[Written]]]:
    """The later factors, with those that follow the same operator together."""
    runs: list[tuple[str, list[Written]]] = []
    for sign, factor in zip(node.text, node.args[1:], strict=True):
        if not runs or runs[-1][0] != sign:
            runs.append((sign, []))
        runs[-1][1].append(factor)
    return runs


def _side_by_side(factors: Sequence[_Printed]) -> _Printed:
    """A dot stands before a number, beside a word, and between a number and a fraction, which would read as mixed."""
    if len(factors) == 1:
        return factors[0]
    shown = [_within(factors[0], _Binds.PRODUCT), *(_unsigned(each, _Binds.PRODUCT) for each in factors[1:])]
    shown = [_fenced(each) if _has_slash(each) else each for each in shown]
    latex = shown[0].latex
    for before, factor in pairwise(shown):
        follows_number = before.latex[-1].isdigit()
        starts_number = factor.latex[0].isdigit() or (follows_number and factor.latex.startswith(r"\frac"))
        if starts_number or before.worded or (factor.worded and not follows_number):
            latex += r" \cdot"
        elif factor.worded:
            latex += r"\,"
        latex += " " + factor.latex
    return _Printed(latex, _Binds.PRODUCT, any(each.tall for each in shown), shown[0].worded or shown[-1].worded)


def _has_slash(factor: _Printed) -> bool:
    """Whether it is a quotient on one line, beside which a factor could be read as a divisor."""
    depth = 0
    for character in factor.latex:
        depth += (character in "({") - (character in ")}")
        if character == "/" and not depth:
            return True
    return False


def _power(base: Written, exponent: Written, small: bool) -> _Printed:
    if base.op == "call" and base.text in _RAISED_BY_NAME and exponent.op == "number" and exponent.text.isdecimal():
        inside = _fenced(_print(base.args[0], small))
        return inside._replace(latex=rf"\{base.text}^{{{exponent.text}}}{inside.latex}", binds=_Binds.POWER)
    below = _within(_print(base, small), _Binds.ATOM)
    return below._replace(latex=f"{below.latex}^{{{_print(exponent, True).latex}}}", binds=_Binds.POWER)


def _call(name: str, arguments: Sequence[Written], small: bool) -> _Printed:
    if name in ("square", "pow"):
        return _power(arguments[0], (*arguments, Written("number", "2"))[1], small)
    printed = [_print(each, small) for each in arguments]
    if name in ("sqrt", "nthroot"):
        degree = "".join(f"[{{{_print(each, True).latex}}}]" for each in arguments[1:])
        return _Printed(rf"\sqrt{degree}{{{printed[0].latex}}}", _Binds.POWER, printed[0].tall)
    if name == "abs":
        return _Printed(rf"\left|{printed[0].latex}\right|", tall=printed[0].tall)
    head = _FUNCTIONS.get(name) or (
        rf"\{name}" if name in OPERATOR_NAMES else rf"\operatorname{{{name.replace('_', '')}}}"
    )
    inside = _fenced(_Printed(", ".join(each.latex for each in printed), tall=any(each.tall for each in printed)))
    return inside._replace(latex=head + inside.latex, binds=_Binds.POWER)
