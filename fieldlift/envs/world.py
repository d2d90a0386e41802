"""The one adapter through which fieldlift sees an environment, whether it is built in or a plug-in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar, cast

from fieldlift.deposits.synthesis import Synthesizer
from fieldlift.envs.base import Attempt, Environment, close_attempt
from fieldlift.envs.bridge import BridgedAttempt, BridgedThread, OnThread, roles_of
from fieldlift.envs.harness.attempt import HarnessAttempt
from fieldlift.envs.layout import Layout, NoAttempt
from fieldlift.envs.profile import Profile
from fieldlift.envs.protocols import (
    Configured,
    DelayedFeedback,
    DescribedTasks,
    GroundTruth,
    OwnDeposits,
    OwnPhases,
    StoredAnswers,
)
from fieldlift.envs.settings import TaskSettings, title_phrases, world_values
from fieldlift.envs.training import own_index, training_layout
from fieldlift.envs.walkthrough import Walkthrough
from fieldlift.plugins.members import owns_loop
from fieldlift.records import HISTORY, Key, Label, Observation, Task, Utterance

Part = TypeVar("Part", bound=Environment)

HELD_OUT_FROM = 1_000_000  # beyond the most tasks that a run may have


class World(DescribedTasks, DelayedFeedback, GroundTruth, OwnDeposits):
    """One seed's environment, with the default for each optional part that it lacks.

    An index here is a position in the stream. With phases, that may differ from the environment's own index.
    """

    instructions: Any = property(lambda self: self.inner.instructions)
    actions: Any = property(lambda self: self.inner.actions)
    slow_steps: Any = property(lambda self: self._declares("slow_steps") and not self.owns_loop)  # type: ignore[misc]

    def __init__(self, kind: type[Configured], seed: int, settings: TaskSettings) -> None:
        super().__init__(seed, settings)
        self._kind = kind
        # The environment's own index of the first task.
        self._first = 0
        if settings.split == "held-out" and not kind.profile(settings).has_splits:
            self._first = HELD_OUT_FROM

    @cached_property
    def inner(self) -> Environment:
        if self._thread is None:
            return self._instance()
        return self._thread.call(partial(self._instance, bridge=self._thread.bridge))

    def _instance(self, **bridge: object) -> Environment:
        return self._kind(self.seed, self.settings, **bridge)

    @property
    def roles_asked(self) -> tuple[str, ...]:
        return self._kind.roles(self.settings)

    def _bridge_roles(self) -> tuple[str, ...]:
        return roles_of(self._kind)

    @cached_property
    def _thread(self) -> BridgedThread | None:
        """An environment that takes a bridge runs on a thread of its own, where it can wait for a model."""
        roles = self._bridge_roles()
        return BridgedThread(roles) if roles else None

    @cached_property
    def _called(self) -> Environment:
        """The environment, for calling its methods."""
        return cast(Environment, OnThread(self._thread, self.inner)) if self._thread else self.inner

    @property
    def independent_attempts(self) -> bool:  # type: ignore[override]
        """One thread can wait in only one attempt at a time."""
        return self._declares("independent_attempts") and not self._thread

    def _declares(self, name: str) -> bool:
        return bool(getattr(self.inner, name))

    @cached_property
    def about(self) -> Profile:
        return profile_of(self._kind, self.settings)

    @cached_property
    def size(self) -> int | None:  # type: ignore[override]
        size: int | None = getattr(self.inner, "size", None)
        return None if size is None else max(0, int(size) - self._first)

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self._kind, self.seed, self.settings)

    def _own(self, index: int) -> int:
        """Return the environment's own index of the task at a position."""
        return self._first + own_index(self.settings, self.layout, index)

    @property
    def training_size(self) -> int:
        """How many of the tasks in --train-dataset this seed can use."""
        return int(getattr(self.inner, "training_size", 0))

    @property
    def has_own_phases(self) -> bool:
        return isinstance(self.inner, OwnPhases)

    @property
    def delays_feedback(self) -> bool:
        return isinstance(self.inner, DelayedFeedback)

    def task(self, index: int) -> tuple[Key, str]:
        return self._called.task(self._own(index))

    def task_at(self, index: int) -> Task:
        name = self.task_name(index)
        test_name = name if self.layout.is_frozen(index) else ""
        return Task(index, f"{self.seed}/{index}/{name}", *self.task(index), test_name=test_name)

    def history(self, index: int) -> tuple[Utterance, ...]:
        if self.layout.phase(index) != HISTORY:
            return ()
        return tuple(cast(OwnPhases, self._called).history(self._own(index)))

    def start(self, index: int) -> Attempt:
        if self.layout.phase(index) == HISTORY:
            return NoAttempt()
        if self._thread:
            return BridgedAttempt(self._thread, partial(self._attempt, index))
        return self._attempt(index)

    def _attempt(self, index: int) -> Attempt:
        if self.owns_loop:
            return HarnessAttempt(partial(cast(Any, self.inner).play, self._own(index)), index)
        return self.inner.start(self._own(index))

    @cached_property
    def owns_loop(self) -> bool:
        return owns_loop(self.inner)

    def close(self) -> None:
        close = self._close_inner if "inner" in vars(self) else lambda: None
        if thread := vars(self).get("_thread"):
            thread.close(close)
        else:
            close()

    def _close_inner(self) -> None:
        self._called.close()

    def _part(self, part: type[Part]) -> Part:
        """Return the environment if it has this part, and otherwise the part's defaults."""
        return cast(Part, self._called if isinstance(self.inner, part) else super())

    def task_name(self, index: int) -> str:
        return str(self._part(DescribedTasks).task_name(self._own(index)))

    @cached_property
    def axes(self) -> Mapping[str, Sequence[str] | None]:
        return self._part(DescribedTasks).axes

    @cached_property
    def provenance(self) -> str:
        return self._part(DescribedTasks).provenance

    def overlaps_with(self, provenance: str) -> bool:
        return bool(self._part(DescribedTasks).overlaps_with(provenance))

    def known_observation(self, index: int) -> Observation | None:
        """Return a task's first observation, if the environment can give it without an attempt."""
        return self._part(DescribedTasks).first_observation(self._own(index))

    def first_observation(self, index: int) -> Observation:
        index = max(index, self.layout.first_played)  # A memory may measure a slot while it reads a history.
        return self.known_observation(index) or opening_of(self, index)

    def settled_after(self, index: int) -> tuple[int, ...]:
        if self.layout.is_phased:
            return () if self.layout.is_frozen(index) else (index,)
        settled = self._part(DelayedFeedback).settled_after(self._first + index)
        return tuple(int(each) - self._first for each in settled)

    def day(self, index: int) -> int | None:
        return self._part(DelayedFeedback).day(self._own(index))

    def answer(self, index: int) -> str | None:
        return self._part(GroundTruth).answer(self._own(index))

    def stored_answer(self, index: int) -> str:
        return cast(StoredAnswers, self.inner).stored_answer(self._own(index))

    def label(self, index: int) -> Label | None:
        answer = None if self.layout.phase(index) == HISTORY else self.answer(index)
        if answer is None:
            return None
        day = self.day(index)
        return Label(str(answer), self.settled_after(index), None if day is None else int(day))

    def truth(self, index: int) -> Mapping[str, str]:
        return self._part(GroundTruth).truth(self._own(index))

    def evidence(self, index: int) -> Sequence[str]:
        return self._part(GroundTruth).evidence(self._own(index))

    def true_rules(self, index: int = 0) -> Sequence[tuple[Key, Mapping[str, str]]]:
        return self._part(GroundTruth).true_rules(self._own(index))

    def recurs(self, index: int) -> bool | None:
        recurs = self._part(GroundTruth).recurs(self._own(index))
        return None if recurs is None else bool(recurs)

    @cached_property
    def write_deposit(self) -> Synthesizer:  # type: ignore[override]
        return self.inner.write_deposit if isinstance(self.inner, OwnDeposits) else OwnDeposits.write_deposit


def new_world(kind: type[Configured], seed: int, settings: TaskSettings) -> World:
    """The class that stands for plug-ins is a World itself, which checks what it passes on."""
    adapter = kind if issubclass(kind, World) else World
    return adapter(kind, seed, settings)


def opening_of(env: Environment, index: int) -> Observation:
    """If a simulated user speaks first, a placeholder stands for its words."""
    attempt = env.start(index)
    first = Walkthrough(attempt).observe()
    close_attempt(attempt, env)
    assert first is not None
    return first


def layout_of(kind: type[Configured], seed: int, settings: TaskSettings) -> Layout:
    """A plug-in's layout comes from the run's record of it, so that a report never loads its code."""
    own = settings.env_record.layouts.get(str(seed)) if settings.env_record else None
    if issubclass(kind, OwnPhases):
        own = kind.layout(settings, seed)
    if own:
        return Layout(own.learning, min(own.tests, settings.tasks), own.learning_phase)
    return training_layout(settings)


def profile_of(kind: type[Configured], settings: TaskSettings) -> Profile:
    """Return the environment's profile, with its `world` and `title` filled in."""
    profile = kind.profile(settings)
    world = world_values(kind.Settings, settings) if profile.world is None else profile.world
    title = title_phrases(kind.Settings, world) if profile.title is None else profile.title
    return replace(profile, world=world, title=title)
