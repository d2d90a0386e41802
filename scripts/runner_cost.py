"""Measure the runner's overhead, with a real tokenizer, no prompt cache and an engine that answers instantly.

    python scripts/runner_cost.py [TASKS ...]
    python scripts/runner_cost.py --methods [ARM ...]

Each size is a complete run of 10 seeds. The worker and the process that writes the folder share one core.
The script needs Linux. With 30,000 tasks, its temporary folder takes about 4 GB.

With --methods, each memory method runs alone on one seed, for 1,000 and for 10,000 tasks. The scripted
follower acts, and the tests' scripted writer writes. The ratio of the CPU times should be at most 12.
"""

import os
import resource
import runpy
import sys
import tempfile
from functools import cache
from pathlib import Path
from time import process_time
from unittest.mock import patch

import psutil

from fieldlift.cli.output import Console
from fieldlift.config.config import Config
from fieldlift.config.writer_prompts import read_prompts
from fieldlift.executors.local import Executor
from fieldlift.field.arms.kinds import KINDS
from fieldlift.jobs.driver import RunDriver
from fieldlift.models.base import Engine
from fieldlift.models.scripted import END, ScriptedEngine
from fieldlift.runner.worker import work
from fieldlift.runs.folder import RunFolder
from fieldlift.runs.manifest import Manifest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# With the gate off, every task makes a deposit, so the field grows as fast as it can.
WORKLOAD = {"difficulty": "easy", "arms": "empty,growing,uniform", "gate": "off", "prompt_cache": 0}
METHODS = [
    *(name for name, kind in KINDS.items() if kind.method and not kind.library),
    "cheatsheet+nearest=3",
]
METHOD_WORKLOAD = {"difficulty": "easy", "seeds": 1, "prompt_cache": 0, "full_history_budget": 1000}
METHOD_WORKLOAD["slot_budget"] = 400


class InstantEngine(Engine):
    def score(self, queries):
        return [[0.0] * len(query.candidates) for query in queries]


def scripted_reply(_, prompt, seed):
    return _scribe()(prompt.partition("<|user|>\n")[2].partition(END)[0])


@cache
def _scribe():
    return runpy.run_path(Path(__file__).parents[1] / "tests" / "scribe.py")["scribe"]


def instant_work(*arguments):
    """Run the worker, and add a last round that reports its CPU seconds and its initial and peak memory."""
    with (
        patch("fieldlift.models.backend.Backend.load_engine", return_value=InstantEngine()),
        patch.object(ScriptedEngine, "_reply", scripted_reply),
    ):
        for number, round in enumerate(work(*arguments)):
            if not number:
                began, at_start = process_time(), psutil.Process().memory_info().rss
            yield round
    round.played.clear()
    round.facts.update(seconds=str(process_time() - began), at_start=str(at_start), peak=str(peak()))
    yield round


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


class InstantExecutor(Executor):
    def map(self, _, jobs, log):
        import runner_cost  # A child process can't import __main__.

        return super().map(runner_cost.instant_work, jobs, log)


def timed_run(config):
    """Return the CPU seconds of both processes, the launch's record, and the worker's own figures."""
    manifest = Manifest.new(config, [], {})
    with tempfile.TemporaryDirectory() as scratch, Console() as console:
        folder = RunFolder(Path(scratch))
        folder.save(manifest)
        began = process_time()
        RunDriver(folder, manifest, {}, console, InstantExecutor()).run_until(config.tasks)
        writing = process_time() - began
    (launch,) = manifest.launches
    worker = {name: float(value) for name, value in launch.engine.items()}
    return worker["seconds"] + writing, launch, worker


def measure_method(arm):
    settings = {"model": "scripted:follower", "arms": arm, "writer_prompts": read_prompts(None)}
    short, long = (timed_run(Config(tasks=n, **settings, **METHOD_WORKLOAD))[0] for n in (1_000, 10_000))
    print(
        f"{arm}: {short:.1f} s for 1,000 tasks, {long:.1f} s for 10,000; {long / short:.1f} times", flush=True
    )


def measure(tasks):
    config = Config(model=MODEL, engine="hf", tasks=tasks, **WORKLOAD)
    seconds, launch, worker = timed_run(config)
    print(
        f"{tasks:,} tasks a stream: {launch.speed.decisions / seconds:,.0f} decisions a second; "
        f"{1000 * seconds / tasks / len(config.streams):.2f} ms a task; "
        f"{(worker['peak'] + peak()) / 1e6:,.0f} MB at the peak, of which {worker['at_start'] / 1e6:,.0f} MB "
        "was the worker at its start",
        flush=True,
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    if sys.argv[1:2] == ["--methods"]:
        for name in sys.argv[2:] or METHODS:
            measure_method(name)
    else:
        for size in sys.argv[1:] or (300, 3_000, 30_000):
            measure(int(size))
