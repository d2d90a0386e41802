"""Define the numbered rows of text cells that every file format is read into, and their size limits."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple, Self

from fieldlift.errors import InputError

MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 4 * MAX_BYTES
MAX_ROWS = 500_000
MAX_CELLS = 15_000_000
NESTED = "\0nested"  # This replaces a list or an object, which can't be used as a cell.
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
SURROGATE = re.compile("[\ud800-\udfff]")
HEADER_ROWS = 200  # The header must be within this many rows of the top.

# A function that scores how much a row looks like the expected header. Zero means that it is not a header.
HeaderScore = Callable[[list[str]], int]


class Row(NamedTuple):
    number: int  # This is the number that an editor or a spreadsheet shows.
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def describe(self) -> str:
        return ", ".join([f"{at} {quoted(cell)}" for at, cell in enumerate(self.cells, 1) if cell][:40])


class TypedCell(str):
    """A cell that the file stores as a number or a date, so its format is never ambiguous."""

    __slots__ = ()


class Nested(str):
    """A list or an object, kept for readers that can use it. Its text is NESTED, or else its only item."""

    __slots__ = ("value",)
    value: Any

    @classmethod
    def of(cls, value: list[Any] | dict[Any, Any]) -> Self:
        is_short = isinstance(value, list) and len(value) < 2
        cell = cls("".join(map(as_cell, value)) if is_short else NESTED)
        cell.value = value
        return cell


class Assumption(str):
    """A note on something that the file left to be guessed. A run keeps it, and its report repeats it."""

    __slots__ = ()


class TableError(Exception):
    """A problem with a file's contents. `errors_from` adds the name of the file."""


@contextmanager
def errors_from(source: Path | str) -> Iterator[None]:
    """Turn a TableError into an InputError that names the source."""
    try:
        yield
    except TableError as error:
        mark = "," if str(error).startswith(("row", "line")) else ":"
        raise InputError(f"{source}{mark} {error}") from error


@contextmanager
def reading_as(file_format: str) -> Iterator[None]:
    """Turn any failure of a library that reads a binary format into a TableError."""
    try:
        yield
    except (TableError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in calamine's Rust code is not an Exception.
        advice = "Export it again, or save it as CSV."
        raise TableError(f"the file can't be read as {file_format} ({error}). {advice}") from error


def as_cell(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:  # Data frames store a missing value as NaN.
        return ""
    if isinstance(value, list | dict):
        return Nested.of(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float):
        # A spreadsheet shows 15 digits. Any further digits are floating-point error.
        return TypedCell(f"{value:.15g}")
    return TypedCell(value.isoformat() if isinstance(value, datetime | date | time) else value)


def nonempty_rows(grid: Iterable[Iterable[object]], start: int = 1) -> list[Row]:
    rows = (Row(number, [as_cell(value) for value in values]) for number, values in enumerate(grid, start))
    return [row for row in rows if any(row.cells)]


def check_size(*, size: int = 0, unpacked: int = 0, rows: int = 0, cells: int = 0) -> None:
    message = "the {} exceeds the limit of {:,} {}. Use a smaller part of it."
    if size > MAX_BYTES:
        raise TableError(message.format("data", MAX_BYTES // 10**6, "MB"))
    if unpacked > MAX_UNPACKED_BYTES:
        raise TableError(message.format("uncompressed data", MAX_UNPACKED_BYTES // 10**6, "MB"))
    if rows > MAX_ROWS:
        raise TableError(message.format("table", MAX_ROWS, "rows"))
    if cells > MAX_CELLS:
        raise TableError(message.format("table", MAX_CELLS, "cells"))


def check_width(row: Row, width: int) -> None:
    """Refuse a row that is too long, which is the only sign of an unquoted separator inside a cell."""
    if extra := next(filter(None, row.cells[width:]), None):
        raise TableError(
            f"row {row.number}: {quoted(extra)} is beyond the last column. Put quotes around cells that "
            "contain the separator, or give that column a heading."
        )


def one_line(cell: str) -> str:
    """Return the text as it looks: with single spaces, composed accents and no invisible characters."""
    return " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", cell)).split())


def quoted(cell: str) -> str:
    if cell == NESTED:
        return "a list or an object"
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def pluralize(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
