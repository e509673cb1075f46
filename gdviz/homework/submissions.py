"""Finding students' files, and the scenes in them."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.files import same_file, user_path
from gdviz.core.i18n import _
from gdviz.core.work import tick
from gdviz.experiment.experiment import Experiment
from gdviz.formula.parsing.names import natural_order

_LITTER = "__macosx", "thumbs.db", "desktop.ini"


@dataclass(frozen=True)
class Submissions:
    """`skipped` are the other files of the folders, less what operating systems leave there."""

    files: list[Path]
    skipped: list[Path]


def find_submissions(places: Iterable[Path], lesson: Path | None = None) -> Submissions:
    """A file is taken as given. A folder is searched at every depth, and the `lesson` is left out of it."""
    files, skipped = [], []
    for place in map(user_path, places):
        if not os.path.isdir(place):  # noqa: PTH112 (Path's raises for a name that is too long)
            files.append(place)
            continue
        for path in _files_in(place):
            if not _is_named_like_one(path):
                skipped.append(path)
            elif not (lesson and same_file(path, lesson)):
                files.append(path)
    if not files:
        raise InputError(_("No submissions were found. A submission is a file whose name ends in .toml."))
    return Submissions(list(dict.fromkeys(files)), skipped)


def shown_name(path: Path) -> str:
    """An archive made on another system can give names that are no text, and a name can hold control characters."""
    name = str(path).encode(errors="replace").decode()
    return "".join(letter if letter >= " " else "?" for letter in name)


def _files_in(folder: Path) -> list[Path]:
    """A folder that cannot be read is listed itself, so that it is not lost from sight."""
    found: list[Path] = []
    errors: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=errors.append):
        tick()
        folders[:] = [name for name in folders if not _is_litter(name)]
        found += [Path(parent, name) for name in names if not _is_litter(name)]
    found += [Path(error.filename) for error in errors]
    return sorted(found, key=lambda path: [natural_order(part.casefold()) for part in path.parts])


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def _is_named_like_one(path: Path) -> bool:
    """Notepad adds .txt, and a platform may then number the file, as in `work.toml-1.txt`."""
    name = path.name.lower()
    return name.endswith(".toml") or (".toml" in name and name.endswith(".txt"))


def paired(teacher: Sequence[Experiment], student: Sequence[Experiment]) -> dict[int, Experiment]:
    """The student's scene for each index of the teacher's, even if scenes were moved, added or removed."""

    def likeness(pair: tuple[int, int]) -> tuple[int, ...]:
        ours, theirs = teacher[pair[0]], student[pair[1]]
        words = sum(bool(text) and text == theirs.words[name] for name, text in ours.words.items() if name != "answer")
        is_same_goal = ours.goal is not None and ours.goal == theirs.goal
        is_same_problem = ours.problem.subject == theirs.problem.subject
        return words, is_same_goal, ours.goal == theirs.goal, is_same_problem, -abs(pair[0] - pair[1])

    pairs = [(ours, theirs) for ours in range(len(teacher)) for theirs in range(len(student))]
    found: dict[int, int] = {}
    for ours, theirs in sorted(pairs, key=likeness, reverse=True):
        if ours not in found and theirs not in found.values():
            found[ours] = theirs
    return {ours: student[theirs] for ours, theirs in found.items()}
