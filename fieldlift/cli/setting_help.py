"""A setting's line in the help, from its declaration and from the environments' own defaults."""

from collections import defaultdict
from functools import cache
from typing import Any, Literal, get_args, get_origin

from fieldlift.config.config import group_of
from fieldlift.envs.registry import ENVIRONMENTS, profile_for
from fieldlift.envs.settings import DEFAULT_ENV
from fieldlift.models.registry import ENGINES
from fieldlift.settings import Settings

PROFILES = {env: profile_for({"env": env}) for env in ENVIRONMENTS}


def heading_of(name: str) -> str:
    groups = (group for group in reversed(group_of(name).__mro__) if issubclass(group, Settings))
    return next(group.heading for group in groups if name in group.model_fields)


def choices_in(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices_in(part)]


@cache
def setting_help(name: str, with_default: bool) -> str:
    field = group_of(name).model_fields[name]
    parts = [field.description or ""]
    choices = ["auto", *ENGINES] if name == "engine" else choices_in(field.annotation)
    if get_origin(field.annotation) is dict:
        parts.append("Repeat it for more.")
    elif choices:
        parts.append(f"Choices: {', '.join(choices)}.")
    default = (group_of(name).usage(name).default_help or "{}").format(_declared_defaults(name))
    if default and with_default:
        parts.append(f"Default: {default}.")
    return " ".join(parts)


def _declared_defaults(name: str) -> str:
    """Return the usual default, and then each other one with the environments that have it."""
    field = group_of(name).model_fields[name]
    usual = PROFILES[DEFAULT_ENV].default(name) if field.default_factory else field.default
    if usual is None or usual is False or usual == {}:
        return ""
    others = defaultdict(list)
    for env, profile in PROFILES.items():
        if profile.defaults.get(name, usual) != usual:
            others[as_typed(profile.defaults[name])].append(env)
    exceptions = (f"{value} for {', '.join(envs)}" for value, envs in others.items())
    return "; ".join([as_typed(usual), *exceptions])


def as_typed(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
