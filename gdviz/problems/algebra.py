"""Linear algebra that stays cancellable on large matrices."""

from collections.abc import Callable
from contextvars import copy_context
from typing import Any, TypeVar

from gdviz.core import Array
from gdviz.core.work import tick

T = TypeVar("T")

_LARGE = 300
"""With more columns, one factorisation takes longer than a frame."""


def ticking(function: Callable[..., T], matrix: Array, *arguments: Any, **options: Any) -> T:
    """One LAPACK call on `matrix`. A long one runs on a thread, and cancelled work leaves it to end by itself."""
    if matrix.shape[-1] <= _LARGE:
        return function(matrix, *arguments, **options)
    from concurrent.futures import ThreadPoolExecutor, wait

    pool = ThreadPoolExecutor(1)
    result = pool.submit(copy_context().run, function, matrix, *arguments, **options)
    pool.shutdown(wait=False)
    while not wait([result], 0.005).done:
        tick()
    return result.result()
