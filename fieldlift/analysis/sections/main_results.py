"""The table that goes in a paper: each arm's success, lift and tokens."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, islice

from fieldlift.analysis.caveats import describe_scored
from fieldlift.analysis.document import Block, ReportTable, meanings_of
from fieldlift.analysis.lift_chart import ChartGroup, ChartRow, LiftChart, by_label
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.ablations import Ablations
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.sections.lifts import CONVERSATIONS, Intervals
from fieldlift.analysis.wording import interval_of, points, unverified_prefix
from fieldlift.config.model_settings import RANDOM
from fieldlift.envs.profile import IDLE, SUCCESS
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm

MAX_SUMMARY_ARMS = 12  # with more, the terminal summary leaves out the controls


class Floor(Section[Row | None]):
    """A scripted agent's success. It is shown as a row of the main table."""

    name = "floor"

    def compute(self) -> Row | None:
        if not (floor := self.run.floor):
            return None
        return {
            "agent": self.config.profile.floor_agent,
            "success": success_rate(floor[BASELINE].success),
            "seeds": floor.seeds,
        }

    def applies(self) -> bool:
        return False


def _grouped(rows: list[Row], labels: Mapping[str, str]) -> Iterator[tuple[str, list[Row]]]:
    """Yield the memories, and then each memory's controls under a heading."""
    for source, own in groupby(rows, key=lambda row: row["arm"].source):
        heading = f"Controls, with other text in place of the notes from {labels.get(source, source)}"
        yield heading if source else "", list(own)


class MainResults(Section[list[Row]]):
    name = "main_results"
    place = "results"
    in_json = False
    follows_baseline = True

    def compute(self) -> list[Row]:
        baseline = self.run.view.baseline
        memories = [arm for arm in self.results.arms if arm.source is None]
        memories.sort(key=lambda arm: arm != baseline)
        ordered = list(memories)
        for memory in memories:
            ordered += [arm for arm in self.results.arms if arm.source == memory]
        ordered += [arm for arm in self.results.arms if arm not in ordered]
        return list(map(self._row, ordered))

    def chart(self) -> LiftChart | None:
        if not self.run.lifts:
            return None
        groups = []
        for heading, rows in _grouped(self.data, self.results.labels):
            groups.append(ChartGroup(heading, list(map(self._chart_row, rows))))
        return LiftChart(self.metric, self.run.view.baseline_in_words, groups)

    def _chart_row(self, row: Row) -> ChartRow:
        interval = None if row["ci_low_pp"] is None else (row["ci_low_pp"], row["ci_high_pp"])
        shown = ChartRow.of(row["arm"], row["success"], row["lift_pp"], interval)
        for ablation in Ablations.of(self.run).data:
            for control in ablation.controls:
                if control.arm == row["arm"] and control.too_often_empty:
                    reason = f"it had nothing to show in {control.slots['no_item']:.0%} of its slots"
                    return replace(shown, not_counted=reason)
        return shown

    def _row(self, arm: Arm) -> Row:
        lift = self.run.lifts.get(arm)
        low, high = lift.t_ci_pp if lift and lift.t_ci_pp else (None, None)
        baseline = self.run.view.baseline
        played = self.results.played(arm, baseline) if lift else self.results.played(arm)
        paired: Row = {"tasks": int(played.sum())} if self.results.uneven else {}
        if paired and self.run.lifts:
            paired["baseline_success"] = success_rate(self.results[baseline].success, played)
        return {
            "arm": arm,
            "success": success_rate(self.results[arm].success, played),
            **paired,
            "lift_pp": lift.mean_pp if lift else None,
            "ci_low_pp": low,
            "ci_high_pp": high,
            "tokens_per_task": float(self.results[arm].total_tokens.mean()),
        }

    def cells(self, row: Row) -> dict[str, str]:
        cells = {"arm": row["arm"].label, self.metric: f"{row['success']:.1%}"}
        lift = self.run.lifts.get(row["arm"])
        if "tasks" in row:
            cells = {"arm": cells["arm"], "tasks": f"{row['tasks']:,}"} | cells
        if "baseline_success" in row:
            cells[self.run.view.baseline_label] = f"{row['baseline_success']:.1%}" if lift else ""
        if self.run.lifts:
            cells["lift"] = points(lift.mean_pp) if lift else ""
            cells["95% interval"] = interval_of(lift) if lift else ""
        return cells | {"tokens per task": f"{row['tokens_per_task']:,.0f}"}

    def blocks(self) -> list[Block]:
        rate = "Success rate" if self.results.metric == SUCCESS else f"Mean {self.metric}"
        caption = [f"{rate}, and mean tokens per task (prompts and replies, including memory writing)."]
        if self.run.lifts:
            intervals = Intervals.of(self.run).data
            caption.append(
                f"Intervals are paired, over {intervals['over']}, and uncorrected for multiple arms. "
                f"They generalise to {intervals['generalises_to']}."
            )
        return [self._table(self.data, caption)]

    def summary(self) -> list[Block]:
        rows = [row for row in self.data if row["arm"].source is None or len(self.data) <= MAX_SUMMARY_ARMS]
        caption = ["Control arms are shown only in the full report."] if len(rows) < len(self.data) else []
        if self.run.lifts and self.results.intervals_over == "seeds and tasks":
            caption.append("The seeds share tasks, so the intervals cover the choice of tasks too.")
        if self.results.lifts and Intervals.of(self.run).data["over"] == CONVERSATIONS:
            caption.append("The intervals treat each conversation as one unit.")
        meanings = meanings_of(by_label(row["arm"] for row in rows))
        return [self._with_headings(self._table(rows, caption), rows), meanings]

    def _with_headings(self, table: ReportTable, rows: list[Row]) -> ReportTable:
        """A terminal has no colours to set the controls apart."""
        blank = [""] * (len(table.header) - 1)
        cells = iter(table.rows)
        lines: list[Sequence[str]] = []
        for heading, own in _grouped(rows, self.results.labels):
            if heading:
                lines.append([f"{heading}:", *blank])
            lines += islice(cells, len(own))
        return replace(table, rows=[*lines, *cells])

    def _table(self, rows: list[Row], caption: list[str]) -> ReportTable:
        view = self.run.view
        if lifts := [self.run.lifts[row["arm"]] for row in rows if row["lift_pp"] is not None]:
            caption.append(
                f"Lift is {self.metric} minus that of {view.baseline_in_words}, in percentage points."
            )
        if lifts and self.results.uneven:
            caption.append(
                f'The column "{view.baseline_label}" is its {self.metric} on the tasks that the arm played.'
            )
        if lifts and self.results.intervals_over == "tasks":
            caption.append("By task: with one seed, the variation between seeds is unmeasured.")
        elif any(lift.from_tasks for lift in lifts):
            caption.append(
                "By task: the seeds' lifts almost agree, so the interval also allows for the choice of tasks."
            )
        if any(lift.t_ci_pp is None for lift in lifts):
            caption.append("There are too few days for an interval.")
        cells = list(map(self.cells, rows))
        if floor := Floor.of(self.run).data:
            cells.append(
                dict.fromkeys(cells[0], "") | {"arm": floor["agent"], self.metric: f"{floor['success']:.1%}"}
            )
            assert self.run.floor
            size = describe_scored(self.config, self.run.floor)
            manner = {RANDOM: ": it acts at random", IDLE: ": it calls no tool"}.get(floor["agent"], "")
            caption.append(f"{floor['agent']} is the floor{manner}, on {size}.")
        return ReportTable.of(self.name, unverified_prefix(self.run.status.unmet) + " ".join(caption), cells)
