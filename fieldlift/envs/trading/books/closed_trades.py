"""Select a book's closed trades from its rows. A row that might be a trade is never skipped."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from fieldlift.data.tables.cells import MAX_CELLS, Row, TableError, check_width, pluralize, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.columns import Columns
from fieldlift.envs.trading.books.directions import CODE, Direction, direction_word, read_directions
from fieldlift.envs.trading.books.headings import header_score, heading_key, heading_role
from fieldlift.envs.trading.books.layouts import TESTER_ADVICE, TESTER_EVENTS
from fieldlift.envs.trading.books.money import amount_or_zero
from fieldlift.envs.trading.books.timestamps import parse_timestamp

# These are the reasons for skipping a row, in the singular and the plural.
OPEN = ("open trade", "open trades")
PENDING = ("pending or cancelled order", "pending or cancelled orders")
BALANCE = ("balance row", "balance rows")
REPEAT = ("repeat of a numbered trade", "repeats of numbered trades")
OTHER_TABLE = ("row of another table", "rows of other tables")
REMARK = ("title, total or comment row", "title, total or comment rows")
Skipped = Counter[tuple[str, str]]

NOT_CLOSED = re.compile(r"|-+|\u2014|open|n/?a|nat|null|none|0|1970\D0?1\D0?1([ T][0:.]+)?", re.IGNORECASE)
STATUSES = {
    **dict.fromkeys(["open", "opened", "active", "running"], OPEN),
    **dict.fromkeys(["pending", "working"], PENDING),
    **dict.fromkeys(["cancelled", "canceled", "rejected", "expired", "deleted"], PENDING),
}
OPEN_TITLE = re.compile(r"open (trades|positions):?", re.IGNORECASE)
CLOSED_TITLE = re.compile(r"(closed \w+|positions|history):?", re.IGNORECASE)
TOTAL = re.compile(r"((grand |sub-? ?)?totals?|sum|summary|average|mean|count)\b.*|.*:", re.IGNORECASE)
DATE = re.compile(r"\d{1,4}[-./]\w{1,3}[-./]\d{2,4}")
SIDE = re.compile(r"\b(buy|sell|long|short)\b", re.IGNORECASE)


class TradeRows(NamedTuple):
    """The entry row and the exit row of a trade. In most layouts they are the same row."""

    entry: Row
    exit: Row
    direction: Direction


def select_closed_trades(table: Table, columns: Columns) -> tuple[list[TradeRows], Skipped]:
    skipped: Skipped = Counter({REMARK: len(table.above_header)})
    for row in table.above_header:
        if {"long", "short"} & set(map(direction_word, row.cells)) and any(map(DATE.match, row.cells)):
            raise _misplaced(row, "above the header")
    trades = _distinct_trades(table, columns, skipped)
    if columns.layout.two_rows:
        trades = list(_paired(trades, table, columns, skipped))
    closed = [trade for trade in trades if not _still_open(trade.exit, columns)]
    skipped[OPEN] += len(trades) - len(closed)
    return closed, +skipped


def describe_skipped(skipped: Skipped) -> list[str]:
    return [pluralize(count, *reason) for reason, count in sorted(skipped.items())]


def _misplaced(row: Row, place: str) -> TableError:
    return TableError(f"row {row.number} looks like a trade, but it is {place}. Move or delete it.")


def _still_open(row: Row, columns: Columns) -> bool:
    if not (close := columns.fields.get("close_time")):
        return False
    shares_date = close[0] in columns.fields.get("open_time", ())
    return all(NOT_CLOSED.fullmatch(row.at(at)) for at in {close[-1 if shares_date else 0], close[-1]})


def _trade_rows(table: Table, columns: Columns, skipped: Skipped) -> Iterator[TradeRows]:
    profit, width = columns.fields["profit"][0], table.width
    # A book with no direction column is read as if it had an empty one, beyond the end of every row.
    side = columns.fields.get("direction", [MAX_CELLS])[0]
    kinds = {"": columns.only_direction} if columns.only_direction else read_directions(table, side)
    implied = {cell for cell in kinds if not direction_word(cell)}
    if not columns.layout.two_rows and any(cell.casefold().startswith(("entry", "exit")) for cell in kinds):
        raise TableError(
            f"{table.name(side)} shows two rows for each trade. To pair them, the file needs TradingView's "
            "columns Trade #, Type, Date and time, and Signal."
        )
    # A statement may contain several tables. These variables describe the one that the current row is in.
    in_main_table, in_open_table, header_width = True, False, width
    for row in table.rows:
        kind = kinds.get(row.at(side))
        if kind in ("long", "short") and row.at(side) in implied:
            kind = _implied_kind(row, kind, columns)
        first = "" if kind else next(filter(None, row.cells))
        if OPEN_TITLE.fullmatch(first) or CLOSED_TITLE.fullmatch(first):
            in_open_table = bool(OPEN_TITLE.fullmatch(first)) and row.filled == 1
            skipped[REMARK] += 1
        elif not kind and table.header and header_score(row.cells) > 2:
            in_main_table, header_width = _same_table(row, table, columns), _width(row)
            skipped[REMARK] += 1
        elif kind in ("long", "short") and in_open_table and not (in_main_table and _is_closed(row, columns)):
            skipped[OPEN] += 1
        elif kind == "pending" and not (in_main_table and re.search("[1-9]", row.at(profit))):
            skipped[PENDING] += 1
        elif not in_main_table:
            if kind in ("long", "short") and _width(row) > header_width and _is_closed(row, columns):
                raise _misplaced(row, "under the header of another table")
            skipped[OTHER_TABLE] += 1
        elif columns.status is not None and row.at(columns.status).casefold() in STATUSES:
            skipped[STATUSES[row.at(columns.status).casefold()]] += 1
        elif kind in ("long", "short"):
            check_width(row, width)
            yield TradeRows(row, row, "long" if kind == "long" else "short")
        elif kind == "balance" or (not row.at(side) and "balance" in map(direction_word, row.cells)):
            skipped[BALANCE] += 1
        elif kind or _might_be_a_trade(row, first, columns):
            raise TableError(_direction_problem(table, row, side, kind))
        else:
            skipped[REMARK] += 1


def _implied_kind(row: Row, direction: str | None, columns: Columns) -> str | None:
    """With no word such as buy to mark a trade, the other cells must tell it from a total or a deposit."""
    if not columns.only_direction:
        is_total = TOTAL.fullmatch(next(filter(None, row.cells))) and not any(map(DATE.match, row.cells))
        return None if is_total else direction
    symbol, *times = (
        [row.at(at) for at in columns.fields.get(field, ())]
        for field in ("symbol", "open_time", "close_time")
    )
    cells = [cell for time in times for cell in time]
    if "balance" in map(direction_word, symbol if all(symbol + cells) else row.cells):
        return "balance"
    is_trade = any(map(parse_timestamp, cells)) or _might_be_a_trade(
        row, next(filter(None, row.cells)), columns
    )
    return direction if is_trade else None


def _is_closed(row: Row, columns: Columns) -> bool:
    return any(DATE.match(row.at(at)) for at in columns.fields.get("close_time", ()))


def _width(row: Row) -> int:
    return max(at for at, cell in enumerate(row.cells, 1) if cell)


def _same_table(row: Row, table: Table, columns: Columns) -> bool:
    keys = {at: heading_key(table.header[at]) for field in columns.fields.values() for at in field}
    if all(heading_key(row.at(at)) == name for at, name in keys.items()):
        return True
    needed = [keys[at] for field in ("close_time", "profit") for at in columns.fields.get(field, ())]
    names, main_names = Counter(map(heading_key, row.cells)), Counter(map(heading_key, table.header))
    roles = set(map(heading_role, row.cells))
    closed = roles & {"close_time", "close_date"} and roles & {"profit", "net_profit", "gross_profit"}
    if closed or all(names[name] >= main_names[name] for name in needed):
        raise TableError(f"row {row.number} starts a second table of trades. Use the same columns in both.")
    return False


def _might_be_a_trade(row: Row, first: str, columns: Columns) -> bool:
    def text_of(field: str) -> str:
        return "".join(row.at(at) for at in columns.fields.get(field, ()))

    line = " ".join(row.cells)
    if DATE.search(line) and SIDE.search(line) and len(re.findall(r"\d+", line)) > 7:
        return True
    dated = bool(DATE.match(text_of("open_time")) or DATE.match(text_of("close_time")))
    if not dated and TOTAL.fullmatch(first):
        return False
    has_amount = bool(re.search(r"\d", text_of("profit")))
    return (dated and row.filled > 1) or (has_amount and bool(text_of("symbol") or text_of("direction")))


def _direction_problem(table: Table, row: Row, side: int, kind: str | None) -> str:
    cell, where = row.at(side), table.where(row, side)
    if cell.casefold() in ("in", "out", "in/out"):
        return (
            f"{where}: {cell!r} marks a deal, which is half of a trade. Export the positions instead. A "
            "MetaTrader 5 tester report has none, so have your program write a row for each closed trade."
        )
    if cell.casefold() in ("close", *TESTER_EVENTS):
        return f"{where}: {cell!r} is an event in a trade, and not a direction. {TESTER_ADVICE}"
    if kind:
        return f"{where}: {quoted(cell)} is a pending order with a profit. If it traded, write buy or sell."
    if CODE.fullmatch(cell) and not amount_or_zero(cell):
        return f"{where}: a size of zero is neither long nor short. Fix the row, or delete it."
    problem = f"{quoted(cell)} is not" if cell else "the cell is empty, but it must be"
    return f"{where}: {problem} buy, sell, long or short. Fix the row, or pass --column direction=NAME."


def _distinct_trades(table: Table, columns: Columns, skipped: Skipped) -> list[TradeRows]:
    """Skip repeats from overlapping exports. Identical rows with no trade number may be different trades."""
    kept, seen, identical = [], set(), 0
    for trade in _trade_rows(table, columns, skipped):
        line = "\0".join(trade.entry.cells).rstrip("\0")
        if line in seen and columns.id is not None and trade.entry.at(columns.id):
            skipped[REPEAT] += 1
            continue
        identical += line in seen
        seen.add(line)
        kept.append(trade)
    if identical:
        count = pluralize(identical, "row")
        table.notes.append(f"Kept {count} equal to an earlier one, with no trade number to go by.")
    return kept


def _paired(halves: list[TradeRows], table: Table, columns: Columns, skipped: Skipped) -> Iterator[TradeRows]:
    side, signal = columns.fields["direction"][0], [*map(heading_key, table.header)].index("signal")
    number = columns.id or 0
    trades: dict[str, dict[bool, TradeRows]] = {}
    for half in halves:
        row = half.entry
        ends = trades.setdefault(row.at(number), {})
        is_exit = row.at(side).casefold().startswith("exit")
        if is_exit in ends or not row.at(side).casefold().startswith(("exit", "entry")):
            raise TableError(f"{table.where(row, side)}: a trade needs one Entry row and one Exit row.")
        ends[is_exit] = half
    for ends in trades.values():
        entry, exit = ends.get(False), ends.get(True)
        if exit and (not entry or entry.direction != exit.direction):
            where = table.where(exit.exit, number)
            raise TableError(f"{where}: this exit has no Entry {exit.direction} row.")
        if entry and exit and exit.exit.at(signal).casefold() != "open":
            yield TradeRows(entry.entry, exit.exit, entry.direction)
        else:
            skipped[OPEN] += 1
