"""A multilayer perceptron."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from gdviz.core import Array
from gdviz.core.markup import Equation
from gdviz.problems.algebra import differences
from gdviz.problems.models.activations import Activation
from gdviz.problems.models.base import Forward, Model, ModelSource, Standard
from gdviz.problems.models.first_weights import Initializer
from gdviz.problems.notation import layered
from gdviz.problems.scripts.excerpts import Excerpts

_FORWARD = '''def layers(theta):
    """Each layer's weights and biases."""
    parts = np.split(theta, np.cumsum([count for units, feeds in SHAPES for count in (units * feeds, units)]))
    return [(w.reshape(shape), b) for shape, w, b in zip(SHAPES, parts[::2], parts[1::2])]


def forward(theta, x):
    """The predictions, and what turns the loss's slope at each of them into its gradient."""
    *hidden, (last_w, last_b) = weights = layers(theta)
    sums, fed = [], [x]
    for w, b in hidden:
        sums.append(fed[-1] @ w.T + b)
        fed.append(ACTIVATION.value(sums[-1]))

    def backward(slope):
        delta, parts = np.atleast_2d(slope).T * OUTPUT_SPREAD, []
        for layer in reversed(range(len(weights))):
            parts = [(delta.T @ fed[layer]).ravel(), delta.sum(axis=0), *parts]
            if layer:
                delta = (delta @ weights[layer][0]) * ACTIVATION.slope(sums[layer - 1], fed[layer])
        return np.concatenate(parts)

    outputs = (fed[-1] @ last_w.T + last_b).T * OUTPUT_SPREAD + OUTPUT_MEAN
    return outputs[0] if len(outputs) == 1 else outputs, backward'''

_TO_USER = '''def to_user(theta):
    """From scaled parameters to the data's own units."""
    (w, b), *middle, (last_w, last_b) = layers(theta)
    first = w / SPREAD, b - w / SPREAD @ MEAN
    last = last_w * OUTPUT_SPREAD, last_b * OUTPUT_SPREAD + OUTPUT_MEAN
    return np.concatenate([part.ravel() for layer in (first, *middle, last) for part in layer])'''

_HESSIAN = """slopes = differences(lambda points: np.apply_along_axis(self.gradient, 0, points), theta)
return (slopes + slopes.T) / 2"""


Layer = tuple[Array, Array]
"""Weights (B, units, feeds) and biases (B, units, 1)."""

_FLAT = 0.01
"""A unit passes nearly nothing back where its slope is under this share of its steepest."""

_NEARLY_ALL = 0.95
"""A unit is saturated if it is flat on this share of the rows."""


_VANISHED = 1e-6
"""The inputs have no say in outputs that differ from row to row by under this share of their size."""


@dataclass(frozen=True, eq=False)
class Activity:
    """A forward pass, layer by layer. Arrays have shape (B, units, rows), but the inputs (features, rows).

    Attributes:
        sums: each layer's z = W a + b. The last is the output layer's, before a regression's target is scaled back.
        fed: what each layer is fed: the inputs, and then each hidden layer's a.
    """

    layers: list[Layer]
    sums: list[Array]
    fed: list[Array]


@dataclass(frozen=True, eq=False)
class Health:
    """Of one hidden layer, with an entry for each unit.

    Attributes:
        dead: a rectifier that is off for every row.
        saturated: a bounded unit that is pinned at its bounds for nearly every row.
    """

    dead: Array
    saturated: Array


def _product(left: Array, right: Array) -> Array:
    """`left @ right`. numpy's own is slow for a column times a row."""
    if left.shape[-1] == 1:
        return np.asarray(left * right)
    return np.asarray(left @ right)


class Network(Model):
    """Layers of hidden units, and a linear output layer. Each layer's weights come unit by unit, then its biases."""

    has_hessian = False

    def __init__(
        self,
        x: Array,
        y: Array | None,
        sizes: Sequence[int],
        scale: bool,
        activation: Activation,
        initializer: Initializer,
        penalize_scaled: bool = False,
    ) -> None:
        """A network for the features `x` (rows, F).

        Args:
            y: a regression's target. Scaling covers it too, so that the output starts at the right size.
            sizes: the units of each hidden layer, and then of the output layer.
        """
        self.activation, self.initializer, self.smooth = activation, initializer, activation.smooth
        self.shapes = [(units, feeds) for feeds, units in pairwise([x.shape[1], *sizes])]
        self.outputs = sizes[-1]
        ends = np.cumsum([0, *(units * (feeds + 1) for units, feeds in self.shapes)]).tolist()
        self.spans = [slice(first, last) for first, last in pairwise(ends)]
        """Where each layer's parameters lie among all."""
        self._cuts = [
            (
                np.s_[:, span.start : span.stop - units],
                (-1, units, feeds),
                np.s_[:, span.stop - units : span.stop, None],
            )
            for span, (units, feeds) in zip(self.spans, self.shapes, strict=True)
        ]
        self.standard = Standard.of(x.T, scale)
        self.output = Standard.of([x[:, 0] if y is None else y], scale and y is not None)
        self.names = tuple(
            name
            for layer, (units, feeds) in enumerate(self.shapes, 1)
            for name in [
                *(f"w{layer}[{unit + 1},{feed + 1}]" for unit in range(units) for feed in range(feeds)),
                *(f"b{layer}[{unit + 1}]" for unit in range(units)),
            ]
        )
        ones = self._join([(np.ones((1, *shape)), np.zeros((1, shape[0], 1))) for shape in self.shapes])
        self.weights = (self.to_user(ones) * ones)[:, 0]
        if penalize_scaled:
            units, feeds = self.shapes[0]
            self.weights[: units * feeds] *= np.tile(Standard.of(x.T, True).spread, units)
        self.cost = 3.0 * len(self.names) + 10 * sum(sizes[:-1])

    def layers(self, theta: Array) -> list[Layer]:
        """For positions (D, *batch), with B the size of the batch, or 1."""
        return self._split(np.ascontiguousarray(theta.reshape(len(theta), -1).T))

    def _split(self, flat: Array) -> list[Layer]:
        """Views of an array (B, D)."""
        return [(flat[weights].reshape(shape), flat[biases]) for weights, shape, biases in self._cuts]

    @staticmethod
    def _join(layers: list[Any]) -> Array:
        return np.concatenate(
            [part.reshape(len(part), math.prod(part.shape[1:])) for layer in layers for part in layer], axis=1
        ).T

    def distinct_units(self, theta: Array) -> list[int]:
        """For each hidden layer, how many of its units differ in what feeds them."""
        units = (np.concatenate([w[0], b[0]], axis=1) for w, b in self.layers(theta)[:-1])
        return [len(np.unique(np.round(each / (np.abs(each).max() or 1.0), 9), axis=0)) for each in units]

    def saturation(self, theta: Array, inputs: Array) -> float:
        """The share of the first layer's outputs that are pinned at their bounds."""
        if not self.activation.bounds:
            return 0.0
        w, b = self.layers(theta)[0]
        return float(np.mean(np.abs(w @ inputs + b) > 5))

    def equation(self, feature_titles: Sequence[str]) -> Equation:
        return layered(len(self.shapes), self.activation.symbol)

    def inputs(self, x: Array) -> Array:
        return self.standard.apply(x.T)

    def activity(self, theta: Array, inputs: Array) -> Activity:
        return self._feed(theta, inputs, self.activation.value)

    def _feed(self, theta: Array, inputs: Array, activate: Callable[[Array], Array]) -> Activity:
        layers, fed = self.layers(theta), [inputs]
        sums: list[Array] = []
        for w, b in layers:
            if sums:
                fed.append(activate(sums[-1]))
            z = _product(w, fed[-1])
            z += b
            sums.append(z)
        return Activity(layers, sums, fed)

    def predictions(self, activity: Activity) -> Array:
        if self.outputs > 1:
            return activity.sums[-1]
        return np.asarray(activity.sums[-1][:, 0] * self.output.spread + self.output.mean)

    def deltas(self, activity: Activity, slope: Array) -> list[Array]:
        """Backpropagation: the loss's derivative by each layer's z, from its `slope` at the predictions."""
        deltas = [slope if self.outputs > 1 else slope[:, None] * self.output.spread]
        for layer in range(len(self.shapes) - 1, 0, -1):
            passed = _product(activity.layers[layer][0].swapaxes(-1, -2), deltas[-1])
            passed *= self.activation.slope(activity.sums[layer - 1], activity.fed[layer])
            deltas.append(passed)
        return deltas[::-1]

    def forward(self, theta: Array, inputs: Array) -> Forward:
        activity = self._feed(theta, inputs, self.activation.overwrite)

        def backward(slope: Array) -> Array:
            gradient = np.empty((len(slope), len(theta)))
            for (w, b), delta, fed in zip(
                self._split(gradient), self.deltas(activity, slope), activity.fed, strict=True
            ):
                np.matmul(delta, fed.swapaxes(-1, -2), out=w)
                np.add.reduce(delta, axis=-1, keepdims=True, out=b)
            return gradient.T

        return self.predictions(activity), backward

    def health(self, theta: Array, inputs: Array) -> list[Health]:
        """For each hidden layer, at one position (D,)."""
        activity, activation, found = self.activity(theta, inputs), self.activation, []
        for z, a in zip(activity.sums[:-1], activity.fed[1:], strict=True):
            flat = np.abs(activation.slope(z[0], a[0])) <= _FLAT * activation.steepest
            none = np.zeros(len(flat), bool)
            if activation.bounds:
                found.append(Health(none, flat.mean(axis=-1) >= _NEARLY_ALL))
            else:
                found.append(Health((flat & (z[0] <= 0)).all(axis=-1), none))
        return found

    def blocked(self, theta: Array, inputs: Array, penalized: bool) -> bool:
        """Whether, at one position (D,), some layer lets no gradient through or no trace of the inputs.

        A penalty pulls saturated and vanishing weights back, so with one only a dead layer counts.
        """
        if any(layer.dead.all() for layer in self.health(theta, inputs)):
            return True
        if penalized or not np.ptp(inputs, axis=-1).any():
            return False
        activity, activation = self.activity(theta, inputs), self.activation
        slopes = map(activation.slope, activity.sums, activity.fed[1:])
        if any(np.abs(slope).max() <= _FLAT * activation.steepest for slope in slopes):
            return True
        output = activity.sums[-1]
        return bool(np.ptp(output, axis=-1).max() <= _VANISHED * np.abs(output).max())

    def start(self, seed: int) -> Array:
        random = np.random.default_rng([seed, 3])
        layers = [
            (self.initializer.draw(random, units, feeds)[None], np.zeros((1, units))) for units, feeds in self.shapes
        ]
        if self.initializer.spreads_biases:
            layers[0] = layers[0][0], random.uniform(-0.5, 0.5, layers[0][1].shape)
        return self.to_user(self._join(layers)[:, 0])

    def to_user(self, theta: Array) -> Array:
        (w, b), *middle, (last_w, last_b) = self.layers(theta)
        w, out = w / self.standard.spread, self.output
        first = w, b - (w @ self.standard.mean)[..., None]
        return self._join([first, *middle, (last_w * out.spread, last_b * out.spread + out.mean)]).reshape(theta.shape)

    def from_user(self, theta: Array) -> Array:
        (w, b), *middle, (last_w, last_b) = self.layers(theta)
        first, out = (w * self.standard.spread, b + (w @ self.standard.mean)[..., None]), self.output
        return self._join([first, *middle, (last_w / out.spread, (last_b - out.mean) / out.spread)]).reshape(
            theta.shape
        )

    def source(self, scaled: bool, curved: bool, excerpts: Excerpts) -> ModelSource:
        setup = self.standard.source() if scaled else []
        setup.append(f"SHAPES = {self.shapes!r}  # The units of each layer, and what feeds each of them.")
        setup.append(f"OUTPUT_MEAN, OUTPUT_SPREAD = {self.output.mean.item()!r}, {self.output.spread.item()!r}")
        setup.append(f"ACTIVATION = {excerpts.instance(self.activation, 'value', 'slope')}")
        if curved:
            excerpts.function(differences)
        return ModelSource(setup, [_FORWARD, _TO_USER] if scaled else [_FORWARD], _HESSIAN)
