"""What the 2-D and the 3-D views have in common: trails, their preview, and reading a step off them."""

import html
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QToolTip

from gdviz.analysis.landscape import Box
from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import show, show_all
from gdviz.engine.trace import Index, Trace
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.units import to_units
from gdviz.views.intents import Intents
from gdviz.views.kept import KeptValues
from gdviz.views.paint.captions import Captions
from gdviz.views.paint.outline import Outline
from gdviz.views.paint.trail_inputs import Trail, Viewport
from gdviz.views.paint.trails import Trails

DRAG_THRESHOLD = 3
"""Pixels. A press that moves no further is a click, since a hand is seldom quite still."""

S = TypeVar("S", bound=BaseScene[BaseRunner])


def show_tip(event: QMouseEvent, words: str) -> None:
    """Plain text at the pointer."""
    QToolTip.showText(event.globalPosition().toPoint(), f"<p style='white-space:pre'>{html.escape(words)}</p>")


class SceneView(Generic[S]):
    """The base of every view of scenes `S`, mixed into a widget. Subclass `PlotView` or `View3D` rather than this.

    `show_scene` is a view's whole input and `intents` its whole output. `draw` paints the same picture for an export.

    Attributes:
        lines: The paths to draw. A subclass sets them when their inputs change.
        cached: Whether layers are kept between frames. False while a still figure is drawn.
    """

    captions = Captions()
    """A figure sets these before it shows a scene."""

    def begin(self, intents: Intents | None, trails: Trails) -> None:
        self.intents = intents or Intents()
        self.trails, self.previews = trails, Trails(halo=False, heads=False)
        self.lines: list[Trail] = []
        self.cached = True
        self._scene: S | None = None
        self._remembered: dict[str, Any] = {}
        self._outlines: dict[Trace, tuple[Hashable, Outline]] = {}
        self._projections: dict[Trace, tuple[Hashable, KeptValues]] = {}

    @property
    def shown(self) -> S:
        assert self._scene is not None
        return self._scene

    def show_scene(self, scene: S) -> None:
        raise NotImplementedError

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        """Paint at the widget's size. `cached` keeps layers from frame to frame, as for a video."""
        raise NotImplementedError

    @staticmethod
    def runners_drawn(scene: S) -> tuple[BaseRunner, ...]:
        """Those whose runs this kind of view shows. The legend lists no others."""
        return scene.visible

    def forget(self) -> None:
        """Let go of the last scene, which may hold long runs and large tables."""
        self.begin(self.intents, self.trails.emptied())

    def changed(self, name: str, *key: Any) -> bool:
        """Whether `key` differs from the one given last time under this name."""
        different: bool = self._remembered.get(name, ()) != key
        self._remembered[name] = key
        return different

    def outline(
        self: "SceneView[Scene]", runner: Runner, key: Hashable, points: Callable[[Index], Array], buckets: int
    ) -> Outline:
        """The runner's `Outline`, cached until `key` changes, since working through a long trace takes time."""
        trace, shown = runner.trace, [each.trace for each in self.shown.runners]
        self._outlines = {each: kept for each, kept in self._outlines.items() if each in shown}
        if trace not in self._outlines or self._outlines[trace][0] != key:
            self._outlines[trace] = key, Outline(points, buckets, runner.printed)
        return self._outlines[trace][1]

    def projected(self: "SceneView[Scene]", runner: Runner) -> KeptValues:
        """The runner's positions on the landscape's plane, cached until that changes."""
        scene, trace = self.shown, runner.trace
        assert scene.landscape is not None
        plane, shown = scene.landscape.plane, [each.trace for each in scene.runners]
        self._projections = {each: kept for each, kept in self._projections.items() if each in shown}
        key = plane.origin.tobytes(), plane.axes.tobytes()
        if trace not in self._projections or self._projections[trace][0] != key:
            self._projections[trace] = key, KeptValues(trace, lambda _steps, positions: plane.project(positions))
        return self._projections[trace][1]

    def advance_trails(self, viewport: Viewport, ratio: float) -> None:
        """Do the slow part of `paint_trails` now, for a device with this pixel ratio."""
        scene = self.shown
        if scene.preview:
            self.previews.advance(self.lines, replace(viewport, draft=True), scene.steps, scene.theme, ratio)
        self.trails.advance(self.lines, viewport, scene.at, scene.theme, ratio)

    def paint_trails(self, painter: QPainter, viewport: Viewport) -> None:
        scene = self.shown
        if scene.preview:
            painter.setOpacity(0.6)
            draft = replace(viewport, draft=True)
            self.previews.paint(painter, self.lines, draft, scene.steps, scene.theme, self.cached)
            painter.setOpacity(1)
        self.trails.paint(painter, self.lines, viewport, scene.at, scene.theme, self.cached)

    def hover(self, event: QMouseEvent) -> bool:
        """Show the numbers of the iterate under the pointer, if there is one."""
        hit = self.trails.nearest(event.position().x(), event.position().y())
        if hit and hit[0] in self.shown.runners:
            show_tip(event, self.shown.describe(hit[0].index, hit[1]))
        else:
            QToolTip.hideText()
        return hit is not None

    def jump(self, at: QPointF) -> bool:
        hit = self.trails.nearest(at.x(), at.y())
        if hit:
            self.intents.jumped.emit(hit[0].index, hit[1])
        return hit is not None

    def pick(self: "SceneView[Scene]", point: Array) -> None:
        """Start from this point of the plane. On a map of basins, from its cell's very centre."""
        basins = self.shown.basins
        if basins:
            cell = int(np.abs(basins.xs - point[0]).argmin()), int(np.abs(basins.ys - point[-1]).argmin())
            self.intents.replayed.emit(basins.replay(*cell))
        else:
            self.intents.start_moved.emit(point, False)

    def path_lines(self: "SceneView[Scene]", box: Box, lift: Callable[[Array], Array] | None = None) -> list[Trail]:
        """A trail for each visible runner, on the landscape's plane.

        Args:
            box: The low and high of each axis of the plane.
            lift: From losses (N,) to unit heights (N,), which become the last coordinate.
        """
        scene = self.shown
        assert scene.landscape is not None
        plane = scene.landscape.plane

        def line(runner: Runner) -> Trail:
            trace, projected = runner.trace, self.projected(runner)

            def units(index: Index) -> Array:
                steps, points = projected.at(index)
                flat = to_units(points, box)
                if lift is None:
                    return flat
                return np.column_stack([flat, lift(trace.line("loss", steps))])

            def caption(step: int) -> str:
                """Where it is on the picture's own axes."""
                off = np.abs(units(np.array([step]))[0] - 0.5) > 0.5
                width, words = plane.axes.shape[1], []
                if off[:width].any() or not off.any():
                    place = show_all(projected.at(np.array([step]))[1][0], 3)
                    words.append(place if plane.is_slice or scene.race.f.scaled else f"θ = {place}")
                if off[width:].any() and trace.measured(step) == step:
                    words.append(_("loss = {loss}").format(loss=show(trace.losses[step], 3)))
                return ", ".join(words)

            outline = self.outline(runner, plane.axes.tobytes(), lambda index: projected.at(index)[1], 32)
            return Trail(runner, runner.color, units, outline, caption)

        return [line(runner) for runner in scene.visible]
