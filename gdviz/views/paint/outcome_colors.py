"""Colours for outcome maps."""

from functools import lru_cache

import numpy as np
from PySide6.QtGui import QColor

from gdviz.analysis.basins import Basins
from gdviz.core import Array
from gdviz.engine.plan import Status
from gdviz.scene.theme import Theme

_SHADES, _MOST_COLORS = 32, 300
_FIRST = ("#9fcdf5", "#f7dc94", "#e9b3d6", "#9fe0cb", "#f6b793", "#bdb2f2", "#dfeea0")


def rgb(color: QColor | str) -> Array:
    color = QColor(color)
    return np.array([color.red(), color.green(), color.blue()], float)


def status_color(status: Status, theme: Theme) -> QColor:
    colors = {
        Status.CONVERGED: theme.good,
        Status.STALLED: theme.warn,
        Status.MAX_STEPS: "#7f8898",
        Status.DIVERGED: theme.bad,
        Status.UNDEFINED: theme.racers[7],
        Status.EARLY_STOP: theme.racers[2],
    }
    return QColor(colors[status])


def basin_color(index: int, theme: Theme) -> QColor:
    """Softer than the racers' colours, which are drawn over them."""
    if index < len(_FIRST):
        color = QColor(_FIRST[index])
    else:
        color = QColor.fromHslF(0.381966 * index % 1, 0.6, 0.8)
    if theme.dark:
        return QColor.fromHslF(color.hslHueF(), 0.36, 0.41)
    return color


@lru_cache(maxsize=1)
def basin_colors(basins: Basins, theme: Theme) -> Array:
    """RGBA bytes [x, y]: each start in its minimum's colour, darker the longer it took. Grey where it reached none."""
    logs = np.log(np.maximum(basins.steps, 1), dtype=np.float32)
    reached = basins.label >= 0
    some = logs[reached][:: 1 + logs.size // 5000]
    if len(some):
        low, high = np.percentile(some, [0, 99.5])
    else:
        low, high = (0.0, 1.0)
    shade = ((logs - float(low)) * float((_SHADES - 1) / max(high - low, 1.0))).clip(0, _SHADES - 1).astype(np.int32)
    palette = np.full((len(basins.colors) + 1, _SHADES, 4), 255, np.uint8)
    colors = np.array([rgb(basin_color(int(index), theme)) for index in basins.colors[:_MOST_COLORS]]).reshape(-1, 1, 3)
    shaded = (colors * np.linspace(1.04, 0.68, _SHADES)[:, None]).clip(0, 255)
    palette[:-1, :, :3] = np.resize(shaded, palette[:-1, :, :3].shape)
    palette[-1, :, :3] = rgb(theme.line)
    return np.asarray(palette.view(np.uint32).ravel()[basins.label * _SHADES + shade])[..., None].view(np.uint8)
