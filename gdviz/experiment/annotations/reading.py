"""Annotations as the command and the API give them: `PLOT:KIND:NUMBERS:TEXT`."""

import re
from collections.abc import Iterable
from typing import cast, get_args

import numpy as np

from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import _
from gdviz.core.settings import numbers
from gdviz.experiment.annotations import ACROSS, KINDS, WITH_TWO_ENDS, Annotation, Kind, On
from gdviz.experiment.experiment import Experiment
from gdviz.experiment.plots import Plot


def with_annotations(experiment: Experiment, specs: Iterable[str]) -> Experiment:
    """With those of these that it does not have yet. They are for the slice, x axis or sweep that it shows."""
    annotations = list(experiment.view.annotations)
    for spec in specs:
        annotation = _read(spec, experiment)
        _check_plot(annotation.on, experiment)
        if annotation not in annotations:
            annotations.append(annotation)
    return experiment.with_view(annotations=tuple(annotations))


def _read(spec: str, experiment: Experiment) -> Annotation:
    parts = [part.strip() for part in re.split("[:：]", spec, maxsplit=3)]
    if len(parts) < 3:
        message = _("Write the annotation “{text}” as PLOT:KIND:NUMBERS:TEXT, such as map:point:1,1:minimum.")
        raise InputError(message.format(text=spec[:80]), "annotations")
    on, kind, typed, text = cast(tuple[On, Kind, str, str], (*parts, "")[:4])
    if on not in get_args(On):
        raise unknown(_("plot"), on, get_args(On), "annotations")
    if kind not in KINDS:
        raise unknown(_("kind of annotation"), kind, KINDS, "annotations")
    form = "X,Y"
    if kind in ACROSS:
        form = "XY"[ACROSS[kind]]
    elif kind in WITH_TWO_ENDS:
        form = "X0,Y0,X1,Y1"
    values = numbers(typed, "annotations")
    if len(values) != len(form.split(",")):
        message = _("An annotation of the kind “{kind}” is at {form}, not “{text}”.")
        raise InputError(message.format(kind=kind, form=form, text=typed[:80]), "annotations")
    annotation = Annotation(on, 0.0, kind, text=text).placed(np.resize(values, (2, 2)))
    view = experiment.view
    if on == "map":
        return annotation.but(axes=view.axes)
    if on == "sweep" and view.sweep:
        return annotation.but(sweep=view.sweep)
    if on in get_args(Plot) and (view.against != "epochs" or experiment.problem.fit):
        return annotation.but(against=view.against)
    return annotation


def _check_plot(on: str, experiment: Experiment) -> None:
    """Refuse one that could never be drawn, as far as that is known without building a fit."""
    problem, lacking = experiment.problem, set()
    if not problem.fit:
        size = len(experiment.start or problem.objective().names)
        lacking = {"fit", "layers", "map" if size == 1 else "curve"}
    if on in lacking:
        message = _("This problem has no view “{name}”. Choose from: {names}.")
        names = ", ".join(name for name in get_args(On) if name not in lacking)
        raise InputError(message.format(name=on, names=names), "annotations")
