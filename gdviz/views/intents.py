"""A view's only output."""

from PySide6.QtCore import QObject, Signal


class Intents(QObject):
    """What the user asks for through a view. A last argument of True means that a drag is under way."""

    start_moved = Signal(object, bool)
    """A point in the plane's coordinates."""
    boundary_moved = Signal(int, object, bool)
    """A constraint's index, and a position (D,) that its boundary should pass through."""
    range_moved = Signal(object, bool)
    """A box, or None for the usual one."""
    camera_moved = Signal(object, bool)
    point_moved = Signal(object, object, bool)
    """A table row's index (None adds one), and its new values by column (None removes it)."""
    jumped = Signal(int, int)
    """A runner and a step."""
    replayed = Signal(object)
    """An experiment, from a cell of an outcome map."""
    sweep_moved = Signal(object)
    """The low and high of each swept setting, or None for the usual ones."""
    annotation_moved = Signal(int, object, bool)
    """An annotation's index among the scene's, and the annotation at its new place."""
    annotation_opened = Signal(int, object)
    """An annotation's index, and the names of its plot's two axes."""
