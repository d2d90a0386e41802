"""Tiny models with each kind of chat template. The templates are synthetic."""

import os
import shutil
from datetime import date, datetime
from unittest.mock import patch

import pytest

from tests.helpers import cli, lines, logs, parity_json

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("no_figures")]

TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
REPLY = "<|im_start|>assistant\n"
DATED = "Today is {{ strftime_now('%d %B %Y') }}.\n" + TURNS + REPLY
REJECTS = "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
DROPS = TURNS.replace("in messages", "in messages if m.role != 'system'") + REPLY
SHORT = ("--engine", "hf", "--seeds", 1, "--tasks", 2)


@pytest.fixture
def run(tiny, tmp_path):
    def run(template, *flags, out="run"):
        model = tmp_path / "model"
        if not model.exists():
            shutil.copytree(
                tiny("qwen3"), model, copy_function=os.link, ignore=lambda *_: ["chat_template.jinja"]
            )
            (model / "chat_template.jinja").write_text(template + "{{ '' }}")  # Jinja drops a last newline.
        return cli("run", "--model", model, *SHORT, *flags, "--out", tmp_path / out)

    return run


def first_prompt(folder):
    return lines(folder / "calls/empty/seed-1.jsonl")[0]["calls"][0]["prompt"]


def on_day(day):
    class Clock(datetime):
        now = classmethod(lambda cls: cls.fromisoformat(day))

    class Calendar(date):
        today = classmethod(lambda cls: cls.fromisoformat(day))

    clock = patch("transformers.utils.chat_template_utils.datetime", Clock)
    return clock, patch("fieldlift.models.chat_template.date", Calendar)


def test_a_dated_template_resumes_to_the_same_bytes_on_another_day(run, tmp_path):
    clock, calendar = on_day("2031-05-06")
    with clock, calendar:
        assert "every prompt is dated 2026-01-01" in run(DATED).prose
    whole = logs(tmp_path / "run")
    for name, data in whole.items():
        (tmp_path / "run" / name).write_bytes(data.splitlines(keepends=True)[0])
    clock, calendar = on_day("2032-07-08")
    with clock, calendar:
        assert run(DATED).code == 0
        assert cli("parity", tmp_path / "run").code == 0
    episodes = {name: data for name, data in whole.items() if name.startswith("episodes")}
    assert episodes.items() <= logs(tmp_path / "run").items()
    prompts = [
        call["prompt"] for line in lines(tmp_path / "run/calls/empty/seed-1.jsonl") for call in line["calls"]
    ]
    assert {prompt.splitlines()[0] for prompt in prompts} == {"Today is 01 January 2026."}
    assert "template_date was '2026-01-01'" in run(DATED, "--template-date", "2027-01-01").err


@pytest.mark.parametrize("template", [REJECTS + TURNS + REPLY, DROPS], ids=["rejects", "drops"])
def test_instructions_move_to_the_user_message_if_the_template_takes_no_system_message(
    run, tmp_path, template
):
    assert "instructions open the user's message" in run(template).prose
    assert first_prompt(tmp_path / "run").startswith("<|im_start|>user\nYou are a courier")
    assert parity_json(tmp_path / "run")["verdict"] == "identical"


@pytest.mark.parametrize(("opening", "closing"), [("<think>\n", "</think>"), ("[THINK]", "[/THINK]")])
def test_a_thought_that_the_template_always_opens_is_closed(run, tmp_path, opening, closing):
    assert "fieldlift closes it" in run(TURNS + REPLY + opening).prose
    assert first_prompt(tmp_path / "run").endswith(f"{opening}\n{closing}\n\nEntrance:")
    assert parity_json(tmp_path / "run")["verdict"] == "identical"


def test_a_template_with_channels_is_given_the_final_one(run):
    prompt = run(TURNS + "<|start|>assistant", "--dry-run").out
    assert prompt.rstrip().endswith("<|start|>assistant<|channel|>final<|message|>Entrance:")


def test_with_thinking_the_thought_stays_open(run):
    result = run(TURNS + REPLY + "<think>\n", "--thinking", "--decode", "generate", "--dry-run")
    assert result.out.rstrip("#\n ").endswith("<think>")


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "<think>\n\n</think>\n\n",
        "<|START_THINKING|><|END_THINKING|>",
        "[NO_THINK]",
        "<|channel>thought\n<channel|>",
    ],
)
def test_a_template_that_leaves_no_thought_open_is_left_alone(run, ending):
    result = run("Think in <think> tags.\n" + TURNS + REPLY + ending, "--dry-run")
    assert "chat template" not in result.err
    assert result.out.replace("\n# ", "\n").rstrip().endswith(f"{REPLY}{ending}Entrance:")


@pytest.mark.parametrize(
    ("template", "flags", "cause"),
    [
        (TURNS + REPLY + "<|START_THINKING|>", (), "Use --decode generate"),
        (TURNS + REPLY + "Here are my reasoning steps:\n", (), "Use --decode generate"),
        (TURNS + REPLY + "<|channel>thought\n", (), "Use --decode generate"),
        (TURNS.replace("m.content", "m.content[:40]") + REPLY, (), "leaves the instructions out"),
        (TURNS.replace("m.content", "m.value") + REPLY, (), "leaves the instructions out"),
        ("{{ raise_exception('Give tools') }}", (), "fails on a message: Give tools"),
        (TURNS + REPLY, ("--template-date", "2026-02-03"), "--template-date has no effect"),
        (DATED, ("--template-date", "03/02/2026"), "YYYY-MM-DD"),
    ],
)
def test_a_template_that_cannot_work_is_refused_before_the_run(run, tmp_path, template, flags, cause):
    result = run(template, *flags)
    assert (result.code, cause in result.err, (tmp_path / "run").exists()) == (2, True, False), result.err


def test_a_run_with_tools_records_its_format_and_passes_parity(run, tmp_path):
    calls = "{% for c in m.tool_calls or [] %}<tool_call>{{ c.function | tojson }}</tool_call>{% endfor %}"
    template = "{{ tools | tojson }}" + TURNS.replace("{{ m.content }}", "{{ m.content }}" + calls) + REPLY
    flags = ("--env", "tests/envs/tools/shop.py:Shop", "--max-new-tokens", 2, "--tasks", 1)
    result = run(template, *flags)
    assert (result.code, "Tool format: hermes." in result.prose) == (0, True)
    assert first_prompt(tmp_path / "run").startswith('[{"type": "function", "function": {"name": "find"')
    assert parity_json(tmp_path / "run")["verdict"] == "equivalent"
    assert "tool_format was 'hermes'" in run(template, *flags, "--tool-format", "prompt").err
