"""The loss as a lit surface, with the trails on it."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSize, QSizeF, Qt, QTimer
from PySide6.QtGui import QColor, QPaintEngine, QPainter, QTransform

from gdviz.analysis.landscape import Landscape
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.scene.camera import Projection
from gdviz.scene.occlusion import hidden, surface_height
from gdviz.scene.scene import Scene
from gdviz.scene.ticks import height_ticks
from gdviz.scene.units import from_units, inside, to_units
from gdviz.views.annotating.coordinates import map_coordinates
from gdviz.views.annotating.painting import AnnotationPainter, Ground
from gdviz.views.intents import Intents
from gdviz.views.landscape import landscape_notes, landscape_runners
from gdviz.views.overlays.boundaries import busy_spots, paint_boundaries, veil_color
from gdviz.views.overlays.canvas import Canvas
from gdviz.views.overlays.step import paint_step_geometry
from gdviz.views.paint import marks
from gdviz.views.paint.outcome_colors import basin_colors
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.paint.terms import paint_ellipse, paint_terms
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.plot3d.opengl import has_opengl
from gdviz.views.plot3d.view3d import Frame3D, View3D, unit_ticks

if TYPE_CHECKING:
    from gdviz.views.plot3d.gl_surface import Terrain

_LIGHT_MESH, _DRAFT_MESH, _USUAL_MESH, _FINE_MESH = 61, 81, 121, 241
"""Points a side. Cells of a few pixels look smooth, and software OpenGL holds on to memory for every triangle."""
_MAX_SAG = 1e-3
"""In heights of the box, about a third of a pixel. The light mesh will do if it is so near the surface on average."""
_FINE_MESH_FOCAL = 2000
"""With a longer focal length in pixels, the usual mesh's cells would show."""
_SUPERSAMPLED_PIXELS = 8e5
"""A smaller picture is rendered at up to twice its size, to smooth its edges."""
_MAX_IMAGE_SIDE = 8192
"""Pixels. Many drivers refuse a larger frame buffer."""
_FLOOR_TOLERANCE = 0.15
"""In heights of the box. A run may end a little below the lowest sample of the grid, and is drawn on the floor."""
_DARK_LIFT = 0.16
"""A dark theme's surface starts so far up the ramp, so that its shaded floor stands out from the walls."""
_RIM_POINTS = 61
"""Along each side. They are among the points of every mesh but the draft."""


class SurfaceView(View3D):
    """While the camera or the landscape keeps changing it draws a lighter mesh, and sharpens once they rest."""

    runners_drawn = staticmethod(landscape_runners)

    def __init__(self, intents: Intents | None = None) -> None:
        super().__init__(intents)
        self._sharp = False
        self._labels: list[QRectF] = []
        self._annotations = AnnotationPainter(self)
        self._terrains: dict[int, Terrain] = {}
        """By the stride with which they sample the landscape."""
        self.rest = QTimer(self, singleShot=True, interval=200)
        self.rest.timeout.connect(self._sharpen)

    def _sharpen(self) -> None:
        self._sharp = True
        self.invalidate_still()

    @property
    def _landscape(self) -> Landscape:
        assert self.shown.landscape is not None
        return self.shown.landscape

    def arrange(self, scene: Scene) -> Frame3D | None:
        landscape = scene.landscape
        if landscape is None or len(landscape.box) != 4:
            return None
        if self.changed("inputs", landscape, scene.basins, scene.theme):
            self.invalidate_still()
            box = landscape.box
            self._ticks = unit_ticks(*box[:2]), unit_ticks(*box[2:]), height_ticks(landscape.heights, 5)
        notes = landscape_notes(scene)
        if any(runner.trace.has_gaps() for runner in scene.visible):
            notes.append(_("heights joined up between measured steps"))
        elif landscape.plane.is_slice:
            notes.append(_("balls at their true loss"))
        if self.changed("lines", landscape, scene.runners):
            self.lines = self.path_lines(landscape.box, lambda loss: _snap_to_floor(landscape.heights(loss)))
        return Frame3D(_("Surface"), tuple(notes), (*scene.axis_names, _("loss")), self._ticks)

    def begin_still(self, painter: QPainter, projection: Projection) -> None:
        from gdviz.views.plot3d.gl_surface import shared_surface

        scene, landscape = self.shown, self._landscape
        if self.changed("heights", landscape, scene.basins, scene.theme):
            self._terrains = {}
            heights = np.nan_to_num(landscape.level)
            is_plain = not (scene.basins or landscape.feasibility) and _sag(heights) < _MAX_SAG
            self._draft_mesh = _LIGHT_MESH if is_plain else _DRAFT_MESH
            self._rim = _rim(landscape.level)
            self._hull = np.array(list(product((0, 1), (0, 1), (heights.min(), heights.max()))))
        exporting = not (self.cached and self.updatesEnabled())
        sharp = self._sharp or exporting
        self._sharp = False
        if not sharp:
            self.rest.start()
        zoom = painter.device().devicePixelRatioF() * abs(painter.worldTransform().m11())
        if sharp:
            zoom *= float(np.clip(np.sqrt(_SUPERSAMPLED_PIXELS / (self.width() * self.height())) / zoom, 1, 2))
        if painter.paintEngine().type() != QPaintEngine.Type.Raster:
            zoom = 4  # A vector file has no pixels of its own.
        zoom = min(zoom, _MAX_IMAGE_SIDE / max(self.width(), self.height()))
        size = QSize(round(self.width() * zoom), round(self.height() * zoom))
        if not sharp:
            points = self._draft_mesh
        elif scene.basins or projection.focal * zoom > _FINE_MESH_FOCAL:
            points = _FINE_MESH
        else:
            points = _USUAL_MESH
        shared_surface().render(self._terrain(points), projection, QSizeF(self.size()), size, not sharp)
        self._rendered = size, sharp

    def _terrain(self, most_points: int) -> "Terrain":
        """With at most so many points a side."""
        level = self._landscape.level
        stride = -(-(len(level) - 1) // (most_points - 1))
        if stride not in self._terrains:
            lines = 1.3 if self.shown.theme.dark else 0.8
            self._terrains[stride] = level[::stride, ::stride], self._veiled(self._colors(stride), stride), lines
        return self._terrains[stride]

    def paint_still(self, painter: QPainter, projection: Projection) -> None:
        from gdviz.views.plot3d.gl_surface import shared_surface

        scene, landscape, (size, sharp) = self.shown, self._landscape, self._rendered
        if self.cached:  # OpenGL works meanwhile.
            self.advance_trails(self._viewport(projection), painter.device().devicePixelRatioF())
        part = QRect(0, 0, size.width(), size.height())
        to_image = QTransform.fromScale(size.width() / self.width(), size.height() / self.height())
        if not sharp:
            part &= to_image.mapRect(self._extent(projection)).toAlignedRect()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, sharp)
        place = QRectF(self.rect()) if sharp else to_image.inverted()[0].mapRect(QRectF(part))
        painter.drawImage(place, shared_surface().picture(part))
        self._paint_rim(painter, projection)
        self._labels = []
        if landscape.feasibility:

            def pixels(points: Array) -> Array:
                return projection.pixels(self._on_surface(points))

            def behind(points: Array) -> Array:
                return hidden(landscape.level, projection.eye, self._on_surface(points))

            numbers = [box.adjusted(-3, -3, 3, 3) for box in self.axis_labels()]
            canvas = self._canvas(painter, projection, busy_spots(scene, pixels) + numbers)
            paint_boundaries(canvas, landscape.feasibility, pixels, behind)
            self._labels = canvas.written + numbers

    def _paint_rim(self, painter: QPainter, projection: Projection) -> None:
        """A line along the surface's edge, where that is in sight."""
        rim, theme = self._rim, self.shown.theme
        if not projection.is_ahead(self._hull):
            return
        seen = np.isfinite(rim[:, 2]) & ~hidden(self._landscape.level, projection.eye, np.nan_to_num(rim))
        points, drawn = projection.pixels(rim), seen[:-1] & seen[1:]
        stroke = marks.pen(faded(theme.ink, 0.55 if theme.dark else 0.4), 1.1 * theme.scale)
        if drawn.any():
            marks.joined(painter, points[:-1][drawn], points[1:][drawn], stroke, always=True)

    def _extent(self, projection: Projection) -> QRectF:
        """The pixels that the surface may cover."""
        if not projection.is_ahead(self._hull):
            return QRectF(self.rect())
        return marks.polygon(projection.pixels(self._hull)).boundingRect().adjusted(-2, -2, 2, 2)

    def _viewport(self, projection: Projection) -> Viewport:
        behind = partial(hidden, self._landscape.level, projection.eye)
        sharp = self._rendered[1]
        return Viewport((projection, sharp), self.bounds, projection.pixels, behind, draft=not sharp)

    def _on_surface(self, points: Array) -> Array:
        """Unit coordinates (N, 3) of points (N, 2) of the plane."""
        return _lifted(self._landscape.level, to_units(points, self._landscape.box))

    def _canvas(self, painter: QPainter, projection: Projection, taken: list[QRectF]) -> Canvas:
        landscape = self._landscape

        def place(points: Array, losses: Array) -> Array:
            heights = _snap_to_floor(landscape.heights(losses))
            return projection.pixels(np.column_stack([to_units(points, landscape.box), heights]).clip(-1, 2))

        return Canvas(painter, self.shown, self.bounds, place, taken)

    def _veiled(self, colors: Array, stride: int) -> Array:
        feasibility, veil = self._landscape.feasibility, veil_color(self.shown.theme)
        if feasibility is None:
            return colors
        units = np.linspace(0, 1, len(self._landscape.level))[::stride]
        cover = veil.alphaF() * _between(feasibility.shade, units[:, None], units)
        veiled = colors.copy()
        for channel, shade in enumerate((veil.red(), veil.green(), veil.blue())):
            veiled[..., channel] = (1 - cover) * colors[..., channel] + cover * shade
        return veiled

    def _colors(self, stride: int) -> Array:
        landscape, basins, theme = self._landscape, self.shown.basins, self.shown.theme
        if basins is None:
            level = landscape.level[::stride, ::stride]
            return theme.colors(_DARK_LIFT + (1 - _DARK_LIFT) * level if theme.dark else level)
        cells = [
            np.rint((axis[::stride] - centers[0]) / (centers[1] - centers[0])).astype(int).clip(0, len(centers) - 1)
            for axis, centers in zip(landscape.grid, (basins.xs, basins.ys), strict=True)
        ]
        return np.asarray(basin_colors(basins, theme)[np.ix_(*cells)])

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        if self.room and not has_opengl():
            self._paint_no_opengl(painter)
        else:
            super().draw(painter, cached)

    def _paint_no_opengl(self, painter: QPainter) -> None:
        theme = self.shown.theme
        painter.fillRect(self.rect(), QColor(theme.paper))
        marks.header(painter, self.width(), _("Surface"), "", theme)
        painter.setFont(themed_font(theme, 13))
        painter.setPen(QColor(theme.muted))
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        words = _(
            "The 3-D surface needs OpenGL 2.1, which this system does not offer. The other views work without it."
        )
        painter.drawText(self.rect().adjusted(24, 0, -24, 0), flags, words)

    def paint_moving(self, painter: QPainter, projection: Projection) -> None:
        scene, chosen, landscape = self.shown, self.shown.chosen, self._landscape
        viewport = self._viewport(projection)
        self.paint_trails(painter, viewport)
        for line in self.lines:
            if line.runner is not chosen:
                continue
            here = line.units(np.array([chosen.step(scene.at)]))[0]
            if inside(here):
                spans = np.diff(landscape.box)[::2]

                def place(offsets: Array, here: Array = here, spans: Array = spans) -> Array:
                    return projection.pixels(here + np.column_stack([offsets / spans, np.zeros(len(offsets))]))

                paint_ellipse(painter, scene, place, self.bounds)
                key = paint_step_geometry(self._canvas(painter, projection, list(self._labels)))
                paint_terms(painter, scene, place, self.bounds, key)
        self.trails.paint_heads(painter, viewport, scene.at, scene.theme, chosen)
        if scene.view.annotations:
            ground = Ground(self.bounds, projection.pixels, partial(_lifted, landscape.level), viewport.hidden)
            self._annotations.paint(painter, scene, map_coordinates(scene, landscape.box), ground)

    def click(self, at: QPointF) -> None:
        if self.jump(at):
            return
        distance = self.shown.view.camera.distance
        depths = np.linspace(max(distance - 5, 0), distance + 5, 4000)
        along = self.projection.eye + depths[:, None] * self.projection.ray(at.x(), at.y())
        above = along[:, 2] - surface_height(self._landscape.level, *along.T[:2])
        for crossing in np.flatnonzero(above[:-1] * above[1:] <= 0)[:1]:
            self.pick(from_units(along[crossing, :2].clip(0, 1), self._landscape.box))


def _lifted(level: Array, units: Array) -> Array:
    return np.column_stack([units, _between(level, *units.T)])


def _between(samples: Array, x: Array, y: Array) -> Array:
    """A square grid's values at unit coordinates, blended from the four nearest samples."""
    x, y = (np.fmin(np.fmax(axis, 0), 1) * (len(samples) - 1) for axis in (x, y))
    i, j = (np.minimum(axis.astype(int), len(samples) - 2) for axis in (x, y))
    low, high = (samples[row, j] + (y - j) * (samples[row, j + 1] - samples[row, j]) for row in (i, i + 1))
    return np.asarray(low + (x - i) * (high - low))


def _rim(level: Array) -> Array:
    """Unit points (N, 3) once round the edge of the surface. Their heights are NaN where it is undefined."""
    rising = np.linspace(0, 1, _RIM_POINTS)
    x = np.concatenate([rising, np.ones(_RIM_POINTS), rising[::-1], np.zeros(_RIM_POINTS)])
    y = np.roll(x, _RIM_POINTS)
    return np.column_stack([x, y, _between(level, x, y)])


def _sag(heights: Array) -> float:
    """The mean distance from the middle of an edge of the light mesh to the surface."""
    stride = max((len(heights) - 1) // (_LIGHT_MESH - 1), 1)
    return max(float(np.abs(np.diff(heights[::stride, ::stride], 2, axis)).mean()) for axis in (0, 1)) / 8


def _snap_to_floor(height: Array) -> Array:
    return np.where(height > -_FLOOR_TOLERANCE, np.maximum(height, 0), height)
