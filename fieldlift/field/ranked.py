"""What the nearest and semantic retrievers share. Each ranks the field's distinct keys against a task's."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from itertools import count

from fieldlift.field.memory import SINGLE_LANE
from fieldlift.field.retriever import StrictRetriever
from fieldlift.records import Key, MemoryEvent


class RankedRetriever(StrictRetriever, ABC):
    """The index has one row for each distinct key, so that deposits with one key can't swamp a search."""

    def __init__(self, ignored_axis: str | None = None) -> None:
        super().__init__(ignored_axis)
        self._rows: list[Hashable] = []  # each row's bucket id; the bucket may since have been emptied
        self._indexed: set[Hashable] = set()
        self._positions: dict[str, int] = {}  # the order in which deposits were added, by id
        self._additions = count()

    def lane(self, key: Key) -> Hashable:
        return SINGLE_LANE

    def apply(self, event: MemoryEvent) -> None:
        super().apply(event)
        if event.op != "add":
            return
        self._positions[event.id] = next(self._additions)
        if (bucket_id := self.bucket_id(event.key)) not in self._indexed:
            self._index_key(event.key, len(self._rows))
            self._indexed.add(bucket_id)
            self._rows.append(bucket_id)

    @abstractmethod
    def _index_key(self, key: Key, row: int) -> None:
        """Add a key that the field has not held before to the index."""
