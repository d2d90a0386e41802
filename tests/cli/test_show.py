import pytest

from fieldlift.cli.output import printable
from tests.helpers import cli, lines


def test_an_episode_is_shown_with_its_exact_prompts(finished):
    task = next(e["task"] for e in lines(finished / "episodes/growing/seed-2.jsonl") if e["retrieved"])
    out = cli("show", finished, "--seed", 2, "--task", task).out
    for call in lines(finished / "calls/growing/seed-2.jsonl")[task]["calls"]:
        assert "Notes from past jobs:" in call["prompt"]
        assert f"```\n{call['prompt']}\n```" in out


def test_a_field_is_shown_whole_or_as_a_task_found_it(finished):
    events = [
        event for e in lines(finished / "episodes/growing/seed-1.jsonl") for event in e["memory_events"]
    ]
    whole = cli("show", finished, "--field").out
    assert f"{len(events)} deposits" in whole
    assert all(event["text"] in whole for event in events)
    assert ": 3 deposits" in cli("show", finished, "--field", "--task", events[3]["id"][1:]).out


def test_a_stream_is_listed_a_task_to_a_row(finished):
    out = cli("show", finished, "--arm", "empty").out
    assert out.count("success") + out.count("failure") == 40


@pytest.mark.parametrize(
    ("flags", "message"),
    [(("--task", 40), "tasks 0 to 39"), (("--seed", 9), "1, 2, 3"), (("--arm", "x"), "empty")],
)
def test_what_is_not_there_is_answered_with_what_is(finished, flags, message):
    result = cli("show", finished, *flags)
    assert (result.code, message in result.err) == (2, True)


def test_steps_are_counted_from_one_as_on_the_page(finished):
    headings = [line for line in cli("show", finished, "--task", 0).out.splitlines() if "## Step" in line]
    assert headings[0].startswith("## Step 1:")


def test_control_characters_do_not_reach_the_terminal():
    assert printable("a\x1b[2J\r\nb") == "a\\u001b[2J\\u000d\nb"
