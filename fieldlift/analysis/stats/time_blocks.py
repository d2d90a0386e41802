"""Intervals from a bootstrap over blocks of time, for runs whose seeds share one book of trades."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from fieldlift.analysis.stats.exact import exact_p
from fieldlift.analysis.stats.gaps import QUANTILES, Gaps, Interval, Range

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
    count: int
    are_enough: bool  # for an interval
    spread: Range | None = None  # None if every block has the same mean gap
    percentile_interval: Interval | None = None
    sign_p: float = 1.0


def block_bootstrap(gaps: Gaps) -> BlockEstimate:
    """A trade is in the same block on every seed."""
    assert gaps.blocks is not None
    _, places, sizes = np.unique(gaps.blocks, return_inverse=True, return_counts=True)
    sums = np.bincount(places, gaps.values)
    count = len(sizes)
    # If a few days hold most of the trades, the effective number of blocks is smaller than their count.
    effective = float(sizes.sum() ** 2 / (sizes**2).sum())
    if count < MIN_BLOCKS or effective < MIN_EFFECTIVE_BLOCKS:
        return BlockEstimate(count, are_enough=False)
    sign_p = exact_p(int((sums > 0).sum()), int((sums < 0).sum()))
    picks = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    means = 100 * sums[picks].sum(axis=1) / sizes[picks].sum(axis=1)
    error = float(means.std() * (effective / (effective - 1)) ** 0.5)
    if error < 1e-9:
        return BlockEstimate(count, are_enough=True, sign_p=sign_p)
    # The percentile interval is too narrow with so few blocks, so verdicts use a t interval instead.
    half = float(stats.t.isf(gaps.alpha / 2, effective - 1)) * error
    p = 2 * stats.t.sf(abs(gaps.mean_pp) / error, effective - 1)
    low, high = map(float, np.quantile(means, QUANTILES))
    return BlockEstimate(count, True, Range.around(gaps.mean_pp, half, p), (low, high), sign_p)
