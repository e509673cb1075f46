"""The Network view: the chosen racer's weights and units at the playhead."""

import html
import math
import time

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from gdviz.core.i18n import _
from gdviz.scene.backprop import Backprop, PassStage
from gdviz.scene.network_state import NetworkState, Probe
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.ticks import label
from gdviz.scene.working import Working
from gdviz.views.base import SceneView
from gdviz.views.intents import Intents
from gdviz.views.network import acting, painting
from gdviz.views.network.layout import Column, Layout, is_summarised
from gdviz.views.paint import marks
from gdviz.views.paint.styling import role_color, themed_font
from gdviz.views.paint.trails import Trails

_TIME_SHARE, _LONGEST_REST = 0.1, 0.1
"""In fast play a dear picture skips frames, so as to take this share of the time. It rests so many seconds at most."""

_KEY_WIDTH = 240
"""About as many pixels as the key takes. A formula that needs them has them."""

_NAME_SHARE = 0.2
"""Of the width, for the inputs' names, and again for the outputs'."""


class NetworkView(SceneView[Scene], QWidget):
    """`places` says where the units and weights were last painted."""

    def __init__(self, intents: Intents | None = None) -> None:
        QWidget.__init__(self)
        self.begin(intents, Trails())
        self.places: Layout | None = None
        self._seen: tuple[Probe, NetworkState] | None = None
        self._pointer: QPointF | None = None
        self._rests_until = 0.0
        self.setMouseTracking(True)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def sizeHint(self) -> QSize:
        return QSize(400, 300)

    def minimumSizeHint(self) -> QSize:
        return QSize(220, 160)

    @staticmethod
    def runners_drawn(scene: Scene) -> tuple[Runner, ...]:
        return (scene.chosen,)

    def forget(self) -> None:
        super().forget()
        self.places = self._seen = None

    def show_scene(self, scene: Scene) -> None:
        self._scene = scene
        lit = scene.pass_stage, scene.pass_stage and scene.current
        if scene.moving and time.perf_counter() < self._rests_until:
            return
        if self.changed("frame", scene.chosen, min(scene.at, scene.chosen.trace.steps), scene.theme, lit):
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        began = time.perf_counter()
        with QPainter(self) as painter:
            if self._scene:
                self.draw(painter)
            else:
                painter.fillRect(self.rect(), self.palette().base())
        now = time.perf_counter()
        self._rests_until = now + min((now - began) * (1 / _TIME_SHARE - 1), _LONGEST_REST)

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        scene, f = self.shown, self.shown.race.fit
        painter.fillRect(self.rect(), QColor(scene.theme.paper))
        if f is None or f.network is None or not len(scene.chosen.trace):
            return
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        probe = self._seen[0] if self._seen and self._seen[0].f is f else Probe(f)
        with np.errstate(all="ignore"):
            state = probe.state(scene.chosen.position(scene.at))
            self._seen = probe, state
            found = scene.current.backprop if scene.current and scene.pass_stage else None
            top = self.captions.header(painter, self.width(), _("Network"), self._notes(probe, found), scene.theme)
            places = self._lay_out(probe, top, names_beside=found is None)
            if found and scene.pass_stage:
                self._paint_stage(painter, places, probe, state, found, scene.pass_stage)
            else:
                full = self._paint_network(painter, places, probe, state)
                self._paint_titles(painter, places, probe)
                self._paint_names(painter, places, probe)
                self._paint_footer(painter, places, state, full)
                self._paint_pointed(painter, places)

    def _notes(self, probe: Probe, found: Backprop | None) -> list[str]:
        notes = [self.shown.chosen.label] * (len(self.shown.runners) > 1)
        if is_summarised(probe.sizes):
            notes.append(_("summarised: weights as matrices, a row for each unit that they feed"))
        if found:
            notes.append(_("backpropagation of row {row}").format(row=found.row + 1))
        elif probe.picture != "bands":
            notes.append(_("in each unit: its output over the inputs"))
        elif probe.f.classifies:
            notes.append(_("in each unit: its mean for each class"))
        else:
            notes.append(_("in each unit: its mean, from low targets to high"))
        if probe.f.scaled:
            notes.append(_("scaled units"))
        if probe.rows < probe.f.rows and not found:
            notes.append(_("judged on {shown:,} of {rows:,} rows").format(shown=probe.rows, rows=probe.f.rows))
        return notes

    def _lay_out(self, probe: Probe, top: float, names_beside: bool) -> Layout:
        theme = self.shown.theme
        if self.changed("layout", probe, theme, self.width(), self.height(), top, names_beside) or self.places is None:
            metrics = QFontMetricsF(themed_font(theme, 12))
            left, right = (
                max(min(max(map(metrics.horizontalAdvance, names)), _NAME_SHARE * self.width()), 16) + 20 * theme.scale
                for names in (probe.f.data.feature_titles, probe.output_names * (probe.sizes[-1] > 1) or [""])
            )
            if not names_beside:
                left = right = 30 * theme.scale
            top += 22 * theme.scale
            height = self.height() - top - 30 * theme.scale
            room = QRectF(left, top, max(self.width() - left - right, 20), max(height, 20))
            self.places = Layout(probe.sizes, room, probe.picture != "bands", theme.scale)
        return self.places

    def _paint_network(self, painter: QPainter, places: Layout, probe: Probe, state: NetworkState) -> float:
        """Returns the size of weight that is drawn at full strength. Lines begin fine, and thicken as they grow."""
        theme, full = self.shown.theme, painting.largest(state.weights)
        if not is_summarised(probe.sizes) or not full:
            full = max(full, 1.0)
        boldest = painting.boldest_line(places.gaps, theme)
        for gap, weights in zip(places.gaps, state.weights, strict=True):
            painting.paint_weights(painter, gap, weights, full, boldest, theme)
        for index, column in enumerate(places.columns):
            painting.paint_units(painter, column, index, state, probe.picture, theme)
        return full

    def _paint_titles(self, painter: QPainter, places: Layout, probe: Probe) -> None:
        theme, hidden = self.shown.theme, places.columns[1:-1]
        titles = [f"{len(each.boxes)} × {_(probe.network.activation.title)}" for each in hidden]
        painter.setFont(themed_font(theme, 11.5, bold=True))
        if QFontMetricsF(painter.font()).horizontalAdvance(titles[0]) > 0.8 * places.room.width() / (len(hidden) + 1):
            titles = [str(len(each.boxes)) for each in hidden]
        for column, title in zip(places.columns, [_("input"), *titles, _("output")], strict=True):
            marks.text(painter, (column.bounds.center().x(), places.room.top() - 11 * theme.scale), title, theme.muted)

    def _paint_names(self, painter: QPainter, places: Layout, probe: Probe) -> None:
        theme, first, last = self.shown.theme, places.columns[0], places.columns[-1]
        painter.setFont(themed_font(theme, 12))
        self._paint_beside(painter, first, list(probe.f.data.feature_titles), 0)
        if len(last.boxes) > 1:
            self._paint_beside(painter, last, probe.output_names, 1)
        else:
            above = last.bounds.center().x(), last.bounds.top() - 13 * theme.scale
            half = self.rect().toRectF().adjusted(self.width() / 2, 0, 0, 0)
            marks.tag(painter, above, probe.output_names[0], theme.ink, theme, half, [], painter.font())

    def _paint_beside(self, painter: QPainter, column: Column, names: list[str], side: int) -> None:
        """On the left (0) or the right (1). Where they would overlap, only every so many are written."""
        metrics, ports = QFontMetricsF(painter.font()), column.ports(side)
        stride = max(math.ceil(1.1 * metrics.height() / column.pitch), 1)
        for name, (x, y) in zip(names[::stride], ports[::stride].tolist(), strict=True):
            x += (2 * side - 1) * 6
            words = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, (self.width() - x if side else x) - 2)
            marks.text(painter, (x, y), words, self.shown.theme.ink, (1 - side, 0.5))

    def _paint_footer(self, painter: QPainter, places: Layout, state: NetworkState, full: float) -> None:
        scene, theme = self.shown, self.shown.theme
        y, gap = self.height() - 13 * theme.scale, 14 * theme.scale
        x = painting.paint_key(painter, (10, y), _("weight"), full, painting.boldest_line(places.gaps, theme), theme)
        painter.setFont(themed_font(theme, 11.5, bold=True))
        units = sum(len(each.dead) for each in state.health)
        for ailment, words, count in [
            ("dead", _("{count} of {units} dead"), sum(each.dead.sum() for each in state.health)),
            ("saturated", _("{count} of {units} saturated"), sum(each.saturated.sum() for each in state.health)),
        ]:
            if count:
                painting.paint_ailment(painter, marks.around((x + 1.4 * gap, y), 0.45 * gap), ailment, theme)
                color = painting.ailment_color(ailment, theme)
                x = marks.text(
                    painter, (x + 2.3 * gap, y), words.format(count=count, units=units), color, (0, 0.5)
                ).right()
        step = scene.chosen.step(scene.at)
        held = scene.chosen.trace.held(step)[0]
        if held != step:
            marks.text(painter, (x + gap, y), _("as at step {step:,}").format(step=held), theme.muted, (0, 0.5))

    def _paint_stage(
        self, painter: QPainter, places: Layout, probe: Probe, state: NetworkState, found: Backprop, stage: PassStage
    ) -> None:
        scene, theme, bounds = self.shown, self.shown.theme, self.rect().toRectF()
        full = self._paint_network(painter, places, probe, state)
        painting.paint_veil(painter, places.room.adjusted(-6, -3, 6, 3), theme)
        name, lit = acting.lit_weights(probe.f, found, stage)
        if lit:
            full = painting.largest(list(lit.values())) or 1.0
        boldest = painting.boldest_line(places.gaps, theme)
        for layer, values in lit.items():
            painting.paint_weights(painter, places.gaps[layer], values, full, boldest, theme)
        self._paint_titles(painter, places, probe)
        acting.paint_numbers(painter, places, probe, found, stage, bounds, theme)
        y = self.height() - 13 * theme.scale
        passage = Working(probe.f, scene.race.plans[scene.chosen.index], found).passage(stage)
        length = QFontMetricsF(themed_font(theme, 11.5, bold=True)).horizontalAdvance(passage.formula)
        if lit and length + _KEY_WIDTH * theme.scale < self.width():
            bounds.setLeft(painting.paint_key(painter, (10, y), name, full, boldest, theme) + 6)
        marks.tag(
            painter, (bounds.center().x(), y), passage.formula, role_color(theme, passage.role), theme, bounds, []
        )

    def _weight_at(self, places: Layout, point: QPointF) -> tuple[int, int, int] | None:
        """The layer, the unit and the feed."""
        for layer, gap in enumerate(places.gaps):
            hit = gap.weight_at(point)
            if hit:
                return layer, *hit
        return None

    def _paint_pointed(self, painter: QPainter, places: Layout) -> None:
        """Frame the unit under the pointer, or mark the weight and the two units that it joins."""
        if self._pointer is None:
            return
        theme, pointed = self.shown.theme, places.unit_at(self._pointer)
        stroke, weight = marks.pen(theme.ink, 2 * theme.scale), self._weight_at(places, self._pointer)
        units = [pointed] if pointed else []
        if weight and not pointed:
            layer, unit, feed = weight
            gap, units = places.gaps[layer], [(layer, feed), (layer + 1, unit)]
            line = slice(unit * gap.shape[1] + feed, unit * gap.shape[1] + feed + 1)
            marks.segments(painter, gap.starts[line], gap.ends[line], stroke)
        painter.setPen(stroke)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for column, unit in units:
            painter.drawRoundedRect(places.columns[column].box(unit).adjusted(-2, -2, 2, 2), 4, 4)

    def numbers_at(self, point: QPointF) -> str:
        """Those of the unit or the weight at this pixel, as plain text. Empty if there is neither."""
        if not self.places or not self._seen:
            return ""
        (probe, state), pointed = self._seen, self.places.unit_at(point)
        if pointed:
            return _describe_unit(probe, state, *pointed)
        weight = self._weight_at(self.places, point)
        if not weight:
            return ""
        layer, unit, feed = weight
        ends = f"{probe.unit_name(layer, feed)} → {probe.unit_name(layer + 1, unit)}"
        return f"{ends}\nw{layer + 1}[{unit + 1},{feed + 1}] = {label(state.weights[layer][unit, feed])}"

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        words = html.escape(self.numbers_at(event.position()))
        if words:
            QToolTip.showText(event.globalPosition().toPoint(), f"<p style='white-space:pre'>{words}</p>")
        else:
            QToolTip.hideText()
        if words or self._pointer is not None:
            self._pointer = event.position() if words else None
            self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer = None
        self.update()


def _describe_unit(probe: Probe, state: NetworkState, column: int, unit: int) -> str:
    values, lines = state.values[column][unit], [probe.unit_name(column, unit)]
    if column:
        lines.append(
            _("bias {name} = {value}").format(
                name=f"b{column}[{unit + 1}]", value=label(state.biases[column - 1][unit])
            )
        )
    lines.append(
        _("from {low} to {high} over the training rows").format(low=label(values.min()), high=label(values.max()))
    )
    ailments = {
        "dead": [_("Dead: it is off for every row, so next to no gradient passes through it.")],
        "saturated": [
            _("Saturated: it is at its bounds for nearly every row, so next to no gradient passes through it.")
        ],
    }
    return "\n".join(lines + ailments.get(state.ailment(column, unit), []))
