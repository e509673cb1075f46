"""`gdviz open`."""

import click

from gdviz.cli.output import progress
from gdviz.cli.setup import recording_named, setup_command
from gdviz.cli.usage import Option
from gdviz.core.errors import InputError
from gdviz.core.files import user_path
from gdviz.core.i18n import N_, _, sentences
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.homework.judging import as_assigned, breach
from gdviz.tables import UnclearTarget


@setup_command(Option("--play", "", N_("Start playing at once.")))
@click.pass_obj
def open_window(language: str | None, options: Options, play: bool) -> None:
    recorded = recording_named(options)
    if recorded:
        from gdviz.recording.storage import load_all
        from gdviz.ui.application import launch

        launch(path=recorded, language=language, watch=load_all(recorded))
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
            unclear_table = user_path(table)
        assigned = as_assigned(options) if race and race.experiment.goal else None
        reason = breach(assigned, race) if assigned and race else ""
        if reason:  # The window would take the changed scene for the one that was set.
            raise InputError(sentences(reason, _("Open the scene as it is, and unlock it.")))
        # With further options it is no longer what the file holds, so Save must not overwrite that unasked.
        if options == Options(path=options.path, scene=options.scene):
            path = options.stored
    from gdviz.ui.application import launch

    launch(document, index, path, play, language, table=unclear_table, prepared=race)
