"""Run a user's environment, and check everything that it returns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

from fieldlift.envs.base import Attempt, Environment
from fieldlift.envs.bridge import roles_of
from fieldlift.envs.checked import CheckedAttempt, non_blank, optional_method
from fieldlift.envs.harness.attempt import HARNESS_ROLES
from fieldlift.envs.layout import Layout
from fieldlift.envs.plugin_class import AND, has_part, instance_of, loaded, masked_settings, own_settings
from fieldlift.envs.profile import PluginRecord, Profile
from fieldlift.envs.protocols import Configured, DelayedFeedback, DescribedTasks, OwnPhases, OwnTables
from fieldlift.envs.world import World, profile_of
from fieldlift.errors import InputError
from fieldlift.plugins.members import owns_loop
from fieldlift.privacy.recognising import MASK
from fieldlift.records import HISTORY, TRAIN, Key


class PluginEnv(World, OwnTables):
    """Reports and exports read the run's record of the plug-in, so that they never load its code."""

    instructions: Any = property(lambda self: getattr(self.inner, "instructions", ""))

    @property
    def actions(self) -> Any:  # type: ignore[override]
        """A harness's steps are read from its calls, so they never have declared actions."""
        return {} if self.owns_loop else getattr(self.inner, "actions", None) or {}

    def _instance(self, **bridge: object) -> Environment:
        kind, _ = loaded(self.settings)
        plugin: Environment = instance_of(kind, self.seed, self.settings, bridge)
        if owns_loop(plugin) and bridge:
            raise InputError(f"{kind.__name__} gets its bridge in play(). Take that out of __init__.")
        if not isinstance(getattr(plugin, "instructions", "" if owns_loop(plugin) else None), str):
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

    def _bridge_roles(self) -> tuple[str, ...]:
        kind, _ = loaded(self.settings)
        return roles_of(kind, self.settings.env_args)

    def _declares(self, name: str) -> bool:
        value = getattr(self.inner, name, False)
        if not isinstance(value, bool):
            raise InputError(f"{type(self.inner).__name__}.{name} must be True or False, not {value!r:.200}.")
        return value

    def task(self, index: int) -> tuple[Key, str]:
        match given := super().task(index):
            case (Mapping() as key, str() as text) if key and non_blank([*key, *key.values()]):
                return {str(axis): str(value) for axis, value in key.items()}, str(text)
        raise InputError(
            f"{type(self.inner).__name__}.task must return a key and a text, all in strings, such as "
            f'({{"colour": "red"}}, "A red parcel."), not {given!r:.200}.'
        )

    def _attempt(self, index: int) -> Attempt:
        self.task(index)  # A plug-in's `start` may rely on what its `task` has set up on this instance.
        attempt = super()._attempt(index)
        return attempt if self.owns_loop else CheckedAttempt(attempt, self.inner, self.actions, index)

    def settled_after(self, index: int) -> tuple[int, ...]:
        settled = super().settled_after(index)
        if not all(0 <= each <= index for each in settled):
            raise InputError(
                f"{type(self.inner).__name__} peeks ahead: after task {index}, settled_after may name only "
                f"that task and earlier ones, not {settled!r:.200}."
            )
        return settled

    def _close_inner(self) -> None:
        if close := optional_method(self._called, "close"):
            close()

    @cached_property
    def axes(self) -> Mapping[str, Sequence[str] | None]:
        return _record(self.settings).axes if self.about.fixed_axes else super().axes

    @cached_property
    def provenance(self) -> str:
        recorded = _record(self.settings).provenance
        return recorded.get(str(self.seed), f"{self.seed}/{self.settings.split}")

    @classmethod
    def profile(cls, settings: Any) -> Profile:
        return _record(settings).profile or _plain_profile(settings.env_args)

    @classmethod
    def record(cls, settings: Any, seeds: Iterable[int] = ()) -> PluginRecord:
        """Ask the plug-in for all that a report or an export needs, on the worlds of these seeds."""
        kind, _ = loaded(settings)
        if not has_part(kind, Configured):
            return PluginRecord()
        profile = profile_of(kind, masked_settings(kind, settings))
        profiled = settings.model_copy(update={"env_record": PluginRecord(profile=profile)})
        axes: dict[str, list[str] | None] = {}
        provenance = {}
        layouts = {}
        has_phases = has_part(kind, OwnPhases)
        for seed in seeds:
            if has_phases:
                layouts[str(seed)] = _checked_layout(kind, settings, seed)
            with closing(cls(cls, seed, profiled)) as world:
                described = world._part(DescribedTasks)
                if profile.fixed_axes and not axes:
                    axes = {axis: list(values or ()) or None for axis, values in described.axes.items()}
                if isinstance(world.inner, DescribedTasks):
                    provenance[str(seed)] = described.provenance
        return PluginRecord(
            profile=profile,
            axes=axes,
            has_tables=has_part(kind, OwnTables),
            provenance=provenance,
            has_phases=has_phases,
            layouts=layouts,
        )

    @classmethod
    def read_data(cls, settings: Any) -> tuple[Sequence[Any], list[str]]:
        kind, _ = loaded(settings)
        if not has_part(kind, Configured):
            return (), []
        records, notes = kind.read_data(own_settings(kind, settings))
        return records, list(notes)

    @classmethod
    def revision(cls, settings: Any) -> str:
        """This also asks for any secret that is missing, which is bad input and not a fault of the code."""
        kind, digest = loaded(settings)
        settings.revealed("env_args")
        own = has_part(kind, Configured) and kind.revision(own_settings(kind, settings))
        return f"{digest}{AND}{own}" if own else digest

    @classmethod
    def roles(cls, settings: Any) -> tuple[str, ...]:
        kind, _ = loaded(settings)
        return HARNESS_ROLES if owns_loop(kind) else roles_of(kind, settings.env_args)

    @classmethod
    def report_notes(cls, settings: Any, run: Any) -> list[str]:
        kind, _ = loaded(settings)
        if not has_part(kind, Configured):
            return []
        return list(map(str, kind.report_notes(masked_settings(kind, settings), run)))

    @classmethod
    def report_tables(cls, settings: Any, episodes: Sequence[Mapping[str, Any]]) -> Any:
        kind, _ = loaded(settings)
        return kind.report_tables(masked_settings(kind, settings), episodes)


def _record(settings: Any) -> PluginRecord:
    return settings.env_record or PluginRecord()


def _checked_layout(kind: type[OwnPhases], settings: Any, seed: int) -> Layout:
    if issubclass(kind, DelayedFeedback):
        raise InputError(f"{kind.__name__} can't have both OwnPhases and DelayedFeedback. Drop one.")
    layout = kind.layout(own_settings(kind, settings), seed)
    is_valid = isinstance(layout, Layout) and layout.learning_phase in (HISTORY, TRAIN)
    if not (is_valid and layout.learning >= 0 and layout.tests > 0):
        raise InputError(
            f"{kind.__name__}.layout must return a Layout with at least one test task, such as "
            f'Layout(learning=20, tests=5, learning_phase="history"), not {layout!r:.200}.'
        )
    return layout


def _plain_profile(arguments: Mapping[str, Any]) -> Profile:
    """A plug-in with no settings class is described by its arguments."""
    values = {
        name: value if isinstance(value, str | int | float) else json.dumps(value, sort_keys=True)
        for name, value in sorted(arguments.items())
    }
    return Profile(
        world={f"env_args.{name}": value for name, value in values.items()},
        title=tuple(f"{name}={value}" for name, value in values.items() if value != MASK),
    )


def _distinct(values: object) -> bool:
    return isinstance(values, list | tuple) and non_blank(values) and 0 < len(values) == len(set(values))
