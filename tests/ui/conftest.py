"""Guards that turn what would be a hang into a failure."""

import pytest
from PySide6.QtCore import QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QMessageBox


@pytest.fixture(autouse=True)
def no_hang(qapp):
    """A message box that runs its own event loop, as those of a file dialog do, would wait for an answer for ever."""
    # A handler in Python needs the GIL, which Qt's own threads must not wait for while they hold a lock.
    qInstallMessageHandler(None)
    seen, blocked = [], []

    def look():
        box = QApplication.activeModalWidget()
        inner = isinstance(box, QMessageBox) and box.parent() is not None and box.parent().inherits("QFileDialog")
        if inner and box in seen:
            blocked.append(box.text())
            box.reject()
        seen[:] = [box] * inner

    timer = QTimer(interval=5000)
    timer.timeout.connect(look)
    timer.start()
    yield
    timer.stop()
    assert not blocked
