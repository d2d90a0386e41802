"""A pool of one environment's instances, so that attempts which share a simulator never overlap."""

from collections.abc import Callable
from contextlib import ExitStack
from weakref import WeakSet

from fieldlift.envs.base import Attempt, close_attempt, solution_of
from fieldlift.envs.world import World
from fieldlift.records import Observation, Outcome


class Pool:
    """Instances are reused, so it holds only as many as there have been attempts at one time."""

    def __init__(self, make: Callable[[], World]) -> None:
        self.idle: list[World] = []
        self.lent = 0  # the instances that live attempts hold
        self._make, self._closers = make, ExitStack()
        self._attempts = WeakSet[Lent]()

    def new(self) -> World:
        env = self._make()
        self._closers.callback(env.close)
        return env

    def prepare(self) -> None:
        """Make the first instance now, so that loading a plug-in's code uses none of a step's time."""
        env = self.new()
        _ = env.instructions  # A plug-in is loaded when it is first asked for something.
        self.idle.append(env)

    def start(self, index: int) -> Attempt:
        env = self.idle.pop() if self.idle else self.new()
        attempt = env.start(index)
        shared = env.independent_attempts or getattr(attempt, "needs_no_simulator", False)
        if shared:
            self.idle.append(env)
        else:
            self.lent += 1
        self._attempts.add(lent := Lent(attempt, env, None if shared else self))
        return lent

    def close(self) -> None:
        """Close the live attempts and then the instances: all of them, even if one raises."""
        self._closers.callback(self.idle.clear)
        for attempt in self._attempts:
            self._closers.callback(attempt.close)
        self._closers.close()


class Lent:
    """An attempt that returns its instance to the pool when it is closed, or dropped."""

    def __init__(self, attempt: Attempt, env: World, pool: Pool | None) -> None:
        self._attempt, self._env, self._pool, self._open = attempt, env, pool, True

    def observe(self) -> Observation | None:
        return self._attempt.observe()

    def act(self, action: str | None) -> str:
        return self._attempt.act(action)

    def outcome(self) -> Outcome:
        return self._attempt.outcome()

    def solution(self) -> str | None:
        return solution_of(self._attempt)

    def retire_instance(self) -> None:
        """Keep the instance from any later attempt, since a fault may have left it in any state."""
        if self._pool:
            self._pool.lent -= 1
            self._pool = None

    def close(self) -> None:
        if not self._open:
            return
        self._open = False
        close_attempt(self._attempt, self._env)
        if self._pool:
            self._pool.lent -= 1
            self._pool.idle.append(self._env)

    __del__ = close
