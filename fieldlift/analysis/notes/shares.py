"""Divide the tasks that changed among the notes that were shown on them.

Plain counts would blame a harmless note that is shown everywhere, since it is present at every break. So each
note is given a rate at which its tasks change, and each changed task is divided among its notes in proportion
to their rates. The two steps alternate, which is the EM algorithm for a Poisson model with additive rates.
"""

from collections.abc import Mapping, Sequence

import numpy as np

# A note's rate is computed as if it had also been shown on this many tasks that did not change. Otherwise the
# notes that were shown only once would take every change from a note that was shown on all those tasks.
UNCHANGED_TASKS = 6
ROUNDS = 200


def shares_of(tasks_of_notes: Sequence[Sequence[int]], sizes: Mapping[int, float]) -> list[float]:
    """Return each note's share. They add up to the sizes of the changes on the tasks that had any note."""
    present: list[tuple[int, int]] = []  # each note with each changed task on which it was shown
    for note, shown_on in enumerate(tasks_of_notes):
        present += [(note, task) for task in shown_on if task in sizes]
    if not present:
        return [0.0] * len(tasks_of_notes)
    notes, tasks = np.array(present).T
    size = np.array([sizes[task] for _, task in present])
    exposure = np.array([len(tasks) + UNCHANGED_TASKS for tasks in tasks_of_notes])

    shares = np.ones(len(tasks_of_notes)) * exposure  # Every note starts with the same rate.
    for _ in range(ROUNDS):
        rates = (shares / exposure)[notes]
        parts = size * rates / np.bincount(tasks, rates)[tasks]
        shares = np.bincount(notes, parts, len(tasks_of_notes))
    return list(map(float, shares))
