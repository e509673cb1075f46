"""Figures, videos, CSV files and scripts of a race. Only figures and videos load Qt."""

from gdviz.export.request import Request
from gdviz.export.runs import Finished
from gdviz.study.race import Race


def export(race: Race, request: Request) -> list[str]:
    """Run the race and write the file, all on this thread. Returns what the user should know about it."""
    if not request.drawn:
        write_numbers(Finished.of(race), request)
        return list(request.notes)
    from gdviz.export.pictures import pictures, write_pictures
    from gdviz.export.staging import Take, chosen_views

    names, notes = chosen_views(race, request)
    take = Take.of(Finished.of(race), request.theme).mapped(names)
    write_pictures(pictures(take, names, request), request)
    return [*request.notes, *notes]


def write_numbers(finished: Finished, request: Request) -> None:
    """A CSV file or a script."""
    if request.kind == "csv":
        from gdviz.export.table import write_csv

        write_csv(finished, request.path)
    else:
        from gdviz.export.script import write_script

        write_script(finished, request.path)
