"""Check for unused columns that could change whether a trade was profitable."""

import re
from decimal import Decimal

from fieldlift.data.tables.cells import Row, TableError, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.columns import Columns
from fieldlift.envs.trading.books.headings import heading_key
from fieldlift.envs.trading.books.money import amount_or_zero

NET = re.compile(r"^net|net$|after")
COST = re.compile(r".cost|spread|slippage|overnight|borrow|levy|duty|^(sec|taf|finra|stt|gst|vat|loss(es)?)$")
NEITHER = re.compile(r"cum|%|rate|price|basis|avg|average|unit|pips|points|ticks|balance|equity|position|qty")
LOSS_WORDS = ("loss", "lost", "loser", "lose")


def check_unused_columns(table: Table, columns: Columns, rows: list[Row], nets: list[Decimal]) -> bool:
    """Refuse the book if an unused column would change an outcome. Return whether its total is reliable."""
    used = {at for found in columns.fields.values() for at in found}
    names = {at: heading_key(name) for at, name in enumerate(table.header) if at not in used}
    profit = columns.fields["profit"][0]
    if len(nets) > 1 and min(nets) > 0:
        _check_losses_are_negative(table, rows, list(names), profit)
        table.notes.append("Every trade is profitable. Check that losses are written as negative.")
    if columns.basis == "net" or columns.layout.signature:
        return True

    def with_amounts(pattern: re.Pattern[str]) -> list[int]:
        named = (at for at, name in names.items() if pattern.search(name) and not NEITHER.search(name))
        return [at for at in named if any(amount_or_zero(row.at(at)) for row in rows)]

    other_nets, costs = with_amounts(NET), with_amounts(COST)
    if not (other_nets or costs):
        return True
    otherwise = f"Otherwise, pass --column net_profit={profit + 1} or --column gross_profit={profit + 1}."
    # A user who has said whether the profit is net or gross has already checked the columns.
    for row, net in zip(rows, nets, strict=True) if not columns.basis_given else ():
        for at in other_nets:
            if (amount_or_zero(row.at(at)) > 0) != (net > 0):
                raise TableError(
                    f"{table.where(row, at)} gives this trade a different outcome. If that column is the net "
                    f"profit, pass --column net_profit={at + 1}. {otherwise}"
                )
        if 0 < net <= sum(abs(amount_or_zero(row.at(at))) for at in costs):
            fees = "+".join(str(at + 1) for at in costs)
            raise TableError(
                f"row {row.number}: this trade is a loss if the amounts in {table.names(costs)} are costs. "
                f"If they are, pass --column gross_profit={profit + 1} --column fees={fees}. {otherwise}"
            )
    ignored = " or ".join(map(table.name, other_nets + costs))
    table.notes.append(f"Did not count {ignored} towards the profit.")
    return False


def _check_losses_are_negative(table: Table, rows: list[Row], unused: list[int], profit: int) -> None:
    for row in rows:
        for at in unused:
            if row.at(at).casefold() in LOSS_WORDS:
                raise TableError(
                    f"{table.where(row, at)} says {quoted(row.at(at))}, but no amount in "
                    f"{table.name(profit)} is negative. Write losses with a minus sign."
                )
