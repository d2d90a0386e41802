"""A model replies to many requests at once. TokenModel does so with a tokenizer and an engine."""

import math
import pickle
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fieldlift.errors import FieldliftError
from fieldlift.models.answer_cache import AnswerCache
from fieldlift.models.base import Engine, Generated, GenerationRequest, Query, Question, Unanswered
from fieldlift.models.encoding import Encoded, Encoder
from fieldlift.models.loop import Loop, Pending
from fieldlift.models.speed import Speed
from fieldlift.records import ACTOR, Call, Request

Scores = Sequence[float] | Unanswered


class Model(ABC):
    """A `Loop` runs its replies. If they wait for work in this thread, it overrides `busy` and `step`."""

    in_order = True

    def __init__(self, speed: Speed | None = None, facts: Mapping[str, str] | None = None) -> None:
        self.speed = speed or Speed()
        self.facts = {} if facts is None else facts

    @abstractmethod
    async def reply(self, request: Request) -> Call:
        """A prompt that can never be answered gets a call with a `fault`. Any other failure is raised."""

    @property
    def busy(self) -> bool:
        return False

    def step(self) -> list[Pending[Any]]:
        return []

    def close(self) -> None:  # noqa: B027
        """Send nothing more."""

    def answer(self, requests: Sequence[Request]) -> list[Call]:
        """Wait for the replies to all of these requests."""
        loop = Loop[int, Call](self)
        for place, request in enumerate(requests):
            loop.run(place, self.reply(request))
        calls: dict[int, Call] = {}
        while loop.running:
            calls.update(loop.turn())
        return [calls[place] for place in range(len(requests))]


class ByRole(Model):
    """Several models that reply like one. The speed and the facts are those of the agent's."""

    def __init__(self, players: Mapping[str, Model]) -> None:
        super().__init__(players[ACTOR].speed, players[ACTOR].facts)
        self._players = players
        self._models = list(dict.fromkeys(players.values()))

    async def reply(self, request: Request) -> Call:
        return await self._players[request.role].reply(request)

    @property
    def busy(self) -> bool:
        return any(model.busy for model in self._models)

    def step(self) -> list[Pending[Any]]:
        return [pending for model in self._models for pending in model.step()]


class EncodingModel(Model):
    """Turns requests into questions about token ids, and equal questions into one."""

    def __init__(self, encoder: Encoder, facts: Mapping[str, str], cache_size: int) -> None:
        super().__init__(facts=facts)
        self._encoder = encoder
        # A query holds only numbers, so equal queries have equal pickles, which are quicker than their text.
        self._scores = AnswerCache[Query, Scores](self._send, cache_size, pickle.dumps)
        self._replies = AnswerCache[GenerationRequest, Generated | Unanswered](self._send, cache_size)

    @abstractmethod
    def _send(self, question: Question) -> Pending[Any]: ...

    async def reply(self, request: Request) -> Call:
        encoded = self._encoder.encode(request)
        if encoded.fault:
            call = encoded.call()
        else:
            call = await (self._choose if request.choices else self._write)(encoded)
        self.speed.decisions += request.role == ACTOR
        return call

    async def _choose(self, encoded: Encoded) -> Call:
        sent = [self._scores(query) for query in encoded.queries()]
        self.speed.prompts += len(sent)
        logprobs = []
        for answer in [await pending for pending in sent]:
            if isinstance(answer, Unanswered):
                return encoded.failed_call(answer)
            check_finite(answer)
            logprobs.append(answer)
        return encoded.call(encoded.trie.scores(logprobs))

    async def _write(self, encoded: Encoded) -> Call:
        self.speed.prompts += 1
        reply = await self._replies(encoded.generation_request())
        if isinstance(reply, Unanswered):
            return encoded.failed_call(reply)
        check_finite(reply.logprobs)
        call = encoded.call(text=self._encoder.reply_text(reply.tokens), reply=reply)
        return replace(call, reply=self._encoder.parsed_reply(encoded.request.prompt, call.text))


class TokenModel(EncodingModel):
    """Its engine works in this thread. New questions join it at its next step."""

    def __init__(self, encoder: Encoder, engine: Engine, cache_size: int) -> None:
        super().__init__(encoder, engine.facts, cache_size)
        self._engine = engine
        self._new: dict[Pending[Any], Question] = {}
        self._unanswered = 0

    def _send(self, question: Question) -> Pending[Any]:
        pending = Pending[Any]()
        self._new[pending] = question
        self._unanswered += 1
        return pending

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def step(self) -> list[Pending[Any]]:
        if not self.busy:
            return []
        new = self._new
        self._new = {}
        self.speed.count_sent([len(question.ids) for question in new.values()], self._unanswered)
        answers = self._engine.step(new)
        self._unanswered -= len(answers)
        self.speed.tokens_reused = self._engine.tokens_reused
        return [pending.set(answer) for pending, answer in answers.items()]


def check_finite(logprobs: Iterable[float]) -> None:
    if not all(map(math.isfinite, logprobs)):
        raise FieldliftError(
            "The engine gave a log-probability that isn't a finite number. The weights are damaged, or "
            "the model overflows in this dtype. Try --dtype bfloat16 or float32 in a new folder."
        )
