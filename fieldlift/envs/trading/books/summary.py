"""Show how a trade book is read, so that the user can check it before a run."""

import json
from pathlib import Path

from fieldlift.envs.trading.books.book import Book, read_book
from fieldlift.envs.trading.books.closed_trades import describe_skipped
from fieldlift.envs.trading.books.time_columns import DateOrder

MAX_SYMBOLS = 12


def summary(
    path: Path,
    columns: dict[str, str],
    date_order: DateOrder | None,
    timezone: str,
    encoding: str | None,
    as_json: bool,
) -> str:
    result = read_book(path, columns, date_order, timezone, encoding)
    return _json(result) if as_json else _text(result)


def _json(book: Book) -> str:
    facts = {
        "layout": book.layout,
        "columns": book.columns,
        "profit_rule": book.profit_rule,
        "trades": book.closed,
        "profitable": book.profitable,
        "long": book.long,
        "short": book.closed - book.long,
        "net_profit": None if book.net_profit is None else f"{book.net_profit.normalize():f}",
        "symbols": book.symbols,
        "period": book.period and [time.isoformat() for time in book.period],
        "date_order": book.date_order,
        "timezone": book.timezone,
        "skipped": {plural: count for (_, plural), count in sorted(book.skipped.items())},
        "replayable": not book.not_replayable_because,
        "not_replayable_because": book.not_replayable_because,
        "notes": book.notes,
    }
    return json.dumps(facts, indent=2)


def _text(book: Book) -> str:
    more = len(book.symbols) - MAX_SYMBOLS
    period = " to ".join(f"{time:%Y-%m-%d %H:%M}" for time in book.period or ())
    dates = f", {book.date_order} dates" if book.date_order else ""
    sections = {
        "Layout": [book.layout],
        "Columns": [f"{field:<10}  {where}" for field, where in book.columns.items()],
        "Profit": [book.profit_rule],
        "Trades": [f"{book.closed:,} closed: {book.long:,} long, {book.closed - book.long:,} short"],
        "Profitable": [f"{book.profitable:,} ({book.profitable / book.closed:.1%}), net of costs"],
        "Net profit": [] if book.net_profit is None else [f"{book.net_profit:,f}"],
        "Symbols": [", ".join(book.symbols[:MAX_SYMBOLS]) + (f" and {more:,} more" if more > 0 else "")],
        "Period": [f"{period} UTC (the book's clock: {book.timezone}{dates})"] if period else [],
        "Skipped": describe_skipped(book.skipped) or ["nothing"],
        "Notes": list(book.notes),
        "Replay": [f"no: {book.not_replayable_because}" if book.not_replayable_because else "yes"],
    }
    return "\n".join(
        f"{'' if at else title:<12}{line}"
        for title, lines in sections.items()
        for at, line in enumerate(lines)
    )
