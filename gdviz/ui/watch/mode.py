"""Watching a program in the main window: its stage, docks and bar stand in for the race's, until it is left."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

from gdviz.core.i18n import _, sentences
from gdviz.export.pictures import write_pictures
from gdviz.export.recordings import KINDS, check_kind, drawn, sheet_of, write_steps
from gdviz.export.request import Request, usual_size
from gdviz.recording.findings.finding import Override, ProgramFinding
from gdviz.recording.trial import describe
from gdviz.scene.theme import PRINT
from gdviz.ui.base_window import BaseWindow
from gdviz.ui.dialogs.base import ask, choose_file, present
from gdviz.ui.docks.panel import Dock, WholeDock
from gdviz.ui.exporter import protect
from gdviz.ui.menus import Menus
from gdviz.ui.transport import Transport
from gdviz.ui.view_actions import add_view_actions
from gdviz.ui.watch.docks import OutputPanel, ProgramPanel
from gdviz.ui.watch.figure import RecordingExportDialog
from gdviz.ui.watch.questions import once_saved, once_unwatched, save_recording, suggested_file
from gdviz.ui.watch.result import ResultPanel
from gdviz.ui.watch.run import WatchedRun
from gdviz.ui.watch.session import WatchSession
from gdviz.ui.watch.stage import WatchStage


class WatchMode(QObject):
    """Making one enters the mode. The experiment stays as it is behind it."""

    left = Signal()

    def __init__(self, window: BaseWindow, menus: Menus) -> None:
        super().__init__(window)
        self._window, self._menus, self._workers = window, menus, window.context.workers
        self.session: WatchSession = window.context.watching()
        session = self.session
        self.stage, self.transport = WatchStage(session), Transport(session)
        self.transport.setObjectName("watch-transport")
        self.program = ProgramPanel(session, self._run_again, self._change, self.ask_to_leave)
        self.result, self.output = ResultPanel(session, self._show_evidence, self._offer_fix), OutputPanel(session)
        self._docks: dict[str, Dock] = {
            "program": WholeDock("watch-program", _("Program"), self.program),
            "result": Dock("watch-result", _("Result"), self.result),
            "output": Dock("watch-output", _("Output"), self.output),
        }
        self._race = window.docks, window.transport
        self.stage.menu_wanted.connect(self._pop_up)
        self._enter()

    def _enter(self) -> None:
        window, session = self._window, self.session
        window.present(False)
        window.context.playback.play(False)
        window.caption.say("")
        window.race_layout = window.saveState()
        self._put_race_away(True)
        window.docks, window.transport, window.front = self._docks, self.transport, self.stage
        window.middle.insertWidget(1, self.stage, 1)
        window.addToolBar(Qt.ToolBarArea.BottomToolBarArea, self.transport)
        self._menus.list_panels([dock.toggleViewAction() for dock in self._docks.values()])
        self._menus.divert(
            {
                "leave-watch": self.ask_to_leave,
                "save": self._save,
                "save-as": self._save,
                "export": self._export,
                "copy": self._copy_picture,
                "reset-view": session.zoom,
                "reset-layout": self._reset_layout,
                "next-racer": session.choose_next,
                "run-again": self._run_again,
                "stop-program": session.stop,
            }
        )
        self._reset_layout()
        self.stage.setFocus()
        session.on_show = True
        session.playback.request_frame()

    def _put_race_away(self, away: bool) -> None:
        docks, transport = self._race
        self._window.stage.covered = away
        for widget in (self._window.race_page, transport, *docks.values()):
            widget.setVisible(not away)
        for dock in docks.values():
            dock.toggleViewAction().setVisible(not away)

    def _reset_layout(self) -> None:
        window, docks = self._window, list(self._docks.values())
        window.present(False)
        self.stage.show_alone(None)
        for dock in docks:
            dock.setFloating(False)
            window.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
            dock.show()
        line = window.fontMetrics().height()
        window.resizeDocks(docks[:1], [max(24 * line, window.width() // 4)], Qt.Orientation.Horizontal)
        top, bottom = self.program.sizeHint().height() + 2 * line, window.height() // 5
        window.resizeDocks(docks, [top, window.height() - top - bottom - 4 * line, bottom], Qt.Orientation.Vertical)

    def ask_to_leave(self, then: Callable[[], object] | None = None) -> None:
        once_unwatched(self._window, partial(self._leave, then))

    def _leave(self, then: Callable[[], object] | None) -> None:
        window = self._window
        window.present(False)
        self.session.on_show = False
        self.session.cancel()
        self.session.playback.play(False)
        window.removeToolBar(self.transport)
        for dock in self._docks.values():
            window.removeDockWidget(dock)
        self.stage.hide()
        for part in (self.stage, self.transport, *self._docks.values(), self):
            part.deleteLater()
        (window.docks, window.transport), window.front = self._race, window.stage
        self._put_race_away(False)
        assert window.race_layout is not None
        window.restoreState(window.race_layout)
        window.race_layout = None
        self._menus.divert({})
        window.stage.setFocus()
        window.context.playback.request_frame()
        self.left.emit()
        if then:
            then()

    def _change(self) -> None:
        self._window.sources.script_offered.emit(Path(self.session.script) if self.session.script else None)

    def _run_again(self) -> None:
        """The script that an opened recording names is only offered."""
        self._window.notice.hide()
        if self.session.asked:
            self._rerun(None)
        else:
            self._change()

    def _rerun(self, override: Override | None) -> None:
        leaving = [run for run in self.session.unsaved if run is not self.session.baseline]
        once_saved(self._window, leaving, partial(self.session.run_again, override))

    def _show_evidence(self, run: WatchedRun, finding: ProgramFinding) -> None:
        self.session.show_evidence(run, finding)
        self.stage.point_at(finding.plot)

    def _offer_fix(self, run: WatchedRun, finding: ProgramFinding) -> None:
        assert finding.override is not None
        question = _(
            "“{name}” will run again from its start, with this change: {fix}. Its text is not edited, but whatever it "
            "writes, such as a checkpoint, is written again."
        ).format(name=self.session.name, fix=describe(finding.override))
        if self.session.live:
            question = sentences(question, _("The run that is under way is stopped first."))
        answers: dict[str, Callable[[], object] | None] = {
            _("Run it again"): partial(self._rerun, finding.override),
            _("Cancel"): None,
        }
        ask(self._window, question, answers)

    def _save(self) -> None:
        if self.session.front:
            save_recording(self._window, self.session.front)

    def _names(self, view: str | None) -> list[str]:
        return [view] if view else list(self.stage.views) or ["loss"]

    def _copy_picture(self, view: str | None = None) -> None:
        scene, names = self.session.scene(), self._names(view)
        scene = replace(scene, handles=False, theme=scene.theme.scaled(1.0))
        with sheet_of(scene, names, usual_size("png", len(names))) as sheet:
            QGuiApplication.clipboard().setImage(sheet.image())

    def _export(self, view: str | None = None) -> None:
        names = self._names(view)
        present(RecordingExportDialog(self._window, self.session.scene(), names, partial(self._name_export, names)))

    def _name_export(self, names: list[str], chosen: Request) -> None:
        kinds = f"{_('Figures and tables')} ({' '.join(f'*.{kind}' for kind in KINDS)})"
        choose_file(
            self._window,
            self._window.context.settings,
            _("Export"),
            kinds,
            partial(self._write, names, chosen),
            suggested_file(self.session, ".png"),
        )

    def _write(self, names: list[str], chosen: Request, path: Path) -> None:
        """The file is checked on a worker, drawn here, and written on the worker."""
        scene = replace(self.session.scene(), handles=False, theme=PRINT)
        worker, inputs = self._workers.export, [self.session.script, self.session.file]

        def checked() -> Request:
            request = replace(Request.of(path), size=chosen.size, options=chosen.options)
            check_kind(request)
            protect(path, inputs)
            return request

        def write(request: Request) -> None:
            job = partial(write_steps, scene.runners, path)
            if request.drawn:
                job = partial(write_pictures, iter([drawn(scene, names, request)]), request)
            done = _("Exported “{name}”.").format(name=path.name)
            worker.call(job, lambda _nothing: self._workers.told.emit(done), title=_("Exporting"))

        worker.call(checked, write, title=_("Exporting"))

    def _pop_up(self, name: str, at: QPoint) -> None:
        menu, studies = QMenu(self._window), self.session.studies
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if name == "path":
            menu.addAction(_("Draw the slice"), studies.draw_slice).setEnabled(studies.can_evaluate)
        else:
            menu.addAction(self._menus.actions["reset-view"])
        add_view_actions(menu, self.stage, name, self._copy_picture, self._export)
        menu.popup(at)
