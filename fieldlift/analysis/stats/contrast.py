"""Paired tests of whether one arm is better than, worse than or equivalent to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from fieldlift.analysis.stats.estimate import Estimate
from fieldlift.analysis.stats.gaps import ALPHA, Interval
from fieldlift.analysis.stats.results import Results

MARGIN = 3.0  # two arms are equivalent if the interval is within this many points of zero
POWER = 0.8
MAX_SEEDS_NEEDED = 1_000
SEED_COUNTS = np.arange(2, MAX_SEEDS_NEEDED + 1)

# These are the stored codes. Reports display them as better, equivalent, worse and inconclusive.
Finding = Literal["ahead", "level", "behind", "open"]


@dataclass(frozen=True)
class Contrast:
    """`arm` minus `other`, in points. Holm's correction applies to `finding` but not to the interval."""

    arm: str
    other: str
    mean_pp: float
    ci_pp: Interval | None
    p: float
    holm_p: float
    finding: Finding
    seeds_needed: int | None  # for a fresh run to be conclusive; None if unknown or over MAX_SEEDS_NEEDED
    from_tasks: bool = False  # see Lift.from_tasks

    @property
    def reversed(self) -> "Contrast":
        """The same comparison, as `other` minus `arm`."""
        opposite: dict[Finding, Finding] = {"ahead": "behind", "behind": "ahead"}
        return replace(
            self,
            arm=self.other,
            other=self.arm,
            mean_pp=-self.mean_pp,
            ci_pp=(-self.ci_pp[1], -self.ci_pp[0]) if self.ci_pp else None,
            finding=opposite.get(self.finding, self.finding),
        )


def contrasts(results: Results, arm: str, others: Sequence[str]) -> list[Contrast]:
    """Compare `arm` with each of `others`. The comparisons form one family for Holm's correction."""
    successes = results.successes()
    estimates = [results.estimate(successes[arm] - successes[other]) for other in others]
    rows = []
    for other, e, holm_p in zip(others, estimates, holm([e.p for e in estimates]), strict=True):
        finding, needed = finding_of(e, holm_p), _seeds_needed(e, len(others))
        rows.append(Contrast(arm, other, e.mean, e.interval, e.p, holm_p, finding, needed, e.from_tasks))
    return rows


def holm(ps: Sequence[float]) -> list[float]:
    adjusted, highest = list(ps), 0.0
    for rank, place in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[place] = highest = max(highest, min(1.0, (len(ps) - rank) * ps[place]))
    return adjusted


def finding_of(estimate: Estimate, corrected_p: float) -> Finding:
    if estimate.interval and estimate.interval[0] > -MARGIN and estimate.interval[1] < MARGIN:
        return "level"
    if corrected_p < ALPHA:
        return "ahead" if estimate.mean > 0 else "behind"
    return "open"


def _seeds_needed(estimate: Estimate, family: int) -> int | None:
    """Return the fewest seeds that give 80% power, if the observed mean and spread are the true ones."""
    if estimate.sd is None:
        return None
    size, errors = abs(estimate.mean), estimate.sd / np.sqrt(SEED_COUNTS)
    differ = _factors(ALPHA / family) * errors <= size
    equivalent = _factors(ALPHA) * errors <= MARGIN - size
    return next(iter(SEED_COUNTS[differ | equivalent].tolist()), None)


@cache
def _factors(alpha: float) -> NDArray[np.float64]:
    """For each number of seeds, the standard errors that a difference needs in order to be found."""
    return np.array(stats.t.isf(alpha / 2, SEED_COUNTS - 1) + stats.t.ppf(POWER, SEED_COUNTS - 1))
