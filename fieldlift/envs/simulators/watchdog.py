"""Interrupt a step that passes its time limit.

A thread notices a step that waits. It can't run beside one that never frees the interpreter, such as a
regular expression that backtracks, so a timer of CPU time notices those. Neither uses SIGALRM, which users'
scorers often need for limits of their own.
"""

import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.2
SLOW_SHARE = 0.25  # A step is reported once it has used this much of its limit.
GRACE_SECONDS = 10  # A step that is still running this long after its limit can't be interrupted.


class OutOfTime(BaseException):
    """It is no Exception, so that the step's own handlers let it pass."""


@dataclass
class Watch:
    seconds: float
    on_slow: Callable[[], None]
    on_stuck: Callable[[], None]
    began: float = 0.0
    slow: bool = False
    late: bool = False
    stuck: bool = False

    def look(self) -> None:
        elapsed = time.monotonic() - self.began
        if elapsed >= SLOW_SHARE * self.seconds and not self.slow:
            self.slow = True
            self.on_slow()
        if elapsed >= self.seconds + GRACE_SECONDS and self.late and not self.stuck:
            self.stuck = True
            self.on_stuck()
        self.late = elapsed >= self.seconds


_watch: Watch | None = None


def within_limit(watch: Watch, work: Callable[[], T]) -> T:
    """Raise OutOfTime if the work passes the limit, even if it catches that and goes on to return."""
    global _watch
    # Only the main thread gets signals, and work within other work is already watched.
    if _watch or sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return work()
    _start()
    watch.began = time.monotonic()
    try:
        _watch = watch
        signal.setitimer(signal.ITIMER_VIRTUAL, SLOW_SHARE * watch.seconds, POLL_SECONDS)
        result = work()
    except Exception:
        if not watch.late:
            raise
    finally:
        _watch = None
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    if watch.late:
        raise OutOfTime
    return result


@cache
def _start() -> None:
    signal.signal(signal.SIGVTALRM, _interrupt_if_late)
    threading.Thread(target=_keep_watch, args=(threading.get_ident(),), daemon=True).start()


def _interrupt_if_late(*_: object) -> None:
    if watch := _watch:
        watch.look()
        if watch.late:
            raise OutOfTime


def _keep_watch(main_thread: int) -> None:
    while True:
        time.sleep(POLL_SECONDS)
        if watch := _watch:
            watch.look()
            if watch.late:
                signal.pthread_kill(main_thread, signal.SIGVTALRM)
