"""The tasks that could not be played. A task with a fault in any arm is left out of every arm."""

from collections.abc import Iterable
from dataclasses import dataclass

from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.runs.folder import RunFolder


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
