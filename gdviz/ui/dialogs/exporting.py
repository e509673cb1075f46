"""Exporting from the window: the dialog, the job behind it, and copying a picture."""

import queue
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.work import tick
from gdviz.export import write_numbers
from gdviz.export.figure import Figure
from gdviz.export.pictures import Picture, figure_of, pictures, write_pictures
from gdviz.export.request import NUMBERS, SECONDS, VIDEOS, Request, checked_size, usual_size
from gdviz.export.runs import Finished
from gdviz.export.staging import Take, turns
from gdviz.ui.context import Context
from gdviz.ui.fields import Choice, Form, TextField
from gdviz.ui.sources import choose_file
from gdviz.ui.widgets import boxed, button, check, column, label, row, say
from gdviz.views.catalog import TITLES
from gdviz.views.opengl import has_opengl
from gdviz.views.scene import Scene, available_views
from gdviz.views.theme import THEMES

FORMATS = {
    "png": N_("PNG image"),
    "svg": N_("SVG drawing"),
    "pdf": N_("PDF drawing"),
    "mp4": N_("MP4 video"),
    "gif": N_("GIF animation"),
    "csv": N_("CSV table"),
    "py": N_("Python script"),
}

_ABOUT = {
    "csv": N_("Every iteration of every racer, with every digit."),
    "py": N_("A short script that repeats these runs. It needs only numpy."),
}

_PREVIEW = QSize(600, 420)
MOST_WAITING_FRAMES = 3


def _on_screen(context: Context) -> Scene:
    scene = context.controller.scene()
    assert scene is not None
    return replace(scene, handles=False, preview=False, theme=scene.theme.scaled(1.0))


def _drawable(names: Sequence[str]) -> list[str]:
    return [name for name in names if name != "surface" or has_opengl()]


def copy_picture(context: Context, view_names: Sequence[str]) -> None:
    """The views as they are on screen, at the playhead."""
    names = _drawable(view_names) or ["loss"]
    with Figure(_on_screen(context), names, usual_size("png", len(names))) as figure:
        QGuiApplication.clipboard().setImage(figure.image())


class ExportJob(QObject):
    """Exports the race as it stands now, whatever is edited later.

    The worker runs, encodes and writes. Widgets paint only on the GUI thread, so a timer draws one picture at each turn
    of the event loop, and a short queue takes it across.
    """

    def __init__(self, context: Context, names: Sequence[str], request: Request) -> None:
        super().__init__(context.controller)
        assert context.controller.started is not None
        self._started, self._shown = context.controller.started, _on_screen(context)
        self._names, self._request = names, request
        maps, halted = ("landscape", "basins", "sweep"), context.controller.halted
        self._maps_done = not any(context.crew[name].busy or name in halted for name in maps)
        self._tell = context.crew.told.emit
        self._queue: queue.Queue[Picture | Exception | None] = queue.Queue(MOST_WAITING_FRAMES)
        self._pictures: Generator[Picture, None, None] | None = None
        self._timer = QTimer(self, interval=2)
        self._timer.timeout.connect(self._draw)
        self._worker = context.crew["export"]
        self._worker.submit(self._work, self._receive, title=_("Exporting"))
        self._worker.changed.connect(self._follow)

    def _work(self) -> Iterator[Take | Path]:
        yield from self._write()
        yield self._request.path

    def _write(self) -> Iterator[Take]:
        shown, request = self._shown, self._request
        race = replace(shown.race, experiment=shown.race.experiment.but(view=shown.view))
        finished = Finished.of(race, self._started.runs, self._started.traces)
        if not request.drawn:
            write_numbers(finished, request)
            return
        take = Take.of(finished, request.theme)
        if self._maps_done:
            landscape = shown.landscape if shown.basins else take.scene.landscape
            take = replace(take, scene=replace(take.scene, basins=shown.basins, sweep=shown.sweep, landscape=landscape))
        yield take.mapped(self._names)
        write_pictures(self._received(), request)

    def _received(self) -> Iterator[Picture]:
        while True:
            try:
                picture = self._queue.get(timeout=0.02)
            except queue.Empty:
                tick()
                continue
            if isinstance(picture, Exception):
                raise picture
            if picture is None:
                return
            yield picture

    def _receive(self, item: Take | Path) -> None:
        if isinstance(item, Path):
            self._tell(_("Exported “{name}”.").format(name=item.name))
        else:
            self._pictures = pictures(item, self._names, self._request)
            self._timer.start()

    def _draw(self) -> None:
        if self._pictures and not self._queue.full():
            try:
                self._queue.put(next(self._pictures, None))
            except Exception as error:  # The worker raises it, and so removes its unfinished file.
                self._queue.put(error)

    def _follow(self) -> None:
        if not self._worker.busy:
            self._worker.changed.disconnect(self._follow)
            self._timer.stop()
            if self._pictures:
                self._pictures.close()
            self.deleteLater()


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context, view_names: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(_("Export"))
        self.context = context
        context.playback.play(False)
        self._soon = QTimer(self, singleShot=True, interval=30)
        self._soon.timeout.connect(self.refresh)
        scene, self.form = _on_screen(context), Form()
        form, self._seconds = self.form, SECONDS.default
        self.format = form.add(_("Format"), Choice({k: _(name) for k, name in FORMATS.items()}), _("The kind of file."))
        offered = _drawable([*available_views(scene.race), *["sweep"] * (scene.sweep is not None)])
        self.views = {
            name: check(_(TITLES[name]), self._changed, _("Put this view in the picture.")) for name in offered
        }
        for name, box in self.views.items():
            box.setChecked(name in view_names)
        self._boxes = form.add(_("Views"), boxed(column(*self.views.values())), _("What the picture shows."))
        self.pixels = form.add(_("Size"), TextField(), _("The width and height, in pixels."))
        themes = {"print": _("Print"), "light": _("Light"), "dark": _("Dark")}
        self.theme = form.add(_("Theme"), Choice(themes), _("The colours of the picture."))
        reaches = {None: _("The whole run"), int(scene.at): _("Up to step {step:,}").format(step=int(scene.at))}
        self.reach = form.add(_("Steps"), Choice(reaches), _("Show the whole run, or stop at the playhead."))
        self.seconds = form.number(_("Seconds"), SECONDS, self._set_seconds)
        self.seconds.set_value(self._seconds)
        circling = _("Circle the 3-D views once during the video.")
        self.orbit = form.add(_("Orbit"), check(_("Orbit the camera"), self._changed, circling), circling, False)
        self.preview = QLabel(alignment=Qt.AlignmentFlag.AlignCenter, wordWrap=True)
        self.preview.setFixedSize(_PREVIEW)
        self.preview.setAccessibleName(_("Preview"))
        self.problem, self.go = label("", "error"), button(_("Export…"), self._choose_file, primary=True)
        self.go.setDefault(True)
        form.setMinimumWidth(270)
        buttons = row(None, button(_("Cancel"), self.reject), self.go)
        body = row(column(form, self.problem, None), self.preview, spacing=16)
        boxed(column(body, buttons, spacing=12), (14, 14, 14, 14), self)
        self.format.set_value(context.settings.value("export/format", "png"))
        self.format.setCurrentIndex(max(self.format.currentIndex(), 0))
        for signal in (self.format.picked, self.theme.picked, self.reach.picked, self.pixels.line.textEdited):
            signal.connect(self._changed)
        context.controller.drawn.connect(self._changed)
        context.crew["export"].changed.connect(self._changed)
        self.refresh()

    def _changed(self, *_what: object) -> None:
        if not self._soon.isActive():
            self._soon.start(250 if self.context.crew.busy else 30)

    def _set_seconds(self, seconds: float, *_rest: object) -> None:
        self._seconds = seconds
        self.seconds.set_value(seconds)

    @property
    def names(self) -> list[str]:
        return [name for name, box in self.views.items() if box.isChecked()]

    def request(self, path: Path) -> Request:
        kind = self.format.value()
        if path.suffix.lower() != f".{kind}":
            raise InputError(_("The name of this kind of file must end in .{kind}.").format(kind=kind))
        if self.context.crew["export"].busy:
            raise InputError(_("Another export is still being written."))
        if kind in NUMBERS:
            return Request.of(path)
        if not self.names:
            raise InputError(_("Choose at least one view."))
        size = checked_size(text, kind) if (text := self.pixels.line.text().strip()) else None
        request = Request.of(path, size=size, theme=self.theme.value(), step=self.reach.value())
        orbit = kind in VIDEOS and self.orbit.isChecked() and self.orbit.isEnabled()
        return replace(request, seconds=self._seconds, orbit=orbit)

    def refresh(self) -> None:
        kind, scene, started = self.format.value(), _on_screen(self.context), self.context.controller.started
        assert started is not None
        for widget in (self._boxes, self.pixels, self.theme, self.reach):
            self.form.show_row(widget, kind not in NUMBERS)
        for widget in (self.seconds, self.orbit):
            self.form.show_row(widget, kind in VIDEOS)
        self.orbit.setEnabled(turns(scene.race, self.names))
        size = usual_size(kind, len(self.names))
        self.pixels.line.setPlaceholderText(f"{size[0]}x{size[1]}")
        try:
            request, problem = self.request(Path(f"preview.{kind}")), ""
        except InputError as error:
            request, problem = None, str(error)
        say(self.problem, problem)
        self.go.setEnabled(request is not None)
        if kind in NUMBERS:
            self.preview.setText(_(_ABOUT[kind]))
        elif request:
            ratio = self.devicePixelRatioF()
            small = QSize(*(request.size or size)).scaled(_PREVIEW * ratio, Qt.AspectRatioMode.KeepAspectRatio)
            scene = replace(scene, theme=THEMES[request.theme], view=scene.view.but(terms=False))
            take = Take(scene, started.runs[scene.chosen.index])
            with figure_of(take, self.names, replace(request, size=(small.width(), small.height()))) as figure:
                picture = QPixmap.fromImage(figure.image())
            picture.setDevicePixelRatio(ratio)
            self.preview.setPixmap(picture)

    def _choose_file(self) -> None:
        kind, session = self.format.value(), self.context.session
        folder = Path(str(self.context.settings.value("export/folder", "")))
        suggested = folder / f"{session.path.stem if session.path else 'descent'}.{kind}"
        choose_file(self, _("Export"), f"{_(FORMATS[kind])} (*.{kind})", self.export_to, suggested)

    def export_to(self, path: Path) -> None:
        try:
            ExportJob(self.context, self.names, self.request(path))
        except InputError as error:
            say(self.problem, str(error))
            return
        self.context.settings.setValue("export/format", self.format.value())
        self.context.settings.setValue("export/folder", str(path.parent))
        self.accept()
