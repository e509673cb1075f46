"""The Program and Output docks of a watched program."""

from collections.abc import Callable
from pathlib import PureWindowsPath

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QFontDatabase, QPainter, QPaintEvent, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QApplication, QLabel, QPlainTextEdit, QSizePolicy, QWidget

from gdviz.core.i18n import _
from gdviz.core.shell import line_of
from gdviz.ui.desktop.keys import key_name
from gdviz.ui.style import as_tooltip
from gdviz.ui.watch.console import MOST_LINES, Console
from gdviz.ui.watch.session import WatchSession
from gdviz.ui.widgets import boxed, button, column, label, row, say, set_role


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(0.9 * QApplication.font().pointSizeF())
    return font


class OneLine(QLabel):
    """Plain text that is cut to fit, with all of it in the tooltip."""

    def __init__(self, text: str = "", role: str = "", cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._cut = cut
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.put(text)

    def put(self, text: str) -> None:
        self.setText(text)
        self.setToolTip(as_tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        with QPainter(self) as painter:
            words = self.fontMetrics().elidedText(self.text(), self._cut, room.width())
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, words)


class ProgramPanel(QWidget):
    def __init__(
        self,
        session: WatchSession,
        run_again: Callable[[], None],
        change: Callable[[], None],
        leave: Callable[[], None],
    ) -> None:
        super().__init__()
        self._session = session
        self.command, self.python = OneLine("", "strong"), OneLine("", "muted", Qt.TextElideMode.ElideMiddle)
        self.state = label()
        help = _("Run the script as it is now, beside this run ({key}).").format(key=key_name("run-again"))
        self.again = button(_("Run again"), run_again, help)
        self.stop = button(_("Stop"), session.stop, _("End the script as Ctrl+C would."))
        self.change = button(_("Change…"), change, _("Choose another script, other arguments or another Python."))
        self.leave = button(
            _("Back to the experiment"), leave, _("Leave this program. File brings its recording back.")
        )
        self.leave.setProperty("role", "chip")
        buttons, top = row(self.again, self.stop, self.change, None), row(self.command, self.leave)
        top.setStretch(0, 1)
        words = column(top, self.python, self.state, spacing=2)
        boxed(column(words, buttons, None), (10, 2, 10, 4), self)
        session.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        session, program = self._session, self._session.asked
        run = session.runs[-1] if session.runs else None
        script = PureWindowsPath(session.script).name or session.name
        self.command.put(f"{script} {line_of(program.arguments if program else ())}".rstrip())
        self.command.setToolTip(as_tooltip(session.script))
        self.python.put(str(program.python or "") if program else str(session.file or ""))
        words, role = self._state()
        if run and run.released and not run.stopped and run.log_note:
            words += f"\n{run.log_note}"
        say(self.state, words)
        for widget, wanted in (self.state, role), (self.again, "primary" * bool(run and run.edited)):
            if widget.property("role") != wanted:
                set_role(widget, wanted)
        self.python.setVisible(bool(self.python.text()))
        self.again.setVisible(bool(session.script))
        self.again.setEnabled(not session.starting)
        self.stop.setVisible(session.live)
        self.stop.setEnabled(not (run and run.live and run.stopped))

    def _state(self) -> tuple[str, str]:
        """Its words, and their role."""
        session = self._session
        if session.starting:
            return _("Starting…"), ""
        if not session.runs:
            return _("The script did not start."), "error"
        run = session.runs[-1]
        recording, role = run.recording, ""
        if run.edited:
            words, role = _("The script has changed since this run began."), "warning"
        elif run.live:
            words = _("Stopping…") if run.stopped else _("Running: {steps:,} steps so far.")
        elif run.stopped:
            words = _("Stopped after {steps:,} steps.")
        elif run.released:
            words = _("No longer watched. It was left to train on after {steps:,} steps.")
        elif not recording.ended:
            words = _("Recorded for {steps:,} steps, while it was still running.")
        elif recording.exit_status:
            words, role = _("Failed with status {status} after {steps:,} steps."), "error"
        else:
            words = _("Finished after {steps:,} steps.")
        return words.format(steps=recording.steps, status=recording.exit_status), role


class OutputPanel(QPlainTextEdit):
    """It keeps to the end, unless the user has scrolled up."""

    def __init__(self, session: WatchSession) -> None:
        super().__init__(readOnly=True, undoRedoEnabled=False, maximumBlockCount=MOST_LINES)
        self._session = session
        self._console: Console | None = None
        self._end = 0
        self.setAccessibleName(_("Output"))
        self.setFont(code_font())
        self.setProperty("role", "output")
        self.setAcceptDrops(False)
        session.printed.connect(self.refresh)
        self.refresh()

    def minimumSizeHint(self) -> QSize:
        return QSize(100, 40)

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        bar = self.verticalScrollBar()
        follows = bar.value() == bar.maximum()
        super().resizeEvent(event)
        if follows:
            bar.setValue(bar.maximum())

    def refresh(self) -> None:
        console, bar = self._session.console, self.verticalScrollBar()
        first, follows = console.take_changes(), bar.value() >= bar.maximum() - 1
        kept = self.blockCount() - (self._end - first)
        if console is not self._console or first < console.dropped or kept < 0:
            self.setPlainText("\n".join(console.lines))
        else:
            cursor = QTextCursor(self.document().findBlockByNumber(kept))
            cursor.movePosition(QTextCursor.MoveOperation.End, QTextCursor.MoveMode.KeepAnchor)
            cursor.insertText("\n".join(console.lines[first - console.dropped :]))
        self._console, self._end = console, console.dropped + len(console.lines)
        if self._session.asked:
            self.setPlaceholderText(_("What the script prints appears here."))
        else:
            self.setPlaceholderText(_("A recording does not keep the script's output."))
        if follows:
            bar.setValue(bar.maximum())
