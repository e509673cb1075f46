"""Sharing work with one more thread. numpy lets go of the interpreter while it computes, so both make headway."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from threading import Event, Lock
from typing import TypeVar

import numpy as np

from gdviz.core.work import Cancelled, tick, watched

A = TypeVar("A")
B = TypeVar("B")


def shared_map(function: Callable[[A], B], items: Sequence[A], share: bool = True) -> list[B]:
    """`function` of each item. Only the caller's thread meets the watcher: the other pauses and unwinds with it."""
    if not share or len(items) < 2 or (os.cpu_count() or 1) < 2:
        return [function(item) for item in items]
    results: dict[int, B] = {}
    todo, outside, errors = iter(range(len(items))), copy_context(), np.geterr()
    gate, abandoned = Lock(), Event()

    def lead(done: float | None) -> None:
        with gate:
            outside.run(tick, done)

    def follow(done: float | None) -> None:
        with gate:
            if abandoned.is_set():
                raise Cancelled

    def work(watcher: Callable[[float | None], None]) -> None:
        with watched(watcher), np.errstate(**errors):
            for index in todo:
                results[index] = function(items[index])

    with ThreadPoolExecutor(1) as pool:
        try:
            other = pool.submit(work, follow)
            work(lead)
            while not wait([other], 0.005).done:
                lead(None)
            other.result()
        finally:
            abandoned.set()
    return [results[index] for index in range(len(items))]
