"""`gdviz open`."""

from pathlib import Path
from typing import Annotated

import typer

from gdviz.cli.output import progress
from gdviz.cli.setup import recording_named
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, sentences
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.homework.judging import as_assigned, breach
from gdviz.tables import UnclearTarget


def open_window(
    options: Options,
    context: typer.Context,
    play: Annotated[bool, typer.Option("--play", help=_("Start playing at once."))] = False,
) -> None:
    recorded = recording_named(options)
    if recorded:
        from gdviz.recording.storage import load_all
        from gdviz.ui.application import launch

        launch(path=recorded, language=context.obj, watch=load_all(recorded))
        return
    document, index, race, path, unclear_table = None, 0, None, None, None
    if options != Options():
        try:
            with progress(_("Opening")):
                document, index = options.document()
                race = prepare(document.scenes[index])  # Bad input is refused here, before any window opens.
        except UnclearTarget:
            table = options.path or options.data
            if options not in (Options(path=table), Options(data=table)):
                raise  # The dialog would drop the other options.
            unclear_table = Path(table).expanduser()
        assigned = as_assigned(options) if race and race.experiment.goal else None
        reason = breach(assigned, race) if assigned and race else ""
        if reason:  # The window would take the changed scene for the one that was set.
            raise InputError(sentences(reason, _("Open the scene as it is, and unlock it.")))
        # With further options it is no longer what the file holds, so Save must not overwrite that unasked.
        if options == Options(path=options.path, scene=options.scene):
            path = options.stored
    from gdviz.ui.application import launch

    launch(document, index, path, play, context.obj, table=unclear_table, prepared=race)
