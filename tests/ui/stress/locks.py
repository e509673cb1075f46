"""Whether a goal's locks have held. It shares no code with `homework.freedom`, which it checks."""

import msgspec

from gdviz.optimizers import optimizer_class

_NEVER_LOCKED = "title", "notes", "question", "answer", "view", "paths", "goal", "name", "color", "hidden", "truth"
_WITH_A_MODEL = "model", "task", "start"
_BROUGHT_ALONG = {
    "optimizer": ("lr", "settings"),
    "model": (*_WITH_A_MODEL, "features"),
    "degree": _WITH_A_MODEL,
    "width": _WITH_A_MODEL,
    **dict.fromkeys(["features", "activation", "init"], ("start",)),
}
"""What changes along with something that is free."""


def check(place):
    """`place` is the window's. Its scene may differ from how it was written only in what the goal frees."""
    scene, written = place.experiment, place.written[place.index]
    if scene.goal is None or scene.goal != written.goal:
        return
    free = {*scene.goal.free, *(each for name in scene.goal.free for each in _BROUGHT_ALONG.get(name, ()))}
    old, new = _values(written, free), _values(scene, free)
    changed = {key: (old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)}
    assert not changed, f"Only {scene.goal.free} may change, and these did: {changed}"


def _values(scene, free):
    """Those that are locked, by their owner and name."""
    owners = {
        "scene": _fields(scene, "problem", "racers"),
        "problem": _fields(scene.problem, "constants") | dict(scene.problem.constant_values),
    }
    for index, racer in enumerate(scene.racers):
        owners[index] = _fields(racer, "settings")
        if "settings" not in free:
            settings = optimizer_class(racer.optimizer).settings()
            owners[index] |= {name: each.default for name, each in settings.items()} | racer.settings
    return {(owner, name): value for owner, each in owners.items() for name, value in each.items() if name not in free}


def _fields(struct, *left_out):
    fields = msgspec.structs.asdict(struct)
    return {name: value for name, value in fields.items() if name not in (*_NEVER_LOCKED, *left_out)}
