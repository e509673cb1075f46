"""Symbolic links, which Windows lets only an administrator or a developer make."""

from contextlib import suppress

import pytest


def symlink(path, target):
    with suppress(OSError):
        path.symlink_to(target)
    if not path.is_symlink():
        pytest.skip("this user cannot make symbolic links")
