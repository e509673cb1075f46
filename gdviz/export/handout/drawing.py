"""The part of making a handout that needs the GUI thread. The rest asks for each picture with an `Order`."""

from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Self

from gdviz.core import Array
from gdviz.core.work import tick
from gdviz.experiment.race import Race
from gdviz.export.figure import Figure
from gdviz.export.handout.tiles import TILE
from gdviz.export.pictures import pixels_of
from gdviz.scene.scene import Scene

SIZE = 20 * TILE, 15 * TILE
"""Of each view, in pixels: over twice a phone's width in CSS pixels, so that it is sharp there."""


@dataclass(frozen=True, eq=False)
class Order:
    """For a picture of one view. `Painter.fill` puts the pixels in `reply`, or what went wrong."""

    scene: Scene
    view: str
    reply: SimpleQueue[Array | Exception] = field(default_factory=SimpleQueue)


def drawn(scene: Scene, view: str) -> Generator[Order, None, Array]:
    """Place an order, and wait for its pixels: shape (height, width, 4), blue first."""
    order = Order(scene, view)
    yield order
    while True:
        tick()
        try:
            reply = order.reply.get(timeout=0.02)
        except Empty:
            continue
        if isinstance(reply, Exception):
            raise reply
        return reply


class Painter:
    """Fills orders. Each view has a figure of its own, so that the page can stack them or set them side by side."""

    def __init__(self) -> None:
        self._race: Race | None = None
        self._figures: dict[str, Figure] = {}
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._race, self._figures = None, {}
        self._open.close()

    def fill(self, order: Order) -> None:
        try:
            order.reply.put(pixels_of(self._figure(order).image(cached=True)))
        except Exception as error:  # Whoever placed the order raises it.
            order.reply.put(error)

    def _figure(self, order: Order) -> Figure:
        if order.scene.race is not self._race:
            self.close()
            self._race = order.scene.race
        if order.view in self._figures:
            self._figures[order.view].show(order.scene)
        else:
            figure = Figure(order.scene, [order.view], SIZE, legend=False)
            self._figures[order.view] = self._open.enter_context(figure)
        return self._figures[order.view]
