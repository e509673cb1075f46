"""What a diagnosis is made of."""

from dataclasses import dataclass, field
from typing import Any

from gdviz.core.i18n import _
from gdviz.core.numbers import digits_apart, show
from gdviz.diagnosis.causes import Cause
from gdviz.diagnosis.probes import ROUNDING
from gdviz.experiment.plots import Plot

_COMPARED = ("lr", "lr_limit"), ("loss", "lower_loss"), ("loss", "first_loss")
"""Pairs of numbers that a message shows with enough digits to tell them apart."""
_LARGEST_IN_FULL = 1e7
"""Larger numbers are shown with an exponent."""


@dataclass(frozen=True)
class Evidence:
    """Where to look: the step, the plot that shows it best, and whether the curvature ellipse helps."""

    step: int
    plot: Plot
    ellipse: bool = False


@dataclass(frozen=True)
class Finding:
    """A `cause`, put into words. `values` are the numbers behind the message."""

    code: str
    title: str
    message: str
    values: dict[str, float]
    evidence: Evidence
    cause: Cause = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("code", "title", "message", "values")}


@dataclass(frozen=True)
class Diagnosis:
    """The most important finding comes first. `hopeless` says why nothing can fix the run, where that is so."""

    verdict: str
    findings: tuple[Finding, ...] = ()
    hopeless: str = ""
    starts: tuple[tuple[float, ...], ...] = ()
    """Starts that promise to do better, in the user's units."""
    least: float | None = None
    """The loss at the minimum that the run was heading for, where one was found."""
    healthy: bool = False
    """Whether there is nothing to fix: the run converged, is learning well or was stopped early, with no finding."""

    @property
    def codes(self) -> list[str]:
        return [finding.code for finding in self.findings]

    def has(self, cause: Cause) -> bool:
        """Whether a finding has this general cause, or a special case of it."""
        return any(finding.cause.general is cause for finding in self.findings)


def found(cause: Cause, message: str, evidence: Evidence, **values: Any) -> Finding:
    """A finding whose message is filled in from `values`. The numbers among them are kept with it."""
    numbers: dict[str, float] = {}
    for key, value in values.items():
        if isinstance(value, int):
            numbers[key] = value
        elif not isinstance(value, str):
            numbers[key] = float(value)
    digits = 3
    for one, other in _COMPARED:
        if one in numbers and other in numbers and abs(numbers[one] - numbers[other]) > ROUNDING * abs(numbers[one]):
            digits = digits_apart(numbers[one], numbers[other], digits)
    words = {key: _worded(value, digits) for key, value in numbers.items()}
    return Finding(cause.code, _(cause.title), message.format(**values | words), numbers, evidence, cause)


def _worded(value: float, digits: int) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    if 10**digits <= abs(value) < _LARGEST_IN_FULL:
        rounded = float(f"{value:.{digits}g}")
        return f"{rounded:,.0f}"
    return show(value, digits)
