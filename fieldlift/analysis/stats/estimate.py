"""The mean of per-task gaps between two arms, with an interval that covers whatever varies in the run."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from fieldlift.analysis.stats.lift import (
    CONFIDENCE,
    Interval,
    half_width_from_tasks,
    sign_test,
    t_factor,
    upper_quantile,
)
from fieldlift.analysis.stats.shared_tasks import spread_of
from fieldlift.analysis.stats.time_blocks import Counts, block_bootstrap

Mask = NDArray[np.bool_]
TIE = 1e-12  # Weighted gaps can differ by rounding alone.


@dataclass(frozen=True)
class Estimate:
    """In percentage points."""

    mean: float
    sd: float | None  # over seeds; None if more seeds would not be enough to narrow the interval
    interval: Interval | None
    p: float
    from_tasks: bool = False  # see Lift.from_tasks

    @property
    def above_zero(self) -> bool:
        return self.interval is not None and self.interval[0] > 100 * TIE


def estimate(
    gaps: NDArray[Any], among: Mask, blocks: Counts | None, shared: Counts | None, share: float = 1.0
) -> Estimate:
    """Each array has a row for each seed. `shared` says which task each one is, if seeds share tasks.

    If this is one of several looks, `share` is its part of the error rate. The interval and p allow for that.
    """
    found = _estimate(gaps, among, blocks, shared, share)
    return replace(found, p=min(1.0, found.p / share))


def _estimate(
    gaps: NDArray[Any], among: Mask, blocks: Counts | None, shared: Counts | None, share: float
) -> Estimate:
    # Exact fractions keep equal lifts equal, whatever the order of the seeds.
    rows = [row[chosen] for row, chosen in zip(gaps, among, strict=True) if chosen.any()]
    exact = [Fraction(row.sum().item()) / len(row) for row in rows]
    by_seed, seeds, chosen = np.array(exact, dtype=float), len(rows), gaps[among]
    mean = float(100 * sum(exact) / seeds)
    if blocks is not None:
        found = block_bootstrap(chosen, blocks[among], mean, share)
        if found.t_interval is None or chosen.any():
            return Estimate(mean, None, found.t_interval, found.p)
        return _from_tasks(mean, chosen[: len(chosen) // seeds], share)  # Seeds share trades, so count one.
    if seeds == 1:
        return Estimate(mean, None, None, 1.0)
    counted = chosen if shared is None else chosen[np.unique(shared[among], return_index=True)[1]]
    sd = 100 * float(by_seed.std(ddof=1))
    half = t_factor(seeds, share) * sd
    # Lifts of 1 task in 8 and 1 in 7 differ only by their denominators, so their spread can be too small.
    same_gain = np.ptp([row.sum() for row in rows]) < TIE
    agree = np.ptp(by_seed) < TIE or (same_gain and half < half_width_from_tasks(counted, share))
    if shared is not None:
        spread = spread_of(chosen, among.nonzero()[0], shared[among])
        if spread is None:
            return Estimate(mean, None, None, 1.0)
        if agree and replace(spread, of_seeds=0.0).half_width() <= TIE:
            return _from_tasks(mean, counted, share)
        half = 100 * spread.half_width(share * (1 - CONFIDENCE))
        # The arms may differ on a kind of task that the set happens to lack, however many seeds repeat it.
        # That chance gives the rule of three, and `unseen` is the level at which the rule reaches zero.
        least, unseen = half_width_from_tasks(0 * counted, share), math.exp(-abs(mean) / 100 * counted.size)
        p = spread.p(mean / 100) if half >= least else max(spread.p(mean / 100), unseen)
        return Estimate(mean, None, (mean - max(half, least), mean + max(half, least)), p)
    if agree:
        return _from_tasks(mean, counted, share, seeds)
    p = 2 * stats.t.sf(abs(mean) / sd * seeds**0.5, seeds - 1)
    return Estimate(mean, sd, (mean - half, mean + half), float(p))


def _from_tasks(mean: float, gaps: NDArray[Any], share: float, seeds: int | None = None) -> Estimate:
    """The seeds agree, so their spread would give an interval with almost no width."""
    half = half_width_from_tasks(gaps, share)
    sd = None if seeds is None else float(half / stats.norm.ppf(upper_quantile(share)) * seeds**0.5)
    p = sign_test(int((gaps > 0).sum()), int((gaps < 0).sum()))
    return Estimate(mean, sd, (mean - half, mean + half), p, from_tasks=True)
