"""Read a trade book that was exported from a trading platform or written by hand."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from fieldlift.data.tables.cells import Assumption, TableError, errors_from, pluralize
from fieldlift.data.tables.table import normalize, read_table
from fieldlift.envs.trading.books.all_long import check_all_long
from fieldlift.envs.trading.books.closed_trades import Skipped, describe_skipped, select_closed_trades
from fieldlift.envs.trading.books.columns import ALL_LONG, COST_FIELDS, canonical_fields, choose_columns
from fieldlift.envs.trading.books.headings import header_score
from fieldlift.envs.trading.books.layouts import TESTER
from fieldlift.envs.trading.books.profit import net_profits
from fieldlift.envs.trading.books.symbols import read_symbols
from fieldlift.envs.trading.books.tester import select_tested_trades
from fieldlift.envs.trading.books.time_columns import DateOrder, TimeColumns, read_time_columns
from fieldlift.envs.trading.books.timestamps import parse_zone
from fieldlift.envs.trading.trade import Trade
from fieldlift.errors import InputError


@dataclass(frozen=True)
class Book:
    path: Path
    layout: str
    columns: dict[str, str]  # This maps each field to the columns that it was read from.
    profit_rule: str
    closed: int
    profitable: int
    long: int
    net_profit: Decimal | None  # This is None if every outcome is certain but some amounts are ambiguous.
    symbols: tuple[str, ...]
    period: tuple[datetime, datetime] | None
    date_order: DateOrder | None
    timezone: str
    skipped: Skipped
    notes: tuple[str, ...]
    not_replayable_because: str | None
    _trades: tuple[Trade, ...]

    def replayable(self) -> tuple[Trade, ...]:
        if self.not_replayable_because:
            raise InputError(f"{self.path} can be summarised but not replayed: {self.not_replayable_because}")
        return self._trades

    def summary(self) -> str:
        skipped = f"; skipped {', '.join(describe_skipped(self.skipped))}" if self.skipped else ""
        counts = f"{pluralize(self.closed, 'closed trade')}, {self.profitable:,} profitable net of costs"
        notes = (note for note in self.notes if not isinstance(note, Assumption))
        return " ".join([f"{self.path.name} ({self.layout}): {counts}{skipped}.", *notes])

    def assumptions(self) -> list[str]:
        """Return the notes that the summary leaves out, because a run keeps them for its report."""
        return [note for note in self.notes if isinstance(note, Assumption)]


@contextmanager
def _gc_paused() -> Iterator[None]:
    """Pause garbage collection. Rows have no reference cycles, and scanning them slows down a large book."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_gc_paused()
def read_book(
    path: Path,
    columns: Mapping[str, str] = {},
    date_order: DateOrder | None = None,
    timezone: str = "UTC",
    encoding: str | None = None,
) -> Book:
    given, zone = canonical_fields(columns), parse_zone(timezone)
    parts = (part for name in given.values() for part in (name, *name.split("+")))
    given_headings = {normalize(part) for part in parts if not part.isdecimal()}

    def score(cells: list[str]) -> int:
        matches = given_headings.intersection(map(normalize, filter(None, cells))) if given_headings else ()
        return header_score(cells) + len(matches)

    with errors_from(path):
        table = read_table(path, score, encoding)
        chosen = choose_columns(table, given)
        is_tester = chosen.layout is TESTER
        closed, skipped = select_tested_trades(table) if is_tester else select_closed_trades(table, chosen)
        if not closed:
            left_out = f" Skipped {', '.join(describe_skipped(skipped))}." if skipped else ""
            raise TableError(f"the file contains no closed trade.{left_out} {table.describe()}")
        profits = net_profits(table, chosen, [trade.exit for trade in closed])
        if ALL_LONG in table.notes:
            check_all_long(table, chosen, [trade.exit for trade in closed])
        times = read_time_columns(table, chosen, closed, date_order, zone)
        symbols = read_symbols(table, chosen, closed)

    directions = [trade.direction for trade in closed]
    obstacle, trades = _replay_obstacle(times), []
    if not obstacle:
        open_times, close_times = times.utc["open_time"], times.utc["close_time"]
        trades = sorted(zip(open_times, symbols, directions, close_times, profits.wins, strict=True))
    all_times = [time for column in times.utc.values() for time in column]
    return Book(
        path=path,
        layout=chosen.layout.name,
        columns={
            field: table.names(found)
            for field, found in chosen.fields.items()
            if field not in COST_FIELDS or any(table.name(at) in profits.rule for at in found)
        },
        profit_rule=profits.rule,
        closed=len(closed),
        profitable=sum(profits.wins),
        long=directions.count("long"),
        net_profit=profits.total,
        symbols=tuple(sorted(set(symbols))),
        period=(min(all_times), max(all_times)) if all_times else None,
        date_order=times.order,
        timezone=str(zone),
        skipped=skipped,
        notes=tuple(table.notes),
        not_replayable_because=obstacle,
        _trades=tuple(Trade(*trade) for trade in trades),
    )


def _replay_obstacle(times: TimeColumns) -> str | None:
    """Return the reason why the book can't be replayed, if there is one."""
    reasons = {
        "open_time": "a trade's session, and what was known at its entry, come from when it opened",
        "close_time": "an outcome may be used only once its trade has closed",
    }
    for field, reason in reasons.items():
        name = field.replace("_", " ")
        if field not in times.utc:
            advice = f"Pass --column {field}=NAME, or export that column."
            return f"it has no {name} under a known heading, and {reason}. {advice}"
        if field in times.dates_only:
            advice = f"If the clock has its own column, join the two with --column {field}=DATE+CLOCK."
            return f"its {name}s are dates with no time of day, and {reason}. {advice}"
    return None
