"""The engine that uses vLLM's offline API."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from os.path import commonprefix
from typing import Any

from transformers import AutoConfig

from fieldlift.config.config import Config
from fieldlift.errors import FieldliftError
from fieldlift.models.base import Engine, Generated, GenerationRequest, Query
from fieldlift.models.checkpoints.weights import hub_options
from fieldlift.models.hardware import find_hardware
from fieldlift.models.hf.grammar import parse
from fieldlift.models.hf.merged import merged_folder
from fieldlift.models.vllm.setup import INVARIANT, UNIT, arguments, environment
from fieldlift.records import Constraint, Tokens

ONE_TOKEN = {"max_tokens": 1, "temperature": 0}


def start_vllm(config: Config) -> tuple[Any, dict[str, Any], dict[str, str]]:
    """Return vLLM's LLM object, the arguments that it was given, and the facts that a run records."""
    merged, facts = merged_folder(config) if config.adapter else (None, {})
    model = AutoConfig.from_pretrained(merged or config.model, **hub_options(config))
    hardware = find_hardware(config.device)
    for name, value in environment(config, model, hardware).items():
        os.environ.setdefault(name, value)
    from vllm import LLM  # vLLM reads the environment when it is imported.

    chosen = arguments(config, model, hardware, merged)
    invariant = os.environ.get(INVARIANT) == "1"
    return LLM(**chosen), chosen, facts | {"batch invariance": "on" if invariant else "off"}


class VLLMEngine(Engine):
    def __init__(self, config: Config, stop_ids: Tokens) -> None:
        self._llm, chosen, self.facts = start_vllm(config)
        from vllm import SamplingParams

        self._params, self._stop_ids = partial(SamplingParams, detokenize=False), list(stop_ids)
        self._primed = chosen.get("prefix_match_unit") == UNIT and chosen["enable_prefix_caching"]

    def score(self, queries: Sequence[Query]) -> list[Sequence[float]]:
        params = [self._params(**ONE_TOKEN, logprob_token_ids=list(query.candidates)) for query in queries]
        return [
            [output.logprobs[0][token].logprob for token in query.candidates]
            for query, output in zip(queries, self._run(queries, params), strict=True)
        ]

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generated]:
        generating = partial(self._params, stop_token_ids=self._stop_ids, logprobs=0)
        params = [generating(**r.sampling(), structured_outputs=_structured(r.constraint)) for r in requests]
        replies = []
        for output in self._run(requests, params):
            if output.finish_reason not in ("stop", "length"):  # It would pass for an unusable reply.
                raise FieldliftError(
                    f"vLLM gave up on a reply ({output.finish_reason}), as it does if a constraint can't be "
                    "compiled. The cause is in the run's engine.log."
                )
            steps = zip(output.token_ids, output.logprobs, strict=True)
            logprobs = tuple(step[token].logprob for token, step in steps)
            replies.append(Generated(tuple(output.token_ids), logprobs))
        return replies

    def reset(self) -> None:
        super().reset()
        if not self._llm.reset_prefix_cache():
            raise FieldliftError("vLLM could not empty its prefix cache. Run the same command to resume.")

    def _run(self, batch: Sequence[Query | GenerationRequest], params: list[Any]) -> list[Any]:
        prompts = [item.ids for item in batch]
        extra = list(primers(prompts)) if self._primed else []
        prompts += extra
        params = params + [self._params(**ONE_TOKEN)] * len(extra)
        # Sorting brings together the prompts that share a prefix, so they run while it is still cached.
        order = sorted(range(len(prompts)), key=prompts.__getitem__)
        inputs = [{"prompt_token_ids": list(prompts[i])} for i in order]
        results = self._llm.generate(inputs, [params[i] for i in order], use_tqdm=False)
        self.tokens_reused += sum(result.num_cached_tokens or 0 for result in results) - sum(map(len, extra))
        outputs = {i: result.outputs[0] for i, result in zip(order, results, strict=True)}
        return [outputs[i] for i in range(len(batch))]


def _structured(constraint: Constraint | None) -> Any:
    if constraint is None:
        return None
    from vllm.sampling_params import StructuredOutputsParams

    parse(constraint)
    return StructuredOutputsParams(**{constraint.kind: constraint.text})


def primers(prompts: Iterable[Tokens]) -> set[Tokens]:
    """Return extra prompts that make vLLM's prefix cache work for a recurrent model.

    vLLM caches such a model's state only near the end of a prompt, so it never finds a shared prefix. A
    primer is that prefix as a prompt of its own, and it sorts before the prompts that use it. vLLM ends
    a step at the first prompt that needs a state from that same step, so primers make the steps small.
    """
    found = set()
    for first, second in pairwise(sorted(set(prompts))):
        # A prompt's last token is always computed, so the state is cached one token before its end.
        if shared := min(len(commonprefix([first, second])), len(first) - 1) // UNIT * UNIT:
            found.add((*first[:shared], 0))
    return found
