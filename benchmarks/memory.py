"""Resident memory of the window."""

import psutil

from benchmarks.report import at_most
from benchmarks.window import RACE, Window
from gdviz.experiment.files import storage
from gdviz.experiment.options import Options
from gdviz.problems.catalogue import functions
from gdviz.tables import GENERATORS
from gdviz.ui.state.garbage import collected_between_events


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


def main():
    ui = Window(lesson="plane-fit")
    with collected_between_events():  # As the window itself does.
        measure(ui)


def measure(ui):
    ui.context.session.show(storage.lesson("momentum"))
    ui.settle()
    ui.fps(50)
    at_most("Memory on a lesson", megabytes(), "MB", 300)
    sources, edits, names, kinds = ui.window.sources, ui.context.edits, list(functions()), list(GENERATORS)[:5]
    readings = []
    for change in range(1300):
        if change % 10 == 0:
            act = lambda: sources.generate(kinds[change // 10 % len(kinds)])  # noqa: E731, B023
        elif change % 2:
            act = lambda: ui.context.edits.open_function(names[change // 2 % len(names)])  # noqa: E731, B023
        else:
            act = lambda: edits.type_formula(f"(x-{change})^2+{change}y^2", lambda error: None)  # noqa: E731, B023
        before = ui.controller.started.race.f
        ui.delay(act, lambda scene, before=before: scene.race.f is not before)
        readings.append(megabytes())
    at_most("Growth over 1,000 changes of problem", max(max(readings[-100:]) - max(readings[200:300]), 0), "MB", 20)
    before = megabytes()
    ui.context.session.show(Options(**RACE | {"max_steps": 10**6}).document()[0])
    ui.settle()
    at_most("Five racers of 1e6 steps, added", megabytes() - before, "MB", 5 * 48 * 1.25)
    ui.context.session.show(storage.lesson("parabola"))
    ui.settle()
    ui.close()
