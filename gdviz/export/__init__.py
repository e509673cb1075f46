"""Figures, videos, CSV files and scripts of a race. Only figures and videos load Qt."""

from dataclasses import replace

from gdviz.core.files import replacing
from gdviz.experiment.race import Race
from gdviz.export.overwriting import sealed
from gdviz.export.request import Request
from gdviz.export.runs import Finished


def export(race: Race, request: Request) -> list[str]:
    """Run the race and write the file, all on this thread. Returns what the user should know about it."""
    if not request.drawn:
        write_numbers(Finished.of(race), request)
        return list(request.notes)
    from gdviz.export.pictures import pictures, write_pictures
    from gdviz.export.staging import ExportScene, chosen_views
    from gdviz.views.catalog import available_views

    request = request.following(race.experiment.view.figure)
    if "basins" in request.views:  # They are drawn on the map, or under the curve.
        race, landscape = replace(race, experiment=race.experiment.with_view(basins=True)), available_views(race)[0]
        request = replace(request, views=tuple({landscape if name == "basins" else name: 0 for name in request.views}))
    names, notes = chosen_views(race, request)
    staged = ExportScene.of(Finished.of(race), request.theme, names).completed(names)
    write_pictures(pictures(staged, names, request), request)
    return [*request.notes, *notes, *staged.remarks(request)]


def write_numbers(finished: Finished, request: Request) -> None:
    """A CSV file or a script."""
    if request.kind == "csv":
        from gdviz.export.table import write_csv

        write_csv(finished, request.path)
    else:
        from gdviz.export.script import script

        with replacing(request.path) as scratch:
            scratch.write_text(sealed(script(finished)), "utf-8")
