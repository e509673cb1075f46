"""For each lesson's challenge, what meets it and what does not. Run a is the scene as given, and b is the solution."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.lessons.measures import beta, condition, curvatures, limit, lowest, race, rows, slope, stride


class Solution(NamedTuple):
    """Each try has a value for each of the goal's free names, in order. With one name, it is that value."""

    stated: object
    """The try that the answer gives."""
    near: list
    """Others that meet the goal, and show how much room there is."""
    wrong: list
    """Tries that miss it: too little, too much, or half of the cure."""
    answer: Callable
    """Every number of the English answer, in order."""
    given: Callable = lambda a: []
    """Numbers of the notes and the question that are part of neither the set-up nor the goal."""


def problem(run):
    return race(run).experiment.problem


def squared_slope(run):
    return np.sum(slope(run) ** 2)


def nesterov_beta(run):
    return (np.sqrt(condition(run)) - 1) / (np.sqrt(condition(run)) + 1)


SOLUTIONS = {
    "parabola": Solution(0.4, [0.3, 0.5, 0.7], [1e-6, 0.2, 0.9, 1, 2], lambda a, b: [b.lr, b.steps, b.loss]),
    "learning-rates": Solution(
        0.05,
        [0.035, 0.065],
        [0.01, 0.09, 0.1],
        lambda a, b: [curvatures(a)[0], b.steps, curvatures(a)[0], limit(a) / 2],
    ),
    "plane-fit": Solution(
        0.15, [0.1, 0.25], [0.05, 0.5, 10], lambda a, b: [problem(b).l2, b.validation.loss, a.validation.loss]
    ),
    "plane-fit-independent": Solution(1.4, [1.1, 1.65], [0.9, 1.9, 2], lambda a, b: [2 * a.lr, b.steps, limit(a)]),
    "feature-scaling": Solution(
        ("standard", 0.5),
        [("standard", 0.3), ("standard", 0.7)],
        [("none", 0.5), ("none", 0.00018), ("standard", 0.0001), ("standard", 0.1)],
        lambda a, b: [b.lr, curvatures(b).mean()],
    ),
    "momentum": Solution(
        (0.03, 0.7),
        [(0.022, 0.7), (0.015, 0.8), (0.033, 0.8), (0.03, 0.65)],
        [(0.019, 0), (0.03, 0.3), (0.03, 0.9), (0.005, 0.7)],
        lambda a, b: [b.lr, beta(b), b.steps, limit(b), limit(b) * (1 + beta(b))],
    ),
    "adaptive-rates": Solution(
        0.04,
        [0.02, 0.03, 0.05, 0.06],
        [0.001, 0.015, 0.15],
        lambda a, b: [b.lr, -b.path[0, 0], b.steps, -b.path[0, 0] / b.steps],
    ),
    "saddles": Solution(
        0.2, [0.03, 0.1, 0.6], [0.001, 1.5, 5], lambda a, b: [race(b).experiment.racers[0].noise, b.loss]
    ),
    "local-minima": Solution(0.75, [0.7, 0.8, 0.83], [0.6, 0.9, 0.99], lambda a, b: [beta(b), b.theta[0], b.steps]),
    "mini-batches": Solution(
        (0.1, "cosine"),
        [(0.05, "cosine"), (0.2, "cosine")],
        [(0.01, "cosine"), (0.5, "cosine"), *((lr, "constant") for lr in (0.015, 0.02, 0.023, 0.03, 0.05, 0.1))],
        lambda a, b: [b.lr, b.loss, lowest(b)],
    ),
    "newton": Solution(
        0.5,
        [0.35, 0.4, 0.6],
        [0.1, 0.7],
        lambda a, b: [b.lr, b.steps, a.path[0, 0], stride(a, 1), 2 * a.path[0, 0]],
    ),
    "logistic-regression": Solution(
        0.005, [0.002, 0.009], [1e-5, 0.0003, 0.02, 10], lambda a, b: [problem(b).l2, b.steps, b.theta[1], b.loss]
    ),
    "xor": Solution(
        (4, "xavier"),
        [(2, "xavier"), (3, "xavier"), (8, "xavier"), (4, "he")],
        [(1, "xavier"), (8, "zeros")],
        lambda a, b: [(len(b.theta) - 1) / 4, b.loss],
    ),
    "many-classes": Solution(2, [3], [4, 6], lambda a, b: [int(problem(b).model.detail), b.validation.loss]),
    "overfitting": Solution(
        3,
        [4, 5],
        [1, 2, 8],
        lambda a, b: [len(b.theta) - 1, b.validation.loss, a.validation.loss, b.loss, a.loss],
    ),
    "backpropagation": Solution(
        0.058,
        [0.045, 0.08],
        [0.03, 0.1, 1],
        lambda a, b: [a.losses[0], squared_slope(a), 2 * a.losses[0] / squared_slope(a), b.loss],
    ),
    "activations": Solution(
        ("relu", "he"),
        [("tanh", "xavier"), ("gelu", "he")],
        [("sigmoid", "he"), ("relu", "normal:std=0.05")],
        lambda a, b: [b.loss],
    ),
    "convergence-rates": Solution(
        0.1,
        [0.076, 0.09, 0.102],
        [1 / 18, 0.11],
        lambda a, b: [*curvatures(a), 2, 2 / curvatures(a).sum(), b.steps, stride(b, 2) / stride(b, 1)],
        lambda a: [1],
    ),
    "projection": Solution(0.9, [0.6, 1], [0.5, 1.1, 2], lambda a, b: [b.theta[1], b.loss]),
    "multipliers": Solution(
        2, [1.8, 2.2], [0.5, 1.6, 2.4, 3], lambda a, b: [b.theta.sum(), b.loss, a.multipliers[0], b.multipliers[0]]
    ),
    "lasso": Solution(
        0.3,
        [0.15, 1],
        [0.02, 2, 10],
        lambda a, b: [problem(b).l1, b.validation.loss, a.validation.loss],
        lambda a: [rows(a), len(a.theta) - 1],
    ),
    "acceleration": Solution(
        0.905,
        [0.89, 0.92, 0.95],
        [0.82, 0.99],
        lambda a, b: [condition(a), 1, 1, nesterov_beta(a), b.steps],
        lambda a: [1],
    ),
}
