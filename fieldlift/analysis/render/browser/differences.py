"""Where the arms differ, on every scored task of every seed. The page's filters are based on this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fieldlift.analysis.render.browser.budget import Priority
from fieldlift.analysis.stats.results import Results, played_in
from fieldlift.field.arms.arm import Arm


class Differences:
    """Each array has an axis for the arms, one for the seeds and one for the scored tasks."""

    def __init__(self, results: Results, baseline: Arm) -> None:
        self.results = results
        measured = list(results.arms.values())
        self._scores = np.array([np.asarray(each.success) for each in measured])
        self._actions = np.array([np.asarray(each.actions) for each in measured])
        self._played = np.array([played_in(each.success) for each in measured])
        self._baseline = list(results.arms).index(baseline)
        self._memories = np.array([arm.has_field for arm in results.arms])
        self._rows = {seed: row for row, seed in enumerate(results.seeds)}

    def totals(self) -> dict[str, list[list[int]]]:
        """For arms a and b, count tasks that both played, where b did better, and where actions differ."""
        totals: dict[str, list[list[int]]] = {"played": [], "better": [], "actions": []}
        for scores, actions, played in zip(self._scores, self._actions, self._played, strict=True):
            both = played & self._played
            totals["played"].append(_count(both))
            totals["better"].append(_count(both & (self._scores > scores)))
            totals["actions"].append(_count(both & (self._actions != actions)))
        return totals

    def priorities(self, seed: int) -> dict[int, Priority]:
        """Return the priority of each of a seed's scored tasks, by its position."""
        scores, actions, played = self._of_seed(seed)
        apart = played & played[self._baseline] & (scores != scores[self._baseline])
        found = np.select(
            [apart[self._memories].any(axis=0), _vary(scores, played), _vary(actions, played)],
            [Priority.MEMORY_DIFFERS, Priority.OUTCOMES_DIFFER, Priority.ACTIONS_DIFFER],
            Priority.SCORED,
        )
        return dict(zip(self.results.positions(seed), map(Priority, found.tolist()), strict=True))

    def ranks(self, seed: int, task: int, held: Sequence[bool]) -> list[list[int | None]]:
        """Return small numbers that compare as the arms' scores do, and likewise for their actions.

        An arm has None if its episode does not count, or is not `held`. An unscored task has no lists.
        """
        positions = self.results.positions(seed)
        if task not in positions:
            return []
        scores, actions, played = (each[:, task - positions.start].tolist() for each in self._of_seed(seed))
        listed = list(map(all, zip(played, held, strict=True)))
        return [_ranks(scores, listed), _ranks(actions, listed)]

    def _of_seed(self, seed: int) -> list[NDArray[Any]]:
        return [each[:, self._rows[seed]] for each in (self._scores, self._actions, self._played)]


def _count(chosen: NDArray[np.bool_]) -> list[int]:
    return [int(np.count_nonzero(of_arm)) for of_arm in chosen]


def _vary(values: NDArray[Any], played: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether the arms that played each task have more than one value."""
    first = np.take_along_axis(values, played.argmax(axis=0)[np.newaxis], axis=0)
    varies: NDArray[np.bool_] = (played & (values != first)).any(axis=0)
    return varies


def _ranks(values: Sequence[float], played: Sequence[bool]) -> list[int | None]:
    order = sorted(set(values))
    return [order.index(value) if counts else None for value, counts in zip(values, played, strict=True)]
