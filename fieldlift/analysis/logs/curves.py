"""Success and lift along the stream of tasks, for logs that give the tasks' order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import fmean

from fieldlift.analysis.logs.paired import Pairs
from fieldlift.data.logs.log import Group
from fieldlift.data.logs.outcomes import Score

Values = list[float | None]


@dataclass(frozen=True)
class Curve:
    """Means over seeds on an arm's first task, its second, and so on. They are None where no seed has one."""

    arm: str
    success: Values
    lift_pp: Values | None  # over the baseline on the same tasks, wherever the baseline met them


def curves_of(group: Group, baseline: str) -> list[Curve]:
    curves = []
    for arm, runs in group.arms.items():
        has_lift = arm != baseline and baseline in group.arms
        gaps = Pairs.of(group, [arm], [baseline]).gaps if has_lift else {}
        in_order = [
            list(map(found.get, runs.get(seed) or next(iter(runs.values())))) for seed, found in gaps.items()
        ]
        success = _by_place([list(run.values()) for run in runs.values()], 1)
        curves.append(Curve(arm, success, _by_place(in_order, 100) or None))
    return curves


def mean_of(values: Sequence[float | Score | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def parts(length: int) -> list[range]:
    """Divide a stream into two to five parts, with at least ten tasks in each if there are enough."""
    count = min(length, max(2, min(5, length // 10)))
    return [range(math.ceil(n * length / count), math.ceil((n + 1) * length / count)) for n in range(count)]


def _by_place(runs: list[list[Score | None]], scale: int) -> Values:
    return [None if (found := mean_of(scores)) is None else scale * found for scores in zip_longest(*runs)]
