"""Zooming and moving a view by the wheel, or by two fingers on a trackpad."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QNativeGestureEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from gdviz.analysis.landscape import Box
from gdviz.core import Array

Follow = Callable[[float, QPointF, bool], None]
"""Called with the magnification and the pixels moved since a gesture began, and True until it ends."""

Begin = Callable[[QPointF, Qt.KeyboardModifier], Follow | None]
"""Called with the pointer's pixel and the keys that are held. None if there is nothing to move there."""

_REST_MS = 300
"""Fingers that rest so long end their gesture, in case the system's own end goes to another widget."""

_LEAST_PINCH = 0.1
"""One event's magnification is held above this, since it must stay positive."""

_MIN_RELATIVE_SPAN = 1e-10
"""Zoomed in further, an axis would show rounding error."""
_MIN_SPAN, _MAX_SPAN = 1e-100, 1e100
"""Within these, the square of a span neither underflows nor overflows."""


class Reframing:
    """One drag or gesture in a flat view, from `box` as it filled `area`. It zooms about `center` (2,)."""

    def __init__(self, box: Box, area: QRectF, center: Array, reframe: Callable[[Box, bool], None]) -> None:
        self._box, self._size, self._center = np.array(box), area.size(), np.repeat(center, 2)
        self._reframe = reframe
        self._reached: Box | None = None

    def follow(self, zoom: float, moved: QPointF, going: bool) -> None:
        """At the limits of zooming, the box stays where it last was."""
        box = self._box
        if zoom != 1:
            box = self._center + (box - self._center) / zoom
        spans = box[1::2] - box[::2]
        resolvable = (spans > _MIN_RELATIVE_SPAN * np.abs(box[::2])).all()
        if zoom == 1 or (resolvable and spans.min() > _MIN_SPAN and spans.max() < _MAX_SPAN):
            shares = -moved.x() / self._size.width(), moved.y() / self._size.height()
            self._reached = tuple((box + np.repeat(shares * spans, 2)).tolist())
        if self._reached:
            self._reframe(self._reached, going)


class Gestures(QObject):
    """A wheel and a pinch zoom. Two fingers that scroll drag the picture, or with Ctrl (⌘) zoom it.

    A gesture is measured from where it began, since its events come faster than the view is drawn again.
    """

    def __init__(self, view: QWidget, begin: Begin, zoom_per_wheel_unit: float) -> None:
        super().__init__(view)
        self._view, self._begin, self._zoom_per_unit = view, begin, zoom_per_wheel_unit
        self._follow: Follow | None = None
        self._zoom, self._moved = 1.0, QPointF()
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._end)

    def wheel(self, event: QWheelEvent) -> None:
        """A trackpad's momentum is passed over: a flick would throw the picture out of sight."""
        phase, zoom = event.phase(), self._zoom_per_unit ** event.angleDelta().y()
        if phase == Qt.ScrollPhase.NoScrollPhase:
            self._go(event, zoom, QPointF(), going=False)
        elif phase in (Qt.ScrollPhase.ScrollEnd, Qt.ScrollPhase.ScrollMomentum):
            self._end()
        elif event.modifiers() & Qt.KeyboardModifier.ControlModifier or event.pixelDelta().isNull():
            self._go(event, zoom, QPointF())
        else:
            self._go(event, 1, QPointF(event.pixelDelta()))

    def pinch(self, event: QNativeGestureEvent) -> None:
        event.accept()
        if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self._go(event, max(1 + event.value(), _LEAST_PINCH), QPointF())
        elif event.gestureType() == Qt.NativeGestureType.EndNativeGesture:
            self._end()

    def forget(self) -> None:
        self._follow = None

    def _go(self, event: QWheelEvent | QNativeGestureEvent, zoom: float, moved: QPointF, going: bool = True) -> None:
        if zoom == 1 and moved.isNull():
            return
        if self._follow is None:
            at = event.position()
            if isinstance(event, QNativeGestureEvent):  # Its own position is the window's, and not the view's.
                at = self._view.mapFromGlobal(event.globalPosition())
            self._follow, self._zoom, self._moved = self._begin(at, event.modifiers()), 1.0, QPointF()
        self._zoom, self._moved = self._zoom * zoom, self._moved + moved
        if not going:
            self._end()
        elif self._follow:
            self._follow(self._zoom, self._moved, True)
            self._rest.start()

    def _end(self) -> None:
        follow, self._follow = self._follow, None
        self._rest.stop()
        if follow:
            follow(self._zoom, self._moved, False)
