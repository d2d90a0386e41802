"""Play an attempt with no model. Replays, trials before a run, plans and checks all use this one loop."""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from typing import Self

from fieldlift.bridge.turns import Replier, RoleTurn, placeholder
from fieldlift.envs.base import Attempt
from fieldlift.records import Observation, Step


class Stop(Enum):
    HERE = "here"


# Returns the action for an observation, or Stop.HERE to leave the attempt unfinished.
Chooser = Callable[[Observation], str | Stop | None]


def following(steps: Iterable[Step]) -> Chooser:
    """Take these steps' actions again, and then stop."""
    actions = (step.action for step in steps)
    return lambda _: next(actions, Stop.HERE)


class Walkthrough:
    """`reply` answers for a simulated user or a judge. The caller closes the attempt."""

    def __init__(self, attempt: Attempt, reply: Replier = placeholder) -> None:
        self.attempt = attempt
        self.seen: list[Observation] = []
        self.steps: list[Step] = []
        self._reply = reply
        self._result = ""

    def play(self, choose: Chooser) -> Self:
        for _ in self.moves(choose):
            pass
        return self

    def moves(self, choose: Chooser) -> Iterator[Observation | Step]:
        """Yield each observation and each step, so that a caller can make several attempts take turns."""
        observation = self.observe()
        while observation:
            yield observation
            action = choose(observation)
            if isinstance(action, Stop):
                return
            self._result = self.attempt.act(action)
            after = self.observe()
            self.seen.append(observation)
            self.steps.append(Step(observation.stage, action, self._result))
            yield self.steps[-1]
            observation = after

    def observe(self) -> Observation | None:
        """Return what the agent sees next, once the questions that come before it are answered."""
        while isinstance(shown := self.attempt.observe(), RoleTurn):
            self._result = self.attempt.act(self._reply(shown))
        return shown
