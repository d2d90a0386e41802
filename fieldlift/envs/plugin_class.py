"""Load a plug-in environment's class, and turn a run's --env-args into what that class takes."""

import inspect
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import Configured, DescribedTasks
from fieldlift.envs.settings import TaskSettings, own_settings_from
from fieldlift.errors import InputError, unknown
from fieldlift.plugins import load

AND = ", and "  # joins the hash of a plug-in's code to the revision that the plug-in names


def loaded(settings: Any) -> tuple[Any, str]:
    """Return the class and the hash of its code, which must be the one that the run began with."""
    pinned = settings.plugin_revisions.get(settings.env)
    digest = pinned and pinned.partition(AND)[0]
    return load("environments", settings.env, settings.plugins.get(settings.env), digest)


def has_part(kind: Any, part: type) -> bool:
    """A plug-in may be any callable, and not only a class."""
    return isinstance(kind, type) and issubclass(kind, part)


def instance_of(kind: Any, seed: int, settings: Any, bridge: Mapping[str, object]) -> Any:
    """`bridge` holds the argument of that name, if the class takes one."""
    if has_part(kind, Configured):
        return kind(seed, own_settings(kind, settings), **bridge)
    _check_arguments(kind, {**settings.env_args, **bridge})
    return kind(seed, **settings.revealed("env_args"), **bridge)


def own_settings(kind: type[Configured], settings: Any) -> TaskSettings:
    """Return the plug-in's settings as a built-in environment gets its own: checked, and within limits."""
    if not has_part(kind.Settings, TaskSettings):
        raise InputError(f"{kind.__name__}.Settings must inherit from TaskSettings.")
    shared = {name: getattr(settings, name) for name in TaskSettings.model_fields}
    own_revision = settings.plugin_revisions.get(settings.env, "").partition(AND)[2]
    shared["plugin_revisions"] = {settings.env: own_revision} if own_revision else {}
    given = own_settings_from(kind.Settings, settings.revealed("env_args"), kind.__name__)
    try:
        own = kind.Settings.model_validate(shared | given)
    except ValidationError as error:
        raise _refusal(kind, error) from None  # The cause would quote the value, which may be a secret.
    kind.check_settings(own)
    for name, limit in _profile(kind, own).limits.items():
        if getattr(own, name) <= limit:
            continue
        if name in given:
            raise InputError(f"The data allows at most {limit:,} {name}. Lower --env-arg {name}.")
        own = own.model_copy(update={name: limit})
    return own


def masked_settings(kind: type[Configured], settings: Any) -> TaskSettings:
    """Return its settings with a mask for each secret, for the members whose answers a run records."""
    revealed = settings.revealed("env_args")
    masks = {name: value for name, value in settings.env_args.items() if value != revealed[name]}
    own = own_settings(kind, settings)
    if table := kind.Settings.other_args:
        others = {name: masks.pop(name) for name in masks.keys() - kind.Settings.model_fields.keys()}
        masks[table] = getattr(own, table) | others
    return own.model_copy(update=masks)


def _profile(kind: type[Configured], own: TaskSettings) -> Profile:
    try:
        profile = kind.profile(own)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{kind.__name__}.profile: {problem['loc'][0]}: {problem['msg']}.") from error
    if not isinstance(profile, Profile):
        raise InputError(f"{kind.__name__}.profile must return a Profile, not {profile!r:.200}.")
    # Tasks would be matched by their places in each seed's order, and the intervals would be wrong.
    names_tasks = issubclass(kind, DescribedTasks) and kind.task_name is not DescribedTasks.task_name
    if profile.seeds_share == "tasks" and not names_tasks:
        raise InputError(
            f"{kind.__name__} shares tasks between seeds, so it needs task_name(). "
            "See docs/own-environment.md."
        )
    if profile.has_variants and profile.seeds_share != "tasks":
        raise InputError(f'{kind.__name__}.profile: has_variants needs seeds_share="tasks".')
    return profile


def _refusal(kind: type[Configured], error: ValidationError) -> InputError:
    problem = error.errors()[0]
    name = ".".join(map(str, problem["loc"][:1]))
    if problem["type"] == "missing":
        return InputError(f"{kind.__name__} needs --env-arg {name}=VALUE.")
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return InputError(f"Bad --env-arg {name} for {kind.__name__}: {cause}.")


def _check_arguments(kind: Any, given: Mapping[str, Any]) -> None:
    parameters = list(inspect.signature(kind).parameters.values())
    if not parameters:
        raise InputError(f"{kind.__name__} needs an __init__ that takes the seed.")
    seed, *others = parameters
    if seed.name in given:
        raise InputError(f"--env-arg can't set {seed.name}, which is the seed. Use --seeds.")
    named = {
        each.name: each for each in others if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    for name in given:
        if takes_any or name in named:
            continue
        if not named:
            raise InputError(f"{kind.__name__} takes no --env-arg: its __init__ has no parameter {name!r}.")
        raise unknown(f"--env-arg for {kind.__name__}", name, named)
    missing = [name for name, each in named.items() if each.default is each.empty and name not in given]
    if missing:
        raise InputError(f"{kind.__name__} needs {' '.join(f'--env-arg {name}=VALUE' for name in missing)}.")
