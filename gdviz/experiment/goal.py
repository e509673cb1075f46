"""What a scene asks a student to achieve, and the names of what it may leave free."""

from collections.abc import Collection, Iterable

from gdviz.core.errors import InputError, choices, suggestion, unknown
from gdviz.core.frozen import Frozen
from gdviz.core.i18n import _, sentences
from gdviz.core.settings import Setting
from gdviz.core.text import LONGEST_ITEM
from gdviz.engine.plan import Status
from gdviz.optimizers import BUILT_IN, optimizer_class
from gdviz.problems.kinds import Problem

OF_ANY_SCENE = "lr", "optimizer", "schedule", "clip", "noise", "start", "max_steps", "seed"
OF_DATA = "scale", "batch_size", "shuffle", "l2", "penalize", "model", "features"
OF_NETWORKS = "activation", "init", "width"
NAMES = *OF_ANY_SCENE, "l1", *OF_DATA, *OF_NETWORKS, "degree", "early_stop"
"""All that `free` may hold, besides optimizers' settings and constants."""

BOUNDS = {
    "steps": Setting("steps", 1, low=1, whole=True),
    "evaluations": Setting("evaluations", 1, low=1, whole=True),
    "loss": Setting("loss", 0),
    "validation_loss": Setting("validation_loss", 0),
}


class Goal(Frozen, frozen=True):
    """The student changes only what is `free`. Each number is the most that is allowed."""

    free: tuple[str, ...]
    status: str | None = None
    steps: int | None = None
    loss: float | None = None
    evaluations: int | None = None
    validation_loss: float | None = None

    @property
    def wanted_status(self) -> str | None:
        """With neither a status nor a loss it asks for convergence, so that a quick failure never meets it."""
        if self.status is None and self.loss is None and self.validation_loss is None:
            return Status.CONVERGED.code
        return self.status

    def check(self, problem: Problem, optimizers: Iterable[str]) -> None:
        """Refuse a goal that does not suit a scene with this problem and these racers' optimizers."""
        names = free_names(problem, optimizers, self.free)
        if not self.free:
            raise InputError(sentences(_("A goal must leave something free to change."), choices(names)), "free")
        for name in self.free:
            if name not in names:
                message = _("The goal frees “{name}”, which this scene does not have.").format(name=name[:LONGEST_ITEM])
                raise InputError(sentences(message, suggestion(name, names), choices(names)), "free")
        codes = [status.code for status in Status]
        if self.status is not None and self.status not in codes:
            raise unknown(_("status"), self.status, codes, "status")
        for bound in BOUNDS.values():
            if getattr(self, bound.name) is not None:
                bound.check(getattr(self, bound.name))
        if self.validation_loss is not None and not (problem.fit and problem.fit.validates):
            raise InputError(_("A goal for the validation loss needs validation rows."), "validation_loss")


def free_names(problem: Problem, optimizers: Iterable[str], free: Collection[str] = ()) -> list[str]:
    """What a goal can leave free in a scene with this problem and these racers' optimizers.

    Where the optimizer or the model is `free`, that includes what only another one has.
    """
    settings, fit = _setting_names([*optimizers, *(BUILT_IN if "optimizer" in free else ())]), problem.fit
    names = [OF_ANY_SCENE[0], *settings, *OF_ANY_SCENE[1:], *free_constants(problem), "l1"]
    if fit:
        names += OF_DATA
        if fit.model.names_columns:
            names.remove("features")
        else:
            if fit.model.has_layers or "model" in free:
                names += OF_NETWORKS
            if not fit.model.has_layers or "model" in free:
                names.append("degree")
        if fit.validates:
            names.append("early_stop")
    return list(dict.fromkeys(names))


def free_constants(problem: Problem, optimizers: Iterable[str] = ()) -> list[str]:
    """The constants that a goal can name: not those named like one of `NAMES` or a setting of these optimizers."""
    return [name for name in problem.constant_values if name not in (*NAMES, *_setting_names(optimizers))]


def _setting_names(optimizers: Iterable[str]) -> list[str]:
    return [name for optimizer in optimizers for name in optimizer_class(optimizer).settings()]
