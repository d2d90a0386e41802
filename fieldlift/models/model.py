"""A model answers a batch of requests. TokenModel does so with a tokenizer and an engine."""

import math
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from fieldlift.errors import FieldliftError
from fieldlift.models.base import Engine, Generated, GenerationRequest, Query, Unanswered
from fieldlift.models.batch_cache import BatchCache
from fieldlift.models.encoding import Encoded, Encoder
from fieldlift.models.speed import Speed
from fieldlift.records import ACTOR, Call, Request


class Model(Protocol):
    speed: Speed
    facts: Mapping[str, str]

    def answer(self, requests: Sequence[Request]) -> list[Call]:
        """A prompt that can never be answered gets a call with a `fault`. Any other failure is raised."""


# A player answers a batch too. If it works in another process, it may yield its calls later.
Player = Callable[[Sequence[Request]], Iterable[Call]]


def by_role(requests: Sequence[Request], players: Mapping[str, Player]) -> list[Call]:
    """Give each player in turn one batch, for all of its roles. The calls keep the requests' order."""
    batches: dict[Player, list[Request]] = {player: [] for player in players.values()}
    for request in requests:
        batches[players[request.role]].append(request)
    answers = {player: iter(player(batch)) for player, batch in batches.items() if batch}
    return [next(answers[players[request.role]]) for request in requests]


class TokenModel:
    def __init__(self, encoder: Encoder, engine: Engine, cache_size: int) -> None:
        self.speed, self.facts = Speed(), engine.facts
        self._encoder, self._engine = encoder, engine
        # A query holds only numbers, so equal queries have equal pickles, which are quicker than their text.
        self._scores = BatchCache(self._score, cache_size, pickle.dumps)
        self._replies = BatchCache(self._generate, cache_size)

    def answer(self, requests: Sequence[Request]) -> list[Call]:
        encoded = [self._encoder.encode(request) for request in requests]
        askable = [each for each in encoded if not each.fault]
        scored = iter(self._choose([each for each in askable if each.request.choices]))
        written = iter(self._write([each for each in askable if not each.request.choices]))
        self.speed.decisions += sum(request.role == ACTOR for request in requests)
        self.speed.tokens_reused = self._engine.tokens_reused
        answered = (next(scored if each.request.choices else written) for each in askable)
        return [each.call() if each.fault else next(answered) for each in encoded]

    def _choose(self, batch: Sequence[Encoded]) -> list[Call]:
        queries = [query for encoded in batch for query in encoded.queries()]
        self.speed.prompts += len(queries)
        answers = iter(self._scores(queries))
        return [_scored_call(each, [next(answers) for _ in each.trie.branches]) for each in batch]

    def _write(self, batch: Sequence[Encoded]) -> list[Call]:
        self.speed.prompts += len(batch)
        replies = self._replies([each.generation_request() for each in batch])
        return [self._written_call(each, reply) for each, reply in zip(batch, replies, strict=True)]

    def _written_call(self, encoded: Encoded, reply: Generated | Unanswered) -> Call:
        if isinstance(reply, Unanswered):
            return encoded.failed_call(reply)
        call = encoded.call(text=self._encoder.reply_text(reply.tokens), reply=reply)
        return replace(call, reply=self._encoder.parsed_reply(encoded.request.prompt, call.text))

    def _score(self, queries: Sequence[Query]) -> Sequence[Sequence[float] | Unanswered]:
        self.speed.count_call([len(query.ids) for query in queries])
        answers = self._engine.score(queries)
        check_finite(
            logprob for answer in answers if not isinstance(answer, Unanswered) for logprob in answer
        )
        return answers

    def _generate(self, requests: Sequence[GenerationRequest]) -> Sequence[Generated | Unanswered]:
        self.speed.count_call([len(request.ids) for request in requests])
        replies = self._engine.generate(requests)
        written = [reply for reply in replies if not isinstance(reply, Unanswered)]
        check_finite(logprob for reply in written for logprob in reply.logprobs)
        return replies


def _scored_call(encoded: Encoded, answers: Sequence[Sequence[float] | Unanswered]) -> Call:
    logprobs = []
    for answer in answers:
        if isinstance(answer, Unanswered):
            return encoded.failed_call(answer)
        logprobs.append(answer)
    return encoded.call(encoded.trie.scores(logprobs))


def check_finite(logprobs: Iterable[float]) -> None:
    if not all(map(math.isfinite, logprobs)):
        raise FieldliftError(
            "The engine gave a log-probability that isn't a finite number. The weights are damaged, or "
            "the model overflows in this dtype. Try --dtype bfloat16 or float32 in a new folder."
        )
