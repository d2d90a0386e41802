"""Small synthetic trade books, and helpers that save and read them."""

from datetime import UTC, datetime

import pytest

from fieldlift.envs.trading.books.book import read_book
from fieldlift.envs.trading.trade import Trade
from fieldlift.errors import InputError

HEADER = ["Open time", "Close time", "Symbol", "Side", "Net profit"]
ROWS = [
    ["2024-03-04 09:15:00", "2024-03-04 15:40:00", "EURUSD", "buy", "1250.75"],
    ["2024-03-13 22:05:00", "2024-03-15 01:30:00", "GBPUSD", "sell", "-6.10"],
    ["2024-04-02 00:00:00", "2024-04-18 12:45:00", "EURUSD", "sell", "0.00"],
]


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


TRADES = (
    Trade(utc(2024, 3, 4, 9, 15), "EURUSD", "long", utc(2024, 3, 4, 15, 40), True),
    Trade(utc(2024, 3, 13, 22, 5), "GBPUSD", "short", utc(2024, 3, 15, 1, 30), False),
    Trade(utc(2024, 4, 2), "EURUSD", "short", utc(2024, 4, 18, 12, 45), False),
)


def text(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


CLEAN = text([HEADER, *ROWS])


def saved(folder, content, name="book.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(folder, content, **options):
    return read_book(saved(folder, content), **options)


def refusal(folder, content, **options):
    with pytest.raises(InputError) as caught:
        read(folder, content, **options).replayable()
    return str(caught.value)


def workbook(path, **sheets):
    from openpyxl import Workbook

    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def skips(book):
    return {plural: count for (_, plural), count in book.skipped.items()}
