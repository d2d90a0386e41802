"""A default that the help states is the one that a run records."""

import json
import re
import tomllib

import pytest
import typer

from fieldlift.cli import app
from fieldlift.config.config import all_settings
from fieldlift.config.loading import build_config
from fieldlift.config.model_settings import EXACT_MARGINS
from fieldlift.envs.registry import ENVIRONMENTS
from fieldlift.field.limits import USUAL_REPLY, USUAL_SLOT
from fieldlift.jobs.parity import EARLY_TASKS, LONG_RUN
from fieldlift.resolve.template import DEFAULT_DATE
from tests.described_machine import DescribedMachine
from tests.envs.conversations.samples import locomo, longmemeval_entry, saved
from tests.helpers import cli
from tests.manual.pages import ROOT
from tests.mock_server import serving

HELP = {each.name: each.help for each in typer.main.get_command(app).commands["run"].params}
STATED = {name: text.partition("Default: ")[2] for name, text in HELP.items() if name in all_settings()}
ENV = "|".join(ENVIRONMENTS)
# Each value that the help states in words, with those words.
FREE_FORM = {
    "decode": ("generate", "generate for free-form answers"),
    "max_new_tokens": (1024, "a share of --context wherever the model may reason, answer freely"),
    "history_tokens": (512, "otherwise a share of --context"),
}
FEWER = "all of the data's tasks if it has fewer"
ALL_HISTORIES = "every conversation for locomo and longmemeval"
IN_WORDS = {
    "delivery": {},
    "trading": {},
    "triage": {"tasks": (29, FEWER)},
    "qa": FREE_FORM | {"tasks": (40, FEWER)},
    "locomo": FREE_FORM | {"tasks": (16, FEWER), "seeds": ([1, 2, 3], ALL_HISTORIES)},
    "longmemeval": FREE_FORM | {"tasks": (1, FEWER), "seeds": ([1, 2], ALL_HISTORIES)},
    "reasoning-gym": FREE_FORM,
    "bfcl": {
        "agent": ("tools", "tools or harness where"),
        "decode": ("generate", "any --agent but step"),
        "max_new_tokens": (4096, "4096 for bfcl"),
        "history_tokens": (63488, "otherwise a share of --context"),
    },
}


def stated_for(env, name):
    """Return the default as a reader of the help finds it: the one for this environment, or the first."""
    own = re.search(rf"(\S+) for (?:(?:{ENV}), )*{env}\b", STATED[name])
    return own[1] if own else re.match(r"\S+?(?=[;,.]? |\.$)", STATED[name])[0]


def recorded(*flags):
    result = cli("run", "--dry-run", *flags)
    assert result.code == 0, result.err
    return tomllib.loads(result.out)


def assert_as_stated(config, in_words, given):
    checked = [name for name in config if STATED.get(name) and name not in given]
    assert len(checked) > 20
    typed = {name: stated_for(config["env"], name) for name in checked}
    wrong = {}
    for name in checked:
        if name in in_words:
            expected, words = in_words[name]
            assert words in STATED[name]
        elif typed[name] == "auto":
            continue
        elif name == "seeds":
            expected = list(build_config({name: typed[name]}).seeds)
        elif isinstance(config[name], int | float):
            expected = float(typed[name])
        else:
            expected = typed[name].split(",") if name == "arms" else typed[name]
        if config[name] != expected:
            wrong[name] = f"stated as {expected}, recorded as {config[name]}"
    assert wrong == {}


def data_for(env, folder):
    rows = (f"What is {number} and one?,kind {'abcdefghij'[number % 10]}" for number in range(40))
    if env == "triage":
        (folder / "data.csv").write_text("\n".join(["text,label", *rows]))
        return {"dataset": folder / "data.csv", "arms": "empty,recent"}  # so that no embedder is loaded
    if env == "qa":
        (folder / "data.csv").write_text("\n".join(["question,answer", *rows]))
        return {"dataset": folder / "data.csv"}
    entries = {"locomo": locomo(), "longmemeval": [longmemeval_entry(1), longmemeval_entry(2)]}.get(env)
    return {"dataset": saved(folder / "data.json", entries)} if entries else {}


@pytest.mark.parametrize(
    "env",
    [
        pytest.param(env, marks=[pytest.mark.integration] * (env in ("bfcl", "reasoning-gym")))
        for env in IN_WORDS
    ],
)
def test_each_environment_gets_the_stated_defaults(env, tmp_path):
    given = data_for(env, tmp_path) | {"env": env, "model": "scripted:blind"}
    config = recorded(*(f"--{name}={value}" for name, value in given.items()))
    assert_as_stated(config, IN_WORDS[env], given)


def test_a_finished_run_has_recorded_the_stated_defaults(finished):
    config = json.loads((finished / "run.json").read_text())["config"]
    used = {name: value for name, value in config.items() if value is not None}
    assert_as_stated(used, {}, given=("model", "difficulty", "seeds", "tasks"))


@pytest.mark.parametrize(
    ("flags", "name", "value", "words"),
    [
        ("--world traits", "k", 8, "8 with --world traits"),
        ("--world traits", "retriever", "nearest", "nearest with --world traits"),
        ("--feedback none", "gate", "off", "off with --reveal or --feedback none"),
        ("--feedback noisy:0.1", "gate", "success", "turns clean into success"),
        ("--agent react", "decode", "generate", "any --agent but step"),
        (f"--env {ROOT}/examples/openai_loop.py:Tickets", "context", 131072, "and for a harness"),
    ],
)
def test_a_default_that_depends_on_another_flag(flags, name, value, words):
    assert recorded("--model", "scripted:blind", "--seeds", 1, "--tasks", 3, *flags.split())[name] == value
    assert words in STATED[name]


def test_a_chat_endpoint_gets_the_stated_defaults():
    with serving() as server:
        server.context = 200_000
        config = recorded("--model", "big", "--base-url", server.url)
    in_words = {
        "engine": ("server", "server with --base-url"),
        "decode": ("generate", "chat endpoints"),
        "window": (4, "4 on a chat endpoint"),
        "context": (131072, "131072 on CUDA, on a server that lists its context"),
        "max_new_tokens": (32768, "a share of --context wherever the model may reason"),
    }
    assert_as_stated(config, in_words, given=["model"])


@pytest.mark.integration
def test_auto_chooses_what_is_stated_without_a_gpu(monkeypatch, tmp_path):
    DescribedMachine(monkeypatch, tmp_path)
    small = "if the model is auto and there is no CUDA GPU"
    in_words = {
        "model": ("HuggingFaceTB/SmolLM2-135M-Instruct", "or else SmolLM2-135M-Instruct"),
        "engine": ("hf", "or else hf"),
        "dtype": ("float32", "elsewhere float32"),
        "tasks": (120, f"120 {small}"),
        "seeds": ([1, 2, 3], f"3 {small}"),
        "difficulty": ("easy", f"easy {small}"),
    }
    assert_as_stated(recorded(), in_words, given=())


@pytest.mark.integration
def test_auto_chooses_what_is_stated_on_a_described_gpu(monkeypatch, tmp_path):
    DescribedMachine(monkeypatch, tmp_path).card(39)
    monkeypatch.setattr("fieldlift.resolve.local_model.pin", lambda *_: None)  # Qwen is not downloaded.
    in_words = {
        "model": ("Qwen/Qwen3.5-9B", "the largest Qwen3.5 that fits a CUDA GPU"),
        "dtype": ("bfloat16", "16 bits on CUDA"),
        "window": (64, "64 on CUDA"),
        "context": (131072, "131072 on CUDA"),
    }
    assert_as_stated(recorded(), in_words, given=())


def test_the_figures_that_no_config_holds_are_those_of_the_code():
    assert STATED["slot_budget"].endswith(f"otherwise {USUAL_SLOT}.")
    assert STATED["writer_tokens"].endswith(f"otherwise {USUAL_REPLY}.")
    assert STATED["template_date"].startswith(DEFAULT_DATE)
    assert f"{LONG_RUN:,} episodes" in STATED["early_parity"]
    assert f"first {EARLY_TASKS} tasks" in HELP["early_parity"]
    assert all(f"{margin:g} in {dtype}" in STATED["exact_margin"] for dtype, margin in EXACT_MARGINS.items())
