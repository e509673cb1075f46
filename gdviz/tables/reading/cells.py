"""What one cell says, and how a column writes its numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

Cell = str | float
"""Text as it stands in a file, or a number that a workbook stored as one."""

MISSING_TEXT = frozenset({"", "na", "n/a", "nan", "null", "?", "#n/a", "<na>", "\\n"})
MISSING = MISSING_TEXT | {
    *("-", "--", "–", "—", ".", "..", "none", "nil", "missing", "n.a.", "n.a", "-nan", "缺失", "无", "？"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
"""In a number column. In a text column, “none” or “-” may well be a category."""

UNIT = (
    r"(?:[kMGcdmµμun]?(?:m|g|s|l|L|N|J|W|V|A|Pa|Hz|Wh|B|Ω|mol|bar|cal|eV)|hPa|[hKt%‰°℃℉]|°[CF]|min|sec|hrs?|deg|rad"
    r"|rpm|ppm|psi|mp[gh]|hp|dB|ft|in|mi|lbs?|oz|sq ?ft|ha|pcs|(?:unit|year|yr|month|day|hour|minute|second)s?"
    r"|USD|EUR|GBP|CNY|RMB|[$€£¥￥₹㎡]|万?元|平方米|[厘毫千]?米|千?克|公[斤里]|小时|分钟|[秒天岁个])"
    r"(?:\^?[23²³])?(?:/\w{1,4}(?:\^\d)?)?"
)

_LOOKALIKES = str.maketrans("０１２３４５６７８９．，＋－−–％’\xa0\u202f\u2009", "0123456789.,+---%'   ")
_INVISIBLE = re.compile("[\x00\ufeff\u200b\u200e\u200f\u202a-\u202e]|\x1b\\[[0-9;]*m")
_FORMATTED_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<currency>[$€£¥￥₹]?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<power>[eE][-+]?[0-9]+|[dD][-+][0-9]+)?(?P<minus>-?)"
    rf" ?(?P<unit>{UNIT})?(?(open)\))"
)
_DIGITS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+[{group}][0-9]{{3}})"
        rf"(?:[{mark}]([0-9]*))?"
    )
    for mark, group in (".,", ",.")
}
PLAIN = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[-+]?(?i:inf|infinity)", re.ASCII)
_LONGEST_NUMBER = 400
"""Characters. Any double fits when written with no exponent, and longer cells would slow the patterns."""
_LONGEST_INFINITY = len("-infinity")

BARE = {mark: re.compile(rf"[-+0-9eE {mark}]*") for mark in ".,"}
"""By decimal mark, the characters of numbers with no grouping, unit or typography."""


@dataclass(frozen=True)
class Style:
    """How a column is read: as text, or as numbers with this decimal mark and perhaps a unit beside each."""

    numeric: bool = True
    decimal: str = "."
    unit: str = ""
    bare: bool = False
    """Whether the first rows had only digits and missing values, so that a plain parser is worth trying on the rest."""

    def number(self, text: str) -> float | None:
        if self.decimal == "." and len(text) < _LONGEST_NUMBER and PLAIN.fullmatch(text):
            return float(text)
        match = _match_formatted(text)
        if not match or _unit(match) not in ("", self.unit):
            return None
        digits = _DIGITS[self.decimal].fullmatch(match["digits"])
        signs = [sign for sign in match.group("open", "sign", "inner", "minus") if sign]
        if not digits or len(signs) > 1:
            return None
        whole = re.sub("[^0-9]", "", digits[1])
        value = float(f"{whole}.{digits[2] or 0}e{(match['power'] or 'e0')[1:]}")
        if signs and signs != ["+"]:
            return -value
        return value


def tidy(cell: Cell) -> str:
    """A cell as a name or label: single spaces, composed accents, nothing invisible."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", _INVISIBLE.sub("", cell))
    return " ".join(cell.split())


def kind(cell: Cell) -> str:
    """One letter: `n` a number, `u` a number with a unit, `w` a word, `?` a missing value, or a space if empty."""
    if isinstance(cell, float) or (len(cell) < _LONGEST_NUMBER and PLAIN.fullmatch(cell)):
        return "n"
    text = tidy(cell)
    if not text:
        return " "
    if text.lower() in MISSING:
        return "?"
    match = _match_formatted(text)
    if match and _marks(match):
        return "u" if match["unit"] else "n"
    if len(text) <= _LONGEST_INFINITY and PLAIN.fullmatch(text):
        return "n"
    return "w"


@dataclass(frozen=True)
class FormatEvidence:
    """What a column's cells tell: its unit, its decimal mark if they settle it, and cells that either mark can read."""

    unit: str
    decimal: str | None
    doubtful: list[str]
    grouped: bool
    """Whether the doubtful cells look like thousands: 1,200 beside 950 is neither fixed nor shortest notation."""


def format_evidence(cells: Sequence[Cell]) -> FormatEvidence:
    """What these cells of one column show about how it writes its numbers."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    matches = list(filter(None, map(_match_formatted, texts)))
    readings = [(match["digits"], "".join(_marks(match))) for match in matches]
    votes = Counter(marks for _digits, marks in readings if len(marks) == 1)
    either = [digits for digits, marks in readings if len(marks) == 2]
    doubtful = [digits for digits in either if "." in digits or "," in digits]
    units = Counter(filter(None, map(_unit, matches))).most_common(1)
    common = units and (2 * units[0][1] > len(cells) or units[0][0] in "$€£¥￥₹")
    return FormatEvidence(
        unit=units[0][0] if common else "",
        decimal=max(".,", key=lambda mark: votes[mark]) if votes else None,
        doubtful=doubtful,
        grouped=len(doubtful) < len(either) and any(digits.endswith("0") for digits in doubtful),
    )


def _match_formatted(text: str) -> re.Match[str] | None:
    if len(text) >= _LONGEST_NUMBER:
        return None
    if text.isascii() and text.isprintable():
        return _FORMATTED_NUMBER.fullmatch(text.strip())
    return _FORMATTED_NUMBER.fullmatch(tidy(text).translate(_LOOKALIKES))


def _marks(match: re.Match[str]) -> list[str]:
    """The decimal marks with which these digits are a number."""
    digits, scientific = match["digits"], match["power"]
    marks = [mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits)]
    if scientific:  # A mantissa has no thousands, so a mark in it is the decimal one.
        return [mark for mark in marks if mark in digits] or marks
    return marks


def _unit(match: re.Match[str]) -> str:
    return match["currency"] + (match["unit"] or "")
