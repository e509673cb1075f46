"""From a figure's layout to the theme and the captions that its views take."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtGui import QFont, QFontDatabase, QFontInfo

from gdviz.core.errors import InputError, suggestion
from gdviz.core.i18n import _, sentences
from gdviz.experiment.figure_layout import ALL, AUTO, NONE, FigureLayout
from gdviz.export.figures.page import Page
from gdviz.scene.theme import PATH_WIDTH, Theme
from gdviz.views.paint.captions import Captions, OwnWords

_GENERIC_FONTS = {
    "serif": QFont.StyleHint.Serif,
    "sans-serif": QFont.StyleHint.SansSerif,
    "monospace": QFont.StyleHint.Monospace,
}


def figure_theme(theme: Theme, layout: FigureLayout, page: Page) -> Theme:
    weight = layout.line_width / page.unit / PATH_WIDTH if layout.line_width else 1.0
    font = installed_font(layout.font) if layout.font else ""
    changed = replace(theme, font=font, weight=weight, exact=page.exact, filled=layout.contours == "filled")
    return changed.cleared() if layout.transparent else changed


def installed_font(name: str) -> str:
    """The family's own spelling. Qt would silently draw another font for one that is missing, so that is refused."""
    wanted = name.partition(" [")[0].casefold()
    if wanted in _GENERIC_FONTS:
        font = QFont(wanted)
        font.setStyleHint(_GENERIC_FONTS[wanted])
        return QFontInfo(font).family()
    names = [family.partition(" [")[0] for family in QFontDatabase.families()]  # Some have a foundry in brackets.
    families = {family.casefold(): family for family in names}
    if wanted in families:
        return families[wanted]
    stand_in = QFontInfo(QFont(name)).family()
    if stand_in == QFontInfo(QFont("?")).family():  # The system knows of no font with the same widths.
        advice = suggestion(name, list(families))
    else:
        advice = _("The nearest is “{name}”.").format(name=stand_in.partition(" [")[0])
    raise InputError(sentences(_("The font “{name}” is not installed.").format(name=name), advice), "font")


def captions_of(layout: FigureLayout, name: str, is_alone: bool, said: Sequence[str]) -> Captions:
    """The figure's title takes the place of a lone view's. `said` are notes that the legend makes needless."""
    title, x, y, z = (
        _own(texts.get(name, texts.get(ALL)))
        for texts in (layout.view_title, layout.x_label, layout.y_label, layout.z_label)
    )
    is_named = name in layout.view_title or ALL in layout.view_title
    if not is_named and layout.title is not None and (is_alone or layout.title in (NONE, "")):
        title = OwnWords("")
    return Captions(title, x, y, z, layout.notes, tuple(said))


def _own(text: str | None) -> OwnWords | None:
    if text is None or text == AUTO:
        return None
    return OwnWords("" if text == NONE else text)
