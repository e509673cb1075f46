"""The frame of every 2-D view: pyqtgraph's box and axes, a layer that stands still, and one that moves."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsItem

from gdviz.analysis.landscape import Box
from gdviz.core import Array
from gdviz.scene.units import from_units, to_units
from gdviz.views.annotating.layer import AnnotationLayer
from gdviz.views.base import DRAG_THRESHOLD, S, SceneView
from gdviz.views.gestures import Follow, Gestures, Reframing
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.captions import OwnWords, label_size, paint_label
from gdviz.views.paint.still import Still
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.paint.trail_inputs import Viewport
from gdviz.views.paint.trails import Trails
from gdviz.views.plot2d.frame import Frame, margins, most_y_ticks, plot_area, widest_label
from gdviz.views.plot2d.items import Axis, Layer, painting_in

Drag = Callable[[QPointF, bool], None]
"""Called with the pointer's position in pixels, and True until the button is released."""

START_GRAB_RADIUS = 18
"""Pixels around the start handle in which a press drags it: the handle with its arrowheads."""
_MAX_UNITS = 50
"""Points are held within so many picture widths, since Qt misdraws huge coordinates."""
_ZOOM_PER_WHEEL_UNIT = 1 / 0.9985
"""A notch of the wheel is 120 units, so it zooms by about a sixth."""


class PlotView(SceneView[S], pg.GraphicsView):  # type: ignore[misc]
    """The base of a 2-D view.

    A subclass gives `arrange`. It may also give `paint_still`, `paint_moving` and `runners_drawn`, and for the mouse
    `grab_at`, `click`, `hover` and `reframe`.

    There are three kinds of coordinates: the plot's own, which `Frame.box` bounds; unit coordinates, from 0 to 1
    across the box with y up; and the widget's pixels, with y down. `pixels`, `unit_pixels` and `point_at` convert.

    Attributes:
        area: The box, in pixels.
        beneath: While it is visible, what moves is painted under what stands still.
    """

    def __init__(self, intents: Intents | None = None, trails: Trails | None = None) -> None:
        pg.GraphicsView.__init__(self, background=None)
        self.begin(intents, trails or Trails())
        self.frame: Frame | None = None
        self.area = QRectF(0, 0, 1, 1)
        self.room = QRectF(self.area)
        """All of the view below its title."""
        self.plot = pg.ViewBox(enableMouse=False, enableMenu=False, defaultPadding=0)
        self.plot.disableAutoRange()
        self._axes = [Axis(side, linkView=self.plot) for side in ("bottom", "left")]
        self._still = Layer(self._paint_still, 10)
        self.beneath = Layer(self._paint_moving, 5)
        self.beneath.hide()
        self._backdrop = Still()
        self._cached: list[Any] = [*self._axes, self._still]
        for item in (self.plot, *self._cached, self.beneath):
            self.scene().addItem(item)
        for axis in self._axes:
            axis.setZValue(-200)
        self._cache(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.viewport().setAutoFillBackground(False)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.annotations = AnnotationLayer(self.viewport(), self.intents)
        self._pressed: QPointF | None = None
        self._drag: Drag | None = None
        self._dragged = False
        self._gestures = Gestures(self, self._steer, _ZOOM_PER_WHEEL_UNIT)

    def sizeHint(self) -> QSize:
        return QSize(400, 300)

    def minimumSizeHint(self) -> QSize:
        return QSize(170, 140)

    def add(self, item: Any) -> Any:
        """Add a pyqtgraph item that changes seldom. Call `invalidate_still` when it does."""
        self.plot.addItem(item, ignoreBounds=True)
        self._cached.append(item)
        self._cache(True)
        return item

    def _cache(self, on: bool) -> None:
        for item in self._cached:
            item.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache if on else QGraphicsItem.CacheMode.NoCache)

    def arrange(self, scene: S) -> Frame | None:
        """Update the items and `lines` for `scene`. Returns the frame, or None if there is nothing to show yet.

        It is called for every frame of playback, so guard slow work with `changed`.
        """
        raise NotImplementedError

    def paint_still(self, painter: QPainter) -> None:
        """Paint, in pixels, what does not follow the playhead. Cached until `invalidate_still` or a change of frame."""

    def paint_moving(self, painter: QPainter, viewport: Viewport) -> None:
        """Paint, in pixels, what follows the playhead. `viewport` maps unit coordinates (N, 2) to pixels (N, 2)."""
        self.paint_trails(painter, viewport)
        self.trails.paint_heads(painter, viewport, self.shown.at, self.shown.theme, self.shown.chosen)

    def forget(self) -> None:
        super().forget()
        self.frame = self._drag = None
        self._gestures.forget()
        self.annotations.clear()

    def invalidate_still(self) -> None:
        """Have `paint_still` called again, and show what has changed in the items."""
        self._still.update()
        self._backdrop.stale = True
        self.viewport().update()

    def show_scene(self, scene: S) -> None:
        self._scene = scene
        with np.errstate(all="ignore"):
            self.frame = self.arrange(scene)
        if self.frame is None:
            self.annotations.clear()
        elif (self.captions.x, self.captions.y) != (None, None):
            x_name, y_name = self.captions.names((self.frame.x_name, self.frame.y_name))
            self.frame = replace(self.frame, x_name=x_name, y_name=y_name)
        self._lay_out()
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            if self._scene is None:
                painter.fillRect(self.rect(), self.palette().base())
            elif self.beneath.isVisible():
                self._paint_items(painter)
            else:
                self._backdrop.paint(painter, self.size(), self._paint_items)
                self._paint_moving(painter)
            self.annotations.paint(painter, self.area)

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        if not cached:
            self._cache(False)
        self.cached = cached
        self._paint_items(painter)
        if not self.beneath.isVisible():
            self._paint_moving(painter)
        self.annotations.paint(painter, self.area)
        self.cached = True
        self._cache(True)

    def _paint_items(self, painter: QPainter) -> None:
        bounds = QRectF(self.rect())
        painter.fillRect(bounds, QColor(self.shown.theme.paper))
        self.scene().prepareForPaint()
        self.scene().render(painter, bounds, bounds)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if getattr(self, "_scene", None):
            self._lay_out()

    def _lay_out(self) -> None:
        frame, theme = self.frame, self.shown.theme
        if not self.changed("layout", frame, theme, self.width(), self.height()):
            return
        self.invalidate_still()
        for item in (self.plot, *self._axes, self._still):
            item.setVisible(frame is not None)
        if frame is None:
            return
        metrics = QFontMetricsF(themed_font(theme, 11.5))
        top = self.captions.header(None, self.width(), frame.title, frame.notes, theme) + 2
        self.room = QRectF(4, top - 4, self.width() - 8, self.height() - top)
        exact = plot_area(frame, self.size(), top, theme)
        self.area = QRectF(round(exact.left()), round(exact.top()), round(exact.width()), round(exact.height()))
        self.plot.setGeometry(self.area)
        self.plot.setRange(xRange=frame.box[:2], yRange=frame.box[2:], padding=0)
        self._lay_out_axes(frame, metrics, exact.width(), exact.height())
        for layer in (self._still, self.beneath):
            layer.cover(QRectF(self.rect()))
        self._cache(False)  # Qt would keep parts of the old pictures.
        self._cache(True)

    def height_to_fill(self) -> float:
        """That at which a plot of fixed shape takes all of the view's width."""
        assert self.frame is not None
        theme, top = self.shown.theme, self.room.top() + 4
        area = plot_area(self.frame, QSize(self.width(), 3 * self.width()), top, theme)
        return top + area.height() + margins(self.frame, theme)[1]

    def _lay_out_axes(self, frame: Frame, metrics: QFontMetricsF, width: float, height: float) -> None:
        x0, x1, y0, y1 = frame.box
        theme = self.shown.theme
        area = self.area
        line = metrics.height()
        longest = widest_label(frame.x_ticks(x0, x1, 6), metrics)
        across = width / (longest + (1.1 if theme.exact else 2.2) * line)
        ticks = frame.x_ticks(x0, x1, across), frame.y_ticks(y0, y1, most_y_ticks(height, line, theme))
        widest = widest_label(ticks[1], metrics)
        name_height = label_size(frame.y_name, theme).height() if isinstance(frame.y_name, OwnWords) else line
        self._y_name_at = max(area.left() - widest - (8 if theme.exact else 11) - name_height / 2, name_height / 2)
        places = QRectF(area.left(), area.bottom(), area.width(), line + 8), QRectF(0, area.top(), area.left(), height)
        restyle = self.changed("axes", theme, frame.grid)
        for axis, marked, place in zip(self._axes, ticks, places, strict=True):
            if restyle:
                axis.set_look(theme, frame.grid)
            axis.setTicks([marked])
            if axis is self._axes[0]:
                axis.setHeight(place.height())
            else:
                axis.setWidth(place.width())
            axis.setGeometry(place)

    def _paint_still(self, painter: QPainter) -> None:
        if self._scene is None or self.frame is None:
            return
        frame, theme, area = self.frame, self.shown.theme, self.area
        self.captions.header(painter, self.width(), frame.title, frame.notes, theme)
        line = QFontMetricsF(themed_font(theme)).height()
        under = area.center().x(), area.bottom() + line + 5
        room = 2 * min(area.center().x(), self.width() - area.center().x())
        paint_label(painter, under, frame.x_name, theme, min(area.width() + 40, room), (0.5, 0))
        painter.save()
        painter.translate(self._y_name_at, area.center().y())
        if label_size(frame.y_name, theme).width() > line:  # A single letter stays upright.
            painter.rotate(-90)
        room = 2 * min(area.center().y(), self.height() - area.center().y())
        paint_label(painter, (0, 0), frame.y_name, theme, min(area.height() + 30, room))
        painter.restore()
        painter.setPen(marks.pen(faded(theme.muted, 0.55)))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(area.adjusted(-0.5, -0.5, 0.5, 0.5))
        self.paint_still(painter)

    def _paint_moving(self, painter: QPainter) -> None:
        if self._scene and self.frame:
            with painting_in(painter, QRectF(self.rect())):
                viewport = Viewport((self.area.getRect(), self.frame.box), self.area, self.unit_pixels)
                self.paint_moving(painter, viewport)

    def unit_pixels(self, units: Array) -> Array:
        """Pixels (..., 2) from unit coordinates (..., 2)."""
        area = self.area
        return np.asarray(units * (area.width(), -area.height()) + (area.left(), area.bottom()))

    def pixels(self, points: Array) -> Array:
        """Pixels (..., 2) from the plot's coordinates (..., 2)."""
        assert self.frame is not None
        return self.unit_pixels(to_units(points, self.frame.box).clip(-_MAX_UNITS, _MAX_UNITS))

    def point_at(self, at: QPointF, clamp: bool = True) -> Array:
        """The plot's coordinates (2,) of a pixel. `clamp` keeps them inside the box."""
        assert self.frame is not None
        area = self.area
        units = np.array([(at.x() - area.left()) / area.width(), (area.bottom() - at.y()) / area.height()])
        return from_units(units.clip(0, 1) if clamp else units, self.frame.box)

    def grab_at(self, at: QPointF) -> Drag | None:
        """What a drag from here would move, if it is something other than the picture."""
        return None

    def click(self, at: QPointF) -> None:
        """A press and release at this pixel, with no drag. By default it jumps to the iterate there."""
        self.jump(at)

    def reframe(self, box: Box, dragging: bool) -> None:
        """The user pans or zooms to `box`, which is like `Frame.box`. Emit an intent to follow."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.frame:
            self.setFocus(Qt.FocusReason.MouseFocusReason)
            at = event.position()
            if self.area.adjusted(-12, -12, 12, 12).contains(at):
                self._pressed = at
                self._dragged = False
                self._drag = self.grab_at(at) or self.annotations.grab_at(at) or self._pan(at)

    def _pan(self, origin: QPointF) -> Drag:
        assert self.frame is not None
        reframing = Reframing(self.frame.box, self.area, self.point_at(origin), self.reframe)
        return lambda at, dragging: reframing.follow(1, at - origin, dragging)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        if self._drag and self._pressed is not None:
            self._dragged = self._dragged or (at - self._pressed).manhattanLength() > DRAG_THRESHOLD
            if self._dragged and self.frame:
                self._drag(at, True)
        elif self.frame:
            shape = Qt.CursorShape.ArrowCursor
            if self.grab_at(at) or self.annotations.hit(at):
                shape = Qt.CursorShape.OpenHandCursor
            elif self.hover(event):
                shape = Qt.CursorShape.PointingHandCursor
            self.viewport().setCursor(shape)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, self._drag = self._drag, None
        if drag and self.frame:
            if self._dragged:
                drag(event.position(), False)
            elif not self.annotations.hit(event.position()):
                self.click(event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if not self.annotations.edit_at(event.position()):
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._gestures.wheel(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent):
            self._gestures.pinch(event)
            return True
        return bool(super().event(event))

    def _steer(self, at: QPointF, _keys: Qt.KeyboardModifier) -> Follow | None:
        if self.frame and self.area.contains(at):
            return Reframing(self.frame.box, self.area, self.point_at(at), self._reframe_shown).follow
        return None

    def _reframe_shown(self, box: Box, dragging: bool) -> None:
        if self.frame:
            self.reframe(box, dragging)

    def contextMenuEvent(self, event: Any) -> None:
        event.ignore()
