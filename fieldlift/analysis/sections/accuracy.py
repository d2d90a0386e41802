"""Success by the kind of task: for classes, beside baselines that use no model, and for task types."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fieldlift.analysis.document import Block, Heading, ReportTable
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.base import Section
from fieldlift.analysis.stats.base_rates import LEARNS, MajorityReading, class_weights, majority_reading
from fieldlift.analysis.stats.lift import Lift
from fieldlift.analysis.stats.model_free import MAJORITY
from fieldlift.analysis.stats.results import Results
from fieldlift.analysis.wording import with_interval
from fieldlift.field.arms.arm import StreamId
from fieldlift.records import Episode

# The stored codes that would claim too much, or too little, as a table's words.
READINGS: dict[MajorityReading | None, str] = {
    LEARNS: "learns, but is not shown to beat the majority",
    "undecided": "undecided between learning and base rates",
}


@dataclass(frozen=True)
class AccuracyRow:
    name: str
    model_free: bool
    accuracy: float
    balanced_accuracy: float  # mean recall over the classes that occur in a seed
    over_majority: Lift | None
    reading: MajorityReading | None  # None if it beats neither the majority nor the baseline arm


class Accuracy(Section[list[AccuracyRow]]):
    name, title = "accuracy", "Baselines that use no model"
    caption = (
        f'"{MAJORITY.capitalize()}" always gives the most common answer seen so far, and a per-key tally '
        "does so separately for each kind of task. Balanced accuracy weights all classes equally. An arm "
        "has no finding if it is not shown to beat either the majority or the arm with no memory."
    )

    def compute(self) -> list[AccuracyRow]:
        return accuracies(self.results)

    def cells(self, row: AccuracyRow) -> dict[str, str]:
        return {
            "arm": self.results.labels.get(row.name, f"{row.name} (no model)"),
            "accuracy": f"{row.accuracy:.1%}",
            "balanced accuracy": f"{row.balanced_accuracy:.1%}",
            "minus the majority (95% interval)": with_interval(row.over_majority),
            "finding": READINGS.get(row.reading, row.reading or ""),
        }


@dataclass(frozen=True)
class TaskTypeRow:
    arm: str
    task_type: str
    tasks: int
    success: float


class TaskTypes(Section[list[TaskTypeRow]]):
    name, title, place = "task_types", "Success by task type", "results"
    caption = "Each heading gives the number of tasks over all seeds, and each rate pools those tasks."

    def compute(self) -> list[TaskTypeRow]:
        results = self.results
        profile = self.config.profile
        axis = profile.task_type_axis
        if axis is None and not profile.has_variants:
            return []

        def type_of(episode: Episode) -> str:
            return episode.key.get(axis, "") if axis else episode.task_id.rpartition("/")[2]

        types = np.full((len(results.seeds), results.tasks), "", dtype=object)
        for row, seed in enumerate(results.seeds):
            for episode in islice(self.run.folder.scored(StreamId(results.widest, seed)), results.tasks):
                types[row, episode.task] = type_of(episode)
        return [
            TaskTypeRow(arm, name, int(chosen.sum()), float(measured.success[chosen].mean()))
            for arm, measured in results.arms.items()
            for name in np.unique(types).tolist()
            if (chosen := (types == name) & results.played(arm)).any()
        ]

    def blocks(self) -> Sequence[Block]:
        results = self.results
        by_arm: dict[str, dict[str | None, TaskTypeRow]] = {arm: {} for arm in results.arms}
        for row in self.data:
            by_arm[row.arm][row.task_type] = row
        for arm, measured in results.arms.items():
            tasks = int(results.played(arm).sum())
            by_arm[arm][None] = TaskTypeRow(arm, "all", tasks, float(measured.success.mean()))
        columns = by_arm[results.widest]

        def cell(row: TaskTypeRow | None, whole: TaskTypeRow) -> str:
            fewer = f" of {row.tasks:,}" if row and row.tasks < whole.tasks else ""
            return f"{row.success:.1%}{fewer}" if row else ""

        header = ["arm", *(f"{row.task_type} ({row.tasks:,})" for row in columns.values())]
        rows = [[a.label, *(cell(by_arm[a].get(k), row) for k, row in columns.items())] for a in results.arms]
        return [Heading(self.worded(self.title)), ReportTable(self.name, self.caption, header, rows)]


def accuracies(results: Results) -> list[AccuracyRow]:
    if results.answers is None:
        return []
    return [
        AccuracyRow(
            name,
            model_free=name not in results.arms,
            accuracy=success_rate(success),
            balanced_accuracy=float(
                (success * class_weights(results.answers, results.played(name))[0]).mean()
            ),
            over_majority=None if name == MAJORITY else results.lift(name, MAJORITY),
            reading=majority_reading(results, name),
        )
        for name, success in results.successes().items()
    ]
