"""The lift of one arm over another, paired by seed. Rates are exact fractions, so ties are exact."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import mean, pstdev, stdev
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95
QUANTILES = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)  # the two ends of an interval
RESAMPLES = 200_000
FEW_SEEDS = 10  # with fewer, the percentile bootstrap interval is too narrow

Interval = tuple[float, float]
# For each arm, its success rate on each seed, in the same order of seeds.
Rates = Mapping[str, Sequence[Fraction]]


@dataclass(frozen=True)
class Lift:
    """A difference in success, in percentage points. With one seed there is no spread or interval."""

    arm: str
    baseline: str
    mean_pp: float
    bootstrap_ci_pp: Interval | None
    t_ci_pp: Interval | None
    seeds: int
    seeds_up: int
    seeds_down: int
    sign_p: float
    sd_pp: float | None
    sd_population_pp: float | None
    blocks: int | None = None  # if set, the intervals and the sign test are over this many blocks of time
    from_tasks: bool = False  # the seeds' lifts agree, so `t_ci_pp` uses `half_width_from_tasks`
    shared_tasks: bool = False  # the seeds share tasks, so `t_ci_pp` covers the choice of tasks too


def lift(arm: str, baseline: str, rates: Rates) -> Lift:
    gaps = [100 * (a - b) for a, b in zip(rates[arm], rates[baseline], strict=True)]
    up, down = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
    several = len(gaps) > 1
    return Lift(
        arm=arm,
        baseline=baseline,
        mean_pp=float(mean(gaps)),
        bootstrap_ci_pp=_bootstrap_interval(gaps) if several else None,
        t_ci_pp=_t_interval(gaps) if several else None,
        seeds=len(gaps),
        seeds_up=up,
        seeds_down=down,
        sign_p=sign_test(up, down),
        sd_pp=float(stdev(gaps)) if several else None,
        sd_population_pp=float(pstdev(gaps)) if several else None,
    )


def sign_test(up: int, down: int) -> float:
    """Return the p-value of the exact two-sided sign test. Ties are not counted."""
    return float(stats.binomtest(up, up + down).pvalue) if up + down else 1.0


def half_width_from_tasks(gaps: NDArray[Any], share: float = 1.0) -> float:
    """Return the half-width of McNemar's interval in points, or the rule of three if few tasks differ."""
    normal = float(stats.norm.ppf(upper_quantile(share)) * np.sqrt((gaps**2).sum()))
    return 100 * max(normal, 3 - math.log(share)) / gaps.size


def upper_quantile(share: float) -> float:
    """`share` is the part of the 5% error rate that an interval may spend. See looks.py."""
    return (1 + CONFIDENCE) / 2 + (1 - share) * (1 - CONFIDENCE) / 2


def t_factor(count: int, share: float = 1.0) -> float:
    """Return the factor that turns a sample standard deviation into the half-width of a t interval."""
    return float(stats.t.ppf(upper_quantile(share), count - 1) / count**0.5)


@dataclass(frozen=True)
class Mean:
    """A mean over seeds, in percentage points. There is no interval if all seeds have the same value."""

    mean_pp: float
    ci_pp: Interval | None

    @classmethod
    def of(cls, shares: Sequence[Fraction]) -> "Mean":
        values = [100 * share for share in shares]
        return cls(float(mean(values)), _t_interval(values) if len(set(values)) > 1 else None)


def _t_interval(gaps: Sequence[Fraction]) -> Interval:
    centre, half = float(mean(gaps)), t_factor(len(gaps)) * float(stdev(gaps))
    return centre - half, centre + half


def _bootstrap_interval(gaps: Sequence[Fraction]) -> Interval:
    if len(set(gaps)) == 1:
        return float(gaps[0]), float(gaps[0])
    # The gaps are sorted so that the order of a table's rows cannot change the interval.
    result = stats.bootstrap(
        [np.array(sorted(gaps), dtype=float)],
        np.mean,
        n_resamples=RESAMPLES,
        batch=10_000,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    )
    low, high = (round(float(end), 9) for end in result.confidence_interval)
    return low, high
