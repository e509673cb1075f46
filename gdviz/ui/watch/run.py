"""One run of a watched script, and what is said about it. Nothing here touches Qt."""

import time
import tokenize
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from textwrap import dedent

from gdviz.core.i18n import _, language
from gdviz.recording.findings import examine
from gdviz.recording.findings.finding import Examination, Override
from gdviz.recording.landscape import Sharpness
from gdviz.recording.program import Program
from gdviz.recording.recording import Recording, Site
from gdviz.recording.storage import Stored
from gdviz.recording.trial import compare, describe
from gdviz.scene.watch.scene import Ground

Excerpt = list[tuple[int, str]]
"""Some lines of a file, each with its number."""

_CONTEXT = 1
"""Lines on each side of a finding's own."""
_LARGEST_SOURCE, _LONGEST_LINE = 2_000_000, 300

WORTH_SAVING = 60.0
"""Seconds. A shorter run is sooner run again than asked about."""


@dataclass(frozen=True, eq=False)
class Review:
    """Of `recording`, in `language`. `comparison` says how a fix did."""

    recording: Recording
    language: str
    examination: Examination
    excerpts: Mapping[Site, Excerpt]
    comparison: str


@dataclass(eq=False)
class WatchedRun:
    """A recording that was opened has no `program`. `grounds` and `sharpness` are by the number of their track.

    Attributes:
        unfixed: if the run tries a fix, the one that it is compared with.
        released: whether gdviz stopped watching before the script ended.
        edited: whether a file of the user's has changed since the run began.
        seconds: how long the script had run when its last news came.
        saved_steps: how many steps it had when it was last saved.
    """

    number: int
    recording: Recording
    program: Program | None = None
    unfixed: "WatchedRun | None" = None
    review: Review | None = None
    grounds: dict[int, Ground] = field(default_factory=dict)
    sharpness: dict[int, Sharpness] = field(default_factory=dict)
    stopped: bool = False
    released: bool = False
    edited: bool = False
    began: float = field(default_factory=time.perf_counter)
    seconds: float = 0.0
    saved_steps: int = 0

    @classmethod
    def of(cls, number: int, stored: Stored) -> "WatchedRun":
        grounds = {track: Ground.of(sliced) for track, sliced in stored.slices.items()}
        return cls(number, stored.recording, grounds=grounds, sharpness=dict(stored.sharpness))

    @property
    def stored(self) -> Stored:
        return Stored(self.recording, {track: each.sliced for track, each in self.grounds.items()}, {**self.sharpness})

    @property
    def live(self) -> bool:
        return self.program is not None and not (self.recording.ended or self.released)

    @property
    def worth_saving(self) -> bool:
        return self.seconds >= WORTH_SAVING and self.recording.steps > self.saved_steps

    def receive(self, recording: Recording) -> None:
        self.recording, self.seconds = recording, time.perf_counter() - self.began

    @property
    def override(self) -> Override | None:
        return self.program.override if self.program else None

    @property
    def name(self) -> str:
        if self.override:
            return _("with the fix")
        return _("run {number}").format(number=self.number)

    @property
    def title(self) -> str:
        """Its name, and what the fix is."""
        if self.override:
            return _("{name}: {text}").format(name=self.name, text=describe(self.override))
        return self.name

    @property
    def log_note(self) -> str:
        """Where the script's output goes once it is not watched, if there is no terminal to take it."""
        if self.program and self.program.log:
            return _("Unwatched, it prints to {path}").format(path=self.program.log)
        return ""

    @property
    def needs_review(self) -> bool:
        return not (self.review and self.review.recording is self.recording and self.review.language == language())

    def reviewed(self) -> Review:
        """For a worker. A line is read once, so that it stays as it was in the run while the user mends it."""
        recording, spoken, comparison = self.recording, language(), ""
        examination, excerpts = examine(recording), dict(self.review.excerpts if self.review else {})
        for finding in examination.findings:
            if finding.site and finding.site not in excerpts and not self.edited:
                excerpts[finding.site] = excerpt_at(finding.site)
        if self.unfixed and self.override:
            comparison = compare(self.unfixed.recording, recording, self.override)
        return Review(recording, spoken, examination, excerpts, comparison)


def excerpt_at(site: Site) -> Excerpt:
    """Empty if it cannot be read. An opened recording can name any path, so only a local Python file is read."""
    path, first = Path(site.file), max(site.line - _CONTEXT, 1)
    if path.suffix.lower() != ".py" or site.file.startswith(("\\\\", "//")):
        return []
    with suppress(OSError, SyntaxError, ValueError):
        if path.is_file() and path.stat().st_size < _LARGEST_SOURCE:
            with tokenize.open(path) as file:
                lines = [line.expandtabs(4).rstrip() for line in islice(file, first - 1, site.line + _CONTEXT)]
            numbered = enumerate(dedent("\n".join(lines)).split("\n"), first)
            if first + len(lines) > site.line:
                return [(number, line[:_LONGEST_LINE]) for number, line in numbered if line or number == site.line]
    return []
