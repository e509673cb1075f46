"""The keys of a MacBook, the Edit menu, and the roles that macOS gives to menu items."""

import re

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTextBrowser

from gdviz.ui.desktop import keys

KEYS, ROLE = Qt.KeyboardModifier, QAction.MenuRole
COMMAND_AND_ARROW = KEYS.ControlModifier | KEYS.KeypadModifier  # macOS counts the arrows as part of the keypad.


@pytest.fixture
def mac(monkeypatch):
    monkeypatch.setattr(keys, "IS_MAC", True)


def click_in_edit_menu(ui, name):
    bar, action = ui.window.menuBar(), ui.window.menus.actions[name]
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.actionGeometry(bar.actions()[1]).center())
    menu = QApplication.activePopupWidget()
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(action).center())
    ui.settle()


def test_a_macbook_reaches_everything_and_is_told_how(mac, open_window):
    ui = open_window(lesson="parabola")
    ui.key("Right", COMMAND_AND_ARROW)
    assert ui.playback.at_end
    ui.key("Left", COMMAND_AND_ARROW)
    assert ui.playback.at == 0
    for key, index in ("BracketRight", 1), ("BracketLeft", 0):
        ui.control(key)
        assert ui.controller.history.now.index == index
    lacking = re.compile(r"\b(Home|End|Page|Pg\w+|F\d+)\b")
    tips = [each.toolTip() for each in (ui.window.transport.first, ui.window.transport.last, ui.window.lesson.next)]
    assert "]" in tips[2] and not lacking.search(" ".join(tips))
    ui.control("Slash")
    assert not lacking.search(ui.dialog().findChild(QTextBrowser).toPlainText())
    ui.press("Close")
    ui.key("P", KEYS.ControlModifier | KEYS.AltModifier)
    assert ui.window.presenting


def test_no_two_actions_share_a_key(mac, open_window):
    actions = open_window(formula="x^2").window.menus.actions.values()
    used = [key.toString() for action in actions if action.isVisible() for key in action.shortcuts()]
    assert len(used) == len(set(used))


def test_a_field_keeps_its_arrows(mac, open_window):
    ui = open_window(formula="x^2", lr=0.1)
    line = ui.window.racers.rate.line
    line.setFocus()
    ui.key("Right", COMMAND_AND_ARROW)
    assert ui.playback.at == 0
    asked = QKeyEvent(QEvent.Type.ShortcutOverride, Qt.Key.Key_Left, COMMAND_AND_ARROW | KEYS.AltModifier)
    asked.ignore()
    QApplication.sendEvent(line, asked)
    assert asked.isAccepted()


def test_the_edit_menu_acts_on_the_focused_field(open_window):
    ui = open_window(formula="x^2", lr=0.125)
    line, clipboard = ui.window.racers.rate.line, QApplication.clipboard()
    line.setFocus()
    click_in_edit_menu(ui, "select-all")
    click_in_edit_menu(ui, "copy-text")
    assert clipboard.text() == line.text() == "0.125"
    clipboard.setText("")
    click_in_edit_menu(ui, "cut-text")
    assert (clipboard.text(), line.text()) == ("0.125", "")
    click_in_edit_menu(ui, "paste-text")
    ui.control("V")
    assert line.text() == "0.1250.125" and not QApplication.activeModalWidget()


def test_outside_a_field_copy_takes_the_iterations_and_paste_a_table(open_window):
    ui = open_window(formula="x^2", lr=0.1)
    ui.key("End")
    ui.panel("iterations").table.setFocus()
    ui.control("A")
    ui.control("C")
    assert len(QApplication.clipboard().text().splitlines()) == ui.traces[0].steps + 2
    ui.control("V")
    assert type(ui.dialog()).__name__ == "ImportDialog"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_only_the_intended_items_get_a_role(open_window, user_settings, language):
    user_settings.setValue("language", language)
    window = open_window(formula="x^2").window
    items = [item for top in window.menuBar().actions() for item in top.menu().actions()]
    named = window.menus.actions
    assert (named["about"].menuRole(), named["quit"].menuRole()) == (ROLE.AboutRole, ROLE.QuitRole)
    guessed = [item.text() for item in items if item.menuRole() == ROLE.TextHeuristicRole]
    words = "Cut", "Copy", "Paste", "Select All"
    assert guessed == [QCoreApplication.translate("QCocoaMenuItem", word) for word in words]
    assert guessed[0] == {"en": "Cut", "zh": "剪切"}[language]
    assert sum(item.menuRole() != ROLE.NoRole for item in items) == 6
