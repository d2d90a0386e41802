"""How far replies that gave no action, or a right answer in the wrong form, could move each comparison."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from types import EllipsisType

from fieldlift.analysis.stats.estimate import Mask
from fieldlift.analysis.stats.results import ArmResults, Results
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm

# A shift is material if it is at least this many points, and at least this share of the difference.
MATERIAL_POINTS, MATERIAL_SHARE = 1.0, 0.1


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


def lost_tasks(arm: ArmResults, among: Mask | EllipsisType = ...) -> int:
    """Count the tasks that failed after a reply that gave no action, or the right one in another form."""
    lost = (arm.unanswered > 0) | (arm.near_miss > 0)
    return int((lost & (arm.success == 0))[among].sum())


def bounds(results: Results) -> list[Bounds]:
    """Return the comparisons that a lost task takes part in."""
    found = []
    for arm, other in list(_compared(results)) or [(arm, None) for arm in results.arms]:
        pair = [arm, other] if other else [arm]
        both = results.played(*pair)
        size, lost = int(both.sum()), {name: lost_tasks(results[name], both) for name in pair}
        won = {name: int(results[name].success[both].sum()) for name in pair}
        gap, down = (won[arm] - won[other], lost[other]) if other else (won[arm], 0)
        if shift := max(down, lost[arm]):
            material = 100 * shift >= MATERIAL_POINTS * size and shift >= MATERIAL_SHARE * abs(gap)
            low, mean, high = (100 * tasks / size for tasks in (gap - down, gap, gap + lost[arm]))
            found.append(Bounds(arm, other, mean, (low, high), material))
    return found


def _compared(results: Results) -> Iterator[tuple[Arm, Arm | None]]:
    """Yield the lifts, then each source with its controls, then the memories with each other."""
    yield from ((arm, Arm(BASELINE, {})) for arm in results.lifts)
    yield from ((arm.source, arm) for arm in results.arms if arm.source and arm.source in results.arms)
    yield from combinations(results.main_arms, 2)
