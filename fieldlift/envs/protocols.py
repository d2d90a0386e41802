"""The optional parts of an environment, whether it is built in or a plug-in.

An environment has a part only if it inherits from that part's class. Otherwise these names are its own.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

from fieldlift.deposits.synthesis import Synthesizer, synthesize
from fieldlift.envs.base import Environment
from fieldlift.envs.bridge import roles_of
from fieldlift.envs.harness.attempt import HARNESS_ROLES
from fieldlift.envs.layout import Layout
from fieldlift.envs.profile import Profile
from fieldlift.envs.settings import TaskSettings
from fieldlift.errors import InputError
from fieldlift.plugins.members import owns_loop
from fieldlift.records import Key, Observation, Utterance


class Configured(Environment):
    """It has its own settings, data and profile. Every built-in environment has this part."""

    Settings: ClassVar[type[TaskSettings]] = TaskSettings

    def __init__(self, seed: int, settings: TaskSettings) -> None:
        super().__init__(seed)
        self.settings: Any = settings

    @classmethod
    def profile(cls, settings: Any) -> Profile:
        """It is asked for often, and at first without `settings.records`, so it must be quick."""
        return Profile()

    @classmethod
    def check_settings(cls, settings: Any) -> None:
        """Raise InputError if its settings contradict each other."""

    @classmethod
    def read_data(cls, settings: Any) -> tuple[Sequence[Any], list[str]]:
        """Read the user's file, if there is one. Return its records, and notes for the user.

        The records are instances of one dataclass. The run keeps a copy: see `settings.records.of_type`.
        """
        return (), []

    @classmethod
    def revision(cls, settings: Any) -> str | None:
        """Return the version of the outside code that makes or marks its tasks. A run keeps it throughout."""
        return None

    @classmethod
    def roles(cls, settings: Any) -> tuple[str, ...]:
        """Return the roles that its attempts may ask. This may load a user's code, so no report calls it."""
        return HARNESS_ROLES if owns_loop(cls) else roles_of(cls)

    @classmethod
    def worked_examples(cls, settings: Any, count: int) -> dict[str, str]:
        """Return few-shot examples for each value of the profile's `task_type_axis`, or raise InputError."""
        raise InputError("This environment makes no examples. Drop --shots, and give --examples FILE.")

    @classmethod
    def report_notes(cls, settings: Any, run: Any) -> list[str]:
        """Return what a reader of the results must be told. `run` has all of the run's settings."""
        return []


class DescribedTasks(Configured):
    """It can identify its tasks, so that one is recognised on another seed or in an exported field."""

    def task_name(self, index: int) -> str:
        return str(index)

    @cached_property
    def axes(self) -> Mapping[str, Sequence[str] | None]:
        """Each axis of a key with its possible values, or with None if it holds free text."""
        return dict.fromkeys(self.task(0)[0])

    @cached_property
    def provenance(self) -> str:
        """The name of these tasks in an exported field."""
        return f"{self.seed}/{self.settings.split}"

    def overlaps_with(self, provenance: str) -> bool:
        """Whether a field that was written on those tasks could hold answers to these."""
        return provenance == self.provenance

    def first_observation(self, index: int) -> Observation | None:
        """Return it if that is quicker than starting an attempt."""
        return None


class OwnTables(Configured):
    """It adds sections to the report. They are made when a run ends, and kept in its folder."""

    @classmethod
    def report_tables(
        cls, settings: Any, episodes: Sequence[Mapping[str, Any]]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """Return each table's rows by its title. The episodes are the reported rows of `fieldlift.load`."""
        return {}


class OwnPhases(Configured):
    """Its memories first learn, and are then frozen and tested. `task` describes the positions of both."""

    @classmethod
    def layout(cls, settings: Any, seed: int) -> Layout:
        """Return how many positions learn, and how many test tasks follow. `settings.tasks` cuts the latter.

        It is asked for often, and at first without `settings.records`, so it must be quick.
        """
        raise NotImplementedError(f"{cls.__name__} needs a layout() method")

    def history(self, index: int) -> Sequence[Utterance]:
        """Return what the memory reads at a learning position, if the layout's phase for those is history."""
        raise NotImplementedError(f"{type(self).__name__} needs a history() method")


class DelayedFeedback(Environment):
    """A task's outcome may become known only after later tasks have begun."""

    def settled_after(self, index: int) -> tuple[int, ...]:
        """Return the tasks whose outcomes become known between this task and the next, in that order."""
        return (index,)

    def day(self, index: int) -> int | None:
        """Return the day of a real event, as an ordinal. Intervals are then over blocks of time."""
        return None


class GroundTruth(Environment):
    """It can reveal the truth. Only reports, audits and oracle arms ask for it."""

    def answer(self, index: int) -> str | None:
        """Return the right action, if every task is a single choice."""
        return None

    def truth(self, index: int) -> Mapping[str, str]:
        """Return the action that works at each stage of the task, if that is known."""
        return {}

    def evidence(self, index: int) -> Sequence[str]:
        """Return the ids of the messages that hold the answer, if the memory has read a history."""
        return ()

    def true_rules(self, index: int = 0) -> Sequence[tuple[Key, Mapping[str, str]]]:
        """Return what works for each key at the time of this task, with the commonest key first."""
        return []

    def recurs(self, index: int) -> bool | None:
        """Return whether the task's value of the profile's `recurring_axis` comes back."""
        return None


class StoredAnswers(Configured):
    """Its right answers are in the run's copy of its data, so a report can show them without running code."""

    def stored_answer(self, index: int) -> str:
        raise NotImplementedError


class OwnDeposits(Environment):
    """It writes the deposits of `growing`, from an experience and the newest deposit that has its key."""

    write_deposit: Synthesizer = staticmethod(synthesize)
