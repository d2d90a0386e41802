"""The base class of every environment, and the protocol of one attempt at a task."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol

from fieldlift.data.user_data import UserData
from fieldlift.deposits.synthesis import Synthesizer, synthesize
from fieldlift.envs.settings import TaskSettings
from fieldlift.records import Key, Label, Observation, Outcome, Task

# What an environment's seeds have in common. With "world", each has its own tasks under the same rules.
Sharing = Literal["nothing", "world", "tasks", "unknown"]


class Attempt(Protocol):
    """One attempt at one task. It is used once.

    It may also have `solution()`, which returns the next action on a way to success, for `scripted:expert`,
    and `close()`, which is called once when the attempt has ended or is abandoned.
    """

    def observe(self) -> Observation | None:
        """Return what the agent sees now, or None once the attempt is over."""

    def act(self, action: str | None) -> str:
        """Take an action, or lose a turn with None, and return the result that the agent sees."""

    def outcome(self) -> Outcome: ...


def solution_of(attempt: object) -> str | None:
    solution: str | None = getattr(attempt, "solution", lambda: None)()
    return solution


def close_attempt(attempt: object, env: object = None) -> None:
    """An environment may be its own attempt. Its `close` then belongs to the environment."""
    if attempt is not env and (close := getattr(attempt, "close", None)):
        close()


class Environment:
    """One seed's world. Give it `instructions`, `task` and `start`; the rest has defaults.

    A plug-in need not inherit from this class. Only the members that docs/plugins.md lists are read from a
    plug-in, so its other names are its own.
    """

    instructions: str
    # Each stage, and every action that can be offered there. It is empty if they aren't known in advance.
    actions: Mapping[str, Sequence[str]] = {}
    size: int | None = None  # the most tasks that it can give

    # True if one instance can run many attempts at once. Otherwise each live attempt gets its own instance.
    independent_attempts: ClassVar[bool] = False
    # True if a step takes over a few milliseconds. Attempts then run in parallel processes, which make their
    # own instances, and recent steps are cached. `__init__` and `task` should not need the simulator.
    slow_steps: ClassVar[bool] = False
    offered_actions_work: ClassVar[bool] = False  # If each gives WORKED, parity needn't try them to find out.

    version: ClassVar[int] = 1  # Raise it whenever a seed's tasks, or their text, would change.
    Settings: ClassVar[type[TaskSettings]] = TaskSettings
    defaults: ClassVar[dict[str, Any]] = {"tasks": 300, "k": 2, "gate": "clean", "retriever": "strict"}
    picks: ClassVar[dict[str, Any]] = {}  # other settings that a new run takes unless the user gives them
    prompt: ClassVar[dict[str, str]] = {
        "user": "{task}\n{memory}{observation}\nActions: {actions}.",
        "memory_heading": "Notes from past tasks:",
    }
    other_args: ClassVar[str | None] = None  # the setting that collects any --env-arg with an unknown name
    fixed_axes: ClassVar[tuple[str, ...]] = ()  # the axes that an ablation can drop from the key
    task_type_axis: ClassVar[str | None] = None  # if set, the report gives success for each of its values
    solves_itself: ClassVar[bool] = False  # If so, the expert writes a transfer's scripted field.
    size_varies_by_seed: ClassVar[bool] = False
    seeds_share: ClassVar[Sharing] = "nothing"  # With "tasks", `task_name` must identify a task.
    lead: ClassVar[int] = 1  # how many deposits ahead a new action must be to replace the current one
    # What a warning suggests when the baseline almost always fails, or almost always succeeds.
    easier: ClassVar[str] = "a stronger --model"
    harder: ClassVar[str] = "a smaller --model"
    write_deposit: Synthesizer = staticmethod(synthesize)

    def __init__(self, seed: int, settings: TaskSettings | None = None) -> None:
        self.seed = seed
        self.settings: Any = settings or self.Settings()

    def task(self, index: int) -> tuple[Key, str]:
        """Return the task's key and text, which must depend only on the seed, the settings and the index."""
        raise NotImplementedError(f"{type(self).__name__} needs a task() method")

    def start(self, index: int) -> Attempt:
        """Return a fresh attempt. The same actions must always give the same results."""
        raise NotImplementedError(f"{type(self).__name__} needs a start() method")

    def first_observation(self, index: int) -> Observation:
        """Override this to use a cache, if starting an attempt is slow."""
        attempt = self.start(index)
        first = attempt.observe()
        close_attempt(attempt, self)
        assert first is not None
        return first

    def close(self) -> None:
        """Free what this instance holds. Every instance is closed once, when its process's work ends."""

    def task_at(self, index: int) -> Task:
        return Task(index, f"{self.seed}/{index}/{self.task_name(index)}", *self.task(index))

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

    def settled_after(self, index: int) -> tuple[int, ...]:
        """Return the tasks whose outcomes become known between this task and the next, in that order."""
        return (index,)

    # The next four reveal the truth. Only reports, audits and oracle arms call them.

    def label(self, index: int) -> Label | None:
        """Return the right answer, if the task is a single choice."""
        return None

    def truth(self, index: int) -> Mapping[str, str]:
        """Return the action that works at each stage of the task, if that is known."""
        return {}

    def true_rules(self, index: int = 0) -> Sequence[tuple[Key, Mapping[str, str]]]:
        """Return what works for each key at the time of this task, with the commonest key first."""
        return []

    def recurs(self, index: int) -> bool | None:
        """With --bursts, return whether the task's building comes back."""
        return None

    @classmethod
    def has_true_rules(cls, settings: Mapping[str, Any]) -> bool:
        return False

    @classmethod
    def check_settings(cls, settings: Any) -> None:
        """Raise InputError if this environment's settings contradict each other."""

    @classmethod
    def report_notes(cls, settings: Any) -> list[str]:
        """Return what a reader of the results must be told about these settings."""
        return []

    @classmethod
    def revision(cls, settings: Any) -> str | None:
        """Return the version of the outside code that makes or marks its tasks. A run keeps it throughout."""
        return None

    @classmethod
    def read_data(cls, settings: Any) -> tuple[UserData | None, list[str]]:
        """Read the user's file, if there is one, and return its records with notes for the user."""
        return None, []

    @classmethod
    def setting_names(cls, binding: bool) -> list[str]:
        """Return the names of its own settings. Binding settings can't change when a run resumes."""
        own = (name for name in cls.Settings.model_fields if name not in TaskSettings.model_fields)
        return [name for name in own if cls.Settings.usage(name).binding == binding]

    @classmethod
    def describe_world(cls, settings: Any) -> dict[str, Any]:
        """Return the settings that identify the world in titles, comparisons and field files."""
        unused = cls.Settings.unused(vars(settings))
        values = {name: getattr(settings, name) for name in cls.setting_names(binding=True)}
        return {name: value for name, value in values.items() if name not in unused}
