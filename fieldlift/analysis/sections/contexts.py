"""What limits on the context did: prompt lengths, archive reads, and steps left out of the history."""

from fieldlift.analysis.document import Block
from fieldlift.analysis.rates import success_rate
from fieldlift.analysis.sections.base import Row, Section

BOUNDED = ("indexed", "summary")


class Contexts(Section[list[Row]]):
    name, title = "contexts", "Context size"
    caption = (
        'Values are per-task means; "largest" is the maximum. Peak context is the number of tokens in a '
        "task's longest prompt. A read fetches an archived entry. A reset clears the context mid-task."
    )

    def compute(self) -> list[Row]:
        if not any(arm.kind_name in BOUNDED for arm in self.results.arms):
            return []
        return [
            {
                "arm": arm,
                "success": success_rate(measured.success),
                "mean_peak_tokens": float(measured.peak.mean()),
                "peak_tokens": int(measured.peak.max()),  # in the run's longest prompt
                "mean_peak_slot": float(measured.memory_tokens.mean()),
                "total_tokens": float(measured.total_tokens.mean()),
                "tasks_that_read": float((measured.reads > 0).mean()),
                "reads_a_task": float(measured.reads.mean()),
                "resets_a_task": float(measured.resets.mean()),
            }
            for arm, measured in self.results.arms.items()
        ]

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "peak context": f"{row['mean_peak_tokens']:,.0f}",
            "largest": f"{row['peak_tokens']:,}",
            "peak slot": f"{row['mean_peak_slot']:,.0f}",
            "tasks that read": f"{row['tasks_that_read']:.1%}",
            "reads": f"{row['reads_a_task']:.2f}",
            "resets": f"{row['resets_a_task']:.2f}",
        }


class DroppedSteps(Section[list[Row]]):
    name, title = "history", "Steps left out of the history"

    def compute(self) -> list[Row]:
        if not any(measured.dropped_steps.any() for measured in self.results.arms.values()):
            return []
        return [
            {
                "arm": arm,
                "tasks": int(self.results.played(arm).sum()),
                "tasks_with_dropped_steps": int((measured.dropped_steps > 0).sum()),
                "steps": int(measured.steps.sum()),
                "dropped_steps": int(measured.dropped_steps.sum()),
            }
            for arm, measured in self.results.arms.items()
        ]

    def blocks(self) -> list[Block]:
        return self.table(
            f"A prompt holds at most {self.config.history_tokens:,} tokens of earlier steps "
            "(--history-tokens), and the oldest are left out first. The task, the notes, the first "
            "observation and the newest step always stay."
        )

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "tasks affected": f"{row['tasks_with_dropped_steps']:,} of {row['tasks']:,}",
            "steps left out": f"{row['dropped_steps']:,} of {row['steps']:,}",
        }
