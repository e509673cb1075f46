"""Random gestures, on whatever the window offers at the moment."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QSlider,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from gdviz.tables import GENERATORS
from gdviz.ui.docks.parts.constraints import ConstraintBox
from gdviz.ui.fields import NumberField
from gdviz.ui.widgets import Fold
from tests.ui.driver import LEFT, name_file
from tests.ui.stress.inputs import CONSTRAINTS, FORMULAS, LAYERS, NONSENSE, NUMBERS, SHARES, TABLES, texts_in_dialog

KEYS = [
    *("Space", "Space", "Left", "Right", "Home", "End", "PageDown", "PageDown", "PageUp", "Plus", "Minus"),
    *("Tab", "Escape", "Up", "Down", "Return", *"RNBSAPT"),
]
FIELDS = QCheckBox, QComboBox, QSlider, QLineEdit, QPlainTextEdit
CONTROLS = *FIELDS, QAbstractButton, QAbstractItemView, QTabBar


class Hands:
    """`note` is told each gesture before it is made, and `wait` lets a little time pass, or none."""

    def __init__(self, application, choose, folder, note, wait):
        self.application, self.choose, self.folder, self.note, self.wait = application, choose, folder, note, wait

    @property
    def window(self):
        return self.application.window

    def act(self):
        popup, dialog = QApplication.activePopupWidget(), QApplication.activeModalWidget()
        if popup:
            self.answer_popup(popup)
        elif isinstance(dialog, QFileDialog):
            self.answer_file(dialog)
        elif dialog:
            self.answer_dialog(dialog)
        else:
            gestures = self.gestures()
            self.choose.choices(list(gestures), list(gestures.values()))[0]()

    def gestures(self):
        """Those that make sense now, each with its weight."""
        gestures = {self.control: 20, self.menu: 14, self.view: 20, self.key: 12, self.undo: 3, self.source: 8}
        if not (self.window.mode or self.window.presenting):
            gestures |= {self.field: 30, self.constrain: 12, self.train: 8}
        return gestures

    def answer_popup(self, popup):
        actions = actions_in(popup) if isinstance(popup, QMenu) else []
        popup.close()
        if actions:
            self.trigger(self.choose.choice(actions))

    def answer_file(self, dialog):
        """Only ever a name in the scratch folder. The dialog's own controls could reach any other."""
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = self.folder / f"saved{self.choose.randrange(4)}.{dialog.defaultSuffix()}"
        elif dialog.fileMode() == QFileDialog.FileMode.Directory:
            path = self.choose.choice([self.folder, self.folder / "class"])
        elif "*.py" in dialog.selectedNameFilter() and self.choose.random() < 0.8:
            path = self.folder / "soft.py"
        else:
            path = self.choose.choice(sorted(self.folder.glob("[!.]*.*")))
        self.note("file", path.name)
        dialog.reject() if self.choose.random() < 0.15 else name_file(dialog, path)

    def answer_dialog(self, dialog):
        buttons = [each for each in dialog.findChildren(QPushButton) if each.isVisible() and each.isEnabled()]
        main = [each for each in buttons if each.property("role") == "primary"]
        if isinstance(dialog, QMessageBox) or self.choose.random() < 0.3:
            self.use(self.choose.choice(buttons + main * 3))
        else:
            self.control(dialog)

    def control(self, within=None):
        found = [
            each
            for each in (within or self.window).findChildren(QWidget)
            if isinstance(each, CONTROLS) and each.isEnabled() and not each.visibleRegion().isEmpty()
        ]
        if found:
            self.use(self.choose.choice(found))

    def field(self):
        """Bring one of the docks that edit to the front, unfold it, and change something in it."""
        panel = self._unfolded(self.choose.choice(["problem", "problem", "racers", "racers", "run", "explore"]))
        self.use_any(each for each in panel.findChildren(QWidget) if isinstance(each, FIELDS))

    def constrain(self):
        """Constraints, the L1 penalty and constants."""
        panel = self._unfolded("problem")
        part, found = panel.constraints, [panel.offer.button]
        found += [part.box, part.box, part.box, part.offer.button, part.offer.button, part.l1.line, part.l1.slider]
        for constants in panel.constants, panel.data.constants:
            found += [*constants.chips.values(), *constants.findChildren(QSlider), *constants.findChildren(QLineEdit)]
        self.use_any(found)

    def train(self):
        """Come to a network, and then change its layers, its validation, its batches or the row on show."""
        data, fit = self._unfolded("problem").data, self.window.context.controller.experiment.problem.fit
        if fit is None:
            self.trigger(self.window.menus.actions[f"generate={self.choose.choice(list(GENERATORS))}"])
        elif not fit.model.has_layers:
            self.note("pick", "Model", "mlp")
            data.model.picked.emit("mlp")
        else:
            parts = data.units, data.batch, data.network, data.validation, self.window.racers.batch
            found = [each for part in parts for each in part.findChildren(QWidget) if isinstance(each, FIELDS)]
            self.use_any([*found, data.network.activation, data.shuffle, self._unfolded("step").row])

    def _unfolded(self, name):
        dock = self.window.docks[name]
        dock.show()
        dock.raise_()
        dock.panel.show()
        for fold in dock.findChildren(Fold):
            fold.heading.setChecked(True)
        return dock.panel

    def use_any(self, widgets):
        found = [each for each in widgets if each.isVisible() and each.isEnabled()]
        if found:
            self.use(self.choose.choice(found))

    def use(self, widget):
        name = f"{type(widget).__name__} {widget.accessibleName() or widget.objectName()}"
        if isinstance(widget, QLineEdit | QPlainTextEdit):
            self.write(widget, name)
        elif isinstance(widget, QComboBox) and widget.count():
            model = widget.model()
            index = self.choose.choice([at for at in range(widget.count()) if model.item(at).isEnabled()])
            self.note("pick", name, widget.itemText(index))
            widget.setCurrentIndex(index)
            widget.activated.emit(index)
        elif isinstance(widget, QAbstractButton):
            self.note("click", name, widget.text())
            QTest.mouseClick(widget, LEFT, pos=QPoint(7, widget.height() // 2))
        else:
            self.mouse(widget, name)

    def write(self, box, name):
        usual = FORMULAS if isinstance(box, QPlainTextEdit) else NUMBERS
        if isinstance(field := box.parent(), NumberField) and field.setting.whole:
            usual = ["1", "2", "5", "30", "400", "3000", ""]
        data = self.window.problem.data
        usual = {data.units.line: LAYERS, data.validation.share.line: SHARES}.get(box, usual)
        if isinstance(box, ConstraintBox):
            usual = CONSTRAINTS
        usual = texts_in_dialog(box) or usual
        self.enter(box, name, self.choose.choice(usual if self.choose.random() < 0.75 else NONSENSE + FORMULAS))

    def enter(self, box, name, text):
        self.note("type", name, text[:40])
        if box.isReadOnly():
            return
        box.setFocus()
        box.selectAll()
        QTest.keyClick(box, Qt.Key.Key_Delete)
        box.insert(text) if isinstance(box, QLineEdit) else box.insertPlainText(text)
        if self.choose.random() < 0.85:
            QTest.keyClick(box, Qt.Key.Key_Return)

    def view(self):
        views = {"legend": self.window.front.legend, **self.window.front.views}
        name = self.choose.choice(list(views))
        self.mouse(views[name], name)

    def mouse(self, widget, name):
        target = widget.viewport() if hasattr(widget, "viewport") else widget
        kind = self.choose.choice(["click", "click", "drag", "drag", "drag", "double", "wheel", "hover", "context"])
        at = self._spot(widget, target)
        self.note(kind, name, at.toTuple())
        if kind == "drag":
            self.drag(target, at)
        elif kind == "wheel":
            turn, none = QPoint(0, self.choose.choice([-600, -120, 120, 600])), Qt.KeyboardModifier.NoModifier
            places, phase = (QPointF(at), QPointF(target.mapToGlobal(at))), Qt.ScrollPhase.NoScrollPhase
            event = QWheelEvent(*places, QPoint(), turn, Qt.MouseButton.NoButton, none, phase, False)
            QApplication.sendEvent(target, event)
        elif kind == "context":
            QApplication.sendEvent(
                widget, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, widget.mapToGlobal(at))
            )
        elif kind == "hover":
            QTest.mouseMove(target, at)
        else:
            QTest.mouseClick(target, LEFT, pos=at)
            if kind == "double" and isValid(target):
                QTest.mouseDClick(target, LEFT, pos=at)
                QTest.mouseRelease(target, LEFT, pos=at)

    def _spot(self, widget, target):
        """Anywhere, but often on something that can be grabbed."""
        width, height = max(target.width(), 2), max(target.height(), 2)
        spots = [QPoint(self.choose.randrange(1, width), self.choose.randrange(1, height)) for _each in range(600)]
        if getattr(widget, "frame", None) and self.choose.random() < 0.5:
            return next((at for at in spots if widget.grab_at(QPointF(at))), spots[0])
        return spots[0]

    def drag(self, target, at):
        QTest.mousePress(target, LEFT, pos=at)
        for _move in range(self.choose.randint(1, 6)):
            at = at + QPoint(self.choose.randint(-60, 60), self.choose.randint(-60, 60))
            QTest.mouseMove(target, at)
            if self.choose.random() < 0.15:
                self.choose.choice([self.key, self.undo])()
            self.wait()
            if not isValid(target):
                target = self.window.front
        QTest.mouseRelease(target, LEFT, pos=at)

    def menu(self):
        menu = self.choose.choice(
            self.window.menuBar().findChildren(QMenu, options=Qt.FindChildOption.FindDirectChildrenOnly)
        )
        menu.aboutToShow.emit()
        quit = self.window.menus.actions["quit"]
        actions = [each for each in actions_in(menu) if each is not quit]
        menu.aboutToHide.emit()
        if actions:
            self.trigger(self.choose.choice(actions))

    def trigger(self, action):
        self.note("menu", action.text())
        action.trigger()

    def key(self):
        name = self.choose.choice(KEYS)
        self.note("key", name)
        if not QApplication.activeModalWidget():
            QTest.keyClick(QApplication.focusWidget() or self.window, getattr(Qt.Key, f"Key_{name}"))

    def undo(self):
        for _each in range(self.choose.randint(1, 4)):
            self.trigger(self.window.menus.actions[self.choose.choice(["undo", "undo", "redo"])])

    def source(self):
        """What the other gestures would come upon too seldom."""
        QApplication.clipboard().setText(self.choose.choice(TABLES))
        names = ["paste", "lessons", "functions", "export", "export", "save", "open", "reset-layout", "check"]
        names += ["language=zh", "language=en", "theme=dark", "theme=light", "present", "add-scene", "remove-scene"]
        names += ["plugin", "restore-scene"]
        buttons = {"cancel": self.window.transport.cancel}
        if not self.window.mode:
            buttons |= {"tune": self.window.explore.tune, "fix": self.window.result.fix}
        if (name := self.choose.choice([*names, *buttons])) in buttons:
            self.note("click", name)
            buttons[name].click()
        else:
            self.trigger(self.window.menus.actions[name])

    def put_down(self):
        """Close whatever is open, and leave the field that is being typed in."""
        while popup := QApplication.activePopupWidget():
            popup.close()
        for dialog in reversed(self.window.findChildren(QDialog)):
            if dialog.isVisible():
                dialog.reject()
        if focus := QApplication.focusWidget():
            focus.clearFocus()
        self.window.activateWindow()


def actions_in(menu):
    found = []
    for action in menu.actions():
        if action.isEnabled() and action.isVisible() and not action.isSeparator():
            found += actions_in(submenu) if (submenu := QMenu.menuInAction(action)) else [action]
    return found
