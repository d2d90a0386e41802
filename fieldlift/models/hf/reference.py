"""Parity's reference runs HF transformers on one prompt at a time, with no padding and no cache."""

from collections.abc import Iterator, Sequence

import torch

from fieldlift.config.config import Config
from fieldlift.models.base import GenerationRequest, Query, TokenScore
from fieldlift.models.hf.grammar import Grammars
from fieldlift.models.hf.loading import load_for_inference
from fieldlift.records import Tokens

# One pass scores this many tokens of a reply. Qwen3.5's logits for a whole thought could take 32 GB.
SLICE = 2048


class HFReference:
    def __init__(self, config: Config, stop_ids: Tokens = ()) -> None:
        self._device = config.device
        self._model, _ = load_for_inference(config)
        self._grammars = Grammars(config, self._model, stop_ids)

    def score_one(self, query: Query) -> Sequence[float]:
        return self._logprobs(query.ids, 1)[0, list(query.candidates)].tolist()

    def follow(self, request: GenerationRequest, tokens: Tokens) -> list[TokenScore]:
        rows = self._rows(request.ids, tokens)
        matcher, scores = self._grammars.matcher(request.constraint), []
        for token, row in zip(tokens, rows, strict=True):
            allowed = matcher.restrict(row)
            scores.append(TokenScore(float(allowed[token]), int(allowed.argmax()), float(allowed.max())))
            matcher.accept(token)
        return scores

    def _rows(self, prompt: Tokens, reply: Tokens) -> Iterator[torch.Tensor]:
        for start in range(0, len(reply), SLICE):
            end = min(start + SLICE, len(reply))
            yield from self._logprobs(prompt + reply[: end - 1], end - start)

    @torch.inference_mode()
    def _logprobs(self, ids: Tokens, last: int) -> torch.Tensor:
        inputs = torch.tensor([ids], device=self._device)
        logits: torch.Tensor = self._model(inputs, use_cache=False, logits_to_keep=last).logits[0, -last:]
        return logits.float().log_softmax(-1).cpu()
