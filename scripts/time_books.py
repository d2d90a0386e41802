"""Measure how long a trade book takes to load, and how that time grows with the number of rows.

    python scripts/time_books.py [FORMAT...]

The books are synthetic and use MetaTrader 5's layout, in which costs have to be added up. The formats are
csv, html, parquet and xlsx (which needs openpyxl). Each time is the fastest of three loads, in CPU seconds.
"""

import random
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from fieldlift.envs.trading.books.book import read_book

SIZES, REPEATS = (10_000, 100_000), 3
HEADER = "Time,Position,Symbol,Type,Volume,Price,S / L,T / P,Time.1,Price.1,Commission,Swap,Profit"


def synthetic_rows(count):
    draw, opened = random.Random(0), datetime(2020, 1, 1)
    yield HEADER.split(",")
    for number in range(count):
        opened += timedelta(seconds=draw.randrange(1, 2000))
        closed = opened + timedelta(seconds=draw.randrange(60, 90_000))
        symbol, side = draw.choice(["EURUSD", "GBPUSD", "XAUUSD"]), draw.choice(["buy", "sell"])
        price = round(draw.uniform(1, 2), 5)
        money = [round(amount, 2) for amount in (-draw.uniform(1, 7), draw.gauss(0, 1), draw.gauss(0, 200))]
        yield [opened, number, symbol, side, 0.1, price, 0, 0, closed, price, *money]


def write_csv(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def write_html(path, rows):
    lines = ("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>\n" for row in rows)
    path.write_text(f"<html><table>{''.join(lines)}</table></html>")


def write_parquet(path, rows):
    import pyarrow.parquet

    columns = {name: values for name, *values in zip(*rows, strict=True)}
    pyarrow.parquet.write_table(pyarrow.table(columns), path)


def write_xlsx(path, rows):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path)


WRITERS = {"csv": write_csv, "html": write_html, "parquet": write_parquet, "xlsx": write_xlsx}


def seconds(path, count):
    began = time.process_time()
    trades = read_book(path, timezone="Europe/Athens").replayable()
    spent = time.process_time() - began
    assert len(trades) == count
    return spent


def main():
    print(f"| format | {SIZES[0]:,} trades | {SIZES[1]:,} trades | ratio |\n| --- | --- | --- | --- |")
    for kind in sys.argv[1:] or WRITERS:
        with TemporaryDirectory() as folder:
            paths = {count: Path(folder, f"{count}.{kind}") for count in SIZES}
            for count, path in paths.items():
                WRITERS[kind](path, synthetic_rows(count))
            # The sizes take turns, so that any other load on the machine affects both.
            rounds = [[seconds(path, count) for count, path in paths.items()] for _ in range(REPEATS)]
        small, large = map(min, zip(*rounds, strict=True))
        print(f"| {kind} | {small:.2f} s | {large:.2f} s | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
