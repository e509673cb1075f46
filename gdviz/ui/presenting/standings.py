"""The standings in large type: each racer's loss and status at the playhead."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from gdviz.core.i18n import _
from gdviz.diagnosis.results import STATUS_WORDS
from gdviz.engine.trace import VALIDATION
from gdviz.scene.scene import Runner, Scene
from gdviz.scene.theme import LIGHT
from gdviz.scene.ticks import label
from gdviz.views.paint import marks
from gdviz.views.paint.styling import faded, racer_color, status_color, themed_font

_ROW, _INDENT, _MARGIN = 32, 18, 4
"""In pixels, before the theme's scale."""


@dataclass(frozen=True)
class Standing:
    name: str
    color: int
    loss: str
    status: str
    status_color: str
    validation: str
    index: int


class Standings(QWidget):
    """It is painted whole, so that changing numbers move nothing. A click chooses a racer."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(_("Standings"))
        self.rows: list[Standing] = []
        self._theme, self._chosen = LIGHT, 0

    def show_scene(self, scene: Scene, healthy: set[Runner]) -> None:
        """`healthy` are those that ran out of steps with nothing wrong."""
        self.rows = [_standing(runner, scene, runner in healthy) for runner in scene.visible]
        self._theme, self._chosen = scene.theme, scene.chosen.index
        self.setFixedHeight(round(len(self.rows) * _ROW * scene.theme.scale))
        self.setAccessibleDescription("; ".join(f"{row.name}: {row.loss}, {row.status}" for row in self.rows))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = int(event.position().y() / (_ROW * self._theme.scale))
        if 0 <= at < len(self.rows):
            self.chosen.emit(self.rows[at].index)

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, scale = self._theme, self._theme.scale
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for at, row in enumerate(self.rows):
                top, is_chosen = at * _ROW * scale, row.index == self._chosen and len(self.rows) > 1
                if is_chosen:
                    painter.setPen(Qt.PenStyle.NoPen)
                    painter.setBrush(faded(theme.accent, 0.14))
                    painter.drawRoundedRect(QRectF(0, top, self.width(), _ROW * scale), 6, 6)
                color = racer_color(theme, row.color)
                marks.ball(painter, (9 * scale, top + 9.5 * scale), row.color, 5.5 * scale, color, theme)
                painter.setFont(themed_font(theme, 12.5, bold=True))
                self._line(painter, top + 9 * scale, row.name, theme.ink, row.loss, theme.ink)
                painter.setFont(themed_font(theme, 11.5))
                self._line(painter, top + 23.5 * scale, row.status, row.status_color, row.validation, theme.muted)

    def _line(self, painter: QPainter, middle: float, words: str, color: str, number: str, number_color: str) -> None:
        left, right = _INDENT * self._theme.scale, self.width() - _MARGIN * self._theme.scale
        taken = marks.text(painter, (right, middle), number, number_color, (1, 0.5))
        words = QFontMetricsF(painter.font()).elidedText(words, Qt.TextElideMode.ElideRight, taken.left() - left - 6)
        marks.text(painter, (left, middle), words, color, (0, 0.5))


def _standing(runner: Runner, scene: Scene, is_healthy: bool) -> Standing:
    trace, step, status = runner.trace, runner.known_step(scene.at), runner.status(scene.at)
    words, color = _("step {step:,}").format(step=step), QColor(scene.theme.muted)
    if status is not None:
        words = _("{status}, step {step:,}").format(status=_(STATUS_WORDS[status]), step=step)
        color = QColor(scene.theme.good) if is_healthy else status_color(scene.theme, status.code)

    def measured(name: str) -> str:
        return "≈ " * (trace.measured(step, name) != step) + label(float(trace.series(name)[step]), 3)

    validation = ""
    if VALIDATION in trace.names:
        validation = _("validation {loss}").format(loss=measured(VALIDATION))
    return Standing(runner.label, runner.color, measured("loss"), words, color.name(), validation, runner.index)
