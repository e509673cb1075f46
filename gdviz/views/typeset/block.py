"""Words or a formula, wrapped to a width and painted with a QPainter."""

import math
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from PySide6.QtCore import QPointF, QSizeF, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontInfo,
    QFontMetricsF,
    QPainter,
    QPainterPath,
    QPen,
    QTextLayout,
    QTextLine,
    QTextOption,
)

from gdviz.core.markup import Equation, Span, readable, spans
from gdviz.views.typeset.background import pieces_of
from gdviz.views.typeset.outlines import Outline, Piece

MATH_SIZE = 1.16
"""Of mathematics beside the text, so that the small letters of both are as tall."""

_SMALLEST = 0.7
"""The share of its size to which a formula shrinks to fit. One that is still too wide is shown as text."""

_MOST_FORMULAS = 200
"""In one block. Any more stay text."""

_CLEARANCE = 0.12
"""Ems above and below a formula."""

_PATH_EM = 100
"""A path's units in an em. Qt's SVG and PDF round coordinates to a few digits."""

_WEIGHT, _BOLD_WEIGHT = 0.012, 0.04
"""Ems by which strokes are thickened. Outlines are not hinted, and would look pale beside the text."""

_BLANK, _BREAK, _NEW_LINE = "\u00a0", "\u200b", "\u2028"
_UNLIMITED = 1e6
"""Pixels: a width at which nothing wraps."""


class _Inset(NamedTuple):
    """An outline that stands in place of the blank at `place` in the text, at `em` pixels to the em."""

    place: int
    outline: Outline
    em: float
    bold: bool


class Block:
    """A lesson's words, or an `Equation`, laid out in `font` and no wider than `width`.

    A formula breaks after an operator. One that is still too wide shrinks, and at last is shown as text.

    Args:
        wait: False on the GUI thread. Formulas that are not ready are then plain text, and `pending` is true: make
            the block again from `background.when_typeset`.
        centred: whether each line is centred in the block's own width.

    Attributes:
        size: in pixels.
        baseline: of the first line, from the top.
    """

    def __init__(
        self, content: str | Equation, font: QFont, width: float = _UNLIMITED, wait: bool = True, centred: bool = False
    ) -> None:
        self.pending = False
        self._font, self._width = font, min(width, _UNLIMITED)
        self._text = ""
        self._formats: list[QTextLayout.FormatRange] = []
        self._insets: list[_Inset] = []
        self._strut = _strut(content)
        formulas = 0
        for span in spans_of(content):
            pieces: tuple[Piece, ...] | None = ()
            if span.latex and formulas < _MOST_FORMULAS:
                pieces = pieces_of(span.latex, span.display, wait)
                formulas += 1
            if pieces is None:
                self.pending = True
                self._add_text(span.text if isinstance(content, Equation) else readable(span), span)
            elif not (pieces and self._add_formula(pieces, span)):
                self._add_text(span.text, span)
        self._layout = QTextLayout(self._text, font)
        self._places: list[QPointF] = []
        self.size, self.baseline = self._lay_out(centred)

    @property
    def is_typeset(self) -> bool:
        """Whether any of it is drawn as mathematics."""
        return bool(self._insets)

    def paint(self, painter: QPainter, top_left: QPointF, color: QColor | str) -> None:
        painter.save()
        painter.setPen(QColor(color))
        self._layout.draw(painter, top_left)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for inset, place in zip(self._insets, self._places, strict=True):
            _paint_outline(painter, inset, top_left + place, QColor(color), self._font)
        painter.restore()

    def _end(self) -> int:
        """Qt counts UTF-16 units."""
        return len(self._text.encode("utf-16-le", "replace")) // 2

    def _add(self, text: str) -> QTextLayout.FormatRange:
        styled = QTextLayout.FormatRange()
        styled.start = self._end()
        self._text += text
        styled.length = self._end() - styled.start
        self._formats.append(styled)
        return styled

    def _add_text(self, text: str, span: Span) -> None:
        if self._text.endswith(_BLANK) and text and unicodedata.category(text[0]) == "Lo":
            self._part_from_chinese()
        styled = self._add(text.replace("\n", _NEW_LINE))
        if span.bold:
            styled.format.setFontWeight(QFont.Weight.Bold)
        if span.italic:
            styled.format.setFontItalic(True)

    def _add_formula(self, pieces: Sequence[Piece], span: Span) -> bool:
        """Returns whether it fits."""
        em = MATH_SIZE * QFontInfo(self._font).pixelSize()
        room = max(self._width - 2, 1) / em
        shrunk = min(1.0, room / max(max(piece.outline.width for piece in pieces), room))
        if shrunk < _SMALLEST:
            return False
        if self._text and unicodedata.category(self._text[-1]) == "Lo":
            self._part_from_chinese()
        elif self._text.endswith(tuple("，。、；：！？）")):
            self._text += _BREAK
        em *= shrunk
        blank = QFontMetricsF(self._font).horizontalAdvance(_BLANK)
        space = QFontMetricsF(self._font).horizontalAdvance(" ")
        for piece, may_break in zip(pieces, _breaks(pieces, room / shrunk), strict=True):
            self._insets.append(_Inset(self._end(), piece.outline, em, span.bold))
            self._add_blank(_BLANK, (piece.outline.width + piece.gap * (not may_break)) * em - blank)
            if may_break:
                self._add_blank(" ", piece.gap * em - space)
        return True

    def _part_from_chinese(self) -> None:
        """Chinese has no spaces, but is set with a narrow one beside a formula."""
        self._add_blank(" ", -0.4 * QFontMetricsF(self._font).horizontalAdvance(" "))

    def _add_blank(self, blank: str, extra: float) -> None:
        styled = self._add(blank)
        styled.format.setFontLetterSpacingType(QFont.SpacingType.AbsoluteSpacing)
        styled.format.setFontLetterSpacing(extra)

    def _lay_out(self, centred: bool) -> tuple[QSizeF, float]:
        layout, option = self._layout, QTextOption(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignAbsolute)
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        layout.setTextOption(option)
        layout.setFormats(self._formats)
        layout.setCacheEnabled(True)
        layout.beginLayout()
        bottom = 0.0
        lines: list[tuple[QTextLine, list[_Inset], int]] = []
        while (line := layout.createLine()).isValid():
            line.setLineWidth(self._width)
            insets = [each for each in self._insets if 0 <= each.place - line.textStart() < line.textLength()]
            ascent = max([line.ascent(), *((each.outline.ascent + _CLEARANCE) * each.em for each in insets)])
            descent = max([line.descent(), *((each.outline.descent + _CLEARANCE) * each.em for each in insets)])
            if not lines:
                em = MATH_SIZE * QFontInfo(self._font).pixelSize()
                ascent, descent = max(ascent, self._strut[0] * em), max(descent, self._strut[1] * em)
            baseline = round(bottom + ascent)
            lines.append((line, insets, baseline))
            bottom = baseline + descent
        layout.endLayout()
        widest = max((line.naturalTextWidth() for line, _insets, _baseline in lines), default=0.0)
        for line, insets, baseline in lines:
            line.setPosition(QPointF(centred * (widest - line.naturalTextWidth()) / 2, baseline - line.ascent()))
            for each in insets:
                ends = line.cursorToX(each.place)[0], line.cursorToX(each.place + 1)[0]  # type: ignore[index]
                self._places.append(QPointF(min(ends), baseline))
        return QSizeF(math.ceil(widest), math.ceil(bottom)), lines[0][2] if lines else 0.0


def spans_of(content: str | Equation) -> tuple[Span, ...]:
    if isinstance(content, Equation):
        return (Span(content.text, latex=content.latex, display=True),)
    return spans(content)


def _strut(content: str | Equation) -> tuple[float, float]:
    """The least ascent and descent of the first line, in ems, so that little moves when plain text gives way."""
    if not isinstance(content, Equation) or not content.latex:
        return 0.0, 0.0
    if r"\frac" in content.latex or r"\sum" in content.latex:
        return 1.4, 0.8
    return 1.0, 0.35


def _breaks(pieces: Sequence[Piece], room: float) -> list[bool]:
    """Whether a line may break after each piece. What fits in `room` stays whole, and the rest is parted."""
    if len(pieces) == 1 or sum(piece.outline.width + piece.gap for piece in pieces) - pieces[-1].gap <= room:
        return [False] * len(pieces)
    top = min(piece.depth for piece in pieces[:-1])
    ends = [index + 1 for index, piece in enumerate(pieces[:-1]) if piece.depth == top]
    breaks: list[bool] = []
    for end in ends:
        breaks += [*_breaks(pieces[len(breaks) : end], room)[:-1], True]
    return breaks + _breaks(pieces[len(breaks) :], room)


@lru_cache(256)
def _path(outline: Outline) -> QPainterPath:
    path = QPainterPath()
    path.setFillRule(Qt.FillRule.WindingFill)
    draw = {"M": path.moveTo, "L": path.lineTo, "Q": path.quadTo, "C": path.cubicTo, "Z": path.closeSubpath}
    for op, points in outline.strokes:
        draw[op](*(_PATH_EM * each for each in points))  # type: ignore[operator]
    return path


def _paint_outline(painter: QPainter, inset: _Inset, origin: QPointF, color: QColor, font: QFont) -> None:
    painter.save()
    painter.translate(origin)
    painter.scale(inset.em / _PATH_EM, inset.em / _PATH_EM)
    edge = QPen(color, _PATH_EM * (_BOLD_WEIGHT if inset.bold else _WEIGHT))
    painter.setPen(edge if color.alpha() == 255 else Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawPath(_path(inset.outline))
    painter.setPen(color)
    for letters in inset.outline.letters:
        font = QFont(font)
        font.setPixelSize(max(1, round(letters.size * _PATH_EM)))
        natural = QFontMetricsF(font).horizontalAdvance(letters.text)
        painter.save()
        painter.setFont(font)
        painter.translate(letters.x * _PATH_EM, letters.y * _PATH_EM)
        painter.scale(min(1.0, letters.width * _PATH_EM / max(natural, 1)), 1)
        painter.drawText(QPointF(), letters.text)
        painter.restore()
    painter.restore()
