"""How the rate changes over a run."""

from typing import ClassVar

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import N_, _
from gdviz.core.settings import Configurable, from_spec, setting


class Schedule(Configurable):
    """The same rate at every step."""

    title: ClassVar[str] = N_("Constant")

    warmup: int = setting(0, N_("Steps over which the rate climbs to its full value."), 0, whole=True, slider=(0, 200))

    def shape(self, k: Array, total: int) -> Array:
        return np.ones(len(k))

    def factors(self, k: Array, total: int) -> Array:
        """What multiplies the rate after each of `k` steps have been taken, in a run of `total` steps.

        The warm-up takes equal strides, the first of them above zero. It multiplies the schedule's own shape.
        """
        return np.asarray(self.shape(k, total) * np.minimum((k + 1) / max(self.warmup, 1), 1.0))


CONSTANT = Schedule.of({})


class StepDecay(Schedule):
    """factor ^ ⌊k / every⌋, as PyTorch's StepLR."""

    title = N_("Step decay")

    every: int = setting(100, N_("Steps between cuts of the rate."), 1, whole=True, log=True, slider=(1, 1000))
    factor: float = setting(0.5, N_("What each cut multiplies the rate by."), 0, 1, ends="(]", slider=(0.01, 1))

    def shape(self, k: Array, total: int) -> Array:
        return np.asarray(self.factor ** (k // self.every))


class Exponential(Schedule):
    """factor ^ k, as PyTorch's ExponentialLR."""

    title = N_("Exponential")

    factor: float = setting(0.99, N_("What each step multiplies the rate by."), 0, 1, ends="(]", slider=(0.9, 1))

    def shape(self, k: Array, total: int) -> Array:
        return np.asarray(self.factor**k)


class InverseTime(Schedule):
    """1 / (1 + decay k)."""

    title = N_("Inverse time")

    decay: float = setting(0.01, N_("The rate is divided by 1 + decay × step."), 0, log=True, slider=(1e-4, 1))

    def shape(self, k: Array, total: int) -> Array:
        return 1 / (1 + self.decay * k)


class Cosine(Schedule):
    """(1 + cos(π k / total)) / 2, as PyTorch's CosineAnnealingLR."""

    title = N_("Cosine")

    def shape(self, k: Array, total: int) -> Array:
        return np.asarray((1 + np.cos(np.pi * np.minimum(k / max(total, 1), 1))) / 2)


SCHEDULES: dict[str, type[Schedule]] = {
    "constant": Schedule,
    "step": StepDecay,
    "exponential": Exponential,
    "inverse-time": InverseTime,
    "cosine": Cosine,
}


def schedule_from(spec: str) -> Schedule:
    """From text such as `step:every=10,factor=0.5`."""
    return from_spec(spec, SCHEDULES, _("schedule"), "schedule")
