"""The middle of the window: the views that have something to show, under the legend."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest
from typing import Any

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

from gdviz.core.i18n import _
from gdviz.scene.arrangement import Arrangement, Need, arrange
from gdviz.scene.base import BaseRunner, BaseScene
from gdviz.scene.scene import Scene
from gdviz.ui.state.context import Context
from gdviz.ui.state.playback import Playback
from gdviz.ui.widgets import boxed, column, row, tool
from gdviz.views.catalog import MAP_MARGINS, VIEWS, needs_of, view_class, wanted_views
from gdviz.views.intents import Intents
from gdviz.views.paint.legend import Legend

_LEGEND_HEIGHT = 24
"""Of one line. Its true height is not used, since it wraps as a rate's digits change, and the views would jump."""
_SHARE_UNIT = 1000
"""A splitter scales the sizes that it is given, but first raises any that is below its widget's least size."""


class BaseStage(QWidget):
    """A subclass chooses the views for each scene, and gives `title_of`."""

    menu_wanted = Signal(str, QPoint)
    """A view's name, and where on the screen."""

    def __init__(self, intents: Intents, playback: Playback) -> None:
        super().__init__()
        self._intents, self._playback = intents, playback
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.views: dict[str, Any] = {}
        """Those on show, by name."""
        self.alone: str | None = None
        self._made: dict[type, Any] = {}
        self._kinds: list[tuple[str, type]] = []
        self._arrangement: Arrangement | None = None
        self._asked: tuple[Sequence[Need], tuple[float, float]] | None = None
        self._by_hand = self._placed_in_sight = False
        self.legend = Legend(intents)
        self._splitter = self._new_splitter()
        self._bands: list[QSplitter] = []
        layout = column(self.legend, self._splitter, spacing=0)
        layout.setStretch(1, 1)
        boxed(layout, into=self)

    def title_of(self, name: str) -> str:
        raise NotImplementedError

    def place(self, kinds: dict[str, type], needs: Sequence[Need], scale: float, hold: bool = False) -> None:
        """Show views of these classes, by name, each with its need. `scale` is the theme's.

        The same views stay where they are during a `hold`, and once the user has moved a splitter between them.
        """
        room = self.width() / scale, self.height() / scale - _LEGEND_HEIGHT
        present = None
        if list(kinds.items()) != self._kinds:
            self._take(kinds)
        elif hold or self._by_hand or (needs, room) == self._asked:
            return
        elif self._asked and needs == self._asked[0] and self._placed_in_sight:
            present = self._arrangement
        self._asked, self._placed_in_sight = (needs, room), self.isVisible()
        arrangement = arrange(needs, *room, present)
        if arrangement != self._arrangement:
            self._arrange(arrangement)

    def show_views(self, scene: BaseScene[BaseRunner]) -> None:
        self.legend.kinds = [type(view) for view in self.views.values()]
        for view in (self.legend, *self.views.values()):
            view.show_scene(scene)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._playback.request_frame()

    def show_alone(self, name: str | None) -> None:
        if name == self.alone:
            self.alone = None
        else:
            self.alone = name
        self._playback.request_frame()

    def _new_splitter(self) -> QSplitter:
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        splitter.splitterMoved.connect(self._moved_by_hand)
        return splitter

    def _moved_by_hand(self) -> None:
        self._by_hand = True
        self._playback.request_frame()

    def _take(self, kinds: dict[str, type]) -> None:
        self._kinds, self._arrangement, self._by_hand = list(kinds.items()), None, False
        self.views = {name: self._made.get(kind) or self._make(name, kind) for name, kind in kinds.items()}
        for view in self._made.values():
            if view not in self.views.values():
                view.hide()

    def _arrange(self, arrangement: Arrangement) -> None:
        self._arrangement = arrangement
        outer, inner = Qt.Orientation.Vertical, Qt.Orientation.Horizontal
        if arrangement.in_columns:
            outer, inner = inner, outer
        self._splitter.setOrientation(outer)
        while len(self._bands) < len(arrangement.bands):
            self._bands.append(self._new_splitter())
            self._splitter.addWidget(self._bands[-1])
        views = iter(self.views.values())
        bands: list[tuple[Any, tuple[int, ...]]] = list(zip_longest(self._bands, arrangement.shares, fillvalue=()))
        for band, shares in bands:
            band.setOrientation(inner)
            for place, view in enumerate(islice(views, len(shares))):
                band.insertWidget(place, view)
                view.show()
            band.setVisible(bool(shares))
        for splitter, shares in (*bands, (self._splitter, arrangement.bands)):
            splitter.setSizes([_SHARE_UNIT * share for share in shares] + [0] * (splitter.count() - len(shares)))
            splitter.refresh()

    def _make(self, name: str, kind: Callable[..., Any]) -> Any:
        view = self._made[kind] = kind(self._intents)  # type: ignore[index]
        view.setAccessibleName(self.title_of(name))
        view.setFocusProxy(self)
        more = tool("more", _("Options for this view"), lambda: self._ask(name, more, more.rect().bottomLeft()))
        corner = row(None, more)
        view.setLayout(column(corner, None))
        view.layout().setContentsMargins(0, 1, 2, 0)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(partial(self._ask, name, view))
        return view

    def _ask(self, name: str, widget: QWidget, at: QPoint) -> None:
        self.menu_wanted.emit(name, widget.mapToGlobal(at))


class Stage(BaseStage):
    """That of the race. While it is `covered`, it draws nothing."""

    def __init__(self, context: Context) -> None:
        super().__init__(context.edits.intents, context.playback)
        self.context, self.covered = context, False
        self.use_3d = str(context.settings.value("3d", "true")) == "true"
        self._subject: object = None
        context.controller.drawn.connect(self.show_scene)

    def title_of(self, name: str) -> str:
        return _(VIEWS[name].title)

    def show_scene(self, scene: Scene) -> None:
        if self.covered:
            return
        names = [*wanted_views(scene.race, scene.view), *["sweep"] * bool(scene.view.sweep)]
        names = [name for name in names if self.use_3d or name != "surface"] or ["loss"]
        if self.alone in names:
            names = [self.alone]
        controller, needs = self.context.controller, needs_of(names, scene)
        kinds = {name: view_class(name, scene.race) for name in needs}
        subject = list(kinds.items()), scene.race.experiment.problem.subject
        if subject != self._subject:  # No drag outlives what it began on.
            self._subject = subject
            controller.let_go()
            for view in self.views.values():
                view.forget()
        self.place(kinds, list(needs.values()), scene.theme.scale, controller.dragging)
        shape = self._map_shape(scene)
        controller.fill_map(shape)
        self.show_views(replace(scene, map_shape=shape))

    def _map_shape(self, scene: Scene) -> float | None:
        """The width over the height of the map's room. None if it is not to be filled."""
        view = self.views.get("map")
        if view is None or not scene.fills_map:
            return None
        sides = zip(view.size().toTuple(), MAP_MARGINS, strict=True)
        width, height = (max(side - margin * scene.theme.scale, 1) for side, margin in sides)
        return round(float(width / height), 2)

    def set_3d(self, on: bool) -> None:
        self.use_3d = on
        self.context.settings.setValue("3d", "true" if on else "false")
        self.context.playback.request_frame()
