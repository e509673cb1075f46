"""The Python API.

Each function starts from a `source`, from the keywords of `Setup`, or from both, and raises `InputError` for bad input.
In shapes, D is the number of parameters.
"""

import atexit
import gc
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, Unpack, cast, overload

import numpy as np

from gdviz.analysis import tune as tuner
from gdviz.analysis.mapping import basins_of, sweep_of
from gdviz.api.displayed import Displayed
from gdviz.api.marking import assigned_scene, mark
from gdviz.api.paths import check_paths, steps_in
from gdviz.api.results import Basins, Check, Result, Sweep, TunedResult, displayed_as
from gdviz.api.sources import File, Source, earlier_race, options_of, prepared, recording_of, remember, with_its_file
from gdviz.api.watching_cost import CostWatch
from gdviz.api.watching_torch import TorchWatch
from gdviz.checking import check_gradient, check_trace
from gdviz.core import Array
from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose, protect_inputs, user_path
from gdviz.core.i18n import _, sentences
from gdviz.core.settings import setting
from gdviz.core.types import check_arguments
from gdviz.diagnosis.results import run_race
from gdviz.experiment.files import saving
from gdviz.experiment.plugins import register
from gdviz.experiment.race import prepare
from gdviz.experiment.setup import Setup
from gdviz.export import export
from gdviz.export.figures.options import FIGURE_OPTIONS, FigureOptions
from gdviz.export.notebook.cell import display, in_notebook, ipython
from gdviz.export.notebook.drawing import can_open_window
from gdviz.export.overwriting import protect_work
from gdviz.export.request import Request, layout_with
from gdviz.homework.assignment import write_student_copy
from gdviz.homework.judging import breach
from gdviz.optimizers import OPTIMIZERS, Optimizer
from gdviz.recording import storage
from gdviz.recording.recording import Recording

__all__ = ["InputError", "Optimizer", "Result", "mark", "register", "setting"]


class SaveOptions(Setup, FigureOptions, total=False):
    """The keywords that `save` does not list."""


def run(source: Source = None, /, **setup: Unpack[Setup]) -> Result:
    """Run the race.

    Args:
        source: an experiment file, a table's file, an earlier result or watch, or what a map's `replay` gives.
        **setup: the command's set-up options, with `_` for `-`, such as `formula="x^2"`, `start=[1, 2]` or
            `optimizers=["adam:lr=0.1", "bfgs"]`. They override `source`. Without one, give exactly one of `lesson`,
            `function`, `formula` and `data`.

    Returns:
        The names of the `parameters`, the `start` (D,), and one of `runs` for each racer. A run has `status`, `steps`,
        `theta` (D,), `loss`, `path` (steps + 1, D), `losses` (steps + 1,), `verdict`, `findings` and `fix`. Positions
        are in the user's units. A fit's run also has `score`, `validation`, `predict` and `predict_proba`.
    """
    options = options_of(source, setup)
    document, index, race = prepared(source, options)
    assigned = assigned_scene(source, options, race)
    result = Result.of(run_race(race, None if options.base else options), assigned=assigned)
    remember(result, source, document, index)
    return result


def show(
    source: Source | TorchWatch = None,
    /,
    *,
    paths: Mapping[str, Any] | None = None,
    play: bool = False,
    block: bool | None = None,
    **setup: Unpack[Setup],
) -> None:
    """Open the window. In a notebook that has no display, show the result in the cell instead.

    Args:
        source: as for `run`. With no source, set-up or paths, the window opens on the last work.
        paths: descents recorded elsewhere, by name. Each is an array, a tensor or a list of them, of shape (N, D).
        play: whether to start playing at once.
        block: whether to wait until the window is closed. By default it waits, except under IPython.
        **setup: as for `run`.
    """
    check_arguments(show, play=play, block=block)
    is_inline = in_notebook() and not can_open_window()
    if is_inline and isinstance(source, Displayed) and not (setup or paths):
        _show_inline(source, play)
        return
    document, index, race, recording = None, 0, None, None
    if isinstance(source, TorchWatch):
        recording = recording_of(source, paths, setup)
    elif source is not None or setup or paths:
        options = options_of(source, setup)
        document, index, race = prepared(source, options, paths)
        check_paths(race)
        assigned = assigned_scene(source, options, race)
        if race.experiment.goal and (assigned is None or breach(assigned, race)):  # It is not the scene that was set.
            document = document.with_scene(index, race.experiment.but(goal=None))
    if is_inline:
        if race is None:
            raise InputError(_("There is no display to open a window on. Give a result or a set-up to show it here."))
        _show_inline(Result.of(run_race(race)), play)
        return
    from gdviz.ui.application import launch
    from gdviz.views.display import keep_kernel_listening, qt_application

    app = qt_application(needs_display=True)
    shell = ipython()
    if shell and not block and not str(getattr(shell, "active_eventloop", None)).startswith("qt"):
        shell.enable_gui("qt")
        keep_kernel_listening(app)
    gc.collect()  # What is left of closed windows must be freed on this thread, not on one of the new window's.
    if block is None:
        block = shell is None
    findings = source.findings if isinstance(source, CostWatch) else []
    warning = "\n".join(": ".join(filter(None, [each.where, each.title, each.message])) for each in findings)
    application = launch(document, index, play=play, block=block, prepared=race, watch=recording, warning=warning)
    if not block:  # Qt aborts if Python ends while the window's threads still run.
        close = application.context.close
        atexit.register(close)
        application.finished.connect(lambda: atexit.unregister(close))


def save(
    file: File,
    source: Source | TorchWatch = None,
    /,
    *,
    paths: Mapping[str, Any] | None = None,
    views: str | Sequence[str] | None = None,
    size: tuple[int, int] | str | None = None,
    theme: Literal["print", "light", "dark"] | None = None,
    step: float | None = None,
    seconds: float | None = None,
    fps: int | None = None,
    orbit: bool = False,
    student: bool = False,
    overwrite: bool = False,
    **options: Unpack[SaveOptions],
) -> None:
    """Write a figure, a video, a table, a script or an experiment.

    Args:
        file: its suffix says what to write: .png, .svg or .pdf; .gif or .mp4; .html; .csv; .py; or .toml.
            A .toml file keeps a figure's options for later exports.
            A watched PyTorch training makes a figure, a table or a recording, .gdrec.
        source: as for `run`.
        paths: as for `show`.
        views: some of "curve", "map", "surface", "loss", "fit", "network", "confusion", "sweep" and "basins".
        size: a picture's width and height in pixels, or its size on paper, such as "3.25x2.4in".
        theme: a picture's colours.
        step: the step up to which the runs are shown. By default they are shown to the end.
        seconds: a video's length.
        fps: a video's frames a second. By default 30, or 20 for a GIF.
        orbit: whether the 3-D views circle once during a video.
        student: whether to leave out the answers, in a lesson's .toml copy or its web page.
        overwrite: whether to replace a file that holds other work. An input, or the running script, never is.
        **options: the set-up, as for `run`, and a picture's `preset`, `title`, `show_formula`, `font`, `font_size`,
            `line_width`, `dpi`, `contours`, `legend`, `notes`, `arrows`, `transparent`, `view_title`, `x_label`,
            `y_label` and `z_label`. Sizes are in points. The last four take text, or a dictionary by view.
    """
    check_arguments(save, file=file, views=views, size=size, theme=theme, step=step, seconds=seconds, fps=fps)
    check_arguments(save, orbit=orbit, student=student, overwrite=overwrite)
    request, figure = None, {name: value for name, value in options.items() if name in FIGURE_OPTIONS}
    setup = cast(Setup, {name: value for name, value in options.items() if name not in FIGURE_OPTIONS})
    if Path(file).suffix.lower() != (storage.SUFFIX if isinstance(source, TorchWatch) else ".toml"):
        request = Request.of(
            file, views, size, theme, step, seconds, fps, orbit, isinstance(source, TorchWatch), figure
        )
    if isinstance(source, TorchWatch):
        for name in figure if request is None else ():
            note = _("--{option} has no effect on a .{kind} file.")
            warnings.warn(note.format(option=name.replace("_", "-"), kind=Path(file).suffix[1:]), stacklevel=2)
        _save_recording(recording_of(source, paths, setup), file, request, overwrite)
        return
    asked = options_of(source, setup)
    document, index, race = prepared(source, asked, paths)
    check_paths(race)
    if request is None and (figure or views or size or theme):
        scene = document.scenes[index]
        layout = layout_with(scene.view.figure, views, size, theme, figure)
        document = document.with_scene(index, scene.with_view(figure=layout))
    inputs = [*saving.inputs_of(asked), *_code_files(asked.function)]
    is_page = request is not None and request.kind == "html"
    with _keeping_other_work():
        if student and not is_page:
            for note in write_student_copy(document, Path(file), inputs, overwrite):
                warnings.warn(note, stacklevel=2)
            return
        if request is None:
            path = saving.checked_path(Path(file), inputs)
            saving.save(with_its_file(source, document, index, path), path, overwrite=overwrite, prepared=race)
            return
        protect_inputs(request.path, [asked.stored, *inputs])
        if not overwrite:
            protect_work(request.path)
    if is_page:
        from gdviz.export.handout.writing import export_handout

        notes = export_handout(document, request, None if asked.scene is None else index, student)
    else:
        notes = export(race, request)
    for note in notes:
        warnings.warn(note, stacklevel=2)


def sweep(
    source: Source = None, /, *, vary: Mapping[str, float | Sequence[float] | Array | str], **setup: Unpack[Setup]
) -> Sweep:
    """Run one racer at each value of one or two settings.

    Args:
        source: as for `run`.
        vary: each setting's values, as in `{"lr": [0.1, 0.5], "beta": "0..0.99/50"}`. Text is LOW..HIGH/COUNT.
            There are also `l1` and a formula's constants, and for a fit `l2`, `degree` or `width`, and `batch_size`.
        **setup: as for `run`, with at most one optimizer.

    Returns:
        The values tried, as `axes`, and the arrays `status`, `steps` and `loss`, with one dimension for each setting.
        A status is 0 converged, 1 stalled, 2 max-steps, 3 diverged, 4 undefined or 5 early-stop.
        Also `lr` and `theta`, and for a fit `training_loss`, `validation_loss` and `validation_score`.
        `best` is a cell, and `replay(cell)` gives a source.
    """
    check_arguments(sweep, vary=vary)
    axes: list[str | tuple[str, Array]] = []
    for name, values in vary.items():
        axes.append(f"{name}={values}" if isinstance(values, str) else (name, np.ravel(values)))
    return displayed_as(Sweep, sweep_of(options_of(source, setup), axes, earlier_race(source)))


def basins(source: Source = None, /, *, size: int = 256, **setup: Unpack[Setup]) -> Basins:
    """Run one racer from each start on a grid over `range`, and say where each ends.

    Args:
        source: as for `run`.
        size: the number of starts along each side.
        **setup: as for `run`, with at most one optimizer.

    Returns:
        The N `minima` (N, D), their `shares` (N,) of the starts, and the share left `unfinished`. The grids `label`,
        `steps` and `status` have shape (size, size), or (size, 1) with one parameter. A label is an index into
        `minima`, or -1. With scaled features, `minima` are scaled too.
    """
    check_arguments(basins, size=size)
    return displayed_as(Basins, basins_of(options_of(source, setup), size, earlier_race(source)))


def tune(source: Source = None, /, *, seeds: int = 1, **setup: Unpack[Setup]) -> TunedResult:
    """Find each racer's best rate under one shared budget, and run it at that rate.

    Args:
        source: as for `run`.
        seeds: each rate is judged by its median over so many seeds.
        **setup: as for `run`.

    Returns:
        What `run` gives at the best rates, and `tuning`, which says how they were found.
    """
    check_arguments(tune, seeds=seeds)
    document, index, race = prepared(source, options_of(source, setup))
    tuning = tuner.tune(race, seeds)
    result = TunedResult.of(
        run_race(prepare(tuning.experiment, race)), tuning=tuning, seeds=int(tuner.SEEDS.check(seeds))
    )
    remember(result, source, document, index)
    return result


def check(source: Source = None, /, *, trace: Any = None, derived: str | None = None, **setup: Unpack[Setup]) -> Check:
    """Find the mistake in your own work. Give either `trace` or `derived`.

    Args:
        source: as for `run`.
        trace: your program's iterates, the start first: an array or tensors of shape (N, D). Or its printout, as text
            or a file.
        derived: a gradient that you worked out, with one formula for each parameter, such as "2x, 4y".
        **setup: as for `run`: what your program was meant to do.

    Returns:
        `ok`, the `mistake` by name, the `first_wrong_step`, the `values` that show it, and a `message`.
    """
    check_arguments(check, derived=derived)
    if (trace is None) == (derived is None):
        raise InputError(_("Give either trace or derived."))
    experiment = options_of(source, setup).experiment()
    if derived is not None:
        return displayed_as(Check, check_gradient(experiment, derived))
    return displayed_as(Check, check_trace(experiment, steps_in(trace), scaled="scale" in setup))


@overload
def watch() -> TorchWatch: ...
@overload
def watch(cost: Callable[..., Any], /, *, lr: float | None = None) -> CostWatch: ...


def watch(cost: Callable[..., Any] | None = None, /, *, lr: float | None = None) -> CostWatch | TorchWatch:
    """Watch your own loop, in a `with` block.

    Args:
        cost: your loss, as a function of the parameters. Give them to the watch's `step` after each update.
            Without it, a PyTorch training is watched as it stands.
        lr: with `cost`, the rate that you mean to use. A gradient that is off by a constant factor then shows too.

    Returns:
        A watch, which has `findings`, `verdict`, `notes`, `losses` and `path`.
    """
    check_arguments(watch, lr=lr)
    if cost is not None:
        return CostWatch(cost, lr)
    if lr is not None:
        raise InputError(_("lr goes with a cost. A PyTorch training shows its own rate."), "lr")
    return TorchWatch()


@contextmanager
def _keeping_other_work() -> Iterator[None]:
    try:
        yield
    except WouldLose as error:
        raise InputError(sentences(str(error), _("Choose another name, or pass overwrite=True.")), "output") from None


def _save_recording(recording: Recording, file: File, request: Request | None, overwrite: bool) -> None:
    """With no `request`, the recording itself."""
    with _keeping_other_work():
        protect_inputs(user_path(file), _code_files(None))
        if request is None:
            storage.save(recording, user_path(file), overwrite=overwrite)
            return
        if not overwrite:
            protect_work(request.path)
    from gdviz.export.recordings import export_recording

    for note in export_recording(storage.Stored(recording), request):
        warnings.warn(note, stacklevel=3)


def _show_inline(shown: Displayed, play: bool) -> None:
    display(shown.animate() if play else shown)


def _code_files(function: object) -> list[object]:
    """The running script, and the modules that define the user's function and optimizers."""
    code = [function, *(getattr(rule, "__wrapped__", rule) for rule in OPTIMIZERS.values())]
    names = ["__main__", *(getattr(each, "__module__", "") for each in code)]
    return [getattr(sys.modules.get(name), "__file__", None) for name in names]
