"""Choose the tasks that fit in the page, and compress them in bundles that are unpacked when viewed."""

import base64
import gzip
import json
from bisect import insort
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import groupby, starmap
from typing import Any, NamedTuple

BUNDLE_SHARE = 50  # A bundle is closed once its text has this fraction of the budget.
LARGEST_SHARE = 4  # A task that needs more than this fraction would crowd out the others.
LINKED_LIMIT = 15_000_000  # in compressed bytes, or 20 MB in the page
LEAST_COST = 200  # Even an episode that compresses to nothing takes time to write and to list.


class Priority(IntEnum):
    LINKED = 0  # These may go over the budget, so they have only the arms that their links need.
    MEMORY_DIFFERS = 1  # A memory's outcome is not the baseline's.
    OUTCOMES_DIFFER = 2
    ACTIONS_DIFFER = 3
    SCORED = 4
    UNSCORED = 5


class Rank(NamedTuple):
    """Within a priority, each seed gets its first bundle before any gets its second."""

    priority: Priority
    turn: int
    seed: int


class TaskData(NamedTuple):
    row: list[Any]  # what the page needs to list and filter the task, without unpacking it
    episodes: list[Any]  # for each arm


@dataclass(frozen=True, order=True)
class Bundle:
    rank: Rank
    rows: list[list[Any]] = field(compare=False)
    packed: str = field(compare=False)  # each task's episodes, as gzipped JSON in base 64
    cost: int = field(compare=False)


# It is given the tasks that may be wanted, and returns a function that gives the data of one.
Read = Callable[[Collection[int]], Callable[[Priority, int], TaskData]]


class Budget:
    """Keeps the best-ranked bundles of all seeds. It reads one seed at a time, and stops where it can."""

    def __init__(self, limit: int) -> None:
        self.bundles: list[Bundle] = []
        self._limit = limit
        self._spent = 0
        self._first_dropped: Rank | None = None

    def spend(self, seed: int, order: Sequence[tuple[Priority, int]], arms: int, read: Read) -> None:
        """`order` has the seed's tasks with their priorities, the most wanted first."""
        linked = sum(priority == Priority.LINKED for priority, _ in order)
        affordable = order[: linked + self._limit // (LEAST_COST * arms) + 1]
        wanted = [(priority, task) for priority, task in affordable if self._is_open(Rank(priority, 0, seed))]
        if not wanted:
            return
        data_of = read({task for _, task in wanted})
        for priority, tasks in groupby(wanted, lambda each: each[0]):
            for bundle in self._bundled(priority, seed, starmap(data_of, tasks)):
                self._keep(bundle)

    def _is_open(self, rank: Rank) -> bool:
        return self._first_dropped is None or rank < self._first_dropped

    def _bundled(self, priority: Priority, seed: int, tasks: Iterator[TaskData]) -> Iterator[Bundle]:
        rank = Rank(priority, 0, seed)
        while self._is_open(rank) and (bundle := self._next_bundle(rank, tasks)):
            yield bundle
            rank = rank._replace(turn=rank.turn + 1)

    def _next_bundle(self, rank: Rank, tasks: Iterator[TaskData]) -> Bundle | None:
        rows = []
        texts = []
        size = 0
        episodes = 0
        for task in tasks:
            rows.append(task.row)
            texts.append(json.dumps(task.episodes, separators=(",", ":")))
            size += len(texts[-1])
            episodes += len(task.episodes)
            if max(size, LEAST_COST * episodes) * BUNDLE_SHARE >= self._limit:
                break
        if not rows:
            return None
        packed = gzip.compress(f"[{','.join(texts)}]".encode(), compresslevel=6, mtime=0)
        cost = max(len(packed) + len(json.dumps(rows)), LEAST_COST * episodes)
        return Bundle(rank, rows, base64.b64encode(packed).decode(), cost)

    def _keep(self, bundle: Bundle) -> None:
        if bundle.rank.priority != Priority.LINKED and bundle.cost * LARGEST_SHARE > self._limit:
            return
        insort(self.bundles, bundle)
        self._spent += bundle.cost
        while self.bundles and self._spent > self._limit_for(self.bundles[-1]):
            dropped = self.bundles.pop()
            self._spent -= dropped.cost
            self._first_dropped = dropped.rank

    def _limit_for(self, bundle: Bundle) -> int:
        return LINKED_LIMIT if bundle.rank.priority == Priority.LINKED else self._limit
