"""Colours, type and line widths."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdviz.core import Array

Lch = tuple[float, float, float]

BODY_TYPE, PATH_WIDTH = 12, 2.0
"""Pixels, before `Theme.scale`."""


@dataclass(frozen=True)
class Theme:
    """How a picture looks.

    Attributes:
        ramp: from low loss to high, in OKLCH.
        scale: multiplies type and lines, for a projector.
        font: a family's name. With none, the application's.
        weight: multiplies the width of paths and curves.
        exact: whether the figure has a type size. All labels then have it, and margins are tight.
        filled: whether a map has colour between its contours.
    """

    dark: bool
    paper: str
    panel: str
    ink: str
    muted: str
    line: str
    accent: str
    good: str
    warn: str
    bad: str
    racers: tuple[str, ...]
    terms: tuple[str, str, str, str]
    ramp: tuple[Lch, Lch]
    scale: float = 1.0
    font: str = ""
    weight: float = 1.0
    exact: bool = False
    filled: bool = True

    def scaled(self, scale: float) -> "Theme":
        return replace(self, scale=scale)

    def cleared(self) -> "Theme":
        """With transparent paper. Grounds, halos and the plates under labels are all of that colour, and so go."""
        return replace(self, paper="#00" + self.solid_paper[1:])

    @property
    def is_clear(self) -> bool:
        return self.paper != self.solid_paper

    @property
    def solid_paper(self) -> str:
        """For what must show even if the paper is clear."""
        return "#" + self.paper[-6:]

    @property
    def path_width(self) -> float:
        return PATH_WIDTH * self.weight * self.scale

    @property
    def mark_scale(self) -> float:
        """Multiplies the dots and balls on a path, which follow its width a little."""
        return self.scale * math.sqrt(self.weight) * (0.8 if self.exact else 1)

    @cached_property
    def colormap(self) -> Array:
        """256 RGB rows. Lightness changes evenly, so equal steps of height look equal, also in grey."""
        lightness, chroma, hue = np.linspace(*self.ramp, 256).T
        lab = np.array([lightness, chroma * np.cos(np.radians(hue)), chroma * np.sin(np.radians(hue))])
        cones = np.array([[1, 0.39634, 0.21580], [1, -0.10556, -0.06385], [1, -0.08948, -1.29149]]) @ lab
        mix = np.array([[4.07674, -3.30771, 0.23097], [-1.26844, 2.60976, -0.34132], [-0.00420, -0.70342, 1.70761]])
        linear = np.clip(mix @ cones**3, 0, 1)
        srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
        return np.asarray(np.round(255 * srgb.T), np.uint8)

    def colors(self, level: Array) -> Array:
        """RGBA bytes for heights from 0 to 1. NaN is clear."""
        undefined = np.isnan(level)
        table = np.column_stack([self.colormap, np.full(256, 255, np.uint8)])
        rgba = table.take((np.where(undefined, 0, level).clip(0, 1) * 255).astype(int), axis=0)
        rgba[undefined, 3] = 0
        return np.asarray(rgba)


# The racers' hues are Okabe and Ito's, which stay apart under the common kinds of colour blindness.
LIGHT = Theme(
    dark=False,
    paper="#ffffff",
    panel="#f3f5f8",
    ink="#1b2330",
    muted="#566174",
    line="#d8dde6",
    accent="#1f63d6",
    good="#0a7a4b",
    warn="#99600a",
    bad="#c42b2b",
    racers=("#d5480a", "#0a5fb4", "#b83a94", "#00875f", "#d99400", "#22262e", "#2ba3e0", "#7a4bd1", "#8a5a2b"),
    terms=("#d01f3c", "#7436d6", "#0b7d55", "#99600a"),
    ramp=((0.985, 0.035, 105), (0.60, 0.095, 262)),
)

DARK = Theme(
    dark=True,
    paper="#12161d",
    panel="#1c222c",
    ink="#e8ecf3",
    muted="#a3aec0",
    line="#333c4a",
    accent="#5c9dff",
    good="#4fd39a",
    warn="#f2b84b",
    bad="#ff7b7b",
    racers=("#ff8442", "#62b8ff", "#f58ad2", "#35d9a4", "#f7dc4a", "#f2f4f8", "#a5e6ff", "#b59bff", "#d2a679"),
    terms=("#ff6b81", "#c3a1ff", "#5fe3a8", "#f2b84b"),
    ramp=((0.345, 0.095, 288), (0.68, 0.09, 188)),
)

PRINT = replace(LIGHT, ink="#000000", muted="#222222", line="#cfcfcf", panel="#f6f6f6")

THEMES = {"light": LIGHT, "dark": DARK, "print": PRINT}
