"""`gdviz export`."""

import inspect
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from gdviz.cli.marking import export_for_students
from gdviz.cli.output import progress
from gdviz.cli.setup import Overwrite, recording_named
from gdviz.core.files import protect_inputs
from gdviz.core.i18n import _
from gdviz.experiment.files.saving import inputs_of
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.export import export as write
from gdviz.export.figures.options import FIGURE_OPTIONS, TextByView, flag
from gdviz.export.overwriting import protect_work
from gdviz.export.request import FPS, SECONDS, SIZE_HELP, STEP, Request


def _with_figure_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads the signature, so there each of `FigureOptions` takes the place of the last parameter."""
    *parameters, _rest = inspect.signature(command).parameters.values()
    for name, option in FIGURE_OPTIONS.items():
        kind: Any = list[str] if isinstance(option, TextByView) else str
        flags = flag(name)
        if not option.metavar:
            kind, flags = bool, f"{flags}/{flag(f'no_{name}')}"
        metavar = option.metavar or None
        about = typer.Option(flags, metavar=metavar, help=_(option.help), rich_help_panel=_("Figure"))
        hint = Annotated[kind | None, about]
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


@_with_figure_options
def export(
    options: Options,
    output: Annotated[
        str,
        typer.Option("--output", "-o", metavar="FILE", help=_("Ends in .png .svg .pdf .gif .mp4 .html .csv or .py.")),
    ],
    view: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help=_("Some of: curve, map, surface, loss, fit, sweep, basins."))
    ] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help=_(SIZE_HELP))] = None,
    theme: Annotated[str | None, typer.Option(metavar="NAME", help=_("print, light or dark."))] = None,
    step: Annotated[str | None, typer.Option(metavar="N", help=_(STEP.help))] = None,
    seconds: Annotated[str | None, typer.Option(metavar="X", help=_(SECONDS.help))] = None,
    fps: Annotated[str | None, typer.Option(metavar="N", help=_(FPS.help))] = None,
    orbit: Annotated[bool, typer.Option("--orbit", help=_("Circle the 3-D views once during the video."))] = False,
    student: Annotated[
        bool, typer.Option("--student", help=_("Leave out the answers, in a .toml or .html file."))
    ] = False,
    overwrite: Overwrite = False,
    **figure: Any,
) -> None:
    if student and not output.lower().endswith(".html"):
        export_for_students(options, output, overwrite)
        return
    recorded = recording_named(options)
    request = Request.of(output, view or None, size, theme, step, seconds, fps, orbit, recorded is not None, figure)
    protect_inputs(request.path, [recorded, options.stored, *inputs_of(options)])
    if not overwrite:
        protect_work(request.path)
    with progress(_("Exporting")):
        if recorded:
            from gdviz.export.recordings import export_recording
            from gdviz.recording.storage import load_all

            notes = export_recording(load_all(recorded), request)
        elif request.kind == "html":
            from gdviz.export.handout.writing import export_handout

            document, index = options.document()
            notes = export_handout(document, request, None if options.scene is None else index, student)
        else:
            notes = write(prepare(options.experiment()), request)
    for note in notes:
        print(f"gdviz: {note}", file=sys.stderr)
    print(_("Wrote {path}.").format(path=request.path))
