"""Run a user's environment, and check everything that it returns."""

import inspect
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from fieldlift.envs.base import Attempt, Environment
from fieldlift.envs.checked import CheckedAttempt, non_blank, optional_method
from fieldlift.errors import InputError, unknown
from fieldlift.records import Key

HELD_OUT_FROM = 1_000_000  # beyond the most tasks that a run may have


class PluginEnv(Environment):
    """The user's code is loaded only when a task is needed, so reports and exports work without it."""

    seeds_share = "unknown"
    instructions: Any = property(lambda self: self._plugin.instructions)
    actions: Any = property(lambda self: getattr(self._plugin, "actions", None) or {})
    independent_attempts: Any = property(lambda self: self._declares("independent_attempts"))  # type: ignore[misc]
    slow_steps: Any = property(lambda self: self._declares("slow_steps"))  # type: ignore[misc]

    @cached_property
    def _plugin(self) -> Environment:
        kind = self.settings.plugin("environments", self.settings.env)[0]
        _check_arguments(kind, self.settings.env_args)
        plugin: Environment = kind(self.seed, **self.settings.revealed("env_args"))
        if not isinstance(getattr(plugin, "instructions", None), str):
            raise InputError(f"{kind.__name__} needs `instructions`, a string.")
        stages = getattr(plugin, "actions", None)
        listed = isinstance(stages, Mapping) and non_blank([*stages]) and all(map(_distinct, stages.values()))
        if not (listed or stages is None):
            raise InputError(
                f"{kind.__name__}.actions must list each stage's actions once, as in "
                f'{{"Answer": ["yes", "no"]}}, not {stages!r:.200}. '
                "Leave it out if they aren't known in advance."
            )
        return plugin

    def _declares(self, name: str) -> bool:
        if not isinstance(value := getattr(self._plugin, name, False), bool):
            raise InputError(
                f"{type(self._plugin).__name__}.{name} must be True or False, not {value!r:.200}."
            )
        return value

    @cached_property
    def _first_index(self) -> int:
        return HELD_OUT_FROM if self.settings.split == "held-out" else 0

    @cached_property
    def size(self) -> int | None:  # type: ignore[override]
        size: int | None = getattr(self._plugin, "size", None)
        return None if size is None else max(0, int(size) - self._first_index)

    def task(self, index: int) -> tuple[Key, str]:
        match given := self._plugin.task(self._first_index + index):
            case (Mapping() as key, str() as text) if key and non_blank([*key, *key.values()]):
                return {str(axis): str(value) for axis, value in key.items()}, str(text)
        raise InputError(
            f"{type(self._plugin).__name__}.task must return a key and a text, all in strings, such as "
            f'({{"colour": "red"}}, "A red parcel."), not {given!r:.200}.'
        )

    def task_name(self, index: int) -> str:
        return str(self._first_index + index)

    def start(self, index: int) -> Attempt:
        self.task(index)  # A plug-in's `start` may rely on what its `task` has set up on this instance.
        return CheckedAttempt(
            self._plugin.start(self._first_index + index), self._plugin, self.actions, index
        )

    def close(self) -> None:
        if close := optional_method(vars(self).get("_plugin"), "close"):
            close()

    @classmethod
    def revision(cls, settings: Any) -> str:
        """This also asks for any secret that is missing, which is bad input and not a fault of the code."""
        digest: str = settings.plugin("environments", settings.env)[1]
        settings.revealed("env_args")
        return digest

    @classmethod
    def describe_world(cls, settings: Any) -> dict[str, Any]:
        return {
            name: value if isinstance(value, str | int | float) else json.dumps(value, sort_keys=True)
            for name, value in (
                (f"env_args.{name}", value) for name, value in sorted(settings.env_args.items())
            )
        }


def _check_arguments(kind: Any, given: Mapping[str, Any]) -> None:
    parameters = list(inspect.signature(kind).parameters.values())
    if not parameters:
        raise InputError(f"{kind.__name__} needs an __init__ that takes the seed.")
    if parameters[0].name in given:
        raise InputError(f"--env-arg can't set {parameters[0].name}, which is the seed. Use --seeds.")
    own = [] if kind.__init__ is Environment.__init__ else parameters[1:]
    named = {each.name: each for each in own if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)}
    for name in () if any(each.kind == each.VAR_KEYWORD for each in parameters) else given:
        if not named:
            raise InputError(f"{kind.__name__} takes no --env-arg: its __init__ has no parameter {name!r}.")
        if name not in named:
            raise unknown(f"--env-arg for {kind.__name__}", name, named)
    if missing := [name for name, each in named.items() if each.default is each.empty and name not in given]:
        raise InputError(f"{kind.__name__} needs {' '.join(f'--env-arg {name}=VALUE' for name in missing)}.")


def _distinct(values: object) -> bool:
    return isinstance(values, list | tuple) and non_blank(values) and 0 < len(values) == len(set(values))
