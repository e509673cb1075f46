"""The strip under a figure that holds its views' keys."""

import math
from collections.abc import Sequence

from PySide6.QtGui import QPainter

from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.captions import label_size
from gdviz.views.paint.key_collector import Entry
from gdviz.views.paint.styling import themed_font

_INSET, _GAP = 3, 12
"""Units: at the sides, and between entries."""


class KeyStrip:
    """The entries in rows, each row centred."""

    def __init__(self, entries: Sequence[Entry], width: float, theme: Theme) -> None:
        self._theme, self._width = theme, width
        self._line = label_size("x", theme).height()
        self._rows: list[list[Entry]] = []
        for entry in entries:
            if not self._rows or self._length([*self._rows[-1], entry]) > width - 2 * _INSET:
                self._rows.append([])
            self._rows[-1].append(entry)
        self.height = math.ceil(self._line * len(self._rows)) + 2 * bool(entries)

    def _length(self, row: Sequence[Entry]) -> float:
        return sum(label_size(words, self._theme).width() + _GAP for words, _color in row) - _GAP

    def paint(self, painter: QPainter, bottom: float) -> None:
        for index, row in enumerate(self._rows):
            length = self._length(row)
            painter.save()
            painter.setFont(themed_font(self._theme))
            painter.translate(self._width / 2, bottom - self.height + 1 + index * self._line)
            painter.scale(*[min(1, (self._width - 2 * _INSET) / length)] * 2)
            left = -length / 2
            for words, color in row:
                left = marks.text(painter, (left, 0), words, color, (0, 0)).right() + _GAP
            painter.restore()
