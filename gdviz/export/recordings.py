"""Figures and CSV files of a watched program."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QIODevice
from PySide6.QtGui import QImageWriter

from gdviz.core.errors import InputError, unknown
from gdviz.core.files import replacing
from gdviz.core.i18n import _
from gdviz.core.text import inert
from gdviz.core.work import tick
from gdviz.experiment.figure_layout import FigureLayout
from gdviz.export.figure import PLAIN, Sheet
from gdviz.export.figures.options import flag
from gdviz.export.figures.page import Page
from gdviz.export.figures.sizes import Size
from gdviz.export.pictures import Picture, still, write_pictures
from gdviz.export.request import FIGURES, Request
from gdviz.export.staging import fitting, view_notes
from gdviz.recording.landscape import path_plane
from gdviz.recording.recording import Recording
from gdviz.recording.storage import Stored
from gdviz.scene.theme import THEMES
from gdviz.scene.watch.scene import Ground, TrackRunner, WatchScene, track_runners
from gdviz.views.display import qt_application
from gdviz.views.watch.catalog import WATCH_NEEDS, WATCH_VIEWS, watch_views

KINDS = (*FIGURES, "csv")
OF_RACES = "arrows", "show_formula"
_BLOCK_ROWS = 1000
"""Written between two ticks."""


def picture(recording: Recording, size: Size, theme: str) -> bytes:
    """A PNG of the recording as far as it has run. `theme` is print, light or dark."""
    qt_application(needs_display=False)
    scene, buffer = scene_of(recording, theme), QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    with sheet_of(scene, watch_views(scene), size) as sheet:
        QImageWriter(buffer, b"png").write(sheet.image())
    return bytes(buffer.data().data())


def export_recording(stored: Stored, request: Request) -> list[str]:
    """Write the file, all on this thread. Returns what the user should know about it."""
    check_kind(request)
    recording = stored.recording
    if request.kind == "csv":
        write_steps(track_runners([(0, "", recording)], most=len(recording.tracks))[0], request.path)
        return list(request.notes)
    qt_application(needs_display=False)
    scene = replace(
        scene_of(recording, request.theme or "print"),
        live=False,
        grounds={(0, track): Ground.of(sliced) for track, sliced in stored.slices.items()},
        sharpness={(0, track): each for track, each in stored.sharpness.items()},
    )
    if request.step is not None:
        scene = replace(scene, at=min(request.step, scene.steps))
    for name in request.views:
        if name not in watch_views(scene):
            raise InputError(_("This recording holds nothing for the view “{name}”.").format(name=name), "view")
    notes = list(request.notes)
    names = request.views or fitting(watch_views(scene), request, notes)
    notes += view_notes(names, request)
    ignored = _("{option} has no effect on a recording.")
    notes += [ignored.format(option=flag(name)) for name in OF_RACES if request.options.get(name)]
    write_pictures(iter([drawn(scene, names, request)]), request)
    return notes


def check_kind(request: Request) -> None:
    if request.kind not in KINDS:
        message = _("“{name}” cannot be exported. The name must end in one of: {suffixes}.")
        raise InputError(
            message.format(name=request.path.name, suffixes=" ".join(f".{each}" for each in KINDS)), "output"
        )


def scene_of(recording: Recording, theme: str) -> WatchScene:
    """At its last step, with the path of its first track."""
    if theme not in THEMES:
        raise unknown(_("theme"), theme, THEMES, "theme")
    runners, left_out = track_runners([(0, "", recording)])
    paths = {runner.key: path_plane(runner.track) for runner in runners[:1]}
    last, live = max(recording.steps - 1, 0), not recording.ended
    return WatchScene(runners=runners, theme=THEMES[theme], at=last, live=live, left_out=left_out, paths=paths)


def sheet_of(scene: WatchScene, names: Sequence[str], size: Size | Page, layout: FigureLayout = PLAIN) -> Sheet:
    counted = scene.steps if scene.at < scene.steps and layout.notes else None
    return Sheet(scene, WATCH_VIEWS, {name: WATCH_NEEDS[name] for name in names}, size, counted, layout)


def drawn(scene: WatchScene, names: Sequence[str], request: Request) -> Picture:
    """This half of an export needs the GUI thread."""
    with sheet_of(scene, names, request.page(len(names)), request.layout) as sheet:
        return still(sheet, request.kind)


def write_steps(runners: Sequence[TrackRunner], path: Path) -> None:
    """A row for each step that was kept, with every digit. A layer's norms are blank where they were not measured."""
    layers = list(dict.fromkeys(name for runner in runners for name in runner.track.layers))
    header = ["racer", "step", "loss", "lr"]
    header += [f"{what} {name}" for what in ("gradient", "update", "weights") for name in layers]
    with replacing(path) as scratch, scratch.open("wb") as binary:
        binary.write(codecs.BOM_UTF8)
        with io.TextIOWrapper(binary, "utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(header)
            writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
            for runner in runners:
                for count, row in enumerate(_rows(runner, layers)):
                    writer.writerow(row)
                    if not count % _BLOCK_ROWS:
                        tick()


def _rows(runner: TrackRunner, layers: list[str]) -> Iterator[list[object]]:
    track, measures = runner.track, runner.track.measures
    places = [part * len(layers) + layers.index(name) for part in range(3) for name in track.layers]
    norms = np.hstack([measures.gradients, measures.updates, measures.weights])
    measured = dict(zip(measures.steps.tolist(), norms, strict=True))
    series = dict(zip(track.steps.tolist(), np.column_stack([track.losses, track.rates]).tolist(), strict=True))
    for step in sorted({*series, *measured}):
        cells = np.full(3 * len(layers), "", object)
        if step in measured:
            cells[places] = measured[step].tolist()
        yield [inert(runner.name), step, *series.get(step, ("", "")), *cells]
