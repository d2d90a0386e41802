"""The rule of --stop-early. It reads only finished waves, so timing and resuming can't change its result.

Holm's correction links a source's controls, so one that has stopped can become inconclusive again. It then
catches up. Two memories are compared on the seeds that both played, and that keeps neither of them going.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from fieldlift.analysis.stats.base_rates import majority_reading
from fieldlift.analysis.stats.contrast import Contrast, contrasts
from fieldlift.analysis.stats.qualified import unbeaten_with_fixed
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.stats.verdict import FIXED, reading_of
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm, with_leaders

Reach = dict[Arm, int]  # how many of the run's seeds each arm plays
# Seeds that agree say little about a world in which the arms would differ. After this many, such worlds are
# under 35% of all, with 95% confidence.
SEEDS_TO_AGREE = 7


def follow_waves(
    arms: Sequence[Arm],
    looks: Sequence[int],
    results_at: Callable[[Reach], Results | None],
    on_all_seeds: Collection[str] = (),
) -> tuple[Results | None, Reach | None]:
    """Return the results of the last finished wave, and the wave that must be played next, if any.

    `results_at` returns None for a wave that is unfinished.
    """
    reach = dict.fromkeys(arms, 0) | needing([arm for arm in arms if arm in on_all_seeds], looks[-1], arms)
    results = None
    for seeds in looks:
        going_on = list(_undecided(results)) if results else arms
        if not going_on:
            break
        reach = reach | {arm: max(reach[arm], seeds) for arm in needing(going_on, seeds, arms)}
        if (found := results_at(reach)) is None:
            return results, reach
        results = found
    return results, None


def needing(chosen: Sequence[Arm], seeds: int, arms: Sequence[Arm]) -> Reach:
    """An arm needs the arms that it reads, and the baseline, so that its lift is on all of its own tasks."""
    baseline = [arm for arm in arms if chosen and arm == BASELINE]
    return dict.fromkeys([*baseline, *with_leaders(chosen)], seeds)


def _decided(contrast: Contrast, results: Results) -> bool:
    seeds = min(len(results.seeds_of(arm)) for arm in (contrast.arm, contrast.other))
    rests_on_agreement = contrast.finding == "level" or contrast.from_tasks
    return contrast.finding != "open" and (seeds >= SEEDS_TO_AGREE or not rests_on_agreement)


def _undecided(results: Results) -> Iterator[Arm]:
    """Yield each memory whose lift is undecided, and each control whose comparison with its source is."""
    if BASELINE not in results.arms or not results.main_arms:  # There is no lift to decide.
        yield from results.arms
        return
    for source in results.main_arms:
        (lift,) = contrasts(results, source, [BASELINE])
        if not _decided(lift, results) or majority_reading(results, source) == "undecided":
            yield source
        controls = [arm for arm in results.arms if arm.source == source]
        drops = dict(zip(controls, contrasts(results, source, controls), strict=True))
        against = {arm.kind_name: drop for arm, drop in drops.items()}
        yield from (arm for arm in controls if not _decided(drops[arm], results))
        if lift.finding != "ahead":
            continue
        # Beating each of two controls settles nothing while the two together may explain the lift.
        together = unbeaten_with_fixed(results, lift, against)
        for arm in controls:
            in_pair = arm in together or (together and arm.kind_name == FIXED)
            if in_pair or reading_of(drops[arm], lift) == "open":
                yield arm
