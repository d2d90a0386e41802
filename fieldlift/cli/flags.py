"""Generate a command's flags from the settings that the config declares."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product
from typing import Annotated, Any, get_args, get_origin

import typer

from fieldlift.cli.setting_help import heading_of, setting_help
from fieldlift.config.catalogue import TASK_SETTINGS
from fieldlift.config.config import all_settings, group_of
from fieldlift.config.loading import merged, parse_arguments, parse_pair, split_typed
from fieldlift.config.roles import ROLES, key_variable
from fieldlift.errors import InputError
from fieldlift.settings import flag_name

METAVARS = {int: "N", float: "X", list[str]: "NAME=VALUE"}
ON_A_FOLDER = ("ablate", "parity")  # These start from a run's own settings, and not from the defaults.
# A role's table, such as [writer], takes every model setting, but only these two have flags.
ROLE_FLAGS = {
    "model": "Another model to {job}, in place of the agent's.",
    "base_url": "The address of the {role}'s server. Its key goes in the variable {key}.",
}
SAME_FLAGS = {"plan": "run", "study": "run", "verify": "parity"}  # commands that take the settings of another
CHECK_HELP = {
    "env": "An environment: its name, or path/to/file.py:Name.",
    "tasks": "How many tasks to play. Default: 40; 4 for an environment with slow steps.",
}


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags declared for a command. It receives them as `**flags`, with None for any not given."""
    declared = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    generated = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _options(SAME_FLAGS.get(command.__name__, command.__name__))
    ]
    command.__signature__ = inspect.Signature([*declared, *generated])  # type: ignore[attr-defined]
    return command


def settings_from(config_file: str | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return a config file's settings, overridden by the flags that were given."""
    from fieldlift.resolve.command_settings import command_settings

    return command_settings(config_file, given_settings(flags))


def given_settings(flags: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in flags.items() if value not in (None, [])}
    _, about_plugins = split_typed(",".join(given.pop("plugins", [])))
    for name, texts in [*given.items()]:
        if name == "env_secrets":
            given[name] = _parse_secrets(texts)
        elif isinstance(texts, list) and group_of(name).usage(name).flag == "--column":
            given[name] = parse_columns(texts)
        elif isinstance(texts, list):
            given[name] = parse_arguments(texts, group_of(name).usage(name).flag or flag_name(name))
    for role, name in product(ROLES, ROLE_FLAGS):
        if value := given.pop(f"{role}_{name}", None):
            given.setdefault(role, {})[name] = value
    return merged(given, about_plugins)


def _parse_secrets(options: Iterable[str]) -> dict[str, str]:
    """A secret is always text, whatever it looks like. The error does not quote what may be one."""
    secrets = {}
    for option in options:
        name, _, value = option.partition("=")
        if not value:
            raise InputError("--env-secret takes NAME=VALUE, and got no value. Is your variable set?")
        secrets[name.strip().replace("-", "_")] = value
    return secrets


def parse_columns(options: Iterable[str]) -> dict[str, str]:
    """Parse the --column options of any command."""
    fields: dict[str, str] = {}
    for option in options:
        field, column = parse_pair("--column", "FIELD=NAME_OR_NUMBER", option)
        if not field or not column:
            raise InputError(f"--column {option!r} must be FIELD=NAME_OR_NUMBER, as in --column profit=5.")
        if field.casefold() in map(str.casefold, fields):
            raise InputError(f"--column sets {field} twice. Keep one, or join costs with +, as in fees=5+6.")
        fields[field] = column
    return fields


def _options(command: str) -> Iterator[tuple[str, Any]]:
    for name, field in all_settings().items():
        usage = group_of(name).usage(name)
        # `check` takes the flags that describe an environment in `run`.
        as_run = command == "check" and name in TASK_SETTINGS
        if ("run" if as_run else command) not in usage.commands:
            continue
        kind = _kind(field.annotation)
        flag = usage.flag or flag_name(name) + (f"/{flag_name(f'no_{name}')}" if kind is bool else "")
        text = (as_run and CHECK_HELP.get(name)) or setting_help(name, command not in ON_A_FOLDER)
        metavar = usage.metavar or METAVARS.get(kind)
        yield name, _option(kind, flag, text, heading_of(name), metavar)
    for role, name in product(ROLES, ROLE_FLAGS):
        if command in ROLES[role].commands:
            text = ROLE_FLAGS[name].format(role=role, job=ROLES[role].job, key=key_variable(role))
            yield f"{role}_{name}", _option(str, flag_name(f"{role}_{name}"), text, heading_of(role))


def _kind(annotation: Any) -> Any:
    """The config checks every value, so a flag and a config file give the same errors."""
    if get_origin(annotation) is dict:
        return list[str]
    kinds = {annotation, *get_args(annotation)}
    return next((kind for kind in (bool, int, float) if kind in kinds), str)


def _option(kind: Any, flag: str, help: str, heading: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(flag, help=help, rich_help_panel=heading, metavar=metavar)]
