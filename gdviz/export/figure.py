"""Some views under a legend, painted as an image, as SVG or as PDF."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

import shiboken6
from PySide6.QtCore import QBuffer, QIODevice, QMarginsF, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QFontInfo, QFontMetricsF, QImage, QPageSize, QPainter, QPdfWriter, QPicture
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from gdviz.core.i18n import _
from gdviz.export.request import Size
from gdviz.scene.arrangement import Need, arrange
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.scene import Scene
from gdviz.views.catalog import needs_of, view_class
from gdviz.views.display import CHINESE_FONTS
from gdviz.views.paint import marks
from gdviz.views.paint.legend import Legend
from gdviz.views.paint.styling import themed_font

_AREAS = {1: 560 * 420, 2: 860 * 400}
_AREA_OF_MORE = 940 * 620
"""Views are laid out on a sheet of a fixed area, which is then magnified. So a figure looks the same at any size."""

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Sheet:
    """Its widgets are never on screen. With `last_step`, a corner says which step of so many is shown.

    It holds one view of each class in `kinds`, arranged by their `needs`.
    """

    def __init__(
        self,
        scene: BaseScene[BaseRunner],
        kinds: Sequence[Any],
        needs: Sequence[Need],
        size: Size,
        last_step: float | None = None,
    ) -> None:
        self.size, self.scene, self._last_step = QSize(*size), scene, last_step
        self.ratio = math.sqrt(size[0] * size[1] / _AREAS.get(len(kinds), _AREA_OF_MORE))
        self.sheet = QSizeF(self.size) / self.ratio
        self._holder = QWidget(updatesEnabled=False)
        self._holder.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._holder.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self._holder.show()
        self._views: list[tuple[Any, QRect]] = []
        width, height = int(self.sheet.width()), int(self.sheet.height())
        counter = QFontMetricsF(themed_font(scene.theme, 12.5)).horizontalAdvance(self._counter(last_step or 0))
        legend = Legend()
        legend.kinds = kinds
        self._add(legend, QRect(0, 0, width - round(counter) - 16, 30))
        top = min(legend.height(), height // 2)
        room = width - 4, height - top - 4
        arrangement = arrange(needs, room[0] / scene.theme.scale, room[1] / scene.theme.scale)
        for kind, cell in zip(kinds, arrangement.cells(*room), strict=True):
            self._add(kind(), QRect(*cell).translated(0, top))

    def _add(self, view: Any, place: QRect) -> Any:
        view.setParent(self._holder)
        view.resize(place.size())
        view.show()
        view.show_scene(self.scene)
        self._views.append((view, place))
        return view

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if shiboken6.isValid(self._holder):
            for view, _place in self._views:
                view.forget()
            shiboken6.delete(self._holder)

    def show(self, scene: BaseScene[BaseRunner]) -> None:
        self.scene = scene
        for view, _place in self._views:
            view.show_scene(scene)

    def _counter(self, step: float) -> str:
        if self._last_step is None:
            return ""
        return _("step {step:,} of {last:,}").format(step=int(step), last=int(self._last_step))

    def _paint(self, painter: QPainter, cached: bool = False) -> None:
        theme = self.scene.theme
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.fillRect(QRectF(0, 0, self.sheet.width() + 1, self.sheet.height() + 1), QColor(theme.paper))
        for view, place in self._views:
            painter.save()
            painter.translate(place.topLeft())
            painter.setClipRect(view.rect())
            view.draw(painter, cached)
            painter.restore()
        painter.setClipRect(QRectF(0, 0, self.sheet.width(), self.sheet.height()))
        painter.setFont(themed_font(theme, 12.5))
        marks.text(painter, (self.sheet.width() - 10, 5.5), self._counter(self.scene.at), theme.ink, (1, 0))

    def image(self, cached: bool = False) -> QImage:
        """`cached` keeps what stands still for the next frame."""
        image = QImage(self.size, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(self.ratio)
        with QPainter(image) as painter:
            self._paint(painter, cached)
        image.setDevicePixelRatio(1)
        return image

    def _paint_shapes(self, device: QSvgGenerator | QPdfWriter) -> None:
        with QPainter(device) as painter:
            self._paint(painter)

    def svg(self) -> bytes:
        buffer, device = _buffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
        device.setOutputDevice(buffer)
        device.setResolution(_dots_per_inch())
        device.setTitle("gdviz")
        device.setSize(self.size)
        device.setViewBox(QRectF(0, 0, self.sheet.width(), self.sheet.height()))
        self._paint_shapes(device)
        font = themed_font(self.scene.theme)
        family = f'font-family="{QFontInfo(font).family()}, {", ".join(CHINESE_FONTS.values())}, sans-serif"'
        text = _NOT_XML.sub("\ufffd", buffer.data().toStdString())
        return text.replace(f'font-family="{",".join(font.families())}"', family).encode()

    def pdf(self) -> bytes:
        buffer = _buffer()
        device = QPdfWriter(buffer)
        device.setCreator("gdviz")
        device.setResolution(_dots_per_inch())
        points = self.sheet * 72 / _dots_per_inch()
        device.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
        device.setPageMargins(QMarginsF())
        self._paint_shapes(device)
        return bytes(buffer.data().data())


class Figure(Sheet):
    """The views of a race that have these `names`."""

    def __init__(self, scene: Scene, names: Sequence[str], size: Size, last_step: float | None = None) -> None:
        needs = needs_of(names, scene)
        kinds = [view_class(name, scene.race) for name in needs]
        super().__init__(scene, kinds, list(needs.values()), size, last_step)


def _buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    return buffer


def _dots_per_inch() -> int:
    """pyqtgraph records its axes as pictures, which Qt rescales on a device of any other resolution."""
    return QPicture().logicalDpiX()
