"""The layout of a saved file, made for reading and editing: short lists on one line, a table for each racer.

tomli-w spells each key and value.
"""

from typing import Any

import tomli_w

_DOTTED = ("title", "notes", "question", "answer", "summary", "name", "settings", "constants")


def dumps(table: dict[str, Any]) -> str:
    return "\n".join(_lines(table, "")) + "\n"


def _lines(table: dict[str, Any], prefix: str) -> list[str]:
    lines, sections = [], []
    for key, value in table.items():
        name = tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
        if isinstance(value, dict) and key in _DOTTED and not prefix.endswith("columns."):
            lines += [f"{name}.{line}" for line in _lines(value, "")]
        elif isinstance(value, dict):
            sections += ["", f"[{prefix}{name}]", *_lines(value, f"{prefix}{name}.")]
        elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
            for item in value:
                sections += ["", f"[[{prefix}{name}]]", *_lines(item, f"{prefix}{name}.")]
        else:
            lines.append(f"{name} = {_value(value)}")
    return lines + sections


def _value(value: Any) -> str:
    if isinstance(value, bytes):
        return f'"{value.decode()}"'
    if isinstance(value, list | tuple):
        items = [_value(item) for item in value]
        rows = [", ".join(items[first : first + 5]) for first in range(0, len(items), 5)]
        return f"[{', '.join(items)}]" if len(items) <= 12 else "[\n    " + ",\n    ".join(rows) + ",\n]"
    multiline = isinstance(value, str) and "\r" not in value
    return tomli_w.dumps({"v": value}, multiline_strings=multiline).removeprefix("v = ").removesuffix("\n")
