"""Do --control-share and --stop-early reach the full run's verdict, and at what cost?

    python scripts/cheaper_verdicts.py SEEDS TASKS SHARE [RUNS]

Each run of a synthetic cause from verdict_calibration.py is judged twice: whole, and on the episodes that the
two flags would have played. Every episode counts as the same number of tokens. In real runs the controls'
episodes are usually the longest, so the saving is larger.
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
from verdict_calibration import CASES, SOURCE, judge, simulate, verdict_of

from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.looks import looks_for
from fieldlift.analysis.stats.results import InWaves
from fieldlift.analysis.stats.stopping import follow_waves
from fieldlift.config.saving_settings import control_sample


def cheaper(full, share):
    seeds = len(full.seeds)
    sampled = np.zeros((seeds, full.tasks), dtype=bool)
    for seed in range(seeds):
        sampled[seed, list(control_sample(seed, full.tasks, share))] = True

    def results_at(reach):
        arms = {
            arm: full[arm].only(
                (np.arange(seeds) < count)[:, None] & (sampled | (arm.source is None)), InWaves
            )
            for arm, count in reach.items()
        }
        return replace(full, arms=arms, looks=looks_for(seeds))

    return follow_waves(list(full.arms), looks_for(seeds), results_at)[0]


def tally(case, seeds, tasks, share, runs):
    random, counts = np.random.default_rng([2, CASES.index(case), seeds]), Counter()
    for _ in range(runs):
        full = simulate(case, seeds, tasks, random)
        cheap = cheaper(full, share)
        counts["same"] += verdict_of(cheap).code == verdict_of(full).code
        counts["wrong"] += judge(case, cheap) == "wrong"
        counts["tokens"] += np.mean([cheap.played(arm).mean() for arm in cheap.arms])
        if case.points and not (case.only_repeated or case.classes or case.same_text):
            for arm in (arm for arm in cheap.arms if arm != SOURCE):
                low, high = contrasts(cheap, SOURCE, [arm])[0].ci_pp
                counts["intervals"] += 1
                counts["covered"] += (
                    low <= case.points.get(SOURCE, 0) - case.points.get(arm.kind_name, 0) <= high
                )
    return counts


if __name__ == "__main__":
    seeds, tasks, share = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
    runs, every = int(sys.argv[4]) if sys.argv[4:] else 200, Counter()

    def print_row(name, counts, runs):
        cells = (f"{counts[column] / runs:.1%}" for column in ("same", "tokens", "wrong"))
        print("|", " | ".join([name, *cells]), "|", flush=True)

    for case in CASES:
        every += (counts := tally(case, seeds, tasks, share, runs))
        print_row(case.name, counts, runs)
    print_row("all", every, runs * len(CASES))
    print(f"{every['covered']:,} of {every['intervals']:,} intervals held the true difference.")
