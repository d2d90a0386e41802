import json
from dataclasses import replace
from decimal import Decimal

import pytest

from fieldlift.envs.trading.trade import Trade
from tests.envs.trading.books.samples import HEADER, ROWS, TRADES, read, refusal, skips, text, utc

ALL_LONG = tuple(replace(trade, direction="long") for trade in TRADES)


def book_with(heading, cells):
    """Return the sample book, which has one long and two short trades, with another direction column."""
    return text(
        [*row[:3], cell, row[4]] for row, cell in zip([HEADER, *ROWS], [heading, *cells], strict=True)
    )


NO_DIRECTION = text([*row[:3], row[4]] for row in [HEADER, *ROWS])


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Size", ["40", "-2500", "-0.5"]),
        ("Qty", ["1", "-2", "(3)"]),
        ("Size", ["1", "-1", "-1"]),
        ("is_short", ["False", "True", "TRUE"]),
        ("is_short", ["0", "1", "1"]),
        ("IsLong", ["1", "0", "0"]),
        ("is_long", ["yes", "no", "no"]),
    ],
)
@pytest.mark.parametrize("named", [False, True])
def test_a_direction_may_be_a_signed_size_or_a_boolean(tmp_path, heading, cells, named):
    content = book_with(heading, cells) + f"Total,,,{cells[0]},1244.65\n"
    book = read(tmp_path, content, columns={"direction": heading} if named else {})
    assert book.replayable() == TRADES
    assert f"column 4 ({heading!r})" in book.notes[0]


def test_sizes_of_1_are_not_metatraders_code_for_short(tmp_path):
    assert read(tmp_path, book_with("Size", "112"), columns={"direction": "Size"}).replayable() == ALL_LONG


@pytest.mark.parametrize("content", [NO_DIRECTION, book_with("Size", "512")])
def test_a_book_with_no_direction_is_all_long_with_a_note(tmp_path, content):
    book = read(tmp_path, content)
    assert (book.replayable(), "every trade is read as long" in book.assumptions()[0]) == (ALL_LONG, True)


def test_totals_deposits_and_open_trades_are_skipped_without_a_direction(tmp_path):
    others = "2024-05-01 09:00,2024-05-01 09:00,Deposit,500\n2024-05-02 09:00,,EURUSD,3\nTotal,,,1244.65\n"
    book = read(tmp_path, NO_DIRECTION + NO_DIRECTION.splitlines(True)[0] + others)
    assert book.replayable() == ALL_LONG
    assert skips(book) == {"balance rows": 1, "open trades": 1, "title, total or comment rows": 2}


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Richtung", ["Buy", "Sell", "Sell"]),
        ("Richtung", ["Kauf", "Verkauf", "Verkauf"]),
        ("Richtung", ["Verkauf"] * 3),
        ("Операция", ["Покупка", "Продажа", "Продажа"]),
        ("signal", ["LE", "SE", "SE 2"]),
        ("went_short", ["False", "True", "True"]),
        ("went_short", "111"),
        ("hedge", ["", "x", "x"]),
        ("pos", "011"),
        ("code", "122"),
        ("short", "FTT"),
        ("Qty", ["-5", "-7", "-2"]),
        ("Qty (shares)", ["100", "-50", "-30"]),
        ("stake", ["100", "-50", "30"]),  # These have the signs of the profits.
        ("Price change %", ["1.5%", "0.4%", "-0.1%"]),
    ],
)
def test_a_column_that_may_hold_the_direction_is_asked_about(tmp_path, heading, cells):
    assert "--column direction=4" in refusal(tmp_path, book_with(heading, cells))
    assert read(tmp_path, book_with(heading, cells), columns={"direction": "long"}).replayable() == ALL_LONG


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Return", ["12.5%", "-0.06%", "0%"]),
        ("Kumuliert", ["5.00", "-1.10", "-1.10"]),
        ("Currency", ["USD"] * 3),
        ("Duration", ["0 days 06:25:00", "1 days 03:25:00", "16 days 12:45:00"]),
        ("Qty", "111"),
        ("Comment", [""] * 3),
    ],
)
def test_a_column_that_cannot_be_a_direction_is_not_asked_about(tmp_path, heading, cells):
    assert read(tmp_path, book_with(heading, cells)).replayable() == ALL_LONG


def priced(headings, last):
    trades = ["100,110,0,10", "50,46,0,-4", last]
    return f"{headings},fee,net profit,entry_time,exit_time\n" + "".join(
        f"{trade},2024-03-1{day} 09:00,2024-03-1{day} 11:00\n" for day, trade in enumerate(trades)
    )


@pytest.mark.parametrize("headings", ["entry_price,exit_price", "Open,Close", "Price,Price"])
def test_prices_that_contradict_a_long_trade_are_asked_about(tmp_path, headings):
    for short in ("80,71,0,9", "80,84,1,-5"):
        assert "row 4 looks like a short trade" in refusal(tmp_path, priced(headings, short))
        assert read(tmp_path, priced(headings, short), columns={"direction": "long"}).long == 3
    for long in ("80,89,0,9", "80,81,3,-2"):
        assert read(tmp_path, priced(headings, long)).long == 3


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (book_with("Side", ["True", "False", "False"]), {}, "doesn't say which is long"),
        (book_with("Size", ["4", "0", "-2"]), {}, "row 3, column 4 ('Size'): a size of zero"),
        (book_with("is_short", ["False", "", "True"]), {}, "row 3, column 4 ('is_short'): the cell is empty"),
        (book_with("Side", "BSS"), {"direction": "long"}, "gives each direction"),
        (NO_DIRECTION.replace("2024-03-13 22:05:00", "soon"), {}, "'soon' is not a date"),
        ("Size,PnL,EntryTime,ExitTime\n", {}, "contains no closed trade"),
        ("Symbol,Trades,Net profit\nEURUSD,12,5.00\n", {}, "no heading identifies the direction"),
    ],
)
def test_a_direction_is_never_guessed(tmp_path, content, columns, message):
    assert message in refusal(tmp_path, content, columns=columns)


def test_backtesting_pys_profit_already_includes_its_commission(tmp_path):
    content = (
        ",Size,EntryBar,ExitBar,PnL,Commission,ReturnPct,EntryTime,ExitTime\n"
        "0,-3,1,4,0.25,2.00,0.01,2024-03-04 09:00,2024-03-04 12:00\n"
        "1,3,5,6,-1.00,2.00,-0.04,2024-03-04 13:00,2024-03-04 14:00\n"
    )
    book = read(tmp_path, content)
    assert (book.layout, book.long, book.profitable, book.net_profit) == (
        "backtesting.py",
        1,
        1,
        Decimal("-0.75"),
    )


def freqtrade(*strategies):
    trades = [
        {
            **{"pair": symbol, "open_date": f"{opened}+00:00", "close_date": f"{closed}+00:00"},
            **{"fee_open": 0.001, "funding_fees": -2000, "profit_ratio": 0.1, "profit_abs": float(profit)},
            **{
                "is_short": side == "sell",
                "open_timestamp": 1.5e12,
                "orders": [{"amount": 1}, {"amount": 1}],
            },
        }
        for opened, closed, symbol, side, profit in ROWS
    ]
    summary = [{"key": "TOTAL", "trades": 3, "profit_total_abs": 1244.65}]
    result = {"trades": trades, "locks": [], "results_per_pair": summary}
    return json.dumps({"strategy": dict.fromkeys(strategies, result), "strategy_comparison": summary})


def test_a_freqtrade_result_is_read_if_it_has_one_strategy(tmp_path):
    book = read(tmp_path, freqtrade("Mine"))
    assert (book.layout, book.replayable(), book.net_profit) == ("freqtrade", TRADES, Decimal("1244.65"))
    assert "'strategy.A.trades' and 'strategy.B.trades' could each be" in refusal(
        tmp_path, freqtrade("A", "B")
    )


TESTER = """Symbol,EURUSD (Euro vs US Dollar)
Total net profit,-80.00,Gross profit,20.00,Gross loss,-100.00
#,Time,Type,Order,Size,Price,S / L,T / P,Profit,Balance
1,2024.01.15 08:00,buy,1,0.10,1.1000,0,0
2,2024.01.15 08:30,sell stop,2,0.10,1.0990,0,0
3,2024.01.15 08:30,buy limit,3,0.10,1.0500,0,0
4,2024.01.15 09:00,sell,2,0.10,1.0990,0,0
5,2024.01.15 10:00,modify,2,0.10,1.0990,1.1090,0
6,2024.01.16 10:00,s/l,2,0.10,1.1090,1.1090,0,-100.00,900.00
7,2024.01.16 11:00,delete,3,0.10,1.0500,0,0
8,2024.01.17 10:00,close at stop,1,0.10,1.1020,0,0,20.00,920.00
9,2024.01.17 11:00,buy,4,0.10,1.1020,0,0
"""


def test_a_metatrader_4_tester_report_is_paired_by_order(tmp_path):
    page = "<html><table>" + "".join("<tr><td>" + line.replace(",", "<td>") for line in TESTER.splitlines())
    book = read(tmp_path, page)
    assert book.replayable() == (
        Trade(utc(2024, 1, 15, 8), "EURUSD", "long", utc(2024, 1, 17, 10), True),
        Trade(utc(2024, 1, 15, 9), "EURUSD", "short", utc(2024, 1, 16, 10), False),
    )
    assert (book.net_profit, skips(book)["open trades"], skips(book)["pending or cancelled orders"]) == (
        -80,
        1,
        1,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TESTER.replace("buy,1,", "buy,9,"), "order 1 closes, but no row opens it"),
        (TESTER + TESTER, "order 1 opens twice"),
        (TESTER.replace("modify", "swap close"), "'swap close' is not an event that can be read"),
        (TESTER.replace("#,Time,Type,Order", "Nr,Zeit,Typ,Auftrag"), "MetaTrader 4 tester report"),
    ],
)
def test_a_tester_report_that_cannot_be_paired_is_refused(tmp_path, content, message):
    assert message in refusal(tmp_path, content)
