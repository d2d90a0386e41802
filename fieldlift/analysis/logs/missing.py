"""Name what a log lacks or repeats."""

from fractions import Fraction

from fieldlift.analysis.logs.paired import Pairs, run_for
from fieldlift.analysis.wording import points
from fieldlift.data.logs.log import Group, Key, Runs
from fieldlift.data.logs.names import natural, some_of, task_label
from fieldlift.data.tables.cells import pluralize


def missing_from(group: Group, baseline: str, paired: dict[str, Pairs]) -> dict[str, list[Key]]:
    """For each arm, the tasks that are in the group but have no score in that arm."""
    reused = _reused(group, baseline, paired)
    seeds = {seed for arm, runs in group.arms.items() if arm not in reused for seed in runs}
    arms = group.arms | {arm: dict.fromkeys(seeds, group.arms[arm][own]) for arm, own in reused.items()}
    keys = {(seed, task) for runs in arms.values() for seed, run in runs.items() for task in run}
    absent = {
        arm: {(reused.get(arm, seed), task) for seed, task in keys if runs.get(seed, {}).get(task) is None}
        for arm, runs in arms.items()
    }
    return {
        arm: sorted(found, key=lambda key: [*map(natural, key)]) for arm, found in absent.items() if found
    }


def missing_notes(
    group: Group, missing: dict[str, list[Key]], baseline: str, paired: dict[str, Pairs]
) -> list[str]:
    notes = []
    for arm, keys in missing.items():
        runs = group.arms[arm]
        seeds = list(dict.fromkeys(seed for seed, task in keys if seed not in runs or not task))
        if seeds:
            notes.append(f"{arm!r} has no result for {pluralize(len(seeds), 'seed')}: {some_of(seeds)}.")
        if tasks := [task_label(seed, task) for seed, task in keys if task and seed in runs]:
            notes.append(f"{arm!r} has no outcome for {pluralize(len(tasks), 'task')}: {some_of(tasks)}.")
    if notes:
        notes.append(
            "Each lift uses only what both of its arms have, so it may not equal the gap in success."
        )
    notes += [
        f"{arm!r} ran once, so that run is paired with each of the other arm's. Its own variation between "
        "runs is unmeasured. The lift is valid only if a task's name means the same task on every seed, "
        "which a position in a shuffled stream does not."
        for arm in _reused(group, baseline, paired)
    ]
    for arm, pairs in paired.items():
        if pairs.short:
            notes.append(
                f"The lift of {arm!r} leaves out {pluralize(len(pairs.short), 'seed')} with under half of "
                f"the usual number of pairs: {some_of(pairs.short)}."
            )
        if pairs.per_task and missing.keys() & {arm, baseline}:
            filled = _with_failures(group.arms[arm], group.arms[baseline], pairs)
            if filled != pairs.mean_pp:
                notes.append(f"If missing outcomes are failures, the lift of {arm!r} is {points(filled)}.")
    for arm, keys in group.repeated.items():
        named = some_of(task_label(*key) for key in keys)
        notes.append(
            f"{arm!r} has repeated rows whose outcomes don't conflict, and each counts once: {named}."
        )
    return notes


def _reused(group: Group, baseline: str, paired: dict[str, Pairs]) -> dict[str, str]:
    """Return the arms whose only run is paired with runs on other seeds, each with the seed of that run."""
    return {
        name: next(iter(group.arms[name]))
        for arm, pairs in paired.items()
        for name in (arm, baseline)
        if {*pairs.gaps, *pairs.short} - group.arms[name].keys()
    }


def _with_failures(arm: Runs, baseline: Runs, pairs: Pairs) -> float:
    """An outcome is often missing because the attempt crashed, and leaving those out flatters an arm."""
    lifts = []
    for seed in (*pairs.gaps, *pairs.short):
        own, other = (run_for(runs, seed, max(arm, baseline, key=len)) for runs in (arm, baseline))
        gap = sum(filter(None, own.values())) - sum(filter(None, other.values()))
        lifts.append(Fraction(gap, len(own.keys() | other.keys())))
    return float(100 * sum(lifts) / len(lifts))
