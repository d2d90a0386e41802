"""An engine needs only its own class and one line in the registry."""

import json
import subprocess
import sys

import pytest
import typer

from fieldlift.cli.flags import with_setting_flags
from fieldlift.cli.setting_help import setting_help
from fieldlift.models.backend import Backend
from fieldlift.models.base import Engine
from fieldlift.models.registry import ENGINES
from tests.helpers import cli, parity_json

pytestmark = pytest.mark.usefixtures("no_figures")

SHORT = ("--difficulty", "easy", "--seeds", 2, "--tasks", 2)
CHOICES = "Choose from: auto, vllm, hf, server, scripted."


class ToyEngine(Engine):
    """Scores one prompt at a time, with its own copy of the model."""

    def __init__(self, config):
        from transformers import AutoModelForCausalLM

        self._model = AutoModelForCausalLM.from_pretrained(config.model).requires_grad_(False)

    def score(self, queries):
        import torch

        rows = (self._model(torch.tensor([query.ids])).logits[0, -1].log_softmax(-1) for query in queries)
        return [row[list(query.candidates)].tolist() for query, row in zip(queries, rows, strict=True)]


class ToyBackend(Backend):
    label = "Toy"

    def versions(self):
        return super().versions() | {"toy": "1.0"}

    def load_engine(self, tokenizer):
        return ToyEngine(self.config)


@pytest.fixture
def run_toy(monkeypatch, tiny, tmp_path):
    monkeypatch.setitem(ENGINES, "toy", ToyBackend)
    flags = ("--model", tiny("qwen3"), "--engine", "toy", "--device", "cpu", *SHORT)
    return lambda: cli("run", *flags, "--out", tmp_path, "--json")


def test_a_new_engine_runs_passes_parity_and_is_reported(run_toy, tmp_path):
    report = run_toy().json()
    assert (report["parity"]["comparison"], report["parity"]["verdict"]) == ("Toy-versus-HF", "identical")
    assert " on toy in float32" in report["title"]
    assert json.loads((tmp_path / "run.json").read_text())["launches"][0]["machine"]["toy"] == "1.0"


def test_parity_checks_a_new_engine_against_hf_and_not_against_itself(run_toy, monkeypatch, tmp_path):
    score = ToyEngine.score
    monkeypatch.setattr(ToyEngine, "score", lambda *arguments: [row[::-1] for row in score(*arguments)])
    assert run_toy().code == 3
    assert parity_json(tmp_path)["verdict"] == "failed"


def test_an_engine_that_cannot_run_here_says_why(run_toy, monkeypatch):
    monkeypatch.setattr(ToyBackend, "why_unusable", lambda _: "Toy needs a TPU")
    result = run_toy()
    assert (result.code, "Toy needs a TPU" in result.err) == (2, True)


def test_the_help_lists_a_new_engine(monkeypatch):
    def run(**flags): ...

    monkeypatch.setitem(ENGINES, "toy", ToyBackend)
    monkeypatch.setattr("fieldlift.cli.flags.setting_help", setting_help.__wrapped__)  # without its cache
    app = typer.Typer()
    app.command()(with_setting_flags(run))
    (option,) = (option for option in typer.main.get_command(app).params if option.name == "engine")
    assert "Choices: auto, vllm, hf, server, scripted, toy." in option.help


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('model = "./absent"\nengine = "sglang"', "Unknown engine 'sglang'."),
        ('model = "scripted:follower"\nengine = "sglang"', "Unknown engine 'sglang'."),
        (
            'arms = "empty,cheatsheet"\n[writer]\nmodel = "./absent"\nengine = "sglang"',
            "Unknown writer.engine 'sglang'.",
        ),
    ],
)
def test_an_unknown_engine_is_refused_before_any_model_is_looked_up(tmp_path, settings, message):
    (tmp_path / "run.toml").write_text(settings)
    result = cli("run", tmp_path / "run.toml", "--out", tmp_path / "run")
    assert (result.code, f"{message} {CHOICES}" in result.err) == (2, True), result.err
    assert not (tmp_path / "run").exists()


def test_the_registry_imports_no_model_library():
    libraries = {"torch", "transformers", "vllm", "openai", "huggingface_hub"}
    code = f"import sys, fieldlift.cli, fieldlift.models.registry; print({libraries} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
