"""The list of keys, the About box and the report of an unexpected error."""

import html
import platform
import re
import traceback
from collections.abc import Mapping

from PySide6.QtCore import qVersion
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QTextBrowser, QWidget

from gdviz.core.i18n import _
from gdviz.ui.desktop.editing import EDITS
from gdviz.ui.desktop.keys import shown
from gdviz.ui.dialogs.base import fill
from gdviz.ui.widgets import button, label

_MNEMONIC = re.compile(r"\([A-Z]\)")
"""The letter in brackets that a Chinese menu entry carries."""


def _version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        own = version("gdviz")
    except PackageNotFoundError:
        own = ""
    return f"gdviz {own} · Python {platform.python_version()} · Qt {qVersion()} · {platform.system()}"


def keys_dialog(parent: QWidget, actions: Mapping[str, QAction]) -> QDialog:
    """Of the keys for editing, it lists only the one that does something of gdviz's own."""
    titles = {name: action.iconText() for name, action in actions.items() if name not in EDITS}
    titles["paste-text"] = titles["paste"]
    keys = [
        (shown(action.shortcut()), _MNEMONIC.sub("", titles[name]))
        for name, action in actions.items()
        if name in titles and not action.shortcut().isEmpty()
    ]
    keys += [("Esc", _("Leave presenter mode or a field")), ("Tab", _("Go to the next control"))]
    mouse = [
        (_("Drag the ring"), _("Move the start")),
        (_("Click the map, curve or surface"), _("Start from there")),
        (_("Drag, wheel"), _("Pan and zoom, or orbit and zoom in 3-D")),
        (_("Pinch"), _("Zoom")),
        (_("Shift and drag"), _("Pan in 3-D")),
        (_("Hover or click a trail"), _("Read that step, or go to it")),
        (_("Drag a data point"), _("Move it")),
        (_("Double-click the fit"), _("Add or remove a point. With Shift, add one of the second class")),
        (_("Drag or double-click an annotation"), _("Move or edit it")),
        (_("Right-click a view"), _("Options for this view")),
    ]

    def table(pairs: list[tuple[str, str]]) -> str:
        cells = (f"<tr><td><b>{html.escape(a)}</b></td><td>{html.escape(b)}</td></tr>" for a, b in pairs)
        return f"<td width='50%'><table cellpadding='2'>{''.join(cells)}</table></td>"

    page = QTextBrowser()
    page.setAccessibleName(_("Keys and mouse"))
    page.setHtml(f"<table cellpadding='8'><tr>{table(keys)}{table(mouse)}</tr></table>")
    dialog = QDialog(parent)
    dialog.resize(820, 640)
    return fill(dialog, _("Keys and mouse"), page)


def about_dialog(parent: QWidget) -> QDialog:
    words = label(_("Watch gradient descent as it happens, and learn why a run worked or failed."), "strong")
    words.setMinimumWidth(380)
    return fill(QDialog(parent), "gdviz", words, label(_version(), "muted"))


class ErrorDialog(QDialog):
    def __init__(self, parent: QWidget, error: BaseException) -> None:
        super().__init__(parent)
        self.report = QPlainTextEdit("\n".join([_version(), *traceback.format_exception(error)]), readOnly=True)
        self.report.setAccessibleName(_("Report"))
        self.copy = button(_("Copy the report"), lambda: QGuiApplication.clipboard().setText(self.report.toPlainText()))
        words = label(_("Something went wrong. Your work is safe, and you can go on."), "strong")
        fill(self, _("Unexpected error"), words, self.report, buttons=[self.copy])
        self.resize(720, 440)
