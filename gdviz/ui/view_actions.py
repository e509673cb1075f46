"""The end of a view's own menu, for a race and a watched program alike."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from gdviz.core.i18n import _
from gdviz.ui.stage import BaseStage


def add_view_actions(
    menu: QMenu, stage: BaseStage, name: str, copy: Callable[[str], None], export: Callable[[str], None]
) -> None:
    """Those that every view has."""
    menu.addSeparator()
    if stage.alone == name:
        alone = _("Show all views")
    else:
        alone = _("Show this view alone")
    menu.addAction(alone, partial(stage.show_alone, name))
    menu.addAction(_("&Copy the picture"), partial(copy, name))
    menu.addAction(_("&Export…"), partial(export, name))
