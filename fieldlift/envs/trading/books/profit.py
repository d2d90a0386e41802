"""Compute each trade's profit net of costs.

A file may not show whether Profit is net, whether a positive swap was paid, or whether 1,234 is over 1000.
Each profit is therefore computed as a range, and the book is refused if a trade could be a win or a loss.
"""

import re
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from fieldlift.data.tables.cells import Row, TableError, pluralize, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.columns import COST_FIELDS, Columns
from fieldlift.envs.trading.books.headings import CURRENCY_CODES, heading_key
from fieldlift.envs.trading.books.layouts import Basis
from fieldlift.envs.trading.books.money import CURRENCY, Readings, amount_or_zero, parse_amount
from fieldlift.envs.trading.books.unused_columns import check_unused_columns

CODE = re.compile(CURRENCY_CODES, re.IGNORECASE)
Amount = tuple[Decimal, ...]  # These are a cell's possible values. There is nearly always just one.
Signs = dict[int, tuple[int, ...]]  # This maps each cost column to its possible multipliers.


class Profits(NamedTuple):
    wins: list[bool]
    total: Decimal | None  # This is None if only the sign of each profit is certain.
    rule: str


def net_profits(table: Table, columns: Columns, rows: list[Row]) -> Profits:
    profit, notes = columns.fields["profit"][0], table.notes
    fields = {at: field for field in COST_FIELDS for at in columns.fields.get(field, ())}
    basis = _basis(table, columns, rows, list(fields))
    amounts = _amounts(table, rows, profit, [] if basis == "net" else list(fields))
    costs = {at: field for at, field in fields.items() if any(map(any, amounts.get(at, ())))}
    if basis == "gross" and not fields and not columns.basis_given:
        raise TableError(
            f"{table.name(profit)} is before costs, but no cost column was found. Select one with --column "
            f"commission=NAME, or pass --column net_profit={profit + 1} if there were no costs."
        )
    signs = _signs(table, columns, costs, amounts)

    _check_currency(table, rows, profit, list(costs))
    nets, exact = [], True
    for i, row in enumerate(rows):
        profits = amounts[profit][i]
        low, high = min(profits), max(profits)
        for at in costs:
            effects = [sign * value for sign in signs[at] for value in amounts[at][i]]
            low, high = low + min(effects), high + max(effects)
        if basis == "unknown":
            low, high = min(low, *profits), max(high, *profits)
        if (low > 0) != (high > 0):
            ambiguous = [at for at in (profit, *costs) if len(amounts[at][i]) > 1]
            raise TableError(_ambiguity_message(table, row, profit, basis, signs, ambiguous))
        nets.append(low)
        exact = exact and low == high
    complete = check_unused_columns(table, columns, rows, nets)
    if basis != "net" and not fields:
        notes.append(f"No column of costs was found, so {table.name(profit)} is taken as net.")
    if dashes := sum(not any(map(str.isdigit, row.at(profit))) for row in rows):
        notes.append(f"Read {pluralize(dashes, 'dash', 'dashes')} in {table.name(profit)} as zero.")
    if not exact:
        notes.append("The amounts can be read in more than one way, but no trade's outcome depends on which.")
    total = sum(nets, Decimal(0)) if exact and complete else None
    return Profits([net > 0 for net in nets], total, _describe_rule(table, profit, basis, signs))


def _check_currency(table: Table, rows: list[Row], profit: int, costs: list[int]) -> None:
    for row in rows if costs else ():
        if code := CODE.search(row.at(profit)):
            for at in costs:
                if (other := CODE.search(row.at(at))) and other[0].upper() != code[0].upper():
                    raise TableError(
                        f"{table.where(row, at)}: this cost is in {other[0]} and the profit in {code[0]}. "
                        "Convert it, or select a net profit column with --column net_profit=NAME."
                    )


def _amounts(table: Table, rows: list[Row], profit: int, costs: list[int]) -> dict[int, list[Amount]]:
    read = {at: [_parse_cell(table, row, at, at != profit) for row in rows] for at in (profit, *costs)}
    # A cell with only one possible decimal mark decides the mark for all cells, unless the file uses both.
    marks = {mark for column in read.values() for found in column if len(found) == 1 for mark in found}
    mark = marks.pop() if len(marks) == 1 else ""
    return {
        at: [(found[mark],) if mark else tuple(set(found.values())) for found in column]
        for at, column in read.items()
    }


def _parse_cell(table: Table, row: Row, column: int, optional: bool) -> Readings:
    cell = row.at(column)
    found = parse_amount(cell or ("0" if optional else ""))
    if not found:
        problem = f"{quoted(cell)} is not an amount of money" if cell else "a closed trade's profit is empty"
        raise TableError(f"{table.where(row, column)}: {problem}. Fix the cell, or delete the row.")
    return found


def _basis(table: Table, columns: Columns, rows: list[Row], costs: list[int]) -> Basis:
    """Decide whether the profit is net. NinjaTrader's usually is, but its running total can disprove that."""
    if columns.layout.name != "NinjaTrader" or columns.basis_given or columns.basis != "net":
        return columns.basis
    profit = columns.fields["profit"][0]
    charged = [row for row in rows if any(any(parse_amount(row.at(at)).values()) for at in costs)]
    if not charged or heading_key(table.header[profit]) != "profit":
        return "net"
    profit_has_currency = any(CURRENCY.search(row.at(profit)) for row in rows)
    if not profit_has_currency and any(CURRENCY.search(charged[0].at(at)) for at in costs):
        raise TableError(
            f"{table.name(profit)} has no currency but the costs do, so it may be in points. Export it with "
            f"Display set to Currency, or pass --column net_profit={profit + 1} if it is the net profit."
        )
    running = next((at for at, name in enumerate(table.header) if heading_key(name) == "cumnetprofit"), None)
    if running is None:
        return "net"
    # Trade numbers give the order in which the running total was added up.
    number = columns.id
    ordered = rows if number is None else sorted(rows, key=lambda row: amount_or_zero(row.at(number)))
    net = gross = 0  # These count the rows that support each interpretation.
    for earlier, row in pairwise([Row(0, []), *ordered]):
        change = amount_or_zero(row.at(running)) - amount_or_zero(earlier.at(running))
        gap = amount_or_zero(row.at(profit)) - change
        paid = sum(abs(amount_or_zero(row.at(at))) for at in costs)
        net, gross = net + bool(paid and not gap), gross + bool(paid and gap == paid)
    return "net" if not gross or net > 10 * gross else "unknown" if net else "gross"


def _signs(table: Table, columns: Columns, costs: dict[int, str], amounts: dict[int, list[Amount]]) -> Signs:
    """Return the factors that each cost column may be multiplied by before it is added to the profit."""
    signs: Signs = {}
    for at, field in costs.items():
        paid, earned = (any(sign * amount[0] > 0 for amount in amounts[at]) for sign in (-1, 1))
        if field in ("add", "subtract"):
            signs[at] = (1,) if field == "add" else (-1,)
        elif columns.layout.signed_costs:
            # This platform writes charges as negative, so a column with none may have been edited.
            signs[at] = (1,) if paid or field == "swap" else (1, -1)
        elif field != "swap":
            signs[at] = (1, -1) if paid and earned else (1,) if paid else (-1,)
    # A swap can be paid or earned, so its signs are no evidence. If charges are negative, a paid swap is too.
    negative = {signs[at] for at in signs if costs[at] in ("commission", "fees")} == {(1,)}
    for at in costs:
        signs.setdefault(at, (1,) if negative else (1, -1))
    inferred = [at for at in costs if costs[at] not in ("add", "subtract")]
    has_total = table.header and any(re.search("total|costs", heading_key(table.header[at])) for at in costs)
    if has_total and len(costs) > 1:
        # One column may be the sum of the others. If the user has selected some, only those are counted.
        named = len(inferred) < len(costs)
        signs |= {at: (0,) if named else (*signs[at], 0) for at in inferred}
    return signs


def _ambiguity_message(
    table: Table, row: Row, profit: int, basis: Basis, signs: Signs, ambiguous: list[int]
) -> str:
    if basis == "unknown":
        return (
            f"{table.where(row, profit)}: whether this trade won depends on whether {quoted(row.at(profit))} "
            f"is before or after {table.names(signs)}. Pass --column "
            f"gross_profit={profit + 1} if it is before costs, or --column net_profit={profit + 1} if after."
        )
    if ambiguous:
        return (
            f"{table.where(row, ambiguous[0])}: the decimal mark of {quoted(row.at(ambiguous[0]))} is "
            "ambiguous, and whether this trade won depends on it. Save the amounts with two decimals, or "
            "select a net profit column with --column net_profit=NAME."
        )
    at = next(at for at in signs if len(signs[at]) > 1 and any(parse_amount(row.at(at)).values()))
    if 0 in signs[at]:
        return (
            f"{table.where(row, at)}: one of {table.names(signs)} may be the sum of the others. Select the "
            "columns to count, as in --column subtract=5+6, or --column add=5+6 if payments are negative."
        )
    return (
        f"{table.where(row, at)}: whether this trade won depends on whether {quoted(row.at(at))} was paid or "
        f"earned. Pass --column subtract={at + 1} if payments are positive in that column, or --column "
        f"add={at + 1} if they are negative."
    )


def _describe_rule(table: Table, profit: int, basis: Basis, signs: Signs) -> str:
    name = table.name(profit)
    if basis == "net":
        return f"{name}, which is after costs"
    if not signs:
        return f"{name} as it stands, since the file shows no costs"
    if basis == "unknown":
        return f"{name}, whose sign is the same before and after costs"
    words: dict[tuple[int, ...], str] = {(1,): "plus", (-1,): "less", (0,): "without"}
    return " ".join([name, *(f"{words.get(signs[at], 'with')} {table.name(at)}" for at in sorted(signs))])
