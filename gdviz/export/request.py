"""What is to be exported. All of it is checked before any work begins."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError, unknown
from gdviz.core.files import user_path
from gdviz.core.i18n import N_, _
from gdviz.core.settings import Setting
from gdviz.experiment.figure_layout import ALL, NONE, FigureLayout
from gdviz.export.figures.options import RECORDING_VIEW_NAMES, VIEW_NAMES, checked_options, options_in
from gdviz.export.figures.page import Page, with_preset
from gdviz.export.figures.sizes import Size, read_size

FIGURES, VIDEOS, NUMBERS = ("png", "svg", "pdf"), ("gif", "mp4"), ("csv", "py")
THEME_NAMES = ("print", "light", "dark")

SIZE_HELP = N_("Pixels, as 1600x900, or a size on paper, as 3.25x2.4in, 85x60mm or only a width, 8.5cm.")
STEP = Setting("step", 0, N_("Show the runs as far as this step. By default they are shown to the end."), 0)
SECONDS = Setting("seconds", 8, N_("The length of the video, in seconds."), 0.1, 600, slider=(1, 30))
FPS = Setting("fps", 30, N_("Frames a second. By default 30, or 20 for a GIF."), 1, 120, whole=True)

MOST_GIF_FPS = 50

_GIF_FPS = 20
"""A GIF counts time in hundredths of a second, which 30 frames a second do not divide."""

OF_STILLS = "size", "preset", "dpi", "font_size", "line_width", "transparent"
"""Of an experiment's layout, what a video does not follow."""


@dataclass(frozen=True)
class Request:
    """With no `views`, `size` or `theme`, they are the experiment's. With no `step`, it is the last."""

    path: Path
    views: tuple[str, ...] = ()
    size: Size | str | None = None
    """Pixels, or a size on paper."""
    theme: str = ""
    step: float | None = None
    seconds: float = SECONDS.default
    fps: int = 30
    orbit: bool = False
    notes: tuple[str, ...] = ()
    """On options that were given but do not apply."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Those of `FigureOptions` that are set, checked."""

    @classmethod
    def of(
        cls,
        file: str | PathLike[str],
        views: str | Sequence[str] | None = None,
        size: str | Sequence[int] | None = None,
        theme: str | None = None,
        step: float | str | None = None,
        seconds: float | str | None = None,
        fps: int | str | None = None,
        orbit: bool = False,
        recorded: bool = False,
        options: Mapping[str, Any] | None = None,
    ) -> "Request":
        """From options as they are typed. With `recorded`, the views are those of a watched program."""
        path = user_path(file)
        kind = _kind(path)
        checked = checked_options(options or {})
        unused: dict[str, Any] = {} if kind in VIDEOS else {"seconds": seconds, "fps": fps, "orbit": orbit or None}
        if kind in NUMBERS:
            unused |= {"view": views, "size": size, "theme": theme, "step": step, **checked}
        elif kind == "html":
            unused |= {"size": size, "step": step, **checked}
            size, checked = None, {}
        elif kind in VIDEOS:
            unused["transparent"] = checked.pop("transparent", None) or None
        ignored = _("--{option} has no effect on a .{kind} file.")
        names = [name.replace("_", "-") for name, value in unused.items() if value is not None]
        notes = tuple(ignored.format(option=name, kind=kind) for name in names)
        if theme is not None and theme not in THEME_NAMES:
            raise unknown(_("theme"), theme, THEME_NAMES, "theme")
        if fps is None:
            fps = _GIF_FPS if kind == "gif" else int(FPS.default)
        rate = int(FPS.check(fps))
        if kind == "gif" and rate > MOST_GIF_FPS:
            raise InputError(_("A GIF plays at most {limit} frames a second.").format(limit=MOST_GIF_FPS), "fps")
        return cls(
            path,
            _views(views or (), RECORDING_VIEW_NAMES if recorded else VIEW_NAMES),
            None if size is None else read_size(size, kind, kind in VIDEOS),
            theme or "",
            None if step is None else STEP.check(step),
            SECONDS.check(SECONDS.default if seconds is None else seconds),
            rate,
            orbit and kind in VIDEOS,
            notes,
            checked,
        )

    def following(self, layout: FigureLayout) -> "Request":
        """With what was not given taken from an experiment's layout. A video or a preset has sizes of its own."""
        if self.kind in VIDEOS:
            layout = layout.but(**{name: getattr(FigureLayout(), name) for name in OF_STILLS})
        elif "preset" in self.options:
            layout = layout.but(size=None, font_size=None, line_width=None)
        stored = checked_options(options_in(layout))
        options = stored | dict(self.options)
        for name, value in stored.items():
            if isinstance(value, dict) and ALL not in self.options.get(name, ()):
                options[name] = value | options[name]
        size = self.size or (layout.size and read_size(layout.size, self.kind, False)) or None
        return replace(self, size=size, theme=self.theme or layout.theme, options=options)

    @property
    def pixels(self) -> Size | None:
        """The size, for where only pixels have a meaning."""
        if isinstance(self.size, str):
            raise InputError(_("Here the size must be in pixels, as 1600x900."), "size")
        return self.size

    @property
    def layout(self) -> FigureLayout:
        """Its size and options, with the preset's values filled in. A figure on paper has a caption, and no titles."""
        layout = FigureLayout(size=self.size, **self.options)
        if isinstance(self.size, str) and self.kind in FIGURES and layout.title is None and layout.preset is None:
            return layout.but(title=NONE)
        return with_preset(layout)

    def page(self, views: int) -> Page:
        """For so many views. Raises `InputError` if the size, the resolution and the type do not go together."""
        layout = self.layout
        return Page.of(layout.size or usual_size(self.kind, views), views, layout, self.kind, self.kind in VIDEOS)

    @property
    def kind(self) -> str:
        return self.path.suffix.lower()[1:]

    @property
    def drawn(self) -> bool:
        return self.kind not in NUMBERS

    @property
    def frames(self) -> int:
        return max(2, round(self.seconds * self.fps))


def layout_with(
    layout: FigureLayout,
    views: str | Sequence[str] | None,
    size: str | Sequence[int] | None,
    theme: str | None,
    options: Mapping[str, Any],
) -> FigureLayout:
    """An experiment's layout with these options, which are as for `Request.of`, for its file to keep."""
    request = Request.of("figure.pdf", size=size, theme=theme, options=options).following(layout)
    names = _views(views or layout.views, [name for name in VIEW_NAMES if name != "basins"])
    request.page(max(len(names), 1))
    return FigureLayout().but(views=names, size=request.size, theme=request.theme, **request.options)


def usual_size(kind: str, views: int) -> Size:
    if kind in VIDEOS:
        if kind == "gif":
            return (960, 540)
        return (1280, 720)
    return {1: (1200, 900), 2: (1600, 720)}.get(views, (1600, 1080))


def _kind(path: Path) -> str:
    kind, kinds = path.suffix.lower()[1:], (*FIGURES, *VIDEOS, *NUMBERS, "html")
    if kind not in kinds:
        message = _("“{name}” cannot be exported. The name must end in one of: {suffixes}.")
        raise InputError(message.format(name=path.name, suffixes=" ".join(f".{each}" for each in kinds)), "output")
    if not path.parent.is_dir():
        raise InputError(_("There is no folder “{path}”.").format(path=path.parent), "output")
    return kind


def _views(given: str | Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    names = re.findall(r"[^,，\s]+", (given if isinstance(given, str) else ",".join(given)).lower())
    for name in names:
        if name not in known:
            raise unknown(_("view"), name, known, "view")
    return tuple(dict.fromkeys(names))
