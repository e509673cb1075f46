"""The keys that differ between systems, and their names as the user's keyboard has them."""

import sys

from PySide6.QtGui import QKeySequence

IS_MAC = sys.platform == "darwin"

_KEYS = {
    "reset": ("Home",),
    "end": ("End",),
    "previous-scene": ("PgUp",),
    "next-scene": ("PgDown",),
    "present": ("F5", "F11", "Shift+F5"),  # A presenter's remote sends F5 or Shift+F5.
    "keys": ("F1",),
    "lessons": ("Ctrl+B",),
    "run-again": ("Ctrl+R",),
}

_MAC_KEYS = {
    "reset": "Ctrl+Left",
    "end": "Ctrl+Right",
    "previous-scene": "Ctrl+[",
    "next-scene": "Ctrl+]",
    "present": "Ctrl+Alt+P",
    "keys": "Ctrl+/",
}
"""A MacBook has none of the others. These are as in QuickTime, Safari and Keynote. Qt's Ctrl is ⌘, and its Alt is ⌥."""


def keys_of(name: str) -> tuple[str, ...]:
    """Those of the action of this name, if it is listed here. Menus show the first."""
    if IS_MAC and name in _MAC_KEYS:
        return _MAC_KEYS[name], *_KEYS[name]
    return _KEYS.get(name, ())


def key_name(name: str) -> str:
    """The action's key, for a hint."""
    return shown(QKeySequence(keys_of(name)[0]))


def shown(key: QKeySequence) -> str:
    return key.toString(QKeySequence.SequenceFormat.NativeText).replace("Pg", "Page ")
