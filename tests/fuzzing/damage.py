"""Making bad input: damaged bytes, odd LaTeX, and values of the right type that nobody would choose."""

import math

from msgspec import inspect

PIECES = [
    *(char.encode() for char in "()[]{}|^*/=,;:.\"'\n\t\0-e9x²θ（�$\\"),
    *(word.encode() for word in ["nan", "inf", "1e999", "-1", "1e308", "9" * 30, "[[scenes]]", "sin(", "[]", "true"]),
]
WHOLE_NUMBERS = [0, 0, 1, 1, 2, 3, 16, 40, 300, -1, -7, 10**9, 2**63 - 1, -(2**63)]
NUMBERS = [0.0, 0.1, 0.5, 1.0, 1.0, -1.0, 2.0, -3.0, 9.0, 50.0, 1e-9, 1e-320, 1e20, 1e149, -1e308, 1e308]
_NOT_FINITE = [math.nan, math.inf, -math.inf]

_ATOMS = [
    *"x1+-=<>,.'|&~#%()[] 中é😀\0\t\u202e\u0301",
    *(rf"\{name} " for name in ("eta", "sum", "int", "infty", "le", "log", "quad", "limits", "over", "not", "nothing")),
    *(rf"\{name} " for name in ("displaystyle", "bf", "big", "left", "right", "middle", "prime", "choose", "hline")),
    *("\\\\", r"\,", r"\!", r"\{", r"\$", "{}", "&#0;", "<b>", r"\hspace{-99em}", r"\hspace{1e9em}", r"\kern9"),
    *(r"\rule{9em}{0pt}", r"\def\a{\a\a}\a", r"\newcommand{\b}{\b\b}\b", r"\unicode{xD800}", r"\char1"),
]
_FORMS = [
    *(
        "@^{@}",
        "@_{@}",
        "@_@^@",
        "{@}",
        "@@",
        "@@@",
        r"\frac{@}{@}",
        r"\binom{@}{@}",
        r"\sqrt[@]{@}",
        r"\left(@\right.",
    ),
    *(rf"\{name}{{@}}" for name in ("sqrt", "hat", "widehat", "text", "mathbb", "boxed", "phantom", "operatorname")),
    *(rf"\{name}{{@}}{{@}}" for name in ("overset", "underbrace", "color", "href", "textcolor", "xrightarrow")),
    *(rf"\begin{{{name}}}@&@\\@\end{{{name}}}" for name in ("pmatrix", "cases", "aligned", "array")),
]


def damaged(data, choose):
    for _change in range(choose.randint(1, 4)):
        at = choose.randint(0, len(data))
        end = at + choose.choice([0, 1, 1, 3, 20])
        piece = choose.choice(
            [b"", choose.choice(PIECES), data[at:end] * choose.choice([2, 2000]), choose.randbytes(1)]
        )
        data = data[:at] + piece + data[end:]
    return data


def damaged_text(text, choose):
    return damaged(text.encode(), choose).decode(errors="replace")


def latex(choose, depth=4):
    if not depth or choose.random() < 0.3:
        return choose.choice(_ATOMS) if choose.random() < 0.5 else choose.choice("xyk12")
    first, *rest = choose.choice(_FORMS).split("@")
    return first + "".join(latex(choose, depth - 1) + part for part in rest)


def words(choose, most=6):
    def part():
        formula = latex(choose, choose.randint(1, 4)).strip()
        return choose.choice(
            [f"${formula}$", f"${formula}$", f"$${formula}$$", "*", "**", " some words ", "学习率", "\n"]
        )

    text = "".join(part() for _each in range(choose.randint(1, most)))
    return damaged_text(text, choose) if choose.random() < 0.2 else text


def number(choose):
    return choose.choice(_NOT_FINITE if choose.random() < 0.03 else NUMBERS)


def value_of(kind, choose, texts=()):
    """For a field of this `msgspec.inspect` type, as a file would hold it. Text is often one of `texts`."""
    match kind:
        case inspect.UnionType():
            kinds = [each for each in kind.types if not isinstance(each, inspect.NoneType)]
            return value_of(choose.choice(kinds), choose, texts) if kinds else ""
        case inspect.LiteralType():
            return choose.choice(kind.values)
        case inspect.BoolType():
            return choose.random() < 0.5
        case inspect.IntType():
            return choose.choice(WHOLE_NUMBERS)
        case inspect.FloatType():
            return number(choose)
        case inspect.TupleType():
            return [value_of(each, choose, texts) for each in kind.item_types]
        case inspect.VarTupleType():
            items = [value_of(kind.item_type, choose, texts) for _each in range(choose.choice([0, 1, 1, 2, 2, 3, 4]))]
            return sorted(items) if isinstance(kind.item_type, inspect.FloatType) else items
        case inspect.DictType():
            return {choose.choice(["en", "zh", "all", "map", "loss", "beta", "c"]): value_of(kind.value_type, choose)}
        case inspect.StructType():
            return some_fields(kind.cls, choose, texts)
    return choose.choice(texts) if texts and choose.random() < 0.9 else words(choose, 2)


def some_fields(struct, choose, texts=(), most=3):
    """Values for the fields that a struct needs, and for a few others."""
    fields = inspect.type_info(struct).fields
    others = choose.sample(fields, min(choose.randint(1, most), len(fields)))
    return {each.name: value_of(each.type, choose, texts) for each in fields if each.required or each in others}


def change_within(tree, choose):
    """Replace, remove or repeat one value somewhere in nested dicts and lists. It mostly keeps its type."""
    while True:
        key = choose.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
        value = tree[key]
        if not (isinstance(value, dict | list) and value and choose.random() < 0.9):
            break
        tree = value
    if choose.random() < 0.2:
        del tree[key]
    elif isinstance(value, list):
        tree[key] = choose.choice([[], value * 2, value[:-1], value[::-1]])
    elif isinstance(value, bool):
        tree[key] = not value
    elif isinstance(value, int):
        tree[key] = choose.choice([*WHOLE_NUMBERS, value + 1, value + 8, 10**400])
    elif isinstance(value, float):
        tree[key] = number(choose)
    elif isinstance(value, str):
        tree[key] = choose.choice(["", "{0}{x}%s", damaged_text(value, choose), words(choose, 2)])
    else:
        tree[key] = choose.choice([{}, 0, "text"])
