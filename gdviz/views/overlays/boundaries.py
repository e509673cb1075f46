"""The feasible set: a veil over what is outside it, and each constraint's boundary with its hatching and label."""

from collections.abc import Callable
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from gdviz.analysis.feasible import Boundary, Feasibility
from gdviz.core import Array
from gdviz.problems.constraints.moving import handle_of
from gdviz.scene.optimality import numbered
from gdviz.scene.scene import Scene
from gdviz.scene.theme import Theme
from gdviz.views.intents import Intents
from gdviz.views.overlays.canvas import Canvas
from gdviz.views.paint import marks
from gdviz.views.paint.key_collector import is_collecting
from gdviz.views.paint.styling import faded

Pixels = Callable[[Array], Array]
"""From points (N, 2) to pixels (N, 2)."""

_HATCH_SPACING, _HATCH_LENGTH, _GRAB_RADIUS = 9, 8, 7
"""Pixels."""
_KEY_HEIGHT = 40
"""Pixels along the top and the bottom where the key may be."""
_NARROW = 340
"""Pixels."""
_LONGEST_LABEL = 36
"""Letters. A longer constraint is labelled by its number alone."""
_MOST_LABELS = 12
_MOST_DRAGGED = 40
"""With more constraints, reading them again at each move would hold up the window."""


def veil_color(theme: Theme) -> QColor:
    """What lies over the loss where it is infeasible. The contours show through."""
    if theme.dark:
        return faded(theme.solid_paper, 0.68)
    return faded(QColor(theme.line).darker(106), 0.72)


def upright(feasibility: Feasibility, low: float, high: float) -> Feasibility:
    """That of one parameter, drawn out from the height `low` to `high`."""
    heights, boundaries = np.linspace(low, high, 25), []
    for each in feasibility.boundaries:
        xs, ones = each.starts[:, 0].repeat(len(heights) - 1), np.ones(len(each.starts))
        starts, ends = (np.column_stack([xs, np.kron(ones, ys)]) for ys in (heights[:-1], heights[1:]))
        outward = each.outward.repeat(len(heights) - 1, axis=0) * (1, 0)
        boundaries.append(Boundary(each.index, starts, ends, outward, each.borders.repeat(len(heights) - 1)))
    outside = [np.column_stack([ends[[0, 1, 1, 0], 0], [low, low, high, high]]) for ends in feasibility.outside]
    return Feasibility(tuple(boundaries), tuple(outside), feasibility.shade)


def paint_set(canvas: Canvas, feasibility: Feasibility, pixels: Pixels) -> None:
    """The veil and the boundaries, in a flat view."""
    painter, veil = canvas.painter, QPainterPath()
    veil.setFillRule(Qt.FillRule.WindingFill)
    for outline in feasibility.outside:
        veil.addPolygon(marks.polygon(pixels(outline)))
        veil.closeSubpath()
    painter.save()
    painter.setClipRect(canvas.bounds, Qt.ClipOperation.IntersectClip)
    painter.fillPath(veil, veil_color(canvas.scene.theme))
    paint_boundaries(canvas, feasibility, pixels)
    painter.restore()


def paint_boundaries(
    canvas: Canvas, feasibility: Feasibility, pixels: Pixels, hidden: Callable[[Array], Array] | None = None
) -> None:
    """Bold where they border the set, and faint where they do not or are `hidden`. Labels keep off the marks taken."""
    painter, scene, theme = canvas.painter, canvas.scene, canvas.scene.theme
    assert scene.landscape is not None and scene.landscape.f.constraints is not None
    constraints, sides = scene.landscape.f.constraints.constraints, []
    busy = np.array([box.center().toTuple() for box in canvas.taken]).reshape(-1, 2)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for boundary in feasibility.boundaries:
        middles = (boundary.starts + boundary.ends) / 2
        points = np.concatenate([boundary.starts, boundary.ends, middles, middles + boundary.outward])
        starts, ends, halfway, outside = pixels(points).reshape(4, -1, 2)
        outward = outside - halfway
        known = np.isfinite(starts + ends + outward).all(axis=1) & (starts != ends).any(axis=1)
        bold = known & boundary.borders
        if hidden:
            bold &= ~hidden(middles)
        marks.segments(painter, starts[known & ~bold], ends[known & ~bold], marks.pen(faded(theme.ink, 0.28)))
        if not bold.any():
            continue
        starts, ends, constraint = starts[bold], ends[bold], constraints[boundary.index]
        along = (ends - starts) / np.hypot(*(ends - starts).T)[:, None]
        across = along[:, ::-1] * (1, -1)
        across *= np.where((across * outward[bold]).sum(axis=1) < 0, -1, 1)[:, None]
        if not constraint.is_equality:
            _paint_hatching(painter, starts, ends, across, theme)
        marks.joined(painter, starts, ends, marks.pen(theme.ink, theme.path_width), always=True)
        canvas.taken.extend(marks.around(at, 1) for at in starts[:: 1 + len(starts) // 60])
        words = [numbered("c", boundary.index)]
        if len(constraint.text) <= _LONGEST_LABEL:
            words.insert(0, f"{words[0]}: {_tidy(constraint.label)}")
        sides.append(((starts + ends) / 2, across, words))
    for middles, across, words in sides[:_MOST_LABELS]:
        _paint_label(canvas, middles, across, words, busy)


def _tidy(text: str) -> str:
    return (text + " ").replace("^2 ", "² ").replace("^2+", "²+").replace("^2-", "²-").replace("-", "−").strip()


def _paint_hatching(painter: QPainter, starts: Array, ends: Array, across: Array, theme: Theme) -> None:
    """Short slanting strokes on the infeasible side, as in a textbook."""
    lengths = np.hypot(*(ends - starts).T)
    reached = np.cumsum(lengths)
    places = np.arange(2, min(reached[-1], 2e4), _HATCH_SPACING * theme.scale)
    segment = np.searchsorted(reached, places)
    feet = ends[segment] - (ends - starts)[segment] * ((reached[segment] - places) / lengths[segment])[:, None]
    slant = across[segment] + 0.7 * across[segment, ::-1] * (1, -1)
    stroke = marks.pen(faded(theme.ink, 0.55), 1.1 * theme.scale)
    marks.segments(painter, feet, feet + slant * 0.8 * _HATCH_LENGTH * theme.scale, stroke)


def _paint_label(canvas: Canvas, middles: Array, across: Array, wordings: list[str], busy: Array) -> None:
    """The first wording that has room. It goes outside, clear of the key, and far from the `busy` pixels (N, 2)."""
    tried = np.unique(np.linspace(0.06 * len(middles), 0.94 * len(middles), 21).astype(int))
    room = np.linalg.norm(middles[tried, None] - busy, axis=2).min(axis=1, initial=1e4)
    band = _KEY_HEIGHT * canvas.scene.theme.scale
    places = [(1, band), (1, 0), (-1, band)]
    if is_collecting():
        places = [(1, 0), (-1, 0)]
    elif canvas.bounds.width() < _NARROW * canvas.scene.theme.scale:  # The key then takes a third row.
        places = [(1, 1.5 * band), (-1, 1.5 * band)]
    for words, (side, margin), index in product(wordings, places, tried[np.argsort(-room)]):
        box = canvas.box_beside(middles[index], side * across[index], words, _HATCH_LENGTH + 2)
        if canvas.bounds.adjusted(0, margin, 0, -margin).contains(box) and canvas.is_free(box):
            canvas.write(box, words, QColor(canvas.scene.theme.ink))
            return


def busy_spots(scene: Scene, place: Callable[[Array], Array]) -> list[QRectF]:
    """Where the runs start and should end, and the forces will be. `place` is from points (N, axes) to pixels."""
    landscape = scene.landscape
    assert landscape is not None
    goal = scene.survey.goal
    if goal is None:
        goal = scene.chosen.trace.held(scene.chosen.trace.steps)[1]
    spots = landscape.plane.project(np.array([scene.race.start, goal]))
    samples, slopes = landscape.field
    if samples.size:
        slope = slopes[:, np.hypot(*(samples.T - spots[1]).T).argmin()]
        if 0 < np.hypot(*slope) < np.inf:
            way = -slope / np.hypot(*slope) * np.diff(landscape.box)[::2].min()
            spots = np.vstack([spots, spots[1] + np.outer([0.1, 0.2, 0.27], way)])
    return [marks.around(at, 18 * scene.theme.scale) for at in place(spots) if np.isfinite(at).all()]


def grab_boundary(
    scene: Scene,
    feasibility: Feasibility,
    pixels: Pixels,
    point_at: Callable[[QPointF], Array],
    at: QPointF,
    to: Intents,
) -> Callable[[QPointF, bool], None] | None:
    """The drag of the nearest boundary at this pixel that a number places. None on principal axes, which shift."""
    assert scene.landscape is not None and scene.landscape.f.constraints is not None
    plane, constraints = scene.landscape.plane, scene.landscape.f.constraints.constraints
    if plane.parameters is None or len(constraints) > _MOST_DRAGGED:
        return None
    near = []
    for boundary in feasibility.boundaries:
        starts = pixels(boundary.starts)
        runs, offsets = pixels(boundary.ends) - starts, (at.x(), at.y()) - starts
        shares = ((offsets * runs).sum(axis=1) / np.maximum((runs * runs).sum(axis=1), 1e-12)).clip(0, 1)
        distance = np.hypot(*(offsets - shares[:, None] * runs).T).min()
        movable = handle_of(constraints[boundary.index], scene.race.experiment.problem.constant_values)
        if movable and distance < _GRAB_RADIUS * scene.theme.scale:
            near.append((distance, boundary.index))
    if not near:
        return None
    index, sides = min(near)[1], plane.axes.shape[1]
    return lambda pointer, dragging: to.boundary_moved.emit(index, plane.lift(point_at(pointer)[:sides]), dragging)
