"""Marking a folder of submissions against the open lesson."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QHeaderView, QProgressBar, QTableWidget, QTableWidgetItem, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.homework.marking import Mark, Marker
from gdviz.homework.sheet import checked_sheet, write_sheet
from gdviz.homework.submissions import Submissions, find_submissions, shown_name
from gdviz.homework.wording import skipped_note
from gdviz.ui.dialogs.base import choose_file, choose_folder, fill
from gdviz.ui.homework.goals import Goals
from gdviz.ui.state.context import Context
from gdviz.ui.style import as_tooltip
from gdviz.ui.widgets import button, label, row, say, set_role


class MarkingDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        self.context, self._worker = context, context.workers.marking
        self._lesson, self._lesson_path = Goals(context.controller).lesson, context.session.path
        self._folder, self._found = Path(), Submissions([], [])
        self.marks: list[Mark] = []
        about = _("Each file is run again against “{name}”, with only its free values.")
        self.choose = button(_("Choose a folder…"), self._choose, primary=True)
        top = row(label(about.format(name=context.session.name)), self.choose)
        top.setStretch(0, 1)
        self.table = _table()
        self.summary, self.notes = label(), label("", "warning")
        self.bar = QProgressBar(textVisible=False)
        self.stop = button(_("Cancel"), self._worker.cancel)
        state = row(self.summary, self.bar, self.stop, spacing=10)
        state.setStretch(0, 1)
        state.setStretch(1, 1)
        self.save = button(_("Save the marks…"), self._choose_sheet)
        fill(self, _("Mark submissions"), top, self.table, self.notes, state, buttons=[self.save])
        self.table.horizontalHeader().sectionResized.connect(self.table.resizeRowsToContents)
        self.notes.hide()
        self.resize(880, 520)
        self._worker.changed.connect(self._follow)
        self.finished.connect(self._worker.cancel)
        self._follow()

    def _choose(self) -> None:
        choose_folder(self, self.context.settings, _("The folder of submissions"), self.mark)

    def mark(self, folder: Path) -> None:
        lesson, lesson_path = self._lesson, self._lesson_path

        def work() -> Iterator[tuple[Submissions, list[str]] | Mark]:
            found, marker = find_submissions([folder], lesson_path), Marker(lesson)
            yield found, marker.notes
            yield from marker.marks(found.files)

        self._folder, self._found, self.marks = folder, Submissions([], []), []
        self.table.setRowCount(0)
        self._tell("")
        self._worker.submit(work, self._receive, self._refuse)

    def _receive(self, item: tuple[Submissions, list[str]] | Mark) -> None:
        if isinstance(item, Mark):
            self._add(item)
        else:
            self._found, notes = item
            self._tell(sentences(*notes, skipped_note([*map(self._name, self._found.skipped)])))
        self._follow()

    def _name(self, path: Path) -> str:
        return shown_name(path.relative_to(self._folder))

    def _add(self, mark: Mark) -> None:
        index, theme = len(self.marks), self.context.controller.theme
        self.marks.append(mark)
        self.table.insertRow(index)
        path = self._found.files[index]
        why = sentences(*mark.remarks).replace(
            mark.file, shown_name(Path(path.name))
        )  # The folder would fill the cell.
        texts = self._name(path), f"{mark.score} / {len(mark.scenes)}", why
        items = [QTableWidgetItem(text) for text in texts]
        if mark.error:
            items[2].setForeground(QColor(theme.bad))
        if mark.score == len(mark.scenes):
            items[1].setForeground(QColor(theme.good))
        for place, item in enumerate(items):
            item.setToolTip(as_tooltip(item.text()))
            self.table.setItem(index, place, item)
        self.table.resizeRowToContents(index)

    def _follow(self) -> None:
        done, count, busy = len(self.marks), len(self._found.files), self._worker.busy
        self.bar.setRange(0, count)
        self.bar.setValue(done)
        self.bar.setVisible(busy and (done < count or not count))
        self.stop.setVisible(not self.bar.isHidden())
        self.save.setEnabled(0 < done == count)
        if done < count:
            words = _("{done:,} of {count:,} marked.") if busy else _("Cancelled after {done:,} of {count:,}.")
            self.summary.setText(words.format(done=done, count=count))
        else:
            full = sum(mark.score == len(mark.scenes) for mark in self.marks)
            errors = sum(mark.error is not None for mark in self.marks)
            words = _("Marked: {count:,}. Every goal met: {full:,}. With an error: {errors:,}.")
            self.summary.setText(words.format(count=count, full=full, errors=errors) if count else "")

    def _tell(self, words: str, role: str = "warning") -> None:
        say(self.notes, words)
        set_role(self.notes, role)

    def _refuse(self, error: InputError) -> None:
        self._tell(str(error), "error")

    def _choose_sheet(self) -> None:
        choose_file(
            self,
            self.context.settings,
            _("Save the marks"),
            "CSV (*.csv)",
            self.write,
            self._folder.parent / "marks.csv",
        )

    def write(self, path: Path) -> None:
        marks, inputs = self.marks, [self._lesson_path, *self._found.files]
        done = partial(self._tell, _("Saved “{name}”.").format(name=path.name), "muted")
        self._worker.call(lambda: write_sheet(marks, checked_sheet(path, inputs)), lambda _none: done(), self._refuse)


def _table() -> QTableWidget:
    table = QTableWidget(0, 3)
    table.setAccessibleName(_("Marks"))
    table.setHorizontalHeaderLabels([_("File"), _("Goals met"), _("Why")])
    table.setEditTriggers(table.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
    table.setShowGrid(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setMinimumSectionSize(table.fontMetrics().height() + 8)
    table.setColumnWidth(0, 290)
    header = table.horizontalHeader()
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    header.setSectionResizeMode(2, QHeaderView.ResizeMode.Stretch)
    return table
