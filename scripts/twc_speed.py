"""Compare TWC's steps a second through fieldlift with those of the bare package, and measure a run's memory.

    python scripts/twc_speed.py [TASKS ...]

For each size and scripted agent, `fieldlift run` plays `empty` and `growing` on one seed. The package then
replays the logged actions alone. The two take turns, and each figure is the median of the turns.

Both times include starting Java and making each game, and neither includes starting Python or its imports.
fieldlift's is the time that the run records, from the worker's first task to its last. "Whole command" adds
start-up, the replay and the report. Memory is the peak of the sum over every process, including Java.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
from textworld_express import TextWorldExpressEnv

from fieldlift.resolve.simulators import memory_of

PARAMETERS = "numLocations=1,numItemsToPutAway=2,includeDoors=0,limitInventorySize=0"
AGENTS = ("scripted:expert", "scripted:random", "scripted:follower")
TURNS = 3


def through_fieldlift(agent, tasks, folder):
    command = [sys.executable, "-m", "fieldlift", "run", "--env", "twc", "--model", agent]
    command += ["--seeds", "1", "--tasks", str(tasks), "--out", str(folder)]
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, memory_of(process))
            time.sleep(0.2)
    assert process.returncode == 0
    (launch,) = json.loads((folder / "run.json").read_text())["launches"]
    return launch["speed"]["seconds"], time.perf_counter() - began, peak


def bare(episodes):
    began, env = time.perf_counter(), TextWorldExpressEnv()
    env.load("twc", PARAMETERS)
    for episode in episodes:
        env.reset(int(episode["task_id"].rpartition("-")[2]), "train")
        for step in episode["steps"]:
            info = env.step(step["action"])[3]
        assert info["tasksuccess"] == episode["success"]
    seconds = time.perf_counter() - began
    java = env._gateway.java_process
    del env
    java.kill()
    java.wait()
    return seconds


def turn(agent, tasks):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        playing, whole, peak = through_fieldlift(agent, tasks, folder)
        logs = folder.glob("episodes/*/*.jsonl")
        episodes = [json.loads(line) for log in logs for line in log.read_text().splitlines()]
    steps, alone = sum(len(episode["steps"]) for episode in episodes), bare(episodes)
    return steps / alone, steps / playing, alone / playing, alone / whole, peak / 1e6


def measure(agent, tasks):
    columns = list(zip(*(turn(agent, tasks) for _ in range(TURNS)), strict=True))
    alone, playing, ratio, whole, peak = map(median, columns)
    print(
        f"| `{agent}` | {tasks:,} | {alone:,.0f} | {playing:,.0f} | {ratio:.2f} ({min(columns[2]):.2f} to "
        f"{max(columns[2]):.2f}) | {whole:.2f} | {peak:,.0f} MB |",
        flush=True,
    )


if __name__ == "__main__":
    print("| agent | tasks an arm | bare steps a second | fieldlift's | ratio | whole command | memory |")
    for agent in AGENTS:
        for size in sys.argv[1:] or (100, 1_000):
            measure(agent, int(size))
