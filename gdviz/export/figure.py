"""Some views under a legend, painted as an image, as SVG or as PDF."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, Self

import shiboken6
from PySide6.QtCore import QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPainter
from PySide6.QtWidgets import QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.experiment.figure_layout import FigureLayout
from gdviz.export.figures import formats
from gdviz.export.figures.dress import captions_of, figure_theme
from gdviz.export.figures.heading import Heading
from gdviz.export.figures.key_strip import KeyStrip
from gdviz.export.figures.page import LEGEND_HEIGHT, Page
from gdviz.export.figures.sizes import Size
from gdviz.scene.arrangement import Need, arrange
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.scene import Scene
from gdviz.views.catalog import needs_of, view_class
from gdviz.views.paint import marks
from gdviz.views.paint.key_collector import collecting_keys
from gdviz.views.paint.legend import Legend
from gdviz.views.paint.styling import themed_font
from gdviz.views.plot2d.plot import PlotView

PLAIN = FigureLayout()
_INCHES_PER_METER = 1 / 0.0254
_GAP = 6
"""Units between views that stand side by side with tight margins."""
_LEAST_ROOM = 90
"""Units of height, for the views."""
_MOST_HEIGHT = 1.1
"""Of a map on a page whose height is left open, in widths."""


class Sheet:
    """Its widgets are never on screen. With `last_step`, a corner says which step of so many is shown.

    It holds a view for each name in `needs`, in that order. `kinds` has the class of each.
    Of the `layout`, it follows the options, and not the views, size or theme.
    """

    def __init__(
        self,
        scene: BaseScene[BaseRunner],
        kinds: Mapping[str, Any],
        needs: Mapping[str, Need],
        size: Size | Page,
        last_step: float | None = None,
        layout: FigureLayout = PLAIN,
    ) -> None:
        self.page = size if isinstance(size, Page) else Page.of(size, len(needs), layout)
        self._theme, self._last_step = figure_theme(scene.theme, layout, self.page), last_step
        self.scene = replace(scene, theme=self._theme)
        self._heading = Heading(
            self.scene, layout, self.sheet.width(), is_for_print=self.page.exact and not self.page.border
        )
        self._holder = QWidget(updatesEnabled=False)
        self._holder.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self._holder.setAttribute(Qt.WidgetAttribute.WA_QuitOnClose, False)
        self._holder.show()
        self.places: dict[Any, QRect] = {}
        self.views = {name: kinds[name]() for name in needs}
        said = [runner.label for runner in scene.runners if layout.legend and self.page.exact]
        for name, view in self.views.items():
            view.captions = captions_of(layout, name, len(needs) == 1, said if len(said) == 1 else [])
        self._stack: list[float] = []
        """The views' heights, if the page's was chosen to hold them in one column."""
        self._keys = KeyStrip([], self.sheet.width(), self._theme)
        self._sets_keys_apart = self._theme.exact and scene.until is None  # A video's keys change from frame to frame.
        top = self._heading.height + self._add_legend(layout.legend)
        if self.page.open_ended:
            self.page = self.page.with_height(self._wanted_height(top))
        self._arrange(list(needs.values()), top)
        if self._sets_keys_apart:
            self._add_keys()
        if self._keys.height:
            if self.page.open_ended:
                self.page = self.page.with_height(self.sheet.height() + self._keys.height)
            self._arrange(list(needs.values()), top)

    @property
    def size(self) -> QSize:
        """In pixels."""
        return QSize(*self.page.pixels)

    @property
    def sheet(self) -> QSizeF:
        """The size within the page's border, in the views' own units."""
        return QSizeF(*(side - 2 * self.page.border for side in self.page.sheet))

    def _add_legend(self, wanted: bool) -> int:
        """Returns the height of its strip, which the counter shares."""
        metrics = QFontMetricsF(themed_font(self._theme, 12.5))
        counter = metrics.horizontalAdvance(self._counter(self._last_step or 0))
        if not wanted:
            return math.ceil(metrics.height() + 6) if counter else 0
        legend = Legend()
        legend.kinds = [type(view) for view in self.views.values()]
        reserved = round(counter) + 16 if counter or not self._theme.exact else 0
        self._place(legend, QRect(0, self._heading.height, int(self.sheet.width()) - reserved, 30))
        return min(legend.height(), int(self.sheet.height()) // 2)

    def _add_keys(self) -> None:
        """Only painting tells which keys there are."""
        speck = QImage(1, 1, QImage.Format.Format_RGB32)
        with collecting_keys() as entries, QPainter(speck) as painter:
            self._paint_views(painter, False)
        self._keys = KeyStrip(entries, self.sheet.width(), self._theme)

    def _arrange(self, needs: Sequence[Need], top: int) -> None:
        margin, scale = 0 if self._theme.exact else 4, self._theme.scale
        width, height = int(self.sheet.width()) - margin, int(self.sheet.height()) - top - self._keys.height - margin
        if height < _LEAST_ROOM and (self._theme.exact or self._heading.height):
            self.__exit__()
            message = _("The title, formula and legend leave no room for a plot. Choose a larger size, or omit some.")
            raise InputError(message, "size")
        if self._theme.exact:
            needs = list(map(_tightened, needs))
        if self._stack:
            edges = [round(edge * height / sum(self._stack)) for edge in accumulate(self._stack, initial=0)]
            cells = [(0, upper, width, lower - upper) for upper, lower in pairwise(edges)]
        else:
            cells = arrange(needs, width / scale, height / scale).cells(width, height)
        for view, cell in zip(self.views.values(), cells, strict=True):
            gap = _GAP * (self._theme.exact and cell[0] > 0)
            self._place(view, QRect(*cell).translated(0, top).adjusted(gap, 0, 0, 0))

    def _wanted_height(self, top: int) -> float:
        """Room for `top`, and under it the page's own height, or that at which a map fills the width."""
        width, usual = self.sheet.width(), self.sheet.height() - LEGEND_HEIGHT
        if len(self.views) > 1 and self.page.across > 1:
            return top + usual
        heights = []
        for view in self.views.values():
            heights.append(usual / len(self.views))
            if isinstance(view, PlotView):
                self._place(view, QRect(0, top, int(width), int(heights[-1])))
                if view.frame and view.frame.square:
                    heights[-1] = min(view.height_to_fill(), _MOST_HEIGHT * width)
        self._stack = heights
        return top + sum(heights)

    def _place(self, view: Any, place: QRect) -> None:
        view.setParent(self._holder)
        view.resize(place.size())
        view.show()
        view.show_scene(self.scene)
        self.places[view] = place

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        if shiboken6.isValid(self._holder):
            for view in self.places:
                view.forget()
            shiboken6.delete(self._holder)

    def show(self, scene: BaseScene[BaseRunner]) -> None:
        """Another moment of the same runs, in the same theme."""
        self.scene = replace(scene, theme=self._theme)
        for view in self.places:
            view.show_scene(self.scene)

    def _counter(self, step: float) -> str:
        if self._last_step is None:
            return ""
        return _("step {step:,} of {last:,}").format(step=int(step), last=int(self._last_step))

    def _paint_views(self, painter: QPainter, cached: bool) -> None:
        for view, place in self.places.items():
            painter.save()
            painter.translate(place.topLeft())
            painter.setClipRect(view.rect())
            view.draw(painter, cached)
            painter.restore()

    def _paint(self, painter: QPainter, cached: bool = False) -> None:
        theme, sheet = self._theme, self.sheet
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.fillRect(QRectF(0, 0, *(side + 1 for side in self.page.sheet)), QColor(theme.paper))
        painter.translate(self.page.border, self.page.border)
        with collecting_keys() if self._sets_keys_apart else nullcontext():
            self._paint_views(painter, cached)
        painter.setClipRect(QRectF(0, 0, sheet.width(), sheet.height()))
        self._heading.paint(painter)
        self._keys.paint(painter, sheet.height())
        painter.setFont(themed_font(theme, 12.5))
        right, down = (3, 0.5) if theme.exact else (10, 5.5)
        corner = sheet.width() - right, self._heading.height + down
        marks.text(painter, corner, self._counter(self.scene.at), theme.ink, (1, 0))

    def image(self, cached: bool = False) -> QImage:
        """`cached` keeps what stands still for the next frame."""
        if self._theme.is_clear:
            image = QImage(self.size, QImage.Format.Format_ARGB32_Premultiplied)
            image.fill(Qt.GlobalColor.transparent)
        else:
            image = QImage(self.size, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(self.page.ratio)
        with QPainter(image) as painter:
            self._paint(painter, cached)
        image.setDevicePixelRatio(1)
        # Only now, since the resolution would rescale the axes.
        image.setDotsPerMeterX(round(self.page.dpi * _INCHES_PER_METER))
        image.setDotsPerMeterY(image.dotsPerMeterX())
        return image

    def svg(self) -> bytes:
        return formats.svg(self.page, self._paint, themed_font(self._theme))

    def pdf(self) -> bytes:
        return formats.pdf(self.page, self._paint)


def _tightened(need: Need) -> Need:
    """For a paper, where no view is a mere companion, and one of a free shape may be small or upright."""
    (width, height), (narrowest, widest), (across, down) = need.least, need.aspects, need.margins
    if widest > 2 * narrowest:
        width, narrowest = 0.7 * width, 0.5 * narrowest
    least = 0.75 * width, 0.8 * height
    return replace(need, weight=1.0, aspects=(narrowest, widest), least=least, margins=(across - 10, down - 25))


class Figure(Sheet):
    """The views of a race that have these `names`. `legend` can turn off that of the `layout`."""

    def __init__(
        self,
        scene: Scene,
        names: Sequence[str],
        size: Size | Page,
        last_step: float | None = None,
        layout: FigureLayout = PLAIN,
        legend: bool = True,
    ) -> None:
        kinds = {name: view_class(name, scene.race) for name in names}
        layout = layout.but(legend=layout.legend and legend)
        super().__init__(scene, kinds, needs_of(names, scene), size, last_step, layout)
