"""Is this a minimum? The tests use gradients and curvature alone, so the loss's scale and offset do not matter."""

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.stopping import size
from gdviz.problems.curvature import conjugate_axes, solve
from gdviz.problems.objective import Objective

NEAR = 1e-3
"""A run has arrived when the way left is under this share of the way it came."""


def at_minimum(f: Objective, theta: Array, start: Array) -> tuple[Array, Array]:
    """For B positions (D, B): which are at a minimum, and where exactly that minimum lies.

    Newton's method finds the nearest flat point, which must be close. Around it the ground must then fall away in no
    direction, and rise in some. That tells a minimum from a saddle, an inflection, a plateau or the tail of a slope.
    """
    way = size(theta - start)
    allowed = NEAR * way + 1e-12 * size(theta)
    found, exact, stride = np.zeros(len(way), bool), theta.copy(), np.zeros(len(way))
    axes, hessian = np.zeros((2, len(theta), *theta.shape))
    todo = np.flatnonzero(~_plainly_far(f, theta, allowed)) if f.smooth else np.arange(len(way))
    for attempt in range(40):
        if not len(todo):
            break
        tick()
        here = exact[:, todo]
        hessian[..., todo] = f.hessian(here)
        axes[..., todo], curvatures = conjugate_axes(hessian[..., todo])
        step = solve(axes[..., todo], np.abs(curvatures), f.gradient(here))
        exact[:, todo], stride[todo] = here - step, size(step)
        close = size(exact[:, todo] - theta[:, todo]) <= allowed[todo]
        settled = (stride[todo] <= 1e-4 * allowed[todo]) | (attempt == 39)
        found[todo[close & settled]] = True
        todo = todo[close & ~settled]
    scale = np.where(way > 0, way, np.where(size(theta) > 0, size(theta), 1.0))
    which = np.flatnonzero(found)
    if len(which):
        radius = np.minimum(1e-5 * scale, np.maximum(1e-5 * size(exact), 1e-8 * scale)) + 1e-11 * size(theta)
        radius += 20 * stride  # At a flat bottom such as x⁴, Newton's method is still some strides away.
        found[which] = _in_hollow(f, exact[:, which], axes[..., which], hessian[..., which], radius[which])
    if not f.smooth:
        exact = np.where(found, exact, theta)
        which = np.flatnonzero(~found | (len(theta) > 1))
        enclosed = _no_way_down(f, exact[:, which], NEAR * scale[which])
        found[which] = enclosed
    return found, np.where(found, exact, theta)


def _plainly_far(f: Objective, theta: Array, allowed: Array) -> Array:
    """Whether the ground still falls well beyond the allowed distance. It spares a Hessian, which may be dear."""
    g = f.gradient(theta)
    downhill = -g / size(g)
    return np.asarray(np.sum(f.gradient(theta + 2 * allowed * downhill) * downhill, axis=0) < -0.5 * size(g))


def _in_hollow(f: Objective, theta: Array, axes: Array, hessian: Array, radius: Array) -> Array:
    axes = axes / size(axes)
    outward = np.concatenate([axes, -axes], axis=1)
    rounding = 1e-14 * np.sum(np.abs(hessian) * (np.abs(theta) + radius), axis=1)
    noise = np.sum(np.abs(outward) * rounding[:, None], axis=0)

    def slope_at(radius: Array) -> Array:
        return np.asarray(np.sum(f.gradient(theta[:, None] + radius * outward) * outward, axis=0))

    slope = slope_at(radius)
    falls = slope < -noise
    if falls.any():  # A chord of a curved valley falls too, but only just before it meets the valley again.
        falls &= ~(slope_at(3 * radius) > 3 * noise)
    return np.asarray((slope > noise).any(axis=0) & ~falls.any(axis=0) & np.isfinite(slope).all(axis=0))


def _no_way_down(f: Objective, theta: Array, radius: Array) -> Array:
    """At a kink: whether the gradients within `radius` cancel out, so that no direction leads down.

    The shortest blend of the gradients seen so far gives the best direction to try next.
    """
    probes = np.kron([1.0, -1.0], np.eye(len(theta)))[..., None]
    around = f.gradient(theta[:, None] + radius * probes)
    unit = size(around).max(axis=0)
    blend = around[:, size(around).argmax(axis=0), np.arange(len(unit))] / unit
    found, todo = np.zeros(len(unit), bool), np.flatnonzero(unit > 0)
    for _attempt in range(300):
        if not len(todo):
            break
        tick()
        p = blend[:, todo]
        q = f.gradient(theta[:, todo] - radius[todo] * p / size(p)) / unit[todo]
        square, overlap = np.sum(p * p, axis=0), np.sum(p * q, axis=0)
        share = np.clip((square - overlap) / np.sum((p - q) ** 2, axis=0), 0, 1)
        blend[:, todo] = p + share * (q - p)
        cancelled = size(blend[:, todo]) <= 1e-7
        found[todo[cancelled]] = True
        todo = todo[~cancelled & (overlap < 0.5 * square)]
    return found
