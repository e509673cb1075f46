"""A model's loss on data."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import along
from gdviz.core.i18n import _
from gdviz.core.markup import Equation
from gdviz.core.work import tick
from gdviz.problems.algebra import ticking
from gdviz.problems.curvature import conjugate_axes
from gdviz.problems.fits.losses import ClassLoss, Loss
from gdviz.problems.fits.source import data_source, fit_source
from gdviz.problems.models.base import Model, Standard
from gdviz.problems.models.network import Network
from gdviz.problems.models.whitening import DEPENDENT, Coordinates, unit_columns
from gdviz.problems.notation import fit_equations
from gdviz.problems.objective import MOST_FOR_MATRIX, Objective
from gdviz.problems.residuals import fit_jacobian
from gdviz.problems.scripts.excerpts import Excerpts
from gdviz.tables import Dataset

_CELLS = 65_536
"""Predictions worked on at once: few enough to stay in the processor's cache."""

_NEAR = 1e-3
"""A fit is at its least loss when its predictions are within this share of the target's spread of the best ones."""

_WEAK = 1e-10
"""A curvature under this share of the largest has few digits left."""

_MOST_DIFFERENCE_WORK = 2e9
"""The operations to spend on a Hessian by differences: about a second's worth."""

_MOST_WITH_KINKS = 30
"""With more weights, a network of rectifiers has so many kinks that differences say little of its curvature."""

_CERTAIN = 1e-9
"""A row whose loss is under this pulls too little to show in a gradient."""

_HEALTH_ROWS = 5000
"""Enough rows to tell whether a whole layer is dead."""

_MOST_FOLDED_ROWS = 5000
"""With more, a call's overhead does not matter, and a wide batch must go in pieces."""

_LOSS_COST = 10
"""The operations that the loss adds for each row, roughly."""


class Fit(Objective):
    """The loss over the rows, plus `l2` times the sum of the squared weights."""

    unbounded = False
    floor = 0.0
    shares_pass = True

    def __init__(self, model: Model, loss: Loss, data: Dataset, l2: float, scaled: bool) -> None:
        self.model = model
        self.loss = loss
        self.data = data
        self.l2 = l2
        self.scaled = scaled
        self.names = model.names
        self.y = data.y
        self.rows = len(data.y)
        self.share = 1 / self.rows if loss.mean else 1.0
        self.penalty = model.penalty(l2)
        self.cost = self.rows * (model.cost + _LOSS_COST)
        self.smooth = loss.smooth and model.smooth
        self.total = model.total
        self.curved = loss.smooth or bool(l2) or model.curved
        self.classifies = isinstance(loss, ClassLoss)
        self.linear = model.linear
        self.zero_is_enough = self.network is not None and not self.classifies
        self.convex = model.convex
        self.whitened = model.coordinates is not None
        self.loss_tolerance = self._loss_tolerance()
        self._conditioned: Fit | None = None
        self._validation: Fit | None = None
        self._whole: Fit | None = None

    def _loss_tolerance(self) -> float:
        """The loss of predictions that are all off by a small share of the target's spread, or of one in log-odds."""
        if self.classifies:
            return _NEAR**2
        largest = np.abs(self.y).max()
        error = _NEAR * (np.sqrt(self._variance) or largest or 1.0) + 10 * self.epsilon * largest
        return float(self.loss.value(np.array(error), np.zeros(())) * self.share * self.rows)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels(self.data.feature_titles)

    def equations(self, l1: float) -> tuple[Equation, ...]:
        classes = max(self.model.outputs, 2) if self.classifies else 0
        return fit_equations(self.model.equation(self.data.feature_titles), self.loss.formula, classes, self.l2, l1)

    @property
    def notes(self) -> tuple[str, ...]:
        whitened = _("The optimizer moves in whitened coordinates, each a mixture of the parameters.")
        notes = self.data.notes + (self._validation.data.notes if self._validation else ())
        return (*notes, whitened) if self.whitened else notes

    @property
    def validation(self) -> "Fit | None":
        return self._validation

    def hold_out(self, data: Dataset) -> None:
        """Give it its validation rows."""
        self._validation = Fit(self.model, self.loss, data, 0.0, self.scaled)

    @cached_property
    def inputs(self) -> Array:
        return self.model.inputs(self.data.x)

    @property
    def network(self) -> Network | None:
        return self.model if isinstance(self.model, Network) else None

    @property
    def affords_hessian(self) -> bool:
        size = len(self.names)
        if self.model.has_hessian:
            return size <= MOST_FOR_MATRIX
        most = MOST_FOR_MATRIX if self.model.smooth else _MOST_WITH_KINKS
        return size <= most and 2 * size * self.cost <= _MOST_DIFFERENCE_WORK

    def default_start(self, seed: int) -> Array | None:
        return self.model.start(seed)

    def source(self, curved: bool, excerpts: Excerpts) -> list[str]:
        data = data_source(self.data, excerpts)
        return [data, *fit_source(self.model, self.loss, self.l2, self.scaled, curved, excerpts)]

    def value(self, theta: Array) -> Array:
        def part(theta: Array, inputs: Array, y: Array) -> Any:
            return self.loss.value(self.model.forward(theta, inputs)[0], y).sum(axis=-1)

        total = self._over_rows(part, theta)
        return self._plus_l1(total + self.penalty.value(theta) if self.l2 else total, theta)

    def gradient(self, theta: Array) -> Array:
        def part(theta: Array, inputs: Array, y: Array) -> Array:
            p, backward = self.model.forward(theta, inputs)
            return backward(self.loss.slope(p, y))

        total = self._over_rows(part, theta)
        return total + self.penalty.gradient(theta) if self.l2 else total

    def quick_gradient(self) -> Callable[[Array], Array]:
        plain = self.model.linear and not self.l2 and self.rows <= _MOST_FOLDED_ROWS
        return (self.loss.folded(self.inputs, self.y, self.share) if plain else None) or self.gradient

    def value_and_gradient(self, theta: Array) -> tuple[Array, Array]:
        def part(theta: Array, inputs: Array, y: Array) -> Array:
            p, backward = self.model.forward(theta, inputs)
            value = np.add.reduce(self.loss.value(p, y), axis=-1)
            return np.concatenate([value[None], backward(self.loss.slope(p, y))])

        both = self._over_rows(part, theta)
        if self.l2:
            return self._plus_l1(both[0] + self.penalty.value(theta), theta), both[1:] + self.penalty.gradient(theta)
        return self._plus_l1(both[0], theta), both[1:]

    def hessian(self, theta: Array) -> Array:
        def part(theta: Array, inputs: Array, y: Array) -> Array:
            p = self.model.forward(theta, inputs)[0]
            return self.model.hessian(theta, inputs, self.loss.slope(p, y), self.loss.curve(p, y))

        if not self.model.has_hessian:
            return super().hessian(theta)
        return np.asarray(self._over_rows(part, theta) + along(self.penalty.hessian, theta.ndim + 1))

    def _over_rows(self, part: Callable[[Array, Array, Array], Any], theta: Array) -> Array:
        flat, inputs, y = theta.reshape(len(theta), -1), self.inputs, self.y
        cells = max(1024, int(_CELLS / max(1, self.model.cost / 30)))
        if self.rows * flat.shape[1] <= cells:
            total = part(flat, inputs, y)
        else:
            width, pieces = max(1, cells // self.rows), []
            for first in range(0, flat.shape[1], width):
                pieces.append(0.0)
                for row in range(0, self.rows, cells):
                    tick()
                    pieces[-1] += part(
                        flat[:, first : first + width], inputs[:, row : row + cells], y[row : row + cells]
                    )
            total = np.concatenate(pieces, axis=-1)
        return np.asarray(self.share * total).reshape(total.shape[:-1] + theta.shape[1:])

    def restricted(self, rows: Array) -> "Fit":
        part = object.__new__(Fit)
        inputs, part.__dict__ = self.inputs[:, rows], vars(self).copy()
        part.inputs, part.y, part.rows = inputs, self.y[rows], len(rows)
        part.scalar_gradient, part._conditioned, part._whole = None, part, self
        part.share = 1 / len(rows) if self.loss.mean else 1.0
        part.cost = len(rows) * (self.model.cost + _LOSS_COST)
        return part

    def unrestricted(self) -> "Fit":
        return self._whole or self

    @property
    def batch_share(self) -> float:
        whole = self.unrestricted()
        return 1.0 if self.loss.mean else self.share * self.rows / (whole.share * whole.rows)

    @property
    def sum_of_squares(self) -> bool:
        return bool(self.loss.factor)

    @property
    def pilot_coordinates(self) -> Coordinates | None:
        return None if self.linear else self.model.coordinates

    def residual_jacobian(self, theta: Array) -> Array:
        return fit_jacobian(self.model, self.inputs, self.loss.factor * self.share, self.penalty.root, theta)

    def sampled(self, most: int) -> Objective:
        if self.rows <= most:
            return self
        part = self.restricted(self.sample(most))
        part.share, part._whole = self.share * self.rows / most, None
        return part

    def conditioned(self) -> "Fit":
        if self._conditioned is None:
            self._conditioned = self._whitened_twin() or self
        return self._conditioned

    def _whitened_twin(self) -> "Fit | None":
        if not self.model.linear or self.whitened or self.composite:
            return None
        curvatures = conjugate_axes(self.gram())[1]
        if curvatures.min() > _WEAK * curvatures.max():
            return None
        model = self.model.whitened(self.data.x, relative_l2(self.l2, self.loss, self.rows))
        return type(self)(model, self.loss, self.data, self.l2, True) if model else None

    def gram(self) -> Array:
        """Of a linear model: the products (D, D) of its columns with each other, and the penalty's, up to a factor."""
        products = ticking(np.matmul, self.inputs, self.inputs.T)
        return np.asarray(products * self.share + self.penalty.hessian / 2)

    def unresolved_decrease(self, theta: Array) -> Array:
        """By a Gauss-Newton step, which keeps twice the digits since it never squares the Jacobian."""
        falls = np.zeros(theta.shape[1])
        if not self.model.has_jacobian:
            return falls
        for runs in self._groups(theta):
            here, loss = theta[:, runs], self.value(theta[:, runs])
            columns, sizes = unit_columns(self.model.jacobian(here, self.inputs))
            residuals = self.model.forward(here, self.inputs)[0] - self.y
            step = (np.linalg.pinv(columns, DEPENDENT) @ residuals[..., None])[..., 0].T / sizes
            fall = np.fmax(loss - self.value(self.from_user(self.to_user(here) - step)), 0.0)
            if self.loss.factor and not self.l2 and not self.composite:
                # The step itself may overshoot a curved valley. What it promises is 0 at a stationary point.
                promised = np.square(columns @ (step * sizes).T[..., None]).sum(axis=(1, 2))
                fall = np.fmax(fall, self.loss.factor * self.share * promised)
            falls[runs] = np.where(self.model.loses_rank(here, self.inputs), loss, fall)
        return falls

    def inactive_parameters(self, theta: Array) -> Array:
        idle = np.zeros(theta.shape, bool)
        if self.model.has_jacobian:
            for runs in self._groups(theta):
                idle[:, runs] = ~self.model.jacobian(theta[:, runs], self.inputs).any(axis=-1)
        return idle

    def stranded(self, theta: Array) -> Array:
        found, network = np.zeros(theta.shape[1], bool), self.network
        if network:
            inputs = self.inputs[:, self.sample(_HEALTH_ROWS)]
            found |= np.array([network.blocked(each, inputs, bool(self.l2)) for each in theta.T], bool)
        if self.classifies and not self.l2 and not self.affords_hessian:
            # Only a Hessian tells rows that are merely far from the boundary from classes that can be parted for ever.
            def certain(theta: Array, inputs: Array, y: Array) -> Any:
                return np.sum(self.loss.value(self.model.forward(theta, inputs)[0], y) < _CERTAIN, axis=-1)

            found |= self._over_rows(certain, theta) > 0
        return found

    def _groups(self, theta: Array) -> Iterator[slice]:
        """Runs whose Jacobians fit in memory together."""
        width = max(1, 16 * _CELLS // (self.rows * len(theta)))
        for first in range(0, theta.shape[1], width):
            tick()
            yield slice(first, first + width)

    def rescaled(self, standard: Standard) -> "Fit":
        """The same linear model, with its features shifted and divided in another way."""
        return type(self)(self.model.rescaled(standard), self.loss, self.data, self.l2, True)

    def with_loss(self, loss: Loss) -> "Fit":
        """The same model and data, scored in another way."""
        return Fit(self.model, loss, self.data, self.l2, self.scaled)

    def sample(self, most: int) -> Array:
        """Up to so many rows, always the same, in order."""
        if self.rows <= most:
            return np.arange(self.rows)
        return np.sort(np.random.default_rng(0).choice(self.rows, most, replace=False))

    def to_user(self, theta: Array) -> Array:
        return self.model.to_user(theta) if self.scaled else theta

    def from_user(self, theta: Array) -> Array:
        return self.model.from_user(theta) if self.scaled else theta

    def predict(self, theta: Array, x: Array) -> Array:
        """Predictions (rows,) at one position, for features (rows, F).

        Those of a classifier of two classes are log-odds. With more, they are logits (classes, rows).
        """
        return np.asarray(self.model.forward(theta[:, None], self.model.inputs(x))[0][0])

    def probabilities(self, theta: Array, x: Array) -> Array:
        """A classifier's, shape (classes, rows), at one position and for features (rows, F)."""
        assert isinstance(self.loss, ClassLoss)
        return self.loss.probabilities(self.predict(theta, x))

    def classify(self, theta: Array, x: Array) -> Array:
        """The number of each row's likeliest class, shape (rows,)."""
        assert isinstance(self.loss, ClassLoss)
        return self.loss.chosen(self.predict(theta, x))

    def score(self, theta: Array) -> float:
        """Accuracy for a classifier, else R². NaN where the target is constant."""

        def part(theta: Array, inputs: Array, y: Array) -> Any:
            p = self.model.forward(theta, inputs)[0]
            if isinstance(self.loss, ClassLoss):
                return np.sum(self.loss.chosen(p) == y, axis=-1)
            return np.sum(np.square(p - y), axis=-1)

        with np.errstate(all="ignore"):
            mean = float(self._over_rows(part, theta)) / self.share / self.rows
        return mean if self.classifies else self._explained(mean)

    def _explained(self, mean_square: float) -> float:
        return 1 - mean_square / self._variance if self._variance else np.nan

    @cached_property
    def _variance(self) -> float:
        return float(self.y.var())


def relative_l2(l2: float, loss: Loss, rows: int) -> float:
    """The penalty's strength beside a mean squared error that curves as `loss` does."""
    curve = float(loss.curve(np.zeros((1, 1)), np.zeros(1)).item()) / 2 or 1.0
    return l2 / curve / (1 if loss.mean else rows)


def as_fit(f: Objective) -> Fit | None:
    """For what draws or examines the data themselves. All else asks `f` what it can do."""
    return f if isinstance(f, Fit) else None
