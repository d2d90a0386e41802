"""Intervals from a bootstrap over blocks of time, for runs whose seeds share one book of trades."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from fieldlift.analysis.stats.lift import QUANTILES, Interval, sign_test, upper_quantile

MAX_BLOCKS, MIN_BLOCKS, MIN_EFFECTIVE_BLOCKS = 20, 5, 3
RESAMPLES = 20_000

Counts = NDArray[np.int64]


def assign_time_blocks(days: Counts) -> Counts:
    """Group days into blocks of similar size. A day is never split, because its trades are correlated."""
    _, places, counts = np.unique(days, return_inverse=True, return_counts=True)
    before = np.cumsum(counts) - counts
    blocks: Counts = (before * MAX_BLOCKS // days.size)[places].reshape(days.shape)
    return blocks


@dataclass(frozen=True)
class BlockEstimate:
    blocks: int
    t_interval: Interval | None = None
    percentile_interval: Interval | None = None
    p: float = 1.0
    sign_p: float = 1.0


def block_bootstrap(gaps: NDArray[Any], blocks: Counts, mean_pp: float, share: float = 1.0) -> BlockEstimate:
    """`gaps` is one arm's success minus another's on each task. A trade is in one block for all seeds."""
    _, places, sizes = np.unique(blocks.ravel(), return_inverse=True, return_counts=True)
    sums, count = np.bincount(places, gaps.ravel()), len(sizes)
    # If a few days hold most of the trades, the effective number of blocks is smaller than their count.
    effective = float(sizes.sum() ** 2 / (sizes**2).sum())
    if count < MIN_BLOCKS or effective < MIN_EFFECTIVE_BLOCKS:
        return BlockEstimate(count)
    picks = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    means = 100 * sums[picks].sum(axis=1) / sizes[picks].sum(axis=1)
    low, high = np.quantile(means, QUANTILES)
    # The percentile interval is too narrow with so few blocks, so verdicts use a t interval instead.
    error = float(means.std() * (effective / (effective - 1)) ** 0.5)
    half = float(stats.t.ppf(upper_quantile(share), effective - 1)) * error
    sign_p = sign_test(int((sums > 0).sum()), int((sums < 0).sum()))
    p = float(2 * stats.t.sf(abs(mean_pp) / error, effective - 1)) if error > 1e-9 else sign_p
    return BlockEstimate(count, (mean_pp - half, mean_pp + half), (float(low), float(high)), p, sign_p)
