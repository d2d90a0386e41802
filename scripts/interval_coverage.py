"""How often does a lift's 95% interval hold the true lift over the population of tasks and seeds?

    python scripts/interval_coverage.py [RUNS]

With one seed and all-or-nothing scores, the coverage is exact: every possible result is weighted by its
probability, for every pair of chances of a gain and a loss in steps of 1%. The other figures are from
synthetic runs, in which a shared task has the same outcome on every seed unless sampling redraws it.
"""

import sys
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np
from scipy import stats

from fieldlift.analysis.stats.estimate import estimate
from fieldlift.analysis.stats.gaps import Gaps
from fieldlift.analysis.stats.looks import looks_for, share_of_look

# The chances that memory gains a task, and that it loses one.
CHANCES = ((0.01, 0), (0.03, 0.01), (0.05, 0), (0.1, 0.1), (0.2, 0.1), (0.4, 0.05), (0.97, 0))
BLOCKS = 20


@dataclass(frozen=True)
class Design:
    seeds: int
    tasks: int
    pool: int = 0  # the number of tasks that the seeds choose from, if they share any
    redrawn: float = 1.0  # the share of outcomes that sampling redraws
    seed_spread: float = 0.0  # the SD of each seed's chance of a gain, as a share of its largest change
    partial: bool = False  # whether a gain or a loss is from 0.1 to 1
    only_rates: bool = False  # whether the tasks are unknown, as in a table of rates with three decimals
    in_blocks: bool = False  # whether the tasks are trades, and the chances differ between blocks of time
    in_waves: bool = False  # whether the interval must hold at every look of --stop-early


DESIGNS = {
    "1 seed x 30, partial scores": Design(1, 30, partial=True),
    "2 seeds x 30, separate tasks": Design(2, 30),
    "3 seeds x 30, separate tasks": Design(3, 30),
    "5 seeds x 120, separate tasks": Design(5, 120),
    "10 seeds x 120, separate tasks": Design(10, 120),
    "2 seeds x 120, separate tasks, seeds differ": Design(2, 120, seed_spread=0.3),
    "5 seeds x 120, separate tasks, seeds differ": Design(5, 120, seed_spread=0.3),
    "3 seeds x 30, same tasks, 2% redrawn": Design(3, 30, 30, 0.02),
    "3 seeds x 30, same tasks, 50% redrawn": Design(3, 30, 30, 0.5),
    "10 seeds x 30, same tasks, 10% redrawn": Design(10, 30, 30, 0.1),
    "10 seeds x 120, same tasks, 10% redrawn": Design(10, 120, 120, 0.1),
    "5 seeds x 120, same tasks, 70% redrawn, seeds differ": Design(5, 120, 120, 0.7, 0.3),
    "5 seeds x 120 of 240 tasks, 10% redrawn": Design(5, 120, 240, 0.1),
    "3 seeds x 200 trades, 10% redrawn": Design(3, 200, 200, 0.1, in_blocks=True),
    "up to 10 seeds x 120, at every look": Design(10, 120, in_waves=True),
    "3 seeds x 30, rates only": Design(3, 30, only_rates=True),
    "5 seeds x 120, rates only": Design(5, 120, only_rates=True),
    "10 seeds x 30, rates only": Design(10, 30, only_rates=True),
}


def simulate(design, chances, random):
    gain, loss = chances
    shape = (design.seeds, design.tasks)
    room = min(gain, 1 - gain - loss)  # A chance that moves by no more than this stays possible.

    def varied(spread, size):
        return room * random.normal(0, spread, size).clip(-1, 1)

    tasks = np.arange(design.seeds * design.tasks).reshape(shape)
    luck = random.random(shape)
    if design.pool:
        tasks = np.array([random.permutation(design.pool)[: design.tasks] for _ in range(design.seeds)])
        luck = np.where(random.random(shape) < design.redrawn, luck, random.random(design.pool)[tasks])
    blocks = tasks * BLOCKS // design.tasks if design.in_blocks else None
    gains = gain + varied(design.seed_spread, (design.seeds, 1))
    if design.in_blocks:
        gains = gains + varied(0.5, BLOCKS)[blocks]
    values = (luck < gains) * 1.0 - (luck > 1 - loss)
    if design.partial:
        values *= random.integers(1, 11, shape) / 10
    if design.only_rates:
        # The baseline solves every task that memory loses, and half of those on which they tie.
        solved = np.where(values == 0, random.random(shape) < 0.5, values < 0)
        own, other = ([Fraction(f"{row.mean():.3f}") for row in arm] for arm in (solved + values, solved))
        return Gaps.of_runs(own, other)
    seeds = np.indices(shape)[0]
    return Gaps(values.ravel(), seeds.ravel(), tasks.ravel(), blocks.ravel() if design.in_blocks else None)


def at_each_look(gaps, seeds):
    looks = looks_for(seeds)
    for look in looks:
        seen = gaps.seeds < look
        yield Gaps(gaps.values[seen], gaps.seeds[seen], gaps.tasks[seen], share=share_of_look(looks, look))


def coverage(design, chances, runs):
    random = np.random.default_rng([1, design.seeds])
    truth = 100 * (chances[0] - chances[1]) * (0.55 if design.partial else 1)
    held = 0
    for _ in range(runs):
        gaps = simulate(design, chances, random)
        tables = at_each_look(gaps, design.seeds) if design.in_waves else [gaps]
        held += all(low <= truth <= high for low, high in (estimate(each).interval for each in tables))
    return held / runs


def exact_coverage(tasks):
    """Return the lowest and the median coverage of one seed's interval."""
    results = [
        (gained, lost, tasks - gained - lost)
        for gained in range(tasks + 1)
        for lost in range(tasks + 1 - gained)
    ]
    tables = (Gaps(np.repeat((1, -1, 0), counts), np.zeros(tasks), np.arange(tasks)) for counts in results)
    low, high = np.array([estimate(each).interval for each in tables]).T
    coverages = []
    for gain, loss in product(range(101), repeat=2):
        if gain + loss <= 100:
            weights = stats.multinomial.pmf(results, tasks, np.array([gain, loss, 100 - gain - loss]) / 100)
            coverages.append(weights[(low <= gain - loss) & (gain - loss <= high)].sum())
    return min(coverages), np.median(coverages)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 2_000
    for tasks in (10, 30):
        print("1 seed x {}: lowest {:.1%}, median {:.1%}".format(tasks, *exact_coverage(tasks)))
    for name, design in DESIGNS.items():
        cells = [f"{coverage(design, chances, runs):.1%}" for chances in CHANCES]
        print("|", " | ".join([name, *cells]), "|", flush=True)
