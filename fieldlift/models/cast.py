"""Send each request to the model for its role. Another model has its own process, with only its own key."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import NoReturn
from unittest.mock import patch

from fieldlift.config.config import Config
from fieldlift.config.hosts import Host, hosts_of
from fieldlift.config.model_settings import KEY_VARIABLE
from fieldlift.config.roles import ENVIRONMENT_ROLES, ROLES, key_variable, needs_real_model
from fieldlift.executors.child import SAME_LOG, in_child
from fieldlift.models.base import Tokenizer
from fieldlift.models.model import Model, Player, by_role
from fieldlift.models.registry import backend_for, load_model
from fieldlift.models.server.chat import as_sent
from fieldlift.records import ACTOR, WRITER, Call, Request


class Cast:
    """A run's models, which together answer like one. The speed and the facts are those of the agent's."""

    def __init__(self, config: Config, own: Model, others: Mapping[str, Player]) -> None:
        self.speed = own.speed
        self.facts = own.facts
        self._separate = config.separate_models
        self._tool_format = config.tool_format
        # The other processes come first, so that they work while this one does.
        self._players = dict(others)
        for role in (ACTOR, *ROLES):
            unplayable = config.scripted and role in ENVIRONMENT_ROLES
            self._players.setdefault(role, partial(_refuse, config) if unplayable else own.answer)

    def answer(self, requests: Sequence[Request]) -> list[Call]:
        calls = by_role(requests, self._players)
        return [self._as_logged(request, call) for request, call in zip(requests, calls, strict=True)]

    def _as_logged(self, request: Request, call: Call) -> Call:
        """Another model's prompt is logged as messages, which parity can rebuild without its template."""
        if request.role not in self._separate:
            return call
        return replace(call, prompt=as_sent(request.prompt, self._tool_format))


def _refuse(config: Config, requests: Sequence[Request]) -> NoReturn:
    raise needs_real_model(config.model, [requests[0].role])


@contextmanager
def open_model(config: Config, tokenizer: Tokenizer, needs_writer: bool) -> Iterator[Model]:
    with ExitStack() as processes:
        others: dict[str, Player] = {}
        for host in hosts_of(config)[:-1]:
            if needs_writer or host.roles != (WRITER,):
                player = processes.enter_context(_in_own_process(config, host))
                others |= dict.fromkeys(host.roles, player)
        yield Cast(config, load_model(config, tokenizer), others)


@contextmanager
def _in_own_process(config: Config, host: Host) -> Iterator[Player]:
    with tempfile.TemporaryDirectory() as private, Listener(str(Path(private, "role"))) as listener:
        serving = in_child(_serve, config.for_role(host.roles[0]), host, listener.address, log=SAME_LOG)
        with closing(serving) as answers:
            next(answers)  # It takes its share of the memory before the next model loads.
            with listener.accept() as pipe:

                def receive() -> Iterator[Call]:
                    yield from next(answers)

                def send(requests: Sequence[Request]) -> Iterator[Call]:
                    pipe.send(requests)
                    return receive()

                yield send


def _serve(config: Config, host: Host, address: str) -> Iterator[list[Call]]:
    use_key_of(host.roles[0])
    backend = backend_for(config)
    if config.device == "cuda" and config.local and not host.takes_rest:
        backend.limit_gpu_memory(host.share)
    model = backend.load_model(backend.load_tokenizer())
    with Client(address) as pipe, suppress(EOFError):
        yield []
        while True:
            yield model.answer(pipe.recv())


def use_key_of(role: str) -> None:
    """Call this only in a process that serves that one role."""
    os.environ[KEY_VARIABLE] = os.environ.get(key_variable(role), "")


def own_key_for_roles(config: Config) -> AbstractContextManager[object]:
    """For a scripted agent's run beside this one, where this run's own model still plays its other roles."""
    own = [role for role in ENVIRONMENT_ROLES if role not in config.separate_models]
    return patch.dict(os.environ, {key_variable(role): os.environ.get(KEY_VARIABLE, "") for role in own})
