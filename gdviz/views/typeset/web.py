"""Words and formulas as HTML that needs no script, font or style sheet. Whatever a user typed is escaped."""

import html

from gdviz.core.markup import Equation, Span, readable
from gdviz.views.typeset.background import pieces_of
from gdviz.views.typeset.block import MATH_SIZE, spans_of
from gdviz.views.typeset.outlines import Piece

_UNITS = 1000
"""In an em of a path."""


def words_html(content: str | Equation) -> str:
    """Phrasing content, with <b>, <i>, <br> and inline SVG that takes the size and colour of the text around it."""
    parts = []
    for span in spans_of(content):
        pieces = span.latex and pieces_of(span.latex, span.display)
        if pieces:
            part = _formula(pieces, span.text if isinstance(content, Equation) else readable(span))
        else:
            part = html.escape(span.text).replace("\n", "<br>")
        parts.append(_styled(part, span))
    return "".join(parts)


def _styled(part: str, span: Span) -> str:
    if span.italic:
        part = f"<i>{part}</i>"
    if span.bold:
        part = f"<b>{part}</b>"
    return part


def _formula(pieces: tuple[Piece, ...], reading: str) -> str:
    return f'<span class="math" role="img" aria-label="{html.escape(reading)}">{"".join(map(_svg, pieces))}</span>'


def _svg(piece: Piece) -> str:
    """A browser may break the line between two of these, and shrinks one that is wider than the line."""
    outline = piece.outline
    height = max(outline.ascent + outline.descent, 1 / _UNITS)
    path = "".join(op + _numbers(*points) for op, points in outline.strokes)
    letters = "".join(
        f'<text x="{_numbers(each.x)}" y="{_numbers(each.y)}" font-size="{_numbers(each.size)}" '
        f'textLength="{_numbers(each.width)}" lengthAdjust="spacingAndGlyphs">{html.escape(each.text)}</text>'
        for each in outline.letters
    )
    lengths = {"width": outline.width, "height": height, "vertical-align": -outline.descent, "margin-right": piece.gap}
    style = "".join(f"{name}:{length * MATH_SIZE:.3f}em;" for name, length in lengths.items())
    return (
        f'<svg viewBox="{_numbers(0, -outline.ascent, outline.width, height)}" fill="currentColor" aria-hidden="true" '
        f'style="{style}max-width:100%;overflow:visible"><path d="{path}"/>{letters}</svg>'
    )


def _numbers(*ems: float) -> str:
    return " ".join(str(round(_UNITS * each)) for each in ems)
