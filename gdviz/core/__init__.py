"""What every layer shares: errors, settings, translated messages and the path of resources."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

RESOURCES = Path(__file__).resolve().parents[2] / "resources" / "gdviz"
