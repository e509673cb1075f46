"""Labels that show typeset mathematics. They take their font and colour as any label does, from the style sheet."""

import math

from PySide6.QtCore import QEvent, QPointF, QSize, Qt, QTimer
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel

from gdviz.core.markup import Equation, is_marked, plain
from gdviz.views.typeset.background import when_typeset
from gdviz.views.typeset.block import Block

_NARROWEST = 40
_WIDEST_HINT = 600
"""Pixels."""

_SCALES = 1.0, 0.9, 0.8, 0.7, 0.6, 0.5
"""A label that is given less room than it asked for shrinks its content by the first of these that fits."""

_MOST_WIDTHS = 12
"""Layouts that are kept. Qt asks for the height at several widths."""


class _TypesetLabel(QLabel):
    """It wraps, and never widens what it is in. `text()` is the plain reading, which a screen reader gets too."""

    def __init__(self, role: str) -> None:
        self._wanted: str | Equation | None = None
        self._shown: str | Equation | None = None
        """None where the label's own plain text will do."""
        self._blocks: dict[int, Block] = {}
        self._waiting = False
        self._held_height: int | None = None
        super().__init__(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumWidth(_NARROWEST)

    @property
    def pending(self) -> bool:
        """Whether the worker has yet to typeset what it should show."""
        return self._waiting

    def _show(self, content: str | Equation | None, text: str, keep: bool) -> None:
        """With `keep`, what is on show stays until the new content is typeset, so that a drag does not flicker."""
        super().setText(text)
        if content == self._wanted:
            return
        self._wanted = content
        if not (keep and self._shown and content):
            self._use(content)
        if content and not self._waiting:
            self._waiting = True
            QTimer.singleShot(0, self, self._catch_up)

    def _catch_up(self) -> None:
        """One request is under way at a time, so a drag builds up no queue."""
        content = self._wanted
        self._waiting = bool(content and Block(content, self.font(), wait=False).pending)
        if self._waiting:
            when_typeset(self, lambda: self._arrived(content))
        else:
            self._use(content)

    def _arrived(self, content: str | Equation | None) -> None:
        if isinstance(content, Equation) and self._wanted:
            self._use(content)
        self._catch_up()

    def _use(self, content: str | Equation | None) -> None:
        self._shown = content
        self._blocks.clear()
        self.updateGeometry()
        self.update()

    def _margins(self) -> QSize:
        return self.size() - self.contentsRect().size()

    def block(self, width: int) -> Block:
        """As it is laid out in a label of this width."""
        if width not in self._blocks:
            if len(self._blocks) >= _MOST_WIDTHS:
                self._blocks.clear()
            room = width - self._margins().width() if self.wordWrap() else math.inf
            centred = bool(self.alignment() & Qt.AlignmentFlag.AlignHCenter)
            self._blocks[width] = Block(self._shown or "", self.font(), max(room, 1), False, centred)
        return self._blocks[width]

    def heightForWidth(self, width: int) -> int:
        if self._held_height:
            return self._held_height
        if not self._shown:
            return super().heightForWidth(width)
        return int(self.block(width).size.height()) + self._margins().height()

    def sizeHint(self) -> QSize:
        if not self._shown:
            return super().sizeHint()
        widest = _WIDEST_HINT * self.fontMetrics().height() // 16
        return self.block(min(widest, self.maximumWidth())).size.toSize() + self._margins() + QSize(3, 0)

    def minimumSizeHint(self) -> QSize:
        if not self._shown:
            return super().minimumSizeHint()
        return QSize(_NARROWEST, self.fontMetrics().height()) if self.wordWrap() else self.sizeHint()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.FontChange, QEvent.Type.StyleChange):
            self._use(self._shown)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._shown:
            super().paintEvent(event)
            return
        area = self.contentsRect()
        for scale in _SCALES:
            block = self.block(round(area.width() / scale) + self._margins().width())
            if scale * block.size.height() <= area.height() + 1 and scale * block.size.width() <= area.width() + 1:
                break
        size = (block.size * scale).toSize()
        place = self.style().alignedRect(Qt.LayoutDirection.LeftToRight, self.alignment(), size, area)
        with QPainter(self) as painter:
            self.drawFrame(painter)
            painter.translate(max(place.left(), area.left()), max(place.top(), area.top()))
            painter.scale(scale, scale)
            block.paint(painter, QPointF(), self.palette().color(self.foregroundRole()))


class WordsLabel(_TypesetLabel):
    """A lesson's words, with their markup. With none, it is a plain label."""

    def __init__(self, words: str = "", role: str = "") -> None:
        super().__init__(role)
        self.setText(words)

    def setText(self, words: str) -> None:
        self._show(words if is_marked(words) else None, plain(words), keep=False)


class FormulaLabel(_TypesetLabel):
    """One formula. Without one, it takes no room."""

    def __init__(self, role: str = "") -> None:
        super().__init__(role)

    def set_equation(self, equation: Equation | None, steady: bool = False) -> None:
        """While `steady`, as in a drag, it keeps its height, so that nothing moves under the mouse."""
        held = self.height() if steady and self.isVisible() else None
        if held != self._held_height:
            self._held_height = held
            self.updateGeometry()
        self._show(equation if equation and equation.latex else None, equation.text if equation else "", keep=True)
        self.setVisible(equation is not None)
