"""Time a slow simulator in the worker and in parallel processes, and check that the episodes are the same.

    python scripts/slow_simulator.py [WORKERS [ALFWORLD_FOLDER]]

The agent is `scripted:random`, on one arm so that the cache of steps saves nothing. The wall time leaves
out starting the processes, and the processor time includes it.
"""

import os
import sys
import time
from random import Random

from fieldlift import WORKED, Observation, Outcome
from fieldlift.config.loading import build_config, merge_settings
from fieldlift.resolve.pipeline import with_data
from fieldlift.resolve.resolved import Resolved
from fieldlift.runner.worker import Start, work


class Waits:
    """Like a simulator behind a socket: it takes half a second to start a task, and a tenth for a step."""

    instructions = "Follow the signs."

    def __init__(self, seed):
        self.seed = seed

    def task(self, index):
        return {"level": str(index)}, f"Level {index}."

    def start(self, index):
        time.sleep(0.5)
        self.random, self.right = Random(f"{self.seed} {index}"), []
        return self

    def observe(self):
        self.way = self.random.choice(["left", "right"])
        return None if len(self.right) == 10 else Observation("Action", f"Go {self.way}.", ("left", "right"))

    def act(self, action):
        time.sleep(0.1)
        self.right.append(action == self.way)
        return WORKED

    def outcome(self):
        return Outcome(all(self.right), 10, score=sum(self.right) / 10)


def measure(settings, workers):
    given = {"model": "scripted:random", "arms": "empty", "context": 10**6, "env_workers": workers}
    (resolved,) = with_data(Resolved(build_config(merge_settings(given | settings))))
    config, used = resolved.config, sum(os.times()[:4])
    # Each live attempt starts one process. The run doesn't play this seed.
    warm = [config.environment(1000).start(index) for index in range(max(1, workers))]
    assert all(attempt.observe() for attempt in warm)
    del warm
    began = time.perf_counter()
    rounds = work(config, [Start(id) for id in config.streams], {})
    episodes = {(id, each.episode.task): each.episode for round in rounds for id, each in round.played}
    wall, processor = time.perf_counter() - began, sum(os.times()[:4]) - used
    steps = sum(len(episode.steps) for episode in episodes.values())
    print(f"--env-workers {workers}: {steps} steps in {wall:.1f} s, {processor:.1f} s on the processor")
    return wall, episodes


if __name__ == "__main__":
    workers = int(sys.argv[1]) if sys.argv[1:] else 8
    settings = {"env": f"{__file__}:Waits", "seeds": 4, "tasks": 16}
    if sys.argv[2:]:
        settings = {"env": "alfworld", "games": sys.argv[2], "max_steps": 20, "seeds": 2, "tasks": 8}
    (serial, expected), (parallel, episodes) = measure(settings, 0), measure(settings, workers)
    if episodes != expected:
        sys.exit("The episodes differ.")
    print(f"{serial / parallel:.2f} times as fast, with the same episodes.")
