"""Linear, polynomial and logistic models."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from gdviz.core import Array
from gdviz.core.arrays import along, apply_each, summed
from gdviz.core.i18n import N_, _
from gdviz.core.markup import Equation
from gdviz.core.numbers import raised
from gdviz.core.work import tick
from gdviz.problems.models.base import Forward, Model, ModelSource, Standard
from gdviz.problems.notation import weighted_sum
from gdviz.problems.scripts.excerpts import Excerpts

_FORWARD = '''def forward(theta, x):
    """The predictions, and what turns the loss's slope at each of them into its gradient."""
    return x @ theta, lambda slope: slope @ x'''

_TO_USER = '''def to_user(theta):
    """From scaled parameters to the data's own units."""
    weights = theta[1:] / SPREAD
    return np.append(theta[0] - weights @ MEAN, weights)'''

_HESSIAN = """curve = self.loss.curve(forward(theta, self.x)[0], self.y)
return (self.x.T * curve) @ self.x{share}{l2}"""


class Linear(Model):
    """An intercept, then a weight for each feature, then for each feature's square, and so on up to `degree`."""

    linear = convex = True

    def __init__(
        self, x: Array, features: Sequence[str], degree: int, scale: bool, penalize_scaled: bool = False
    ) -> None:
        self.degree, self.planar = degree, degree == 1
        self.names = (N_("intercept"), *self.terms(features))
        self.standard = Standard.of(self._powers(x), scale)
        self.penalty_scales: Array | float = Standard.of(self._powers(x), True).spread if penalize_scaled else 1.0
        """What turns each of the user's weights into the one that is penalised."""
        self.weights = np.append(0.0, self.penalty_scales / self.standard.spread)
        self.cost = float(len(self.names))

    def rescaled(self, standard: Standard) -> "Linear":
        other = copy(self)
        other.standard, other.weights = standard, np.append(0.0, self.penalty_scales / standard.spread)
        return other

    def labels(self, feature_titles: Sequence[str]) -> tuple[str, ...]:
        return _(self.names[0]), *self.terms(feature_titles)

    def equation(self, feature_titles: Sequence[str]) -> Equation:
        return weighted_sum(feature_titles, self.degree)

    def terms(self, features: Sequence[str]) -> list[str]:
        return [name + power for power in ["", *map(raised, range(2, self.degree + 1))] for name in features]

    def _powers(self, x: Array) -> Array:
        if self.degree == 1:
            return x.T
        return np.cumprod([x.T] * self.degree, axis=0).reshape(-1, len(x))

    def inputs(self, x: Array) -> Array:
        inputs = np.empty((len(self.names), len(x)))
        inputs[0] = 1
        for row in range(0, len(x), 4096):
            tick()
            inputs[1:, row : row + 4096] = self.standard.apply(self._powers(x[row : row + 4096]))
        return inputs

    def forward(self, theta: Array, inputs: Array) -> Forward:
        return apply_each(inputs.T, theta.T), lambda slope: apply_each(inputs, slope).T

    def hessian(self, theta: Array, inputs: Array, slope: Array, curve: Array) -> Array:
        return np.asarray((inputs * curve[:, None]) @ inputs.T).transpose(1, 2, 0)

    def start(self, seed: int) -> Array:
        return np.zeros(len(self.names))

    def to_user(self, theta: Array) -> Array:
        w = theta[1:] / along(self.standard.spread, theta.ndim)
        return np.concatenate([theta[:1] - summed(w * along(self.standard.mean, theta.ndim)), w])

    def from_user(self, theta: Array) -> Array:
        b = theta[:1] + summed(theta[1:] * along(self.standard.mean, theta.ndim))
        return np.concatenate([b, theta[1:] * along(self.standard.spread, theta.ndim)])

    def source(self, scaled: bool, curved: bool, excerpts: Excerpts) -> ModelSource:
        setup = [
            *self._columns_source(scaled),
            "X = np.column_stack([np.ones(len(X)), X])  # The intercept comes first.",
        ]
        functions = [_FORWARD]
        if scaled and not self.coordinates:
            functions.append(_TO_USER)
        return ModelSource(setup, functions, _HESSIAN)

    def _columns_source(self, scaled: bool) -> list[str]:
        lines = []
        if self.degree > 1:
            lines.append(f"X = np.hstack(np.cumprod([X] * {self.degree}, axis=0))  # The powers of each feature.")
        if scaled:
            lines += self.standard.source()
        return lines
