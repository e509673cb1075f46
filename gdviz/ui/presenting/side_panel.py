"""Presenter mode's side panel: the objective, the rule and the standings, or This step, above the large sliders."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QFrame, QLabel, QScrollArea, QSizePolicy

from gdviz.core.i18n import _
from gdviz.engine.plan import Status
from gdviz.scene.scene import Scene
from gdviz.ui.docks.panel import Panel
from gdviz.ui.docks.step import StepPanel
from gdviz.ui.presenting.choices import Choices
from gdviz.ui.presenting.equations import Equations
from gdviz.ui.presenting.sliders import Sliders
from gdviz.ui.presenting.standings import Standings
from gdviz.ui.state.context import Context
from gdviz.ui.widgets import boxed, button, column, row, set_role, tool
from gdviz.views.paint.styling import role_color
from gdviz.views.typeset.equations import objective_of, rule_of

_SHARE, _STEP_SHARE = 0.235, 0.36
"""Of the window's width: usually, and while it shows This step."""

_SCROLL_BAR, _UNDER_HEADING, _BETWEEN_PARTS = 10, 2, 10
"""Pixels."""

_TYPE, _SMALL_TYPE = 0.95, 0.76
"""The sizes of its type and of its headings, as shares of presenter mode's."""

_FORMULA_STYLES = (1.2, False), (1.05, False), (1.05, True), (0.92, True), (0.8, True)
"""The formulas' size, and whether short ones share a row. The first that leaves the standings in sight is used."""


class Overview(Panel):
    """The objective, the chosen racer's rule in the colours of its arrows, and the standings."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.objective, self.rule, self.standings = Equations(), Equations(), Standings()
        self.rule_name = _heading("")
        self.standings.chosen.connect(self._choose)
        loss = _heading(_("Loss"))
        loss.setAlignment(Qt.AlignmentFlag.AlignRight)
        loss.setContentsMargins(0, 0, 6, 0)
        parts = (
            column(_heading(_("Objective")), self.objective, spacing=_UNDER_HEADING),
            column(self.rule_name, self.rule, spacing=_UNDER_HEADING),
            column(row(_heading(_("Standings")), loss), self.standings, spacing=_UNDER_HEADING),
        )
        boxed(column(*parts, None, spacing=_BETWEEN_PARTS), into=self)
        self._objective_of: object = None
        self._rule_of: object = None

    def height_without_formulas(self) -> int:
        return 3 * (self.rule_name.sizeHint().height() + _UNDER_HEADING) + 2 * _BETWEEN_PARTS + self.standings.height()

    def follow(self, scene: Scene) -> None:
        if scene.race.f is not self._objective_of:
            self._objective_of = scene.race.f
            self.objective.set_equations(objective_of(scene.race))
        self._show_rule(scene)
        out_of_steps = [runner for runner in scene.visible if runner.status(scene.at) is Status.MAX_STEPS]
        self.standings.show_scene(
            scene, {each for each in out_of_steps if self.context.insights.is_healthy(scene, each)}
        )

    def _show_rule(self, scene: Scene) -> None:
        """It stays as it is until a step of the chosen racer has been worked out."""
        detail = scene.detail
        if detail is None or detail.trace is not scene.chosen.trace:
            return
        key = detail.explanation, scene.theme, scene.chosen.label
        if key != self._rule_of:
            self._rule_of = key
            roles = [term.role for term in detail.explanation.terms if term.formula]
            self.rule.set_equations(
                rule_of(detail.explanation), [role_color(scene.theme, each).name() for each in roles]
            )
            self.rule_name.setText(_("Rule: {name}").format(name=scene.chosen.label))

    def _choose(self, index: int) -> None:
        if index < len(self.controller.experiment.racers):
            self.controller.look(chosen=index)


class SidePanel(QFrame):
    def __init__(self, context: Context, choose_sliders: Callable[[], None]) -> None:
        super().__init__()
        self._controller = context.controller
        self.overview, self.step, self.sliders = Overview(context), StepPanel(context), Sliders(context)
        self.choices = Choices(context)
        self.scroll_area = QScrollArea(widgetResizable=True)
        self.scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.scroll_area.setWidget(self.overview)
        self.switch = button("", lambda: self.show_step(not self.shows_step), _("This step"))
        self.switch.setObjectName("small")
        self.choose = tool("more", _("Choose this scene's sliders…"), choose_sliders)
        tools = row(self.switch, None, self.choose)
        layout = column(self.scroll_area, self.step, self.choices, self.sliders, tools, spacing=6)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        boxed(layout, (12, 8, 10, 6), self)
        self.show_step(False)
        self._fitted_to: object = None
        self._fitting = QTimer(self, singleShot=True)
        self._fitting.timeout.connect(self._fit_formulas)
        self._controller.edited.connect(self._fitting.start)
        for watched in self.overview, self.overview.objective, self.overview.rule, self.scroll_area:
            watched.installEventFilter(self)

    @property
    def shows_step(self) -> bool:
        return not self.step.isHidden()

    def show_step(self, on: bool) -> None:
        """In the overview's place."""
        self.step.setVisible(on)
        self.scroll_area.setVisible(not on)
        self.switch.setText(_("Overview (T)") if on else _("This step (T)"))
        self._fit_width()

    def showEvent(self, event: QShowEvent) -> None:
        self.setStyleSheet(f"* {self._type(_TYPE)} #small {self._type(_SMALL_TYPE)}")
        self.window().installEventFilter(self)
        self._fit_width()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fit_width()
            self._fitting.start()
        return False

    def _type(self, share: float) -> str:
        return f"{{ font-size: {share * QApplication.font().pointSizeF() * self._controller.theme.scale:.1f}pt; }}"

    def _fit_formulas(self) -> None:
        """Not in a drag, in which nothing may shift."""
        overview, room = self.overview, self.scroll_area.size()
        lines = [line for each in (overview.objective, overview.rule) for line in each.lines if not line.isHidden()]
        key = room, [(line.text(), line.pending) for line in lines], overview.standings.height()
        if key == self._fitted_to or self._controller.dragging or not overview.isVisible():
            return
        self._fitted_to = key
        parts, width = (overview.objective, overview.rule), room.width() - _SCROLL_BAR
        spare = room.height() - overview.height_without_formulas()
        for share, packed in _FORMULA_STYLES:
            for equations in parts:
                equations.setStyleSheet(f"* {self._type(share)}")
                if equations.widest > width:
                    equations.setStyleSheet(f"* {self._type(min(share, _TYPE))}")
                equations.lay_out(width, packed)
            if sum(equations.height() for equations in parts) <= spare:
                break

    def _fit_width(self) -> None:
        """It goes by the window alone, so that the pictures keep still from scene to scene."""
        self.setFixedWidth(round(self.window().width() * (_STEP_SHARE if self.shows_step else _SHARE)))


def _heading(words: str) -> QLabel:
    heading = QLabel(words, textFormat=Qt.TextFormat.PlainText)
    heading.setObjectName("small")
    heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    set_role(heading, "muted")
    return heading
