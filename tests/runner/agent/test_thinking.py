"""A template that thinks unless told not to, as those of the larger Qwen3.5 models do."""

import shutil

import pytest

from fieldlift.config.config import Config
from fieldlift.records import Call, Observation
from fieldlift.runner.agent.formats import format_for
from tests.helpers import cli, lines

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content | trim }}<|im_end|>\n{% endfor %}"
    "<|im_start|>assistant\n{{ '<think>\\n' }}"
    "{% if enable_thinking is false %}{{ '\\n</think>\\n\\n' }}{% endif %}"
)


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("flags", "ending", "verdict"),
    [
        ((), "<think>\n\n</think>\n\nEntrance:", "identical"),
        (("--thinking", "--decode", "generate", "--max-new-tokens", 2), "assistant\n<think>\n", "equivalent"),
    ],
)
def test_thinking_is_off_unless_asked_for(tiny, tmp_path, flags, ending, verdict):
    model = shutil.copytree(tiny("qwen3.5"), tmp_path / "model")
    (model / "chat_template.jinja").write_text(TEMPLATE)
    run = ("run", "--model", model, "--engine", "hf", "--seeds", 1, "--tasks", 1, "--out", tmp_path / "run")
    assert cli(*run, *flags, "--json").json()["parity"]["verdict"] == verdict
    assert lines(tmp_path / "run/calls/empty/seed-1.jsonl")[0]["calls"][0]["prompt"].endswith(ending)


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("The gate? No.</think>dock", "dock"),
        ("The gate? Or", None),
        ("</think>Avoid the gate.\n**Entrance:** the dock.", "dock"),
        ("</think>Entrance: gate? No.\nEntrance: Dock", "dock"),
        ("</think>Entrance: not the gate but the dock", "dock"),
        ("</think>Not the gate, so the dock.", "dock"),
        ("</think>Entrance: not the gate", None),
        ("</think>The gate or the dock.", None),
    ],
)
def test_only_what_follows_a_finished_thought_is_an_answer(reply, action):
    config, seen = Config(thinking=True), Observation("Entrance", "", ("gate", "dock"))
    call = Call(0, "actor", 1, "", "", 0, text=reply)
    assert format_for(config, seen).read(call, None).action == action
