"""A real `vllm serve`, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.helpers import SMOL, cli, lines, parity_json

pytestmark = [pytest.mark.vllm, pytest.mark.usefixtures("no_figures")]

KEY = "a-key-for-this-test"
WEIGHTS = ("--weights", SMOL, "--dtype", "float32")
QUIET = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} --api-key {KEY} --served-model-name smol --dtype float32"
    flags += " --enforce-eager --block-size 32 --max-model-len 2048"
    # A default that would move every score, if a request left the field out.
    flags += ' --override-generation-config {"repetition_penalty":1.5,"top_k":1}'
    command = [Path(sys.executable).with_name("vllm"), "serve", SMOL, *flags.split()]
    log = tmp_path_factory.mktemp("serve") / "log"
    with log.open("w") as sink:
        environment = os.environ | QUIET | {"VLLM_CPU_KVCACHE_SPACE": "1"}
        server = subprocess.Popen(command, env=environment, stdout=sink, stderr=sink, start_new_session=True)
    try:
        while "startup complete" not in log.read_text():
            assert server.poll() is None, log.read_text()[-3000:]
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture
def run(url, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLIFT_API_KEY", KEY)
    shape = (
        "--model",
        "smol",
        "--difficulty",
        "easy",
        "--seeds",
        2,
        "--tasks",
        4,
        "--out",
        tmp_path,
        "--json",
    )
    return lambda *flags: cli("run", "--engine", "server", "--base-url", url, *shape, *flags)


def test_scores_are_not_checkable_without_weights_and_identical_with_them(run, tmp_path):
    report = run("--tokenizer", SMOL).json()
    assert (report["config"]["decode"], "not checkable" in report["stamps"][0]) == ("choose", True)
    assert run(*WEIGHTS).json()["stamps"] == []
    parity = parity_json(tmp_path)
    assert (parity["comparison"], parity["verdict"]) == ("server-versus-HF", "identical")
    assert 0 < parity["max_logprob_gap"] < 1e-3


def test_generated_text_passes_parity(run, tmp_path):
    report = run(
        *WEIGHTS, "--decode", "generate", "--max-new-tokens", 4, "--temperature", 0, "--tasks", 2
    ).json()
    assert (report["parity"]["verdict"], report["parity"]["generated_tokens"] > 0) == ("equivalent", True)


def test_with_no_tokenizer_the_chat_endpoint_is_used(run, tmp_path):
    report = run("--max-new-tokens", 6, "--tasks", 2).json()
    assert (report["config"]["server_api"], "not checkable" in report["stamps"][0]) == ("chat", True)
    call = lines(tmp_path / "calls/empty/seed-1.jsonl")[0]["calls"][0]
    assert call["text"] and 0 < call["unseen_tokens"] <= 6 < call["prompt_tokens"]


def test_a_chat_endpoint_with_no_tool_parser_gets_the_tools_in_its_prompt(url, tmp_path, monkeypatch):
    monkeypatch.setenv("FIELDLIFT_API_KEY", KEY)
    shape = ("--env", "tests/envs/tools/shop.py:Shop", "--seeds", 1, "--tasks", 1, "--max-new-tokens", 4)
    result = cli("run", "--base-url", url, "--model", "smol", *shape, "--out", tmp_path, "--json")
    assert (result.json()["config"]["tool_format"], "refuses a chat" in result.err) == ("prompt", True)


def test_a_wrong_name_or_key_is_bad_input(run, monkeypatch):
    result = run("--model", "large", "--tokenizer", SMOL)
    assert (result.code, "`large` does not exist" in result.err) == (2, True)
    monkeypatch.setenv("FIELDLIFT_API_KEY", "another-key")
    result = run()
    assert (result.code, "Put the key in FIELDLIFT_API_KEY" in result.err) == (2, True)
