"""A chat endpoint's thoughts, under each model's own tags. The replies are synthetic."""

import re

import pytest

from fieldlift.models.thoughts import with_standard_tags
from tests.helpers import cli, lines
from tests.mock_server import chat, prompt_of
from tests.models.server.test_chat_probe import LIMIT, SMALL, run

pytestmark = pytest.mark.usefixtures("no_figures")

ARM = ("--arms", "cheatsheet")
NOTE, DOUBT = "Try the last way.", "Hm, let me see."


def think(mock, opening, closing, finishing=lambda: True, tokens=9):
    """The agent weighs the first way and takes the last. The writer hesitates, and then writes its note."""

    def answer(_, body):
        thought, final = f"{opening}{DOUBT}", NOTE
        if found := re.search(r"^Ways: (.+)\.$", prompt_of(body), re.MULTILINE):
            ways = found[1].split(", ")
            thought, final = f"{opening}Entrance: {ways[0]}? No, that is wrong.", ways[-1]
        if body[LIMIT] < tokens:
            return 200, chat(thought, "length", body[LIMIT])
        return 200, chat(f"{thought}{closing}{final}" if finishing() else thought)

    mock.answer = answer


def episodes(folder):
    return lines(folder / "episodes/cheatsheet/seed-1.jsonl")


def first_call(folder):
    return lines(folder / "calls/cheatsheet/seed-1.jsonl")[0]["calls"][0]


def first_choice(folder):
    """Return whether the first action was the first or the last of the ways offered."""
    ways = re.search(r"^Ways: (.+)\.$", first_call(folder)["prompt"], re.MULTILINE)[1].split(", ")
    return {ways[0]: "first", ways[-1]: "last"}.get(episodes(folder)[0]["steps"][0]["action"])


def memories(folder):
    return {event["text"] for e in episodes(folder) for event in e["memory_events"] if event["text"]}


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        *(
            (f"<{name}>", f"</{name}>")
            for name in ("think", "reasoning", "thought", "Thinking", "seed:think")
        ),
        ("<thought_process>", "</thought_process>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel>thought", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
    ],
)
def test_each_pair_of_tags_is_a_thought(opening, closing):
    assert with_standard_tags(f"{opening}dock?{closing}gate", False) == "<think>dock?</think>gate"
    assert with_standard_tags(f"dock?{closing}gate", False) == "dock?</think>gate"
    assert with_standard_tags(f"{opening}dock?", False) == "<think>dock?"


@pytest.mark.parametrize(
    ("reply", "thinking", "standard"),
    [
        ("gate<reasoning>dock?</reasoning>", False, "<think>dock?</think>gate\n"),
        ("<think>a</think><thought>b</thought>gate", False, "<think>ab</think>gate"),
        ("<think>a</think>gate<think>b", False, "<think>agateb"),
        ("<think>a<reasoning>b</reasoning>dock", False, "<think>abdock"),
        ("dock? <thought>a</thought></think>gate", True, "<think>dock? a</think>gate"),
    ],
)
def test_a_thought_may_come_late_repeat_or_nest(reply, thinking, standard):
    assert with_standard_tags(reply, thinking) == standard


@pytest.mark.parametrize(
    "reply",
    ["I think gate.", "[reasoning] Route: lift.", "Decline with <reason>.", "<no_think>gate", "<rethink>"],
)
def test_other_text_is_not_a_thought(reply):
    assert with_standard_tags(reply, False) == reply


@pytest.mark.parametrize("opening", ["<reasoning>", ""])
def test_a_thought_is_neither_an_action_nor_a_memory_and_the_log_keeps_its_tags(mock, tmp_path, opening):
    think(mock, opening, "</reasoning>")
    report = run(mock, tmp_path, *ARM, "--json").json()
    assert (first_choice(tmp_path), memories(tmp_path)) == ("last", {NOTE})
    assert report["config"]["thinking"] == (not opening)
    assert "</reasoning>" in first_call(tmp_path)["raw_text"]


@pytest.mark.parametrize("opening", ["[THINK]", ""])
def test_an_unfinished_thought_counts_as_cut_off(mock, tmp_path, opening):
    think(mock, opening, "[/THINK]", finishing=lambda: len(mock.requests) <= 2)
    assert run(mock, tmp_path, *ARM).code == 0
    assert all(e["cut_off"] == len(e["steps"]) and e["writer"]["unusable"] for e in episodes(tmp_path))
    assert not memories(tmp_path)


def test_tags_that_the_users_pattern_names_stay_in_the_agents_replies_only(mock, tmp_path):
    think(mock, "<reasoning>", "</reasoning>")
    (tmp_path / "c.toml").write_text("[prompt]\nreply_pattern = '</reasoning>(.*)'")
    assert run(mock, tmp_path / "run", tmp_path / "c.toml", "--decode", "generate", *ARM).code == 0
    assert (first_choice(tmp_path / "run"), memories(tmp_path / "run")) == ("last", {NOTE})


@pytest.mark.integration
@pytest.mark.slow
def test_a_separate_writers_thought_is_left_out(mock, tmp_path):
    mock.trouble = lambda *_: (200, chat(f"<thought>{DOUBT}</thought>{NOTE}"))
    writer = ("--writer-model", "scribe", "--writer-base-url", mock.url)
    result = cli("run", "--model", "scripted:follower", *writer, *SMALL, *ARM, "--out", tmp_path)
    assert (result.code, memories(tmp_path)) == (0, {NOTE})
