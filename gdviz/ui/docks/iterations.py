"""The Iterations dock: every iterate of the chosen racer up to the playhead."""

import csv
import io
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableView

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show
from gdviz.core.symbols import subscripted
from gdviz.core.text import inert
from gdviz.core.work import tick
from gdviz.engine.trace import VALIDATION, Trace
from gdviz.problems.objective import Objective
from gdviz.scene.scene import Scene
from gdviz.ui.docks.panel import Panel
from gdviz.ui.fields import describe
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, button, column, label, row, say

Index = QModelIndex | QPersistentModelIndex

MOST_PARAMETERS = 200
"""More are left out: nobody reads so many columns, and a trace may not have kept them at every step."""


class _Iterates(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.trace: Trace | None = None
        self.f: Objective | None = None
        self.headers: list[str] = []
        self.count = 0

    def show(self, f: Objective, trace: Trace, count: int) -> None:
        if trace is not self.trace or count < self.count:
            self.beginResetModel()
            self.f, self.trace, self.count = f, trace, count
            self.headers = [_("step"), *(f.labels if _lists_parameters(f) else ()), _("loss"), _("gradient norm")]
            if trace.validation is not None:
                self.headers.append(_("validation loss"))
            self.endResetModel()
        elif count > self.count:
            self.beginInsertRows(QModelIndex(), self.count, count - 1)
            self.count = count
            self.endInsertRows()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return self.count

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role == 0 and orientation == Qt.Orientation.Horizontal:
            return self.headers[section]
        return None

    def data(self, index: Index, role: int = 0) -> Any:
        if role != 0 or self.f is None or self.trace is None:
            return None
        trace, step = self.trace, index.row()
        if not index.column():
            return str(step)
        names = _series(trace)
        place = index.column() - (len(self.headers) - len(names))
        if place < 0:
            return show(_parameters(self.f, trace, np.array([step]))[0, index.column() - 1], 7)
        if trace.measured(step, names[place]) != step:
            return ""
        return show(float(trace.series(names[place])[step]), 7)


def _lists_parameters(f: Objective) -> bool:
    return len(f.names) <= MOST_PARAMETERS


def _series(trace: Trace) -> list[str]:
    return [name for name in ("loss", "slope", VALIDATION) if name in trace.names]


def _parameters(f: Objective, trace: Trace, steps: Array) -> Array:
    with np.errstate(all="ignore"):
        return f.to_user(trace.path[steps].T).T


def _rows(f: Objective, trace: Trace, first: int, last: int) -> list[list[float]]:
    steps = np.arange(first, last + 1)
    columns = trace.exact(_series(trace), steps)
    if _lists_parameters(f):
        columns.insert(0, _parameters(f, trace, steps))
    table = np.column_stack(columns)
    return [[step, *values] for step, values in enumerate(table.tolist(), first)]


def _as_text(f: Objective, trace: Trace, headers: list[str], spans: list[tuple[int, int]]) -> str:
    """Tab-separated, with every digit. Parameters are named as they were typed."""
    typed = {subscripted(name): name for name in f.names}
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(inert(typed.get(header, header)) for header in headers)
    for first, last in spans:
        for at in range(first, last + 1, 500):
            tick((at - first) / (last + 1 - first))
            writer.writerows(_rows(f, trace, at, min(at + 499, last)))
    return text.getvalue()


class _Table(QTableView):
    copy_wanted = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_wanted.emit()
        else:
            super().keyPressEvent(event)


class IterationsPanel(Panel):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.model, self.table = _Iterates(), _Table(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setModel(self.model)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 4)
        header = self.table.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("-8.888888e-18"))
        self.table.doubleClicked.connect(lambda index: context.playback.seek(index.row()))
        self.table.setMinimumHeight(40)
        describe(self.table, _("Iterations"), _("Every iterate so far. Double-click a row to go to that step."))
        self.table.copy_wanted.connect(self.copy)
        self.copy_button = button(_("Copy"), self.copy, _("Copy the selected rows, or all of them, with every digit."))
        self.left_out = label("", "muted")
        boxed(column(self.table, self.left_out, row(None, self.copy_button), spacing=4), (10, 2, 10, 6), self)

    def follow(self, scene: Scene) -> None:
        left_out = ""
        if not _lists_parameters(scene.race.f):
            left_out = _("The {count:,} parameters are left out. An exported table has them.")
        left_out = left_out.format(count=len(scene.race.f.names))
        if scene.chosen.trace.has_gaps():
            gaps = _("On a table this large, the full loss is measured at only some steps. Copy works out the rest.")
            left_out = f"{left_out} {gaps}".strip()
        say(self.left_out, left_out)
        before = self.model.trace, self.model.count
        self.model.show(scene.race.f, scene.chosen.trace, scene.chosen.step(scene.at) + 1)
        if before != (self.model.trace, self.model.count):
            self.table.setColumnWidth(0, self.fontMetrics().horizontalAdvance(str(10 * max(scene.steps, 1000))) + 4)
            self.table.scrollToBottom()

    def copy(self) -> None:
        model, selection = self.model, self.table.selectionModel().selection()
        if model.f and model.trace:
            spans = sorted({(selection.at(i).top(), selection.at(i).bottom()) for i in range(selection.size())})
            job = partial(_as_text, model.f, model.trace, model.headers, spans or [(0, model.count - 1)])
            self.context.workers.copy.call(job, QGuiApplication.clipboard().setText, title=_("Copying"))
