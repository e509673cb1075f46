"""The frame of every 3-D view: a box with named axes that the user orbits, zooms and pans."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QFontMetricsF,
    QImage,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from gdviz.core import Array
from gdviz.experiment.experiment import Camera
from gdviz.scene.camera import Projection
from gdviz.scene.scene import Scene
from gdviz.scene.ticks import Ticks, linear_ticks
from gdviz.views.base import DRAG_THRESHOLD, SceneView
from gdviz.views.gestures import Follow, Gestures
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.still import Still
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.paint.trails import Trails
from gdviz.views.plot3d.axes import paint_axes

_DEGREES_PER_PIXEL = 0.4
_ZOOM_PER_WHEEL_UNIT = 1 / 0.999
_MIN_ELEVATION, _MAX_ELEVATION = -20.0, 89.0
"""Degrees: a little below the floor, and just short of straight down, where the azimuth is undefined."""
_MIN_DISTANCE, _MAX_DISTANCE = 2.0, 20.0
_MAX_PAN = 3
"""With the distances, it keeps the box from being lost from sight."""


@dataclass(frozen=True)
class Frame3D:
    """The title, notes and axes of a 3-D view.

    Attributes:
        notes: Remarks beside the title: all that is scaled, sliced or left out.
        names: Of the x, y and z axes.
        ticks: For each of the three, (position from 0 to 1, label) pairs, as `unit_ticks` gives.
    """

    title: str
    notes: tuple[str, ...]
    names: tuple[str, ...]
    ticks: tuple[Ticks, ...]


def unit_ticks(low: float, high: float, most: float = 6) -> Ticks:
    return [((value - low) / (high - low), words) for value, words in linear_ticks(low, high, most)]


def _wall(axis: int, at: float, ticks: tuple[Ticks, ...]) -> Array:
    """Unit points (N, 3) on a wall across `axis`: its four corners, then the two ends of each line of its grid."""
    first, second = (other for other in range(3) if other != axis)
    flat = [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)]
    flat += [(place, end) for place in (0, 1, *(tick[0] for tick in ticks[first])) for end in (0, 1)]
    flat += [(end, place) for place in (0, 1, *(tick[0] for tick in ticks[second])) for end in (0, 1)]
    return np.insert(np.array(flat), axis, at, axis=1)


def _filling(camera: Camera, box: QRectF, room: QRectF) -> QRectF:
    """`box`, moved and scaled so that the picture fills `room` from this angle, before any zoom or pan."""
    plain = Camera(azimuth=camera.azimuth, elevation=camera.elevation)
    corners = np.array(list(product((0.0, 1.0), repeat=3)))
    seen = marks.polygon(
        Projection(plain, (box.x(), box.y(), box.width(), box.height())).pixels(corners)
    ).boundingRect()
    zoom = min(room.width() / seen.width(), room.height() / seen.height())
    return QRectF(room.center() + (box.topLeft() - seen.center()) * zoom, box.size() * zoom)


class View3D(SceneView[Scene], QWidget):
    """The base of a 3-D view.

    A subclass gives `arrange` and `paint_moving`. It may also give `begin_still`, `paint_still`, `click` and
    `runners_drawn`.
    It works in unit coordinates, from 0 to 1 along each edge of the box with z up. `projection.pixels` maps
    those (..., 3) to the widget's pixels (..., 2).

    Attributes:
        bounds: The pixels below the title.
    """

    def __init__(self, intents: Intents | None = None) -> None:
        QWidget.__init__(self)
        self.begin(intents, Trails(radius=7))
        self.room: Frame3D | None = None
        self.bounds = QRectF()
        self._still = Still()
        self._pressed: tuple[QPointF, Scene] | None = None
        self._dragged = self._turned = False
        self._gestures = Gestures(self, self._steer, _ZOOM_PER_WHEEL_UNIT)
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def sizeHint(self) -> QSize:
        return QSize(400, 300)

    def minimumSizeHint(self) -> QSize:
        return QSize(170, 140)

    def arrange(self, scene: Scene) -> Frame3D | None:
        """Update `lines` and any data for `scene`. Returns the frame, or None if there is nothing to show yet.

        It is called for every frame of playback, so guard slow work with `changed`.
        """
        raise NotImplementedError

    def begin_still(self, painter: QPainter, projection: Projection) -> None:
        """Start any work for `paint_still` that can go on while the walls are painted."""

    def paint_still(self, painter: QPainter, projection: Projection) -> None:
        """Paint, in pixels, over the box's walls. Cached until `invalidate_still` or a new camera, size or frame."""

    def paint_moving(self, painter: QPainter, projection: Projection) -> None:
        """Paint, in pixels, what follows the playhead."""
        raise NotImplementedError

    def click(self, at: QPointF) -> None:
        """A press and release at this pixel, with no drag."""

    def forget(self) -> None:
        super().forget()
        self.room = self._pressed = None
        self._gestures.forget()

    def invalidate_still(self) -> None:
        """Have `paint_still` called again."""
        self._still.stale = True
        self.update()

    def show_scene(self, scene: Scene) -> None:
        self._scene = scene
        with np.errstate(all="ignore"):
            self.room = self.arrange(scene)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self._scene:
                self.draw(painter, cached=True)
            else:
                painter.fillRect(self.rect(), self.palette().base())

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        scene = self.shown
        room = self.room
        ratio = painter.device().devicePixelRatioF()
        if room is None:
            painter.fillRect(self.rect(), QColor(scene.theme.paper))
            return
        self.cached = cached
        if self.changed("still", room, scene.view.camera, scene.theme, self.width(), self.height(), ratio):
            top = self.captions.header(None, self.width(), room.title, room.notes, scene.theme)
            self.bounds = QRectF(0, top, self.width(), self.height() - top)
            margin = 22 * scene.theme.scale
            metrics = QFontMetricsF(themed_font(scene.theme, 11))
            left = margin + max((metrics.horizontalAdvance(words) for _at, words in room.ticks[2]), default=0)
            box = self.bounds.adjusted(left, 0, -margin, -margin)
            if scene.theme.exact and scene.until is None:
                box = _filling(scene.view.camera, box, self.bounds.adjusted(left + 2, 0, -28, -17))
            self.projection = Projection(scene.view.camera, (box.x(), box.y(), box.width(), box.height()))
            self._still.stale = True
        turned_before, self._turned = self._turned, self.changed("camera", scene.view.camera)
        with np.errstate(all="ignore"):
            if not cached:
                self._paint_still(painter, room)
            elif turned_before and self._turned and self.updatesEnabled():  # A kept picture would never be used.
                painter.save()
                self._paint_still(painter, room)
                painter.restore()
            else:
                self._still.paint(painter, self.size(), lambda layer: self._paint_still(layer, room))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint_moving(painter, self.projection)

    def _paint_still(self, painter: QPainter, room: Frame3D) -> None:
        theme, projection = self.shown.theme, self.projection
        self.begin_still(painter, projection)
        painter.fillRect(self.rect(), QColor(theme.paper))
        far = (projection.eye < 0.5).astype(float)
        if self.changed("walls", room.ticks, *far):
            self._walls = [_wall(axis, far[axis], room.ticks) for axis in range(3)]
        panel, stroke = QBrush(QColor(theme.panel)), marks.pen(faded(theme.line, 0.9))
        for wall in self._walls:
            points = projection.pixels(wall)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(panel)
            if not theme.is_clear:
                painter.drawPolygon(marks.polygon(points[:4]))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            marks.segments(painter, points[4::2], points[5::2], stroke)
        self.paint_still(painter, projection)
        paint_axes(painter, projection, self.captions.names(room.names), room.ticks, QSizeF(self.size()), theme)
        self.captions.header(painter, self.width(), room.title, room.notes, theme)

    def axis_labels(self) -> list[QRectF]:
        """Where the axes' numbers will be, for other labels to keep clear of."""
        assert self.room is not None
        speck = QImage(1, 1, QImage.Format.Format_RGB32)
        with QPainter(speck) as painter:
            return paint_axes(
                painter, self.projection, self.room.names, self.room.ticks, QSizeF(self.size()), self.shown.theme
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        drawn = self.room and not self.bounds.isEmpty()  # Until then, there is no projection.
        if drawn and event.button() != Qt.MouseButton.RightButton:
            self.setFocus(Qt.FocusReason.MouseFocusReason)
            self._pressed, self._dragged = (event.position(), self.shown), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed:
            self._dragged = self._dragged or (event.position() - self._pressed[0]).manhattanLength() > DRAG_THRESHOLD
            if self._dragged:
                self._move_camera(event, event.buttons(), True)
        elif self.room:
            self.setCursor(Qt.CursorShape.PointingHandCursor if self.hover(event) else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed and self.room:
            if self._dragged:
                self._move_camera(event, event.button(), False)
            else:
                self.click(event.position())
        self._pressed = None

    def _move_camera(self, event: QMouseEvent, buttons: Qt.MouseButton, dragging: bool) -> None:
        assert self._pressed is not None
        pans = bool(buttons & Qt.MouseButton.MiddleButton) or event.modifiers() != Qt.KeyboardModifier.NoModifier
        camera = self._dragged_by(self._pressed[1].view.camera, event.position() - self._pressed[0], pans)
        self.intents.camera_moved.emit(camera, dragging)

    def _dragged_by(self, camera: Camera, moved: QPointF, pans: bool) -> Camera:
        if pans:
            shift = (
                np.array([-moved.x(), moved.y(), 0]) @ self.projection.basis * camera.distance / self.projection.focal
            )
            return camera.but(center=tuple((camera.center + shift).clip(-_MAX_PAN, _MAX_PAN).round(4).tolist()))
        elevation = min(max(camera.elevation + _DEGREES_PER_PIXEL * moved.y(), _MIN_ELEVATION), _MAX_ELEVATION)
        azimuth = camera.azimuth - _DEGREES_PER_PIXEL * moved.x()
        return camera.but(azimuth=round(azimuth, 2), elevation=round(elevation, 2))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._gestures.wheel(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent):
            self._gestures.pinch(event)
            return True
        return super().event(event)

    def _steer(self, _at: QPointF, keys: Qt.KeyboardModifier) -> Follow | None:
        if not self.room or self.bounds.isEmpty():
            return None
        before = self.shown.view.camera

        def follow(zoom: float, moved: QPointF, going: bool) -> None:
            camera = before
            if not moved.isNull():
                camera = self._dragged_by(before, moved, keys != Qt.KeyboardModifier.NoModifier)
            distance = min(max(before.distance / zoom, _MIN_DISTANCE), _MAX_DISTANCE)
            self.intents.camera_moved.emit(camera.but(distance=round(distance, 3)), going)

        return follow
