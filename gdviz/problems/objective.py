"""What an optimizer descends."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import along, summed
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.markup import Equation
from gdviz.core.symbols import all_subscripted
from gdviz.formula.graph import Node
from gdviz.problems.algebra import differences
from gdviz.problems.constraints.feasible_set import FeasibleSet
from gdviz.problems.fits.penalty import soft_threshold
from gdviz.problems.models.network import Network
from gdviz.problems.models.whitening import Coordinates
from gdviz.problems.scripts.excerpts import Excerpts

Floats = tuple[float, ...]

MOST_FOR_MATRIX = 2000
"""With more parameters, a D x D matrix takes too much time and memory."""


class Objective(ABC):
    """A loss over D parameters. Every position has shape (D, *batch); one point is (D,).

    Positions are in the objective's own coordinates, which `to_user` turns into the user's units. Outside its domain,
    or past overflow, it gives NaN or infinity. Callers silence numpy's warnings.

    A subclass gives `names`, `value` and `gradient`. The rest are capabilities with cautious defaults. Code outside
    this package asks for those, and never for the class.
    """

    names: tuple[str, ...]

    rows = 0
    """How many data rows the loss is made of. Mini-batches need more than 0."""

    cost = 10.0
    """Roughly the arithmetic operations in one gradient. It sizes blocks of steps and grids."""

    smooth = True
    """False where the gradient can jump, as with abs."""

    curved = True
    """False where the loss is made of flat pieces, so that its Hessian says nothing."""

    total = True
    """False where some positions lie outside the domain, as with log."""

    unbounded = True
    """False where the loss is known never to fall without limit."""

    zero_is_enough = False
    """True where a loss of zero marks a minimum, and there are too many such for curvature to tell."""

    convex = False
    """True where every flat point is known to be a lowest one."""

    floor = -np.inf
    """A value that the loss is known never to be under."""

    loss_tolerance = np.inf
    """How far above its minimum the loss may be at a point that has arrived, where the loss has a scale of its own."""

    epsilon = float(np.finfo(float).eps)
    """The relative rounding of its values and gradients."""

    scaled = False
    """True where positions differ from the user's units."""

    whitened = False
    """True where, besides, each coordinate is a mixture of the user's parameters."""

    thread_safe = True
    """False where two threads must not evaluate it at once."""

    quadratic = False
    """True where the Hessian is the same everywhere."""

    linear = False
    """True for a linear, polynomial or logistic model of data, whose first parameter is the intercept."""

    classifies = False
    """True for a model that predicts classes."""

    opaque = False
    """True for the user's own code. It does not say whether it is smooth, and may change after a run."""

    shares_pass = False
    """True where `value_and_gradient` is quicker than the two apart."""

    default_range: Floats | None = None
    """Low and high for each parameter, where the loss comes with a region that is worth drawing."""

    constraints: FeasibleSet | None = None

    l1: Array | None = None
    """Shape (D,): with an L1 penalty, the weight of each coordinate's absolute value.

    `value` includes the penalty. `gradient` and `hessian` are those of the rest, and `proximal` takes care of it.
    """

    @property
    def composite(self) -> bool:
        """Whether it has constraints or an L1 penalty, so that its gradient need not vanish at a minimum."""
        return self.constraints is not None or self.l1 is not None

    def proximal(self, theta: Array, rate: Any) -> Array:
        """Soft-threshold positions (D, *batch) by `rate` times the L1 weights, and project them onto the region."""
        if self.l1 is not None:
            theta = soft_threshold(theta, rate * along(self.l1, theta.ndim))
        if self.constraints is not None and self.constraints.region is not None:
            theta = self.constraints.region.project(theta)
        return theta

    def _plus_l1(self, value: Array, theta: Array) -> Array:
        if self.l1 is None:
            return value
        return np.asarray(value + summed(along(self.l1, theta.ndim) * np.abs(theta)))

    @property
    def understood(self) -> str:
        """The formula as it was read, where the loss is one."""
        return ""

    def equations(self, l1: float) -> tuple[Equation, ...]:
        """The loss as mathematics, with an L1 penalty of this strength, after any model that it uses.

        Empty where it is the user's own code.
        """
        return ()

    @property
    def affords_hessian(self) -> bool:
        """Whether a Hessian is worth its time and memory. Where not, nothing may build a D x D array."""
        return True

    @property
    def validation(self) -> "Objective | None":
        """The same loss, without any penalty, over rows that it is not trained on."""
        return None

    @property
    def network(self) -> Network | None:
        """The layers, where it is the loss of a network."""
        return None

    @property
    def exact(self) -> Array | None:
        """A minimum (D,) by linear algebra, where that gives one."""
        return None

    @property
    def known_minima(self) -> Array:
        """Shape (N, D): the global minima that a catalogue lists."""
        return np.zeros((0, len(self.names)))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data and the parameters on the way from the file."""
        return ()

    @property
    def labels(self) -> tuple[str, ...]:
        """The names as they are shown, in the user's language."""
        return all_subscripted(self.names)

    scalar_gradient: Callable[[Floats], Floats] | None = None
    """The gradient on Python floats, equal to the last bit, where there is one. Small single runs are faster on it."""

    @property
    def graph(self) -> tuple[Node, ...] | None:
        """For compiling: the gradient's D components and then perhaps the loss without L1, equal to the last bit."""
        return None

    @abstractmethod
    def value(self, theta: Array) -> Array:
        """The loss, shape (*batch), at positions `theta` (D, *batch)."""

    @abstractmethod
    def gradient(self, theta: Array) -> Array:
        """The gradient, shape (D, *batch), at positions `theta` of the same shape."""

    def value_and_gradient(self, theta: Array) -> tuple[Array, Array]:
        """Both, equal to the last bit to what `value` and `gradient` give."""
        return self.value(theta), self.gradient(theta)

    def quick_gradient(self) -> Callable[[Array], Array]:
        """`gradient` for positions (D, B), in a form for very many calls that need agree with it only to rounding."""
        return self.gradient

    def hessian(self, theta: Array) -> Array:
        """Shape (D, D, *batch). Unless overridden, by central differences of the gradient."""
        slopes = differences(self.gradient, theta)
        return np.asarray((slopes + slopes.swapaxes(0, 1)) / 2)

    def score(self, theta: Array) -> float | None:
        """At one position (D,): a classifier's accuracy, or a regression's R². None without data."""
        return None

    def default_start(self, seed: int) -> Array | None:
        """Shape (D,), in the user's units, where the loss comes with a start."""
        return None

    def calibrate(self, theta: Array) -> None:  # noqa: B027
        """Measure what only a trial can show, such as `epsilon`, near the start (D,)."""

    def check_gradient(self, theta: Array) -> None:  # noqa: B027
        """Raise `InputError` if a gradient that the user supplied is wrong near the start (D,)."""

    def source(self, curved: bool, excerpts: Excerpts) -> list[str]:
        """The parts of a stand-alone script that define a class `Objective`, and `to_user` if it is scaled.

        Args:
            curved: whether a racer needs the Hessian.
            excerpts: gathers the functions and classes that those parts use.
        """
        raise InputError(_("A script can be written for a formula or for data, but not for your own function."))

    def raise_user_error(self, theta: Array) -> None:  # noqa: B027
        """Raise whatever fault of the user's own code lies behind a NaN at positions (D, B) that a run has reached."""

    def restricted(self, rows: Array) -> "Objective":
        """The same loss over the data rows whose indices are `rows` (N,)."""
        return self

    def unrestricted(self) -> "Objective":
        """The loss that this one is a mini-batch of, or itself."""
        return self

    @property
    def batch_share(self) -> float:
        """The multiple of the unrestricted loss that a mini-batch's is on average. Under 1 for a sum over the rows."""
        return 1.0

    @property
    def sum_of_squares(self) -> bool:
        """Whether the loss is a sum of squared residuals and a constant. It then gives `residual_jacobian`."""
        return False

    @property
    def pilot_coordinates(self) -> Coordinates | None:
        """Where a nonlinear model was whitened at one fit, how its coordinates mix the user's parameters."""
        return None

    def residual_jacobian(self, theta: Array) -> Array:
        """Shape (*batch, M, D): the residuals' Jacobian A at positions (D, *batch), or a matrix with the same AᵀA."""
        raise NotImplementedError

    def sampled(self, most: int) -> "Objective":
        """A stand-in over at most so many rows, for searches that only need the loss's rough shape."""
        return self

    def conditioned(self) -> "Objective":
        """The same loss in coordinates that lose no direction to rounding, if these do and better ones are known."""
        return self

    def newton_step(self, g: Array) -> Array | None:
        """H⁻¹g for gradients (D, B), where the Hessian is the same everywhere."""
        return None

    def unresolved_decrease(self, theta: Array) -> Array:
        """For positions (D, B): how far the loss may fall along directions that its Hessian loses to rounding."""
        return np.zeros(theta.shape[1])

    def inactive_parameters(self, theta: Array) -> Array:
        """For positions (D, B): which of the user's parameters change no prediction there, though elsewhere they do."""
        return np.zeros(theta.shape, bool)

    def stranded(self, theta: Array) -> Array:
        """For positions (D, B): which the model's own workings show to be no minimum, however level the loss is."""
        return np.zeros(theta.shape[1], bool)

    def digits_needed(self, theta: Array, least: int) -> int:
        """How many significant digits, at `least`, the user's parameters need to give the same fit as `theta` (D,)."""
        if self.loss_tolerance == np.inf:
            return least
        digits, given = range(least, 18), self.to_user(theta)
        rounded = np.array([[float(f"{value:.{count}g}") for count in digits] for value in given])
        change = np.abs(self.value(self.from_user(rounded)) - self.value(theta))
        return next((count for count in digits if change[count - least :].max() <= self.loss_tolerance / 100), 17)

    def to_user(self, theta: Array) -> Array:
        """From positions (D, *batch) to the user's parameters, of the same shape."""
        return theta

    def from_user(self, theta: Array) -> Array:
        """The inverse of `to_user`."""
        return theta
