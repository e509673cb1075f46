"""A classifier's confusion matrix at the playhead: how many rows of each class are given each class."""

import html
import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.theme import Theme
from gdviz.views.base import SceneView
from gdviz.views.fit_data import DrawnRows, affordable_rows, held_notes, held_position
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.captions import paint_label
from gdviz.views.paint.outcome_colors import rgb
from gdviz.views.paint.styling import faded, themed_font
from gdviz.views.paint.trails import Trails

_MOST_ROWS = 20_000
"""Counted at each frame. So many give an accuracy to within about half a percent."""
_LEAST_TYPE, _MOST_TYPE = 8, 20
"""Pixel sizes of a count. One that would be smaller is left to the tooltip."""
_MOST_CELL = 120
"""Pixels."""
_MOST_DRAWN_CELLS = 24
"""With more classes, the matrix is one image instead of a shape for each cell."""
_SHRINK_FOR_BOTH = 0.6
"""Two matrices are shown if each keeps this share of the size that one would have, or is large anyway."""
_ROOMY_CELL = 30
"""Pixels in which a count reads easily."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """`counts[actual, predicted]`, of some or all of the `total` rows that `title` names."""

    title: str
    counts: Array
    total: int

    @property
    def score(self) -> str:
        right, rows = int(np.trace(self.counts)), int(self.counts.sum())
        share = math.floor(1000 * right / rows) / 1000 if 0 < rows - right < rows / 1000 else right / rows
        return _("accuracy {share:.1%} ({right:,} of {rows:,})").format(share=share, right=right, rows=rows)


class ConfusionView(SceneView[Scene], QWidget):
    """The validation rows' matrix where there are some, with the training rows' beside it if there is room."""

    def __init__(self, intents: Intents | None = None) -> None:
        QWidget.__init__(self)
        self.begin(intents, Trails())
        self.setMouseTracking(True)
        self.matrices: list[Matrix] = []
        self.placed: list[tuple[Matrix, QRectF]] = []
        """The matrices that were last drawn, and the pixels of their cells."""
        self._parts: list[tuple[str, DrawnRows]] = []
        self._classes: tuple[str, ...] = ()

    def sizeHint(self) -> QSize:
        return QSize(400, 300)

    def minimumSizeHint(self) -> QSize:
        return QSize(170, 140)

    @staticmethod
    def runners_drawn(scene: Scene) -> tuple[Runner, ...]:
        return (scene.chosen,)

    def forget(self) -> None:
        super().forget()
        self.matrices, self.placed, self._parts = [], [], []

    def show_scene(self, scene: Scene) -> None:
        self._scene, f = scene, scene.race.fit
        if self.changed("data", f):
            self._parts = []
            if f and f.classifies:
                self._classes = f.data.classes or ("0", "1")
                parts = (_("training rows"), f), (_("validation rows"), f.validation)
                most = affordable_rows(f, _MOST_ROWS)
                self._parts = [(title, DrawnRows(part, most)) for title, part in parts if part]
        step = scene.chosen.step(scene.at)
        if self.changed("counts", f, scene.chosen.trace, step):
            theta, size = held_position(scene.chosen, step), len(self._classes)
            self.matrices = []
            for title, rows in self._parts:
                with np.errstate(all="ignore"):
                    cells = rows.y.astype(int) * size + rows.f.classify(theta, rows.x).astype(int)
                counts = np.bincount(cells, minlength=size**2).reshape(size, size)
                self.matrices.append(Matrix(title, counts, rows.f.rows))
        if self.changed("picture", self.matrices, scene.chosen.label, scene.theme):
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._scene:
            with QPainter(self) as painter:
                self.draw(painter)

    def notes(self) -> list[str]:
        scene = self.shown
        notes = [scene.chosen.label, *held_notes(scene), _("shade: share of the actual class")]
        for matrix in self.matrices:
            if matrix.counts.sum() < matrix.total:
                words = _("a sample of {shown:,} of {count:,} {rows}")
                notes.append(words.format(shown=int(matrix.counts.sum()), count=matrix.total, rows=matrix.title))
        return notes

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        theme = self.shown.theme
        painter.fillRect(self.rect(), QColor(theme.paper))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.placed = []
        if not self.matrices:
            return
        top = self.captions.header(painter, self.width(), _("Confusion matrix"), self.notes(), theme)
        room = QRectF(6, top, self.width() - 12, self.height() - top - 4)
        shown, rooms = self.matrices[-1:], [room]
        if len(self.matrices) == 2:
            wide, tall = room.width() / 2, room.height() / 2
            beside = [room.adjusted(0, 0, -wide, 0), room.adjusted(wide, 0, 0, 0)]
            stacked = [room.adjusted(0, 0, 0, -tall), room.adjusted(0, tall, 0, 0)]
            halves = max(beside, stacked, key=lambda pair: self._cells(pair[0]).width())
            enough = min(_SHRINK_FOR_BOTH * self._cells(room).width(), _ROOMY_CELL * theme.scale * len(self._classes))
            if self._cells(halves[0]).width() >= enough:
                shown, rooms = self.matrices, halves
        for matrix, place in zip(shown, rooms, strict=True):
            cells = self._cells(place)
            self.placed.append((matrix, cells))
            _paint_cells(painter, matrix.counts, cells, theme)
            self._paint_names(painter, cells, place)
            _paint_heading(painter, matrix, cells, place, theme)

    def _name_width(self, room: QRectF) -> float:
        metrics = QFontMetricsF(themed_font(self.shown.theme, 11.5))
        return min(max(map(metrics.horizontalAdvance, self._classes)) + 1, 0.3 * room.width())

    def _slanted(self, name_width: float, side: float) -> bool:
        """Whether the names under the columns are too long to lie flat. Short ones are thinned out instead."""
        return name_width > max(side / len(self._classes) - 3, 24 * self.shown.theme.scale)

    def _cells(self, room: QRectF) -> QRectF:
        """The square that the heading and the names leave for the cells."""
        theme, names = self.shown.theme, self._name_width(room)
        line = QFontMetricsF(themed_font(theme, 12)).height()
        left, above, below = line + names + 10, 2 * line + 6, 2 * line + 6
        across = min(room.width() - left - 6, _MOST_CELL * theme.scale * len(self._classes))
        if self._slanted(names, min(across, room.height() - above - below)):
            below += names / 2
        side = max(min(across, room.height() - above - below), 10)
        x = room.left() + left + (room.width() - left - 6 - side) / 2
        y = room.top() + above + max(room.height() - above - below - side, 0) / 2
        return QRectF(round(x), round(y), round(side), round(side))

    def _paint_names(self, painter: QPainter, cells: QRectF, room: QRectF) -> None:
        """Of every class, or of every so many where they would overlap."""
        theme, width = self.shown.theme, self._name_width(room)
        painter.setFont(themed_font(theme, 11.5))
        metrics, cell = QFontMetricsF(painter.font()), cells.width() / len(self._classes)
        line, slanted = metrics.height(), self._slanted(width, cells.width())
        down = math.ceil(0.75 * line / cell)
        across = math.ceil((1.5 * line if slanted else width + 2) / cell)
        if across > 1 and not slanted:
            across = math.ceil((width + line / 2) / cell)
        for index, whole in enumerate(self._classes):
            name, middle = metrics.elidedText(whole, Qt.TextElideMode.ElideRight, width), (index + 0.5) * cell
            if index % down == 0:
                marks.text(painter, (cells.left() - 5, cells.top() + middle), name, theme.muted, (1, 0.5))
            if index % across == 0 and slanted:
                _turned(painter, (cells.left() + middle + 4, cells.bottom() + line / 2), -30, name, theme.muted, 1)
            elif index % across == 0:
                marks.text(painter, (cells.left() + middle, cells.bottom() + 2), name, theme.muted, (0.5, 0))
        painter.setFont(themed_font(theme, 12))
        under = cells.bottom() + line + 3 + slanted * width / 2
        x_name, y_name = self.captions.names([_("predicted"), _("actual")])
        paint_label(painter, (cells.center().x(), under), x_name, theme, room.width(), (0.5, 0))
        painter.save()
        painter.translate(cells.left() - width - 9 - line / 2, cells.center().y())
        painter.rotate(-90)
        paint_label(painter, (0, 0), y_name, theme, room.height())
        painter.restore()

    def describe(self, at: QPointF) -> str:
        """The cell at this pixel in words, or nothing."""
        for matrix, cells in self.placed:
            size = len(matrix.counts)
            row = math.floor((at.y() - cells.top()) / cells.height() * size)
            column = math.floor((at.x() - cells.left()) / cells.width() * size)
            if 0 <= row < size and 0 <= column < size:
                return _("actual: {actual}\npredicted: {predicted}\n{count:,} of this class's {total:,} {rows}").format(
                    actual=self._classes[row],
                    predicted=self._classes[column],
                    count=int(matrix.counts[row, column]),
                    total=int(matrix.counts[row].sum()),
                    rows=matrix.title,
                )
        return ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        words = html.escape(self.describe(event.position()))
        QToolTip.showText(event.globalPosition().toPoint(), words and f"<p style='white-space:pre'>{words}</p>")


def _turned(painter: QPainter, at: marks.Point, degrees: float, words: str, color: str, anchor: float) -> None:
    painter.save()
    painter.translate(at[0], at[1])
    painter.rotate(degrees)
    marks.text(painter, (0, 0), words, color, (anchor, 0.5))
    painter.restore()


def _paint_heading(painter: QPainter, matrix: Matrix, cells: QRectF, room: QRectF, theme: Theme) -> None:
    bottom = cells.top() - 4
    for words, bold in ((matrix.score, False), (matrix.title, True)):
        for size in 12, 11, 10:  # Side by side, two headings must not run into one.
            painter.setFont(themed_font(theme, size, bold))
            half = QFontMetricsF(painter.font()).horizontalAdvance(words) / 2
            if 2 * half <= room.width() - 14 * theme.scale:
                break
        middle = min(cells.center().x(), room.right() - half)
        bottom = marks.text(painter, (middle, bottom), words, theme.ink, (0.5, 1)).top()


def _paint_cells(painter: QPainter, counts: Array, cells: QRectF, theme: Theme) -> None:
    """Right answers in the accent colour and wrong ones in red. Even one row tints its cell."""
    size = len(counts)
    cell = cells.width() / size
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    strength = np.where(counts > 0, 0.16 + 0.84 * shares**0.7, 0)[..., None]
    ink = np.where(np.eye(size, dtype=bool)[..., None], rgb(QColor(theme.accent)), rgb(QColor(theme.bad)))
    colors = np.round(strength * ink + (1 - strength) * np.array(rgb(QColor(theme.panel)))).astype(np.uint8)
    if size > _MOST_DRAWN_CELLS:
        image = QImage(colors.data, size, size, 3 * size, QImage.Format.Format_RGB888)
        painter.drawImage(cells, image.scaled(8 * size, 8 * size))  # A viewer of vector files would blur a small one.
        painter.setPen(marks.pen(faded(theme.muted, 0.55)))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(cells)
    else:
        gap = min(cell / 30, 1.5)
        painter.setPen(Qt.PenStyle.NoPen)
        for row, column in np.ndindex(size, size):
            box = QRectF(cells.left() + column * cell, cells.top() + row * cell, cell, cell)
            painter.setBrush(QColor(*colors[row, column].tolist()))
            painter.drawRoundedRect(box.adjusted(gap, gap, -gap, -gap), 3 * gap, 3 * gap)
    digits = len(str(counts.max()))
    points = min(_MOST_TYPE * theme.scale, max(0.36 * cell, 12), 0.75 * cell, (cell - 1) / (0.66 * digits))
    if points < _LEAST_TYPE:
        return
    painter.setFont(themed_font(theme, math.floor(points) / theme.scale))
    for row, column in np.argwhere((counts > 0) | (size <= 5)).tolist():
        color = faded(theme.muted, 0.7)
        if counts[row, column]:
            color = QColor(theme.solid_paper if strength[row, column, 0] > 0.68 else theme.ink)
        at = cells.left() + (column + 0.5) * cell, cells.top() + (row + 0.5) * cell
        marks.text(painter, at, str(counts[row, column]), color)
