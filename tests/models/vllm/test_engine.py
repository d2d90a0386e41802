"""Real vLLM. If it is missing, these tests fail and are not skipped. Each start takes about half a minute."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from tests.helpers import COMMAND, SMOL, cli, lines, logs, parity_json, real_cli, vllm_cli

pytestmark = [pytest.mark.vllm, pytest.mark.usefixtures("no_figures")]

SHORT = ("--difficulty", "easy", "--seeds", 2, "--tasks", 12)


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smol")
    result = real_cli("run", "--model", SMOL, *SHORT, "--vllm", "max_num_seqs=48", "--out", folder)
    assert result.code == 0, result.err
    return folder, result


def test_auto_takes_vllm_and_says_so(smol):
    assert "Chose the engine vllm" in smol[1].err


def test_smollm_on_vllm_is_identical_to_hf(smol):
    parity = parity_json(smol[0])
    assert (parity["verdict"], parity["comparison"]) == ("identical", "vLLM-versus-HF")
    assert parity["actions_matched"] == parity["decisions"] > 80
    assert 0 < parity["max_logprob_gap"] < 1e-3


def test_requests_are_batched_and_the_prefix_cache_hits(smol):
    speed = cli("report", smol[0], "--json").json()["speed"]
    assert speed["mean_batch_size"] > 4
    assert speed["prefix_cache_hit_rate"] > 0.2


def test_the_users_arguments_reach_vllm_and_its_log_stays_in_the_file(smol):
    folder, result = smol
    assert "'max_num_seqs': 48" in (folder / "engine.log").read_text()
    assert "INFO" not in result.out + result.err


@pytest.mark.slow
def test_a_resumed_run_keeps_what_was_logged_and_is_checked_again(smol, tmp_path):
    folder = shutil.copytree(smol[0], tmp_path / "run")
    stream = folder / "episodes/growing/seed-1.jsonl"
    stream.write_bytes(stream.read_bytes()[: stream.stat().st_size // 2])
    assert cli("report", folder).code == 3
    assert vllm_cli("run", "--model", SMOL, *SHORT, "--out", folder).code == 0
    assert all(
        logs(folder)[name] == data for name, data in logs(smol[0]).items() if name.startswith("episodes")
    )


@pytest.mark.slow
def test_an_exact_run_in_bfloat16_is_identical_after_a_kill(tmp_path):
    shape = ("--difficulty", "easy", "--seeds", 1, "--tasks", 10, "--window", 2, "--dtype", "bfloat16")
    run = [str(word) for word in ("run", "--model", SMOL, *shape, "--exact", "--out", tmp_path)]
    stream = tmp_path / "episodes/growing/seed-1.jsonl"
    with subprocess.Popen([*COMMAND, *run]) as first:
        while not (stream.exists() and stream.stat().st_size):
            assert first.poll() is None
            time.sleep(0.1)
        first.kill()
    assert len(lines(stream)) < 10

    result = real_cli(*run)
    assert result.code == 0, result.err
    parity = parity_json(tmp_path)
    assert (parity["verdict"], parity["comparison"]) == ("identical", "vLLM-versus-HF")
    for check in parity["arms"].values():
        assert check["by_reference"] > 0
        assert check["by_engine_confirmed"] == check["by_engine"] > 0
        assert 1e-3 < check["max_lead_error"] < parity["exact_margin"]


@pytest.mark.slow
def test_every_method_runs_on_a_real_model_and_a_killed_run_writes_no_memory_again(tmp_path):
    arms = "recent,reasoning-bank,gated,expel,cheatsheet,cheatsheet+nearest=3,g-memory"
    arms += ",trajectory-notes+gate=off+every=3+by=model,indexed+lines=1+index=model"
    shape = ("--difficulty", "easy", "--seeds", 1, "--tasks", 3, "--writer-tokens", 24, "--slot-budget", 80)
    run = [str(word) for word in ("run", "--model", SMOL, *shape, "--arms", arms, "--out", tmp_path)]
    stream = tmp_path / "episodes/cheatsheet/seed-1.jsonl"
    with subprocess.Popen([*COMMAND, *run]) as first:
        while not (stream.exists() and stream.stat().st_size):
            assert first.poll() is None
            time.sleep(0.1)
        first.kill()
    kept = {name: data for name, data in logs(tmp_path).items() if name.startswith("episodes")}
    assert len(lines(stream)) < 3

    result = vllm_cli(*run)
    assert result.code == 0, result.err
    assert all(logs(tmp_path)[name].startswith(data) for name, data in kept.items())
    checks = parity_json(tmp_path)["arms"]
    assert checks.pop("recent")["verdict"] == "identical"
    assert all(
        check["verdict"] == "equivalent" and check["writer_tokens_scored"] for check in checks.values()
    )


@pytest.mark.slow
def test_constrained_greedy_replies_keep_their_form_and_pass_parity(tmp_path):
    plugin = f"{Path(__file__).with_name('constrained.py')}:Constrained"
    arms = ("--arms", f"empty,reasoning-bank,gated,expel,ace,{plugin}", "--writer-tokens", 96)
    shape = ("--difficulty", "easy", "--seeds", 1, "--tasks", 2, "--temperature", 0, "--dtype", "float32")
    result = real_cli("run", "--model", SMOL, *shape, *arms, "--out", tmp_path)
    assert result.code == 0, result.err
    assert parity_json(tmp_path)["verdict"] == "equivalent"
    (log,) = tmp_path.glob("episodes/*constrained*/seed-1.jsonl")
    for episode in lines(log):
        assert re.fullmatch(r"(gate|dock) (left|right) \d{3}", episode["memory_events"][0]["text"])
    assert lines(tmp_path / "episodes/ace/seed-1.jsonl")[0]["memory_events"]


def test_a_run_with_tools_passes_parity(tmp_path):
    shape = ("--env", "tests/envs/tools/shop.py:Shop", "--seeds", 1, "--tasks", 2, "--max-new-tokens", 8)
    report = vllm_cli("run", "--model", SMOL, "--engine", "vllm", *shape, "--out", tmp_path, "--json").json()
    assert (report["config"]["tool_format"], report["parity"]["verdict"]) == ("prompt", "equivalent")
    assert lines(tmp_path / "calls/empty/seed-1.jsonl")[0]["calls"][0]["reply"]["role"] == "assistant"
