"""The axis of the page's chart of lifts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from matplotlib.ticker import MaxNLocator

from fieldlift.analysis.lift_chart import LiftChart

LEAST_REACH = 1.0  # in points on each side of zero, so that a tiny lift does not look large


@dataclass(frozen=True)
class Scale:
    ticks: Sequence[float]  # The first and the last are the ends of the axis.

    @classmethod
    def of(cls, chart: LiftChart) -> Self:
        values = [-LEAST_REACH, LEAST_REACH]
        for row in chart.rows:
            values += [row.lift or 0, *(row.interval or ())]
        locator = MaxNLocator(nbins=5, steps=[1, 2, 5, 10], integer=True)
        return cls(list(map(float, locator.tick_values(min(values), max(values)))))

    def place(self, value: float) -> float:
        """Return how far along the axis a value is, in per cent."""
        low, high = self.ticks[0], self.ticks[-1]
        return round(100 * (value - low) / (high - low), 2)

    def label(self, tick: float) -> str:
        return f"{tick:+g}" if tick else "0"
