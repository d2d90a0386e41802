"""Run workers on a Ray cluster. Each Ray actor starts the same child process as a local run does."""

import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError

from fieldlift import status
from fieldlift.errors import FieldliftError, InputError, WorkerLost
from fieldlift.executors.child import Keeper, Messages, T, Work, with_statuses
from fieldlift.executors.local import Executor, Job
from fieldlift.privacy.scrubbed_log import append_scrubbed

MAX_RESTARTS = 3  # for one job
STABLE_MESSAGES = 100  # A job's restart count is reset if its worker has sent this many messages.
PLACEMENT_SECONDS = 120  # how long to wait while Ray can place no actor
POLL_SECONDS = 1.0


class Actor:
    """Relays a child's messages to the driver one at a time, each with the child's new log output."""

    def __init__(self) -> None:
        self._keeper = Keeper()
        self._messages: Messages[Any] | None = None

    def begin(self, work: Work[Any], *arguments: Any) -> None:
        if self._messages:
            self._messages.close()
        self._log = tempfile.NamedTemporaryFile(prefix="fieldlift-", suffix=".log")  # noqa: SIM115
        self._messages = with_statuses(work, *arguments, log=Path(self._log.name), keeper=self._keeper)

    def step(self) -> tuple[Any, bytes]:
        """Return the next message and the new log output. The message may be an error, or None at the end."""
        assert self._messages
        try:
            message = next(self._messages, None)
        except FieldliftError as error:
            local, shown = self._log.name, "engine.log in the run folder"
            message = type(error)(*(a.replace(local, shown) if isinstance(a, str) else a for a in error.args))
        logged = self._log.read()
        if message is None or isinstance(message, FieldliftError):
            self._log.close()
        return message, logged


@dataclass
class _Running:
    number: int
    actor: Any
    placed: bool = False
    messages: int = 0
    restarts: int = 0


class Cluster(Executor):
    """Runs one worker for each GPU. If there are no GPUs, it runs one for each node that has a CPU."""

    remote = True

    def __init__(self, say: Callable[[str], None], workers: int, needs: dict[str, float]) -> None:
        super().__init__()
        self._say, self.workers, self._needs = say, workers, needs
        self._idle: list[Any] = []
        self._interrupted = threading.Event()

    @classmethod
    def whole(cls, say: Callable[[str], None]) -> "Cluster":
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cores = [node["CPU"] for node in nodes if node.get("CPU")]
        if gpus := sum(int(node.get("GPU", 0)) for node in nodes):
            workers, needs = gpus, {"num_gpus": 1, "num_cpus": 0}
        elif cores:
            workers, needs = len(cores), {"num_cpus": min(cores)}
        else:
            raise InputError("The Ray cluster has no node with a GPU or a CPU. Start its workers first.")
        noun = "workers" if workers > 1 else "worker"
        say(f"Ray has room for {workers} {noun}, on {'GPUs' if gpus else 'CPUs'}.")
        return cls(say, workers, dict(needs))

    def split(self, most: int) -> Sequence[Executor]:
        self.close()
        count = min(most, self.workers)
        return [Cluster(self._say, len(range(n, self.workers, count)), self._needs) for n in range(count)]

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        while self._idle:
            ray.kill(self._idle.pop())

    def _actor(self) -> Any:
        if self._idle:
            return self._idle.pop()
        return ray.remote(Actor).options(**self._needs, scheduling_strategy="SPREAD").remote()

    def _release(self, actor: Any) -> None:
        """A lone worker keeps its model for the next job. Of several, the others would hold idle GPUs."""
        if self.workers == 1:
            self._idle.append(actor)
        else:
            ray.kill(actor)

    def map(self, work: Work[T], jobs: Sequence[Job], log: Path | None) -> Messages[tuple[int, T]]:
        waiting: dict[Any, _Running] = {}

        def start(number: int, restarts: int = 0) -> None:
            arguments = jobs[number]()
            actor = self._actor()
            waiting[actor.begin.remote(work, *arguments)] = _Running(number, actor, restarts=restarts)

        try:
            for number in range(len(jobs)):
                start(number)
            while waiting:
                answer = self._next_ready(waiting)
                job = waiting.pop(answer)
                try:
                    message = _message(answer, log) if job.placed else ray.get(answer)
                except BaseException as error:
                    ray.kill(job.actor)
                    if not isinstance(error, RayError | WorkerLost):
                        raise
                    start(job.number, self._count_loss(job, error))
                    continue
                if job.placed and message is None:
                    self._release(job.actor)
                    continue
                waiting[job.actor.step.remote()] = job
                if isinstance(message, status.Status):
                    status.show(message)
                elif job.placed:
                    job.messages += 1
                    yield job.number, message
                job.placed = True
        except GeneratorExit:
            # The caller may have stopped at the last result. Otherwise the actor's next job ends this one.
            while waiting:
                self._release(waiting.popitem()[1].actor)
            raise
        finally:
            for job in waiting.values():
                ray.kill(job.actor)

    def _next_ready(self, waiting: dict[Any, _Running]) -> Any:
        deadline = time.monotonic() + PLACEMENT_SECONDS
        while not self._interrupted.is_set():
            if ready := ray.wait(list(waiting), timeout=POLL_SECONDS)[0]:
                return ready[0]
            if time.monotonic() > deadline and not any(job.placed for job in waiting.values()):
                raise FieldliftError(
                    f"Ray has placed no worker in {PLACEMENT_SECONDS} seconds, because its nodes are busy or "
                    "gone. Check `ray status`; the same command then resumes."
                )
        raise KeyboardInterrupt

    def _count_loss(self, job: _Running, error: Exception) -> int:
        restarts = job.restarts + 1 if job.messages < STABLE_MESSAGES else 1
        cause = " ".join(str(error).split())
        if restarts > MAX_RESTARTS:
            raise FieldliftError(
                f"A Ray worker was lost {restarts} times. Each node needs this version of fieldlift; the "
                f"same command resumes. The last cause: {cause[-400:]}"
            ) from None
        self._say("A Ray worker was lost. A new one continues from the last logged task.")
        return restarts


def _message(answer: Any, log: Path | None) -> Any:
    message, logged = ray.get(answer)
    if log and logged:
        append_scrubbed(log, logged)
    if isinstance(message, FieldliftError):
        raise message
    return message
