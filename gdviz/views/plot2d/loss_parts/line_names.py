"""The names at the heads of lines, kept apart and in the order of their lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from gdviz.core import Array
from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, themed_font

_SIZE, _SMALLEST = 11.5, 8.0
"""Of the type. It shrinks where the names would not fit under each other."""


@dataclass(frozen=True, eq=False)
class LineName:
    """`head` is a pixel (2,)."""

    words: str
    head: Array
    color: QColor


def spread(wanted: Array, gap: float, low: float, high: float) -> Array:
    """The places nearest to the ascending `wanted` (N,) that are `gap` apart, from `low` to `high`.

    By pooling adjacent violators.
    """
    offsets = gap * np.arange(len(wanted))
    pools: list[list[float]] = []
    for place in (wanted - offsets).tolist():
        pools.append([place])
        while len(pools) > 1 and sum(pools[-2]) / len(pools[-2]) > sum(pools[-1]) / len(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    pooled = np.array([sum(pool) / len(pool) for pool in pools for _member in pool])
    return np.asarray(pooled.clip(low, max(low, high - offsets[-1])) + offsets)


def paint_line_names(painter: QPainter, names: Sequence[LineName], area: QRectF, theme: Theme) -> list[QRectF]:
    """Beside the heads, each with a thin line to its own. Lines that meet and share a name share a label.

    Returns the labels' boxes.
    """
    line = QFontMetricsF(themed_font(theme, _SIZE, bold=True)).height() + 3
    shown: list[LineName] = []
    for name in sorted(names, key=lambda name: name.head[1]):
        near = [index for index, each in enumerate(shown) if name.head[1] - each.head[1] < line]
        twins = [index for index in near if shown[index].words == name.words]
        if twins:
            shown[twins[0]] = replace(shown[twins[0]], color=QColor(theme.ink))
        else:
            shown.append(name)
    if not shown:
        return []
    font = themed_font(theme, np.clip(_SIZE * 0.9 * area.height() / (line * len(shown)), _SMALLEST, _SIZE), bold=True)
    metrics, reach = QFontMetricsF(font), 16 * theme.scale
    line = metrics.height() + 3
    heads = np.array([name.head for name in shown])
    widths = np.array([metrics.horizontalAdvance(name.words) + 8 for name in shown])
    side = np.where(heads[:, 0] + reach + widths.max() < area.right(), 1, -1)
    lifted = heads[:, 1] - 0.7 * line * (side.min() < 0)  # On the left, a name would hide its own line.
    stack = line * len(shown)
    is_cluster = len(shown) > 1 and side.max() < 0 and np.ptp(heads[:, 1]) < stack and np.ptp(heads[:, 0]) < reach
    is_key = is_cluster and heads[0, 1] - area.top() > stack + line
    if is_key:  # Beside lines that end together, the names would hide those ends. Above them, the colours tell.
        lifted, reach = heads[0, 1] - stack + line * np.arange(len(shown)), 0.0
    rows = spread(lifted, line, area.top() + line / 2 + 2, area.bottom() - line / 2 - 2)
    edges, boxes = np.column_stack([heads[:, 0] + side * reach, rows]), []
    for name, edge in zip(shown, edges, strict=True):
        if not is_key:
            marks.segments(painter, name.head[None], edge[None], marks.pen(faded(name.color, 0.6), theme.scale))
    for name, edge, shift in zip(shown, edges, side * widths / 2, strict=True):
        taken: list[QRectF] = []
        marks.tag(painter, (edge[0] + shift, edge[1]), name.words, name.color, theme, area, taken, font)
        boxes += taken
    return boxes
