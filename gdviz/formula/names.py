"""What each word of a formula is: a function, a constant, a column, a parameter, or several written together."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gdviz.core.errors import choices, suggestion, unknown
from gdviz.core.i18n import _, sentences
from gdviz.formula.functions import CONSTANTS, FUNCTIONS, function
from gdviz.formula.scanner import Fault, Token, plain

_GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu"),
    *("nu", "xi", "omicron", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"),
}
_ALWAYS_FACTORS = ("x", "y", "z", "π", "pi")
_EVERYDAY_WORDS = ("power", "square", "minimum", "maximum", "absolute")  # functions only before a bracket
_NOT_CALLS = ("cost", "sink", "tank")  # words, although sinx is sin(x)
_LONGEST_PRODUCT = 32
_INDEX = re.compile(r"_?[0-9]+(?:_\w+)?|_\w*|")
_STARTS_ARGUMENT = ("WORD", "QUOTED", "MEMBER", "NUMBER", "OPEN", "BAR", "ROOT", "POWER", "SUPER")


def key(name: str) -> str:
    """One spelling for x1, x_1 and x₁."""
    return re.sub(r"_(?=[0-9]+$)", "", plain(name))


def natural_order(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """The sort key that puts x2 before x10."""
    parts = re.split("([0-9]+)", key(name).casefold())
    return [(len(part.lstrip("0")), part.lstrip("0")) if index % 2 else part for index, part in enumerate(parts)], name


def stem(name: str) -> str:
    """A name without its index."""
    return re.split("[0-9_]", name, maxsplit=1)[0]


def _is_letter(name: str) -> bool:
    return len(stem(name)) == 1


class Names:
    """The names that a formula can draw on. `declared` are those in a leading `f(x, y) =`."""

    def __init__(self, columns: Sequence[str], constants: Mapping[str, float], declared: Sequence[str]) -> None:
        self._columns = list(columns)
        self._exact = {key(name): name for name in columns} | {name: name for name in columns}
        self._any_case: dict[str, list[str]] = {}
        for name in dict.fromkeys(columns):
            self._any_case.setdefault(key(name).casefold(), []).append(name)
        self._constants = {key(name): name for name in constants}
        self._declared = {key(name): name for name in declared}
        self._spellings = dict(self._declared)
        self._letters: set[str] = set()
        self._written: set[str] = set()

    def resolve(self, tokens: list[Token]) -> list[Token]:
        """Replace each word by tokens of the kinds FUNCTION, BUILTIN, CONSTANT, COLUMN, PARAMETER and NUMBER."""
        contexts = [_context(tokens, index) for index in range(len(tokens))]
        words = [(token.text, after) for token, after in zip(tokens, contexts, strict=True) if token.kind == "WORD"]
        factors = self._factorise(list(dict.fromkeys(words)))
        self._written = {key(name) for names in factors.values() for name in names}
        self._written |= {key(token.text) for token in tokens if token.kind == "QUOTED"}
        resolved: list[Token] = []
        for token, after in zip(tokens, contexts, strict=True):
            if token.kind == "WORD":
                resolved += self._word(token, factors[token.text, after], after)
            elif token.kind == "QUOTED":
                resolved.append(self._quoted(token))
            else:
                resolved.append(_member(token) if token.kind == "MEMBER" else token)
        return resolved

    def meaning(self, token: Token) -> Token:
        """A single name that is no function, with its kind and its proper spelling."""
        name = key(token.text)
        if name in self._constants:
            return token._replace(kind="CONSTANT", text=self._constants[name])
        if column := self._column(token):
            return token._replace(kind="COLUMN", text=column)
        if name not in self._declared:
            if name in CONSTANTS:
                return token._replace(kind="BUILTIN", text=name)
            if name.lower() in ("inf", "nan", "infinity"):
                raise Fault(_("“{name}” is not a finite real number.").format(name=name), token.start)
        return token._replace(kind="PARAMETER", text=self._spellings.setdefault(name, token.text))

    def _column(self, token: Token) -> str | None:
        name = key(token.text)
        if exact := self._exact.get(token.text) or self._exact.get(name):
            return exact
        # In a·A, the column A is spelt out, so a is something else.
        matches = [column for column in self._any_case.get(name.casefold(), []) if key(column) not in self._written]
        if name in CONSTANTS or not matches:
            return None
        if len(matches) > 1:
            reason = _("“{name}” could be the column “{first}” or “{second}”.")
            raise Fault(reason.format(name=token.text, first=matches[0], second=matches[1]), token.start)
        return matches[0]

    def _is_given(self, name: str) -> bool:
        name = key(name)
        return name in self._declared or name in self._constants or name.casefold() in self._any_case

    def _is_known(self, name: str) -> bool:
        return (
            name in _ALWAYS_FACTORS
            or stem(name) in ("x", "y", "z")
            or key(name) in self._letters
            or self._is_given(name)
        )

    def _factorise(self, words: list[tuple[str, str]]) -> dict[tuple[str, str], list[str]]:
        """The names in each word. Splitting ax makes a known, which then splits ab, so go on until nothing changes."""
        factors = {(word, after): [word] for word, after in words}
        whole = [(word, after) for word, after in words if not self._is_given(word) and not function(word)]
        found = {word for word, _after in words}
        while True:
            self._letters |= {key(name) for name in found if _is_letter(name) and _has_index_only(name)} - {"e"}
            split = {word: names for word in whole if len(names := self._split(*word)) > 1}
            if not split:
                return factors
            factors |= split
            whole = [word for word in whole if word not in split]
            found = {name for names in split.values() for name in names}

    def _split(self, word: str, after: str) -> list[str]:
        if len(word) > _LONGEST_PRODUCT or word.lower() in _NOT_CALLS:
            return [word]
        pieces = list(self._pieces(word, after))
        if any(piece.startswith("_") for piece in pieces):
            return [word]
        if after == "exponent" and pieces[-1] == "e":  # as in Ae^x and axe^x
            factors = self._split(word[:-1], "") if len(pieces) > 1 else []
            if len(factors) > 1 or all(map(_is_letter, factors)):
                return [*factors, "e"]
        names = [piece for piece in pieces if not piece.isdigit() and not function(piece)]
        strangers = [name for name in names if not self._is_known(name) and stem(name).lower() not in _GREEK]
        if pieces[-1].isdigit() or (strangers and not any(map(self._is_known, names))):
            return [word]
        loose = [name for name in strangers if name == stem(name)]
        if not loose:
            return pieces
        # One new letter may join known names, where together they cannot be an ordinary word.
        others = [piece for piece in pieces if piece != loose[0]]
        if len(loose) > 1 or loose[0].lower() == loose[0].upper():
            return [word]
        pair = len(pieces) == 2 and _is_letter(others[0])
        return pieces if pair or all(stem(name) in _ALWAYS_FACTORS or not name.isascii() for name in others) else [word]

    def _pieces(self, word: str, after: str) -> Iterator[str]:
        """Cut a word into the longest names that exist, and single letters between them."""
        while word:
            for length in range(len(word), 0, -1):
                head, rest = word[:length], word[length:]
                if self._is_given(head) and not rest.startswith(tuple("0123456789_")):
                    break
                if (found := function(head)) and not rest.startswith("_"):
                    takes_rest = found.arguments == 1 and (rest or after)
                    if takes_rest or (not rest and after == "bracket"):
                        break
                if head.isdigit() or head == "pi":
                    break
                if length == 1 or head.lower() in _GREEK:
                    index = _INDEX.match(rest)
                    head += index[0] if index else ""
                    break
            yield head
            word = word[len(head) :]

    def _word(self, token: Token, names: list[str], after: str) -> Iterator[Token]:
        start = token.start
        for index, name in enumerate(names, 1):
            last = index == len(names)
            piece = Token("WORD", name, start, token.end if last else start + len(name))
            start = piece.end
            called = last and after == "bracket"
            if name.isdigit():
                yield piece._replace(kind="NUMBER")
            elif function(name) and (called or not (self._is_given(name) or name.lower() in _EVERYDAY_WORDS)):
                yield piece._replace(kind="FUNCTION")
            elif called and not (_is_letter(name) or name in CONSTANTS or self._is_given(name) or len(names) > 1):
                raise _unknown_function(piece)
            else:
                yield self.meaning(piece)

    def _quoted(self, token: Token) -> Token:
        meaning = self.meaning(token)
        if meaning.kind == "COLUMN" or key(token.text) in self._declared:
            return meaning
        raise Fault(str(unknown(_("column"), token.text, self._columns)), token.start)


def _has_index_only(name: str) -> bool:
    return bool(_INDEX.fullmatch(name, len(stem(name))))


def _context(tokens: list[Token], index: int) -> str:
    """What follows a word: "bracket", an "exponent" that is more than a number, another "operand", or neither."""
    kinds = [token.kind for token in tokens[index + 1 : index + 3]]
    if not kinds or kinds[0] not in _STARTS_ARGUMENT:
        return ""
    if kinds[0] == "OPEN":
        return "bracket"
    return "exponent" if kinds[0] in ("POWER", "SUPER") and kinds[1:] != ["NUMBER"] else "operand"


def _member(token: Token) -> Token:
    """A name after np. or math."""
    name = token.text.partition(".")[2]
    if name in CONSTANTS or function(name):
        return token._replace(kind="BUILTIN" if name in CONSTANTS else "FUNCTION", text=name)
    raise _unknown_function(token._replace(text=name))


def _unknown_function(token: Token) -> Fault:
    reason, names = _("There is no function “{name}”.").format(name=token.text[:60]), sorted(FUNCTIONS)
    advice = suggestion(token.text, names) or choices(names), _("To multiply, write “*” before the bracket.")
    return Fault(sentences(reason, *advice), token.start)
