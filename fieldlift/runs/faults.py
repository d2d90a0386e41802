"""The tasks that could not be played. A task with a fault in any arm is left out of every arm."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from fieldlift.config.config import Config
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.runs.folder import RunFolder

COMMON_SHARE = 0.05
FEW_TASKS = 2  # This many bad tasks are tolerated even in a small run, and even if every seed meets them.


@dataclass(frozen=True, order=True)
class Fault:
    seed: int
    task: int
    arm: Arm
    cause: str


def logged_faults(folder: RunFolder, streams: Iterable[StreamId]) -> list[Fault]:
    return sorted(
        Fault(id.seed, episode.task, id.arm, episode.fault)
        for id in streams
        for episode in folder.episodes(id)
        if episode.fault
    )


def left_out(faults: Iterable[Fault]) -> set[tuple[int, int]]:
    """Return the seed and the index of each task that no arm's results may count."""
    return {(fault.seed, fault.task) for fault in faults}


def are_common(task_ids: Collection[str], tasks: int) -> bool:
    """Whether so many of a run's tasks, counted once on each seed, point to a fault in the set-up."""
    names = {task_id.split("/", 2)[-1] for task_id in task_ids}
    seeds = {task_id.partition("/")[0] for task_id in task_ids}
    # One bad task on each seed may be the same task, at other places in the seeds' orders.
    few = len(names) <= FEW_TASKS or len(seeds) == len(task_ids)
    limit = 0.5 if few else COMMON_SHARE
    return len(task_ids) > limit * tasks


def take_back_faults(folder: RunFolder, config: Config, streams: Collection[StreamId]) -> None:
    """Cut these streams back to their first faults, so that a mended set-up plays those tasks again."""
    ends: dict[StreamId, int] = {}
    for id in config.streams:
        cuts = [ends[leader] for leader in config.leaders_of(id) if leader in ends]
        if id in streams:
            cuts += [episode.task for episode in folder.episodes(id) if episode.fault]
        if cuts:
            ends[id] = min(cuts)
    # A stream is cut before those that it reads, so that a kill can't leave it ahead of them.
    for id in reversed(ends):
        _cut(folder, id, ends[id])


def _cut(folder: RunFolder, id: StreamId, end: int) -> None:
    folder.episode_log(id).cut(lambda episode: episode.task < end)
    folder.repair(id, end)
