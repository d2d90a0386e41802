"""The semantic retriever. An exact search finds the deposits whose keys are closest in meaning."""

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from fieldlift.field.ranked import RankedRetriever
from fieldlift.records import Deposit, Key

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Embed = Callable[[str], "NDArray[np.float32]"]  # turns a text into a unit vector

EXTRA_ROWS = 16  # More than k rows are fetched, because FAISS rounds its scores and breaks ties arbitrarily.
ROUNDING_ERROR = 1e-4
MAX_GPU_ROWS = 2048  # the most results that a GPU index can return


class SemanticRetriever(RankedRetriever):
    def __init__(self, embed: Embed, ignored_axis: str | None = None, min_score: float = -math.inf) -> None:
        super().__init__(ignored_axis)
        self._embed = embed
        self._min_score = min_score  # Scores are cosine similarities.
        self._index: Any = None
        self._vectors: list[NDArray[np.float32]] = []  # by row

    def similarity(self, one: Key, other: Key) -> float:
        return float((self._vector(one).astype("float64") * self._vector(other)).sum())

    def _index_key(self, key: Key, row: int) -> None:
        vector = self._vector(key)
        if self._index is None:
            self._index = _new_index(len(vector))
        self._index.add(vector[None])
        self._vectors.append(vector)

    def retrieve(self, key: Key, k: int) -> list[Deposit]:
        if not self._rows:
            return []
        query, fetch = self._vector(key), k + EXTRA_ROWS
        while fetch < min(len(self._rows), MAX_GPU_ROWS):
            scores, rows = (found[0] for found in self._index.search(query[None], fetch))
            best = self._best(query, rows.tolist(), k)
            if (best[-1][0] if len(best) == k else self._min_score) > scores[-1] + ROUNDING_ERROR:
                return [deposit for _, deposit in best]
            fetch *= 4  # A tie may extend beyond the rows that were fetched.
        return [deposit for _, deposit in self._best(query, list(range(len(self._rows))), k)]

    def _best(self, query: "NDArray[np.float32]", rows: list[int], k: int) -> list[tuple[float, Deposit]]:
        """Score the rows again in a reproducible way, and return the top k. Ties go to the newer deposit."""
        scored = []
        for row in rows:
            score = float((self._vectors[row].astype("float64") * query).sum())
            if score >= self._min_score:
                scored += [(score, deposit) for deposit in self._newest_in(self._rows[row], k)]
        return sorted(scored, key=lambda item: (item[0], self._positions[item[1].id]), reverse=True)[:k]

    def _vector(self, key: Key) -> "NDArray[np.float32]":
        return self._embed(", ".join(value for _, value in self.bucket_id(key)))


def _new_index(width: int) -> Any:
    import faiss

    index = faiss.IndexFlatIP(width)
    return faiss.index_cpu_to_gpu(_gpu_resources(), 0, index) if faiss.get_num_gpus() else index


@cache
def _gpu_resources() -> Any:
    import faiss

    resources = faiss.StandardGpuResources()
    resources.setTempMemory(64 * 2**20)  # The default is over 1 GB, and the engine holds most of the GPU.
    return resources
