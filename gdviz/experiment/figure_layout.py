"""How an experiment's figure is laid out."""

from typing import Literal

from gdviz.core.frozen import Frozen

ViewName = Literal["curve", "map", "surface", "loss", "fit", "network", "confusion"]


class FigureLayout(Frozen, frozen=True):
    """How a figure was last exported. An export that says nothing else follows it."""

    views: tuple[ViewName | Literal["sweep"], ...] = ()
    size: tuple[int, int] | None = None
    theme: Literal["print", "light", "dark"] = "print"
