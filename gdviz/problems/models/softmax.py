"""Softmax regression: a linear model for each of several classes."""

from collections.abc import Callable, Sequence

import numpy as np

from gdviz.core import Array
from gdviz.core.markup import Equation
from gdviz.problems.models.base import Forward, Model, ModelSource
from gdviz.problems.models.linear import Linear
from gdviz.problems.notation import from_latex
from gdviz.problems.scripts.excerpts import Excerpts

_FORWARD = '''def forward(theta, x):
    """The logits, a row a class, and what turns the loss's slope at each of them into its gradient."""
    return theta.reshape(len(CLASSES), -1) @ x.T, lambda slope: (slope @ x).ravel()'''

_TO_USER = '''def to_user(theta):
    """From scaled parameters to the data's own units."""
    by_class = theta.reshape(len(CLASSES), -1)
    weights = by_class[:, 1:] / SPREAD
    return np.column_stack([by_class[:, 0] - weights @ MEAN, weights]).ravel()'''

_HESSIAN = """q = self.loss.curve(forward(theta, self.x)[0], self.y)
bend = np.eye(len(q))[:, :, None] * q - q[:, None] * q
return np.einsum("klr,ri,rj->kilj", bend, self.x, self.x).reshape(len(theta), -1){share}{l2}"""


class Softmax(Model):
    """The parameters come class by class, each class's as those of `columns`."""

    convex = True

    def __init__(self, columns: Linear, classes: Sequence[str]) -> None:
        self.columns, self.classes, self.outputs = columns, tuple(classes), len(classes)
        self.names = self._for_each_class(columns.names)
        self.weights = np.tile(columns.weights, self.outputs)
        self.cost = float(len(self.names) + 10 * self.outputs)

    def _for_each_class(self, terms: Sequence[str]) -> tuple[str, ...]:
        return tuple(f"{term}[{name}]" for name in self.classes for term in terms)

    def labels(self, feature_titles: Sequence[str]) -> tuple[str, ...]:
        return self._for_each_class(self.columns.labels(feature_titles))

    def equation(self, feature_titles: Sequence[str]) -> Equation:
        if self.columns.degree > 1:
            return from_latex(rf"W (x, \ldots, x^{{{self.columns.degree}}}) + b")
        return from_latex("W x + b")

    def inputs(self, x: Array) -> Array:
        return self.columns.inputs(x)

    def forward(self, theta: Array, inputs: Array) -> Forward:
        by_class = np.ascontiguousarray(theta.T).reshape(-1, self.outputs, len(inputs))
        return by_class @ inputs, lambda slope: (slope @ inputs.T).reshape(len(slope), len(theta)).T

    def hessian(self, theta: Array, inputs: Array, slope: Array, curve: Array) -> Array:
        runs, width = len(curve), len(inputs)
        weighted = curve[:, :, None] * inputs
        flat = weighted.reshape(runs, len(theta), inputs.shape[1])
        hessian = -(flat @ flat.swapaxes(1, 2))
        # q (1 − q) for a class with itself. 1 − q is summed from the others, since it may be tiny.
        others = (1 - np.eye(self.outputs)) @ curve
        for index in range(self.outputs):
            own = slice(index * width, (index + 1) * width)
            hessian[:, own, own] = (weighted[:, index] * others[:, index, None]) @ inputs.T
        return np.asarray(hessian.transpose(1, 2, 0))

    def start(self, seed: int) -> Array:
        return np.zeros(len(self.names))

    def _class_by_class(self, convert: Callable[[Array], Array], theta: Array) -> Array:
        by_class = theta.reshape(self.outputs, len(self.columns.names), *theta.shape[1:])
        return convert(by_class.swapaxes(0, 1)).swapaxes(0, 1).reshape(theta.shape)

    def to_user(self, theta: Array) -> Array:
        return self._class_by_class(self.columns.to_user, theta)

    def from_user(self, theta: Array) -> Array:
        return self._class_by_class(self.columns.from_user, theta)

    def source(self, scaled: bool, curved: bool, excerpts: Excerpts) -> ModelSource:
        setup = self.columns.source(scaled, curved, excerpts).setup
        return ModelSource(setup, [_FORWARD, _TO_USER] if scaled else [_FORWARD], _HESSIAN)
