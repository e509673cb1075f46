"""Is this a minimum? The tests use gradients and curvature alone, so the loss's scale and offset do not matter."""

import numpy as np

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.engine.kink import mixtures, no_way_down
from gdviz.engine.stopping import size
from gdviz.problems.curvature import conjugate_axes, solve
from gdviz.problems.objective import Objective

NEAR = 1e-3
"""A run has arrived when the way left is under this share of the way it came."""

_LOST = 1e-290
"""A slope or a curvature under this has run out of digits."""


def at_minimum(f: Objective, theta: Array, start: Array) -> tuple[Array, Array]:
    """For B positions (D, B): which are at a minimum, and where exactly that minimum lies.

    Newton's method finds the nearest flat point, which must be close. Around it the ground must then fall away in no
    direction, and rise in some. That tells a minimum from a saddle, an inflection, a plateau or the tail of a slope.
    """
    way = size(theta - start)
    scale = np.where(way > 0, way, np.where(size(theta) > 0, size(theta), 1.0))
    allowed = NEAR * way + 1e-12 * size(theta)
    found, exact = np.zeros(len(way), bool), theta.copy()
    perfect = found.copy()
    if f.zero_is_enough:
        perfect = f.value(theta) <= 1e-12 * np.minimum(f.value(start), f.value(0 * start))
    todo = np.flatnonzero(~perfect & (~_plainly_far(f, theta, allowed) if f.smooth else f.curved))
    for attempt in range(40 if f.cost * len(theta) < 1e8 else 6):
        if not len(todo):
            break
        tick()
        here = exact.take(todo, axis=1)
        hessian = f.hessian(here)
        axes, curvatures = conjugate_axes(hessian)
        # Go down a crest rather than up. But the slight bend beside a curved valley keeps its sign, which leads across.
        step = solve(axes, np.where(_flat(axes, curvatures, 1e-2), curvatures, np.abs(curvatures)), f.gradient(here))
        exact[:, todo] = here = here - step
        close = size(here - theta.take(todo, axis=1)) <= allowed[todo]
        settled = (size(step) <= 1e-4 * allowed[todo]) | (attempt == 39)
        if len(which := np.flatnonzero(close & settled)):
            there = (array.take(which, axis=-1) for array in (here, hessian, axes, curvatures, scale[todo]))
            found[todo[which]] = _in_hollow(f, *there)
        todo = todo[close & ~settled]
    if not f.smooth:
        exact = np.where(found, exact, theta)
        if len(which := np.flatnonzero(~found | (len(theta) > 1))):
            found[which] = no_way_down(f, exact[:, which], NEAR * scale[which])
    return found | perfect, np.where(found, exact, theta)


def _flat(axes: Array, curvatures: Array, share: float) -> Array:
    """Which axes bend less than `share` of the most."""
    bend = np.abs(curvatures) / size(axes) ** 2
    return np.asarray(bend <= share * bend.max(axis=0))


def _plainly_far(f: Objective, theta: Array, allowed: Array) -> Array:
    """Whether the ground still falls well beyond the allowed distance. It spares a Hessian, which may be dear.

    With many parameters it goes on along conjugate directions, which on a bowl lead ever further from `theta`.
    """
    g = f.gradient(theta)
    direction, moved, enough = -g, np.zeros_like(theta), np.zeros(len(allowed))
    far, going = np.zeros(len(allowed), bool), np.ones(len(allowed), bool)
    for _search in range(1 if len(theta) <= 20 else min(len(theta) // 8, 30)):
        stride = 2 * allowed * direction / size(direction)
        change = f.gradient(theta + moved + stride) - g
        slope, rise = np.sum(g * stride, axis=0), np.sum(change * stride, axis=0)
        enough = np.fmax(enough, np.fmax(1e-4 * size(g), 1e-13 * size(change) / allowed * size(theta)))
        going &= size(g) > enough
        moved, before, g = moved - slope / rise * stride, g, g - slope / rise * change
        far |= going & ((rise <= 0) | (size(moved) > 4 * allowed))
        if not (going := going & ~far).any():
            break
        direction = np.sum(g * g, axis=0) / np.sum(before * before, axis=0) * direction - g
        g = f.gradient(theta + moved) if len(theta) > 20 else g
    return np.asarray(far)


def _in_hollow(f: Objective, theta: Array, hessian: Array, axes: Array, curvatures: Array, scale: Array) -> Array:
    g = f.gradient(theta)
    radius = np.minimum(1e-5 * scale, np.maximum(1e-5 * size(theta), 1e-8 * scale)) + 1e-11 * size(theta)
    radius += 60 * size(solve(axes, np.abs(curvatures), g))  # At a flat bottom such as x⁴ it is still strides away.
    rounding = 1e-14 * np.einsum("ijb,jb->ib", np.abs(hessian), np.abs(theta) + radius)
    units = axes / size(axes)
    most = max(4, int(2e8 / f.cost))  # Where gradients are dear, the flattest directions and the steepest.
    probed = units if len(theta) <= most else np.concatenate([units[:, : most - 1], units[:, -1:]], axis=1)
    outward = np.concatenate([probed, -probed], axis=1)
    noise = np.einsum("ikb,ib->kb", np.abs(outward), rounding)
    around = f.gradient(theta[:, None] + radius * outward)
    slope = np.einsum("ikb,ikb->kb", around, outward)
    falls = slope < -noise
    if falls.any():  # A chord of a curved valley falls too, but only just before it meets the valley again.
        falls &= ~(np.sum(f.gradient(theta[:, None] + 3 * radius * outward) * outward, axis=0) > 3 * noise)
    hollow = (slope > noise).any(axis=0) & ~falls.any(axis=0) & np.isfinite(slope).all(axis=0)
    hollow &= size(g) <= size(around).max(axis=0)  # Beside a pole the slope changes sign too, but grows inwards.
    if not f.total:
        hollow &= np.isfinite(f.value(theta[:, None] + radius * outward)).all(axis=0)
    flat = _flat(axes, curvatures, 1e-6)
    if len(which := np.flatnonzero(hollow & flat.any(axis=0))):
        there = theta, units * flat, axes, np.where(flat, 0.0, curvatures), radius, rounding
        hollow[which] = ~_leaks(f, *(array[..., which] for array in there))
    lost = np.abs(curvatures) <= 1e-11 * np.abs(curvatures).max(axis=0)
    if f.smooth and len(which := np.flatnonzero(hollow & lost.any(axis=0))):
        hollow[which] = ~_one_sided(f, *(array[..., which] for array in (theta, units * lost, scale, rounding)))
    if f.smooth:
        dead = (np.abs(np.einsum("iib->ib", hessian)) < _LOST) & (np.abs(around).max(axis=1) < _LOST)
        for axis in np.flatnonzero((dead & hollow).any(axis=1)):
            if len(which := np.flatnonzero(dead[axis] & hollow)):
                hollow[which] = ~_wakes(f, theta[:, which], int(axis), scale[which])
    return np.asarray(hollow)


def _leaks(f: Objective, theta: Array, flats: Array, axes: Array, firm: Array, radius: Array, rounding: Array) -> Array:
    """Whether the ground falls along some mixture of the flat directions, once the firm ones have settled again."""
    outward = np.einsum("ijb,jk->ikb", flats, mixtures(len(theta)))
    outward /= size(outward)
    there = theta[:, None] + radius * outward
    g = f.gradient(there)
    amounts = np.einsum("ijb,ikb->jkb", axes, g) / np.where(firm == 0, np.inf, firm)[:, None]
    settled = there - np.einsum("ijb,jkb->ikb", axes, amounts)
    noise = np.sum(np.abs(outward) * (rounding[:, None] + 1e-3 * np.abs(g)), axis=0)
    falls = np.sum(f.gradient(settled) * outward, axis=0) < -noise
    return np.asarray((falls & (f.value(settled) <= f.value(theta))).any(axis=0))


def _one_sided(f: Objective, theta: Array, flats: Array, scale: Array, rounding: Array) -> Array:
    """Whether some flat direction rises on one side and stays level far out on the other, as a slope's tail does.

    Or whether it has one and the same slope all along, however slight. Rounding would differ from place to place.
    """
    onward = np.einsum("ijb,jb->ib", flats, np.einsum("ijb,ib->jb", flats, theta))
    outward = np.concatenate([onward[:, None], np.einsum("ijb,jk->ikb", flats, mixtures(len(theta))[:, :8])], axis=1)
    outward /= size(outward)
    sides = np.array([f.gradient(theta[:, None] + sign * 2 * scale * outward) for sign in (1, -1)])
    slopes, here = np.sum(sides * outward, axis=1), np.sum(f.gradient(theta)[:, None] * outward, axis=0)
    tilted = f.unbounded & (np.abs(slopes - here) < 1e-2 * np.abs(here)).all(axis=0)
    level, steep = np.sort(np.abs(slopes), axis=0)
    noise = np.sum(np.abs(outward) * rounding[:, None], axis=0)
    return np.asarray((tilted | ((level < 1e-7 * steep) & (steep > 1e6 * noise))).any(axis=0))


def _wakes(f: Objective, theta: Array, axis: int, scale: Array) -> Array:
    """Whether a parameter that feels no slope here feels one elsewhere. Then this is a tail whose slope underflowed."""
    wakes = np.zeros(len(scale), bool)
    reach = np.maximum(scale, np.abs(theta[axis]))
    for rung in range(40):
        there = np.repeat(theta[:, None], 3, axis=1)
        there[axis, :2] += np.array([[1.0], [-1.0]]) * 1.25 ** (rung - 12) * reach
        there[axis, 2] *= 0.3**rung
        wakes |= (np.abs(f.gradient(there)[axis]) > _LOST).any(axis=0)
        if wakes.all():
            break
    return wakes
