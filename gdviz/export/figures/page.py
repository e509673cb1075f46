"""A picture's size on paper, in pixels, and in the units in which its views are laid out."""

import math
from dataclasses import dataclass, replace

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.experiment.figure_layout import NONE, FigureLayout
from gdviz.export.figures.sizes import MOST_SIDE, MOST_VIDEO_SIDE, POINTS_PER_INCH, Size, inches
from gdviz.scene.theme import BODY_TYPE

PRESETS = {
    "column": FigureLayout(size="3.25in", font_size=8, line_width=1, title=NONE),
    "page": FigureLayout(size="6.75in", font_size=8, line_width=1, title=NONE),
    "slide": FigureLayout(size="960x540pt", font_size=18),
}
PRESET_FIELDS = "size", "font_size", "line_width", "title"

SCREEN_DPI, _PRINT_DPI, _VIDEO_DPI = 96, 300, 144
"""A browser's pixel, what journals ask for, and what makes a slide 1920 by 1080."""
_LEAST_USUAL_TYPE = 8
"""Points. On paper, type that is left to grow with the figure is never smaller."""

_BORDER = 10
"""Units."""

_AREAS = {1: 560 * 420, 2: 860 * 400}
_AREA_OF_MORE = 940 * 620
"""Unless the type has a size, the sheet has a fixed area. So a figure looks the same at any size."""
_LEAST_SHEET = 130
"""Units. On a shorter side, the legend and the axes' labels would leave no room for a plot."""
_MOST_SHEET = 6000
"""Units. Type on a longer side could not be read, and the views would be slow."""
_VIEW_WIDTH, _VIEW_HEIGHT, LEGEND_HEIGHT = 230, 170, 25
"""Units: the least in which a view reads well."""
_VIEW_ASPECT, _TALLEST_ROW = 1.35, 260
"""Where only the width is given: the shape of a lone view, and the height in units of each of several rows."""


@dataclass(frozen=True)
class Page:
    """What a picture is drawn on.

    Attributes:
        inches: the width and height.
        unit: in points, the unit of the sheet on which the views are laid out. Body type is `BODY_TYPE` units.
        exact: whether type has a size of its own. All of it then has that size, and margins are tight.
        open_ended: whether the height may be changed to suit the views.
        border: blank units all round, where no paper's margin will lie around tight ones.
    """

    inches: tuple[float, float]
    dpi: float
    unit: float
    exact: bool = False
    open_ended: bool = False
    border: int = 0

    @classmethod
    def of(cls, size: Size | str, views: int, layout: FigureLayout, kind: str = "png", video: bool = False) -> "Page":
        """For so many views, in a file of this `kind`. Of the `layout`, it reads the dpi, font size and preset."""
        if isinstance(size, str):
            dpi = layout.dpi or (_VIDEO_DPI if video else _PRINT_DPI)
            sides = inches(size)
        else:
            dpi = layout.dpi or SCREEN_DPI
            sides = [side / dpi for side in size]
        width = sides[0]
        height = sides[1] if len(sides) > 1 else width / _VIEW_ASPECT
        unit = POINTS_PER_INCH * math.sqrt(width * height / _AREAS.get(views, _AREA_OF_MORE))
        if layout.font_size:
            unit = layout.font_size / BODY_TYPE
        elif isinstance(size, str):
            unit = max(math.floor(unit * BODY_TYPE), _LEAST_USUAL_TYPE) / BODY_TYPE
        page = cls((width, height), dpi, unit, isinstance(size, str) or bool(layout.font_size))
        if page.exact and (video or layout.preset == "slide"):
            page = replace(page, border=_BORDER)
        if len(sides) == 1:
            page = replace(page._with_rows_for(views), open_ended=not page.border)
        if video and isinstance(size, str):  # H.264 needs even sides.
            even = [2 * round(side * dpi / 2) / dpi for side in page.inches]
            page = replace(page, inches=(even[0], even[1]))
        most = MOST_VIDEO_SIDE if video else MOST_SIDE
        page._check(math.inf if kind in ("svg", "pdf") else most)
        return page

    @property
    def pixels(self) -> Size:
        return round(self.inches[0] * self.dpi), round(self.inches[1] * self.dpi)

    @property
    def points(self) -> tuple[float, float]:
        return self.inches[0] * POINTS_PER_INCH, self.inches[1] * POINTS_PER_INCH

    @property
    def sheet(self) -> tuple[float, float]:
        """The width and height in units."""
        return self.points[0] / self.unit, self.points[1] / self.unit

    @property
    def ratio(self) -> float:
        """Pixels to the unit."""
        return self.unit * self.dpi / POINTS_PER_INCH

    @property
    def capacity(self) -> int:
        """How many views read well on it."""
        return self.across * max(1, int((self.sheet[1] - LEGEND_HEIGHT) / _VIEW_HEIGHT))

    @property
    def across(self) -> int:
        """How many read well side by side."""
        return max(1, int(self.sheet[0] / _VIEW_WIDTH))

    def with_height(self, units: float) -> "Page":
        """Rounded up to a whole point."""
        return replace(self, inches=(self.inches[0], math.ceil(units * self.unit) / POINTS_PER_INCH))

    def within(self, pixels: Size) -> "Page":
        """The same page at the resolution that fits it into a preview."""
        return replace(self, dpi=min(pixels[0] / self.inches[0], pixels[1] / self.inches[1]))

    def described(self, with_pixels: bool) -> str:
        (width, height), points = self.inches, self.unit * BODY_TYPE
        words = _("{width:.3g} × {height:.3g} in ({width_mm:.0f} × {height_mm:.0f} mm), type of {points:.3g} pt")
        words = words.format(width=width, height=height, width_mm=25.4 * width, height_mm=25.4 * height, points=points)
        if with_pixels:
            across, down = self.pixels
            return " · ".join([_("{width} × {height} pixels").format(width=across, height=down), words])
        return words

    def _with_rows_for(self, views: int) -> "Page":
        width, rows = self.sheet[0], math.ceil(views / self.across)
        if views == 1:
            return self.with_height(min(width / _VIEW_ASPECT, 1.5 * _TALLEST_ROW))
        across = math.ceil(views / rows)
        return self.with_height(
            LEGEND_HEIGHT + rows * max(min(width / across * (0.9 if across > 1 else 0.55), _TALLEST_ROW), _VIEW_HEIGHT)
        )

    def _check(self, most_pixels: float) -> None:
        if max(self.pixels) > most_pixels:
            message = _("At {dpi:g} dpi this size is {pixels:,} pixels long, and the most is {most:,}. Lower the dpi.")
            raise InputError(message.format(dpi=self.dpi, pixels=max(self.pixels), most=most_pixels), "dpi")
        if self.exact and min(self.sheet) < _LEAST_SHEET:
            message = _("Type of {points:g} pt leaves no room for a plot. Choose a larger size or a smaller font size.")
            raise InputError(message.format(points=self.unit * BODY_TYPE), "font_size")
        if self.exact and max(self.sheet) > _MOST_SHEET:
            message = _("Type of {points:g} pt could not be read at this size. Choose a larger font size.")
            raise InputError(message.format(points=self.unit * BODY_TYPE), "font_size")


def with_preset(layout: FigureLayout) -> FigureLayout:
    """With its preset's values for what it leaves open."""
    if layout.preset is None:
        return layout
    open_fields = [name for name in PRESET_FIELDS if getattr(layout, name) is None]
    return layout.but(**{name: getattr(PRESETS[layout.preset], name) for name in open_fields})
