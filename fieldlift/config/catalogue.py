"""The settings of all built-in environments. They share one set of flags and config keys."""

from inspect import get_annotations

from fieldlift.envs.registry import ENVIRONMENTS
from fieldlift.envs.settings import TaskSettings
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
