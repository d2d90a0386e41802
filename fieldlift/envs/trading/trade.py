"""The record of a trade, from a real book or a simulated one."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, order=True)
class Trade:
    """One closed trade. Times are in UTC, and trades sort by the time they opened."""

    opened: datetime
    symbol: str
    direction: Literal["long", "short"]
    closed: datetime
    profitable: bool  # net of costs
