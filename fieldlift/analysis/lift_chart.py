"""The chart that opens a report: each arm's lift and its interval, on one axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fieldlift.analysis.stats.gaps import Interval
from fieldlift.field.arms.arm import Arm


@dataclass(frozen=True)
class ChartRow:
    label: str
    meaning: str
    is_control: bool
    score: str
    lift: float | None = None  # in points; the baseline has none
    interval: Interval | None = None

    @classmethod
    def of(
        cls, arm: Arm, score: float, lift: float | None = None, interval: Interval | None = None
    ) -> "ChartRow":
        return cls(arm.label, arm.meaning, arm.source is not None, f"{score:.1%}", lift, interval)


@dataclass(frozen=True)
class ChartGroup:
    heading: str  # may be empty
    rows: Sequence[ChartRow]


@dataclass(frozen=True)
class LiftChart:
    metric: str  # as a report writes it
    baseline: str  # in words
    groups: Sequence[ChartGroup]

    @property
    def rows(self) -> Iterator[ChartRow]:
        return (row for group in self.groups for row in group.rows)
