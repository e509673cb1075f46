"""The page of This step: lines of numbers as text, under headings that are typeset."""

import html
import math
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

from PySide6.QtCore import QEvent, QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QPainter, QPixmap, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QStyle, QTextBrowser

from gdviz.core.markup import Equation
from gdviz.views.typeset.background import when_typeset
from gdviz.views.typeset.block import Block

_MOST_PICTURES = 100
_PICTURE = "\ufffc"
"""What stands for a picture in a document's text."""


class Heading(NamedTuple):
    equation: Equation
    color: str
    tooltip: str = ""
    anchor: str = ""


class _Picture(NamedTuple):
    url: str
    pixmap: QPixmap


class WorkingPage(QTextBrowser):
    """A heading is drawn once and kept, so a new step costs only its numbers."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self._parts: Sequence[Heading | str] = ()
        self._pictures: dict[tuple[str, str], _Picture | None] = {}
        """By LaTeX and colour. None for what cannot be typeset in this width."""
        self._drawn_for: object = None
        self._width = 0
        self._readings: list[str] = []
        self._numbers = count()
        self._steady: set[str] | None = None
        self.pending = False
        """Whether a heading is plain text until the worker has typeset it."""
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self._fill)

    def show_parts(self, parts: Sequence[Heading | str], changing: bool = False) -> None:
        """Headings, and HTML between them. While `changing`, a heading that is new at each step is left as text."""
        self._steady = None
        if changing:
            self._steady = {part.equation.latex for part in self._parts if isinstance(part, Heading)}
        self._parts = parts
        self._fill()

    def text(self) -> str:
        """With each heading in ordinary characters."""
        return self._read(self.toPlainText(), 0)

    def createMimeDataFromSelection(self) -> QMimeData:
        selection, before = self.textCursor(), QTextCursor(self.document())
        before.setPosition(selection.selectionStart(), QTextCursor.MoveMode.KeepAnchor)
        copied = QMimeData()
        copied.setText(self._read(selection.selection().toPlainText(), before.selectedText().count(_PICTURE)))
        return copied

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        url = QUrl(name).toString()
        return next((each.pixmap for each in self._pictures.values() if each and each.url == url), None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.width() != self._width:  # Else only the scroll bar came or went.
            self._width = self.width()
            self._refill_if_changed()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._refill_if_changed()

    def _refill_if_changed(self) -> None:
        if getattr(self, "_parts", ()) and self._look() != self._drawn_for:
            self._later.start()

    def _read(self, text: str, skipped: int) -> str:
        for reading in self._readings[skipped:]:
            text = text.replace(_PICTURE, reading, 1)
        return text

    def _look(self) -> tuple[int, str, float]:
        """The room for a heading, whether or not the scroll bar is out, and what else its picture depends on."""
        bar = self.style().pixelMetric(QStyle.PixelMetric.PM_ScrollBarExtent, None, self.verticalScrollBar())
        room = self.maximumViewportSize().width() - bar - 2 * round(self.document().documentMargin())
        return room, self.font().key(), self.devicePixelRatioF()

    def _fill(self) -> None:
        look = self._look()
        if look != self._drawn_for or len(self._pictures) > _MOST_PICTURES:
            self._drawn_for = look
            self._pictures.clear()
        was_pending, self.pending, self._readings = self.pending, False, []
        page = "".join(self._heading(part) if isinstance(part, Heading) else part for part in self._parts)
        bar = self.verticalScrollBar()
        place, at_end = bar.value(), 0 < bar.value() == bar.maximum()
        self.setHtml(page)
        bar.setValue(bar.maximum() if at_end else place)
        self.setAccessibleDescription("\n".join(self._readings))
        if self.pending and not was_pending:
            when_typeset(self, self._arrived)

    def _arrived(self) -> None:
        self.pending = False
        self._fill()

    def _heading(self, heading: Heading) -> str:
        picture, text = self._picture(heading), html.escape(heading.equation.text)
        shown = f"<b>{text}</b>"
        if picture:
            size = picture.pixmap.deviceIndependentSize().toSize()
            shown = f"<img src='{picture.url}' width='{size.width()}' height='{size.height()}' alt='{text}'>"
            self._readings.append(heading.equation.text)
        style = f"margin:5px 0 0 0; color:{heading.color}"
        return f"<p style='{style}' title='{html.escape(heading.tooltip)}'><a name='{heading.anchor}'>{shown}</a></p>"

    def _picture(self, heading: Heading) -> _Picture | None:
        latex = heading.equation.latex
        key = latex, heading.color
        if latex and key not in self._pictures and (self._steady is None or latex in self._steady):
            block = Block(heading.equation, self.font(), self._look()[0], wait=False)
            self.pending |= block.pending
            if not block.pending:
                self._pictures[key] = self._drawn(block, heading.color) if block.is_typeset else None
        return self._pictures.get(key)

    def _drawn(self, block: Block, color: str) -> _Picture:
        ratio = self.devicePixelRatioF()
        pixmap = QPixmap(math.ceil((block.size.width() + 2) * ratio), math.ceil(block.size.height() * ratio))
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            block.paint(painter, QPointF(1, 0), color)
        return _Picture(f"formula:{next(self._numbers)}", pixmap)
