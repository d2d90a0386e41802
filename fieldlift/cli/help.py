"""The help. Where a command has many flags, --help shows the common ones, and --help-all shows all."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

from fieldlift.cli.columns import paragraph, section
from fieldlift.cli.output import emit
from fieldlift.cli.setting_help import as_typed, choices_in, heading_of
from fieldlift.config.config import all_settings

ALL = "--help-all"
MOST_SHOWN = 20  # With more flags than this, --help shows only the common ones.
OWN = "Options"  # the heading of a command's own flags, which are not settings
# The settings that most people need, under the headings of --help.
COMMON = {
    "Tasks": ("--env", "--env-arg", "--dataset", "--scorer", "--tasks", "--seeds", "--train"),
    "Model": ("--model", "--base-url", "--engine", "--context", "--temperature", "--thinking", "--agent"),
    "Memory": ("--arms", "--k", "--field", "--writer-model"),
}
COMMON_IN = {
    "ablate": {
        "Given again": ("--plugin", "--env-secret", "--base-url", "--writer-base-url", "--judge-base-url"),
        "Cheaper verdicts": ("--control-share", "--stop-early"),
    }
}
RARE = ("--ray", "--wandb")  # of a command's own flags
SETTING_HEADINGS = set(map(heading_of, all_settings()))


class Command(TyperCommand):
    """Typer's own help shows each flag's Python type, in columns that leave little room for its text."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ALL in args:
            emit(self._help_text(ctx, in_full=True))
            raise typer.Exit
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(self._help_text(ctx, in_full=len(self._options) <= MOST_SHOWN))

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        names = (_argument(each) if each.required else f"[{_argument(each)}]" for each in self._arguments)
        return ["[OPTIONS]", *names]

    @property
    def _arguments(self) -> list[Any]:
        return [each for each in self.params if each.param_type_name == "argument"]

    @property
    def _options(self) -> list[Any]:
        options: list[Any] = [each for each in self.params if each.param_type_name == "option"]
        return [each for each in options if not each.hidden]

    def _help_text(self, ctx: Any, in_full: bool) -> str:
        groups = _by_heading(self._options) if in_full else self._common()
        parts = [self.get_usage(ctx), *map(paragraph, (self.help or "").split("\n\n"))]
        if self._arguments:
            parts.append(
                section("Arguments", {_argument(each): self._text(each) for each in self._arguments})
            )
        for heading, options in groups.items():
            parts.append(section(heading, {_flag(each): self._text(each) for each in options}))
        if not in_full:
            parts.append(f"For all {len(self._options)} flags, run: {ctx.command_path} {ALL}")
        return "\n\n".join(parts)

    def _common(self) -> dict[str, list[Any]]:
        own = [each for each in self._options if not _is_setting(each) and each.opts[0] not in RARE]
        groups = _by_heading(own)
        settings = {each.opts[0]: each for each in self._options if _is_setting(each)}
        common: Mapping[str, Sequence[str]] = COMMON_IN.get(self.name or "", COMMON)
        for heading, flags in common.items():
            groups[heading] = [settings[flag] for flag in flags if flag in settings]
        return {heading: options for heading, options in groups.items() if options}

    def _text(self, parameter: Any) -> str:
        assert self.callback
        parts = [parameter.help]
        choices = choices_in(inspect.signature(self.callback).parameters[parameter.name].annotation)
        if choices:
            parts.append(f"Choices: {', '.join(choices)}.")
        if parameter.required and parameter.param_type_name == "option":
            parts.append("Required.")
        elif parameter.default:
            parts.append(f"Default: {as_typed(parameter.default)}.")
        return " ".join(parts)


class Program(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        commands = {name: (each.help or "").partition("\n\n")[0] for name, each in self.commands.items()}
        options: list[Any] = self.params
        parts = [
            self.get_usage(ctx),
            paragraph(self.help or ""),
            section("Commands", commands),
            section(OWN, {_flag(each): each.help for each in options}),
            f"For a command's flags, add --help, as in: {ctx.command_path} run --help",
        ]
        formatter.write("\n\n".join(parts))


def _by_heading(options: Iterable[Any]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for option in options:
        groups[option.rich_help_panel or OWN].append(option)
    return groups


def _is_setting(option: Any) -> bool:
    return option.rich_help_panel in SETTING_HEADINGS


def _argument(argument: Any) -> str:
    return str(argument.metavar or argument.name.upper())


def _flag(option: Any) -> str:
    """A value with no name of its own is named after the flag's last word, as in --base-url URL."""
    flag: str = option.opts[0]
    if option.is_flag:
        return ", ".join([flag, *option.secondary_opts])
    return f"{flag} {option.metavar or flag.rpartition('-')[2].upper()}"
