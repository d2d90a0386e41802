"""Another role's model. It has its own process, with only its own key, and works while the agent's does."""

import os
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import count
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

from fieldlift.config.config import Config
from fieldlift.config.hosts import Host
from fieldlift.config.model_settings import KEY_VARIABLE
from fieldlift.config.roles import key_variable
from fieldlift.executors.child import SAME_LOG, in_child
from fieldlift.models.loop import Loop, Pending
from fieldlift.models.model import Model
from fieldlift.models.registry import backend_for
from fieldlift.records import Call, Request

SERVER_STEPS = 256  # A local engine takes this many steps while a server replies to another role.

Calls = list[tuple[int, Call]]  # each with the number of its request


@contextmanager
def in_own_process(config: Config, host: Host) -> Iterator[Model]:
    with (
        tempfile.TemporaryDirectory() as private,
        Listener(str(Path(private, "role"))) as listener,
        closing(in_child(_serve, config, host, listener.address, log=SAME_LOG)) as answers,
    ):
        next(answers)  # It takes its share of the memory before the next model loads.
        kind = _Served if config.served else _InLockstep
        with closing(kind(listener.accept(), answers)) as model:
            yield model


class _InLockstep(Model):
    """An engine that takes one step for each of ours, so that its batches don't depend on the clock."""

    def __init__(self, pipe: Connection, answers: Iterator[Calls]) -> None:
        super().__init__()
        self._pipe = pipe
        self._answers = answers
        self._numbers = count()
        self._new: dict[int, Request] = {}
        self._unanswered: dict[int, Pending[Call]] = {}
        self._is_stepping = False

    async def reply(self, request: Request) -> Call:
        number = next(self._numbers)
        self._new[number] = request
        self._unanswered[number] = Pending()
        return await self._unanswered[number]

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def step(self) -> list[Pending[Any]]:
        """Collect its last step and start its next, which it takes while this process goes on."""
        calls = next(self._answers) if self._is_stepping else []
        answered = [self._unanswered.pop(number).set(call) for number, call in calls]
        self._is_stepping = self.busy
        if self._is_stepping:
            self._pipe.send(self._new)
            self._new = {}
        return answered

    def close(self) -> None:
        self._pipe.close()


class _Served(Model):
    """A server's replies are passed on as they come, by a thread that also shows the process's statuses."""

    def __init__(self, pipe: Connection, answers: Iterator[Calls]) -> None:
        super().__init__()
        self._pipe = pipe
        self._numbers = count()
        self._unanswered: dict[int, Future[Call]] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._receiver = threading.Thread(target=self._receive, args=(answers,), daemon=True)
        self._receiver.start()

    async def reply(self, request: Request) -> Call:
        number = next(self._numbers)
        future = Future[Call]()
        with self._lock:
            if self._failure:
                raise self._failure
            self._unanswered[number] = future
        with suppress(ConnectionError):  # The process has ended, and the future gets the cause.
            self._pipe.send((number, request))
        return await Pending(future, SERVER_STEPS)

    def _receive(self, answers: Iterator[Calls]) -> None:
        try:
            for calls in answers:
                for number, call in calls:
                    self._unanswered.pop(number).set_result(call)
        except BaseException as error:
            with self._lock:
                self._failure = error
                for future in self._unanswered.values():
                    future.set_exception(error)

    def close(self) -> None:
        with self._pipe, suppress(ConnectionError):
            self._pipe.send(None)  # Closing the pipe is not enough if a forked process holds it too.
        self._receiver.join()


def _serve(config: Config, host: Host, address: str) -> Iterator[Calls]:
    use_key_of(host.roles[0])
    backend = backend_for(config)
    if config.device == "cuda" and config.local and not host.takes_rest:
        backend.limit_gpu_memory(host.share)
    model = backend.load_model(backend.load_tokenizer())
    with closing(model), Client(address) as pipe, suppress(EOFError):
        yield []
        yield from (_serve_by_the_clock if config.served else _serve_in_lockstep)(model, pipe)


def _serve_in_lockstep(model: Model, pipe: Connection) -> Iterator[Calls]:
    loop = Loop[int, Call](model)
    while True:
        for number, request in pipe.recv().items():
            loop.run(number, model.reply(request))
        yield loop.turn()


def _serve_by_the_clock(model: Model, pipe: Connection) -> Iterator[Calls]:
    loop = Loop[int, Call](model)
    reader = ThreadPoolExecutor(1)

    async def listen() -> Call:
        while message := await Pending(reader.submit(pipe.recv)):
            number, request = message
            loop.run(number, model.reply(request))
        raise EOFError

    loop.run(-1, listen())
    while True:
        yield loop.turn()


def use_key_of(role: str) -> None:
    """Call this only in a process that serves that one role."""
    os.environ[KEY_VARIABLE] = os.environ.get(key_variable(role), "")
