"""Labels, points and lines that the user puts on a plot."""

from typing import Literal

from gdviz.core.frozen import Frozen
from gdviz.core.i18n import Text


class Annotation(Frozen, frozen=True):
    """A label or a point `at` a place, or a line from there `to` another, in the coordinates of the plot it is `on`."""

    on: Literal["curve", "map", "loss", "fit", "sweep"]
    at: tuple[float, float]
    kind: Literal["label", "point", "line"] = "label"
    to: tuple[float, float] | None = None
    text: Text = ""

    def check(self) -> None:
        pass
