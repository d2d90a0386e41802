"""Time a run against a mock server whose delay is proportional to its reply.

    PYTHONPATH=. python scripts/uneven_replies.py [TASKS [SECONDS_PER_TOKEN]]

It plays `reasoning-bank` on 16 seeds, with episodes of 6 to 30 steps, actions of 20 to 60 tokens and
reflections of 300 to 700. A stream's own time is the sum of its replies' delays. The exit code is 1 if the
run takes over 1.3 times the longest of those.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from fieldlift import WORKED, Observation, Outcome

SEEDS = 16
TARGET = 1.3


class Corridor:
    instructions = "Walk to the end of the corridor."

    def __init__(self, seed):
        self.seed = seed

    def task(self, index):
        return {"floor": str(index)}, f"Floor {index} of house {self.seed}."

    def start(self, index):
        self.doors = self.left = Random(f"{self.seed} {index}").randint(6, 30)
        return self

    def observe(self):
        return Observation("Action", f"{self.left} doors are left.", ("walk", "run")) if self.left else None

    def act(self, action):
        self.left -= 1
        return WORKED

    def outcome(self):
        return Outcome(True, self.doors)


def reply(body, seconds_per_token):
    prompt = "\n".join(message["content"] for message in body["messages"])
    draws = Random(body.get("seed", 0))
    if "Title:" in body["messages"][-1]["content"]:
        text, tokens = "Title: Walk\nWhen: always\nContent: Keep walking.", draws.randint(300, 700)
    else:
        text, tokens = "Answer: walk", draws.randint(20, 60)
    limit = body.get("max_completion_tokens") or body["max_tokens"]
    finish = "length" if tokens > limit else "stop"
    tokens = min(tokens, limit)
    time.sleep(tokens * seconds_per_token)
    usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": tokens}
    return 200, {"choices": [{"message": {"content": text}, "finish_reason": finish}], "usage": usage}


def generated_tokens(log):
    tasks = map(json.loads, log.read_text().splitlines())
    return sum(call["unseen_tokens"] for task in tasks for call in task["calls"])


def main(tasks=6, seconds_per_token=0.01):
    from tests.mock_server import serving

    with serving() as mock, TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        mock.answer = lambda _, body: reply(body, seconds_per_token)
        flags = f"--base-url {mock.url} --model mock --server-api chat --agent react --arms reasoning-bank"
        flags += f" --seeds {SEEDS} --tasks {tasks} --writer-tokens 1024"
        command = [sys.executable, "-m", "fieldlift", "run", "--env", f"{__file__}:Corridor", *flags.split()]
        subprocess.run([*command, "--out", folder], stdout=subprocess.DEVNULL, check=True)
        launches = json.loads((folder / "run.json").read_text())["launches"]
        seconds = sum(launch["speed"]["seconds"] for launch in launches)
        own = max(map(generated_tokens, folder.glob("calls/*/*.jsonl"))) * seconds_per_token
    print(f"The run took {seconds:.1f} s, with at most {mock.max_active} requests in flight.")
    print(f"The slowest stream's own time is {own:.1f} s, so the run took {seconds / own:.2f} times that.")
    return seconds > TARGET * own


if __name__ == "__main__":
    sys.exit(main(*map(json.loads, sys.argv[1:])))
