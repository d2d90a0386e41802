"""Give every arm the same reply to the same question, even from a server that ignores seeds.

A model's own cache does that only while it holds the reply. This also covers an arm that reaches a task after
a resume, or that was added later.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fieldlift.config.config import Config
from fieldlift.config.roles import ENVIRONMENT_ROLES
from fieldlift.models.model import Model
from fieldlift.models.server.chat import as_sent
from fieldlift.records import Call, Request


def reusable(config: Config, calls: Iterable[Call]) -> Iterator[Call]:
    """Yield the answered calls of a user or a judge, without their prompts, if their requests give those."""
    for call in calls:
        if call.role not in ENVIRONMENT_ROLES or call.fault or not config.prompt_cache:
            continue
        if call.role in config.separate_models or config.server_api == "chat":
            yield replace(call, prompt="")


class WithKnownReplies:
    """A request's seed identifies it, since that comes from the run's seed, the task and the messages."""

    def __init__(self, config: Config, model: Model, logged: Iterable[Call]) -> None:
        self.speed = model.speed
        self.facts = model.facts
        self._config = config
        self._model = model
        self._known = {call.seed: call for call in logged}

    def answer(self, requests: Sequence[Request]) -> list[Call]:
        known = [self._known_reply(request) for request in requests]
        others = [request for request, call in zip(requests, known, strict=True) if call is None]
        answers = self._model.answer(others) if others else []
        self._known.update((call.seed, call) for call in reusable(self._config, answers))
        new = iter(answers)
        return [call or next(new) for call in known]

    def _known_reply(self, request: Request) -> Call | None:
        if request.seed not in self._known:
            return None
        return replace(self._known[request.seed], prompt=as_sent(request.prompt, self._config.tool_format))
