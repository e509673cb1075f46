"""Damaged input gives a result or a clear message, within a cap on time and memory.

`python tests/test_fuzz.py CASE COUNT FIRST_SEED` runs it at length. Each input has a seed of its own.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from gdviz.core.errors import InputError
from tests.fuzzing.cases import CASES

MOST_SECONDS, MOST_BYTES = 20, 3 * 2**30

QUICK_COUNTS = {"formula": 200, "table": 200, "experiment": 200, "words": 60, "size": 500, "submission": 40}
"""Of the others, which draw or run more, a dozen."""


class TooSlow(BaseException):
    """No handler of errors catches it."""


def give_up(*_signal):
    raise TooSlow


def is_refused(use):
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)  # Processor time, so that a busy machine does not matter.
    try:
        use()
    except InputError as error:
        assert 10 < len(str(error)) < 3000, str(error)[:300]
        return True
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return False


def fuzz(case, count, first):
    """Prints how many inputs were refused, and the first fault at each place. Returns whether there was any."""
    import resource

    def report(_kind, error, trace):
        place = type(error), traceback.extract_tb(trace)[-1][:2]
        if place not in faults:
            print(f"Seed {seed}: {given!r:.1500}\n", *traceback.format_exception(error, limit=-8), file=sys.stderr)
        faults.add(place)

    faults, refused, sys.excepthook = set(), 0, report
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, give_up)
    warnings.simplefilter("error")
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + count):
            given = None
            try:
                given, use = CASES[case](random.Random(seed), Path(folder))
                refused += is_refused(use)
            except (Exception, TooSlow):
                report(*sys.exc_info())
    print(refused)
    return bool(faults)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
@pytest.mark.parametrize("case", CASES)
def test_damaged_input(case):
    count, env = QUICK_COUNTS.get(case, 12), os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, __file__, case, str(count), "0"], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stderr
    assert (case != "words") <= int(done.stdout) < count


if __name__ == "__main__":
    sys.exit(fuzz(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
