"""How an experiment's figure is laid out."""

from typing import Literal

from gdviz.core.frozen import Frozen

ViewName = Literal["curve", "map", "surface", "loss", "fit", "network", "confusion"]
Preset = Literal["column", "page", "slide"]
Contours = Literal["filled", "lines"]

NONE, AUTO, ALL = "none", "auto", "all"
"""For a title or a label: leave it out, or take gdviz's own. For a view: each that is not named."""


class FigureLayout(Frozen, frozen=True):
    """How a figure was last exported. An export that says nothing else follows it.

    `export.figures.options` describes and checks the fields from `preset` on.
    """

    views: tuple[ViewName | Literal["sweep"], ...] = ()
    size: tuple[int, int] | str | None = None
    """Pixels, or text such as 3.25x2.4in."""
    theme: Literal["print", "light", "dark"] = "print"
    preset: Preset | None = None
    dpi: float | None = None
    font: str | None = None
    font_size: float | None = None
    line_width: float | None = None
    title: str | None = None
    show_formula: bool = False
    view_title: dict[str, str] = {}
    x_label: dict[str, str] = {}
    y_label: dict[str, str] = {}
    z_label: dict[str, str] = {}
    legend: bool = True
    notes: bool = True
    contours: Contours = "filled"
    transparent: bool = False
    arrows: bool = False
