"""The interval for a paired difference of proportions that agrees with McNemar's exact test.

It is Fay and Lumbard's melded interval (Statistics in Medicine, 2021, doi:10.1002/sim.8829). The difference
is s(2g - 1), where s is the share of tasks on which the arms differ and g is the share of those that were
gained. Each is replaced by the beta distribution behind its Clopper-Pearson limit, and an end of the interval
is a quantile of the result.
"""

from functools import lru_cache

import numpy as np
from scipy import optimize, special

from fieldlift.analysis.stats.lift import QUANTILES, Interval

STEPS = 4_000
MIDPOINTS = (np.arange(STEPS) + 0.5) / STEPS


def exact_interval(gained: float, lost: float, tasks: int) -> Interval:
    """Return it in points. It excludes zero if and only if McNemar's exact test rejects."""
    return 100 * _lower_end(gained, lost, tasks), 0.0 - 100 * _lower_end(lost, gained, tasks)


def exact_p(gained: float, lost: float) -> float:
    """Return McNemar's exact two-sided p-value, in a form that also takes shares of a task."""
    fewer, more = sorted((gained, lost))
    return min(1.0, 2 * float(special.betainc(more, fewer + 1, 0.5))) if more else 1.0


@lru_cache(maxsize=4096)
def _lower_end(gained: float, lost: float, tasks: int) -> float:
    differ, tail = gained + lost, QUANTILES[0]
    if not gained:
        return -float(special.betaincinv(lost + 1, tasks - lost, 1 - tail)) if lost < tasks else -1.0
    # A positive end is lowest if few tasks differ, and a negative end if many do.
    if special.betainc(gained, lost + 1, 0.5) < tail:
        shares, ends = special.betaincinv(differ, tasks - differ + 1, MIDPOINTS), (0, 1)
    elif differ < tasks:
        shares, ends = special.betaincinv(differ + 1, tasks - differ, MIDPOINTS), (-1, 0)
    else:
        shares, ends = np.ones(1), (-1, 0)

    def excess(end: float) -> float:
        return float(special.betainc(gained, lost + 1, np.clip((1 + end / shares) / 2, 0, 1)).mean()) - tail

    return float(optimize.brentq(excess, *ends))
