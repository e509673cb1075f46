"""What a scene asks a student to achieve."""

from gdviz.core.frozen import Frozen


class Goal(Frozen, frozen=True):
    """The student changes only what is `free`. Each number is the most that is allowed."""

    free: tuple[str, ...]
    status: str | None = None
    steps: int | None = None
    loss: float | None = None
    evaluations: int | None = None
    validation_loss: float | None = None
