"""Kill scripted runs at random moments, and check that each resumes to the same bytes as an unbroken run.

    python scripts/kill_runs.py [KILLS] [--study]

KILLS is 200 by default. Each run is killed and resumed repeatedly until it finishes. The moments are drawn
from the whole length of a run, from the start of Python to the report. With --study, a 2 x 2 study is killed
instead, and each of its cells is also compared with a separate run.
"""

import argparse
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle, product
from pathlib import Path

import psutil
import tomli_w

from fieldlift.config.study import read_study

RUNS = (
    "--model scripted:follower --drift --seeds 2 --tasks 150 "
    "--arms empty,trajectory-notes,indexed,corrupt@indexed",
    "--model scripted:blind --env trading --trades 900 --seeds 2 --tasks 300 "
    "--arms empty,growing,uniform --budget 20",
)
GRID = {"model": ["scripted:follower", "scripted:blind"], "env": ["delivery", "trading"]}


def start(flags: str, folder: Path, job: str = "run") -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-m", "fieldlift", job, *flags.split(), "--out", str(folder)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def finish(run: "subprocess.Popen[bytes]") -> None:
    errors = run.communicate()[1].decode()
    assert run.returncode == 0, errors


def logs(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("seed-*.jsonl")}


def kill(run: "subprocess.Popen[bytes]") -> None:
    """Kill only the parent process, and check that its workers then exit by themselves."""
    run.send_signal(signal.SIGSTOP)  # This stops it from starting a worker after they are listed.
    workers = []
    with suppress(psutil.NoSuchProcess):
        workers = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    run.communicate()
    deadline = time.monotonic() + 20
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline, "a worker outlived its run"
                time.sleep(0.02)


def main(kills: int, scratch: Path, runs: tuple[str, ...] = RUNS, job: str = "run") -> Counter[str]:
    draws, moments, unbroken = random.Random(0), Counter[str](), {}
    for flags in runs:
        began, folder = time.monotonic(), scratch / f"unbroken-{len(unbroken)}"
        finish(start(flags, folder, job))
        unbroken[flags] = logs(folder), time.monotonic() - began
    for number, flags in enumerate(cycle(runs)):
        (expected, seconds), folder, before = unbroken[flags], scratch / str(number), dict[Path, bytes]()
        while moments.total() < kills:
            run = start(flags, folder, job)
            with suppress(subprocess.TimeoutExpired):
                run.wait(draws.uniform(0, seconds))
                finish(run)
                break
            kill(run)
            now = logs(folder)
            for name, data in now.items():
                assert expected[name].startswith(data), f"{name} differs from the unbroken run"
            for name in (name for name in before if "episodes" in name.parts):
                assert now[name].count(b"\n") >= before[name].count(b"\n"), f"{name} lost an episode"
            moments["with all logged" if now == expected else "part-way" if now else "with none logged"] += 1
            before = now
            if now == expected:
                break
        finish(start(flags, folder, job))
        assert logs(folder) == expected
        assert (folder / "report/report.html").exists()
        if moments.total() == kills:
            break
    return moments


def kill_study(kills: int, scratch: Path, tasks: int = 150) -> Counter[str]:
    flags, file = f"--seeds 2 --tasks {tasks} --arms empty,growing,irrelevant", scratch / "study.toml"
    file.write_text(tomli_w.dumps({"grid": GRID}))
    moments = main(kills, scratch, (f"{file} {flags}",), "study")
    for cell, (model, env) in zip(read_study(str(file), {}).cells, product(*GRID.values()), strict=True):
        finish(start(f"--model {model} --env {env} {flags}", alone := scratch / cell.name))
        assert logs(alone), f"{alone} has no logs"
        assert logs(alone) == logs(scratch / "unbroken-0/cells" / cell.name), f"{cell.label} differs"
    return moments


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("kills", nargs="?", type=int, default=200)
    parser.add_argument("--study", action="store_true")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        found = (kill_study if asked.study else main)(asked.kills, Path(name))
    print(f"Every run resumed to the same bytes. Kills: {dict(found)}")
