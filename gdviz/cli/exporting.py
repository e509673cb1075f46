"""`gdviz export`."""

import sys
from typing import Any

from gdviz.cli.marking import export_for_students
from gdviz.cli.output import progress
from gdviz.cli.setup import OVERWRITE, recording_named, setup_command
from gdviz.cli.usage import Option
from gdviz.core.files import protect_inputs
from gdviz.core.i18n import N_, _
from gdviz.experiment.files.saving import inputs_of
from gdviz.experiment.options import Options
from gdviz.experiment.race import prepare
from gdviz.export import export as write
from gdviz.export.figures.options import FIGURE_OPTIONS, TextByView, flag
from gdviz.export.overwriting import protect_work
from gdviz.export.request import FPS, SECONDS, SIZE_HELP, STEP, Request


def _figure_option(name: str) -> Option:
    option = FIGURE_OPTIONS[name]
    off_flag = "" if option.metavar else flag(f"no_{name}")
    repeats = isinstance(option, TextByView)
    return Option(flag(name), option.metavar, option.help, off_flag=off_flag, repeats=repeats, panel=N_("Figure"))


@setup_command(
    Option("--output", "FILE", N_("Ends in .png .svg .pdf .gif .mp4 .html .csv or .py."), short="-o", required=True),
    Option("--view", "A,B", N_("Some of: curve, map, surface, loss, fit, sweep, basins."), repeats=True),
    Option("--size", "WxH", SIZE_HELP),
    Option("--theme", "NAME", N_("print, light or dark.")),
    Option("--step", "N", STEP.help),
    Option("--seconds", "X", SECONDS.help),
    Option("--fps", "N", FPS.help),
    Option("--orbit", "", N_("Circle the 3-D views once during the video.")),
    Option("--student", "", N_("Leave out the answers, in a .toml or .html file.")),
    OVERWRITE,
    *map(_figure_option, FIGURE_OPTIONS),
)
def export(
    options: Options,
    output: str,
    view: list[str] | None,
    size: str | None,
    theme: str | None,
    step: str | None,
    seconds: str | None,
    fps: str | None,
    orbit: bool,
    student: bool,
    overwrite: bool,
    **figure: Any,
) -> None:
    if student and not output.lower().endswith(".html"):
        export_for_students(options, output, overwrite)
        return
    recorded = recording_named(options)
    request = Request.of(output, view, size, theme, step, seconds, fps, orbit, recorded is not None, figure)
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
