"""A thread on which ordinary blocking code takes turns with the runner.

The runner waits while that code runs, and the code waits while the runner answers it. So the order of the
work, and the batches that it makes, never depend on timing.
"""

import ctypes
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from fieldlift.errors import FieldliftError, InputError

T = TypeVar("T")

CLOSE_SECONDS = 1
OUT_OF_TURN = (
    "A memory method used its bridge after recall or settle had returned, so the call belongs to no task. "
    "Wait for any background work before returning."
)
NESTED = "A function that reads or checks a reply may not use the bridge. Use it after the call has returned."


class Stopped(FieldliftError):
    """The runner has met an error, which it reports itself, and will answer nothing more."""


class TurnThread:
    """All of its owner's code runs on this one thread, as a SQLite connection, for one, requires."""

    def __init__(self) -> None:
        self._work = SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]()
        self._inbox = SimpleQueue[tuple[Callable[[], Awaitable[Any]], Future[Any]] | None]()
        self._lock = threading.Lock()
        self._listening = False
        self._called_late = False
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._runner = threading.current_thread()

    async def run(self, function: Callable[[], T]) -> T:
        """Call the function on the thread, and do what it asks of the runner until it returns.

        An error in that work is raised here, where a library that catches every exception can't hide it.
        """
        if self._called_late:
            raise InputError(OUT_OF_TURN)
        if self._thread.ident is None:
            self._thread.start()
        done = Future[T]()
        answer = Future[Any]()
        self._listening = True
        self._work.put((function, done))
        try:
            while job := self._inbox.get():
                work, answer = job
                answer.set_result(await work())
        except BaseException:
            self._stop_listening()
            for waiting in (answer, *(job[1] for job in iter(self._inbox.get, None) if job)):
                if not waiting.done():
                    waiting.set_exception(Stopped("The run has stopped."))
            raise
        return done.result()

    def on_runner(self, work: Callable[[], Awaitable[T]]) -> T:
        """Have the runner await this work, and block until it has. Any other thread may call this."""
        if self.is_runner:
            raise InputError(NESTED)
        answer = Future[T]()
        with self._lock:
            if not self._listening:
                self._called_late = True
                raise Stopped(OUT_OF_TURN)
            self._inbox.put((work, answer))
        return answer.result()

    @property
    def is_runner(self) -> bool:
        return threading.current_thread() is self._runner

    @property
    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def abandon(self) -> None:
        """Give up on code that hangs. No signal reaches this thread, so raise an exception in it instead."""
        self._work.put(None)
        if self._thread.ident is not None:
            ident = ctypes.c_ulong(self._thread.ident)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))

    def close(self, last: Callable[[], object]) -> None:
        """End the thread with a last call. If its code is busy or stuck, don't wait for it."""
        busy = self._listening
        self._work.put((last, Future()))
        self._work.put(None)
        if self._thread.is_alive() and not busy:
            self._thread.join(CLOSE_SECONDS)

    def _loop(self) -> None:
        while job := self._work.get():
            function, done = job
            try:
                done.set_result(function())
            except BaseException as error:
                done.set_exception(error)
            self._stop_listening()

    def _stop_listening(self) -> None:
        with self._lock:
            self._listening = False
            self._inbox.put(None)
