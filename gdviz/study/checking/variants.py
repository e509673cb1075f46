"""The set-ups that a program may have followed, where it differs from the one that was given: its scaling and loss."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.settings import split_spec
from gdviz.problems.fit import Fit, is_linear
from gdviz.problems.fitting import model_kind
from gdviz.problems.losses import LOSSES, Squared
from gdviz.problems.models import Standard
from gdviz.study.checking.printout import Printout
from gdviz.study.checking.readings import readings
from gdviz.study.checking.result import reference
from gdviz.study.race import Race

Variant = tuple[Race, tuple[str, ...]]
"""A race, and notes on how it differs."""


def usual_variants(race: Race, printout: Printout) -> list[Variant]:
    """With and without scaling, for each squared loss that the printed one may be. The given set-up comes first."""
    variants = list(_scalings(race))
    if not (isinstance(race.f, Fit) and isinstance(race.f.loss, Squared)) or printout.first_loss is None:
        return variants
    losses = [
        each.f.value(reading.attempt.own(reading.attempt.points[:2].T))
        for each, _notes in ([] if printout.of_loss else variants)
        for reading in readings(each, printout)
    ]
    kinds = {"mse": 1.0, "half-mse": 0.5, "sse": float(race.f.rows)}
    own = split_spec(race.experiment.problem.loss)[0]
    means = np.concatenate([race.f.value(race.start)[None], *losses]) / kinds[own]
    names = sorted(kinds, key=lambda name: name != own)
    telling = [name for name in names if (np.abs(kinds[name] * means / printout.first_loss - 1) < 0.005).any()]
    found: list[Variant] = []
    for name in telling[:1] or names[: None if printout.of_loss else 1]:
        note = _("Your printed loss is this one: {loss}.").format(loss=LOSSES[name].formula)
        found += variants if name == own else _scalings(reference(race.experiment, loss=name), note)
    return found


def _scalings(race: Race, *notes: str) -> Iterator[Variant]:
    yield race, notes
    if race.f.rows and model_kind(race.experiment.problem.model)[0] != "formula":
        other = reference(race.experiment, scale="none" if race.f.scaled else "standard")
        note = _("Your program scales its features.") if other.f.scaled else _("Your program does not scale features.")
        yield other, (*notes, note)


def rare_variants(usual: list[Variant]) -> Iterator[Variant]:
    """With the features scaled in each other way that courses teach."""
    for race, notes in usual:
        f = race.f
        if not (is_linear(f) and f.scaled and 0 < f.data.x.shape[1] == len(f.names) - 1 and f.rows > 1):
            continue
        x = f.data.x
        low, high, mean = x.min(axis=0), x.max(axis=0), x.mean(axis=0)
        for formula, shift, spread in (
            ("(x − mean) / std(ddof=1)", mean, x.std(axis=0, ddof=1)),
            ("(x − min) / (max − min)", low, high - low),
            ("(x − mean) / (max − min)", mean, high - low),
            ("x / max", 0 * mean, high),
        ):
            if spread.all():
                other = f.rescaled(Standard(shift, spread))
                note = _("Your program scales each feature as {formula}, which serves as well.").format(formula=formula)
                kept = (each for each in notes if each != _("Your program scales its features."))
                yield replace(race, f=other, start=other.from_user(np.array(race.given_start))), (*kept, note)
