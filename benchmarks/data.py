"""A million rows of 10 columns."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QTimer

import gdviz
from benchmarks.report import against, alternate, at_most, race
from benchmarks.window import Window
from gdviz.tables import read_table


def loop_over_rows(x, y, steps):
    design, theta = np.column_stack([np.ones(len(x)), x]), np.zeros(x.shape[1] + 1)
    for _ in range(steps):
        theta -= 0.01 * 2 / len(y) * (design.T @ (design @ theta - y))
    return theta


def in_the_window(path):
    ui, beats, peak = Window(formula="x^2+y^2"), [time.perf_counter()], [0]
    timer = QTimer(interval=5)
    timer.timeout.connect(lambda: (beats.append(time.perf_counter()), peak.append(psutil.Process().memory_info().rss)))
    timer.start()
    ui.window.sources.open_path(path)
    ui.settle()
    next(child for child in ui.window.children() if hasattr(child, "preview")).ok.click()
    ui.settle()
    timer.stop()
    at_most("Opening them in the window: longest stall", np.diff(beats).max(), "s", 0.2)
    at_most("Opening them in the window: peak memory", max(peak) / 1e6, "MB", 1000)
    ui.close()


def main():
    random = np.random.default_rng(0)
    x = random.normal(size=(10**6, 9))
    y = x @ np.arange(9.0) + random.normal(size=10**6)
    with tempfile.TemporaryDirectory() as folder:
        for digits in ("%.17g", "%.6f"):
            np.savetxt(path := Path(folder, "rows.csv"), np.column_stack([x, y]), digits, ",")
            own, peer = race(lambda: read_table(path), lambda: np.loadtxt(path, delimiter=","))
            against(f"Reading 1e6 rows × 10, written as {digits}", own, "numpy.loadtxt", peer, "s", 1 / 1.5)
        in_the_window(path)

    def ours():
        return gdviz.run(data=(x, y), lr=0.01, stop="none", max_steps=1000).runs[0]

    np.testing.assert_allclose(ours().path[20], loop_over_rows(x, y, 20), rtol=1e-8)
    own, peer = race(ours, lambda: loop_over_rows(x, y, 50))
    against("1,000 least-squares steps on them, with set-up", own, "numpy loop (50 steps × 20)", 20 * peer, "s", 40)
    small, large = (Window(data=(x[:rows, :1], y[:rows]), lr=0.001, stop="none") for rows in (100, 10**6))
    many, few = alternate(*(lambda ui=ui: ui.window.raise_() or ui.fps(500) for ui in (large, small)))
    against("Window with the fit view, 1e6 rows", many, "100 rows", few, "fps", 0.8)
    small.close()
    large.close()
