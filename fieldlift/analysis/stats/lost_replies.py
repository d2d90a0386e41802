"""How far replies that gave no action, or a right answer in the wrong form, could move each comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from statistics import mean

from fieldlift.analysis.stats.estimate import Mask
from fieldlift.analysis.stats.results import ArmResults, Results, seed_means
from fieldlift.analysis.stats.time_blocks import Counts
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm

# A shift is material if it is at least this many points, and at least this share of the difference.
MATERIAL_POINTS = 1
MATERIAL_SHARE = 0.1


@dataclass(frozen=True)
class Bounds:
    """`arm` minus `other` in points, and its range if any of the tasks lost with a reply had succeeded.

    In a run with one arm, `other` is None and the figures are that arm's success.
    """

    arm: Arm
    other: Arm | None
    mean_pp: float
    range_pp: tuple[float, float]
    material: bool


def lost_tasks(arm: ArmResults) -> int:
    """Count the tasks that failed after a reply that gave no action, or the right one in another form."""
    return int(_lost(arm).sum())


def _lost(arm: ArmResults) -> Counts:
    has_lost_reply = (arm.unanswered > 0) | (arm.near_miss > 0)
    lost: Counts = (has_lost_reply & (arm.success == 0)).astype(int)
    return lost


def bounds(results: Results) -> list[Bounds]:
    """Return the comparisons that a lost task takes part in."""
    found = []
    for arm, other in list(_compared(results)) or [(arm, None) for arm in results.arms]:
        both = results.played(arm, other) if other else results.played(arm)
        if not both.any():
            continue
        gap = _points(results[arm].success, both)
        up = _points(_lost(results[arm]), both)
        down = Fraction(0)
        if other:
            gap -= _points(results[other].success, both)
            down = _points(_lost(results[other]), both)
        if shift := max(down, up):
            material = shift >= MATERIAL_POINTS and shift >= MATERIAL_SHARE * abs(gap)
            found.append(Bounds(arm, other, float(gap), (float(gap - down), float(gap + up)), material))
    return found


def _points(counts: Counts, among: Mask) -> Fraction:
    """Seeds count equally, as they do in a lift."""
    return 100 * mean(seed_means(counts, among))


def _compared(results: Results) -> Iterator[tuple[Arm, Arm | None]]:
    """Yield the lifts, then each source with its controls, then the memories with each other."""
    yield from ((arm, Arm(BASELINE, {})) for arm in results.lifts)
    yield from ((arm.source, arm) for arm in results.arms if arm.source and arm.source in results.arms)
    yield from combinations(results.main_arms, 2)
