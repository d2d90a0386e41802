"""The tasks that could not be played, and the range of each lift over the outcomes they could have had."""

from collections.abc import Iterator

from fieldlift.analysis.caveats.left_out import LiftRange, lift_ranges, name_tasks
from fieldlift.analysis.document import Block
from fieldlift.analysis.sections.base import Row, Section
from fieldlift.analysis.wording import interval_text, points, unverified_prefix
from fieldlift.field.arms.arm import StreamId
from fieldlift.parity.streams import Replayed
from fieldlift.runs.binding import log_digests


class LeftOut(Section[list[Row]]):
    name = "left_out"
    title = "Tasks that are left out"
    caption = (
        "A task that fails in any arm is left out of all of them. A fault is confirmed if it happened again "
        "when the logs were replayed. Tasks count from 0."
    )

    def compute(self) -> list[Row]:
        streams = {StreamId(fault.arm, fault.seed) for fault in self.results.faults}
        replayed = Replayed.read(self.run.folder)
        confirmed = {id: self._confirmed(replayed, id) for id in streams}
        return [
            vars(fault) | {"confirmed": fault.task in confirmed[StreamId(fault.arm, fault.seed)]}
            for fault in self.results.faults
        ]

    def _confirmed(self, replayed: Replayed, id: StreamId) -> list[int]:
        check = replayed.of(id)
        if check is None or check.logs != log_digests(self.run.folder, self.config, id):
            return []
        return check.faults_repeated

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "arm": row["arm"].label,
            "seed": str(row["seed"]),
            "task": str(row["task"]),
            "cause": row["cause"],
            "confirmed": "yes" if row["confirmed"] else "no",
        }

    def warnings(self) -> Iterator[str]:
        confirmed = {(row["seed"], row["task"]) for row in self.data if row["confirmed"]}
        if doubtful := sorted({(row["seed"], row["task"]) for row in self.data} - confirmed):
            yield (
                f"Only the log shows that {name_tasks(doubtful)} failed. Its replay neither waits for a hang "
                "nor asks a server, and met no such fault."
            )


class LeftOutBounds(Section[list[LiftRange]]):
    name = "left_out_bounds"
    title = "What the tasks that are left out could account for"
    caption = (
        "The range of each lift, in points, over all the outcomes that those tasks could have had in both "
        "arms. It leaves out what a memory would have learned from them, and is not a confidence interval."
    )

    def compute(self) -> list[LiftRange]:
        return lift_ranges(self.config, self.results)

    def blocks(self) -> list[Block]:
        return self.table(unverified_prefix(self.run.status.unmet) + self.caption)

    def cells(self, row: LiftRange) -> dict[str, str]:
        return {
            "arm": row.arm.label,
            "tasks left out": f"{row.tasks:,}",
            "lift": points(row.mean_pp),
            "range": interval_text(row.range_pp),
        }
