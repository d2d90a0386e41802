"""The chart that opens a report: each arm's lift and its interval, on one axis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from fieldlift.analysis.stats.gaps import Interval
from fieldlift.field import BASELINE
from fieldlift.field.arms.arm import Arm


@dataclass(frozen=True)
class ShownArm:
    """What a reader is told about an arm."""

    label: str
    meaning: str
    role: Literal["baseline", "memory", "control"]  # The baseline here is the arm with no memory.

    @classmethod
    def of(cls, arm: Arm) -> Self:
        if arm.source:
            return cls(arm.label, arm.meaning, "control")
        return cls(arm.label, arm.meaning, "baseline" if arm == BASELINE else "memory")


def by_label(arms: Iterable[Arm]) -> dict[str, ShownArm]:
    return {arm.label: ShownArm.of(arm) for arm in arms}


@dataclass(frozen=True)
class ChartRow:
    arm: ShownArm
    score: str
    lift: float | None = None  # in points; the arm that the lifts are over has none
    interval: Interval | None = None
    not_counted: str = ""  # why the verdict leaves this control out, if it does

    @classmethod
    def of(cls, arm: Arm, score: float, lift: float | None = None, interval: Interval | None = None) -> Self:
        return cls(ShownArm.of(arm), f"{score:.1%}", lift, interval)

    @property
    def is_control(self) -> bool:
        return self.arm.role == "control"


@dataclass(frozen=True)
class ChartGroup:
    heading: str  # may be empty
    rows: Sequence[ChartRow]
    metric: str = ""  # if it is not the whole chart's


@dataclass(frozen=True)
class LiftChart:
    metric: str  # as a report writes it
    baseline: str  # in words
    groups: Sequence[ChartGroup]

    @property
    def rows(self) -> Iterator[ChartRow]:
        return (row for group in self.groups for row in group.rows)
