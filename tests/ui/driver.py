"""Using the window as a person does."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit, QListView, QPushButton

from gdviz.ui.docks.panel import Panel

LEFT = Qt.MouseButton.LeftButton


def pixels(widget):
    """RGB, indexed [y, x]."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def count_color(widget, color, within=12):
    return int((np.abs(pixels(widget) - color.getRgb()[:3]).max(axis=2) <= within).sum())


def spot(point):
    return QPoint(round(point[0]), round(point[1]))


def name_file(dialog, path):
    """Type a whole path, so that nothing depends on how much of the folder the dialog has listed yet."""
    line = dialog.findChild(QLineEdit, "fileNameEdit")
    line.setFocus()
    dialog.findChild(QListView, "listView").clearSelection()  # Typing does that only once the dialog is active.
    line.setText(str(path))
    dialog.accept()


class Driver:
    def __init__(self, qtbot, application):
        self.qtbot, self.application, self.context = qtbot, application, application.context
        self.controller, self.playback = self.context.controller, self.context.playback
        self.closed = False
        application.finished.connect(lambda: setattr(self, "closed", True))
        self.settle()
        self.activate()

    @property
    def window(self):
        return self.application.window

    @property
    def experiment(self):
        return self.controller.experiment

    @property
    def traces(self):
        return self.controller.started.traces

    @property
    def views(self):
        return self.window.stage.views

    def activate(self):
        if not QApplication.activeModalWidget():
            self.window.activateWindow()
            self.until(self.window.isActiveWindow)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=30_000)

    def settle(self):
        """Until no worker is busy, and no frame or dock is due."""

        def quiet():
            watch = self.context.watch
            playbacks = [self.playback, *([watch.playback] if watch else [])]
            timers = [each.timer for each in playbacks if not each.playing]
            if not self.playback.playing:
                timers += [self.controller.lull, *(panel.later for panel in self.window.findChildren(Panel))]
            return not self.context.workers.busy and not any(timer.isActive() for timer in timers)

        self.until(quiet)
        QApplication.processEvents()
        self.until(quiet)

    def key(self, key, modifiers=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(QApplication.focusWidget() or self.window, getattr(Qt.Key, f"Key_{key}"), modifiers)
        self.settle()

    def control(self, key):
        self.key(key, Qt.KeyboardModifier.ControlModifier)

    def click(self, widget, at=None):
        assert widget.isVisible()
        on_box = QPoint(7, widget.height() // 2) if widget.inherits("QCheckBox") else widget.rect().center()
        QTest.mouseClick(self._surface(widget), LEFT, pos=on_box if at is None else spot(at))
        self.settle()

    def drag(self, widget, start, end, release=True):
        target = self._surface(widget)
        QTest.mousePress(target, LEFT, pos=spot(start))
        for share in (0.3, 0.6, 1):
            QTest.mouseMove(target, spot(np.add(start, share * np.subtract(end, start))))
        if release:
            QTest.mouseRelease(target, LEFT, pos=spot(end))
        self.settle()

    def release(self, widget, at):
        QTest.mouseRelease(self._surface(widget), LEFT, pos=spot(at))
        self.settle()

    def slide(self, slider, share):
        self.drag(slider, (slider.width() / 2, 8), (7 + share * (slider.width() - 14), 8))

    def type(self, field, text):
        box = getattr(field, "line", field)
        assert box.isVisible()
        box.setFocus()
        box.selectAll()
        QTest.keyClick(box, Qt.Key.Key_Delete)
        QTest.keyClicks(box, text)
        QTest.keyClick(box, Qt.Key.Key_Return)
        self.settle()

    def pick(self, choice, text):
        assert choice.isVisible()
        choice.showPopup()
        choice.view().setCurrentIndex(choice.model().index(choice.findText(text), 0))
        assert choice.findText(text) >= 0
        QTest.keyClick(choice.view(), Qt.Key.Key_Return)
        self.settle()

    def menu(self, name):
        self.window.menus.actions[name].trigger()
        self.settle()

    def panel(self, name):
        self.window.docks[name].raise_()
        self.settle()
        return self.window.docks[name].panel

    def dialog(self):
        return next(each for each in reversed(self.window.findChildren(QDialog)) if each.isVisible())

    def press(self, text, within=None):
        """Click the button with this text, in the open dialog unless told where."""
        buttons = (within or self.dialog()).findChildren(QPushButton)
        QTest.mouseClick(next(each for each in buttons if each.text() == text and each.isVisible()), LEFT)
        if not self.closed:
            self.settle()
            self.activate()

    def close(self):
        if not self.closed:
            workers = self.context.workers.all
            self.window.may_close = True
            self.window.close()
            assert not any(worker.isRunning() for worker in workers)

    @staticmethod
    def _surface(widget):
        return widget.viewport() if hasattr(widget, "viewport") else widget
