"""Read a MetaTrader 4 tester report, which has a row for each event in an order's life."""

from collections import Counter

from fieldlift.data.tables.cells import Row, TableError, check_width, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.closed_trades import DATE, OPEN, PENDING, REMARK, Skipped, TradeRows
from fieldlift.envs.trading.books.directions import direction_word
from fieldlift.envs.trading.books.headings import heading_key

CHANGE = ("change to an order", "changes to orders")
CLOSES = ("close", "t/p", "s/l", "close at stop", "close by")
CHANGES = ("modify", "delete", "expiration")


def select_tested_trades(table: Table) -> tuple[list[TradeRows], Skipped]:
    """Pair each closing event with the event that opened the same order."""
    keys = [*map(heading_key, table.header)]
    number, event, order, width = keys.index("#"), keys.index("type"), keys.index("order"), table.width
    skipped: Skipped = Counter({REMARK: len(table.above_header)})
    entries: dict[str, TradeRows] = {}
    exits: dict[str, Row] = {}
    pending = set()
    for row in table.rows:
        name, word = row.at(order), row.at(event).casefold()
        kind = direction_word(word)
        if kind in ("long", "short") or word in CLOSES:
            check_width(row, width)
            if name in (exits if word in CLOSES else entries):
                problem = f"order {name} {'closes' if word in CLOSES else 'opens'} twice"
                raise TableError(f"{table.where(row, order)}: {problem}. Give one test's report at a time.")
            if word in CLOSES:
                exits[name] = row
            else:
                entries[name] = TradeRows(row, row, "long" if kind == "long" else "short")
        elif kind == "pending":
            pending.add(name)
        elif word in CHANGES:
            skipped[CHANGE] += 1
        elif row.at(number).isdecimal() or any(map(DATE.match, row.cells)):
            raise TableError(
                f"{table.where(row, event)}: {quoted(row.at(event))} is not an event that can be read from a "
                "MetaTrader 4 tester report. Have your program write a row for each closed trade instead."
            )
        else:
            skipped[REMARK] += 1
    for name, row in exits.items():
        if name not in entries:
            raise TableError(f"{table.where(row, order)}: order {name} closes, but no row opens it.")
    skipped[OPEN], skipped[PENDING] = len(entries) - len(exits), len(pending - entries.keys())
    return [entries[name]._replace(exit=row) for name, row in exits.items()], +skipped
