"""A model's loss on data."""

from collections.abc import Callable
from functools import cached_property, reduce
from operator import add, mul
from typing import Any, TypeGuard

import numpy as np

from gdviz.core import Array
from gdviz.core.i18n import _
from gdviz.core.work import tick
from gdviz.problems.algebra import ticking
from gdviz.problems.losses import LogLoss, Loss, Squared
from gdviz.problems.models import Linear, Model, Network, Standard, Typed
from gdviz.problems.objective import Floats, Objective, along, apply_each, summed
from gdviz.tables import Dataset

_CELLS = 65_536
"""Predictions worked on at once: few enough to stay in the processor's cache."""

_FEW = 5
"""Up to so many parameters, least squares is written out term by term. That is quicker, on arrays and on floats."""


class Fit(Objective):
    """The loss over the rows, plus `l2` times the sum of the squared weights."""

    unbounded = False

    def __init__(self, model: Model, loss: Loss, data: Dataset, l2: float, scaled: bool) -> None:
        self.model, self.loss, self.data, self.l2, self.scaled = model, loss, data, l2, scaled
        self.names, self.y, self.rows = model.names, data.y, len(data.y)
        self.share = 1 / self.rows if loss.mean else 1.0
        self.penalty = l2 * model.weights**2
        self.cost = self.rows * (model.cost + 10)
        self.smooth, self.total = loss.smooth and model.smooth, model.total
        self.curved = loss.smooth or bool(l2) or isinstance(model, Typed)
        self.zero_is_enough = isinstance(model, Network) and not self.classifies

    @property
    def labels(self) -> tuple[str, ...]:
        if isinstance(self.model, Linear):
            return _(self.names[0]), *self.model.terms(self.data.feature_titles)
        return self.names

    @cached_property
    def inputs(self) -> Array:
        return self.model.inputs(self.data.x)

    @property
    def classifies(self) -> bool:
        return isinstance(self.loss, LogLoss)

    def value(self, theta: Array) -> Array:
        def part(theta: Array, inputs: Array, y: Array) -> Any:
            return self.loss.value(self.model.forward(theta, inputs)[0], y).sum(axis=-1)

        total = self._over_rows(part, theta)
        return total + summed(along(self.penalty, theta.ndim) * theta * theta) if self.l2 else total

    def gradient(self, theta: Array) -> Array:
        def part(theta: Array, inputs: Array, y: Array) -> Array:
            p, backward = self.model.forward(theta, inputs)
            return backward(self.loss.slope(p, y))

        total = self._over_rows(part, theta)
        return total + 2 * along(self.penalty, theta.ndim) * theta if self.l2 else total

    def hessian(self, theta: Array) -> Array:
        def part(theta: Array, inputs: Array, y: Array) -> Array:
            p = self.model.forward(theta, inputs)[0]
            return self.model.hessian(theta, inputs, self.loss.slope(p, y), self.loss.curve(p, y))

        if isinstance(self.model, Network):
            return super().hessian(theta)
        return np.asarray(self._over_rows(part, theta) + along(np.diag(2 * self.penalty), theta.ndim + 1))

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
        vars(part).update(vars(self), inputs=self.inputs[:, rows], y=self.y[rows], rows=len(rows))
        part.scalar_gradient = None
        part.share, part.cost = 1 / len(rows) if self.loss.mean else 1.0, len(rows) * (self.model.cost + 10)
        return part

    def sampled(self, most: int) -> Objective:
        if self.rows <= most:
            return self
        part = self.restricted(self.sample(most))
        part.share = self.share * self.rows / most
        return part

    def rescaled(self, standard: Standard) -> "Fit":
        """The same linear model, with its features shifted and divided in another way."""
        assert isinstance(self.model, Linear)
        return type(self)(self.model.rescaled(standard), self.loss, self.data, self.l2, True)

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
        """Predictions (rows,) at one position, for features (rows, F). A classifier's are log-odds."""
        return np.asarray(self.model.forward(theta[:, None], self.model.inputs(x))[0][0])

    def score(self, theta: Array) -> float:
        """Accuracy for a classifier, else R². NaN where the target is constant."""

        def part(theta: Array, inputs: Array, y: Array) -> Any:
            p = self.model.forward(theta, inputs)[0]
            return np.sum((p > 0) == y if self.classifies else np.square(p - y), axis=-1)

        with np.errstate(all="ignore"):
            mean = float(self._over_rows(part, theta)) / self.share / self.rows
        return mean if self.classifies else self._explained(mean)

    def _explained(self, mean_square: float) -> float:
        return 1 - mean_square / self._variance if self._variance else np.nan

    @cached_property
    def _variance(self) -> float:
        return float(self.y.var())


def is_linear(f: Objective) -> TypeGuard[Fit]:
    """Whether it is a linear, polynomial or logistic model of data."""
    return isinstance(f, Fit) and isinstance(f.model, Linear)


class LeastSquares(Fit):
    """A linear model with a squared loss. After one QR of [X y], a full-batch step costs the same at any row count."""

    def __init__(self, model: Linear, loss: Squared, data: Dataset, l2: float, scaled: bool) -> None:
        super().__init__(model, loss, data, l2, scaled)
        size, block = len(self.names), max(2048, len(self.names))
        triangle: Any = np.zeros((0, size + 1))
        for row in range(0, self.rows, block):
            tick(row / self.rows)
            rows = np.concatenate([model.inputs(data.x[row : row + block]), data.y[None, row : row + block]])
            triangle = ticking(np.linalg.qr, np.concatenate([triangle.T, rows], axis=1).T, mode="r")
        self._triangle = triangle
        root = triangle * np.sqrt(loss.factor * self.share)
        if l2:
            root = np.concatenate([root, np.sqrt(self.penalty)[:, None] * np.eye(size, size + 1)])
        self._a, self._b = np.ascontiguousarray(root[:, :size]), root[:, size].copy()
        self._twice_a_t = np.ascontiguousarray(2 * self._a.T)
        self.cost = float(size * size) / 4 + 10 * min(size, 10)
        if size <= _FEW:
            self._lists = list(zip(self._a.tolist(), self._b.tolist(), strict=True)), self._twice_a_t.tolist()
            self.scalar_gradient = self._gradient_of_floats

    def _times(self, matrix: Array, vectors: Array) -> Array:
        if matrix.size * vectors.shape[1] > 1e8:
            return ticking(apply_each, matrix, vectors.T).T
        if len(self.names) > _FEW:
            return apply_each(matrix, vectors.T).T
        return np.asarray(reduce(add, matrix.T[..., None] * vectors[:, None]))

    def _residuals(self, theta: Array) -> Array:
        return np.asarray(self._times(self._a, theta.reshape(len(theta), -1)) - self._b[:, None])

    def value(self, theta: Array) -> Array:
        return summed(np.square(self._residuals(theta))).reshape(theta.shape[1:])

    def gradient(self, theta: Array) -> Array:
        return np.ascontiguousarray(self._times(self._twice_a_t, self._residuals(theta))).reshape(theta.shape)

    def _gradient_of_floats(self, theta: Floats) -> Floats:
        residuals = [reduce(add, map(mul, row, theta)) - target for row, target in self._lists[0]]
        return tuple([reduce(add, map(mul, row, residuals)) for row in self._lists[1]])

    def hessian(self, theta: Array) -> Array:
        return np.broadcast_to(along(self._hessian, theta.ndim + 1), (len(theta), *theta.shape))

    @cached_property
    def _hessian(self) -> Array:
        return np.asarray(ticking(np.matmul, self._twice_a_t, self._a))

    def sampled(self, most: int) -> Objective:
        return self

    def score(self, theta: Array) -> float:
        with np.errstate(all="ignore"):
            return self._explained(float(np.sum(np.square(self._triangle @ np.append(theta, -1.0)))) / self.rows)

    @cached_property
    def exact(self) -> Array:
        """The minimum, by linear algebra. Where there are many, the shortest once columns have equal length."""
        lengths = np.linalg.norm(self._a, axis=0)
        lengths[lengths == 0] = 1
        return np.asarray(ticking(np.linalg.lstsq, self._a / lengths, self._b, rcond=1e-12)[0] / lengths)
