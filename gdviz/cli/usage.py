"""Typer's own help headings and usage errors, in the user's language."""

import re
from typing import Any

from typer import TyperException
from typer.core import TyperCommand, TyperGroup

from gdviz.core.errors import InputError, unknown
from gdviz.core.i18n import N_, _, sentences
from gdviz.experiment.setup import OPTIONS

_FAULTS = {
    r"Option '(.+)' requires an argument": N_("{name} needs a value."),
    r"Option '(.+)' does not take a value": N_("{name} takes no value."),
    r"Missing option .*'(--.+?)'": N_("{name} must be given."),
    r"Got unexpected extra argument\S* \((.*)\)": N_("“{name}” is left over. Put a value with spaces in quotes."),
    r"Missing command()": N_("Give a command, such as run."),
}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        for parameter in self.get_params(ctx):
            _pass_text(parameter)
        return super().parse_args(ctx, args)

    def get_help_option(self, ctx: Any) -> Any:
        return _reworded(super().get_help_option(ctx))

    def format_usage(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_("Usage: {command} [OPTIONS]").format(command=ctx.command_path))
        if any(parameter.name == "path" for parameter in self.params):
            formatter.write(" [path]")
        for parameter in self.params:
            if parameter.nargs < 0:
                formatter.write(f" {parameter.metavar}")

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _translate_headings()
        super().format_help(ctx, formatter)


class ScriptCommand(Command):
    def format_usage(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_("Usage: gdviz watch [OPTIONS] train.py [the script's arguments]"))


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> Any:
        for parameter in self.get_params(ctx):
            _pass_text(parameter)
        return super().parse_args(ctx, args)

    def get_help_option(self, ctx: Any) -> Any:
        return _reworded(super().get_help_option(ctx))

    def format_usage(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_("Usage: gdviz [COMMAND] [OPTIONS]"))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _translate_headings()
        super().format_help(ctx, formatter)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands:
            raise unknown(_("command"), args[0], self.commands)
        return super().resolve_command(ctx, args)


def usage_error(error: TyperException) -> InputError:
    text = error.format_message()
    match = re.match(r"No such option: (\S+)", text)
    if match:
        text = _("There is no {kind} “{name}”.").format(kind=_("option"), name=match[1][:60])
        nearest = getattr(error, "possibilities", None)
        if nearest:
            text = sentences(text, _("Did you mean “{name}”?").format(name=nearest[0]))
    for pattern, message in _FAULTS.items():
        match = re.match(pattern, text)
        if match:
            text = _(message).format(name=match[1][:60])
    return InputError(sentences(text, _("--help lists the options.")))


def _pass_text(parameter: Any) -> None:
    """Typer loads Pydantic to check even an absent option, which takes a fifth of a small run's time.

    A set-up's text needs no check here, since `Options` reads it.
    """
    process, is_setup = parameter.process_value, parameter.name in ("path", "paths", *OPTIONS)

    def passing(ctx: Any, value: Any) -> Any:
        is_absent = value in (None, (), []) and not parameter.required
        words = value if isinstance(value, list | tuple) else [value]
        if is_absent or (is_setup and all(str(word).isprintable() for word in words)):
            return value
        return process(ctx, value)

    parameter.process_value = passing


def _reworded(help_option: Any) -> Any:
    help_option.help = _("Show this message and exit.")
    return help_option


def _translate_headings() -> None:
    from typer import rich_utils

    rich_utils.ARGUMENTS_PANEL_TITLE = _("Arguments")
    rich_utils.OPTIONS_PANEL_TITLE = _("Options")
    rich_utils.COMMANDS_PANEL_TITLE = _("Commands")
    rich_utils.DEFAULT_STRING = _("[default: {}]")
    rich_utils.REQUIRED_LONG_STRING = _("[required]")
    highlight = rich_utils.highlighter

    def folding(text: Any) -> Any:
        """Chinese has no spaces to wrap at, and a long run of it would be cut off."""
        highlighted = highlight(text)
        highlighted.overflow = "fold"
        return highlighted

    rich_utils.highlighter = folding  # type: ignore[assignment]
