"""Labels, points and lines that the user puts on a plot."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.frozen import Frozen
from gdviz.core.i18n import N_, Text, _, localized
from gdviz.core.settings import number
from gdviz.experiment.plots import Against, Plot

MOST_ANNOTATIONS = 100
LONGEST_TEXT = 200

Kind = Literal["label", "point", "line", "arrow", "horizontal", "vertical"]
On = Literal["map", "curve", "fit", "sweep", Plot]
"""A view, or for the Loss view the quantity that it plots."""

KINDS: dict[Kind, str] = {
    "label": N_("Label"),
    "point": N_("Point"),
    "line": N_("Line"),
    "arrow": N_("Arrow"),
    "horizontal": N_("Horizontal line"),
    "vertical": N_("Vertical line"),
}
WITH_TWO_ENDS = "line", "arrow"
ACROSS = {"vertical": 0, "horizontal": 1}
"""The kinds that cross the whole plot, and the axis on which each has its one number."""


class Annotation(Frozen, frozen=True):
    """Its numbers are those on the axes of the plot that it is `on`, never their logarithms.

    Attributes:
        at: (x, y). For a horizontal line only y, and for a vertical one only x.
        to: the other end of a line, or the tip of an arrow.
        against: on the Loss view, what x counts.
        axes: on a map of more than two parameters, the slice, as in `View.axes`. With none, the default one.
        start: where the start lay on principal directions. They follow the runs, and this tells when they have turned.
        sweep: on a sweep, the settings.
    """

    on: On
    at: tuple[float, float] | float
    kind: Kind = "label"
    to: tuple[float, float] | None = None
    text: Text = ""
    against: Against = "steps"
    axes: tuple[int, int] | Literal["principal"] | None = None
    start: tuple[float, float] | None = None
    sweep: tuple[str, ...] = ("lr",)

    @property
    def words(self) -> str:
        """Its text in the current language, as one line."""
        return " ".join(localized(self.text).split())

    @property
    def points(self) -> Array:
        """Shape (1, 2), or (2, 2) with two ends. The number that a line across the plot lacks is NaN."""
        if self.kind in ACROSS:
            return np.where(np.array(ACROSS[self.kind]) == [[0, 1]], self.at, np.nan)
        return np.array([end for end in (self.at, self.to) if end is not None], float)

    def placed(self, points: Array) -> "Annotation":
        """At other `points`. Those numbers that its kind lacks are ignored."""
        at, *rest = map(tuple, points.tolist())
        if self.kind in ACROSS:
            return self.but(at=at[ACROSS[self.kind]], to=None)
        return self.but(at=at, to=rest[0] if self.kind in WITH_TWO_ENDS else None)

    def check(self) -> None:
        if isinstance(self.at, tuple) == (self.kind in ACROSS):
            raise _refusal(_("A horizontal or vertical line is at one number, and any other annotation at two."))
        if (self.to is None) == (self.kind in WITH_TWO_ENDS):
            raise _refusal(_("A line or an arrow needs “to”, and no other annotation has it."))
        for value in *np.ravel(self.at), *(self.to or ()), *(self.start or ()):
            number(value, "annotations")
        if self.at == self.to:
            raise _refusal(_("The two ends of a line must differ."))
        if self.kind == "label" and not self.words:
            raise _refusal(_("A label needs a text."))
        texts = self.text.values() if isinstance(self.text, dict) else [self.text]
        if any(len(text) > LONGEST_TEXT for text in texts):
            raise _refusal(_("An annotation's text may have {limit} characters.").format(limit=LONGEST_TEXT))


def check_annotations(annotations: Sequence[Annotation]) -> None:
    if len(annotations) > MOST_ANNOTATIONS:
        raise _refusal(_("A scene may have {limit} annotations.").format(limit=MOST_ANNOTATIONS))
    for annotation in annotations:
        annotation.check()


def _refusal(message: str) -> InputError:
    return InputError(message, "annotations")
