"""The options of a figure, each declared once.

A line of `FigureOptions` is a keyword of `gdviz.save`, an option of `gdviz export` and a control of the dialog. Its
value goes to the field of that name in `FigureLayout`, which is how a file keeps it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypedDict, get_args

from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import N_, _
from gdviz.core.numbers import typed
from gdviz.core.settings import Setting
from gdviz.core.types import check_type
from gdviz.experiment.figure_layout import ALL, Contours, FigureLayout, Preset, ViewName

VIEW_NAMES = (*get_args(ViewName), "sweep", "basins")
RECORDING_VIEW_NAMES = ("loss", "path", "rate", "gradients", "updates", "sharpness")

_LONGEST_TEXT = 300
"""Characters. More would not fit on any figure."""

ByView = str | Sequence[str] | Mapping[str, str]
"""Text for all views, texts of the form VIEW=TEXT, or a text for each view's name."""


@dataclass(frozen=True)
class FigureOption:
    """A switch, `--name` or `--no-name`, and the base of the other kinds.

    Attributes:
        label: beside its control. With `help`, it is untranslated.
        metavar: what it takes, as `--help` shows it.
    """

    label: str
    help: str
    metavar: str = ""

    def read(self, given: Any, name: str) -> Any:
        """The checked value, from one that was typed, passed or stored."""
        return bool(given)

    def words(self, value: Any, name: str) -> list[str]:
        """A value as the words of a command."""
        return [flag(name) if value else flag(f"no_{name}")]


@dataclass(frozen=True)
class Text(FigureOption):
    def read(self, given: Any, name: str) -> Any:
        if len(given) > _LONGEST_TEXT:
            message = _("{name} may have at most {limit} characters.")
            raise InputError(message.format(name=name, limit=_LONGEST_TEXT), name)
        return " ".join(given.split())

    def words(self, value: Any, name: str) -> list[str]:
        if value.startswith("-"):  # As a word of its own it would look like another flag.
            return [f"{flag(name)}={value}"]
        return [flag(name), value]


@dataclass(frozen=True)
class TextByView(Text):
    """Its value is a dictionary, by a view's name or `ALL`."""

    def read(self, given: Any, name: str) -> Any:
        if isinstance(given, str):
            given = [given]
        if not isinstance(given, Mapping):
            given = dict(map(_view_and_text, given))
        for view in given:
            if view not in _TARGETS:
                raise unknown(_("view"), view, _TARGETS, name)
        return {view: Text.read(self, text, name) for view, text in given.items()}

    def words(self, value: Any, name: str) -> list[str]:
        return [word for view, text in value.items() for word in (flag(name), f"{view}={text}")]


@dataclass(frozen=True, kw_only=True)
class Number(FigureOption):
    """`unit` may be typed after it."""

    low: float
    high: float
    unit: str

    def read(self, given: Any, name: str) -> Any:
        if isinstance(given, str):
            given = given.strip().lower().removesuffix(self.unit)
        return Setting(name, self.low, self.help, self.low, self.high).check(given)

    def words(self, value: Any, name: str) -> list[str]:
        return [flag(name), typed(value)]


@dataclass(frozen=True, kw_only=True)
class OneOf(Text):
    """`choices` has each value's untranslated name."""

    choices: Mapping[str, str]

    def read(self, given: Any, name: str) -> Any:
        if given not in self.choices:
            raise unknown(flag(name), given, self.choices, name)
        return given


class FigureOptions(TypedDict, total=False):
    preset: Annotated[
        Preset,
        OneOf(
            N_("Made for"),
            N_("A size and type for a paper's column, its whole page, or a slide."),
            "column|page|slide",
            choices={"column": N_("A paper's column"), "page": N_("A paper's page"), "slide": N_("A slide")},
        ),
    ]
    title: Annotated[
        str,
        Text(N_("Title"), N_("A title over the picture. “auto” is the scene's, and “none” leaves all out."), "TEXT"),
    ]
    show_formula: Annotated[bool, FigureOption(N_("Show the formula"), N_("Typeset the objective over the picture."))]
    font: Annotated[str, Text(N_("Font"), N_("The name of an installed font."), "NAME")]
    font_size: Annotated[
        float, Number(N_("Font size"), N_("The size of the type, in points."), "PT", low=3, high=200, unit="pt")
    ]
    line_width: Annotated[
        float,
        Number(N_("Line width"), N_("The width of paths and curves, in points."), "PT", low=0.1, high=20, unit="pt"),
    ]
    dpi: Annotated[float, Number(N_("Resolution"), N_("Pixels to the inch."), "N", low=30, high=2400, unit="dpi")]
    contours: Annotated[
        Contours,
        OneOf(
            N_("Contours"),
            N_("Whether the map is filled with colour, or has only lines."),
            "filled|lines",
            choices={"filled": N_("Filled"), "lines": N_("Lines only")},
        ),
    ]
    legend: Annotated[bool, FigureOption(N_("Legend"), N_("Name the racers over the picture."))]
    notes: Annotated[
        bool, FigureOption(N_("Notes on the views"), N_("Say over each view what is scaled, sliced or left out."))
    ]
    arrows: Annotated[bool, FigureOption(N_("The step's arrows"), N_("Draw the chosen racer's next step as arrows."))]
    transparent: Annotated[bool, FigureOption(N_("Transparent background"), N_("Leave the background clear."))]
    view_title: Annotated[ByView, TextByView(N_("View title"), N_("A view's title, or “none”."), "[VIEW=]TEXT")]
    x_label: Annotated[ByView, TextByView(N_("x label"), N_("The x axis's label, or “none”."), "[VIEW=]TEXT")]
    y_label: Annotated[ByView, TextByView(N_("y label"), N_("The y axis's label, or “none”."), "[VIEW=]TEXT")]
    z_label: Annotated[
        ByView, TextByView(N_("z label"), N_("The label of the height or of its colour bar, or “none”."), "[VIEW=]TEXT")
    ]


FIGURE_OPTIONS: dict[str, FigureOption] = {
    name: get_args(hint)[1] for name, hint in FigureOptions.__annotations__.items()
}

_TARGETS = tuple(dict.fromkeys([ALL, *VIEW_NAMES, *RECORDING_VIEW_NAMES]))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not None, as `FigureLayout` holds them."""
    checked = {}
    for name, value in given.items():
        if value is not None:
            check_type(name, value, get_args(FigureOptions.__annotations__[name])[0])
            checked[name] = FIGURE_OPTIONS[name].read(value, name)
    return checked


def options_in(layout: FigureLayout) -> dict[str, Any]:
    """Those that are not at their defaults."""
    usual = FigureLayout()
    return {name: getattr(layout, name) for name in FIGURE_OPTIONS if getattr(layout, name) != getattr(usual, name)}


def _view_and_text(typed_text: str) -> tuple[str, str]:
    """Only a view's name counts before the equals sign, so `k=3` is a label for all."""
    match = re.fullmatch(rf"\s*({'|'.join(_TARGETS)})=(.*)", typed_text, re.DOTALL)
    if match:
        return match[1], match[2]
    return ALL, typed_text
