"""The chosen racer's next step, drawn as arrows from its ball, beside the true gradient's direction."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.engine.plan import Plan
from gdviz.optimizers.explain import Arrow, Explanation
from gdviz.problems.curvature import eigen
from gdviz.scene.scene import Scene
from gdviz.scene.theme import Theme
from gdviz.scene.ticks import label, round_up
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, role_color, themed_font

Place = Callable[[Array], Array]
"""From offsets (N, 2) on the plane, around the ball, to pixels (N, 2)."""

Key = list[tuple[str, QColor]]

_USUAL_LENGTH = 0.2
"""Of an arrow, as a share of the picture's shorter side."""

_SHORTEST, _LONGEST = 1e-4, 15
"""In usual lengths. A shorter step is not worth magnifying, and a longer one ends far outside the picture."""

_TALL_KEY = 0.2
"""A key that takes more of a picture's height than this would hide a path along either edge."""
_PARALLEL = 0.99
"""The cosine above which one arrow would lie on another."""


def paint_terms(
    painter: QPainter, scene: Scene, place: Place, bounds: QRectF, more: Key, room: QRectF | None = None
) -> None:
    """The step's terms tip to tail, the step itself, the way straight downhill, and a key that names each one drawn.

    They are kept inside `bounds`. `room` is that with the blank space around it, which the key prefers.
    `more` is the key to what else is drawn of the step. That is at its true size, so the arrows then are too.
    """
    key = _paint_arrows(painter, scene, place, bounds, magnify=not more)
    key += [entry for entry in more if entry not in key]
    if key:
        _paint_key(painter, key, place(np.zeros((1, 2)))[0], scene.theme, bounds, room or bounds, scene.view.models)


def _paint_arrows(painter: QPainter, scene: Scene, place: Place, bounds: QRectF, magnify: bool) -> Key:
    detail, chosen, theme = scene.current, scene.chosen, scene.theme
    if not detail or not scene.view.terms or scene.moving or scene.preview:
        return []
    if chosen.hidden or chosen.status(scene.at) is not None:
        return []
    assert scene.landscape is not None
    step, plane = detail.explanation, scene.landscape.plane
    reached = _reached(step, scene.stage)
    usual = _USUAL_LENGTH * min(bounds.width(), bounds.height())
    joints = np.cumsum([np.zeros(len(step.theta)), *step.parts.values()], axis=0) @ plane.axes
    ball = place(joints[:1])[0]
    # `place` holds far points to the edge, so measure a thousandth of the way.
    length = float(np.hypot(*(place(joints * 1e-3) - ball).T).max()) * 1e3
    if magnify and _SHORTEST * usual < length < 0.5 * usual:
        zoom = round_up(0.5 * usual / length)
    else:
        zoom = 1.0

    painter.save()
    painter.setClipRect(bounds, Qt.ClipOperation.IntersectClip)
    box: Key = []
    if step.scale is not None and "scale" in reached and plane.axes.shape[1] == 2:
        sides = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * (step.scale @ plane.axes**2)
        box = _paint_scale(painter, ball + 0.5 * usual * _shape(sides, scene, place), theme)
    key: Key = []
    if _SHORTEST * usual < length < _LONGEST * usual:
        key = _paint_step(painter, step, place(joints * zoom), reached, theme)
    notes = []
    if key:
        if zoom > 1:
            notes.append(_("solid arrows: {zoom} × their length").format(zoom=label(zoom)))
        notes.append(given_gradient(scene.race.plans[chosen.index]))

    downhill = _shape(-(detail.gradient @ plane.axes)[None], scene, place)[0]
    if np.isfinite(downhill).all():
        downhill /= np.hypot(*downhill)
        if key:
            others = place(joints[[1, -1]] * 1e-3) - ball
        else:
            others = np.zeros((0, 2))
        tail = ball + _sidestep(downhill, others) * theme.scale
        marks.dashed_arrow(painter, tail, tail + usual * downhill, role_color(theme, "gradient"), theme)
        key.append(("⇢ " + _("true −∇J, direction only"), role_color(theme, "gradient")))
    painter.restore()
    if key and plane.is_slice:
        notes.append(_("projected onto the slice"))
    return key + box + [(note, QColor(theme.muted)) for note in notes if note]


def _sidestep(heading: Array, others: Array) -> Array:
    """How far in pixels to move an arrow with this unit heading, so that none of the others (N, 2) hides it."""
    if not (others @ heading > _PARALLEL * np.hypot(*others.T)).any():
        return np.zeros(2)
    upward = np.array([heading[1], -heading[0]]) * np.copysign(1, heading[0])
    return np.asarray(12 * upward)


def _paint_key(
    painter: QPainter, key: Key, ball: Array, theme: Theme, bounds: QRectF, room: QRectF, high: bool
) -> None:
    """Above the picture if it fits there. Else along the edge, or in a low picture at the end, further from the ball.

    With `high`, it keeps to the top unless it would hide the ball, since a curve's models meet near its foot.
    """
    font = themed_font(theme, 11.5)
    height, height_within = (marks.key_layout(key, font, each.width())[1] for each in (room, bounds))
    if room.top() + height < bounds.top() or (ball[1] > bounds.center().y() and room.top() < bounds.top() - 10):
        marks.key(painter, key, bounds.top() - height, theme, room, font)
    elif height_within > _TALL_KEY * bounds.height() and bounds.width() > 1.8 * bounds.height():
        beside = bounds.adjusted(0, 0, -bounds.width() * 0.4, 0)
        if ball[0] < bounds.center().x():
            beside.moveRight(bounds.right())
        marks.key(painter, key, bounds.top(), theme, beside, font)
    else:
        if ball[1] < (bounds.top() + height + 20 if high else bounds.center().y()):
            further = bounds.bottom()
        else:
            further = bounds.top()
        marks.key(painter, key, further, theme, bounds, font)


def given_gradient(plan: Plan) -> str:
    """How the g that the rule is given comes from the true gradient. Empty if it is the true one."""
    if plan.batch_size:
        formula = _("∇J of the mini-batch")
    else:
        formula = "∇J"
    if plan.noise:
        formula = _("{gradient} + noise").format(gradient=formula)
    if plan.clip is not None:
        formula = _("{gradient}, clipped to {norm}").format(gradient=formula, norm=label(plan.clip))
    return "" if formula == "∇J" else f"g = {formula}"


def _reached(step: Explanation, stage: int | None) -> set[str]:
    """The roles to draw. In slow mode, only those whose terms have been worked out so far."""
    roles = {term.role for term in step.terms[: None if stage is None else stage + 1]}
    if "step" in roles:
        return roles | step.parts.keys()
    waits_for_scale = step.scale is not None and "scale" not in roles
    return set() if waits_for_scale else roles


def _shape(offsets: Array, scene: Scene, place: Place) -> Array:
    """Offsets (N, 2) as they lie on the screen, the largest coordinate being 1. NaN if they have no extent."""
    small = 1e-4 * np.diff(scene.box)[::2]
    pixels = place(offsets / np.abs(offsets / small).max()) - place(0 * offsets[:1])
    return np.asarray(pixels / np.abs(pixels).max())


def _paint_scale(painter: QPainter, outline: Array, theme: Theme) -> Key:
    if not np.isfinite(outline).all():
        return []
    painter.setPen(marks.pen(role_color(theme, "scale"), 1.5 * theme.scale))
    painter.setBrush(faded(role_color(theme, "scale"), 0.14))
    painter.drawPolygon(marks.polygon(outline))
    return [("□ " + _("ratio of scales"), role_color(theme, "scale"))]


def _paint_step(painter: QPainter, step: Explanation, joints: Array, reached: set[str], theme: Theme) -> Key:
    """`joints` are in pixels: the ball, then the tip of each part."""
    *terms, whole = step.arrows
    drawn: list[tuple[Arrow, Array, Array]] = []
    if "step" in reached:
        drawn.append((whole, joints[0], joints[-1]))
    tail = joints[0]
    for arrow, vector in zip(terms, np.diff(joints, axis=0), strict=False):
        if arrow.role in reached:
            drawn.append((arrow, tail, tail + vector))
            tail = tail + vector
    key = []
    for arrow, tail, tip in drawn:
        color = role_color(theme, arrow.role)
        if marks.arrow(painter, tail, tip, color, theme, 2.0 if arrow is whole and terms else 3.0):
            key.append((f"→ {_(arrow.name)} {arrow.formula}".strip(), color))
    return key


def paint_ellipse(painter: QPainter, scene: Scene, place: Place, bounds: QRectF) -> None:
    """A contour of the local quadratic: narrow across the sharpest direction. Dashed where it curves down."""
    detail, theme = scene.detail if scene.moving else scene.current, scene.theme  # In play, it may lag a little.
    if not scene.view.ellipse or not detail or detail.trace is not scene.chosen.trace or detail.hessian is None:
        return
    if scene.chosen.hidden:
        return
    assert scene.landscape is not None
    axes = scene.landscape.plane.axes
    values, vectors = eigen(axes.T @ detail.hessian @ axes)
    if not np.abs(values).max() > 0:
        return
    radii = 1 / np.sqrt(np.maximum(np.abs(values), 1e-6 * np.abs(values).max()))
    angles = np.linspace(0, 2 * np.pi, 65)
    ring = (np.column_stack([np.cos(angles), np.sin(angles)]) * radii / radii.max()) @ vectors.T
    center = place(np.zeros((1, 2)))
    ring = place(ring * np.ptp(scene.box[:2]) * 1e-4) - center
    ring = center + ring * 0.16 * min(bounds.width(), bounds.height()) / np.abs(ring).max()
    if np.isfinite(ring).all():
        painter.setPen(marks.pen(theme.ink, 1.5 * theme.scale, dashed=bool(values[0] <= 0)))
        painter.setBrush(faded(theme.ink, 0.08) if values[0] > 0 else Qt.BrushStyle.NoBrush)
        painter.drawPolygon(marks.polygon(ring))
