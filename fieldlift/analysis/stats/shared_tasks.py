"""Intervals for runs whose seeds share their tasks, as they do on a benchmark's test set.

The spread between seeds then leaves out the luck of which tasks were chosen. That part of the variance is
estimated from how well the seeds agree on each task. It is added with a t factor of its own, as in Banerjee's
interval for a sum of variances, so the result is never narrower than the t interval over seeds.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from fieldlift.analysis.stats.gaps import ALPHA, Gaps

SMALLEST_P = 1e-30


@dataclass(frozen=True)
class Spread:
    """Two parts of a mean's variance, and the number of tasks and of seeds that they were estimated from."""

    of_tasks: float
    of_seeds: float
    tasks: int
    seeds: int

    def half_width(self, alpha: float = ALPHA) -> float:
        by_tasks, by_seeds = special.stdtrit([self.tasks - 1, self.seeds - 1], alpha / 2) ** 2
        return math.sqrt(by_tasks * self.of_tasks + by_seeds * self.of_seeds)

    def p(self, mean: float) -> float:
        """Return the level at which the interval just reaches zero."""

        def excess(log_p: float) -> float:
            return self.half_width(math.exp(log_p)) - abs(mean)

        if excess(0) >= 0:
            return 1.0
        if excess(least := math.log(SMALLEST_P)) <= 0:
            return SMALLEST_P
        return math.exp(optimize.brentq(excess, least, 0))


def spread_of(gaps: Gaps) -> Spread | None:
    """It takes two seeds and two tasks."""
    assert gaps.tasks is not None
    _, seed_of, sizes = np.unique(gaps.seeds, return_inverse=True, return_counts=True)
    names, task_of = np.unique(gaps.tasks, return_inverse=True)
    count, distinct = len(sizes), len(names)
    if min(count, distinct) < 2:
        return None
    means = np.bincount(seed_of, gaps.values) / sizes
    # Each episode's share of the mean, apart from its seed's own level.
    shares = (gaps.values - means[seed_of]) / (count * sizes[seed_of])

    def squares_by(groups: NDArray[Any]) -> float:
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], shares)
        return float((sums**2).sum() * distinct / (distinct - 1))

    # Only the products of different seeds on one task remain, and those estimate the seeds' covariance.
    common = (squares_by(task_of) - squares_by(task_of * count + seed_of)) * count / (count - 1)
    return Spread(max(0.0, common), float(means.var(ddof=1)) / count, distinct, count)
