"""What a model is.

Scaling is a change of coordinates: the optimizer moves in scaled ones, and `to_user` gives the file's units back.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gdviz.core import Array
from gdviz.core.markup import Equation
from gdviz.problems.fits.penalty import Penalty, Ridge
from gdviz.problems.models.whitening import Coordinates
from gdviz.problems.scripts.excerpts import Excerpts
from gdviz.problems.scripts.literals import array

Forward = tuple[Array, Callable[[Array], Array]]

_CONSTANT = 1e-14
"""A spread under this share of a column's mean is rounding."""


@dataclass(frozen=True, eq=False)
class Standard:
    """The mean and standard deviation of each of some columns."""

    mean: Array
    spread: Array

    @classmethod
    def of(cls, columns: Sequence[Array] | Array, scale: bool) -> "Standard":
        mean, spread = np.zeros(len(columns)), np.ones(len(columns))
        if not scale:
            return cls(mean, spread)
        for index, column in enumerate(columns):
            mean[index] = column.mean()
            offset = column - mean[index]
            spread[index] = np.sqrt(np.einsum("i,i", offset, offset) / len(offset))
            if spread[index] <= _CONSTANT * abs(mean[index]):  # A constant column becomes all zeros.
                mean[index], spread[index] = column[0], 1.0
        return cls(mean, spread)

    def apply(self, columns: Array) -> Array:
        scaled = np.asarray(columns - self.mean[:, None])
        scaled /= self.spread[:, None]
        return scaled

    def source(self) -> list[str]:
        """Statements that standardise a script's features."""
        return [f"MEAN = {array(self.mean)}", f"SPREAD = {array(self.spread)}", "X = (X - MEAN) / SPREAD"]


@dataclass(frozen=True)
class ModelSource:
    """A model's part of a stand-alone script.

    Attributes:
        setup: statements that prepare the features `X`.
        functions: `forward(theta, x)`, and `to_user(theta)` if the model is scaled and not whitened.
        hessian: the body of the objective's `hessian`, with the fields `share` and `l2` left to fill.
    """

    setup: list[str]
    functions: list[str]
    hessian: str


class Model(ABC):
    """Predictions from D parameters, for B runs at once.

    A subclass gives `names`, `weights`, `cost`, `inputs`, `forward` and `source`, and either gives `hessian` or turns
    `has_hessian` off. The rest have cautious defaults. Arguments have the same meaning in every method:

    - `theta` (D, B): positions, in the coordinates that the optimizer moves in.
    - `x` (rows, F): features, in the file's units.
    - `inputs` (columns, rows): what the method `inputs` made of them, or some of its rows.
    - `slope` and `curve` (B, rows): the loss's first and second derivatives at each prediction.
    """

    names: tuple[str, ...]
    weights: Array
    """What turns each parameter into the weight that L2 penalises, in the file's units. 0 for an intercept."""
    cost: float
    """Roughly the arithmetic operations in one row's gradient."""
    outputs = 1
    """With K above 1, predictions and slopes have shape (B, K, rows)."""
    convex = False
    """True where the predictions are linear in the parameters."""
    smooth = total = True
    """As for an `Objective`."""
    linear = False
    """True where the predictions are an intercept, which comes first, plus weighted columns."""
    planar = False
    """True where, besides, those columns are the features themselves."""
    curved = False
    """True where the model's own curvature gives a loss of flat pieces a Hessian worth reading."""
    has_hessian = True
    """False where the Hessian is left to differences of the gradient."""
    has_jacobian = False
    """True where parameters can become idle or redundant as they move. It then gives `jacobian` and `loses_rank`."""
    coordinates: Coordinates | None = None
    """Where the coordinates are whitened, how they mix the user's parameters."""

    @abstractmethod
    def inputs(self, x: Array) -> Array:
        """Shape (columns, rows): the features as `forward` reads them. Worked out once for a fit."""

    @abstractmethod
    def forward(self, theta: Array, inputs: Array) -> Forward:
        """The predictions (B, rows), and a function from `slope` to the gradient (D, B), summed over the rows."""

    def hessian(self, theta: Array, inputs: Array, slope: Array, curve: Array) -> Array:
        """Shape (D, D, B), from the loss's slope and curvature at each prediction."""
        raise NotImplementedError

    def jacobian(self, theta: Array, inputs: Array) -> Array:
        """Shape (D, B, rows): each prediction's slope along each of the user's parameters."""
        raise NotImplementedError

    def loses_rank(self, theta: Array, inputs: Array) -> Array:
        """Shape (B,): whether rounding hides a direction of the Jacobian."""
        raise NotImplementedError

    def labels(self, feature_titles: Sequence[str]) -> tuple[str, ...]:
        """The D names as they are shown, given the F features' titles."""
        return self.names

    def equation(self, feature_titles: Sequence[str]) -> Equation:
        """What `forward` computes, as mathematics in the user's units."""
        return Equation("f(x)", "f(x)")

    def whitened(self, x: Array, l2: float) -> "Model | None":
        """A `linear` model in whitened coordinates, if it has any. `l2` is relative to a mean squared error."""
        return None

    def rescaled(self, standard: Standard) -> "Model":
        """A `linear` model with its columns shifted and divided by `standard` instead."""
        raise NotImplementedError

    def penalty(self, l2: float) -> Penalty:
        """`l2` times the sum of the squared weights in the user's units, as a function of the coordinates."""
        return Ridge(l2 * self.weights**2)

    def start(self, seed: int) -> Array | None:
        """The default start (D,), in the user's units."""
        return None

    def to_user(self, theta: Array) -> Array:
        """From coordinates (D, *batch) to the user's parameters, of the same shape."""
        return theta

    def from_user(self, theta: Array) -> Array:
        """The inverse of `to_user`."""
        return theta

    @abstractmethod
    def source(self, scaled: bool, curved: bool, excerpts: Excerpts) -> ModelSource:
        """The model in a stand-alone script. `curved` means that a racer needs the Hessian."""
