"""Run a separate model that writes the memories. It has its own process, which holds only its API key."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

from fieldlift.config.config import Config
from fieldlift.config.model_settings import KEY_VARIABLE
from fieldlift.config.roles import key_variable
from fieldlift.executors.child import SAME_LOG, in_child
from fieldlift.models.base import Tokenizer
from fieldlift.models.model import Model, by_role
from fieldlift.models.registry import backend_for, load_model
from fieldlift.models.server.chat import as_sent
from fieldlift.records import Call, Request


def use_writer_key() -> None:
    os.environ[KEY_VARIABLE] = os.environ.get(key_variable("writer"), "")


class WithWriter:
    """Sends each request to the model for its role."""

    def __init__(self, actor: Model, pipe: "Connection[Any, Any]", answers: Iterator[Any]) -> None:
        self._actor, self._pipe, self._answers = actor, pipe, answers
        self.speed, self.facts = actor.speed, actor.facts

    def answer(self, requests: Sequence[Request]) -> list[Call]:
        # The writer's requests are sent first, so that the two models work at the same time.
        self._pipe.send([request for request in requests if request.role == "writer"])
        return by_role(requests, self._actor, lambda: next(self._answers))


@contextmanager
def open_model(config: Config, tokenizer: Tokenizer, needs_writer: bool) -> Iterator[Model]:
    if not (config.writer and needs_writer):
        yield load_model(config, tokenizer)
        return
    with tempfile.TemporaryDirectory() as private, Listener(str(Path(private, "writer"))) as listener:
        serving = in_child(
            _serve, config.for_role("writer"), config.writer_share, listener.address, log=SAME_LOG
        )
        with closing(serving) as answers:
            next(answers)  # The writer takes its share of the memory first, and the actor gets the rest.
            with listener.accept() as pipe:
                yield WithWriter(load_model(config, tokenizer), pipe, answers)


def _serve(config: Config, share: float, address: str) -> Iterator[list[Call]]:
    use_writer_key()
    backend = backend_for(config)
    if config.device == "cuda" and not config.served:
        backend.limit_gpu_memory(share)
    model = backend.load_model(backend.load_tokenizer())
    with Client(address) as pipe, suppress(EOFError):
        yield []
        while True:
            requests = pipe.recv()
            # The prompt is logged as messages, which parity can rebuild without this model's template.
            yield [
                replace(call, prompt=as_sent(request.prompt))
                for request, call in zip(requests, model.answer(requests), strict=True)
            ]
