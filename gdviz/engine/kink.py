"""Is this a minimum, where the gradient jumps? There curvature says nothing, but the gradients around it do."""

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.stopping import leaves_range, size
from gdviz.problems.objective import Objective

MOST_BLENDED = 32


def mixtures(count: int) -> Array:
    """Shape (count, 16): fixed directions off every axis and diagonal, and their opposites."""
    directions = np.random.default_rng(0).normal(size=(count, 8))
    return np.asarray(np.concatenate([directions, -directions], axis=1) / np.tile(size(directions), 2))


def no_way_down(f: Objective, theta: Array, radius: Array) -> Array:
    """For B positions (D, B): whether the gradients within `radius` cancel out, so that no direction leads down.

    The shortest blend of the gradients seen so far gives the best direction to try next.
    """
    count, runs = theta.shape
    ahead = np.concatenate([np.eye(count)[:, : MOST_BLENDED // 2], mixtures(count)[:, :2]], axis=1)[..., None]
    there = theta[:, None] + radius * np.concatenate([ahead, -ahead], axis=1)
    around = f.gradient(there)
    unit = size(around).max(axis=0)
    forth, back = np.split(around, 2, axis=1)
    least = 1e-9 * unit
    ridge = ((np.sum(forth * ahead, axis=0) < -least) & (np.sum(back * ahead, axis=0) > least)).any(axis=0)
    defined = f.total or np.isfinite(f.value(there)).all(axis=0)
    found, todo = np.zeros(runs, bool), np.flatnonzero((unit > 0) & ~ridge & defined)
    low, high = around.min(axis=1), around.max(axis=1)
    seen = np.zeros((runs, min(count + 2, MOST_BLENDED), count))
    weights = np.zeros(seen.shape[:2])
    seen[:, 0], weights[:, 0] = (around[:, size(around).argmax(axis=0), np.arange(runs)] / unit).T, 1.0
    blend = seen[:, 0].T.copy()
    for _attempt in range(min(20 + 20 * count, 300)):
        if not len(todo):
            break
        tick()
        p = blend[:, todo]
        g = f.gradient(theta[:, todo] - radius[todo] * p / size(p))
        low[:, todo], high[:, todo] = np.minimum(low[:, todo], g), np.maximum(high[:, todo], g)
        q = g / unit[todo]
        blocked = np.sum(p * q, axis=0) < 0.5 * np.sum(p * p, axis=0)
        todo, q = todo[blocked], q[:, blocked]
        slot = weights[todo].argmin(axis=1)
        seen[todo, slot], weights[todo, slot] = q.T, 1e-300
        weights[todo] = _shortest_blend(seen[todo], weights[todo])
        blend[:, todo] = np.einsum("bk,bki->ib", weights[todo], seen[todo])
        cancelled = size(blend[:, todo]) <= 1e-7
        found[todo[cancelled]] = True
        todo = todo[~cancelled]
    # However gentle a slope along one axis is beside the kink, it still leads down.
    found &= ((low <= 0) & (high >= 0)).all(axis=0)
    level = np.flatnonzero(found & ((low == 0) & (high == 0)).any(axis=0))
    found[level] = ~leaves_range(f.gradient, theta[:, level], "under")
    return found


def _shortest_blend(vectors: Array, weights: Array) -> Array:
    """Better `weights` (B, K) for `vectors` (B, K, D), using only those that have a weight.

    Wolfe (1976), Finding the nearest point in a polytope: head for the best mixture, dropping what would turn negative.
    """
    eye = np.eye(weights.shape[1])
    products = vectors @ vectors.swapaxes(1, 2) + 1
    products += 1e-14 * products * eye
    weights = weights / weights.sum(axis=1, keepdims=True)
    for _drop in range(len(eye)):
        used = weights > 0
        aim = np.linalg.solve(np.where(used[:, None] & used[..., None], products, eye), 1.0 * used[..., None])[..., 0]
        aim /= aim.sum(axis=1, keepdims=True)
        room = np.where(aim < 0, weights / (weights - aim), 1.0)
        share = room.min(axis=1, keepdims=True)
        weights = np.where((aim < 0) & (room == share), 0.0, weights + share * (aim - weights))
        if (share == 1).all():
            break
    return weights
