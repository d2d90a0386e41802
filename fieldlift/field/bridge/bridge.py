"""What a memory library is given: the run's writer and embedder, and a directory of its own."""

import json
import secrets
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from fieldlift.bridge.calls import request_for, text_of
from fieldlift.bridge.chat import Messages, read_chat, read_texts, refuse
from fieldlift.bridge.thread import TurnThread
from fieldlift.errors import InputError
from fieldlift.field.bridge import endpoint
from fieldlift.field.bridge.endpoint import Json
from fieldlift.field.spec import MemorySpec
from fieldlift.records import WRITER, Ask, Call

Check = Callable[[str], object]


@dataclass(frozen=True)
class Turn:
    """One call of a method's `recall` or `settle`."""

    task: int
    seed: int
    ask: Ask
    asked: Counter[int] = field(default_factory=Counter)  # how often each request has been made


class Meter:
    """The runner's side of a bridge. It turns a library's calls into requests, and counts its embeddings."""

    turn: Turn

    def __init__(self, spec: MemorySpec) -> None:
        self.embedded = 0
        self._writer = spec.writer
        self._embed = spec.embed

    async def chat(
        self, messages: object, options: Mapping[str, Any], check: Check | None
    ) -> tuple[str, str, Call]:
        """Return the reply, the reason why it ended, and the call."""
        chat = read_chat(messages, options)
        turn = self.turn
        request = request_for(chat, WRITER, self._writer, turn.task, turn.seed, turn.asked[chat.digest])
        turn.asked[chat.digest] += 1

        def flaw(call: Call) -> str:
            if call.withheld:
                return f"the provider withheld it ({call.withheld})"
            text = text_of(call, chat, self._writer)
            if not text:
                return "it is empty"
            try:
                (check or (_check_json if chat.constraint else str))(text)
            except ValueError as error:
                return str(error) or "it can't be read"
            return ""

        call = await turn.ask(request, flaw)
        cut_off = call.cut_off or call.generated_tokens >= request.max_new_tokens
        ended = "content_filter" if call.withheld else "length" if cut_off else "stop"
        return "" if check and call.flaw else text_of(call, chat, self._writer), ended, call

    async def embed(self, given: object) -> list[list[float]]:
        if self._embed is None:
            raise InputError(
                "A memory method asked for embeddings. Set `uses_embedder = True` in its class, so that the "
                "run records which model makes them."
            )
        texts = read_texts("input", given)
        self.embedded += len(texts)
        return [self._embed(text).tolist() for text in texts]

    async def serve(self, path: str, body: Json, retried: bool) -> Json:
        """Answer a request to the endpoint."""
        if retried:
            raise InputError(
                "A memory method's client gave up waiting and sent a request again, which could not be "
                "replayed. A reply waits for its whole batch, so give the client timeout=None."
            )
        if path == "/v1/chat/completions":
            return endpoint.completion(*await self.chat(body.pop("messages", None), body, None))
        if path != "/v1/embeddings":
            refuse(f"{path:.80}", "Use /v1/chat/completions or /v1/embeddings.")
        vectors = await self.embed(body.get("input"))
        if vectors and body.get("dimensions") not in (None, len(vectors[0])):
            refuse(f"dimensions={body['dimensions']!r:.80}", f"The run's embedder gives {len(vectors[0])}.")
        return endpoint.embeddings(vectors, body.get("encoding_format") == "base64")


def _check_json(text: str) -> None:
    try:
        json.loads(text)
    except ValueError:
        raise ValueError("it is not JSON") from None  # Parity compares this, and Python's own text varies.


class Bridge:
    """A method receives its stream's bridge if its `__init__` has a parameter called `bridge`.

    Calls through it are seeded, logged, counted in the arm's cost, and answered from the log on resuming.
    """

    def __init__(self, thread: TurnThread, meter: Meter) -> None:
        self._thread, self._meter = thread, meter
        self.api_key = secrets.token_urlsafe()

    def chat(self, messages: Messages, *, check: Check | None = None, **options: Any) -> str:
        """Return the writer's reply to a prompt or a list of messages. The options are those of OpenAI's API.

        If `check` raises ValueError for the reply, the call is logged as unusable and the result is "".
        """
        return self._thread.on_runner(partial(self._meter.chat, messages, options, check))[0]

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        """Return a vector of unit length for each text, from the run's embedder."""
        return self._thread.on_runner(partial(self._meter.embed, texts))

    @cached_property
    def base_url(self) -> str:
        """The address of an OpenAI-compatible endpoint, which accepts `api_key`."""
        serve = self._meter.serve
        endpoint.BRIDGES[self.api_key] = lambda *request: self._thread.on_runner(partial(serve, *request))
        return endpoint.base_url()

    @cached_property
    def directory(self) -> Path:
        """A private directory. It starts empty in every process, and replaying the log fills it again."""
        return Path(tempfile.mkdtemp(prefix="fieldlift-memory-"))


def release(bridge: Bridge) -> None:
    endpoint.BRIDGES.pop(bridge.api_key, None)
    if "directory" in vars(bridge):
        shutil.rmtree(bridge.directory, ignore_errors=True)
