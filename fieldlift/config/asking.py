"""Ask about a plug-in environment in a child process, so that the processes it starts are sure to end."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from fieldlift import plugins
from fieldlift.config.config import Config
from fieldlift.envs.plugin import PluginEnv
from fieldlift.envs.profile import PluginRecord
from fieldlift.envs.registry import ENVIRONMENTS
from fieldlift.envs.settings import DEFAULT_ENV, TaskSettings
from fieldlift.executors.local import LOCAL

T = TypeVar("T")


def about_environment(config: Config, question: Callable[[Config], T]) -> T:
    if config.env in ENVIRONMENTS:
        return question(config)
    ((answer,),) = LOCAL.call(_answer, config, question, log=None)
    return cast(T, answer)


def with_env_record(settings: dict[str, Any]) -> dict[str, Any]:
    """Add a plug-in's profile to a command's settings, since it decides defaults and groups of arms."""
    if str(settings.get("env", DEFAULT_ENV)) in ENVIRONMENTS or settings.get("env_record"):
        return settings
    about_tasks = (*TaskSettings.model_fields, "env_secrets", "secrets")
    config = Config.model_validate({name: settings[name] for name in about_tasks if name in settings})
    source = config.plugins.get(config.env)
    if not (source or config.env.removeprefix(plugins.PREFIX) in plugins.installed("environments")):
        return settings  # Whatever needs its code will ask for it.
    if (config.env, source) in plugins.plain_environments:
        return settings | {"env_record": PluginRecord()}
    record = about_environment(config, PluginEnv.record)
    if record.profile is None:  # Then no other settings can give it one, and a command asks only once.
        plugins.plain_environments.add((config.env, source))
    return settings | {"env_record": record}


def _answer(config: Config, question: Callable[[Config], T]) -> Iterator[tuple[T]]:
    yield (question(config),)  # A bare None could be taken for the end of the messages.
