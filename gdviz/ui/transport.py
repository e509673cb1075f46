"""The bar under the views: play, step, the timeline and the speed."""

import math
from typing import Protocol

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, SignalInstance
from PySide6.QtGui import QFontMetrics, QPalette
from PySide6.QtWidgets import QApplication, QLabel, QProgressBar, QToolBar

from gdviz.core.i18n import _
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.ui.desktop.keys import key_name
from gdviz.ui.fields import Slider, describe
from gdviz.ui.state.playback import Playback
from gdviz.ui.state.workers import Workers
from gdviz.ui.style import icon
from gdviz.ui.widgets import boxed, button, row, tool

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 100_000, 1e12)
"""Steps a second. The last is as fast as they can be computed."""

_CURVE = 300
"""The timeline is even for about this many steps, and then gives each further tenfold the same room."""


class Player(Protocol):
    """What the bar controls: the race, or a watched program. `drawn` gives the scene of each frame."""

    workers: Workers

    @property
    def playback(self) -> Playback: ...

    @property
    def drawn(self) -> SignalInstance: ...

    def set_speed(self, speed: float) -> None: ...

    def cancel(self) -> None: ...


class Transport(QToolBar):
    def __init__(self, player: Player) -> None:
        super().__init__(_("Playback"), movable=False)
        self.setObjectName("transport")
        self.toggleViewAction().setVisible(False)
        self.playback = playback = player.playback
        self._workers = player.workers
        self.play = button(_("Play"), self.toggle, _("Play or pause (Space)"), primary=True)
        self._icons = {on: icon("pause" if on else "play", QPalette.ColorRole.Base) for on in (False, True)}
        self.play.setIconSize(QSize(16, 16))
        self.first = tool("first", _("Reset ({key})").format(key=key_name("reset")), lambda: playback.seek(0))
        self.back = tool("left", _("One step back (Left)"), lambda: playback.step(-1))
        self.forward = tool("right", _("One step forward (Right)"), lambda: playback.step(1))
        self.last = tool("last", _("Last step ({key})").format(key=key_name("end")), lambda: playback.seek(math.inf))
        self.timeline, self.speed = Slider(), Slider()
        describe(self.timeline, _("Timeline"), _("Drag to any step. Early steps get more room."))
        self.timeline.setRange(0, 100_000)
        self.timeline.setSingleStep(500)
        self.timeline.setPageStep(10_000)
        self.timeline.valueChanged.connect(self._scrub)
        describe(self.speed, _("Speed"), _("Steps a second (− and +)"))
        self.speed.setRange(0, len(SPEEDS) - 1)
        self.speed.setSingleStep(1)
        self.speed.setFixedWidth(90)
        self.speed.valueChanged.connect(lambda index: player.set_speed(float(SPEEDS[index])))
        self.position, self.pace = QLabel(textFormat=Qt.TextFormat.PlainText), QLabel()
        self.magnify(1.0)
        self.task, self.progress = QLabel(), QProgressBar(textVisible=False, maximum=100)
        self.progress.setFixedWidth(80)
        self.cancel = tool("close", _("Cancel"), player.cancel)
        self._work = boxed(row(self.task, self.progress, self.cancel))
        self._work.hide()
        buttons = self.first, self.back, self.play, self.forward, self.last
        layout = row(
            *buttons, self.timeline, self.position, self._work, QLabel(_("Speed")), self.speed, self.pace, spacing=6
        )
        layout.setStretch(len(buttons), 1)
        self.addWidget(boxed(layout))
        self._slow = QTimer(self, singleShot=True, interval=350)
        self._slow.timeout.connect(self._show_work)
        self._toggled(playback.playing)
        playback.toggled.connect(self._toggled)
        player.drawn.connect(self._follow)
        player.workers.changed.connect(self._work_changed)

    def magnify(self, scale: float) -> None:
        """The size of the type. Words that change get fixed room, so that nothing beside them moves."""
        self.setStyleSheet(f"* {{ font-size: {QApplication.font().pointSizeF() * scale:.1f}pt; }}" * (scale != 1))
        for widget, words, margin in (
            (self.play, _("Pause"), 62),
            (self.position, _("step {step} / {last}").format(step=10**6, last=10**6), 0),
            (self.pace, _("{count:g}/s").format(count=100_000), 4),
        ):
            widget.setFixedWidth(round(scale * QFontMetrics(QApplication.font()).horizontalAdvance(words)) + margin)
        self.position.ensurePolished()
        self.position.setFixedHeight(self.position.fontMetrics().height() + 4)  # Else new words lay out the window.

    def toggle(self) -> None:
        self.playback.play(not self.playback.playing)

    def speed_up(self, notches: int) -> None:
        self.speed.setValue(self.speed.value() + notches)

    def _toggled(self, playing: bool) -> None:
        self.play.setText(_("Pause") if playing else _("Play"))
        self.play.setIcon(self._icons[playing])

    def _scrub(self, value: int) -> None:
        playback = self.playback
        share = value / self.timeline.maximum()
        if share == 1:
            playback.seek(math.inf)
        else:
            playback.seek(round(_CURVE * math.expm1(share * math.log1p(playback.known / _CURVE))))

    def _follow(self, scene: BaseScene[BaseRunner]) -> None:
        playback = self.playback
        with QSignalBlocker(self.timeline), QSignalBlocker(self.speed):
            if not self.timeline.isSliderDown() and not (
                self.timeline.hasFocus() and not playback.playing and scene.at
            ):
                share = math.log1p(scene.at / _CURVE) / math.log1p(max(playback.known, 1) / _CURVE)
                self.timeline.setValue(round(self.timeline.maximum() * share))
            self.speed.setValue(min(range(len(SPEEDS)), key=lambda i: abs(math.log(SPEEDS[i] / playback.speed))))
        if scene.withheld:
            last = "?"
        elif playback.complete:
            last = str(playback.known)
        else:
            last = f"{playback.known}…"
        self.position.setText(_("step {step} / {last}").format(step=int(scene.at), last=last))
        self.pace.setText(_("max") if playback.speed >= SPEEDS[-1] else _("{count:g}/s").format(count=playback.speed))

    def _work_changed(self) -> None:
        """Work shows only once it has lasted a moment, so that quick edits do not flicker."""
        if self._work.isVisible():
            self._show_work()
        elif not any(worker.title for worker in self._workers.all):
            self._slow.stop()
        elif not self._slow.isActive():
            self._slow.start()

    def _show_work(self) -> None:
        if self.timeline.isSliderDown():
            self._slow.start()  # The timeline must not change its length during a drag.
            return
        working = [worker for worker in self._workers.all if worker.title]
        self._work.setVisible(bool(working))
        for worker in working[-1:]:
            self.task.setText(worker.title)
            self.progress.setMaximum(0 if worker.done is None else 100)
            self.progress.setValue(round(100 * (worker.done or 0)))
