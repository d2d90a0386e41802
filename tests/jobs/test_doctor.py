"""`fieldlift doctor`, on this machine and on described ones."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from fieldlift.errors import FieldliftError
from fieldlift.jobs.doctor.check import Check
from tests.described_machine import CUDA_12, DescribedMachine
from tests.helpers import cli, real_cli

NAMES = ["driver", "card", "torch", "vllm", "compiler", "memory", "disk", "faiss", "model"]
MACHINE = "fieldlift.jobs.doctor.machine"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """The model isn't tried, since a described card can't run it."""
    monkeypatch.setattr("fieldlift.jobs.doctor.diagnosis._try_model", lambda: Check("model", "ok", ""))
    monkeypatch.setattr(f"{MACHINE}.why_unsupported", lambda _: None)
    monkeypatch.setattr(f"{MACHINE}.packages_distributions", lambda: {"faiss": ["faiss-cpu"]})
    monkeypatch.setattr(f"{MACHINE}.free_ram", lambda: 50e9)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=100e9))
    return DescribedMachine(monkeypatch, tmp_path)


def findings(result=None):
    """Return the checks by name, and the names of those that failed."""
    result = result or cli("doctor", "--json")
    report = json.loads(result.out)
    checks = {check["name"]: check for check in report["checks"]}
    failed = [name for name, check in checks.items() if check["status"] == "failed"]
    assert (result.code, report["healthy"]) == ((1, False) if failed else (0, True))
    assert all(checks[name]["remedy"] for name in failed)
    return checks, failed


@pytest.mark.parametrize(
    "engine",
    [pytest.param("HF", marks=pytest.mark.integration), pytest.param("vLLM", marks=pytest.mark.vllm)],
)
@pytest.mark.slow
def test_this_machine_is_healthy_with_no_download(tmp_path, engine):
    offline = os.environ | {"HF_HOME": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    checks, failed = findings(real_cli("doctor", "--json", env=offline))
    assert (list(checks), failed, checks["model"]["status"]) == (NAMES, [], "ok")
    assert f"Qwen3.5 on {engine}" in checks["model"]["detail"]


@pytest.mark.integration
def test_an_engine_that_skips_the_first_half_of_a_prompt_fails(monkeypatch, tmp_path):
    from fieldlift.models.base import Query
    from fieldlift.models.hf.engine import HFEngine

    def faulty(engine, queries):
        return score(engine, [Query(query.ids[len(query.ids) // 2 :], query.candidates) for query in queries])

    score = HFEngine.score
    monkeypatch.setattr(HFEngine, "score", faulty)
    DescribedMachine(monkeypatch, tmp_path)
    checks, failed = findings()
    assert (failed, "differs from the reference" in checks["model"]["detail"]) == (["model"], True)


def test_a_cuda_12_driver(machine):
    machine.nvidia_smi(CUDA_12)
    machine.vllm("0.35.0")
    machine.program("gcc", "")
    checks, failed = findings()
    assert (failed, checks["model"]["status"]) == (["driver"], "skipped")
    assert "supports only CUDA 12.4" in checks["driver"]["detail"]
    assert "Remedy: Install driver 580 or newer. Or keep this driver" in cli("doctor").out


def test_a_missing_compiler_matters_only_to_vllm_on_a_gpu(machine):
    machine.no_compiler()
    machine.vllm("0.35.0")
    assert findings()[1] == []
    machine.card(39)
    checks, failed = findings()
    assert (failed, "apt install gcc" in checks["compiler"]["remedy"]) == (["compiler"], True)
    machine.vllm("")
    checks, failed = findings()
    assert (failed, checks["vllm"]["status"]) == ([], "warning")


@pytest.mark.parametrize(
    ("free_gb", "error", "status", "detail"),
    [
        (39, None, "ok", "would choose Qwen/Qwen3.5-9B in bfloat16"),
        (13, None, "warning", "would choose Qwen/Qwen3.5-4B"),
        (0.8, None, "failed", "0.8 GB (2%) free"),
        (0, "CUDA error: out of memory", "failed", "out of memory"),
    ],
)
def test_a_free_a_busy_and_a_full_card(machine, free_gb, error, status, detail):
    machine.card(free_gb, error)
    card = findings()[0]["card"]
    assert (card["status"], detail in card["detail"]) == (status, True)
    assert ("Stop the programs" in (card["remedy"] or "")) == (status != "ok")


def test_too_little_memory_and_disk_and_two_faiss_builds_are_all_reported(machine, monkeypatch):
    monkeypatch.setattr(f"{MACHINE}.free_ram", lambda: 1e9)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1e8))
    monkeypatch.setattr(f"{MACHINE}.packages_distributions", lambda: {"faiss": ["faiss-cpu", "faiss-gpu"]})
    monkeypatch.setattr(f"{MACHINE}.version", lambda _: "1.15")
    assert findings()[1] == ["memory", "disk", "faiss"]


def test_faiss_is_optional_and_torch_is_not(machine, monkeypatch):
    monkeypatch.setattr(f"{MACHINE}.packages_distributions", dict)
    monkeypatch.setitem(sys.modules, "faiss", None)
    checks, failed = findings()
    assert (failed, checks["faiss"]["status"]) == ([], "skipped")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert findings()[1] == ["torch"]


@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_key_that_an_error_quotes_is_left_out(machine, monkeypatch, flags):
    def crash():
        raise FieldliftError("401 for hf_0123456789 and sk-abcdefghij")

    monkeypatch.setenv("HF_TOKEN", "hf_0123456789")
    monkeypatch.setenv("FIELDLIFT_API_KEY", "sk-abcdefghij\n")
    monkeypatch.setattr(f"{MACHINE}._memory", crash)
    result = cli("doctor", *flags)
    assert result.code == 1
    assert "after the compiler check: 401 for <redacted> and <redacted>" in result.out
