"""What a 2-D view says about its title and axes, and the room that they leave."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QFontMetricsF

from gdviz.analysis.landscape import Box
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import Ticks, linear_ticks
from gdviz.views.paint.captions import OwnWords, label_size
from gdviz.views.paint.styling import themed_font

Ticker = Callable[[float, float, float], Ticks]
"""From an axis's low, its high and the most ticks that fit, to its ticks."""

_MAX_ASPECT = 1.1
"""Of height to width. A tall thin plot reads badly."""


@dataclass(frozen=True)
class Frame:
    """The title, notes and axes of a 2-D view.

    Attributes:
        notes: Remarks beside the title: all that is scaled, sliced or left out.
        box: (x low, x high, y low, y high), in the plot's coordinates.
        square: Whether both axes have the same scale.
        side: Pixels to keep free on the right, as for a colour bar.
        fills: Whether the plot takes all the height that there is, however narrow the view.
    """

    title: str
    notes: tuple[str, ...]
    x_name: str
    y_name: str
    box: Box
    x_ticks: Ticker = linear_ticks
    y_ticks: Ticker = linear_ticks
    grid: bool = True
    square: bool = False
    side: float = 0.0
    fills: bool = False


def widest_label(ticks: Ticks, metrics: QFontMetricsF) -> float:
    return max((metrics.horizontalAdvance(words) for _at, words in ticks), default=0)


def most_y_ticks(height: float, line: float, theme: Theme) -> float:
    return height / line / (1.9 if theme.exact else 2.4)


def margins(frame: Frame, theme: Theme) -> tuple[float, float]:
    """The pixels left of the y axis's numbers and under the plot. An own name takes only what it needs."""
    line = QFontMetricsF(themed_font(theme, 11.5)).height()
    across, down = (
        label_size(name, theme).height() if isinstance(name, OwnWords) else line
        for name in (frame.y_name, frame.x_name)
    )
    if theme.exact:
        return across + 9, line + down + 6
    return across + 18, line + down + 12


def plot_area(frame: Frame, size: QSize, top: float, theme: Theme) -> QRectF:
    """The pixels below `top` that the axes' numbers and names leave for the plot."""
    x0, x1, y0, y1 = frame.box
    metrics = QFontMetricsF(themed_font(theme, 11.5))
    line, (beside, below) = metrics.height(), margins(frame, theme)
    height = max(size.height() - top - below, 20)
    widest = widest_label(frame.y_ticks(y0, y1, most_y_ticks(height, line, theme)), metrics)
    left, right = beside + max(widest, 1.2 * line), 1.1 * line
    if theme.exact:  # The last number may stand at the very end of its axis.
        right = widest_label(frame.x_ticks(x0, x1, 6), metrics) / 2 + 2
    width = max(size.width() - left - max(frame.side * theme.scale, right), 20)
    if frame.square:
        unit = min(width / (x1 - x0), height / (y1 - y0))
        left += (width - unit * (x1 - x0)) / 2
        top += (height - unit * (y1 - y0)) / 2
        width, height = unit * (x1 - x0), unit * (y1 - y0)
    elif height > _MAX_ASPECT * width and not frame.fills:
        top += (height - _MAX_ASPECT * width) / 2
        height = _MAX_ASPECT * width
    return QRectF(left, top, width, height)
