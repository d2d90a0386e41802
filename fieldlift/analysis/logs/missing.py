"""Name what a log lacks or repeats."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from statistics import mean

from fieldlift.analysis.logs.paired import Pairs, ran_once, run_for
from fieldlift.analysis.wording import points
from fieldlift.data.logs.log import Group, Key, Runs
from fieldlift.data.logs.names import natural, some_of, task_label
from fieldlift.data.logs.outcomes import Score
from fieldlift.data.tables.cells import pluralize


def missing_from(arms: dict[str, Runs]) -> dict[str, list[Key]]:
    """For each arm, the tasks that some arm has, but that have no score in this one."""
    reused, missing = _reused(arms), {}
    # What the arms with several runs hold, and what those with a single run hold for any seed.
    by_seed = {key for arm in arms.keys() - reused for key in _keys(arms[arm])}
    any_seed = {task for arm in reused for task in _merged(arms[arm])}
    placed = {task for _, task in by_seed}
    for arm, runs in arms.items():
        if arm in reused:
            expected = set(product(runs, any_seed | placed))
        elif _has_separate_tasks(runs):
            expected = by_seed | {("", task) for task in any_seed - placed}
        else:
            expected = by_seed | set(product(runs, any_seed))
        if absent := [(seed, task) for seed, task in expected if runs.get(seed, {}).get(task) is None]:
            missing[arm] = sorted(absent, key=lambda key: [*map(natural, key)])
    return missing


def missing_notes(
    group: Group, missing: dict[str, list[Key]], baseline: str, paired: dict[str, Pairs]
) -> list[str]:
    notes = []
    for arm, keys in missing.items():
        known = {*group.arms[arm], ""}  # A task that belongs to no seed has an empty one.
        seeds = list(dict.fromkeys(seed for seed, task in keys if seed not in known or not task))
        if seeds:
            notes.append(f"{arm!r} has no result for {pluralize(len(seeds), 'seed')}: {some_of(seeds)}.")
        if tasks := [task_label(seed, task) for seed, task in keys if task and seed in known]:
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
            notes += _failures_note(arm, baseline, group, pairs.tested.mean)
    for arm, keys in group.repeated.items():
        named = some_of(task_label(*key) for key in keys)
        notes.append(
            f"{arm!r} has repeated rows whose outcomes don't conflict, and each counts once: {named}."
        )
    return notes


def _reused(arms: dict[str, Runs]) -> list[str]:
    """Return the arms whose only run stands for every seed of the others."""
    if all(len(runs) == 1 for runs in arms.values()):
        return []
    return [arm for arm, runs in arms.items() if ran_once(runs)]


def _keys(runs: Runs) -> list[Key]:
    return [(seed, task) for seed, run in runs.items() for task in run]


def _merged(runs: Runs) -> dict[str, Score | None]:
    return {task: score for run in runs.values() for task, score in run.items()}


def _has_separate_tasks(runs: Runs) -> bool:
    return len(_merged(runs)) == len(_keys(runs))


def _failures_note(arm: str, baseline: str, group: Group, lift_pp: float) -> Iterator[str]:
    """An outcome is often missing because the attempt crashed, and leaving those out flatters an arm."""
    both = {name: group.arms[name] for name in (arm, baseline)}
    if not missing_from(both):
        return
    seeds, reused = max(both.values(), key=len), _reused(both)
    if reused and _has_separate_tasks(seeds):  # Together, the seeds make one run.
        runs = [[_merged(each) for each in both.values()]]
    else:
        every = {*seeds} if reused else {*both[arm], *both[baseline]}
        runs = [[run_for(each, seed, seeds) for each in both.values()] for seed in every]
    lifts = [
        Fraction(sum(filter(None, own.values())) - sum(filter(None, other.values())), len(own | other))
        for own, other in filter(all, runs)
    ]
    if (filled := float(100 * mean(lifts))) != lift_pp:
        absent = "" if len(lifts) == len(runs) else " That leaves out the seeds for which an arm has no rows."
        yield f"If missing outcomes are failures, the lift of {arm!r} is {points(filled)}.{absent}"
