"""What the Loss view can plot, and against what."""

from typing import Literal

Plot = Literal["loss", "gap", "distance", "modes", "gradient", "step", "rate", "sharpness", "parameters", "layers"]
Against = Literal["steps", "evaluations", "epochs"]
