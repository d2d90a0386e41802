"""The tasks that are left out because they failed, and how far their outcomes could have moved each lift."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from statistics import mean

import numpy as np

from fieldlift.analysis.stamps import Stamp
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.wording import interval_text
from fieldlift.config.config import Config
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.runs.faults import left_out

MAX_STAMPED = 3  # lifts in the stamp
FEW = 0.01  # If no more than this share of the tasks is left out, the stamp is a limit and not an alarm.


@dataclass(frozen=True)
class LiftRange:
    """A lift in points, and its range if the tasks that it leaves out had been played, with any outcomes."""

    arm: Arm
    tasks: int
    mean_pp: float
    range_pp: tuple[float, float]


def lift_ranges(config: Config, results: Results) -> list[LiftRange]:
    return [_lift_range(config, results, arm) for arm in results.lifts] if results.faults else []


def _lift_range(config: Config, results: Results, arm: Arm) -> LiftRange:
    """At worst the baseline wins each such task and the arm loses it. Seeds count equally, as in the lift."""
    gaps = np.ma.filled(results[arm].success - results[BASELINE].success, 0).sum(axis=1)
    played = results.played(arm, BASELINE).sum(axis=1)
    missing = [_missing(config, results, StreamId(arm, seed)) for seed in results.seeds]
    lows = []
    highs = []
    for gap, known, unknown in zip(gaps.tolist(), played.tolist(), missing, strict=True):
        if known or unknown:
            lows.append((Fraction(gap) - unknown) / (known + unknown))
            highs.append((Fraction(gap) + unknown) / (known + unknown))
    ends = float(100 * mean(lows)), float(100 * mean(highs))
    return LiftRange(arm, sum(missing), results.lifts[arm].mean_pp, ends)


def _missing(config: Config, results: Results, id: StreamId) -> int:
    """Count the tasks that a stream would have had. It may play only a sample, or have stopped early."""
    if results.looks and id.seed not in results.seeds_of(id.arm):
        return 0
    tasks = {task for seed, task in left_out(results.faults) if seed == id.seed}
    return len(tasks.intersection(config.tasks_of(id)))


def scored_counts(config: Config, results: Results) -> list[int]:
    """Return how many of the reported tasks each seed has, with any that are left out."""
    return [min(results.tasks, config.layout(seed).tests) for seed in results.seeds]


def left_out_stamps(config: Config, results: Results) -> Iterator[Stamp]:
    if failed := Counter(fault.arm for fault in results.learning_faults):
        counts = ", ".join(f"{count:,} in {results.labels.get(arm, arm)}" for arm, count in failed.items())
        untaught = "Some tasks failed before the test, so a memory may have learned less than it could"
        yield Stamp(f"{untaught}: {counts}.", brief=f"{untaught}.")
    if not results.faults:
        return
    count = len(left_out(results.faults))
    total = sum(scored_counts(config, results))
    verb = "is" if count == 1 else "are"
    stamp = f"{count:,} of the {total:,} tasks could not be played, and {verb} left out of every arm."
    ranges = [each for each in lift_ranges(config, results) if each.arm in results.main_arms]
    named = [f"{interval_text(each.range_pp)} for {each.arm.label}" for each in ranges[:MAX_STAMPED]]
    if len(ranges) > MAX_STAMPED:
        named.append("the full report has the rest")
    text = f"{stamp} With any outcome there, the lift would be {'; '.join(named)}." if named else stamp
    yield Stamp(text, "limit" if count <= FEW * total else "alarm", brief=stamp)


def left_out_notes(results: Results) -> Iterator[str]:
    """Name every such task. Those with the same cause in the same arms share a sentence."""
    arms = defaultdict[tuple[int, int, str], list[str]](list)
    for fault in (*results.learning_faults, *results.faults):
        arms[fault.seed, fault.task, fault.cause].append(fault.arm)
    tasks = defaultdict[tuple[str, str], list[tuple[int, int]]](list)
    for (seed, task, cause), names in arms.items():
        tasks[", ".join(names), cause].append((seed, task))
    for (listed, cause), alike in tasks.items():
        yield f"Left out: {name_tasks(alike)}, which failed in {listed} {cause}."


def name_tasks(tasks: Iterable[tuple[int, int]]) -> str:
    """Take pairs of a seed and a task's index."""
    return ", ".join(f"task {task} of seed {seed}" for seed, task in tasks)
