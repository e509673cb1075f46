"""A theme's colours and type, as Qt objects."""

from PySide6.QtGui import QColor, QFont

from gdviz.scene.theme import BODY_TYPE, Theme

_LABEL_SIZES = 11, 13
"""Pixels. Labels differ a little in size on a screen, but not in a figure that states its type size."""


def racer_color(theme: Theme, index: int) -> QColor:
    return QColor(theme.racers[index % len(theme.racers)])


def role_color(theme: Theme, role: str) -> QColor:
    """The colour of a term of a step, the same in the panel, on the map and on the surface."""
    by_role = dict(zip(("gradient", "momentum", "scale", "decay"), theme.terms, strict=True))
    return QColor(by_role.get(role, theme.ink))


def status_color(theme: Theme, code: str) -> QColor:
    return QColor(
        {"converged": theme.good, "early-stop": theme.good, "diverged": theme.bad, "undefined": theme.bad}.get(
            code, theme.warn
        )
    )


def themed_font(theme: Theme, size: float = BODY_TYPE, bold: bool = False) -> QFont:
    font = QFont()
    if theme.font:
        font.setFamilies([theme.font, *font.families()])
    if theme.exact:
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # Widths are then alike in every format.
        if _LABEL_SIZES[0] <= size <= _LABEL_SIZES[1]:
            size = BODY_TYPE
    font.setPixelSize(round(size * theme.scale))
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return font


def faded(color: QColor | str, alpha: float) -> QColor:
    """A clear colour stays clear."""
    color = QColor(color)
    if color.alpha():
        color.setAlphaF(alpha)
    return color
