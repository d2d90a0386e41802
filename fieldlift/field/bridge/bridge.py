"""What a memory library is given: the run's writer and embedder, and a directory of its own."""

import json
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from fieldlift.bridge.answer import Answer, answer_of
from fieldlift.bridge.calls import Repeats, request_for, text_of
from fieldlift.bridge.chat import Chat, Messages, read_chat
from fieldlift.bridge.endpoint import Access
from fieldlift.bridge.refusal import refusal
from fieldlift.bridge.thread import TurnThread
from fieldlift.errors import InputError
from fieldlift.field.bridge.random_ids import StandIns
from fieldlift.field.spec import MemorySpec
from fieldlift.records import WRITER, Ask, Call

Check = Callable[[str], object]

RETRIED = (
    "A memory method's client gave up waiting and sent a request again, which could not be replayed. A reply "
    "waits for its whole batch, so give the client timeout=None."
)


@dataclass(frozen=True)
class Turn:
    """One call of a method's `recall` or `settle`."""

    task: int
    seed: int
    ask: Ask
    repeats: Repeats = field(default_factory=Repeats)


class Meter:
    """The runner's side of a bridge. It turns a library's calls into requests, and counts its embeddings."""

    turn: Turn

    def __init__(self, spec: MemorySpec) -> None:
        self.embedded = 0
        self._writer = spec.writer
        self._embed = spec.embed

    async def text(self, messages: object, options: Mapping[str, Any], check: Check | None) -> str:
        answer = await self.chat(read_chat(messages, options), check)
        return "" if check and answer.call.flaw else answer.content

    async def chat(self, asked: Chat, check: Check | None = None) -> Answer:
        if asked.retried:
            raise InputError(RETRIED)
        ids = StandIns()
        chat = ids.hide(asked)
        turn = self.turn
        request = request_for(chat, WRITER, self._writer, turn.task, turn.seed, turn.repeats.number(chat))

        def answer_in(call: Call) -> Answer:
            # A fault ends the task once the method has returned, so the method gets an empty reply.
            answer = answer_of(replace(call, fault=""), chat, self._writer)
            content = answer.content if answer.tool_calls else text_of(call, chat, self._writer)
            return replace(answer, content=ids.restore(content), tool_calls=ids.restore(answer.tool_calls))

        return answer_in(await turn.ask(request, lambda call: _flaw(answer_in(call), chat, check)))

    async def embed(self, given: object) -> list[list[float]]:
        if self._embed is None:
            raise InputError(
                "A memory method asked for embeddings. Set `uses_embedder = True` in its class, so that the "
                "run records which model makes them."
            )
        texts = [given] if isinstance(given, str) else given
        if not (isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)):
            raise refusal(f"input={given!r:.80}", "Give a string or a list of strings.")
        self.embedded += len(texts)
        return [self._embed(text).tolist() for text in texts]


def _flaw(answer: Answer, chat: Chat, check: Check | None) -> str:
    if answer.call.withheld:
        return f"the provider withheld it ({answer.call.withheld})"
    if answer.tool_calls:
        return ""
    if not answer.content:
        return "it is empty"
    if chat.must_call:
        return "it calls no tool"
    try:
        (check or (_check_json if chat.constraint else str))(answer.content)
    except ValueError as error:
        return str(error) or "it can't be read"
    return ""


def _check_json(text: str) -> None:
    try:
        json.loads(text)
    except ValueError:
        raise ValueError("it is not JSON") from None  # Parity compares this, and Python's own text varies.


class _Handler:
    """Does the endpoint's work on the runner, where an error stops the run even if the library hides it."""

    def __init__(self, thread: TurnThread, meter: Meter) -> None:
        self._thread = thread
        self._meter = meter

    def chat(self, chat: Chat) -> Answer:
        return self._thread.on_runner(partial(self._meter.chat, chat))

    def embed(self, texts: list[str]) -> list[list[float]]:
        return self._thread.on_runner(partial(self._meter.embed, texts))

    def refused(self, error: InputError) -> None:
        async def stop_run() -> None:
            raise error

        self._thread.on_runner(stop_run)


class Bridge:
    """A method receives its stream's bridge if its `__init__` has a parameter called `bridge`.

    Calls through it are seeded, logged, counted in the arm's cost, and answered from the log on resuming.
    """

    def __init__(self, thread: TurnThread, meter: Meter) -> None:
        self._thread = thread
        self._meter = meter

    def chat(self, messages: Messages, *, check: Check | None = None, **options: Any) -> str:
        """Return the writer's reply to a prompt or a list of messages. The options are those of OpenAI's API.

        If `check` raises ValueError for the reply, the call is logged as unusable and the result is "".
        """
        return self._thread.on_runner(partial(self._meter.text, messages, options, check))

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return a vector of unit length for each text, from the run's embedder."""
        return self._thread.on_runner(partial(self._meter.embed, texts))

    @property
    def base_url(self) -> str:
        """The address of an OpenAI-compatible endpoint, which accepts `api_key`."""
        return self._access.base_url

    @property
    def api_key(self) -> str:
        return self._access.api_key

    @cached_property
    def _access(self) -> Access:
        return Access(_Handler(self._thread, self._meter))

    @cached_property
    def directory(self) -> Path:
        """A private directory. It starts empty in every process, and replaying the log fills it again."""
        # A worker that is killed outright can't delete it, so the prefix says whose it was.
        return Path(tempfile.mkdtemp(prefix="fieldlift-memory-"))


def release(bridge: Bridge) -> None:
    if "_access" in vars(bridge):
        bridge._access.close()
    if "directory" in vars(bridge):
        shutil.rmtree(bridge.directory, ignore_errors=True)
