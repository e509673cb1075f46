"""A command as a line to paste into this system's shell, and a typed line as words."""

import os
import re
import shlex
from collections.abc import Sequence

_PLAIN = re.compile(r"[\w./\\:=+-]*")
"""Characters that mean nothing to cmd.exe or PowerShell."""

_EXPANDED = re.compile(r"([%!])[A-Za-z_][\w()]*(?::.*?)?\1|\$[\w({$?^:]")
"""A variable, which is filled in even between double quotes: %PATH% and !PATH! by cmd.exe, $x by PowerShell."""

_PIECE = re.compile(r'(\\*)("+)|(.)', re.DOTALL)
"""Double quotes with the backslashes before them, or one other character."""


def command_line(words: Sequence[str]) -> str:
    """A gdviz command, quoted for this system's shell."""
    return line_of(["gdviz", *words])


def line_of(words: Sequence[str]) -> str:
    """Quoted for this system's shell."""
    if os.name == "nt":
        return windows_line(words)
    return shlex.join(words)


def words_of(line: str) -> list[str]:
    """As this system's shell would split it, but nothing is expanded. An open quote raises ValueError."""
    if os.name == "nt":
        return windows_words(line)
    return shlex.split(line)


def windows_line(words: Sequence[str]) -> str:
    """One line that gives a program these words, from the prompt of cmd.exe and of PowerShell alike.

    The two disagree on a backtick, on curly quotes and on a backslash before a quote. There cmd.exe is followed.
    """
    line: list[str] = []
    for word in words:
        if word and _PLAIN.fullmatch(word):
            line.append(word)
        elif not _EXPANDED.search(word):
            line.append(_quoted(word))
        elif line and re.fullmatch(r"--[\w-]+", line[-1]) and not word.startswith("--"):
            line[-1] += "=" + _broken_up(word)
        else:
            line.append(_broken_up(word))
    return " ".join(line)


def windows_words(line: str) -> list[str]:
    """The inverse of `windows_line`. A word may also stand in single quotes, as in PowerShell."""
    words = []
    rest = line.lstrip()
    while rest:
        if rest.startswith("'"):
            word, rest = _single_quoted_word(rest)
        else:
            word, rest = _first_word(rest)
        words.append(word)
        rest = rest.lstrip()
    return words


def _single_quoted_word(line: str) -> tuple[str, str]:
    match = re.match(r"'((?:[^']|'')*+)'", line)
    if match is None:
        raise ValueError("No closing quotation")
    return match[1].replace("''", "'"), line[match.end() :]


def _first_word(line: str) -> tuple[str, str]:
    """The word and the rest, by the rules of Microsoft's C library. An apostrophe is only itself."""
    word, inside = "", False
    for piece in _PIECE.finditer(line):
        backslashes, quotes, other = piece.groups("")
        if other.isspace() and not inside:
            return word, line[piece.end() :]
        pairs, escaped = divmod(len(backslashes), 2)
        word += other + "\\" * pairs + '"' * escaped
        count = len(quotes) - escaped
        if count and not inside:
            inside, count = True, count - 1
        word += '"' * (count // 2)
        if count % 2:
            inside = False
    if inside:
        raise ValueError("No closing quotation")
    return word, ""


def _quoted(text: str) -> str:
    """A quote is doubled: after \\" cmd.exe would take the rest as unquoted. So are backslashes before a quote."""
    text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text)
    return '"' + text.replace('"', '""') + '"'


def _broken_up(word: str) -> str:
    """With a quote after each %, ! and $, so that no variable's name follows it.

    PowerShell ends a word that begins with a quote at the next one, so a plain beginning stays bare.
    """
    beginning, rest = re.findall(r"(?s)\A([\w./:=+-]*)(.*)", word)[0]
    pieces = re.split(r"(\\*[%!$])", rest)
    first = _quoted(pieces[0]) if pieces[0] else ""
    others = [mark + _quoted(text) for mark, text in zip(pieces[1::2], pieces[2::2], strict=True)]
    return "".join([beginning, first, *others])
