"""Check a book that has no direction column for any sign that some of its trades are short."""

import re
from decimal import Decimal
from itertools import pairwise

from fieldlift.data.tables.cells import Row, TableError, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.columns import PROFITS, Columns
from fieldlift.envs.trading.books.directions import SIZE, direction_word
from fieldlift.envs.trading.books.headings import (
    CLOSING,
    CURRENCY_CODES,
    OPENING,
    PROFIT,
    heading_key,
    heading_role,
)
from fieldlift.envs.trading.books.money import amount_or_zero, parse_amount

IF_ALL_LONG = "If every trade is long, pass --column direction=long."
TIME = re.compile(r"\d+( days?,? \d+)?[-:/.]\d\d?[-:/.\d TZ+]*")
NO_DIRECTION = re.compile(rf"|closed|filled|{CURRENCY_CODES}")
RETURN = re.compile(rf"{PROFIT}|return|gain|%|pct|percent|pips|points|ticks|^(ret|roi|r|rmultiple)$")
PRICES = [
    re.compile(rf"(avg|average)?(({end})(avg|fill)?(price|px|rate)?|(price|px|rate)({end}))")
    for end in (f"{OPENING}|in|buy", f"{CLOSING}|out|sell")
]
ROUNDING = Decimal("0.02")


def check_all_long(table: Table, columns: Columns, rows: list[Row]) -> None:
    """Refuse the book unless nothing in its closed trades, which are in `rows`, could be a direction."""
    used = {at for found in columns.fields.values() for at in found}
    unused = [at for at in range(table.width) if at not in used]
    profits = _numbers(rows, columns.fields["profit"][0])
    _check_prices(table, columns, rows, unused, profits)
    doubts = {at: doubt for at in unused if (doubt := _doubt(table.header[at], rows, at, profits))}
    if doubts:
        at = min(doubts, key=lambda at: abs(len({row.at(at) for row in rows}) - 2))  # This is the likeliest.
        raise TableError(
            f"no heading identifies the direction column, but {table.name(at)} may hold it, since it has "
            f"{doubts[at]}. If so, pass --column direction={at + 1}; its values must be buy and sell, long "
            f"and short, or signed sizes. {IF_ALL_LONG}"
        )


def _numbers(rows: list[Row], column: int) -> list[Decimal]:
    return [amount_or_zero(row.at(column).removesuffix("%")) for row in rows]


def _doubt(heading: str, rows: list[Row], column: int, profits: list[Decimal]) -> str | None:
    """Return what a column has in common with a direction, if anything."""
    cells = list(dict.fromkeys(row.at(column) for row in rows))
    if len(cells) == 1 and (
        NO_DIRECTION.fullmatch(cells[0].casefold()) or direction_word(cells[0]) == "long"
    ):
        return None
    # A direction may be written in any language, and in any number of ways, so every word is doubtful.
    for cell in filter(None, cells):
        if not parse_amount(cell.removesuffix("%")) and not TIME.fullmatch(cell):
            return f"text such as {quoted(cell)}"
    numbers = _numbers(rows, column)
    if _follows_profit(heading, numbers, profits):
        return None
    if min(numbers) < 0:
        return "negative numbers"
    if len(cells) == 2:
        return "just two values"
    is_flag = set(numbers) <= {0, 1} and all(map(parse_amount, cells))
    return "nothing but 0 or 1" if is_flag and not SIZE.fullmatch(heading_key(heading)) else None


def _follows_profit(heading: str, numbers: list[Decimal], profits: list[Decimal]) -> bool:
    """Whether a column is another profit, a return or a running total."""
    if heading_role(heading) in PROFITS:
        return True
    # Signs alone aren't enough, because a signed size has them too if the long trades won and the short lost.
    pairs = list(zip(numbers, profits, strict=True))
    if RETURN.search(heading_key(heading)) and all(number * profit >= 0 for number, profit in pairs):
        return True
    return len(pairs) > 2 and any(
        all(
            abs(total - before - profit) <= min(ROUNDING, abs(profit) / 2)
            for (before, _), (total, profit) in pairwise(ordered)
        )
        for ordered in (pairs, pairs[::-1])
    )


def _check_prices(
    table: Table, columns: Columns, rows: list[Row], unused: list[int], profits: list[Decimal]
) -> None:
    keys = {at: heading_key(table.header[at]) for at in unused}
    prices = [at for pattern in PRICES for at in [at for at in unused if pattern.fullmatch(keys[at])][:1]]
    if len(prices) < 2:  # MetaTrader names both columns Price.
        prices = [at for at in unused if keys[at] in ("price", "price1")][:2]
    if len(prices) < 2:
        return
    costs = [at for field in ("commission", "swap", "fees") for at in columns.fields.get(field, ())]
    for row, profit, entry, exit in zip(rows, profits, *(_numbers(rows, at) for at in prices), strict=True):
        # Costs can turn a small rise into a loss.
        allowance = sum(abs(amount_or_zero(row.at(at))) for at in costs) if profit < 0 else 0
        if entry and exit and (exit - entry) * profit < 0 and abs(profit) > allowance:
            raise TableError(
                f"row {row.number} looks like a short trade, since the price in {table.names(prices)} went "
                f"from {entry:f} to {exit:f} with a profit of {profit:f}. No heading identifies the "
                f"direction column, so add one, or pass --column direction=NAME. {IF_ALL_LONG}"
            )
