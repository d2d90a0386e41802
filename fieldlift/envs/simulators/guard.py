"""Turn an error or a hang in an environment's code into the fault of one task."""

import errno
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from fieldlift import status
from fieldlift.envs.base import Attempt, close_attempt, solution_of
from fieldlift.envs.simulators.pool import Lent
from fieldlift.envs.simulators.watchdog import SLOW_SHARE, OutOfTime, Watch, within_limit
from fieldlift.errors import CommonFaults, FieldliftError, InputError, TaskFault, described
from fieldlift.records import Observation, Outcome

T = TypeVar("T")
Actions = tuple[str | None, ...]

HUNG = "the environment passed the time limit"
MOST_HANGS_IN_A_ROW = 8  # Each takes the whole limit, so waiting until they are common could take days.
EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


class Move(NamedTuple):
    """The work that brings an attempt to the end of these actions. With none, it starts the attempt."""

    seed: int
    task: int
    actions: Actions = ()
    part: Literal["step", "task", "solution", "close"] = "step"

    def __str__(self) -> str:
        return f"task {self.task} of seed {self.seed}"


class Stuck(FieldliftError):
    """A move can't be interrupted, so its process has to end."""

    def __init__(self, move: Move) -> None:
        super().__init__(move)
        self.move = move

    def __str__(self) -> str:
        return f"The environment hangs on {self.move}, and can't be interrupted. Add --env-workers 1."


_hung: set[Move] = set()  # The same actions give the same results, so no other arm need wait for these.
_hung_in_a_row = defaultdict[int, set[int]](set)  # the tasks, by the number of the step


def reset_hangs(known: Iterable[Move] = ()) -> None:
    _hung_in_a_row.clear()
    _hung.clear()
    _hung.update(known)


def guard(move: Move, seconds: float, work: Callable[[], T]) -> T:
    if _hung and move in _hung:
        raise hang(move, seconds)
    watch = Watch(seconds, partial(report_slow, move, seconds), partial(_give_up, move))
    try:
        return within_limit(watch, work)
    except OutOfTime as interrupted:
        print(f"The environment was interrupted on {move}:", file=sys.stderr)
        traceback.print_tb(interrupted.__traceback__)
        _hung.add(move)
        raise hang(move, seconds) from None
    except InputError as error:
        if error.__cause__ is None:
            raise TaskFault("the environment gave an invalid result", error) from None
        if stops_the_run(error.__cause__):
            raise
        raise TaskFault(_raised(error.__cause__), error) from None
    except (Exception, SystemExit) as error:
        if stops_the_run(error):
            raise
        failure = FieldliftError(f"The environment failed on {move} {described(error)}.")
        raise TaskFault(_raised(error), failure) from None


def stops_the_run(error: BaseException) -> bool:
    """A lost process or an exhausted machine says nothing about the task that met it."""
    lost = isinstance(error, FieldliftError) and not isinstance(error, InputError)
    exhausted = isinstance(error, OSError) and error.errno in EXHAUSTED
    return lost or exhausted or isinstance(error, MemoryError)


def hang(move: Move, seconds: float) -> TaskFault:
    error = FieldliftError(
        f"The environment took over {seconds:g} seconds for one step of {move}. If it is only slow, raise "
        "--step-timeout."
    )
    return TaskFault(HUNG, error)


def report_slow(move: Move, seconds: float) -> None:
    status.show(
        f"Waiting for the environment, which has spent {SLOW_SHARE * seconds:g} seconds on one step of "
        f"{move}. After {seconds:g} seconds (--step-timeout), the task is left out."
    )


def _give_up(move: Move) -> None:
    status.abort(Stuck(move))


def _raised(error: BaseException) -> str:
    """The message is left out, since it may hold a secret, a path or a time."""
    return f"the environment raised {type(error).__name__}"


class GuardedAttempt:
    """Like an attempt in another process, it starts when it is first observed, and closes when it ends."""

    def __init__(self, start: Callable[[int], Attempt], seed: int, task: int, seconds: float) -> None:
        self._start = start
        self._move = Move(seed, task)
        self._seconds = seconds
        self._started = False
        self._attempt: Attempt | None = None
        self._observation: Observation | None = None
        self._outcome: Outcome | None = None

    def observe(self) -> Observation | None:
        if not self._started:
            self._started = True
            self._step(self._open)
        return self._observation

    def act(self, action: str | None) -> str:
        self._move = Move(self._move.seed, self._move.task, (*self._move.actions, action))
        return self._step(partial(self._act, action))

    def outcome(self) -> Outcome:
        assert self._outcome
        return self._outcome

    def solution(self) -> str | None:
        return guard(self._move._replace(part="solution"), self._seconds, partial(solution_of, self._attempt))

    def close(self) -> None:
        """End an attempt early. Its task already has a fault, so another changes nothing."""
        if self._attempt is not None:
            with suppress(TaskFault):
                guard(self._move._replace(part="close"), self._seconds, self._close)

    def _open(self) -> None:
        self._attempt = self._start(self._move.task)
        self._look(self._attempt)

    def _act(self, action: str | None) -> str:
        assert self._attempt is not None
        result = self._attempt.act(action)
        self._look(self._attempt)
        return result

    def _look(self, attempt: Attempt) -> None:
        self._observation = attempt.observe()
        if self._observation is None:
            self._outcome = attempt.outcome()
            self._close()

    def _close(self) -> None:
        attempt = self._attempt
        self._attempt = None
        close_attempt(attempt)

    def _step(self, work: Callable[[], T]) -> T:
        in_a_row = _hung_in_a_row[len(self._move.actions)]
        try:
            result = guard(self._move, self._seconds, work)
        except TaskFault as fault:
            if isinstance(self._attempt, Lent):
                self._attempt.retire_instance()
            self.close()
            if fault.cause == HUNG:
                in_a_row.add(self._move.task)
            if len(in_a_row) >= MOST_HANGS_IN_A_ROW:
                raise CommonFaults(f"{len(in_a_row)} tasks in a row hung", fault.error) from None
            raise
        in_a_row.clear()
        return result
