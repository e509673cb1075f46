"""A 300-frame 720p video of surface, map and loss. The peer needs ffmpeg."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.animation import FFMpegWriter
from matplotlib.figure import Figure

import gdviz
from benchmarks.report import against, race
from benchmarks.window import RACE


def with_matplotlib(result, path):
    figure, grid = Figure(figsize=(12.8, 7.2), dpi=100), np.array(np.meshgrid(*[np.linspace(-5, 5, 241)] * 2))
    flat, solid, plot = figure.add_subplot(221), figure.add_subplot(222, projection="3d"), figure.add_subplot(212)
    height = np.log1p(result.race.f.value(grid))
    figure.colorbar(flat.imshow(height, extent=(-5, 5, -5, 5), origin="lower"))
    flat.contour(*grid, height, 18, colors="k", linewidths=0.5)
    solid.plot_surface(*grid, height, cmap="viridis")
    plot.set(yscale="log", xlim=(0, 300), ylim=(1e-15, 1e3))
    lines = [(flat.plot([], [], label=run.name)[0], solid.plot([], [], [])[0], plot.plot([])[0]) for run in result.runs]
    figure.legend(ncols=5)
    writer = FFMpegWriter(30, "libx264", extra_args=["-preset", "superfast", "-crf", "17", "-pix_fmt", "yuv420p"])
    with writer.saving(figure, path, 100):
        for count in range(1, 301):
            for run, (on_map, on_surface, on_plot) in zip(result.runs, lines, strict=True):
                on_map.set_data(*run.path[:count].T)
                on_surface.set_data_3d(*run.path[:count].T, np.log1p(run.losses[:count]))
                on_plot.set_data(range(count), run.losses[:count])
            writer.grab_frame()


def main():
    result = gdviz.run(**RACE | {"max_steps": 300})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "race.mp4")
        own, peer = race(lambda: gdviz.save(path, result, seconds=10), lambda: with_matplotlib(result, path), rounds=1)
    against("Video, 300 frames at 720p", own, "matplotlib's FFMpegWriter", peer, "s", 3)
