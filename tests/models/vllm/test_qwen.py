"""Real vLLM, on tiny random-weight Qwen models."""

import json

import pytest

from tests.helpers import cli, lines, parity_json, vllm_cli
from tests.tiny_models import build_adapter

pytestmark = [pytest.mark.vllm, pytest.mark.usefixtures("no_figures")]

SHORT = ("--difficulty", "easy", "--seeds", 2, "--tasks", 12)
GENERATE = ("--decode", "generate", "--max-new-tokens", 4, "--tasks", 3)


@pytest.mark.parametrize(
    ("kind", "flags", "dtype", "verdicts"),
    [
        pytest.param("qwen3", (), "float32", {"identical"}, marks=pytest.mark.slow),
        # A round of more tokens than vLLM takes in one step.
        pytest.param("qwen3", (*GENERATE, "--seeds", 80), "float32", {"equivalent"}, marks=pytest.mark.slow),
        ("qwen3.5", (), "bfloat16", {"identical", "equivalent"}),
        pytest.param("qwen3.5", GENERATE, "bfloat16", {"equivalent"}, marks=pytest.mark.slow),
    ],
)
def test_a_tiny_qwen_runs_through_vllm_and_parity(tiny, tmp_path, kind, flags, dtype, verdicts):
    result = vllm_cli("run", "--model", tiny(kind), "--engine", "vllm", *SHORT, *flags, "--out", tmp_path)
    assert result.code == 0, result.err
    parity = parity_json(tmp_path)
    assert parity["dtype"] == dtype
    assert parity["verdict"] in verdicts
    if flags:
        # Each request has its own seed, and the arms share it.
        empty, growing = (
            lines(tmp_path / f"calls/{arm}/seed-1.jsonl")[0]["calls"] for arm in ("empty", "growing")
        )
        assert empty[0]["tokens"] == growing[0]["tokens"]
        assert len({call["text"] for call in empty if call["prompt"] == empty[0]["prompt"]}) > 1
    other = cli("parity", tmp_path, "--model", tiny(kind, 1))
    assert other.code == 3
    if flags and dtype == "bfloat16":  # Such text is judged by its mean gap, and not token by token.
        saved = json.loads((tmp_path / "parity.json").read_text())
        limit = saved["tolerance"]["text"]["arm_mean"]
        assert [arm["mean_logprob_gap"] > limit for arm in saved["arms"].values()] == [True, True]
    else:
        assert other.out.count("the score") == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--vllm", "gpu_memory_utilisation=0.5"), "Did you mean 'gpu_memory_utilization'?"),
        (("--vllm", "dtype=half"), "with --dtype"),
        (("--dtype", "float32"), "Use --dtype bfloat16"),
    ],
)
def test_what_vllm_would_refuse_is_refused_before_it_starts(tiny, tmp_path, flags, message):
    result = cli("run", "--model", tiny("qwen3.5"), "--engine", "vllm", *flags, "--out", tmp_path)
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.slow
def test_an_adapter_on_a_multimodal_qwen35_is_run_by_vllm_with_a_prefix_cache_that_hits(
    tiny, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cache"))
    build_adapter(tiny("qwen3.5 with vision"), tmp_path / "lora", whole=True)
    run = ("run", "--adapter", tmp_path / "lora", "--engine", "vllm", *SHORT, "--out", tmp_path / "run")
    report = vllm_cli(*run, "--json").json()
    assert report["speed"]["prefix_cache_hit_rate"] > 0.25
    assert any("moved log-probabilities" in note for note in report["notes"])

    # Parity would have told if vLLM had run the base model.
    manifest = json.loads((tmp_path / "run/run.json").read_text())
    manifest["config"] |= {"adapter": None, "adapter_revision": None}
    (tmp_path / "run/run.json").write_text(json.dumps(manifest))
    assert cli("parity", tmp_path / "run").code == 3
