"""The options that commands share: all those of `Setup`, and a few on output."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from gdviz.cli.usage import Argument, Command, Option
from gdviz.core.errors import InputError
from gdviz.core.files import user_path
from gdviz.core.i18n import N_, _
from gdviz.experiment.options import Options
from gdviz.experiment.plugins import load_plugin
from gdviz.experiment.setup import OPTIONS, PANELS

JSON = Option("--json", "", N_("Print one JSON document."))
SAVE = Option("--save", "FILE.toml", N_("Also save the experiment."), kind=Path)
OVERWRITE = Option("--overwrite", "", N_("Replace the file even if it holds other work."))
PLUGIN = Option(
    "--plugin", "FILE.py", N_("Run this Python file of yours, and add the optimizers that it defines."), repeats=True
)

_PATH = Argument("path", N_("[FILE]"), N_("An experiment file or a table."))


def setup_command(*own: Option) -> Callable[[Callable[..., None]], Command]:
    """A decorator for a command with its `own` options and all set-up options, which it receives as `options`."""
    shared = [_setup_option(name) for panel in PANELS for name, option in OPTIONS.items() if option.panel == panel]

    def declare(function: Callable[..., None]) -> Command:
        def gathering(path: str | None, plugin: list[str] | None, **given: Any) -> None:
            load_plugins(plugin)
            setup = {option.name: given.pop(option.name) for option in shared}
            function(options=Options(path, plugins=plugin, **setup), **given)

        return Command(gathering, [*own, PLUGIN, *shared], _PATH)

    return declare


def load_plugins(files: Iterable[str] | None) -> None:
    """Call it before anything names an optimizer."""
    for file in files or ():
        load_plugin(Path(file))


def recording_named(options: Options) -> Path | None:
    """The file, if it is the recording of a watched program."""
    if options.path is None or options.stored:
        return None
    from gdviz.recording.storage import is_recording

    path = user_path(options.path)
    if path.suffix.lower() == ".py":
        raise InputError(_("A script is watched, and not opened: gdviz watch {name}").format(name=options.path))
    if not is_recording(path):
        return None
    if options != Options(path=options.path):
        raise InputError(_("A recording has no set-up, so it takes no options for one."))
    return path


def _setup_option(name: str) -> Option:
    """Values stay text, so that `Options` reads them as it does those from Python."""
    option = OPTIONS[name]
    off_flag = option.off_flag if option.is_switch else ""
    return Option(
        option.flag,
        option.metavar,
        option.help,
        name=name,
        off_flag=off_flag,
        repeats=option.repeats,
        panel=option.panel,
    )
