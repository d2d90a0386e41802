"""The memory of a plug-in or a library. One that takes a bridge runs on its own thread, so it may block."""

import asyncio
import atexit
import inspect
from collections.abc import Awaitable, Callable, Hashable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from fieldlift import plugins
from fieldlift.bridge.thread import TurnThread
from fieldlift.field.bridge.bridge import Bridge, Meter, Turn, release
from fieldlift.field.bridge.state import digest_of
from fieldlift.field.memory import SINGLE_LANE, Memory
from fieldlift.field.methods.method import Method, MethodMemory
from fieldlift.field.methods.workspace import Workspace
from fieldlift.field.spec import MemorySpec
from fieldlift.plugins.members import asks_for
from fieldlift.plugins.stores import StoreGuard, unwatched
from fieldlift.records import Ask, Call, Experience, Measure, MemoryEvent, Recall, Request, Task

_OPEN: list["_Host"] = []


def library_memory(spec: MemorySpec, method_class: Callable[..., Method]) -> Memory:
    guard = StoreGuard(method_class.__name__, plugins.code_files(method_class))
    if asks_for("bridge", method_class, spec.arguments):
        return BridgedMemory(spec, _Host(spec, method_class, guard), guard)
    return GuardedMemory(spec, guard.run(partial(method_class, **spec.arguments)), guard)


class GuardedMemory(MethodMemory):
    """Its method is stopped if it keeps a store outside its own directory."""

    def __init__(self, spec: MemorySpec, method: Method, guard: StoreGuard) -> None:
        super().__init__(spec, lambda **_: _Guarded(method, guard))
        self.use_spec(spec)
        self._name = guard.name
        self._instance = method

    def own_state(self) -> bytes | None:
        return digest_of(self._instance)

    def use_spec(self, spec: MemorySpec) -> None:
        self.spec = replace(spec, measure_for=unwatched(spec.measure_for))


class _Guarded:
    """Stands in for the method, and calls it under its guard."""

    def __init__(self, method: Method, guard: StoreGuard) -> None:
        self._method = method
        self._guard = guard

    async def recall(self, task: Task, field: Workspace) -> Any:
        notes = await self._guard.run_async(_called(self._method.recall, task, field))
        self._guard.check_unseen((task.text, *task.key.values()))
        return notes

    async def settle(self, experience: Experience, field: Workspace) -> Any:
        return await self._guard.run_async(_called(self._method.settle, experience, field))


class BridgedMemory(GuardedMemory):
    def __init__(self, spec: MemorySpec, host: "_Host", guard: StoreGuard) -> None:
        self._host = host
        super().__init__(spec, host, guard)

    def lane(self, task: Task) -> Hashable:
        return SINGLE_LANE  # Its thread does one thing at a time, even if the method only reads.

    async def recall(self, task: Task, ask: Ask) -> Recall:
        self._host.ask = ask
        return await super().recall(task, self._host.relay)

    async def settle(self, experience: Experience, ask: Ask) -> tuple[MemoryEvent, ...]:
        self._host.ask = ask
        return await super().settle(experience, self._host.relay) if self.spec.learns else ()

    def own_state(self) -> bytes | None:
        return self._host.own_state()

    def take_embedded(self) -> int:
        count, self._host.meter.embedded = self._host.meter.embedded, 0
        return count

    def use_spec(self, spec: MemorySpec) -> None:
        super().use_spec(spec)
        self.spec = replace(spec, measure_for=partial(self._host.measure_for, self.spec))

    def close(self) -> None:
        _OPEN.remove(self._host)
        self._host.close()


class _Host:
    """Stands in for the method, and calls it on its thread."""

    ask: Ask

    def __init__(self, spec: MemorySpec, method_class: Callable[..., Method], guard: StoreGuard) -> None:
        self._guard = guard
        self.meter, self._thread = Meter(spec), TurnThread()
        self._bridge, self._loop = Bridge(self._thread, self.meter), asyncio.Runner()
        self._spec, self._class = spec, method_class
        self._instance: Method | None = None
        _OPEN.append(self)

    @property
    def _method(self) -> Method:
        """It is made during the first task, so that its `__init__` may use the bridge."""
        # Python 3.11's cached_property has one lock for all instances, on which two streams would deadlock.
        if self._instance is None:
            self._instance = self._class(bridge=self._bridge, **self._spec.arguments)
        return self._instance

    async def recall(self, task: Task, field: Workspace) -> Any:
        return await self._run(task, field, lambda: self._method.recall(task, field))

    async def settle(self, experience: Experience, field: Workspace) -> Any:
        return await self._run(experience.task, field, lambda: self._method.settle(experience, field))

    async def _run(self, task: Task, field: Workspace, call: Callable[[], object]) -> object:
        def to_its_end() -> object:
            result = call()
            return self._loop.run(_awaited(result)) if inspect.isawaitable(result) else result

        self.meter.turn = Turn(task.index, field.seed, self.ask)
        return await self._thread.run(to_its_end)

    def own_state(self) -> bytes | None:
        return digest_of(self._instance, self._bridge.directory)

    async def relay(self, request: Request, flaw: Callable[[Call], str] | None = None) -> Call:
        """Send on a request that `field.write` made on the method's thread."""
        return self._thread.on_runner(partial(self.ask, request, flaw))

    def measure_for(self, spec: MemorySpec, task: Task) -> Measure:
        """Measuring asks the environment, whose simulator may work only on the runner's thread."""

        async def measure() -> Measure:
            return spec.measure_for(task)

        return spec.measure_for(task) if self._thread.is_runner else self._thread.on_runner(measure)

    def close(self) -> None:
        def close_method() -> None:
            try:
                getattr(self._instance, "close", lambda: None)()
            finally:
                self._instance = None
                self._loop.close()

        try:
            self._guard.run(partial(self._thread.close, close_method))
        finally:
            release(self._bridge)


async def _called(function: Callable[..., object], *arguments: object) -> object:
    result = function(*arguments)
    return await result if inspect.isawaitable(result) else result


async def _awaited(awaitable: Awaitable[object]) -> object:
    return await awaitable


@atexit.register
def close_bridges() -> None:
    """Close every method in this process that has a bridge, and delete its directory."""
    with ExitStack() as closers:
        while _OPEN:
            closers.callback(_OPEN.pop().close)
