"""Choosing a script to watch."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit

from gdviz.core.errors import InputError
from gdviz.core.files import user_path
from gdviz.core.i18n import _
from gdviz.core.shell import line_of, words_of
from gdviz.recording.program import Program
from gdviz.ui.base_window import BaseWindow
from gdviz.ui.dialogs.base import choose_file, fill
from gdviz.ui.watch.questions import once_free
from gdviz.ui.widgets import button, label, row, say


def _split(line: str) -> list[str]:
    try:
        return words_of(line)
    except ValueError:
        raise InputError(_("A quotation mark in the arguments is not closed.")) from None


class WatchDialog(QDialog):
    """Nothing runs until its button is pressed. It opens on `script`, or else on what was last watched."""

    def __init__(self, window: BaseWindow, script: Path | None = None) -> None:
        super().__init__(window)
        self._window, settings = window, window.context.settings
        last = {name: str(settings.value(f"watch/{name}", "")) for name in ("script", "arguments", "python")}
        asked = window.context.watch.asked if window.context.watch else None
        if asked:
            last = {"script": str(asked.script), "arguments": line_of(asked.arguments), "python": last["python"]}
            if asked.directory is None:  # The command line chose it.
                last["python"] = asked.python or ""
        if script and str(script) != last["script"]:
            last |= {"script": str(script), "arguments": ""}
        self._asked = asked
        self.script, self.arguments = (
            QLineEdit(last["script"], placeholderText="train.py"),
            QLineEdit(last["arguments"]),
        )
        self.python = QLineEdit(last["python"], placeholderText=_("Automatic"))
        self.python.setToolTip(_("The Python that has your PyTorch, or its environment."))
        form = QFormLayout()
        for field, title, kinds in (
            (self.script, _("Script"), "Python (*.py)"),
            (self.arguments, _("Arguments"), ""),
            (self.python, "Python", f"{_('All files')} (*)"),
        ):
            field.setAccessibleName(title)
            field.returnPressed.connect(self._check)
            browse = [button(_("Browse…"), partial(self._browse, field, title, kinds))] if kinds else []
            form.addRow(title, row(field, *browse))
        words = label(_("gdviz runs your PyTorch script unchanged, shows its training live, and names what is wrong."))
        warning = label(_("The script reads and writes its files as usual. Run only what you trust."), "muted")
        self.error = label("", "error")
        self.error.hide()
        self.run = button(_("Run and watch"), self._check, primary=True)
        fill(
            self, _("Watch a program"), words, form, warning, self.error, None, buttons=[self.run], closing=_("Cancel")
        )
        self.setMinimumWidth(560)
        if script:  # A key that was meant for something else must not run a file that was just dropped.
            self.setFocus()
        self.finished.connect(window.context.workers.check.cancel)

    def _browse(self, field: QLineEdit, title: str, kinds: str) -> None:
        choose_file(self, self._window.context.settings, title, kinds, lambda path: field.setText(str(path)))

    def _check(self) -> None:
        script, arguments, python = (each.text().strip() for each in (self.script, self.arguments, self.python))

        def checked() -> Program:
            if not script:
                raise InputError(_("Choose the script to watch."))
            path = user_path(script.strip("\"'")).absolute()
            directory = self._asked.directory if self._asked and self._asked.script == path else path.parent
            program = Program(path, _split(arguments), python or None, capture=True, directory=directory)
            program.check()
            return program

        self._window.context.workers.check.call(checked, self._start, lambda error: say(self.error, str(error)))

    def _start(self, program: Program) -> None:
        window = self._window
        for name, field in ("script", self.script), ("arguments", self.arguments), ("python", self.python):
            window.context.settings.setValue(f"watch/{name}", field.text().strip())

        def start() -> None:
            window.context.watching().begin(program)
            window.show_watch()

        self.accept()
        once_free(window, start)
