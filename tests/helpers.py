import io
import json
import subprocess
import sys
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, fields
from unittest.mock import patch

import numpy as np

from fieldlift.analysis.stats.results import ArmResults, Results
from fieldlift.cli import main
from fieldlift.config.loading import build_config
from fieldlift.executors.child import in_child
from fieldlift.runner.worker import Start, work

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLLOWER = ("--model", "scripted:follower", "--difficulty", "easy")
COMMAND = (sys.executable, "-m", "fieldlift")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def prose(self):
        """Standard output on one line, since the summary wraps its sentences."""
        return " ".join(self.out.split())

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def cli(*arguments, separate=()):
    """Run the command line with its workers in this process, which is quick and lets a test plant faults.

    The functions in `separate` still get a process of their own.
    """

    def start(function, *arguments, **options):
        return in_child(function, *arguments, **options) if function in separate else function(*arguments)

    out, err = io.StringIO(), io.StringIO()
    with (
        patch("sys.argv", ["fieldlift", *map(str, arguments)]),
        patch("fieldlift.executors.local.in_child", start),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            return Result(stop.code, out.getvalue(), err.getvalue())
    raise AssertionError("main() returned")


def vllm_cli(*arguments):
    """vLLM can start only once in a process. The other steps share this one, and its slow imports."""
    return cli(*arguments, separate=[work])


def real_cli(*arguments, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    return Result(done.returncode, done.stdout, done.stderr)


def environment(seed, **settings):
    return build_config(settings).environment(seed)


def played(**settings):
    """Episodes by (arm, seed), through the real scheduler and with no folder."""
    config = build_config({"model": "scripted:follower"}, settings)
    streams = defaultdict(list)
    for round in work(config, [Start(id) for id in config.streams], {}):
        for id, item in round.played:
            streams[id.arm, id.seed].append(item.episode)
    return dict(streams)


def success(streams, arm):
    wins = [e.success for (name, _), episodes in streams.items() if name == arm for e in episodes]
    return 100 * sum(wins) / len(wins)


def lines(path):
    """Read a log. Any prompts are made whole, by the rule in docs/run-folder.md."""
    records = [json.loads(line) for line in path.read_text().splitlines()]
    for record in records if path.parent.parent.name == "calls" else ():
        previous = defaultdict(str)
        for call in record["calls"]:
            start = previous[call["role"]][: call.pop("shared_start", 0)]
            call["prompt"] = previous[call["role"]] = start + call["prompt"]
    return records


def rewrite(path, change):
    records = lines(path)
    change(records)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def logs(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*/seed-*.jsonl")}


def parity_json(folder):
    return json.loads((folder / "parity.json").read_text())


def results(**successes):
    arms = {
        name: ArmResults(**{field.name: np.array(rows, dtype=int) for field in fields(ArmResults)})
        for name, rows in successes.items()
    }
    seeds, tasks = np.shape(next(iter(successes.values())))
    return Results(list(range(seeds)), tasks, arms)
