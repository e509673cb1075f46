"""Which step each frame of a video shows. Most runs do their moving early, and then crawl for thousands of steps."""

import numpy as np

from gdviz.core import Array
from gdviz.scene.scene import Scene
from gdviz.scene.units import to_units

_BY_MOVEMENT, _BY_RATIO, _BY_STEP = 0.6, 0.3, 0.1
"""The shares of the frames that go by distance on the map, by the logarithm of the step, and evenly."""

_NEAR_THE_MAP = 0.6
"""Movement counts within this distance of the middle, in unit coordinates: on the map, or just off its edge."""


def frame_steps(scene: Scene, last: float, count: int, fps: int) -> Array:
    """`count` steps from 0 to `last`. The end is held for a moment, so that it can be read before a loop restarts."""
    knots, clock = _clock(scene, last)
    moving = count - min(fps, count // 10)
    return np.asarray(np.interp(np.arange(count) / (moving - 1) * clock[-1], clock, knots))


def whole_steps(scene: Scene, first: int, count: int) -> list[int]:
    """At most `count` different steps, ascending: every one up to `first`, then paced as in a video, to the last.

    The step at which each racer ends is among them, if there is room.
    """
    last = scene.steps
    if last < count:
        return list(range(last + 1))
    knots, clock = _clock(scene, last)
    ends = {runner.steps for runner in scene.visible if first < runner.steps < last}
    steps = list(range(first + 1))
    for left in range(max(count - len(steps) - len(ends), 1), 1, -1):
        now = np.interp(steps[-1], knots, clock)
        paced = round(np.interp(now + (clock[-1] - now) / left, clock, knots))
        steps.append(min(max(paced, steps[-1] + 1), last))
    if len(steps) + len(ends) >= count:
        ends = set()
    return sorted({*steps, *ends, last})


def _clock(scene: Scene, last: float) -> tuple[Array, Array]:
    """Ascending steps from 0 to `last`, and the time at which each is due."""
    assert scene.landscape is not None
    if last <= 1:
        knots = clock = np.array([0.0, last])
    else:
        # Late knots are far apart, so that trembling about a minimum hardly counts as movement.
        knots = np.unique(np.concatenate([[0, last], np.geomspace(1, last, 300).astype(int)]))
        moved = np.zeros(len(knots))
        for runner in scene.visible:
            path = np.array([runner.trace.held(runner.step(knot))[1] for knot in knots])
            with np.errstate(all="ignore"):
                units = np.nan_to_num(to_units(scene.landscape.plane.project(path), scene.box))
            seen = (np.abs(units - 0.5) <= _NEAR_THE_MAP).all(axis=1)
            strides = np.linalg.norm(np.diff(units.clip(0, 1), axis=0), axis=1) * (seen[1:] | seen[:-1])
            moved[1:] += np.cumsum(strides) / max(strides.sum(), 0.1)
        clock = _BY_RATIO * np.log1p(knots / 5) / np.log1p(last / 5) + _BY_STEP * knots / last
        clock += _BY_MOVEMENT * moved / max(moved[-1], 1.0)
    return knots, clock
