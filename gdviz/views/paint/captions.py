"""A view's title and axis labels, where a figure gives its own. Those are typeset, and gdviz's stay plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from gdviz.core.i18n import N_, _
from gdviz.scene.theme import BODY_TYPE, Theme
from gdviz.views.paint import marks
from gdviz.views.paint.styling import themed_font
from gdviz.views.typeset.block import Block

_SEEN_FROM_THE_TICKS = N_("log scale"), N_("log height")
"""Notes that go with the view's own title."""
_INSET = 3
"""Pixels from a view's edge to its header, where margins are tight."""


class OwnWords(str):
    """A label that the user wrote, which may hold `$…$`."""


@dataclass(frozen=True)
class Captions:
    """None leaves the view's own words, and empty words leave none. `z` names the height, or its colour bar."""

    title: OwnWords | None = None
    x: OwnWords | None = None
    y: OwnWords | None = None
    z: OwnWords | None = None
    notes: bool = True
    said: tuple[str, ...] = ()
    """Notes that the figure has elsewhere."""

    def names(self, usual: Sequence[str]) -> list[str]:
        """Of two or three axes."""
        return [name if own is None else own for name, own in zip(usual, (self.x, self.y, self.z), strict=False)]

    def height_name(self, usual: str) -> str:
        return usual if self.z is None else self.z

    def header(self, painter: QPainter | None, width: float, title: str, notes: Sequence[str], theme: Theme) -> float:
        """The title, and the notes on what is scaled, sliced or left out. Returns the height that they take."""
        if self.title is not None:
            notes = [note for note in notes if note not in map(_, _SEEN_FROM_THE_TICKS)]
        note = " · ".join(each for each in notes if each not in self.said) if self.notes else ""
        if self.title is None and not theme.exact:
            return marks.header(painter, width, title, note, theme)
        inset = _INSET if theme.exact else 10
        words = title if self.title is None else self.title
        block = Block(words, themed_font(theme, 13, bold=True), width - 2 * inset)
        size = block.size if words else QSizeF(0, 0)
        metrics = QFontMetricsF(themed_font(theme, 11.5))
        left, top = inset + size.width() + 8, 2 + block.baseline - metrics.ascent()
        if not words or left + metrics.horizontalAdvance(note) > width - inset:
            left, top = inset, 2 + size.height()
        room, flags = QRectF(left, top, width - left - inset + 1, 999), Qt.TextFlag.TextWordWrap
        if painter:
            block.paint(painter, QPointF(inset, 2), theme.ink)
            painter.setFont(themed_font(theme, 11.5))
            painter.setPen(theme.muted)
            painter.drawText(room, flags, note)
        bottom = top + metrics.boundingRect(room, flags, note).height() if note else 0
        return max(bottom, 2 + size.height()) + 3


def label_size(words: str, theme: Theme, size: float = BODY_TYPE) -> QSizeF:
    font = themed_font(theme, size)
    if isinstance(words, OwnWords):
        return Block(words, font).size if words else QSizeF(0, 0)
    return QSizeF(QFontMetricsF(font).horizontalAdvance(words), QFontMetricsF(font).height())


def paint_label(
    painter: QPainter,
    at: marks.Point,
    words: str,
    theme: Theme,
    most: float,
    anchor: marks.Point = (0.5, 0.5),
    size: float = BODY_TYPE,
) -> None:
    """As `marks.text`, in `most` pixels. What is longer is cut off, or shrinks if it is the user's or for a paper."""
    if most <= 0:
        return
    painter.setFont(themed_font(theme, size))
    if not (isinstance(words, OwnWords) or theme.exact):
        brief = QFontMetricsF(painter.font()).elidedText(words, Qt.TextElideMode.ElideRight, most)
        marks.text(painter, at, brief, theme.ink, anchor)
        return
    whole = label_size(words, theme, size)
    painter.save()
    painter.translate(at[0], at[1])
    painter.scale(*[most / max(whole.width(), most)] * 2)
    if isinstance(words, OwnWords):
        corner = QPointF(-anchor[0] * whole.width(), -anchor[1] * whole.height())
        Block(words, painter.font()).paint(painter, corner, theme.ink)
    else:
        marks.text(painter, (0, 0), words, theme.ink, anchor)
    painter.restore()
