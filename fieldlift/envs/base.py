"""What every environment has, and one attempt at a task. The optional parts are in protocols.py."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from fieldlift.plugins.members import placeholder
from fieldlift.records import Key, Observation, Outcome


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
    """One seed's tasks. Give it `instructions`, `task` and `start`; the rest has defaults.

    A plug-in need not inherit from this class.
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

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def task(self, index: int) -> tuple[Key, str]:
        """Return the task's key and text, which must depend only on the seed, the settings and the index."""
        raise NotImplementedError(f"{type(self).__name__} needs a task() method")

    @placeholder
    def start(self, index: int) -> Attempt:
        """Return a fresh attempt. The same actions must always give the same results."""
        raise NotImplementedError(f"{type(self).__name__} needs a start() method")

    def close(self) -> None:
        """Free what this instance holds. Every instance is closed once, when its process's work ends."""
