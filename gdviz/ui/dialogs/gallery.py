"""Picking a function or a lesson from thumbnails, which are drawn from the real runs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QImage, QPainter, QPixmap, QResizeEvent
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QWidget

from gdviz.analysis.landscape import Landscape, home, landscapes
from gdviz.analysis.survey import survey
from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, localized
from gdviz.experiment.changes import catalogue_race
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.race import prepare
from gdviz.problems.catalogue import functions
from gdviz.scene.theme import Theme
from gdviz.scene.units import to_units
from gdviz.ui.dialogs.base import fill
from gdviz.ui.state.context import Context
from gdviz.ui.style import DIMMED
from gdviz.ui.widgets import button, label
from gdviz.views.paint import marks
from gdviz.views.paint.outline import clip, tamed
from gdviz.views.paint.styling import faded, racer_color

_SIZE = QSize(148, 104)

_THUMBNAIL_STEPS = 300
"""Enough to show the shape of a path, and few enough to fill the gallery at once."""


@dataclass(frozen=True, eq=False)
class Entry:
    """`about` is a line on it. One with no `experiment` has no thumbnail, and one with no `open` cannot be opened."""

    title: str
    about: str
    experiment: Experiment | None
    open: Callable[[], object] | None
    is_current: bool = False


@dataclass(frozen=True)
class Shelf:
    """Entries under a heading, which may be empty. A shelf that is `on_top` goes above all that are not."""

    heading: str
    entries: Sequence[Entry]
    on_top: bool = False


class _Tiles(QListWidget):
    """Items that cannot be chosen are headings, and take a whole row."""

    def stretch_headings(self) -> None:
        for item in map(self.item, range(self.count())):
            if not item.flags():
                item.setSizeHint(QSize(self.viewport().width() - 20, 2 * self.fontMetrics().height()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.stretch_headings()
        super().resizeEvent(event)


class Gallery(QDialog):
    """`shelves` is called on a worker. `buttons` go beside Open."""

    def __init__(
        self,
        parent: QWidget,
        context: Context,
        title: str,
        shelves: Callable[[], Iterable[Shelf]],
        buttons: Sequence[QWidget] = (),
    ) -> None:
        super().__init__(parent)
        self._theme, self._worker = context.controller.theme.scaled(1), context.workers.gallery
        self._rows: list[Entry | None] = []
        """One for each item of the list. A heading has None."""
        self._rows_on_top = 0
        self._tile = _SIZE + QSize(12, 2 * self.fontMetrics().height() + 12)
        self.list = _Tiles()
        self.list.setViewMode(QListWidget.ViewMode.IconMode)
        self.list.setMovement(QListWidget.Movement.Static)
        self.list.setWordWrap(True)
        self.list.setAccessibleName(title)
        self.list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.list.setIconSize(_SIZE)
        self.list.currentRowChanged.connect(self.describe)
        self.list.itemActivated.connect(self._open)
        self.about = label()
        self.about.setMinimumHeight(2 * self.fontMetrics().height())
        self.ok = button(_("Open"), self._open, primary=True)
        fill(self, title, self.list, self.about, buttons=[*buttons, self.ok], closing=_("Cancel"))
        self.resize(QSize(6 * self._tile.width() + 52, 720).boundedTo(self.screen().availableSize() * 0.93))
        self._worker.submit(partial(_previews, shelves), self._receive)
        self.finished.connect(self._worker.cancel)

    @property
    def current(self) -> Entry | None:
        if self.list.currentRow() < 0:
            return None
        return self._rows[self.list.currentRow()]

    def describe(self) -> None:
        entry = self.current
        self.about.setText(entry.about if entry else "")
        self.ok.setEnabled(bool(entry and entry.open))

    def _receive(self, item: Shelf | tuple[Entry, Landscape, list[tuple[int, Array]]]) -> None:
        if isinstance(item, Shelf):
            self._shelve(item)
        else:
            entry, landscape, paths = item
            self.list.item(self._rows.index(entry)).setIcon(_thumbnail(landscape, paths, self._theme))

    def _shelve(self, shelf: Shelf) -> None:
        rows: list[Entry | None] = [*[None] * bool(shelf.heading), *shelf.entries]
        first = len(self._rows)
        if shelf.on_top:
            first = self._rows_on_top
            self._rows_on_top += len(rows)
        for at, entry in enumerate(rows, first):
            self._rows.insert(at, entry)
            self.list.insertItem(at, self._tile_of(entry) if entry else self._heading(shelf.heading))
        self.list.stretch_headings()
        for at, entry in enumerate(rows, first):
            if entry and (entry.is_current or self.current is None):
                self.list.setCurrentRow(at)
        self.list.scrollToItem(self.list.currentItem())

    def _heading(self, words: str) -> QListWidgetItem:
        item, font = QListWidgetItem(words), self.font()
        font.setWeight(QFont.Weight.DemiBold)
        font.setPointSizeF(1.15 * font.pointSizeF())
        item.setFont(font)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setForeground(QColor(self._theme.ink))
        item.setTextAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        return item

    def _tile_of(self, entry: Entry) -> QListWidgetItem:
        blank = QPixmap(_SIZE)
        blank.fill(QColor(self._theme.panel))
        item = QListWidgetItem(QIcon(blank), entry.title)
        item.setSizeHint(self._tile)
        if entry.open is None:
            item.setForeground(QColor(DIMMED))
        return item

    def _open(self) -> None:
        entry = self.current
        if entry and entry.open:
            self.accept()
            entry.open()


def function_gallery(parent: QWidget, context: Context, choose: Callable[[str], None]) -> Gallery:
    def shelves() -> list[Shelf]:
        entries = [
            Entry(localized(f.title), localized(f.teaches), catalogue_race(name), partial(choose, name))
            for name, f in functions().items()
        ]
        return [Shelf("", entries)]

    return Gallery(parent, context, _("Functions"), shelves)


def _previews(shelves: Callable[[], Iterable[Shelf]]) -> Iterator[object]:
    entries: list[Entry] = []
    for shelf in shelves():
        entries += shelf.entries
        yield shelf
    for entry in entries:
        if entry.experiment:
            with suppress(InputError):  # Opening it will say what is wrong.
                yield entry, *_preview(entry.experiment)


def _preview(experiment: Experiment) -> tuple[Landscape, list[tuple[int, Array]]]:
    """The landscape, and each racer's colour with its path in unit coordinates."""
    racers = tuple(
        racer.but(max_steps=min(racer.max_steps or experiment.max_steps, _THUMBNAIL_STEPS))
        for racer in experiment.racers
    )
    race = prepare(experiment.but(racers=racers))
    traces = [race.run(each).finish() for each in range(len(racers))]
    landscape = next(landscapes(race.f, *home(race, survey(race), traces), experiment.view.height))
    paths = []
    with np.errstate(all="ignore"):
        for color, trace in zip(experiment.colors(), traces, strict=True):
            steps, positions = trace.kept()
            units = to_units(landscape.plane.project(positions), landscape.box)
            if len(landscape.grid) == 1:
                units = np.column_stack([units, _inset(landscape.heights(trace.losses[steps]))])
            paths.append((color, units))
    return landscape, paths


def _inset(height: Array) -> Array:
    return 0.1 + 0.85 * height


def _thumbnail(landscape: Landscape, paths: list[tuple[int, Array]], theme: Theme) -> QIcon:
    pixmap, size = QPixmap(_SIZE * 2), np.array([2 * _SIZE.width(), 2 * _SIZE.height()])
    pixmap.fill(QColor(theme.panel))

    def stroke(units: Array, color: QColor, width: float) -> None:
        good = np.isfinite(units[:-1] + units[1:]).all(axis=1)
        if good.any():
            ends = clip(tamed(units[:-1][good]), tamed(units[1:][good]))[:2]
            first, last = ((end * (1, -1) + (0, 1)) * size for end in ends)
            marks.segments(painter, first, last, marks.pen(color, width))

    with QPainter(pixmap) as painter, np.errstate(all="ignore"):
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if len(landscape.grid) == 1:
            stroke(
                np.column_stack([np.linspace(0, 1, len(landscape.level)), _inset(landscape.level)]),
                QColor(theme.ink),
                3,
            )
        else:
            rgba = np.ascontiguousarray(theme.colors(landscape.level.T[::-1]))
            painter.drawImage(
                QRectF(pixmap.rect()), QImage(rgba.data, len(rgba), len(rgba), QImage.Format.Format_RGBA8888)
            )
            stroke(to_units(landscape.contours, landscape.box), faded(theme.ink, 0.18), 1)
        for color, units in paths:
            stroke(units, racer_color(theme, color), 3.2)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
