"""What any scene holds, of a race or of a watched program: all that frames, trails, legend and timeline need."""

from dataclasses import KW_ONLY, dataclass
from typing import Generic, TypeVar

from gdviz.scene.theme import Theme


@dataclass(frozen=True, eq=False)
class BaseRunner:
    """A descent, as it is drawn. `index` is its place among the scene's runners."""

    index: int
    label: str
    color: int
    _: KW_ONLY
    hidden: bool = False
    jitters: bool = False

    @property
    def steps(self) -> int:
        """Its last step so far."""
        raise NotImplementedError

    def step(self, at: float) -> int:
        return int(min(at, self.steps))


R = TypeVar("R", bound=BaseRunner, covariant=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseScene(Generic[R]):
    runners: tuple[R, ...]
    theme: Theme
    at: float
    """The playhead, in steps. Between whole numbers the balls are in flight."""
    preview: bool = False
    """Whether the whole paths show faintly, as they do during a drag."""
    handles: bool = False
    """Whether what can be dragged is marked. Exports leave it off."""
    withheld: bool = False
    """Whether the outcome is held back, since the scene's question is still open."""
    until: float | None = None
    """A video's last step. Axes then cover all up to it wherever the playhead is, and so hold still."""

    @property
    def visible(self) -> tuple[R, ...]:
        return tuple(runner for runner in self.runners if not runner.hidden)

    @property
    def chosen(self) -> R | None:
        raise NotImplementedError

    @property
    def steps(self) -> int:
        return max((runner.steps for runner in self.runners), default=0)

    def describe(self, index: int, step: int) -> str:
        """The numbers of one step of the runner with this index, as plain text."""
        raise NotImplementedError
