"""Formulas that have been typeset, and the worker that typesets those that a window asks for."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from PySide6.QtCore import QObject, QTimer

from gdviz.views.typeset.outlines import Piece, typeset

_MOST_KEPT = 512
_POLL_MS = 15

_HEAD_START = 0.3
"""Seconds that a new window has to draw itself, before the import of ziamath competes with it."""

_is_awaited = threading.Event()
_worker = ThreadPoolExecutor(1, "typeset", _is_awaited.wait, (_HEAD_START,))
_kept: OrderedDict[tuple[str, bool], Future[tuple[Piece, ...]]] = OrderedDict()


def pieces_of(latex: str, display: bool, wait: bool = True) -> tuple[Piece, ...] | None:
    """A formula's pieces, of which bad LaTeX has none. Unless `wait`, None while the worker is still at it."""
    if wait:
        _is_awaited.set()
    key = latex, display
    job = _kept.pop(key, None) or _worker.submit(typeset, latex, display)
    _kept[key] = job
    if len(_kept) > _MOST_KEPT:
        _kept.popitem(last=False)
    return job.result() if wait or job.done() else None


def when_typeset(owner: QObject, then: Callable[[], object]) -> None:
    """Call `then` on the GUI thread once all that has been asked for is ready, unless `owner` has gone by then."""
    last = _worker.submit(int)

    def look() -> None:
        if last.done():
            then()
        else:
            QTimer.singleShot(_POLL_MS, owner, look)

    QTimer.singleShot(_POLL_MS, owner, look)
