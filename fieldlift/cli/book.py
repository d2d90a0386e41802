from pathlib import Path
from typing import Annotated, Literal

import typer

from fieldlift.cli.flags import parse_columns
from fieldlift.cli.options import AsJson, Encoding
from fieldlift.cli.output import emit


def book(
    file: Annotated[Path, typer.Argument(help="A trade book: CSV, TSV, xlsx, HTML, JSON or Parquet.")],
    as_json: AsJson = False,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=NAME_OR_NUMBER",
            help="The column for a field such as open_time, close_time, symbol, direction or net_profit. "
            "Repeat it for more fields.",
        ),
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None,
        typer.Option(help="How to read 01/02/2024 if the book's other dates don't show the order."),
    ] = None,
    timezone: Annotated[
        str, typer.Option(help="The time zone of the book's times, such as Europe/Athens or UTC+2.")
    ] = "UTC",
    encoding: Encoding = None,
) -> None:
    """Show how a trade book is read: its columns, its counts, and what is skipped."""
    from fieldlift.envs.trading.books.summary import summary

    emit(summary(file, parse_columns(column or []), date_order, timezone, encoding, as_json))
