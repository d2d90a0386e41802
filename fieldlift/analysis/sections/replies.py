"""The replies that were lost, by arm and cause, and how far they could have moved each comparison."""

from fieldlift.analysis.caveats.replies import list_causes
from fieldlift.analysis.document import Block
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.stats.lost_replies import MATERIAL_POINTS, MATERIAL_SHARE, Bounds, bounds, lost_tasks
from fieldlift.analysis.wording import interval_text, points
from fieldlift.field.arms.arm import Arm


class Replies(Section[list[Row]]):
    name, title = "replies", "Lost replies"
    caption = (
        "Replies that failed for their form, or never came. A withheld reply was stopped by the provider's "
        "content filter, or marked by it as a refusal. A cut-off reply reached the token limit. An "
        "unparseable reply is complete but names no single action. A near miss is an answer that was marked "
        "wrong but holds the right one in another form. A lost task failed after any of these."
    )

    def compute(self) -> list[Row]:
        return list(map(self._row, self.results.arms))

    def _row(self, arm: Arm) -> Row:
        measured = self.results[arm]
        audited = {
            "withheld": measured.filtered + measured.refused,
            "filtered": measured.filtered,
            "refused": measured.refused,
            "writer_withheld": measured.writer_filtered + measured.writer_refused,
            "over_limit": measured.over_limit,
        }
        return {
            "arm": arm,
            "steps": int(measured.steps.sum()),
            **{name: int(counts.sum()) for name, counts in audited.items()},
            "cut_off": int(measured.cut_off.sum()),
            "unparseable": int(measured.unparseable.sum()),
            **({"timed_out": int(measured.timed_out.sum())} if self._any_timed_out() else {}),
            "near_misses": int(measured.near_miss.sum()),
            "lost_tasks": lost_tasks(measured),
            "writer_calls": int(measured.writer_calls.sum()),
        }

    def _any_timed_out(self) -> bool:
        return any(measured.timed_out.any() for measured in self.results.arms.values())

    def _asks_questions(self) -> bool:
        return self.config.profile.marks_answers

    def applies(self) -> bool:
        writer = self.config.writer
        return self.config.decode == "generate" or bool(writer and writer.server_api == "chat")

    def cells(self, row: Row) -> dict[str, str]:
        cells = {
            "arm": row["arm"].label,
            "steps": f"{row['steps']:,}",
            "withheld": f"{row['withheld']:,}",
            "cut off": f"{row['cut_off']:,}",
            "unparseable": f"{row['unparseable']:,}",
            **({"scorer timed out": f"{row['timed_out']:,}"} if "timed_out" in row else {}),
            **({"near misses": f"{row['near_misses']:,}"} if self._asks_questions() else {}),
            "lost tasks": f"{row['lost_tasks']:,}",
        }
        if self.config.writes:
            calls = row["writer_calls"]
            cells["writer's replies withheld"] = f"{row['writer_withheld']:,} of {calls:,}" if calls else ""
        return cells

    def summary(self) -> list[Block]:
        """A stamp already gives the counts if they are material."""
        causes = list_causes(self.results, self.results.arms)
        stamped = any(each.material for each in ReplyBounds.of(self.run).data)
        return [f"Lost replies: {causes}."] if causes and not stamped else []


class ReplyBounds(Section[list[Bounds]]):
    name, title = "reply_bounds", "What lost replies could account for"
    caption = (
        "The range of each difference, in points, if any of the lost tasks had succeeded. It leaves out what "
        "a memory would have learned from them, and is not a confidence interval. Material means a shift of "
        f"at least {MATERIAL_POINTS:g} point and {MATERIAL_SHARE:.0%} of the difference."
    )

    def compute(self) -> list[Bounds]:
        return bounds(self.results)

    def cells(self, row: Bounds) -> dict[str, str]:
        return {
            "comparison": f"{row.arm.label} minus {row.other.label}" if row.other else row.arm.label,
            "measured": points(row.mean_pp),
            "range": interval_text(row.range_pp),
            "material": "yes" if row.material else "no",
        }
