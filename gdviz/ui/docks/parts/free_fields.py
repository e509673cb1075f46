"""On a small screen, the field that a goal leaves free may lie below the end of its dock."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.ui.fields import Choice, TextField
from gdviz.ui.state.controller import Controller

_MARGIN = 6
"""Pixels that stay in sight under the field."""


class FreeFieldScroller(QObject):
    """Scrolls an area to the lowest field that is free, in each scene with a goal, until the user scrolls it."""

    def __init__(self, area: QScrollArea, controller: Controller) -> None:
        super().__init__(area)
        self._area, self._controller = area, controller
        self._left_to_user: object = None
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self._scroll)
        controller.edited.connect(self._soon.start)
        area.verticalScrollBar().rangeChanged.connect(lambda _low, _high: self._soon.start())
        area.verticalScrollBar().actionTriggered.connect(self._leave_to_user)

    @property
    def _scene(self) -> object:
        return self._controller.experiment.goal, self._controller.experiment.words

    def _leave_to_user(self, _action: int) -> None:
        self._left_to_user = self._scene

    def _scroll(self) -> None:
        area, controller = self._area, self._controller
        if controller.allows() or controller.dragging or self._scene == self._left_to_user:
            return
        fields: list[QWidget] = [*area.findChildren(Choice), *area.findChildren(TextField)]
        free = [field for field in fields if field.isVisible() and field.isEnabled()]
        if free:
            lowest = max(free, key=lambda field: field.mapTo(area, field.rect().topLeft()).y())
            area.ensureWidgetVisible(lowest, 0, _MARGIN)
