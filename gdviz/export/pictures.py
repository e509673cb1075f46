"""An export in two halves: drawing, which needs the GUI thread, and encoding and writing, which do not."""

from collections.abc import Callable, Generator, Iterator, Sequence

import numpy as np
from PySide6.QtGui import QImage, QImageWriter

from gdviz.core import Array
from gdviz.core.files import replacing
from gdviz.core.work import tick
from gdviz.export.figure import Figure, Sheet
from gdviz.export.pacing import frame_steps
from gdviz.export.request import VIDEOS, Request
from gdviz.export.staging import ExportScene

Picture = QImage | bytes

PALETTE_SAMPLES = 4


def figure_of(staged: ExportScene, names: Sequence[str], request: Request) -> Figure:
    """The figure as it ends. A video counts its steps, and so does a still of a run that is under way."""
    last, layout, page = staged.last(request.step), request.layout, request.page(len(names))
    counted = None
    if request.kind in VIDEOS:
        counted = last
    elif last < staged.scene.steps and layout.notes:
        counted = staged.scene.steps
    return Figure(staged.following(request).at(last), names, page, counted, layout)


def still(sheet: Sheet, kind: str) -> Picture:
    painters: dict[str, Callable[[], Picture]] = {"svg": sheet.svg, "pdf": sheet.pdf, "png": sheet.image}
    return painters[kind]()


def pictures(staged: ExportScene, names: Sequence[str], request: Request) -> Generator[Picture, None, None]:
    """The one picture of a figure, or a video's frames. A GIF's begin with some samples for its palette."""
    with figure_of(staged, names, request) as figure:
        if request.kind not in VIDEOS:
            yield still(figure, request.kind)
            return
        staged, count = staged.following(request), request.frames
        steps = frame_steps(staged.scene, staged.last(request.step), count, request.fps).tolist()
        samples = np.linspace(0, count - 1, PALETTE_SAMPLES if request.kind == "gif" else 0).astype(int).tolist()
        shown, image = None, QImage()
        for frame in (*samples, *range(count)):
            moment = steps[frame], 360 * frame / count * request.orbit
            if moment != shown:
                figure.show(staged.at(*moment))
                shown, image = moment, figure.image(cached=True)
            yield image


def write_pictures(drawn: Iterator[Picture], request: Request) -> None:
    with replacing(request.path) as scratch:
        if request.kind in VIDEOS:
            from gdviz.export.video import write_gif, write_mp4

            frames = map(pixels_of, drawn)
            if request.kind == "gif":
                samples = [next(frames) for _sample in range(PALETTE_SAMPLES)]
                write_gif(scratch, _counted(frames, request.frames), request.fps, samples)
            else:
                write_mp4(scratch, _counted(frames, request.frames), request.fps)
        else:
            (picture,) = drawn
            if isinstance(picture, bytes):
                scratch.write_bytes(picture)
            else:
                _write_png(picture, str(scratch))
        tick(1.0)


def _write_png(image: QImage, name: str) -> None:
    writer = QImageWriter(name, b"png")
    written = writer.write(image)
    writer.device().close()
    if not written:
        raise OSError(writer.device().errorString())


def pixels_of(image: Picture) -> Array:
    """Shape (height, width, 4), blue first."""
    assert isinstance(image, QImage)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.width(), 4).copy()


def _counted(frames: Iterator[Array], count: int) -> Iterator[Array]:
    for index, frame in enumerate(frames):
        tick(index / count)
        yield frame
