from threading import Event

import numpy as np

from gdviz.core.work import watched
from gdviz.problems.algebra import ticking


def test_the_watcher_is_heard_while_a_large_call_runs():
    heard = Event()
    with watched(lambda done: heard.set()):
        assert ticking(lambda matrix, factor: heard.wait(10) * factor * matrix.trace(), np.eye(400), factor=2) == 800
