"""Encoding frames as they come. Each is an array (height, width, 4), blue first."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from gdviz.core import Array


def write_mp4(path: Path, frames: Iterator[Array], fps: int) -> None:
    """H.264 in yuv420p, which slides and browsers play."""
    scaler = VideoReformatter()
    converted = (
        scaler.reformat(
            _frame(pixels), format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
        for pixels in frames
    )
    colors = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "iec61966-2-1"}
    _encode(path, converted, fps, "libx264", {"crf": "17", "preset": "superfast", **colors}, {"movflags": "+faststart"})


def write_gif(path: Path, frames: Iterator[Array], fps: int, samples: Sequence[Array]) -> None:
    """One palette, made from `samples`, and no dither: what stands still keeps its very pixels."""
    sheet = _frame(np.concatenate(samples))
    choosing, (source,) = _graph("palettegen", "", sheet)
    source.push(sheet)
    source.push(None)
    palette = choosing.pull()
    using, (source, colors) = _graph("paletteuse", "dither=none", _frame(samples[0]), palette)
    palette.pts = 0
    colors.push(palette)
    colors.push(None)

    def indexed() -> Iterator[Any]:
        for index, pixels in enumerate(frames):
            source.push(_frame(pixels, index))
            yield using.pull()

    _encode(path, indexed(), fps, "gif", {}, {})


def webp(pixels: Array, quality: int) -> bytes:
    """One picture, in a small format that every browser shows. `quality` is to 100."""
    frame, encoder = _frame(pixels), av.CodecContext.create("libwebp", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "bgra"
    encoder.time_base = Fraction(1)
    encoder.options = {"quality": str(quality), "compression_level": "2"}
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))


def _frame(pixels: Array, index: int = 0) -> av.VideoFrame:
    frame = av.VideoFrame.from_numpy_buffer(pixels, "bgra")
    frame.pts = index
    return frame


def _graph(name: str, arguments: str, *examples: Any) -> tuple[Any, list[Any]]:
    """One filter, and an input for frames like each of the `examples`."""
    graph = av.filter.Graph()
    node = graph.add(name, arguments or None)
    inputs = [
        graph.add_buffer(width=each.width, height=each.height, format=each.format, time_base=Fraction(1))
        for each in examples
    ]
    for place, each in enumerate(inputs):
        each.link_to(node, 0, place)
    node.link_to(graph.add("buffersink"))
    graph.configure()
    return graph, inputs


def _encode(
    path: Path, frames: Iterator[Any], fps: int, codec: str, options: dict[str, str], of_file: dict[str, str]
) -> None:
    first = next(frames)
    with av.open(f"file:{path}", "w", options=of_file) as file:
        stream: Any = file.add_stream(codec, fps, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = first.width, first.height, first.format.name
        encoder.thread_type = "AUTO"
        for index, frame in enumerate(chain([first], frames)):
            frame.pts, frame.time_base = index, Fraction(1, fps)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
