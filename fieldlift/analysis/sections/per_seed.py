"""Success on each seed, and how it changes over the course of the run."""

from collections.abc import Iterable

from fieldlift.analysis.document import Block, Heading, ReportTable
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.field import BASELINE

MAX_LIFT_COLUMNS = 2
MAX_ARMS_ACROSS = 3  # with more arms, the table is transposed


class PerSeed(Section[list[Row]]):
    name = "per_seed"

    def compute(self) -> list[Row]:
        """An arm has None on a seed that it did not play."""
        arms = self.results.arms
        rates = {arm: each.success.mean(axis=1).tolist() for arm, each in arms.items()}
        sizes = {arm: each.deposits.sum(axis=1).tolist() for arm, each in arms.items()}
        return [
            {
                "seed": seed,
                "success": {arm: rates[arm][row] for arm in arms},
                "deposits": {arm: sizes[arm][row] for arm in arms},
            }
            for row, seed in enumerate(self.results.seeds)
        ]

    def blocks(self) -> list[Block]:
        """`fieldlift stats` can read this table from report.md, and relies on its headings."""
        arms, lifts = self.results.arms, self.results.lifts
        lines = [["seed", *(str(row["seed"]) for row in self.data), "mean"]]
        for arm, measured in arms.items():
            rates = [*(row["success"][arm] for row in self.data), success_rate(measured.success)]
            lines.append([arm.label, *_cells(rates, ".1%")])
        for arm in self.results.main_arms[:MAX_LIFT_COLUMNS] if lifts else []:
            gaps = 100 * (arms[arm].success.mean(axis=1) - self.results[BASELINE].success.mean(axis=1))
            lines.append([f"lift of {arm}", *_cells([*gaps.tolist(), lifts[arm].mean_pp], "+.1f")])
        for arm in self.results.main_arms:
            sizes = arms[arm].deposits.sum(axis=1)
            lines.append([f"deposits in {arm}", *_cells([*sizes.tolist(), sizes.mean()], ".0f")])
        header, *rows = lines if len(arms) > MAX_ARMS_ACROSS else list(map(list, zip(*lines, strict=True)))
        caption = "Success on each seed, and the number of deposits (stored notes) at the end of the run."
        if any(arm.own_state for arm in self.results.main_arms):
            caption += " Notes in a method's own store are not counted."
        if self.results.uneven:
            caption += " Each rate is on the tasks that its arm played, so two rates may not be paired."
        return [Heading("Results by seed"), ReportTable(self.name, self.worded(caption), header, rows)]


def _cells(values: Iterable[float | None], form: str) -> list[str]:
    return ["" if value is None else format(value, form) for value in values]
