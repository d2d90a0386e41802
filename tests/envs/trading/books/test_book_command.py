import pytest

from tests.envs.trading.books.samples import CLEAN, ROWS, saved, text
from tests.helpers import cli


def test_book_shows_the_columns_the_counts_and_what_was_skipped(tmp_path):
    result = cli("book", saved(tmp_path, CLEAN + "2024-05-01 09:00,,EURUSD,buy,3.00\n"))
    assert result.code == 0
    for line in (
        "profit      column 5 ('Net profit')",
        "3 closed: 1 long, 2 short",
        "1 (33.3%), net of costs",
        "2024-03-04 09:15 to 2024-04-18 12:45 UTC",
        "Skipped     1 open trade",
    ):
        assert line in result.out


def test_a_book_with_no_header_is_refused_until_its_columns_are_given(tmp_path):
    path = saved(tmp_path, text(ROWS))
    refused = cli("book", path)
    assert refused.code == 2
    assert "3 'EURUSD', 4 'buy', 5 '1250.75'" in refused.err
    assert "--column open_time=N" in refused.err
    fields = ["open_time", "close_time", "symbol", "direction", "profit"]
    options = [f"--column={field}={number}" for number, field in enumerate(fields, 1)]
    facts = cli("book", path, *options, "--timezone", "UTC+2", "--json").json()
    assert (facts["trades"], facts["profitable"], facts["net_profit"]) == (3, 1, "1244.65")
    assert facts["period"] == ["2024-03-04T07:15:00+00:00", "2024-04-18T10:45:00+00:00"]


def test_a_book_that_cannot_be_replayed_is_still_summarised(tmp_path):
    facts = cli("book", saved(tmp_path, CLEAN.replace("Open time", "Remark")), "--json").json()
    assert (facts["trades"], facts["replayable"]) == (3, False)
    assert "no open time" in facts["not_replayable_because"]


@pytest.mark.parametrize("option", ["profit", "profit=", "=5"])
def test_a_column_option_needs_a_field_and_a_column(tmp_path, option):
    assert "FIELD=NAME_OR_NUMBER" in cli("book", saved(tmp_path, CLEAN), "--column", option).err


def test_a_field_cannot_be_set_twice(tmp_path):
    assert "sets fees twice" in cli("book", saved(tmp_path, CLEAN), "--column=fees=4", "--column=fees=5").err
