"""Saving an experiment, for the command, the API and the window alike. Nothing that a person wrote is lost."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.files import WouldLose, protect_inputs, refuse_if_held, replacing, same_file, user_path
from gdviz.core.i18n import _
from gdviz.experiment.experiment import Document, Experiment, Racer
from gdviz.experiment.files import storage
from gdviz.experiment.files.contents import contents, tables_of, with_tables, without_unused_columns, written
from gdviz.experiment.files.storage import Origin
from gdviz.experiment.options import Options
from gdviz.experiment.plugins import FILES
from gdviz.experiment.race import Race, prepare
from gdviz.optimizers import OPTIMIZERS, is_built_in


def save(
    document: Document, path: Path, origin: Origin | None = None, overwrite: bool = False, prepared: Race | None = None
) -> Origin:
    """Write a file that gives the same numbers whenever it is run, and return it as the `origin` of the next save.

    Args:
        document: each scene is written with its chosen start and rates.
        path: ends in .toml.
        origin: the file that the document came from, if it does not know that itself. Its comments, layout and columns
            are kept.
        overwrite: without it, this raises `WouldLose` if that file has changed on disk, or if `path` is another file
            that holds someone's work.
        prepared: the race of one of the scenes, if the caller has it, so that it is not prepared again.
    """
    path = checked_path(path)
    saved = rehearse(document, path, origin, overwrite, prepared)
    with replacing(path) as scratch:
        scratch.write_text(saved.text, "utf-8", newline=saved.newline)
    return saved


def rehearse(
    document: Document, path: Path, origin: Origin | None = None, overwrite: bool = False, prepared: Race | None = None
) -> Origin:
    """All of `save` but the writing, so that long work can be refused before it begins."""
    path = user_path(path)
    _refuse_objects(document)
    for scene in document.scenes:
        scene.check_goal()
    origin = origin or storage.origin_of(document)
    document = _trimmed(_pinned(document, prepared), origin)
    newline = origin.newline if origin else None
    saved = Origin(Path(os.path.realpath(path)), _text(document, origin), document, newline)
    if not overwrite and os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that is too long)
        _refuse_loss(path, origin, saved)
    return saved


def save_draft(document: Document, path: Path, origin: Origin | None = None) -> None:
    """The window's own copy of work in hand. What is still to be chosen stays so."""
    document = _trimmed(document, origin)
    with replacing(path, draft=True) as scratch:
        scratch.write_text(_text(document, origin), "utf-8")


def checked_path(path: Path, inputs: Iterable[object] = ()) -> Path:
    path = user_path(path)
    if path.suffix.lower() != ".toml":
        raise InputError(_("An experiment file's name must end in .toml."), "save")
    protect_inputs(path, inputs)
    return path


def inputs_of(options: Options) -> list[object]:
    """What a command reads, other than an experiment file."""
    tables = None if options.stored else options.path, options.data, options.validation
    return [*tables, *(options.plugins or ()), *FILES.values()]


def _refuse_objects(document: Document) -> None:
    for racer in (racer for scene in document.scenes for racer in scene.racers):
        if getattr(OPTIMIZERS.get(racer.optimizer), "source", None) is not None:
            message = _(
                "{rule} is an object of your program, and a file holds no code. "
                "Only optimizers with a name can be saved, such as torch:Adam, optax:adam or scipy:BFGS."
            )
            raise InputError(message.format(rule=racer.label), "save")


def _trimmed(document: Document, origin: Origin | None) -> Document:
    return without_unused_columns(document, origin.document if origin else None)


def _pinned(document: Document, prepared: Race | None) -> Document:
    """With all that could drift written in: the chosen start and rates, and the defaults of users' own optimizers."""
    scenes, race = [], prepared
    for scene in document.scenes:
        if prepared and prepared.experiment.problem == scene.problem:
            race = prepared
        pinned = scene
        if not _is_pinned(scene):
            with suppress(InputError):  # A scene that cannot run is still the user's work.
                if race is None or race.experiment is not scene:
                    race = prepare(scene, race)
                pinned = race.pinned
        scenes.append(pinned.but(racers=tuple(map(_with_defaults, pinned.racers))))
    return document.but(scenes=tuple(scenes))


def _is_pinned(scene: Experiment) -> bool:
    """A goal's scene counts as such. A student's file must leave open just what the teacher's does."""
    if scene.goal:
        return True
    return scene.start is not None and all(racer.lr is not None for racer in scene.racers)


def _with_defaults(racer: Racer) -> Racer:
    if is_built_in(racer.optimizer) or racer.optimizer not in OPTIMIZERS:
        return racer
    defaults = {}
    for name, setting in OPTIMIZERS[racer.optimizer].settings().items():
        with suppress(InputError):  # A file with a value such as infinity would not open.
            defaults[name] = setting.check(setting.default)
    return racer.but(settings=defaults | racer.settings)


def _text(document: Document, origin: Origin | None) -> str:
    from tomlkit.exceptions import TOMLKitError

    from gdviz.experiment.files.toml_editing import edited
    from gdviz.experiment.files.toml_layout import dumps
    from gdviz.experiment.files.toml_text import with_comments_of

    new = contents(document)
    if origin is None:
        return dumps(written(new))
    old = contents(origin.document)
    if origin.text == dumps(written(old)):
        return dumps(written(new))
    with suppress(TOMLKitError, ValueError):  # TOML has layouts that cannot take every change. Numbers come first.
        text = edited(origin.text, old, new)
        if _is_same(storage.loads(text), document):
            return with_comments_of(origin.text, text)
    return with_comments_of(origin.text, dumps(written(new)))


def _is_typed(text: str) -> bool:
    """Whether its layout differs at all from that of a new file, which has a start of floats."""
    from gdviz.experiment.files.toml_layout import dumps

    short, _packed = storage.without_packed(text)
    raw = storage.parsed(short)
    return dumps(raw) != short or not all(isinstance(value, float) for value in raw.get("start", ()))


def _is_same(one: Document, other: Document) -> bool:
    from gdviz.experiment.files.toml_editing import same_cells

    if one.about != other.about or len(one.scenes) != len(other.scenes):
        return False
    if with_tables(one, lambda _table: None).scenes != with_tables(other, lambda _table: None).scenes:
        return False
    pairs = set()
    for left, right in zip(one.scenes, other.scenes, strict=True):
        if left.problem.fit and right.problem.fit:
            pairs.add((left.problem.table, right.problem.table))
            pairs.add((left.problem.fit.validation_data, right.problem.fit.validation_data))
    for ours, theirs in pairs - {(None, None)}:
        if ours is None or theirs is None:
            return False
        if (ours.name, ours.titles, set(ours.names)) != (theirs.name, theirs.titles, set(theirs.names)):
            return False
        if not all(same_cells(column, theirs.column(column.name)) for column in ours.columns):
            return False
    return True


def _refuse_loss(path: Path, origin: Origin | None, saved: Origin) -> None:
    refuse_if_held(path)
    foreign = WouldLose(_("“{name}” holds other work, which saving would replace.").format(name=path.name))
    try:
        text, _newline = storage.read(path)
    except InputError:
        raise foreign from None
    if text == saved.text or not text.strip():
        return
    if origin and same_file(origin.path, path):
        if text != origin.text:
            raise WouldLose(_("“{name}” has changed on disk since gdviz read it.").format(name=path.name))
    elif not _is_earlier_save(text, saved):
        raise foreign


def _is_earlier_save(text: str, saved: Origin) -> bool:
    """Whether gdviz saved this text, and the new file has all of its words, comments and tables."""
    from gdviz.experiment.files.toml_text import comments

    try:
        old = storage.loads(text, checked=False)
    except InputError:
        return False
    new = saved.document
    if not all(map(_is_pinned, old.scenes)):
        return False
    if len(old.scenes) > len(new.scenes) or not _authored(old) <= _authored(new):
        return False
    if not _is_typed(text):
        return True
    # A copy of a typed file looks typed too, so it must be a copy of this one.
    return _is_typed(saved.text) and comments(text) <= comments(saved.text) and _formulas(old) == _formulas(new)


def _authored(document: Document) -> set[str]:
    """The words, the goals, and the names of the tables and paths."""
    texts: list[object] = [document.about.title, document.about.summary, *(table.name for table in tables_of(document))]
    for scene in document.scenes:
        texts += [*scene.words.values(), scene.goal, *(racer.name for racer in scene.racers)]
        texts += [path.name for path in scene.paths]
    return {repr(text) for text in texts if text}


def _formulas(document: Document) -> list[object]:
    return [None if scene.problem.fit else scene.problem.subject for scene in document.scenes]
