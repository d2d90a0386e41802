"""The nearest retriever. It ranks deposits by the words that their keys share with the task's key.

It needs no model, and it has no threshold: a task gets notes whenever the field has any.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter

from fieldlift.field.memory import SINGLE_LANE
from fieldlift.field.retriever import StrictRetriever
from fieldlift.records import Deposit, Key, MemoryEvent

# Thai, Japanese and Chinese put no spaces between words, so each of their characters counts as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
ROUNDING_ERROR = 1e-9


class NearestRetriever(StrictRetriever):
    def __init__(self, ignored_axis: str | None = None) -> None:
        super().__init__(ignored_axis)
        self._positions: dict[str, int] = {}  # the order in which deposits were added, by id
        self._added = 0
        self._rows: list[tuple[Hashable, Key]] = []  # a bucket's id and key; it may since have been emptied
        self._listed: set[Hashable] = set()
        self._rows_with = defaultdict[tuple[str, str], list[int]](list)  # by axis and word

    def lane(self, key: Key) -> Hashable:
        return SINGLE_LANE

    def similarity(self, one: Key, other: Key) -> float:
        """Return the mean over the axes of the share of their words that two values have in common."""
        overlaps = [_overlap(one[axis], other.get(axis, "")) for axis in one if axis != self._ignored_axis]
        return math.fsum(overlaps) / len(overlaps) if overlaps else 1.0

    def apply(self, event: MemoryEvent) -> None:
        super().apply(event)
        if event.op != "add":
            return
        self._added += 1
        self._positions[event.id] = self._added
        if (bucket_id := self.bucket_id(event.key)) not in self._listed:
            for axis, value in bucket_id:
                for word in words_of(value):
                    self._rows_with[axis, word].append(len(self._rows))
            self._listed.add(bucket_id)
            self._rows.append((bucket_id, event.key))

    def retrieve(self, key: Key, k: int) -> list[Deposit]:
        """Return the k deposits with the most similar keys. An equal key wins a tie, and then the newer."""
        own, ranked = self.bucket_id(key), list[tuple[tuple[float, bool, int], Deposit]]()
        for ceiling, row in self._by_ceiling(own):
            if ranked and len(ranked) == k and ceiling + ROUNDING_ERROR < ranked[-1][0][0]:
                break
            bucket_id, other = self._rows[row]
            score = self.similarity(key, other)
            ranked += [
                ((score, bucket_id == own, self._positions[d.id]), d) for d in self._newest_in(bucket_id, k)
            ]
            ranked = sorted(ranked, key=itemgetter(0), reverse=True)[:k]
        return [deposit for _, deposit in ranked]

    def _by_ceiling(self, values: Sequence[tuple[str, str]]) -> Iterator[tuple[float, int]]:
        """Yield every row with a bound on its score, highest first: the share of the task's words it has."""
        shares, wordless = defaultdict[int, float](float), 0
        for axis, value in values:
            words = words_of(value)
            wordless += not words  # Such a value can still equal another.
            for row, count in Counter(chain(*(self._rows_with.get((axis, w), ()) for w in words))).items():
                shares[row] += count / len(words)
        others = (row for row in range(len(self._rows)) if row not in shares)
        for row in chain(sorted(shares, key=shares.__getitem__, reverse=True), others):
            yield (shares.get(row, 0) + wordless) / len(values) if values else 1.0, row


def _overlap(one: str, other: str) -> float:
    if one == other:
        return 1.0
    words, others = words_of(one), words_of(other)
    shared = len(words & others)
    return shared / (len(words) + len(others) - shared) if shared else 0.0


@lru_cache(maxsize=2**15)
def words_of(text: str) -> frozenset[str]:
    return frozenset(WORD.findall(text.casefold()))
