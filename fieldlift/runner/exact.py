"""With --exact, the reference decides every draw that the engine's error could change.

The engine first plays the tasks alone, and only its scores are kept. Then its process ends, and `Decider`
answers while the same tasks are played again. So the two are never in memory together.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

from fieldlift.config.config import Config
from fieldlift.errors import InputError
from fieldlift.executors.child import SAME_LOG, in_child
from fieldlift.models.answer_cache import AnswerCache
from fieldlift.models.base import Query, Reference, Tokenizer
from fieldlift.models.encoding import Encoder
from fieldlift.models.loop import Pending
from fieldlift.models.model import Model, check_finite
from fieldlift.models.reference_config import reference_config
from fieldlift.models.registry import load_reference
from fieldlift.models.speed import Speed
from fieldlift.records import Call, Request
from fieldlift.runner.draw import lead
from fieldlift.runner.worker import Round, Start, work
from fieldlift.runs.starting_fields import Fields

# The engine's scores, by the digest of a prompt's tokens and the actions on offer.
Scores = dict[tuple[str, tuple[str, ...]], dict[str, float]]


def work_exactly(config: Config, starts: Sequence[Start], fields: Fields, until: int) -> Iterator[Round]:
    """Like `work`. The rounds of the engine's pass have no episodes, since those may still change."""
    known: Scores = {}
    with closing(in_child(work, config, starts, fields, until, log=SAME_LOG)) as ahead:
        for round in ahead:
            calls = (call for _, played in round.played for call in played.calls.calls)
            known.update(((call.prompt_digest, tuple(call.scores)), call.scores) for call in calls)
            engine = Round([], replace(round.speed, decisions=0), round.facts)
            yield engine

    @contextmanager
    def open_decider(config: Config, tokenizer: Tokenizer, needs_writer: bool) -> Iterator[Model]:
        reference = load_reference(reference_config(config, config.device)[0], tokenizer)
        yield Decider(config, Encoder(tokenizer, config.context), known, reference)

    began = time.perf_counter()
    for round in work(config, starts, fields, until, open_decider):
        seconds = time.perf_counter() - began
        second_pass = replace(round.speed, seconds=seconds, exact_seconds=seconds)
        yield Round(round.played, Speed.total([engine.speed, second_pass]), engine.facts)


class Decider(Model):
    """A model that gives the engine's scores where the winner leads by the margin, or else the reference's.

    After a changed action, the engine may never have seen the prompts. The reference scores those too,
    because the engine would otherwise have to start again for each change that follows from another.
    """

    def __init__(self, config: Config, encoder: Encoder, known: Scores, reference: Reference) -> None:
        assert config.exact_margin is not None
        super().__init__()
        self._margin, self._encoder, self._known = config.exact_margin, encoder, known
        self._reference = reference
        self._logprobs = AnswerCache(self._score, config.prompt_cache)

    async def reply(self, request: Request) -> Call:
        if not request.choices:
            raise InputError(
                f"Task {request.task}, step {request.step} asks for free text, which can't be made exact. "
                "Start a new run without --exact."
            )
        encoded = self._encoder.encode(request)
        call = encoded.call()
        if call.fault:
            return call
        self.speed.decisions += 1
        scores = self._known.get((call.prompt_digest, request.choices))
        if scores and lead(scores, request.seed, request.temperature) >= self._margin:
            return replace(call, scores=scores)
        self.speed.close_draws += scores is not None
        self.speed.unseen_prompts += scores is None
        logprobs = [await self._logprobs(query) for query in encoded.queries()]
        return replace(call, scores=encoded.trie.scores(logprobs), by_reference=True)

    def _score(self, query: Query) -> Pending[Sequence[float]]:
        logprobs = self._reference.score_one(query)
        check_finite(logprobs)
        return Pending[Sequence[float]]().set(logprobs)
