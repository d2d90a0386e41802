"""Tell learning from a shift towards the common answers, on tasks that have classes."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fieldlift.analysis.stats.contrast import contrasts
from fieldlift.analysis.stats.estimate import Mask
from fieldlift.analysis.stats.model_free import MAJORITY
from fieldlift.analysis.stats.results import Results
from fieldlift.field import BASELINE

LEARNS: Literal["learns, but does not beat the majority"] = "learns, but does not beat the majority"
MajorityReading = Literal[
    "beats the majority", "learns, but does not beat the majority", "base-rate learning", "undecided"
]


def class_weights(
    answers: NDArray[np.int64], played: Mask
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return task weights that make a seed's classes count equally, and each seed's chance accuracy."""
    weights, chance = np.zeros(answers.shape), np.zeros((len(answers), 1))
    for seed in np.flatnonzero(played.any(axis=1)):
        _, places, counts = np.unique(answers[seed, played[seed]], return_inverse=True, return_counts=True)
        weights[seed, played[seed]] = len(places) / len(counts) / counts[places]
        chance[seed] = 1 / len(counts)
    return weights, chance


def majority_reading(results: Results, name: str) -> MajorityReading | None:
    """Return None if the arm beats neither the majority nor the baseline.

    A lift is split into the gain in balanced accuracy, and the rest. Giving the common answers more often
    wins on their tasks what it loses on the others, so it shows only in the rest.
    """
    if results.answers is None or name == MAJORITY:
        return None
    successes, (weights, chance) = results.successes(), class_weights(results.answers, results.played(name))
    # No constant answer can have a balanced accuracy above chance.
    over_chance = results.estimate((successes[name] - chance) * weights)
    informed = over_chance.above_zero
    if informed and results.estimate(successes[name] - successes[MAJORITY]).above_zero:
        return "beats the majority"
    if name not in results.arms or BASELINE not in results.arms.keys() - {name}:
        return None
    if contrasts(results, name, [BASELINE])[0].finding != "ahead":
        return None
    gaps = successes[name] - successes[BASELINE]
    balanced, shift = results.estimate(gaps * weights), results.estimate(gaps * (1 - weights))
    if informed and balanced.above_zero:
        return LEARNS
    # Learning only the common classes also raises accuracy most, but it takes nothing from the other classes.
    won = results.estimate(gaps * weights * (weights < 1)).mean
    # A baseline below chance, such as one whose replies are unreadable, has little for a shift to take.
    below_chance = results.estimate((chance - successes[BASELINE]) * weights, results.played(name)).above_zero
    kept = (over_chance if below_chance else balanced).mean
    shifted = shift.above_zero and shift.mean > 2 * balanced.mean and kept < won / 2
    return "base-rate learning" if shifted else "undecided"
