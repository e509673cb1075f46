"""Watch gradient descent as it happens, and learn why a run worked or failed.

Each name is imported at its first use, so that `import gdviz` loads neither numpy nor Qt.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gdviz.api import (
        InputError,
        Optimizer,
        Result,
        basins,
        check,
        mark,
        register,
        run,
        save,
        setting,
        show,
        sweep,
        tune,
        watch,
    )

__all__ = [
    "InputError",
    "Optimizer",
    "Result",
    "basins",
    "check",
    "mark",
    "register",
    "run",
    "save",
    "setting",
    "show",
    "sweep",
    "tune",
    "watch",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module 'gdviz' has no attribute {name!r}")
        return getattr(import_module("gdviz.api"), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *globals()})
