import os
import subprocess
import sys

import pytest

from gdviz.core.errors import InputError
from gdviz.export.request import Request


def without_display(folder, *words):
    env = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and key != "QT_QPA_PLATFORM"}
    command = [sys.executable, "-m", "gdviz", "export", "--function", "beale", "--max-steps", "20", *words]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_only_the_surface_is_missing(tmp_path):
    done = without_display(tmp_path, "-o", "a.png")
    assert done.returncode == 0 and (tmp_path / "a.png").stat().st_size > 10_000
    assert done.stderr.startswith("gdviz: The surface is left out") and done.stderr.count("\n") == 1
    done = without_display(tmp_path, "-o", "b.png", "--view", "surface")
    assert done.returncode == 2 and "OpenGL" in done.stderr and not (tmp_path / "b.png").exists()


def test_an_option_without_effect_is_noted(tmp_path):
    done = without_display(tmp_path, "-o", "a.csv", "--view", "map")
    assert done.returncode == 0 and "--view has no effect" in done.stderr and (tmp_path / "a.csv").exists()


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("a.docx", {}, "a.docx"),
        ("nowhere/a.png", {}, "nowhere"),
        ("a.png", {"views": "map,los"}, "Did you mean “loss”"),
        ("a.png", {"size": "big"}, "1600x900"),
        ("a.png", {"size": "99999x99999"}, "12000"),
        ("a.png", {"theme": "pink"}, "theme"),
        ("a.png", {"step": "-1"}, "step"),
        ("a.mp4", {"size": "641x480"}, "even"),
        ("a.mp4", {"seconds": "nan"}, "seconds"),
        ("a.gif", {"fps": "60"}, "at most 50"),
    ],
)
def test_bad_requests(tmp_path, name, options, words):
    with pytest.raises(InputError, match=words):
        Request.of(tmp_path / name, **options)
