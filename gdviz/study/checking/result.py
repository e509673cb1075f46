"""The answer of a check, and the set-up that it is made against."""

from dataclasses import dataclass
from typing import Any

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.numbers import digits_apart, show
from gdviz.study.changes import with_problem
from gdviz.study.diagnosis import rate_limit
from gdviz.study.experiment import Experiment, Recorded
from gdviz.study.race import Race, prepare


@dataclass(frozen=True)
class Check:
    """`shown` draws the user's path against the right one."""

    ok: bool
    first_wrong_step: int | None
    mistake: str | None
    values: dict[str, float]
    message: str
    shown: Experiment | None = None

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "shown"}


def reference(experiment: Experiment, scaled: bool) -> Race:
    """The chosen racer alone. Unless `scaled`, the features are as in the file, as in a plain program."""
    if experiment.problem.data is not None and not scaled:
        experiment = with_problem(experiment, experiment.problem.but(scale="none"))
    racer = experiment.racers[experiment.chosen]
    return prepare(experiment.but(racers=(racer.but(hidden=False),)).with_view(chosen=0))


def with_path(race: Race, name: str, path: Array, lr: float) -> Experiment:
    """With `path` (N, D), in the user's units, in place of any earlier one of that name, and starting where it does."""
    recorded = Recorded(name, tuple(map(tuple, path.tolist())))
    others = tuple(each for each in race.experiment.paths if each.name != name)
    return race.experiment.but(start=recorded.points[0], paths=(*others, recorded)).with_racer(0, lr=lr)


def rate_warning(shown: Experiment, factor: float = 1.0) -> tuple[str, dict[str, float]]:
    """A sentence if the rate, or the rate times the user's stray factor, is above the stable limit."""
    race = prepare(shown)
    lr, limit = race.plans[0].lr, rate_limit(race, 0)
    if limit is None or max(lr, lr * factor) < limit:
        return "", {}
    text = _("Also, the rate {lr} is too large: from this start, even correct steps overshoot above {limit}.")
    if lr < limit:
        lr *= factor
        text = _("In effect your rate is {lr}, which is above the stable limit of {limit}.")
    digits = digits_apart(lr, limit)
    return text.format(lr=show(lr, digits), limit=show(limit, digits)), {"lr_limit": limit}
