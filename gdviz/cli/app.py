"""The table of commands. Only the one that is asked for is imported."""

import os
import sys
from importlib import import_module
from pathlib import Path

from gdviz.core.errors import InputError, unknown
from gdviz.core.files import WouldLose, user_path
from gdviz.core.i18n import LANGUAGES, N_, _, sentences

# command: module, its `Command`, summary
COMMANDS = {
    "open": ("opening", "open_window", N_("Open the window on a set-up.")),
    "run": ("running", "run", N_("Run without a window, and print the results and findings.")),
    "sweep": ("mapping", "sweep", N_("Show the outcome for each value of one or two settings.")),
    "basins": ("mapping", "basins", N_("Show where each start on a grid ends.")),
    "tune": ("tuning", "tune", N_("Find each optimizer's best rate under one shared budget.")),
    "check": ("checking", "check", N_("Find the mistake in your own descent or gradient.")),
    "watch": ("watching", "watch", N_("Watch your own PyTorch script train, and find what is wrong with it.")),
    "export": ("exporting", "export", N_("Write a figure, a video, a CSV file or a script.")),
    "mark": ("marking", "mark", N_("Mark students' files against a lesson's goals.")),
    "list": ("listing", "list_all", N_("List the lessons, functions, optimizers and schedules.")),
}


def dispatch(words: list[str], language: str | None) -> int:
    try:
        if language is not None and language not in LANGUAGES:
            raise unknown("--lang", language, LANGUAGES)
        if not words:
            from gdviz.ui.application import launch

            launch(language=language)
            return 0
        _perform(words, language)
        return 0
    except WouldLose as error:
        print("gdviz:", sentences(str(error), _("Choose another name, or add --overwrite.")), file=sys.stderr)
        return 2
    except InputError as error:
        print(f"gdviz: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # The reader has left, as `head` does. Python's last flush must not fail as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _perform(words: list[str], language: str | None) -> None:
    from gdviz.cli.usage import HELP, execute, parse

    name, *rest = words
    if name in HELP.flags:
        from gdviz.cli.help import print_overview

        print_overview({name: summary for name, (_module, _command, summary) in COMMANDS.items()})
        return
    if name not in COMMANDS:
        is_file = os.path.isfile(user_path(name))  # noqa: PTH113 (Path's raises for a name that is too long)
        if not (name.startswith("-") or is_file or Path(name).suffix):
            raise unknown(_("command"), name, COMMANDS)
        name, rest = "open", words
    module, attribute, summary = COMMANDS[name]
    command = getattr(import_module(f"gdviz.cli.{module}"), attribute)
    context = parse(command, rest, language)
    if context.params[HELP.keyword]:
        from gdviz.cli.help import print_help

        print_help(name, summary, command)
    else:
        execute(command, context)
