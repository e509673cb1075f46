"""Where file dialogs open. The working directory is no guide: from an icon, it is where gdviz is installed."""

import os
from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths


def starting_folder(settings: QSettings, wanted: Path | None = None) -> Path:
    """The first that exists of `wanted`, the folder last used, and Documents. A relative path does not count."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    for folder in wanted or "", str(settings.value("folder", "")), documents:
        if Path(folder).is_absolute() and os.path.isdir(folder):  # noqa: PTH112 (Path's raises without permission)
            return Path(folder)
    return Path.home()


def remember_folder(settings: QSettings, chosen: Path) -> None:
    settings.setValue("folder", str(chosen.parent))
