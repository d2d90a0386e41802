"""Measure what --exact costs in bfloat16, and compare its episodes with those of the reference alone.

    python scripts/exact_cost.py [TASKS]

The script needs vLLM. It runs one command with and without --exact, on one thread. Then the reference plays
the same tasks by itself, one at a time.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from fieldlift.analysis.render.markdown import markdown_table
from fieldlift.cli.output import Console
from fieldlift.config.loading import build_config
from fieldlift.jobs.complete import complete
from fieldlift.parity.gate import parity_status
from fieldlift.runs.folder import RunFolder

WORKLOAD = {
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "dtype": "bfloat16",
    "difficulty": "easy",
    "seeds": 2,
}


def timed_run(settings, folder, *flags):
    options = [f"--{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "fieldlift", "run", "--engine=vllm", *options, *flags]
    before = os.times()
    subprocess.run([*command, "--out", folder.path], stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def run_reference(settings, folder):
    helpers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "reference_engine.py"))
    with (
        helpers["reference_as_engine"](),
        patch("fieldlift.executors.local.in_child", lambda work, *arguments, **_: work(*arguments)),
        Console() as console,
    ):
        config = build_config(settings, {"engine": "hf", "window": 1})
        complete(config, {}, folder, console, allow_unverified=True, play_only=True)


def episodes(folder):
    paths = sorted(folder.path.glob("episodes/*/*.jsonl"))
    return [line for path in paths for line in path.read_bytes().splitlines()]


def figures(folder, seconds, reference):
    manifest = folder.manifest()
    (launch,), parity = manifest.launches, parity_status(folder, manifest).parity
    speed, checks = launch.speed, parity.arms.values()
    differ = [ours != theirs for ours, theirs in zip(episodes(folder), episodes(reference), strict=True)]
    return {
        "verdict": parity.verdict,
        "near-ties": sum(len(check.near_ties) for check in checks),
        "scored draws": sum(check.draws for check in checks),
        "largest error in a lead": f"{max(check.max_lead_error for check in checks):.2f}",
        "episodes that differ from the reference's": f"{sum(differ)} of {len(differ)}",
        "draws": speed.decisions,
        "close draws": speed.close_draws,
        "unseen draws": speed.unseen_prompts,
        "processor seconds in the whole command": round(seconds),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tasks", nargs="?", type=int, default=120)
    settings = WORKLOAD | vars(parser.parse_args())
    os.environ.update(OMP_NUM_THREADS="1", VLLM_CPU_OMP_THREADS_BIND="nobind")
    scratch = Path(tempfile.mkdtemp(prefix="fieldlift-exact-"))
    plain, exact, reference = (RunFolder(scratch / name) for name in ("plain", "exact", "reference"))
    seconds = timed_run(settings, plain), timed_run(settings, exact, "--exact")
    run_reference(settings, reference)
    left, right = (figures(*each, reference) for each in zip((plain, exact), seconds, strict=True))
    rows = [[name, str(left[name]), str(right[name])] for name in left]
    print(markdown_table(["", "without `--exact`", "with it"], rows))


if __name__ == "__main__":
    main()
