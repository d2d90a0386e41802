"""The lift of one arm over another, with everything that a report says about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import pstdev, stdev

import numpy as np
from scipy import stats

from fieldlift.analysis.stats.estimate import estimate
from fieldlift.analysis.stats.exact import exact_p
from fieldlift.analysis.stats.gaps import CONFIDENCE, ROUNDING, Gaps, Interval
from fieldlift.analysis.stats.time_blocks import block_bootstrap

RESAMPLES = 200_000
FEW_SEEDS = 10  # with fewer, the percentile bootstrap interval is too narrow


@dataclass(frozen=True)
class Lift:
    """A difference in success, in percentage points."""

    arm: str
    baseline: str
    mean_pp: float
    bootstrap_ci_pp: Interval | None
    t_ci_pp: Interval | None  # from `estimate`, whichever test it used
    seeds: int
    seeds_up: int
    seeds_down: int
    sign_p: float
    sd_pp: float | None
    sd_population_pp: float | None
    blocks: int | None = None  # if set, the intervals and the sign test are over this many blocks of time
    from_tasks: bool = False  # there is one seed or the seeds agree, so `t_ci_pp` relies on the tasks
    shared_tasks: bool = False  # the seeds share tasks, so `t_ci_pp` covers the choice of tasks too


def lift(arm: str, baseline: str, gaps: Gaps) -> Lift:
    found = estimate(gaps)
    by_seed = [100 * gap for gap in gaps.by_seed]
    up = sum(gap > 0 for gap in by_seed)
    down = sum(gap < 0 for gap in by_seed)
    several = len(by_seed) > 1
    blocks = None if gaps.blocks is None else block_bootstrap(gaps)
    bootstrap = None
    if gaps.share == 1:  # The bootstrap does not allow for repeated looks.
        bootstrap = blocks.percentile_interval if blocks else _bootstrap_interval(by_seed)
    return Lift(
        arm=arm,
        baseline=baseline,
        mean_pp=found.mean,
        bootstrap_ci_pp=bootstrap,
        t_ci_pp=found.interval,
        seeds=len(by_seed),
        seeds_up=up,
        seeds_down=down,
        sign_p=min(1.0, (blocks.sign_p if blocks else exact_p(up, down)) / gaps.share),
        sd_pp=float(stdev(by_seed)) if several else None,
        sd_population_pp=float(pstdev(by_seed)) if several else None,
        blocks=blocks.count if blocks else None,
        from_tasks=found.from_tasks,
        shared_tasks=several and not blocks and gaps.repeats_tasks,
    )


@dataclass(frozen=True)
class Mean:
    """A mean over seeds, in percentage points. There is no interval if all seeds have the same value."""

    mean_pp: float
    ci_pp: Interval | None

    @classmethod
    def of(cls, shares: Sequence[Fraction], lowest_pp: float = -100) -> "Mean":
        found = estimate(Gaps.of_runs(shares, [Fraction()] * len(shares)))
        if found.interval is None or found.from_tasks:
            return cls(found.mean, None)
        low, high = found.interval
        return cls(found.mean, (max(low, lowest_pp), high))


def _bootstrap_interval(by_seed: Sequence[Fraction]) -> Interval | None:
    # The gaps are sorted so that the order of a table's rows cannot change the interval.
    values = np.array(sorted(by_seed), dtype=float)
    if np.ptp(values) < 100 * ROUNDING:
        return None
    result = stats.bootstrap(
        [values],
        np.mean,
        n_resamples=RESAMPLES,
        batch=10_000,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    low, high = (round(float(end), 9) for end in result.confidence_interval)
    return (low, high) if low < high else None
