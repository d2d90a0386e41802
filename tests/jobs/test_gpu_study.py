"""The whole `gpu` study against a mock that writes long thoughts and loses half of its games."""

import json
import re
import shutil
from importlib.util import find_spec
from itertools import count

import pytest

from fieldlift.config.loading import STUDIES
from fieldlift.field.arms.arm import StreamId
from fieldlift.records import from_action
from fieldlift.runs.folder import RunFolder
from tests.helpers import cli, lines
from tests.mock_server import chat, serving

pytestmark = [
    pytest.mark.integration,
    pytest.mark.slow,
    pytest.mark.usefixtures("no_figures"),
    pytest.mark.skipif(not find_spec("alfworld"), reason="the extra alfworld is not installed"),
]

SIZES = ("--seeds", 1, "--tasks", 4)
THOUGHT = "Let me think about what is known so far, and what could come next. " * 20
LESSON = re.compile(r"wisdom\d+")


class Model:
    """It knows the expert's actions on every second task, and gives each lesson that it writes a number."""

    def __init__(self):
        self.plans = {}
        self.lessons = count()

    def learn(self, folder):
        config = folder.manifest().config
        env = config.environment(1)
        for episode in list(folder.episodes(StreamId(config.arms[0], 1)))[::2]:
            self.plans[env.task_at(episode.task).text] = [step.action for step in episode.steps]

    def answer(self, _, body):
        messages = body["messages"]
        first = next(message["content"] for message in messages if message["role"] == "user")
        if "An agent works through a stream of tasks" in first:
            return 200, chat(self._written(first))
        plan = next((plan for text, plan in self.plans.items() if first.startswith(text)), [])
        step = sum(message["role"] == "assistant" for message in messages)
        if body.get("tools"):
            return 200, _moved(from_action(plan[step]) if plan[step:] else "I can't do that.")
        if ways := re.search(r"^Ways: (.+)\.$", first, re.MULTILINE):
            options = ways[1].split(", ")
            return 200, chat(f"<think>{THOUGHT}</think>{options[body.get('seed', 0) % len(options)]}")
        if '"Answer: "' in messages[0]["content"]:  # Here the notes come before the task.
            plan = self.plans.get(first.splitlines()[-1])
            return 200, chat(f"{THOUGHT * 20}\nAnswer: {plan[0] if plan else -1}")
        return 200, chat(f"{THOUGHT}\nAction: {plan[step] if plan[step:] else 'look'}")

    def _written(self, prompt):
        lesson = f"Remember wisdom{next(self.lessons)} before you act."
        asked = prompt[-900:]
        if "Harmful:" in asked:
            return f"Lesson: {lesson}\nHelpful: none\nHarmful: none"
        if "Title:" in asked:
            return f"Title: Care\nWhen: always\nContent: {lesson}"
        if "ADD:" in asked:
            return f"ADD: {lesson}"
        return "\n".join(f"Remember {each} before you act." for each in LESSON.findall(prompt + lesson))


def _moved(move):
    if isinstance(move, str):
        return chat(move)
    answer = chat(THOUGHT, "tool_calls")
    function = {"name": move.name, "arguments": json.dumps(move.arguments)}
    answer["choices"][0]["message"]["tool_calls"] = [{"id": "x", "function": function}]
    return answer


def test_it_finishes_and_every_methods_slot_holds_what_it_learned(real_data, tmp_path):
    games = tmp_path / "games"
    for scene in ("424", "308"):  # These small scenes open quickly.
        for task in sorted(real_data.glob(f"alfworld/*/*/*-{scene}"))[:2]:
            shutil.copytree(task, games / task.name, copy_function=shutil.copyfile)
    sums = tmp_path / "sums.jsonl"
    rows = [{"problem": f"What is {n} times 7?", "solution": "Multiply.", "answer": n * 7} for n in range(9)]
    sums.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    study = STUDIES["gpu"].read_text().replace("~/.cache/alfworld/json_2.1.1/valid_unseen", str(games))
    study = study.replace("AI-MO/aimo-validation-aime", str(sums)).replace('dataset_split = "train"', "")
    (tmp_path / "gpu.toml").write_text(study)

    model = Model()
    data = {
        "alfworld": ("--env-arg", f"games={games}"),
        "qa": ("--dataset", sums),
        "bfcl": ("--env-arg", "categories=base"),
    }
    for env, flags in data.items():
        expert = ("--model", "scripted:expert", "--arms", "empty", "--out", tmp_path / env)
        assert cli("run", "--env", env, *flags, *SIZES, *expert).code == 0
        model.learn(RunFolder(tmp_path / env))
    with serving() as mock:
        mock.context = 262_144
        mock.answer = model.answer
        served = ("--model", "big", "--base-url", mock.url)
        result = cli("study", tmp_path / "gpu.toml", *served, *SIZES, "--out", tmp_path / "study")
    assert result.code == 0, result.err

    cells = sorted((tmp_path / "study/cells").iterdir())
    assert len(cells) == 4
    for cell in cells:
        for log in cell.glob("episodes/*/seed-1.jsonl"):
            episodes = lines(log)
            assert not any(episode.get("fault") for episode in episodes), log
            assert "delivery" in cell.name or [each["success"] for each in episodes] == [True, False] * 2, log
        for arm in ("reasoning-bank", "expel", "cheatsheet", "ace"):
            *earlier, last = lines(cell / "calls" / arm / "seed-1.jsonl")
            replies = [call["text"] for line in earlier for call in line["calls"] if call["role"] == "writer"]
            prompt = next(call["prompt"] for call in last["calls"] if call["role"] == "actor")
            assert set(LESSON.findall(prompt)) & set(LESSON.findall(" ".join(replies))), (cell.name, arm)
