"""A model that is typed as a formula of parameters and columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gdviz.core import Array
from gdviz.core.markup import Equation
from gdviz.core.symbols import all_subscripted
from gdviz.formula import Formula
from gdviz.formula.structure import linear_parameters
from gdviz.problems.fits.penalty import MixedRidge, Penalty
from gdviz.problems.models.base import Forward, Model, ModelSource
from gdviz.problems.models.pilot import Rows, best_fit, polish_rows, second_look
from gdviz.problems.models.whitening import DEPENDENT, Coordinates, Spectrum, times, unit_columns
from gdviz.problems.notation import right_side
from gdviz.problems.scripts.excerpts import Excerpts
from gdviz.problems.scripts.literals import formula_functions

_OFFSETS = 0.6 * 0.4 ** np.arange(14)
"""How far from the pilot's fit a start is tried, as a share of the target's spread, the furthest first."""

_FORWARD = '''def forward(theta, x):
    """The predictions, and what turns the loss's slope at each of them into its gradient."""
    return value(theta, x.T), lambda slope: gradient(theta, x.T) @ slope'''

_WHITENED_FORWARD = '''def forward(theta, x):
    """The predictions, and what turns the loss's slope at each of them into its gradient."""
    at = to_user(theta), x.T
    return value(*at), lambda slope: (gradient(*at) @ slope) @ BASIS'''

_HESSIAN = """p, slopes = value(theta, self.x.T), gradient(theta, self.x.T)
bend = hessian(theta, self.x.T) @ self.loss.slope(p, self.y)
return ((slopes * self.loss.curve(p, self.y)) @ slopes.T + bend){share}{l2}"""

_WHITENED_HESSIAN = """at = to_user(theta), self.x.T
p, slopes = value(*at), BASIS.T @ gradient(*at)
bend = BASIS.T @ (hessian(*at) @ self.loss.slope(p, self.y)) @ BASIS
return ((slopes * self.loss.curve(p, self.y)) @ slopes.T + bend){share}{l2}"""

_CLEAR_RANK = 1e-9
"""A singular value over this share of the largest is plainly not rounding."""

_TRIAL_STEPS = 40
"""The steps of plain descent with which a start is tried."""

_TRIAL_RATE = 0.25
"""Their length, as a share of the Gauss-Newton step at the fit."""

_RETURNED = 1e-4
"""A trial has come back when this share of its excess loss is left."""


class FormulaModel(Model):
    """With `whiten`, the optimizer moves in coordinates in which the loss is round at the pilot's fit.

    `l2` is the penalty's strength beside a mean squared error, which those coordinates allow for.
    """

    curved = True
    has_jacobian = True

    def __init__(
        self, formula: Formula, x: Array, y: Array, whiten: bool = False, l2: float = 0.0, sample_only: bool = False
    ) -> None:
        self.formula, self.names, self.cost = formula, formula.parameters, float(formula.size)
        self.smooth, self.total = formula.smooth, formula.total
        probes = np.random.default_rng(0).uniform(0.5, 1.5, (len(self.names), 3, 1))
        slopes = formula.gradient(probes, tuple(x[:100].T))
        self.weights = 1.0 - (np.abs(slopes) == 1).all(axis=(1, 2))
        self._x, self._y, self._penalty_root = x, y, np.diag(np.sqrt(l2) * self.weights)
        self._start: Array | None = None
        self._sample_only = sample_only
        self.coordinates = self._pilot() if whiten else None

    def _pilot(self) -> Coordinates | None:
        """Sets the default start, and gives whitened coordinates. None if the model was nowhere defined.

        Their origin is the pilot's fit, where they must be most exact.
        """
        with np.errstate(all="ignore"):
            fit = best_fit(self.formula, self._x, self._y)
            if fit is None:
                return None
            coordinates = self._around(fit, polish_rows(self.formula, self._x, self._y))
            if self._start is None or self._is_linear or self._sample_only:
                return coordinates
            better = second_look(self.formula, self._x, self._y, fit, self._start)
            return (better and self._around(*better)) or coordinates

    @property
    def _is_linear(self) -> bool:
        return len(linear_parameters(self.formula)) == len(self.names)

    def _around(self, fit: Array, rows: Rows) -> Coordinates | None:
        """As `_pilot`, once it has a fit."""
        spectrum = _curvature(rows, fit, self._penalty_root)
        if spectrum is None:
            return None
        whitening = spectrum.whitening()
        if not np.isfinite(whitening).all():
            return None
        self._start = np.zeros(len(fit)) if self._is_linear else _start_near(rows, fit, spectrum)
        return Coordinates(fit, *whitening)

    def start(self, seed: int) -> Array | None:
        if self._start is None:
            self._pilot()
        return self._start

    def to_user(self, theta: Array) -> Array:
        return self.coordinates.to_user(theta) if self.coordinates else theta

    def from_user(self, theta: Array) -> Array:
        return self.coordinates.from_user(theta) if self.coordinates else theta

    def penalty(self, l2: float) -> Penalty:
        if not self.coordinates:
            return super().penalty(l2)
        root = np.sqrt(l2) * self.weights
        return MixedRidge(root[:, None] * self.coordinates.basis, root * self.coordinates.origin)

    def labels(self, feature_titles: Sequence[str]) -> tuple[str, ...]:
        return all_subscripted(self.names)

    def equation(self, feature_titles: Sequence[str]) -> Equation:
        return right_side(self.formula)

    def inputs(self, x: Array) -> Array:
        return np.ascontiguousarray(x.T)

    def _pulled_back(self, slopes: Array) -> Array:
        """From slopes along the user's parameters, on axis 0, to slopes along the coordinates."""
        return times(self.coordinates.basis.T, slopes) if self.coordinates else slopes

    def forward(self, theta: Array, inputs: Array) -> Forward:
        stages = self.formula.value_then_slopes(self.to_user(theta)[..., None], tuple(inputs))
        rows: list[Array] = []

        def backward(slope: Array) -> Array:
            rows.extend(next(stages, ()))
            return self._pulled_back(np.array([np.add.reduce(row * slope, axis=-1) for row in rows]))

        return next(stages), backward

    def jacobian(self, theta: Array, inputs: Array) -> Array:
        return self.formula.gradient(self.to_user(theta)[..., None], tuple(inputs))

    def loses_rank(self, theta: Array, inputs: Array) -> Array:
        """For positions (D, B): whether rounding hides a direction, as it does for powers of a year.

        Parameters that truly stand in for each other still do so once the rows are spread far apart.
        """
        distinct = np.unique(inputs[:, :: max(1, inputs.shape[1] // 1000)], axis=1)
        spread = distinct * np.random.default_rng(0).uniform(0.1, 1.0, distinct.shape[1])
        return np.asarray(
            _rank(self.jacobian(theta, spread), _CLEAR_RANK) > _rank(self.jacobian(theta, distinct), DEPENDENT)
        )

    def hessian(self, theta: Array, inputs: Array, slope: Array, curve: Array) -> Array:
        jacobian = self.jacobian(theta, inputs)
        bends = self.formula.hessian(self.to_user(theta)[..., None], tuple(inputs)) * slope
        if not self.coordinates:
            return np.asarray(np.sum(jacobian * jacobian[:, None] * curve + bends, axis=-1))
        # Whitened before it is squared, since the square would lose the weakest directions.
        jacobian = np.tensordot(self.coordinates.basis.T, jacobian, 1)
        bend = self._pulled_back(self._pulled_back(bends.sum(axis=-1)).swapaxes(0, 1))
        return np.asarray(np.sum(jacobian * jacobian[:, None] * curve, axis=-1) + bend)

    def source(self, scaled: bool, curved: bool, excerpts: Excerpts) -> ModelSource:
        functions = formula_functions(self.formula, curved)
        if self.coordinates:
            return ModelSource([], [*functions, _WHITENED_FORWARD], _WHITENED_HESSIAN)
        return ModelSource([], [*functions, _FORWARD], _HESSIAN)


def _rank(jacobian: Array, share: float) -> Array:
    return np.asarray(np.linalg.matrix_rank(unit_columns(jacobian)[0], rtol=share))


def _curvature(rows: Rows, fit: Array, penalty_root: Array) -> Spectrum | None:
    """Of the Jacobian at `fit`. Along a direction in which the model bends more than it slopes, the bend counts."""
    columns = np.vstack([rows.jacobian(fit[:, None])[0].T / np.sqrt(len(rows.y)), penalty_root])
    if not np.isfinite(columns).all():
        return None
    spectrum = Spectrum.of(columns)
    bend = np.mean(rows.formula.hessian(fit[:, None], rows.columns) * rows.residuals(fit[:, None])[0], axis=-1)
    directions = spectrum.directions / spectrum.lengths[:, None]
    bent = np.sqrt(np.abs(np.nan_to_num(np.sum(directions * (bend @ directions), axis=0))))
    return replace(spectrum, values=np.where(spectrum.values > 0, np.maximum(spectrum.values, bent), 0.0))


def _start_near(rows: Rows, fit: Array, spectrum: Spectrum) -> Array:
    """Round numbers as far from `fit` as plain descent in whitened coordinates is seen to come back from."""
    spread = rows.y.std() or np.abs(rows.y).max() or 1.0
    room = spread / spectrum.lengths
    room = np.where(np.abs(fit) > 1e-3 * room, np.minimum(room, np.abs(fit)), room)  # It keeps its sign, if it has one.
    offsets = room[:, None] * _OFFSETS
    places = np.ceil(-np.log10(offsets / 2)).clip(-300, 300).astype(int)
    shifted = fit[:, None] - np.where(fit < 0, -1, 1)[:, None] * offsets
    starts = np.vectorize(round)(shifted.astype(object), places.astype(object)).astype(float) + 0.0
    basis, inverse = spectrum.whitening()
    least, losses = rows.loss(fit[:, None])[0], rows.loss(starts)
    for start, first in zip(starts.T, losses, strict=True):
        end = _descended(rows, start[:, None], basis)
        is_near = end is not None and np.linalg.norm(inverse @ (end[:, 0] - fit)) <= spread
        if end is not None and is_near and rows.loss(end)[0] - least <= _RETURNED * (first - least):
            return np.asarray(start)
    return np.asarray(starts[:, losses.argmin()])


def _descended(rows: Rows, theta: Array, basis: Array) -> Array | None:
    """Where a short descent from `theta` (D, 1) ends. None if it climbs above its start."""
    residuals = rows.residuals(theta)
    first = np.mean(np.square(residuals))
    for _step in range(_TRIAL_STEPS):
        slope = (rows.jacobian(theta) @ residuals[..., None])[0] / len(rows.y)
        theta = theta - _TRIAL_RATE * basis @ (basis.T @ slope)
        residuals = rows.residuals(theta)
        if not np.mean(np.square(residuals)) <= first < np.inf:
            return None
    return theta
