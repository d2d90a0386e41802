"""Each lift on new and on repeated tasks, which tells learning from a memorised answer."""

from itertools import islice, pairwise
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from fieldlift.analysis.document import Block, ReportTable
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.novelty import Novelty, Part, nearest_earlier
from fieldlift.analysis.wording import part_text, unverified_prefix
from fieldlift.field.arms.arm import StreamId
from fieldlift.field.nearest import words_of

FREE_TEXT_WORDS = 3  # An axis holds free text if its values average more words than this.
MAX_TASKS = 10_000  # in a stream, since every pair of tasks is compared
BANDS = (0, 0.2, 0.4, 0.6, 0.8, 1)
EQUAL_SEEDS = "Each seed that has such tasks counts equally, however many it has."


class NewTasks(Section[list[Novelty]]):
    name, title, place = "novelty", "Lift on new and on repeated tasks", "results"
    caption = (
        "A task is repeated if its key has come earlier in its stream. A lift on those alone may be only a "
        f"memorised answer. Lifts are in percentage points, with 95% intervals. {EQUAL_SEEDS}"
    )

    def compute(self) -> list[Novelty]:
        return [Novelty.of(self.results, arm) for arm in self.results.lifts]

    def applies(self) -> bool:
        return any(row.repeated.tasks for row in self.data)

    def blocks(self) -> list[Block]:
        return self.table(unverified_prefix(self.run.status.unmet) + self.caption)

    def summary(self) -> list[Block]:
        rows = [row for row in self.data if row.arm in self.results.main_arms]
        prefix = unverified_prefix(self.run.status.unmet)
        if len(rows) == 1:
            arm, new, repeated = self.results.labels[rows[0].arm], rows[0].new, rows[0].repeated
            return [
                f"{prefix}Averaged over seeds, the lift of {arm} is {part_text(new)} on {new.tasks:,} new "
                f"tasks, and {part_text(repeated)} on {repeated.tasks:,} whose key had come before."
            ]
        caption = f"{prefix}A repeated task's key has come before. {EQUAL_SEEDS}"
        return [ReportTable.of(self.name, caption, map(self.cells, rows))] if rows else []

    def cells(self, row: Novelty) -> dict[str, str]:
        if self.results.uneven:
            return {
                "arm": self.results.labels[row.arm],
                "lift on new tasks": f"{part_text(row.new)} on {row.new.tasks:,}",
                "on repeated tasks": f"{part_text(row.repeated)} on {row.repeated.tasks:,}",
            }
        return {
            "arm": self.results.labels[row.arm],
            f"lift on {row.new.tasks:,} new tasks": part_text(row.new),
            f"on {row.repeated.tasks:,} repeated": part_text(row.repeated),
        }


class Similarity(Section[list[Row]]):
    name, title = "similarity", "Lift by similarity to the nearest earlier task"
    caption = (
        "Similarity is the share of words that two keys have in common, from 0 to 1. A lift that is only "
        f"in the last rows may come from near-copies of earlier tasks. {EQUAL_SEEDS}"
    )

    def compute(self) -> list[Row]:
        results = self.results
        arms = [arm for arm in results.main_arms if arm in results.lifts]
        layouts = {seed: self.config.layout(seed) for seed in results.seeds}
        if not arms or results.positions(results.seeds[0]).stop > MAX_TASKS:
            return []
        if any(layout.first_played or layout.tests < results.tasks for layout in layouts.values()):
            return []  # A history has no earlier tasks to compare with.
        if not self._has_free_text():
            return []
        nearest = np.array([self._nearest(seed) for seed in results.seeds])
        band = np.digitize(nearest.round(9), BANDS[1:-1])
        return [
            {"arm": arm, "from": low, "to": high, **vars(Part.of(results, arm, band == number))}
            for arm in arms
            for number, (low, high) in enumerate(pairwise(BANDS))
            if (band == number).any()
        ]

    def _nearest(self, seed: int) -> NDArray[np.float64]:
        scored = self.results.positions(seed)
        return nearest_earlier(self._keys(seed, scored.stop), scored.start)[scored.start :]

    def _has_free_text(self) -> bool:
        keys = self._keys(self.results.seeds[0], min(self.results.tasks, 100))
        return any(fmean(len(words_of(k.get(axis, ""))) for k in keys) > FREE_TEXT_WORDS for axis in keys[0])

    def _keys(self, seed: int, tasks: int) -> list[dict[str, str]]:
        """With phases, only an arm that learns has played every position."""
        learners = (arm for arm in self.results.learning if seed in self.results.seeds_of(arm))
        episodes = self.run.folder.episodes(StreamId(next(learners, self.results.widest), seed))
        return [dict(episode.key) for episode in islice(episodes, tasks)]

    def blocks(self) -> list[Block]:
        return self.table(unverified_prefix(self.run.status.unmet) + self.caption)

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "similarity": f"{row['from']:g} to {'' if row['to'] == 1 else 'under '}{row['to']:g}",
            "tasks": f"{row['tasks']:,}",
            "lift (95% interval)": part_text(Part(row["tasks"], row["mean_pp"], row["t_ci_pp"])),
        }
