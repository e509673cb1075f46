"""The legend: a strip with each runner's shape, colour and name."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from gdviz.core.i18n import _
from gdviz.core.numbers import show, typed
from gdviz.experiment.race import Race
from gdviz.optimizers.explain import titled
from gdviz.optimizers.schedules import CONSTANT, Schedule
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.scene import Scene
from gdviz.views.base import SceneView
from gdviz.views.intents import Intents
from gdviz.views.paint import marks
from gdviz.views.paint.styling import racer_color, themed_font
from gdviz.views.paint.trails import Trails


class Legend(SceneView[BaseScene[BaseRunner]], QWidget):
    """It lists the runners that the views in `kinds` draw, and sets its own height. A click chooses a racer."""

    def __init__(self, intents: Intents | None = None) -> None:
        QWidget.__init__(self)
        self.begin(intents, Trails())
        self.kinds: Sequence[type[SceneView[Any]]] = [SceneView]
        self._entries: list[tuple[BaseRunner, str, QRectF]] = []

    def show_scene(self, scene: BaseScene[BaseRunner]) -> None:
        self._scene = scene
        race = scene.race if isinstance(scene, Scene) else None
        drawn = {runner for kind in self.kinds for runner in kind.runners_drawn(scene)}
        listed = [runner for runner in scene.runners if runner in drawn]
        racers = race and (race.plans, race.experiment.racers)
        if not self.changed("entries", listed, racers, scene.chosen, scene.theme, self.width()):
            return
        metrics = QFontMetricsF(themed_font(scene.theme, 12.5, bold=not scene.theme.exact))
        scale = scene.theme.scale
        left, y, line = 10.0, 3.0, metrics.height() + 5
        if scene.theme.exact:
            left, y, line = 2.0, 0.0, metrics.height() + 1
        x = left
        self._entries = []
        for runner in listed:
            words = metrics.elidedText(runner.label, Qt.TextElideMode.ElideRight, 260 * scale)
            if race and runner.index < len(race.plans):
                words = "  ".join(filter(None, [words, settings_of(race, runner.index, words)]))
            words = metrics.elidedText(words, Qt.TextElideMode.ElideRight, self.width() - left - 18 * scale)
            width = metrics.horizontalAdvance(words) + 34 * scale
            if x + width > self.width() + 10 and x > left:
                x, y = left, y + line
            self._entries.append((runner, words, QRectF(x, y, width, line)))
            x += width
        self.setFixedHeight(int(y + line + 3))
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._scene:
            self.show_scene(self._scene)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._scene:
            with QPainter(self) as painter:
                self.draw(painter)

    def draw(self, painter: QPainter, cached: bool = False) -> None:
        scene, theme = self.shown, self.shown.theme
        painter.fillRect(self.rect(), QColor(theme.paper))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for runner, words, box in self._entries:
            left, middle = box.left() + 7 * theme.scale, box.center().y()
            marks.ball(painter, (left, middle), runner.color, 6 * theme.scale, racer_color(theme, runner.color), theme)
            painter.setFont(themed_font(theme, 12.5, bold=scene.handles and runner is scene.chosen))
            marks.text(painter, (left + 11 * theme.scale, middle), words, theme.ink, (0, 0.5))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for runner, _words, box in self._entries:
            if box.contains(event.position()):
                self.intents.jumped.emit(runner.index, int(self.shown.at))


def settings_of(race: Race, index: int, name: str) -> str:
    """What a reader needs to repeat the run: its rate and all else that was set, unless its name says so."""
    racer = race.experiment.racers[index]
    values = list(racer.settings.items())
    if race.plans[index].optimizer.traits.has_rate:
        values.insert(0, ("lr", race.plans[index].lr))
    if not racer.name:
        values += [(key, getattr(racer, key)) for key in ("clip", "noise") if getattr(racer, key)]
    parts = []
    for key, value in values:
        symbol = titled(key).split()[0]
        if symbol not in name.split():
            parts.append(
                f"{symbol} = {typed(value)}" if float(f"{value:.5g}") == value else f"{symbol} ≈ {show(value)}"
            )
    batch_size = race.plans[index].batch_size
    if batch_size and f"{batch_size:,}" not in name.split():
        parts.append(_("batch size {size:,}").format(size=batch_size))
    elif not batch_size and any(plan.batch_size for plan in race.plans):
        parts.append(_("all rows"))
    if race.plans[index].schedule != CONSTANT and not racer.name:
        schedule = race.plans[index].schedule
        parts.append(_("warmup") if type(schedule) is Schedule else _(schedule.title).lower())
    return ", ".join(parts)
