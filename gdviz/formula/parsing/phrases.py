"""A part of a formula, built at once as a graph, and as the text and the tree that show how it was read."""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from gdviz.core.i18n import _
from gdviz.core.numbers import raised, typed
from gdviz.formula import graph
from gdviz.formula.functions import Function
from gdviz.formula.graph import Node
from gdviz.formula.lexing.tokens import DEEPEST_NESTING, FormulaError, too_deep
from gdviz.formula.printing import Written

_LONGEST_QUOTE = 40
"""Characters of a phrase that an error message repeats."""


class Binding(IntEnum):
    SUM = 0
    PRODUCT = 1
    SIGNED = 2
    POWER = 3
    ATOM = 4


class Phrase(NamedTuple):
    node: Node
    text: str
    written: Written
    start: int
    form: str = ""  # how it was typed: "number", "name", "bracket", "call", or "exponential" for e^2
    binding: Binding = Binding.ATOM
    depth: int = 0  # of the brackets in `text`


Step = tuple[str, int, Phrase]
"""An operator, its position and its right operand."""


def number(value: float, start: int) -> Phrase:
    text = typed(abs(value))
    phrase = Phrase(_finite(graph.number(abs(value)), text, start), text, Written("number", text), start, "number")
    return negated(phrase, start) if value < 0 else phrase


def negated(phrase: Phrase, start: int) -> Phrase:
    inner = _as_operand(phrase, Binding.POWER)
    written = Written("negative", args=(inner.written,))
    return Phrase(-inner.node, "−" + inner.text, written, start, phrase.form, Binding.SIGNED, inner.depth)


def chain(first: Phrase, steps: Sequence[Step], binding: Binding) -> Phrase:
    """A sum or a product, worked from left to right."""
    if not steps:
        return first
    first = _as_operand(first, binding)
    node, parts, depth = first.node, [first.text], first.depth
    for symbol, position, operand in steps:
        if operand.text.startswith("−"):
            operand = _as_operand(operand, Binding.ATOM)
        else:
            operand = _as_operand(operand, Binding(binding + 1))
        if symbol == "/" and operand.node is graph.ZERO:
            raise FormulaError(_("This divides by zero."), position)
        shown, operation = _OPERATORS[symbol]
        node = operation(node, operand.node)
        parts += [shown, operand.text]
        depth = max(depth, operand.depth)
        if node.op == "number" and not math.isfinite(node.value):
            _finite(node, "".join(parts), position)
    symbols, operands = "".join(step[0] for step in steps), (first.written, *(step[2].written for step in steps))
    written = Written("sum" if binding == Binding.SUM else "product", symbols, operands)
    return Phrase(node, "".join(parts), written, first.start, "", binding, depth)


_OPERATORS = {
    "+": (" + ", Node.__add__),
    "-": (" − ", Node.__sub__),
    "*": ("·", Node.__mul__),
    "/": ("/", Node.__truediv__),
}


def power(base: Phrase, exponent: Phrase, position: int) -> Phrase:
    form = "name" if base.form == "number" else base.form
    base = _as_operand(base, Binding.ATOM)
    if exponent.text.removeprefix("−").isdecimal():
        text = base.text + raised(exponent.text)
    else:
        exponent = _as_operand(exponent, Binding.ATOM)
        text = f"{base.text}^{exponent.text}"
    node = _finite(base.node**exponent.node, text, position)
    written = Written("power", args=(base.written, exponent.written))
    return Phrase(node, text, written, base.start, form, Binding.POWER, max(base.depth, exponent.depth))


def call(function: Function, arguments: Sequence[Phrase], start: int) -> Phrase:
    _check_count(function, len(arguments), start)
    inside = ", ".join(argument.text for argument in arguments)
    text = f"|{inside}|" if function.name == "abs" else f"{function.name}({inside})"
    node = _finite(function.build(*(argument.node for argument in arguments)), text, start)
    written = Written("call", function.name, tuple(argument.written for argument in arguments))
    return Phrase(
        node, text, written, start, "call", depth=_deeper(max(argument.depth for argument in arguments), start)
    )


def _check_count(function: Function, count: int, start: int) -> None:
    if function.arguments is None and count < 2:
        reason = _("“{name}” takes two or more arguments, such as {name}(x, 0).")
    elif function.arguments == 1 and count != 1:
        reason = _("“{name}” takes one argument, not {count}.")
    elif function.arguments == 2 and count != 2:
        reason = _("“{name}” takes two arguments, not {count}.")
    else:
        return
    raise FormulaError(reason.format(name=function.name, count=count), start)


def _as_operand(phrase: Phrase, binding: Binding) -> Phrase:
    """The phrase, in brackets if it binds less tightly than this."""
    if phrase.binding >= binding:
        return phrase
    return phrase._replace(text=f"({phrase.text})", binding=Binding.ATOM, depth=_deeper(phrase.depth, phrase.start))


def _deeper(depth: int, position: int) -> int:
    if depth >= DEEPEST_NESTING:
        raise too_deep(position)
    return depth + 1


def _finite(node: Node, text: str, position: int) -> Node:
    if node.op == "number" and not math.isfinite(node.value):
        if len(text) > _LONGEST_QUOTE:
            text = "…" + text[-_LONGEST_QUOTE:]
        raise FormulaError(_("“{name}” is not a finite real number.").format(name=text), position)
    return node
