"""Where problems and files come from and go to: opening, pasting and saving, and the question before work is let go."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import listed
from gdviz.experiment.changes import with_columns
from gdviz.experiment.experiment import MOST_RACERS, Document, Experiment, Racer
from gdviz.optimizers import title_of
from gdviz.problems.kinds import FitProblem
from gdviz.problems.models.specs import model_from
from gdviz.tables import GENERATORS, generate
from gdviz.ui.dialogs.base import ask, choose_file, present
from gdviz.ui.state.context import Context
from gdviz.ui.state.edits import FIRST_FORMULA
from gdviz.ui.state.listener import Report

_TABLES = "*.csv *.tsv *.txt *.dat *.xlsx *.xls *.ods"


class Sources(QObject):
    script_offered = Signal(object)
    """A Python file that the user may want to watch, or None. Nothing runs until they say so."""
    recording_offered = Signal(object)

    def __init__(self, window: QWidget, context: Context) -> None:
        super().__init__(window)
        self.window, self.context, self.session = window, context, context.session
        self.in_experiment: Callable[[Callable[[], object]], object] = lambda then: then()
        """Goes on once the window shows the experiment, and not a watched program."""

    def once_safe(self, then: Callable[[], object]) -> None:
        """Go on at once if nothing is unsaved, or else as the user says."""
        if self.session.saving:
            self.session.after_saving(partial(self.once_safe, then))
        elif self.session.modified:
            question = _("Save the changes to “{name}”?").format(name=self.session.name)
            ask(self.window, question, {_("Save"): partial(self.save, then), _("Don't save"): then, _("Cancel"): None})
        else:
            then()

    def save(self, then: Callable[[], object] | None = None) -> None:
        path = self.session.path
        if path is None or self.context.controller.opening:
            self.save_as(then)
        elif self.session.strayed:
            question = _("“{name}” holds another problem. Save this one in a new file?").format(name=path.name)
            answers: dict[str, Callable[[], object] | None] = {
                _("New file…"): partial(self.save_as, then),
                _("Replace it"): partial(self.session.save, path, then),
                _("Cancel"): None,
            }
            ask(self.window, question, answers)
        else:
            self._write(path, then)

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        """A lesson's scenes get changed in class, and on the way to a new scene. That is not always meant to last."""
        history = self.context.controller.history
        place = history.now
        if not place.strays:
            self.session.save(path, then)
            return
        question = _("The set-up has changed since its words were written, in scene {numbers}. Save those changes?")
        answers: dict[str, Callable[[], object] | None] = {
            _("Save the changes"): partial(self.session.save, path, then),
            _("Save without them"): partial(self.session.save, path, then, history.without_strays()),
            _("Cancel"): None,
        }
        ask(self.window, question.format(numbers=listed([at + 1 for at in place.strays], 8)), answers)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        def save(path: Path) -> None:
            if path.suffix.lower() != ".toml":
                self.context.workers.failed.emit(InputError(_("An experiment file's name must end in .toml.")))
            else:
                self._write(path, then)

        suggested = self.session.path or Path("experiment.toml")
        choose_file(
            self.window,
            self.context.settings,
            _("Save the experiment"),
            _("Experiments") + " (*.toml)",
            save,
            suggested,
        )

    def new(self, then: Callable[[], object] | None = None) -> None:
        self.once_safe(partial(self.session.show, Document((Experiment(problem=FIRST_FORMULA),)), then=then))

    def open(self) -> None:
        from gdviz.recording.storage import SUFFIX

        kinds = f"{_('Experiments, recordings and tables')} (*.toml *{SUFFIX} {_TABLES});;{_('All files')} (*)"
        choose_file(self.window, self.context.settings, _("Open"), kinds, self.open_path)

    def open_path(self, path: Path) -> None:
        from gdviz.recording.storage import SUFFIX

        suffix = path.suffix.lower()
        if suffix == ".py":
            self.script_offered.emit(path)
        elif suffix == SUFFIX:
            self.recording_offered.emit(path)
        elif suffix == ".toml":
            self.in_experiment(partial(self.once_safe, partial(self.session.open, path)))
        else:
            self.in_experiment(partial(self._bring, path))

    def open_first(self, paths: list[Path]) -> None:
        self.open_path(paths[0])
        if len(paths) > 1:
            self.context.workers.told.emit(_("gdviz opens one file at a time: “{name}”.").format(name=paths[0].name))

    def paste(self) -> None:
        self.take(QGuiApplication.clipboard().mimeData())

    def take(self, mime: QMimeData | None) -> None:
        """Something dropped or pasted: a file, or the text of a table."""
        files = []
        if mime:
            files = [url.toLocalFile() for url in mime.urls() if url.isLocalFile()]
        if files:
            self.open_first([Path(file) for file in files])
        else:
            self.in_experiment(partial(self._bring, mime.text() if mime else ""))

    def pick_columns(self) -> None:
        if self.context.controller.experiment.problem.fit:
            self._import(None)

    def pick_validation(self, report: Report) -> None:
        kinds = f"{_('Tables')} ({_TABLES});;{_('All files')} (*)"
        choose_file(
            self.window,
            self.context.settings,
            _("Validation table"),
            kinds,
            partial(self.context.edits.validate_on, report=report),
        )

    def ask_for_target(self, model: str) -> None:
        """A new model needs another target, and the table does not say which."""
        if self.context.controller.experiment.problem.fit:
            self._import(None, model)

    def _bring(self, source: Path | str) -> None:
        """A table of the user's own, which a scene with a goal cannot take."""
        if self.context.controller.allows():
            self._import(source)
            return
        question = _("The goal locks this scene's problem. Open your table in a new experiment?")
        in_new = partial(self.new, partial(self._import, source))
        ask(self.window, question, {_("New experiment"): in_new, _("Cancel"): None})

    def _import(self, source: Path | str | None, model: str = "") -> None:
        from gdviz.ui.dialogs.importing import ImportDialog

        present(ImportDialog(self.window, self.context, source, model))

    def generate(self, kind: str) -> None:
        """A made-up data set, from the experiment's seed."""
        seed, edits = self.context.controller.experiment.seed, self.context.edits
        problem = with_columns(FitProblem(generate(kind, seed=seed), model_from(GENERATORS[kind].model)), "y", None)
        if GENERATORS[kind].classes > 2 and problem.model.has_layers:
            problem = problem.but(task="classify")
        edits.replace_problem(edits.fresh(problem).but(seed=seed, max_steps=2000))

    def pick_function(self) -> None:
        from gdviz.ui.dialogs.gallery import function_gallery

        present(function_gallery(self.window, self.context, self.context.edits.open_function))

    def pick_plugin(self) -> None:
        """The only way in which the window runs a file's code in its own process, and its title says so."""
        title = _("Run a Python file of yours that defines optimizers")
        choose_file(self.window, self.context.settings, title, "Python (*.py)", self.load_plugin)

    def load_plugin(self, path: Path) -> None:
        from gdviz.experiment.plugins import load_plugin

        self.context.workers.plugin.call(partial(load_plugin, path), self._race_with, title=_("Opening"))

    def _race_with(self, names: list[str]) -> None:
        """A file that needed them is opened. Else those that were loaded before run again, and new ones join in."""
        retry = self.session.awaiting_plugin
        if retry:
            self.session.awaiting_plugin = None
            self.once_safe(retry)
            return
        controller = self.context.controller
        experiment = controller.experiment
        controller.restart()
        for name in names:
            if len(experiment.racers) < MOST_RACERS and all(racer.optimizer != name for racer in experiment.racers):
                experiment = experiment.with_added(Racer(name)).with_view(chosen=len(experiment.racers))
        controller.edit(experiment)
        self.context.workers.told.emit(_("Loaded {names}.").format(names=listed([*map(title_of, names)], 6)))

    def check_work(self) -> None:
        from gdviz.ui.dialogs.checking import CheckDialog

        dialog = self.window.findChild(CheckDialog) or CheckDialog(self.window, self.context)
        dialog.show()
        dialog.raise_()

    def offer_recovery(self) -> None:
        for orphan in self.session.orphans()[:1]:
            question = _("gdviz did not close properly last time. Bring back the unsaved work?")
            answers: dict[str, Callable[[], object] | None] = {
                _("Bring it back"): partial(self.session.recover, orphan),
                _("Discard it"): partial(orphan.unlink, missing_ok=True),
                _("Not now"): None,
            }
            ask(self.window, question, answers)
