"""Setting, editing and removing a scene's goal."""

from PySide6.QtWidgets import QDialog, QGridLayout, QLineEdit, QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.numbers import typed
from gdviz.engine.plan import Status
from gdviz.experiment.goal import BOUNDS, Goal, free_names
from gdviz.homework.wording import phrase, statement, status_word
from gdviz.ui.dialogs.base import fill
from gdviz.ui.fields import Choice, Form
from gdviz.ui.homework.goals import Goals
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import button, check, label, set_role

_ABREAST = 3
_USUAL = Goal(("lr",), Status.CONVERGED.code, 200)


class GoalDialog(QDialog):
    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        self._goals, self._scene = Goals(context.controller), context.controller.experiment
        scene = self._scene
        old = (self._goals.set_aside or scene).goal
        goal, grid, form = old or _USUAL, QGridLayout(), Form()
        self.free = {}
        optimizers = [racer.optimizer for racer in scene.racers]
        kept = [name for name in free_names(scene.problem, optimizers, goal.free) if name in goal.free]
        for index, name in enumerate(dict.fromkeys([*free_names(scene.problem, optimizers), *kept])):
            words = phrase(name).removeprefix("the ")
            box = self.free[name] = check(words, lambda _on: self._preview(), f'free = ["{name}"]')
            box.setChecked(name in goal.free)
            grid.addWidget(box, *divmod(index, _ABREAST))
        endings = {status.code: status_word(status.code) for status in Status} | {None: _("in any way, by the loss")}
        self.status = form.add(_("The run ends"), Choice(endings), _("How the run must end."))
        self.status.set_value(goal.wanted_status)
        self.status.picked.connect(self._preview)
        titles = {
            "steps": _("Most steps"),
            "evaluations": _("Most evaluations"),
            "loss": _("Highest loss"),
            "validation_loss": _("Highest validation loss"),
        }
        self.bounds: dict[str, QLineEdit] = {}
        for name, title in titles.items():
            value = getattr(goal, name)
            if name != "validation_loss" or (scene.problem.fit and scene.problem.fit.validates):
                line = QLineEdit("" if value is None else typed(value), placeholderText=_("no limit"))
                self.bounds[name] = form.add(title, line, _("The most that is allowed. Leave it empty for no limit."))
                line.textChanged.connect(self._preview)
        self.sentence = label()
        self.sentence.setMinimumHeight(2 * self.sentence.fontMetrics().lineSpacing())
        hint = label(_("Students start from the set-up as it stands, so leave it short of the goal."), "muted")
        self.ok = button(_("Set the goal"), self._apply, primary=True)
        buttons = [self.ok]
        if old:
            buttons.insert(0, button(_("Remove the goal"), self._remove))
        parts = label(_("Students may change"), "strong"), grid, form, self.sentence, hint
        fill(self, _("Goal"), *parts, buttons=buttons, closing=_("Cancel"))
        self.setMinimumWidth(520)
        self.ok.setDefault(True)
        self._preview()

    def _goal(self) -> Goal:
        """Raises `InputError` if the fields make none."""
        texts = {name: line.text().strip() for name, line in self.bounds.items()}
        bounds = {name: BOUNDS[name].check(text) for name, text in texts.items() if text}
        free = tuple(name for name, box in self.free.items() if box.isChecked())
        goal = Goal(free, self.status.value()).but(**bounds)
        if not free:
            raise InputError(_("A goal must leave something free to change."))
        if goal.status != goal.wanted_status:
            raise InputError(_("Give the highest loss, or say how the run must end."))
        self._scene.but(goal=goal).check_goal()
        return goal

    def _preview(self) -> None:
        try:
            words, role = statement(self._scene.but(goal=self._goal())), "strong"
        except InputError as error:
            words, role = str(error), "error"
        self.sentence.setText(words)
        set_role(self.sentence, role)
        self.ok.setEnabled(role != "error")

    def _apply(self) -> None:
        self._goals.write(self._goal())
        self.accept()

    def _remove(self) -> None:
        self._goals.write(None)
        self.accept()
