from decimal import Decimal

import pytest

from fieldlift.envs.trading.books.book import read_book
from fieldlift.envs.trading.trade import Trade
from fieldlift.errors import InputError
from tests.envs.trading.books.samples import CLEAN, HEADER, ROWS, TRADES, read, refusal, skips, text, utc

MT5 = """Trade History Report
Name:,,,A. Trader
Positions
Time,Position,Symbol,Type,Volume,Price,S / L,T / P,Time,Price,Commission,Swap,Profit
2024.12.02 08:16:09,11,EURUSD,buy,1,1.05,,,2024.12.02 09:00:00,1.06,-0.10,-0.20,0.30
2024.12.03 10:00:00,12,usdjpy,sell,1,150,,,2024.12.05 11:00:00,151,-1.00,3.00,-1.50

Orders
Open Time,Order,Symbol,Type,Volume,Price,S / L,T / P,Time,State,,Comment
2024.12.02 08:16:09,11,EURUSD,buy,1 / 1,market,,,2024.12.02 08:16:09,filled
Deals
Time,Deal,Symbol,Type,Direction,Volume,Price,Order,Commission,Fee,Swap,Profit,Balance
2024.12.02 09:00:00,21,EURUSD,sell,out,1,1.06,13,-0.10,0,-0.20,0.30,1 000.00
Open Positions
Time,Position,Symbol,Type,Volume,Price,S / L,T / P,Market Price,Swap,Profit
2024.12.06 10:00:00,14,EURUSD,buy,1,1.05,,,1.07,0,9.00
"""
MT5_TRADES = (
    Trade(utc(2024, 12, 2, 8, 16, 9), "EURUSD", "long", utc(2024, 12, 2, 9), False),
    Trade(utc(2024, 12, 3, 10), "USDJPY", "short", utc(2024, 12, 5, 11), True),
)
MT4 = """Ticket,Open Time,Type,Size,Item,Price,S / L,T / P,Close Time,Price,Commission,Taxes,Swap,Profit
1,2024.01.02 08:00:00,balance,Deposit,,,,,,,,,,500.00
2,2024.01.02 09:00:00,buy,1,eurusd,1.1,0,0,2024.01.02 10:00:00,1.2,-1.00,-1.00,0.00,1.50
2,2024.01.02 09:00:00,buy,1,eurusd,1.1,0,0,2024.01.02 10:00:00,1.2,-1.00,-1.00,0.00,1.50
3,2024.01.03 09:00:00,sell limit,1,eurusd,1.3,0,0,2024.01.03 10:00:00,1.2,cancelled
4,2024.01.04 09:00:00,sell,1,eurusd,1.3,0,0,1970.01.01 00:00:00,1.2,-1.00,0.00,0.00,8.00
"""
TRADINGVIEW = """\ufeffTrade #,Type,Date and time,Signal,Price USDT,Size (qty),Net P&L USD,Net P&L %
1,Exit long,2025-01-02 12:00,Close,101,1,0.90,0.9
1,Entry long,2025-01-02 10:00,Open,100,1,0.90,0.9
2,Exit short,2025-01-03 18:00,Stop,103,1,-2.10,-2.1
2,Entry short,2025-01-03 09:30,Short,101,1,-2.10,-2.1
3,Exit long,2025-01-05 08:00,Open,110,1,5.00,5
3,Entry long,2025-01-04 08:00,Long,105,1,5.00,5
"""
ROBOT_COLUMNS = {"open_time": "3", "close_time": "4", "profit": "5", "symbol": "6", "side": "7"}


@pytest.mark.parametrize(
    ("name", "layout", "closed", "profitable"),
    [
        ("ninjatrader.csv", "NinjaTrader", 525, 278),
        ("mt4_statement.htm", "MetaTrader 4", 250, 189),
        ("robot_log.csv", "no header", 532, 204),
        ("ctrader.xlsx", "cTrader", 51, 33),
    ],
)
def test_real_books_give_their_true_counts(real_data, name, layout, closed, profitable):
    book = read_book(real_data / "trades" / name, ROBOT_COLUMNS if layout == "no header" else {})
    assert (book.layout, book.closed, book.profitable) == (layout, closed, profitable)
    if layout == "cTrader":
        with pytest.raises(InputError, match="summarised but not replayed: it has no open time"):
            book.replayable()
    else:
        trades = book.replayable()
        assert (len(trades), sum(trade.profitable for trade in trades)) == (closed, profitable)
        assert list(trades) == sorted(trades)
    if layout == "MetaTrader 4":
        assert skips(book)["open trades"] == 11


def test_metatrader_5_positions_are_read_and_its_other_tables_are_not(tmp_path):
    book = read(tmp_path, MT5)
    assert (book.layout, book.replayable()) == ("MetaTrader 5", MT5_TRADES)
    assert (skips(book)["rows of other tables"], skips(book)["open trades"]) == (3, 1)


def test_the_hidden_cells_of_a_metatrader_5_page_do_not_shift_the_columns(tmp_path):
    rows = [[f"<td>{cell}</td>" for cell in line.split(",")] for line in MT5.splitlines()[3:6]]
    for row in rows[1:]:
        row.insert(4, '<td class="hidden" colspan="8">note</td>')
    page = "<html><table>" + "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    assert read(tmp_path, page.encode("utf-16")).replayable() == MT5_TRADES


def test_a_list_of_deals_is_not_mistaken_for_trades(tmp_path):
    assert "'out' marks a deal" in refusal(tmp_path, "\n".join(MT5.splitlines()[11:13]))


def test_metatrader_4_rows_that_are_not_closed_trades_are_counted(tmp_path):
    book = read(tmp_path, MT4)
    assert book.net_profit == Decimal("-0.50")
    assert book.summary() == (
        "book.csv (MetaTrader 4): 1 closed trade, 0 profitable net of costs; skipped 1 balance row, "
        "1 open trade, 1 pending or cancelled order, 1 repeat of a numbered trade."
    )


def test_tradingview_rows_are_paired_and_its_open_trade_is_left_out(tmp_path):
    book = read(tmp_path, TRADINGVIEW)
    assert book.replayable() == (
        Trade(utc(2025, 1, 2, 10), "INSTRUMENT", "long", utc(2025, 1, 2, 12), True),
        Trade(utc(2025, 1, 3, 9, 30), "INSTRUMENT", "short", utc(2025, 1, 3, 18), False),
    )
    assert (skips(book), book.net_profit) == ({"open trades": 1}, Decimal("-1.20"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TRADINGVIEW.replace("Signal", "Remark"), "two rows for each trade"),
        (TRADINGVIEW.replace("2,Entry", "9,Entry"), "row 4, column 1 ('Trade #'): this exit has no Entry"),
        (CLEAN.replace("buy", "by"), "row 2, column 4 ('Side'): 'by' is not buy"),
        (CLEAN.replace("buy", ""), "row 2, column 4 ('Side'): the cell is empty"),
        (CLEAN.replace("buy", "buy limit"), "pending order with a profit"),
        (CLEAN.replace("GBPUSD", ""), "row 3, column 3 ('Symbol'): the symbol is empty"),
        (CLEAN + text(ROWS[:1], ";"), "row 5"),
        (text([ROWS[0], HEADER, *ROWS[1:]]), "row 1 looks like a trade"),
        (CLEAN + "Symbol,Exit time,Side,P&L\n", "row 5 starts a second table of trades"),
        (CLEAN.replace("buy", "1").replace("sell", "2"), "it is unclear which means long"),
    ],
)
def test_a_row_that_might_be_a_trade_is_never_skipped_or_guessed(tmp_path, content, message):
    assert message in refusal(tmp_path, content)


@pytest.mark.parametrize(("long", "short"), [("0", "1"), ("1", "-1"), ("Long", "SHORT"), ("B", "S")])
def test_directions_may_be_words_or_codes(tmp_path, long, short):
    assert read(tmp_path, CLEAN.replace("buy", long).replace("sell", short)).replayable() == TRADES


@pytest.mark.parametrize("spelling", ["\uff25URUSD", "EURUSD\u200b", "\x1b[32mEURUSD\x1b[0m"])
def test_spellings_that_look_the_same_are_one_symbol(tmp_path, spelling):
    assert read(tmp_path, CLEAN.replace("EURUSD", spelling, 1)).replayable() == TRADES


def test_accents_are_composed_and_symbols_that_differ_in_punctuation_get_a_note(tmp_path):
    book = read(tmp_path, CLEAN.replace("GBPUSD", "Nestle\u0301").replace("EURUSD", "EURUSD.", 1))
    assert book.symbols == ("EURUSD", "EURUSD.", "NESTL\xc9")
    assert "'EURUSD' and 'EURUSD.' differ only in punctuation" in book.summary()


def test_identical_rows_without_a_trade_number_are_both_kept_with_a_note(tmp_path):
    book = read(tmp_path, CLEAN + text(ROWS[:1]))
    assert book.closed == 4
    assert "Kept 1 row equal to an earlier one" in book.summary()


def test_unfamiliar_headings_are_given_by_name_or_number(tmp_path):
    content = text([["Auf", "Zu", "Wert", "Richtung", "Gewinn"], *ROWS])
    columns = {"open_time": "auf", "close-time": "Zu", "symbol": "3", "side": "4", "net_profit": "Gewinn"}
    assert read(tmp_path, content, columns=columns).replayable() == TRADES


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"symbl": "3"}, "Did you mean 'symbol'"),
        ({"symbol": "9"}, "no such column. The columns are: 1 'Open time'"),
        ({"open_time": "1", "close_time": "1"}, "selects column 1 ('Open time') twice"),
        ({"net_profit": "5", "gross_profit": "5"}, "another --column option also sets"),
    ],
)
def test_a_wrong_column_option_is_explained(tmp_path, columns, message):
    assert message in refusal(tmp_path, CLEAN, columns=columns)


class TestTradesAfterAnotherSection:
    HEADER = "Symbol,Side,Open Time,Close Time,Net Profit\n"
    CLOSED = "X,buy,2024-01-10 10:00,2024-01-10 11:00,-5\n"

    def test_a_trade_with_a_close_time_is_closed_under_any_title(self, tmp_path):
        still_open = "Open Positions\n" + self.HEADER + "X,buy,2024-02-01 10:00,,5\n"
        assert read(tmp_path, self.HEADER + self.CLOSED + still_open + self.HEADER + self.CLOSED).closed == 2

    def test_a_trade_under_a_summary_table_is_refused(self, tmp_path):
        summary = "Symbol,Trades,Side,Net Profit\nX,2,,2\n"
        assert "row 5 looks like a trade" in refusal(
            tmp_path, self.HEADER + self.CLOSED + summary + self.CLOSED
        )

    def test_a_direction_that_is_always_1_is_refused(self, tmp_path):
        assert "it is unclear which means long" in refusal(
            tmp_path, self.HEADER + self.CLOSED.replace("buy", "1")
        )
