"""What is to be exported. All of it is checked before any work begins."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import N_, _
from gdviz.core.settings import Setting
from gdviz.experiment.figure_layout import FigureLayout, ViewName

FIGURES, VIDEOS, NUMBERS = ("png", "svg", "pdf"), ("gif", "mp4"), ("csv", "py")
VIEW_NAMES = (*get_args(ViewName), "sweep", "basins")
RECORDING_VIEW_NAMES = ("loss", "path", "rate", "gradients", "updates", "sharpness")
THEME_NAMES = ("print", "light", "dark")

STEP = Setting("step", 0, N_("Show the runs as far as this step. By default they are shown to the end."), 0)
SECONDS = Setting("seconds", 8, N_("The length of the video, in seconds."), 0.1, 600, slider=(1, 30))
FPS = Setting("fps", 30, N_("Frames a second. By default 30, or 20 for a GIF."), 1, 120, whole=True)

LEAST_SIDE, MOST_SIDE, MOST_VIDEO_SIDE, MOST_ASPECT, MOST_GIF_FPS = 100, 12_000, 4096, 5, 50

_GIF_FPS = 20
"""A GIF counts time in hundredths of a second, which 30 frames a second do not divide."""

Size = tuple[int, int]


@dataclass(frozen=True)
class Request:
    """With no `views`, `size` or `theme`, they are the experiment's. With no `step`, it is the last."""

    path: Path
    views: tuple[str, ...] = ()
    size: Size | None = None
    theme: str = ""
    step: float | None = None
    seconds: float = SECONDS.default
    fps: int = 30
    orbit: bool = False
    notes: tuple[str, ...] = ()
    """On options that were given but do not apply."""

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
    ) -> "Request":
        """From options as they are typed. With `recorded`, the views are those of a watched program."""
        path = Path(file).expanduser()
        kind = _kind(path)
        unused: dict[str, Any] = {} if kind in VIDEOS else {"seconds": seconds, "fps": fps, "orbit": orbit or None}
        if kind in NUMBERS:
            unused |= {"view": views, "size": size, "theme": theme, "step": step}
        ignored = _("--{option} has no effect on a .{kind} file.")
        notes = tuple(ignored.format(option=name, kind=kind) for name, value in unused.items() if value is not None)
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
            None if size is None else checked_size(size, kind),
            theme or "",
            None if step is None else STEP.check(step),
            SECONDS.check(SECONDS.default if seconds is None else seconds),
            rate,
            orbit and kind in VIDEOS,
            notes,
        )

    def following(self, layout: FigureLayout) -> "Request":
        """With what was not given taken from an experiment's layout. A video has sizes of its own."""
        size = self.size or (checked_size(layout.size, self.kind) if layout.size and self.kind in FIGURES else None)
        return replace(self, size=size, theme=self.theme or layout.theme)

    @property
    def kind(self) -> str:
        return self.path.suffix.lower()[1:]

    @property
    def drawn(self) -> bool:
        return self.kind not in NUMBERS

    @property
    def frames(self) -> int:
        return max(2, round(self.seconds * self.fps))


def usual_size(kind: str, views: int) -> Size:
    if kind in VIDEOS:
        if kind == "gif":
            return (960, 540)
        return (1280, 720)
    return {1: (1200, 900), 2: (1600, 720)}.get(views, (1600, 1080))


def checked_size(given: str | Sequence[int], kind: str) -> Size:
    if isinstance(given, str):
        text = given
    else:
        text = "x".join(map(str, given))
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×*,，]\s*(\d{1,9})\s*", text)
    if not match:
        raise InputError(_("Write the size in pixels, as 1600x900, not “{size}”.").format(size=text[:40]), "size")
    size, most = (int(match[1]), int(match[2])), MOST_VIDEO_SIDE if kind in VIDEOS else MOST_SIDE
    if min(size) < LEAST_SIDE or max(size) > min(most, MOST_ASPECT * min(size)):
        message = _("Each side of the size must be {least} to {most} pixels, and at most {aspect} times the other.")
        raise InputError(message.format(least=LEAST_SIDE, most=most, aspect=MOST_ASPECT), "size")
    if kind == "mp4" and (size[0] % 2 or size[1] % 2):
        raise InputError(_("An MP4 file's size needs an even width and height."), "size")
    return size


def _kind(path: Path) -> str:
    kind, kinds = path.suffix.lower()[1:], (*FIGURES, *VIDEOS, *NUMBERS)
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
