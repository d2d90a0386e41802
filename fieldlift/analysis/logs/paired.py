"""Compare arms on the tasks that they share. A pair is one task on one seed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from statistics import mean, median_low
from typing import Literal

import numpy as np
from scipy import stats

from fieldlift.analysis.logs.exact import exact_interval, exact_p
from fieldlift.analysis.stats.contrast import Contrast, finding_of, holm
from fieldlift.analysis.stats.estimate import Estimate, estimate
from fieldlift.analysis.stats.lift import sign_test, t_factor
from fieldlift.data.logs.log import Runs
from fieldlift.data.logs.outcomes import Score

# What an interval covers.
Over = Literal["tasks", "seeds", "seeds and tasks"]
FEW_TASKS = 10  # on which the arms differ
ROUNDING = 1e-6  # Rates that differ by less may be one rate in single precision.


def ran_once(arm: Runs) -> bool:
    """Whether an arm has one run, with a row for each task."""
    return len(arm) == 1 and "" not in next(iter(arm.values()))


def run_for(arm: Runs, seed: str, seeds: Collection[str]) -> dict[str, Score | None]:
    """An arm that ran once, as a greedy baseline often does, is paired by task with each run of the other."""
    if ran_once(arm) and len(seeds) > 1:
        return next(iter(arm.values()))
    return arm.get(seed, {})


@dataclass(frozen=True)
class Pairs:
    gaps: dict[str, dict[str, Score]]  # by seed, and then by task
    all_or_nothing: bool  # whether every score is 0 or 1
    short: Sequence[str] = ()  # the seeds that are left out for having too few pairs

    @classmethod
    def of(cls, plus: Sequence[Runs], minus: Sequence[Runs]) -> "Pairs":
        """Subtract some arms' scores from others', on the tasks for which all of them have a score."""
        gaps, whole = defaultdict[str, dict[str, Score]](dict), True
        seeds = max((*plus, *minus), key=len)
        for seed in seeds:
            runs = [run_for(arm, seed, seeds) for arm in (*plus, *minus)]
            for task in sorted(runs[0]):
                scores = [score for each in runs if (score := each.get(task)) is not None]
                if len(scores) == len(runs):
                    gaps[seed][task] = sum(scores[: len(plus)]) - sum(scores[len(plus) :])
                    whole = whole and all(score in (0, 1) for score in scores)
        # Seeds count equally, so a run that crashed after two tasks would let those two sway the lift.
        # The median is over pairs, since most of the runs may have crashed.
        usual = median_low([len(run) for run in gaps.values() for _ in run] or [0])
        short = [seed for seed, run in gaps.items() if len(run) < usual / 2]
        return cls({seed: run for seed, run in gaps.items() if seed not in short}, whole, short)

    @property
    def count(self) -> int:
        return sum(map(len, self.gaps.values()))

    @cached_property
    def by_seed(self) -> list[Fraction]:
        return [Fraction(sum(run.values()), len(run)) for run in self.gaps.values()]

    @cached_property
    def by_task(self) -> list[Fraction]:
        """Each task's mean gap. A task counts once, however many seeds repeat it."""
        found = defaultdict[str, list[Score]](list)
        for run in self.gaps.values():
            for task, gap in run.items():
                found[task].append(gap)
        return [Fraction(sum(gaps), len(gaps)) for gaps in found.values()]

    @cached_property
    def gained_and_lost(self) -> tuple[int, int]:
        return sum(gap > 0 for gap in self.by_task), sum(gap < 0 for gap in self.by_task)

    @property
    def mean_pp(self) -> float:
        return float(100 * mean(self.by_seed))

    @property
    def per_task(self) -> bool:
        return "" not in next(iter(self.gaps.values()))

    @property
    def shared_tasks(self) -> bool:
        return self.per_task and len(self.by_task) < self.count

    @property
    def mcnemar_p(self) -> float | None:
        return sign_test(*self.gained_and_lost) if self.per_task and self.all_or_nothing else None

    @cached_property
    def tested(self) -> tuple[Estimate, Over]:
        """Return the mean gap with its interval and p-value, and what they cover."""
        if not self.per_task:
            return self._t_test(self.by_seed), "seeds"
        first, *others = self.gaps.values()
        # Copies of a run are no more evidence than the run.
        if any(run != first for run in others) and not (found := self._over_seeds()).from_tasks:
            return self._widened(found), "seeds and tasks" if self.shared_tasks else "seeds"
        if set(self.by_task) <= {-1, 0, 1}:
            return self._exact(), "tasks"
        return replace(self._widened(self._t_test(self.by_task)), from_tasks=True), "tasks"

    def _exact(self) -> Estimate:
        """A partial gain or loss counts as that share of a task."""
        gained = float(sum(gap for gap in self.by_task if gap > 0))
        lost = float(-sum(gap for gap in self.by_task if gap < 0))
        interval = exact_interval(gained, lost, len(self.by_task))
        return Estimate(self.mean_pp, None, interval, exact_p(gained, lost), from_tasks=True)

    def _widened(self, found: Estimate) -> Estimate:
        """A spread that rests on a few tasks is often too small, so cover the exact interval too."""
        is_sparse = sum(self.gained_and_lost) < FEW_TASKS
        # The exact interval needs gaps of at most 1, which a sum of several arms may exceed.
        if (found.interval and not is_sparse) or max(map(abs, self.by_task)) > 1:
            return found
        exact = self._exact()
        ends = [end for each in (found, exact) for end in each.interval or ()]
        p = max(found.p, exact.p) if found.interval else exact.p
        return replace(found, interval=(min(ends), max(ends)), p=p)

    def _over_seeds(self) -> Estimate:
        shape = len(self.gaps), max(map(len, self.gaps.values()))
        gaps, tasks, among = np.zeros(shape), np.zeros(shape, dtype=int), np.zeros(shape, dtype=bool)
        numbers: dict[str, int] = {}
        for row, run in enumerate(self.gaps.values()):
            gaps[row, : len(run)], among[row, : len(run)] = list(map(float, run.values())), True
            tasks[row, : len(run)] = [numbers.setdefault(task, len(numbers)) for task in run]
        return replace(estimate(gaps, among, None, tasks if self.shared_tasks else None), mean=self.mean_pp)

    def _t_test(self, gaps: Sequence[Fraction]) -> Estimate:
        values, centre = np.array(gaps, dtype=float), self.mean_pp
        if np.ptp(values) < ROUNDING:
            return Estimate(centre, None, None, 1.0)
        sd, count = 100 * float(values.std(ddof=1)), len(values)
        half, p = t_factor(count) * sd, 2 * stats.t.sf(abs(centre) / sd * count**0.5, count - 1)
        return Estimate(centre, None, (centre - half, centre + half), float(p))


def corrected(family: Sequence[tuple[str, str, Pairs]]) -> list[Contrast]:
    """Test each arm against its other arm, with Holm's correction for the whole family."""
    found = [pairs.tested[0] for _, _, pairs in family]
    return [
        Contrast(arm, other, e.mean, e.interval, e.p, holm_p, finding_of(e, holm_p), None, e.from_tasks)
        for (arm, other, _), e, holm_p in zip(family, found, holm([e.p for e in found]), strict=True)
    ]
