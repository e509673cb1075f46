"""The export dialog, with its preview."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QDialog, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _, localized
from gdviz.core.markup import spans
from gdviz.core.numbers import typed
from gdviz.core.shell import command_line
from gdviz.experiment.figure_layout import AUTO, FigureLayout
from gdviz.experiment.plugins import FILES
from gdviz.export.figures.dress import installed_font
from gdviz.export.figures.options import FIGURE_OPTIONS
from gdviz.export.figures.sizes import size_text
from gdviz.export.pictures import figure_of
from gdviz.export.request import FIGURES, NUMBERS, OF_STILLS, SECONDS, SIZE_HELP, VIDEOS, Request
from gdviz.export.staging import ExportScene, turns, view_notes
from gdviz.scene.scene import Scene
from gdviz.scene.theme import THEMES
from gdviz.ui.dialogs.base import choose_file
from gdviz.ui.dialogs.figure_form import FigureControls, Preview, scrolled
from gdviz.ui.exporter import ExportJob, drawable, for_export
from gdviz.ui.fields import Choice, Form, TextField
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import Fold, boxed, button, check, column, label, row, say
from gdviz.views.catalog import VIEWS, available_views, wanted_views
from gdviz.views.typeset.background import pieces_of, when_typeset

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

_UNFOLDED = "preset", "title", "show_formula"


def _has_mathematics(scene: Scene, request: Request) -> bool:
    layout = request.layout
    texts = [layout.title or "", *(annotation.words for annotation in scene.view.annotations)]
    for by_view in (layout.view_title, layout.x_label, layout.y_label, layout.z_label):
        texts += by_view.values()
    if layout.title == AUTO:
        texts.append(localized(scene.race.experiment.title))
    return layout.show_formula or any(span.latex for text in texts for span in spans(text))


class ExportDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context, view_names: Sequence[str], alone: bool) -> None:
        """It opens on the views of the last figure, unless one view `alone` is asked for."""
        super().__init__(parent)
        self.setWindowTitle(_("Export"))
        self.context = context
        context.playback.play(False)
        self._soon = QTimer(self, singleShot=True, interval=30)
        self._soon.timeout.connect(self.refresh)
        scene, self.form = for_export(context), Form()
        form, self._seconds = self.form, SECONDS.default
        self.format = form.add(_("Format"), Choice({k: _(name) for k, name in FORMATS.items()}), _("The kind of file."))
        layout, self._list = scene.view.figure, column()
        self.views: dict[str, QCheckBox] = {}
        self._boxes = form.add(_("Views"), boxed(self._list), _("What the picture shows."))
        self._offer_views(scene, () if alone else layout.views, view_names)
        self.options = FigureControls(layout, self._changed)
        self.options.add(form, "preset")
        self.pixels = form.add(_("Size"), TextField(), _(SIZE_HELP))
        themes = {"print": _("Print"), "light": _("Light"), "dark": _("Dark")}
        self.theme = form.add(_("Theme"), Choice(themes), _("The colours of the picture."))
        self.theme.set_value(layout.theme)
        reaches = {None: _("The whole run"), int(scene.at): _("Up to step {step:,}").format(step=int(scene.at))}
        self.reach = form.add(_("Steps"), Choice(reaches), _("Show the whole run, or stop at the playhead."))
        self.seconds = form.number(_("Seconds"), SECONDS, self._set_seconds)
        self.seconds.set_value(self._seconds)
        circling = _("Circle the 3-D views once during the video.")
        self.orbit = form.add(_("Orbit"), check(_("Orbit the camera"), self._changed, circling), circling, False)
        self.options.add(form, "title", "show_formula")
        more = Form()
        self.options.add(more, *(name for name in FIGURE_OPTIONS if name not in _UNFOLDED))
        self.more = Fold(_("Labels, type and lines"), more)
        self.more.suggest(not set(self.options.values()) <= set(_UNFOLDED))
        self.preview = Preview()
        self.problem, self.go = label("", "error"), button(_("Export…"), self._choose_file, primary=True)
        self.go.setDefault(True)
        self.command = label("", "muted")
        buttons = row(None, button(_("Cancel"), self.reject), self.go)
        body = row(column(scrolled(form, self.more), self.problem), self.preview.with_caption(), spacing=16)
        boxed(column(body, self.command, buttons, spacing=12), (14, 14, 14, 14), self)
        self.format.set_value(context.settings.value("export/format", "png"))
        self.format.setCurrentIndex(max(self.format.currentIndex(), 0))
        if layout.size and self.format.value() in FIGURES:
            self.pixels.line.setText(size_text(layout.size))
        for signal in (self.format.picked, self.theme.picked, self.reach.picked, self.pixels.line.textEdited):
            signal.connect(self._changed)
        if self.format.value() in VIDEOS:
            self._drop_sizes("preset", "dpi")
        self.options.controls["preset"].picked.connect(lambda _preset: self._drop_sizes())
        context.controller.drawn.connect(self._changed)
        context.workers.export.changed.connect(self._changed)
        self.refresh()

    def _offer_views(self, scene: Scene, *choices: Sequence[str]) -> None:
        """Tick the first of `choices` that the scene has. It changes if a file was still opening behind the dialog."""
        offered = drawable([*available_views(scene.race), *["sweep"] * (scene.sweep is not None)])
        if offered == list(self.views):
            return
        ticked = next(
            each for each in (*choices, wanted_views(scene.race, scene.view), offered) if {*each} & {*offered}
        )
        for box in self.views.values():
            box.hide()
            box.deleteLater()
        self.views = {
            name: check(_(VIEWS[name].title), self._changed, _("Put this view in the picture.")) for name in offered
        }
        for name, box in self.views.items():
            box.setChecked(name in ticked)
            self._list.addWidget(box)

    def _changed(self, *_what: object) -> None:
        if not self._soon.isActive():
            self._soon.start(250 if self.context.workers.busy else 30)

    def _drop_sizes(self, *more: str) -> None:
        """So that a preset's own apply."""
        self.pixels.line.clear()
        self.options.reset("font_size", "line_width", *more)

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
        if self.context.workers.export.busy:
            raise InputError(_("Another export is still being written."))
        if kind in NUMBERS:
            return Request.of(path)
        if not self.names:
            raise InputError(_("Choose at least one view."))
        size, options = self.pixels.line.text().strip() or None, self.options.values()
        if kind in VIDEOS:
            options.pop("transparent", None)
        request = Request.of(path, size=size, theme=self.theme.value(), step=self.reach.value(), options=options)
        request.page(len(self.names))
        if request.layout.font:
            installed_font(request.layout.font)
        orbit = kind in VIDEOS and self.orbit.isChecked() and self.orbit.isEnabled()
        return replace(request, seconds=self._seconds, orbit=orbit)

    def refresh(self) -> None:
        kind, scene = self.format.value(), for_export(self.context)
        self._offer_views(scene, self.names)
        for widget in (self._boxes, self.pixels, self.theme, self.reach):
            self.form.show_row(widget, kind not in NUMBERS)
        for widget in (self.seconds, self.orbit):
            self.form.show_row(widget, kind in VIDEOS)
        self.orbit.setEnabled(turns(scene.race, self.names))
        for name in _UNFOLDED:
            self.options.show_row(name, kind not in NUMBERS)
        self.options.show_row("transparent", kind in FIGURES)
        self.options.offer_views({name: _(VIEWS[name].title) for name in self.names})
        for widget in (self.more, self.preview.caption):
            widget.setVisible(kind not in NUMBERS)
        self.options.suggest(self.pixels.line, kind, len(self.names))
        try:
            request, problem = self.request(Path(f"preview.{kind}")), ""
            if request.drawn:
                self._show_preview(scene, request)
        except InputError as error:
            request, problem = None, str(error)
        say(self.problem, problem)
        self.go.setEnabled(request is not None)
        if request:
            self.command.setText(_("Once saved, this makes it again: {command}").format(command=self._command(request)))
        if kind in NUMBERS:
            self.preview.setText(_(_ABOUT[kind]))
        self._make_room()

    def _make_room(self) -> None:
        """For a command or a caption that has grown by a line."""
        layout = self.layout()
        if layout and self.isVisible():
            layout.activate()
            self.resize(self.width(), max(self.height(), layout.minimumHeightForWidth(self.width())))

    def _show_preview(self, scene: Scene, request: Request) -> None:
        if _has_mathematics(scene, request) and pieces_of("x", False, wait=False) is None:
            when_typeset(self, self._changed)  # A figure waits for its formulas, and the first loads the typesetter.
            return
        scene = replace(scene, theme=THEMES[request.theme], view=scene.view.but(terms=False))
        staged = ExportScene(scene)
        notes = [*view_notes(self.names, request), *staged.remarks(request)]
        with figure_of(staged, self.names, request) as figure:
            self.preview.show_sheet(figure, request.kind not in ("svg", "pdf"), notes)

    def _command(self, request: Request) -> str:
        path, racers = self.context.session.path or Path("experiment.toml"), self.context.controller.experiment.racers
        words = ["export", path.name, "-o", f"{path.stem}.{request.kind}"]
        index = self.context.controller.history.now.index
        options: dict[str, object] = {"scene": index + 1} if index else {}
        if request.drawn:
            size = request.size and size_text(request.size)
            options |= {"view": ",".join(self.names), "size": size, "theme": request.theme, "step": request.step}
        if request.kind in VIDEOS:
            options |= {"seconds": typed(request.seconds)}
        words += [word for name, value in options.items() if value is not None for word in (f"--{name}", str(value))]
        words += [word for name, value in request.options.items() for word in FIGURE_OPTIONS[name].words(value, name)]
        for file in dict.fromkeys(FILES[racer.optimizer] for racer in racers if racer.optimizer in FILES):
            words += ["--plugin", str(file)]
        return command_line([*words, *["--orbit"] * request.orbit])

    def _choose_file(self) -> None:
        kind, session = self.format.value(), self.context.session
        folder = Path(str(self.context.settings.value("export/folder", "")))
        suggested = folder / f"{session.path.stem if session.path else 'experiment'}.{kind}"
        choose_file(
            self, self.context.settings, _("Export"), f"{_(FORMATS[kind])} (*.{kind})", self.export_to, suggested
        )

    def export_to(self, path: Path) -> None:
        self._offer_views(for_export(self.context), self.names)
        try:
            request = self.request(path)
            ExportJob(self.context, self.names, request)
        except InputError as error:
            say(self.problem, str(error))
            return
        if request.drawn:
            chosen: dict[str, Any] = {"views": tuple(self.names), "size": request.size, "theme": request.theme}
            layout = FigureLayout(**chosen, **request.options)
            if request.kind in VIDEOS:  # It leaves the last figure's views and sizes as they are.
                last = self.context.controller.experiment.view.figure
                layout = layout.but(**{name: getattr(last, name) for name in ("views", "theme", *OF_STILLS)})
            self.context.controller.look(figure=layout)
        self.context.settings.setValue("export/format", self.format.value())
        self.context.settings.setValue("export/folder", str(path.parent))
        self.accept()
