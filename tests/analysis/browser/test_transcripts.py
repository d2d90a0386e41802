"""What the page holds of each kind of run."""

import json
import shutil
from pathlib import Path

import pytest

from tests.analysis.browser.samples import EXAMPLES, entries, episodes_in, served_run, tool_run
from tests.bridge.test_examples import assign
from tests.envs.conversations.samples import locomo, saved
from tests.helpers import FOLLOWER, cli, lines
from tests.mock_server import chat

FORMAT_1 = Path(__file__).parents[2] / "formats/1/8340f4d"


def test_a_tool_run_has_the_users_turns_the_calls_and_their_results_but_not_the_users_prompt(tmp_path):
    held = episodes_in(tool_run(tmp_path, seeds=1, tasks=3))
    logged = lines(tmp_path / "episodes/empty/seed-1.jsonl")[2]
    episode = held[1, 2]["empty"]
    labelled = [
        [(label, text) for kind, label, text in step if kind != "thought"] for step in episode["steps"]
    ]
    assert episode["goal"] == f"A customer has a broken {logged['key']['item']}."
    assert labelled == [
        [("Simulated user", logged["replies"][0]["text"]), ("Agent", "What is your order number?")],
        [
            ("Simulated user", logged["replies"][1]["text"]),
            ("Tool call", logged["steps"][1]["action"]),
            ("Tool result", "Done."),
        ],
        [("Agent", "That is settled. Goodbye.")],
    ]
    assert entries(episode, "thought") == [logged["thoughts"][1]]
    assert "give it only when asked" not in json.dumps(list(held.values()))


@pytest.mark.integration
def test_a_harness_has_its_task_its_calls_and_their_results(tmp_path):
    env = ("--env", f"{EXAMPLES}/openai_loop.py:Tickets", "--seeds", 1, "--tasks", 3)
    held = episodes_in(served_run(tmp_path, lambda body: (assign(0, body) or (0, chat("Yes.")))[1], *env))
    logged = lines(tmp_path / "episodes/empty/seed-1.jsonl")[0]
    episode = held[1, 0]["empty"]
    assert episode["goal"] == lines(tmp_path / "calls/empty/seed-1.jsonl")[0]["task_text"]
    assert entries(episode, "call")[0] == logged["steps"][0]["action"]
    assert entries(episode, "returned") == logged["seen"][1:] != []


def test_a_conversations_question_has_its_right_answer_and_notes_that_name_their_sessions(tmp_path):
    saved(tmp_path / "locomo.json", locomo())
    flags = ("--env", "locomo", "--dataset", tmp_path / "locomo.json", "--arms", "empty,bm25", "--seeds", 1)
    assert cli("run", "--model", "scripted:follower", *flags, "--out", tmp_path / "run").code == 0
    held = episodes_in(tmp_path / "run")
    asked = {task["bm25"]["goal"]: task["bm25"]["answer"] for task in list(held.values()) if task["empty"]}
    assert asked == {each["question"]: each["answer"] for each in locomo()[0]["qa"][1:]}
    note = next(task["bm25"]["notes"][0] for task in held.values() if task["bm25"].get("notes"))
    session = held[1, note["author"]]["bm25"]
    assert session["outcome"] == "read"
    assert note["text"] in [text for _, text in session["changes"]]


def test_partial_credit_is_not_called_a_failure(tmp_path):
    data = tmp_path / "colours.jsonl"
    rows = [{"question": f"Which colours has flag {number}?", "answer": "red green"} for number in range(4)]
    data.write_text("\n".join(map(json.dumps, rows)))
    flags = ("--env", "qa", "--dataset", data, "--scorer", "f1", "--seeds", 1, "--tasks", 2)
    held = episodes_in(served_run(tmp_path / "run", lambda _: chat("Answer: red blue"), *flags))
    episode = held[1, 0]["empty"]
    assert (episode["outcome"], episode["measures"]) == ("partial", ["score 0.5"])


def test_a_judges_turn_follows_the_answer_and_training_and_curve_tasks_have_their_own_right_answers(tmp_path):
    answers = {f"What is {number} plus 1?": str(number + 1) for number in range(8)}
    data = tmp_path / "sums.jsonl"
    data.write_text("\n".join(json.dumps({"question": text, "answer": answers[text]}) for text in answers))
    flags = ("--env", "qa", "--dataset", data, "--scorer", "judge", "--seeds", 1)
    phases = ("--train", 4, "--tasks", 2, "--eval-every", 2)

    def answer(body):
        is_agent = "Answer the question" in body["messages"][0]["content"]
        return chat("I add.\nAnswer: many" if is_agent else "It differs.\nVerdict: incorrect")

    held = episodes_in(served_run(tmp_path / "run", answer, *flags, *phases))
    assert [task for _, task in sorted(held) if held[1, task]["empty"]] == [4, 5]
    assert len(held) == 4 + 2 + 2
    for task in held.values():
        episode = task["growing"]
        assert episode["answer"] == answers[episode["goal"].removeprefix("Question: ")]
        assert episode["steps"][0][-1] == ["role", "Judge", "It differs.\nVerdict: incorrect"]


def test_a_format_1_game_has_its_observations_with_no_simulator(tmp_path):
    run = shutil.copytree(FORMAT_1 / "game", tmp_path / "game")
    assert cli("report", run).code == 0
    episode = episodes_in(run)[1, 0]["empty"]
    assert episode["goal"].startswith("Your task is to pick up objects")
    seen = entries(episode, "seen")
    assert len(seen) == len(episode["steps"]) > 1
    assert seen[0].startswith("You are in the corridor.")
    assert seen[0].endswith("There is also a brown coat.")
    assert not any("<|" in text or "Advice" in text for text in seen)


def test_a_damaged_line_of_calls_is_named(tmp_path):
    assert cli("run", *FOLLOWER, "--seeds", 1, "--tasks", 3, "--out", tmp_path).code == 0
    log = tmp_path / "calls/empty/seed-1.jsonl"
    log.write_text(log.read_text().replace('{"task":1,', '{"task":2,'))
    assert "line 2, is damaged: it holds task 2" in cli("report", tmp_path, "--allow-unverified").err
