"""The title and the formula over a figure or a video."""

import math

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from gdviz.core.i18n import _, localized
from gdviz.core.markup import Equation
from gdviz.experiment.figure_layout import AUTO, NONE, FigureLayout
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.scene import Scene
from gdviz.views.paint.styling import themed_font
from gdviz.views.typeset.block import Block
from gdviz.views.typeset.equations import constraints_of, loss_of

_TITLE_TYPE = 17
"""Pixels, on a screen or a slide."""
_MARGIN, _GAP = 6, 20
"""Pixels: at the sides, and between the parts that share a line."""


class Heading:
    """The title has a line of its own, and the equations share theirs as far as they fit. All are centred."""

    def __init__(self, scene: BaseScene[BaseRunner], layout: FigureLayout, width: float, is_for_print: bool) -> None:
        theme, room = scene.theme, width - 2 * _MARGIN
        race = scene.race if isinstance(scene, Scene) else None
        title = layout.title
        if title == AUTO:
            title = localized(race.experiment.title) if race else ""
        lines: list[list[Block]] = []
        if race and layout.show_formula:
            walls = constraints_of(race)
            parts: list[str | Equation] = list(loss_of(race))
            if walls:
                parts += [_("subject to"), *walls]
            for part in parts:
                block = Block(part, themed_font(theme, 13), room, centred=True)
                if not lines or _width([*lines[-1], block]) > room:
                    lines.append([])
                lines[-1].append(block)
        if title and title != NONE:
            font = themed_font(theme, 13 if is_for_print else _TITLE_TYPE, bold=True)
            lines.insert(0, [Block(title, font, room, centred=True)])
        self._ink = theme.ink
        self._placed: list[tuple[Block, QPointF]] = []
        top = 2.0 if theme.exact else 8.0
        for line in lines:
            left, baseline = (width - _width(line)) / 2, top + max(block.baseline for block in line)
            for block in line:
                self._placed.append((block, QPointF(left, baseline - block.baseline)))
                left += block.size.width() + _GAP
                top = max(top, baseline - block.baseline + block.size.height() + 3)
        self.height = math.ceil(top) if lines else 0

    def paint(self, painter: QPainter) -> None:
        for block, corner in self._placed:
            block.paint(painter, corner, self._ink)


def _width(line: list[Block]) -> float:
    return sum(block.size.width() for block in line) + _GAP * (len(line) - 1)
