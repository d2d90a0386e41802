"""Send each request to the model for its role."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from unittest.mock import patch

from fieldlift.config.config import Config
from fieldlift.config.hosts import hosts_of
from fieldlift.config.model_settings import KEY_VARIABLE
from fieldlift.config.roles import ENVIRONMENT_ROLES, ROLES, key_variable, needs_real_model
from fieldlift.models.base import Tokenizer
from fieldlift.models.model import ByRole, Model
from fieldlift.models.own_process import in_own_process
from fieldlift.models.registry import load_model
from fieldlift.models.server.chat import as_sent
from fieldlift.records import ACTOR, WRITER, Call, Request


class Cast(ByRole):
    """A run's models."""

    def __init__(self, config: Config, own: Model, others: Mapping[str, Model]) -> None:
        super().__init__({**dict.fromkeys((ACTOR, *ROLES), own), **others})
        self._config = config
        self._separate = config.separate_models
        self._unplayable = ENVIRONMENT_ROLES.keys() - others.keys() if config.scripted else set()
        models = [config, *self._separate.values()]
        # A scripted agent's answers don't depend on the batch, so it need not hold back a server.
        only_servers = any(model.served for model in models) and not any(model.local for model in models)
        self.in_order = own.in_order and not only_servers

    async def reply(self, request: Request) -> Call:
        if request.role in self._unplayable:
            raise needs_real_model(self._config.model, [request.role])
        call = await super().reply(request)
        if request.role not in self._separate:
            return call
        # Another model's prompt is logged as messages, which parity can rebuild without its template.
        return replace(call, prompt=as_sent(request.prompt, self._config.tool_format))


@contextmanager
def open_model(config: Config, tokenizer: Tokenizer, needs_writer: bool) -> Iterator[Model]:
    with ExitStack() as processes:
        others: dict[str, Model] = {}
        for host in hosts_of(config)[:-1]:
            if needs_writer or host.roles != (WRITER,):
                model = processes.enter_context(in_own_process(config.for_role(host.roles[0]), host))
                others |= dict.fromkeys(host.roles, model)
        with closing(load_model(config, tokenizer)) as own:
            yield Cast(config, own, others)


def own_key_for_roles(config: Config) -> AbstractContextManager[object]:
    """For a scripted agent's run beside this one, where this run's own model still plays its other roles."""
    own = [role for role in ENVIRONMENT_ROLES if role not in config.separate_models]
    return patch.dict(os.environ, {key_variable(role): os.environ.get(KEY_VARIABLE, "") for role in own})
