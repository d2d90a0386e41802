"""A simulated book. Changing a constant here changes results, so raise `Trading.version` with it."""

import heapq
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import product
from math import copysign, log
from statistics import NormalDist
from typing import Literal, NamedTuple

from fieldlift.envs.trading.context import DIRECTIONS, SESSIONS, STREAKS, closing_order, extend_run, key_of
from fieldlift.envs.trading.settings import SYMBOLS
from fieldlift.envs.trading.trade import Trade
from fieldlift.seeding import Draws

START = datetime(2022, 1, 3, tzinfo=UTC)  # a Monday
WEEKDAYS_A_YEAR = 261
MEAN_HOLD_MINUTES = 360  # longer than the usual gap between entries, so positions overlap
COST = 0.05  # of a trade, in standard deviations of its gross result
EDGED = 0.5  # the share of contexts that have an edge

Context = tuple[str, ...]


class BookSpec(NamedTuple):
    """The settings that shape a simulated book."""

    trades: int
    years: float
    symbols: int
    edge: float
    win_rate: float


def gross_chances(seed: int, spec: BookSpec, noise: bool) -> dict[Context, float]:
    """For each context, the chance that the price moves the trade's way. Half of the edges are against it."""
    contexts = list(product(SYMBOLS[: spec.symbols], DIRECTIONS, SESSIONS, STREAKS))
    edged = [] if noise else Draws(seed, "edges").shuffled(contexts)[: round(EDGED * len(contexts))]
    shifts = {context: spec.edge * (-1) ** place for place, context in enumerate(edged)}
    return {context: _clamped(spec.win_rate + shifts.get(context, 0)) for context in contexts}


def drifted(chances: dict[Context, float], seed: int, spec: BookSpec, share: float) -> dict[Context, float]:
    """Reverse that share of the edges, and at least one."""
    edged = Draws(seed, "drift").shuffled(
        c for c, chance in chances.items() if chance != _clamped(spec.win_rate)
    )
    turned = edged[: max(1, round(share * len(edged)))]
    return chances | {
        c: _clamped(spec.win_rate + copysign(spec.edge, spec.win_rate - chances[c])) for c in turned
    }


def _clamped(chance: float) -> float:
    return min(0.99, max(0.01, chance))


def net_chance(gross: float) -> float:
    return NormalDist().cdf(NormalDist().inv_cdf(gross) - COST)


@lru_cache(maxsize=4)
def simulate(
    seed: int, spec: BookSpec, noise: bool, held_out: bool, drift: float = 0.0, change: int = 0
) -> tuple[Trade, ...]:
    """The held-out book has the same edges, and other trades. Any drift begins with trade number `change`."""
    first = gross_chances(seed, spec, noise)
    before, after = (
        {context: net_chance(gross) for context, gross in table.items()}
        for table in (first, drifted(first, seed, spec, drift) if drift else first)
    )
    draws = Draws(seed, "book", int(held_out))
    minutes = max(1, round(spec.years * WEEKDAYS_A_YEAR * 1440))
    book: list[Trade] = []
    still_open: list[tuple[datetime, Trade]] = []
    run = 0
    entries = sorted(draws.between(0, minutes - 1) for _ in range(spec.trades))
    for minute in entries:
        opened, chances = _weekday_time(minute), before if minute < entries[change] else after
        while still_open and still_open[0][0] < opened:
            run = extend_run(run, heapq.heappop(still_open)[1].profitable)
        symbol = draws.pick(SYMBOLS[: spec.symbols])
        direction: Literal["long", "short"] = "long" if draws.chance(0.5) else "short"
        closed = _weekday_time(minute + 1 + int(-MEAN_HOLD_MINUTES * log(1 - draws.uniform())))
        context = tuple(key_of(symbol, direction, opened, run).values())
        profitable = draws.chance(chances.get(context) or net_chance(spec.win_rate))
        book.append(Trade(opened, symbol, direction, closed, profitable))
        heapq.heappush(still_open, closing_order(book[-1]))
    return tuple(sorted(book))


def _weekday_time(minute: int) -> datetime:
    weeks, rest = divmod(minute, 5 * 1440)
    return START + timedelta(weeks=weeks, minutes=rest)
