"""Some typeset formulas in order: one to a row, or where height is short, as many as fit."""

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from gdviz.core.markup import Equation
from gdviz.views.typeset.labels import FormulaLabel

_LEADING = 2
"""Pixels between rows."""


class Equations(QWidget):
    """Its owner calls `lay_out` when it gets a layout request."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[FormulaLabel] = []

    def set_equations(self, equations: Sequence[Equation], colors: Sequence[str] = ()) -> None:
        while len(self.lines) < len(equations):
            self.lines.append(FormulaLabel())
            self.lines[-1].setParent(self)
        for at, line in enumerate(self.lines):
            line.set_equation(equations[at] if at < len(equations) else None)
        for line, color in zip(self.lines, colors, strict=False):
            sheet = f"color: {color};"
            if line.styleSheet() != sheet:
                line.setStyleSheet(sheet)
        self.updateGeometry()

    @property
    def widest(self) -> int:
        """The width in which no formula would wrap."""
        return max((line.sizeHint().width() for line in self.lines if not line.isHidden()), default=0)

    def lay_out(self, width: int, packed: bool) -> None:
        """Place the formulas in this width, and take the height that they need."""
        rows: list[list[tuple[FormulaLabel, int]]] = []
        left = width
        for line in self.lines:
            if line.isHidden():
                continue
            line.ensurePolished()
            needed = line.sizeHint().width()
            if not packed or left + needed > width:
                rows.append([])
                left = 0
            rows[-1].append((line, left))
            left += needed + line.fontMetrics().height()
        top = 0
        for row in rows:
            ends = [left for _line, left in row[1:]] + [width]
            places = [(line, left, end - left) for (line, left), end in zip(row, ends, strict=True)]
            height = max(line.heightForWidth(room) for line, _left, room in places)
            for line, left, room in places:
                line.setGeometry(left, top, room, height)
            top += height + _LEADING
        self.setFixedHeight(top)
