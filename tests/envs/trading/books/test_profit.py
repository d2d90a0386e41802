from decimal import Decimal

import pytest

from fieldlift.envs.trading.books.book import read_book
from tests.envs.trading.books.samples import read, refusal, workbook


def book_of(headings, *rows):
    lines = [f"Open time;Close time;Symbol;Side;{headings}"]
    lines += [f"2024-01-02 09:0{i};2024-01-02 10:00;X;buy;{row}" for i, row in enumerate(rows)]
    return "\n".join(lines)


def ninja(*rows):
    lines = ["Trade number;Instrument;Market pos.;Entry time;Exit time;Profit;Cum. net profit;Commission"]
    return "\n".join(
        lines + [f"{i};ES;Long;1/13/2025 9:00;1/13/2025 9:30;{r}" for i, r in enumerate(rows, 1)]
    )


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("($1,305.00)", "-1305"),
        ("$(5.25)", "-5.25"),
        ("-$5.25", "-5.25"),
        ("1.305,50 €", "1305.5"),
        ("-1\u00a0305,50", "-1305.5"),
        ("1'305.50 CHF", "1305.5"),
        ("\u22120,125", "-0.125"),
        ("12.50-", "-12.5"),
        ("₹1,23,456.00", "123456"),
        ("+.5", "0.5"),
        ("-1.5E-03", "-0.0015"),
        ("$ -", "0"),
    ],
)
def test_amounts_are_read_as_people_write_them(tmp_path, cell, value):
    assert read(tmp_path, book_of("Net", cell)).net_profit == Decimal(value)


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "#REF!", "1.2.3", "5%", "--5", "12 pips", "(5"])
def test_a_cell_that_is_not_an_amount_is_named_by_row_and_column(tmp_path, cell):
    assert "row 3, column 5 ('Net')" in refusal(tmp_path, book_of("Net", "1.00", cell))


@pytest.mark.parametrize(
    ("headings", "row", "net"),
    [
        ("Gross P&L;Commission;Fees", "0.30;0.10;0.20", "0"),
        ("Gross P&L;Commission;Swap", "1.00;-2.00;0.50", "-0.5"),
        ("Gross USD;Commission;Net USD;Net %", "1.00;-2.00;-1.00;5", "-1"),
        ("Profit;Profit (pips);Cumulative profit", "-1.00;3;50.00", "-1"),
        ("Gross;Cost;Fee", "5.00;900.00;1.00", "4"),
    ],
)
def test_profit_is_exactly_net_of_costs(tmp_path, headings, row, net):
    book = read(tmp_path, book_of(headings, row))
    assert (book.net_profit, book.profitable) == (Decimal(net), int(Decimal(net) > 0))


@pytest.mark.parametrize(
    ("headings", "row", "option", "net"),
    [
        ("Profit;Commission", "1.00;2.00", "gross_profit=5", "-1"),
        ("Profit;Commission", "1.00;2.00", "net_profit=5", "1"),
        ("Net USD;Net EUR", "1.00;0.90", "net_profit=5", "1"),
        ("Gross", "1.00", "net_profit=5", "1"),
        ("Gross;Commission;Swap", "3.00;1.00;4.00", "subtract=7", "-2"),
        ("Gross;Commission;Swap", "3.00;1.00;4.00", "add=7", "6"),
        ("Gross;Commission;Tax;Total fees", "3.00;1.00;1.00;2.00", "subtract=6+7", "1"),
    ],
)
def test_an_ambiguous_outcome_names_the_option_that_resolves_it(tmp_path, headings, row, option, net):
    content, (field, column) = book_of(headings, row), option.split("=")
    assert f"--column {field}=" in refusal(tmp_path, content)
    assert read(tmp_path, content, columns={field: column}).net_profit == Decimal(net)


def test_selecting_the_profit_column_does_not_ignore_the_costs(tmp_path):
    content = book_of("Outcome;Commission", "1.00;2.00")
    assert "before or after" in refusal(tmp_path, content, columns={"profit": "Outcome"})


def test_an_ambiguity_that_changes_no_outcome_omits_only_the_total(tmp_path):
    book = read(tmp_path, book_of("Profit;Commission", "10.00;2.00", "-3.00;2.00"))
    assert (book.profitable, book.net_profit) == (1, None)
    assert "no trade's outcome depends" in book.summary()


def test_a_profit_with_no_cost_column_is_read_as_net_with_a_note(tmp_path):
    assert "is taken as net" in read(tmp_path, book_of("Profit", "1.00")).summary()


def test_the_decimal_mark_comes_from_other_cells_or_is_refused(tmp_path):
    rows = ["Gross;Fee", "1,234;2"]
    assert "row 2, column 5 ('Gross'): the decimal mark of '1,234'" in refusal(tmp_path, book_of(*rows))
    assert read(tmp_path, book_of(*rows, "0,5;0")).net_profit == Decimal("-0.266")
    assert read(tmp_path, book_of(*rows, "0.5;0")).net_profit == Decimal("1232.5")


def test_a_workbooks_numbers_have_no_ambiguous_decimal_mark_or_rounding_error(tmp_path):
    rows = [["Side", "Gross", "Fee"], ["buy", 1.234, 2], ["buy", 0.1 + 0.2, 0.3]]
    book = read_book(workbook(tmp_path / "b.xlsx", Trades=rows))
    assert (book.profitable, book.net_profit) == (0, Decimal("-0.766"))


def test_ninjatraders_commission_is_not_subtracted_twice(tmp_path):
    assert read(tmp_path, ninja("$1.00;$1.00;$4.00", "$2.00;$3.00;$4.00")).profitable == 2


def test_ninjatraders_running_total_can_show_that_profit_is_before_costs(tmp_path):
    assert read(tmp_path, ninja("$1.00;($3.00);$4.00", "$2.00;($5.00);$4.00")).net_profit == -5


def test_ninjatraders_profit_in_points_is_not_mistaken_for_money(tmp_path):
    assert "may be in points" in refusal(tmp_path, ninja("0.25;0.25;$4.00"))


@pytest.mark.parametrize(
    ("headings", "rows", "option", "columns"),
    [
        (
            "Gross Profit;Commission;Spread Cost",
            ["5;1;7", "50;1;7"],
            "fees=7",
            {"gross_profit": "5", "fees": "7"},
        ),
        (
            "Gross P&L;Commission;SEC;TAF",
            ["5;1;3;3", "50;1;3;3"],
            "fees=7+8",
            {"gross_profit": "5", "fees": "7+8"},
        ),
        ("P&L;Net P&L (after fees)", ["5;-2", "50;43"], "net_profit=6", {"net_profit": "6"}),
        ("Profit;Profit after costs", ["5;-2", "50;43"], "net_profit=6", {"net_profit": "6"}),
    ],
)
def test_an_unused_column_that_would_change_an_outcome_is_named(tmp_path, headings, rows, option, columns):
    assert f"--column {option}" in refusal(tmp_path, book_of(headings, *rows))
    assert read(tmp_path, book_of(headings, *rows), columns=columns).profitable == 1


def test_an_unused_column_that_changes_no_outcome_omits_the_total(tmp_path):
    book = read(tmp_path, book_of("Profit;Loss", "5;0", "0;50"))
    assert (book.profitable, book.net_profit) == (1, None)
    assert "Did not count column 6 ('Loss')" in book.summary()


@pytest.mark.parametrize(
    ("headings", "rows", "message"),
    [
        ("Result;P&L", ["Win;50", "Loss;30"], "Write losses with a minus sign"),
        ("Gross Profit;Fee", ["5 USDT;0.001 BTC"], "this cost is in BTC and the profit in USDT"),
    ],
)
def test_unsigned_losses_and_mixed_currencies_are_refused(tmp_path, headings, rows, message):
    assert message in refusal(tmp_path, book_of(headings, *rows))
