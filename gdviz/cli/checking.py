"""`gdviz check`."""

from pathlib import Path

from gdviz.checking import check_gradient, check_trace, read_printout
from gdviz.cli.output import print_json, progress
from gdviz.cli.setup import JSON, setup_command
from gdviz.cli.usage import Option
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.experiment.options import Options


@setup_command(
    Option("--trace", "FILE", N_("The parameters or the loss at each step, as your program printed them."), kind=Path),
    Option("--gradient", "TEXT", N_("The gradient that you derived, such as 2x, 4y.")),
    JSON,
)
def check(options: Options, trace: Path | None, gradient: str | None, json: bool) -> None:
    if (trace is None) == (gradient is None):
        raise InputError(_("Give either --trace or --gradient."))
    with progress(_("Checking")):
        experiment = options.experiment()
        if trace is None:
            result = check_gradient(experiment, gradient or "")
        else:
            result = check_trace(experiment, read_printout(trace), scaled=options.scale is not None)
    if json:
        print_json(result.to_json())
    else:
        print(result.message)
