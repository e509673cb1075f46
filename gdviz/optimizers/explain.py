"""One step of any rule, term by term: in symbols, with its numbers put in, and as arrows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.core.markup import Equation
from gdviz.core.numbers import show
from gdviz.core.symbols import line_latex
from gdviz.formula.printing import Written, latex_of
from gdviz.optimizers.base import COMMON_CAPTIONS, MOMENTUM, Caption, Optimizer, State
from gdviz.optimizers.compile.tracing import Tape, Traced, bare
from gdviz.optimizers.parts import Share, roles_of, split
from gdviz.problems.objective import Objective

_TERM_SYMBOLS = {"m_hat": "m̂", "v_hat": "v̂", "mu": "μ", "gamma": "γ", "alpha": "α", "scale": "s", "theta": "θ"}
"""Names that have a usual symbol, whatever a rule means by them."""

# role: what its arrow is called, and what where each axis has its own multiplier
_ARROW_NAMES = {
    "momentum": (N_("momentum term"), N_("scaled momentum term")),
    "gradient": (N_("gradient term"), N_("scaled gradient term")),
    "decay": (N_("decay term"), N_("decay term")),
    "step": (N_("the step"), N_("scaled step")),
}

_LONGEST_ARROW_FORMULA = 22
"""In characters. A longer one would crowd the picture, and the panel has the whole working."""

_SYMBOLS = {"lr": "η", "beta": "β", "beta1": "β₁", "beta2": "β₂", "eps": "ε", "rho": "ρ", "weight_decay": "λ"}
_SYMBOLS |= {"nu": "ν", "nu1": "ν₁", "nu2": "ν₂", "delta": "δ"}
_WORDS = {N_("lr"), N_("noise"), N_("clip"), N_("weight_decay"), N_("condition")}
_WORDS |= {N_("warmup"), N_("every"), N_("factor"), N_("decay"), N_("std")}
_WORDS |= {N_("search"), N_("memory"), N_("radius"), N_("growth"), N_("target")}
"""The names of settings that are words, and so are translated."""

# operation: template, how tightly it binds, how tightly each argument must bind to go without brackets
_WRITTEN = {
    "add": ("{} + {}", 1, (1, 1.5)),
    "subtract": ("{} − {}", 1, (1, 2)),
    "multiply": ("{}·{}", 2, (1.2, 2)),
    "divide": ("{} / {}", 1.8, (1.2, 3)),
    "negative": ("−{}", 1.2, (2,)),
    "power": ("{}^{}", 3, (4, 4)),
    "square": ("{}²", 3, (4,)),
    "sqrt": ("√{}", 3, (4,)),
    "absolute": ("|{}|", 4, (0,)),
    "maximum": ("max({}, {})", 4, (0, 0)),
    "minimum": ("min({}, {})", 4, (0, 0)),
    "greater": ("{} > {}", 0.5, (1, 1)),
    "less": ("{} < {}", 0.5, (1, 1)),
    "greater_equal": ("{} ≥ {}", 0.5, (1, 1)),
    "less_equal": ("{} ≤ {}", 0.5, (1, 1)),
}

_CHAINS = {"add": ("sum", "+"), "subtract": ("sum", "-"), "multiply": ("product", "*"), "divide": ("product", "/")}
_COMPARISONS = {"greater": ">", "less": "<", "greater_equal": "≥", "less_equal": "≤"}
_CALLS = {"absolute": "abs", "maximum": "max", "minimum": "min", "log": "ln"}

MOST_AXES = 12


@dataclass(frozen=True, eq=False)
class Term:
    """One line of the working. `worked` has the right-hand side in numbers: once, or for each of the first axes."""

    name: str
    symbol: str
    role: str
    caption: str
    formula: str
    worked: tuple[str, ...]
    value: Array
    written: Written | None = None
    """`formula` as a tree, where it comes from the rule's arithmetic."""

    @property
    def equation(self) -> Equation:
        """The line in symbols."""
        return _equation(self.symbol, "←" if self.name == "theta" else "=", self.formula, self.written, self.role)


@dataclass(frozen=True, eq=False)
class Arrow:
    """The step, or one term of it. `name` is still to be translated, and `formula` is empty if it has no short one."""

    role: str
    name: str
    formula: str
    vector: Array


@dataclass(frozen=True, eq=False)
class Explanation:
    """Step `t`, from `theta`. `gradient` is the one that the rule was given, after any mini-batch, noise and clipping.

    The last of `arrows` is the whole step. Any before it are the terms that it is the sum of.
    """

    t: int
    theta: Array
    gradient: Array
    step: Array
    terms: tuple[Term, ...]
    arrows: tuple[Arrow, ...]
    scale: Array | None
    values: State = field(default_factory=dict)
    """All that the rule returned, as plain arrays, with what it does not show."""
    landed: Array | None = None
    """Where the step ends once it is soft-thresholded and projected. None if neither is done."""

    @property
    def parts(self) -> dict[str, Array]:
        """Vectors that add up to `step`, by role."""
        return {arrow.role: arrow.vector for arrow in self.arrows[:-1] or self.arrows}


def symbol_of(name: str) -> str:
    return _TERM_SYMBOLS.get(name) or _SYMBOLS.get(name, name)


def titled(name: str) -> str:
    """A setting's name, after its symbol if it has one."""
    word = _(name) if name in _WORDS else name
    return f"{_SYMBOLS[name]} {word}" if name in _SYMBOLS else word


def explain(optimizer: Optimizer, theta: Array, g: Array, lr: float, t: int, state: State, f: Objective) -> Explanation:
    """Take step `t` on traced inputs, which have the shapes of a single run."""
    tape = Tape()
    traced = optimizer.but(**{key: tape.input(key, value) for key, value in optimizer.values().items()})
    memory = {key: tape.input(key, value) for key, value in state.items()}
    position, gradient = tape.input("theta", theta), tape.input("g", g)
    rate, count = tape.input("lr", lr), tape.input("t", t)
    results = traced.step(position, gradient, rate, count, dict(memory), tape.objective(f))
    shown = {key: node for key, node in results.items() if key != "evaluations" and not key.startswith("last_")}
    step = shown.pop("step")
    shown = {"g": gradient, **shown, "step": step, "theta": position + step}
    roles = roles_of(position, gradient, memory, results, optimizer.init(np.ones_like(theta)))
    author = next(each for each in type(optimizer).__mro__ if "step" in vars(each))
    built_in = author.__module__.startswith(f"{__package__}.")
    declared = {**optimizer.captions, **COMMON_CAPTIONS} if built_in else COMMON_CAPTIONS
    entries = {
        key: declared.get(key) or _inferred(key, roles.get(id(memory.get(key)), "")) for key in [*memory, *shown]
    }
    names = {id(node): entries[key].symbol for key, node in [*shown.items(), *memory.items(), ("g", gradient)]}
    names |= {id(array): entries[key].symbol for key, array in _untraced_terms(shown)}
    names |= {id(number): f"−{entries[key].symbol}" for key, number in _untraced_negatives(shown)}
    terms = tuple(_term(key, entries[key], node, names) for key, node in shown.items() if np.ndim(bare(node)) <= 1)

    shares = {role: share for role, share in (split(step, roles) or {}).items() if np.any(bare(share.node) != 0)}
    # An arrow has no line above it to say which m is meant, so the one from the last step is marked.
    arrow_names = names | {id(node): f"{entries[key].symbol}ₜ₋₁" for key, node in memory.items()}
    arrow_names = {key: symbol for key, symbol in arrow_names.items() if key != id(step)}
    arrows = _arrows(step, shares, arrow_names, theta)
    for key in shown:
        if entries[key].step_name:
            arrows[-1] = replace(arrows[-1], name=entries[key].step_name)
    scale = np.broadcast_to(bare(shown["scale"]), theta.shape) if "scale" in shown else None
    return Explanation(
        t,
        theta,
        g,
        np.asarray(bare(step)),
        terms,
        tuple(arrows),
        scale,
        {key: bare(node) for key, node in results.items()},
    )


def _untraced_terms(shown: State) -> Iterator[tuple[str, Array]]:
    """The plain arrays in the arithmetic that equal a shown term, as Newton's H⁻¹g does, each with that term's name."""
    plain = {key: value for key, value in shown.items() if isinstance(value, np.ndarray) and key not in ("g", "theta")}
    waiting, seen = list(shown.values()), set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, Traced) and id(node) not in seen:
            seen.add(id(node))
            waiting += node.args
        elif isinstance(node, np.ndarray):
            yield from ((key, node) for key, value in plain.items() if np.array_equal(node, value))


def _untraced_negatives(shown: State) -> Iterator[tuple[str, Any]]:
    """The step's plain factor, if it is minus a shown term, as in a line search's −α·g, with that term's name."""
    step = shown["step"]
    if isinstance(step, Traced) and step.op == "multiply" and isinstance(step.args[0], np.floating):
        numbers = {key: value for key, value in shown.items() if not isinstance(value, Traced) and not np.ndim(value)}
        yield from ((key, step.args[0]) for key, value in numbers.items() if value and step.args[0] == -value)


def _inferred(name: str, role: str) -> Caption:
    """For a term that its rule does not describe. `role` is what its arithmetic showed it to be, if anything."""
    if name == "scale":
        return Caption(symbol_of(name), "scale", "")
    return Caption(symbol_of(name), role, MOMENTUM.text if role == "momentum" else "")


def _arrows(step: Any, shares: dict[str, Share], names: dict[int, str], theta: Array) -> list[Arrow]:
    def arrow(role: str, share: Share) -> Arrow:
        formula = _write(share.node, names, None).text
        if len(formula) > _LONGEST_ARROW_FORMULA or "…" in formula:
            formula = ""
        vector = np.broadcast_to(bare(share.node), theta.shape)
        return Arrow(role, _ARROW_NAMES[role][share.scaled], formula, vector)

    whole = arrow("step", Share(step, any(share.scaled for share in shares.values())))
    pushes_outward = "decay" in shares and np.any(bare(shares["decay"].node) * theta > 0)
    if len(shares) < 2 or pushes_outward:
        return [whole]
    return [*(arrow(role, shares[role]) for role in _ARROW_NAMES if role in shares), whole]


def _term(name: str, entry: Caption, node: Any, names: dict[int, str]) -> Term:
    value = np.asarray(bare(node), float)
    if not isinstance(node, Traced) or node.op == "input":
        return Term(name, *entry[:3], "∇J(θ)" if name == "g" else "", (), value)
    others = {key: other for key, other in names.items() if key != id(node)}
    worked = tuple(_write(node, others, axis).text for axis in range(min(value.size, MOST_AXES)))
    in_symbols = _write(node, others, None)
    return Term(name, *entry[:3], in_symbols.text, worked, value, in_symbols.tree)


class _Wording(NamedTuple):
    """A node as text, how tightly that binds, and the node as a tree to typeset."""

    text: str
    binds: float
    tree: Written


@lru_cache(256)
def _equation(symbol: str, relation: str, formula: str, tree: Written | None, role: str) -> Equation:
    if not formula:
        return Equation(latex_of(_symbol(symbol)), symbol, role)
    sides = _symbol(symbol), tree or Written("latex", line_latex(formula))
    return Equation(latex_of(Written("relation", relation, sides)), f"{symbol} {relation} {formula}", role)


def _symbol(symbol: str) -> Written:
    """A name from a user's rule, or one of the symbols that the built-in rules declare, such as Δθ or J − J*."""
    if symbol.startswith("−"):
        return Written("negative", args=(_symbol(symbol[1:]),))
    if not set(symbol) & set("Δ∇′⁻−*"):
        return Written("name", symbol)
    if symbol.partition(" − ")[1]:
        return Written("sum", "-", tuple(Written("latex", line_latex(side)) for side in symbol.split(" − ", 1)))
    if "⁻" in symbol:
        return Written("product", "*", (Written("latex", line_latex(symbol[:-1])), Written("name", symbol[-1])))
    return Written("latex", line_latex(symbol))


def _tree(op: str, args: tuple[Written, ...]) -> Written:
    if op in _CHAINS:
        kind, sign = _CHAINS[op]
        if args[0].op == kind:
            return Written(kind, args[0].text + sign, (*args[0].args, args[1]))
        return Written(kind, sign, args)
    if op in _COMPARISONS:
        return Written("relation", _COMPARISONS[op], args)
    if op in ("negative", "power"):
        return Written(op, args=args)
    return Written("call", _CALLS.get(op, op), args)


def _write(node: Any, names: dict[int, str], axis: int | None, depth: int = 0) -> _Wording:
    """A node in symbols, or with `axis` in that axis's numbers.

    `names` holds the symbols of the nodes that are not to be written out, by their `id`.
    """
    name = names.get(id(node))
    if not name and isinstance(node, Traced) and node.op == "input":
        name = symbol_of(node.args[0])
    if name and axis is None:
        return _Wording(name, 4, _symbol(name))
    if name or not isinstance(node, Traced) or depth > 8:
        values = np.ravel(bare(node))
        if axis is None and len(values) > 1:
            return _Wording("…", 4, Written("latex", r"\cdots"))
        value = float(values[min(axis or 0, len(values) - 1)])
        text = show(value)
        return _Wording(text.replace("-", "−"), 4 if value >= 0 else 1.2, Written("number", text))
    op, args = node.op, node.args
    if op == "where":
        taken = np.ravel(bare(args[0]))
        if axis is not None or taken.all() or not taken.any():  # Else no one branch holds for all axes.
            return _write(args[1] if taken[min(axis or 0, len(taken) - 1)] else args[2], names, axis, depth + 1)
    if op == "multiply" and args[0] is args[1]:
        op, args = "square", args[:1]
    template, binds, needs = _WRITTEN.get(op, (f"{op}({', '.join(['{}'] * len(args))})", 4, (0,) * len(args)))
    written = [_write(arg, names, axis, depth + 1) for arg in args]
    operands = zip(written, needs, strict=True)
    text = template.format(*(each.text if each.binds >= need else f"({each.text})" for each, need in operands))
    if axis is not None:
        text = text.replace("·", " × ")
    if text[0] == "−":
        binds = min(binds, 1.2)
    return _Wording(text, binds, _tree(op, tuple(each.tree for each in written)))
