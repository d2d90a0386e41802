"""Send requests until they are answered, and tell a prompt that always fails from a server that is down."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from math import inf
from typing import TypeVar

from fieldlift.models.server.answers import UNNUMBERED
from fieldlift.models.server.backoff import PATIENCE, STATUS_INTERVAL, Backoff, duration, now
from fieldlift.models.server.failures import NO_ANSWER, RATE_LIMITED, Outage, PromptFailed, ServerError

A = TypeVar("A")

# A prompt is blamed after this many failures in a row, if the server answers a control prompt in between.
REJECTIONS = 3
FAILURES = 9
# After the failure with this number, the control is sent this many times. The gaps are uneven, so that a load
# balancer that takes turns between a dead replica and a live one can't put the blame on a prompt.
CONTROLS_AFTER = {2: 1, 4: 2, 8: 4}
PROBE_RETRIES = 3


class Retrier:
    """With `retries` None, each request is retried for PATIENCE seconds.

    With `probing`, a rejection is raised at once, and an address that may be wrong gets few retries.
    """

    def __init__(self, retries: int | None, probing: bool = False, concurrency: int = 1) -> None:
        self._retries = retries
        self._probing = probing
        self._backoff = Backoff()
        self._fatal: Exception | None = None
        self._senders = ThreadPoolExecutor(concurrency)
        self._watcher = ThreadPoolExecutor(1)

    def submit(self, ask: Callable[[], A]) -> Future[A]:
        """Call `ask` as soon as a thread is free. After one failure, all the rest fail in the same way."""

        def ask_or_stop_the_rest() -> A:
            try:
                return ask()
            except Exception as error:
                self._fatal = self._fatal or error
                raise self._fatal from None

        answer = self._senders.submit(ask_or_stop_the_rest)
        self._watcher.submit(self._watch, answer)
        return answer

    def stop(self) -> None:
        self._fatal = self._fatal or _Abandoned()

    def _watch(self, answer: Future[A]) -> None:
        while wait([answer], STATUS_INTERVAL).not_done:
            self._backoff.show_silence()

    def send(self, request: Callable[[], A], control: Callable[[], object] | None = None) -> A:
        """`control` sends the same request with another prompt. Without it, the prompt is never blamed."""
        began = now()
        deadline = began + PATIENCE if self._retries is None else inf
        retries = 0
        strikes = 0  # the failures since the control last failed too
        while True:
            try:
                return self._try(request, deadline)
            except ServerError as raised:
                error = raised
            if control and self._may_be_the_prompt(error):
                strikes += 1
                controls = range(CONTROLS_AFTER.get(strikes, 0))
                if not all(self._is_answered(control, deadline) for _ in controls):
                    strikes = 0
            elif not error.transient:
                raise error
            out_of_retries = now() >= deadline or retries >= self._limit(error)
            enough_strikes = REJECTIONS if error.rejected or out_of_retries else FAILURES
            if strikes >= enough_strikes:
                raise PromptFailed(error.cause, error.status, error.body)
            if out_of_retries:
                cause = f"{error.cause} Gave up after {retries} retries, in {duration(now() - began)}."
                raise Outage(cause, error.status, error.body)
            retries += 1

    def _try(self, request: Callable[[], A], deadline: float) -> A:
        if not self._fatal:
            self._backoff.wait(deadline)
        if self._fatal:
            raise _Abandoned
        sent_at = now()
        try:
            answer = request()
        except ServerError as error:
            if error.transient:
                self._backoff.failed(error, sent_at)
            raise
        self._backoff.answered()
        return answer

    def _is_answered(self, control: Callable[[], object], deadline: float) -> bool:
        """If the server rejects the control too, the fault is in the set-up, and that error is raised."""
        try:
            self._try(control, deadline)
        except ServerError as error:
            if not error.transient:
                raise
            return False
        return True

    def _may_be_the_prompt(self, error: ServerError) -> bool:
        if self._probing:
            return error.transient and error.status not in (RATE_LIMITED, NO_ANSWER, UNNUMBERED)
        return error.rejected or (error.transient and error.status != RATE_LIMITED)

    def _limit(self, error: ServerError) -> float:
        """A rejected request is sent again whatever --retries says, since that is how it is diagnosed."""
        limit = inf if self._retries is None else self._retries
        if error.rejected:
            return limit + REJECTIONS
        if self._probing and error.status in (NO_ANSWER, UNNUMBERED):
            return min(limit, PROBE_RETRIES)
        return limit


class _Abandoned(Exception):
    """The run has stopped, or another request has failed for good, so this one is not sent."""
