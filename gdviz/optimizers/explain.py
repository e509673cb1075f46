"""One step of any rule, term by term: in symbols, with its numbers put in, and as arrows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.core.numbers import show
from gdviz.optimizers.base import Optimizer, State
from gdviz.optimizers.tracing import Tape, Traced, bare
from gdviz.problems.objective import Objective

# name: symbol, role, caption. A role picks the colour. Names that begin with "last_" are bookkeeping, and not shown.
GLOSSARY = {
    "g": ("g", "gradient", N_("The gradient points uphill, and is longer where the slope is steeper.")),
    "m": ("m", "momentum", N_("Momentum: what is left of past gradients, with this one added.")),
    "m_hat": ("m̂", "momentum", N_("Momentum, corrected for having started at zero.")),
    "c": ("c", "momentum", N_("A blend of momentum and this gradient.")),
    "v": ("v", "scale", N_("The squared gradients gathered on each axis.")),
    "v_hat": ("v̂", "scale", N_("The squared gradients, corrected for having started at zero.")),
    "v_max": ("V", "scale", N_("The largest v so far.")),
    "u": ("u", "scale", N_("The largest recent gradient on each axis.")),
    "past_steps": ("u", "scale", N_("The squared steps gathered on each axis.")),
    "scale": ("s", "scale", N_("Each axis gets its own scale: small where gradients have been large.")),
    "mu": ("μ", "", N_("How much momentum counts at this step.")),
    "mu_next": ("μ′", "", N_("How much momentum will count at the next step.")),
    "mu_product": ("P", "", N_("The product of all μ so far.")),
    "seen": ("ρ", "", N_("How many gradients v rests on. Scaling starts above 5.")),
    "r": ("r", "", N_("How far the scale is trusted yet.")),
    "gamma": ("γ", "momentum", N_("How much of the last direction is kept.")),
    "d": ("d", "", N_("The direction of this step.")),
    "bent": ("d", "", N_("Downhill, bent by the curvature learnt so far: d = −B·g.")),
    "newton": ("H⁻¹g", "", N_("The gradient divided by the curvature.")),
    "alpha": ("α", "", N_("The length that the line search accepted.")),
    "step": ("Δθ", "step", N_("The step.")),
    "theta": ("θ", "step", N_("The new position.")),
}

_SYMBOLS = {"lr": "η", "beta": "β", "beta1": "β₁", "beta2": "β₂", "eps": "ε", "rho": "ρ", "weight_decay": "λ"}
_SYMBOLS |= {"nu": "ν", "nu1": "ν₁", "nu2": "ν₂", "delta": "δ"}
_WORDS = {N_("lr"), N_("noise"), N_("clip"), N_("weight_decay"), N_("condition")}
_WORDS |= {N_("warmup"), N_("every"), N_("factor"), N_("decay")}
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
}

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


@dataclass(frozen=True, eq=False)
class Explanation:
    """Step `t`, from `theta`. `parts` says how much of the step is owed to each role, and adds up to `step`."""

    t: int
    theta: Array
    gradient: Array
    step: Array
    terms: tuple[Term, ...]
    parts: dict[str, Array]
    scale: Array | None


def symbol_of(name: str) -> str:
    return GLOSSARY[name][0] if name in GLOSSARY else _SYMBOLS.get(name, name)


def titled(name: str) -> str:
    """A setting's name, after its symbol if it has one."""
    word = _(name) if name in _WORDS else name
    return f"{_SYMBOLS[name]} {word}" if name in _SYMBOLS else word


def explain(optimizer: Optimizer, theta: Array, g: Array, lr: float, t: int, state: State, f: Objective) -> Explanation:
    tape = Tape()
    traced = optimizer.but(**{key: tape.input(key, value) for key, value in optimizer.values().items()})
    memory = {key: tape.input(key, value) for key, value in state.items()}
    position, gradient = tape.input("theta", theta), tape.input("g", g)
    results = traced.step(position, gradient, tape.input("lr", lr), tape.input("t", t), memory, tape.objective(f))
    shown = {key: node for key, node in results.items() if key != "evaluations" and not key.startswith("last_")}
    step = shown.pop("step")
    shown = {"g": gradient, **shown, "step": step, "theta": position + step}
    names = {id(node): key for key, node in shown.items()}
    terms = tuple(_term(key, node, names) for key, node in shown.items() if np.ndim(bare(node)) <= 1)
    roles = {id(gradient): "gradient", id(position): "decay"} | {id(node): "momentum" for node in memory.values()}
    parts = _parts(step, roles) or {"gradient": bare(step)}
    parts = {role: part for role, part in parts.items() if np.any(part != 0)}
    scale = np.broadcast_to(bare(shown["scale"]), theta.shape) if "scale" in shown else None
    return Explanation(t, theta, g, np.asarray(bare(step)), terms, parts, scale)


def _term(name: str, node: Any, names: dict[int, str]) -> Term:
    value = np.asarray(bare(node), float)
    symbol, role, caption = GLOSSARY.get(name, (name, "", ""))
    if not isinstance(node, Traced) or node.op == "input":
        return Term(name, symbol, role, caption, "∇J(θ)" if name == "g" else "", (), value)
    others = {key: other for key, other in names.items() if key != id(node)}
    worked = tuple(_write(node, others, axis)[0] for axis in range(min(value.size, MOST_AXES)))
    return Term(name, symbol, role, caption, _write(node, others, None)[0], worked, value)


def _write(node: Any, names: dict[int, str], axis: int | None, depth: int = 0) -> tuple[str, float]:
    """A node in symbols, or with `axis` in that axis's numbers, and how tightly the text binds."""
    name = names.get(id(node)) or (node.args[0] if isinstance(node, Traced) and node.op == "input" else None)
    if name and axis is None:
        return symbol_of(name), 4
    if name or not isinstance(node, Traced) or depth > 8:
        values = np.ravel(bare(node))
        if axis is None and len(values) > 1:
            return "…", 4
        value = float(values[min(axis or 0, len(values) - 1)])
        return show(value).replace("-", "−"), 4 if value >= 0 else 1.2
    op, args = node.op, node.args
    if op == "where":
        taken = np.ravel(bare(args[0]))
        return _write(args[1] if taken[min(axis or 0, len(taken) - 1)] else args[2], names, axis, depth + 1)
    if op == "multiply" and args[0] is args[1]:
        op, args = "square", args[:1]
    template, binds, needs = _WRITTEN.get(op, (f"{op}({', '.join(['{}'] * len(args))})", 4, (0,) * len(args)))
    written = [_write(arg, names, axis, depth + 1) for arg in args]
    text = template.format(*(t if tight >= need else f"({t})" for (t, tight), need in zip(written, needs, strict=True)))
    return (text if axis is None else text.replace("·", " × ")), min(binds, 1.2) if text[0] == "−" else binds


def _parts(node: Any, roles: dict[int, str]) -> dict[str, Any] | None:
    """Split a value into what it owes to the gradient, to memory and to the position. None if it is only a factor."""
    if not isinstance(node, Traced):
        return None
    if node.op == "input":
        return {roles[id(node)]: node.value} if id(node) in roles and np.ndim(node.value) == 1 else None
    if node.op not in ("add", "subtract", "multiply", "divide", "negative", "sign"):
        return None
    first, last = _parts(node.args[0], roles), _parts(node.args[-1], roles) if len(node.args) > 1 else None
    if node.op in ("add", "subtract"):
        if not (first and last):
            return None
        sign = 1 if node.op == "add" else -1
        return {role: first.get(role, 0.0) + sign * last.get(role, 0.0) for role in first | last}
    a, b = bare(node.args[0]), bare(node.args[-1])
    if node.op == "multiply":
        if first and last and ("gradient" in first) == ("gradient" in last):
            return None
        parts, factor = (first, b) if first and not (last and "gradient" in last) else (last, a)
    elif node.op == "divide":
        parts, factor = first, 1 / b
    else:
        parts, factor = first, -1.0 if node.op == "negative" else np.where(a == 0, 0.0, 1 / np.abs(a))
    return parts and {role: part * factor for role, part in parts.items()}
