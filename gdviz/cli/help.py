"""What `--help` prints."""

import re
from collections.abc import Mapping

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from gdviz.cli.encoding import as_printed
from gdviz.cli.usage import HELP, Command, Option
from gdviz.core.i18n import LANGUAGES, N_, _, sentences

Row = tuple[str, str]
"""What to type, and what it does."""

_LANGUAGE = Option("--lang", "|".join(LANGUAGES), N_("The language. By default the system's."))

_WIDEST_PAGE = 100
_WIDEST_LABEL = 26
"""Columns. A longer label has a line of its own."""

_MARGIN = 2
"""Columns at each side, and after the labels. A Chinese console draws “ and ” wider than they are counted."""

_BREAK = re.compile(r"(?<![“（])(?:(?<=[ \u3000-\u9fff\uff00-\uffef])|(?=[\u4e00-\u9fff（]))(?![ ，。、；：？！）”])")
"""After a space, or beside a Chinese character, but never between a punctuation mark and what it belongs to."""


def print_overview(commands: Mapping[str, str]) -> None:
    """`commands` has an untranslated sentence for each name."""
    about = _("Watch gradient descent. With no command, the window opens. After a command, --help lists its options.")
    panels = {
        _("Commands"): [(name, _(summary)) for name, summary in commands.items()],
        _("Options"): [_row(_LANGUAGE), _row(HELP)],
    }
    _print_page(_("Usage: gdviz [COMMAND] [OPTIONS]"), about, panels)


def print_help(name: str, summary: str, command: Command) -> None:
    usage = _("Usage: {command} [OPTIONS]").format(command=f"gdviz {name}")
    panels: dict[str, list[Row]] = {}
    if command.argument:
        usage += " " + _(command.argument.metavar)
        panels[_("Arguments")] = [(_(command.argument.metavar), _(command.argument.help))]
    for option in (*command.options, _LANGUAGE, HELP):
        panels.setdefault(_(option.panel), []).append(_row(option))
    _print_page(usage, _(summary), panels)


def _row(option: Option) -> Row:
    about = _(option.help)
    if option.required:
        about = sentences(about, _("[required]"))
    if option.default:
        about = sentences(about, _("[default: {}]").format(option.default))
    return f"{', '.join(option.flags)} {option.metavar}".rstrip(), about


def _print_page(usage: str, about: str, panels: Mapping[str, list[Row]]) -> None:
    console = Console()
    width = min(console.width, _WIDEST_PAGE) - _MARGIN
    sizes = [cell_len(as_printed(label)) for rows in panels.values() for label, _about in rows]
    indent = max(size for size in sizes if size <= _WIDEST_LABEL) + 2 * _MARGIN
    lines = [Text(usage, "bold"), Text(), *map(Text, _wrapped(about, width))]
    for heading, rows in panels.items():
        lines += [Text(), Text(heading, "bold")]
        for row in rows:
            lines += _lines(row, indent, width)
    for line in lines:
        console.print(line, soft_wrap=True)


def _lines(row: Row, indent: int, width: int) -> list[Text]:
    label = Text.assemble(" " * _MARGIN, (as_printed(row[0]), "cyan"))
    first, *rest = _wrapped(row[1], width - indent)
    gap = indent - label.cell_len
    if gap < _MARGIN:
        return [label, *(Text(" " * indent + line) for line in (first, *rest))]
    return [label + " " * gap + first, *(Text(" " * indent + line) for line in rest)]


def _wrapped(text: str, width: int) -> list[str]:
    lines = [""]
    for piece in _BREAK.split(as_printed(text)):
        if lines[-1] and cell_len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]
