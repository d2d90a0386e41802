"""Choose a recurrent model's CUDA graphs.

Full graphs speed up decoding. But vLLM won't start with them unless its cache has a block for each of
`max_num_seqs`. A sequence's state takes several blocks (three in Qwen3.5), which leaves room for an error in
our estimate of the cache.
"""

from collections.abc import Mapping
from typing import Any

from fieldlift.models.hardware import GB, Hardware

PIECEWISE = {"compilation_config": {"cudagraph_mode": "PIECEWISE"}}
WORKING_GB = 4  # an estimate for activations, logits and the graphs themselves
FEWEST_SEQUENCES = 64  # With less room, the estimate is too uncertain.
MOST_SEQUENCES = 512  # vLLM captures no larger graph.


def graph_arguments(model: Any, hardware: Hardware, share: float, given: Mapping[str, Any]) -> dict[str, Any]:
    """vLLM may use this share of the card, and `given` has the user's arguments."""
    text = model.get_text_config()
    estimate = (hardware.free_gb / hardware.free_share * share - WORKING_GB) * GB - _weight_bytes(text)
    cache = given.get("kv_cache_memory_bytes") or estimate
    fitting = int(cache / _state_bytes(text))
    if fitting < max(FEWEST_SEQUENCES, given.get("max_num_seqs") or 0):
        return dict(PIECEWISE)
    return {"max_num_seqs": min(fitting, MOST_SEQUENCES)}  # vLLM's default is full graphs.


def _weight_bytes(text: Any) -> int:
    """vLLM runs a recurrent model only in 16 bits."""
    import torch
    from transformers import AutoModelForCausalLM

    with torch.device("meta"):
        return 2 * int(AutoModelForCausalLM.from_config(text).num_parameters())


def _state_bytes(text: Any) -> int:
    """Each recurrent layer keeps a float32 matrix for each head."""
    layers = text.layer_types.count("linear_attention")
    matrix = text.linear_key_head_dim * text.linear_value_head_dim
    return int(4 * layers * text.linear_num_value_heads * matrix)
