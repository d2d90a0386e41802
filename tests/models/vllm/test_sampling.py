"""Real vLLM honours the sampling settings, and logs the model's own probabilities."""

import pytest

from tests.helpers import SMOL, lines, parity_json, vllm_cli

pytestmark = [pytest.mark.vllm, pytest.mark.slow, pytest.mark.usefixtures("no_figures")]


def test_at_a_high_temperature_top_k_keeps_to_likely_tokens_and_parity_holds(tmp_path):
    sampling = ("--temperature", 2, "--top-k", 2, "--top-p", 0.95, "--presence-penalty", 0.5)
    short = ("--difficulty", "easy", "--seeds", 1, "--tasks", 3, "--arms", "empty", "--max-new-tokens", 6)
    result = vllm_cli("run", "--model", SMOL, "--decode", "generate", *sampling, *short, "--out", tmp_path)
    assert result.code == 0, result.err
    assert parity_json(tmp_path)["verdict"] == "equivalent"
    calls = [call for line in lines(tmp_path / "calls/empty/seed-1.jsonl") for call in line["calls"]]
    logprobs = [logprob for call in calls for logprob in call["logprobs"]]
    # Without top-k, unlikely tokens would be common at this temperature, the highest that vLLM takes.
    assert sum(logprobs) / len(logprobs) > -5
