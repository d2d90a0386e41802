"""Read each trade's symbol. A symbol is part of a task's key, so two spellings would split its memory."""

import re
import unicodedata
from collections import Counter

from fieldlift.data.tables.cells import NESTED, TableError, one_line, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.closed_trades import TradeRows
from fieldlift.envs.trading.books.columns import Columns
from fieldlift.envs.trading.books.headings import heading_key
from fieldlift.envs.trading.books.layouts import TESTER

DEFAULT_SYMBOL = "INSTRUMENT"


def read_symbols(table: Table, columns: Columns, trades: list[TradeRows]) -> list[str]:
    if "symbol" not in columns.fields:
        if columns.layout is TESTER and (symbol := _symbol_above_header(table)):
            return [symbol] * len(trades)
        table.notes.append(f"No column names the symbol, so every trade has the symbol {DEFAULT_SYMBOL}.")
        return [DEFAULT_SYMBOL] * len(trades)
    column = columns.fields["symbol"][0]
    cells = [trade.entry.at(column) for trade in trades]
    # Full-width and ordinary letters spell the same symbol, and the most common spelling is kept.
    spellings: dict[str, str] = {}
    symbols = {}
    for cell, _ in sorted(Counter(cells).items(), key=lambda item: (-item[1], item[0])):
        symbol = one_line(cell).upper()
        if not symbol or cell == NESTED:
            where = table.where(trades[cells.index(cell)].entry, column)
            raise TableError(f"{where}: the symbol is {quoted(cell) if symbol else 'empty'}. Fill it in.")
        symbols[cell] = spellings.setdefault(unicodedata.normalize("NFKC", symbol), symbol)
    _note_lookalikes(table, sorted(spellings.values()))
    return [symbols[cell] for cell in cells]


def _note_lookalikes(table: Table, symbols: list[str]) -> None:
    """A broker's suffix may mark another instrument, so such symbols are not merged."""
    seen: dict[str, str] = {}
    for symbol in symbols:
        if (other := seen.setdefault(re.sub(r"[\W_]", "", symbol), symbol)) != symbol:
            table.notes.append(f"{other!r} and {symbol!r} differ only in punctuation, but count as two.")
            return


def _symbol_above_header(table: Table) -> str | None:
    """A tester report names its one symbol there, as in `Symbol | EURUSD (Euro vs US Dollar)`."""
    for row in table.above_header:
        label, *values = filter(None, row.cells)
        if values and heading_key(label) == "symbol":
            return values[0].partition(" (")[0].upper()
    return None
