"""The bridge of an environment or a scorer, and the attempt that pauses while it waits for a reply."""

import inspect
import sys
import types
from collections.abc import Callable, Container, Coroutine, Generator, Sequence
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar

from fieldlift.bridge.chat import Messages, read_chat
from fieldlift.bridge.thread import TurnThread
from fieldlift.bridge.turns import RoleTurn
from fieldlift.envs.base import Attempt, close_attempt, solution_of
from fieldlift.errors import InputError
from fieldlift.plugins.members import asks_for
from fieldlift.records import JUDGE, USER, Observation, Outcome

T = TypeVar("T")

MOST_QUESTIONS = 100  # in one step
OUTSIDE_ATTEMPT = (
    "An environment may use its bridge only in start, observe, act and outcome. A call anywhere else, such "
    "as in __init__, task or solution, belongs to no episode, so it could not be logged."
)
OTHER_THREAD = (
    "The bridge was used from another thread, so its questions could come in another order in a replay. Ask "
    "one at a time. They are batched with those of the other tasks."
)


def roles_of(kind: Callable[..., object], arguments: Container[str] = ()) -> tuple[str, ...]:
    """Return the roles that an environment's class may ask. Its first parameter is the seed."""
    return (USER, JUDGE) if asks_for("bridge", kind, arguments, after=1) else ()


class Abandoned(BaseException):
    """Unwinds code that waits for a reply which won't come. Its own handlers of Exception let this pass."""


@types.coroutine
def _reply_to(turn: RoleTurn) -> Generator[RoleTurn, str | None, str | None]:
    return (yield turn)


class RoleBridge:
    """An environment or a scorer receives one if it has a parameter called `bridge`."""

    def __init__(self, thread: "BridgedThread") -> None:
        self._thread = thread

    def chat(self, messages: Messages, *, role: str | None = None, **options: Any) -> str:
        """Return the reply of the `user` or the `judge`. The options are those of OpenAI's API."""
        return self._thread.ask(messages, role, options)


class BridgedThread:
    """Runs all the code that holds one bridge, on one thread."""

    def __init__(self, roles: Sequence[str]) -> None:
        self.bridge = RoleBridge(self)
        self._roles = roles
        self._thread = TurnThread()
        self._was_replaced = False
        self._questions_left: int | None = None  # None outside an attempt's moves
        self._mistake: InputError | None = None

    def ask(self, messages: Messages, role: str | None, options: dict[str, Any]) -> str:
        try:
            turn = self._turn_of(messages, role, options)
        except InputError as mistake:
            self._mistake = mistake  # It is raised again later, in case the code catches it and goes on.
            raise
        reply = self._thread.on_runner(partial(_reply_to, turn))
        if reply is None:
            raise Abandoned
        return reply

    def _turn_of(self, messages: Messages, role: str | None, options: dict[str, Any]) -> RoleTurn:
        if not self._thread.is_current:
            raise InputError(OTHER_THREAD)
        if self._questions_left is None:
            raise InputError(OUTSIDE_ATTEMPT)
        if role is None or role not in self._roles:
            allowed = " or ".join(f'role="{each}"' for each in self._roles)
            raise InputError(f"This bridge.chat needs {allowed}, not {role!r:.80}.")
        if not self._questions_left:
            raise InputError(f"One step asked the bridge over {MOST_QUESTIONS:,} times. Look for a loop.")
        self._questions_left -= 1
        return RoleTurn(role, "", chat=read_chat(messages, options))

    async def run(self, function: Callable[[], T], may_ask: bool = True) -> T:
        """Call the function on the thread. Each question that it asks is yielded, and takes a reply."""
        self._questions_left = MOST_QUESTIONS if may_ask else None
        try:
            result = await self._thread.run(function)
        except (Exception, Abandoned):
            self._raise_mistake()
            raise
        except BaseException:  # The time limit or Ctrl-C ended the wait, so the function may still run.
            self._thread.abandon()
            self._thread = TurnThread()
            self._was_replaced = True
            raise
        self._raise_mistake()
        return result

    def _raise_mistake(self) -> None:
        mistake = self._mistake
        self._mistake = None
        if mistake:
            raise mistake from None

    def call(self, function: Callable[[], T]) -> T:
        """Call a function that may not use the bridge."""
        if self._thread.is_current:
            return self._without_asking(function)
        try:
            self.run(function, may_ask=False).send(None)
        except StopIteration as returned:
            result: T = returned.value
        return result

    def _without_asking(self, function: Callable[[], T]) -> T:
        questions_left = self._questions_left
        self._questions_left = None
        try:
            return function()
        finally:
            self._questions_left = questions_left

    def close(self, last: Callable[[], object]) -> None:
        """After a hang, the last call may fail only because it is on another thread than the earlier ones."""
        try:
            last()
        except Exception:
            if not self._was_replaced:
                raise
        finally:
            self._thread.close(lambda: None)


class OnThread:
    """Stands in for an object, and calls its methods on the thread."""

    def __init__(self, thread: BridgedThread, target: object) -> None:
        self._thread = thread
        self._target = target

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._target, name)
        if not inspect.ismethod(member):
            return member

        @wraps(member)
        def on_thread(*arguments: Any, **keywords: Any) -> Any:
            return self._thread.call(partial(member, *arguments, **keywords))

        return on_thread


class BridgedAttempt:
    """Plays an attempt on the thread. While that waits for a model, this shows a `RoleTurn`.

    An action's result is known only after the last reply that it leads to, so `act` gives "" until then.
    """

    def __init__(
        self, thread: BridgedThread, start: Callable[[], Attempt], owns_thread: bool = False
    ) -> None:
        self._thread = thread
        self._start = start
        self._owns_thread = owns_thread
        self._started = False
        self._attempt: Attempt | None = None
        self._waiting: Coroutine[Any, Any, str] | None = None
        self._shown: Observation | None = None
        self._outcome: Outcome | None = None

    def observe(self) -> Observation | None:
        if not self._started:
            self._started = True
            self._resume(self._thread.run(self._open), None)
        return self._shown

    def act(self, action: str | None) -> str:
        if self._waiting:
            return self._resume(self._waiting, action)
        return self._resume(self._thread.run(partial(self._act, action)), None)

    def outcome(self) -> Outcome:
        assert self._outcome
        return self._outcome

    def solution(self) -> str | None:
        return None if self._waiting else self._thread.call(partial(solution_of, self._attempt))

    def close(self) -> None:
        if sys.is_finalizing():  # The thread has stopped for good.
            return
        if self._owns_thread:
            self._thread.close(self._close_attempt)
        else:
            self._close_attempt()

    def _close_attempt(self) -> None:
        with suppress(Abandoned):
            while self._waiting:
                self._resume(self._waiting, None)
        self._thread.call(partial(close_attempt, self._attempt))

    def _resume(self, move: Coroutine[Any, Any, str], reply: str | None) -> str:
        self._waiting = None
        try:
            self._shown = move.send(reply)
        except StopIteration as ended:
            result: str = ended.value
            return result
        self._waiting = move
        return ""

    # The rest runs on the thread.

    def _open(self) -> str:
        self._attempt = self._start()
        self._look(self._attempt)
        return ""

    def _act(self, action: str | None) -> str:
        assert self._attempt is not None
        result = self._attempt.act(action)
        self._look(self._attempt)
        return result

    def _look(self, attempt: Attempt) -> None:
        observation = attempt.observe()
        if observation is None:
            self._outcome = attempt.outcome()
        self._shown = observation  # This comes last, since a question from `outcome` is shown meanwhile.
