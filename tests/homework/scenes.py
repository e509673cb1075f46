"""Scenes with goals, as a teacher types them."""

import numpy as np

from gdviz.experiment.files.storage import loads

BOWL = """version = 1
title = "A bowl"
question = "Find a fast rate."
answer.en = "Two elevenths is best."
answer.zh = "十一分之二最好。"
start = [10, 1]
problem.formula = "(x^2 + 10y^2)/2"
racers = [{ optimizer = "gd", lr = 0.01 }]  # Try 0.18.

[goal]
free = ["lr"]
status = "converged"
steps = 200
"""

_X = np.linspace(-1, 1, 30)
CURVE = f"""version = 1
max_steps = 300
racers = [{{ optimizer = "adam", lr = 0.05 }}]

[problem]
target = "y"
features = ["x"]
model = "mlp:1"
validation = 0.2
data.columns.x = {_X.tolist()}
data.columns.z = {(_X**2).tolist()}
data.columns.y = {(2 * _X**2).tolist()}

[goal]
free = ["model", "activation"]
loss = 0.01
"""


def edited(text, *changes):
    """`changes` are an old text, its new one, and so on."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def scene_of(text, *changes):
    return loads(edited(text, *changes)).scenes[0]


def as_later_scene(text):
    return "\n[[scenes]]\n" + edited(text, "version = 1\n", "", "[goal]", "[scenes.goal]")
