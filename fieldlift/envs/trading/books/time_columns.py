"""Read a book's open and close times as UTC, with one order of day and month for the whole file."""

from datetime import UTC, datetime, tzinfo
from operator import attrgetter
from typing import Literal, NamedTuple

from fieldlift.data.tables.cells import Row, TableError, TypedCell, pluralize, quoted
from fieldlift.data.tables.table import Table
from fieldlift.envs.trading.books.closed_trades import TradeRows
from fieldlift.envs.trading.books.columns import Columns
from fieldlift.envs.trading.books.headings import ZONE
from fieldlift.envs.trading.books.timestamps import Day, TimeOfDay, parse_timestamp, parse_zone

DateOrder = Literal["day-first", "month-first"]
MAX_DATE_ONLY_SHARE = 0.1  # A book can be replayed if at most this share of its dates lack a time of day.
YEARS = range(1950, 2100)


class _Cell(NamedTuple):
    date: Day
    time: TimeOfDay | None
    zone: tzinfo | None
    text: str
    row: Row
    column: int

    def describe(self, table: Table) -> str:
        return f"{table.where(self.row, self.column)}: {quoted(self.text)}"


class TimeColumns(NamedTuple):
    utc: dict[str, list[datetime]]  # The keys are open_time and close_time, if the book has them.
    dates_only: list[str]  # These keys have dates with no time of day.
    order: DateOrder | None  # This is None if no date depends on the order.


def read_time_columns(
    table: Table, columns: Columns, trades: list[TradeRows], order: DateOrder | None, zone: tzinfo
) -> TimeColumns:
    cells = {
        field: [_parse_cell(table, row_of(trade), columns.fields[field]) for trade in trades]
        for field, row_of in (("open_time", attrgetter("entry")), ("close_time", attrgetter("exit")))
        if field in columns.fields
    }
    order = _infer_order(table, [cell for column in cells.values() for cell in column], order)
    utc, dates_only = {}, []
    for field, column in cells.items():
        name, is_close = table.name(column[0].column), field == "close_time"
        if heading_zone := ZONE.search(name.replace("_", " ")):
            table.notes.append(f"Read {name} in {heading_zone[0]}, as its heading says.")
        column_zone = parse_zone(heading_zone[0]) if heading_zone else zone
        utc[field] = _in_utc(table, column, order, column_zone, is_close)
        dates = [cell for cell in column if cell.time is None]
        # A workbook stores midnight in the same way as a date alone, and some price bars do end at midnight.
        text_dates = sum(not isinstance(cell.text, TypedCell) for cell in dates)
        too_many = text_dates > 1 + len(column) * MAX_DATE_ONLY_SHARE or len(dates) > 1 + len(column) / 2
        # Data frames write a date with no time of day as midnight.
        if too_many or not any(any(cell.time or ()) for cell in column):
            dates_only.append(field)
        elif text_dates:
            time = "the end of its day, so that no outcome is known too soon" if is_close else "midnight"
            count = pluralize(text_dates, "date")
            table.notes.append(f"Read {count} with no time of day in {name} as {time}.")
    if len(utc) == 2:
        for opened, closed, cell in zip(*utc.values(), cells["close_time"], strict=True):
            # A date with no time of day may mean any time on that day.
            if closed < opened and not (dates_only and (opened - closed).days < 1):
                advice = f"Fix the row, or check {'--date-order and ' if order else ''}the selected columns."
                raise TableError(f"{cell.describe(table)} is earlier than the trade's open time. {advice}")
    return TimeColumns(utc, dates_only, order)


def _parse_cell(table: Table, row: Row, columns: list[int]) -> _Cell:
    text = row.at(columns[-1])
    timestamp = parse_timestamp(text)
    if not timestamp and len(columns) > 1:  # The date and the time of day are in separate columns.
        text = " ".join(row.at(at).removesuffix("T00:00:00") for at in columns)
        timestamp = parse_timestamp(text)
    if not timestamp:
        problem = f"{quoted(text)} is not a date and time" if text.strip() else "the cell is empty"
        raise TableError(f"{table.where(row, columns[-1])}: {problem}. Write it like 2024-12-31 16:30:00.")
    return _Cell(*timestamp, text, row, columns[-1])


def _infer_order(table: Table, cells: list[_Cell], given: DateOrder | None) -> DateOrder | None:
    ambiguous = [cell for cell in cells if cell.date.ambiguous]
    if not ambiguous:
        return None
    # In an ambiguous date, `month` is the number that is written first.
    day_first = next((cell for cell in ambiguous if cell.date.month > 12 >= cell.date.day), None)
    month_first = next((cell for cell in ambiguous if cell.date.day > 12 >= cell.date.month), None)
    if day_first and month_first:
        first, second = day_first.describe(table), month_first.describe(table)
        raise TableError(f"{first} is day-first, but {second} is month-first. Use one order for all dates.")
    _check_partly_converted(cells, ambiguous)
    if evidence := day_first or month_first:
        order: DateOrder = "day-first" if day_first else "month-first"
        if given and given != order:
            advice = f"Pass --date-order {order}, or fix the cell."
            raise TableError(f"{evidence.describe(table)} can't be {given}. {advice}")
        if not given and day_first and day_first.date.short_year:
            raise TableError(
                f"{day_first.describe(table)} may start with the day or with the year. If it starts with the "
                "day, pass --date-order day-first. Otherwise, save the years with four digits."
            )
        return order
    if not given and (example := next((c for c in ambiguous if c.date.month != c.date.day), None)):
        raise TableError(
            f"{example.describe(table)} may be day-first or month-first, and no other date shows which. "
            "Pass --date-order day-first or --date-order month-first."
        )
    return given


def _check_partly_converted(cells: list[_Cell], texts: list[_Cell]) -> None:
    """A spreadsheet set to the other order swaps days up to 12 with months, and leaves the rest as text."""
    typed = [cell for cell in cells if isinstance(cell.text, TypedCell)]
    if (
        any(cell.date.day != cell.date.month for cell in typed)
        and all(cell.date.day <= 12 for cell in typed)
        and all(max(cell.date.month, cell.date.day) > 12 for cell in texts)
    ):
        raise TableError(
            f"row {typed[0].row.number} has a date cell, but row {texts[0].row.number} has a date as text. "
            "A spreadsheet may have swapped day and month in some rows. Use the platform's original export."
        )


def _in_utc(
    table: Table, cells: list[_Cell], order: DateOrder | None, zone: tzinfo, is_close: bool
) -> list[datetime]:
    times, clock_changes = [], 0
    for cell in cells:
        year, month, day, ambiguous, _ = cell.date
        if ambiguous and order == "day-first":
            month, day = day, month
        default = (23, 59, 59, 999_999) if is_close and not isinstance(cell.text, TypedCell) else (0, 0, 0, 0)
        try:
            if year not in YEARS:
                raise ValueError("the year is out of range")
            local = datetime(year, month, day, *(cell.time or default), tzinfo=cell.zone or zone)
        except ValueError as error:
            raise TableError(f"{cell.describe(table)} is not a date ({error}).") from error
        time = local.astimezone(UTC)
        if not cell.zone and zone.utcoffset(None) is None:  # The zone may have daylight saving time.
            other = local.replace(fold=1).astimezone(UTC)
            clock_changes += other != time
            # Using the earlier open time and the later close time never reveals an outcome too soon.
            time = max(time, other) if is_close else min(time, other)
        times.append(time)
    if clock_changes:
        name, choice = ("close time", "later") if is_close else ("open time", "earlier")
        count = pluralize(clock_changes, name)
        table.notes.append(f"{count} fell in an hour when the clocks changed, and took the {choice} reading.")
    return times
