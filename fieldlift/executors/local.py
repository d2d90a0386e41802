"""An executor runs a run's workers. The default one uses a child process on this machine."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from fieldlift.executors.child import Keeper, Messages, T, Work, in_child

# A job returns a worker's arguments. If the worker is lost, the job is called again for the remaining work.
Job = Callable[[], tuple[Any, ...]]


class Executor:
    remote = False
    workers = 1

    def __init__(self, keep_model: bool = False) -> None:
        """With `keep_model`, a worker's model stays loaded for the next job, until `close` is called."""
        self._keeper = Keeper() if keep_model else None

    def map(self, work: Work[T], jobs: Sequence[Job], log: Path | None) -> Messages[tuple[int, T]]:
        """Yield each job's number with each message from `work`. Closing the generator ends the workers."""
        for number, job in enumerate(jobs):
            with closing(in_child(work, *job(), log=log, keeper=self._keeper)) as messages:
                yield from ((number, message) for message in messages)

    def call(self, work: Work[T], *arguments: Any, log: Path | None) -> Messages[T]:
        with closing(self.map(work, [lambda: arguments], log)) as messages:
            yield from (message for _, message in messages)

    def split(self, most: int) -> Sequence["Executor"]:
        """Return up to this many executors that share the workers. Each may be used by its own thread."""
        return [self]

    def interrupt(self) -> None:
        """Make the `map` that another thread is running raise KeyboardInterrupt."""

    def close(self) -> None:
        if self._keeper:
            self._keeper.close()


LOCAL = Executor()
