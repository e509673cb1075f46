"""Lines to hold the runs against: bounds, typed curves and limits. They do not follow the playhead."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from gdviz.core import Array
from gdviz.scene.theme import Theme
from gdviz.views.paint import marks
from gdviz.views.paint.outline import clip, tamed
from gdviz.views.paint.styling import themed_font
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot2d.loss_parts.references import Guide

_SPOTS = 48
"""Places along a guide, of which one takes its label."""
_CLEAR = 24.0
"""Pixels. A line that passes further above or below a label cannot be taken for its own."""
_LABEL_ASPECT = 4
"""Roughly a label's width over its height."""


def paint_guides(
    painter: QPainter, guides: Sequence[tuple[Guide, Array]], viewport: Viewport, theme: Theme
) -> list[tuple[Guide, Array]]:
    """Each guide comes with its points (N, 2) in unit coordinates. Returns the pixel for each one's label."""
    spots: dict[Guide, Array] = {}
    for guide, units in guides:
        whole = np.isfinite(units[:, 0]) & np.isfinite(units[:, 1])
        drawn = np.flatnonzero(whole[:-1] & whole[1:])
        if not len(drawn):
            continue
        with np.errstate(all="ignore"):
            first, last, _kept = clip(tamed(units[drawn]), tamed(units[drawn + 1]))
        starts, ends = viewport.pixels(first), viewport.pixels(last)
        lengths = np.hypot(*(ends - starts).T)
        if not lengths.any():
            continue
        stroke = marks.pen(guide.color, 1.6 * theme.scale)
        stroke.setCapStyle(Qt.PenCapStyle.RoundCap)
        stroke.setDashPattern([0.5, 2.5] if guide.dotted else [4, 3])
        painter.setPen(stroke)
        cuts = np.flatnonzero(np.abs(starts[1:] - ends[:-1]).max(axis=1) > 1) + 1
        for piece in np.split(np.arange(len(starts)), cuts):
            painter.drawPolyline(marks.polygon(np.vstack([starts[piece[0]], ends[piece]])))
        along = np.append(0, np.cumsum(lengths))
        wanted = np.linspace(0, along[-1], _SPOTS, endpoint=False)
        index = np.searchsorted(along, wanted, "right") - 1
        shares = (wanted - along[index]) / lengths[index]
        spots[guide] = starts[index] + shares[:, None] * (ends - starts)[index]
    return _label_places(spots, theme)


def _label_places(spots: dict[Guide, Array], theme: Theme) -> list[tuple[Guide, Array]]:
    """Of the pixels (N, 2) along each guide, the one that is clearest of other guides and labels."""
    labels: list[tuple[Guide, Array]] = []
    for guide, own in spots.items():
        if not guide.label:
            continue
        others = [each for other, each in spots.items() if other is not guide] + [spot[None] for _guide, spot in labels]
        candidates = own[_SPOTS // 4 : -_SPOTS // 12]
        clearance = np.full(len(candidates), _CLEAR * theme.scale)
        for points in others:
            offsets = (candidates[:, None] - points) / (_LABEL_ASPECT, 1)
            clearance = np.minimum(clearance, np.hypot(*offsets.T).min(axis=0))
        clearest = np.flatnonzero(clearance == clearance.max())
        labels.append((guide, candidates[clearest[len(clearest) // 2]]))
    return labels


def paint_guide_labels(
    painter: QPainter, labels: Sequence[tuple[Guide, Array]], area: QRectF, theme: Theme
) -> list[QRectF]:
    """Each stands on its line. Returns their boxes."""
    taken: list[QRectF] = []
    for guide, spot in labels:
        marks.tag(painter, spot, guide.label, guide.color, theme, area, taken, themed_font(theme, 12.5, bold=True))
    return taken
