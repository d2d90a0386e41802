"""One wait that all concurrent requests share, so that a struggling server is left alone by all of them."""

import threading
import time
from datetime import timedelta

from fieldlift import status
from fieldlift.models.server.failures import ServerError

# All of these are in seconds.
PATIENCE = 30 * 60  # how long a request is retried, unless --retries is given
SHORTEST_WAIT = 0.001
FIRST_WAIT = 0.5
LONGEST_WAIT = 30
BRIEF = 5  # Trouble that is over sooner is not shown.
STATUS_INTERVAL = 60


def now() -> float:
    return time.monotonic()


def sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - now()))


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class Backoff:
    """The wait doubles with each round of failures, and any answer resets it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._resume_at = self._heard_at = now()
        self._last_wait = 0.0
        self._failing_since: float | None = None
        self._shown_at: float | None = None

    def wait(self, deadline: float) -> None:
        """Sleep until requests may be sent again, but not past the deadline."""
        while (moment := min(self._resume_at, deadline)) > now():  # Another failure may put it off.
            sleep_until(moment)

    def failed(self, error: ServerError, sent_at: float) -> None:
        with self._lock:
            self._heard_at = failed_at = now()
            if self._failing_since is None:
                self._failing_since = failed_at
            wait = min(error.retry_after or 0, PATIENCE)
            # Requests that were sent together fail together, and only the first of them doubles the wait.
            if sent_at >= self._resume_at:
                self._last_wait = self._next_wait(error)
                wait = max(wait, self._last_wait)
            self._resume_at = max(self._resume_at, failed_at + wait)
            if self._resume_at - self._failing_since >= BRIEF:
                so_far = duration(failed_at - self._failing_since)
                next_try = duration(self._resume_at - failed_at)
                self._show(f"Waiting for the server ({so_far} so far; next try in {next_try}). {error.cause}")

    def answered(self) -> None:
        with self._lock:
            self._heard_at = now()
            self._last_wait = 0.0
            if self._heard_at < self._resume_at:  # This request was sent before the wait, which goes on.
                return
            if self._shown_at is not None and self._failing_since is not None:
                status.show(f"The server answers again, after {duration(now() - self._failing_since)}.")
            self._failing_since = None
            self._shown_at = None

    def show_silence(self) -> None:
        """A server that hangs gives no error until a request times out, so say that it is silent."""
        with self._lock:
            silence = now() - max(self._heard_at, self._resume_at)
            if silence >= STATUS_INTERVAL:
                self._show(f"Waiting for the server, which has sent nothing for {duration(silence)}.")

    def _next_wait(self, error: ServerError) -> float:
        if self._last_wait:
            return min(2 * self._last_wait, LONGEST_WAIT)
        if error.retry_after is None:
            return FIRST_WAIT
        return min(max(error.retry_after, SHORTEST_WAIT), FIRST_WAIT)

    def _show(self, text: str) -> None:
        if self._shown_at is None or now() - self._shown_at >= STATUS_INTERVAL:
            self._shown_at = now()
            status.show(text)
