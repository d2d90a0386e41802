"""The built-in environments share one set of flags and config keys. A run keeps only its own."""

from inspect import get_annotations
from typing import Any

from fieldlift.envs.registry import ENVIRONMENTS, environment_class
from fieldlift.envs.settings import DEFAULT_ENV, TaskSettings, own_settings_from
from fieldlift.errors import InputError
from fieldlift.plugins import NAME, installed
from fieldlift.settings import Names


def _declarations() -> dict[str, type[TaskSettings]]:
    declared: dict[str, type[TaskSettings]] = {}
    for env in ENVIRONMENTS.values():
        groups = (group for group in reversed(env.Settings.__mro__) if issubclass(group, TaskSettings))
        for group in groups:
            for name in get_annotations(group):
                if name in group.model_fields and declared.setdefault(name, group) is not group:
                    raise TypeError(f"Two environments declare the setting {name!r}. Rename one.")
    return declared


# Each setting that describes tasks, with the class that declares it.
TASK_SETTINGS = _declarations()
# Those that only some environments have.
ENV_SETTINGS = {name: group for name, group in TASK_SETTINGS.items() if group is not TaskSettings}


def settings_that_name(thing: Names) -> list[str]:
    return [name for name, group in TASK_SETTINGS.items() if group.usage(name).names == thing]


def is_known(env: str) -> bool:
    return env in ENVIRONMENTS or env in installed("environments") or bool(NAME.fullmatch(env))


def own_settings_only(given: dict[str, Any]) -> dict[str, Any]:
    """Drop other environments' settings, and turn a built-in one's --env-args into its own."""
    env = given.get("env", DEFAULT_ENV)
    if not isinstance(env, str):
        return given
    group = environment_class(env).Settings
    foreign = [name for name in ENV_SETTINGS if name in given and name not in group.model_fields]
    for name in foreign if is_known(env) else ():
        # A setting that would have no effect is refused, so that a paper never cites it.
        if given[name] != ENV_SETTINGS[name].model_fields[name].default:
            hint = "" if env in ENVIRONMENTS else " A plug-in takes its own settings with --env-arg."
            raise InputError(f"{name} is not a setting of --env {env}. Drop it, or check --env.{hint}")
    settings = {name: value for name, value in given.items() if name not in foreign}
    if env not in ENVIRONMENTS:
        return settings
    if given.get("env_secrets"):
        raise InputError(f"--env {env} takes no secret. Drop --env-secret, or check --env.")
    if not isinstance(given.get("env_args"), dict):
        return settings
    arguments = settings.pop("env_args")
    return own_settings_from(group, arguments, env, settings)
