"""The playhead and the one frame timer. Playing, stepping and scrubbing move the playhead and nothing else."""

import math
import time

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from gdviz.engine.trace import Trace
from gdviz.scene.ticks import round_up

_READABLE_SPEED = 4
"""Steps a second, above which one step's terms cannot be read."""

_PLAY_SECONDS, _SLOWEST, _FASTEST = 14, 2, 50
"""The usual speed plays the middling run in about ten seconds once it is rounded up, within these steps a second."""

_GUESSED_STEPS = 600
"""The length that is assumed of a run that has not ended."""

_LONGEST_FRAME = 0.25
"""Seconds. After a longer stall the playhead goes on from where it was, and does not leap."""


def usual_speed(traces: list[Trace]) -> float:
    """Steps a second, for an experiment that sets none."""
    lengths = [trace.steps if trace.status is not None else _GUESSED_STEPS for trace in traces]
    return speed_for(float(np.median(lengths)))


def speed_for(steps: float, fastest: float = _FASTEST) -> float:
    return round_up(float(np.clip(steps / _PLAY_SECONDS, _SLOWEST, fastest)))


class Playback(QObject):
    frame = Signal()
    """Time to show the present state."""
    toggled = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.playing = False
        self.speed = 30.0
        self.frame_seconds = 1 / 62
        self.known = 0
        """The last step that every racer has reached, or stopped before."""
        self.complete = False
        self.wanted = 0.0
        """Where the playhead will be once the runs get there. Infinite means at the end."""
        self._last_frame = 0.0
        self.timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self._tick)

    @property
    def at(self) -> float:
        return min(self.wanted, self.known)

    @property
    def at_end(self) -> bool:
        return self.complete and self.wanted >= self.known

    @property
    def too_fast_to_read(self) -> bool:
        return self.playing and self.speed > _READABLE_SPEED

    def request_frame(self) -> None:
        """Many requests make one frame. Paused and with none, the timer rests."""
        if not self.timer.isActive():
            due = self._last_frame + self.frame_seconds - time.perf_counter()
            self.timer.start(max(round(1000 * due), 0))

    def extend(self, known: int, complete: bool) -> None:
        self.known, self.complete = known, complete
        self.request_frame()

    def seek(self, step: float) -> None:
        """Go to a step, and pause there."""
        if self.complete and step >= self.known > 0:
            self.wanted = math.inf
        else:
            self.wanted = max(step, 0)
        self.play(False)

    def step(self, by: int) -> None:
        self.seek((math.floor(self.at) if by > 0 else math.ceil(self.at)) + by)

    def play(self, on: bool = True) -> None:
        if on:
            if self.at_end:
                self.wanted = 0.0
            else:
                self.wanted = self.at
        elif self.playing and math.isfinite(self.wanted):
            self.wanted = round(self.wanted)
        if on != self.playing:
            self.playing, self._last_frame = on, time.perf_counter()
            self.toggled.emit(on)
        self.timer.start(0)

    def _tick(self) -> None:
        now = time.perf_counter()
        if self.playing:
            ahead = self.wanted + self.speed * min(max(now - self._last_frame, 1e-6), _LONGEST_FRAME)
            self.wanted = min(ahead, max(self.wanted, self.known))
            if self.at_end:
                self.seek(math.inf)
        self._last_frame = now
        self.frame.emit()
        if self.playing and math.isfinite(self.wanted):
            self.request_frame()


class LivePlayback(Playback):
    """For steps that come at their own pace. Playing at the live end is following it, with no frame until news."""

    def follow(self) -> None:
        self.seek(math.inf)

    def extend(self, known: int, complete: bool) -> None:
        super().extend(known, complete)
        if self.at_end and self.playing:
            self.seek(math.inf)

    def seek(self, step: float) -> None:
        if math.isinf(step) and not self.complete:
            super().play(True)
            self.wanted = math.inf
        else:
            super().play(False)
            super().seek(step)

    def step(self, by: int) -> None:
        self.seek(min(round(self.at) + by, self.known))

    def play(self, on: bool = True) -> None:
        if not on and not self.complete:
            self.wanted = self.at
        super().play(on)

    def _tick(self) -> None:
        if self.playing and not self.complete and self.wanted >= self.known:
            self.wanted = math.inf
        super()._tick()
