"""The picture or the animation of a watched PyTorch program. Qt is loaded only when one is drawn."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gdviz.core.errors import unknown
from gdviz.core.i18n import _
from gdviz.export.notebook.drawing import SHARPNESS, SIZE_OF_MORE, drawn_by, guarded, written
from gdviz.export.notebook.page import Picture
from gdviz.export.request import Request
from gdviz.recording.recording import Recording

if TYPE_CHECKING:
    from PySide6.QtGui import QImage

_EASING = 2
"""Frames are spaced by this power, since a training changes most at its start."""


def recording_still(recording: Recording) -> Picture:
    """It never raises: where there can be no picture, its note says why."""

    def draw() -> Picture:
        from gdviz.export.recordings import picture

        width, height = SIZE_OF_MORE
        return Picture(picture(recording, (round(SHARPNESS * width), round(SHARPNESS * height)), "light"), width)

    return guarded(draw) if recording.tracks else Picture()


def recording_animation(recording: Recording, request: Request) -> Picture:
    request = replace(request, size=request.pixels or SIZE_OF_MORE)
    width = (request.pixels or SIZE_OF_MORE)[0]
    return drawn_by(lambda: Picture(written(_frames(recording, request), request), width, kind=request.kind))


def _frames(recording: Recording, request: Request) -> Iterator["QImage"]:
    """The samples for the palette come first. The end is held for a moment."""
    from gdviz.export.pictures import PALETTE_SAMPLES
    from gdviz.export.recordings import scene_of, sheet_of
    from gdviz.views.watch.catalog import watch_views

    scene = replace(scene_of(recording, request.theme or "light"), live=False)
    for name in request.views:
        if name not in watch_views(scene):
            raise unknown(_("view"), name, watch_views(scene), "view")
    last = scene.steps if request.step is None else min(request.step, scene.steps)
    shares = np.minimum(np.linspace(0, 1.1, request.frames), 1) ** _EASING
    with sheet_of(replace(scene, at=0), request.views or watch_views(scene), request.pixels or SIZE_OF_MORE) as sheet:
        for share in (*np.linspace(0, 1, PALETTE_SAMPLES), *shares):
            sheet.show(replace(scene, at=round(share * last)))
            yield sheet.image(cached=True)
