"""The nearest retriever. It ranks deposits by the words that their keys share with the task's key.

It needs no model, and it has no threshold: a task gets notes whenever the field has any.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from operator import itemgetter

from fieldlift.field.ranked import RankedRetriever
from fieldlift.records import Deposit, Key

# Thai, Japanese and Chinese put no spaces between words, so each of their characters counts as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
ROUNDING_ERROR = 1e-9


class NearestRetriever(RankedRetriever):
    def __init__(self, ignored_axis: str | None = None) -> None:
        super().__init__(ignored_axis)
        self._keys: list[Key] = []  # by row
        self._rows_with = defaultdict[tuple[str, str], list[int]](list)  # by axis and word

    def similarity(self, one: Key, other: Key) -> float:
        """Return the mean over the axes of the share of their words that two values have in common."""
        overlaps = [_overlap(one[axis], other.get(axis, "")) for axis in one if axis != self._ignored_axis]
        return math.fsum(overlaps) / len(overlaps) if overlaps else 1.0

    def _index_key(self, key: Key, row: int) -> None:
        self._keys.append(key)
        for axis, value in self.bucket_id(key):
            for word in words_of(value):
                self._rows_with[axis, word].append(row)

    def retrieve(self, key: Key, k: int) -> list[Deposit]:
        """Return the k deposits with the most similar keys. An equal key wins a tie, and then the newer."""
        own, ranked = self.bucket_id(key), list[tuple[tuple[float, bool, int], Deposit]]()
        for ceiling, row in self._by_ceiling(own):
            if ranked and len(ranked) == k and ceiling + ROUNDING_ERROR < ranked[-1][0][0]:
                break
            bucket_id, score = self._rows[row], self.similarity(key, self._keys[row])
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
