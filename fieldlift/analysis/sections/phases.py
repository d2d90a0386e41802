"""For a run whose memories are frozen before the test: its costs by phase, and its learning curve."""

from dataclasses import replace

from fieldlift.analysis.document import Block, ReportTable
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.results import ArmResults, Results, played_in
from fieldlift.analysis.wording import unverified_prefix, with_interval
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm
from fieldlift.records import CURVE, HISTORY, TEST, TRAIN

PHASE_NAMES = {HISTORY: "reading the history", TRAIN: "training", TEST: "testing", CURVE: "learning curve"}


class PhaseCosts(Section[list[Row]]):
    name, title, place = "phase_costs", "Costs of learning and of testing", "results"
    caption = (
        "These are totals over all seeds. The baseline and the controls play only the test tasks. A cost for "
        "each task in any other table is that of a test task."
    )

    def compute(self) -> list[Row]:
        if not self.config.has_phases:
            return []
        results = self.results
        learning_phase = self.config.layout(results.seeds[0]).learning_phase
        rows = []
        for arm, tested in results.arms.items():
            if arm in results.learning:
                rows.append(_costs(arm, learning_phase, [results.learning[arm]]))
            rows.append(_costs(arm, TEST, [tested]))
            if points := [point[arm] for point in results.curve.values() if arm in point]:
                rows.append(_costs(arm, CURVE, points))
        return rows

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "phase": PHASE_NAMES[row["phase"]],
            "tasks": f"{row['tasks']:,}",
            "agent's tokens": f"{row['agent_tokens']:,}",
            "writer's tokens": f"{row['writer_tokens']:,}",
            "writer's calls": f"{row['writer_calls']:,}",
            "embedded texts": f"{row['embedded_texts']:,}",
        }

    def summary(self) -> list[Block]:
        by_arm: dict[Arm, dict[str, str]] = {}
        for row in self.data:
            if row["arm"].source is None:
                tokens = row["agent_tokens"] + row["writer_tokens"]
                by_arm.setdefault(row["arm"], {})[row["phase"]] = f"{tokens:,}"
        phases = [phase for phase in PHASE_NAMES if any(phase in each for each in by_arm.values())]
        rows = [
            {"arm": arm.label, **{PHASE_NAMES[phase]: tokens.get(phase, "0") for phase in phases}}
            for arm, tokens in by_arm.items()
        ]
        return [ReportTable.of(self.name, "Tokens in each phase, over all seeds.", rows)]


def _costs(arm: Arm, phase: str, blocks: list[ArmResults]) -> Row:
    def total(name: str) -> int:
        return sum(block.total(name) for block in blocks)

    return {
        "arm": arm,
        "phase": phase,
        "tasks": sum(int(played_in(block.success).sum()) for block in blocks),
        "agent_tokens": total("total_tokens") - total("writer_tokens"),
        "writer_tokens": total("writer_tokens"),
        "writer_calls": total("writer_calls"),
        "embedded_texts": total("embedded"),
    }


class LearningCurve(Section[list[Row]]):
    name, title, place = "learning_curve", "Learning curve", "results"
    caption = (
        "Each row is the same test tasks, with the memory frozen as it was after that many training tasks. "
        "Lifts are in percentage points, with 95% intervals that are not corrected for the number of rows. "
        "Report the last row: picking the best would tune on the test tasks."
    )

    def compute(self) -> list[Row]:
        results = self.results
        train = self.config.train
        if not train:
            return []
        points = {**results.curve, train * self.config.epochs: results.arms}
        return [
            {
                "arm": arm,
                "training_tasks": learned,
                "epochs": learned / train,
                "success": success_rate(point[arm].success),
                "lift": _with(results, arm, point[arm]).lifts.get(arm),
            }
            for arm in results.main_arms
            for learned, point in points.items()
            if arm in point and played_in(point[arm].success).any()
        ]

    def applies(self) -> bool:
        return bool(self.data and self.results.curve)

    def blocks(self) -> list[Block]:
        return self.table(unverified_prefix(self.run.status.unmet) + self.caption)

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "training tasks": f"{row['training_tasks']:,}",
            "epochs": f"{row['epochs']:.3g}",
            self.metric: f"{row['success']:.1%}",
            "lift (95% interval)": with_interval(row["lift"]),
        }


def _with(results: Results, arm: Arm, measured: ArmResults) -> Results:
    """Return the run's results for one arm at one point of the curve, beside any baseline."""
    baseline = {name: each for name, each in results.arms.items() if name == BASELINE}
    return replace(results, arms={**baseline, arm: measured})
