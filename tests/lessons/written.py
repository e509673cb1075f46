"""The built-in lessons, and the numbers that their words state."""

import re
from decimal import Decimal

import pytest

from gdviz.core.markup import plain
from gdviz.experiment.files import storage

LESSONS = storage.lessons()


def numbers(words):
    found = re.findall(r"(?<!L)[−-]?\d+(?:\.\d+)?(?:e[−-]?\d+)?", plain(words))
    return [Decimal(each.replace("−", "-")) for each in found]


def assert_answer_gives(scene, values):
    """The English answer's numbers are these, in order, each rounded as it is written."""
    for value, written in zip(values, numbers(scene.answer["en"]), strict=True):
        error = abs(value - float(written))
        assert error <= 0.5001 * 10.0 ** written.as_tuple().exponent, f"it says {written}, and the run gives {value}"


def assert_set_up_gives(scene, others):
    """Each number of the title, the notes and the question is in the set-up or among the others."""
    problem = scene.problem
    known = [*others, scene.max_steps, scene.tol, scene.batch_size, *(scene.start or ())]
    known += [problem.l2, *(problem.truth or ())] if problem.fit else [0]
    known += numbers(
        problem.entry.formula if problem.entry else problem.fit.model.text if problem.fit else problem.typed
    )
    known += [len(problem.data.columns[0].values)] if problem.fit else []
    known += [value for racer in scene.racers for value in (racer.lr, *racer.settings.values())]
    for number in numbers(" ".join(text["en"] for text in (scene.title, scene.notes, scene.question))):
        assert pytest.approx(float(number)) in [float(value) for value in known if value is not None]
