"""The tasks on which an arm and the baseline differ. They are paired exactly as they are for the lift."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal

import numpy as np

from fieldlift.analysis.loading import Run
from fieldlift.analysis.notes.ranking import Entry, entries_of, ranked
from fieldlift.analysis.notes.shown import ShownNotes
from fieldlift.field.arms.arm import Arm, StreamId
from fieldlift.runs.starting_fields import starting_field

Change = Literal["broke", "fixed"]
CHANGES: tuple[Change, ...] = ("broke", "fixed")


@dataclass(frozen=True)
class ChangedTask:
    seed: int
    task: int
    change: Change
    score: float  # on the run's metric, from 0 to 1
    baseline_score: float
    notes_shown: bool
    key: str

    @property
    def gap(self) -> float:
        return self.score - self.baseline_score


@dataclass
class Changes:
    """What one arm changed, over some seeds."""

    arm: Arm
    baseline: Arm
    metric: str
    compared: int = 0  # the tasks that count in both arms
    tasks: list[ChangedTask] = field(default_factory=list)
    notes_shown: int = 0  # how many of the compared tasks had a note
    ranking: list[Entry] = field(default_factory=list)

    def that(self, change: Change) -> list[ChangedTask]:
        return [task for task in self.tasks if task.change == change]


def memories_of(run: Run) -> list[Arm]:
    """Return the memories that can be compared with the baseline."""
    if run.view.baseline not in run.results.arms:
        return []
    return [arm for arm in run.results.main_arms if arm != run.view.baseline]


def changes_of(run: Run, arm: Arm, seeds: Iterable[int]) -> Changes:
    """A control gets no ranking, since its slot is made from another arm's notes."""
    baseline = next(each for each in run.results.arms if each == run.view.baseline)
    changes = Changes(arm, baseline, run.results.metric)
    paired = run.results.played(arm, baseline)
    for seed in seeds:
        columns = np.flatnonzero(paired[run.results.seeds.index(seed)]).tolist()
        if columns:
            _add_seed(changes, run, seed, columns)
    changes.ranking = ranked(changes.ranking)
    return changes


def _add_seed(changes: Changes, run: Run, seed: int, columns: Sequence[int]) -> None:
    results = run.results
    id = StreamId(changes.arm, seed)
    row = results.seeds.index(seed)
    own = results[changes.arm].success[row].tolist()
    other = results[changes.baseline].success[row].tolist()
    positions = results.positions(seed)
    scores = {positions[column]: (float(own[column]), float(other[column])) for column in columns}

    shown = ShownNotes(starting_field(id, run.fields), id.arm.own_state)
    changed = []
    has_written = False
    for episode in takewhile(lambda episode: episode.task < positions.stop, run.folder.episodes(id)):
        has_written |= episode.writer.calls > 0
        if id.arm.has_field:
            shown.read(episode, is_counted=episode.task in scores)
        if episode.task not in scores:
            continue
        has_notes = bool(episode.retrieved)
        changes.notes_shown += has_notes
        score, baseline_score = scores[episode.task]
        if score != baseline_score:
            change: Change = "fixed" if score > baseline_score else "broke"
            key = ", ".join(episode.key.values())
            changed.append(ChangedTask(seed, episode.task, change, score, baseline_score, has_notes, key))

    changes.compared += len(scores)
    changes.tasks += changed
    if changed:
        notes = shown.notes(run.folder.call_log(id) if has_written and id.arm.own_state else ())
        changes.ranking += entries_of(seed, notes, {task.task: task.gap for task in changed})
