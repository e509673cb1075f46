"""The table of commands. Only the one that is asked for is imported."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from gdviz.core.errors import InputError, unknown
from gdviz.core.files import WouldLose
from gdviz.core.i18n import LANGUAGES, N_, _, sentences

# command: module, function, help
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
        if words[0] not in (*COMMANDS, "--help") and (words[0].startswith("--") or Path(words[0]).is_file()):
            words = ["open", *words]
        return _typer(words, language)
    except WouldLose as error:
        print("gdviz:", sentences(str(error), _("Choose another name, or add --overwrite.")), file=sys.stderr)
        return 2
    except InputError as error:
        print(f"gdviz: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _with_plugins(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--plugin`. Its files are loaded before anything names an optimizer."""
    import inspect
    from dataclasses import replace

    import typer

    from gdviz.experiment.plugins import load_plugin

    @wraps(command)
    def loading(*options: Any, plugin: list[str] | None, **given: Any) -> None:
        for name in plugin or ():
            load_plugin(Path(name))
        command(*(replace(each, plugins=plugin) for each in options), **given)

    about = _("Run this Python file of yours, and add the optimizers that it defines.")
    hint: Any = Annotated[list[str] | None, typer.Option(metavar="FILE.py", help=about)]
    option = inspect.Parameter("plugin", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
    loading.__signature__ = inspect.Signature([*inspect.signature(command).parameters.values(), option])  # type: ignore[attr-defined]
    loading.__annotations__ = command.__annotations__ | {"plugin": hint}
    return loading


def _typer(words: list[str], language: str | None) -> int:
    import typer

    from gdviz.cli.setup import with_setup
    from gdviz.cli.usage import Command, Group, ScriptCommand, usage_error

    app = typer.Typer(
        cls=Group, add_completion=False, pretty_exceptions_enable=False, context_settings={"obj": language}
    )
    about = _("Watch gradient descent. With no command, the window opens. --lang en or --lang zh picks the language.")
    app.callback(help=about)(lambda: None)
    for name, (module, function, help) in COMMANDS.items():
        if name == words[0]:
            command = getattr(import_module(f"gdviz.cli.{module}"), function)
            if name == "watch":
                app.command(name, cls=ScriptCommand, help=_(help))(command)
                continue
            command = _with_plugins(command)
            if name not in ("list", "mark"):
                command = with_setup(command)
            app.command(name, cls=Command, help=_(help))(command)
        else:
            app.command(name, help=_(help))(lambda: None)
    try:
        return app(words, prog_name="gdviz", standalone_mode=False) or 0
    except typer.TyperException as error:
        raise usage_error(error) from None
