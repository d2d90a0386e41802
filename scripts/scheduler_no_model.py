"""vLLM 0.35's scheduler and cache manager, set up for Qwen3.5 with no model, for the other scripts."""

from collections import defaultdict, deque
from dataclasses import dataclass
from math import ceil
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import torch
from transformers import Qwen3Config
from vllm.config import CacheConfig, DeviceConfig, ModelConfig, SchedulerConfig, VllmConfig
from vllm.utils.hashing import get_hash_fn_by_name
from vllm.v1.core.kv_cache_utils import (
    get_request_block_hasher,
    init_none_hash,
    resolve_cache_hit_alignment_tokens,
    resolve_kv_cache_block_sizes,
)
from vllm.v1.core.sched.async_scheduler import AsyncScheduler
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager, MambaManager
from vllm.v1.kv_cache_interface import AttentionSpec, KVCacheConfig, KVCacheGroup, MambaSpec
from vllm.v1.outputs import ModelRunnerOutput
from vllm.v1.request import Request
from vllm.v1.structured_output import StructuredOutputManager

CONTEXT = 4096
# Qwen3.5-4B and -9B have caches of one shape: 8 attention layers, and three groups of 8 recurrent layers.
LAYERS, RECURRENT_GROUPS = 8, 3
ATTENTION = {"num_kv_heads": 4, "head_size": 256, "dtype": torch.bfloat16}
STATE = {"shapes": ((3, 8192), (32, 128, 128)), "dtypes": (torch.bfloat16, torch.float32)}
CHECKPOINT = 64  # With the prefix cache on, the CUDA kernels can save a state every this many tokens.
# There is no model, so every token gets the same score.
LOGPROBS = defaultdict(lambda: SimpleNamespace(logprob=0.0))


@dataclass(frozen=True)
class Card:
    cache_gb: float
    max_tokens: int  # in one step
    max_prompts: int
    tokens_per_second: float


class NoModelLLM:
    """Schedules requests as vLLM's LLMEngine does, and records the number of tokens in each step."""

    def __init__(self, card, enable_prefix_caching, prefix_match_unit, context=CONTEXT):
        self.llm_engine = self
        self.steps = []
        self.preemptions = 0
        self._requests = {}
        self._executing = deque()
        cache = _cache(card.cache_gb, enable_prefix_caching, context)
        config = VllmConfig(
            model_config=_any_model(context),
            device_config=DeviceConfig("cpu"),
            cache_config=CacheConfig(
                block_size=cache.kv_cache_groups[0].block_size,
                enable_prefix_caching=enable_prefix_caching,
                prefix_match_unit=prefix_match_unit,
            ),
            scheduler_config=SchedulerConfig(
                max_num_batched_tokens=card.max_tokens,
                max_num_seqs=card.max_prompts,
                max_model_len=context,
                is_encoder_decoder=False,
                async_scheduling=True,
            ),
        )
        config.cache_config.num_gpu_blocks = cache.num_blocks
        cache.prefix_cache_retention_interval = config.cache_config.prefix_cache_retention_interval
        block, unit = resolve_kv_cache_block_sizes(cache, config)
        cache.hash_block_size = unit
        cache.cache_hit_alignment_tokens = resolve_cache_hit_alignment_tokens(cache, config, block, unit)
        self._scheduler = AsyncScheduler(config, cache, StructuredOutputManager(config), block, unit)
        self._depth = config.max_concurrent_batches
        digest = get_hash_fn_by_name(config.cache_config.prefix_caching_hash_algo)
        init_none_hash(digest)
        self._hasher = get_request_block_hasher(unit, digest, 0) if enable_prefix_caching else None

    def add_request(self, id, prompt, params):
        self._requests[id] = Request(id, prompt["prompt_token_ids"], params, None, block_hasher=self._hasher)
        self._scheduler.add_request(self._requests[id])

    def step(self):
        """This follows EngineCore.step_with_batch_queue, which schedules a step while the last one runs."""
        if self._scheduler.should_schedule():
            step = self._scheduler.schedule()
            self._executing.append((step, self._execute(step)))
            if len(self._executing) < self._depth:
                return []
        clients = self._scheduler.update_from_output(*self._executing.popleft())
        outputs = (output for client in clients.values() for output in client.outputs)
        return [self._result(output.request_id) for output in outputs if output.finished]

    def _result(self, id):
        request = self._requests.pop(id)
        assert request.num_output_tokens == request.max_tokens
        self.preemptions += request.num_preemptions
        tokens = list(request.output_token_ids)
        output = SimpleNamespace(token_ids=tokens, logprobs=[LOGPROBS] * len(tokens), finish_reason="length")
        return SimpleNamespace(request_id=id, num_cached_tokens=0, outputs=[output])

    def _execute(self, step):
        if step.total_num_scheduled_tokens:
            self.steps.append(step.total_num_scheduled_tokens)
        ids = list(step.num_scheduled_tokens)
        sampled = [[] if self._scheduler.requests[id].is_prefill_chunk else [0] for id in ids]
        return ModelRunnerOutput(req_ids=ids, sampled_token_ids=sampled)


def _any_model(context):
    """The scheduler takes the layers from the cache's description, so any text model's config will do."""
    with TemporaryDirectory() as folder:
        Qwen3Config(architectures=["Qwen3ForCausalLM"]).save_pretrained(folder)
        return ModelConfig(folder, skip_tokenizer_init=True, max_model_len=context, dtype="bfloat16")


def _cache(gb, caching, context):
    """As in Platform._align_hybrid_block_size, an attention block is made large enough to hold a state."""
    token_bytes = AttentionSpec(block_size=1, **ATTENTION).page_size_bytes
    multiple = CHECKPOINT if caching else 16
    block = multiple * ceil(MambaSpec(block_size=1, **STATE).page_size_bytes / token_bytes / multiple)
    page = block * token_bytes
    recurrent = MambaManager.layer_config(
        MambaSpec(block_size=block if caching else context, page_size_padded=page, **STATE),
        enable_prefix_caching=caching,
        num_prefill_checkpoint_blocks=int(caching),
        prefill_checkpoint_alignment=CHECKPOINT if caching else None,
    )
    attention = FullAttentionManager.layer_config(AttentionSpec(block_size=block, **ATTENTION))
    groups = [
        KVCacheGroup.from_layers({f"{group}.{layer}": kind for layer in range(LAYERS)})
        for group, kind in enumerate([attention, *[recurrent] * RECURRENT_GROUPS])
    ]
    return KVCacheConfig(int(gb * 10**9 / (page * LAYERS)), [], groups)
