"""One scene's frames: which steps they show, and as many of them as there is room for."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace

from gdviz.core import Array
from gdviz.export.handout.drawing import Order, drawn
from gdviz.export.handout.tiles import QUALITY, Tiles, changes
from gdviz.export.pacing import whole_steps
from gdviz.export.staging import ExportScene
from gdviz.export.video import webp
from gdviz.scene.building import before_the_answer
from gdviz.scene.derivations import SCENE_FIELDS
from gdviz.scene.scene import Scene

SINGLE_STEPS = 10
"""So many first steps are shown one by one, with their arrows."""

MOST_FRAMES = 64

_TYPE_SCALE = 1.36
"""At a phone's width, a view's type then has nearly the size that it has in the window."""


@dataclass(frozen=True)
class Film:
    """One view's frames. All pictures are WebP files.

    Attributes:
        first, last: whole pictures of those frames, which need no script.
        atlases: see `tiles.Tiles`.
        changes: see `tiles.changes`.
    """

    view: str
    first: bytes
    last: bytes
    atlases: list[bytes]
    changes: list[list[int]]


@dataclass(frozen=True)
class Animation:
    """`steps` has the step of each frame, ascending."""

    steps: list[int]
    films: list[Film]


def animation(
    staged: ExportScene, views: Sequence[str], room: float, progress: Callable[[float], None]
) -> Generator[Order, None, Animation]:
    """Draw frames until they fill `room` bytes. The first and the last are drawn in any case.

    Args:
        progress: called with the share that is done.
    """
    staged = ExportScene(replace(staged.scene, theme=staged.scene.theme.scaled(_TYPE_SCALE)))
    wanted = _by_importance(whole_steps(staged.scene, SINGLE_STEPS, MOST_FRAMES))
    ends = {0, staged.scene.steps}
    tiles = {view: Tiles() for view in views}
    frames: dict[tuple[str, int], Array] = {}
    stills: dict[tuple[str, int], bytes] = {}
    steps: list[int] = []
    for step in wanted:
        progress(len(steps) / len(wanted))
        if step not in ends and sum(each.size for each in tiles.values()) + sum(map(len, stills.values())) > room:
            break
        scene = _scene_at(staged, step)
        for view in views:
            pixels = yield from drawn(scene, view)
            frames[view, step] = tiles[view].add(pixels)
            if step in ends:
                stills[view, step] = webp(pixels, QUALITY)
        steps.append(step)
    steps.sort()
    films = []
    for view in views:
        runs = changes([frames[view, step] for step in steps])
        films.append(Film(view, stills[view, 0], stills[view, steps[-1]], tiles[view].atlases(), runs))
    return Animation(steps, films)


def _by_importance(steps: list[int]) -> list[int]:
    """Later frames come in rounds, each between those of the last, so that a lack of room thins them evenly."""
    first, later = steps[: SINGLE_STEPS + 1], steps[SINGLE_STEPS + 1 :]
    order = [steps[0], steps[-1], *first[:4], *later[7::8], *first, *later[3::4], *later[1::2], *later]
    return list(dict.fromkeys(order))


def _scene_at(staged: ExportScene, step: int) -> Scene:
    """As the window shows it: the first steps as when it is paused, and the rest as in play, with no arrows."""
    scene = staged.at(step)
    if step <= SINGLE_STEPS and scene.race.experiment.view.terms and scene.chosen.status(step) is None:
        (detail,) = SCENE_FIELDS["detail"].job(scene, None, False)
        scene = replace(scene, view=scene.view.but(terms=True), detail=detail)
    return before_the_answer(scene)
