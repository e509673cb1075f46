"""From constraints as they are written on paper to functions c with c ≤ 0 or c = 0."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.symbols import with_subscripts
from gdviz.formula import Formula, parse_difference
from gdviz.formula.reader import MOST_PARAMETERS
from gdviz.problems.constraints.relations import relations

MOST_CONSTRAINTS = 500

_GAP = r"(?:\s|~|\\[,;: ])"
_SUBJECT_TO = re.compile(
    rf"(?:\\(?:text\w*|math\w+|operatorname|mbox)\s*\{{{_GAP}*|\\rm\s+)?"
    rf"(?:(?<![A-Za-z_.])s\.{_GAP}?t\b\.?|\b(?:subject|subj\.){_GAP}+to\b|\bsuch{_GAP}+that\b|约束条件为?|约束于|使得|满足)"
    r"\s*\}*\s*[:：]?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Constraint:
    """One relation. `function` is c: left − right for ≤ and =, and right − left for ≥.

    Attributes:
        relation: "≤", "≥" or "=".
        strict: whether it was written with < or >. It is taken to include its boundary all the same.
    """

    left: str
    relation: str
    right: str
    function: Formula
    strict: bool = False

    @property
    def text(self) -> str:
        return f"{self.left} {self.relation} {self.right}"

    @cached_property
    def label(self) -> str:
        """`text` as it is shown, with x₁ for x1."""
        return with_subscripts(self.text, self.function.parameters)

    @property
    def understood(self) -> str:
        """As it was read, with every product and bracket shown."""
        return self.function.understood

    @property
    def is_equality(self) -> bool:
        return self.relation == "="


def split_subject_to(text: str) -> tuple[str, str]:
    """A formula, and what follows its "s.t." or "subject to", if it has one.

    The two are the text's beginning and end, with spaces for the LaTeX that enclosed both. So no character moves.
    """
    found = _SUBJECT_TO.search(text)
    if not found:
        return text, ""
    head = text[: found.start()]
    if head.count("$") % 2 or head.lstrip().startswith("$$"):
        head = head.replace("$", " ")
    head = re.sub(r"\\begin\{array\}\{\w*\}", lambda layout: " " * len(layout[0]), head)
    tail = re.sub(r"\\[\])]\s*$", lambda end: " " * len(end[0]), text[found.end() :])
    if head.rstrip().endswith("("):
        tail = re.sub(r"\)(?=[\s.]*$)", " ", tail)
    return _paired(head).rstrip(" \n,;，；("), _paired(tail)


def _paired(text: str) -> str:
    """With a space for each brace that has no partner."""
    characters, opened = list(text), []
    for found in re.finditer(r"(?<!\\)[{}]", text):
        if found[0] == "{":
            opened.append(found.start())
        elif opened:
            opened.pop()
        else:
            characters[found.start()] = " "
    for place in opened:
        characters[place] = " "
    return "".join(characters)


def read_constraints(
    texts: Sequence[str], parameters: Sequence[str], constants: Mapping[str, float]
) -> list[Constraint]:
    """Each relation in the order given. A text may hold several, and a chain such as 0 ≤ x ≤ 1 counts as two.

    An error's position, where known, is in the text at fault.
    """
    if texts and len(parameters) > MOST_PARAMETERS:
        message = _("Constraints are for at most {limit} parameters, and this problem has {count:,}.")
        raise InputError(message.format(limit=MOST_PARAMETERS, count=len(parameters)), "subject_to")
    constraints = []
    for text in texts:
        for left, sign, right in relations(text, parameters, constants):
            relation = {"<": "≤", ">": "≥"}.get(sign, sign)
            try:
                function = parse_difference(left, right, parameters, constants, relation)
            except InputError as error:
                message = _("In the constraint “{text}”: {problem}")
                message = message.format(text=f"{left} {relation} {right}"[:80], problem=error)
                raise InputError(message, "subject_to", _place(text, left, right, error.position)) from None
            constraints.append(Constraint(left, relation, right, function, sign != relation))
            if len(constraints) > MOST_CONSTRAINTS:
                message = _("A problem may have {limit} constraints.")
                raise InputError(message.format(limit=MOST_CONSTRAINTS), "subject_to")
    return constraints


def _place(text: str, left: str, right: str, position: int | None) -> int | None:
    """From a position in the two sides joined to one in `text`. None if that side was rewritten on the way."""
    if position is None:
        return None
    side, position = (left, position) if position < len(left) else (right, position - len(left))
    found = re.search(rf"(?<!\w){re.escape(side)}(?!\w)", text)
    return found.start() + position if found else None
