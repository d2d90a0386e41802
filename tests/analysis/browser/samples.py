"""Small runs of a game and of tools, played by a mock server, and a reader of a page's episodes."""

import base64
import gzip
import json
import re
from pathlib import Path

from fieldlift.seeding import Draws
from tests.helpers import cli
from tests.mock_server import chat, serving

EXAMPLES = Path(__file__).parents[3] / "examples"
BUNDLE = re.compile(r"""data-seed="(\d+)" data-rows='([^']*)' id="packed-\d+">([^<]*)<""")
REMEDIES = ["refund", "repair", "replace"]


def episodes_in(run):
    """Return the episodes that a run's page holds, by seed and task, and then by arm."""
    page = (run / "report/report.html").read_text()
    arms = [arm["name"] for arm in json.loads(re.search("data-about='([^']*)'", page)[1])["arms"]]
    held = {}
    for seed, rows, packed in BUNDLE.findall(page):
        tasks = json.loads(gzip.decompress(base64.b64decode(packed)))
        for row, episodes in zip(json.loads(rows), tasks, strict=True):
            held[int(seed), row[0]] = dict(zip(arms, episodes, strict=True))
    return held


def entries(episode, *kinds):
    return [content for step in episode["steps"] for kind, _, content in step if kind in kinds]


def served_run(out, answer, *flags):
    with serving() as mock:
        mock.answer = lambda _, body: (200, answer(body))
        model = ("--model", "mock", "--server-api", "chat", "--base-url", mock.url)
        result = cli("run", *model, *flags, "--out", out)
    assert result.code == 0, result.err
    return out


def game_run(out, seeds=2, tasks=8):
    env = ("--env", f"{EXAMPLES}/frozen_lake.py:FrozenLake", "--agent", "react")
    return served_run(out, _walk, *env, "--seeds", seeds, "--tasks", tasks)


def tool_run(out, seeds=2, tasks=8):
    env = ("--env", f"{EXAMPLES}/returns_desk.py:ReturnsDesk")
    return served_run(out, _at_the_desk, *env, "--seeds", seeds, "--tasks", tasks)


def _walk(body):
    """Follow the first note, or else wander."""
    messages = body["messages"]
    note = re.search(r"^\[\d.*", messages[:2][-1]["content"], re.MULTILINE)
    noted = re.findall(r"Action: (\w+)", note[0]) if note else []
    taken = sum(message["role"] == "assistant" for message in messages)
    if taken < len(noted):
        return chat(f"A note says that {noted[taken]} worked here.\nAction: {noted[taken]}")
    move = Draws(body.get("seed", 0)).pick(["down", "right", "down", "right", "swim"])
    return chat(f"The goal is below me and to my right. I will try to go {move}.\nAction: {move}")


def _at_the_desk(body):
    """Play the customer, or a clerk who asks for the order and then takes a note's remedy or guesses."""
    first, last = (body["messages"][place]["content"] for place in (0, -1))
    if order := re.search(r"Your order number is (\d+)", first):
        return chat(f"It is {order[1]}." if "order" in last else "Hello, this thing broke after a week.")
    if body["messages"][-1]["role"] == "tool":
        return chat("That is settled. Goodbye.")
    given = re.search(r"It is (\d+)", last)
    if not given:
        return chat("What is your order number?")
    noted = re.search(r'"remedy": "(\w+)"', first)
    remedy = noted[1] if noted else Draws(body.get("seed", 0)).pick(REMEDIES)
    call = {"name": "settle", "arguments": json.dumps({"order": int(given[1]), "remedy": remedy})}
    answer = chat(f"I think that the remedy is to {remedy} it.", "tool_calls")
    answer["choices"][0]["message"]["tool_calls"] = [{"id": "a", "type": "function", "function": call}]
    return answer
