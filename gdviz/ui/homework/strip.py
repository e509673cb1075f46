"""The strip above the views that states a scene's goal, and says whether it is met."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QFrame, QLabel

from gdviz.core.i18n import _
from gdviz.homework import Judgement, judge, statement
from gdviz.ui.homework.goals import Goals
from gdviz.ui.state.context import Context
from gdviz.ui.style import icon
from gdviz.ui.widgets import boxed, button, column, label, row, set_role


class GoalStrip(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.controller, self._worker, self._goals = context.controller, context.workers.goal, Goals(context.controller)
        self.setProperty("role", "goal")
        self.badge = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self.badge.setProperty("role", "badge")
        self.badge.installEventFilter(self)
        self.task, self.why = label("", "strong"), label()
        self.unlock = button(_("Unlock"), self._goals.unlock, _("Set the goal aside, and change whatever you like."))
        self.unlock.setIcon(icon("lock"))
        help = _("Keep your values of what is free, and put the rest back.")
        self.relock = button(_("Back to the goal"), self._goals.lock_again, help)
        layout = row(self.badge, column(self.task, self.why, spacing=0), self.unlock, self.relock, spacing=10)
        layout.setStretch(1, 1)
        layout.setAlignment(self.badge, Qt.AlignmentFlag.AlignVCenter)
        boxed(layout, (12, 5, 6, 6), self)
        self._judged: object = None
        self.controller.edited.connect(self.refresh)
        self.controller.raced.connect(self.refresh)
        self.hide()

    def refresh(self) -> None:
        controller, scene, aside = self.controller, self.controller.experiment, self._goals.set_aside
        self.setVisible(bool(scene.goal or aside))
        self.unlock.setVisible(scene.goal is not None)
        self.relock.setVisible(aside is not None)
        started = controller.started
        if scene.goal is None:
            self._forget()
            if aside:
                self.task.setText(statement(aside))
                self._say("", _("Unlocked"), _("The goal is set aside. If you save now, the file will not have it."))
            return
        self.task.setText(statement(scene))
        if started and started.complete and started.race.experiment.runs == scene.runs:
            self._judge()
        elif not controller.dragging:  # In a drag the words would flicker, and the next race is a moment away.
            self._forget()
            self._say("", _("Goal"), _("Cancelled.") if controller.race.cancelled else _("Running…"))

    def _judge(self) -> None:
        scene, started = self.controller.experiment, self.controller.started
        assert started is not None
        subject = scene.goal, scene.labels(), scene.runs, started.traces
        if subject == self._judged:
            return
        self._forget()
        self._judged = subject
        if any(trace.has_gaps() for trace in started.traces):
            self._say("", _("Goal"), _("Running…"))
            self._worker.call(partial(judge, scene, started.traces), self._show)
        else:
            self._show(judge(scene, started.traces))

    def _forget(self) -> None:
        self._judged = None
        self._worker.cancel()

    def _show(self, judgement: Judgement) -> None:
        if judgement.met:
            self._say("met", _("Goal met"), judgement.why)
        else:
            self._say("missed", _("Not met yet"), judgement.why)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FontChange:
            self._fit_badge()
        return False

    def _fit_badge(self) -> None:
        """The badge keeps its width, so that the words beside it hold still."""
        metrics = self.badge.fontMetrics()
        widest = max(map(metrics.horizontalAdvance, (_("Goal met"), _("Not met yet"), _("Unlocked"))))
        self.badge.setMinimumWidth(widest + 2 * metrics.height())

    def _say(self, state: str, badge: str, why: str) -> None:
        self._fit_badge()
        self.badge.setText(badge)
        self.why.setText(why)
        if state != self.badge.property("state"):
            set_role(self.badge, state, "state")
