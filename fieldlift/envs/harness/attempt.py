"""The attempt that stands for a harness's episode, so that the pool and the guard treat it as any other."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from fieldlift.envs.checked_outcome import checked_outcome, faulty
from fieldlift.records import JUDGE, USER, WORKED, Observation, Outcome, Step, Tool

HARNESS_ROLES = (USER, JUDGE)
REPLY = "Reply"  # the stage of each step, if the harness offers no tools
UNPLAYED = Outcome(success=False, cost=1)


@dataclass(frozen=True)
class Handover(Observation):
    """The attempt's only observation. The runner calls `play` with a bridge, sets `result`, and then acts."""

    play: Callable[[Any], object] = field(kw_only=True, compare=False, repr=False)
    result: Future[object] = field(kw_only=True, compare=False, repr=False, default_factory=Future)


class HarnessAttempt:
    """A trial with no model acts without calling `play`, so it never runs the harness."""

    def __init__(self, play: Callable[[Any], object], index: int) -> None:
        self._handover = Handover(REPLY, "", play=play)
        self._index = index
        self._outcome: Outcome | None = None

    def observe(self) -> Observation | None:
        return None if self._outcome else self._handover

    def act(self, action: str | None) -> str:
        result = self._handover.result
        given = result.result() if result.done() else UNPLAYED
        if isinstance(given, Outcome) and _is_ambiguous(given.success):
            advice = "success must be True or False, and partial credit goes in score"
            raise faulty(self._index, f"play() gave success={given.success!r:.80}, but {advice}")
        self._outcome = checked_outcome(given, self._index, "play()")
        return WORKED

    def outcome(self) -> Outcome:
        assert self._outcome
        return self._outcome


def _is_ambiguous(success: object) -> bool:
    """Python takes a program's output "False", or a reward of 0.2, for true."""
    if isinstance(success, str | bytes):
        return bool(success)
    return isinstance(success, Real) and success not in (0, 1)


def observations_of(steps: Sequence[Step], seen: Sequence[str], tools: Sequence[str]) -> list[Observation]:
    """An episode keeps only the names of its tools. Their schemas are in calls/."""
    offered = tuple(map(Tool, tools))
    return [Observation(step.stage, text, tools=offered) for step, text in zip(steps, seen, strict=True)]
