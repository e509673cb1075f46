"""LaTeX in ordinary characters, for where it cannot be typeset: `\\frac{\\eta}{2} x_1^2` reads (η/2) x₁²."""

import re
from collections import deque
from functools import lru_cache

from gdviz.core.symbols import GREEK, SUBSCRIPTS, SUPERSCRIPTS, text_of

OPERATOR_NAMES = frozenset(
    "sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan exp log ln lg "  # noqa: SIM905
    "min max arg argmin argmax sup inf lim det dim ker deg gcd Pr".split()
)

_SIGNS = (
    "nabla ∇ partial ∂ infty ∞ cdot · times × div ÷ pm ± mp ∓ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ approx ≈ sim ∼ "
    "equiv ≡ propto ∝ ll ≪ gg ≫ lt < gt > to → rightarrow → leftarrow ← gets ← Rightarrow ⇒ implies ⇒ iff ⇔ "
    "mapsto ↦ in ∈ notin ∉ subset ⊂ subseteq ⊆ succeq ⪰ preceq ⪯ succ ≻ prec ≺ forall ∀ exists ∃ sum Σ prod ∏ "
    "int ∫ top ⊤ ast * star * odot ⊙ circ ∘ ell ℓ ldots … dots … cdots ⋯ prime ′ epsilon ε varepsilon ε "
    "varphi φ vartheta ϑ | ‖ Vert ‖ lVert ‖ rVert ‖ vert | lvert | rvert | mid | langle ⟨ rangle ⟩ "
    "lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉ { { } } % % $ $ & & # # _ _"
)
_COMMANDS = GREEK | dict(zip(_SIGNS.split()[::2], _SIGNS.split()[1::2], strict=True))
_COMMANDS |= dict.fromkeys([",", ";", ":", " ", "quad", "qquad"], " ")
_COMMANDS |= dict.fromkeys(["!", "left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "displaystyle"], "")
_FONTS = {"text", "textbf", "textit", "operatorname", "boldsymbol", "bm"}
_FONTS |= {"mathrm", "mathbf", "mathit", "mathsf", "mathtt", "mathcal", "mathbb"}
_ACCENTS = {"hat": "\u0302", "widehat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "dot": "\u0307", "vec": "\u20d7"}
_DEEPEST = 30
"""Groups within groups."""


class _UnreadableError(Exception):
    pass


@lru_cache(512)
def plain_math(latex: str) -> str:
    """Empty if the LaTeX is bad, or has a command that ordinary characters cannot say."""
    tokens = deque(re.findall(r"\\text\{[^{}]*\}|\\[A-Za-z]+|\\.|.", latex + "}", re.DOTALL))
    try:
        text = _group(tokens, 0)
    except (_UnreadableError, IndexError):
        return ""
    return "" if tokens else " ".join(text.split())


def _group(tokens: deque[str], depth: int, closing: str = "}") -> str:
    text = ""
    while tokens[0] != closing:
        is_fraction, is_name = tokens[0].endswith("frac"), tokens[0][1:] in OPERATOR_NAMES
        part = _part(tokens, depth + 1)
        following = next((token for token in tokens if token != " "), "}")
        is_factor = following not in (*"}+-=<>,)]", r"\le", r"\leq", r"\ge", r"\geq", r"\approx", r"\right")
        if is_fraction and (is_factor or text.rstrip()[-1:].isalnum()):
            part = f"({part})"
        if is_name:
            part = " " * text[-1:].isalnum() + part + " " * (tokens[0][-1].isalnum() and tokens[0] != r"\left")
        text += part
    tokens.popleft()
    return text


def _argument(tokens: deque[str], depth: int) -> str:
    while tokens[0] == " ":
        tokens.popleft()
    return _part(tokens, depth + 1).strip()


def _part(tokens: deque[str], depth: int) -> str:
    token = tokens.popleft()
    if depth > _DEEPEST or token in ("}", "&"):
        raise _UnreadableError
    if token == "{":
        return _group(tokens, depth)
    if token in ("_", "^"):
        script, small = _argument(tokens, depth), SUBSCRIPTS if token == "_" else SUPERSCRIPTS
        if all(each in small for each in script.replace(" ", "")):
            return "".join(small.get(each, "") for each in script)
        return token + _bracketed(script)
    if token.startswith("\\text{"):
        return text_of(token[6:-1])
    if not token.startswith("\\"):
        return {"-": "−", "'": "′", "~": " "}.get(token, token)
    return _command(token[1:], tokens, depth)


def _command(name: str, tokens: deque[str], depth: int) -> str:
    if name in ("frac", "dfrac", "tfrac"):
        return f"{_bracketed(_argument(tokens, depth))}/{_bracketed(_argument(tokens, depth))}"
    if name == "sqrt" and tokens[0] != "[":
        return "√" + _bracketed(_argument(tokens, depth))
    if name in _FONTS:
        return _part(tokens, depth + 1) if tokens[0] == "{" else _argument(tokens, depth)
    if name in _ACCENTS:
        return _bracketed(_argument(tokens, depth)) + _ACCENTS[name]
    if name in OPERATOR_NAMES:
        return name
    if name not in _COMMANDS:
        raise _UnreadableError
    if name in ("nabla", "partial", "Delta", "lVert", "lvert", "langle") and tokens[0] == " ":
        tokens.popleft()
    return _COMMANDS[name]


def _bracketed(text: str) -> str:
    is_one_thing = re.fullmatch(r"[0-9.]+|[a-z]{3,}|[∂∇√]?\w[\u0300-\u036f₀-ₜᵢⱼ⁰¹²³⁴-⁹]*|.", text)
    return text if is_one_thing else f"({text})"
