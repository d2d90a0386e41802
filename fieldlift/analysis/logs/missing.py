"""Name what a log lacks or repeats."""

from collections import Counter
from fractions import Fraction

from fieldlift.analysis.logs.paired import Pairs
from fieldlift.analysis.wording import points
from fieldlift.data.logs.log import Group, Key, Runs
from fieldlift.data.logs.names import natural, some_of, task_label
from fieldlift.data.logs.outcomes import Score
from fieldlift.data.tables.cells import pluralize


def missing_from(group: Group) -> dict[str, list[Key]]:
    """For each arm, the tasks that are in the group but have no score in that arm."""
    reused, arms = _reused(group.arms), _as_paired(group.arms)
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
    if reused := _reused(group.arms):
        notes.append(
            f"{some_of(map(repr, reused))} ran once. Against an arm that ran several times, a single run is "
            "paired with each of that arm's, and its own variation between runs is unmeasured. This is valid "
            "only if a task's name means the same task on every seed. "
            "A position in a shuffled stream does not."
        )
    for arm, pairs in paired.items():
        if pairs.short:
            notes.append(
                f"The lift of {arm!r} leaves out {pluralize(len(pairs.short), 'seed')} with under half of "
                f"the usual number of pairs: {some_of(pairs.short)}."
            )
        if pairs.per_task and missing.keys() & {arm, baseline}:
            filled = _with_failures(
                *_as_paired({name: group.arms[name] for name in (arm, baseline)}).values()
            )
            if filled != pairs.mean_pp:
                notes.append(f"If missing outcomes are failures, the lift of {arm!r} is {points(filled)}.")
    for arm, keys in group.repeated.items():
        named = some_of(task_label(*key) for key in keys)
        notes.append(
            f"{arm!r} has repeated rows whose outcomes don't conflict, and each counts once: {named}."
        )
    return notes


def _reused(arms: dict[str, Runs]) -> dict[str, str]:
    """Return the arms whose only run stands for every seed of the others, each with the seed of that run."""
    if all(len(runs) == 1 for runs in arms.values()):
        return {}
    once = {arm: runs for arm, runs in arms.items() if len(runs) == 1}
    return {arm: seed for arm, runs in once.items() for seed, run in runs.items() if "" not in run}


def _as_paired(arms: dict[str, Runs]) -> dict[str, Runs]:
    """Repeat each single run on every seed. If the seeds have separate tasks, each gets only its own part."""
    reused = _reused(arms)
    keys = {(seed, task) for arm in arms.keys() - reused for seed, run in arms[arm].items() for task in run}
    owners = Counter(task for _, task in keys)
    separate = len(owners) == len(keys)

    def part(run: dict[str, Score | None], seed: str) -> dict[str, Score | None]:
        return {task: run[task] for task in run if not (separate and owners[task]) or (seed, task) in keys}

    seeds = {seed for seed, _ in keys}
    return arms | {arm: {seed: part(arms[arm][own], seed) for seed in seeds} for arm, own in reused.items()}


def _with_failures(arm: Runs, baseline: Runs) -> float:
    """An outcome is often missing because the attempt crashed, and leaving those out flatters an arm."""
    lifts = []
    for own, other in ((arm[seed], baseline[seed]) for seed in arm.keys() & baseline.keys()):
        gap = sum(filter(None, own.values())) - sum(filter(None, other.values()))
        lifts.append(Fraction(gap, len(own.keys() | other.keys())))
    return float(100 * sum(lifts) / len(lifts))
