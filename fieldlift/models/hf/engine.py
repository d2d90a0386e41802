"""The batched HF engine. It has its own sampling loop, so a model's generation_config has no effect."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import torch

from fieldlift.config.config import Config
from fieldlift.models.base import Engine, Generated, GenerationRequest, Query
from fieldlift.models.hf.grammar import Grammars
from fieldlift.models.hf.loading import load_for_inference
from fieldlift.models.hf.packing import packs
from fieldlift.models.hf.sampling import sample
from fieldlift.records import Tokens

T = TypeVar("T")

# The cost of attention is quadratic in the size of a pack, so slower devices get smaller packs.
PACK_TOKENS = {"cpu": 512, "mps": 1024, "cuda": 2048}
BATCH_TOKENS = 8192
BATCH_ROWS = 64

# These model types apply a given mask and positions in every layer. Recurrent layers, as in Qwen3.5, can't.
PACKABLE = ("llama", "qwen2", "qwen3")


class HFEngine(Engine):
    def __init__(self, config: Config, stop_ids: Tokens) -> None:
        self._device, self._stop_ids = config.device, stop_ids
        self._model, self.facts = load_for_inference(config)
        self._grammars = Grammars(config, self._model, stop_ids)
        shape = self._model.config
        self._packable = shape.model_type in PACKABLE and not getattr(shape, "sliding_window", None)

    @torch.inference_mode()
    def score(self, queries: Sequence[Query]) -> list[Sequence[float]]:
        by_prompt: dict[Tokens, list[Query]] = defaultdict(list)
        for query in queries:
            by_prompt[query.ids].append(query)
        answers: dict[Query, Sequence[float]] = {}
        for prompts, logprobs in self._packed(by_prompt) if self._packable else self._padded(by_prompt):
            for prompt, row in zip(prompts, logprobs.cpu(), strict=True):
                answers |= {query: row[list(query.candidates)].tolist() for query in by_prompt[prompt]}
        self.tokens_reused += sum(len(query.ids) for query in queries) - sum(map(len, by_prompt))
        return [answers[query] for query in queries]

    @torch.inference_mode()
    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generated]:
        # A batch holds prompts of one length, because padding before a reply would alter recurrent state.
        by_length = defaultdict(list)
        for request in dict.fromkeys(requests):
            by_length[len(request.ids)].append(request)
        replies: dict[GenerationRequest, Generated] = {}
        for group in by_length.values():
            for batch in _batches(group, lambda request: len(request.ids) + request.max_new_tokens):
                replies |= zip(batch, self._generate_batch(batch), strict=True)
        return [replies[request] for request in requests]

    def _packed(self, prompts: Iterable[Tokens]) -> Iterator[tuple[list[Tokens], torch.Tensor]]:
        dtype = self._model.dtype
        for pack in packs(prompts, PACK_TOKENS[self._device]):
            self.tokens_reused += sum(map(len, pack.ends)) - len(pack.tokens)
            index = self._tensor(range(len(pack.tokens)))
            hidden = (index[:, None] < index) | (index[:, None] >= self._tensor(pack.until))
            mask = torch.zeros_like(hidden, dtype=dtype).masked_fill(hidden, torch.finfo(dtype).min)
            inputs = {"position_ids": self._tensor([pack.positions]), "attention_mask": mask[None, None]}
            ends = list(pack.ends.values())
            yield list(pack.ends), self._logprobs_at([pack.tokens], [0] * len(ends), ends, **inputs)

    def _padded(self, prompts: Iterable[Tokens]) -> Iterator[tuple[list[Tokens], torch.Tensor]]:
        # Padding on the right comes after every position that is scored, so it needs no mask.
        for batch in _batches(prompts, len):
            ids = [prompt + self._stop_ids[:1] * (len(batch[0]) - len(prompt)) for prompt in batch]
            yield batch, self._logprobs_at(ids, range(len(batch)), [len(prompt) - 1 for prompt in batch])

    def _logprobs_at(self, ids: Any, rows: Iterable[int], columns: list[int], **inputs: Any) -> torch.Tensor:
        """Return next-token log-probabilities at the given positions, and run the output head only there."""
        places = self._tensor(list(rows)), self._tensor(columns)
        head = self._model.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, hidden: hidden[0][places][None]):
            logits: torch.Tensor = self._model(self._tensor(ids), use_cache=False, **inputs).logits[0]
        return logits.float().log_softmax(-1)

    def _generate_batch(self, batch: Sequence[GenerationRequest]) -> list[Generated]:
        generators = [torch.Generator().manual_seed(request.seed) for request in batch]
        matchers = [self._grammars.matcher(request.constraint) for request in batch]
        tokens: list[list[int]] = [[] for _ in batch]
        logprobs: list[list[float]] = [[] for _ in batch]
        unfinished = set(range(len(batch)))
        ids, cache = self._tensor([request.ids for request in batch]), None
        while unfinished:
            output = self._model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1)
            step = output.logits[:, -1].float().log_softmax(-1).cpu()
            for row in sorted(unfinished):
                allowed = matchers[row].restrict(step[row])
                token = sample(allowed, batch[row], tokens[row], generators[row])
                matchers[row].accept(token)
                tokens[row].append(token)
                logprobs[row].append(float(allowed[token]))
                if token in self._stop_ids or len(tokens[row]) == batch[row].max_new_tokens:
                    unfinished.remove(row)
            ids, cache = self._tensor([written[-1:] for written in tokens]), output.past_key_values
        return [Generated(tuple(t), tuple(p)) for t, p in zip(tokens, logprobs, strict=True)]

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self._device)


def _batches(items: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
    """Yield batches with the longest items first, so that a batch's first item sets its width."""
    waiting = sorted(items, key=length, reverse=True)
    while waiting:
        rows = min(BATCH_ROWS, max(1, BATCH_TOKENS // length(waiting[0])))
        yield waiting[:rows]
        del waiting[:rows]
