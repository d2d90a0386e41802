"""A trade's context: only what was known at its entry."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime

from fieldlift.envs.trading.trade import Trade
from fieldlift.records import Key

STAGE = "Call"
PROFITABLE, UNPROFITABLE = "profitable", "unprofitable"
DIRECTIONS = ("long", "short")
SESSIONS = ("asia", "london", "new york")
STREAKS = ("winning", "losing")
NO_STREAK = "none"


def session(opened: datetime) -> str:
    """Return the trading session, by the hour in UTC."""
    return "london" if 7 <= opened.hour < 13 else "new york" if 13 <= opened.hour < 22 else "asia"


def key_of(symbol: str, direction: str, opened: datetime, run: int) -> Key:
    streak = "winning" if run > 0 else "losing" if run else NO_STREAK
    return {"symbol": symbol, "direction": direction, "session": session(opened), "streak": streak}


def closing_order(trade: Trade) -> tuple[datetime, Trade]:
    return trade.closed, trade


def extend_run(run: int, profitable: bool) -> int:
    """A positive run counts consecutive wins, and a negative run counts consecutive losses."""
    return max(run, 0) + 1 if profitable else min(run, 0) - 1


class Runs:
    """A book's run at any moment, from the trades that closed strictly before it."""

    def __init__(self, book: Sequence[Trade]) -> None:
        closed = sorted(book, key=closing_order)
        self._times = [trade.closed for trade in closed]
        self._runs = [0]
        for trade in closed:
            self._runs.append(extend_run(self._runs[-1], trade.profitable))

    def at(self, moment: datetime) -> int:
        return self._runs[bisect_left(self._times, moment)]
