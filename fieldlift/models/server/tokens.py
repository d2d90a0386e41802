"""The engine for a server that accepts token ids and scores given candidates, as `vllm serve` does."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from fieldlift.config.model_settings import ModelSettings
from fieldlift.models.base import Generated, GenerationRequest, Query, Question, Unanswered
from fieldlift.models.encoding import Encoder
from fieldlift.models.loop import Pending
from fieldlift.models.model import EncodingModel
from fieldlift.models.server.answers import cached_tokens, read_usage, why_withheld
from fieldlift.models.server.client import A, Server, constraint_fields
from fieldlift.models.server.failures import PromptCut, ServerError
from fieldlift.records import Tokens

# The server would take these from the model's defaults if a request left them out.
NEUTRAL_SAMPLING = {
    "top_p": 1,
    "top_k": -1,
    "min_p": 0,
    "repetition_penalty": 1,
    "presence_penalty": 0,
    "frequency_penalty": 0,
}
ID = "token_id:"


class ServerEngine(Server):
    def __init__(self, settings: ModelSettings, stop_ids: Tokens, probing: bool = False) -> None:
        super().__init__(settings, probing)
        self._stop_ids = stop_ids
        self._answered_ids = stop_ids[:1]

    def echo(self, ids: Tokens) -> str:
        """Return the ids as the server's tokenizer decodes them, followed by one generated token."""
        fields = {"prompt": ids, "max_tokens": 1, "temperature": 0, "echo": True}
        return self._retrier.send(
            lambda: self._post("completions", fields, lambda choice, _: str(choice["text"]))
        )

    def score_one(self, query: Query) -> Sequence[float]:
        fields = _fields(max_tokens=1, temperature=0, logprob_token_ids=query.candidates)
        return self._complete(query.ids, fields, partial(_read_scores, query.candidates))

    def generate_one(self, request: GenerationRequest) -> Generated | Unanswered:
        fields = _fields(stop_token_ids=self._stop_ids, **request.sampling())
        constraint = constraint_fields(request.constraint, chat=False)
        return self._complete(request.ids, fields | constraint, _read_generated)

    def _complete(self, ids: Tokens, fields: dict[str, Any], read: Callable[[Any], A]) -> A:
        def read_if_whole(choice: Any, usage: Any) -> A:
            counted = read_usage(usage)[0]
            if counted and counted + cached_tokens(usage) < len(ids):
                raise PromptCut(f"The server read only {counted:,} of a prompt's {len(ids):,} tokens.")
            return read(choice)

        def request() -> A:
            return self._post("completions", {"prompt": ids, **fields}, read_if_whole)

        def control() -> None:
            other = {**fields, "prompt": self._answered_ids, "structured_outputs": None}
            self._post("completions", other, lambda *_: None)

        answer = self._retrier.send(request, control)
        self._answered_ids = ids
        self.count_answered(len(ids))
        return answer


class ServedTokenModel(EncodingModel):
    in_order = False

    def __init__(self, encoder: Encoder, server: ServerEngine, cache_size: int) -> None:
        super().__init__(encoder, server.facts, cache_size)
        self.speed = server.speed
        self._server = server

    def _send(self, question: Question) -> Pending[Any]:
        if isinstance(question, Query):
            return self._server.submit(partial(self._server.score_one, question))
        return self._server.submit(partial(self._server.generate_one, question))

    def close(self) -> None:
        self._server.close()


def _read_scores(candidates: Tokens, choice: Any) -> Sequence[float]:
    # A server ignores fields that it doesn't know, so check that every candidate has a score.
    given = ((choice.get("logprobs") or {}).get("top_logprobs") or [{}])[0] or {}
    if missing := sum(given.get(f"{ID}{token}") is None for token in candidates):
        raise ServerError(f"The server gave no score for {missing} of the candidate tokens.")
    return [float(given[f"{ID}{token}"]) for token in candidates]


def _read_generated(choice: Any) -> Generated | Unanswered:
    if cause := why_withheld(choice):  # Parity could not replay a reply that ends early.
        return Unanswered(f"the server withheld a reply ({cause}), which only --server-api chat can count")
    written = choice["logprobs"]
    tokens = tuple(int(token.removeprefix(ID)) for token in written["tokens"])
    return Generated(tokens, tuple(map(float, written["token_logprobs"])))


def _fields(**extra: Any) -> dict[str, Any]:
    return {"logprobs": 1, "return_tokens_as_token_ids": True, **NEUTRAL_SAMPLING, **extra}
