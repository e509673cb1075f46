"""The chosen racer's next step, drawn as arrows from its ball. It knows roles, not optimizers."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.problems.curvature import eigen
from gdviz.views import marks
from gdviz.views.scene import Scene
from gdviz.views.theme import faded
from gdviz.views.ticks import label, round_up

ROLES = {
    "momentum": N_("momentum"),
    "gradient": N_("−gradient"),
    "decay": N_("decay"),
    "scale": N_("scale"),
    "step": N_("this step"),
}

Place = Callable[[Array], Array]
"""From offsets (N, 2) on the plane, around the ball, to pixels (N, 2)."""


def paint_terms(painter: QPainter, scene: Scene, place: Place, bounds: QRectF) -> None:
    """The parts of the step tip to tail, the step that they add up to, and a box as wide on each axis as its scale."""
    inside, theme = scene.current, scene.theme
    if not inside or not scene.view.terms or scene.moving or scene.preview or scene.chosen.status(scene.at) is not None:
        return
    assert scene.landscape is not None
    step, axes = inside.explanation, scene.landscape.plane.axes
    roles = [term.role for term in step.terms]
    reached = set(ROLES) if scene.stage is None else set(roles[: scene.stage + 1])
    reached |= {"decay", "momentum"} if "step" in reached else set()
    parts = {role: step.parts[role] @ axes for role in ROLES if role in step.parts}
    joints = np.cumsum([np.zeros(axes.shape[1]), *parts.values()], axis=0)
    longest = float(np.hypot(*(place(joints * 1e-3) - place(joints[:1])).T).max()) * 1e3
    wanted = 0.2 * min(bounds.width(), bounds.height())
    if not 1e-4 * wanted < longest < 15 * wanted:
        return
    zoom = 1.0 if longest > 0.5 * wanted else round_up(0.5 * wanted / longest)
    points = place(joints * zoom)
    drawn = []
    if step.scale is not None and "scale" in reached and axes.shape[1] == 2:
        sides = step.scale @ axes**2
        corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * sides / sides.max() * np.ptp(scene.box[:2]) * 1e-4
        outline = place(corners) - points[0]
        outline = points[0] + outline * 0.5 * wanted / np.abs(outline).max()
        if np.isfinite(outline).all():
            painter.setPen(marks.pen(theme.role("scale"), 1.5 * theme.scale))
            painter.setBrush(faded(theme.role("scale"), 0.14))
            painter.drawPolygon(marks.polygon(outline))
            drawn.append("scale")
    if len(parts) > 1 and "step" in reached:
        marks.arrow(painter, points[0], points[-1], theme.role("step"), theme, 2.0)
        drawn.append("step")
    for index, role in enumerate(parts):
        if role in reached:
            tail, tip = points[index], points[index + 1]
            alone = role == "gradient" and "momentum" in parts and "momentum" not in reached
            marks.arrow(
                painter, points[0] if alone else tail, tip - (tail - points[0]) * alone, theme.role(role), theme, 3
            )
            drawn.append(role)
    entries = [
        (("□ " if role == "scale" else "→ ") + _(ROLES[role]), theme.role(role)) for role in ROLES if role in drawn
    ]
    entries += [(_("({zoom} times as long)").format(zoom=label(zoom)), theme.role(""))] if zoom > 1 else []
    further = bounds.bottom() if points[0, 1] < bounds.center().y() else bounds.top()
    marks.key(painter, entries, further, theme, bounds)


def paint_ellipse(painter: QPainter, scene: Scene, place: Place, bounds: QRectF) -> None:
    """A contour of the local quadratic: narrow across the sharpest direction. Dashed where it curves down."""
    inside, theme = scene.inside, scene.theme
    if not scene.view.ellipse or not inside or inside.trace is not scene.chosen.trace or inside.hessian is None:
        return
    assert scene.landscape is not None
    axes = scene.landscape.plane.axes
    values, vectors = eigen(axes.T @ inside.hessian @ axes)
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
