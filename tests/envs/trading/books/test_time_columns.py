from datetime import date, datetime, time

import pytest

from fieldlift.envs.trading.books.book import read_book
from fieldlift.errors import InputError
from tests.envs.trading.books.samples import HEADER, read, refusal, text, utc, workbook


def book_of(*spans, header=HEADER):
    return text([header, *([*span, "X", "buy", "1.00"] for span in spans)], "\t")


def span(folder, content, **options):
    trade = read(folder, content, **options).replayable()[0]
    return trade.opened, trade.closed


@pytest.mark.parametrize(
    "cell",
    [
        "2024.03.14 18:00:00",
        "2024-03-14T20:00:00.000+02:00",
        "2024-03-14 18:00Z",
        "2024/3/14 13:00 GMT-5",
        "14/03/2024 18:00",
        "14.03.2024, 18.00.00",
        "3/14/24 6:00:00 PM",
        "14-Mar-24 18:00",
        "Thursday, March 14th, 2024 at 6 p.m.",
        "20240314;180000",
        "45365.75",
        "1710439200",
        "1710439200000",
    ],
)
def test_a_time_is_read_in_any_common_format(tmp_path, cell):
    assert span(tmp_path, book_of([cell, cell]))[0] == utc(2024, 3, 14, 18)


def test_twelve_am_is_midnight_and_twelve_pm_is_noon(tmp_path):
    content = book_of(["3/14/2024 12:05 AM", "3/14/2024 12:05 PM"])
    assert span(tmp_path, content) == (utc(2024, 3, 14, 0, 5), utc(2024, 3, 14, 12, 5))


def test_an_ambiguous_date_order_must_be_given(tmp_path):
    content = book_of(["01/02/2024 09:00", "01/02/2024 10:00"])
    assert "Pass --date-order day-first or --date-order month-first" in refusal(tmp_path, content)
    assert span(tmp_path, content, date_order="day-first")[0] == utc(2024, 2, 1, 9)
    assert span(tmp_path, content, date_order="month-first")[0] == utc(2024, 1, 2, 9)


def test_one_unambiguous_date_decides_the_order_of_all_dates(tmp_path):
    assert span(tmp_path, book_of(["01/02/2024 09:00", "13/02/2024 10:00"]))[0] == utc(2024, 2, 1, 9)


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["13/01/2024 09:00", "01/14/2024 10:00"], {}, "is day-first, but row 2, column 2"),
        (["13/01/2024 09:00"] * 2, {"date_order": "month-first"}, "can't be month-first"),
        (["24.01.02 09:00"] * 2, {}, "may start with the day or with the year"),
        (["2024-02-30 09:00"] * 2, {}, "row 2, column 1 ('Open time'): '2024-02-30 09:00' is not a date"),
        (["2024-02-03 09:00 CST"] * 2, {}, "is not a date and time"),
        (["2024-02-03 09:00", "2024-02-03 08:00"], {}, "is earlier than the trade's open time"),
        (["2024-02-03 09:00", "2024-02-03"], {}, "close times are dates with no time of day"),
        (["2024-02-03 00:00:00", "2024-02-04 00:00:00"], {}, "dates with no time of day"),
        (["2024-02-03 09:00"] * 2, {"timezone": "Mars/Olympus"}, "Unknown --timezone"),
    ],
)
def test_ambiguous_or_invalid_times_are_refused(tmp_path, cells, options, message):
    assert message in refusal(tmp_path, book_of(cells), **options)


def test_dates_that_a_spreadsheet_partly_converted_are_refused(tmp_path):
    rows = [HEADER, [datetime(2024, 5, 3, 9), "14/03/2024 10:00", "X", "buy", 1]]
    with pytest.raises(InputError, match="swapped day and month"):
        read_book(workbook(tmp_path / "b.xlsx", Trades=rows))


@pytest.mark.parametrize(("zone", "hour"), [("UTC+2", 10), ("-05:00", 17), ("europe/athens", 9)])
def test_the_books_zone_applies_only_to_times_without_an_offset(tmp_path, zone, hour):
    content = book_of(["2024-07-01 12:00", "2024-07-02 12:00+01:00"])
    assert span(tmp_path, content, timezone=zone) == (utc(2024, 7, 1, hour), utc(2024, 7, 2, 11))


def test_a_zone_in_a_heading_applies_only_to_that_column(tmp_path):
    content = book_of(["2024-07-01 12:00"] * 2, header=["Opening time (UTC+3)", *HEADER[1:]])
    assert span(tmp_path, content) == (utc(2024, 7, 1, 9), utc(2024, 7, 1, 12))


def test_in_a_repeated_hour_an_outcome_is_never_known_too_soon(tmp_path):
    content = book_of(["2024-11-03 01:50", "2024-11-03 01:10"])
    assert span(tmp_path, content, timezone="America/New_York") == (
        utc(2024, 11, 3, 5, 50),
        utc(2024, 11, 3, 6, 10),
    )


def test_a_date_and_a_time_in_separate_columns_are_joined(tmp_path):
    rows = [
        ["Date", "Entry time", "Exit time", "Side", "Net"],
        [date(2024, 3, 4), time(9, 30), time(11), "buy", 1],
    ]
    (trade,) = read_book(workbook(tmp_path / "b.xlsx", Trades=rows)).replayable()
    assert (trade.opened, trade.closed) == (utc(2024, 3, 4, 9, 30), utc(2024, 3, 4, 11))
    columns = {"open_time": "1+2", "close_time": "3+4", "direction": "5", "profit": "6"}
    content = "2024-03-04,09:30,2024-03-05,11:00,buy,1"
    assert span(tmp_path, content, columns=columns) == (utc(2024, 3, 4, 9, 30), utc(2024, 3, 5, 11))


def test_a_close_with_no_time_of_day_is_known_only_at_the_end_of_its_day(tmp_path):
    header, full = "Symbol,Side,Open Time,Close Time,Net\n", "X,buy,2024-01-02 15:00,2024-01-02 16:00,1\n"
    date_only = "X,buy,2024-01-01 15:00,2024-01-02,-1\n"
    first, second = read(tmp_path, header + date_only + full).replayable()
    assert first.closed > second.opened
    assert "dates with no time of day" in read(tmp_path, header + date_only * 9 + full).not_replayable_because
