"""Declaring a command's options, and reading its words. Click parses them, and the messages are worded here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import click

from gdviz.core.errors import InputError, suggestion
from gdviz.core.i18n import N_, _, sentences
from gdviz.core.text import LONGEST_ITEM


@dataclass(frozen=True)
class Option:
    """One option of a command.

    Attributes:
        flag: such as `--max-steps`.
        metavar: what it takes, as the help shows it. With none it is a switch, which is False unless given.
        help: an untranslated sentence.
        name: the keyword that receives its value. By default the flag, with underscores.
        short: another flag of one letter, such as `-o`.
        off_flag: the flag that turns a switch off. Such a switch is None unless one of the two is given.
        repeats: whether its value is a list, of one item for each time that it is given.
        kind: converts the text.
        panel: the untranslated heading that the help lists it under.
    """

    flag: str
    metavar: str
    help: str
    name: str = ""
    short: str = ""
    off_flag: str = ""
    repeats: bool = False
    required: bool = False
    default: str | None = None
    kind: Callable[[str], Any] = str
    panel: str = N_("Options")

    @property
    def flags(self) -> list[str]:
        return [flag for flag in (self.short, self.flag, self.off_flag) if flag]

    @property
    def keyword(self) -> str:
        return self.name or self.flag.removeprefix("--").replace("-", "_")

    def for_click(self) -> click.Parameter:
        if self.off_flag:
            return click.Option([self.keyword, f"{self.flag}/{self.off_flag}"], default=None)
        names = [self.keyword, *self.flags]
        if not self.metavar:
            return click.Option(names, is_flag=True)
        return click.Option(names, type=self.kind, multiple=self.repeats, default=self.default)


@dataclass(frozen=True)
class Argument:
    """The words that follow no flag: at most one, or a list if it `repeats`. `metavar` and `help` are untranslated."""

    name: str
    metavar: str
    help: str
    repeats: bool = False

    def for_click(self) -> click.Parameter:
        return click.Argument([self.name], required=False, nargs=-1 if self.repeats else 1)


@dataclass(frozen=True)
class Command:
    """`function` gets a keyword for each option, and one for the argument. What was not given is None."""

    function: Callable[..., None]
    options: Sequence[Option]
    argument: Argument | None = None


HELP = Option("--help", "", N_("Show this message and exit."), short="-h")


def command(*options: Option, argument: Argument | None = None) -> Callable[[Callable[..., None]], Command]:
    """A decorator that makes a function a command."""
    return lambda function: Command(function, options, argument)


def parse(command: Command, words: list[str], language: str | None) -> click.Context:
    """Click's `main` is not used: on Windows it can expand `*` and `~`, which would change a formula such as x*y."""
    options = [*command.options, HELP]
    parameters = [each.for_click() for each in (*options, command.argument) if each]
    parser = click.Command(None, params=parameters, add_help_option=False)
    try:
        return parser.make_context("gdviz", list(words), allow_extra_args=True, obj=language)
    except click.NoSuchOption as error:
        missing = _("There is no {kind} “{name}”.").format(kind=_("option"), name=error.option_name[:LONGEST_ITEM])
        raise _misuse(missing, suggestion(error.option_name, list(error.possibilities or ()))) from None
    except click.BadOptionUsage as error:
        if any(option.metavar and error.option_name in option.flags for option in options):
            raise _misuse(_("{name} needs a value.").format(name=error.option_name)) from None
        raise _misuse(_("{name} takes no value.").format(name=error.option_name)) from None


def execute(command: Command, context: click.Context) -> None:
    """Call its function with what `parse` has read. One with `click.pass_obj` also gets the value of `--lang`."""
    given = {name: value for name, value in context.params.items() if name != HELP.keyword}
    given |= {name: list(value) or None for name, value in given.items() if isinstance(value, tuple)}
    for option in command.options:
        if option.required and given[option.keyword] is None:
            raise _misuse(_("{name} must be given.").format(name=option.flag))
    if context.args:
        message = _("“{name}” is left over. Put a value with spaces in quotes.")
        raise _misuse(message.format(name=" ".join(context.args)[:LONGEST_ITEM]))
    with context:
        command.function(**given)


def _misuse(*parts: str) -> InputError:
    return InputError(sentences(*parts, _("--help lists the options.")))
