"""Colours for outcome maps."""

import numpy as np
from PySide6.QtGui import QColor

from gdviz.core import Array
from gdviz.study.basins import Basins
from gdviz.views.theme import Theme

_FIRST = ("#9fcdf5", "#f7dc94", "#e9b3d6", "#9fe0cb", "#f6b793", "#bdb2f2", "#dfeea0")


def rgb(color: QColor | str) -> Array:
    color = QColor(color)
    return np.array([color.red(), color.green(), color.blue()], float)


def slowness(steps: Array, among: Array) -> Array:
    """From 0 for the quickest run `among` some to 1 for the slowest, on a log scale."""
    logs = np.log(np.maximum(steps, 1))
    low, high = np.percentile(logs[among], [0, 99.5]) if among.any() else (0, 1)
    return np.asarray(((logs - low) / max(high - low, 1.0)).clip(0, 1))


def basin_color(index: int, theme: Theme) -> QColor:
    """Softer than the racers' colours, which are drawn over them."""
    color = QColor(_FIRST[index]) if index < len(_FIRST) else QColor.fromHslF(0.381966 * index % 1, 0.6, 0.8)
    return color.darker(165) if theme.dark else color


def basin_colors(basins: Basins, theme: Theme) -> Array:
    """RGBA bytes [x, y]: each start in its minimum's colour, darker the longer it took. Grey where it reached none."""
    palette = np.array([*(rgb(basin_color(int(index), theme)) for index in basins.colors), rgb(theme.line)])
    reached = basins.label >= 0
    shade = np.where(reached, 1.04 - 0.36 * slowness(basins.steps, reached), 1.0)
    rgba = np.full((*basins.label.shape, 4), 255, np.uint8)
    rgba[..., :3] = (palette[basins.label] * shade[..., None]).clip(0, 255)
    return rgba
