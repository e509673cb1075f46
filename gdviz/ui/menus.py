"""The menus and their keys."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu

from gdviz.core.i18n import LANGUAGES, _
from gdviz.tables import GENERATORS
from gdviz.ui.annotating.annotator import Annotator
from gdviz.ui.base_window import BaseWindow
from gdviz.ui.desktop import editing
from gdviz.ui.desktop.keys import keys_of
from gdviz.ui.dialogs import help
from gdviz.ui.dialogs.base import present
from gdviz.ui.homework.commands import HOMEWORK_COMMANDS
from gdviz.ui.view_actions import add_view_actions
from gdviz.views.catalog import VIEWS, available_views, wanted_views
from gdviz.views.plot2d.series import AGAINST, PLOTS

_LISTED_VIEWS = [name for name, kind in VIEWS.items() if kind.listed]

_IN_EVERY_MODE = {
    *("open", "watch", "quit", "theme", "language", "present", "keys", "about"),
    *editing.EDITS,
    *("play", "forward", "back", "reset", "end", "faster", "slower"),
}
_ONLY_WHILE_WATCHING = "leave-watch", "run-again", "stop-program"

_ROLES = {
    "about": QAction.MenuRole.AboutRole,
    "quit": QAction.MenuRole.QuitRole,
    **dict.fromkeys(editing.EDITS, QAction.MenuRole.TextHeuristicRole),
}
"""On macOS, Qt moves any other item whose words begin as its own About, Quit or Settings do, unless it has NoRole."""


def _nothing() -> None:
    """What an action of the watch mode does outside it, where it is hidden."""


class Menus(QObject):
    """Ticks and greying are brought up to date when a menu opens, from the one state in the controller."""

    def __init__(self, window: BaseWindow) -> None:
        super().__init__(window)
        self.window, self.context, self.controller = window, window.context, window.context.controller
        self.actions: dict[str, QAction] = {}
        self._ticks: list[tuple[QAction, Callable[[], bool]]] = []
        self._diverted: Mapping[str, Callable[[], Any]] = {}
        self._annotator = Annotator(window, window.context)
        bar = window.menuBar()
        self.data = QMenu(_("&Data"), window)
        for title, fill in (
            (_("&File"), self._file),
            (_("&Edit"), self._edit),
            (_("&View"), self._view),
            (_("&Run"), self._run),
            (_("&Lessons"), self._lessons),
            (_("&Help"), self._help),
        ):
            menu = self._greyed(bar.addMenu(title))
            menu.aboutToShow.connect(self._refresh)
            fill(menu)
            for action in menu.actions():
                action.setMenuRole(QAction.MenuRole.NoRole)
        for name, role in _ROLES.items():
            self.actions[name].setMenuRole(role)
        self.divert({})

    def _greyed(self, menu: QMenu) -> QMenu:
        menu.aboutToShow.connect(partial(self._grey, menu, True))
        menu.aboutToHide.connect(partial(self._grey, menu, False))
        return menu

    def divert(self, acts: Mapping[str, Callable[[], Any]]) -> None:
        """For watching: the actions of these names do as `acts` say, and the race's others are off. {} ends that."""
        self._diverted = acts
        for name, action in self.actions.items():
            action.setEnabled(not acts or name in acts or name.partition("=")[0] in _IN_EVERY_MODE)
        for menu in (*self.window.menuBar().findChildren(QMenu), self.data):
            if menu not in (self._recent, self._panels):
                menu.menuAction().setEnabled(not acts or any(map(self._usable, menu.actions())))
        for name in _ONLY_WHILE_WATCHING:
            self.actions[name].setVisible(bool(acts))
        self.actions["show-watch"].setVisible(not acts and self.context.watch is not None)

    def _usable(self, action: QAction) -> bool:
        return action.isEnabled() and not action.isSeparator()

    def _add(self, menu: QMenu, name: str, title: str, act: Callable[[], Any], *keys: str) -> QAction:
        action = self.actions[name] = menu.addAction(title)
        action.triggered.connect(lambda: self._diverted.get(name, act)())
        keys = keys or keys_of(name)
        if keys:
            action.setShortcuts([QKeySequence(key) for key in keys])
            self.window.addAction(action)  # Keys must work while the menu bar is hidden.
        return action

    def _tick(
        self, menu: QMenu, name: str, title: str, get: Callable[[], bool], put: Callable[[bool], Any], *keys: str
    ) -> QAction:
        action = self._add(menu, name, title, lambda: put(not get()), *keys)
        action.setCheckable(True)
        self._ticks.append((action, get))
        return action

    def _choice(
        self,
        menu: QMenu,
        name: str,
        title: str,
        choices: Mapping[Any, str],
        get: Callable[[], Any],
        put: Callable[[Any], Any],
    ) -> QMenu:
        submenu = menu.addMenu(title)
        group = QActionGroup(submenu)
        for value, words in choices.items():
            is_set, choose = partial(lambda value: get() == value, value), partial(lambda value, _on: put(value), value)
            group.addAction(self._tick(submenu, f"{name}={value}", words, is_set, choose))
        return submenu

    def _option(self, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        controller = self.controller
        return lambda: getattr(controller.experiment.view, name), lambda value: controller.edit(
            controller.experiment.with_view(**{name: value})
        )

    def _refresh(self) -> None:
        for action, get in self._ticks:
            action.setChecked(get())
        started = self.controller.started
        for name in _LISTED_VIEWS:
            self.actions[f"show={name}"].setVisible(started is not None and name in available_views(started.race))
        self.actions["slice"].setEnabled(not self._diverted and started is not None and len(started.race.start) > 2)
        fit = self.controller.experiment.problem.fit
        self.actions["against=epochs"].setVisible(fit is not None)
        for name in PLOTS:
            self.actions[f"plot={name}"].setVisible(name != "layers" or bool(fit and fit.model.has_layers))
        self._recent.clear()
        for path in self.context.session.recent:
            self._recent.addAction(str(path).replace("&", "&&"), partial(self.window.sources.open_path, path))
        self._recent.setEnabled(not self._recent.isEmpty())

    def _grey(self, menu: QMenu, shown: bool) -> None:
        """What would do nothing is grey only while its menu is open, as its key must work once the state changes."""
        history = self.controller.history
        place = history.now
        earlier, later = place.index > 0, place.index < len(place.written) - 1
        for name, useful in {
            "undo": history.past,
            "redo": history.future,
            "previous-scene": earlier or self.window.library.leads_on,
            "scene-earlier": earlier,
            "next-scene": later or self.window.library.leads_on,
            "scene-later": later,
            "remove-scene": earlier or later,
            "restore-scene": place.experiment != place.written[place.index],
            "answer": place.experiment.answer or self.controller.question.is_open,
        }.items():
            if self.actions[name] in menu.actions() and not self._diverted:
                self.actions[name].setEnabled(bool(useful) or not shown)

    def _file(self, menu: QMenu) -> None:
        window, sources = self.window, self.window.sources
        self._add(menu, "new", _("&New"), sources.new, "Ctrl+N")
        self._add(menu, "open", _("&Open…"), sources.open, "Ctrl+O")
        self._recent = menu.addMenu(_("Open &recent"))
        self._add(menu, "functions", _("Pick a &function…"), sources.pick_function, "Ctrl+F")
        menu.addMenu(self.data)
        self._add(self.data, "open-table", _("Open a table…"), sources.open)
        self._add(self.data, "paste", _("Paste a table"), sources.paste)
        self.data.addSection(_("Generated"))
        for kind, generator in GENERATORS.items():
            self._add(self.data, f"generate={kind}", _(generator.label), partial(sources.generate, kind))
        self._add(menu, "plugin", _("Load your own optimizer…"), sources.pick_plugin)
        menu.addSeparator()
        self._add(menu, "watch", _("&Watch a program…"), partial(sources.script_offered.emit, None), "Ctrl+Shift+O")
        self._add(menu, "show-watch", _("Back to the recording"), window.show_watch)
        self._add(menu, "leave-watch", _("Back to the experiment"), _nothing)
        menu.addSeparator()
        self._add(menu, "save", _("&Save"), sources.save, "Ctrl+S")
        self._add(menu, "save-as", _("Save &as…"), sources.save_as, "Ctrl+Shift+S")
        self._add(menu, "export", _("&Export…"), window.export, "Ctrl+E")
        menu.addSeparator()
        self._add(menu, "quit", _("&Quit"), window.close, "Ctrl+Q")

    def _edit(self, menu: QMenu) -> None:
        controller = self.controller
        self._add(menu, "undo", _("&Undo"), controller.undo, "Ctrl+Z")
        self._add(menu, "redo", _("&Redo"), controller.redo, "Ctrl+Shift+Z", "Ctrl+Y")
        menu.addSeparator()
        for name, (_words, key) in editing.EDITS.items():
            self._add(menu, name, editing.title_of(name), partial(self._edit_focused, name)).setShortcuts(key)
            self.window.addAction(self.actions[name])
        menu.addSeparator()
        self._add(menu, "formula", _("Type a &formula"), self.window.type_formula, "Ctrl+L")
        self._add(menu, "random", _("Pick a random start"), self.context.edits.random_start, "R")
        self._add(menu, "copy", _("&Copy the picture"), self.window.copy_picture, "Ctrl+Shift+C")

    def _edit_focused(self, name: str) -> None:
        """Outside a field, what is pasted is a table."""
        if name == "paste-text" and not editing.is_editable(QApplication.focusWidget()):
            self.actions["paste"].trigger()
        else:
            editing.edit_focused(name)

    def _view(self, menu: QMenu) -> None:
        window, edits = self.window, self.context.edits
        views = menu.addMenu(_("&Views"))
        for name in _LISTED_VIEWS:
            self._tick(
                views, f"show={name}", _(VIEWS[name].title), partial(self._shows, name), partial(self._show, name)
            )
        views.addSeparator()
        self._tick(views, "3d", _("Use OpenGL"), lambda: window.stage.use_3d, window.stage.set_3d)
        self._panels = menu.addMenu(_("&Panels"))
        menu.addSeparator()
        heights = {"auto": _("Automatic"), "linear": _("Linear"), "log": _("Logarithmic")}
        self._landscape_actions = [
            self._tick(menu, "terms", _("Arrows for this step"), self._shows_terms, self._show_terms),
            self._tick(menu, "field", _("Gradient field"), *self._option("field")),
            self._tick(menu, "ellipse", _("Curvature ellipse"), *self._option("ellipse")),
            self._tick(menu, "models", _("Tangent, upper bound and Newton's parabola"), *self._option("models")),
            self._tick(menu, "minima", _("Known minima"), *self._option("minima")),
            self._choice(menu, "height", _("Height"), heights, *self._option("height")).menuAction(),
            self._add(menu, "slice", _("Slice…"), window.choose_slice),
            self._add(menu, "reset-view", _("Reset zoom and camera"), edits.reset_view, "Ctrl+0"),
        ]
        menu.addSeparator()
        scales = {None: _("Automatic"), False: _("Linear"), True: _("Logarithmic")}
        against = {name: _(title) for name, title in AGAINST.items()}
        plots, loss = {name: _(title) for name, title in PLOTS.items()}, menu.addMenu(_("Loss view"))
        self._plot = [
            self._choice(loss, "plot", _("Plot"), plots, *self._option("plot")),
            self._choice(loss, "against", _("Plot against"), against, *self._option("against")),
            self._choice(loss, "log", _("Plot scale"), scales, *self._option("log")),
        ]
        self._theory = [
            self._tick(loss, "log-steps", _("Logarithmic x axis"), *self._option("log_steps")),
            self._tick(loss, "bounds", _("Textbook bounds"), self._option("bounds")[0], self._show_bounds),
            self._add(menu, "theory", _("Theory…"), self._open_theory),
        ]
        menu.addSeparator()
        themes = {"": _("As the system"), "light": _("Light"), "dark": _("Dark")}
        self._choice(menu, "theme", _("&Theme"), themes, *self._preference("theme"))
        self._choice(
            menu, "language", "Language / 语言", {"": _("As the system"), **LANGUAGES}, *self._preference("language")
        )
        self._tick(menu, "present", _("Presenter &mode"), lambda: window.presenting, window.present)
        self._tick(menu, "side-panel", _("Presenter's side panel"), lambda: window.shows_side, window.show_side, "P")
        menu.removeAction(self.actions["side-panel"])  # It has a use only while the menus are hidden.
        self._add(menu, "this-step", _("This step"), window.show_step, "T")
        self._add(menu, "reset-layout", _("Reset the &layout"), window.reset_layout)

    def _shows_terms(self) -> bool:
        return self.controller.experiment.view.terms and not self.controller.question.is_open

    def _show_terms(self, on: bool) -> None:
        self.controller.question.disclose()
        self._option("terms")[1](on)

    def _show_bounds(self, on: bool) -> None:
        self.controller.edit(self.controller.experiment.with_theory(bounds=on))

    def _open_theory(self) -> None:
        from gdviz.ui.dialogs.theory import TheoryDialog

        present(TheoryDialog(self.window, self.context))

    def list_panels(self, actions: list[QAction]) -> None:
        self._panels.addActions(actions)

    def _preference(self, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        settings = self.context.settings

        def put(value: str) -> None:
            settings.setValue(name, value)
            self.window.preference_changed.emit(name)

        return lambda: settings.value(name, ""), put

    def _shows(self, name: str) -> bool:
        started = self.controller.started
        return started is not None and name in wanted_views(started.race, self.controller.experiment.view)

    def _show(self, name: str, on: bool) -> None:
        names = tuple(each for each in VIEWS if (on if each == name else self._shows(each)))
        self._option("show")[1](names or None)

    def _run(self, menu: QMenu) -> None:
        window, maps = self.window, self.context.maps
        self._add(menu, "play", _("&Play or pause"), lambda: window.transport.toggle(), "Space", ".")
        self._add(menu, "forward", _("One step forward"), lambda: window.transport.playback.step(1), "Right")
        self._add(menu, "back", _("One step back"), lambda: window.transport.playback.step(-1), "Left")
        self._add(menu, "reset", _("Reset"), lambda: window.transport.playback.seek(0))
        self._add(menu, "end", _("Last step"), lambda: window.transport.playback.seek(math.inf))
        self._add(menu, "faster", _("Faster"), lambda: window.transport.speed_up(1), "+", "=")
        self._add(menu, "slower", _("Slower"), lambda: window.transport.speed_up(-1), "-")
        self._add(menu, "next-racer", _("Choose the next racer"), self._next_racer, "N")
        self._add(menu, "run-again", _("Run the script again"), _nothing)
        self._add(menu, "stop-program", _("Stop the script"), _nothing, "Ctrl+.")
        menu.addSeparator()
        self._tick(menu, "basins", _("Basins"), lambda: maps.basins, maps.show_basins, "B")
        self._tick(
            menu, "sweep", _("Sweep the rate"), lambda: bool(maps.varied), lambda on: maps.vary(("lr",) * on), "S"
        )
        self._add(menu, "check", _("Check my work…"), window.sources.check_work, "Ctrl+K")

    def _next_racer(self) -> None:
        self.controller.look(chosen=(self.controller.chosen + 1) % len(self.controller.experiment.racers))

    def _lessons(self, menu: QMenu) -> None:
        window, pages = self.window, self.context.pages
        self._add(menu, "lessons", _("&Browse the lessons…"), window.pick_lesson)
        self._add(menu, "next-scene", _("Next scene"), partial(window.lesson.turn, 1))
        self._add(menu, "previous-scene", _("Previous scene"), partial(window.lesson.turn, -1))
        self._add(menu, "answer", _("Show the answer"), window.lesson.reveal.click, "A")
        self._add(menu, "restore-scene", _("Restore the scene"), pages.restore, "Ctrl+R")
        menu.addSeparator()
        self._add(menu, "add-scene", _("Add this set-up as a scene…"), partial(window.write_page, True))
        self._add(menu, "edit-scene", _("Edit this scene's words…"), partial(window.write_page, False))
        self._add(menu, "sliders", _("Choose this scene's sliders…"), window.choose_sliders)
        order = self._greyed(menu.addMenu(_("Move or remove this scene")))
        self._add(order, "scene-earlier", _("Move this scene earlier"), partial(pages.move, -1))
        self._add(order, "scene-later", _("Move this scene later"), partial(pages.move, 1))
        self._add(order, "remove-scene", _("Remove this scene"), pages.remove)
        menu.addSeparator()
        homework = menu.addMenu(_("Homework"))
        for name, (title, act) in HOMEWORK_COMMANDS.items():
            self._add(homework, name, _(title), partial(act, window, self.context))
        self._add(menu, "handout", _("Export as a web page…"), window.export_handout)

    def _help(self, menu: QMenu) -> None:
        window = self.window
        self._add(menu, "keys", _("&Keys and mouse"), lambda: present(help.keys_dialog(window, self.actions)))
        self._add(menu, "about", _("&About gdviz"), lambda: present(help.about_dialog(window)))

    def pop_up(self, name: str, at: QPoint) -> None:
        """One view's own options."""
        self._refresh()
        menu, window = QMenu(self.window), self.window
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if name == "loss":
            menu.addActions(self._plot[0].actions())
            menu.addSeparator()
            menu.addActions([each.menuAction() for each in self._plot[1:]])
            menu.addActions(self._theory)
        elif name == "sweep":
            menu.addAction(_("Reset zoom and camera"), partial(self.context.maps.zoom, None))
        elif name not in ("network", "confusion"):
            menu.addActions(self._landscape_actions[-1:] if name == "fit" else self._landscape_actions)
        self._annotator.add_actions(menu, window.stage.views.get(name), at)
        add_view_actions(menu, window.stage, name, window.copy_picture, window.export)
        menu.popup(at)
