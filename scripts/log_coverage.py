"""How often does the 95% interval of `fieldlift stats` on a per-task log hold the true lift?

    python scripts/log_coverage.py [LOGS]

With one run of each arm, the coverage is exact: every possible log is weighted by its probability, for every
pair of chances of a gain and a loss in steps of 1%. The other figures are from synthetic logs of 30 tasks.
"""

import sys
from fractions import Fraction
from itertools import product

import numpy as np
from scipy import stats

from fieldlift.analysis.logs.exact import exact_interval
from fieldlift.analysis.logs.paired import Pairs
from fieldlift.analysis.stats.lift import sign_test

TASKS = 30
CHANCES = ((0.1, 0.1), (0.2, 0.1), (0.05, 0.0), (0.15, 0.0), (0.4, 0.05))  # that a task is gained, and lost


def normal_interval(gained, lost, tasks):
    centre, half = (
        (gained - lost) / tasks,
        1.96 * (gained + lost - (gained - lost) ** 2 / tasks) ** 0.5 / tasks,
    )
    return 100 * (centre - half), 100 * (centre + half)


def one_run(tasks, interval):
    """Return the lowest and the median coverage, and the number of logs on which the exact test disagrees."""
    logs = np.array([(g, lost, tasks - g - lost) for g in range(tasks + 1) for lost in range(tasks + 1 - g)])
    low, high = np.array([interval(g, lost, tasks) for g, lost, _ in logs.tolist()]).T
    rejects = np.array([sign_test(g, lost) < 0.05 for g, lost, _ in logs.tolist()])
    coverages = []
    for gain, loss in ((g, lost) for g in range(101) for lost in range(101 - g)):
        weights = stats.multinomial.pmf(logs, tasks, np.array([gain, loss, 100 - gain - loss]) / 100)
        coverages.append(weights[(low <= gain - loss) & (gain - loss <= high)].sum())
    return min(coverages), np.median(coverages), (rejects != ((low > 0) | (high < 0))).sum(), len(logs)


def simulated(chances, seeds, shared, redrawn, partial, logs):
    random, held, shape = np.random.default_rng([1, seeds]), 0, (seeds, TASKS)
    truth = 100 * (chances[0] - chances[1]) * (0.55 if partial else 1)

    def draw(size):
        signs = random.choice((10, -10, 0), size, p=(*chances, 1 - sum(chances)))
        return signs // 10 * random.integers(1, 11, size) if partial else signs

    for _ in range(logs):
        tenths = np.where(random.random(shape) < redrawn, draw(shape), draw(TASKS))
        gaps = {
            str(seed): {f"{'' if shared else seed}/{at}": Fraction(gap, 10) for at, gap in enumerate(row)}
            for seed, row in enumerate(tenths.tolist())
        }
        low, high = Pairs(gaps, not partial).tested[0].interval
        held += low <= truth <= high
    return held / logs


if __name__ == "__main__":
    logs = int(sys.argv[1]) if sys.argv[1:] else 500
    for tasks, interval in product((10, TASKS), (exact_interval, normal_interval)):
        lowest, median, disagree, of = one_run(tasks, interval)
        print(f"{tasks} tasks, {interval.__name__}: {lowest:.1%}, {median:.1%}; {disagree} of {of} disagree")
    designs = {
        "1 seed, partial scores": (1, True, 0, True),
        "3 seeds, same tasks, 2% redrawn": (3, True, 0.02, False),
        "3 seeds, same tasks, 50% redrawn": (3, True, 0.5, False),
        "10 seeds, same tasks, 10% redrawn": (10, True, 0.1, False),
        "3 seeds, separate tasks": (3, False, 1, False),
    }
    for name, design in designs.items():
        cells = [f"{simulated(chances, *design, logs):.1%}" for chances in CHANCES]
        print("|", " | ".join([name, *cells]), "|", flush=True)
