"""Exact derivatives, as more nodes of the same graph. One backward pass gives a whole gradient."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce
from operator import add

from gdviz.core.work import tick
from gdviz.formula.graph import ONE, TWO, ZERO, Node, apply, is_cone, number, parameter, sigmoid, walk


def gradient(root: Node, count: int, first: int = 0) -> list[Node]:
    """The derivatives of `root` by the parameters from `first` up to `count`."""

    def varies(node: Node) -> bool:
        return node.parameters >> first > 0 and node.op != "sign"

    shares: defaultdict[Node, list[Node]] = defaultdict(list)
    shares[root].append(ONE)

    def total(node: Node) -> Node:
        # Shares arrive from right to left; they are summed in the order in which the terms were written.
        return reduce(add, reversed(shares[node]), ZERO)

    for done, node in enumerate(reversed(walk(filter(varies, [root]), lambda node: filter(varies, node.args)))):
        if done % 256 == 255:
            tick()
        if node.args and (weight := total(node)) is not ZERO:
            for arg, share in reversed(list(_shares(node, weight, varies))):
                shares[arg].append(share)
    return [total(parameter(index)) for index in range(first, count)]


def hessian(slopes: list[Node]) -> dict[tuple[int, int], Node]:
    """The entries of the upper triangle that are not zero."""
    return {
        (row, col): entry
        for row, slope in enumerate(slopes)
        for col, entry in enumerate(gradient(slope, len(slopes), row), row)
        if entry is not ZERO
    }


def _shares(node: Node, weight: Node, varies: Callable[[Node], bool]) -> Iterator[tuple[Node, Node]]:
    """The chain rule: each argument that varies, with `weight` times the derivative of `node` by it."""
    if node.op in ("min", "max"):
        # 1 for each argument that attains the extreme, else 0. Ties share evenly.
        hits = [ONE - apply("sign", node - arg if node.op == "max" else arg - node) for arg in node.args]
        each = weight / reduce(add, hits)
        yield from ((arg, _times(each, hit)) for arg, hit in zip(node.args, hits, strict=True) if varies(arg))
    else:
        yield from ((arg, _share(node, index, weight)) for index, arg in enumerate(node.args[:2]) if varies(arg))


def _share(node: Node, index: int, weight: Node) -> Node:
    x, y = node.args[0], node.args[-1]
    match node.op, index:
        case ("add", _) | ("subtract", 0):
            return weight
        case ("subtract", 1) | ("negative", _):
            return -weight
        case "multiply", _:
            return _times(weight, node.args[1 - index])
        case "divide" | "logistic", 0:
            return weight / y
        case "divide", 1:
            return -(_times(weight, node) / y)
        case "logistic", 1:  # a / (1 + exp(u)), whose plain derivative is 0·∞ far out
            return -_times(_times(weight, node), sigmoid(node.args[1]))
        case "power", 0:
            return _times(_times(weight, y), x ** (y - ONE))
        case "float_power", 0:
            gate = _gate(node)
            return _times(_times(_times(weight, y), gate), (x + (ONE - gate)) ** (y - ONE))
        case "float_power", 1:  # 0^y stays 0 as y moves, so take log 1 there
            return _times(_times(weight, node), apply("log", x + (ONE - _nonzero(x))))
        case "sqrt", _:
            gate = _gate(node)
            return _times(_times(weight, number(0.5)), gate) / (node + (ONE - gate))
    if node.op in _DIVISORS:
        return weight / _DIVISORS[node.op](x)
    return _times(weight, _FACTORS[node.op](x, node))


_FACTORS: dict[str, Callable[[Node, Node], Node]] = {
    "exp": lambda x, fx: fx,
    "sin": lambda x, fx: apply("cos", x),
    "cos": lambda x, fx: -apply("sin", x),
    "tan": lambda x, fx: ONE + fx**TWO,
    "sinh": lambda x, fx: apply("cosh", x),
    "cosh": lambda x, fx: apply("sinh", x),
    "tanh": lambda x, fx: ONE - fx**TWO,
    "abs": lambda x, fx: apply("sign", x),
    "relu": lambda x, fx: apply("sign", fx),
    "sigmoid": lambda x, fx: fx * sigmoid(-x),
    "softplus": lambda x, fx: sigmoid(x),
}

_DIVISORS: dict[str, Callable[[Node], Node]] = {
    "log": lambda x: x,
    "log2": lambda x: x * number(math.log(2)),
    "log10": lambda x: x * number(math.log(10)),
    "arcsin": lambda x: apply("sqrt", ONE - x**TWO),
    "arccos": lambda x: -apply("sqrt", ONE - x**TWO),
    "arctan": lambda x: ONE + x**TWO,
}


def _nonzero(x: Node) -> Node:
    return apply("sign", x) if x.sign else apply("abs", apply("sign", x))


def _gate(root: Node) -> Node:
    """0 where the slope of a root or power would be 0·∞ and is taken as 0, else 1.

    That is at the tip of a cone, and in a row whose data hold the base at zero, as in (t/c)^b at t = 0.
    """
    if is_cone(root):
        return _nonzero(root.args[0])
    gate = ONE
    for factor in walk(root.args[:1], _factors):
        if factor.columns and not factor.parameters:
            gate = gate * _nonzero(factor)
    return gate


def _factors(node: Node) -> tuple[Node, ...]:
    if not node.parameters:
        return ()
    return node.args if node.op in ("multiply", "negative") else node.args[:1] if node.op == "divide" else ()


def _times(a: Node, b: Node) -> Node:
    """A product, with signs and powers of two gathered in front. Neither changes the rounding."""
    negative = (a.op == "negative") != (b.op == "negative")
    a, b = (-x if x.op == "negative" else x for x in (a, b))
    if b.op == "number":
        a, b = b, a
    if a.op == "number" and b.op == "multiply" and b.args[0].op == "number":
        inner, rest = b.args
        exact = 0.5 in (abs(math.frexp(a.value)[0]), abs(math.frexp(inner.value)[0]))
        if exact and 1e-300 < abs(a.value * inner.value) < 1e300:
            a, b = a * inner, rest
    if negative and a.op == "number":
        return -a * b
    return -(a * b) if negative else a * b
