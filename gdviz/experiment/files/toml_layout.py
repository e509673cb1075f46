"""The layout of a new file, made for reading and editing: short lists on one line, a table for each racer.

tomlkit escapes the strings. It makes an object of each number, which is too slow for a table of data.
"""

import re
from typing import Any

import tomlkit

from gdviz.core.work import tick

DOTTED = ("title", "notes", "question", "answer", "summary", "name", "text", "settings", "constants")
"""Small tables, written as `title.en = …` with no header."""

_MOST_ON_ONE_LINE, _ITEMS_PER_LINE = 12, 5


def dumps(table: dict[str, Any]) -> str:
    return "\n".join(_lines(table, "")) + "\n"


def is_table_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], dict)


def _lines(table: dict[str, Any], prefix: str) -> list[str]:
    lines, sections = [], []
    for key, value in table.items():
        name = key if re.fullmatch("[A-Za-z0-9_-]+", key) else f'"{_escaped(key)}"'
        if isinstance(value, dict) and key in DOTTED and not prefix.endswith("columns."):
            lines += [f"{name}.{line}" for line in _lines(value, "")]
        elif isinstance(value, dict):
            sections += ["", f"[{prefix}{name}]", *_lines(value, f"{prefix}{name}.")]
        elif is_table_list(value):
            for item in value:
                sections += ["", f"[[{prefix}{name}]]", *_lines(item, f"{prefix}{name}.")]
        else:
            lines.append(f"{name} = {spell(value)}")
    return lines + sections


def spell(value: Any) -> str:
    """A number, a string or a list as TOML. Bytes are base 64, which needs no escapes."""
    if type(value) is float:
        return repr(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, bytes):
        return f'"{value.decode()}"'
    if isinstance(value, str) and "\n" in value and "\r" not in value:
        return '"""\n' + "\n".join(map(_escaped, value.split("\n"))) + '"""'
    if isinstance(value, str):
        return f'"{_escaped(value)}"'
    if len(value) <= _MOST_ON_ONE_LINE:
        return f"[{', '.join(map(spell, value))}]"
    rows = []
    for first in range(0, len(value), _ITEMS_PER_LINE):
        tick()
        rows.append(", ".join(map(spell, value[first : first + _ITEMS_PER_LINE])))
    return "[\n    " + ",\n    ".join(rows) + ",\n]"


def _escaped(text: str) -> str:
    """As it stands between double quotes. tomlkit would write Escape as TOML 1.1 does, which tomllib cannot read."""
    return "\\u001b".join(tomlkit.string(part).as_string()[1:-1] for part in text.split("\x1b"))
