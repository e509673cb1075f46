"""Tasks of several gestures, which single random ones would seldom carry through."""

import sys
from importlib.util import find_spec

from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QMessageBox, QPushButton, QWidget

from gdviz.core.i18n import _
from gdviz.ui.dialogs.handout import HandoutDialog
from gdviz.ui.presenting.browser import LessonBrowser
from gdviz.ui.watch.dialogs import WatchDialog
from gdviz.ui.widgets import Fold
from gdviz.views.plot2d.plot import PlotView
from tests.ui.driver import LEFT
from tests.ui.stress.hands import CONTROLS, FIELDS, Hands, actions_in
from tests.ui.stress.inputs import CONSTRAINED


class Tasks(Hands):
    """`finish` waits until the work that is under way is done, or has taken too long."""

    def __init__(self, application, choose, folder, note, wait, finish):
        super().__init__(application, choose, folder, note, wait)
        self.finish = finish

    def gestures(self):
        window, gestures = self.window, super().gestures()
        if window.mode:
            return gestures | {self.leave_recording: 5, self.open_recording: 3, self.export: 2}
        gestures |= {self.annotate: 9, self.homework: 4, self.open_lesson: 3, self.turn: 4, self.present: 3}
        gestures |= {self.write_words: 2, self.state_theory: 2, self.export: 1.5, self.hand_out: 0.3, self.resize: 1.5}
        gestures |= {self.open_recording: 0.7, self.watch_script: 0.1 * bool(find_spec("torch"))}
        if window.presenting:
            return gestures | {self.use_side_panel: 30, self.turn: 10}
        return gestures | {self.pose: 3}

    def command(self, *names):
        """One of these actions of the menus."""
        self.trigger(self.window.menus.actions[self.choose.choice(names)])
        self.wait()

    def go_through(self, changes=3):
        """Change up to so many fields of the open dialog, press its main button, and answer what follows."""
        dialog = QApplication.activeModalWidget()
        if dialog and not isinstance(dialog, QFileDialog | QMessageBox):
            for fold in dialog.findChildren(Fold):
                fold.heading.setChecked(True)
            for _each in range(self.choose.randint(0, changes)):
                if QApplication.activeModalWidget() is dialog:
                    self.use_any(each for each in dialog.findChildren(QWidget) if isinstance(each, FIELDS))
                    self.wait()
            if QApplication.activeModalWidget() is dialog:
                self.use_any(each for each in dialog.findChildren(QPushButton) if each.property("role") == "primary")
        self.answer_questions()

    def answer_questions(self):
        for _each in range(4):
            self.wait()
            if isinstance(QApplication.activeModalWidget(), QFileDialog | QMessageBox):
                self.act()

    def drop(self, pattern):
        path, mime = self.choose.choice(sorted(self.folder.glob(pattern))), QMimeData()
        mime.setUrls([QUrl.fromLocalFile(str(path))])
        self.note("drop", path.name)
        self.window.sources.take(mime)
        self.answer_questions()
        self.finish()

    def pose(self):
        """A new problem with constants and constraints."""
        self.command("new")
        self.answer_questions()
        self.finish()
        if not QApplication.activeModalWidget():
            self.command("formula")
            self.enter(self.window.problem.formula, "formula", self.choose.choice(CONSTRAINED))
            self.finish()
            chips = self.window.problem.constants.chips
            self.use_any(chip for name, chip in chips.items() if name not in "xy")

    def open_lesson(self):
        if self.choose.random() < 0.4:
            self.drop("[ls]*.toml")
            return
        self.command("lessons")
        browser = QApplication.activeModalWidget()
        for _each in range(60):  # Its pictures take far longer than its list.
            if isinstance(browser, LessonBrowser) and browser.list.count() < 20:
                self.finish(0.02)
        if isinstance(browser, LessonBrowser) and browser.list.count():
            row = self.choose.randrange(browser.list.count())
            self.note("pick", "lesson", browser.list.item(row).text())
            browser.list.setCurrentRow(row)
            self.use_any([browser.forget, *[browser.ok] * 4])
            self.answer_questions()

    def turn(self):
        name = self.choose.choice(["next-scene", "next-scene", "previous-scene"])
        for _each in range(self.choose.randint(1, 5)):
            if not QApplication.activeModalWidget():
                self.command(name)

    def write_words(self):
        self.command("add-scene", "edit-scene", "edit-scene")
        self.go_through(6)

    def state_theory(self):
        self.command("theory", "theory", "bounds")
        self.go_through(4)

    def present(self):
        self.command("present")

    def use_side_panel(self):
        side = self.window.side
        if not self.window.shows_side or self.choose.random() < 0.25:
            self.command("side-panel", "this-step", "this-step", "sliders", "answer")
            self.go_through()
        else:
            found = [each for each in side.findChildren(QWidget) if isinstance(each, CONTROLS)]
            sliders = [field.slider for field in side.sliders.fields.values()]
            self.use_any([*found, side.overview.standings, *sliders * 2])

    def resize(self):
        if not self.window.presenting:
            size = self.choose.choice([(1366, 700), (1720, 980), (1100, 1000), (1900, 700)])
            self.note("resize", size)
            self.window.resize(*size)

    def homework(self):
        scenes, strip = self.window.context.session.document.scenes, self.window.goal
        if not any(scene.goal for scene in scenes) or self.choose.random() < 0.25:
            self.command("goal")
            self.go_through(6)
        elif not strip.isVisible():
            index = next(at for at, scene in enumerate(scenes) if scene.goal)
            self.note("turn to", index)
            self.window.lesson.turn(index - self.window.context.controller.history.now.index)
        elif self.choose.random() < 0.5:
            self.use_any([strip.unlock, strip.relock])
        else:
            self.command("student-copy", "mark")
            self.go_through()
            self.finish()
            if QApplication.activeModalWidget():
                self.act()

    def annotate(self):
        """Drag or edit an annotation, or add one from a view's menu."""
        views = {name: view for name, view in self.window.stage.views.items() if isinstance(view, PlotView)}
        drawn = [(view, each) for view in views.values() for each in view.annotations.drawn]
        if drawn and self.choose.random() < 0.6:
            self._handle(*self.choose.choice(drawn))
        elif views:
            name, view = self.choose.choice(list(views.items()))
            at = QPoint(self.choose.randrange(view.width() + 1), self.choose.randrange(view.height() + 1))
            self.note("annotate", name, at.toTuple())
            view.customContextMenuRequested.emit(at)
            popup = self.window.findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly)[-1]
            popup.close()
            for menu in popup.findChildren(QMenu):
                if menu.title() == _("Annotate"):
                    self.trigger(self.choose.choice(actions_in(menu)))
            self.go_through()

    def _handle(self, view, drawn):
        spots = [drawn.plate.center().toTuple(), *drawn.path[[0, -1]].tolist()]
        x, y = self.choose.choice([spot for spot in spots if view.rect().toRectF().contains(*spot)] or [(9, 9)])
        at = QPoint(round(x), round(y))
        if self.choose.random() < 0.7:
            self.note("drag annotation", drawn.annotation, at.toTuple())
            self.drag(view.viewport(), at)
        else:
            self.note("edit annotation", drawn.annotation, at.toTuple())
            QTest.mouseDClick(view.viewport(), LEFT, pos=at)
            QTest.mouseRelease(view.viewport(), LEFT, pos=at)
            self.go_through()

    def export(self):
        self.command("export")
        self.go_through(8)

    def hand_out(self):
        self.command("handout")
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, HandoutDialog):
            self.use_any([dialog.alone])
        self.go_through(1)
        if self.choose.random() < 0.5:
            self.finish(4)

    def open_recording(self):
        self.drop("*.gdrec")

    def leave_recording(self):
        self.command("leave-watch")

    def watch_script(self):
        """It is a real one, and takes some seconds to import torch."""
        self.drop("train.py")
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, WatchDialog):
            dialog.python.setText(sys.executable)
            self.go_through(0)
            self.finish(self.choose.choice([0.1, 4, 4]))
